"""Solve one scenario with any solver."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..core.errors import ScenarioError, SolverError
from ..core.forces import phases
from ..core.model import Model
from ..core.motion import Checkpoint, Floats, Motion
from ..core.scenario import Scenario
from ..core.settings import Settings
from .kernel.constants import Entry, Status
from .registry import EVENT, MOREAU, resolve
from .runtime.backwards import in_true_time
from .runtime.outcomes import FAILED, failure, overlap, status_name
from .runtime.recorder import MAX_KEPT_NUMBERS
from .runtime.system import InvalidStart, System, Workspace, system_of
from .runtime.warnings import STIFF, kernel_warnings, raised_tolerance
from .runtime.world import Halt
from .splitting.joining import joined_motion
from .splitting.split import split_of

_COUNTS = {EVENT: ("rejected", "jacobians", "factorisations"), MOREAU: ("rejected",)}
"""`event` shortens a step along the same series, and so never rejects one."""


def solve(
    scenario: Scenario,
    settings: Settings | None = None,
    wrt: Sequence[str] = (),
    *,
    start: Checkpoint | None = None,
    switches: bool = False,
) -> Motion:
    """The motion, and its derivatives with respect to the parameters or initial states `wrt`.

    Parameters
    ----------
    start
        Go on from the end of an earlier run. The states and `t_start` are still the scenario's.
    switches
        Record an event wherever a sign, a choice or a kink in the flow switches.

    Raises
    ------
    SolverError
        With the motion so far as its `run`.
    """
    asked = settings or scenario.settings
    settings = resolve(asked)
    if settings.solver == MOREAU:
        _check_stepping(scenario, wrt)
    try:
        motion = None if start or switches else _in_parts(scenario, settings, wrt)
        complaint = None
        if motion is None:
            motion, complaint = _whole(scenario, settings, wrt, start, switches)
    except ScenarioError as error:
        place = f"{scenario.name}: "
        raise type(error)(place + str(error).removeprefix(place)) from None
    if scenario.model.declared and any(c.tie != "joint" for c in scenario.model.contacts):
        motion = _with_phases(motion, scenario.model)
    if asked.rtol and settings.rtol and settings.rtol > asked.rtol:
        raised = raised_tolerance(asked.rtol, settings.rtol)
        motion = replace(motion, warnings=(raised, *motion.warnings))
    if scenario.sense < 0:
        motion = in_true_time(motion)
    if complaint:
        raise SolverError(f"{scenario.name}: at t = {motion.t:.12g}, {complaint}", motion)
    return motion


def optimise(scenario: Scenario, settings: Settings) -> None:
    """Compile the optimised code now, so that no run that is timed has to. `solve` words faults."""
    with suppress(ScenarioError):
        if split := split_of(scenario, settings := resolve(settings), ()):
            scenario = split.scenario(scenario, settings)
        system_of(scenario).program.linker.optimise()


def _in_parts(scenario: Scenario, settings: Settings, wrt: Sequence[str]) -> Motion | None:
    """The motion of a long body from that of its parts. Only the whole can word a fault."""
    if not (split := split_of(scenario, settings, wrt)):
        return None
    parts, names = split.scenario(scenario, settings), split.names(wrt)
    if not split.memory.keys() >= {*system_of(parts, names).layout.memory}:
        return None  # the numbers of its switches, which a checkpoint holds, are not the whole's
    try:
        motion, complaint = _whole(parts, parts.settings, names)
    except InvalidStart:
        return None
    if complaint or motion.warnings:
        return None
    samples = _samples(scenario, settings, motion.duration)
    return joined_motion(split, replace(motion, wrt=tuple(wrt)), samples)


def _whole(
    scenario: Scenario,
    settings: Settings,
    wrt: Sequence[str],
    start: Checkpoint | None = None,
    switches: bool = False,
) -> tuple[Motion, str | None]:
    """The motion as far as it gets, and the complaint if it fails."""
    system = system_of(scenario, wrt)
    workspace = system.borrow()
    workspace.world.c.settings.logs_switches = switches
    result = _run(system, workspace, scenario, settings, start)
    workspace.world.c.settings.logs_switches = False
    system.give_back(workspace)
    return result


def _samples(scenario: Scenario, settings: Settings, duration: float) -> Floats | None:
    """The only times from the start at which a run is kept, if it is not kept whole."""
    if not settings.samples or scenario.t_end is None:
        return None
    times = np.linspace(0, abs(scenario.t_end - scenario.t_start), settings.samples)
    return np.append(times[times < duration], duration)


def _check_stepping(scenario: Scenario, wrt: Sequence[str]) -> None:
    if wrt:
        raise ScenarioError("moreau carries no derivatives; use event or rk45.")
    if not scenario.model.contacts:
        raise ScenarioError(
            f"moreau steps through contacts, and {scenario.model.name} has no walls or declared "
            "contacts; choose another solver, such as event or rk4."
        )


def _with_phases(motion: Motion, model: Model) -> Motion:
    """Name the modes of bodies with declared contacts after what those do."""
    pieces, count = motion.pieces, len(motion.layout.bodies)
    labels: dict[str, int] = {}

    def label(name: str) -> int:
        return labels.setdefault(name, len(motion.labels) + len(labels))

    modes, last = np.empty_like(pieces.mode), np.empty(count, dtype=np.int64)
    histories = phases(model.contacts, motion.forces, count)
    for body, (own, changes) in enumerate(zip(motion.pieces_by_body, histories, strict=True)):
        current = np.searchsorted(list(changes), pieces.start[own], side="right") - 1
        names = list(changes.values())
        modes[own] = np.array([*map(label, names)])[current]
        rests = "at rest: " if motion.status == "at_rest" else ""
        modes[own[-1]] = last[body] = label(rests + names[-1])
    pieces = replace(pieces, mode=modes)
    return replace(motion, labels=(*motion.labels, *labels), pieces=pieces, final_modes=last)


def initial_values(scenario: Scenario) -> dict[str, float]:
    """Every state as the scenario gives it."""
    system = system_of(scenario)
    start = system.own_start(scenario).starts[0]
    return {key: float(start[columns[0]]) for key, columns in system.starts.columns.items()}


def _run(
    system: System,
    workspace: Workspace,
    scenario: Scenario,
    settings: Settings,
    start: Checkpoint | None,
) -> tuple[Motion, str | None]:
    world, recorder = workspace.world, workspace.recorder
    c, classical = world.c, settings.solver not in (EVENT, MOREAU)
    world.configure(scenario, settings, classical)
    if settings.samples and scenario.t_end is None:
        raise ScenarioError("solver.samples needs t_end; give one.")
    interval = c.settings.duration / (settings.samples - 1) if settings.samples else 0.0
    recorder.reset(events=True, motion=True, interval=interval)

    def drive(entry: Entry) -> int:
        while Status.RUNNING < (status := world.work(entry)) < Status.FINISHED:
            recorder.collect()
            if recorder.kept > MAX_KEPT_NUMBERS:
                raise Halt(
                    f"the run has grown past {MAX_KEPT_NUMBERS:,} numbers; "
                    "set solver.samples to keep less of it, or an earlier t_end."
                )
        return status

    rows = system.own_start(scenario)
    if start:
        world.go_on_from(start)
        rows = system.with_memory(rows, start.memory or {})
    world.start(rows)
    if c.outcome.status == Status.OVERLAP:
        raise InvalidStart(overlap(world, system.layout.bodies))
    driver = complaint = None
    try:
        if classical:
            from .methods.classical import Driver

            driver = Driver(system, world, scenario, settings, drive)
            driver.run()
        else:
            drive(Entry.ADVANCE if settings.solver == EVENT else Entry.STEP_THROUGH)
    except Halt as halt:
        complaint = str(halt)
        world.call(Entry.FINISH)
    if c.outcome.status > Status.ENDED:
        complaint = failure(world, system.layout.bodies)

    pieces, log = recorder.result()
    forces, held = recorder.forces()
    mode = world.bodies[c.outcome.culprit].mode_index
    motion = Motion(
        layout=system.layout,
        status=FAILED if complaint else status_name(world, c.outcome.status, mode),
        t_start=scenario.t_start,
        duration=c.clock.now,
        final=pieces.coefficients[-c.size :][system.order],
        final_modes=pieces.mode[-c.body_count :],
        labels=system.program.labels,
        pieces=pieces,
        log=log,
        steps=len(driver.step_times) if driver else c.counts.steps,
        evaluations=driver.evaluations if driver else c.counts.evaluations,
        wrt=system.wrt,
        kinks=tuple(world.kinks[1:].tolist()),
        warnings=(*kernel_warnings(world), *[STIFF] * bool(driver and driver.stiffness.stiff)),
        memory=world.series[system.memory],
        forces=forces,
        held=held if scenario.sense > 0 else {},
        counts=driver.counts
        if driver
        else {n: getattr(c.counts, n) for n in _COUNTS[settings.solver]},
        step_times=scenario.sense * np.array(driver.step_times) if driver else None,
        samples=_samples(scenario, settings, c.clock.now),
    )
    return motion, complaint
