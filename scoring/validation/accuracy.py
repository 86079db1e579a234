"""What a list gets right and wrong at one threshold."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from scoring.validation.discrimination import complete_pairs
from scoring.workspace.intervals import Estimate, wilson


class Accuracy(NamedTuple):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate


def accuracy(outcome: ArrayLike, listed: ArrayLike) -> Accuracy:
    """With Wilson's intervals. People with no outcome are left out."""
    case, flag = complete_pairs(outcome, listed)
    on = flag > 0
    tp, fp, fn, tn = (int(cell.sum()) for cell in (on & case, on & ~case, ~on & case, ~on & ~case))
    shares = (wilson(right, right + wrong) for right, wrong in ((tp, fn), (tn, fp), (tp, fp), (tn, fn)))
    return Accuracy(tp, fp, fn, tn, *(Estimate(*map(float, share)) for share in shares))
