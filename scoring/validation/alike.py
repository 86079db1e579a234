"""People who are alike in all that the figures depend on, counted instead of listed.

Each person's small whole numbers are packed into one. With their group put in front, one plain sort
then lays out every group in order, and equal people side by side.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scoring.validation.groups import Grouping
from scoring.validation.segments import Segments

# A batch's arrays stay in the processor's cache.
BATCH_ROWS = 40_000
LEFT_OUT = -1


class Packed(NamedTuple):
    keys: np.ndarray
    widths: list[int]


class Batch(NamedTuple):
    """Whole groups. In each, a row for every distinct set of the packed numbers, in rising order."""

    labels: list[str]
    groups: Segments
    people: np.ndarray
    columns: list[np.ndarray]


def pack(columns: Sequence[np.ndarray], included: np.ndarray) -> Packed:
    keys = np.zeros(len(included), np.int64)
    widths = [int(column.max()).bit_length() for column in columns]
    for column, width in zip(columns, widths, strict=True):
        keys <<= width
        keys |= column
    keys[~included] = LEFT_OUT
    return Packed(keys, widths)


def batches(grouping: Grouping, packed: Packed) -> Iterator[Batch]:
    width = sum(packed.widths)
    assert len(grouping.labels) << width < 2**63, "Too many groups and distinct risks to number."
    keys, people = _counted(grouping, packed.keys, width)
    sizes = np.diff(np.searchsorted(keys, np.arange(len(grouping.labels) + 1, dtype=keys.dtype) << width))
    present = np.flatnonzero(sizes)
    whole = Segments(sizes[present])
    _, firsts = np.unique(whole.starts // BATCH_ROWS, return_index=True)
    for first, stop in zip(firsts, [*firsts[1:], len(whole)], strict=False):
        rows = slice(whole.starts[first], whole.ends[stop - 1])
        labels = [grouping.labels[code] for code in present[first:stop]]
        yield Batch(
            labels, Segments(whole.sizes[first:stop]), people[rows], _unpack(keys[rows], packed.widths)
        )


def _unpack(keys: np.ndarray, widths: list[int]) -> list[np.ndarray]:
    shifts, masks = (sum(widths) - np.cumsum(widths)).tolist(), [(1 << width) - 1 for width in widths]
    return [
        (keys >> at).astype(np.min_scalar_type(mask)) & mask for at, mask in zip(shifts, masks, strict=True)
    ]


def _counted(grouping: Grouping, keys: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    # Half the bits sort in half the time.
    kind: type[np.signedinteger] = np.int32 if len(grouping.labels) << width < 2**31 else np.int64
    keys = keys.astype(kind, copy=False).take(grouping.rows)
    keys |= np.left_shift(grouping.codes, width, dtype=kind)
    keys.sort()
    keys = keys[np.searchsorted(keys, LEFT_OUT, "right") :]
    starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
    return keys[starts], np.diff(starts, append=float(len(keys)))
