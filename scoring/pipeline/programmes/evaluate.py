"""`riskboard evaluate`: tables and enrolments to an evaluation, which is published only on request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from scoring.errors import InputError
from scoring.evaluation.compare import compare
from scoring.evaluation.enrolments import Programme
from scoring.features.source import FeatureSource
from scoring.pipeline.checks.coverage import later_rows
from scoring.pipeline.checks.guards import coverage_before
from scoring.pipeline.extract import read_extract
from scoring.pipeline.people import People
from scoring.pipeline.programmes.known import earlier_risks, identities, review_programme
from scoring.pipeline.programmes.stored import checked_name, publish_evaluations, whole_live_run
from scoring.progress import say, step
from scoring.reading.enrolments import in_the_records_form, read_enrolments
from scoring.records.accounting import left_out
from scoring.runs.evaluations import Evaluation, evaluations_of
from scoring.runs.publish import writing
from scoring.runs.recovery import run_to_score_after
from scoring.runs.run import Run, require_runs


def evaluate_tables(
    tables: Path, enrolled: Path | str, as_of: date | None, workspace: Path, publish_as: str | None
) -> Evaluation:
    """`enrolled` is a file of enrolments, or a review action. With `publish_as`, the pages get the result."""
    if isinstance(enrolled, Path):
        programme = Programme(enrolled.name, read_enrolments(enrolled))
    else:
        programme = review_programme(workspace, enrolled)
    name = None if publish_as is None else checked_name(publish_as)
    with _live_run(workspace, to_publish=bool(name)) as (live, scratch):
        with step("Reading the tables"):
            records, merged = read_extract(tables, workspace, live, scratch, as_of)
        # The file of enrolments may lie among the tables.
        unread = [each for each in records.quality.unread_files if tables / each != enrolled]
        quality = records.quality.model_copy(update={"unread_files": unread})
        for sentence in [*left_out(quality), *later_rows(records)]:
            say(sentence)
        if name and live and live.manifest.simulated != records.settings.simulated:
            raise InputError(
                f"Only one of these tables and '{workspace}' is simulated, so the result cannot be published "
                "there. Use another --workspace."
            )
        with records.con, step("Matching controls and following both groups"):
            source = FeatureSource(records, last_run=coverage_before(live, records.as_of))
            if isinstance(enrolled, Path):
                rows = in_the_records_form(records.con, programme.enrolments, enrolled, records.settings.ids)
                programme = replace(programme, enrolments=rows)
            risks = earlier_risks(live, programme, People(source))
            evaluation = compare(source, programme, identities(workspace, programme, merged), risks)
        if name and live:
            evaluation = evaluation.updated(name=name)
            publish_evaluations(live, scratch, evaluations_of(live) | {name: evaluation})
    return evaluation


@contextmanager
def _live_run(workspace: Path, to_publish: bool) -> Iterator[tuple[Run | None, Path]]:
    """The live run, if any, and a scratch folder. Only publishing needs a workspace, or locks one."""
    if to_publish:
        require_runs(workspace)
        with writing(workspace) as scratch:
            yield whole_live_run(workspace), scratch
    else:
        with TemporaryDirectory() as folder:
            yield run_to_score_after(workspace, Path(folder), refit=True, models=()), Path(folder)
