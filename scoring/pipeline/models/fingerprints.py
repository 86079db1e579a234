"""Hashes that tell whether two recipes, or two models, are the same.

Fields at their default are left out, so a release can add one without changing any hash. Hashes that an
older release stored are never compared with new ones: the stored file is hashed again instead.
"""

import hashlib
import json
from typing import Any

from scoring.fitting.recipe import Recipe
from scoring.models.model import Model

# These say how a model may be used, so a frozen model takes them from today's recipe without a refit.
TAKEN_AT_ONCE = {"purpose", "limits"}
NOT_READ_IN_SCORING = {"provenance", "details", "method", "covariance", "log_likelihood"}


def recipe_hash(recipe: Recipe) -> str:
    return _hashed(recipe.model_dump(mode="json", exclude_defaults=True, exclude=TAKEN_AT_ONCE))


def model_hash(model: Model) -> str:
    left_out: dict[str, Any] = dict.fromkeys(NOT_READ_IN_SCORING, True)
    left_out["additive"] = NOT_READ_IN_SCORING
    left_out = left_out | {"own": left_out, "bounds": {"__all__": {"model": left_out}}}
    return _hashed(model.model_dump(mode="json", exclude_defaults=True, exclude=left_out))


def _hashed(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
