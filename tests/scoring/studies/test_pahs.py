import numpy as np
import pytest

from scoring.studies.pahs import PERCENTILES, percentile_rows

# The paper's Table 2 for Denmark, by percentile: each figure, then its interval.
PEOPLE, ADMITTED = 112_026, 11_748
TABLE = {
    "Sensitivity": [
        (0.978, 0.975, 0.98), (0.945, 0.94, 0.949), (0.848, 0.842, 0.855), (0.628, 0.619, 0.637),
        (0.298, 0.29, 0.307), (0.154, 0.148, 0.161), (0.049, 0.045, 0.053),
    ],
    "Specificity": [
        (0.109, 0.107, 0.111), (0.273, 0.27, 0.276), (0.541, 0.538, 0.544), (0.794, 0.792, 0.797),
        (0.923, 0.922, 0.925), (0.962, 0.961, 0.963), (0.995, 0.994, 0.995),
    ],
    "PPV": [
        (0.114, 0.112, 0.116), (0.132, 0.13, 0.134), (0.178, 0.175, 0.181), (0.263, 0.258, 0.268),
        (0.313, 0.304, 0.321), (0.324, 0.312, 0.336), (0.517, 0.488, 0.546),
    ],
    "NPV": [
        (0.977, 0.974, 0.979), (0.977, 0.975, 0.978), (0.968, 0.967, 0.97), (0.948, 0.946, 0.949),
        (0.918, 0.917, 0.92), (0.907, 0.905, 0.908), (0.899, 0.898, 0.901),
    ],
}  # fmt: skip


def test_a_cohort_rebuilt_from_the_sensitivities_gives_the_papers_predictive_values():
    outcome = np.zeros(PEOPLE)
    starts = [0, *(PEOPLE * percentile // 100 for percentile in PERCENTILES)]
    admitted_above = [ADMITTED, *(round(ADMITTED * each[0]) for each in TABLE["Sensitivity"]), 0]
    for start, admitted in zip(starts, -np.diff(admitted_above), strict=True):
        outcome[start : start + admitted] = 1
    rows = percentile_rows(outcome, np.arange(PEOPLE) / PEOPLE)
    for name, published in TABLE.items():
        ours = [(row[name], row[f"{name} low"], row[f"{name} high"]) for row in rows]
        assert np.array(ours) == pytest.approx(np.array(published), abs=0.005), name
