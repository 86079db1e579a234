"""One patient on one printed page, for a team meeting."""

from collections.abc import Mapping
from textwrap import shorten

import pandas as pd

from dashboard.access.patient_record import Record
from dashboard.charts.exhibit import listing
from dashboard.exports.links import Export
from dashboard.patient_views import explanation
from dashboard.patient_views import patient_words as words
from dashboard.patient_views.list_tables import review_in_words, risk_in_words
from dashboard.patient_views.list_words import patient_cautions
from dashboard.patient_views.other_risks import other_risks
from dashboard.patient_views.prompts import prompts
from dashboard.patient_views.timeline import contact_details, kind_of, last_year
from scoring.runs.manifest import ModelEntry
from scoring.wording.phrases import standing

# What fits on A4 or Letter.
MOST_RISKS, MOST_CONTACTS, MOST_EVENTS, MOST_NAMED, LONGEST_NOTE = 3, 4, 3, 12, 200
MOST_GAPS = 3


def patient_summary(record: Record, models: Mapping[str, ModelEntry], model_id: str | None) -> Export:
    manifest, patient = record.run.manifest, record.patient
    entry = models.get(model_id or "")
    facts = {"Review": review_in_words(record.review) or "Not started"}
    if entry and (score := record.score(entry.id)):
        risk = f"{risk_in_words(score.row['risk'])} ({standing(score.row['ahead'])})"
        facts = {
            "Risk": ". ".join(filter(None, [f"{entry.title}: {risk}", explanation.in_testing(score)])),
            "Change": words.movement(score.row),
            "Trend": words.trend_reading(entry, score.row["trend"]) if len(entry.trend_dates) > 1 else "",
            "Raises the risk": "; ".join(each.words for each in explanation.raising(score)),
            "Lowers the risk": "; ".join(each.words for each in explanation.lowering(score, record)),
            "Not recorded": explanation.missing_inputs(score),
        } | facts
    contacts = record.history("contacts")
    facts |= {
        "Other risks": _other_risks(record, models, model_id),
        "Conditions": listing([each["label"] for each in record.history("conditions")], MOST_NAMED),
        "Medicines": listing([each["label"] for each in record.history("medicines")], MOST_NAMED),
        "Use of care": last_year(contacts, manifest.as_of) if manifest.from_records else "",
        "Missing records": words.history_caution(patient),
    }
    gaps = prompts(record)
    # A gap takes the room of two or three other rows, so older review entries give way to it.
    in_full = gaps.open[:MOST_GAPS]
    most_events = 1 if len(gaps.open) > 1 else MOST_EVENTS
    facts |= {
        "Further care gaps": "; ".join(gap.label for gap in gaps.open[MOST_GAPS:]),
        "Care gaps dismissed": "; ".join(gap.label for gap in gaps.dismissed),
        "Cannot tell": "; ".join(gap.label for gap in gaps.cannot_tell),
    }
    sections = {
        "What might be done": pd.DataFrame(
            [(gap.label, gap.evidence, gap.question) for gap in in_full],
            columns=["Care gap", "Evidence", "To consider"],
        ),
        "Latest contacts": pd.DataFrame(
            [
                (words.day(each["day"]), kind_of(each), contact_details(each, manifest))
                for each in contacts[:MOST_CONTACTS]
            ],
            columns=["Date", "Contact", "Details"],
        ),
        "Latest review entries": pd.DataFrame(
            [
                (
                    words.day(each.at),
                    each.author,
                    words.change_words(each),
                    shorten(each.change.note or "", LONGEST_NOTE),
                )
                for each in record.events[::-1][:most_events]
            ],
            columns=["Date", "By", "Change", "Note"],
        ),
    }
    return Export(
        words.name_of(patient),
        pd.DataFrame([fact for fact in facts.items() if fact[1]], columns=["Summary", "Details"]),
        [record.patient_id],
        notes=[
            " · ".join(words.particulars(manifest, patient)),
            *([f"{words.in_hospital(manifest)}."] if record.in_hospital else []),
            *(patient_cautions(manifest, entry, patient) if entry else ()),
            "Reasons are associations in the records, not causes.",
            *([gaps.note] if gaps.checked else []),
        ],
        sections={heading: table for heading, table in sections.items() if len(table)},
    )


def _other_risks(record: Record, models: Mapping[str, ModelEntry], model_id: str | None) -> str:
    """One row, which leaves room for care gaps. Mortality and cost go on paper only as the main risk."""
    others = [
        each.main
        for each in other_risks(models, record.risks(), {}, model_id).outcomes
        if each.main.entry.purpose == "care" and each.main.entry.id != model_id and not each.bound
    ]
    return "; ".join(
        f"{each.entry.title}: {risk_in_words(each.risk)} ({standing(each.ahead)})"
        for each in others[:MOST_RISKS]
    )
