from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dashboard.access.clinical import filters_of, gps_of
from dashboard.access.patient_lists import ListRequest, whole_list
from dashboard.accounts.rules import usual_gp_warning
from dashboard.pages.clinical import filters
from dashboard.patient_views.list_words import notices, patient_cautions, small_print
from dashboard.patient_views.patient_words import data_flags, missing_note
from scoring.queries.lists import ListQuery
from scoring.queries.scope import EVERYONE, Scope
from scoring.runs.coverage import Catchment, Gap
from scoring.runs.parquet_files import write_table
from scoring.runs.publish import record_checksums
from scoring.stats.cutoffs import Cutoff
from tests.dashboard.clinic import account, listed, patients, publish, query

QUERY = ListQuery("risk", Cutoff("top", 5))
STOPPED = {"kind": "stopped", "place_id": "1", "first": "2024-03-02", "last": "2024-12-31"}
INCOMPLETE = "The records are incomplete, so some risks may be too low."


@pytest.fixture
def run(tmp_path):
    table = patients()
    return publish(tmp_path / "workspace", table.assign(region=table["practice"] + " region"))


def test_a_stopped_feed_leads_the_notices_and_follows_its_patients_to_their_page(run):
    """A practice and a hospital share the id 1, and each gap reaches only its own patients."""
    gaps = [
        Gap(feed="prescriptions", place_type="practice", **STOPPED),
        Gap(feed="ed", place_type="hospital", catchment=Catchment(practices=("B",)), **STOPPED),
    ]
    manifest = run.manifest.model_copy(update={"gaps": gaps})
    entry = run.entry("risk").model_copy(update={"origin": "records", "notices": ["Small sample."]})
    practice = f"Practice 1 has almost no prescriptions since 1 Mar 2024. {INCOMPLETE}"
    hospital = f"Hospital 1 has almost no ED visits since 1 Mar 2024. {INCOMPLETE}"
    for scope, expected in [
        (EVERYONE, [hospital, practice]),
        (Scope(practices=frozenset("1")), [practice]),
        (Scope(hospitals=frozenset("1")), [hospital]),
        (Scope(practices=frozenset("B")), [hospital]),
        (Scope(practices=frozenset("A")), []),
    ]:
        assert notices(manifest, entry, QUERY, scope) == [*expected, "Small sample."]
    for patient, expected in [
        ({"practice": "1", "hospitals": None, "incomplete": ["prescriptions"]}, [practice]),
        ({"practice": "A", "hospitals": ["1"], "incomplete": ["ed"]}, [hospital]),
        ({"practice": "A", "hospitals": None, "incomplete": None}, []),
    ]:
        assert patient_cautions(manifest, entry, patient) == expected
    assert data_flags(manifest, {"incomplete": ["prescriptions"]}) == ["Records incomplete: prescriptions"]


def test_inputs_that_a_site_never_has_are_named_under_the_list_and_not_above_it(run):
    said = {
        "left_out": "Some inputs were left out, as the tables lack smoking.",
        "notices": ["Small sample."],
    }
    entry = run.entry("risk")
    entry = entry.model_copy(update={"development": entry.development.model_copy(update=said)})
    assert notices(run.manifest, entry, QUERY, EVERYONE) == ["Small sample."]
    assert "the tables lack smoking" in small_print(run.manifest, entry)


def test_a_row_flags_an_unknown_age_and_other_gaps_are_counted_once(run):
    manifest = run.manifest.model_copy(update={"provides": ["age"]})
    rows = [{"age": age, "sex": None, "missing_inputs": True} for age in (None, 70)]
    assert [data_flags(manifest, row) for row in rows] == [["Age not recorded"], []]
    assert missing_note(rows).startswith("For 2 of these patients")
    assert missing_note([{"missing_inputs": False}]) == ""


def test_filters_offer_only_what_the_viewers_own_patients_have(run):
    assert filters_of(account(run.workspace, "gp", practices="A"), run)[0] == ["A region"]
    assert filters_of(account(run.workspace, "hospital", hospitals="H"), run)[0] == ["A region", "B region"]


def test_a_usual_gp_is_told_from_a_namesake_and_a_mistyped_one_is_remarked_on(run, monkeypatch):
    for path in (run.file("patients.parquet"), run.file("shortlist.parquet", "risk")):
        rows = pq.read_table(path)
        column = rows.column_names.index("usual_gp")
        write_table(rows.set_column(column, "usual_gp", pa.repeat("Dr Lee", len(rows))), path)
    record_checksums(run.folder, run.workspace.parent)
    coordinator = account(run.workspace, "coordinator", practices="AB")
    assert gps_of(coordinator, run) == {"Dr Lee": ["A", "B"]}
    found = listed(coordinator, run, "all", usual_gp="Dr Lee", usual_gp_practice="B")
    assert (found.total, {row["practice"] for row in found.rows}) == (40, {"B"})
    gp = account(run.workspace, "gp", practices="A", usual_gp="Dr Lee")
    assert usual_gp_warning(gp) == ""
    assert "Similar names in the records: Dr Lee" in usual_gp_warning(replace(gp, usual_gp="dr lee"))
    both = replace(gp, practices=frozenset("AB"))
    assert "as in 'Dr Lee (A)'" in usual_gp_warning(both)
    assert usual_gp_warning(replace(both, usual_gp="Dr Lee (B)")) == ""
    assert "None of this account's patients" in usual_gp_warning(replace(gp, usual_gp="Dr Lee (B)"))

    def choose(control, label, options, name, **more):
        labels.append(options["mine"])
        return "mine"

    labels = []
    monkeypatch.setattr(filters, "choose", choose)
    for name, practices in (("Dr Lee (B)", {"B"}), ("Dr Lee", {"A", "B"})):
        own = filters.choose_own_patients(replace(both, usual_gp=name), run, query("all"))
        assert {row["practice"] for row in whole_list(both, run, ListRequest(own)).rows} == practices
    assert labels == ["My patients", "Usual GP Dr Lee"]
