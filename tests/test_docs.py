"""The manual's commands run, its links lead somewhere, and the hazard log's tests exist."""

import re
import shlex
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scoring.simulation.simulate import simulate
from tests.commands import run
from tests.scoring.convert.hl7_writer import write_ed_feed

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# These block or need Java. The server, demo and Spark tests run them.
RUN_ELSEWHERE = re.compile(r"riskboard (serve|demo)|--engine spark")


def commands_in(page):
    text = PAGES[page].read_text(encoding="utf-8")
    lines = [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()]
    lines += re.findall(r"^\| `(riskboard users [^`]*)`", text, re.MULTILINE)
    ours = [line for line in lines if line.startswith("riskboard ") and not RUN_ELSEWHERE.search(line)]
    return [shlex.split(line, comments=True)[1:] for line in ours]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with each file that the manual's examples name."""
    folder = tmp_path_factory.mktemp("site")
    simulate(folder / "extract", 2500, end=date(2018, 12, 31))
    (folder / "feed").mkdir()
    write_ed_feed(folder / "extract", folder / "feed" / "messages.hl7")
    (folder / "extract" / "riskboard.toml").unlink()
    random = np.random.default_rng(0)
    patient_ids = pd.read_parquet(folder / "extract" / "patients.parquet").patient_id[:1000]
    table = pd.DataFrame({"patient_id": patient_ids, "age": random.integers(20, 90, 1000)})
    table.assign(admitted=random.random(1000) < table.age / 300).to_csv(folder / "inputs.csv", index=False)
    table.assign(risk=table.age / 300).to_csv(folder / "vendor-scores.csv", index=False)
    table[["patient_id"]][::5].assign(date="2017-12-31").to_csv(folder / "enrolled.csv", index=False)
    return folder


def test_every_command_in_the_manual_runs(site, monkeypatch):
    monkeypatch.chdir(site)
    stand_ins = {"TABLES": "extract", "MEPS": "extract", "OTHER_WORKSPACE": "workspace"}
    # These two pages make workspaces of their own; the others follow on from the monthly run.
    workspaces = {"converters.md": "from-hl7", "models.md": "borrowing"}
    done = set()
    for page in ["operating.md", *PAGES]:
        for command in commands_in(page):
            words = tuple(stand_ins.get(word, word) for word in command)
            if words not in done:
                result = run(*words, workspace=workspaces.get(page, "workspace"))
                assert result.code == 0, (page, command, result.err)
                done.add(words)
    expected = {
        "check",
        "score",
        "list",
        "validate",
        "report",
        "backup",
        "runs",
        "forget",
        "users",
        "convert",
    }
    assert {words[0] for words in done} >= expected


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text(encoding="utf-8"))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


def test_each_hazard_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", PAGES["hazards.md"].read_text(encoding="utf-8")))
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert len(named) > 30
    assert named - set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE)) == set()
