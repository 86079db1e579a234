"""The time of each command but `score`, start-up included, and of each export, small against large."""

import tempfile
import time
from functools import partial
from pathlib import Path

from dashboard.exports.links import FORMATS
from scoring.dates import add_months
from scoring.queries.patients import rows_of
from scoring.runs.run import live_run
from tests.benchmarks.measure import DATA, Measured, measure_module
from tests.benchmarks.populations import END, tables
from tests.benchmarks.serving import LARGE, MODEL, SMALL, account, copied, served
from tests.benchmarks.standards import in_standard, ready_made
from tests.browser.stream import draw_as

TINY, MEDIUM = 3_000, 130_000
# For the commands that need both tables and a workspace that was scored from them.
FEW, MANY = 6000, 50_000
# Who exports, and from which page and address.
EXPORTS = {
    "one practice's top 5%": ("gp", "", f"model={MODEL}&cutoff=top-5"),
    "everyone's top 1%": ("coordinator", "", f"model={MODEL}&cutoff=top-1"),
    "aggregates": ("manager", "", f"model={MODEL}"),
}


def main():
    print(f"  --help: {measure_module('riskboard', '--help').seconds:.2f} s")
    compare(on_a_workspace, SMALL, LARGE)
    compare(exports, SMALL, LARGE)
    compare(loading_scores, SMALL, LARGE)
    compare(on_tables, SMALL, MEDIUM)
    compare(on_tables_and_a_workspace, FEW, MANY)
    compare(converting, TINY, 10 * TINY)


def compare(work, few, many):
    print(f"  {'People':40}{few:>12,}{many:>12,}  processor time")
    small, large = dict(work(few)), dict(work(many))
    for name in large:
        both = small[name], large[name]
        waits = "".join(f"{each.seconds:10.2f} s" for each in both)
        used = "".join(f"{each.processor_seconds:8.1f}" for each in both if each.processor_seconds)
        print(f"    {name:38}{waits}{used}", flush=True)


def command(workspace, *arguments):
    return measure_module("riskboard", *arguments, "--workspace", workspace)


def in_a_new_workspace(*arguments):
    with tempfile.TemporaryDirectory(dir=DATA) as workspace:
        return command(workspace, *arguments)


def on_a_workspace(people):
    with copied(people) as workspace:
        run, out = partial(command, workspace), workspace.parent
        [patient] = rows_of(f"FROM {live_run(workspace).source('shortlist', MODEL)} WHERE registered LIMIT 1")
        listing = "list", "--model", MODEL, "--cutoff"
        yield "list, top 5%", run(*listing, "top-5")
        yield "list, everyone", run(*listing, "all")
        yield "list, one practice", run(*listing, "all", "--practice", patient["practice"])
        yield "export scores, care models: parquet", run("export", "scores", "--out", out / "all.parquet")
        for ending in ("csv", "parquet", "ndjson"):
            one_model = "scores", "--model", MODEL, "--out", out / f"scores.{ending}"
            yield f"export scores, one model: {ending}", run("export", *one_model)
        for what in ("conditions", "results", "gaps", "reviews"):
            yield f"export {what}", run("export", what, "--out", out / f"{what}.csv")
        yield "validate, by practice", run("validate", "--model", MODEL, "--by", "practice")
        yield "report", run("report", "--model", MODEL, "--out", out / "card.html")
        yield "runs", run("runs")
        yield "backup", run("backup", out / "backup")
        yield "forget", run("forget", patient["patient_id"])


def exports(people):
    with served(people) as server:
        for name, (role, page, query) in EXPORTS.items():
            viewer = account(server, role)
            links = draw_as(server, viewer, page, query).export_links
            with server.client(viewer) as client:
                for title, link in zip(FORMATS.values(), links, strict=True):
                    started = time.perf_counter()
                    client.get(link).raise_for_status()
                    yield f"{title} export, {name}", Measured(time.perf_counter() - started, 0)


def loading_scores(people):
    yield "load-scores", in_a_new_workspace("load-scores", ready_made(people) / "scores.csv", "--model", "ed")


def on_tables(people):
    inputs = ready_made(people) / "inputs.csv"
    yield "check", in_a_new_workspace("check", tables(people))
    yield "score-table", in_a_new_workspace("score-table", inputs, "--outcome", "outcome", "--model", "ed")


def on_tables_and_a_workspace(people):
    with copied(people) as workspace:
        enrolled, backups = workspace.parent / "enrolled.csv", workspace.parent / "backups"
        highest = rows_of(f"FROM {live_run(workspace).source('shortlist', MODEL)} LIMIT {people // 50}")
        start = add_months(END, -18)
        enrolled.write_text(
            "patient_id,date\n" + "".join(f"{row['patient_id']},{start}\n" for row in highest)
        )
        yield "evaluate, 2% enrolled", command(workspace, "evaluate", tables(people), "--enrolled", enrolled)
        yield "score, with frozen models", command(workspace, "score", tables(people))
        yield "nightly", command(workspace, "nightly", tables(people), "--backups", backups)


def converting(people):
    for standard in ("hl7", "omop", "fhir"):
        source = in_standard(standard, people)
        with tempfile.TemporaryDirectory(dir=DATA) as folder:
            yield (
                f"convert {standard}",
                in_a_new_workspace("convert", standard, source, Path(folder, "tables")),
            )
