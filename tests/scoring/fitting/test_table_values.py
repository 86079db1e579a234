"""A ready-made table's columns are judged by their values."""

import numpy as np
import pandas as pd
import pytest

from scoring.fitting.table import train_table
from scoring.fitting.table_columns import why_not_an_input
from scoring.fitting.table_values import interpreted
from scoring.reading.scores import read_input_table
from scoring.validation.discrimination import auc

ROWS = 2000
PATIENTS = pd.Series([f"p{number}" for number in range(ROWS)], name="patient_id")


def drawn(values, **options):
    return np.random.default_rng(0).choice(values, ROWS, **options)


def read(**columns):
    return interpreted(pd.DataFrame(columns).assign(patient_id=PATIENTS), list(columns))


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("discharge_disposition_id", drawn([1, 3, 6, 22]), None),
        ("specialty_name", drawn(["Cardiology", "Renal"]), None),
        ("procedure", drawn([f"X{number}" for number in range(250)]), None),
        ("visit_id", np.arange(ROWS) // 2, "it identifies people"),
        ("contact", drawn([f"LS{number} 1AB" for number in range(30)]), "it identifies people"),
        ("seen", drawn([f"2024-01-{day:02}" for day in range(1, 29)]), "it holds dates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_shared_codes_are_inputs_and_identifiers_are_not(name, values, why):
    assert why_not_an_input(pd.Series(values, name=name), PATIENTS) == why


def test_numbered_codes_are_categories_and_counts_stay_numbers():
    jagged = drawn(np.arange(1, 9), p=[0.4, 0.01, 0.25, 0.01, 0.01, 0.2, 0.01, 0.11])
    counts = np.random.default_rng(0).poisson(3, ROWS)
    table = read(admission_type_id=drawn([1, 2, 3]), went_to=jagged, number_of_type=jagged, stays=counts)
    assert list(table.select_dtypes("number")) == ["number_of_type", "stays"]


@pytest.mark.parametrize(
    "starts",
    [
        {"[0-10)": 0, "[70-80)": 70, "[100-110)": 100, "?": np.nan},
        {"under 18": 0, "18 to 64": 18, "65–84": 65, "85+": 85},
    ],
)
def test_bands_are_ordered(starts):
    table = read(age=drawn(list(starts)))
    np.testing.assert_array_equal(table["age (start of band)"], table["age"].map(starts))


@pytest.mark.parametrize(
    ("failure", "other_failure", "others"),
    [("428", "428.0", ["250.01", "V57", "38", "486"]), ("I50.0", "I509", ["E11.9", "J18.9", "S72.0"])],
)
def test_clinical_codes_go_through_the_groupers(failure, other_failure, others):
    first, second = drawn([failure, other_failure, *others * 2]), drawn([failure, *others * 2])[::-1]
    table = read(diag_1=first, diag_2=second)
    has_it = np.isin(first, [failure, other_failure])
    (flag,) = (name for name in table if name.lower().startswith("heart failure"))
    assert table[flag].tolist() == (has_it | (second == failure)).tolist()
    assert table["diag_1 (group)"][has_it].nunique() == 1
    assert table["diag_1 (group)"].nunique() == len(others) + 1


def test_a_few_lettered_codes_among_numeric_ones_are_not_lost(tmp_path):
    codes = drawn(np.arange(401, 460)).astype(str)
    codes[:5] = "V57"
    pd.DataFrame({"patient_id": PATIENTS, "dx": codes, "outcome": 0}).to_csv(tmp_path / "t.csv", index=False)
    assert read_input_table(tmp_path / "t.csv", "outcome")["dx"].tolist() == codes.tolist()


def test_the_rarer_of_many_levels_are_still_learnt():
    random = np.random.default_rng(0)
    level = np.arange(4800) % 400
    happened = random.random(len(level)) < np.where(level % 2, 0.45, 0.05)
    table = pd.DataFrame({"patient_id": np.arange(len(level)).astype(str), "outcome": happened * 1})
    predictions = train_table("mine", table.assign(ward=[f"ward {each}" for each in level])).predictions
    assert auc(happened, predictions["risk"]).value > 0.72
