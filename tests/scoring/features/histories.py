"""Short ways to write one patient's history, and to ask for their features."""

from datetime import date

import pandas as pd

from scoring.features.source import FeatureSource
from tests.scoring.factories import records_from

INDEX = date(2020, 12, 31)


def patient(patient_id="A", birth_date="1950-06-15", **columns):
    return {"patient_id": patient_id, "birth_date": birth_date, "sex": "F", **columns}


def visit(setting, start, patient_id="A", **columns):
    return {"patient_id": patient_id, "setting": setting, "start": start, **columns}


def stay(start, end, urgency="emergency", **columns):
    return visit("inpatient", start, end=end, urgency=urgency, **columns)


def diagnosis(day, code, patient_id="A", system="icd10", **columns):
    return {"patient_id": patient_id, "date": day, "code": code, "system": system, **columns}


def prescription(day, code, patient_id="A", **columns):
    return {"patient_id": patient_id, "date": day, "code": code, **columns}


def registration(practice, start, end=None, patient_id="A"):
    return {"patient_id": patient_id, "practice": practice, "start": start, "end": end}


def source_of(tmp_path, *encounters, patients=None, as_of="2021-12-31", **tables):
    """A last patient, Z, is seen at both ends of the period, so that the records always span it."""
    bystander = [visit("gp", "2017-01-01", "Z"), visit("gp", as_of, "Z")]
    patients = [*(patients or [patient()]), patient("Z")]
    return FeatureSource(
        records_from(tmp_path, as_of, patients=patients, encounters=[*encounters, *bystander], **tables)
    )


def plain(row):
    return {name: None if pd.isna(value) else value for name, value in row.items()}


def expect(source, person=0, index=INDEX, history_months=24, **expected):
    frame = source.features(index, list(expected), history_months=history_months)
    assert plain(frame.astype(object).loc[person]) == expected
