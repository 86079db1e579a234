from datetime import date

import pytest

import riskboard
from scoring.errors import InputError
from scoring.fitting.history import why_unavailable
from scoring.wording.reasons import may_lower, may_raise
from tests.scoring.features.histories import INDEX, expect, patient, source_of


def results(name, *dated):
    return [{"patient_id": "A", "date": day, "name": name, "value": value} for day, value in dated]


def test_latest_change_and_time_since_use_nothing_after_the_index_date(tmp_path):
    observations = [
        *results(
            "creatinine", ("2019-06-01", 70), ("2020-06-01", 80), ("2020-12-21", 110), ("2021-01-01", 300)
        ),
        *results("creatinine", ("2020-12-30", "see note")),
        *results("sodium", ("2018-12-31", 130), ("2019-01-01", 140)),
        *results("potassium", ("2018-12-31", 5)),
        *results("tsh", ("2020-06-01", 2), ("2020-12-31", "<0.5")),
    ]
    source = source_of(tmp_path, observations=observations)
    expect(source, creatinine=110, creatinine_change=30, days_since_creatinine=10)
    expect(source, sodium=140, sodium_change=None, potassium=None, days_since_potassium=None)
    expect(source, tsh=0.5, tsh_change=None, days_since_tsh=0)
    assert source.families["results"] == ["egfr", "creatinine", "sodium", "potassium", "tsh"]


def test_a_missing_result_is_never_a_reason_and_no_result_reassures(tmp_path):
    catalogue = source_of(tmp_path).catalogue
    for name in ("egfr", "egfr_change", "days_since_egfr"):
        assert may_raise(name, catalogue[name], 30.0)
        assert not may_raise(name, catalogue[name], float("nan"))
        assert not any(may_lower(name, catalogue[name], value) for value in (30.0, float("nan")))


def test_a_sites_column_counts_only_from_its_date(tmp_path):
    columns = [("yes", "2020-12-31"), ("Y", "2021-01-01"), ("yes", ""), ("no", "")]
    people = [
        patient(name, **{"Care home": value, "care_home_since": since})
        for name, (value, since) in zip("ABCD", columns, strict=True)
    ]
    source = source_of(tmp_path, patients=people)
    assert source.features(INDEX, ["care_home"]).care_home.tolist()[:4] == [True, False, False, False]
    assert source.features(date(2021, 12, 31), ["care_home"]).care_home.tolist()[:4] == [
        True,
        True,
        True,
        False,
    ]
    assert why_unavailable(source, "care_home", INDEX) is None


def test_an_undated_column_is_no_input_unless_it_never_changes(tmp_path):
    people = [patient(care_home="yes", language="Welsh", birth_weight="3.5")]
    source = source_of(
        tmp_path, patients=people, settings='unchanging_columns = ["Language", "birth_weight"]'
    )
    expect(source, care_home=None, language="welsh", birth_weight=3.5)
    assert "only today's values" in why_unavailable(source, "care_home", INDEX)
    assert why_unavailable(source, "language", INDEX) is None
    assert "language" not in source.families["everything"]


def test_a_column_that_is_cleared_at_death_is_no_input(tmp_path):
    people = [patient(f"L{n}", language="Welsh", death_date=None) for n in range(30)]
    people += [patient(f"D{n}", death_date="2021-06-01") for n in range(30)]
    source = source_of(tmp_path, patients=people, settings='unchanging_columns = ["language"]')
    assert why_unavailable(source, "language", INDEX)


def test_a_date_that_could_be_read_two_ways_is_refused(tmp_path):
    with pytest.raises(InputError, match="care_home_since has a value that is not a date"):
        source_of(tmp_path, patients=[patient(care_home="yes", care_home_since="03/04/2020")])


def test_the_list_of_inputs_has_a_sites_own_columns_as_a_recipe_names_them(tmp_path):
    people = [patient(care_home="yes", care_home_since="2020-01-01", bmi="9", language="Welsh")]
    source_of(tmp_path, patients=people, settings='unchanging_columns = ["bmi"]')
    [tables] = {path.parent for path in tmp_path.rglob("riskboard.toml")}
    listed = riskboard.inputs(tables).set_index("name").fillna("")
    own = listed[listed.family == "site_columns"]
    assert own[["type", "kind", "needs"]].T.to_dict("list") == {
        "care_home": ["flag", "flag", ""],
        "site_bmi": ["input", "amount", ""],
        "language": ["input", "category", "site_column_dates"],
    }
    assert listed.type["site_columns"] == "family"
    (tmp_path / "empty").mkdir()
    assert riskboard.inputs(tmp_path / "empty").equals(riskboard.inputs())
