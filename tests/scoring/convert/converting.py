import csv

from scoring.convert.conversion import run_conversion


def convert(standard, source, folder):
    """The tables as lists of rows, and under "counts" what became of the source's."""
    counts = run_conversion(standard, source, folder / "tables", folder / "workspace")
    result = {"counts": {(count.subject, count.outcome): count.rows for count in counts}}
    for subject in {count.subject for count in counts if count.outcome == "read"}:
        accounted = [
            c.rows for c in counts if c.subject == subject and not c.outcome.startswith(("read", "note"))
        ]
        assert sum(accounted) == result["counts"][subject, "read"], subject
    for path in (folder / "tables").glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as stream:
            result[path.stem] = list(csv.DictReader(stream))
    return result


def pick(rows, columns):
    return sorted(tuple(row.get(column, "") for column in columns.split()) for row in rows)
