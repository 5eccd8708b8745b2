"""How a run ended, in words: its status, or the cause of its failure and the cure."""

from ctypes import sizeof

from ...core.model import Contact
from ..codegen.switches import SWITCH
from ..kernel.constants import MAX_FREEDOMS, MAX_SLIDING, MAX_STIFF_STATES, Status
from .library import address
from .world import TIME_LIMIT, World

FAILED, INVALID = "failed", "invalid"

_NAMES: dict[int, str] = {
    Status.FINISHED: "finished",
    Status.AT_REST: "at_rest",
    Status.STOPPED: "stopped",
    Status.OVERLAP: INVALID,
}


def status_name(world: World, status: int, mode: int) -> str:
    """`mode` is that of the body which ended the run."""
    if status == Status.ENDED:
        return str(world.program.mode(mode).ending)
    return _NAMES.get(status, FAILED)


def overlap(world: World, names: tuple[str, ...]) -> str:
    index, second = divmod(world.c.outcome.detail, len(names))
    contact = world.program.contacts[int(index)]
    other = names[second] if len(contact.kinds) == 2 else "an obstacle"
    return contact.overlap.format(names[world.c.outcome.culprit] or "the body", other)


def failure(world: World, names: tuple[str, ...]) -> str:
    """What stopped the kernel."""
    c, program = world.c, world.program
    index = world.bodies[c.outcome.culprit].mode_index
    who = names[c.outcome.culprit] or "the system"
    where = f"mode {program.labels[program.mode_table.table[index].label]}" + (
        f" of {who}" if names[c.outcome.culprit] else ""
    )
    label = program.labels[c.outcome.detail] if c.outcome.detail < len(program.labels) else ""
    if c.outcome.status == Status.ACCUMULATION:
        return _accumulation(world, where, label)
    if c.outcome.status == Status.UNDECIDED and not program.contacts:
        return (
            f"the transitions of {where} hand over to each other for ever at one instant; make "
            "sure that each leaves a state from which the next does not fire at once."
        )
    if c.outcome.status in (Status.PAINLEVE, Status.JAM, Status.ENERGY_GAIN):
        return _no_answer(world, names)
    if c.outcome.status == Status.BAD_COEFFICIENT:
        return _bad_coefficient(
            program.contacts[c.outcome.detail // 8], *divmod(c.outcome.detail % 8, 2)
        )
    if c.outcome.status == Status.BROKEN_CONTACT:
        contact = program.contacts[c.outcome.detail]
        fault = "breaks the constraint" if contact.tie == "joint" else "leaves a negative gap at"
        return f"a reset {fault} {contact.name}; correct the reset so that it keeps to it."
    return {
        Status.MODE_FAILURE: f"{program.mode(index).failure}",
        Status.NOT_FINITE: f"the flow of {where} is not finite; look for a division by zero, "
        "a root of a negative number, or a solution that blows up.",
        Status.GUARD_NOT_FINITE: f"the guard of {label} in {where} is not finite; "
        "write it so that it has a value on both sides of zero.",
        Status.STEP_COLLAPSED: f"the step has collapsed in {where}; "
        "the solution blows up here, or its flow is singular.",
        Status.STALLED: "the steps have become so short that time all but stands still. The flow "
        "may jump here, as friction written -u/sqrt(u^2 + w^2) does at rest, or a body may lie in "
        "the corner of a curve; declare that as a contact for each face. If the motion really is "
        "so fast, raise solver.max_steps.",
        Status.STIFF: "the problem is stiff, and the implicit method of event "
        + (
            f"has room for only {MAX_STIFF_STATES} states that act on each other"
            if c.size > MAX_STIFF_STATES * c.blocks
            else "does not converge on it"
        )
        + ". Use radau or bdf.",
        Status.TOO_MANY_STEPS: f"the budget of {c.settings.max_steps:,} steps is spent; raise "
        "solver.max_steps, take longer steps, or use radau if the problem is stiff.",
        Status.TOO_MANY_EVENTS: f"the budget of {c.settings.max_events:,} events is spent; "
        "raise solver.max_events, or set an earlier t_end.",
        Status.TOO_MANY_CONTACTS: f"too many contacts act together around {who}: there is room "
        f"for {world.engine.capacity:,}, which may tie {MAX_FREEDOMS:,} speeds together. Leave "
        "gaps between the bodies, or use fewer.",
        Status.TOO_MANY_SLIDES: f"more than {MAX_SLIDING} signs hold at once; declare contacts.",
        Status.UNSOLVED_STEP: f"the impulses of the contacts of {who} do not converge; lower the "
        "friction, or shorten solver.step.",
        Status.STATE_NOT_FINITE: "the state is no longer finite; check the equations, or shorten "
        "solver.step.",
        Status.UNDECIDED: f"the contacts and modes of {who} change for ever at one instant; "
        "rigid contact may have no solution here.",
        Status.IMPACT_FAILED: f"the law of {label} could not be integrated through this impact "
        f"of {who}; check its parameters, or choose another law.",
        Status.OUT_OF_TIME: "the budget of wall time is spent; raise solver.max_seconds, loosen "
        "the tolerances, or set an earlier t_end.",
        Status.NEVER_RESTS: f"nothing has ended the run within {TIME_LIMIT:,.0f} s; set t_end.",
    }[Status(c.outcome.status)]


def _bad_coefficient(contact: Contact, friction: int, static: int) -> str:
    if static:
        return (
            f"the static_friction of {contact.name} falls below its friction; keep it at least as "
            "high, as by max(...)."
        )
    key = "friction" if contact.frictions[friction].role == "sliding" else "rolling_arm"
    return (
        f"the {key} of {contact.name} becomes negative or has no value; keep it at 0 or above, "
        "as by max(..., 0)."
    )


def _no_answer(world: World, bodies: tuple[str, ...]) -> str:
    """Why the laws of rigid contact have no answer, with the contacts at fault."""
    c, pairs = world.c, world.pairs
    culprit, capacity = pairs[c.outcome.detail], world.engine.capacity
    same_half = (pairs["index"] < capacity) == (c.outcome.detail < capacity)
    blamed = pairs[same_half & (pairs["blamed"] > 0) & (pairs["island"] == culprit["island"])]
    if c.outcome.status == Status.PAINLEVE or not len(blamed):
        blamed = pairs[c.outcome.detail : c.outcome.detail + 1]
    table = world.program.contact_table.table
    places = sorted({(int(at) - address(table)) // sizeof(table[0]) for at in blamed["contact"]})
    names = " and ".join(dict.fromkeys(world.program.contacts[i].name for i in places))
    names += f" of {bodies[c.outcome.culprit]}" if bodies[c.outcome.culprit] else ""
    if c.outcome.status == Status.PAINLEVE:
        return (
            f"rigid contact has no solution (Painleve's paradox): friction at {names} drives the "
            "contact in harder than its normal force pushes it out. Lower the friction, or use "
            "the solver moreau, which goes on by an impulse."
        )
    if c.outcome.status == Status.ENERGY_GAIN:
        return (
            f"the impact at {names} would create energy, as Newton's restitution can with "
            "friction; lower the restitution or the friction."
        )
    return (
        f"the contacts {names} jam: no finite force keeps them all; leave the bodies room, and "
        "keep their masses within a factor of 1e8."
    )


def _accumulation(world: World, where: str, label: str) -> str:
    if label.startswith(SWITCH):
        return (
            f"the {label} in {where} flips for ever, and no mixture of its two sides keeps the "
            "motion on it; write what happens there as a mode."
        )
    names = ", ".join(dict.fromkeys([label, *world.accumulating()]))
    return (
        f"the transitions {names} accumulate in {where}: they come ever faster, without end. Give "
        'the mode a zeno clause for what follows, such as zeno = { to = "rest" }.'
    )
