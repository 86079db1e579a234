"""Patients, lists and reviews in the words that a clinician would use. All of it is plain text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from dashboard.charts.description import model_name
from scoring.queries.views import SLIPPING
from scoring.runs.manifest import Manifest, ModelEntry
from scoring.runs.run import Row
from scoring.state.marks import Status
from scoring.state.reviews import STATUSES, Event, Review, no_action_limit
from scoring.stats.cutoffs import Cutoff
from scoring.wording.gaps import FEEDS, OF_RECORDS, feed_names
from scoring.wording.phrases import counted, percentage

WITHIN_PRACTICE = Cutoff("top", 5)
MARKS: dict[Status, str] = {"died": "Died", "moved": "Moved: left their practice", "opted_out": "Opted out"}
SEEN_BY_GP = {True: "Seen by a GP since", False: "No GP contact since", None: "GP contact since is not known"}


class TrendPoint(NamedTuple):
    day: date
    risk: float | None
    # As a percentage of the tallest.
    height: int
    back_filled: bool


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"


def name_of(patient: Row) -> str:
    return patient["name"] or f"Patient {patient['patient_id']}"


def age_and_sex(patient: Row) -> str:
    age = "" if patient["age"] is None else str(patient["age"])
    return f"{age} {(patient['sex'] or '')[:1].upper()}".strip()


def practice_name(manifest: Manifest, practice: str | None) -> str:
    if practice is None:
        return "No practice" if manifest.practices else ""
    return manifest.practices[practice].name if practice in manifest.practices else practice


def hospital_name(manifest: Manifest, hospital: str | None) -> str:
    return manifest.hospitals[hospital].name if hospital in manifest.hospitals else hospital or ""


def gp_name(manifest: Manifest, name: str, practice: str | None) -> str:
    return f"{name} ({practice_name(manifest, practice)})" if practice else name


def particulars(manifest: Manifest, patient: Row) -> list[str]:
    """The details that identify a patient and say how to reach them."""
    age, born = patient.get("age"), patient["birth_date"]
    unknown = _not_recorded(manifest, patient)
    parts = (
        unknown.get("age") if age is None else f"Aged {age}",
        (patient.get("sex") or "").capitalize() or unknown.get("sex"),
        born and f"Born {day(born)}",
        patient["name"] and f"Id {patient['patient_id']}",
        patient["record_number"] and f"Record {patient['record_number']}",
        patient.get("phone") and f"Phone {patient['phone']}",
        practice_name(manifest, patient["practice"]) or patient.get("region"),
        patient.get("usual_gp"),
    )
    return [part for part in parts if part]


def last_gp_contact(manifest: Manifest, patient: Row) -> str:
    incomplete = "gp" in incomplete_at_own_places(manifest, patient)
    if patient["days_since_gp"] is not None:
        last = day(manifest.as_of - timedelta(patient["days_since_gp"]))
        return f"{last} or later" if incomplete else last
    if incomplete:
        return "Not known"
    return "" if patient["gp_visits_12m"] is None else "None on record"


def reasons(row: Row) -> list[str]:
    """The row's reasons, without the one that is already shown as the cause of a change."""
    found = row.get("reasons") or row.get("details") or ()
    return [_plainly(row, each) for each in found if each != row["cause"]]


def _plainly(row: Row, phrase: str) -> str:
    """Shortens "the last year of records" to "the last year" where the patient's records are complete."""
    return phrase if row.get("incomplete") or "(to " in phrase else phrase.replace(OF_RECORDS, "")


def in_hospital(manifest: Manifest) -> str:
    """The "In hospital" label, with the date to which the inpatient records are complete."""
    feed = manifest.feeds.get("inpatient")
    return f"In hospital on {day(feed.complete_to if feed else manifest.as_of)}"


def signs(manifest: Manifest, row: Row) -> list[str]:
    """A row's flags: in hospital, left their practice, and any signs of slipping through."""
    found = []
    if row.get("in_hospital"):
        found.append(in_hospital(manifest))
    if row["status"] == "moved":
        found.append("Has left their practice")
    slipping = {name: label for name, (label, _) in SLIPPING.items() if row.get(name)}
    if "days_at_home" in row:
        found += [_discharged(row["days_at_home"]), SEEN_BY_GP[row["seen_by_gp"]]]
        slipping.pop("recently_discharged", None)
    return [*found, *slipping.values()]


def _discharged(days: int) -> str:
    return f"{counted(days, 'day')} since discharge"


def data_flags(manifest: Manifest, row: Row) -> list[str]:
    """A row's warnings about its data. Most missing inputs, such as a weight, are too common to flag."""
    flags = list(_not_recorded(manifest, row).values())
    if feeds := incomplete_at_own_places(manifest, row):
        flags.insert(0, f"Records incomplete: {feed_names(feeds)}")
    if row.get("unseen_unit"):
        flags.append("Practice new to the model")
    return flags


def incomplete_at_own_places(manifest: Manifest, row: Row) -> list[str]:
    """The patient's incomplete feeds, except for a site-wide lag or test, which the page reports once."""
    gaps = {
        gap.feed
        for gap in manifest.gaps
        if not (gap.is_lag or gap.kind == "dip" or (gap.test and gap.place_type == "site"))
    }
    return [feed for feed in FEEDS if feed in gaps and feed in (row.get("incomplete") or ())]


def history_caution(patient: Row) -> str:
    """A warning that the patient's history is incomplete, lest a blank read as good health; else empty."""
    feeds = [feed for feed in FEEDS if feed in (patient["incomplete"] or ())]
    return f"Their records of {feed_names(feeds)} are incomplete, so there may be more." if feeds else ""


def missing_note(rows: Sequence[Row]) -> str:
    lacking = sum(bool(row.get("missing_inputs")) for row in rows)
    note = f"For {lacking:,} of these patients an input is not recorded; their own page names it."
    return note if lacking else ""


def _not_recorded(manifest: Manifest, patient: Row) -> dict[str, str]:
    return {
        name: f"{name.capitalize()} not recorded"
        for name in ("age", "sex")
        if name in manifest.provides and name in patient and patient[name] is None
    }


def movement(row: Row) -> str:
    """Such as "Rising from 31%: 2 ED visits in the last month". Empty if the change is not material."""
    if not row.get("change"):
        return ""
    moved = f"{row['change'].capitalize()} from {percentage(row['trend'][-2])}"
    return f"{moved}: {_plainly(row, row['cause'])}" if row["cause"] else moved


def trend(entry: ModelEntry, risks: list[float | None]) -> list[TrendPoint]:
    tallest = max((risk for risk in risks if risk), default=1.0)
    return [
        TrendPoint(when, risk, round(100 * (risk or 0) / tallest), when in entry.back_filled)
        for when, risk in zip(entry.trend_dates, risks, strict=True)
    ]


def trend_date(entry: ModelEntry, when: date) -> str:
    """A trend point's label: its month, or the full date if any two points share a month."""
    months = {(each.year, each.month) for each in entry.trend_dates}
    return f"{when:%b %Y}" if len(months) == len(entry.trend_dates) else day(when)


def trend_reading(entry: ModelEntry, risks: list[float | None]) -> str:
    readings = []
    for point in trend(entry, risks):
        if point.risk is not None:
            reading = f"{trend_date(entry, point.day)} {percentage(point.risk)}"
            readings.append(f"{reading} (back-filled)" if point.back_filled else reading)
    return ", ".join(readings)


def review_details(review: Review) -> list[str]:
    """Everything about a review but its status."""
    due = review.due and f"{'Overdue since' if review.overdue else 'Due'} {day(review.due)}"
    parts = (
        review.reopened and f"Reopened: {review.reopened}",
        due,
        review.until and f"Until {day(review.until)}",
        review.owner_name,
        review.former_owner and f"Needs a new owner (was {review.former_owner})",
    )
    return [part for part in parts if part]


def what_was_done(review: Review | None) -> list[str]:
    return [f"{label} ({day(when)})" for label, when in review.done] if review else []


def change_words(event: Event) -> str:
    change, parts = event.change, []
    if change.status:
        parts.append(STATUSES[change.status])
    if change.due and change.status == "no_action":
        parts.append(f"until {day(min(change.due, no_action_limit(event.at.date())))}")
    elif change.due:
        parts.append(f"{'until' if change.status == 'snoozed' else 'due'} {day(change.due)}")
    elif change.removes_due:
        parts.append("due date removed")
    if change.owner is not None:
        parts.append(f"owner {event.owner_name or 'removed'}")
    return ", ".join([*parts, *change.done])


def cutoff_words(cutoff: Cutoff, within_practice: bool, one_practice: bool = False) -> str:
    return (
        f"{cutoff.label} of {'this' if one_practice else 'each'} practice"
        if within_practice
        else cutoff.label
    )


def model_names(models: Mapping[str, ModelEntry]) -> dict[str, str]:
    """Menu labels by model id: the title, with more detail only where titles would be the same."""
    titles = Counter(entry.title for entry in models.values())
    featured = Counter(entry.title for entry in models.values() if entry.featured)
    names = {
        key: entry.title
        if titles[entry.title] == 1 or (entry.featured and featured[entry.title] == 1)
        else model_name(entry)
        for key, entry in models.items()
    }
    repeated = Counter(names.values())
    return {key: name if repeated[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def models_in_brief(entries: Sequence[ModelEntry]) -> str:
    """Names these models in one line, giving each study's first model and a count of its others."""
    studies: dict[str, list[str]] = {}
    for entry in entries:
        studies.setdefault(entry.study or entry.id, []).append(entry.title)
    return "; ".join(
        f"{titles[0]} and {len(titles) - 1} more ({study})" if len(titles) > 1 else titles[0]
        for study, titles in studies.items()
    )
