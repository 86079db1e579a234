"""LightGBM, sensibly set, as the rival to Riskboard's own models."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

SETTINGS = {
    "n_estimators": 600,
    "learning_rate": 0.02,
    "num_leaves": 31,
    "min_child_samples": 50,
    "colsample_bytree": 0.3,
    "subsample": 0.8,
    "subsample_freq": 1,
    "reg_lambda": 20,
    "random_state": 0,
    "n_jobs": 1,
    "verbose": -1,
}


def in_folds(inputs, outcome, fold):
    frame, risks = _as_lightgbm_reads(inputs), np.empty(len(inputs))
    for number in np.unique(fold):
        held = fold == number
        risks[held] = _risks(frame[~held], outcome[~held], frame[held])
    return risks


def on_later_rows(inputs, outcome, later):
    frame = _as_lightgbm_reads(pd.concat([inputs, later]))
    return _risks(frame[: len(inputs)], outcome, frame[len(inputs) :])


def _risks(inputs, outcome, unseen):
    return LGBMClassifier(**SETTINGS).fit(inputs, outcome).predict_proba(unseen)[:, 1]


def _as_lightgbm_reads(inputs):
    columns = (each.astype(float if each.dtype.kind in "biuf" else "category") for _, each in inputs.items())
    return pd.DataFrame({f"x{number}": each.values for number, each in enumerate(columns)})
