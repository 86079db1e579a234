"""Time and peak memory, each measured in a process of its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

# Generated inputs are kept here between runs, as the large ones take minutes to make.
DATA = Path(os.environ.get("RISKBOARD_BENCH_DATA", Path(tempfile.gettempdir(), "riskboard-bench")))
MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    answer: Any = None
    processor_seconds: float | None = None


def measure(prepare, *arguments):
    """`prepare(*arguments)` imports and loads, untimed, and returns the function to time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, prepare, arguments).result()


def _timed(prepare, arguments):
    work = prepare(*arguments)
    started = time.perf_counter()
    answer = work()
    seconds = time.perf_counter() - started
    return Measured(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MB, answer)


def measure_module(module, *arguments):
    """A whole command, start-up included. The answer is what it printed to standard error."""
    started = time.perf_counter()
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, messages
    seconds, megabytes = time.perf_counter() - started, usage.ru_maxrss / MAXRSS_PER_MB
    return Measured(seconds, megabytes, messages, usage.ru_utime + usage.ru_stime)


def print_steps(command):
    print(
        "".join(f"    {line}\n" for line in command.answer.splitlines() if line.endswith(" s)")),
        end="",
        flush=True,
    )


def report(ours, peers):
    print(f"  Riskboard: {ours.seconds:.2f} s, {ours.megabytes:,.0f} MB")
    for name, peer in peers.items():
        print(
            f"  {name}: {peer.seconds:.2f} s, {peer.megabytes:,.0f} MB. "
            f"Ours is {peer.seconds / ours.seconds:.1f}x "
            f"as fast, in {ours.megabytes / peer.megabytes:.2f} of the memory.",
            flush=True,
        )
        if ours.processor_seconds and peer.processor_seconds:
            print(
                f"    Processor time: {ours.processor_seconds:.0f} s against {peer.processor_seconds:.0f} s"
            )


def apart(function, *arguments):
    """A process inherits its parent's peak memory, so heavy work must stay out of the one that measures."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0


def kept(name, make):
    """The folder `name`, which `make(folder)` fills unless an earlier run did."""
    folder, done = DATA / name, DATA / f"{name}.done"
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        apart(make, folder)
        done.touch()
    return folder
