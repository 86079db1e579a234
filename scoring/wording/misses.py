"""The warning that risks were too high or too low in testing, for a patient's page and the command line."""

from scoring.queries.calibration import Miss


def miss_warning(miss: Miss, subject: str) -> str:
    """`subject` says which risk is in doubt: "This", or "Some risks"."""
    predicted, observed = miss
    return (
        f"{subject} may be too {'high' if predicted > observed else 'low'}. In testing, where the model said "
        f"{_roughly(predicted)}, {_roughly(observed)} had the outcome."
    )


def _roughly(share: float) -> str:
    return "under 5%" if share == 0 else "over 95%" if share == 1 else f"about {share:.0%}"
