"""Riskboard's own models beside LightGBM and the papers' recipes, on the same people in the same folds.

    python -m tests.benchmarks.accuracy DATA [meps] [mayo] [diabetes] [demo]

DATA is the folder that holds meps-2017-2018, mayo-nafld and diabetes-130.
"""

import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from scoring.features.source import FeatureSource
from scoring.fitting.folds import stratified_folds
from scoring.fitting.nesting import develop_in_agreement
from scoring.fitting.outcomes import target_of
from scoring.fitting.recipe_files import load_recipes
from scoring.fitting.results import Refused
from scoring.fitting.table import train_table
from scoring.reading.scores import read_input_table
from scoring.records.load import load_records
from scoring.validation.calibration import calibration
from scoring.validation.discrimination import paired_auc
from tests.benchmarks import boosting_peer, populations

# Our models that MEPS can test, and the papers' recipes for the same outcomes.
RIVALS = {
    "emergency-admission": ["nz-admission", "gelre-admission"],
    "any-admission": ["casemix-admission"],
    "frequent-ed": ["gelre-ed"],
    "frequent-outpatient": ["gelre-outpatient"],
    "high-cost": ["casemix-cost"],
}
COLUMNS = "Model | Rows | Events | Ours | Rival | Difference (95% interval) | Slope | O/E"


def fitted_on(tables, as_of, ids):
    recipes = load_recipes()
    with TemporaryDirectory() as scratch:
        source = FeatureSource(load_records(tables, Path(scratch), as_of))
        for result in list(develop_in_agreement([recipes[each] for each in ids], source)):
            if isinstance(result, Refused):
                print(f"{result.recipe.id} was refused: {result.reason}")
            else:
                yield result


def lightgbm_risks(fitted):
    """From all the inputs that our learner was offered, in our folds or from our earlier index date."""
    names, validation = fitted.plan.spec.names, fitted.validation
    inputs = validation.tested.inputs(names)
    if (earlier := validation.earlier) is not None:
        then = target_of(fitted.plan.recipe, earlier).happened
        return boosting_peer.on_later_rows(earlier.inputs(names), then, inputs)
    fold = validation.held_out.fold[inputs.index].to_numpy()
    return boosting_peer.in_folds(inputs, fitted.target.happened, fold)


def print_row(name, predictions, rival):
    outcome, risk = predictions["outcome"], predictions["risk"]
    test = paired_auc(outcome, risk, rival)
    print(
        f"{name} | {len(risk):,} | {outcome.sum():,.0f} | {test.auc:.4f} | {test.other_auc:.4f} | "
        f"{test.difference:.3f} ({test.low:.3f} to {test.high:.3f}) | "
        f"{calibration(outcome, risk).slope:.3f} | {outcome.sum() / risk.sum():.2f}",
        flush=True,
    )


def own_models(tables, as_of, ids, rivals=()):
    """Each of our models against LightGBM, then against its rivals; and their calibration at the very top."""
    predictions = {}
    for fitted in fitted_on(tables, as_of, [*ids, *(paper for each in rivals for paper in RIVALS[each])]):
        predictions[name := fitted.plan.recipe.id] = ours = fitted.validation.predictions
        if name in ids:
            print_row(f"{name} against LightGBM", ours, lightgbm_risks(fitted))
    for name in rivals:
        for paper in RIVALS[name]:
            both = predictions[name].join(predictions[paper]["risk"].rename("rival"), how="inner")
            print_row(f"{name} against {paper}", both, both["rival"])
    print_top([predictions[name] for name in ids])


def print_top(predictions):
    top = pd.concat(each[each["risk"] >= each["risk"].quantile(0.99)] for each in predictions)
    print(f"In the top 1%, pooled: {top['outcome'].sum():.0f} observed, {top['risk'].sum():.1f} expected")


def meps(data):
    own_models(data / "meps-2017-2018", date(2018, 12, 31), [*RIVALS, "readmission-30"], RIVALS)


def mayo(data):
    for year in (2013, 2014, 2015):
        own_models(data / "mayo-nafld", date(year, 12, 31), ["mortality"])


def diabetes(data):
    """`score-table` on the file as it is. LightGBM takes its text as sorted numbers, which suits it best."""
    path = data / "diabetes-130" / "stays.csv.gz"
    trained = train_table("table", read_input_table(path, "outcome"))
    stays = pd.read_csv(path, low_memory=False, keep_default_na=False)
    assert np.array_equal(stays["outcome"], trained.predictions["outcome"])
    outcome = stays.pop("outcome").to_numpy()
    del stays["patient_id"]
    for name in stays.select_dtypes(object):
        stays[name] = pd.factorize(stays[name], sort=True)[0]
    patient = pd.factorize(trained.predictions["patient_id"], sort=True)[0]
    rival = boosting_peer.in_folds(stays, outcome, stratified_folds(outcome > 0, groups=patient))
    print_row("score-table against LightGBM", trained.predictions, rival)


def demo(_):
    """Simulated people say nothing about accuracy, so only calibration is measured."""
    own = [name for name, recipe in load_recipes().items() if recipe.learner.own]
    fitted = fitted_on(populations.tables(50_000), populations.END, own)
    predictions = {each.plan.recipe.id: each.validation.predictions for each in fitted}
    print_top(predictions.values())
    high = predictions["emergency-admission"].query("risk > 0.5")
    print(f"Emergency risks over 50%: {high['risk'].mean():.1%} predicted, {high['outcome'].mean():.1%} seen")


if __name__ == "__main__":
    for measure in (meps, mayo, diabetes, demo):
        if measure.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n{measure.__name__}\n{COLUMNS}")
            measure(Path(sys.argv[1]))
