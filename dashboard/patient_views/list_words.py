"""What is said above and beneath a patient list, on screen and on paper."""

from dashboard.access.patient_lists import ListRequest, PatientList
from dashboard.charts.exhibit import listing
from dashboard.patient_views.patient_words import (
    day,
    gp_name,
    hospital_name,
    incomplete_at_own_places,
    practice_name,
)
from scoring.queries.list_query import MEDICINE_MONTHS, ListQuery
from scoring.queries.scope import Scope
from scoring.queries.views import TO_ACT_ON, VIEWS
from scoring.runs.care_gaps import DISCLAIMER, care_gaps_of
from scoring.runs.coverage import Gap
from scoring.runs.manifest import Manifest, ModelEntry
from scoring.runs.run import Row, Run
from scoring.wording.gaps import FEEDS, feed_names, gap_notices, spelt_out
from scoring.wording.phrases import counted

MOST_NAMED = 3
# As a share of the sum of a list's risks.
NOTABLE_GAP = 0.2
PURPOSES = {
    "planning": "This is a planning view, not a care list: "
    "ranking by cost passes over people with poor access to care.",
    "sensitive": "A prompt to think about someone's needs and wishes. "
    "It describes people with similar records, is not a prognosis, and is never a reason to limit treatment.",
}


def summary(manifest: Manifest, request: ListRequest, found: PatientList) -> tuple[str, str]:
    """A heading that says who is listed, and a sentence on what to expect."""
    query, total = request.query, found.total
    people = counted(total, "patient") if total else "No patients"
    entry = manifest.models[query.model]
    if entry.at_discharge:
        people += " just discharged"
    heading = " · ".join(
        [f"{people} {_rule(request)}".strip(), *found.filters, *_filters(manifest, query, found.scope)]
    )
    sentences = []
    if query.ignores_cutoff:
        if found.unscored:
            sentences.append(f"Last on the list: {found.unscored:,} whom this model did not score.")
        if not total and (query.gaps or query.view == TO_ACT_ON):
            sentences.append("That does not mean that nothing is wrong.")
    # Part of a discharge's horizon has passed without the outcome, so its risks would add up too high.
    elif total > 1 and entry.purpose != "sensitive" and not entry.at_discharge:
        sentences.append(_expectation(found))
    if found.passed_over:
        sentences.append(f"Leaves out {found.passed_over:,} reviewed before this run.")
    return f"{heading}.", " ".join(sentences)


def _expectation(found: PatientList) -> str:
    """A sentence on how many of those listed will have the outcome.

    It uses the rate found in testing where there is one, since the highest risks are often overstated.
    """
    outcomes = found.expected if found.validated is None else found.validated
    some = f"about {outcomes:,.0f}" if outcomes >= 0.95 else "fewer than 1"
    if found.validated is None:
        return f"Their risks add up to {some} of the {found.total:,}, but such risks are untested here."
    apart = abs(outcomes - found.expected) >= max(1, NOTABLE_GAP * found.expected)
    against = (
        f", {'fewer' if outcomes < found.expected else 'more'} than their risks suggest" if apart else ""
    )
    return (
        f"Going by past results, {some} of the {found.total:,} can be expected to have this outcome{against}."
    )


def _rule(request: ListRequest) -> str:
    query = request.query
    percent = f"{query.cutoff.percent:g}%"
    if query.view == "rising":
        return ""
    if request.capacity:
        return "at highest risk"
    if query.ignores_cutoff:
        return "at any risk"
    if query.cutoff.kind == "top":
        return f"in the top {percent} of {'their practice' if query.within_practice else 'everyone scored'}"
    return f"above {percent}" if query.cutoff.kind == "above" else ""


def whose_patients(manifest: Manifest, query: ListQuery, scope: Scope) -> list[str]:
    """The networks, practices and hospitals that were chosen or, failing that, granted."""
    practices = {query.practice} if query.practice else scope.practices
    hospitals = {query.hospital} if query.hospital else scope.hospitals
    networks = {query.network} if query.network else () if query.practice else scope.networks
    parts = [_named(list(networks), "network")] if networks else []
    if practices:
        current = {manifest.current_practice(each) for each in practices}
        named = _named([practice_name(manifest, each) for each in current], "practice")
        # A chosen network narrows the practices, whereas a granted one adds to them.
        parts = [f"{parts[0]} and {named}"] if parts and not query.network else [*parts, named]
    if hospitals:
        parts.append(f"seen at {_named([hospital_name(manifest, each) for each in hospitals], 'hospital')}")
    elif query.audience == "hospital":
        parts.append("seen in hospital in the last year")
    elif not parts and manifest.practices:
        parts.append("all practices")
    return parts


def _named(names: list[str], kind: str) -> str:
    return listing(sorted(names), MOST_NAMED) if len(names) <= MOST_NAMED else counted(len(names), kind)


def _filters(manifest: Manifest, query: ListQuery, scope: Scope) -> list[str]:
    parts = (
        query.view and VIEWS[query.view].label,
        query.usual_gp and f"usual GP {gp_name(manifest, query.usual_gp, query.usual_gp_practice)}",
        query.region,
        *whose_patients(manifest, query, scope),
        query.specialty,
        *(f"{name.replace('_', ' ')}: {value}" for name, value in query.extra),
        query.search and "matching your search",
    )
    return [part for part in parts if part]


def cautions(manifest: Manifest, entry: ModelEntry) -> list[str]:
    """What changes how the list should be read, and so is always in view."""
    found = [PURPOSES[entry.purpose]] if entry.purpose in PURPOSES else []
    if entry.at_discharge:
        found.append("Risks and reasons are as they stood on the day of discharge.")
    if entry.as_of < manifest.as_of:
        found.append(f"These scores are from {day(entry.as_of)}.")
    if late := [text for lags, text in _complete_to(manifest, entry) if lags]:
        found.append(f"Recent care may be missing, so some risks may be too low: {'; '.join(late)}.")
    return found


def patient_cautions(manifest: Manifest, entry: ModelEntry, patient: Row) -> list[str]:
    """The list's cautions, and the gaps in this patient's own records, for the patient page."""
    feeds = patient["incomplete"] or ()
    gaps = [
        gap
        for gap in _gaps(manifest, entry)
        if gap.touches([patient["practice"]], patient["hospitals"] or ())
    ]
    # A format-1 run did not say whose records were incomplete.
    own = [gap for gap in gaps if gap.feed in feeds or (not feeds and gap.kind == "stopped")]
    elsewhere = [
        feed for feed in incomplete_at_own_places(manifest, patient) if feed not in {gap.feed for gap in own}
    ]
    others = (
        [f"Their records of {feed_names(elsewhere)} are incomplete."]
        if elsewhere and entry.origin == "records"
        else []
    )
    return [*cautions(manifest, entry), *gap_notices(manifest, own, spelt_out), *others]


def notices(manifest: Manifest, entry: ModelEntry, query: ListQuery, scope: Scope) -> list[str]:
    """The notices for a list: gaps at its own places first, then the run's and the model's notices."""
    practices = scope.current_practices(manifest)
    if query.practice:
        practices = frozenset({manifest.current_practice(query.practice)})
    elif query.network:
        in_network = manifest.practices_in({query.network})
        practices = practices & in_network or in_network
    hospitals = {query.hospital} if query.hospital else scope.hospitals
    everywhere = not (practices or hospitals)
    gaps = [gap for gap in _gaps(manifest, entry) if everywhere or gap.touches(practices, hospitals)]
    of_the_records = manifest.notices if entry.origin == "records" else []
    found = [
        *gap_notices(manifest, gaps, spelt_out),
        *of_the_records,
        *entry.notices,
        *entry.development.notices,
    ]
    return list(dict.fromkeys(found))


def _gaps(manifest: Manifest, entry: ModelEntry) -> list[Gap]:
    """The gaps that affect this model, except a site-wide lag, which `cautions` already reports."""
    return [gap for gap in manifest.gaps if entry.origin == "records" and not gap.is_lag]


def gap_note(run: Run, query: ListQuery) -> str:
    """The small print beneath a list that can show care gaps."""
    if not (rules := care_gaps_of(run)):
        return ""
    unchecked = sum(bool(rule.not_checked) for rule in rules.values())
    sentences = [DISCLAIMER]
    if unchecked:
        sentences.append(f"These records cannot fully check {unchecked} of the {len(rules)} rules.")
    if query.medicines:
        sentences.append(f"A medicine counts if it was issued in the last {MEDICINE_MONTHS} months.")
    return " ".join(sentences)


def small_print(manifest: Manifest, entry: ModelEntry) -> str:
    complete = "; ".join(text for _, text in _complete_to(manifest, entry))
    if _gaps(manifest, entry):
        complete = f"Except where marked as incomplete, {complete}"
    sentences = (
        complete and f"{complete[0].upper()}{complete[1:]}.",
        entry.population and f"Scored: {entry.population.rstrip('.')}.",
        entry.development.left_out,
        "These scores were computed elsewhere, so Riskboard cannot say what raises them."
        if entry.origin == "scores"
        else "Reasons are associations in the records, not causes.",
    )
    return " ".join(filter(None, sentences))


def _complete_to(manifest: Manifest, entry: ModelEntry) -> list[tuple[bool, str]]:
    """For each date that feeds are complete to: whether it lags the run's date, and a phrase naming them."""
    feeds = manifest.feeds if entry.origin == "records" else {}
    found = []
    for when in sorted({feed.complete_to for feed in feeds.values()}):
        names = [FEEDS.get(name, name) for name, feed in feeds.items() if feed.complete_to == when]
        what = "all records" if len(names) == len(feeds) else listing(names, len(names))
        found.append((when < manifest.as_of, f"{what} are complete to {day(when)}"))
    return found


def offered_views(run: Run, model_id: str, audience: str) -> dict[str, str]:
    """The views that this run's data can answer."""
    manifest, entry = run.manifest, run.entry(model_id)
    known = {
        *manifest.provides,
        *({"age"} & {name for each in manifest.models.values() for name in each.own_inputs}),
    }
    outcomes = {each.title for each in manifest.models.values() if each.featured and each.purpose == "care"}
    possible = {
        TO_ACT_ON: bool(care_gaps_of(run)),
        "new": entry.new_since,
        "rising": entry.change_since,
        "several": len(outcomes) > 1,
    }
    return {
        key: view.label
        for key, view in VIEWS.items()
        if audience in view.audiences and possible.get(key, bool(known.intersection(view.needs)))
    }
