"""Marks, reviews and erasure follow a person whose records have been merged under another id."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from scoring.convert.linkage.clusters import components
from scoring.errors import InputError
from scoring.id_differences import ignored
from scoring.pipeline.erased_forms import erased_in_any_form
from scoring.progress import say
from scoring.reading.files import Found, find_files
from scoring.reading.folder import Erased, read_tables
from scoring.reading.known import Known
from scoring.reading.settings import read_settings
from scoring.runs.erasure import erase
from scoring.sql import connect
from scoring.state import erasures
from scoring.state.marks import anyone_erased, erased_among, record_merges

Merged = Mapping[str, int]  # Each id of someone who has had several, and a number for that person.


def read_merged(
    tables: Path, scratch: Path, known: Known | None = None, found: Found | None = None
) -> Merged:
    """Read ahead of the other tables, as it decides whose rows they must leave out."""
    known, settings = known or Known(), read_settings(tables)
    found = found or find_files(tables, settings)
    if not (files := found["former_ids"]):
        return {}
    rules = known.id_rules | settings.ids
    # Where an id has several forms, the patients table decides which is kept.
    needed = ("patients", "former_ids") if ignored(rules) else ("former_ids",)
    with connect(scratch / "spill") as con:
        known.offer(con)
        read_tables(con, tables, {table: found[table] for table in needed}, scratch, rules)
        con.execute(f"""CREATE TABLE pairs AS SELECT patient_id, former_id FROM read_former_ids
            WHERE patient_id <> former_id;
            CREATE TABLE people AS SELECT member, dense_rank() OVER (ORDER BY head) AS person
            FROM {components("FROM pairs")}""")
        if con.execute("""SELECT 1 FROM people WHERE member NOT IN (SELECT former_id FROM pairs)
            GROUP BY person HAVING count(*) > 1""").fetchall():
            raise InputError(
                f"{files[0][0].name}, column former_id: one id is given to several patients, who would share "
                "their marks and reviews. Remove the wrong rows, and any with a stand-in for no id."
            )
        return dict(con.execute("FROM people").fetchall())


def erased_under_any_id(workspace: Path, known: Known) -> Erased | None:
    if not anyone_erased(workspace):
        return None
    people = {known.merged[key] for key in erased_in_any_form(workspace, known, list(known.merged))}
    barred = {key for key, person in known.merged.items() if person in people}
    return lambda ids: erased_in_any_form(workspace, known, ids) | barred.intersection(ids)


@contextmanager
def following_merges(workspace: Path, merged: Merged, scratch: Path) -> Iterator[None]:
    """Wraps publication: marks follow merged ids before it, and newly linked erased ids are erased after."""
    barred = _of_the_erased(workspace, merged)
    record_merges(workspace, {key: person for key, person in merged.items() if key not in barred})
    if remaining := sorted(barred - erased_among(workspace, list(barred), finished=True)):
        erasures.begin(workspace, remaining)  # If this command is killed, the next one finishes it.
    yield
    if remaining:
        erase(workspace, remaining, scratch)
        say(
            f"Ids erased because they have proved to belong to someone who was forgotten: {len(remaining):,}."
        )


def _of_the_erased(workspace: Path, merged: Merged) -> set[str]:
    people = {merged[key] for key in erased_among(workspace, list(merged))}
    return {key for key, person in merged.items() if person in people}
