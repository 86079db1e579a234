import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from scoring.learners.fit import fit
from scoring.learners.odds_ratios import odds_ratios, univariable_odds_ratios
from scoring.learners.target import Target
from scoring.models.spec import Spec
from tests.scoring.learners.cohorts import INPUTS, KINDS, dense, outcomes, patients, true_log_odds

PLAIN = Spec(learner="logistic", inputs=INPUTS, shrinkage="none")


def test_at_each_limit_the_profile_likelihood_has_fallen_by_1_92():
    frame = patients(400)
    target, columns = outcomes(true_log_odds(frame)), dense(frame)
    best = sm.Logit(target.event, columns).fit(disp=False).llf
    for name, row in zip(
        columns.columns[1:], odds_ratios(PLAIN, frame, target, KINDS).itertuples(), strict=True
    ):
        for limit in (row.low, row.high):
            others, offset = columns.drop(columns=name), np.log(limit) * columns[name]
            held = sm.GLM(target.event, others, sm.families.Binomial(), offset)
            assert best - held.fit().llf == pytest.approx(1.9207, abs=1e-3)


def test_a_univariable_odds_ratio_is_the_cross_product_of_its_counts():
    frame = patients(3000)
    target = outcomes(true_log_odds(frame))
    (a, b), (c, d) = pd.crosstab(frame["diabetes"], target.event).to_numpy()
    row = univariable_odds_ratios(PLAIN, frame, target, KINDS).set_index("input").loc["diabetes"]
    assert (row["patients"], row["events"], row["odds_ratio"]) == pytest.approx((c + d, d, a * d / (b * c)))


def test_a_band_and_its_reference_count_only_those_known_to_be_in_them():
    frame = pd.DataFrame({"age": np.repeat([20, 60, 80, np.nan], [6, 40, 30, 20])})
    spec = Spec(learner="logistic", inputs=[{"name": "age", "form": "bands", "cuts": [50, 70]}])
    target = Target(np.arange(96) % 2 == 0)
    counts = odds_ratios(spec, frame, target, {}).filter(regex="patients|events").to_numpy().tolist()
    assert counts == [[40, 20, 6, 3], [30, 15, 6, 3], [20, 10, 76, 38]]
    assert [term.people for term in fit(spec, frame, target, {}).terms] == [6, 6, 20]


def test_a_band_with_no_events_has_an_upper_limit_only_unless_shrunk():
    frame = pd.DataFrame({"diabetes": np.arange(200) < 10})
    target = Target(np.arange(200) >= 150)
    row = odds_ratios(PLAIN.only(["diabetes"]), frame, target, KINDS).iloc[0]
    assert row["low"] == 0
    assert 0.3 < row["high"] < 1
    shrunk = odds_ratios(Spec(learner="logistic", inputs=["diabetes"]), frame, target, KINDS).iloc[0]
    assert 0 < shrunk["low"] < shrunk["odds_ratio"] < shrunk["high"] < 2
