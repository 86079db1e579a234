"""The input tables, declared once. The reader, the checks and the manual follow from this file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["id", "text", "code", "date", "number", "choice", "flag"]


def plain(name: str) -> str:
    """Headers and coded values match whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "text"
    required: bool = False
    vital: bool = False  # Blanking an unreadable value would mislead, so its row is set aside.
    aliases: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # Each value, and its other spellings.
    bounds: tuple[float, float] = (-1e15, 1e15)
    whole: bool = False
    amid_text: bool = False  # The number may have text around it, as in >90, or be missing altogether.

    @property
    def headers(self) -> list[str]:
        return [plain(name) for name in (self.name, *self.aliases.split())]

    @property
    def spellings(self) -> dict[str, str]:
        choices = YES_NO if self.kind == "flag" and not self.choices else self.choices
        return {plain(word): value for value, words in choices.items() for word in (value, *words.split())}


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    one_of: tuple[str, ...] = ()
    keeps_other_columns: bool = False


YES_NO = {"true": "yes y t 1", "false": "no n f 0"}
SEXES = {"female": "f woman", "male": "m man", "": "u o x other indeterminate nonbinary"}
SETTINGS = {
    "gp": "primary_care general_practice",
    "outpatient": "op outpatients",
    "ed": "er a&e emergency emergency_department emergency_room",
    "inpatient": "ip inpatients admission",
    "other": "",
}
URGENCIES = {
    "emergency": "acute unplanned urgent non_elective",
    "planned": "elective",
    "day_case": "",
    "maternity": "",
}
ATTENDANCE = {
    "true": YES_NO["true"] + " attended seen done complete completed finished fulfilled arrived in_progress"
    " admitted discharged triaged active ongoing",
    "false": YES_NO["false"] + " dna did_not_attend no_show missed cancelled canceled booked planned"
    " scheduled rescheduled not_attended was_not_brought cancelled_by_patient cancelled_by_hospital"
    " entered_in_error",
}
SYSTEMS = {
    "icd10": "icd10cm icd10am",
    "icd9": "icd9cm",
    "sks": "",
    "icpc1": "icpc",
    "icpc2": "",
    "read2": "read readv2",
    "ctv3": "read3 readv3 read_ctv3",
    "snomed": "snomedct sct",
    "local": "emis",
}
DRUG_SYSTEMS = {"atc": "", "dmd": "dm+d snomed snomedct sct", "bnf": "", "rxnorm": "rxcui", "ndc": ""}
DECEASED = {
    "true": YES_NO["true"] + " dead died deceased expired",
    "false": YES_NO["false"] + " alive living",
}
OPTED_OUT = {"true": YES_NO["true"] + " opted_out opt_out", "false": YES_NO["false"] + " opted_in"}
DIAGNOSIS_STATUSES = {
    "confirmed": "active current final definite verified recurrence relapse chronic",
    "suspected": "provisional differential unconfirmed possible probable query queried rule_out working",
    "refuted": "ruled_out excluded negated entered_in_error error deleted cancelled",
    "family": "family_history fh",
    "resolved": "inactive remission in_remission past",
}

# Other headers that can mean only this. One that merely looks like these stops the run: see unused.py.
DEATH_DATE_NAMES = "date_of_death dod deceased_date date_deceased date_died died_on death_datetime"
DECEASED_NAMES = "is_deceased deceased_flag death_flag dead is_dead vital_status"
OPT_OUT_NAMES = "opt_out opt_out_flag national_data_opt_out national_opt_out data_opt_out ndoo"
DISCHARGE_NAMES = "end_date discharge_date date_of_discharge discharge_datetime"
ATTENDED_NAMES = "status appointment_status attendance_status visit_status encounter_status"

# The columns that a number read `amid_text` brings with it.
AROUND_NUMBER = ("before_number", "after_number")

PATIENT_ID = Column("patient_id", "id", required=True)
DATE = Column("date", "date", required=True)
ENCOUNTER_ID = Column("encounter_id", "code")
COST = Column("cost", "number")
SYSTEM = Column("system", "choice", vital=True, choices=SYSTEMS, aliases="code_system diagnosis_system")
PERSONAL = (
    Column("birth_date", "date", aliases="date_of_birth dob"),
    Column("birth_year", "number", aliases="year_of_birth", bounds=(1880, 2200), whole=True),
    Column("sex", "choice", aliases="gender", choices=SEXES),
    *map(Column, ("name", "record_number", "phone", "practice", "usual_gp", "region")),
    Column("postcode", aliases="zip zip_code postal_code"),
    Column("deprivation", "number", bounds=(1, 5), whole=True),
    Column("ethnicity"),
    Column("death_date", "date", vital=True, aliases=DEATH_DATE_NAMES),
    Column("deceased", "flag", vital=True, choices=DECEASED, aliases=DECEASED_NAMES),
    Column("opted_out", "flag", vital=True, choices=OPTED_OUT, aliases=OPT_OUT_NAMES),
)
LOCATION = (Column("latitude", "number", bounds=(-90, 90)), Column("longitude", "number", bounds=(-180, 360)))
PLACE = (*map(Column, ("name", "region", "postcode")), Column("merged_into", "code"), *LOCATION)
PRACTICE = (*PLACE, Column("network", aliases="pcn primary_care_network"))
START = Column("start", "date", required=True, aliases="start_date")
END = Column("end", "date", vital=True, aliases="end_date")

ENCOUNTERS = Table(
    "encounters",
    (
        PATIENT_ID,
        START,
        Column("setting", "choice", required=True, choices=SETTINGS),
        ENCOUNTER_ID,
        Column("end", "date", vital=True, aliases=DISCHARGE_NAMES),
        Column("urgency", "choice", choices=URGENCIES, aliases="admission_method admission_type"),
        Column("attended", "flag", vital=True, choices=ATTENDANCE, aliases=ATTENDED_NAMES),
        Column("age", "number", bounds=(0, 125)),
        *map(Column, ("hospital", "specialty", "referral")),
        Column("icu_days", "number", bounds=(0, 3650)),
        Column("chief_complaint"),
        COST,
        SYSTEM,
        *PERSONAL,
    ),
)
TABLES = {
    table.name: table
    for table in (
        Table("patients", (PATIENT_ID, *PERSONAL), keeps_other_columns=True),
        ENCOUNTERS,
        Table(
            "diagnoses",
            (
                PATIENT_ID,
                DATE,
                Column("code", "code"),
                SYSTEM,
                Column("term", aliases="description code_description diagnosis_description code_term"),
                ENCOUNTER_ID,
                Column("primary", "flag"),
                Column("status", "choice", vital=True, choices=DIAGNOSIS_STATUSES),
            ),
            one_of=("code", "term"),
        ),
        Table(
            "prescriptions",
            (
                PATIENT_ID,
                DATE,
                Column("code", "code"),
                Column("system", "choice", choices=DRUG_SYSTEMS, aliases="code_system"),
                Column("name", aliases="drug_name term"),
                Column("long_term", "flag"),
                COST,
            ),
            one_of=("code", "name"),
        ),
        Table(
            "procedures",
            (
                PATIENT_ID,
                DATE,
                Column("kind", "choice", choices=dict.fromkeys(("cardiac", "pulmonary", "other"), "")),
                Column("code", "code", aliases="procedure_code"),
                Column("system", "code", aliases="code_system procedure_system"),
            ),
        ),
        Table(
            "observations",
            (
                PATIENT_ID,
                DATE,
                Column("name", aliases="test test_name term description"),
                Column("code", "code", aliases="test_code loinc loinc_code"),
                Column("system", "code", aliases="code_system"),
                Column("value", "number", required=True, aliases="result result_value", amid_text=True),
                Column("unit", aliases="units uom unit_of_measure result_unit result_units value_unit"),
                Column("comparator", aliases="operator"),
            ),
            one_of=("name", "code"),
        ),
        Table("registrations", (PATIENT_ID, Column("practice", required=True), START, END)),
        Table("former_ids", (PATIENT_ID, Column("former_id", "id", required=True))),
        Table("practices", (Column("id", "id", required=True, aliases="practice practice_id"), *PRACTICE)),
        Table("hospitals", (Column("id", "id", required=True, aliases="hospital hospital_id"), *PLACE)),
        Table("postcodes", (Column("postcode", required=True, aliases="id"), *LOCATION)),
    )
}
LABELS = tuple(map(Column, ("name", "practice", "region", "hospital")))
SCORES = Table(
    "scores",
    (
        PATIENT_ID,
        Column("risk", "number", required=True, aliases="risk_percent risk_percentage", bounds=(0, 100)),
        Column("outcome", "flag", vital=True),
        *LABELS,
    ),
    keeps_other_columns=True,
)
ENROLMENT_DATE_NAMES = "enrolled enrolled_on date_enrolled enrolment_date enrollment_date start start_date"
ENROLLED = Table(
    "enrolled", (PATIENT_ID, Column("date", "date", required=True, aliases=ENROLMENT_DATE_NAMES))
)

# The observations table's: BMI, smoking and alcohol; blood pressure and weight; and laboratory results.
OBSERVATION_FEEDS = ("observations", "examinations", "results")
FEEDS = (*SETTINGS, "diagnoses", "prescriptions", "procedures", *OBSERVATION_FEEDS)

MAX_COLUMNS = 2_000
MAX_ROW_BYTES = 1_000_000
MAX_TITLE_ROWS = 50
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_ZIP_BYTES = 20_000_000_000
MAX_ZIP_MEMBERS = 10_000
