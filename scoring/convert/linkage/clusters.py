"""Pairs to people."""

import duckdb
import numpy as np
import pandas as pd


def components(size: int, ones: pd.Series, others: pd.Series) -> pd.Series:
    """For each of 0 to size - 1, a label shared by all that the pairs join it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array(
        (np.ones(len(ones), bool), (ones.to_numpy(int), others.to_numpy(int))), shape=(size, size)
    )
    return pd.Series(connected_components(graph, directed=False)[1])


def cluster(con: duckdb.DuckDBPyConnection) -> None:
    """Makes persons(record, person) from links(one, other, sure).

    A link that is not sure lacks a first name, so it could lead to either twin. It counts only where it leaves
    at most one named person in the group.
    """
    [(size,)] = con.execute("SELECT max(record) + 1 FROM records").fetchall()
    links = con.execute("FROM links").df()
    sure = components(size, links.one[links.sure], links.other[links.sure])
    loose = components(size, links.one, links.other)
    named = con.execute("SELECT unique_id FROM identifiers WHERE strlen(given) > 1").df().unique_id
    named_people = sure[named].groupby(loose[named]).nunique()
    doubtful = loose.isin(named_people.index[named_people > 1])
    con.register(
        "clustered", loose.mask(doubtful, sure + size).rename("person").rename_axis("record").reset_index()
    )
    con.execute("CREATE TABLE persons AS FROM clustered SEMI JOIN records USING (record)")
