"""DuckDB connections that never reach the network, and safe quoting for text that cannot be a parameter."""

from pathlib import Path

import duckdb


def connect(spill_folder: Path | None = None, **settings: str) -> duckdb.DuckDBPyConnection:
    """An in-memory database. It spills patient data only to the folder given, never to the current one."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": "false",
            "autoload_known_extensions": "false",
            "temp_directory": str(spill_folder or ""),
            **settings,
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''").replace("\0", "") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
