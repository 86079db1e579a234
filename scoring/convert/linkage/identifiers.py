"""Identifiers made fit to compare. A stand-in for "not known" must never count as agreement."""

import duckdb

NO_NAMES = (
    "",
    "unknown",
    "unk",
    "unidentified",
    "anonymous",
    "anon",
    "trauma",
    "patient",
    "none",
    "null",
    "na",
)
NEWBORN = r"^(baby|infant|newborn|twin|bb$|bg$|nb$|(boy|girl|male|female)[a-d]?$)"
NO_BIRTH_DATES = ("19000101", "19010101", "18991230", "18991231", "18000101", "99991231")
NO_NUMBERS = ("123456789", "1234567890", "0123456789", "987654321", "9876543210", "078051120", "219099999")


def build_identifiers(con: duckdb.DuckDBPyConnection) -> int:
    """Makes `identifiers` from `records`, for those with enough to compare, and returns how many."""

    def letters(name: str) -> str:
        return rf"regexp_replace(strip_accents(lower({name})), '[^\pL]', '', 'g')"

    def number(text: str, shortest: int) -> str:
        repeated = (
            f"len(list_distinct(string_split({text}, ''))) <= 2 AND regexp_matches({text}, '0{{6}}|9{{6}}')"
        )
        return f"""CASE WHEN strlen({text}) >= {shortest} AND {text} NOT IN {NO_NUMBERS} AND NOT ({repeated})
            AND regexp_matches({text}, '\\d') AND trim({text}, left({text}, 1)) <> '' THEN {text} END"""

    [(count,)] = con.execute(rf"""CREATE TABLE identifiers AS
        WITH plain AS (
            SELECT record AS unique_id, {letters("given")} AS g, {letters("family")} AS f, sex,
                multiple_birth, facility,
                strftime(birth_date, '%Y%m%d') AS b,
                regexp_replace(upper(replace(postcode, ' ', '')), '^(\d{{5}})-?\d{{4}}$', '\1') AS p,
                right(regexp_replace(phone, '\D', '', 'g'), 10) AS t,
                regexp_replace(upper(national_number), '\W', '', 'g') AS n,
                coalesce(f = 'doe' AND g IN ('john', 'jane'), false) AS nameless
            FROM records JOIN (SELECT DISTINCT record, facility FROM numbers) USING (record)),
        cleaned AS (
            SELECT unique_id, sex, multiple_birth, facility,
                CASE WHEN NOT nameless AND g NOT IN {NO_NAMES} AND NOT regexp_matches(g, '{NEWBORN}')
                    THEN g END AS given,
                CASE WHEN NOT nameless AND f NOT IN {NO_NAMES} THEN f END AS family,
                CASE WHEN b NOT IN {NO_BIRTH_DATES} THEN b END AS born,
                CASE WHEN NOT regexp_full_match(p, '0*|9{{5,}}|ZZ99.*|UNK.*') THEN p END AS postcode,
                {number("t", 7)} AS phone, {number("n", 6)} AS national,
                multiple_birth OR coalesce(regexp_matches(g, '{NEWBORN}'), false) AS maybe_twin
            FROM plain),
        shared AS (
            SELECT national FROM cleaned WHERE national IS NOT NULL GROUP BY ALL
            HAVING count(DISTINCT born) > 4
                OR least(count(DISTINCT born), count(DISTINCT left(family, 2)),
                    count(DISTINCT left(given, 2))) > 2)
        SELECT * REPLACE (CASE WHEN national NOT IN (FROM shared) THEN national END AS national),
            count(DISTINCT born) OVER (PARTITION BY given) AS bearers
        FROM cleaned
        WHERE coalesce(given, family, national) IS NOT NULL AND coalesce(born, national, phone) IS NOT NULL
        """).fetchall()
    return count
