"""A published model written out, for its model card."""

from scoring.models.model import Equation, Model
from scoring.runs.run import Run


def has_trees(model: Model | None) -> bool:
    # Imported late, as most pages never load a model.
    from scoring.models.bounded import Bounded
    from scoring.models.ensemble import Ensemble

    own = model.own if isinstance(model, Bounded) else model
    return isinstance(own, Ensemble) and own.trees is not None


def equations(run: Run, model_id: str) -> list[Equation]:
    """Empty for scores that were computed elsewhere."""
    model = run.model(model_id)
    if model is None:
        return []
    return model.describe({name: info.label for name, info in run.wording(model_id).items()})
