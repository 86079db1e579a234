"""Upgrades what an older Riskboard stored, in memory as it is read. The files never change."""

import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from scoring.runs.manifest import FORMAT_VERSION
from scoring.runs.search_keys import SEARCH_KEYS

Json = dict[str, Any]

_ADDED_TO_PATIENTS = {
    "previous_practice": "practice",
    "previous_hospitals": "hospitals",
    "incomplete": "NULL::VARCHAR[]",
    "open_gaps": "NULL::VARCHAR[]",
    "network": "NULL::VARCHAR",
}
# By Parquet file: the columns that format 1 lacks, and SQL for what stands in for each.
ADDED_COLUMNS = {"patients": _ADDED_TO_PATIENTS, "shortlist": _ADDED_TO_PATIENTS, "names": SEARCH_KEYS}
FORMAT_1_METHODS = {
    "logistic": "Logistic regression",
    "loglogistic": "Log-logistic accelerated failure time model",
    "forward_logistic": "Logistic regression, with forward selection of whole variables",
    "published": "The paper's odds ratios, with an intercept set from local data",
    "three_stage": "Three stages of count and logistic models, for two kinds of admission",
    "additive": "Penalised additive logistic regression",
}


def upgraded_manifest(manifest: Json, folder: Path) -> Json:
    """A stored manifest of any readable format, in today's format."""
    if manifest["format_version"] == 1:
        _manifest_from_format_1(manifest, folder)
    for entry in manifest["models"].values():
        if isinstance(entry["outcome_key"], str):
            entry["outcome_key"] = _outcome_key_from_text(entry["outcome_key"])
    return manifest | {"format_version": FORMAT_VERSION}


def _manifest_from_format_1(manifest: Json, folder: Path) -> None:
    """Stopped feeds and dropped inputs were told from other notices by their wording."""
    try:
        coverage = upgraded_quality(json.loads((folder / "quality.json").read_bytes()), manifest["as_of"])[
            "coverage"
        ]
    except (OSError, ValueError):
        pass  # A run of scores files has no report, and a damaged one leaves the notices as they were.
    else:
        manifest["gaps"] = coverage["gaps"]
        manifest["notices"] = [each for each in manifest["notices"] if " has sent almost no " not in each]
    for entry in manifest["models"].values():
        entry["outdated_reasons"] = True
        development = entry["development"]
        left_out = [each for each in development["notices"] if each.startswith("Some inputs were left out")]
        development["left_out"] = " ".join(left_out)
        for part in (entry, development):
            part["notices"] = [each for each in part["notices"] if each not in left_out]


def upgraded_quality(report: Json, as_of: date | str) -> Json:
    """Format 1 knew only of feeds that had stopped, and counted rows whether or not their code was known."""
    if "coverage" in report:
        return report

    def place(row: Json) -> Json:
        return {"place_type": row["by"].replace("all", "site"), "place_id": row["unit"], "feed": row["feed"]}

    def recognised(feed: str) -> float:
        if feed not in ("diagnoses", "prescriptions"):
            return 1
        codes = [
            each
            for each in report["code_coverage"]
            if (each["vocabulary"] == "Medicines") == (feed == "prescriptions")
        ]
        return 1 - sum(each["unrecognised"] for each in codes) / max(sum(each["rows"] for each in codes), 1)

    gaps = [
        place(row)
        | {"kind": "stopped", "first": date.fromisoformat(row["since"]) + timedelta(1), "last": as_of}
        for row in report["stopped"]
    ]
    activity = [
        place(row) | {"counts": [round(count * recognised(row["feed"])) for count in row["counts"]]}
        for row in report["activity"]
    ]
    coverage = {"as_of": as_of, "feeds": report["feeds"], "months": report["months"]}
    coverage["people"] = sum(table["kept"] for table in report["tables"] if table["table"] == "patients")
    return report | {"coverage": coverage | {"gaps": gaps, "activity": activity}}


def _outcome_key_from_text(text: str) -> Json | None:
    """Format 1 wrote "ed_visits-2-12m" or "cost-top5-12m", and nothing for scores from a file."""
    if not text:
        return None
    name, event, horizon = text.split("-")
    rule = {"top_percent": event.removeprefix("top")} if event.startswith("top") else {"at_least": event}
    return {"name": name, "horizon_months": horizon.removesuffix("m"), **rule}


def upgraded_model(model: Json) -> Json:
    """A stored model.json in today's format.

    A frozen model's file is carried unchanged into later runs, so its age cannot be told from its run's
    format. Each step here must recognise the old shape itself, and leave today's alone.
    """
    return model if "kind" in model else _model_from_format_1(model)


def _model_from_format_1(model: Json) -> Json:
    """It was always a regression, and its one untyped `provenance` also held the details of the fit."""
    recorded = model["provenance"]
    if model["blend"]:
        model["blend"]["other"] = _model_from_format_1(model["blend"]["other"])
    return model | {
        "kind": "regression",
        "method": FORMAT_1_METHODS[model["learner"]],
        "from_paper": model["learner"] == "published",
        # Each of the two takes the fields that it knows.
        "details": recorded,
        "provenance": recorded if "recipe" in recorded else None,
    }


def upgraded_analysis(analysis: Json) -> Json:
    """A stored study analysis with today's labels. Like a model, it is carried unchanged into later runs."""
    if analysis["key"] in ("moving", "moving_deciles"):
        for row in analysis["rows"]:
            row[0] = "Original model" if row[0] == "As it came" else row[0]
    if "With it" in analysis["counts"]:
        analysis["columns"] = ["Count" if name == "With it" else name for name in analysis["columns"]]
        analysis |= {"counts": ["People", "Count"], "rates": {"Share": (["Count"], ["People"])}}
    return analysis
