"""One model's results in one run, as one viewer may see them."""

from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from dashboard.access.disclosure import Disclosure
from scoring.sql import literal
from scoring.workspace.equation import Equation, equations, method
from scoring.workspace.manifest import ModelEntry
from scoring.workspace.run import Run

DEPRIVATION = {"1": "1 (least deprived)", "5": "5 (most deprived)"}
# The counts that are shown for everyone beside those of the regions, by table.
TOTALLED = dict.fromkeys(("groups", "monitoring"), "^(n|events|observed|expected)$") | {
    "population": "^(scored$|top-|above-)"
}


@dataclass(frozen=True)
class Results:
    """Pages get one from `aggregates.results`, which checks the viewer. It keys every cache of figures."""

    run: Run
    model_id: str
    rule: Disclosure

    @property
    def entry(self) -> ModelEntry:
        return self.run.entry(self.model_id)


def stored(results: Results, key: str, by: str | None = None) -> pd.DataFrame:
    """A table with its groups' exact counts, for this package alone. Empty if the run has none."""
    totalled = key in TOTALLED and not results.rule.exact
    table = _with_totals(results, key) if totalled else _read(results.run, results.model_id, key)
    return table if by is None or table.empty else table[table["by"] == by].reset_index(drop=True)


def stored_for(results: Results, key: str, by: str, group: str) -> pd.DataFrame:
    """One group's curve, read alone: those of 500 practices run to 100,000 rows."""
    table = results.run.table(results.model_id, key, f'"by" = {literal(by)} AND "group" = {literal(group)}')
    return pd.DataFrame() if table is None else table


def group_names(results: Results, by: str, groups: pd.Series) -> list[str]:
    if by in ("practice", "hospital"):
        manifest = results.run.manifest
        units = manifest.practices if by == "practice" else manifest.hospitals
        names = pd.Series([units[each].name if each in units else each for each in groups], dtype=object)
        twins = names.duplicated(keep=False)
        return [f"{n} ({id_})" if twin else n for n, id_, twin in zip(names, groups, twins, strict=True)]
    renamed = {
        "all": {"all": "Everyone"},
        "deprivation": DEPRIVATION,
        "sex": {"female": "Female", "male": "Male"},
    }
    return [renamed.get(by, {}).get(each, each) for each in groups]


def notices(results: Results) -> list[str]:
    entry = results.entry
    return [results.rule.text(each) for each in dict.fromkeys([*entry.notices, *entry.development.notices])]


def cohort_flow(results: Results) -> pd.DataFrame:
    steps = results.entry.development.flow
    exact = pd.Series([step.remaining for step in steps], dtype=float)
    remaining = pd.Series(results.rule.count(exact))
    left_out = (-remaining.diff()).where(pd.notna(results.rule.count(-exact.diff())))
    return pd.DataFrame(
        {"step": [step.label for step in steps], "remaining": remaining, "left_out": left_out}
    )


def fitted_on(results: Results) -> tuple[float, float]:
    """The people and the events."""
    development = results.entry.development
    events = results.rule.part(development.events, development.people)
    return float(results.rule.count(development.people)), float(events)


def written_out(results: Results) -> tuple[str | None, list[Equation]]:
    return method(results.run, results.model_id), equations(results.run, results.model_id)


@lru_cache(maxsize=48)
def _with_totals(results: Results, key: str) -> pd.DataFrame:
    """Everyone's counts become the sums of the regions' rounded ones, at each date."""
    table = _read(results.run, results.model_id, key)
    if table.empty:
        return table
    counts, by = table.filter(regex=TOTALLED[key]).astype(float), table["by"]
    for row in table.index[by == "all"]:
        same_date = table["as_of"] == table.at[row, "as_of"] if "as_of" in table else True
        counts.loc[row] = results.rule.total(counts.loc[row], counts[(by == "region") & same_date])
    return table.assign(**counts)


@lru_cache(maxsize=48)
def _read(run: Run, model_id: str, key: str) -> pd.DataFrame:
    table = run.table(model_id, key)
    return pd.DataFrame() if table is None else table
