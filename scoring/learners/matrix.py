"""The design matrix: mostly-zero columns are held sparse, the rest dense."""

from collections.abc import Sequence

import numpy as np
import tabmat
from scipy import sparse

# Under this share of non-zero rows, a column's cross-products are quicker when it is held sparse.
SPARSE_BELOW = 0.1


class MatrixBuilder:
    """Takes one column at a time, so that a sparse column is never held whole for long."""

    def __init__(self, rows: int, most_columns: int) -> None:
        # Memory that is never written is never really taken.
        self.dense = np.empty((rows, most_columns), order="F")
        self.is_dense: list[bool] = []
        self.rows: list[np.ndarray] = []
        self.values: list[np.ndarray] = []

    def add(self, values: np.ndarray) -> None:
        present = values != 0
        dense = np.count_nonzero(present) >= SPARSE_BELOW * len(values)
        if dense:
            self.dense[:, sum(self.is_dense)] = values
        else:
            rows = np.flatnonzero(present)
            self.rows.append(rows.astype(np.int32))
            self.values.append(values[rows])
        self.is_dense.append(bool(dense))

    def build(self) -> tabmat.MatrixBase:
        is_dense = np.array(self.is_dense)
        dense = tabmat.DenseMatrix(self.dense[:, : is_dense.sum()])
        if is_dense.all():
            return dense
        starts = np.cumsum([0, *map(len, self.rows)], dtype=np.int32)
        shape = (len(self.dense), len(self.rows))
        thin = sparse.csc_matrix((np.concatenate(self.values), np.concatenate(self.rows), starts), shape)
        return tabmat.SplitMatrix(
            [dense, tabmat.SparseMatrix(thin)], [np.flatnonzero(is_dense), np.flatnonzero(~is_dense)]
        )


def matrix_of(columns: Sequence[np.ndarray]) -> tabmat.MatrixBase:
    """An intercept, then the given columns."""
    return tabmat.DenseMatrix(np.array([np.ones(len(columns[0])), *columns]).T)
