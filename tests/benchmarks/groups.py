"""AUC with its interval, and calibration, for 300 practices and 1.3 million scores."""

import numpy as np
import pandas as pd

from tests.benchmarks.measure import measure, report

FIGURES = [
    "auc",
    "auc_low",
    "auc_high",
    "brier",
    "observed_expected",
    "calibration_intercept",
    "calibration_slope",
]


def scores(people=1_300_000):
    random = np.random.default_rng(13)
    risk = 1 / (1 + np.exp(-random.normal(-3, 1.1, people)))
    sizes = random.gamma(4, size=300)
    codes = random.choice(300, people, p=sizes / sizes.sum())
    practice = pd.Categorical.from_codes(codes, [f"P{n:03}" for n in range(300)])
    return pd.DataFrame({"risk": risk, "outcome": (random.random(people) < risk) * 1.0, "practice": practice})


def ours():
    """Everything that a run stores: smooth curves and every cutoff's yield too, which the peer leaves out."""
    from scoring.validation.assess import assess

    frame = scores()
    return lambda: assess(frame, None)["groups"][FIGURES].to_numpy()


def peer_figures(outcome, risk):
    import statsmodels.api as sm
    from scipy.special import logit
    from scipy.stats import norm, rankdata
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve

    auc, case, ranks = roc_auc_score(outcome, risk), outcome == 1, rankdata(risk)
    of_cases = (ranks[case] - rankdata(risk[case])) / (~case).sum()
    of_controls = (ranks[~case] - rankdata(risk[~case])) / case.sum()
    margin = norm.ppf(0.975) * np.sqrt(sum(each.var(ddof=1) / len(each) for each in (of_cases, of_controls)))
    roc_curve(outcome, risk)
    calibration_curve(outcome, risk, n_bins=10, strategy="quantile")
    ones, log_odds = np.ones(len(risk)), logit(risk)
    intercept = sm.Logit(outcome, ones, offset=log_odds).fit(disp=False).params[0]
    slope = sm.Logit(outcome, np.column_stack([ones, log_odds])).fit(disp=False).params[1]
    return (
        auc,
        auc - margin,
        auc + margin,
        brier_score_loss(outcome, risk),
        outcome.sum() / risk.sum(),
        intercept,
        slope,
    )


def peer():
    frame = scores()
    peer_figures(frame["outcome"].to_numpy()[:999], frame["risk"].to_numpy()[:999])  # Loads the libraries.

    def work():
        groups = [frame, *(group for _, group in frame.groupby("practice", observed=True))]
        return np.array(
            [peer_figures(each["outcome"].to_numpy(), each["risk"].to_numpy()) for each in groups]
        )

    return work


def main():
    print("Everyone and 300 practices, 1.3 million scores")
    mine, theirs = measure(ours), measure(peer)
    report(mine, {"A loop on scikit-learn and statsmodels": theirs})
    np.testing.assert_allclose(mine.answer, theirs.answer, atol=1e-6)
