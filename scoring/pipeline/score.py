"""`riskboard score`: tables to a published run. Each step returns the draft that the next one takes."""

from scoring.background import background
from scoring.care_gaps.finder import GapFinder
from scoring.care_gaps.rules import load_rules
from scoring.care_gaps.store import write_care_gaps
from scoring.errors import InputError
from scoring.features.source import FeatureSource
from scoring.pipeline.checks.coverage import later_rows
from scoring.pipeline.checks.guards import check_extract, coverage_before
from scoring.pipeline.checks.monitoring import write_monitoring
from scoring.pipeline.extract import read_extract
from scoring.pipeline.extract_summary import manifest_of, write_quality
from scoring.pipeline.former_ids import following_merges
from scoring.pipeline.models.gather import Models, gather_models
from scoring.pipeline.models.redefined import write_code_meanings
from scoring.pipeline.models.register import add_external
from scoring.pipeline.models.select import choose, fitted_with, known_recipes
from scoring.pipeline.patient_files import known_patients, write_history
from scoring.pipeline.people import People
from scoring.pipeline.programmes.refresh import refresh_evaluations
from scoring.pipeline.request import Request
from scoring.pipeline.risks.write import write_risks
from scoring.population.segment_file import segments_path
from scoring.population.totals import PopulationTotals
from scoring.progress import say, step
from scoring.reading.parsed_copies import keeping_copies
from scoring.records.accounting import left_out
from scoring.runs.draft import Draft, new_draft
from scoring.runs.patient_index import write_patient_index
from scoring.runs.publish import publish, writing
from scoring.runs.recovery import run_to_score_after
from scoring.runs.run import Run
from scoring.runs.run_files import PARSED_COPIES
from scoring.wording.gaps import gap_notices


def score_tables(request: Request) -> Run:
    workspace = request.workspace
    if workspace.resolve() == request.tables.resolve():
        raise InputError("The workspace cannot be the tables' own folder. Name another with --workspace.")
    with writing(workspace) as scratch:
        live = run_to_score_after(workspace, scratch, refit=request.refit, models=request.models)
        recipes = known_recipes(request, live)
        gap_rules = load_rules(workspace, request.tables)
        with step("Reading the tables"), keeping_copies(workspace / PARSED_COPIES) as copies:
            records, merged = read_extract(request.tables, workspace, live, scratch, request.as_of, copies)
        for sentence in [*left_out(records.quality), *later_rows(records)]:
            say(sentence)
        # A run of a past date is stored on its own: it follows no other run, and is not made live.
        looking_back = bool(live and live.manifest.from_records and records.as_of < live.manifest.as_of)
        previous = None if looking_back else live

        with records.con, background() as start:
            with step("Grouping clinical codes"):
                last_run = coverage_before(live, records.as_of)
                source = FeatureSource(records, request.engine, fitted_with(request, live), last_run)
                people = People(source)
                gap_finder = GapFinder(source, gap_rules)
                population = PopulationTotals(source, segments_path(workspace, request.tables))
            check_extract(source, live, request.accept_changes)
            draft = new_draft(workspace, scratch, manifest_of(source), live)
            start(write_history, people, draft)
            start(write_care_gaps, gap_finder, draft, previous, merged)
            draft, models = gather_models(draft, request, choose(request, recipes, source, live), people)
            start(population.write, draft)
            with step("Scoring patients and their trends"):
                draft = write_risks(draft, people, models, previous)
            if previous:
                with step("Checking earlier predictions"):
                    draft = _check_earlier_predictions(draft, people, models, previous)
            refresh_evaluations(draft, people, previous, merged, request.example_programme)
            with step("Writing patients' details"):
                known = known_patients(people, live)
                write_quality(draft, source)
                write_code_meanings(draft, source)

        with step("Publishing"):
            if previous:
                draft = add_external(draft, previous).with_manifest(previous_run=previous.manifest.run_id)
            draft = write_patient_index(draft, known)
            if looking_back:
                run = publish(draft, go_live=False)
            else:
                with following_merges(workspace, merged, scratch):
                    run = publish(draft)

    for notice in [*gap_notices(run.manifest, run.manifest.gaps), *run.manifest.notices]:
        say(notice)
    if live and looking_back:
        say(
            f"Kept as run {run.manifest.run_id}, but not made live: "
            f"the live run is later ({live.manifest.as_of})."
        )
    return run


def _check_earlier_predictions(draft: Draft, people: People, models: Models, previous: Run) -> Draft:
    return draft.with_models(
        write_monitoring(draft, entry, models.recipes[entry.id], people, previous)
        for entry in draft.manifest.models.values()
    )
