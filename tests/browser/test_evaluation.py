"""From a published evaluation to a manager's page, its paper and its spreadsheets."""

import io
import shutil

import pandas as pd
import pytest

from tests.browser.hostile import HOSTILE, build
from tests.browser.stream import draw_as
from tests.commands import run

NAME = HOSTILE[:40]


@pytest.fixture(scope="module")
def site(built_once, tmp_path_factory):
    built, folder = built_once("hostile", build), tmp_path_factory.mktemp("evaluated")
    workspace = shutil.copytree(built / "workspace", folder / "workspace")
    patients = pd.read_parquet(built / "tables" / "patients.parquet")
    patients[["patient_id"]][::7].assign(date="2023-12-31").to_csv(folder / "enrolled.csv", index=False)
    options = ("--enrolled", folder / "enrolled.csv", "--publish", NAME)
    return workspace, run("evaluate", built / "tables", *options, workspace=workspace).table.iloc[0]


def test_a_manager_sees_what_the_command_found_after_the_checks_and_no_patient(site, start_server):
    workspace, found = site
    server = start_server(workspace)
    manager = server.account("manager")
    page = draw_as(server, manager, "evaluation")
    assert found.conclusion in page
    files = {
        link.split("?")[0].split(".")[-1]: server.client(manager).get(link) for link in page.export_links
    }
    assert {each.status_code for each in files.values()} == {200}

    paper = files["html"].text
    order = ["Were the groups alike", "on the same path", found.conclusion]
    assert sorted(order, key=paper.index) == order
    assert f"People enrolled: {5 * round(found.enrolled / 5)}," in paper
    assert "<img" not in paper
    assert "S00" not in paper
    rows = pd.read_csv(io.BytesIO(files["csv"].content))
    assert rows.rate_ratio[0] == pytest.approx(found.rate_ratio, abs=0.001)

    assert run("evaluate", "--withdraw", NAME, workspace=workspace).code == 0
    assert "No programme has been evaluated yet" in draw_as(server, manager, "evaluation")
    assert server.client(manager).get(page.export_links[0]).status_code == 403
