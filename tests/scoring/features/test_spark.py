from datetime import timedelta
from string import Template

import pandas as pd
import pytest
import sqlglot

from scoring.codes.measures import shipped_measures
from scoring.features import source as source_module
from scoring.features.catalogue import build_catalogue
from scoring.features.look_backs import delay_sql
from scoring.features.outcomes import OUTCOMES, outcome_sql
from scoring.features.query import date_sql, features_sql, look_backs, placeholders
from scoring.features.source import FeatureSource
from scoring.features.vocabulary import read_slots
from scoring.pipeline.risks import back_fill
from scoring.records.load import load_records
from scoring.runs.coverage import Gap
from scoring.runs.run import live_run
from scoring.simulation.simulate import simulate
from tests.commands import listed, run
from tests.scoring.care_gaps.slow_rules import check_against_the_slow_rules
from tests.scoring.features.histories import INDEX
from tests.test_golden import AS_OF, GOLDEN


@pytest.fixture
def pyspark(monkeypatch):
    """The tests that use this stay in one file, so that they share one Java process."""
    # So short a run never repays the optimising compiler.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    return pytest.importorskip("pyspark", reason="the spark extra is not installed")


def test_every_definition_carries_over_to_spark():
    catalogue = build_catalogue(read_slots(None), shipped_measures().values())
    values = placeholders(look_backs(INDEX, 24), range(10)) | {"catchment": "'North'"}
    values |= delay_sql(
        [Gap(kind="hole", feed=feed, first=INDEX, last=INDEX) for feed in ("ed", "diagnoses")], 2
    )
    values |= dict.fromkeys(["first", "last", "end"], date_sql(INDEX))
    values |= dict.fromkeys(["gp_tied", "hospital_tied", "has_catchment"], "TRUE")
    for sql in [
        features_sql(catalogue.values(), catalogue),
        *(outcome_sql(each.events) for each in OUTCOMES.values()),
    ]:
        query = sqlglot.parse_one(Template(sql).substitute(values), read="duckdb")
        # sqlglot passes a function that it does not know straight through. Spark has this one.
        assert {function.name for function in query.find_all(sqlglot.exp.Anonymous)} <= {"bit_count"}
        query.sql("spark", unsupported_level=sqlglot.ErrorLevel.RAISE)


RECIPE = """
title = "Emergency admission"
cohort = ["in_care"]
outcome = { name = "acute_admissions" }
horizon_months = 12
open_cohort_months = 18

[model]
learner = "loglogistic"
offsets = ["practice"]
inputs = ["age", "sex", "use", "stays", "cost_12m", "charlson", "charlson_score", "medicines_12m", "smoking"]
"""


def test_scoring_on_spark_gives_duckdbs_model_figures_and_list(pyspark, tmp_path, monkeypatch):
    monkeypatch.setattr(source_module, "PEOPLE_PER_QUERY", 1200)
    monkeypatch.setattr(back_fill, "BACK_FILLED_MONTHS", 1)
    tables, duck, spark = (tmp_path / name for name in ("tables", "duckdb", "spark"))
    simulate(tables, patients=2000, end=INDEX)
    (tables / "recipes").mkdir()
    (tables / "recipes" / "ours.toml").write_text(RECIPE)
    for workspace in (duck, spark):
        result = run("score", tables, "--model", "ours", "--engine", workspace.name, workspace=workspace)
        assert result.code == 0, result.err

    context = pyspark.SparkContext.getOrCreate()
    settings, page = context.getConf(), context.uiWebUrl
    address, name = settings.get("spark.driver.bindAddress"), settings.get("spark.app.name")
    context.stop()
    assert (name, address, page) == ("riskboard", "127.0.0.1", None)
    assert live_run(spark).model("ours") == live_run(duck).model("ours")
    pd.testing.assert_frame_equal(listed(spark, "ours"), listed(duck, "ours"), check_exact=True)
    assert live_run(spark).table("ours", "groups").equals(live_run(duck).table("ours", "groups"))


def test_every_feature_and_outcome_is_exactly_the_same_on_spark(pyspark, tmp_path):
    """Spark's time goes on planning, not on people, so all the features are asked for in one query."""
    records = load_records(GOLDEN / "tables", tmp_path, AS_OF)
    duck, spark = FeatureSource(records), FeatureSource(records, "spark")
    index = AS_OF - timedelta(365)
    try:
        expected = duck.features(index, duck.catalogue)
        assert (expected.nunique() > 1).sum() > 300, "Equal columns of zeros would show little."
        pd.testing.assert_frame_equal(spark.features(index, duck.catalogue), expected, check_exact=True)
        for name in duck.outcomes:
            expected = duck.outcome(name, index, AS_OF)
            assert expected["value"].any(), name
            pd.testing.assert_frame_equal(spark.outcome(name, index, AS_OF), expected, check_exact=True)
        check_against_the_slow_rules(tmp_path / "gaps", "spark")
    finally:
        pyspark.SparkContext.getOrCreate().stop()
