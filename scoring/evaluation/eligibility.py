"""Who can be compared on a given day. The same rules hold for the enrolled and for their controls."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from scoring.evaluation.days import NEVER, YEAR, number_sql
from scoring.evaluation.gaps import EVERYONE, missing_days
from scoring.features.source import FeatureSource

# What led to enrolment is usually in the last month, so matching is blind without that month's records.
DAYS_OF_RECORDS_NEEDED = 28


class Eligibility:
    def __init__(
        self, source: FeatureSource, ever_enrolled: pd.DataFrame, opted_out: Collection[int]
    ) -> None:
        """`ever_enrolled` has a person and day for every enrolment, even one that cannot be evaluated."""
        con = source.records.con
        people = con.sql(f"""SELECT
                coalesce({number_sql("greatest(birth_date, first_seen)")}, {-NEVER}) AS known,
                coalesce({number_sql("death_date")}, {NEVER}) AS died, coalesce(opted_out, false) AS opted_out
            FROM people ORDER BY person""").fetchnumpy()
        self._known, self._died, self._opted_out = people["known"], people["died"], people["opted_out"]
        self._opted_out[list(opted_out)] = True
        spells = con.sql(f"""SELECT person, {number_sql("start_date")} AS first,
            coalesce({number_sql("end_date")}, {NEVER}) AS last FROM registrations""")
        self._registrations = spells.fetchnumpy()
        # An ED feed may be short or absent. It then has no say in who is compared.
        gaps = missing_days(source, {"inpatient"})
        gaps["last"] += np.where(gaps["no_history"], YEAR, DAYS_OF_RECORDS_NEEDED)
        self._gaps = {name: gaps[name].to_numpy() for name in ("person", "first", "last")}
        self.enrolled_on = np.full(source.population, NEVER, np.int32)
        np.minimum.at(self.enrolled_on, ever_enrolled["person"].to_numpy(), ever_enrolled["day"].to_numpy())

    def bars(self, day: int) -> dict[str, np.ndarray]:
        """For each reason that someone cannot be compared on this day, whom it holds for, by person."""
        return {
            "opted out": self._opted_out,
            "had died by that date": self._died <= day,
            "not registered on that date": (self._known > day) | ~self._within(self._registrations, day),
            "hospital records are incomplete just before that date": self._within(self._gaps, day),
        }

    def may_be_control(self, day: int) -> np.ndarray:
        """By person. To pass over those who are enrolled later would be to choose by what happens next."""
        return ~np.any([self.enrolled_on <= day, *self.bars(day).values()], axis=0)

    def _within(self, spans: dict[str, np.ndarray], day: int) -> np.ndarray:
        persons = spans["person"][(spans["first"] <= day) & (day <= spans["last"])]
        within = np.full(len(self._known), (persons == EVERYONE).any())
        within[persons] = True
        return within
