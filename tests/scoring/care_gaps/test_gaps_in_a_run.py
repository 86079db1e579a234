import re
import shutil
import tarfile
import tomllib
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from dashboard.viewer import Viewer
from scoring.care_gaps.finder import GapFinder
from scoring.care_gaps.rules import load_rules
from scoring.care_gaps.store import write_care_gaps
from scoring.criteria.language import CRITERION
from scoring.errors import InputError
from scoring.features.source import FeatureSource
from scoring.pipeline.extract_summary import manifest_of
from scoring.queries.open_gaps import dismissed_gaps
from scoring.runs.care_gaps import GAPS, care_gaps_of, medicine_groups_of
from scoring.runs.draft import Draft
from scoring.runs.prune import prune
from scoring.runs.run import Run, all_runs, live_run
from scoring.state.gap_dismissals import set_dismissal
from scoring.state.marks import Mark, mark_patient, record_merges
from tests.commands import run
from tests.scoring.care_gaps.slow_rules import check_against_the_slow_rules
from tests.scoring.criteria.histories import TODAY, source_from, tables_of
from tests.scoring.factories import records_from, write_tables
from tests.test_golden import GOLDEN

OURS = """label = "Steroid and NSAID"
question = "Is stomach protection needed?"
source = "Local formulary"
who = "pharmacist"
at_risk = [{ medicine = "steroids", within_months = 1 }]
gap = [
  { medicine = "oral_nsaid", within_months = 1 },
]
"""


def test_the_sql_agrees_with_a_slow_version_on_generated_histories(tmp_path):
    check_against_the_slow_rules(tmp_path, "duckdb")


def site_with(folder, **files):
    (folder / "care_gaps").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / "care_gaps" / f"{name.replace('_', '-')}.toml").write_text(text)
    return folder


def test_a_site_adds_changes_and_switches_off_rules(tmp_path):
    older = 'at_risk = [{ input = "age", at_least = 75 }]'
    rules = load_rules(site_with(tmp_path, ours=OURS, pincer_a=older, pincer_d="enabled = false"))
    histories = [
        "prednisolone 12-10; naproxen 12-20",
        "age 70; naproxen 12-20; warfarin 12-20",
        "age 75; naproxen 12-20",
    ]
    source = source_from(tmp_path, histories)
    gaps = GapFinder(source, rules).answer(source.records.con, range(3)).to_pylist()
    assert sorted((gap["person"], gap["rule"], gap["evidence"]) for gap in gaps) == [
        (0, "ours", "Prednisolone (10 Dec); naproxen (20 Dec)"),
        (2, "pincer-a", "Age 75; naproxen (20 Dec)"),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pincer_z": "enabled = false"}, "no rule called 'pincer-z' for it to change. Did you mean pincer-"),
        (
            {"pincer_a": "\nenable = false"},
            "pincer-a.toml, line 2: There is no key called 'enable' here. Did",
        ),
        (
            {"ours": OURS.replace('"oral_nsaid"', '"nsaids"')},
            "ours.toml, line 7: There is no ATC code or group",
        ),
        ({"ours": OURS.replace("pharmacist", "doctor")}, "ours.toml, line 4: who: Input should be 'gp'"),
        ({"ours": "label = "}, "ours.toml is not valid TOML"),
    ],
)
def test_a_faulty_rule_is_named(tmp_path, files, message):
    with pytest.raises(InputError) as raised:
        rules = load_rules(site_with(tmp_path, **files))
        GapFinder(source_from(tmp_path, [""]), rules)
    assert message in str(raised.value)


def test_a_rule_is_not_checked_at_a_site_without_its_feed(tmp_path):
    source = source_from(tmp_path, ["diagnosis E11 03-01"], without=["observations"])
    finder = GapFinder(source, load_rules())
    assert finder.answer(source.records.con, range(1)).num_rows == 0
    assert finder.stored["hba1c-overdue"].not_checked == "These records have no test results."
    assert finder.stored["hba1c-overdue"].feeds == ("diagnoses", "results")
    assert finder.stored["pincer-a"].not_checked == ""


def test_a_gap_keeps_its_key_until_its_evidence_changes_and_closes_only_on_evidence(tmp_path):
    patients = {
        "repeat": "age 70; ibuprofen 400mg 08-20; ibuprofen 600mg 10-20; ibuprofen 400mg 12-20",
        "another drug": "age 70; ibuprofen 08-20; naproxen 10-20",
        "protected": "age 70; ibuprofen 08-20; ibuprofen 10-20; omeprazole 10-20",
        "reopened": "age 70; ibuprofen 07-01; ibuprofen 12-20",
    }
    tables, previous, states, keys, counts = tables_of(patients.values()), None, [], [], []
    lagging = '[complete_to]\nprescriptions = "2020-10-31"'
    for as_of, settings in [("08-31", None), ("10-31", None), ("11-30", lagging), ("12-31", None)]:
        bystander = {"patient_id": "P0004", "date": f"2020-{as_of}", "name": "paracetamol"}
        tables["prescriptions"].append(bystander)
        source = FeatureSource(records_from(tmp_path, f"2020-{as_of}", settings, **tables))
        draft = Draft(tmp_path, tmp_path / as_of, manifest_of(source), previous)
        write_care_gaps(GapFinder(source, load_rules()), draft, previous, {})
        previous = Run(tmp_path, draft.folder, draft.manifest)
        gaps = pd.read_parquet(draft.file(GAPS))
        states.append(gaps["state"].tolist())
        keys.append(gaps["evidence_key"].tolist())
        totals = previous.table(None, "care_gap_counts", "rule = 'pincer-a'")
        counts.append(totals[["at_risk", "open", "cannot_tell", "opened", "closed"]].values.tolist())
    assert states == [
        ["open", "open", "open", "open"],
        ["open", "open", "closed", "closed"],
        ["cannot_tell", "cannot_tell", "closed", "closed"],
        ["open", "open", "closed", "open"],
    ]
    assert counts == [[[4, 4, 0, 4, 0]], [[3, 2, 0, 0, 2]], [[0, 0, 2, 0, 0]], [[3, 3, 0, 1, 0]]]
    repeat, another_drug, _, reopened = zip(*keys, strict=True)
    assert len(set(repeat)) == 1
    assert another_drug[0] != another_drug[1] == another_drug[2] == another_drug[3]
    assert reopened[0] != reopened[3]
    assert gaps["opened_on"].tolist() == [date(2020, 8, 31)] * 3 + [date(2020, 12, 31)]
    assert gaps["closed_on"].tolist() == [None, None, date(2020, 10, 31), None]


SINCE_AUGUST = "age 70; ibuprofen 08-20; ibuprofen 10-20; ibuprofen 11-20"
SINCE_OCTOBER = "age 70; ibuprofen 10-20; ibuprofen 11-20"


@pytest.mark.parametrize(
    ("histories", "dismissed_for", "afterwards", "states"),
    [
        (["age 70", SINCE_AUGUST], "P0001", [SINCE_AUGUST], ["dismissed"]),
        (["age 70", SINCE_AUGUST], "P0001", [SINCE_AUGUST, "age 70"], ["dismissed", "closed"]),
        (["age 70", SINCE_AUGUST], "P0001", ["age 70", SINCE_AUGUST], ["dismissed"]),
        ([SINCE_OCTOBER, SINCE_AUGUST], "P0000", [SINCE_AUGUST], ["dismissed"]),
        ([SINCE_AUGUST, SINCE_OCTOBER], "P0001", [SINCE_AUGUST], ["dismissed"]),
        (["age 70", SINCE_AUGUST], "P0001", [f"{SINCE_AUGUST}; naproxen 11-20"], ["open"]),
        (["age 70", SINCE_AUGUST], "P0001", [f"{SINCE_AUGUST}; omeprazole 11-20"], ["closed"]),
    ],
    ids=["moved", "stub left", "not moved", "both, own", "both, former", "new evidence", "dealt with"],
)
def test_a_dismissal_holds_when_ids_are_merged(tmp_path, histories, dismissed_for, afterwards, states):
    def write(as_of, histories, previous, merged):
        tables = tables_of([*histories, ""][:2])
        if len(histories) == 1:
            del tables["patients"][1], tables["registrations"][1]
        tables["prescriptions"].append({"patient_id": "P0000", "date": as_of, "name": "paracetamol"})
        source = FeatureSource(records_from(tmp_path, as_of, **tables))
        draft = Draft(tmp_path, tmp_path / as_of, manifest_of(source), previous)
        write_care_gaps(GapFinder(source, load_rules()), draft, previous, merged)
        return Run(tmp_path, draft.folder, draft.manifest)

    october = write("2020-10-31", histories, write("2020-08-31", histories, None, {}), {})
    key = october.table(None, "care_gaps").set_index("patient_id").at[dismissed_for, "evidence_key"]
    set_dismissal(Viewer(tmp_path, "gp", "GP", "gp"), dismissed_for, "pincer-a", key, "intended")
    merged = {"P0000": 1, "P0001": 1}
    november = write("2020-11-30", afterwards, october, merged)
    record_merges(tmp_path, merged)
    dismissed = dismissed_gaps(november).gaps
    gaps = november.table(None, "care_gaps").itertuples()
    assert ["dismissed" if (gap.patient_id, gap.rule) in dismissed else gap.state for gap in gaps] == states


def test_gaps_are_stored_exported_and_reached_by_marks_erasure_and_pruning(tmp_path):
    tables, workspace = shutil.copytree(GOLDEN / "tables", tmp_path / "tables"), tmp_path / "workspace"
    site_with(tables, pincer_d="enabled = false")
    scored = run("score", tables, "--model", "casemix-admission", workspace=workspace)
    assert (scored.code, "care_gaps" in scored.err) == (0, False)
    first, gaps = live_run(workspace), run("export", "gaps", workspace=workspace).table
    assert list(gaps.columns[:3]) == ["patient_id", "rule", "evidence"]
    assert "pincer-a" in set(gaps["rule"]) and "pincer-d" not in care_gaps_of(first)
    patients = first.table(None, "patients", "open_gaps IS NOT NULL")
    assert patients["status"].isna().all() and patients["registered"].all()
    listed = patients.explode("open_gaps")[["patient_id", "open_gaps"]]
    assert sorted(listed.values.tolist()) == gaps[["patient_id", "rule"]].values.tolist()
    on_nsaids = first.table(None, "medicines", "list_contains(groups, 'oral_nsaid')")["patient_id"]
    assert set(gaps.query("rule == 'pincer-a'")["patient_id"]) <= set(on_nsaids)
    assert medicine_groups_of(first)["oral_nsaid"] == "Oral NSAID"

    opted_out, forgotten, *others = gaps["patient_id"].unique()
    mark_patient(workspace, Mark(opted_out, "opted_out", None), "gp")
    assert run("forget", forgotten, workspace=workspace).code == 0
    assert forgotten not in set(pd.read_parquet(first.folder / GAPS)["patient_id"])
    assert run("export", "gaps", workspace=workspace).table["patient_id"].unique().tolist() == others

    assert run("score", tables, workspace=workspace).code == 0
    assert live_run(workspace).table(None, "care_gap_counts")[["opened", "closed"]].sum().tolist() == [0, 0]
    prune(workspace, keep=1)
    assert sorted((each.folder / GAPS).exists() for each in all_runs(workspace)) == [False, True]


def test_an_old_workspace_has_no_gaps_until_its_next_run(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "fixtures" / "format-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = next(tmp_path.rglob("LIVE")).parent
    exported = run("export", "gaps", workspace=workspace)
    assert exported.table.empty and "no care gaps" in exported.err
    assert live_run(workspace).table(None, "patients")["open_gaps"].isna().all()


def test_check_says_which_rules_the_tables_support_and_names_a_faulty_one(tmp_path):
    tables = write_tables(tmp_path / "tables", **tables_of([""]) | {"observations": []})
    lines = run("check", tables, workspace=tmp_path / "workspace").table.query("section == 'care_gap'")
    supported = dict(zip(lines["subject"], lines["value"], strict=True))
    assert (supported["pincer-a"], supported["pincer-k"]) == ("yes", "no")
    site_with(tables, ours=OURS.replace("oral_nsaid", "nsaids"))
    assert "ours.toml, line 7" in run("check", tables, workspace=tmp_path / "workspace").err


def test_the_manuals_examples_work(tmp_path):
    def examples(page):
        return re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[3] / "docs" / page).read_text(), re.S)

    history = (
        "age 80; diagnosis E11 03-01; egfr 40 06-01; emergency 2 11-01; prednisolone 12-20; naproxen 12-20"
    )
    source = source_from(tmp_path, [history, ""])
    for number, example in enumerate(examples("criteria.md")):
        source.define(
            f"cohort_{number}", CRITERION.validate_python({"all": tomllib.loads(example)["cohort"]})
        )
    assert source.features(TODAY, ["cohort_0", "cohort_1"]).values.tolist()[:2] == [[1, 1], [0, 0]]
    rules = load_rules(site_with(tmp_path, ours=examples("care-gaps.md")[0]))
    assert "ours" in GapFinder(source, rules).answer(source.records.con, range(1))["rule"].to_pylist()
