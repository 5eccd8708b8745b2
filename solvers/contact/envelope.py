"""L U factors of a matrix whose entries lie near its diagonal, as those of a heap of bodies do.

The matrix is stored whole, but only its envelope is read. Each list of `pivots` has three parts of
the matrix's size: the rows that were exchanged, the last row of each column, and the last column of
each row.
"""

from ..kernel.constants import Array
from ..kernel.pointers import kernel, offset
from .linear import add, dot


@kernel
def factorise_envelope(matrix: Array[float], pivots: Array[int], size: int) -> None:
    """In place. On entry the last columns are given, and the pattern is symmetric."""
    last_row, last_column, reach = offset(pivots, size), offset(pivots, 2 * size), 0
    for k in range(size):
        reach = last_row[k] = max(reach, last_column[k])
    for k in range(size):
        best = k
        for i in range(k + 1, last_row[k] + 1):
            if abs(matrix[i * size + k]) > abs(matrix[best * size + k]):
                best = i
        pivots[k] = best
        top, other = offset(matrix, k * size), offset(matrix, best * size)
        if best != k:
            last_column[k], last_column[best] = last_column[best], last_column[k]
            for j in range(k, max(last_column[k], last_column[best]) + 1):
                top[j], other[j] = other[j], top[j]
        end = last_column[k]
        for i in range(k + 1, last_row[k] + 1):
            below = offset(matrix, i * size)
            if below[k] != 0:
                below[k] /= top[k]
                add(offset(below, k + 1), -below[k], offset(top, k + 1), end - k)
                last_column[i] = max(last_column[i], end)


@kernel
def substitute_envelope(
    factors: Array[float], pivots: Array[int], size: int, x: Array[float]
) -> None:
    """Replace a right-hand side by the solution."""
    last_row, last_column = offset(pivots, size), offset(pivots, 2 * size)
    for k in range(size):
        x[k], x[pivots[k]] = x[pivots[k]], x[k]
        for i in range(k + 1, last_row[k] + 1):
            x[i] -= factors[i * size + k] * x[k]
    for i in range(size - 1, -1, -1):
        row = offset(factors, i * size + i)
        x[i] = (x[i] - dot(offset(row, 1), offset(x, i + 1), last_column[i] - i)) / row[0]
