"""Apply the hospitals' own merges of records and moves of visits."""

import duckdb

from scoring.convert.hl7.events import ITEM, PART
from scoring.convert.linkage.clusters import components

MERGES = ("A18", "A30", "A34", "A36", "A39", "A40", "A47")
MOVES = ("A44", "A45")
LINK, UNLINK = "A24", "A37"


def apply_merges(con: duckdb.DuckDBPyConnection) -> None:
    """Makes `numbers`, in which merged record numbers share a `record`, and `filed`: messages with it.

    Of several merges of one number the latest stands, or a stand-in number would join strangers.
    """
    con.execute(f"""CREATE TABLE priors AS
        SELECT trigger, facility, turn, moment, part[1] AS target, nullif(part[2], '') AS prior,
            nullif(part[3], '') AS account, nullif(part[4], '') AS visit
        FROM (SELECT *, string_split(item, '{PART}') AS part
            FROM (SELECT *, unnest(string_split(priors, '{ITEM}')) AS item FROM messages
            WHERE priors IS NOT NULL))
        WHERE prior <> target AND target <> '';

        CREATE TABLE numbers AS
        SELECT (row_number() OVER (ORDER BY facility, record_number) - 1)::INT AS number, * FROM (
            SELECT facility, record_number, min(moment) AS first_seen FROM (
                SELECT facility, record_number, moment FROM messages UNION ALL
                SELECT facility, unnest([target, prior]), moment FROM priors) GROUP BY ALL);

        CREATE TABLE merges AS SELECT old.number AS old, new.number AS new, turn FROM priors p
        JOIN numbers old ON (old.facility, old.record_number) = (p.facility, prior)
        JOIN numbers new ON (new.facility, new.record_number) = (p.facility, target)
        WHERE trigger IN {MERGES} OR trigger = '{LINK}' AND NOT EXISTS (
            FROM priors undone WHERE undone.trigger = '{UNLINK}' AND undone.facility = p.facility
                AND undone.turn > p.turn
                AND list_sort([undone.target, undone.prior]) = list_sort([p.target, p.prior]))
        QUALIFY trigger = '{LINK}' OR turn = max(turn) OVER (PARTITION BY old.number, trigger = '{LINK}');

        UPDATE messages m SET record_number = target, family = NULL, given = NULL, birth_date = NULL,
            birth_year = NULL, sex = NULL, national_number = NULL, phone = NULL, ethnicity = NULL
        FROM (SELECT m.turn, arg_max(target, p.turn) AS target FROM priors p JOIN messages m
            ON m.facility = p.facility AND m.record_number = prior AND m.turn < p.turn
            WHERE p.trigger IN {MOVES} AND if(p.visit IS NULL, m.account = p.account, m.visit = p.visit)
            GROUP BY ALL) moved WHERE moved.turn = m.turn""")
    con.execute(f"""CREATE OR REPLACE TABLE numbers AS
        SELECT numbers.*, coalesce(head, number) AS record,
            coalesce(lost > coalesce(won, 0), false) AS retired
        FROM numbers LEFT JOIN {components("SELECT old, new FROM merges")} ON member = number
        LEFT JOIN (SELECT old AS number, max(turn) AS lost FROM merges GROUP BY ALL) USING (number)
        LEFT JOIN (SELECT new AS number, max(turn) AS won FROM merges GROUP BY ALL) USING (number);

        CREATE VIEW filed AS FROM messages JOIN numbers USING (facility, record_number)""")
