"""Secondary suppression: a lone hidden count could be found by taking the others from their total."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from scoring.runs.manifest import Unit

# Nobody can be identified by a missing value, so hiding this group's count needs no second hidden cell.
UNKNOWN = "Unknown"


class Sums(NamedTuple):
    """Sets of a table's rows that each add up to a total. No row is in two of the sets."""

    # The positions of the rows that are in a set, and the number of each one's set.
    rows: np.ndarray
    sets: np.ndarray
    # By set, the position of the row that holds its total, or -1 if the table has none.
    totals: np.ndarray


def hide_second_cells(
    table: pd.DataFrame, wholes: Mapping[str, str | None], practices: Mapping[str, Unit]
) -> pd.DataFrame:
    """Sets the smallest shown count to NaN wherever only one of the counts behind a total is hidden.

    `wholes` names each column of counts, and the column that it is a part of, if any. Wholes come first.
    """
    rule, table = Disclosure(exact=False), table.copy()
    sums = place_sums(table.filter(["by", "group", "as_of", "cutoff"]), practices)
    known = (table["group"] != UNKNOWN).to_numpy()
    for name, whole in wholes.items():
        counts = table[name].to_numpy(dtype=float)
        small = np.isnan(rule.part(counts, table[whole]) if whole else rule.count(counts))
        hidden = with_second_cells(counts, small, sums, sensitive=known)
        table[name] = np.where(hidden & ~small, np.nan, counts)
    return table


def place_sums(keys: pd.DataFrame, practices: Mapping[str, Unit]) -> list[Sums]:
    """Every way in which groups add up: to everyone, to a region or to a network. Higher levels come first.

    `keys` has `by`, `group` and any other columns, such as a date, that it takes to tell rows apart.
    """
    by, group = keys["by"], keys["group"]
    is_practice, is_network = by == "practice", by == "network"
    region = group.map({key: unit.region for key, unit in practices.items()}).where(is_practice)
    network = group.map({key: unit.network for key, unit in practices.items()}).where(is_practice)
    network = network.where(network.isin(group[is_network]))
    everyone = pd.Series("all", keys.index)

    def under(level: str, parents: pd.Series) -> Sums:
        return sums_under(keys, keys.assign(by=level, group=parents))

    # One person can be seen at several hospitals, so those add up to nothing.
    divisions = [each for each in by.unique() if each not in ("all", "hospital", "network", "practice")]
    sums = [under("all", everyone.where(by == each)) for each in divisions]
    if is_network.any():
        homes = _network_regions(practices)
        # A practice stands in for its network where it has none, or one that crosses a region's border.
        in_region = group.map(homes).where(is_network, region.where(~network.isin(homes)))
        sums += [
            under("region", in_region),
            under("all", everyone.where(is_network | (is_practice & network.isna()))),
            under("network", network),
        ]
    # The practices that lie in no region add up to whatever the regions' practices leave of everyone.
    outside = sums_under(keys, keys.assign(by="outside", group=everyone.where(is_practice & region.isna())))
    return [*sums, under("region", region), outside]


def sums_under(keys: pd.DataFrame, parents: pd.DataFrame) -> Sums:
    """`parents` has, for each row of `keys`, the keys of its total, or a missing value if it has none."""
    rows = np.flatnonzero(parents.notna().all(axis=1))
    parents, columns = parents.iloc[rows].astype(object), list(keys)
    sets = parents.groupby(columns, sort=False).ngroup().to_numpy()
    positions = keys.astype(object).assign(row=np.arange(len(keys))).drop_duplicates(columns)
    totals = parents.drop_duplicates().merge(positions, on=columns, how="left")["row"]
    return Sums(rows, sets, totals.fillna(-1).to_numpy(dtype=int))


def with_second_cells(
    counts: np.ndarray, hidden: np.ndarray, sums: Sequence[Sums], sensitive: np.ndarray
) -> np.ndarray:
    """Which rows to hide, so that no sum leaves a `sensitive` hidden count as its only unknown.

    A count that is hidden for one sum's sake may be alone in another, so this repeats until none is.
    """
    small, hidden = hidden, hidden.copy()
    while True:
        before = hidden.sum()
        for each in sums:
            hidden[_to_hide(counts, hidden, hidden & (sensitive | ~small), each)] = True
        if hidden.sum() == before:
            return hidden


def _to_hide(counts: np.ndarray, hidden: np.ndarray, at_risk: np.ndarray, sums: Sums) -> np.ndarray:
    """The smallest shown rows that give each set with a row or total at risk two hidden rows."""
    rows, sets, totals = sums
    has_total = totals >= 0
    exposed = (np.bincount(sets, at_risk[rows], len(totals)) > 0) | (has_total & at_risk[totals])
    wanted = 2 * exposed - np.bincount(sets, hidden[rows], len(totals))
    choices = np.flatnonzero(~hidden[rows] & (wanted[sets] > 0))
    choices = choices[np.lexsort((counts[rows[choices]], sets[choices]))]
    rank = np.arange(len(choices)) - np.searchsorted(sets[choices], sets[choices])
    # A total of one row is that row again.
    repeats = totals[exposed & has_total & (np.bincount(sets, minlength=len(totals)) == 1)]
    return np.concatenate([rows[choices[rank < wanted[sets[choices]]]], repeats])


def _network_regions(practices: Mapping[str, Unit]) -> dict[str, str]:
    """The region of each network that lies wholly within one."""
    regions: dict[str, set[str | None]] = {}
    for unit in practices.values():
        if unit.network and not unit.merged_into:
            regions.setdefault(unit.network, set()).add(unit.region)
    return {name: region for name, found in regions.items() if len(found) == 1 and (region := found.pop())}
