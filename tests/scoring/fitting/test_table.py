import numpy as np
import pandas as pd
import pytest

from scoring.errors import InputError
from scoring.fitting.table import train_table
from scoring.validation.discrimination import auc

PEOPLE = 1500


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def table(random):
    age, visits = random.integers(18, 95, PEOPLE), random.poisson(2, PEOPLE)
    risk = 1 / (1 + np.exp(5 - 0.04 * age - 0.4 * visits))
    outcome = pd.array(random.random(PEOPLE) < risk, "Int8")
    ids = [f"p{number}" for number in range(PEOPLE)]
    return pd.DataFrame({"patient_id": ids, "age": age, "visits": visits, "outcome": outcome})


def test_rows_with_no_outcome_yet_are_neither_fitted_on_nor_tested(table):
    table.loc[:299, "outcome"] = pd.NA
    _, model, predictions, development, kinds, _ = train_table("mine", table)
    assert predictions.index.tolist() == list(range(300, PEOPLE))
    assert model.patients == development.people == 1200
    assert kinds == {"age": "count", "visits": "count"}
    assert auc(predictions["outcome"], predictions["risk"]).value > 0.7


def test_a_patient_with_several_rows_stays_in_one_fold(random):
    people = pd.DataFrame(random.normal(size=(300, 25))).add_prefix("noise")
    people = people.assign(patient_id=people.index.astype(str), outcome=random.integers(0, 2, 300))
    predictions = train_table("mine", pd.concat([people] * 4, ignore_index=True)).predictions
    assert predictions.groupby("patient_id")["risk"].nunique().eq(1).all()
    assert auc(predictions["outcome"], predictions["risk"]).value < 0.6


GIVEAWAYS = {
    "a copy": lambda event, noise: event * 1,
    "its opposite, with slips": lambda event, noise: (~event ^ (noise < 0.01)) * 1,
    "a copy with many slips": lambda event, noise: (event ^ (noise < 0.07)) * 1,
    "a date for those with the outcome": lambda event, noise: np.where(event, noise.astype(str), None),
    "a noisy amount": lambda event, noise: event + 1.1 * noise,
    "a middle value": lambda event, noise: np.where(event, 1, 2 * noise.round()),
    "a word": lambda event, noise: np.where(event, "ward", "home"),
    "filled in with the outcome": lambda event, noise: np.where(event, noise, np.nan),
    "blank with the outcome": lambda event, noise: np.where(event, np.nan, noise),
    "filled in for some outcomes": lambda event, noise: np.where(event & (noise < 0.4), noise, np.nan),
    "above 0 for some outcomes": lambda event, noise: event * (noise < 0.5) * noise,
}


@pytest.mark.parametrize("column", GIVEAWAYS.values(), ids=GIVEAWAYS)
def test_a_column_that_gives_the_outcome_away_is_named_and_refused(table, random, column):
    table["afterwards"] = column(table["outcome"].to_numpy(dtype=bool), random.random(PEOPLE))
    with pytest.raises(InputError, match="give the outcome away: 'afterwards'"):
        train_table("mine", table)


def test_a_strong_column_named_for_the_future_is_refused(table, random):
    table["costNextYear"] = random.normal(1.5 * table["outcome"].to_numpy(dtype=float))
    with pytest.raises(InputError, match="give the outcome away: 'costNextYear'"):
        train_table("mine", table)


def test_two_columns_that_give_the_outcome_away_between_them_are_named(table, random):
    table["before"] = random.normal(size=PEOPLE)
    table["total"] = table["before"] + table["outcome"].to_numpy(dtype=float)
    with pytest.raises(InputError, match=r"between them: '(total|before)' and '(total|before)'"):
        train_table("mine", table)


def test_a_strong_input_a_rare_condition_and_a_cost_are_kept(table, random):
    event = table["outcome"].to_numpy(dtype=bool)
    table["strong"] = random.normal(2 * event)
    table["rare"] = (event & (event.cumsum() <= 6)) * 1
    table["cost"] = random.lognormal(12, 1, PEOPLE).round()
    assert {"strong", "rare", "cost"} <= set(train_table("mine", table).model.inputs)


def test_identifiers_names_and_free_text_are_not_inputs(table, random):
    extra = {
        "Surname": random.choice(["Ngata", "Smith"], PEOPLE),
        "householdId": random.integers(0, 50, PEOPLE),
        "row": np.arange(PEOPLE),
        "reference": random.integers(4_000_000_000, 7_000_000_000, PEOPLE),
        "remarks": [f"seen by locum {number}" for number in range(PEOPLE)],
    }
    result = train_table("mine", table.assign(name="Ngata", **extra))
    assert set(result.model.inputs) == {"age", "visits"}
    assert "Ngata" not in result.model.model_dump_json()
    assert all(name in result.development.notices[-1] for name in extra)


def test_a_practices_own_effect_is_left_out_of_comparisons(table, random):
    table["practice"] = np.where(random.random(PEOPLE) < 0.3 + 0.4 * table["outcome"].astype(int), "A", "B")
    means = (
        train_table("mine", table)
        .predictions.groupby(table["practice"])[["risk", "risk_without_offsets"]]
        .mean()
    )
    assert means.loc["A", "risk"] > 1.2 * means.loc["A", "risk_without_offsets"]


@pytest.mark.parametrize("copies", [1, 10])
def test_too_few_patients_with_the_outcome_is_refused_however_many_rows_they_have(table, copies):
    few = table.head(100)
    with pytest.raises(InputError, match=f"{few['outcome'].sum()} of 100 people"):
        train_table("mine", pd.concat([few] * copies, ignore_index=True))
