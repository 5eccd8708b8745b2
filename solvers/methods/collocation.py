"""Implicit steps, for a body or a group whose motion is stiff.

Radau IIA collocation gives a polynomial over each step, which takes the place of the Taylor series,
as do those through the forces at its nodes. So guards, contacts and the record see no difference.
The error is judged between two nodes, and so holds over the whole step.
"""

from math import inf

from ..contact.forces import prepare
from ..contact.linear import clear, copy, substitute
from ..contact.pairs import force_scale
from ..contact.sliding import solve_order
from ..events.pulses import resolving_step
from ..events.roots import value_at
from ..events.schedule import whole_run
from ..events.series import move, row, set_degree
from ..events.truncation import larger
from ..kernel.bodies import Body
from ..kernel.constants import ORDER, SERIES, SPARE, STAGES, TINY, Array
from ..kernel.pointers import EPSILON, kernel, offset
from ..kernel.steps import Collocation
from ..kernel.world import Clock, World
from .defect import SHARED
from .stage_tolerances import allow_for_states, find_noise, find_rate_noise, set_tolerances
from .stages import (
    factorise_stages,
    find_jacobian,
    flow_at,
    interpolate,
    read_row,
    solve_stages,
    spectral_radius,
    write_row,
)

WORTHWHILE = 30
"""In units of the fastest time scale. A series gets a quarter as far, for a quarter of the work."""

GROWTH = 8
"""The most by which one step may exceed the one before."""

KEPT = STAGES + 3
"""Where the values at the nodes wait in a series, out of the way of evaluating the flow."""


@kernel
def is_stiff(clock: Clock, body: Body) -> bool:
    """Whether a body's next step is to be implicit. After an event only the series is exact."""
    if body.overflowed == clock.instant:
        return body.tried != clock.instant
    return body.implicit_step > 0 and body.instant != clock.instant and not body.shifted


@kernel
def begin_collocation(world: World, members: Array[int], count: int, pairs: int) -> bool:
    """Take the last polynomial for a first guess; return False if there are too many states."""
    own = world.collocation
    own.members, own.member_count, own.pair_count, own.states = members, count, pairs, 0
    for m in range(count):
        own.states += world.bodies[members[m]].kind.states
        world.bodies[members[m]].tried = world.clock.instant
    own.size = own.states * world.blocks
    if own.states > own.capacity:
        return False
    smooth = True
    for m in range(count):
        move(world.clock, world.bodies[members[m]])
        smooth &= world.bodies[members[m]].collocated != 0
    clear(own.guess, STAGES * own.size)
    for k in range(STAGES if smooth else 0):
        read_row(world, k + 1, offset(own.guess, k * own.size))
    return True


@kernel
def collocate(world: World) -> bool:
    """Make the next step's polynomials the series; return False if Taylor's would do as well."""
    own = world.collocation
    first = world.bodies[own.members[0]]
    step, growth = min(first.implicit_step, whole_run(world.settings)), float(GROWTH)
    _begin_step(world)
    find_jacobian(world, step)
    find_rate_noise(world)
    # Once begun, it goes on for less gain: a series would stir up the fast motion again.
    worthwhile = WORTHWHILE / spectral_radius(own) / (2 if first.collocated else 1)
    shortest = max(worthwhile, 16 * EPSILON * EPSILON * world.clock.now, TINY)
    if not first.collocated and step < shortest < min(GROWTH * step, whole_run(world.settings)):
        step = shortest  # a series of low order is stable only for a shorter way
    if step < shortest:  # what looked like stiffness was rounding error
        world.counts.stiff_steps = 0
    while step >= shortest:
        error = _try_step(world, step)
        factor = 0.25 if error == inf else 0.85 * max(error, TINY) ** (-1 / (STAGES + 1))
        if error <= 1:
            _write_series(world, step)
            _set_next(world, _resolve_pulses(world, step, step * min(factor, growth)), 1)
            world.counts.stiff_steps = 0
            return True
        step, growth = max(step * max(factor, 0.1), shortest * (step > shortest)), 1.0
        world.counts.rejected += 1
    _set_next(world, 0.0, 0)
    return False


@kernel
def _resolve_pulses(world: World, step: float, proposed: float) -> float:
    """Have a step made again if a pulse could lie between its nodes; return the size to try next.

    To use only the start of its polynomial would not do, since that is blind to the pulse's flank.
    """
    own, limit = world.collocation, max(step, proposed)
    for m in range(own.member_count):
        limit = resolving_step(world, world.bodies[own.members[m]], limit)
    if limit < step / 2:
        world.group.outdated = 1
        world.counts.rejected += 1
        return limit
    return min(proposed, limit)


@kernel
def _begin_step(world: World) -> None:
    own = world.collocation
    read_row(world, 0, own.start)
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for i in range(body.kind.states):
            body.rate_noise[i] *= 0.5
        set_degree(body, ORDER if body.coupled else STAGES)
        copy(row(body, SPARE), body.series, body.kind.width)


@kernel
def _set_next(world: World, step: float, collocated: int) -> None:
    for m in range(world.collocation.member_count):
        body = world.bodies[world.collocation.members[m]]
        body.implicit_step, body.collocated = step, collocated
        body.stiff_steps = 0
        # A switch that has paid is made again at once; one that has not waits ever longer.
        body.switch_after = 1 if collocated else min(2 * body.switch_after, 1000)


@kernel
def _try_step(world: World, step: float) -> float:
    """The error of a step in tolerances, or infinity. Its polynomial becomes the `guess`."""
    own = world.collocation
    for i in range(STAGES):
        _change_after(own, own.nodes[i + 1] * step, offset(own.stages, i * own.size))
    factorise_stages(world, step)
    find_noise(world, step)
    set_tolerances(world)
    if world.blocks > 1:
        allow_for_states(world)
    if not solve_stages(world, step):
        clear(own.guess, STAGES * own.size)
        return inf
    c = own.vector
    for column in range(own.size):
        c[0] = 0.0
        for i in range(STAGES):
            c[i + 1] = own.stages[i * own.size + column]
        interpolate(own.nodes, c, step)
        for k in range(STAGES):
            own.guess[k * own.size + column] = c[k + 1]
    set_tolerances(world)
    if world.bodies[own.members[0]].coupled:
        for i in range(STAGES + 1):
            _keep_solved(world, i, step)
    return _error(world, step)


@kernel
def _change_after(own: Collocation, time: float, change: Array[float]) -> None:
    for column in range(own.size):
        value = 0.0
        for k in range(STAGES - 1, -1, -1):
            value = (value + own.guess[k * own.size + column]) * time
        change[column] = value


@kernel
def _error(world: World, step: float) -> float:
    """The defect between two nodes, turned into an error of the states as the Jacobian damps it."""
    own, worst = world.collocation, 0.0
    time = 0.5 * (own.nodes[STAGES // 2] + own.nodes[STAGES // 2 + 1]) * step
    defect = own.change
    _change_after(own, time, defect)
    flow_at(world, time, defect, defect)
    for column in range(own.size):
        slope = 0.0
        for k in range(STAGES, 0, -1):
            slope = slope * time + k * own.guess[(k - 1) * own.size + column]
        defect[column] -= slope
    for block in range(world.blocks):
        substitute(own.factors, own.pivots, own.states, offset(defect, block * own.states))
    for column in range(own.size):
        worst = larger(worst, abs(defect[column]) / own.tolerance[column])
    return larger(worst, _solved_error(world, time, step))


@kernel
def _solved_error(world: World, time: float, step: float) -> float:
    """The same for the contacts' forces and the holding signs, just after the flow at `time`."""
    own, worst = world.collocation, 0.0
    c, rtol = own.vector, max(world.settings.rtol, SHARED / 16)
    for i in range(own.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        for r in range(pair.contact.rows if pair.pressed else 0):
            forces = pair.rows[r].forces
            copy(c, offset(forces, KEPT), STAGES + 1)
            interpolate(own.nodes, c, step)
            size = force_scale(world, pair, r) + abs(forces[SPARE]) + TINY
            worst = larger(worst, abs(value_at(c, STAGES, time) - forces[SPARE]) / (rtol * size))
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for i in range(body.mode.surface_count if body.sliding else 0):
            column = body.mode.surfaces[i].share
            for k in range(STAGES + 1):
                c[k] = row(body, KEPT + k)[column]
            interpolate(own.nodes, c, step)
            miss = abs(value_at(c, STAGES, time) - row(body, SPARE)[column])
            worst = larger(worst, miss / rtol)
    return worst


@kernel
def _keep_solved(world: World, node: int, step: float) -> None:
    """Keep all that is solved for at one node: inputs, forces, bounds, slips and compressions."""
    own, place = world.collocation, KEPT + node
    _change_after(own, own.nodes[node] * step, own.change)
    flow_at(world, own.nodes[node] * step, own.change, own.change)
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        inputs = body.kind.moving - body.kind.size
        copy(
            offset(row(body, place), body.kind.size),
            offset(row(body, SPARE), body.kind.size),
            inputs,
        )
    for i in range(own.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        pair.compressions[place] = pair.compressions[SPARE]
        for r in range(pair.contact.rows):
            one = pair.rows[r]
            one.speeds[place] = one.speed
            for block in range(world.blocks):
                one.forces[block * SERIES + place] = one.forces[block * SERIES + SPARE]
        for g in range(pair.contact.friction_count):
            pair.grips[g].bounds[place] = pair.grips[g].bounds[SPARE]


@kernel
def _write_series(world: World, step: float) -> None:
    """A coupled body's series ends with a row of zeros, since its forces have one order less."""
    own = world.collocation
    if world.bodies[own.members[0]].coupled:
        if world.group.solves:
            prepare(world, False)
        solve_order(world, 0)
        _write_solved(world, step)
    for k in range(STAGES):
        write_row(world, k + 1, offset(own.guess, k * own.size))
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        set_degree(body, STAGES)
        set_degree(body, STAGES + body.coupled)
        body.broken = body.jumped = 0
        body.horizon = step


@kernel
def _write_solved(world: World, step: float) -> None:
    own = world.collocation
    for m in range(own.member_count):
        body = world.bodies[own.members[m]]
        for column in range(body.kind.size, body.kind.moving):
            _to_series(own, offset(body.series, column), body.kind.width, step)
    for i in range(own.pair_count):
        pair = world.engine.pairs[world.group.pairs[i]]
        _to_series(own, pair.compressions, 1, step)
        for r in range(pair.contact.rows):
            _to_series(own, pair.rows[r].speeds, 1, step)
            for block in range(world.blocks):
                _to_series(own, offset(pair.rows[r].forces, block * SERIES), 1, step)
        for g in range(pair.contact.friction_count):
            _to_series(own, pair.grips[g].bounds, 1, step)


@kernel
def _to_series(own: Collocation, series: Array[float], stride: int, step: float) -> None:
    c = own.vector
    for k in range(STAGES + 1):
        c[k] = series[(KEPT + k) * stride]
    interpolate(own.nodes, c, step)
    for k in range(STAGES + 1):
        series[k * stride] = c[k]
    series[(STAGES + 1) * stride] = 0.0
