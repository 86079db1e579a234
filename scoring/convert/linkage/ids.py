"""Patient ids that last from month to month.

A person's id is a hash of their anchor: the facility and record number under which they were first seen.
The workspace remembers each number's anchor, as hashes, so that the id outlives that first record.
"""

import glob
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from scoring.errors import InputError
from scoring.sql import literal

ANCHORS_FILE = "linkage.parquet"


def assign_ids(con: duckdb.DuckDBPyConnection, workspace: Path) -> None:
    """Makes ids(record, patient_id) from `numbers` and `persons`."""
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
    con.execute("""CREATE TABLE members AS
        SELECT record, person, left(sha256(facility || chr(31) || record_number), 32) AS digest,
            row_number() OVER (ORDER BY first_seen, facility, record_number) AS seniority
        FROM numbers JOIN persons USING (record);

        CREATE TABLE anchors AS
        WITH heirs AS (
            SELECT person, anchor, seniority FROM members JOIN remembered USING (digest)
            QUALIFY row_number() OVER (PARTITION BY anchor ORDER BY digest <> anchor, seniority) = 1),
        claims AS (
            SELECT person, anchor, seniority, 0 AS fresh FROM heirs UNION ALL
            SELECT person, if(digest IN (SELECT anchor FROM heirs), left(sha256(digest), 32), digest),
                seniority, 1
            FROM members)
        SELECT person, anchor FROM claims
        QUALIFY row_number() OVER (PARTITION BY person ORDER BY fresh, seniority) = 1;

        CREATE TABLE ids AS SELECT record, 'P' || upper(left(sha256('patient' || anchor), 16)) AS patient_id
        FROM persons JOIN anchors USING (person)""")


def remember_ids(con: duckdb.DuckDBPyConnection, workspace: Path) -> None:
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".linkage-", dir=workspace) as folder:
        draft = Path(folder) / ANCHORS_FILE
        con.execute(f"""COPY (SELECT digest, anchor FROM members JOIN anchors USING (person)
            UNION ALL FROM remembered ANTI JOIN members USING (digest)
                ORDER BY digest) TO {literal(draft)}""")
        draft.replace(workspace / ANCHORS_FILE)
