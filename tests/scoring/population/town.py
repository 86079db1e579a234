"""A made-up town whose people's segments and care are known without running any of Riskboard."""

from datetime import date

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from dashboard.access.population import Population
from scoring.features.source import FeatureSource
from scoring.pipeline.extract_summary import manifest_of
from scoring.population.segment_file import segments_path
from scoring.population.totals import PopulationTotals
from scoring.runs.draft import new_draft
from scoring.runs.run import Run
from tests.scoring.factories import records_from

AS_OF = date(2023, 12, 31)
PRACTICES = pd.DataFrame(
    {
        "id": list("ABCDEF"),
        "region": ["North", "North", "North", "North", "South", "South"],
        "network": ["Quay", "Quay", "Hill", None, "Hill", "Vale"],
    }
)
# In order of precedence: the one code that puts someone in each segment, and how common it is.
CODES = {
    "incurable-cancer": ("C78.0", 0.02),
    "frailty-dementia": ("F03", 0.06),
    "organ-failure": ("I50.0", 0.06),
    "disability": ("F70", 0.02),
    "long-term-conditions": ("I10", 0.4),
}
# Cellulitis is ambulatory care sensitive and appendicitis is not. Neither is a long-term condition.
AVOIDABLE, OTHER = "L03.1", "K35.8"


def town(people=2400):
    """Its tables, and its patients with the `segment` that each should be in."""
    random = np.random.default_rng(1)
    patients = pd.DataFrame(
        {
            "patient_id": [f"T{number}" for number in range(people)],
            "age": random.choice([32, 47, 62], people),
            "sex": random.choice(["female", "male"], people),
            "practice": random.choice(PRACTICES["id"], people, p=[0.3, 0.05, 0.2, 0.1, 0.25, 0.1]),
            "segment": "healthy",
        }
    )
    diagnoses = []
    for segment, (code, share) in reversed(CODES.items()):
        has = random.random(people) < share
        patients.loc[has, "segment"] = segment
        diagnoses.append(patients.loc[has, ["patient_id"]].assign(code=code))

    def contacts(each, **columns):
        rows = patients[["patient_id"]].take(np.repeat(range(people), random.poisson(each, people)))
        return rows.assign(start=dated(rows), cost=random.integers(50, 150, len(rows)), **columns)

    def dated(rows):
        # Every third day, so that no two stays run into one.
        return pd.Timestamp(AS_OF) - pd.to_timedelta(3 * random.integers(0, 365, len(rows)), "D")

    stays = contacts(patients["age"] / 50, setting="inpatient").drop_duplicates(["patient_id", "start"])
    stays = stays.assign(
        end=stays["start"],
        urgency=random.choice(["emergency", "planned"], len(stays), p=[0.7, 0.3]),
        diagnosis_1=random.choice([AVOIDABLE, OTHER], len(stays)),
    )
    visits = contacts(5, setting="gp").drop_duplicates(["patient_id", "start"])
    diagnoses = pd.concat(diagnoses)
    tables = {
        "patients": patients[["patient_id", "sex", "practice"]].assign(
            birth_date=[f"{AS_OF.year - age}-06-01" for age in patients["age"]]
        ),
        "encounters": pd.concat([visits, stays], ignore_index=True),
        "diagnoses": diagnoses.assign(date=dated(diagnoses), system="icd10"),
        "practices": PRACTICES,
    }
    return tables, patients.merge(PRACTICES.rename(columns={"id": "practice"})).assign(all="all")


def counted(folder, tables, segments_in=()):
    """The segments of these tables, with exact counts."""
    records = records_from(folder, AS_OF, **tables)
    with records.con:
        source = FeatureSource(records)
        draft = new_draft(folder, folder, manifest_of(source), None)
        PopulationTotals(source, segments_path(*segments_in)).write(draft)
    return Population(Run(folder, draft.folder, draft.manifest), Disclosure(exact=True))


def plain_use(encounters, first="2023-01-01", last="2023-12-31"):
    """Each measure's amount, by patient id."""
    year = encounters[encounters["start"].between(first, last)]
    emergency = year["urgency"] == "emergency"
    amounts = {
        "cost": year.get("cost", 0),
        "admissions": year["setting"] == "inpatient",
        "emergency_admissions": emergency,
        "avoidable_admissions": emergency & (year["diagnosis_1"] == AVOIDABLE),
    }
    return pd.DataFrame(amounts).groupby(year["patient_id"]).sum()
