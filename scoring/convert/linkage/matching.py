"""Score pairs of records with splink, and keep apart the relatives that a score alone would join.

How often a true pair disagrees is fixed, not estimated: estimates would shift each month, and links with
them. How often strangers agree comes from the feed's own frequencies.
"""

from typing import Any

import duckdb

from scoring.convert.ledger import NOTE, Ledger
from scoring.convert.linkage.clusters import cluster
from scoring.convert.linkage.identifiers import build_identifiers

FEWEST_RECORDS = 100
LEAST_PROBABILITY = 0.95
WORTH_CHECKING = 0.001  # Alike enough that a third record might join the two.
BLOCKS = (
    "national",
    "born given",
    "born family",
    "born postcode",
    "born phone",
    "given family postcode",
    "given family phone",
)


def _slip(column: str) -> str:
    return f"damerau_levenshtein({column}_l, {column}_r) <= 1"


def _alike(column: str) -> str:
    return f"({_slip(column)} OR jaro_winkler_similarity({column}_l, {column}_r) >= 0.9)"


CROSSED = "(given_l = family_r OR family_l = given_r)"
DAY_FOR_MONTH = "born_l = born_r[1:4] || born_r[7:8] || born_r[5:6]"
# For each identifier, the chance of equality in one person's records, then of each lesser agreement as
# (condition, chance in one person's records, chance between strangers as a multiple of their equality's).
AGREEMENTS: dict[str, tuple[float, list[tuple[str, float, float]]]] = {
    "given": (0.85, [(f"{_alike('given')} OR {CROSSED}", 0.1, 1)]),
    "family": (0.85, [(f"{_alike('family')} OR {CROSSED}", 0.1, 1)]),
    "born": (0.93, [(f"{_slip('born')} OR {DAY_FOR_MONTH}", 0.05, 35)]),
    "sex": (0.99, []),
    "postcode": (0.75, [(_slip("postcode"), 0.05, 15)]),
    "phone": (0.65, [(_slip("phone"), 0.03, 30)]),
    "national": (0.92, [("damerau_levenshtein(national_l, national_r) <= 2", 0.05, 100)]),
}

SAME_NUMBER = "coalesce(national_l = national_r, false)"
NAME_AGREES = f"least(strlen(given_l), strlen(given_r)) > 1 AND ({_alike('given')} OR {CROSSED})"
BORN_APART = f"NOT ({_slip('born')} OR {DAY_FOR_MONTH})"
OTHER_NUMBER = "damerau_levenshtein(national_l, national_r) > 2"
OTHER_NAME = f"given_l <> given_r AND NOT {CROSSED}"
SHORTENED = "prefix(given_l, given_r) OR prefix(given_r, given_l)"
# Signs that two similar first names are two names. A slip seldom changes the initial or gives a name that
# others bear, and a hospital that holds both records has itself not taken them for one person's.
NO_SLIP = """given_l[1] <> given_r[1] OR facility_l = facility_r
    OR least(bearers_l, bearers_r) > 1 + greatest(bearers_l, bearers_r) / 20"""
KEPT_APART = (
    # Twins share all but a first name. Their names may rhyme, and their national numbers be consecutive.
    f"NOT ({NAME_AGREES} OR {SHORTENED} OR {SAME_NUMBER})",
    f"{OTHER_NAME} AND born_l = born_r AND NOT ({SHORTENED} OR {SAME_NUMBER}) AND ({NO_SLIP})",
    f"{OTHER_NAME} AND sex_l <> sex_r",
    f"{OTHER_NAME} AND national_l <> national_r AND born_l = born_r AND family_l = family_r",
    f"{OTHER_NAME} AND {OTHER_NUMBER}",
    f"(maybe_twin_l OR maybe_twin_r) AND (given_l = given_r) IS NOT true AND NOT {SAME_NUMBER}",
    f"(multiple_birth_l OR multiple_birth_r) AND NOT ({NAME_AGREES})",
    # A parent and child of one name; a family under one number; namesakes born on one day.
    f"{BORN_APART} AND coalesce({OTHER_NUMBER}, true)",
    f"{BORN_APART} AND NOT ({NAME_AGREES})",
    f"{OTHER_NUMBER} AND NOT coalesce({_slip('postcode')} OR phone_l = phone_r, false)",
)
FIRM = f"{SAME_NUMBER} OR given_l = given_r AND born_l = born_r"


def link_records(con: duckdb.DuckDBPyConnection, ledger: Ledger) -> None:
    """Makes persons(record, person) from `records`."""
    comparable = build_identifiers(con)
    if comparable < FEWEST_RECORDS:
        con.execute("CREATE TABLE persons AS SELECT record, record AS person FROM records")
        [(records,)] = con.execute("SELECT count(*) FROM records").fetchall()
        ledger.add("records", f"{NOTE}too few are named to link them across hospitals", records)
        return
    apart = " OR ".join(f"coalesce({rule}, false)" for rule in KEPT_APART)
    con.execute(f"""CREATE TABLE links AS
        SELECT unique_id_l AS one, unique_id_r AS other, {apart} AS apart,
            coalesce({NAME_AGREES} OR {SAME_NUMBER}, false) AS named, coalesce({FIRM}, false) AS firm
        FROM {_likely_pairs(con, comparable)} WHERE apart OR match_probability >= {LEAST_PROBABILITY}""")
    cluster(con)
    [(joined,)] = con.execute("SELECT count(*) - count(DISTINCT person) FROM persons").fetchall()
    ledger.add("records", f"{NOTE}linked to another of the same person", joined)


def _likely_pairs(con: duckdb.DuckDBPyConnection, records: int) -> str:
    from splink import DuckDBAPI, Linker, block_on

    settings = {
        "link_type": "dedupe_only",
        "probability_two_random_records_match": 1 / records,
        "blocking_rules_to_generate_predictions": [
            *(block_on(*columns.split()) for columns in BLOCKS),
            block_on("born", "least(given, family)", "greatest(given, family)"),
        ],
        "comparisons": [_comparison(con, column) for column in AGREEMENTS],
        "additional_columns_to_retain": ["multiple_birth", "maybe_twin", "facility", "bearers"],
    }
    linker = Linker(DuckDBAPI(con).register("identifiers"), settings, log_level=None, validate_settings=False)
    return linker.inference.predict(threshold_match_probability=WORTH_CHECKING).physical_name


def _comparison(con: duckdb.DuckDBPyConnection, column: str) -> dict[str, Any]:
    [(chance,)] = con.execute(f"""SELECT (sum(n * (n - 1)) + 1) / (sum(n) * (sum(n) - 1) + 2)
        FROM (SELECT count(*) AS n FROM identifiers WHERE {column} IS NOT NULL
        GROUP BY {column})""").fetchall()
    chance = min(chance or 0.5, 0.99)
    equal, lesser = AGREEMENTS[column]
    levels = [(f"{column}_l = {column}_r", equal, chance)]
    levels += [(condition, m, min(chance * times, (1 - chance) / 2)) for condition, m, times in lesser]
    levels.append(("ELSE", 1 - sum(level[1] for level in levels), 1 - sum(level[2] for level in levels)))
    described: list[dict[str, Any]] = [
        {"sql_condition": condition, "m_probability": m, "u_probability": u} for condition, m, u in levels
    ]
    if column in ("given", "family", "postcode", "phone"):
        described[0]["tf_adjustment_column"] = column
    unknown = {"sql_condition": f"{column}_l IS NULL OR {column}_r IS NULL", "is_null_level": True}
    return {"output_column_name": column, "comparison_levels": [unknown, *described]}
