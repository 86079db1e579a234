"""Whom a link from a clinical system means. Callers still have to authorise each patient found."""

from datetime import date
from typing import NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from scoring.id_differences import ignored, without
from scoring.queries.patients import ids_with_number, rows_of
from scoring.runs.run import Row, Run
from scoring.runs.search_keys import number_key
from scoring.sql import is_among, literal
from scoring.state.database import database
from scoring.state.marks import every_id


class PatientLink(BaseModel, extra="forbid", str_strip_whitespace=True):
    """A link's fields. An unknown one is refused, as a misspelt `born` would turn its check off."""

    id: str | None = Field(default=None, min_length=1)
    record: str | None = Field(default=None, min_length=1)
    born: date | None = None

    @model_validator(mode="after")
    def _names_one_number(self) -> Self:
        if (self.id is None) == (self.record is None):
            raise ValueError("A link gives either an id or a record number.")
        return self


class Meant(NamedTuple):
    patient_ids: list[str]
    # Whether the link can mean only this one person.
    certain: bool


def patients_linked(run: Run, link: PatientLink) -> Meant:
    """Everyone in the run whom the link could mean, whoever is asking.

    A record number alone is never certain: another hospital may have given it to someone who is not in the
    run, or who is here under another of their numbers.
    """
    found = _with_id(run, link.id) if link.id else _with_record_number(run, link.record or "")
    if link.born:
        found = [row for row in found if row["birth_date"] in (link.born, None)]
    certain = len(found) == 1 and bool(link.id or (link.born and found[0]["birth_date"]))
    return Meant([row["patient_id"] for row in found], certain)


def _with_id(run: Run, patient_id: str) -> list[Row]:
    """By the id itself, then as a former id, then in any form that the `ids` settings treat as the same."""
    with database(run.workspace) as connection:
        all_ids = every_id(connection, patient_id)
    found = _among(run, [patient_id]) or _among(run, all_ids)
    if not found and (differences := ignored(run.manifest.id_rules)):
        same = f"{without(differences, 'patient_id')} = {without(differences, literal(patient_id))}"
        return _where(run, same)
    return found


def _with_record_number(run: Run, number: str) -> list[Row]:
    """Case and punctuation are ignored. Someone who has this number as their id is someone else."""
    among = is_among("patient_id", ids_with_number(run, number))
    return _where(run, f"{among} AND {number_key('record_number')} = {number_key(literal(number))}")


def _among(run: Run, patient_ids: list[str]) -> list[Row]:
    return _where(run, is_among("patient_id", patient_ids))


def _where(run: Run, condition: str) -> list[Row]:
    return rows_of(f"SELECT patient_id, birth_date FROM {run.source('patients')} WHERE {condition}")
