"""Sham programmes, which enrol people as real ones do and then do nothing. A sound method finds no effect."""

from datetime import date

import numpy as np
import pandas as pd

from scoring.features.source import FeatureSource

SHARE_ENROLLED = 1 / 3


def after_a_first_emergency(
    source: FeatureSource, first: date, last: date, days_later: int = 1
) -> pd.DataFrame:
    """A patient_id and date for everyone just home from their first emergency stay between these days."""
    return source.records.con.sql(f"""
        SELECT patient_id, min(end_date) + {days_later} AS date FROM contacts JOIN people USING (person)
        WHERE setting = 'inpatient' AND urgency = 'emergency' AND end_date BETWEEN '{first}' AND '{last}'
        GROUP BY patient_id ORDER BY patient_id""").df()


def random_third(people: pd.DataFrame, seed: int) -> pd.DataFrame:
    return people[np.random.default_rng(seed).random(len(people)) < SHARE_ENROLLED]
