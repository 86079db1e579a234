"""Features for one patient at a time, written to be obvious rather than fast."""

from datetime import timedelta

from scoring.dates import add_months

HEART_FAILURE, CANCER, METASTASIS, DEHYDRATION = "I50.0", "C50.9", "C78.0", "E86"


def slow_features(born, visits, stays, diagnoses, index, history_months):
    """`stays` are in order and apart. A stay's own diagnosis becomes known when it ends."""

    def within(day, months):
        return add_months(index, -months) < day <= index

    def nights(stay, months):
        last = min(stay["end"], index)
        if last == stay["start"]:
            return int(within(last, months) and stay["urgency"] != "day_case")
        mornings = (stay["start"] + timedelta(n + 1) for n in range((last - stay["start"]).days))
        return sum(within(morning, months) for morning in mornings)

    begun = [stay for stay in stays if stay["start"] <= index]
    ended = [stay for stay in stays if stay["end"] <= index]
    emergencies = [stay for stay in begun if stay["urgency"] == "emergency"]
    days = {setting: [v["start"] for v in visits if v["setting"] == setting] for setting in ("gp", "ed")}
    coded = [(d["date"], d["code"]) for d in diagnoses] + [(s["end"], s["diagnosis_1"]) for s in stays]
    codes = {code for day, code in coded if within(day, history_months)}
    gp_ago = [(index - day).days for day in days["gp"] if day <= index]
    ed_year = [day for day in days["ed"] if within(day, 12)]
    discharges = [s["end"] for s in ended if s["urgency"] != "day_case" and within(s["end"], 12)]

    found = {
        "age": index.year - born.year - ((index.month, index.day) < (born.month, born.day)),
        "days_since_gp": min(gp_ago, default=None),
        "days_since_discharge": min(((index - stay["end"]).days for stay in ended), default=None),
        "days_since_ed_12m": min(((index - day).days for day in ed_year), default=None),
        "gp_weighted": sum(0.5 ** ((index - d).days / 120) for d in days["gp"] if within(d, history_months)),
        "gp_months_12m": len({(index - day).days // 30.5 for day in days["gp"] if within(day, 12)}),
        "in_hospital": len(begun) > len(ended),
        "icu_days_12m": sum(stay["icu_days"] for stay in ended if within(stay["end"], 12)),
        "readmissions_12m": sum(
            within(stay["start"], 12) and any(0 < (stay["start"] - day).days <= 30 for day in discharges)
            for stay in emergencies
        ),
        "emergency_contacts_12m": len(ed_year)
        + sum(
            within(stay["start"], 12) and not any((stay["start"] - day).days in (0, 1) for day in ed_year)
            for stay in emergencies
        ),
        "condition_heart_failure": HEART_FAILURE in codes,
        "charlson_score": (HEART_FAILURE in codes) + (6 if METASTASIS in codes else 2 * (CANCER in codes)),
    }
    for months in (3, 6, 12):
        found |= {
            f"gp_visits_{months}m": sum(within(day, months) for day in days["gp"]),
            f"ed_visits_{months}m": sum(within(day, months) for day in days["ed"]),
            f"admissions_{months}m": sum(within(stay["start"], months) for stay in begun),
            f"emergency_admissions_{months}m": sum(within(stay["start"], months) for stay in emergencies),
            f"preventable_admissions_{months}m": sum(
                within(stay["start"], months) and stay in ended and stay["diagnosis_1"] == DEHYDRATION
                for stay in emergencies
            ),
            f"bed_days_{months}m": sum(nights(stay, months) for stay in begun),
            f"cost_{months}m": sum(v["cost"] for v in visits if within(v["start"], months))
            + sum(stay["cost"] for stay in ended if within(stay["end"], months)),
        }
    return found
