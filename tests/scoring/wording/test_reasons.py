"""What may be given as a reason for a risk, or as the cause of a change, under a paper's contrary terms."""

import numpy as np
import pandas as pd
import pytest

from scoring.models.regression import Regression
from scoring.models.terms import Encoding, Factor, Term
from scoring.pipeline.risks.causes import changes_and_causes
from scoring.runs.manifest import InputInfo
from scoring.wording.reasons import holds_ethnic_groups, may_be_reason, may_lower, top_reasons


def condition(label):
    return InputInfo(
        label=label, kind="flag", family="condition", phrase=label, absent=f"Not recorded: {label}"
    )


WORDING = {
    "age": InputInfo(label="Age", kind="amount", family="demographics", phrase="Aged {n}"),
    "ethnicity": InputInfo(label="Ethnicity", kind="category", family="demographics"),
    "bmi": InputInfo(label="BMI", kind="amount", family="lifestyle", phrase="BMI {n}"),
    "alcohol": condition("Alcohol problems"),
    "prostate": condition("Prostate cancer"),
    "ed": InputInfo(label="ED", kind="count", family="use", phrase="{n} ED visit{s}", absent="No ED visits"),
}
# Each input's coefficient and mean. Prostate cancer looks protective.
EFFECTS = {"age": (0.05, 40), "bmi": (0.1, 25), "alcohol": (1, 0.1), "prostate": (-1, 0.2), "ed": (0.5, 0.3)}
MODEL = Regression(
    intercept=-8,
    encodings=dict.fromkeys(EFFECTS, Encoding(high=100)) | {"ethnicity": Encoding(levels=["A", "B"])},
    terms=[
        Term(factors=[Factor(input="ethnicity", shape="level", level="B", mean=0.1)], coefficient=1),
        *(
            Term(factors=[Factor(input=name, shape="linear", mean=mean)], coefficient=coefficient)
            for name, (coefficient, mean) in EFFECTS.items()
        ),
    ],
)


def patient(**changes):
    usual = {"age": 85, "ethnicity": "A", "bmi": 25.0, "alcohol": False, "prostate": False, "ed": 0}
    return pd.DataFrame([usual | changes])


def test_reasons_lead_with_what_cannot_be_seen_and_leave_out_ethnicity_and_absent_illness():
    reasons = top_reasons(MODEL, patient(ethnicity="B", alcohol=True, ed=1), WORDING)
    assert reasons.to_pylist() == [["Alcohol problems", "1 ED visit", "Aged 85"]]


@pytest.mark.parametrize(
    ("name", "value", "offered"),
    [
        ("prostate", True, False),
        ("alcohol", False, False),
        ("ed", 1, False),
        ("ed", 0, True),
        ("bmi", 22, True),
    ],
)
def test_illness_and_care_are_never_what_lowers_a_risk(name, value, offered):
    assert may_lower(name, WORDING[name], value) == offered


@pytest.mark.parametrize(
    "name", ["race", "RACETHX", "ethnic_group", "PatientEthnicity", "is_black", "hispanic"]
)
def test_ethnicity_is_recognised_in_a_ready_made_table(name):
    assert not may_be_reason(name, InputInfo(label=name, kind="category"))


@pytest.mark.parametrize("name", ["white_cell_count", "methadone", "trace_protein", "brace", "blackouts"])
def test_other_columns_are_not_taken_for_ethnicity(name):
    assert may_be_reason(name, InputInfo(label=name, kind="amount"))


def test_ethnic_groups_are_recognised_under_any_heading():
    assert holds_ethnic_groups(pd.Series(["White British", "Black Caribbean", "Other", np.nan]))
    assert not holds_ethnic_groups(pd.Series(["Whitehaven", "Black Country", "Leeds"]))


@pytest.mark.parametrize(
    ("before", "now", "change", "cause"),
    [
        ({}, {"alcohol": True}, 1, "Alcohol problems"),
        ({"ed": 3}, {}, -1, "No ED visits"),
        ({"alcohol": True}, {}, 0, None),
        ({"alcohol": True, "ed": 1}, {}, -1, "No ED visits"),
        ({"bmi": 40.0}, {"bmi": np.nan}, 0, None),
        ({}, {"prostate": True}, 0, None),
        ({"prostate": True}, {}, 0, None),
        ({}, {"ethnicity": "B"}, 0, None),
    ],
)
def test_an_expiry_ethnicity_or_a_protective_looking_illness_is_never_a_change(before, now, change, cause):
    before, now = patient(**before), patient(**now)
    moved = MODEL.predict(now).risk - MODEL.predict(before).risk
    assert abs(moved[0]) > 0.1
    found, causes = changes_and_causes(MODEL, now, before, np.sign(moved), WORDING)
    assert (found[0], causes[0].as_py()) == (change, cause)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("as_number", ["before", "now"])
def test_a_flag_may_be_stored_as_a_number_at_one_date_only(as_number):
    inputs = {
        "before": pd.concat([patient(alcohol=True), patient()], ignore_index=True),
        "now": pd.concat([patient(), patient(alcohol=True)], ignore_index=True),
    }
    inputs[as_number] = inputs[as_number].astype({"alcohol": "float32"})
    found, causes = changes_and_causes(MODEL, inputs["now"], inputs["before"], np.array([-1, 1]), WORDING)
    assert (found.tolist(), causes.to_pylist()) == ([0, 1], [None, "Alcohol problems"])
