import numpy as np

from scoring.studies.indiana import at_fixed_sensitivity, fixed_sensitivity_row


def test_adjusted_ppv_counts_eight_visits_as_a_hit():
    visits = np.array([20, 8, 7, 16, 0, *[30] * 6, 0])
    row = fixed_sensitivity_row((visits >= 16) * 1.0, np.linspace(0.9, 0.1, len(visits)), visits)
    assert (row["Sensitivity"], row["Specificity"], row["PPV"], row["Adjusted PPV"]) == (0.25, 0.5, 0.5, 0.75)


def test_people_tied_at_the_threshold_are_listed_together():
    listed = at_fixed_sensitivity(np.array([1, 0, 1, 1, 1.0]), np.array([0.5, 0.5, 0.4, 0.3, 0.2]))
    assert listed.tolist() == [True, True, False, False, False]
