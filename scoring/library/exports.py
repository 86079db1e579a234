"""What `riskboard export` offers. To add an export, write a function like these and name it in EXPORTS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from scoring.codes.shipped import read_rows
from scoring.errors import InputError
from scoring.library.export_columns import (
    CONDITIONS,
    GAPS,
    RESULTS,
    REVIEWS,
    SCORES,
    Columns,
    query_of,
    with_columns,
)
from scoring.library.export_files import export_file
from scoring.library.fhir_scores import PatientIds, Resources, with_resources
from scoring.library.process import WORKSPACE, PathName, model_names, path_of, working_on
from scoring.library.rows import Rows
from scoring.library.selections import INCOMPLETE_RECORDS, audit, notices_of, run_to_read
from scoring.progress import say
from scoring.queries.inferred import INFERRED
from scoring.queries.lists import ListQuery, list_sql
from scoring.queries.open_gaps import dismissed_gaps
from scoring.queries.patients import last_stay, rows_of
from scoring.queries.scope import EVERYONE, latest_status
from scoring.runs.care_gaps import DISCLAIMER, care_gaps_of
from scoring.runs.manifest import ModelEntry
from scoring.runs.run import Row, Run, cursor
from scoring.sql import is_among, literal
from scoring.state.marks import Overrides, overrides
from scoring.state.review_events import histories, reviewed_patients
from scoring.state.reviews import STATUSES, Event, review_from
from scoring.stats.cutoffs import Cutoff

SCORE_COLUMNS = (
    f"risk, percentile, practice, region, change, missing_inputs, unseen_unit, {INCOMPLETE_RECORDS}, network"
)


@dataclass(frozen=True)
class Source:
    """What an export is drawn from."""

    run: Run
    marks: Overrides
    # The models that were asked for by name.
    models: Sequence[str]

    @property
    def listable(self) -> str:
        """A table of the patients who may be listed."""
        status = latest_status(self.run.manifest, self.marks)
        return f"(FROM {self.run.source('patients')} WHERE {status} IS NULL)"

    @property
    def entries(self) -> list[ModelEntry]:
        """The models whose scores are exported. Mortality and cost have to be asked for by name."""
        published = self.run.manifest.models
        care = [entry for entry in published.values() if entry.purpose == "care"]
        if not (entries := [self.run.entry(model) for model in dict.fromkeys(self.models)] or care):
            raise InputError(f"This run has no care model. Name one of: {', '.join(published)}.")
        return entries


class Export(NamedTuple):
    queries: Callable[[Source], list[str]]
    columns: Columns
    # SQL for who is in it, for the audit log, where that is far quicker than running its queries.
    patients: Callable[[Source], str] | None = None


def export(
    what: str,
    *,
    model: str | Sequence[str] | None = None,
    out: PathName | None = None,
    format: str | None = None,
    id_system: str | None = None,
    server_ids: bool = False,
    workspace: PathName = WORKSPACE,
) -> Rows:
    """The scores, conditions, results, gaps or reviews of all who may be listed. The call is audited.

    Mortality and cost are given only when named in `model`. With `out`, the rows are also saved there.
    `id_system` and `server_ids` say how the format "fhir" names its patients.
    """
    workspace, models = path_of(workspace), model_names(model)
    with working_on(workspace):
        file = export_file(None if out is None else path_of(out), format, workspace)
        if what not in EXPORTS:
            raise InputError(f"There is no export '{what}'. Choose from: {', '.join(EXPORTS)}.")
        if models and what != "scores":
            raise InputError(f"Only scores are exported by model, not {what}.")
        as_fhir, ids = (file.format if file else format) == "fhir", PatientIds(id_system, server_ids)
        if as_fhir and what != "scores":
            raise InputError(f"Only scores are exported as FHIR, not {what}.")
        if not as_fhir and ids != PatientIds():
            raise InputError("--id-system and --server-ids are only for --format fhir.")
        source, chosen = Source(run_to_read(workspace), overrides(workspace), models), EXPORTS[what]
        queries = [with_columns(query, chosen.columns) for query in chosen.queries(source)]
        shown = [chosen.patients(source)] if chosen.patients else queries
        audit(workspace, "export", " ".join([what, *models]), " UNION ALL ".join(f"({q})" for q in shown))
        written = queries
        if as_fhir:
            by_model = zip(queries, source.entries, strict=True)
            written = [with_resources(query, source.run.manifest, entry, ids) for query, entry in by_model]
        if file:
            file.save(written)
            say(f"Wrote {file.path}")
    return Resources(workspace, written) if as_fhir and not file else Rows(workspace, queries)


def scores(source: Source) -> list[str]:
    """A row for each patient and model, in a query for each model."""
    run, entries = source.run, source.entries
    notices = {entry.id: notices_of(run, entry) for entry in entries}
    for notice in dict.fromkeys(notice for own in notices.values() for notice in own):
        models = [entry.id for entry in entries if notice in notices[entry.id]]
        say(notice if len(models) == len(entries) else f"{', '.join(models)}: {notice}")
    queries = []
    for entry in entries:
        columns = f"patient_id, {literal(entry.id)} AS model, DATE '{entry.as_of}' AS as_of, {SCORE_COLUMNS}"
        columns += ", discharged_on" if entry.at_discharge else ", NULL AS discharged_on"
        everyone = ListQuery(entry.id, Cutoff.parse("all"), EVERYONE)
        queries.append(list_sql(run, everyone, source.marks, columns))
    return queries


def scored_patients(source: Source) -> str:
    files = (f"SELECT patient_id FROM {source.run.source('scores', entry.id)}" for entry in source.entries)
    return f"FROM {source.listable} WHERE patient_id IN ({' UNION '.join(files)})"


def conditions(source: Source) -> list[str]:
    """A row for each patient and long-term condition, as on the patient page."""
    run = source.run
    if not run.manifest.from_records:
        raise InputError("This workspace has only scores from files. Conditions need `riskboard score`.")
    stored = run.source("conditions")
    label = f"replace(label, {literal(INFERRED)}, '')"
    key = "condition" if "condition" in cursor().sql(f"FROM {stored}").columns else _key_from(label, run)
    say(f"Conditions as of {run.manifest.as_of}.")
    rows = f"""SELECT patient_id, {key} AS condition, first_day AS first_recorded, last_day AS last_recorded,
            {label} AS label, NOT ends_with(label, {literal(INFERRED)}) AS diagnosed
        FROM {stored} SEMI JOIN {source.listable} USING (patient_id) ORDER BY patient_id, condition"""
    return [rows]


def _key_from(label: str, run: Run) -> str:
    """SQL for a condition's key, given its label. Format 1 stored only labels."""
    keys = {row["label"]: row["group"] for row in read_rows("lists/condition")}
    for name, info in run.manifest.inputs.items():
        if name.startswith("condition_") and info.kind == "flag":
            keys[info.label] = name.removeprefix("condition_")
    cases = " ".join(f"WHEN {literal(text)} THEN {literal(key)}" for text, key in keys.items())
    return f"CASE {label} {cases} ELSE replace(lower({label}), ' ', '_') END"


def patients_with_results(source: Source) -> str:
    return f"FROM {_usable_results(source)}"


def _usable_results(source: Source) -> str:
    held = source.run.file("results.parquet").exists()
    stored = source.run.source("results") if held else f"({query_of([], RESULTS)})"
    return f"{stored} SEMI JOIN {source.listable} USING (patient_id) WHERE value IS NOT NULL"


def results(source: Source) -> list[str]:
    """A row for each patient and test: the latest usable result, in the test's standard unit."""
    run = source.run
    if not run.file("results.parquet").exists():
        say("This run holds no test results. They come with the next `riskboard score`.")
        return [query_of([], RESULTS)]
    say(f"Results as of {run.manifest.as_of}.")
    rows = f"""SELECT patient_id, test, day AS date, value, unit, comparator, abnormal, derived
        FROM {_usable_results(source)}
        QUALIFY day = max(day) OVER (PARTITION BY patient_id, test) ORDER BY patient_id, test"""
    return [rows]


def gaps(source: Source) -> list[str]:
    """A row for each patient and open care gap, with the reason if a clinician has dismissed it."""
    run = source.run
    if not (rules := care_gaps_of(run)):
        say("This run holds no care gaps. They come with the next `riskboard score`.")
        return [query_of([], GAPS)]
    say(f"Care gaps as of {run.manifest.as_of}. {DISCLAIMER}")
    for lack in dict.fromkeys(rule.not_checked for rule in rules.values() if rule.not_checked):
        say(f"{lack} Not fully checked: {', '.join(key for key in rules if rules[key].not_checked == lack)}.")
    stored = f"{run.source('care_gaps')} SEMI JOIN {source.listable} USING (patient_id)"
    [(unknown,)] = cursor().sql(f"SELECT count(*) FROM {stored} WHERE state = 'cannot_tell'").fetchall()
    if unknown:
        say(f"Possible gaps that are left out, as incomplete records cannot confirm them: {unknown:,}.")
    words = ", ".join(
        f"({', '.join(map(literal, (rule.id, rule.label, rule.question, rule.who)))})"
        for rule in rules.values()
    )
    rows = f"""SELECT patient_id, rule, evidence, label, question, who, practice, opened_on, dismissed
        FROM {stored} JOIN (VALUES {words}) AS rules(rule, label, question, who) USING (rule)
        LEFT JOIN {dismissed_gaps(run).table} USING (patient_id, rule)
        WHERE state = 'open' ORDER BY patient_id, rule"""
    return [rows]


def reviews(source: Source) -> list[str]:
    """A row for each reviewed patient: where the review stands today, and all that was done and written."""
    run = source.run
    events = histories(run.workspace, reviewed_patients(run.workspace))
    patients = rows_of(f"FROM {source.listable} WHERE {is_among('patient_id', events)}")
    rows = [_review(run, patient, events[patient["patient_id"]]) for patient in patients]
    return [f"FROM ({query_of(rows, REVIEWS)}) ORDER BY patient_id"]


def _review(run: Run, patient: Row, events: list[Event]) -> Row:
    review = review_from(events, last_stay(run, patient), date.today())
    assert review

    def lines(text_of: Callable[[Event], str | None]) -> str | None:
        said = [f"{event.at:%Y-%m-%d} {event.author}: {text}" for event in events if (text := text_of(event))]
        return "\n".join(said) or None

    return {
        "patient_id": patient["patient_id"],
        "practice": patient["practice"],
        "status": review.status,
        "owner": review.owner or None,
        "due": review.due,
        "until": review.until,
        "overdue": review.overdue,
        "reopened": review.reopened or None,
        "decided_on": review.decided_at and review.decided_at.date(),
        "actions": lines(_action),
        "notes": lines(lambda event: event.change.note),
        "done": "; ".join(label for label, _ in review.done) or None,
    }


def _action(event: Event) -> str:
    change, parts = event.change, []
    if change.status:
        parts.append(STATUSES[change.status])
    if change.owner is not None:
        parts.append(f"owner {event.owner_name}" if change.owner else "owner removed")
    if change.due or change.removes_due:
        parts.append(f"date {change.due or 'removed'}")
    return ", ".join([*parts, *change.done])


EXPORTS = {
    "scores": Export(scores, SCORES, scored_patients),
    "conditions": Export(conditions, CONDITIONS),
    "results": Export(results, RESULTS, patients_with_results),
    "gaps": Export(gaps, GAPS),
    "reviews": Export(reviews, REVIEWS),
}
