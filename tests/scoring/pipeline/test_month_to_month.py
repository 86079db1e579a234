import numpy as np
import pandas as pd
import pytest

from scoring.runs.run import live_run
from tests.commands import contents, listed, load, run

MODEL, MID, NEXT, END = "nz-admission", "2024-12-31", "2025-01-31", "2025-12-31"


def score(tables, workspace, as_of=NEXT, *options):
    return run("score", tables, "--as-of", as_of, "--model", MODEL, *options, workspace=workspace)


def scores(workspace, model=MODEL):
    return live_run(workspace).table(model, "scores").set_index("patient_id")


def test_models_stay_frozen_and_naming_one_keeps_the_others(fitted, workspace, small_tables):
    assert score(small_tables, workspace).code == 0
    for model in (MODEL, "casemix-admission"):
        assert live_run(workspace).model(model) == live_run(fitted).model(model)
        now = scores(workspace, model)
        assert now.previous_risk.equals(scores(fitted, model).risk.reindex(now.index))


def test_after_a_refit_both_dates_are_scored_by_the_new_model(fitted, workspace, small_tables):
    assert score(small_tables, workspace, NEXT, "--refit").code == 0
    assert live_run(workspace).model(MODEL) != live_run(fitted).model(MODEL)
    assert live_run(workspace).model("casemix-admission") == live_run(fitted).model("casemix-admission")
    now = scores(workspace).dropna(subset="previous_risk")
    assert not np.isclose(now.trend.str[-2].astype(float), scores(fitted).risk[now.index], 1e-6, 0).any()
    # "New" is still measured against the list that people saw.
    assert now.previous_risk.equals(scores(fitted).risk[now.index])
    assert str(live_run(workspace).entry(MODEL).back_filled[-1]) == MID


def test_a_first_run_back_fills_the_trend(fitted):
    entry = live_run(fitted).entry(MODEL)
    assert [str(day) for day in entry.trend_dates] == ["2024-09-30", "2024-10-31", "2024-11-30", MID]
    assert entry.back_filled == entry.trend_dates[:-1]


def test_rising_is_material_names_its_cause_and_is_never_age_alone(this_month):
    for model in ("nz-admission", "gelre-admission", "emergency-admission"):
        now = scores(this_month, model)
        rising = now[now.change == "rising"]
        assert 0 < len(rising) < (now.risk > now.previous_risk).sum()
        assert (rising.risk > rising.previous_risk).all()
        assert rising.cause.notna().all()
        assert not rising.cause.str.startswith("Aged").any()
        assert rising.reasons.notna().all()


def test_an_earlier_date_never_replaces_the_live_run(workspace, small_tables):
    before = listed(workspace, MODEL)
    result = score(small_tables, workspace, "2024-06-30")
    assert result.code == 0
    assert "not made live" in result.err
    assert listed(workspace, MODEL).equals(before)
    earlier = next(workspace.glob("runs/2024-06-30*")) / "models" / MODEL / "model.json"
    assert '"outcomes_to":"2024-06-30"' in earlier.read_text()


def test_the_dead_and_the_opted_out_are_on_no_list(fitted, small_tables):
    patients = pd.read_parquet(small_tables / "patients.parquet")
    dead, opted_out = patients.death_date.notna(), patients.opted_out.fillna(False).astype(bool)
    assert opted_out.any()
    assert (pd.to_datetime(patients.death_date) > MID).any()
    assert not set(listed(fitted, MODEL).patient_id) & set(patients.patient_id[dead | opted_out])


def test_the_forgotten_stay_out_of_later_runs(workspace, small_tables):
    patient = listed(workspace, MODEL).patient_id[0]
    run("forget", patient, workspace=workspace)
    assert score(small_tables, workspace).code == 0
    assert patient not in live_run(workspace).table(None, "patients").patient_id.values


def _recent(frame):
    for column in frame.columns.intersection(["start", "date"]):
        frame = frame[pd.to_datetime(frame[column]) > "2024-08-01"]
    return frame


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda n, f: f.assign(patient_id="x" + f.patient_id) if "patient_id" in f else f,
            [],
            "ids are missing",
        ),
        (lambda n, f: f.iloc[::2] if n == "prescriptions" else f, [], "fewer prescriptions"),
        (
            lambda n, f: f.assign(birth_date=np.roll(f.birth_date, 1)) if n == "patients" else f,
            [],
            "other people",
        ),
        (
            lambda n, f: f.assign(code=f.code.mask(f.index % 10 == 0, "local")) if n == "diagnoses" else f,
            [],
            "no list recognises",
        ),
        (lambda n, f: f.drop(columns="death_date", errors="ignore"), [], "who had died"),
        (lambda n, f: f.drop(columns="opted_out", errors="ignore"), [], "who had opted out"),
        (lambda n, f: None if n == "registrations" else f, ["--accept-changes"], "with registrations"),
        (lambda n, f: None if n == "prescriptions" else f, ["--accept-changes"], "prescriptions"),
        (lambda n, f: f if n == "registrations" else _recent(f), ["--accept-changes"], "cannot score"),
    ],
    ids=[
        "new ids",
        "half a table",
        "ids given to others",
        "new codes",
        "no deaths",
        "no opt-outs",
        "no registrations",
        "a table missing",
        "short history",
    ],
)
def test_an_extract_that_would_give_wrong_lists_is_refused(workspace, altered, change, options, message):
    before = contents(workspace)
    result = score(altered(change), workspace, NEXT, *options)
    assert result.code == 2
    assert message in result.err
    assert contents(workspace) == before


def test_a_date_long_after_the_records_end_is_refused(workspace, small_tables):
    assert "records end on" in score(small_tables, workspace, "2026-04-30").err


def test_simulated_and_real_patients_never_share_a_workspace(workspace, small_tables, tmp_path):
    assert "simulated" in load(workspace, {"patient_id": ["a"], "risk": [0.5]}).err
    load(tmp_path / "real", {"patient_id": ["a"], "risk": [0.5]})
    assert "may not share" in score(small_tables, tmp_path / "real").err
    assert "real data" in run("demo", "--no-serve", workspace=tmp_path / "real").err


def test_scores_from_a_file_outlive_the_next_run_but_not_a_death(altered, tmp_path):
    tables, workspace = altered(lambda _, frame: frame), tmp_path / "real"
    (tables / "riskboard.toml").unlink()
    patients = pd.read_parquet(tables / "patients.parquet")
    dead = patients.patient_id[patients.death_date.notna()].iloc[0]
    load(workspace, {"patient_id": ["elsewhere", dead], "risk": [0.5, 0.9]})
    assert score(tables, workspace, MID).code == 0
    assert str(live_run(workspace).manifest.as_of) == MID
    assert listed(workspace, "risk").patient_id.tolist() == ["elsewhere"]


def test_predictions_are_checked_once_their_horizon_has_passed(workspace, small_tables):
    score(small_tables, workspace, NEXT)
    assert live_run(workspace).table(MODEL, "monitoring") is None
    assert score(small_tables, workspace, END).code == 0
    checked = live_run(workspace).table(MODEL, "monitoring").query("by == 'all'")
    assert checked.as_of.astype(str).tolist() == [MID, NEXT]
    assert checked.auc.between(0.65, 0.9).all()
    assert live_run(workspace).table(MODEL, "population").as_of.nunique() == 3


def test_risks_that_did_not_come_true_raise_a_notice(workspace, altered):
    def fewer_stays(name, frame):
        if name != "encounters":
            return frame
        late = (frame.setting == "inpatient") & (pd.to_datetime(frame.start) > MID)
        return frame.assign(urgency=frame.urgency.mask(late & (frame.index % 4 > 0), "planned"))

    assert score(altered(fewer_stays), workspace, END).code == 0
    assert any(
        "too high" in notice and "--refit" in notice for notice in live_run(workspace).entry(MODEL).notices
    )


def test_another_workspace_s_models_are_used_as_they_came(fitted, small_tables, tmp_path):
    assert score(small_tables, tmp_path / "other", END, "--models-from", fitted).code == 0
    moved = live_run(tmp_path / "other")
    assert list(moved.manifest.models) == [MODEL]
    assert moved.model(MODEL).terms == live_run(fitted).model(MODEL).terms
    assert moved.entry(MODEL).development.design == "external"


def test_a_lagging_feed_is_named_beside_the_list_and_lowers_no_count(workspace, altered):
    def lagging(name, frame):
        if name != "encounters":
            return frame
        return frame[(frame.setting == "gp") | (pd.to_datetime(frame.start) < "2024-11-01")]

    def admissions():
        inputs = live_run(workspace).table(None, "inputs-1")
        return inputs.emergency_admissions_12m.sum(), listed(workspace, MODEL, "all").risk.sum()

    complete = admissions()
    assert score(altered(lagging), workspace, MID).code == 0
    result = run("list", "--model", MODEL, "--cutoff", "top-5", workspace=workspace)
    assert "almost no outpatient visits, ED visits or hospital stays since 2024-10" in result.err
    assert {"missing_inputs", "unseen_unit"} <= set(result.table)
    assert admissions() == pytest.approx(complete, rel=0.05)
    assert result.table.reasons.str.contains(r"in the last year of records \(to \d+ Oct\)").any()


def test_a_merged_hospitals_list_is_its_successors(workspace, altered):
    closed, successor, *_ = live_run(workspace).manifest.hospitals

    def merge(name, frame):
        if name != "hospitals":
            return frame
        return frame.assign(merged_into=np.where(frame.id == closed, successor, None))

    assert score(altered(merge), workspace).code == 0
    old, new = (listed(workspace, MODEL, "top-5", "--hospital", each) for each in (closed, successor))
    assert len(old)
    assert old.equals(new)


def test_a_new_feed_does_not_quietly_move_a_frozen_models_inputs(altered, small_tables, tmp_path):
    without = altered(lambda name, frame: None if name == "prescriptions" else frame)
    assert score(without, tmp_path / "site", MID).code == 0
    assert "prescriptions rows are new" in score(small_tables, tmp_path / "site").err


def years_only(name, frame):
    if name != "patients":
        return frame
    return frame.assign(birth_year=pd.to_datetime(frame.pop("birth_date")).dt.year)


def test_a_birth_date_worked_out_from_a_year_is_never_shown_as_one(fitted, workspace, altered):
    assert score(altered(years_only), workspace).code == 0
    patients = live_run(workspace).table(None, "patients")
    assert patients.birth_date.isna().all()
    assert patients.age.notna().any()
    assert live_run(fitted).table(None, "patients").birth_date.notna().any()


def test_a_moved_model_knows_its_own_people_by_age_where_no_birth_date_is_given(altered, tmp_path):
    tables = altered(years_only)
    assert score(tables, tmp_path / "home", MID).code == 0
    assert score(tables, tmp_path / "away", MID, "--models-from", tmp_path / "home").code == 0
    assert "cannot test it" in live_run(tmp_path / "away").entry(MODEL).development.description
