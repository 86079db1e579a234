import numpy as np
import pandas as pd
import pytest

from scoring.validation.drift import Profile, drift, profile


def inputs(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "visits": rng.poisson(3, 5000),
            "bmi": rng.normal(27, 4, 5000),
            "seen": rng.random(5000) < 0.95,
            "smoking": pd.Categorical(rng.choice(["never", "current"], 5000)),
        }
    )


@pytest.mark.parametrize(
    "change", [{}, {"visits": 0}, {"bmi": np.nan}, {"seen": False}, {"smoking": "a new code"}], ids=str
)
def test_only_the_input_that_changed_has_shifted(change):
    before = Profile.model_validate_json(profile(inputs(0)).model_dump_json())
    table = drift(before, profile(inputs(1).assign(**change), baseline=before))
    assert table["input"][table["shifted"]].tolist() == list(change)


def test_a_profile_keeps_no_rare_value():
    assert "rare" not in profile(pd.DataFrame({"ethnicity": ["common"] * 99 + ["rare"]})).model_dump_json()
