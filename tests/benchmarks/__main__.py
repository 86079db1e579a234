"""`make bench ARGS="fits groups"`: each benchmark prints its ratios. With no names, all are run."""

import importlib
import os
import platform
import sys

import psutil

from tests.benchmarks.measure import apart

BENCHMARKS = (
    "fits",
    "groups",
    "pipeline",
    "database",
    "cluster",
    "demo",
    "vocabularies",
    "commands",
    "practices",
    "scaling",
    "pages",
    "load",
    "matching",
    "national",
)

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
memory = psutil.virtual_memory().total / 2**30
print(f"{os.cpu_count()} cores, {memory:.0f} GiB, {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n{name}", flush=True)
    apart(lambda module: importlib.import_module(module).main(), f"tests.benchmarks.{name}")
