"""`score` carries evaluations over from run to run, and brings those of review actions up to date."""

from collections.abc import Iterator

from scoring.dates import add_months
from scoring.evaluation.enrolments import Programme
from scoring.evaluation.shams import after_a_first_emergency, random_third
from scoring.pipeline.former_ids import Merged
from scoring.pipeline.people import People
from scoring.pipeline.programmes.known import earlier_risks, identities, review_programme
from scoring.pipeline.programmes.stored import write_evaluations
from scoring.progress import say, step
from scoring.runs.draft import Draft
from scoring.runs.evaluations import Evaluation, evaluations_of
from scoring.runs.run import Run
from scoring.state.review_events import CARE_PLAN, first_actions

# Matching is slow beside a night's other work, and an evaluation changes little in less time than this.
DAYS_BETWEEN = 28
# The pages could show nothing about fewer people.
FEWEST_ENROLLED = 10
EXAMPLE = "Example: a programme that does nothing"


def refresh_evaluations(
    draft: Draft, people: People, previous: Run | None, merged: Merged, with_example: bool
) -> None:
    same_kind = previous and previous.manifest.simulated == draft.manifest.simulated
    evaluations = evaluations_of(previous) if previous and same_kind else {}
    due = dict(_due(draft, evaluations))
    if with_example:
        due[EXAMPLE] = _example(people)
    for name, programme in due.items():
        # statsmodels is slow to import, and most runs have nothing to evaluate.
        from scoring.evaluation.compare import CannotEvaluate, compare

        try:
            with step(f"Evaluating “{name}”"):
                known = identities(draft.workspace, programme, merged)
                evaluation = compare(
                    people.source, programme, known, earlier_risks(previous, programme, people)
                )
            evaluations[name] = evaluation.updated(name=name)
        except CannotEvaluate as reason:
            say(str(reason))
    write_evaluations(draft, evaluations)


def _due(draft: Draft, evaluations: dict[str, Evaluation]) -> Iterator[tuple[str, Programme]]:
    """Care plans, and each other action whose evaluation someone has published."""
    actions = {name: each.action for name, each in evaluations.items() if each.action}
    if CARE_PLAN not in [*actions.values(), *evaluations]:
        actions[CARE_PLAN] = CARE_PLAN
    recorded, as_of = first_actions(draft.workspace), draft.manifest.as_of
    for name, action in actions.items():
        is_recent = name in evaluations and (as_of - evaluations[name].as_of).days < DAYS_BETWEEN
        followed = sum(day < as_of for day in recorded.get(action, {}).values())
        if followed >= FEWEST_ENROLLED and not is_recent:
            yield name, review_programme(draft.workspace, action)


def _example(people: People) -> Programme:
    as_of = people.source.records.as_of
    home = after_a_first_emergency(people.source, add_months(as_of, -24), add_months(as_of, -12))
    return Programme(EXAMPLE, random_third(home, seed=0))
