"""Tells a model's practices from another site's that happen to have the same ids."""

from scoring.features.source import FeatureSource
from scoring.models.model import Model


def practice_names(model: Model, source: FeatureSource) -> dict[str, str]:
    """For each practice that the model has an offset for, the name that these tables give it, if any."""
    levels = model.encodings["practice"].levels if "practice" in model.encodings else None
    named = source.records.con.sql("SELECT id, name FROM practices WHERE name <> id ORDER BY id").fetchall()
    return {practice: name for practice, name in named if practice in (levels or [])}


def without_namesakes(model: Model, source: FeatureSource) -> Model:
    """A local practice with a known id but another name becomes unseen, and takes the average offset.

    It also shows that this is another place, whose "North" is not the model's.
    """
    there, here = model.provenance.get("practices", {}), practice_names(model, source)
    namesakes = {each for each in there.keys() & here.keys() if there[each] != here[each]}
    if not namesakes:
        return model
    model = model.model_copy(deep=True)
    for unit in model.offsets:
        encoding = model.encodings[unit]
        levels = encoding.levels or []
        others = {each: f"{each} (elsewhere)" for each in (namesakes if unit == "practice" else levels)}
        encoding.levels = [others.get(level, level) for level in levels]
        for factor in (factor for term in model.terms for factor in term.factors if factor.input == unit):
            factor.level = others.get(factor.level or "", factor.level)
    return model


def shared_unit_notices(model: Model, source: FeatureSource) -> list[str]:
    """Where nothing but an id says that a unit here is the model's own, the reader has to know."""
    there, here = model.provenance.get("practices", {}), practice_names(model, source)
    units = [unit for unit in model.offsets if unit in ("practice", "region")]
    shared = [
        unit
        for unit in units
        if any(
            not (level in there and level in here)
            for (level,) in source.records.con.sql(f"SELECT DISTINCT {unit} FROM people").fetchall()
            if level in (model.encodings[unit].levels or [])
        )
    ]
    if not shared:
        return []
    return [
        f"A {' or '.join(shared)} with the same id at both sites is taken to be the same one, and keeps its "
        "offset. If it is another, give it another id."
    ]
