import numpy as np
import pandas as pd


def simulated_predictions(people=4000, seed=0, practices=8):
    """Risks that are true, for people spread at random over every kind of group."""
    rng = np.random.default_rng(seed)
    risk = 1 / (1 + np.exp(2.3 - 1.1 * rng.normal(size=people)))
    practice = rng.integers(0, practices, people)
    return pd.DataFrame(
        {
            "risk": risk,
            "outcome": (rng.random(people) < risk).astype(float),
            "last_year": rng.poisson(risk),
            "age": rng.integers(0, 95, people),
            "sex": rng.choice(["female", "male"], people),
            "deprivation": rng.integers(1, 6, people),
            "practice": [f"P{each}" for each in practice],
            "region": np.where(practice % 2, "North", "South"),
            "hospitals": [["H1", "H2"][:count] for count in rng.integers(0, 3, people)],
        }
    )
