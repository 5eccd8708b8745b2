"""A map of stability over two parameters, with its boundary traced."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from contourpy import contour_generator
from scipy.optimize import brentq

from ...core.errors import SolverError
from ...core.motion import Floats
from .balance import Balances, State
from .branch import CORRECTIONS, FINEST
from .newton import newton, nonlinearity
from .search import find_state, near
from .spectrum import spectrum

if TYPE_CHECKING:
    import xarray as xr


def chart(
    balances: Balances, axes: Sequence[Floats], progress: Callable[[int, int], None] | None
) -> tuple[dict[str, "xr.Dataset"], list[State]]:
    """The groups ``map`` and ``boundary``, and the steady states, each found from a neighbour."""
    import xarray as xr

    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    found = _flooded(balances, grid, progress)
    shape, size = grid.shape[:2], len(balances.scenario.state_keys)
    leading, stability = np.full(shape, complex(np.nan, np.nan)), np.full(shape, "none", "U8")
    states = np.full((*shape, size), np.nan)
    for cell, state in found.items():
        own = spectrum(state)
        leading[cell], stability[cell], states[cell] = own.leading, own.stability, state.states
    calm = np.isin(stability, ("stable", "neutral"))
    rows = []
    for number, line in enumerate(contour_generator(z=calm.T * 1.0).lines(0.5)):
        for middle in np.asarray(line):
            ends = (tuple(np.round(middle + way).astype(int).tolist()) for way in (-0.25, 0.25))
            outer, inner = sorted(ends, key=calm.__getitem__)
            rows.append([number, *_crossing(balances, found[inner], grid[outer])])
    curve, first, second, frequency = np.reshape(rows, (-1, 4)).T
    dims = ("first", "second")
    cells = {
        "stability": (dims, stability),
        "growth": (dims, leading.real),
        "frequency": (dims, np.abs(leading.imag) / (2 * np.pi)),
        "states": ((*dims, "state"), states),
    }
    points = {"curve": curve.astype(int), "first": first, "second": second, "frequency": frequency}
    groups = {
        "map": xr.Dataset(cells, dict(zip(dims, axes, strict=True))),
        "boundary": xr.Dataset({name: ("point", own) for name, own in points.items()}),
    }
    return groups, list(found.values())


def _flooded(
    balances: Balances, grid: Floats, progress: Callable[[int, int], None] | None
) -> dict[tuple[int, ...], State]:
    """The steady states, spreading from a corner of the grid that has one, or from its middle."""
    rows, columns = grid.shape[:2]
    seeds = [(i, j) for i in (0, rows - 1) for j in (0, columns - 1)]
    found: dict[tuple[int, ...], State] = {}
    for seed in seeds:
        with suppress(SolverError):
            found[seed] = find_state(balances, grid[seed])
            break
    else:
        seed = rows // 2, columns // 2
        found[seed] = find_state(balances, grid[seed])
    # A cell that can be reached without a jump, as across a fold, is reached so.
    waiting, jumps = deque[tuple[int, ...]]([seed]), dict[tuple[int, ...], list[State]]()
    while waiting or jumps:
        if not waiting:
            cell = next(iter(jumps))
            starts = jumps.pop(cell)
            if cell in found or not (state := _after_jump(balances, starts, grid[cell])):
                continue
            found[cell] = state
            waiting.append(cell)
        i, j = waiting.popleft()
        for cell in ((i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)):
            if cell not in found and 0 <= cell[0] < rows and 0 <= cell[1] < columns:
                *_, last = _steps(balances, found[i, j], grid[cell])
                if (last.values == grid[cell]).all():
                    found[cell] = last
                    waiting.append(cell)
                else:
                    jumps.setdefault(cell, []).append(found[i, j])
        if progress:
            progress(len(found) - 1, rows * columns)
    return found


def _steps(balances: Balances, state: State, end: Floats) -> Iterator[State]:
    """This state, and further ones on its sheet towards the values `end`, as far as that reaches.

    A step is halved until the Jacobian changes little, since Newton's method might else converge to
    another steady state.
    """
    start, done, step = state.values, 0.0, 1.0
    yield state
    while done < 1 and step > FINEST:
        share = min(done + step, 1)
        values = end if share == 1 else start + share * (end - start)
        ahead = newton(state.balance.at(state.unknowns, values), None, CORRECTIONS)
        if not ahead or nonlinearity(state, ahead.unknowns - state.unknowns, values) > 1 / 2:
            step = (share - done) / 2
            continue
        if ahead.violated and not (ahead := near(balances, state, values)):
            return
        state, done, step = ahead, share, 2 * step
        yield state


def _after_jump(balances: Balances, starts: Sequence[State], values: Floats) -> State | None:
    for start in starts:
        if state := near(balances, start, values):
            return state
    with suppress(SolverError):
        return find_state(balances, values)
    return None


def _crossing(balances: Balances, calm: State, outer: Floats) -> list[float]:
    """Where stability is lost on the way to the values `outer`, and the frequency that grows."""
    for state in _steps(balances, calm, outer):
        if spectrum(state).unstable:
            outer = state.values
            break
        calm = state
    start, frequency = calm.values, np.nan

    def growth(share: float) -> float:
        """Positive where the state is unstable or gone, and smooth where one eigenvalue leads."""
        nonlocal frequency
        state = near(balances, calm, start + share * (outer - start))
        if state is None or (own := spectrum(state)).repelled:
            frequency = np.nan
            return 1.0
        if own.unstable:
            frequency = abs(own.leading.imag) / (2 * np.pi)
        return own.leading.real if abs(own.leading.real) > 0 else -own.errors.max(initial=1e-300)

    share = brentq(growth, 0, 1, xtol=1e-10) if growth(1) > 0 else np.nan
    return [*(start + share * (outer - start)), frequency]
