"""Each case is one patient's rows, and the visits or stays that they amount to."""

import pytest

from tests.scoring.factories import records_from, rows_of

HEADER = "patient_id,setting,start,end,encounter_id,hospital,urgency,cost,diagnosis_1"


def load(tmp_path, cases, as_of="2018-12-31", **tables):
    lines = [f"{name},{row}" + "," * (7 - row.count(",")) for name, rows in cases.items() for row in rows]
    return records_from(tmp_path, as_of, encounters="\n".join([HEADER, *lines]), **tables)


VISITS = {
    "one ED visit on three rows": (["ed,2018-03-01", "ed,2018-03-01,,1,A", "ed,2018-03-01,,2,A"], 1),
    "one ED visit updated past midnight": (["ed,2018-03-01 23:30,,1", "ed,2018-03-02 07:00,,1"], 1),
    "one ED visit from two feeds": (["ed,2018-03-01 09:00,2018-03-01 12:00,1", "ed,2018-03-01 09:10,,x"], 1),
    "one ED visit stamped at each step": (
        ["ed,2018-03-01 09:00", "ed,2018-03-01 09:40", "ed,2018-03-01 12:00"],
        1,
    ),
    "a return to the ED that evening": (
        ["ed,2018-03-01 09:00,2018-03-01 11:00,1", "ed,2018-03-01 19:00,,2"],
        2,
    ),
    "two EDs in a day": (["ed,2018-03-01,,,A", "ed,2018-03-01,,,B"], 2),
    "the ED two days running": (["ed,2018-03-01", "ed,2018-03-02"], 2),
    "two clinics in a day": (["outpatient,2018-03-01,,1", "outpatient,2018-03-01,,2"], 2),
    "a repeated row": (["gp,2018-03-01", "gp,2018-03-01"], 1),
    "an id reused for a course of visits": (["outpatient,2018-03-01,,1", "outpatient,2018-03-08,,1"], 2),
}
STAYS = {
    "one stay from two feeds": (
        [
            "inpatient,2018-03-01,2018-03-05,1,A,,900",
            "inpatient,2018-03-01 10:00,2018-03-05 15:00,x,A,emergency,900",
        ],
        [("2018-03-01", "2018-03-05", "emergency", "A", 900)],
    ),
    "a transfer between wards": (
        [
            "inpatient,2018-03-01,2018-03-03,1,A,emergency,100",
            "inpatient,2018-03-03,2018-03-09,2,A,planned,50",
        ],
        [("2018-03-01", "2018-03-09", "emergency", "A", 150)],
    ),
    "a night transfer between hospitals is no readmission": (
        [
            "inpatient,2018-03-01 08:00,2018-03-03 23:00,1,A,planned",
            "inpatient,2018-03-04 01:00,2018-03-09 10:00,2,B,emergency",
        ],
        [("2018-03-01", "2018-03-09", "planned", "B", None)],
    ),
    "a readmission next day": (
        ["inpatient,2018-03-01,2018-03-03,1,A,planned", "inpatient,2018-03-04,2018-03-05,2,A,emergency"],
        [
            ("2018-03-01", "2018-03-03", "planned", "A", None),
            ("2018-03-04", "2018-03-05", "emergency", "A", None),
        ],
    ),
    "unknown urgency is not planned": (
        ["inpatient,2018-03-01,2018-03-03", "inpatient,2018-03-03,2018-03-04,,,planned"],
        [("2018-03-01", "2018-03-04", None, None, None)],
    ),
    "an adjoining ED visit makes unknown urgency an emergency": (
        ["ed,2018-02-28", "inpatient,2018-03-01,2018-03-03"],
        [("2018-03-01", "2018-03-03", "emergency", None, None)],
    ),
    "an open stay shows nothing known only at discharge": (
        ["inpatient,2018-12-20,2019-01-04,1,A,emergency,5000,I50"],
        [("2018-12-20", None, "emergency", "A", None)],
    ),
    "a long stay is still open if no GP or ED visit has followed": (
        ["inpatient,2018-08-01,,1,A,emergency"],
        [("2018-08-01", None, "emergency", "A", None)],
    ),
    "a long stay with no end is over if a GP visit has followed": (
        ["inpatient,2018-08-01,,1,A,emergency", "gp,2018-09-01"],
        [("2018-08-01", "2018-08-01", "emergency", "A", None)],
    ),
    "an old stay with no end is not still open": (
        ["inpatient,2018-02-01,,1,A,planned"],
        [("2018-02-01", "2018-02-01", "planned", "A", None)],
    ),
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return load(
        tmp_path_factory.mktemp("cases"), {name: rows for name, (rows, _) in (VISITS | STAYS).items()}
    )


def of(case, table="contacts"):
    return f"FROM {table} JOIN people USING (person) WHERE patient_id = '{case}'"


@pytest.mark.parametrize("case", VISITS)
def test_visits(records, case):
    assert rows_of(records, f"SELECT count(*) {of(case)}") == [(VISITS[case][1],)]


@pytest.mark.parametrize("case", STAYS)
def test_stays(records, case):
    query = f"SELECT start_date, end_date, urgency, hospital, cost {of(case)} AND setting = 'inpatient'"
    assert rows_of(records, query) == STAYS[case][1]


def test_the_hospital_that_a_patient_was_transferred_from_is_remembered(records):
    assert rows_of(records, "SELECT day, hospital FROM transfers") == [("2018-03-03", "A")]


def test_a_stays_diagnoses_are_known_at_its_discharge(tmp_path):
    cases = {
        "a": [
            "inpatient,2018-03-01,2018-03-03,1,A,emergency,,I50",
            "inpatient,2018-03-03,2018-03-09,2",
            "gp,2018-04-01,,3",
        ],
        "b": ["inpatient,2018-12-20,2019-01-04,1,A,emergency,,I21"],
    }
    diagnoses = (
        "patient_id,date,code,encounter_id\na,2018-03-01,E11,1\na,2018-04-01,J44,3\na,2018-05-01,F32,\n"
        "b,2018-12-20,N17,1\n"
    )
    assert rows_of(
        load(tmp_path, cases, diagnoses=diagnoses), "SELECT code, day, setting, urgency FROM diagnoses"
    ) == [
        ("E11", "2018-03-09", "inpatient", "emergency"),
        ("F32", "2018-05-01", None, None),
        ("I50", "2018-03-09", "inpatient", "emergency"),
        ("J44", "2018-04-01", "gp", None),
    ]


def test_no_stay_is_open_in_a_feed_that_never_gives_ends(tmp_path):
    records = load(tmp_path, {"a": ["inpatient,2018-02-01", "inpatient,2018-12-01"]})
    assert rows_of(records, "SELECT end_date FROM contacts") == [("2018-02-01",), ("2018-12-01",)]


def test_missed_and_cancelled_appointments_are_not_visits(tmp_path):
    states = ["yes", "", "no", "DNA", "Cancelled"]
    rows = [
        {"patient_id": "a", "start": f"2018-01-0{i + 1}", "setting": "gp", "attended": s}
        for i, s in enumerate(states)
    ]
    records = records_from(tmp_path, "2018-12-31", encounters=rows)
    assert rows_of(records, "SELECT start_date FROM contacts") == [("2018-01-01",), ("2018-01-02",)]
    assert records.quality.tables[0].not_attended == 3


@pytest.mark.parametrize(
    "postcodes", ["postcode,latitude,longitude\n46202,39.78,-86.16\n47401,39.14,-86.51\n", []]
)
def test_miles_come_from_the_postcodes_table_or_else_zip_codes(tmp_path, postcodes):
    records = load(
        tmp_path,
        {"a": ["ed,2018-03-01,,,A"]},
        patients="patient_id,postcode\na,47401-1234\n",
        hospitals="id,postcode\nA,46202\n",
        postcodes=postcodes,
    )
    assert rows_of(records, "SELECT miles FROM contacts") == [(pytest.approx(48, abs=4),)]
