"""The Indiana study's picture of a year's ED visits: age at the first, complaints and distances."""

from collections.abc import Iterator

from scoring.features.feature import Feature, rows_where
from scoring.features.person import whole_years
from scoring.features.vocabulary import Slot


def ed_profile_features(syndromes: list[Slot]) -> Iterator[Feature]:
    yield Feature(
        "age_at_first_ed",
        "Age at the year's first ED visit",
        "amount",
        "ed_age",
        "Aged {n} at the year's first ED visit",
        f"min({whole_years('birth_date', 'start_date')})",
        "ed_ages",
        unit="years",
        needs=frozenset({"ed", "age"}),
        lookback_months=12,
        absent="Under a year old at the year's first ED visit",
    )
    for slot in syndromes:
        name, complaint = f"syndrome_{slot.key}", slot.label.lower()
        needs = frozenset({"ed", "complaint"})
        yield Feature(
            f"{name}_visits",
            f"ED visits for {complaint} complaints, last 12 months",
            "count",
            "syndrome_visits",
            f"{{n}} ED visit{{s}} for {complaint} complaints in the last year",
            rows_where(f"slot = {slot.number}"),
            "ed_complaints",
            needs=needs,
            lookback_months=12,
            absent=f"No ED visits for {complaint} complaints",
        )
        yield Feature(
            name,
            f"Share of ED visits for {complaint} complaints",
            "share",
            "syndrome",
            f"{{n}} of ED visits for {complaint} complaints",
            f"CAST({{{name}_visits}} AS DOUBLE) / greatest({{ed_visits_12m}}, 1)",
            needs=needs,
            lookback_months=12,
            absent=f"No ED visits for {complaint} complaints",
        )
    for name, place, rows in [
        ("ed_within_5_miles", "within 5 miles of home", "miles <= 5"),
        ("ed_beyond_20_miles", "over 20 miles from home", "miles > 20"),
    ]:
        yield Feature(
            name,
            f"Share of ED visits {place}",
            "share",
            "distance",
            f"{{n}} of ED visits {place}",
            f"CAST({rows_where(rows)} AS DOUBLE) / nullif(count(miles), 0)",
            "ed_visits",
            needs=frozenset({"ed", "miles"}),
            lookback_months=12,
            absent=f"No ED visits {place}",
        )
