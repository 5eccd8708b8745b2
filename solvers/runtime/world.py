"""The memory in which the kernel runs one system, and the calls that drive it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, inf, log
from time import monotonic, thread_time
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, suggestion
from ...core.motion import Checkpoint, Floats
from ...core.scenario import Body, Link, Scenario, state_key
from ...core.settings import Settings
from ..kernel import bodies as body_structs
from ..kernel import records, steps
from ..kernel import world as world_structs
from ..kernel.constants import (
    DOUBTS,
    HISTORY,
    LOWEST_ORDER,
    ORDER,
    PARTNERS,
    RANGES,
    Entry,
    Mark,
    Status,
)
from ..registry import MOREAU
from .engine import new_engine
from .library import Arena, address, assign, load_kernel
from .program import Program
from .radau import new_collocation
from .starts import Rows

TIME_LIMIT = 10_000.0
"""How long a run with no `t_end` may take to come to rest, in seconds."""

GRID_BODIES = 20
"""With fewer bodies, testing every pair is faster than a grid."""

CLASSICAL_ORDER = 12
"""Of the series with which classical solvers decide what fires."""

BUSY = 1000
"""After so many series, a flow is compiled once more, with all its orders in one function."""

PROCESS_TOLERANCE = 1e-12
PROCESS_STEPS = 100_000


class Halt(Exception):
    """Python's side of a solver cannot go on; the message gives the cause and the cure."""


def taylor_order(rtol: float) -> int:
    """Near the order that costs least for a tolerance (Jorba and Zou, 2005)."""
    return min(max(ceil(-log(rtol) / 2) + 2, LOWEST_ORDER), 20)


class World:
    """A system's bodies in the kernel's memory. It serves one run after another, in one thread.

    Attributes
    ----------
    c
        The kernel's structure; see `kernel.world`.
    series
        Each body's series, as a row.
    """

    def __init__(
        self, program: Program, bodies: Sequence[Body], links: Sequence[Link] = ()
    ) -> None:
        self.program = program
        self._kernel = load_kernel()
        program.linker.link()
        self._arena = arena = Arena()
        count, blocks = len(bodies), program.blocks
        self.kinds = [program.index[body.kind] for body in bodies]
        self.largest = largest = blocks * max(len(kind.states) for kind in program.kinds)
        leaves = 1 << max(count - 1, 1).bit_length()
        queue = arena.ints(2 * leaves)
        queue[leaves:] = np.minimum(np.arange(leaves), count - 1)
        for node in range(leaves - 1, 0, -1):
            queue[node] = queue[2 * node]

        self.bodies = arena.array(body_structs.Body, count)
        self.parameters = arena.floats(blocks, len(program.parameters))
        self.kinks = arena.ints(blocks)
        self.step, self.batch = arena.new(steps.Step, locates=1), arena.new(records.Batch)
        self.record = arena.new(records.Record, event_limit=1, piece_limit=1, coefficient_limit=1)
        self.c = c = arena.new(
            world_structs.World,
            blocks=blocks,
            parameters=self.parameters,
            parameter_count=len(program.parameters),
            bodies=self.bodies,
            body_count=count,
            delay=arena.floats(blocks),
            record=self.record,
            step=self.step,
            batch=self.batch,
            grid=self._grid(),
            runner=self._kernel.address,
        )
        assign(
            c.model,
            kinds=program.kind_table,
            modes=program.mode_table.table,
            contacts=program.contact_table.table,
            first_pair=sum(len(contact.kinds) == 1 for contact in program.contacts),
            contact_count=sum(contact.tie != "apart" for contact in program.contacts),
            checked_count=len(program.contacts),
            contacts_move=program.contact_table.move,
        )
        assign(c.schedule, queue=queue, leaves=leaves, stale=arena.ints(count))
        outputs = max(largest + blocks, program.outputs, program.contact_table.outputs)
        assign(
            c.scratch,
            out=arena.floats(outputs + 2),
            work=arena.floats(ORDER + 1, program.work),
            guard=arena.floats(ORDER + 2),
            shifted=arena.floats(ORDER + 2),
            roots=arena.floats(ORDER + 2),
        )
        self.series = self._add_bodies(bodies)
        self._add_links(bodies, links)
        self.engine, self.pairs, self.features = new_engine(arena, program, bodies, self.bodies)
        group = arena.new(
            body_structs.Group,
            bodies=arena.ints(count),
            pairs=arena.ints(self.engine.capacity),
            links=arena.ints(len(links)),
            inputs=arena.floats(max(row.width for row in program.rows)),
        )
        states = self.c.size // blocks
        assign(
            c, collocation=new_collocation(arena, states, blocks), engine=self.engine, group=group
        )
        assign(c.scratch, own=self.engine.selected)
        self.inner = self._add_processes()
        self._address = address(self.c)
        self._start_modes = [body.start_mode for body in self.bodies]
        self._implicit = any(program.kind_table[kind].implicit for kind in set(self.kinds))
        self._resumed = False
        self._budget: float | None = None
        self._deadline = inf
        self._given_atol: float | Mapping[str, float] | None = None
        self._marks = arena.ints(len(program.labels))
        self.doubts = arena.keep(np.full((len(self._marks), DOUBTS), -1.0))
        assign(c.settings, marks=self._marks)
        assign(c.outcome, doubts=self.doubts, kinks=self.kinks)

    def configure(self, scenario: Scenario, settings: Settings, classical: bool) -> None:
        """Set the span and the tolerances, for the runs to come."""
        if not self.program.linker.optimised:
            self.program.linker.begin_run((settings.name, settings.rtol, settings.step))
        own, end = self.c.settings, scenario.t_end
        own.t_start, own.open_ended = scenario.sense * scenario.t_start, end is None
        own.duration = TIME_LIMIT if end is None else abs(end - scenario.t_start)
        own.span = 10.0 if end is None else own.duration or 1.0
        own.rtol, own.max_step = settings.rtol or 1e-9, settings.max_step or inf
        own.first_step = min(settings.first_step or inf, own.max_step)
        if settings.atol != self._given_atol:
            self._set_atol(scenario, settings.atol)
        own.full_order = CLASSICAL_ORDER if classical else taylor_order(own.rtol)
        own.max_steps, own.max_events, own.classical = (
            settings.max_steps,
            settings.max_events,
            classical,
        )
        self.step.locates = settings.events == "locate"
        self.step.adaptive = classical and settings.rtol is not None
        own.approximate = bool(settings.rtol is not None and settings.rtol > 1e-13)
        own.stepping = settings.solver == MOREAU
        if own.stepping:
            self.step.length, self.step.locates, own.classical = settings.step, 0, 1
        self._budget, self._timed_run = settings.max_seconds, -1
        if self.c.outcome.doubted:
            self.doubts[:], self.c.outcome.doubted = -1, 0
        if own.until or settings.until or self._resumed:
            self._mark(settings)
        if self.inner:
            self.inner.c.settings.rtol = self.inner.atol[:] = min(
                max(own.rtol, PROCESS_TOLERANCE), 1e-6
            )
            self.inner.c.settings.full_order = taylor_order(self.inner.c.settings.rtol)

    def _set_atol(self, scenario: Scenario, atol: float | Mapping[str, float] | None) -> None:
        """A table gives a state's tolerance by its key, or by its name for all bodies."""
        self.atol[:] = 0.0 if isinstance(atol, Mapping) else atol or 0.0
        if isinstance(atol, Mapping):
            for body, own in zip(scenario.bodies, self.atol, strict=True):
                names = [state.name for state in body.kind.states] * self.c.blocks
                own[: len(names)] = [
                    atol.get(state_key(body.name, name), atol.get(name, 0.0)) for name in names
                ]
        self._given_atol = atol

    @property
    def solves(self) -> bool:
        """Whether the flow now has forces or shares that the kernel solves for."""
        return bool(self.engine.listed or self.engine.sliding or self._implicit)

    def _mark(self, settings: Settings) -> None:
        self._marks[:] = self.c.settings.until = 0
        for body, mode in zip(self.bodies, self._start_modes, strict=True):
            body.start_mode, body.resumes = mode, 0
        self._resumed = False
        if settings.until:
            name, self.c.settings.until = settings.last_event
            if name not in self.program.events:
                hint = suggestion(name, self.program.events)
                raise ScenarioError(f"solver.until: no event is named {name}. {hint}")
            self._marks[self._labelled(name)] = Mark.STOPS

    def _labelled(self, name: str) -> list[int]:
        return [i for i, label in enumerate(self.program.labels) if label == name]

    def go_on_from(self, checkpoint: Checkpoint) -> None:
        """Let the next run continue another, after `configure`."""
        self._resumed = True
        for body, kind, name in zip(self.bodies, self.kinds, checkpoint.modes, strict=True):
            if name in self.program.kinds[kind].modes:
                body.start_mode = self.program.mode_index(kind, name)
            body.resumes = checkpoint.memory is not None
        for index, name in checkpoint.fired:
            self._marks[self._labelled(name)] |= Mark.SPENT
            if index >= 0 and checkpoint.memory is not None:
                self.bodies[index].resumes = 2

    def call(self, entry: Entry) -> None:
        self._kernel.call(self._address, entry)

    def start(self, rows: Rows) -> None:
        """Begin a single run."""
        self.batch.parameters, self.batch.starts = rows.addresses
        self.batch.done = 0
        self.call(Entry.START)

    def unroll_if_busy(self) -> None:
        if self.c.expansion.looped > BUSY:
            self.c.expansion.looped = 0
            self.program.mode_table.unroll(
                self.c.expansion.looped_mode, self.c.expansion.looped_order
            )

    def work(self, entry: Entry) -> int:
        """Call the kernel, within the budget of wall time; its status."""
        self.unroll_if_busy()
        if self.program.linker.optimised:
            self._kernel.call(self._address, entry)
        else:
            self._work_on_plain_code(entry)
        if self._budget and self.c.outcome.status < Status.FINISHED:
            self._keep_budget(self._budget)
        status: int = self.c.outcome.status
        return status

    def _work_on_plain_code(self, entry: Entry) -> None:
        """Time spent on compiling is not the run's, so its deadline moves."""
        start = thread_time()
        self.call(entry)
        if self.c.outcome.status < Status.FINISHED:
            paused = monotonic()
            self.program.linker.count_time(thread_time() - start)
            self._deadline += monotonic() - paused

    def _keep_budget(self, seconds: float) -> None:
        """A run is timed from its first pause, which comes within a tenth of a second."""
        if self._timed_run != self.c.run:
            self._timed_run, self._deadline = self.c.run, monotonic() + seconds
        elif monotonic() > self._deadline:
            self.c.outcome.status = Status.OUT_OF_TIME
            self.call(Entry.FINISH)

    def accumulating(self) -> list[str]:
        """The transitions of the failed body that have been firing in ever quicker succession."""
        own = self._firings[self.c.outcome.culprit]
        racing = own[(own["run"] == self.c.run) & (own["repeats"] + own["vanishing"] > 0)]
        return [self.program.labels[label] for label in racing["label"]]

    def _add_bodies(self, bodies: Sequence[Body]) -> Floats:
        arena, program, count = self._arena, self.program, len(bodies)
        width = max(row.width for row in program.rows)
        series = arena.floats(count, (RANGES + 1) * width)
        delays = arena.floats(count, program.blocks)
        self.atol = arena.floats(count, self.largest)
        numbers, flags = arena.floats(count, 3, self.largest), arena.ints(count, self.largest)
        self._firings = firings = arena.table(body_structs.Firings, count, HISTORY)
        watches = arena.table(body_structs.Watch, count, program.mode_table.transitions)
        work = arena.floats(count, ORDER * program.mode_table.flow_work)
        struck = arena.floats(count, PARTNERS)
        for index, (body, kind) in enumerate(zip(bodies, self.kinds, strict=True)):
            assign(
                self.bodies[index],
                index=index,
                kind=program.kind_table[kind],
                start_mode=self._start_mode(body, kind),
                series=series[index],
                atol=self.atol[index],
                tolerance=numbers[index, 0],
                rate_noise=numbers[index, 1],
                scratch=numbers[index, 2],
                emerging=flags[index],
                delay=delays[index],
                firings=firings[index],
                struck=struck[index],
                watches=watches[index],
                work=work[index],
                column=self.c.size,
            )
            self.c.size += program.kind_table[kind].size
        return series

    def _start_mode(self, body: Body, kind: int) -> int:
        return -1 if body.mode is None else self.program.mode_index(kind, body.mode)

    def _add_links(self, bodies: Sequence[Body], links: Sequence[Link]) -> None:
        arena, couplings = self._arena, self.program.couplings
        index = {body.name: i for i, body in enumerate(bodies)}
        table = arena.array(body_structs.Link, len(links))
        width = max((len(coupling.constants) for coupling in couplings), default=0)
        constants = arena.floats(len(links), width * self.program.blocks)
        work = arena.floats(len(links), ORDER * max((w for _, w in couplings.values()), default=0))
        ends = defaultdict(list)
        for i, link in enumerate(links):
            for name, kind in zip(link.bodies, link.coupling.kinds, strict=True):
                if name not in index or bodies[index[name]].kind is not kind:
                    hint = suggestion(name, (body.name for body in bodies if body.kind is kind))
                    raise ScenarioError(f"a link names {name}, which is no {kind.name}. {hint}")
                ends[index[name]].append(i)
            values = [link.constants[symbol.name] for symbol in link.coupling.constants]
            constants[i, : len(values)] = values
            first, second = (index[name] for name in link.bodies)
            coupling = couplings[link.coupling][0]
            if coupling.argument_count:
                self.bodies[first].link_arguments = self.bodies[second].link_arguments = 1
            assign(
                table[i],
                coupling=coupling,
                first=first,
                second=second,
                constants=constants[i],
                work=work[i],
            )
        for number, own in ends.items():
            numbers = arena.keep(np.array(own, dtype=np.int64))
            assign(self.bodies[number], links=numbers, link_count=len(own), linked=1)
        assign(self.c, links=table, link_count=len(links))

    def _grid(self) -> Any:
        program, count = self.program, len(self.kinds)
        paired = any(len(contact.kinds) == 2 for contact in program.contacts)
        bounded = all(program.kinds[kind].extent for kind in set(self.kinds))
        buckets = 1 << (4 * count).bit_length()
        return self._arena.new(
            body_structs.Grid,
            used=paired and bounded and count >= GRID_BODIES,
            buckets=self._arena.ints(buckets),
            mask=buckets - 1,
            near=self._arena.keep(np.arange(count, dtype=np.int64)),
        )

    def _add_processes(self) -> "World | None":
        """The world for impacts that are processes, if any."""
        program = self.program
        kinds = list(program.index)
        processes = [
            kinds[c.process_kind] for c in program.contact_table.table if c.process_kind >= 0
        ]
        if not processes or kinds[self.kinds[0]] in processes:
            return None
        inner = World(program, [Body("", processes[0])])
        assign(inner.c.model, contact_count=0, checked_count=0, first_pair=0)
        assign(inner.c.settings, duration=1e9, span=1.0, open_ended=1, max_step=inf, first_step=inf)
        assign(inner.c.settings, max_steps=PROCESS_STEPS, max_events=PROCESS_STEPS)
        assign(inner.engine, settled=0)
        assign(self.c, inner=inner.c)
        return inner
