"""A list's rows as tables to export: one fact a column for spreadsheets, and few columns for paper."""

from collections.abc import Sequence

import pandas as pd

from dashboard.charts.description import model_name
from dashboard.patient_views import patient_words as words
from scoring.queries.since_discharge import DISCHARGE_COLUMNS
from scoring.runs.manifest import Manifest, ModelEntry
from scoring.runs.run import Row
from scoring.state.reviews import Review
from scoring.wording.phrases import natural_frequency, percentage


def for_spreadsheets(rows: Sequence[Row], manifest: Manifest, entry: ModelEntry) -> pd.DataFrame:
    def column(name: str) -> list[object]:
        return [row.get(name) for row in rows]

    def of_review(name: str) -> list[object]:
        return [row["review"] and getattr(row["review"], name) for row in rows]

    return pd.DataFrame(
        {
            **{name: column(name) for name in ("patient_id", "risk", "percentile", "name", "record_number")},
            **{name: column(name) for name in ("birth_date", "age", "sex", "phone", "usual_gp", "region")},
            "practice": [row["practice"] and words.practice_name(manifest, row["practice"]) for row in rows],
            "hospitals": [
                [words.hospital_name(manifest, each) for each in row["hospitals"] or ()] for row in rows
            ],
            **{name: column(name) for name in ("listed", "arrival", "change", "cause", "reasons")},
            "flags": [[*words.signs(manifest, row), *words.data_flags(manifest, row)] for row in rows],
            "care_gaps": column("gaps"),
            **{name: column(name) for name in DISCHARGE_COLUMNS if entry.at_discharge},
            "missing_inputs": column("missing_inputs"),
            "review": of_review("label"),
            "owner": of_review("owner_name"),
            "due": of_review("due"),
            "until": of_review("until"),
            "overdue": of_review("overdue"),
            "reopened": of_review("reopened"),
            "done": [words.what_was_done(row["review"]) for row in rows],
            "latest_note": of_review("note"),
            # A CSV file has no title, and a risk of dying must never be taken for a risk of admission.
            "risk_of": [model_name(entry)] * len(rows),
            "as_of": [entry.as_of] * len(rows),
            "network": column("network"),
        },
        dtype=object,
    )


def for_paper(rows: Sequence[Row], manifest: Manifest) -> pd.DataFrame:
    table = {
        "Patient": [
            _joined(words.name_of(row), row["name"] and (row["record_number"] or row["patient_id"]))
            for row in rows
        ],
        "Age": [words.age_and_sex(row) for row in rows],
        "Practice": [words.practice_name(manifest, row["practice"]) for row in rows],
        "Risk": [risk_in_words(row["risk"]) for row in rows],
        "Why": [_why(row, manifest) for row in rows],
        "Care gaps": [_joined(*row["gaps"]) for row in rows],
        "Review": [review_in_words(row["review"]) for row in rows],
        "Latest note": [row["review"].note if row["review"] else "" for row in rows],
    }
    return pd.DataFrame({name: cells for name, cells in table.items() if any(cells)})


def risk_in_words(risk: float | None) -> str:
    return "Not scored" if risk is None else f"{percentage(risk)}, {natural_frequency(risk)}"


def review_in_words(review: Review | None) -> str:
    if not review:
        return ""
    return _joined(review.label, *words.review_details(review), *words.what_was_done(review))


def _why(row: Row, manifest: Manifest) -> str:
    arrival = (row.get("arrival") or "").capitalize()
    return _joined(
        arrival,
        words.movement(row),
        *words.reasons(row),
        *words.signs(manifest, row),
        *words.data_flags(manifest, row),
    )


def _joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
