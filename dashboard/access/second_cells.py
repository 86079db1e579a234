"""Secondary suppression: a lone hidden count could be found by taking the others from their total."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dashboard.access.disclosure import Disclosure
from scoring.runs.manifest import Unit

# Nobody can be identified by a missing value, so hiding this group's count needs no second hidden cell.
UNKNOWN = "Unknown"

# A row's `by` and `group`.
Place = tuple[str, str]
EVERYONE = ("all", "all")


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
    ordered = keys[["by", "group", *keys.columns.difference(["by", "group"])]]
    rows = [((by, group), tuple(rest)) for by, group, *rest in _tuples(ordered)]
    positions, places = _positions(rows), list(dict.fromkeys(place for place, _ in rows))
    return [
        _sums(positions, [(parents[place], rest) if place in parents else None for place, rest in rows])
        for parents in _parents(places, practices)
    ]


def sums_under(keys: pd.DataFrame, parents: pd.DataFrame) -> Sums:
    """`parents` has, for each row of `keys`, the keys of its total, or a missing value if it has none."""
    complete = parents.notna().all(axis=1)
    totals = [key if has else None for key, has in zip(_tuples(parents[list(keys)]), complete, strict=True)]
    return _sums(_positions(_tuples(keys)), totals)


def _tuples(table: pd.DataFrame) -> list[tuple[Any, ...]]:
    return list(table.itertuples(index=False, name=None))


def _positions(keys: Sequence[Hashable]) -> dict[Hashable, int]:
    """The first row that has each key."""
    return {key: row for row, key in reversed(list(enumerate(keys)))}


def _sums(positions: Mapping[Hashable, int], totals: Sequence[Hashable | None]) -> Sums:
    """`totals` has the key of each row's total. On tables this small, dicts are far quicker than pandas."""
    rows = [row for row, total in enumerate(totals) if total is not None]
    numbers: dict[Hashable, int] = {}
    sets = [numbers.setdefault(totals[row], len(numbers)) for row in rows]
    total_rows = [positions.get(key, -1) for key in numbers]
    return Sums(np.array(rows, int), np.array(sets, int), np.array(total_rows, int))


def _parents(places: Sequence[Place], practices: Mapping[str, Unit]) -> list[dict[Place, Place]]:
    """For each way of adding up, the place in whose total each place is counted."""
    networks = {group for by, group in places if by == "network"}
    units = {place: practices.get(place[1]) for place in places if place[0] == "practice"}
    region = {place: ("region", unit.region) for place, unit in units.items() if unit and unit.region}
    network = {
        place: ("network", unit.network)
        for place, unit in units.items()
        if unit and unit.network and unit.network in networks
    }
    # One person can be seen at several hospitals, so those add up to nothing.
    divisions = dict.fromkeys(by for by, _ in places if by not in ("all", "hospital", "network", "practice"))
    ways = [{place: EVERYONE for place in places if place[0] == division} for division in divisions]
    if networks:
        homes = {("network", name): ("region", home) for name, home in _network_regions(practices).items()}
        # A practice stands in for its network where it has none, or one that crosses a region's border.
        ways += [
            homes | {place: home for place, home in region.items() if network.get(place) not in homes},
            {place: EVERYONE for place in places if place[0] == "network"}
            | {place: EVERYONE for place in units if place not in network},
            network,
        ]
    # The practices that lie in no region add up to whatever the regions' practices leave of everyone.
    return [*ways, region, {place: ("outside", "all") for place in units if place not in region}]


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
