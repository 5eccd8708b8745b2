"""How a run ended, in words: its status, or the cause of its failure and the cure."""

from ..codegen.switches import SWITCH
from .constants import MAX_COUPLED, Status
from .world import TIME_LIMIT, World

FAILED, INVALID = "failed", "invalid"


def status_name(world: World, status: int, mode: int) -> str:
    """`mode` is that of the body which ended the run."""
    if status == Status.ENDED:
        return str(world.program.mode(mode).ending)
    names = {
        Status.FINISHED: "finished",
        Status.AT_REST: "at_rest",
        Status.STOPPED: "stopped",
        Status.OVERLAP: INVALID,
    }
    return names.get(Status(status), FAILED)


def overlap(world: World, names: tuple[str, ...]) -> str:
    index, second = divmod(world.c.detail, len(names))
    contact = world.program.contacts[int(index)]
    other = names[second] if len(contact.kinds) == 2 else "an obstacle"
    return contact.overlap.format(names[world.c.culprit] or "the body", other)


def failure(world: World, names: tuple[str, ...]) -> str:
    """What stopped the kernel."""
    c, program = world.c, world.program
    index = world.bodies[c.culprit].mode_index
    who = names[c.culprit] or "the system"
    where = f"mode {program.named_modes[index][1]}" + (f" of {who}" if names[c.culprit] else "")
    label = program.labels[c.detail] if c.detail < len(program.labels) else ""
    if c.status == Status.ACCUMULATION:
        return _accumulation(world, where, label)
    return {
        Status.MODE_FAILURE: f"{program.mode(index).failure}",
        Status.NOT_FINITE: f"the flow of {where} is not finite; look for a division by zero, "
        "a root of a negative number, or a solution that blows up.",
        Status.GUARD_NOT_FINITE: f"the guard of {label} in {where} is not finite; "
        "write it so that it has a value on both sides of zero.",
        Status.STEP_COLLAPSED: f"the step has collapsed in {where}; "
        "the solution blows up here, or its flow is singular.",
        Status.STIFF: "the problem is stiff, so this solver needs very short steps; use radau.",
        Status.TOO_MANY_STEPS: f"the budget of {c.max_steps:,} steps is spent; raise "
        "solver.max_steps, take longer steps, or use radau if the problem is stiff.",
        Status.TOO_MANY_EVENTS: f"the budget of {c.max_events:,} events is spent; "
        "raise solver.max_events, or set an earlier t_end.",
        Status.TOO_MANY_CONTACTS: f"more than {MAX_COUPLED} contacts act together around {who}; "
        "leave gaps between the bodies, or use fewer.",
        Status.CANNOT_HOLD: f"{who} stays pressed into {label}, which declares no sustained load; "
        "give the contact one.",
        Status.UNDECIDED: f"the contacts and modes of {who} change for ever at one instant; "
        "rigid contact may have no solution here.",
        Status.IMPACT_FAILED: f"the law of {label} could not be integrated through this impact "
        f"of {who}; check its parameters, or choose another law.",
        Status.OUT_OF_TIME: "the budget of wall time is spent; raise solver.max_seconds, loosen "
        "the tolerances, or set an earlier t_end.",
        Status.NEVER_RESTS: f"nothing has ended the run within {TIME_LIMIT:,.0f} s; set t_end.",
    }[Status(c.status)]


def _accumulation(world: World, where: str, label: str) -> str:
    if label.startswith(SWITCH):
        return (
            f"the {label} in {where} flips for ever, as dry friction does when it should stick; "
            "write sticking and slipping as modes."
        )
    names = ", ".join(dict.fromkeys([label, *world.accumulating()]))
    return f"the transitions {names} accumulate in {where}; give the mode a zeno clause."
