"""Patient ids that last from month to month.

A person's id is a hash of their anchor: the facility and record number under which they were first seen.
The workspace remembers each number's anchor, as hashes, so that the id outlives that first record.
The hash has no key: ids must come out the same if that file is lost, or the erased would return.
"""

import glob
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from scoring.errors import InputError
from scoring.sql import literal

ANCHORS_FILE = "linkage.parquet"


def assign_ids(con: duckdb.DuckDBPyConnection, workspace: Path) -> None:
    """Makes ids(record, patient_id) and out_former_ids from `numbers` and `persons`."""
    con.execute("CREATE TABLE remembered (digest VARCHAR, anchor VARCHAR)")
    if (path := workspace / ANCHORS_FILE).exists():
        try:
            con.execute(
                "INSERT INTO remembered SELECT digest, anchor FROM read_parquet(?)", [glob.escape(str(path))]
            )
        except duckdb.Error:
            raise InputError(
                f"{path} is damaged. Restore it from a backup, or some ids may change."
            ) from None
    # Where one person turns out to be two, the id stays with the record that it was made from.
    con.execute("""CREATE MACRO id_from(anchor) AS 'P' || upper(left(sha256('patient' || anchor), 16));

        CREATE TABLE members AS
        SELECT record, person, left(sha256(facility || chr(31) || record_number), 32) AS digest,
            row_number() OVER (ORDER BY first_seen, facility, record_number) AS seniority
        FROM numbers JOIN persons USING (record);

        CREATE TABLE heirs AS SELECT person, anchor, seniority FROM members JOIN remembered USING (digest)
        QUALIFY row_number() OVER (PARTITION BY anchor ORDER BY digest <> anchor, seniority) = 1;

        CREATE TABLE anchors AS
        WITH claims AS (
            SELECT person, anchor, seniority, 0 AS fresh FROM heirs UNION ALL
            SELECT person, if(digest IN (SELECT anchor FROM heirs), left(sha256(digest), 32), digest),
                seniority, 1
            FROM members)
        SELECT person, anchor FROM claims
        QUALIFY row_number() OVER (PARTITION BY person ORDER BY fresh, seniority) = 1;

        CREATE TABLE ids AS SELECT record, id_from(anchor) AS patient_id
        FROM persons JOIN anchors USING (person)""")
    # Any number's own id counts as a former one, as it is the id that the number gets if a link is undone.
    con.execute("""CREATE TABLE to_remember AS
        WITH successors AS (
            SELECT h.anchor AS old, a.anchor AS new FROM heirs h JOIN anchors a USING (person))
        SELECT digest, arg_min(anchor, rank) AS anchor FROM (
            SELECT digest, anchor, 0 AS rank FROM members JOIN anchors USING (person) UNION ALL
            SELECT old, new, 1 FROM successors WHERE old <> new UNION ALL
            SELECT digest, coalesce(new, anchor), 2 FROM remembered LEFT JOIN successors ON old = anchor)
        GROUP BY digest;

        CREATE TABLE out_former_ids AS SELECT id_from(anchor) AS patient_id, id_from(digest) AS former_id
        FROM to_remember
        WHERE anchor IN (SELECT anchor FROM anchors) AND digest NOT IN (SELECT anchor FROM anchors)""")


def remember_ids(con: duckdb.DuckDBPyConnection, workspace: Path) -> None:
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".linkage-", dir=workspace) as folder:
        draft = Path(folder) / ANCHORS_FILE
        con.execute(f"COPY (FROM to_remember ORDER BY digest) TO {literal(draft)}")
        draft.replace(workspace / ANCHORS_FILE)
