"""Saving an export as a private file, which appears only once it is whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from scoring.errors import InputError
from scoring.library.fhir_scores import write_bundle, write_lines
from scoring.runs.checked_files import LIVE_POINTER
from scoring.runs.durable_files import move_into_place
from scoring.runs.run import cursor
from scoring.spreadsheet import write_queries
from scoring.state.database import FILE_NAME

FORMATS = ("csv", "parquet", "fhir")
FORMAT_BY_ENDING = {"": "csv", ".csv": "csv", ".parquet": "parquet", ".ndjson": "fhir", ".json": "fhir"}


@dataclass(frozen=True)
class ExportFile:
    path: Path
    format: str

    def save(self, queries: Sequence[str]) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = self.path.with_name(f"{self.path.name}.partial")
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        try:
            if self.format == "parquet":
                _write_parquet(partial, queries)
            else:
                with partial.open("w", encoding="utf-8", newline="") as stream:
                    self._write_text(stream, queries)
            move_into_place(partial, self.path)
        finally:
            partial.unlink(missing_ok=True)

    def _write_text(self, stream: TextIO, queries: Sequence[str]) -> None:
        if self.format == "csv":
            write_queries(stream, cursor(), queries)
        elif self.path.suffix.lower() == ".json":
            write_bundle(stream, queries)
        else:
            write_lines(stream, queries)


def export_file(out: Path | None, file_format: str | None, workspace: Path) -> ExportFile | None:
    """None where the rows are to be printed. Without a format, the file's name decides it."""
    if file_format is not None and file_format not in FORMATS:
        raise InputError(f"There is no format '{file_format}'. Choose from: {', '.join(FORMATS)}.")
    if out is None:
        if file_format == "parquet":
            raise InputError("Parquet cannot be printed. Name a file with --out.")
        return None
    if out.exists() and not out.is_file():
        raise InputError(f"'{out}' is not a file that can be replaced. Name a file for the export.")
    own = (workspace.resolve() / name for name in ("runs", "scratch", LIVE_POINTER, FILE_NAME))
    if any(map(out.resolve().is_relative_to, own)):
        raise InputError(f"'{out}' is one of the workspace's own files. Name another.")
    if not (file_format := file_format or FORMAT_BY_ENDING.get(out.suffix.lower())):
        raise InputError(
            f"End the name '{out.name}' in .csv or .parquet (for FHIR, .ndjson), or give --format."
        )
    return ExportFile(out, file_format)


def _write_parquet(path: Path, queries: Sequence[str]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, cursor().sql(queries[0]).limit(0).to_arrow_table().schema) as writer:
        for query in queries:
            for batch in cursor().sql(query).to_arrow_reader():
                writer.write_batch(batch)
