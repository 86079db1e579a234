from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.features import cache
from scoring.features import source as source_module
from scoring.features.source import FeatureSource
from scoring.records.load import load_records
from scoring.simulation.simulate import simulate
from tests.scoring.features.histories import INDEX, diagnosis, patient, source_of, stay, visit
from tests.scoring.features.slow_features import CANCER, DEHYDRATION, HEART_FAILURE, METASTASIS, slow_features

# Days before the index date, crowded around the edges of the look-backs.
AGO = st.integers(-40, 800) | st.sampled_from([-1, 0, 1, 91, 92, 183, 184, 365, 366, 730, 731])
CODES = st.sampled_from([HEART_FAILURE, CANCER, METASTASIS, DEHYDRATION])
COSTS = st.integers(0, 500_000).map(lambda cents: cents / 100)


@st.composite
def histories(draw, name):
    visits = [
        visit(setting, INDEX - timedelta(ago), name, cost=draw(COSTS))
        for setting in ("gp", "ed")
        for ago in draw(st.lists(AGO, max_size=4, unique=True))
    ]
    stays, start = [], INDEX - timedelta(draw(AGO))
    for _ in range(draw(st.integers(0, 4))):
        end = start + timedelta(draw(st.integers(0, 20)))
        urgency = draw(st.sampled_from(["emergency", "planned", "day_case"]))
        icu_days = draw(st.integers(0, (end - start).days))
        stays.append(
            stay(
                start,
                end,
                urgency,
                patient_id=name,
                cost=draw(COSTS),
                icu_days=icu_days,
                diagnosis_1=draw(CODES),
            )
        )
        start = end + timedelta(draw(st.integers(2, 45)))
    diagnoses = [
        diagnosis(INDEX - timedelta(ago), draw(CODES), name) for ago in draw(st.lists(AGO, max_size=3))
    ]
    born = draw(
        st.dates(date(1925, 1, 1), date(2015, 1, 1)).filter(lambda day: (day.month, day.day) != (2, 29))
    )
    return born, visits, stays, diagnoses


NAMES = "ABCDEFGHIJKL"


# Each example loads its tables afresh, which makes shrinking too slow to be of use.
@settings(
    phases=[Phase.generate],
    max_examples=8,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(st.tuples(*map(histories, NAMES)), st.sampled_from([6, 12, 24]), st.randoms())
def test_features_agree_with_a_slow_obvious_version(tmp_path, people, history_months, random):
    encounters = [row for _, visits, stays, _ in people for row in visits + stays]
    random.shuffle(encounters)
    source = source_of(
        tmp_path,
        *encounters,
        patients=[patient(name, born) for name, (born, *_) in zip(NAMES, people, strict=True)],
        diagnoses=[row for *_, diagnoses in people for row in diagnoses],
    )
    names = list(slow_features(*people[0], INDEX, history_months))
    own_dates = [INDEX - timedelta(random.randint(0, 400)) for _ in people]
    entries = pd.DataFrame({"person": range(len(people)), "index_date": own_dates})
    for built, indexes in [
        (source.features(INDEX, names, history_months=history_months), [INDEX] * len(people)),
        (source.features_at(entries, names, history_months), own_dates),
    ]:
        for person, (history, index) in enumerate(zip(people, indexes, strict=True)):
            expected = slow_features(*history, index, history_months)
            expected = pd.Series(expected, dtype=float).to_dict()
            found = built.loc[person].astype(float).to_dict()
            assert found == pytest.approx(expected, rel=1e-6, abs=1e-3, nan_ok=True)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    simulate(folder, patients=1500, end=INDEX)
    return folder


@pytest.fixture(scope="module")
def source(tables, tmp_path_factory):
    return FeatureSource(load_records(tables, tmp_path_factory.mktemp("scratch")))


def test_nothing_after_the_index_date_changes_any_feature(source, tables, tmp_path):
    index = source.records.as_of - timedelta(500)
    cut = FeatureSource(load_records(tables, tmp_path, index))

    def by_id(built_from):
        ids = built_from.records.con.sql("SELECT person, patient_id FROM people").df().set_index("person")
        frame = built_from.features(index, source.catalogue)
        return frame.set_axis(ids.loc[frame.index, "patient_id"])

    whole = by_id(source)
    assert whole["in_hospital"].any()
    pd.testing.assert_frame_equal(by_id(cut), whole, check_exact=True)


def test_features_do_not_depend_on_who_else_is_in_the_batch(source, monkeypatch):
    index = source.records.as_of
    whole = source.features(index, source.catalogue).astype(object)
    monkeypatch.setattr(source_module, "PEOPLE_PER_QUERY", 800)
    batches = list(source.map_features(index, source.catalogue, lambda frame: frame.astype(object)))
    assert len(batches) == 2
    pd.testing.assert_frame_equal(pd.concat(batches), whole, check_exact=True)


def test_a_caller_cannot_spoil_the_cache_and_a_full_cache_still_answers(source, monkeypatch):
    index = source.records.as_of - timedelta(1)
    ages = source.features(index, ["age"])
    before = ages["age"].tolist()
    ages.iloc[:, 0] = 0
    monkeypatch.setattr(cache, "LIMIT_BYTES", 0)
    for _ in range(2):
        assert source.features(index, ["sex", "age"])["age"].tolist() == before


def test_every_feature_speaks_plain_words(source):
    for feature in source.catalogue.values():
        assert feature.label and feature.phrase
        assert "_" not in feature.label + feature.phrase + feature.absent + feature.never, feature.name
        assert feature.absent or feature.kind in ("amount", "category"), feature.name


def test_the_short_history_set_looks_back_six_months_at_most(source):
    assert {source.catalogue[name].lookback_months for name in source.expand(["short_history"])} == {6}


def test_an_unknown_input_is_named(source):
    with pytest.raises(InputError, match="shoe_size"):
        source.expand(["age", "shoe_size"])
