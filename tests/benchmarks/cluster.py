"""The manual's `spark-submit` line on a standalone master with two workers, against DuckDB.

Everything listens on loopback only. It fits every model, then scores the next month with them frozen.
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pyspark

from scoring.dates import add_months
from scoring.runs.run import live_run
from tests.benchmarks.measure import measure_module
from tests.benchmarks.populations import END, tables

ROOT, SPARK_HOME = Path(__file__).parents[2], Path(pyspark.__file__).parent
LOOPBACK, WORKERS, PEOPLE = "127.0.0.1", 2, 50_000
ENVIRONMENT = os.environ | {
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": LOOPBACK,
    "SPARK_LOCAL_HOSTNAME": LOOPBACK,
    "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    "PYSPARK_PYTHON": sys.executable,
    # This stands in for installing Riskboard on every node.
    "PYTHONPATH": str(ROOT),
}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listening:
        return str(listening.getsockname()[1])


@contextmanager
def daemon(name, log, *arguments):
    command = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", LOOPBACK]
    with (
        log.open("w") as out,
        subprocess.Popen([*command, *arguments], env=ENVIRONMENT, stdout=out, stderr=out) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


def state_of(page):
    with build_opener(ProxyHandler({})).open(f"http://{LOOPBACK}:{page}/json/") as answer:
        return json.load(answer)


def wait_for_workers(page, workers):
    for _ in range(180):
        try:
            if state_of(page)["aliveworkers"] == workers:
                return
        except (OSError, ValueError):
            pass
        time.sleep(1)
    raise TimeoutError("The cluster did not start.")


@contextmanager
def cluster(folder):
    """Gives the master's address."""
    port, page = free_port(), free_port()
    master = f"spark://{LOOPBACK}:{port}"
    with ExitStack() as running:
        running.enter_context(
            daemon("master.Master", folder / "master.log", "--port", port, "--webui-port", page)
        )
        wait_for_workers(page, 0)
        for number in range(WORKERS):
            work = folder / f"worker-{number}"
            options = ["--cores", "1", "--memory", "4g", "--webui-port", free_port(), "--work-dir", work]
            running.enter_context(daemon("worker.Worker", work.with_suffix(".log"), *options, master))
        wait_for_workers(page, WORKERS)
        yield master


def manuals_command(master, shared, extract):
    manual = (ROOT / "docs/spark.md").read_text(encoding="utf-8")
    line = re.search(r"^spark-submit (.*?)```", manual, re.MULTILINE | re.DOTALL)[1].replace("\\\n", "")
    for example, real in {
        "spark://HOST:7077": master,
        "/mnt/shared/riskboard": shared,
        "TABLES": extract,
    }.items():
        assert example in line
        line = line.replace(example, shlex.quote(str(real)))
    return [SPARK_HOME / "bin/spark-submit", *shlex.split(line)]


def assert_same(ours, theirs):
    """Every model, and every table of the run, must be exactly the same."""
    assert ours.manifest.models.keys() == theirs.manifest.models.keys()
    for model_id in ours.manifest.models:
        assert ours.model(model_id) == theirs.model(model_id), model_id
    names = [path.relative_to(ours.folder) for path in sorted(ours.folder.rglob("*.parquet"))]
    for name in names:
        one, other = (pd.read_parquet(run.folder / name) for run in (ours, theirs))
        pd.testing.assert_frame_equal(one, other, check_exact=True, obj=str(name))
    print(f"    {len(ours.manifest.models)} models and {len(names)} tables are the same.", flush=True)


def main():
    extract = tables(PEOPLE)
    with tempfile.TemporaryDirectory() as scratch, cluster(folder := Path(scratch)) as master:
        (shared := folder / "shared").mkdir()
        for as_of in (add_months(END, -1), END):
            options = [f"--as-of={as_of}", "--workspace"]
            duckdb = measure_module("riskboard", "score", extract, *options, folder / "duckdb")
            started = time.perf_counter()
            command = [*manuals_command(master, shared, extract), *options, folder / "spark"]
            done = subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
            print(f"  {as_of}: Spark {time.perf_counter() - started:.0f} s, DuckDB {duckdb.seconds:.0f} s")
            assert_same(live_run(folder / "duckdb"), live_run(folder / "spark"))
            assert not list(shared.iterdir()), "Patient data was left in the shared folder."
        for number in range(WORKERS):
            logs = (folder / f"worker-{number}").rglob("stderr")
            assert any("Finished task" in log.read_text() for log in logs), "A worker did nothing."
