from datetime import timedelta
from string import Template

import pandas as pd
import pytest
import sqlglot

from scoring.features import source as source_module
from scoring.features.catalogue import build_catalogue
from scoring.features.outcomes import OUTCOMES, outcome_sql
from scoring.features.query import date_sql, features_sql, look_backs, placeholders
from scoring.features.source import FeatureSource
from scoring.features.vocabulary import read_slots
from scoring.records.load import load_records
from scoring.simulation.simulate import simulate
from tests.scoring.features.histories import INDEX


def test_every_definition_carries_over_to_spark():
    catalogue = build_catalogue(read_slots(None), frozenset())
    values = placeholders(look_backs(INDEX, 24), range(10)) | {"catchment": "'North'"}
    values |= dict.fromkeys(["first", "end"], date_sql(INDEX))
    values |= dict.fromkeys(["gp_tied", "hospital_tied", "has_catchment"], "TRUE")
    for sql in [features_sql(catalogue.values(), catalogue), *map(outcome_sql, OUTCOMES.values())]:
        query = sqlglot.parse_one(Template(sql).substitute(values), read="duckdb")
        # sqlglot passes a function that it does not know straight through. Spark has this one.
        assert {function.name for function in query.find_all(sqlglot.exp.Anonymous)} <= {"bit_count"}
        query.sql("spark", unsupported_level=sqlglot.ErrorLevel.RAISE)


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    pyspark = pytest.importorskip("pyspark", reason="the spark extra is not installed")
    folder = tmp_path_factory.mktemp("simulated")
    simulate(folder, patients=600, end=INDEX)
    records = load_records(folder, tmp_path_factory.mktemp("scratch"))
    yield FeatureSource(records), FeatureSource(records, "spark")
    pyspark.SparkContext.getOrCreate().stop()


def test_local_spark_stays_on_loopback_with_no_web_page(engines):
    from pyspark import SparkContext

    context = SparkContext.getOrCreate()
    assert context.getConf().get("spark.driver.bindAddress") == "127.0.0.1"
    assert context.uiWebUrl is None


def test_executors_are_handed_the_same_values_of_every_feature(engines, monkeypatch):
    monkeypatch.setattr(source_module, "PEOPLE_PER_QUERY", 400)
    duck, spark = engines
    index = duck.records.as_of - timedelta(365)
    expected, found = (list(each.map_features(index, duck.catalogue, pd.DataFrame.copy)) for each in engines)
    assert spark.spark and len(found) == 2
    for ours, theirs in zip(expected, found, strict=True):
        pd.testing.assert_frame_equal(theirs, ours, check_exact=True)


def test_an_open_cohort_and_its_outcomes_are_the_same(engines):
    end = engines[0].records.as_of
    entries = pd.DataFrame(
        {"person": range(500), "index_date": [end - timedelta(200 + n) for n in range(500)]}
    )
    expected, found = (each.features_at(entries, ["gp_visits_12m", "charlson"]) for each in engines)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    for name in ("acute_admissions_or_long_ed", "preventable_admissions", "cost"):
        expected, found = (each.outcome_at(name, entries, end) for each in engines)
        assert expected["value"].any()
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
