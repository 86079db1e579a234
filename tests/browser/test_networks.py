"""A network, from the practices table to lists, comparisons and grants, judged against the tables."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from dashboard.accounts.claims import account_from
from dashboard.site import OpenIdSettings
from scoring.errors import InputError
from tests.browser.stream import draw, draw_as, open_stream
from tests.commands import listed, run
from tests.scoring.factories import records_from, rows_of

GOLDEN = Path(__file__).parents[1] / "fixtures/golden/tables"
MODEL = "casemix-admission"
# P011 has merged into P001, so its own network grants nothing. P004 and the rest are in none.
NETWORKS = {"P001": "Quay", "P006": "Quay", "P002": "Hill: East", "P003": "Hill: East", "P011": "Hill: East"}


def score(folder, networks):
    practices = pd.read_parquet(GOLDEN / "practices.parquet")
    practices.assign(network=practices["id"].map(networks)).to_parquet(folder / "tables/practices.parquet")
    result = run("score", folder / "tables", "--model", MODEL, workspace=folder / "workspace")
    assert result.code == 0, result.err


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    shutil.copytree(GOLDEN, folder / "tables")
    score(folder, NETWORKS)
    return folder


def patients_of(site, *practices):
    """The scored patients whom the patients table has at these practices."""
    patients = pd.read_parquet(GOLDEN / "patients.parquet")
    scored = set(listed(site / "workspace", MODEL)["patient_id"])
    return set(patients["patient_id"][patients["practice"].isin(practices)]) & scored


def test_lists_exports_and_validation_know_each_practices_network(site):
    workspace = site / "workspace"
    quay = patients_of(site, "P001", "P006")
    assert set(listed(workspace, MODEL, "all", "--network", "quay")["patient_id"]) == quay
    exported = run("export", "scores", workspace=workspace).table
    assert set(exported["patient_id"][exported["network"] == "Quay"]) == quay
    mistyped = run("list", "--model", MODEL, "--network", "Key", workspace=workspace)
    assert (mistyped.code, "Choose from: Hill: East, Quay." in mistyped.err) == (2, True)

    by_network, by_practice = (
        run("validate", "--model", MODEL, "--by", by, workspace=workspace).table.set_index("group")
        for by in ("network", "practice")
    )
    assert list(by_network.index) == ["all", "Hill: East", "Quay"]
    for figure in ("n", "events", "expected"):
        assert by_network[figure]["Quay"] == pytest.approx(by_practice[figure][["P001", "P006"]].sum())


def test_an_account_is_granted_only_a_network_that_the_run_has(site):
    def add(*options):
        return run("users", "add", "nurse", *options, workspace=site / "workspace")

    assert "has no network 'Key'" in add("--role", "coordinator", "--network", "Key").err
    assert "does not fit the role" in add("--role", "manager", "--network", "Quay").err
    assert add("--role", "coordinator", "--network", "Quay").code == 0
    assert run("users", "list", workspace=site / "workspace").table["networks"].tolist() == ["Quay"]


def test_a_network_grant_shows_its_practices_patients_and_follows_the_live_run(site, tmp_path, start_server):
    site = shutil.copytree(site, tmp_path / "site")
    server = start_server(site / "workspace")
    hill, quay = (
        server.account("coordinator", networks=frozenset({name})) for name in ("Hill: East", "Quay")
    )

    def seen(account, query=""):
        """The ids in the export of the whole list, which must hold all those on the page."""
        drawing = draw_as(server, account, query=f"cutoff=all&{query}")
        link = next(link for link in drawing.export_links if ".csv" in link)
        exported = set(re.findall(r"S0\d{6}", server.client(account).get(link).text))
        assert set(re.findall(r"S0\d{6}", drawing.html)) <= exported
        return exported

    assert seen(hill) == seen(hill, "network=Quay&practice=P001") == patients_of(site, "P002", "P003")
    assert seen(quay) == patients_of(site, "P001", "P006")
    everyone = server.account("coordinator", all_patients=True)
    assert seen(everyone, "network=Quay") == patients_of(site, "P001", "P006")
    manager = server.account("manager")
    drilled = draw_as(server, manager, "regions", "places=network-practice:Hill: East")
    names = pd.read_parquet(GOLDEN / "practices.parquet").set_index("id")["name"]
    assert [key for key, name in names.items() if name in drilled] == ["P002", "P003"]

    with open_stream(server, server.cookies(hill)) as open_tab:
        old_link = next(link for link in draw(open_tab, query="cutoff=all").export_links if ".csv" in link)
        score(site, NETWORKS | {"P003": "Quay"})
        assert names["P003"] not in draw(open_tab, query="cutoff=all")
    assert set(re.findall(r"S0\d{6}", server.client(hill).get(old_link).text)) == patients_of(site, "P002")
    assert seen(quay) == patients_of(site, "P001", "P003", "P006")

    validated = run("validate", "--model", MODEL, "--by", "network", workspace=site / "workspace")
    assert list(validated.table["group"]) == ["all"]
    assert "as they now are: Hill: East, Quay" in validated.err

    score(site, {"P001": "Quay"})
    emptied = draw_as(server, hill, query="cutoff=all")
    assert "which is not in the records" in emptied
    assert "S0" not in emptied.html
    assert "Something went wrong" not in emptied


@pytest.mark.parametrize(("role", "networks"), [("gp", {"Quay"}), ("hospital", set()), ("manager", set())])
def test_a_claim_grants_networks_only_to_roles_that_work_by_practice(role, networks, tmp_path):
    settings = OpenIdSettings(issuer="https://idp.test", client_id="a", client_secret="b", roles={"x": role})
    claims = {"iss": "https://idp.test", "sub": "1", "roles": "x", "networks": ["Quay"]}
    assert account_from(tmp_path, settings, claims).scope.networks == networks


def test_a_networks_name_is_read_in_any_case_and_a_practice_in_two_is_refused(tmp_path):
    patients = [{"patient_id": "1", "practice": "A"}]
    rows = [{"id": key, "PCN": name} for key, name in zip("ABCD", ["Quay", " QUAY", "Quay", ""], strict=True)]
    records = records_from(tmp_path, "2020-01-01", patients=patients, practices=rows)
    assert rows_of(records, "SELECT network FROM practices") == [("Quay",)] * 3 + [(None,)]
    with pytest.raises(InputError, match="A is in both 'Hill' and 'Quay'"):
        records_from(tmp_path, "2020-01-01", patients=patients, practices=[*rows, {"id": "A", "PCN": "Hill"}])
