"""Steps across a singular position of a linkage, such as a parallelogram that lies flat.

The motion is smooth there, but the constraints lose rank for an instant, and nearby they magnify
rounding errors without bound. So no step may end close to such a point. It is passed in the middle
of one step, whose series is cut at the order from which those errors would grow.

Sliding friction can do the same. A symmetric motion may pass a point at which Painleve's paradox
would befall only a lopsided one.
"""

from math import exp, inf, log, sqrt

from ..contact.forces import prepare, stiffness_left
from ..contact.tolerances import TYPED
from ..events.doubts import note
from ..events.series import row, set_degree
from ..kernel.constants import Doubt, Tie
from ..kernel.pointers import EPSILON, kernel
from ..kernel.world import World
from .defect import NOISE, evaluate_ahead

ACROSS = EPSILON ** (2 / 3)
"""The error of such a step at its best, where truncation and magnified rounding are equal."""


@kernel
def time_to_singularity(world: World, step: float, noisy: bool) -> float:
    """When the group's constraints would lose rank, at the rate at which they are weakening.

    The volume that they span always tells of it, but too early where several fail together. The
    least angle is right then, and blind where a constraint's own gradient vanishes.
    Friction counts only in a `noisy` series, whose terms do not fall evenly.
    """
    group, probe = world.group, step / 4
    angle, volume = _strength(world, noisy)
    sound = angle == inf and volume > log(0.5)
    if sound or (world.settings.classical and not world.step.adaptive):
        return inf
    evaluate_ahead(world, group.bodies, group.body_count, group.pair_count, probe, 0.0)
    later_angle, later_volume = _strength(world, noisy)
    prepare(world, False)
    by_angle = probe * angle / (angle - later_angle) if later_angle < angle else inf
    by_volume = probe / (1 - exp(later_volume - volume)) if later_volume < volume else inf
    return by_angle if by_angle < group.pair_count * by_volume else by_volume


@kernel
def _strength(world: World, with_friction: bool) -> tuple[float, float]:
    """The sine of the least angle between the constraints, and the logarithm of their volume."""
    engine, angle, volume = world.engine, inf, 0.0
    for i in range(engine.island_count):
        island = engine.islands[i]
        if with_friction:
            volume += log(stiffness_left(world, island))
        for j in range(island.rank):
            own = engine.rows[island.basis[j]]
            if own.pair.contact.tie == Tie.JOINT:
                angle = min(angle, own.lower[j] / sqrt(own.exact_mobility))
                volume += log(own.lower[j])
    return angle, volume


@kernel
def step_across(world: World, degree: int, step: float, largest: float) -> int:
    """Cut the group's series where its terms over `step` are least; that degree, or 0 if it fails.

    A real sharp turn shows in all orders, whereas rounding errors take over only in the high ones.
    """
    best, least, last = 0, inf, inf
    for k in range(4, degree + 1):
        last = _relative_term(world, k, step, largest)
        last = max(last, _relative_term(world, k - 1, step, largest))
        if last < least:
            best, least = k, last
    # A misfit that joints tolerate gives terms that double with each order over such a step.
    allowed = max(world.settings.rtol, ACROSS if 2 * best > degree else TYPED * 2.0**best)
    if least > allowed or not (least <= max(world.settings.rtol, NOISE) or last > 10 * least):
        if 0 < step < sqrt(EPSILON) * world.clock.now:
            note(world, Doubt.SINGULAR, world.engine.pairs[world.group.pairs[0]].contact.label, 0.0)
        return 0
    for i in range(world.group.body_count):
        set_degree(world.bodies[world.group.bodies[i]], best)
    if world.settings.classical:
        world.counts.bridging = world.jumped = 1
    return best


@kernel
def _relative_term(world: World, k: int, step: float, largest_state: float) -> float:
    """The largest term of order k, over the size of its state in the step."""
    largest = 0.0
    for i in range(world.group.body_count):
        body = world.bodies[world.group.bodies[i]]
        for j in range(body.kind.states):
            size = abs(body.series[j]) + (abs(row(body, 1)[j]) + abs(row(body, 2)[j]) * step) * step
            # A state that the constraints hold still has no size but that of its errors.
            if size > sqrt(EPSILON) * largest_state:
                largest = max(largest, abs(row(body, k)[j]) * step**k / size)
    return largest
