import numpy as np
import pandas as pd
import pytest

from scoring.features import source
from scoring.pipeline.risks import explain as explanations
from scoring.queries.patients import patient_inputs
from scoring.records import packing
from scoring.runs.run import live_run
from tests.commands import listed, run

pytestmark = pytest.mark.threaded

MID, MODELS = "2024-12-31", ("nz-admission", "casemix-admission")
BOTH = ("--model", MODELS[0], "--model", MODELS[1])


def risks(workspace, model):
    return live_run(workspace).table(model, "scores").set_index("patient_id").risk


def test_later_rows_ends_and_deaths_change_no_fit_and_no_score(fitted, altered, tmp_path):
    def as_it_stood(_, frame):
        def later(column):
            return pd.to_datetime(frame[column]).dt.normalize() > MID

        for column in frame.columns.intersection(["start", "date"]):
            frame = frame[~later(column)]
        for column in frame.columns.intersection(["end", "death_date"]):
            frame = frame.assign(**{column: frame[column].mask(later(column))})
        return frame

    assert run("score", altered(as_it_stood), "--as-of", MID, *BOTH, workspace=tmp_path / "cut").code == 0
    for model in MODELS:
        assert live_run(tmp_path / "cut").model(model) == live_run(fitted).model(model)
        assert risks(tmp_path / "cut", model).equals(risks(fitted, model))


def test_row_order_column_order_and_ids_change_no_score(fitted, workspace, altered):
    def scrambled(_, frame):
        if "patient_id" in frame:
            frame["patient_id"] = frame["patient_id"].str[::-1]
        return frame.sample(frac=1, random_state=1).iloc[:, ::-1]

    assert (
        run("score", altered(scrambled), "--as-of", MID, *BOTH, "--accept-changes", workspace=workspace).code
        == 0
    )
    for model in MODELS:
        assert (
            risks(workspace, model).rename(lambda text: text[::-1]).sort_index().equals(risks(fitted, model))
        )


def test_who_else_is_in_the_extract_changes_no_score(fitted, workspace, altered):
    tables = altered(lambda _, f: f[f.patient_id.str[-1] < "5"] if "patient_id" in f else f)
    assert run("score", tables, "--as-of", MID, *BOTH, "--accept-changes", workspace=workspace).code == 0
    for model in MODELS:
        half = risks(workspace, model)
        assert 1000 < len(half) < 3000
        assert half.equals(risks(fitted, model)[half.index])


@pytest.mark.parametrize("borrowed", [False, True])
def test_one_patient_alone_gets_the_same_scores(fitted, workspace, altered, tmp_path, borrowed):
    one = listed(fitted, MODELS[0]).patient_id.iloc[-500]
    tables = altered(lambda _, f: f[f.patient_id == one] if "patient_id" in f else f)
    where, how = (
        (tmp_path / "new", ["--models-from", fitted]) if borrowed else (workspace, ["--accept-changes"])
    )
    result = run("score", tables, "--as-of", MID, *how, workspace=where)
    assert "So small an extract" in result.err
    for model in MODELS:
        assert risks(where, model).to_dict() == {one: risks(fitted, model)[one]}


def test_small_batches_of_packed_tables_give_the_same_lists(fitted, workspace, small_tables, monkeypatch):
    monkeypatch.setattr(packing, "FEWEST_ROWS", 1)
    monkeypatch.setattr(source, "PEOPLE_PER_QUERY", 1500)
    monkeypatch.setattr(explanations, "PEOPLE_PER_BATCH", 700)
    assert run("score", small_tables, "--as-of", MID, *BOTH, workspace=workspace).code == 0
    for model in MODELS:
        pd.testing.assert_frame_equal(listed(workspace, model), listed(fitted, model))


def test_every_model_stores_the_very_inputs_that_it_used(this_month):
    live = live_run(this_month)
    for model_id in live.manifest.models:
        published = risks(this_month, model_id).iloc[::50]
        inputs, model = (
            patient_inputs(live, model_id, published.index).loc[published.index],
            live.model(model_id),
        )
        assert model.predict(inputs).risk.tolist() == published.tolist(), model_id
        explanation = model.explain(inputs)
        # A blend explains only one of its two components, and says so in a note.
        if not explanation.note:
            parts = explanation.by_input.sum(axis=1) + explanation.adjustments.sum(axis=1)
            log_odds = np.log(published / (1 - published))
            assert (explanation.typical + parts).to_numpy() == pytest.approx(log_odds.to_numpy(), abs=1e-6)


def test_nobody_has_a_higher_risk_of_emergency_admission_than_of_any(this_month):
    emergency, any_admission = (risks(this_month, key) for key in ("emergency-admission", "any-admission"))
    assert (emergency <= any_admission).all()
    assert (emergency == any_admission).any()
