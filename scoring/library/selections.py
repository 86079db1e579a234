"""The rows of a patient list and of a model's validation, for the commands and the library."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

from scoring.errors import DamagedError, InputError
from scoring.library.process import WORKSPACE, PathName, caller, path_of, working_on
from scoring.library.rows import Rows
from scoring.progress import say
from scoring.queries.calibration import misses
from scoring.queries.lists import ListQuery, list_sql, worded_list_sql
from scoring.queries.scope import EVERYONE
from scoring.queries.since_discharge import DISCHARGE_COLUMNS
from scoring.runs.manifest import ModelEntry, Unit
from scoring.runs.publish import tidy_after_a_kill
from scoring.runs.run import Run, cursor, require_live_run
from scoring.state.audit_log import record_disclosure
from scoring.state.marks import overrides
from scoring.stats.cutoffs import Cutoff
from scoring.wording.gaps import gap_notices
from scoring.wording.misses import miss_warning

INCOMPLETE_RECORDS = "array_to_string(incomplete, '; ') AS incomplete_records"
LIST_COLUMNS = (
    "patient_id, risk, percentile, name, age, sex, practice, region, "
    "array_to_string(hospitals, '; ') AS hospital, arrival, change, cause, "
    "array_to_string(reasons, '; ') AS reasons, missing_inputs, unseen_unit, "
    f"{INCOMPLETE_RECORDS}"
)
GROUPINGS = ("region", "network", "practice", "hospital")


def run_to_read(workspace: Path) -> Run:
    tidy_after_a_kill(workspace)
    return require_live_run(workspace)


def patient_list(
    model: str,
    *,
    cutoff: str | None = None,
    region: str | None = None,
    network: str | None = None,
    practice: str | None = None,
    hospital: str | None = None,
    limit: int | None = None,
    workspace: PathName = WORKSPACE,
) -> Rows:
    """The patients above a cutoff (above-N, top-N or all), highest risk first. The call is audited."""
    if limit is not None and limit < 0:
        raise InputError("The limit cannot be negative.")
    workspace = path_of(workspace)
    with working_on(workspace):
        run = run_to_read(workspace)
        manifest, entry = run.manifest, run.entry(model)
        cutoff = cutoff or entry.cutoff
        query = ListQuery(
            model,
            Cutoff.parse(cutoff),
            EVERYONE,
            region=_chosen("region", region, {name: name for name in manifest.regions}),
            network=_chosen("network", network, {name: name for name in manifest.networks}),
            practice=_chosen("practice", practice, _names(manifest.practices)),
            hospital=_chosen("hospital", hospital, _names(manifest.hospitals)),
            limit=limit,
        )
        latest = overrides(workspace)
        columns = [LIST_COLUMNS, *DISCHARGE_COLUMNS] if entry.at_discharge else [LIST_COLUMNS]
        rows = worded_list_sql(run, query, latest, ", ".join([*columns, "network"]))
        places = [query.region, query.network, query.practice, query.hospital]
        detail = " ".join(filter(None, [model, cutoff, *places]))
        audit(workspace, "list", detail, list_sql(run, query, latest, "patient_id"))
        say("\n".join([f"Scores as of {entry.as_of}.", *notices_of(run, entry)]))
    return Rows(workspace, [rows])


def notices_of(run: Run, entry: ModelEntry) -> list[str]:
    manifest = run.manifest
    of_the_records = [*gap_notices(manifest, manifest.gaps), *manifest.notices]
    of_the_model = [*entry.notices, *_in_testing(run, entry)]
    return [*of_the_records, *of_the_model] if entry.origin == "records" else of_the_model


def _in_testing(run: Run, entry: ModelEntry) -> list[str]:
    try:
        return [miss_warning(miss, "Some risks") for miss in misses(run, entry.id)]
    except DamagedError as error:
        # The scores themselves are whole, so they are still given.
        return [f"How its risks fared in testing cannot be read. {error}"]


def audit(workspace: Path, action: str, detail: str, shown: str) -> None:
    """Record the patients of the query `shown`, before any is shown."""
    found = cursor().sql(f"SELECT DISTINCT patient_id FROM ({shown}) ORDER BY 1").fetchall()
    record_disclosure(workspace, caller.get(), action, detail, [patient_id for (patient_id,) in found])


def validation(
    model: str,
    *,
    by: Literal["region", "network", "practice", "hospital"] | None = None,
    workspace: PathName = WORKSPACE,
) -> Rows:
    """A model's out-of-sample performance: a row for everyone, and with `by` one for each place."""
    if by is not None and by not in GROUPINGS:
        raise InputError(f"Figures cannot be given by '{by}'. Choose from: {', '.join(GROUPINGS)}.")
    workspace = path_of(workspace)
    with working_on(workspace):
        run = run_to_read(workspace)
        entry = run.entry(model)
        if not entry.has_outcomes:
            raise InputError(
                f"'{model}' has no outcomes to check against. Load it again with an `outcome` column."
            )
        groups = run.source("groups", model)
        say(entry.development.description)
        tested = cursor().sql(f"""SELECT "group" FROM {groups} WHERE "by" = '{by}'""").fetchall()
        untested = sorted(set(run.manifest.networks) - {group for (group,) in tested})
        if by == "network" and untested:
            say(
                f"The model was not tested on these networks as they now are: {', '.join(untested)}. "
                "If they are new or have changed, `riskboard score --refit` tests it again."
            )
        elif by and not tested:
            say(f"Nobody whom it was tested on has a {by}, so there is only the row for everyone.")
    rows = f"""SELECT * EXCLUDE ("by") FROM {groups} WHERE "by" IN ('all', '{by or "all"}')
        ORDER BY "by" <> 'all', "group" """
    return Rows(workspace, [rows])


def _names(units: Mapping[str, Unit]) -> dict[str, str]:
    return {key: unit.name for key, unit in units.items()}


def _chosen(kind: str, wanted: str | None, names: dict[str, str]) -> str | None:
    """The id for a place given by id or name. An unknown one is refused, so a typo gives no empty list."""
    if wanted is None or wanted in names:
        return wanted
    matches = [key for key, name in names.items() if wanted.casefold() in (key.casefold(), name.casefold())]
    if len(matches) == 1:
        return matches[0]
    raise InputError(f"There is no {kind} '{wanted}'. {_choices(kind, matches or names)}")


def _choices(kind: str, known: Collection[str]) -> str:
    if not known:
        return f"This run has no {kind}s."
    return f"Choose from: {', '.join(sorted(known)[:20])}{', ...' if len(known) > 20 else '.'}"
