"""What Python can ask of the kernel."""

from ..kernel.constants import Entry, Status
from ..kernel.pointers import inlined, kernel, offset
from ..kernel.world import World
from .interpolant import follow, rates
from .moreau import step_through
from .start import begin, finish, load_start, read_states
from .taylor import advance


@kernel
def start(world: World) -> None:
    """Begin the batch's next run."""
    batch, count = world.batch, world.parameter_count
    for i in range(count):
        world.parameters[i] = batch.parameters[batch.done * count + i]
    for block in range(1, world.blocks):
        world.parameters[block * count] = 0.0
    load_start(world, offset(batch.starts, batch.done * batch.start_width))
    begin(world)


@kernel
def conclude(world: World) -> None:
    """Enter the run that has ended in the batch."""
    batch = world.batch
    run = batch.done
    read_states(world, offset(batch.final, run * world.size), 0)
    batch.status[run], batch.duration[run], batch.events[run] = (
        world.outcome.status,
        world.clock.now,
        world.counts.events,
    )
    batch.mode[run] = world.bodies[world.outcome.culprit].mode_index
    for block in range(1, world.blocks):
        batch.kinks[run * (world.blocks - 1) + block - 1] = world.outcome.kinks[block]
        batch.delays[run * (world.blocks - 1) + block - 1] = world.delay[block]
    batch.done += 1


@inlined
def enter_run(world: World) -> None:
    """Start the batch's next run, unless it has only paused."""
    batch, record = world.batch, world.record
    if not batch.started:
        samples = record.time_count * world.blocks * record.sampled_count
        record.samples = offset(batch.samples, batch.done * samples)
        record.times = offset(batch.times, batch.done * batch.time_stride)
        start(world)
        batch.started = 1


@inlined
def leave_run(world: World) -> bool:
    """Conclude a run of the batch. Return True if Python has a doubt or a failure to word."""
    world.batch.started = 0
    conclude(world)
    return world.outcome.doubted != 0 or world.outcome.status > Status.OVERLAP


@kernel
def run_batch(world: World) -> None:
    """Solve the batch with the event-based solver, to its end or to a pause."""
    while world.batch.done < world.batch.count:
        enter_run(world)
        advance(world)
        if world.outcome.status < Status.FINISHED or leave_run(world):
            return


@kernel
def dispatch(world: World, entry: int) -> None:
    if entry == Entry.RUN_BATCH:
        run_batch(world)
    elif entry == Entry.ADVANCE:
        advance(world)
    elif entry == Entry.FOLLOW:
        follow(world)
    elif entry == Entry.RATES:
        rates(world)
    elif entry == Entry.START:
        start(world)
    elif entry == Entry.FINISH:
        finish(world)
    elif entry == Entry.BEGIN:
        begin(world)
    elif entry == Entry.STEP_THROUGH:
        step_through(world)
    else:
        conclude(world)
