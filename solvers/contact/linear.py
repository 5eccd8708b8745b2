"""Dense linear algebra on plain arrays, row after row."""

from ..kernel.constants import Array
from ..kernel.pointers import EPSILON, inlined, kernel, offset


@kernel
def sum_or_zero(a: float, b: float) -> float:
    """Terms that cancel but for rounding do so exactly, so that what sticks does not move."""
    return 0.0 if abs(a + b) < 8 * EPSILON * abs(a) else a + b


@kernel
def dot(a: Array[float], b: Array[float], size: int) -> float:
    total = 0.0
    for i in range(size):
        total += a[i] * b[i]
    return total


@kernel
def add(target: Array[float], factor: float, source: Array[float], size: int) -> None:
    for i in range(size):
        target[i] += factor * source[i]


@kernel
def copy(target: Array[float], source: Array[float], size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@kernel
def clear(target: Array[float], size: int) -> None:
    for i in range(size):
        target[i] = 0.0


@kernel
def factorise(matrix: Array[float], pivots: Array[int], size: int) -> None:
    """L U in place, with rows exchanged. Zeros are skipped, so a banded matrix is quick."""
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            if abs(matrix[i * size + k]) > abs(matrix[best * size + k]):
                best = i
        _eliminate(matrix, pivots, size, k, best)


@kernel
def factorise_scaled(
    matrix: Array[float], pivots: Array[int], size: int, scales: Array[float]
) -> None:
    """The same, with pivots chosen as if each row were divided by its scale. Spoils `scales`."""
    for k in range(size):
        best, largest = k, abs(matrix[k * size + k]) / scales[k]
        for i in range(k + 1, size):
            if abs(matrix[i * size + k]) > largest * scales[i]:
                best, largest = i, abs(matrix[i * size + k]) / scales[i]
        scales[best] = scales[k]
        _eliminate(matrix, pivots, size, k, best)


@inlined
def _eliminate(matrix: Array[float], pivots: Array[int], size: int, k: int, best: int) -> None:
    pivots[k] = best
    top, other = offset(matrix, k * size), offset(matrix, best * size)
    for j in range(size if best != k else 0):
        top[j], other[j] = other[j], top[j]
    end = size
    while end > k + 1 and top[end - 1] == 0:
        end -= 1
    for i in range(k + 1, size):
        below = offset(matrix, i * size)
        if below[k] != 0:
            below[k] /= top[k]
            add(offset(below, k + 1), -below[k], offset(top, k + 1), end - k - 1)


@kernel
def substitute(factors: Array[float], pivots: Array[int], size: int, x: Array[float]) -> None:
    """Replace a right-hand side by the solution."""
    for i in range(size):
        x[i], x[pivots[i]] = x[pivots[i]], x[i]
    for i in range(1, size):
        x[i] -= dot(offset(factors, i * size), x, i)
    for i in range(size - 1, -1, -1):
        row = offset(factors, i * size + i)
        x[i] = (x[i] - dot(offset(row, 1), offset(x, i + 1), size - i - 1)) / row[0]
