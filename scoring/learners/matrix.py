"""The design matrix: mostly-zero columns are held sparse, the rest dense, and practices as one code a row.

tabmat does the sparse cross-products. Its dense ones are slower than BLAS's, and their last bits
depend on thread timing, so that the same data would not always give the same model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoring.learners.information import Blocks
from scoring.models.column import SPARSE_BELOW, Column

# With fewer columns than this, holding some sparse saves less than importing tabmat costs.
FEWEST_FOR_SPARSE = 32
# A block of this many numbers stays in the processor's cache.
BLOCK_CELLS = 250_000

# A column's non-zero rows, and their values.
Sparse = tuple[np.ndarray, np.ndarray]


class Units(NamedTuple):
    """Adjacent indicator columns of which each row has at most one, such as its practice."""

    first_column: int
    columns: int
    # Each row's column among them, or `columns` for a row that has none.
    of_row: np.ndarray


NO_UNITS = Units(0, 0, np.empty(0, np.intp))


class Matrix:
    def __init__(self, dense: np.ndarray, thin: list[Sparse], is_dense: np.ndarray, units: Units) -> None:
        """`is_dense` has an entry for each column that is not a unit's."""
        self.dense, self.is_dense, self.units = dense, is_dense, units
        self.shape = (len(dense), len(is_dense) + units.columns)
        self.unit_at = units.first_column + np.arange(units.columns)
        self.shared_at = np.delete(np.arange(self.shape[1]), self.unit_at)
        self.dense_at, self.thin_at = self.shared_at[is_dense], self.shared_at[~is_dense]
        # Each block gives a row of sums for every unit, so it is worth having at least as many rows.
        size = max(BLOCK_CELLS // dense.shape[1], units.columns)
        self.blocks = [slice(start, start + size) for start in range(0, len(dense), size)]
        if thin:
            import tabmat
            from scipy.sparse import csc_matrix

            rows, values = map(np.concatenate, zip(*thin, strict=True))
            starts = np.cumsum([0, *(len(each) for each, _ in thin)], dtype=np.int32)
            self.thin = csc_matrix((values, rows, starts), (len(dense), len(thin)))
            self.tabmat = tabmat.SparseMatrix(self.thin)
            self.thin_blocks = [self.tabmat.array_csr[rows].T for rows in self.blocks]
        if units.columns:
            from scipy.sparse import csr_matrix

            indicators = csr_matrix(
                (np.ones(len(dense)), units.of_row, np.arange(len(dense) + 1)),
                (len(dense), units.columns + 1),
            )
            self.unit_blocks = [indicators[rows].T for rows in self.blocks]
        if thin and units.columns:
            # For each stored value, its cell in the table of units by sparse columns.
            column = np.repeat(np.arange(len(thin)), np.diff(self.thin.indptr))
            self.thin_cells = units.of_row[self.thin.indices] * len(thin) + column

    def matvec(self, params: np.ndarray) -> np.ndarray:
        product = self.dense @ params[self.dense_at]
        if len(self.thin_at):
            product += self.thin @ params[self.thin_at]
        if self.units.columns:
            product += np.append(params[self.unit_at], 0).take(self.units.of_row)
        return product

    def transpose_matvec(self, by_row: np.ndarray) -> np.ndarray:
        product = np.empty(self.shape[1])
        product[self.dense_at] = by_row @ self.dense
        if len(self.thin_at):
            product[self.thin_at] = self.thin.T @ by_row
        if self.units.columns:
            product[self.unit_at] = np.bincount(self.units.of_row, by_row, self.units.columns + 1)[:-1]
        return product

    def sandwich(self, weights: np.ndarray) -> Blocks:
        """The weighted cross-product X'WX."""
        roots, units = np.sqrt(weights)[:, None], self.units.columns
        dense_at, thin_at = np.flatnonzero(self.is_dense), np.flatnonzero(~self.is_dense)
        dense = np.zeros((len(dense_at),) * 2)
        mixed, by_unit = np.zeros((len(thin_at), len(dense_at))), np.zeros((units + 1, len(dense_at)))
        for number, rows in enumerate(self.blocks):
            block = self.dense[rows] * roots[rows]
            dense += block.T @ block
            if len(thin_at) or units:
                weighted = np.multiply(block, roots[rows], order="C")
            if len(thin_at):
                mixed += self.thin_blocks[number] @ weighted
            if units:
                by_unit += self.unit_blocks[number] @ weighted
        shared, cross = np.empty((len(self.is_dense),) * 2), np.empty((units, len(self.is_dense)))
        shared[np.ix_(dense_at, dense_at)] = dense
        cross[:, dense_at] = by_unit[:-1]
        if len(thin_at):
            shared[np.ix_(thin_at, thin_at)] = self.tabmat.sandwich(weights)
            shared[np.ix_(thin_at, dense_at)] = mixed
            shared[np.ix_(dense_at, thin_at)] = mixed.T
        if len(thin_at) and units:
            values = self.thin.data * weights.take(self.thin.indices)
            sums = np.bincount(self.thin_cells, values, (units + 1) * len(thin_at))
            cross[:, thin_at] = sums.reshape(units + 1, -1)[:-1]
        # An indicator times itself is the indicator times the intercept.
        return Blocks(self.shared_at, self.unit_at, shared, cross, diagonal=by_unit[:-1, 0])


class MatrixBuilder:
    """Starts with the intercept and takes a column at a time, so no sparse column is held whole for long."""

    def __init__(self, rows: int, most_columns: int) -> None:
        # Memory that is never written is never really taken.
        self.dense = np.empty((rows, most_columns + 1), order="F")
        self.dense[:, 0] = 1
        self.is_dense = [True]
        self.thin: list[Sparse] = []
        self.units = NO_UNITS
        self.sparse_below = SPARSE_BELOW * rows if most_columns >= FEWEST_FOR_SPARSE else 0

    def add(self, values: np.ndarray) -> None:
        if self.sparse_below and np.count_nonzero(present := values != 0) < self.sparse_below:
            rows = np.flatnonzero(present)
            self._add_sparse(rows, values[rows])
        else:
            self.dense[:, len(self.is_dense) - len(self.thin)] = values
            self.is_dense.append(True)

    def add_function(self, column: Column, by_value: np.ndarray) -> None:
        """As `add(column.spread(by_value))`, without visiting every row for a rare flag or category."""
        if self.sparse_below and by_value[0] == 0:
            if not isinstance(column.rows, slice):
                return self._add_sparse(column.rows, by_value[column.codes])
            if column.levels is not None and len(codes := np.flatnonzero(by_value)) == 1:
                rows = column.rows_by_code[codes[0]]
                if len(rows) < self.sparse_below:
                    return self._add_sparse(rows, np.full(len(rows), by_value[codes[0]]))
        return self.add(column.spread(by_value))

    def add_units(self, columns: int, of_row: np.ndarray) -> None:
        """Adds the matrix's only set of `Units`. They do not count towards `most_columns`."""
        self.units = Units(len(self.is_dense), columns, of_row)

    def build(self) -> Matrix:
        return Matrix(self.dense[:, : sum(self.is_dense)], self.thin, np.array(self.is_dense), self.units)

    def _add_sparse(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.thin.append((rows.astype(np.int32), values))
        self.is_dense.append(False)


def matrix_of(columns: Sequence[np.ndarray]) -> Matrix:
    """An intercept, then the given columns."""
    builder = MatrixBuilder(len(columns[0]), len(columns))
    for column in columns:
        builder.add(column)
    return builder.build()
