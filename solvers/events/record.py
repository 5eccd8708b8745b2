"""Writing down the motion and the events."""

from math import ceil

from ..kernel.bodies import Body
from ..kernel.constants import HEADINGS, SERIES, Array, Grip, Mark
from ..kernel.contacts import Pair
from ..kernel.lanes import LANES, lanes, put
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .series import row


@kernel
def has_room(world: World) -> bool:
    """Whether the record can take any one action, and then the end of the run."""
    record = world.record
    return (
        record.event_count < record.event_limit
        and record.piece_count < record.piece_limit
        and record.coefficient_count < record.coefficient_limit
        and record.force_count < record.piece_limit
        and record.force_term_count < record.coefficient_limit
    )


@kernel
def open_event(world: World, label: int, a: Body, b: Body) -> int:
    """Note an event with the states before it; its place in the record, for `close_event`."""
    record = world.record
    index = record.event_count
    world.counts.events += 1
    if world.settings.marks[label] & Mark.STOPS:
        world.counts.marked_events += 1
    if record.keeps_events:
        event = record.events[index]
        event.time, event.label = world.clock.now, label
        event.first, event.second = a.index, b.index if b.index != a.index else -1
        record.event_count += 1
        _note_states(world, index, 0)
    return index


@kernel
def close_event(world: World, index: int) -> None:
    record = world.record
    if record.keeps_motion:
        _note_states(world, index, 1)
        delays = offset(_details(world, index), 4 * record.states)
        for block in range(1, world.blocks):
            delays[block - 1] = world.delay[block]


@kernel
def _details(world: World, index: int) -> Array[float]:
    return offset(world.record.details, index * (4 * world.record.states + world.blocks - 1))


@kernel
def _note_states(world: World, index: int, moment: int) -> None:
    record = world.record
    if record.keeps_motion:
        event = record.events[index]
        for party in range(2):
            body = world.bodies[max(event.first if party == 0 else event.second, 0)]
            states = offset(_details(world, index), (2 * moment + party) * record.states)
            known = body.kind.states if party == 0 or event.second >= 0 else 0
            for i in range(record.states):
                states[i] = body.series[i] if i < known else 0.0


@kernel
def is_wanted(world: World, length: float) -> bool:
    """Whether a piece of this length from now holds a time at which the motion is kept."""
    interval = world.record.interval
    if interval == 0 or length == 0:
        return True
    return (ceil(world.clock.now / interval - 1e-6) - 1e-6) * interval <= world.clock.now + length


@kernel
def status_code(pair: Pair) -> int:
    """A bit for whether a pair is closed, and four for each friction; see `core.forces`."""
    code = pair.closed
    for g in range(pair.contact.friction_count if pair.closed else 0):
        friction, status = pair.contact.frictions[g], pair.grips[g].status
        backwards = (
            status != Grip.STUCK and friction.size == 1 and pair.data[HEADINGS + friction.first] < 0
        )
        code += (2 * status + backwards) << (1 + 4 * g)
    return code


@kernel
def keep_forces(world: World, pair: Pair, degree: int, length: float) -> None:
    """Keep the series of a pair's forces, which holds for `length`; of degree -1 when it ends."""
    record, rows = world.record, pair.contact.rows
    if not is_wanted(world, length) and pair.decided != world.clock.instant:
        return
    piece = record.forces[record.force_count]
    piece.contact, piece.first, piece.second = pair.contact.index, pair.a.index, pair.b.index
    piece.first_feature, piece.second_feature = pair.first_feature, pair.second_feature
    piece.status, piece.start, piece.offset = (
        status_code(pair),
        world.clock.now,
        record.force_term_count,
    )
    piece.degree = min(degree, 0)
    width = rows * world.blocks
    for k in range(degree + 1):
        for column in range(width):
            term = pair.rows[column % rows].forces[column // rows * SERIES + k]
            record.force_terms[piece.offset + k * width + column] = term
            piece.degree = k if term != 0 else piece.degree
    record.force_count += 1
    record.force_term_count += (piece.degree + 1) * width


@kernel
def keep_piece(world: World, body: Body, length: float) -> None:
    """Keep a body's series, which holds for `length` from now."""
    keep_rows(world, body, length, body.degree, body.series, body.kind.width)


@kernel
def keep_rows(
    world: World, body: Body, length: float, degree: int, rows: Array[float], stride: int
) -> None:
    """Keep a polynomial of a body's states, whose rows of coefficients are `stride` apart."""
    record = world.record
    if not is_wanted(world, length):
        return
    piece, size = record.pieces[record.piece_count], body.kind.size
    piece.body, piece.mode, piece.start = body.index, body.mode.label, world.clock.now
    piece.degree, piece.offset = degree if length > 0 else 0, record.coefficient_count
    for k in range(piece.degree + 1):
        kept, values = (
            offset(record.coefficients, piece.offset + k * size),
            offset(rows, k * stride),
        )
        for i in range(0, size - LANES + 1, LANES):
            put(lanes(offset(values, i)), offset(kept, i))
        for i in range(size - size % LANES, size):
            kept[i] = values[i]
    record.piece_count += 1
    record.coefficient_count += (piece.degree + 1) * size


@kernel
def sample(world: World, until: float, held: bool) -> None:
    """Sample the chosen states at the times before `until`; `held` keeps them as they are."""
    record = world.record
    while record.times_done < record.time_count and record.times[record.times_done] < until:
        time = record.times[record.times_done]
        values = offset(record.samples, record.times_done * world.blocks * record.sampled_count)
        for i in range(record.sampled_count):
            body = world.bodies[record.sampled_bodies[i]]
            dt = 0.0 if held else (time - body.time) - body.time_low
            for block in range(world.blocks):
                column, value = block * body.kind.states + record.sampled_states[i], 0.0
                for k in range(body.degree, -1, -1):
                    value = value * dt + row(body, k)[column]
                values[block * record.sampled_count + i] = value
        record.times_done += 1
