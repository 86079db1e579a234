"""The learners against the libraries that an analyst would use, unpenalised so that answers agree."""

import numpy as np
import pandas as pd

from tests.benchmarks.measure import measure, report

THRESHOLDS = range(8, 17)


def new_zealand(people=320_000):
    """140 coefficients: the intercept, 20 measures, 60 conditions and 59 practice contrasts."""
    random = np.random.default_rng(11)
    columns = {f"measure_{n}": random.standard_normal(people, np.float32) for n in range(8)}
    columns |= {f"count_{n}": random.poisson(0.3 * (n + 1), people).astype(np.int16) for n in range(12)}
    columns |= {f"condition_{n}": random.random(people) < 0.15 / (1 + n / 4) for n in range(60)}
    practice = random.integers(0, 60, people)
    log_days = 10.5 + random.normal(0, 0.2, 60)[practice] + 1.1 * random.logistic(size=people)
    for name, values in columns.items():
        log_days -= values * random.uniform(0, 0.5 if name.startswith("condition") else 0.12)
    followed = random.uniform(180, 1700, people)
    frame = pd.DataFrame(columns).assign(
        practice=pd.Categorical.from_codes(practice, [f"P{n:02}" for n in range(60)])
    )
    return frame, np.minimum(np.exp(log_days), followed) + 0.5, np.exp(log_days) <= followed


def our_survival():
    import scoring.learners.loglogistic  # noqa: F401
    from scoring.learners.fit import Target, fit
    from scoring.models.spec import Spec

    frame, days, event = new_zealand()
    kinds = {name: {"m": "amount", "p": "category"}.get(name[0], "count") for name in frame}
    kinds |= {name: "flag" for name in frame if name.startswith("condition")}
    spec = Spec(learner="loglogistic", shrinkage="none", inputs=list(frame))
    return lambda: fit(spec, frame, Target(event, days, 182), kinds).log_likelihood


def lifelines_survival():
    from lifelines import LogLogisticAFTFitter

    frame, days, event = new_zealand()

    def work():
        table = pd.get_dummies(frame, drop_first=True).assign(days=days, event=event)
        return LogLogisticAFTFitter().fit(table, "days", "event").log_likelihood_

    return work


def indiana(people=1_270_000):
    random = np.random.default_rng(12)
    need = random.gamma(0.35, 2.0, people)
    visits = 1 + random.poisson(need)
    columns = {
        "age": random.integers(0, 95, people),
        "female": random.random(people) < 0.53,
        "visits": visits,
    }
    rates = [0.4, 0.28, 0.23, 0.17, 0.1, 0.08, 0.06, 0.04, 0.03, 0.01, 0.005, 0.6, 0.08]
    columns |= {
        f"share_{n}": (random.binomial(visits, rate) / visits).astype(np.float32)
        for n, rate in enumerate(rates)
    }
    later = random.poisson((0.3 + 1.6 * need) * random.gamma(2, 0.5, people) * (1 + 0.3 * columns["share_2"]))
    return pd.DataFrame(columns), later


def our_logistic():
    from scoring.learners.fit import Target, fit_many
    from scoring.models.spec import Spec

    frame, later = indiana()
    kinds = dict.fromkeys(frame, "share") | {"age": "amount", "female": "flag", "visits": "count"}
    forms = [
        {"name": "age", "form": "bands", "cuts": [5, 15, 25, 45, 65]},
        {"name": "visits", "form": "square"},
    ]
    spec = Spec(learner="logistic", shrinkage="none", inputs=[*forms, *frame.columns.drop(["age", "visits"])])
    return lambda: [
        m.log_likelihood for m in fit_many(spec, frame, [Target(later >= n) for n in THRESHOLDS], kinds)
    ]


def peer_logistic(library):
    """Each is warm-started where it can be. The log-likelihood, for the comparison, costs little."""
    from glum import GeneralizedLinearRegressor
    from scipy.special import log_expit
    from sklearn.linear_model import LogisticRegression
    from statsmodels.discrete.discrete_model import Logit

    frame, later = indiana()
    estimator = {
        "scikit-learn": LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8, warm_start=True),
        "glum": GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8),
    }.get(library)

    def work():
        bands = pd.get_dummies(np.digitize(frame["age"], [5, 15, 25, 45, 65]), drop_first=True)
        parts = [
            frame.drop(columns="age"),
            bands,
            frame["visits"] ** 2,
            np.ones((len(frame), int(not estimator))),
        ]
        design = np.column_stack([np.asarray(part, dtype=float) for part in parts])
        answers, params = [], None
        for threshold in THRESHOLDS:
            outcome = (later >= threshold).astype(float)
            if estimator:
                fitted = estimator.fit(design, outcome)
                log_odds = design @ np.ravel(fitted.coef_) + fitted.intercept_
            else:
                params = Logit(outcome, design, check_rank=False).fit(start_params=params, disp=False).params
                log_odds = design @ params
            answers.append(log_expit((2 * outcome - 1) * log_odds).sum())
        return answers

    return work


def main():
    print("Log-logistic fit, 320,000 x 140 with 60 practices")
    ours, peer = measure(our_survival), measure(lifelines_survival)
    report(ours, {"lifelines": peer})
    print(f"  Our log-likelihood less theirs: {ours.answer - peer.answer:+.4f}")
    assert -1e-3 < ours.answer - peer.answer < 2

    print("Nine Indiana fits, 1.27 million people")
    ours = measure(our_logistic)
    peers = {library: measure(peer_logistic, library) for library in ("scikit-learn", "glum", "statsmodels")}
    report(ours, peers)
    for peer in peers.values():
        np.testing.assert_allclose(ours.answer, peer.answer, atol=0.01)
