"""From rows of patient id and date to the people who can be evaluated, with an account of all the others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from scoring.evaluation.days import EPOCH, day_number
from scoring.evaluation.eligibility import Eligibility
from scoring.features.source import FeatureSource


@dataclass(frozen=True)
class Programme:
    name: str
    # Columns patient_id and date. From a file they are indexed by row number, and `action` is None.
    enrolments: pd.DataFrame
    action: str | None = None


@dataclass(frozen=True)
class Identities:
    """What is known about ids beyond the records."""

    # Each id of someone who has had several, and a number for that person.
    merged: Mapping[str, int] = field(default_factory=dict)
    erased: Collection[str] = ()
    opted_out: Collection[str] = ()


def with_reasons(
    source: FeatureSource, programme: Programme, identities: Identities
) -> tuple[pd.DataFrame, Eligibility]:
    """Each enrolment's `person` and `day`, and any `reason` that it is set aside."""
    rows = programme.enrolments[["patient_id"]].copy()
    rows["day"] = (pd.to_datetime(programme.enrolments["date"]) - pd.Timestamp(EPOCH)).dt.days
    rows = rows.sort_values(["day", "patient_id"], kind="stable").assign(reason="")
    every_id = _every_id(source, [*rows["patient_id"], *identities.opted_out], identities.merged)
    # The records may hold someone under two ids. They are followed under the one given, if it is there.
    usual = every_id.sort_values(["is_given", "person"]).groupby("patient_id")["person"].last()
    rows["person"] = rows["patient_id"].map(usual).fillna(-1).astype(np.int32)
    opted_out = every_id["person"][every_id["patient_id"].isin(identities.opted_out)]
    eligibility = Eligibility(source, rows[["patient_id", "day"]].merge(every_id), opted_out)

    def set_aside(reason: str, holds: pd.Series | np.ndarray) -> None:
        rows.loc[holds & (rows["reason"] == ""), "reason"] = reason

    stays = source.coverage.feeds["inpatient"]
    set_aside("erased", rows["patient_id"].isin(identities.erased))
    set_aside("the id is not in the records", rows["person"] < 0)
    same_person = rows["patient_id"].map(every_id.groupby("patient_id")["person"].min())
    set_aside("the same person again, whose first date is used", same_person.duplicated())
    set_aside("enrolled before the hospital records begin", rows["day"] < day_number(stays.first))
    set_aside("no follow-up in the hospital records yet", rows["day"] >= day_number(stays.complete_to))
    reasons, persons = rows["reason"].to_numpy(copy=True), rows["person"].to_numpy()
    for day, positions in rows.groupby("day").indices.items():
        for reason, barred in eligibility.bars(day).items():
            reasons[positions[(reasons[positions] == "") & barred[persons[positions]]]] = reason
    return rows.assign(reason=reasons), eligibility


def _every_id(source: FeatureSource, patient_ids: list[str], merged: Mapping[str, int]) -> pd.DataFrame:
    """A row for each `patient_id` and each `person` in the records who is that patient."""
    numbered = {"id": pa.array(merged.keys(), pa.string()), "number": pa.array(merged.values(), pa.int64())}
    with source.records.con.cursor() as cursor:
        cursor.register("given", pa.table({"patient_id": pa.array(patient_ids, pa.string()).unique()}))
        cursor.register("merged", pa.table(numbered))
        return cursor.sql("""
            SELECT patient_id, person, true AS is_given FROM given JOIN people USING (patient_id)
            UNION ALL
            SELECT given.patient_id, person, false FROM given JOIN merged AS own ON own.id = given.patient_id
            JOIN merged AS other ON other.number = own.number AND other.id <> own.id
            JOIN people ON people.patient_id = other.id""").df()
