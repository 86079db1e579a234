"""Stored trees against the library that grew them, and their contributions against Shapley's definition."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier

from scoring.learners.boosting import grow
from scoring.learners.fit import fit
from scoring.learners.questions import ladders
from scoring.models.spec import Input, Spec
from scoring.models.trees import Question, Trees
from tests.scoring.learners.cohorts import KINDS, outcomes, patients, true_log_odds


@pytest.mark.parametrize("direction", ["any", "increasing"])
def test_stored_trees_give_the_librarys_own_log_odds(direction, monkeypatch):
    frame, learners = patients(3000), []
    target, saving = outcomes(true_log_odds(frame)), CatBoostClassifier.save_model
    monkeypatch.setattr(
        CatBoostClassifier, "save_model", lambda own, *a, **k: learners.append(own) or saving(own, *a, **k)
    )
    inputs = [Input(name="visits", direction=direction), *(Input(name=n) for n in ("age", "sex", "bmi"))]
    asked = [each for e in inputs for each in ladders(e, frame, KINDS[e.name], target.row_weights)]
    trees = grow(asked, target, depth=4, count=40)
    theirs = learners[0].predict(np.array([each.rungs for each in asked]).T, "RawFormulaVal")
    np.testing.assert_allclose(trees.log_odds(frame), theirs, rtol=0, atol=1e-4)
    assert theirs.std() > 0.3


def test_a_code_that_was_never_seen_is_scored_like_its_neighbours():
    random = np.random.default_rng(0)
    number = random.choice(np.arange(100, 400, 2), 6000)
    frame = pd.DataFrame({"code": [f"C{each}" for each in number]})
    target = outcomes(np.where((number > 200) & (number < 260), 1.0, -2.0))
    trees = grow(ladders(Input(name="code"), frame, "category", target.row_weights), target, 3, count=100)
    unseen = trees.log_odds(pd.DataFrame({"code": ["C151", "C231", "C331"]}))
    np.testing.assert_allclose(unseen, [-2, 1, -2], atol=0.5)


def test_levels_are_ranked_by_their_effects_and_rare_ones_are_never_named():
    random = np.random.default_rng(0)
    effect = pd.Series({"a": 0.0, "b": -3, "c": 1, "d": -1, "e": -2, "f": 2, "rare": 0})
    frame = pd.DataFrame({"ward": [*random.choice(effect.index[:-1], 5000), *["rare"] * 6]})
    target = outcomes(frame["ward"].map(effect))
    guide = fit(Spec(learner="additive", inputs=["ward"]), frame, target, {"ward": "category"})
    ranked = ladders(Input(name="ward"), frame, "category", target.row_weights, guide)[-1]
    assert ["".join(each.levels) for each in ranked.questions] == ["edacf", "dacf", "acf", "cf", "f"]


def test_contributions_are_shapley_values_by_their_definition():
    random, names = np.random.default_rng(0), list("abcd")
    shares = dict(zip(names, [0.2, 0.5, 0.7, 0.05], strict=True))
    leaves = random.normal(size=16)
    questions = [Question(input=name, at_least=1, share=share) for name, share in shares.items()]
    trees = Trees(questions=questions, asked=[[0, 1, 2, 3]], leaves=[leaves.tolist()])
    frame = pd.DataFrame(random.choice([0, 1, np.nan], (30, 4)), columns=names)

    def expected(patient, known):
        chance = np.ones(1)
        for name in names:
            yes = patient[name] if name in known and pd.notna(patient[name]) else shares[name]
            chance = np.outer(chance, [1 - yes, yes]).ravel()
        return chance @ leaves

    by_definition = pd.DataFrame(0.0, frame.index, names)
    for row, patient in enumerate(frame.to_dict("records")):
        for order in permutations(names):
            steps = np.diff([expected(patient, order[:known]) for known in range(5)])
            by_definition.loc[row, list(order)] += steps / 24
    np.testing.assert_allclose(trees.contributions(frame), by_definition, atol=1e-9)
    np.testing.assert_allclose(trees.typical + by_definition.sum(axis=1), trees.log_odds(frame), atol=1e-9)
