"""`import riskboard`, used as a notebook would."""

import inspect
import os
import re
import subprocess
import sys
import typing
from datetime import date
from pathlib import Path
from unittest.mock import create_autospec

import pandas as pd
import pytest

import riskboard
from scoring.simulation.simulate import simulate
from tests.commands import listed, run

MODEL = "casemix-admission"
ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The manual's example, run by someone whose files are normally open to all."""
    folder, names = tmp_path_factory.mktemp("notebook"), {}
    simulate(folder / "extract", 800, end=date(2026, 12, 31), seed=5)
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    usual, environment = os.umask(0), dict(os.environ)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        exec(example, names)
    return names | {"folder": folder, "umask": os.umask(usual), "same_environment": environment == os.environ}


def test_files_are_private_and_the_caller_keeps_their_umask_and_environment(notebook):
    workspace = notebook["folder"] / "workspace"
    assert [path for path in [workspace, *workspace.rglob("*")] if path.stat().st_mode & 0o077] == []
    assert (notebook["umask"], notebook["same_environment"]) == (0, True)


def test_the_functions_give_what_the_commands_print(notebook):
    workspace = notebook["folder"] / "workspace"
    printed = listed(workspace, MODEL, "top-5")
    assert list(notebook["highest"].columns) == list(printed.columns)
    assert notebook["highest"][["patient_id", "risk"]].equals(printed[["patient_id", "risk"]])
    figures = run("validate", "--model", MODEL, workspace=workspace).table
    assert riskboard.validation(MODEL, workspace=workspace).auc.tolist() == figures.auc.tolist()
    assert MODEL in notebook["report"].query("section == 'model' and value == 'yes'").subject.tolist()
    assert notebook["commonest"].iloc[0] > 1


def test_scoring_again_returns_the_models(notebook):
    folder = notebook["folder"]
    models = riskboard.score(
        folder / "extract", as_of="2026-12-31", model=[MODEL], workspace=folder / "workspace"
    )
    assert models[["model", "status", "as_of"]].values.tolist() == [[MODEL, "published", date(2026, 12, 31)]]


@pytest.mark.parametrize(
    ("function", "argument", "options", "message"),
    [
        ("check", "no-such-folder", {}, "no-such-folder"),
        ("score", "extract", {"as_of": "31/12/2026"}, "YYYY-MM-DD"),
        ("score", "extract", {"engine": "hadoop"}, "no engine"),
        ("patient_list", "unknown", {}, "no model"),
        ("patient_list", MODEL, {"limit": -1}, "negative"),
        ("validation", MODEL, {"by": "x' OR true --"}, "Choose from"),
        ("export", "everything", {}, "scores, conditions, results, gaps, reviews"),
    ],
)
def test_bad_input_raises_one_kind_of_error(notebook, function, argument, options, message):
    usual = os.umask(0o022)
    with pytest.raises(riskboard.InputError, match=message):
        getattr(riskboard, function)(argument, **options, workspace=notebook["folder"] / "workspace")
    assert os.umask(usual) == 0o022


@pytest.mark.parametrize("name", ["check", "score", "patient_list", "validation", "export"])
def test_each_function_is_typed(name):
    assert typing.get_type_hints(getattr(riskboard, name))["return"] is pd.DataFrame
    assert inspect.signature(getattr(riskboard, name)).return_annotation is pd.DataFrame


@pytest.mark.parametrize(
    ("name", "command"),
    [("patient_list", "list --model m"), ("validation", "validate --model m"), ("export", "export m")],
)
def test_a_command_calls_the_librarys_own_function(name, command, monkeypatch, tmp_path):
    function = inspect.unwrap(getattr(riskboard, name))
    spy = create_autospec(function)
    monkeypatch.setattr(inspect.getmodule(function), name, spy)
    assert run(*command.split(), workspace=tmp_path).code == 0
    assert (spy.call_args.args, spy.call_args.kwargs["workspace"]) == (("m",), tmp_path)


@pytest.mark.parametrize(("command", "unused"), [("--help", "duckdb"), (f"list --model {MODEL}", "numpy")])
def test_commands_start_without_the_libraries_that_they_do_not_need(notebook, command, unused):
    arguments = [sys.executable, "-X", "importtime", ROOT / "riskboard.py", *command.split()]
    result = subprocess.run(arguments, cwd=notebook["folder"], capture_output=True, text=True, check=True)
    assert not re.search(rf"\| +{unused}$", result.stderr, re.MULTILINE)
