"""The first orbit of a branch that splits off: at a Hopf point, or at a period doubling."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core.errors import StickslipError
from ...core.motion import Checkpoint, Floats
from ...core.scenario import Scenario
from ..resume import Point
from ..steady.balance import ROUNDING
from ..steady.branch import Station
from ..steady.newton import equilibrated
from ..steady.spectrum import Complex
from .cycle import fewest_returns
from .loop import Guess, Loop, Problem
from .returns import Section
from .shooting import newton, shoot

FIRST_SIZES = (0.02, 0.002)
"""Of the first orbit from a Hopf point, as a share of the size at which it is no longer small."""

DOUBLED_SIZES = (2e-3, 2e-4, 2e-5, 2e-6)
"""How far the first doubled orbit is from its parent, as a share of the size of each state."""


def cycle_at(
    scenario: Scenario, section: Section, hopf: Station, name: str, marked: int
) -> tuple[Loop, Floats] | None:
    """A small cycle beside a Hopf point, and the way to larger ones."""
    state, mode = hopf.state, hopf.critical
    shape = hopf.spectrum.shapes[mode] / hopf.spectrum.shapes[mode][marked]
    shape = shape * _reach(hopf, shape)
    scenario = scenario.with_values({name: hopf.value})
    period = np.array([2 * np.pi / hopf.spectrum.values[mode].imag])
    scale = np.maximum(np.abs(shape), 1e-6 * np.abs(state.states))
    scale = np.where(scale > 0, scale, scale.max())
    # A coordinate that only drifts has no part in the cycle.
    idle = (state.drift != 0) & ~state.jacobian[:, : len(scale)].any(axis=0)
    problem = Problem(section, 1, True, np.flatnonzero(~idle), scale, (name,), marked)
    outwards = (1j * shape).real  # a quarter of a period from the peak, where the section is
    checkpoint = Checkpoint((state.balance.regime.mode,))
    heading = np.append(outwards[problem.kept], 0)
    for size in FIRST_SIZES:
        point = Point(scenario.t_start, state.states + size * outwards, checkpoint)
        with suppress(StickslipError):
            loop = shoot(problem, Guess(scenario, (point,), period))
            if (loop := newton(loop, heading / np.append(loop.scales[0], 1) ** 2)).closed:
                return loop, heading
    return None


def _reach(hopf: Station, shape: Complex) -> float:
    """The amplitude at which a margin is used up, or nonlinear terms rival the linear ones."""
    state, size = hopf.state, len(shape)
    jacobian = state.jacobian[:, :-1]
    # The forces follow the states, as the linearised equations say.
    inertia = hopf.spectrum.values[hopf.critical] * state.balance.mass(state.unknowns, state.values)
    wanted = np.pad(inertia @ shape, (0, len(jacobian) - size)) - jacobian[:, :size] @ shape
    rows, columns = equilibrated(jacobian)
    forces = np.linalg.lstsq((rows[:, None] * jacobian * columns)[:, size:], rows * wanted)[0]
    motion = np.append(shape, columns[size:] * forces)
    linear, pushes = np.abs(jacobian) @ np.abs(motion), np.abs(jacobian[:size, size:])
    # A force that has no linear part is judged by the other terms in the equations that it enters.
    rivals = np.divide(linear[:size, None], pushes, out=np.zeros_like(pushes), where=pushes > 0)
    linear[size:] += np.abs(jacobian[size:, size:]) @ rivals.max(axis=0)

    def is_small(amplitude: float) -> bool:
        for phase in np.exp(2j * np.pi * np.arange(8) / 8):
            shift = (amplitude * phase * motion).real
            other = state.balance.at(state.unknowns + shift, state.values)
            excess = np.abs(other.residual - jacobian @ shift) - ROUNDING * other.sizes[: len(rows)]
            if not (
                (excess < amplitude * linear / 8)[linear > 0].all() and (other.margins >= 0).all()
            ):
                return False
        return True

    low, high = -100.0, 100.0
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (middle, high) if is_small(10**middle) else (low, middle)
    return float(10**low) if high < 100 else 1.0  # linear equations have no size of their own


def doubled(loop: Loop) -> tuple[Loop, Floats] | None:
    """The orbit of twice the period beside a period doubling, and the way on.

    It is sought ever nearer until a multiplier is still close to 1, as at the doubling itself.
    The doublings of a cascade draw together, so one further off may be beyond the next.
    """
    problem, guess = replace(loop.problem, returns=2 * loop.problem.returns), loop.guess
    values, vectors = np.linalg.eig(loop.monodromy)
    shift = vectors[:, np.abs(values + 1).argmin()].real
    shifts = [shift]
    for factor in [*loop.factors, *loop.factors][:-1]:
        shifts.append(factor @ shifts[-1])
    heading = np.append(shift * loop.scales[0], 0)
    shifts = list(shifts / np.abs(shifts).max() * np.tile(loop.scales, (2, 1)))
    nearest = None
    for size in DOUBLED_SIZES:
        points = []
        for point, own in zip(guess.points * 2, shifts, strict=True):
            state = point.state.copy()
            state[problem.kept] += size * own
            points.append(replace(point, state=state))
        twice = replace(guess, points=tuple(points), durations=np.tile(guess.durations, 2))
        if len(loop.segments) == 1:
            twice = replace(twice, points=twice.points[:1], durations=2 * guess.durations)
        with suppress(StickslipError):
            found = newton(shoot(problem, twice), heading / np.append(loop.scales[0], 1) ** 2)
            if found.closed and fewest_returns(found) > fewest_returns(loop):
                nearest = found, heading
                if np.abs(found.spectrum[0] - 1).min() < 1 / 2:
                    break
    return nearest
