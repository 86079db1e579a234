"""The statistics that Riskboard works out itself for 300 practices, against the libraries that could."""

import numpy as np
import pandas as pd

from tests.benchmarks.measure import measure, report

HORIZON = 180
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
    assess(frame[:999], None)  # Loads the libraries.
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


def our_fits():
    from scoring.validation.calibration import log_odds
    from scoring.validation.group_calibration import intercept_and_slope
    from scoring.validation.sorted_groups import SortedGroups

    frame = scores().sort_values(["practice", "risk"], ascending=[True, False])
    groups = SortedGroups(frame["practice"].value_counts(sort=False).to_numpy())
    x, case = log_odds(frame["risk"].to_numpy()), frame["outcome"].to_numpy() > 0
    return lambda: np.column_stack(intercept_and_slope(groups, x, case, np.ones(len(x))))


def statsmodels_fits():
    from scoring.validation.calibration import calibration

    practices = [each for _, each in scores().groupby("practice", observed=True)]
    calibration(practices[0]["outcome"], practices[0]["risk"])  # Loads the library.
    fits = (calibration(each["outcome"], each["risk"]) for each in practices)
    return lambda: np.array([(fit.intercept, fit.slope) for fit in fits])


def followed_up():
    """Each person has one of ten cells in their practice, and may leave before the horizon."""
    random = np.random.default_rng(13)
    frame = scores().sort_values("practice")
    days = np.minimum(random.integers(1, 2000, len(frame)), HORIZON)
    event = frame["outcome"].to_numpy() > 0
    days[event] = random.integers(1, HORIZON, event.sum())
    outcome = np.where(event | (days == HORIZON), event, np.nan)
    return frame.assign(days=days, event=event, outcome=outcome, cell=np.arange(len(frame)) % 10)


def our_curves():
    from scoring.validation.follow_up import follow_up
    from scoring.validation.sorted_groups import SortedGroups

    frame = followed_up()
    groups = SortedGroups(frame["practice"].value_counts(sort=False).to_numpy())

    def work():
        followed, _ = follow_up(frame, HORIZON)
        tally = followed.tally(groups, frame["cell"].to_numpy(), np.eye(10))
        return (tally.observed / tally.people).ravel()

    return work


def lifelines_curves():
    from scoring.validation.follow_up import kaplan_meier_risk

    cells = [each for _, each in followed_up().groupby(["practice", "cell"], observed=True)]
    kaplan_meier_risk(cells[0]["days"], cells[0]["event"], HORIZON)  # Loads the library.
    return lambda: np.array([kaplan_meier_risk(each["days"], each["event"], HORIZON) for each in cells])


def first_interval(library):
    """What the first visit to a page waits for: the import as well as the arithmetic."""

    def work():
        if library == "statsmodels":
            from statsmodels.stats.proportion import proportion_confint

            return proportion_confint(20, 100, method="wilson")
        from scoring.stats.intervals import wilson

        _, low, high = wilson(20, 100)
        return low, high

    return work


def compare(title, mine, peer_name, theirs):
    print(title)
    report(mine, {peer_name: theirs})
    np.testing.assert_allclose(mine.answer, theirs.answer, atol=1e-6)


def main():
    everything = "Every statistic, for everyone and 300 practices, 1.3 million scores"
    compare(everything, measure(ours), "A loop on scikit-learn and statsmodels", measure(peer))
    compare("Calibration intercepts and slopes", measure(our_fits), "statsmodels", measure(statsmodels_fits))
    compare("3,000 Kaplan-Meier curves", measure(our_curves), "lifelines", measure(lifelines_curves))
    compare(
        "A first Wilson interval",
        measure(first_interval, "ours"),
        "statsmodels",
        measure(first_interval, "statsmodels"),
    )
