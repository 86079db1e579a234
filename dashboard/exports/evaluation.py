"""The "Did it help?" page as a spreadsheet, and as a paper for a board."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from dashboard.access.evaluations import evaluations
from dashboard.charts import evaluation as charts
from dashboard.charts.exhibit import Exhibit
from dashboard.exports.links import Export, exporter
from dashboard.published import published_run
from dashboard.viewer import Viewer

EVALUATION = "evaluation"


@exporter(EVALUATION)
def _evaluation(viewer: Viewer, asked: Mapping[str, Any]) -> Export:
    run = published_run(viewer.workspace)
    if run is None or (shown := evaluations(viewer, run).get(asked["programme"])) is None:
        raise PermissionError("This evaluation is not published.")
    title, exhibits = f"Did it help? {shown.name}", charts.exhibits(shown)
    who = [f"{name}: {value}, {meaning}." for name, value, meaning in charts.headline(shown)]
    balance, trend, effects = exhibits
    tables = {"Rates per 100 people a year": trend.table, "The groups at enrolment": balance.table}
    tables = {name: table for name, table in tables.items() if table}
    if asked["paper"]:
        how = Exhibit("How to read this", "\n".join(charts.notes(shown)))
        # The details go last, so that the answer is on the first sheet.
        front = [replace(balance, table={}, figure=None), replace(trend, table={})]
        behind = [Exhibit(name, "", table) for name, table in tables.items()]
        return Export(title, pd.DataFrame(), notes=[" ".join(who)], exhibits=[*front, effects, how, *behind])
    return Export(
        title,
        shown.effects.round(3).rename(
            columns={"label": "outcome", "enrolled": "enrolled_rate", "controls": "control_rate"}
        ),
        notes=[*who, *(each.reading for each in exhibits), *charts.notes(shown)],
        sections={name: pd.DataFrame(table) for name, table in tables.items()},
    )
