"""Records the quantities that read a sign which sticks, or whose argument a contact holds at zero.

The states do not tell the value of such a sign.

Their series go with those of the contacts' forces, under the contact -1 - label.
"""

from ..kernel.bodies import Body
from ..kernel.constants import ORDER
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .record import is_wanted
from .schedule import coefficient
from .truncation import valid_for


@kernel
def keep_held(world: World, body: Body, wait: float) -> float:
    """Record them from now on; return `wait`, shortened to where their series hold."""
    if world.step.following or wait == 0:
        return wait
    holding = body.sliding != 0 or body.first_pair >= 0
    if body.held_mode >= 0 and not (holding and body.held_mode == body.mode_index):
        mode = world.model.modes[body.held_mode]
        for i in range(mode.held_count):
            _add_piece(world, body, mode.held[i].label, -1)
        body.held_mode = -1
    degree, record = min(max(body.degree - 1, 0), ORDER), world.record
    for i in range(body.mode.held_count if holding else 0):
        held, terms = body.mode.held[i], offset(record.force_terms, record.force_term_count)
        for k in range(degree + 1):
            world.scratch.guard[k] = coefficient(
                world, held.value, k, body, body, world.scratch.own, world.scratch.work
            )
            for block in range(world.blocks):
                terms[k * world.blocks + block] = world.scratch.out[block]
        if not body.collocated:
            wait = valid_for(world.scratch.guard, degree, 0.0, world.settings.rtol, wait)
        if is_wanted(world, wait):
            _add_piece(world, body, held.label, degree)
        body.held_mode = body.mode_index
    return wait


@kernel
def _add_piece(world: World, body: Body, label: int, degree: int) -> None:
    record = world.record
    piece = record.forces[record.force_count]
    piece.contact, piece.status, piece.degree = -1 - label, degree >= 0, degree
    piece.first = piece.second = body.index
    piece.first_feature = piece.second_feature = 0
    piece.start, piece.offset = world.clock.now, record.force_term_count
    record.force_count += 1
    record.force_term_count += (degree + 1) * world.blocks
