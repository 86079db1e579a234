"""Pairs to people."""

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def components(size: int, ones: ArrayLike, others: ArrayLike) -> pd.Series:
    """For each of 0 to size - 1, a label shared by all that the pairs join it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array(
        (np.ones(np.size(ones), bool), (np.asarray(ones, int), np.asarray(others, int))), shape=(size, size)
    )
    return pd.Series(connected_components(graph, directed=False)[1])


def cluster(con: duckdb.DuckDBPyConnection) -> None:
    """Makes persons(record, person) from links(one, other, apart, named, firm).

    A vague record could join two people through itself. So a group that holds a pair to be kept apart falls
    back on its firm links, and one that holds two named people gives up its links without a first name.
    """
    [(size,)] = con.execute("SELECT max(record) + 1 FROM records").fetchall()
    pairs = con.execute("FROM links").df()
    apart, links = pairs[pairs.apart], pairs[~pairs.apart]

    def groups() -> np.ndarray:
        return components(size, links.one, links.other).to_numpy()

    group = groups()
    contradicted = group[apart.one][group[apart.one] == group[apart.other]]
    links = links[links.firm | ~np.isin(group[links.one], contradicted)]

    group = groups()
    by_name = components(size, links.one[links.named], links.other[links.named])
    named = con.execute("SELECT unique_id FROM identifiers WHERE strlen(given) > 1").df().unique_id
    people = by_name[named].groupby(group[named]).nunique()
    links = links[links.named | ~np.isin(group[links.one], people.index[people > 1])]

    con.register("clustered", pd.DataFrame({"record": range(size), "person": groups()}))
    con.execute("CREATE TABLE persons AS FROM clustered SEMI JOIN records USING (record)")
