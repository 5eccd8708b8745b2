"""The change of velocity in an impact: of one contact by its law, or of several together."""

from math import inf

from ..events.saltation import note_kink
from ..events.schedule import evaluate, fail
from ..events.series import set_degree
from ..methods.start import begin
from ..runtime.constants import MAX_COUPLED, Array, Entry, Status
from ..runtime.layout import Body, Touch, World
from ..runtime.pointers import EPSILON, call, call_kernel, kernel, offset

SWEEPS = 20_000


@kernel
def rebound(world: World, touch: Touch) -> None:
    contact = world.contacts[touch.contact]
    a, b = world.bodies[touch.first], world.bodies[touch.second]
    if contact.process_kind < 0:
        evaluate(world, contact.impact, a, b)
    else:
        _run_process(world, touch, a, b)


@kernel
def _run_process(world: World, touch: Touch, a: Body, b: Body) -> None:
    contact, inner = world.contacts[touch.contact], world.inner
    fast = inner.bodies[0]
    set_degree(fast, -1)
    fast.kind, fast.degree = world.kinds[contact.process_kind], 0
    for i in range(world.blocks * world.parameter_count):
        inner.parameters[i] = world.parameters[i] if i % world.parameter_count else 0.0
    p, out = world.parameters, world.out
    call(contact.process_start, world.clock, p, a.series, b.series, fast.series, out, out, 0)
    begin(inner)
    while inner.status <= Status.PAUSED:
        call_kernel(world.runner, inner, Entry.ADVANCE)
    world.effort += 10 * inner.steps
    world.evaluations += inner.evaluations
    if inner.status != Status.ENDED:
        fail(world, Status.IMPACT_FAILED, a.index, contact.label)
    for block in range(1, world.blocks):
        if inner.kinks[block] >= 0 and world.kinks[block] < 0:
            world.kinks[block] = world.events - 1
    call(contact.impact, world.clock, p, a.series, b.series, fast.series, out, out, 0)


@kernel
def strike_together(world: World, count: int, rebounds: bool) -> None:
    """Coupled impulses: each is a multiple, never negative, of what its contact would do alone.

    The multiples give each contact at least the speed that it would have had alone: Newton's law
    as a complementarity problem, with each law's friction in proportion. Without `rebounds` the
    impulses are frictionless and that speed is zero.
    """
    if count > MAX_COUPLED:
        fail(world, Status.TOO_MANY_CONTACTS, world.touches[0].first, 0)
        return
    for i in range(count):
        _try_alone(world, i, count, rebounds)
    _mobility(world, count)
    _relax(world, count, 0)
    for i in range(count):
        world.weights[i] = world.unknown[i]
    before = _energy(world, count)
    _apply(world, count, 0.5)
    halfway = _energy(world, count)
    _apply(world, count, 0.5)
    gain = _energy(world, count) - before
    for block in range(1, world.blocks):
        _differentiate(world, count, block)
    if rebounds and gain > 8 * EPSILON * abs(before):
        # Friction can do this. The energy is a parabola in a common factor: go back to its root.
        curvature = 2 * gain - 4 * (halfway - before)
        _apply(world, count, -gain / curvature)
        for block in range(1, world.blocks):
            note_kink(world, block)


@kernel
def _party(world: World, index: int, party: int) -> Body:
    return world.bodies[world.touches[index].second if party else world.touches[index].first]


@kernel
def _parties(world: World, index: int) -> int:
    return 1 if world.touches[index].first == world.touches[index].second else 2


@kernel
def _change(world: World, slot: int, party: int) -> Array[float]:
    return offset(world.changes, (2 * slot + party) * world.largest)


@kernel
def _speed(world: World, index: int, block: int) -> float:
    speed = world.contacts[world.touches[index].contact].speed
    evaluate(world, speed.values, _party(world, index, 0), _party(world, index, 1))
    return world.out[block]


@kernel
def _save(world: World, index: int, slot: int) -> None:
    for party in range(_parties(world, index)):
        body, saved = _party(world, index, party), _change(world, slot, party)
        for i in range(body.kind.size):
            saved[i] = body.series[i]


@kernel
def _undo(world: World, index: int, slot: int) -> None:
    """Put back the states saved in a slot, and leave there how they had changed."""
    for party in range(_parties(world, index)):
        body, saved = _party(world, index, party), _change(world, slot, party)
        for i in range(body.kind.size):
            body.series[i], saved[i] = saved[i], body.series[i] - saved[i]


@kernel
def _try_alone(world: World, index: int, count: int, rebounds: bool) -> None:
    """Keep one contact's change of the states, and as `residual` the speed that it aims at."""
    touch = world.touches[index]
    _save(world, index, index)
    if rebounds:
        rebound(world, touch)
    else:
        kick = world.contacts[touch.contact].kick
        evaluate(world, kick, _party(world, index, 0), _party(world, index, 1))
    for block in range(world.blocks):
        world.residual[block * count + index] = _speed(world, index, block) if rebounds else 0.0
    _undo(world, index, index)


@kernel
def _add(world: World, index: int, weight: float) -> None:
    for party in range(_parties(world, index)):
        body, change = _party(world, index, party), _change(world, index, party)
        for i in range(body.kind.size):
            body.series[i] += weight * change[i]


@kernel
def _apply(world: World, count: int, share: float) -> None:
    for i in range(count):
        _add(world, i, share * world.weights[i])


@kernel
def _mobility(world: World, count: int) -> None:
    for j in range(count):
        _save(world, j, count)
        _add(world, j, 1.0)
        for i in range(count):
            world.matrix[i * count + j] = _speed(world, i, 0) - world.touches[i].speed
        _undo(world, j, count)


@kernel
def _relax(world: World, count: int, block: int) -> None:
    """Projected Gauss-Seidel, which bears redundant contacts, for the weights or a derivative."""
    x, matrix, shortfall = world.unknown, world.matrix, offset(world.residual, block * count)
    size = 0.0
    for i in range(count):
        x[i] = 0.0
        shortfall[i] -= _speed(world, i, block)
        size = max(size, abs(shortfall[i]))
    for _ in range(SWEEPS):
        worst = 0.0
        for i in range(count):
            diagonal = matrix[i * count + i]
            if diagonal > 0 and (block == 0 or world.weights[i] > 0):
                missing = shortfall[i]
                for j in range(count):
                    missing -= matrix[i * count + j] * x[j]
                step = max(missing / diagonal, -x[i] if block == 0 else -inf)
                x[i] += step
                worst = max(worst, abs(step) * diagonal)
        world.effort += 1
        if worst <= 4 * EPSILON * size:
            return


@kernel
def _differentiate(world: World, count: int, block: int) -> None:
    """Add the part of the derivative that comes from the weights themselves."""
    _relax(world, count, block)
    for index in range(count):
        for party in range(_parties(world, index)):
            body, change = _party(world, index, party), _change(world, index, party)
            for i in range(body.kind.states):
                body.series[block * body.kind.states + i] += world.unknown[index] * change[i]


@kernel
def _energy(world: World, count: int) -> float:
    """Of the bodies that take part, each once."""
    total = 0.0
    for index in range(count):
        for party in range(_parties(world, index)):
            body, counted = _party(world, index, party), False
            for earlier in range(index):
                touch = world.touches[earlier]
                counted |= body.index in (touch.first, touch.second)
            if not counted and body.kind.energy != 0:
                total += evaluate(world, body.kind.energy, body, body)
    return total
