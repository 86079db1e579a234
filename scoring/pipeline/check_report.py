"""`riskboard check`: what the tables hold, what is wrong with them, and which models they support."""

import shutil
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from assets import ASSETS
from scoring.care_gaps.finder import GapFinder
from scoring.care_gaps.rules import load_rules
from scoring.errors import InputError
from scoring.features.source import FeatureSource
from scoring.fitting.declare import MistakeInRecipe, declare
from scoring.fitting.foresee import refusals
from scoring.fitting.support import default_recipes
from scoring.pipeline.checks.coverage import later_rows
from scoring.pipeline.checks.guards import coverage_before, reason_to_stop
from scoring.pipeline.code_choices import write_choices
from scoring.pipeline.extract import read_extract
from scoring.pipeline.models.select import choose, fitted_with, known_recipes
from scoring.pipeline.request import Request
from scoring.population.segment_file import segments_path
from scoring.population.segmenter import Segmenter
from scoring.progress import say, step
from scoring.reading.files import UnmappedError
from scoring.reading.settings import SETTINGS_FILE, settings_path
from scoring.reading.suggest import suggest_settings
from scoring.records.accounting import not_read
from scoring.records.records import Records
from scoring.runs.coverage import Coverage
from scoring.runs.recovery import run_to_score_after
from scoring.runs.run import Run
from scoring.runs.segments import UNPLACED
from scoring.wording.gaps import what_is_missing, when

COLUMNS = ("section", "subject", "item", "value", "detail")
Line = tuple[str, str, str, object, str]


def check_tables(tables: Path, as_of: date | None, workspace: Path) -> list[Line]:
    """The report's lines. What most needs attention is also said on standard error."""
    with TemporaryDirectory() as scratch:
        with step("Reading the tables"):
            records, live = _load(tables, Path(scratch), as_of, workspace)
        with step("Checking codes and models"):
            request = Request(tables, workspace, as_of)
            last_run = coverage_before(live, records.as_of)
            source = FeatureSource(records, fitted_with=fitted_with(request, live), last_run=last_run)
            lines = [*_quality(records), *_coverage(source.coverage), *_codes(source)]
            lines += [*_models(request, source, live), *_care_gaps(request, source)]
            lines += _segments(request, source)
            if reason := reason_to_stop(source, live):
                lines.append(("refused", "", "", None, reason))
            write_choices(records, workspace)
        if records.quality.problems:
            workspace.mkdir(parents=True, exist_ok=True)
            target = shutil.copyfile(records.set_aside, workspace / "check-set-aside.csv")
            faults = sum(problem.rows for problem in records.quality.problems)
            say(f"Rows and values not used: {faults:,}. They are listed by row number in {target}.")
        else:
            (workspace / "check-set-aside.csv").unlink(missing_ok=True)
    for section, subject, _, _, detail in lines:
        if section in ("stopped", "gap"):
            say(f"{subject[:1].upper() + subject[1:] or 'This extract'} has {detail}.")
        elif section == "notice":
            say(detail)
    supported = [value == "yes" for section, _, _, value, _ in lines if section == "model"]
    say(f"As of {records.as_of}, these tables support {sum(supported)} of {len(supported)} models.")
    for section, subject, _, _, detail in lines:
        if section == "refused":
            say(f"`riskboard score` would {f'refuse {subject}' if subject else 'stop'}. {detail}")
    return lines


def _load(tables: Path, scratch: Path, as_of: date | None, workspace: Path) -> tuple[Records, Run | None]:
    try:
        live = run_to_score_after(workspace, scratch, refit=True, models=())
        records, _ = read_extract(tables, workspace, live, scratch, as_of)
        return records, live
    except UnmappedError as error:
        if settings_path(tables).exists() or not (suggestion := suggest_settings(tables)):
            raise
        raise InputError(
            f"{error}\n\nA starting {SETTINGS_FILE}, guessed from the names. Check each line, "
            f"and save it beside the tables:\n\n{suggestion}"
        ) from None


def _quality(records: Records) -> Iterator[Line]:
    quality = records.quality
    yield "extract", "", "as_of", records.as_of, ""
    for count in quality.tables:
        for fate, rows in count.model_dump(exclude={"table", "files"}).items():
            yield "rows", count.table, fate, rows, "; ".join(count.files) if fate == "read" else ""
    for problem in quality.problems:
        detail = f"{problem.reason}; {problem.action}; first on row {problem.example_row}"
        yield "problem", problem.file, problem.column, problem.rows, detail
    counts = [f"{what}: {count:,}." for what, count in quality.counts.items()]
    for notice in [*not_read(quality), *later_rows(records), *quality.notices, *counts]:
        yield "notice", "", "", None, notice


def _coverage(coverage: Coverage) -> Iterator[Line]:
    for name, feed in coverage.feeds.items():
        yield "feed", name, "first", feed.first, ""
        yield "feed", name, "complete_to", feed.complete_to, "declared" if feed.declared else "detected"
    for gap in coverage.gaps:
        place = f"{gap.place_type} {gap.place_id}" if gap.place_id else ""
        detail = f"{what_is_missing(gap)} {when(gap)}"
        if gap.kind == "stopped":
            yield "stopped", place, gap.feed, gap.first - timedelta(1), detail
        else:
            yield "gap", place, gap.feed, gap.first, detail
    for line in coverage.activity:
        place = f"{line.place_type} {line.place_id}" if line.place_id else "all"
        detail = f"by month from {coverage.months[0]:%Y-%m}: {' '.join(map(str, line.counts))}"
        yield "activity", place, line.feed, sum(line.counts), detail


def _codes(source: FeatureSource) -> Iterator[Line]:
    for codes in source.code_coverage:
        yield "codes", codes["vocabulary"], "rows", codes["rows"], ""
        yield (
            "codes",
            codes["vocabulary"],
            "unrecognised",
            codes["unrecognised"],
            "; ".join(codes["commonest_unknown"]),
        )
    for notice in source.notices:
        yield "notice", "", "", None, notice


def _care_gaps(request: Request, source: FeatureSource) -> Iterator[Line]:
    try:
        finder = GapFinder(source, load_rules(request.workspace, request.tables))
    except InputError as error:
        yield "refused", "", "", None, str(error)
        return
    for rule in finder.stored.values():
        yield "care_gap", rule.id, "supported", "no" if rule.not_checked else "yes", rule.not_checked


def _segments(request: Request, source: FeatureSource) -> Iterator[Line]:
    try:
        segmenter = Segmenter(source, segments_path(request.workspace, request.tables))
    except InputError as error:
        yield "refused", "", "", None, str(error)
        return
    for each in segmenter.segments:
        if each.id != UNPLACED:
            yield "segment", each.id, "supported", "no" if each.not_checked else "yes", each.not_checked


def _models(request: Request, source: FeatureSource, live: Run | None) -> Iterator[Line]:
    """What `score` would decide about each model, by the same steps but without fitting any."""
    recipes = known_recipes(request, live)
    try:
        choice = choose(request, recipes, source, live)
        frozen, to_fit = [stored.recipe for stored in choice.frozen], choice.to_fit
    except InputError as error:
        yield "refused", "", "", None, str(error)
        frozen, to_fit = [], default_recipes(recipes.values(), source)
    reasons = {each.recipe.id: each.reason for each in refusals(to_fit, source)}
    for recipe in [*frozen, *to_fit]:
        yield (
            "model",
            recipe.id,
            "supported",
            "no" if recipe.id in reasons else "yes",
            reasons.get(recipe.id, ""),
        )
    for recipe in recipes.values():
        try:
            declare(recipe, source)
        except MistakeInRecipe as mistake:
            # A shipped recipe may name a code group that the site's own lists do without.
            if not recipe.files[0].is_relative_to(ASSETS):
                yield "refused", recipe.id, "", None, str(mistake)
