"""Putting a model into a draft run: its files, and its entry in the manifest."""

from datetime import date
from typing import Literal

from scoring.errors import DamagedError
from scoring.fitting.recipe import Recipe
from scoring.fitting.results import Trained
from scoring.models.model import Model
from scoring.pipeline.models.fingerprints import model_hash, recipe_hash
from scoring.pipeline.models.select import stored_recipe
from scoring.runs.changed_networks import drop_changed_networks
from scoring.runs.draft import Draft
from scoring.runs.durable_files import carry_over
from scoring.runs.manifest import Development, ModelEntry
from scoring.runs.run import ANALYSES, Run, explaining_model
from scoring.runs.run_files import OF_ONE_RUN

COPIED = ("id", "title", "variant", "study", "description", "population", "paper", "limits", "outcome_key")
RECIPE_CHANGED = "Its recipe has changed since it was fitted. The change takes effect with --refit."
UNCONSTRAINED = (
    "It was fitted by an earlier release, in which more illness could lower a risk and related risks could "
    "disagree. Fitting it again mends both."
)


def add_fitted(
    draft: Draft,
    recipe: Recipe,
    model: Model,
    development: Development,
    origin: Literal["records", "table"],
    as_of: date,
) -> ModelEntry:
    draft.file("model.json", recipe.id).parent.mkdir(parents=True, exist_ok=True)
    draft.file("model.json", recipe.id).write_text(model.model_dump_json(), encoding="utf-8")
    draft.file("recipe.json", recipe.id).write_text(recipe.model_dump_json(), encoding="utf-8")
    return ModelEntry(
        **{name: getattr(recipe, name) for name in COPIED},
        origin=origin,
        as_of=as_of,
        development=development,
        horizon_months=recipe.horizon_months,
        audience=recipe.list,
        cutoff=recipe.cutoff,
        featured=recipe.featured,
        own_model=recipe.learner.own,
        purpose=recipe.purpose,
        cohort=recipe.cohort_flags,
        inputs=model.inputs,
        notices=list(development.notices),
        recipe_hash=recipe_hash(recipe),
        model_hash=_model_hash(draft, recipe.id, model),
    )


def _model_hash(draft: Draft, model_id: str, model: Model) -> str:
    """The model's hash. An unchanged model keeps its stored one, so that its trend continues."""
    fresh, live = model_hash(model), draft.built_on
    if live is None or model_id not in live.manifest.models or live.entry(model_id).model_hash == fresh:
        return fresh
    try:
        previous = live.model(model_id)
    except DamagedError:
        return fresh
    return live.entry(model_id).model_hash if previous and model_hash(previous) == fresh else fresh


def add_trained(draft: Draft, trained: Trained) -> ModelEntry:
    recipe = trained.recipe
    entry = add_fitted(draft, recipe, trained.model, trained.development, "records", draft.manifest.as_of)
    draft.file("analyses.json", entry.id).write_bytes(ANALYSES.dump_json(trained.analyses))
    return entry.updated(shown=recipe.shown)


def add_frozen(draft: Draft, model_id: str, recipe_now: Recipe | None) -> ModelEntry:
    """Carries the model over from the live run, with only the notices that still hold."""
    live = draft.built_on
    assert live
    for path in (live.folder / "models" / model_id).iterdir():
        if path.stem not in OF_ONE_RUN:
            carry_over(path, draft.file(path.name, model_id))
    drop_changed_networks(draft, model_id, live.manifest)
    entry = live.entry(model_id)
    entry = entry.updated(as_of=draft.manifest.as_of, notices=list(entry.development.notices))
    if recipe_now and recipe_hash(recipe_now) != recipe_hash(stored_recipe(live, model_id)):
        entry = entry.with_notice(RECIPE_CHANGED)
    elif recipe_now:
        entry = entry.updated(purpose=recipe_now.purpose, limits=recipe_now.limits)
    if entry.own_model and (model := explaining_model(live, model_id)) and not model.trained_on.definitions:
        entry = entry.with_notice(UNCONSTRAINED)
    return entry


def add_external(draft: Draft, live: Run) -> Draft:
    """Carries over the live run's scores files and ready-made tables, unchanged and with their own dates."""
    external = [entry for entry in live.manifest.models.values() if entry.origin != "records"]
    for entry in external:
        draft.share_files(live, entry.id)
        drop_changed_networks(draft, entry.id, live.manifest)
    hashes = {f"model {entry.id}": live.manifest.file_hashes[f"model {entry.id}"] for entry in external}
    return draft.with_models(external).with_manifest(file_hashes=draft.manifest.file_hashes | hashes)
