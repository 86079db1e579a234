"""Each part of the Performance and Regions pages and of the model card: a query, then a chart function.

They are cached by `Results`, which says how exact the viewer's counts may be, so viewers can share them.
"""

from dataclasses import replace
from functools import lru_cache

import pandas as pd

from dashboard.access import curves as curve_data
from dashboard.access import performance, places, yields
from dashboard.access.analyses import analyses
from dashboard.access.results import Area, Results, cohort_flow, fitted_on, written_out
from dashboard.charts import accuracy, cutoffs, description, groups, over_time
from dashboard.charts.analysis import study_analysis
from dashboard.charts.comparison import comparison
from dashboard.charts.exhibit import Exhibit, Headline, listing
from dashboard.charts.funnel import funnel_plot, outliers

DEMOGRAPHICS = ("age", "sex", "ethnicity", "deprivation")

cached = lru_cache(maxsize=32)


def heading(by: str) -> str:
    return "Group" if by == "all" else by.capitalize()


@cached
def group_choices(results: Results, by: str) -> dict[str, str]:
    table = performance.groups(results, by)
    return dict(zip(table["group"], table["name"], strict=True))


@cached
def largest_groups(results: Results, by: str, most: int) -> list[str]:
    return list(performance.groups(results, by).nlargest(most, "n").sort_index()["group"])


@cached
def overall(results: Results) -> Headline:
    return accuracy.headline(performance.groups(results, "all").iloc[0])


@cached
def statistics(results: Results, by: str) -> Exhibit:
    return accuracy.statistics(performance.groups(results, by), heading(by))


@cached
def curves(results: Results, by: str, chosen: tuple[str, ...]) -> tuple[list[Exhibit], str]:
    """The ROC and calibration plots, and a word on any group that is left off them."""
    table = performance.groups(results, by).set_index("group").loc[list(chosen)]
    drawn, too_few = table[table["enough"]], list(table["name"][~table["enough"]])
    note = f"Not drawn, for small numbers: {listing(too_few, 6)}." if too_few else ""
    if drawn.empty:
        return [], note
    points, bins, smooth = (
        [query(results, by, group) for group in drawn.index]
        for query in (curve_data.roc, curve_data.calibration_bands, curve_data.smooth)
    )
    return [accuracy.roc(drawn, points), accuracy.calibration(drawn, bins, smooth)], note


@cached
def tested_cutoffs(results: Results, by: str, group: str) -> tuple[dict[str, str], str]:
    """The cutoffs to offer, and the default, which avoids lists so short that their PPV is mostly chance."""
    table = yields.group_cutoffs(results, by, group)
    telling = table.assign(ppv=table["ppv"].where(table["listed"] >= yields.SHORTEST_TELLING_LIST))
    return _offer(results, _share_shown(telling))


@cached
def cutoff_explorer(results: Results, by: str, group: str, cutoff: str) -> tuple[Headline, Exhibit]:
    table = yields.group_cutoffs(results, by, group)
    row = table.set_index("cutoff").loc[cutoff]
    return cutoffs.headline(row), cutoffs.explorer(table, cutoff, _baseline(results))


@cached
def capacity_explorer(results: Results, by: str, group: str, capacity: int) -> tuple[Headline, Exhibit]:
    table = yields.group_cutoffs(results, by, group)
    found = yields.for_capacity(table, capacity)
    return cutoffs.capacity_headline(found), cutoffs.explorer(table, found, _baseline(results))


@cached
def net_benefit(results: Results) -> Exhibit:
    return cutoffs.net_benefit(yields.net_benefit(results), _baseline(results))


@cached
def listed_cutoffs(results: Results, by: str) -> tuple[dict[str, str], str]:
    return _offer(results, places.share_shown(results, by))


@cached
def fairness_cutoffs(results: Results, by: str) -> tuple[dict[str, str], str]:
    if by not in performance.divisions(results):
        return listed_cutoffs(results, by)
    return _offer(results, _share_shown(yields.cutoffs(results, by)))


@cached
def sensitivity(results: Results, by: str, cutoff: str) -> Exhibit:
    table = yields.cutoffs(results, by)
    return groups.sensitivity(table[table["cutoff"] == cutoff], heading(by))


@cached
def fairness(results: Results, by: str, cutoff: str) -> tuple[list[Exhibit], Exhibit]:
    """Exhibits of share listed, sensitivity and observed over expected by group, and one combining them."""
    found = []
    if by in places.divisions(results):
        found.append(_share_listed(results, by, None, cutoff))
    if by in performance.divisions(results):
        found.append(sensitivity(results, by, cutoff))
        found.append(groups.observed_expected(performance.groups(results, by), heading(by)))
    return found, groups.together(found)


@cached
def side_by_side(results: Results, by: str, area: Area | None, cutoff: str) -> tuple[list[Exhibit], Exhibit]:
    """Exhibits of share listed, observed over expected and AUC by place, and one combining them."""
    charts = [_share_listed(results, by, area, cutoff)]
    if places.has_outcomes(results, by):
        units, limits = places.funnel(results, by)
        units = places.within(results, by, units, area)
        reading = outliers(units, limits) if limits and units["position"].notna().any() else ""
        ratios = groups.observed_expected(units, heading(by), reading)
        charts += [
            replace(ratios, reading=f"{ratios.reading} {latest_period(results, by)}"),
            groups.areas(units, heading(by)),
        ]
    return charts, groups.together(charts)


@cached
def latest_period(results: Results, by: str) -> str:
    _, period = places.latest_outcomes(results, by)
    return description.period_words(period)


@cached
def funnel(results: Results, by: str, area: Area | None) -> Exhibit:
    units, limits = places.funnel(results, by)
    return funnel_plot(
        places.within(results, by, units, area), limits, heading(by), latest_period(results, by)
    )


@cached
def trend(results: Results, by: str, area: Area | None, cutoff: str) -> Exhibit:
    listed = places.listed_over_time(results, by, cutoff, area)
    return over_time.trend(listed, cutoffs.cutoff_label(cutoff), heading(by))


@cached
def rivals(results: Results) -> Exhibit:
    return comparison(performance.comparison(results))


@cached
def monitoring(results: Results) -> list[Exhibit]:
    return [
        over_time.monitoring(performance.monitoring(results), at_discharge=results.entry.at_discharge),
        over_time.drift(performance.drift(results)),
    ]


@cached
def study(results: Results) -> list[Exhibit]:
    return [study_analysis(each) for each in analyses(results)]


@cached
def about(results: Results) -> list[Exhibit]:
    method, equations, has_trees = written_out(results)
    return [
        description.summary(results.entry, method),
        description.flow(cohort_flow(results)),
        description.sample_size(results.entry.development, *fitted_on(results), has_trees=has_trees),
        *(description.equation(*each) for each in equations),
    ]


def _baseline(results: Results) -> str:
    return cutoffs.last_year_label(results.entry.outcome_key)


def _share_listed(results: Results, by: str, area: Area | None, cutoff: str) -> Exhibit:
    today = places.listed_today(results, by, cutoff, area)
    return groups.share_listed(today, cutoff, heading(by), places.overall_share(results, by, cutoff, area))


def _share_shown(table: pd.DataFrame) -> dict[str, float]:
    """For each cutoff, the share of groups whose yield can be shown."""
    by_model = table[table["cutoff"] != yields.LAST_YEAR]
    return by_model["ppv"].notna().groupby(by_model["cutoff"], sort=False).mean().to_dict()


def _offer(results: Results, share_shown: dict[str, float]) -> tuple[dict[str, str], str]:
    """The cutoffs, and the one to open on: the model's own, unless it hides or empties many cells."""
    share_shown = {name: share_shown[name] for name in places.cutoff_choices(results)}
    wanted = min(0.75, max(share_shown.values()))
    preferred = [results.entry.cutoff, "top-5", "top-10", "top-20", *share_shown]
    opening = next(name for name in preferred if share_shown.get(name, -1) >= wanted)
    return {name: cutoffs.cutoff_label(name) for name in share_shown}, opening
