"""Calling `riskboard` as a user would."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest.mock import patch

import pandas as pd

import riskboard


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        text = dict.fromkeys(("patient_id", "group", "practice", "region", "name"), str)
        return pd.read_csv(
            io.StringIO(self.out),
            dtype=text,
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
        )


def run(*arguments, workspace):
    out, err = io.StringIO(), io.StringIO()
    command = ["riskboard", *map(str, arguments), "--workspace", str(workspace)]
    with patch.object(sys, "argv", command), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            riskboard.main()
        except SystemExit as stop:
            return Result(stop.code, out.getvalue(), err.getvalue())
    raise AssertionError("The command did not exit.")


def listed(workspace, model, cutoff="all", *options):
    return run("list", "--model", model, "--cutoff", cutoff, *options, workspace=workspace).table


def load(workspace, rows, model="risk", *options):
    """Publish a scores file with these rows."""
    path = workspace.parent / f"{model}.csv"
    pd.DataFrame(rows).to_csv(path, index=False)
    return run("load-scores", path, "--model", model, *options, workspace=workspace)


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
