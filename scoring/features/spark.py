"""Runs the same queries on Spark: sqlglot carries the SQL over, and the records go as Parquet."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scoring.errors import InputError
from scoring.features.feature import Feature
from scoring.features.query import to_frame
from scoring.records.records import EVENT_TABLES, Records

try:
    import sqlglot
    from pyspark.sql import SparkSession
except ImportError as error:
    raise InputError(
        "The Spark engine is an extra. Install it with: pip install 'riskboard[spark]'"
    ) from error

Result = TypeVar("Result")

FOLDER_SETTING = "spark.riskboard.folder"

# Names, record numbers, phones and the patient's own id never leave this machine.
EXPORTS = {
    "people": "person, birth_date, death_date, sex, ethnicity, deprivation, region, opted_out, first_seen",
    "practices": "id, region",
    **dict.fromkeys(["registrations", *EVENT_TABLES], "*"),
}

# With no cluster named, Spark runs in this process, and must not offer patient data to the network.
LOCAL = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.memory": "4g",
    "spark.driver.maxResultSize": "0",
    "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
    # Generated code for a query this wide takes longer to compile than one machine takes to run it.
    "spark.sql.codegen.wholeStage": "false",
    "spark.log.level": "ERROR",
}


def to_spark_sql(sql: str) -> str:
    return sqlglot.transpile(sql, read="duckdb", write="spark", unsupported_level=sqlglot.ErrorLevel.RAISE)[0]


def _session() -> SparkSession:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if not submitted:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    settings: dict[str, Any] = {} if submitted else LOCAL
    try:
        return SparkSession.builder.appName("riskboard").config(map=settings).getOrCreate().newSession()
    except RuntimeError as error:
        raise InputError(
            "Spark did not start. It needs Java 17 or later, on PATH or in JAVA_HOME."
        ) from error


class SparkEngine:
    def __init__(self, records: Records, lookups: dict[str, pa.Table]) -> None:
        self._session = _session()
        shared = self._session.conf.get(FOLDER_SETTING, None)
        if shared is None and not str(self._session.sparkContext.master).startswith("local"):
            raise InputError(
                f"On a cluster, give --conf {FOLDER_SETTING}=FOLDER: a folder that every executor mounts."
            )
        # Private to this user, and removed with the engine or at exit.
        self._folder = tempfile.TemporaryDirectory(prefix="riskboard-spark-", dir=shared or records.scratch)
        self._stored = 0
        for name, columns in EXPORTS.items():
            path = self._new_path()
            records.con.sql(f"SELECT {columns} FROM {name}").write_parquet(str(path))
            self._offer(name, path)
        for name, table in lookups.items():
            self.store(name, table)

    def store(self, name: str, table: pa.Table) -> None:
        path = self._new_path()
        pq.write_table(table, path)
        self._offer(name, path)

    def run(self, sql: str) -> pa.Table:
        return self._session.sql(to_spark_sql(sql)).toArrow()

    def map_batches(
        self, sql: str, wanted: list[Feature], function: Callable[[pd.DataFrame], Result], batch_size: int
    ) -> Iterator[Result]:
        """Each executor turns a range of people into a frame, applies `function` and writes the result.

        The results are files in the private folder, so the driver holds one at a time, whatever their type.
        """
        with tempfile.TemporaryDirectory(dir=self._folder.name) as results:

            def apply(key: tuple[pa.Scalar, ...], table: pa.Table) -> pa.Table:
                batch = key[0].as_py()
                Path(results, str(batch)).write_bytes(pickle.dumps(function(to_frame(table, wanted))))
                return pa.table({"batch": [batch]})

            built = self._session.sql(to_spark_sql(sql)).selectExpr(
                "*", f"person DIV {batch_size} AS batch_of_people"
            )
            batches = sorted(built.groupBy("batch_of_people").applyInArrow(apply, "batch long").collect())
            if not batches:
                yield function(to_frame(built.toArrow(), wanted))
            for row in batches:
                yield pickle.loads(Path(results, str(row.batch)).read_bytes())

    def _new_path(self) -> Path:
        # Spark remembers a path's files, so a table that is replaced needs a new one.
        self._stored += 1
        return Path(self._folder.name, f"{self._stored}.parquet")

    def _offer(self, name: str, path: Path) -> None:
        self._session.read.parquet(f"file:{path.resolve()}").createOrReplaceTempView(name)
