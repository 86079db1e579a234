"""Tells a model's practices from another site's that happen to have the same ids."""

from scoring.features.source import FeatureSource
from scoring.models.model import Model


def practice_names(model: Model, source: FeatureSource) -> dict[str, str]:
    """For each practice that the model has an offset for, the name that these tables give it, if any."""
    levels = model.encodings["practice"].levels if "practice" in model.encodings else None
    named = source.records.con.sql("SELECT id, name FROM practices WHERE name <> id ORDER BY id").fetchall()
    return {practice: name for practice, name in named if practice in (levels or [])}


def without_namesakes(model: Model, source: FeatureSource) -> Model:
    """A local practice with a known id but another name becomes unseen, and takes the average offset."""
    there, here = model.provenance.get("practices", {}), practice_names(model, source)
    others = {each: f"{each} (elsewhere)" for each in there.keys() & here.keys() if there[each] != here[each]}
    if not others:
        return model
    model = model.model_copy(deep=True)
    encoding = model.encodings["practice"]
    encoding.levels = [others.get(level, level) for level in encoding.levels or []]
    for factor in (factor for term in model.terms for factor in term.factors if factor.input == "practice"):
        factor.level = others.get(factor.level, factor.level)
    return model
