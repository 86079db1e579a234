"""Records from a few rows written in a test."""

from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

from scoring.records.load import load_records


def write_tables(folder, settings=None, **tables):
    """Each table is a list of dicts, a DataFrame, or a file's text or bytes. `settings` is riskboard.toml."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in {"encounters": [], **tables}.items():
        if not isinstance(rows, str | bytes):
            frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, dtype=object)
            if frame.columns.empty and name != "encounters":
                continue
            rows = "patient_id,start,setting\n" if frame.columns.empty else frame.to_csv(index=False)
        (folder / f"{name}.csv").write_bytes(rows.encode() if isinstance(rows, str) else rows)
    if settings:
        (folder / "riskboard.toml").write_text(settings)
    return folder


def records_from(tmp_path, as_of=None, settings=None, **tables):
    tmp_path.mkdir(parents=True, exist_ok=True)
    home = Path(mkdtemp(dir=tmp_path))
    as_of = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
    return load_records(write_tables(home / "tables", settings, **tables), home / "scratch", as_of)


def rows_of(records, query):
    """A query's rows in a fixed order, with dates as text."""
    rows = records.con.execute(f"FROM ({query}) ORDER BY ALL").fetchall()
    return [tuple(str(cell) if isinstance(cell, date) else cell for cell in row) for row in rows]
