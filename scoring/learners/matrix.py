"""The design matrix: mostly-zero columns are held sparse, the rest dense.

tabmat does the sparse cross-products. Its dense ones are slower than BLAS's, and their last bits
depend on thread timing, so that the same data would not always give the same model.
"""

from collections.abc import Sequence

import numpy as np
import tabmat
from scipy import sparse

# Under this share of non-zero rows, a column's cross-products are quicker when it is held sparse.
SPARSE_BELOW = 0.15
# A block of this many numbers stays in the processor's cache.
BLOCK_CELLS = 250_000


class Matrix:
    def __init__(self, dense: np.ndarray, thin: sparse.csc_matrix, is_dense: np.ndarray) -> None:
        self.dense, self.thin = dense, thin
        self.shape = (len(dense), len(is_dense))
        self.dense_at, self.thin_at = np.flatnonzero(is_dense), np.flatnonzero(~is_dense)
        size = BLOCK_CELLS // dense.shape[1]
        self.blocks = [slice(start, start + size) for start in range(0, len(dense), size)]
        if len(self.thin_at):
            self.tabmat = tabmat.SparseMatrix(thin)
            self.thin_blocks = [self.tabmat.array_csr[rows].T for rows in self.blocks]

    def matvec(self, params: np.ndarray) -> np.ndarray:
        product = self.dense @ params[self.dense_at]
        if len(self.thin_at):
            product += self.thin @ params[self.thin_at]
        return product

    def transpose_matvec(self, by_row: np.ndarray) -> np.ndarray:
        product = np.empty(self.shape[1])
        product[self.dense_at] = by_row @ self.dense
        if len(self.thin_at):
            product[self.thin_at] = self.thin.T @ by_row
        return product

    def sandwich(self, weights: np.ndarray) -> np.ndarray:
        """The transpose, times the weights, times the matrix."""
        roots = np.sqrt(weights)[:, None]
        dense = np.zeros((len(self.dense_at),) * 2)
        mixed = np.zeros((len(self.thin_at), len(self.dense_at)))
        for number, rows in enumerate(self.blocks):
            block = self.dense[rows] * roots[rows]
            dense += block.T @ block
            if len(self.thin_at):
                mixed += self.thin_blocks[number] @ np.multiply(block, roots[rows], order="C")
        product = np.empty((self.shape[1],) * 2)
        product[np.ix_(self.dense_at, self.dense_at)] = dense
        if len(self.thin_at):
            product[np.ix_(self.thin_at, self.thin_at)] = self.tabmat.sandwich(weights)
            product[np.ix_(self.thin_at, self.dense_at)] = mixed
            product[np.ix_(self.dense_at, self.thin_at)] = mixed.T
        return product


class MatrixBuilder:
    """Starts with the intercept and takes a column at a time, so no sparse column is held whole for long."""

    def __init__(self, rows: int, most_columns: int) -> None:
        # Memory that is never written is never really taken.
        self.dense = np.empty((rows, most_columns + 1), order="F")
        self.dense[:, 0] = 1
        self.is_dense = [True]
        self.rows = [np.empty(0, dtype=np.int32)]
        self.values = [np.empty(0)]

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

    def build(self) -> Matrix:
        starts = np.cumsum([len(rows) for rows in self.rows], dtype=np.int32)
        shape = (len(self.dense), len(starts) - 1)
        thin = sparse.csc_matrix((np.concatenate(self.values), np.concatenate(self.rows), starts), shape)
        return Matrix(self.dense[:, : sum(self.is_dense)], thin, np.array(self.is_dense))


def matrix_of(columns: Sequence[np.ndarray]) -> Matrix:
    """An intercept, then the given columns."""
    builder = MatrixBuilder(len(columns[0]), len(columns))
    for column in columns:
        builder.add(column)
    return builder.build()
