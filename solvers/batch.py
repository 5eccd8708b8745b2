"""Solve one scenario for many values of its parameters and initial states."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.errors import ScenarioError, SolverError, suggestion
from ..core.motion import Batch, Checkpoint, EventLog, Floats, Ints, Motion
from ..core.scenario import Scenario
from ..core.settings import Settings
from .kernel.constants import Entry, Status
from .kernel.lockstep import RUNS
from .registry import EVENT, resolve
from .runtime.library import assign
from .runtime.lockstep import FEWEST_RUNS, Lockstep
from .runtime.outcomes import FAILED, INVALID, failure, status_name
from .runtime.system import InvalidStart, Workspace, system_of
from .runtime.warnings import kernel_warnings
from .runtime.world import World
from .solve import solve
from .splitting.joining import joined_batch, unsettled_runs, with_runs
from .splitting.split import Split, split_of

CHUNK_NUMBERS = 1 << 17
"""About how many initial values are prepared at a time."""


def solve_many(
    scenario: Scenario,
    values: Mapping[str, ArrayLike],
    settings: Settings | None = None,
    *,
    wrt: Sequence[str] = (),
    times: ArrayLike = (),
    states: Sequence[str] = (),
    events: bool = False,
    event_states: bool = False,
    workers: int = 1,
    visit: Callable[[int, Scenario, Motion], None] | None = None,
    start: Checkpoint | None = None,
) -> Batch:
    """One run for each entry of the equally long `values`. No run affects another's bits.

    Parameters
    ----------
    times, states
        Sample these states at these sorted times: one list for all runs, or a row for each.
        Where runs `can_go_on`, `states` may also name their `Layout.memory`.
    events, event_states
        Keep the time, name and bodies of every event; and with those, the states at each.
    workers
        Threads. Only `event` runs outside Python's lock, so only it gains from several.
    visit
        Is called with the number, the scenario and the whole motion of each run that has a result.
    start
        Go on from earlier runs that have ended in one mode. Its memory has an entry for each run.
    """
    settings = resolve(settings or scenario.settings)
    if not (isinstance(workers, int | np.integer) and workers >= 1):
        raise ScenarioError(f"workers is {workers!r}; give a whole number of at least 1.")
    columns, count = _columns(scenario, values)
    instants = np.asarray(times, float)
    job = _Job(
        scenario,
        wrt,
        settings,
        columns,
        count,
        instants,
        states,
        events,
        event_states,
        visit,
        start,
    )
    split = None if event_states or visit or start else split_of(scenario, settings, wrt)
    if split and split.keys.keys() >= {*states}:
        return _in_parts(job, split, workers)
    return job.solved(workers)


def _in_parts(job: "_Job", split: Split, workers: int) -> Batch:
    """The runs of a long body from those of its parts. Only the whole can word a fault."""
    parts = split.scenario(job.scenario, job.settings)
    own = replace(
        job,
        scenario=parts,
        settings=parts.settings,
        wrt=split.names(job.wrt),
        columns=split.named(job.columns),
        states=split.names(job.states),
    )
    batch = joined_batch(split, own.solved(workers))
    if not len(runs := unsettled_runs(split, batch)):
        return batch
    again = replace(
        job,
        columns={name: column[runs] for name, column in job.columns.items()},
        count=len(runs),
        times=job.times[runs] if job.times.ndim == 2 else job.times,
    )
    return with_runs(batch, runs, again.solved(workers), events=job.events)


def can_go_on(scenario: Scenario) -> bool:
    """Whether a batch tells enough of how its runs end for another to `start` from there."""
    return len(scenario.bodies) == 1 and resolve(scenario.settings).solver == EVENT


def initial_states(scenario: Scenario, values: Mapping[str, ArrayLike]) -> dict[str, Floats]:
    """Every state at the start of each run."""
    starts = system_of(scenario).starts
    rows = starts.rows(scenario, *_columns(scenario, values))
    return {key: rows.starts[:, columns[0]] for key, columns in starts.columns.items()}


def end_delay(motion: Motion) -> Floats:
    """The derivatives of the time at which a run ended; NaN if no event ended it early."""
    log, none = motion.log, np.zeros(len(motion.wrt))
    if motion.status == "finished" or (motion.duration == 0 and not len(log.time)):
        return none
    return log.delay[-1] if len(log.time) and motion.duration == log.time[-1] else none + np.nan


def _columns(scenario: Scenario, values: Mapping[str, ArrayLike]) -> tuple[dict[str, Floats], int]:
    columns = {name: scenario.numbers(name, column) for name, column in values.items()}
    shapes = {column.shape for column in columns.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        found = ", ".join(f"{name} has shape {column.shape}" for name, column in columns.items())
        raise ScenarioError(f"give flat arrays of one length; {found or 'there are none'}.")
    return columns, shape[0]


def _map(
    work: Callable[[slice], list[EventLog]],
    chunks: list[slice],
    workers: int,
    cancelled: threading.Event,
) -> list[list[EventLog]]:
    if workers == 1:
        return [work(chunk) for chunk in chunks]
    pool = ThreadPoolExecutor(min(workers, os.cpu_count() or 1))
    try:
        return list(pool.map(work, chunks))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


@dataclass
class _Job:
    """The arrays of a batch. Threads fill separate rows."""

    scenario: Scenario
    wrt: Sequence[str]
    settings: Settings
    columns: dict[str, Floats]
    count: int
    times: Floats
    states: Sequence[str]
    events: bool
    event_states: bool
    visit: Callable[[int, Scenario, Motion], None] | None
    start: Checkpoint | None

    def solved(self, workers: int) -> Batch:
        self._prepare()
        self.system.program.linker.optimise()
        count, width = self.count, self.system.starts.width
        size = max(1, min(CHUNK_NUMBERS // width, -(-count // (4 * workers - 3))))
        chunks = [slice(first, min(first + size, count)) for first in range(0, count, size)]
        in_kernel = self.settings.solver == EVENT and self.scenario.sense > 0 and not self.visit
        work = self.compiled if in_kernel else self.one_by_one
        logs = _map(work, chunks, workers, self.cancelled)
        return self.result([log for part in logs for log in part])

    def _prepare(self) -> None:
        self.system = system_of(self.scenario, self.wrt)
        keys, (blocks, size) = self.system.layout.keys, self.system.order.shape
        columns = {key: column for column, key in enumerate(keys)}
        if can_go_on(self.scenario):
            columns |= zip(self.system.layout.memory, self.system.memory[1], strict=True)
        for name in set(self.states) - set(columns):
            raise ScenarioError(f"{name} is not a state. {suggestion(name, keys)}")
        if self.times.shape[:-1] not in ((), (self.count,)) or not (np.diff(self.times) >= 0).all():
            raise ScenarioError("times must be sorted: one list for all runs, or a row for each.")
        self.cancelled = threading.Event()
        self._chosen = np.array([columns[name] for name in self.states], dtype=np.int64)
        self._statuses = [INVALID, FAILED]
        self._status = np.zeros(self.count, dtype=np.intp)
        self._warning = np.full(self.count, "", dtype=object)
        self._mode = np.full(self.count, "", dtype=object)
        self._t = np.full(self.count, self.scenario.t_start, dtype=float)
        self._event_count = np.zeros(self.count, dtype=np.int64)
        self._final = np.empty((self.count, blocks, size))
        self._kinks = np.full((self.count, blocks - 1), -1)
        self._delay = np.zeros((self.count, blocks - 1))
        self._sampled = np.empty((self.count, self.times.shape[-1], blocks, len(self.states)))
        self._labels = self.system.program.labels

    def compiled(self, chunk: slice) -> list[EventLog]:
        """All of a chunk's runs inside the kernel."""
        count = chunk.stop - chunk.start
        values = {name: column[chunk] for name, column in self.columns.items()}
        rows = self.system.starts.rows(self.scenario, values, count)
        if self.start and self.start.memory:
            memory = {key: np.asarray(own)[chunk] for key, own in self.start.memory.items()}
            rows = self.system.with_memory(rows, memory)
        valid = np.ones(count, dtype=bool)
        for name, column in values.items():
            valid &= self.scenario.valid(name, column)
        for _, broken in rows.refusals:
            valid &= ~broken
        own = slice(None) if valid.all() else np.flatnonzero(valid)
        shared = np.count_nonzero(valid) >= FEWEST_RUNS and self._shares_series()
        workspaces = [self.system.borrow() for _ in range(RUNS if shared else 1)]
        self._run(workspaces, chunk, own, rows.parameters[own], rows.starts[own])
        logs = [workspace.recorder.result()[1] for workspace in workspaces if self.events]
        for workspace in workspaces:
            self.system.give_back(workspace)
        self._labels = self.system.program.labels
        return logs

    def _shares_series(self) -> bool:
        """Runs that take turns would spend each other's budgets of wall time."""
        alone = len(self.scenario.bodies) == 1 and not self.settings.max_seconds
        return alone and bool(self.system.program.mode_table.shareable)

    def _configure(self, workspace: Workspace, time_count: int, sampled: tuple[Ints, Ints]) -> None:
        world, (bodies, states) = workspace.world, sampled
        world.configure(self.scenario, self.settings, classical=False)
        if self.start:
            world.go_on_from(self.start)
        # The states at events are kept with the motion, of which so long an interval keeps little.
        workspace.recorder.reset(
            events=self.events, motion=self.event_states, interval=2 * world.c.settings.duration
        )
        assign(world.record, time_count=time_count, sampled_count=len(states))
        assign(world.record, sampled_bodies=bodies, sampled_states=states)

    def _run(
        self,
        workspaces: list[Workspace],
        chunk: slice,
        own: slice | Ints,
        parameters: Floats,
        starts: Floats,
    ) -> None:
        """Each workspace takes an equal share of the runs, in their order."""
        world, count = workspaces[0].world, len(starts)
        times = self.times[chunk][own] if self.times.ndim == 2 else self.times
        elapsed = np.maximum(times - self.scenario.t_start, 0.0, order="C")
        sizes = np.array([len(names) for names in self.system.layout.states])
        bodies = np.searchsorted(np.cumsum(sizes)[:-1], self._chosen, side="right")
        states = self._chosen - (np.cumsum(sizes) - sizes)[bodies]
        status, mode, events = np.zeros((3, count), dtype=np.int64)
        in_place = isinstance(own, slice) and world.c.blocks == 1
        duration = np.empty(count)
        final = self._final[chunk, 0] if in_place else np.empty((count, world.c.size))
        kinks = np.empty((count, self._kinks.shape[1]), dtype=np.int64)
        delays = np.empty(kinks.shape)
        sampled = np.empty((count, *self._sampled.shape[1:]))
        arrays: dict[str, NDArray[Any]] = {"parameters": parameters, "starts": starts}
        arrays |= {"status": status, "mode": mode, "events": events, "duration": duration}
        arrays |= {"final": final, "kinks": kinks, "delays": delays, "samples": sampled}
        arrays |= {"times": elapsed} if elapsed.ndim == 2 else {}
        ends = [count * i // len(workspaces) for i in range(len(workspaces) + 1)]
        for workspace, (first, end) in zip(workspaces, pairwise(ends), strict=True):
            self._configure(workspace, elapsed.shape[-1], (bodies, states))
            batch = assign(workspace.world.batch, count=end - first, done=0, started=0)
            assign(batch, times=elapsed, time_stride=elapsed.shape[-1] * (elapsed.ndim == 2))
            assign(batch, **{name: array[first:] for name, array in arrays.items()})
        numbers = np.arange(chunk.start, chunk.stop)[own]
        self._drive(workspaces, [numbers[first:] for first in ends[:-1]])

        codes = np.empty(count, dtype=np.intp)
        outcomes = status + len(Status) * mode * (status == Status.ENDED)
        for outcome in np.flatnonzero(np.bincount(outcomes)).tolist():
            name = status_name(world, *divmod(outcome, len(Status))[::-1])
            codes[outcomes == outcome] = self._code(name)
        self._status[chunk][own], self._event_count[chunk][own] = codes, events
        self._t[chunk][own] += duration
        if len(sizes) == 1:
            names = [name for _, name in self.system.program.named_modes]
            self._mode[chunk][own] = np.array(names, dtype=object)[mode]
        if not in_place:
            self._final[chunk][own] = final[:, self.system.order]
        self._kinks[chunk][own], self._sampled[chunk][own] = kinks, sampled
        self._delay[chunk][own] = np.where((status == Status.FINISHED)[:, None], 0.0, delays)

    def _drive(self, workspaces: list[Workspace], numbers: list[Ints]) -> None:
        """Run the worlds' batches to their ends. `numbers` are those of each world's runs."""
        worlds, lane = [workspace.world for workspace in workspaces], 0
        lockstep = Lockstep(worlds) if len(worlds) > 1 else None
        while any(w.batch.done < w.batch.count for w in worlds) and not self.cancelled.is_set():
            if lockstep:
                lane = lockstep.work()
            else:
                worlds[0].work(Entry.RUN_BATCH)
            world = worlds[lane]
            if world.c.outcome.status == Status.FULL:
                workspaces[lane].recorder.collect()
            elif world.batch.done and not world.batch.started:  # it pauses after a doubtful run
                self._warning[numbers[lane][world.batch.done - 1]] = self._last_warning(world)

    def _last_warning(self, world: World) -> str:
        """Of the run that the kernel has just ended, whose doubts are then forgotten."""
        c, sentences = world.c, kernel_warnings(world)
        if c.outcome.status > Status.ENDED and c.outcome.status != Status.OVERLAP:
            time = self.scenario.t_start + c.clock.now
            sentences.append(f"at t = {time:.12g}, {failure(world, self.system.layout.bodies)}")
        world.doubts[:], c.outcome.doubted = -1, 0
        return "\n".join(sentences)

    def one_by_one(self, chunk: slice) -> list[EventLog]:
        logs = []
        for run in range(chunk.start, chunk.stop):
            if self.cancelled.is_set():
                break
            values = {name: float(column[run]) for name, column in self.columns.items()}
            if not all(self.scenario.valid(name, value) for name, value in values.items()):
                continue
            try:
                scenario = self.scenario.with_values(values)
                motion = solve(scenario, self.settings, self.system.wrt)
                sentences = motion.warnings
            except SolverError as error:
                motion = error.run
                sentences = (*motion.warnings, str(error).removeprefix(f"{scenario.name}: "))
            except InvalidStart:
                continue
            if self.visit and motion.status != FAILED:
                self.visit(run, scenario, motion)
            self._warning[run] = "\n".join(sentences)
            self._status[run], self._t[run] = self._code(motion.status), motion.t
            self._event_count[run], self._final[run] = len(motion.log.time), motion.final
            self._kinks[run], self._delay[run] = motion.kinks, end_delay(motion)
            if self.times.size:
                times = self.times[run] if self.times.ndim == 2 else self.times
                self._sampled[run] = motion.vectors(times)[..., self._chosen]
            self._labels = max(self._labels, motion.labels, key=len)
            logs += [motion.log] * self.events
        return logs

    def _code(self, status: str) -> int:
        if status not in self._statuses:
            self._statuses.append(status)  # if two threads both add it, the first entry serves
        return self._statuses.index(status)

    def result(self, logs: list[EventLog]) -> Batch:
        lost = np.flatnonzero(self._status <= self._code(FAILED))
        self._final[lost] = self._sampled[lost] = self._delay[lost] = np.nan
        times, width = [log.time for log in logs], max(map(len, self.system.layout.states))
        kept = logs if self.event_states else []
        states = [np.stack([log.before, log.after], axis=1)[..., :width] for log in kept]
        return Batch(
            layout=self.system.layout,
            labels=self._labels,
            status=np.array(self._statuses)[self._status],
            warning=self._warning,
            t=self._t,
            event_count=self._event_count,
            final=self._final,
            kinks=self._kinks,
            final_mode=self._mode,
            end_delay=self._delay,
            sampled=self._sampled,
            event_time=self.scenario.t_start + np.concatenate([np.empty(0), *times]),
            event_label=np.concatenate([np.empty(0, int), *(log.label for log in logs)]),
            event_bodies=np.concatenate([np.empty((0, 2), int), *(log.bodies for log in logs)]),
            event_states=np.concatenate([np.empty((0, 2, 2, width)), *states]),
        )
