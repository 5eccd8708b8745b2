"""The steps of the Moreau-Jean scheme, compiled by numba once for all mechanisms.

A step solves ``inertia (u+ - u) = h forcing + gradients^T impulses``, with the laws of contact
between the impulses and the rows' speeds at its end, then moves with the mean of u and u+.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from ....core.mechanism import SLACK, Grip
from ....core.motion import Floats, Ints

F = TypeVar("F", bound=Callable[..., Any])

RUNNING, AT_REST, NOT_FINITE, UNSOLVED = range(4)
OPEN, FIXED = int(Grip.OPEN), int(Grip.FIXED)

MAX_SWEEPS = 20_000
PLAIN_SWEEPS = 200
"""After these, each update goes only half way, which breaks the cycles of high friction."""

CONVERGED, ACCEPTABLE, NEGLIGIBLE = 1e-12, 1e-5, 1e-8
"""Shares of the speeds that the impulses cancel."""

ROUNDING = 1e-15


class Terms(NamedTuple):
    """Views of the step function's output, in its order."""

    inertia: Floats
    forcing: Floats
    kinematics: Floats
    kinematic_matrix: Floats
    gradients: Floats
    speed: Floats
    gap: Floats
    restitution: Floats
    static: Floats
    kinetic: Floats
    settle_speed: Floats


class Contacts(NamedTuple):
    """One entry for each row. `impulse` and `grip` carry over from step to step.

    Attributes
    ----------
    normal, sliding
        The contact's normal row, and its row of sliding friction or -1.
    near
        Whether the contact takes part in this step.
    free, rebound
        The speed at the end without impulses, and the least that restitution allows.
    low, high
        Bounds on the impulse, per unit of normal impulse.
    responses, delassus
        How a unit impulse changes the mechanism's speeds, and the rows'.
    """

    normal: Ints
    sliding: Ints
    grip: Ints
    near: Ints
    impulse: Floats
    free: Floats
    rebound: Floats
    low: Floats
    high: Floats
    responses: Floats
    delassus: Floats


class Steps(NamedTuple):
    """What each step left. `states` begins with the state before the first."""

    times: Floats
    states: Floats
    grips: NDArray[np.int8]
    hits: NDArray[np.int8]


def _compiled(function: F) -> F:
    # Without reference counts, which would cost more than the arithmetic. Nothing here allocates.
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


@_compiled
def advance(
    evaluate: Any,
    parameters: Floats,
    output: Floats,
    span: Floats,
    terms: Terms,
    contacts: Contacts,
    steps: Steps,
    t_start: float,
    may_rest: bool,
) -> tuple[int, int]:
    """Step through `steps.times`. Returns the number of steps made, and why they ended."""
    p, out = parameters.ctypes.data, output.ctypes.data
    for k in range(len(steps.grips)):
        before, after = steps.states[k], steps.states[k + 1]
        h = span[0] = steps.times[k + 1] - steps.times[k]
        evaluate(t_start + steps.times[k], p, before.ctypes.data, span.ctypes.data, p, out, p, 0)
        _choose_contacts(terms, contacts)
        _respond(terms, contacts, h)
        if not (_find_impulses(contacts) or _find_without_rebound(contacts)):
            return k, UNSOLVED
        still = _move(terms, contacts, h, before, after)
        for value in after:
            if not np.isfinite(value):
                return k, NOT_FINITE
        held = _classify(terms, contacts, steps.grips[k], steps.hits[k])
        if may_rest and still and held:
            return k + 1, AT_REST
    return len(steps.grips), RUNNING


@_compiled
def _choose_contacts(terms: Terms, c: Contacts) -> None:
    settle = terms.settle_speed[0]
    for k, normal in enumerate(c.normal):
        was_open, speed = c.grip[normal] == OPEN, terms.speed[k]
        c.near[k] = not was_open or terms.gap[normal] <= 0
        if not c.near[k]:
            c.impulse[k] = 0
        rebound = -terms.restitution[k] * speed
        c.rebound[k] = rebound if was_open and rebound > settle else 0
        # Friction is kinetic only against a slip that is under way.
        forward = speed > settle if was_open else c.grip[k] > 0
        backward = speed < -settle if was_open else c.grip[k] < 0
        c.low[k] = -(terms.kinetic[k] if forward else terms.static[k])
        c.high[k] = terms.kinetic[k] if backward else terms.static[k]


@_compiled
def _respond(terms: Terms, c: Contacts, h: float) -> None:
    """Turn the forcing into free accelerations, and find what each impulse would do."""
    _factorise(terms.inertia)
    _solve(terms.inertia, terms.forcing)
    for k in range(len(c.near)):
        if c.near[k]:
            for i in range(len(terms.forcing)):
                c.responses[k, i] = terms.gradients[k, i]
            _solve(terms.inertia, c.responses[k])
            c.free[k] = terms.speed[k] + h * _dot(terms.gradients[k], terms.forcing)
            for j in range(len(c.near)):
                c.delassus[j, k] = _dot(terms.gradients[j], c.responses[k])


@_compiled
def _find_impulses(c: Contacts) -> bool:
    """Gauss-Seidel sweeps over the contacts, from the last step's impulses."""
    change = scale = 0.0
    for sweep in range(MAX_SWEEPS):
        share = 1.0 if sweep < PLAIN_SWEEPS else 0.5
        change = scale = 0.0
        for k, normal in enumerate(c.normal):
            if not c.near[k] or k == c.sliding[k]:
                continue
            if k == normal and c.sliding[k] >= 0:
                push, drag = _frictional(c, k, c.sliding[k])
                change += _update(c, k, push, share) + _update(c, c.sliding[k], drag, share)
            else:
                change += _update(c, k, _single(c, k), share)
            scale += _cancelled(c, k)
        if not change > CONVERGED * scale + ROUNDING:
            return True
    return change <= ACCEPTABLE * scale


@_compiled
def _find_without_rebound(c: Contacts) -> bool:
    """Contacts that friction wedges together cannot part, whatever their restitution."""
    for k in range(len(c.impulse)):
        c.rebound[k] = c.impulse[k] = 0
    return _find_impulses(c)


@_compiled
def _single(c: Contacts, k: int) -> float:
    """The impulse of a frictionless contact, or of rolling resistance."""
    mobility = c.delassus[k, k]
    wanted = c.impulse[k] - (_speed(c, k) - c.rebound[k]) / mobility if mobility > 0 else 0.0
    if k == c.normal[k]:
        return max(float(wanted), 0.0)
    push = c.impulse[c.normal[k]]
    return float(min(max(wanted, c.low[k] * push), c.high[k] * push))


@_compiled
def _frictional(c: Contacts, n: int, s: int) -> tuple[float, float]:
    """The exact impulses of one contact with friction, given those of the others."""
    nn, ns, sn, ss = c.delassus[n, n], c.delassus[n, s], c.delassus[s, n], c.delassus[s, s]
    parting = _speed(c, n) - c.rebound[n] - nn * c.impulse[n] - ns * c.impulse[s]
    slip = _speed(c, s) - sn * c.impulse[n] - ss * c.impulse[s]
    determinant = nn * ss - ns * sn
    push, drag = ns * slip - ss * parting, sn * parting - nn * slip  # to stick, times determinant
    regular = determinant > CONVERGED * nn * ss
    jammed = c.grip[s] == FIXED
    if regular and (parting < 0 or jammed) and c.low[s] * push <= drag <= c.high[s] * push:
        return push / determinant, drag / determinant
    if parting >= 0:
        return 0.0, 0.0
    ratio = c.high[s] if drag > 0 else c.low[s]
    if not regular and abs(drag) <= NEGLIGIBLE * abs(sn * parting):
        ratio = 0.0
    push = -parting / (nn + ns * ratio) if nn + ns * ratio > 0 else np.nan
    return push, ratio * push


@_compiled
def _update(c: Contacts, k: int, wanted: float, share: float) -> float:
    difference = wanted - c.impulse[k]
    c.impulse[k] = wanted if share == 1 else c.impulse[k] + share * difference
    return float(abs(difference * c.delassus[k, k]))


@_compiled
def _speed(c: Contacts, k: int) -> float:
    """A row's speed at the end of the step."""
    return float(c.free[k] + _dot(c.delassus[k], c.impulse))


@_compiled
def _cancelled(c: Contacts, k: int) -> float:
    total = 0.0
    for j, impulse in enumerate(c.impulse):
        total += abs(c.delassus[k, j] * impulse)
    return total


@_compiled
def _move(terms: Terms, c: Contacts, h: float, before: Floats, after: Floats) -> bool:
    """Returns whether the mechanism stood still."""
    first = len(terms.kinematics)
    moved = pulled = 0.0
    change = terms.forcing
    for i in range(len(change)):
        pulled += abs(h * change[i])
        change[i] = h * change[i] + _dot(c.responses[:, i], c.impulse)
        after[first + i] = before[first + i] + change[i]
        moved += abs(change[i])
    for i, rate in enumerate(terms.kinematics):
        after[i] = before[i] + h * (rate + _dot(terms.kinematic_matrix[i], change) / 2)
        moved += abs(rate)
    return moved <= NEGLIGIBLE * pulled


@_compiled
def _classify(terms: Terms, c: Contacts, grips: NDArray[np.int8], hits: NDArray[np.int8]) -> bool:
    """Note what each row did. Returns whether enough are fixed to hold every motion."""
    fixed = 0
    for k, normal in enumerate(c.normal):
        speed = _speed(c, k)
        still = abs(speed) <= NEGLIGIBLE * _cancelled(c, k) + 10 * ROUNDING
        hits[k] = 0
        if k == normal:
            pushes = c.impulse[k] > 0
            hits[k] = pushes and c.grip[k] == OPEN and terms.speed[k] < -terms.settle_speed[0]
            closed = c.near[k] and (c.rebound[k] == 0 if pushes else still)
            c.grip[k] = FIXED if closed else OPEN
        elif c.grip[normal] == OPEN:
            c.grip[k] = OPEN
        else:
            push = c.impulse[normal]
            within = c.low[k] * push < c.impulse[k] < c.high[k] * push
            c.grip[k] = FIXED if still or within else 1 if speed > 0 else -1
        grips[k] = c.grip[k]
        fixed += c.grip[k] == FIXED
    return fixed >= len(terms.forcing)


def starting_grips(terms: Terms, normals: Ints) -> Ints:
    """What the rows are doing, from their gaps and speeds alone."""
    slow = np.abs(terms.speed) < terms.settle_speed
    closed = ((terms.gap < SLACK) & slow)[normals]
    return np.where(closed, np.where(slow, FIXED, np.sign(terms.speed)), OPEN).astype(np.int64)


@_compiled
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@_compiled
def _factorise(matrix: Floats) -> None:
    """L U in place. A matrix so near the mass matrix needs no pivoting."""
    for k in range(len(matrix)):
        for i in range(k + 1, len(matrix)):
            matrix[i, k] /= matrix[k, k]
            for j in range(k + 1, len(matrix)):
                matrix[i, j] -= matrix[i, k] * matrix[k, j]


@_compiled
def _solve(factors: Floats, right: Floats) -> None:
    size = len(right)
    for i in range(size):
        for j in range(i):
            right[i] -= factors[i, j] * right[j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            right[i] -= factors[i, j] * right[j]
        right[i] /= factors[i, i]
