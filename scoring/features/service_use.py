"""Visits, admissions, days in hospital, procedures and costs."""

from collections.abc import Iterator
from dataclasses import replace

from scoring.features.feature import PERIODS, Feature, capital, count, exact_sum, period_label, rows_where
from scoring.features.views import ACUTE

HALF_LIFE_DAYS = 120

# Stem of the name, noun, view, which of its rows, needs, look-backs in months.
COUNTS = [
    ("gp_visits", "GP visit{s}", "gp_visits", "TRUE", "gp", (1, 3, 6, 12)),
    ("outpatient_visits", "outpatient visit{s}", "outpatient_visits", "TRUE", "outpatient", (1, 3, 6, 12)),
    ("ed_visits", "ED visit{s}", "ed_visits", "TRUE", "ed", (1, 3, 6, 12)),
    ("other_visits", "other care contact{s}", "other_visits", "TRUE", "other", (3, 6, 12)),
    ("admissions", "admission{s}", "stays", "TRUE", "inpatient", (1, 3, 6, 12)),
    ("emergency_admissions", "emergency admission{s}", "stays", "urgency = 'emergency'", "inpatient urgency", (1, 3, 6, 12)),
    ("planned_admissions", "planned admission{s}", "stays", "urgency = 'planned'", "inpatient urgency", (6, 12)),
    ("day_cases", "day case{s}", "stays", "urgency = 'day_case'", "inpatient urgency", (12,)),
    ("maternity_admissions", "maternity admission{s}", "stays", "urgency = 'maternity'", "inpatient urgency", (12,)),
    ("readmissions", "30-day emergency readmission{s}", "stays", "readmission", "inpatient urgency", (12,)),
    ("preventable_admissions", "potentially preventable admission{s}", "preventable_stays", "TRUE", "inpatient urgency diagnoses", (3, 6, 12)),
]  # fmt: skip

# Stem of the name, noun, rows of the contacts, needs.
CONTACTS = [
    ("gp", "GP visit", "setting = 'gp'", "gp"),
    ("outpatient", "outpatient visit", "setting = 'outpatient'", "outpatient"),
    ("ed", "ED visit", "setting = 'ed'", "ed"),
    ("admission", "admission", "setting = 'inpatient'", "inpatient"),
    ("emergency_admission", "emergency admission", "setting = 'inpatient' AND urgency = 'emergency'", "inpatient urgency"),
]  # fmt: skip

COSTS = {
    "gp": "GP care",
    "outpatient": "outpatient care",
    "ed": "ED care",
    "inpatient": "hospital stays",
    "other": "other care",
    "medicines": "medicines",
}


def service_use_features() -> list[Feature]:
    return [*_counts(), *_stays(), *_breadth(), *_recency(), *_last_seen(), *_procedures(), *_costs()]


def _counts() -> Iterator[Feature]:
    for stem, noun, view, rows, needs, lookbacks in COUNTS:
        for months in lookbacks:
            sql = rows_where(f"{rows} AND months <= {months}")
            family = "use" if months == 12 else "recent_use"
            yield count(f"{stem}_{months}m", noun, family, view, sql, needs.split(), months)
    emergency = {"inpatient", "urgency"}
    acute = rows_where(f"{ACUTE} AND months <= 12")
    yield count("acute_admissions_12m", "acute admission{s}", "emergency", "stays", acute, emergency)
    for months in (3, 6, 12):
        sql = rows_where(f"months <= {months}")
        name, noun = f"emergency_contacts_{months}m", "emergency hospital contact{s}"
        yield count(name, noun, "emergency", "emergency_contacts", sql, emergency, months)


def _bed_days(months: int) -> str:
    """Nights since the look-back began. A stay with no night is one day, unless it is a day case."""
    start = f"from_{months}m"
    return f"""CASE WHEN last_day <= {start} THEN 0
        WHEN last_day > start_date THEN date_diff('day', greatest(start_date, {start}), last_day)
        WHEN urgency = 'day_case' THEN 0 ELSE 1 END"""


def _stays() -> Iterator[Feature]:
    def days(name: str, noun: str, sql: str, needs: str = "", months: int = 12) -> Feature:
        feature = count(name, noun, "stays", "stays", sql, ["inpatient", *needs.split()], months)
        return replace(feature, unit="days")

    for months in (3, 6, 12):
        yield days(f"bed_days_{months}m", "day{s} in hospital", f"sum({_bed_days(months)})", months=months)
    emergency = f"sum(CASE WHEN urgency = 'emergency' THEN {_bed_days(12)} END)"
    yield days("emergency_bed_days_12m", "day{s} in hospital as an emergency", emergency, "urgency")
    yield replace(
        days("longest_stay_12m", "day{s} in hospital", f"max({_bed_days(12)})"),
        label="Longest stay, last 12 months",
        phrase="Longest stay in the last year: {n} day{s}",
    )
    yield days("icu_days_12m", "day{s} in intensive care", "sum(ceil(icu_days))", "icu_days")
    yield Feature(
        "icu_12m", "Intensive care, last 12 months", "flag", "stays", "In intensive care in the last year",
        "{icu_days_12m} > 0", needs=frozenset({"inpatient", "icu_days"}), lookback_months=12,
        absent="No intensive care in the last year",
    )  # fmt: skip
    yield Feature(
        "in_hospital", "In hospital now", "flag", "stays", "In hospital now", "bool_or(end_date IS NULL)", "stays",
        needs=frozenset({"inpatient"}), absent="Not in hospital now",
    )  # fmt: skip


def _breadth() -> Iterator[Feature]:
    view = "hospital_contacts"
    yield replace(
        count("specialties_12m", "specialty area{s}", "breadth", view, "count(DISTINCT specialty)", {"specialty"}),
        label="Hospital specialties involved, last 12 months",
    )
    yield count("contacts_12m", "care contact{s}", "breadth", "contact_history", rows_where("in_year"), ())
    # Twelve equal parts of the year, since calendar months would make thirteen.
    months = "count(DISTINCT CASE WHEN in_year THEN floor(ago / 30.5) END)"
    yield replace(
        count("active_months_12m", "month{s} with some care", "breadth", "contact_history", months, ()),
        label="Months with some care, of the last 12",
    )
    yield count("hospitals_12m", "different hospital{s}", "breadth", view, "count(DISTINCT hospital)", {"hospital"})
    yield count("referrals_12m", "referred hospital contact{s}", "breadth", view, "count(referral)", {"referral"})
    for column, label in [("specialty", "Latest hospital specialty"), ("referral", "Latest source of referral")]:
        # The date in front makes the latest sort last; the text itself settles ties.
        latest = f"substring(max(CAST(start_date AS VARCHAR) || {column}), 11)"
        yield Feature(
            f"latest_{column}", label, "category", "latest_contact", f"{label}: {{n}}", latest, view,
            needs=frozenset({column}), lookback_months=12, never=f"No hospital {column} in the last year",
        )  # fmt: skip


def _recency() -> Iterator[Feature]:
    for stem, noun, rows, needs in CONTACTS:
        weight = f"CASE WHEN {rows} AND in_history THEN exp(ago * ln(0.5) / {HALF_LIFE_DAYS}) END"
        yield Feature(
            f"{stem}_weighted", f"{capital(noun)}s, the latest counting most", "amount", "recency",
            f"Recent {noun}s (weighted count {{n}})", exact_sum(weight, 10_000), "contact_history",
            needs=frozenset(needs.split()), absent=f"No recent {noun}s", total=True,
        )  # fmt: skip
        yield Feature(
            f"days_since_{stem}_12m", f"Days since the last {noun}, if within a year", "amount", "recency",
            f"Last {noun} {{n}} day{{s}} ago", f"min(CASE WHEN {rows} AND in_year THEN ago END)", "contact_history",
            unit="days", needs=frozenset(needs.split()), lookback_months=12,
            absent=f"{capital(noun)} on the day of scoring", never=f"No {noun} in the last year",
        )  # fmt: skip


def _last_seen() -> Iterator[Feature]:
    """For lists, not models: these reach back to the first record, so they grow as an extract lengthens."""
    for name, noun, days, needs in [
        ("gp", "GP visit", "CASE WHEN setting = 'gp' THEN ago END", "gp"),
        ("discharge", "discharge", "CASE WHEN setting = 'inpatient' THEN ended_ago END", "inpatient"),
        ("emergency_admission", "emergency admission",
         "CASE WHEN setting = 'inpatient' AND urgency = 'emergency' THEN ago END", "inpatient urgency"),
    ]:  # fmt: skip
        yield Feature(
            f"days_since_{name}", f"Days since the last {noun}", "amount", "last_seen",
            f"Last {noun} {{n}} day{{s}} ago", f"min({days})", "all_contacts",
            unit="days", needs=frozenset(needs.split()),
            absent=f"{capital(noun)} on the day of scoring", never=f"No {noun} on record",
        )  # fmt: skip


def _procedures() -> Iterator[Feature]:
    for name, noun, rows, months in [
        ("procedures_12m", "procedure{s}", "TRUE", 12),
        ("procedures_3m", "procedure{s}", "months <= 3", 3),
        ("cardiac_procedures_12m", "heart procedure{s}", "kind = 'cardiac'", 12),
        ("pulmonary_procedures_12m", "lung procedure{s}", "kind = 'pulmonary'", 12),
    ]:
        yield count(name, noun, "procedures", "operations", rows_where(rows), {"procedures"}, months)


def _costs() -> Iterator[Feature]:
    def cost(name: str, care: str, rows: str, needs: set[str], months: int = 12) -> Feature:
        period = f"in the last {PERIODS[months]}"
        return Feature(
            name, period_label(f"cost of {care}", months), "amount", "cost", f"Cost of {care} {period}: {{n}}",
            exact_sum(f"CASE WHEN {rows} THEN cost END"), "charges", total=True,
            needs=frozenset({"cost", *needs}), lookback_months=months, absent=f"No cost of {care} {period}",
        )  # fmt: skip

    for months in (3, 6, 12):
        yield cost(f"cost_{months}m", "care", f"months <= {months}", set(), months)
    for setting, care in COSTS.items():
        feed = "prescriptions" if setting == "medicines" else setting
        yield cost(f"{setting}_cost_12m", care, f"setting = '{setting}'", {feed})
