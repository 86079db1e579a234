"""A site's own cohorts, outcomes and inputs, from the recipe's text to the published list."""

import re
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riskboard
from scoring.criteria.language import Diagnosis
from scoring.features import definitions
from scoring.features.code_meanings import Moved, affected_by
from scoring.features.source import FeatureSource
from scoring.fitting.recipe_files import load_recipes
from scoring.runs.run import require_live_run
from tests.commands import listed, run
from tests.scoring.factories import records_from, write_tables
from tests.scoring.fitting.sites import tables

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = sorted((DOCS / "examples" / "recipes").glob("*.toml"))
CODES = ["W19", "S72.0", "J44.1", "E11.9", "K35.8"]


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    """The tables, their folder, and a workspace with the manual's recipes and the models that bound them."""
    folder, random = tmp_path_factory.mktemp("asked"), np.random.default_rng(0)
    given = tables(people=1500, admissions=8)
    rows = given["encounters"].drop_duplicates(["patient_id", "start", "setting"])
    codes = np.where(rows["setting"] == "inpatient", random.choice(CODES, len(rows)), None)
    given["encounters"] = rows.assign(diagnosis_1=codes, system="icd10")
    visits = rows[rows["setting"] == "gp"].iloc[::4]
    given["prescriptions"] = pd.DataFrame(
        {"patient_id": visits["patient_id"], "date": visits["start"], "code": "N05BA01"}
    )
    write_tables(folder / "tables", **given)
    shutil.copytree(DOCS / "examples" / "recipes", folder / "tables" / "recipes")
    models = [*(path.stem for path in EXAMPLES), "emergency-admission", "falls-admission"]
    riskboard.score(folder / "tables", as_of="2024-12-31", model=models, workspace=folder / "workspace")
    return given, folder / "tables", folder / "workspace"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_manual_shows_each_example_in_ten_lines_or_fewer(path):
    text = path.read_text(encoding="utf-8")
    assert len(text.splitlines()) <= 10
    assert text in (DOCS / "recipes.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("model", "index", "born_by", "diagnosed", "outcome"),
    [
        ("falls-75", "2024-10-02", 1949, None, ["W19", "S72.0"]),
        ("falls-admission", "2023-12-31", 1958, None, ["W19", "S72.0"]),
        ("avoidable-65", "2023-12-31", 1958, None, ["J44.1"]),
        ("diabetes", "2023-12-31", 2024, "E11.9", CODES),
    ],
)
def test_cohorts_and_events_equal_a_plain_count(asked, model, index, born_by, diagnosed, outcome):
    given, _, workspace = asked
    patients, rows = given["patients"], given["encounters"]
    cohort = set(patients["patient_id"][patients["birth_date"] < str(born_by + 1)])
    if diagnosed:
        cohort &= set(rows["patient_id"][(rows["start"] <= index) & (rows["diagnosis_1"] == diagnosed)])
    events = cohort & set(rows["patient_id"][(rows["start"] > index) & rows["diagnosis_1"].isin(outcome)])
    fitted = require_live_run(workspace).entry(model).development
    assert (str(fitted.training_index), fitted.people, fitted.events) == (index, len(cohort), len(events))


@pytest.mark.parametrize("model", ["falls-75", "falls-admission", "avoidable-65"])
def test_no_kind_of_emergency_admission_is_likelier_than_any(asked, model):
    part, whole = (
        listed(asked[2], each).set_index("patient_id")["risk"] for each in (model, "emergency-admission")
    )
    assert len(part) > 100
    assert (part <= whole[part.index]).all()


def test_a_recipe_s_own_input_is_used_and_can_only_raise_the_risk(asked):
    live = require_live_run(asked[2])
    (name,) = [each for each in live.entry("falls-75").inputs if each.startswith("sedative")]
    assert live.manifest.inputs[name].label == "N05B or N05C in the last 3 months"
    model, frame = (
        live.model("falls-75"),
        pd.read_parquet(live.file(f"{live.entry('falls-75').inputs_file}.parquet")),
    )
    assert set(frame[name].dropna()) == {0, 1}
    assert (
        model.predict(frame.assign(**{name: 1.0})).risk >= model.predict(frame.assign(**{name: 0.0})).risk
    ).all()


def test_a_frozen_model_stops_when_its_criteria_come_to_mean_something_else(asked, monkeypatch):
    monkeypatch.setattr("scoring.pipeline.models.redefined.source_digest", lambda: "a later release")
    monkeypatch.setattr(definitions, "_probed_criterion", lambda *_: "other values")
    checked = run("check", asked[1], "--as-of", "2024-12-31", workspace=asked[2])
    assert checked.code == 2
    assert re.search(r"falls-75: Age 75 or more \(cohort_\w+\); N05B or N05C", checked.err)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('cohort = ["condition_diabetis"]', "Did you mean condition_diabetes"),
        ('cohort = ["age"]', "'age' is not a yes or no"),
        ('cohort = [{ input = "aeg", at_least = 75 }]', "Did you mean age"),
        ('outcome = { name = "emergency_admission" }', "Did you mean emergency_admissions"),
        ('outcome = { name = "admissions", codes = ["W19-W00"] }', "runs backwards"),
        ('outcome = { name = "death", codes = ["W19"] }', "Only these outcomes take codes"),
        ('own_inputs.age = { diagnosis = "W19" }', "already an input called 'age'"),
        ('model.inputs = ["age", "charlsen"]', "Did you mean charlson"),
        ('model = { interactions = [], inputs = [{ name = "sex", form = "log" }] }', "is a category"),
        ("horizon_day = 90", "Did you mean horizon_days"),
    ],
)
def test_check_names_the_line_of_a_mistake(tmp_path, line, message):
    folder = write_tables(tmp_path / "tables", **tables(people=20))
    (folder / "recipes").mkdir()
    (folder / "recipes" / "mine.toml").write_text(f'extends = "emergency-admission"\n\n{line}\n')
    checked = run("check", folder, workspace=tmp_path / "workspace")
    assert checked.code == 2
    assert re.search(f"mine.toml, line 3: .*{message}", checked.err), checked.err


def test_the_nhs_list_of_avoidable_admissions(tmp_path):
    stays = {
        "yes heart failure": ["I50.0"],
        "yes pneumonia as a second diagnosis": ["K35.8", "J18.1"],
        "yes bronchitis in COPD": ["J20.9", "J44.9"],
        "yes diabetic foot": ["L97", "E11.5"],
        "yes angina": ["I20.0"],
        "no angina with an operation": ["I20.0"],
        "no heart failure as a second diagnosis": ["K35.8", "I50.0"],
        "no pneumonia in sickle-cell disease": ["J18.1", "D57.1"],
        "no bronchitis alone": ["J20.9"],
        "no plain diabetes": ["E11.9"],
        "no hip fracture": ["S72.0"],
        "no planned": ["I50.0"],
    }
    encounters = [
        {
            "patient_id": name,
            "setting": "inpatient",
            "start": "2024-06-01",
            "end": "2024-06-05",
            "system": "icd10",
        }
        | {"urgency": "planned" if "planned" in name else "emergency"}
        | {f"diagnosis_{place}": code for place, code in enumerate(codes, 1)}
        for name, codes in stays.items()
    ]
    operation = {"patient_id": "no angina with an operation", "date": "2024-06-02", "kind": "cardiac"}
    patients = [{"patient_id": name, "birth_date": "1950-01-01"} for name in stays]
    records = records_from(
        tmp_path, "2024-12-31", patients=patients, encounters=encounters, procedures=[operation]
    )
    counts = FeatureSource(records).outcome("avoidable_admissions", date(2024, 1, 1), date(2024, 12, 31))[
        "value"
    ]
    assert dict(zip(sorted(stays), counts, strict=True)) == {name: name.startswith("yes") for name in stays}


def test_inputs_lists_every_name_that_the_shipped_recipes_use():
    listed_names = set(riskboard.inputs()["name"])
    for recipe in load_recipes().values():
        flags = [each for each in recipe.cohort if isinstance(each, str)]
        assert {recipe.outcome.name, *flags, *recipe.model.names, *recipe.shown} <= listed_names


def test_criteria_are_affected_by_the_groups_and_maps_that_they_rest_on(tmp_path):
    diagnoses = pd.DataFrame({"patient_id": ["p00001"], "date": ["2024-03-01"], "code": ["E11.9"]})
    source = FeatureSource(records_from(tmp_path, **tables(people=20), diagnoses=diagnoses))
    source.define("by_group", Diagnosis(diagnosis="diabetes"))
    source.define("by_code", Diagnosis(diagnosis="W19"))
    names = ["by_group", "by_code"]
    assert affected_by(Moved({("condition", "diabetes")}, {"condition"}), names, source) == ["by_group"]
    assert affected_by(Moved({("ccs", "2603")}, {"ccs"}), names, source) == ["by_code"]
