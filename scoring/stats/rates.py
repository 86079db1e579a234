"""Intervals for a place's total use of care, and for how many of its people will be admitted."""

import numpy as np
from numpy.typing import ArrayLike

# The standard deviation allowed for one year's admissions differing from another's, for reasons that no
# patient's record shows. It is a judgement, as a site has too few years from which to estimate it.
YEAR_TO_YEAR = 0.04


def total_interval(total: np.ndarray, dispersion: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of a total whose variance is `dispersion` times its mean.

    It is the exact Poisson interval, of the total measured in units of its dispersion.
    """
    # These libraries are slow to load, and most pages need neither.
    from statsmodels.stats.rates import confint_poisson

    units = np.maximum(total, 0) / dispersion
    low, high = confint_poisson(units, 1 / np.asarray(dispersion), method="exact-c")
    return np.where(np.isnan(total), np.nan, low), high


def forecast_interval(
    expected: np.ndarray, dispersion: float, drift: float = YEAR_TO_YEAR
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% prediction interval of the number of people with an outcome, whose risks sum to `expected`.

    `dispersion` is the variance due to chance over the mean: a little under 1. `drift` is the standard
    deviation, as a share of `expected`, of what the model gets wrong about the year to come.
    """
    from scipy.stats import gamma

    mean = np.where(expected > 0, expected, np.nan)
    scale = (_chance_variance(mean, dispersion) + (drift * mean) ** 2) / mean
    low, high = gamma.interval(0.95, mean / scale, scale=scale)
    return np.floor(low), np.ceil(high)


def drift_after(observed: np.ndarray, expected: np.ndarray, dispersion: float) -> float:
    """The `drift` to allow after a check in which places had these outcomes.

    It is `YEAR_TO_YEAR`, widened by however much more than chance the places missed by.
    """
    known = ~np.isnan(observed + expected)
    observed, expected = observed[known], expected[known]
    if not expected.sum():
        return YEAR_TO_YEAR
    excess = ((observed - expected) ** 2 - _chance_variance(expected, dispersion)).sum() / (expected**2).sum()
    return float(np.sqrt(YEAR_TO_YEAR**2 + max(excess, 0)))


def _chance_variance(expected: np.ndarray, dispersion: float) -> np.ndarray:
    """Chance counts twice: in the year to come, and in the year from which the place's level was learnt."""
    return 2 * dispersion * expected
