"""The complex linear systems (shift - J) x = b of Radau collocation, one to each lane of a vector.

A complex number is `LANES` real parts followed by as many imaginary ones. All lanes exchange their
rows as the real system did, whose shift is of the same size. The factors only steer an iteration,
so a poor pivot costs a shorter step and no accuracy.
"""

from ..contact.linear import clear
from ..kernel.constants import PADDED, Array
from ..kernel.lanes import LANES, Lanes, lanes, put
from ..kernel.pointers import inlined, kernel, offset

COMPLEX = 2 * LANES


@kernel
def factorise_shifted(
    jacobian: Array[float],
    shifts: Array[float],
    pivots: Array[int],
    size: int,
    matrix: Array[float],
) -> None:
    """Write L U to `matrix`, with the reciprocals on its diagonal. Zeros are skipped."""
    width = size * COMPLEX
    clear(matrix, size * width)
    for i in range(size):
        row = offset(matrix, i * width)
        for j in range(size):
            for lane in range(LANES):
                row[j * COMPLEX + lane] = -jacobian[i * size + j]
        for lane in range(COMPLEX):
            row[i * COMPLEX + lane] += shifts[lane]
    for k in range(size):
        top = offset(matrix, k * width)
        if pivots[k] != k:
            _exchange(top, offset(matrix, pivots[k] * width), width)
        end, pivot = size, offset(top, k * COMPLEX)
        while end > k + 1 and _is_zero(offset(top, (end - 1) * COMPLEX)):
            end -= 1
        _invert(pivot)
        for i in range(k + 1, size):
            below = offset(matrix, i * width)
            factor = offset(below, k * COMPLEX)
            if not _is_zero(factor):
                _scale(factor, pivot)
                for j in range(k + 1, end):
                    _subtract(offset(below, j * COMPLEX), factor, offset(top, j * COMPLEX))


@kernel
def substitute_shifted(
    factors: Array[float], pivots: Array[int], size: int, x: Array[float]
) -> None:
    """Replace a right-hand side, whose entries lie `PADDED` apart, by the solution."""
    for i in range(size):
        if pivots[i] != i:
            _exchange(offset(x, i * PADDED), offset(x, pivots[i] * PADDED), COMPLEX)
    for i in range(1, size):
        row = offset(factors, i * size * COMPLEX)
        for j in range(i):
            _subtract(offset(x, i * PADDED), offset(row, j * COMPLEX), offset(x, j * PADDED))
    for i in range(size - 1, -1, -1):
        row = offset(factors, i * size * COMPLEX)
        for j in range(i + 1, size):
            _subtract(offset(x, i * PADDED), offset(row, j * COMPLEX), offset(x, j * PADDED))
        _scale(offset(x, i * PADDED), offset(row, i * COMPLEX))


@inlined
def _exchange(a: Array[float], b: Array[float], count: int) -> None:
    for i in range(0, count, LANES):
        first, second = lanes(offset(a, i)), lanes(offset(b, i))
        put(second, offset(a, i))
        put(first, offset(b, i))


@inlined
def _is_zero(z: Array[float]) -> bool:
    """The lanes differ only by their shifts, so one tells for all."""
    return z[0] == 0 and z[LANES] == 0


@inlined
def _product(a: Array[float], b: Array[float]) -> tuple[Lanes, Lanes]:
    u, v, x, y = lanes(a), lanes(offset(a, LANES)), lanes(b), lanes(offset(b, LANES))
    return u * x - v * y, u * y + v * x


@inlined
def _scale(z: Array[float], factor: Array[float]) -> None:
    real, imaginary = _product(z, factor)
    put(real, z)
    put(imaginary, offset(z, LANES))


@inlined
def _subtract(z: Array[float], a: Array[float], b: Array[float]) -> None:
    real, imaginary = _product(a, b)
    put(lanes(z) - real, z)
    put(lanes(offset(z, LANES)) - imaginary, offset(z, LANES))


@kernel
def _invert(z: Array[float]) -> None:
    """Scaled, since the square of a shift overflows in a very short step."""
    for lane in range(LANES):
        scale = 1 / (abs(z[lane]) + abs(z[LANES + lane]))
        real, imaginary = scale * z[lane], scale * z[LANES + lane]
        scale /= real * real + imaginary * imaginary
        z[lane], z[LANES + lane] = scale * real, -scale * imaginary
