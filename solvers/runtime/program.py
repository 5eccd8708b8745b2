"""A model as the kernel's tables, with its expressions compiled to machine code."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.model import (
    CONTACT_STIFFNESS,
    OTHER,
    PRESSED,
    TIME,
    Contact,
    Coupling,
    Expr,
    Inertia,
    Kind,
    Mode,
    Model,
    Process,
    Timed,
    Transition,
)
from ..codegen.contacts import acceleration, displacement, mass_code
from ..codegen.directions import directed, slip_signs
from ..codegen.pulses import Argument, arguments
from ..codegen.readings import Readings, contact_reading_forces, reading_forces, readings_of
from ..codegen.scope import Code, Row, Scope, Variables, table
from ..codegen.sliding import Surface
from ..codegen.smoothing import Smoothed
from ..codegen.switches import (
    MEMORY,
    SWITCH,
    Flip,
    Located,
    moving_names,
    moving_names_of,
    parts_of,
    require_smooth,
)
from ..kernel import constants, tables
from ..kernel.constants import Role
from .backwards import mirrored, mirrored_values
from .contacts import LAWS, ContactTable, rows_in, series_in
from .library import assign
from .linker import Linker

_PROGRAMS: WeakKeyDictionary[Model, dict[tuple[int, int], "Program"]] = WeakKeyDictionary()
_LOCK = threading.Lock()


def program_of(model: Model, blocks: int, sense: int = 1) -> "Program":
    """The compiled model, with `blocks` - 1 derivatives; `sense` -1 runs backwards in time."""
    with _LOCK:
        programs = _PROGRAMS.setdefault(model, {})
        if (blocks, sense) not in programs:
            programs[blocks, sense] = Program(model, blocks, sense)
        return programs[blocks, sense]


class Program:
    """Code is generated for each kind, mode and contact, never for a combination of them.

    Attributes
    ----------
    kinds
        The model's kinds with their switches located, then those of its processes.
    contacts, contact_places
        The model's, sorted so that those of one kind with obstacles are a range; and their places
        in the model.
    labels
        The name of every mode, transition and event of a contact.
    named_modes
        The kind and the name of each row of `modes`.
    work, flow_work, transitions, outputs
        The most that any compiled function or mode needs of the world's arrays. So are the others
        whose names end in work.
    """

    def __init__(self, model: Model, blocks: int, sense: int) -> None:
        self.blocks, self.sense = blocks, sense
        self.law, self.declared, self.settled = LAWS[model.impacts], model.declared, model.settled
        self.parameters = (TIME.name, *(parameter.name for parameter in model.parameters))
        self.flow_work = self.mass_work = self.transitions = self.outputs = self.held = 0
        self.surface_work = -1
        self.linker = Linker(blocks - 1)
        self._flows: list[Code] = []
        self._unrolled: set[tuple[int, int]] = set()

        processes = [c.impact.kind for c in model.contacts if isinstance(c.impact, Process)]
        self.index = {kind: i for i, kind in enumerate(dict.fromkeys([*model.kinds, *processes]))}
        self.contacts = sorted(
            model.contacts, key=lambda c: (len(c.kinds), c.tie == "apart", self.index[c.kinds[0]])
        )
        places = {contact: i for i, contact in enumerate(model.contacts)}
        self.contact_places = np.array([places[c] for c in self.contacts], dtype=np.int64)
        self.families = list(
            dict.fromkeys(f for contact in self.contacts for f in contact.features)
        )
        self.readings = [readings_of(kind, self.contacts) for kind in self.index]
        self.smoothed = [self._smooth(kind) for kind in self.index]
        self.kinds = list(map(_with_engine, self.smoothed, self.readings))
        self.rows = [Row(kind, blocks) for kind in self.kinds]
        self.speed_columns: list[list[int]] = []
        self._scopes = [self.scope([kind]) for kind in self.index]
        self.named_modes = [(i, name) for i, kind in enumerate(self.kinds) for name in kind.modes]
        self._mode_indices = {named: i for i, named in enumerate(self.named_modes)}

        self.modes = self.linker.arena.array(tables.Mode, len(self.named_modes))
        self.jets = self.linker.arena.ints(len(self.modes), constants.ORDER + 1)
        self.kind_table = self.linker.arena.array(tables.Kind, len(self.kinds))
        self._timed_kinds: set[int] = set()
        for index in range(len(self.kinds)):
            self._add_kind(index)
        self.contact_table = ContactTable(self)
        self._timed_kinds |= self.contact_table.timed_kinds
        for index in range(len(self.kinds)):
            self._add_readings(index)
        for index in range(len(self.named_modes)):
            self._add_mode(index)
        self.couplings = {coupling: self._add_coupling(coupling) for coupling in model.couplings}
        self.globals = self.linker.arena.new(tables.Globals)
        if model.impacts == "hertz":
            self.linker.point(
                self.globals, stiffness=self._scopes[0].numbers(CONTACT_STIFFNESS.symbol)
            )
        self.labels, self.events, self.work = (
            self.linker.labels,
            self.linker.events,
            self.linker.work,
        )

    def mode_index(self, kind: int, name: str) -> int:
        if (kind, name) not in self._mode_indices:
            raise ScenarioError(f"{name} is not a mode. {suggestion(name, self.kinds[kind].modes)}")
        return self._mode_indices[kind, name]

    def mode(self, index: int) -> Mode:
        kind, name = self.named_modes[index]
        return self.kinds[kind].modes[name]

    def unroll(self, mode: int, order: int) -> None:
        """Compile the jet of a mode that has proved busy. It changes the speed, and no result."""
        if (mode, order) not in self._unrolled:
            self._unrolled.add((mode, order))
            flow = self._flows[mode]
            if text := self.linker.module.jet_text(flow.values, flow.term, flow.work, order):
                self.jets[mode, order] = self.linker.compiled(text).address("jet")

    def remembered(self, kind: int) -> list[str]:
        """The names of a kind's memory that its events can change."""
        modes = self.kinds[kind].modes.values()
        resets = [t.reset for mode in modes for t in (*mode.transitions, mode.zeno) if t]
        changed = {s.name for values in (*resets, *(m.entry for m in modes)) for s in values}
        return [symbol.name for symbol in self.kinds[kind].memory if symbol.name in changed]

    def prepared(self, contact: Contact) -> Contact:
        """A contact in the engine's terms: its headings, and the inputs that hold forces."""
        if len(contact.kinds) == 2:
            return contact
        readings = self.readings[self.index[contact.kinds[0]]]
        moving = moving_names(contact.kinds[0]) | {symbol.name for symbol in readings}
        return directed(contact_reading_forces(contact, readings), moving)

    def _add_readings(self, index: int) -> None:
        readings, columns = self.readings[index], self.rows[index].columns
        structs = self.linker.arena.array(tables.Reading, len(readings))
        for (symbol, (contact, row)), struct in zip(readings.items(), structs, strict=True):
            entry = self.contact_table.table[self.contacts.index(contact)]
            assign(struct, contact=entry, row=row, column=columns[symbol.name][0])
            self.surface_work = max(self.surface_work, 0)
        assign(self.kind_table[index], readings=structs, reading_count=len(structs))

    def _smooth(self, kind: Kind) -> Smoothed:
        """The switches of its inertia, and of its contacts with obstacles, are a kind's own."""
        readings = self.readings[self.index[kind]]
        own = [self.prepared(contact) for contact in self.contacts if contact.kinds == (kind,)]
        touches = any(kind in contact.kinds for contact in self.contacts)
        if kind.inertia and not (kind.inertia.implicit or touches):
            kind = replace(kind, inertia=None)
        kind = reading_forces(kind, readings)
        kind = mirrored(kind) if self.sense < 0 else kind
        shared = [expr for contact in own for expr in series_in(contact)]
        if kind.inertia:
            shared += [*kind.inertia.matrix.values(), *kind.inertia.kinematics.values()]
        rows = [row for contact in own if self.declared for row in rows_in(contact)]
        return Smoothed(kind, shared, touches, rows)

    def scope(self, kinds: Iterable[Kind], extra: Variables | None = None) -> Scope:
        variables = dict(table("p", self.parameters, self.blocks))
        inputs = []
        for kind, array, prefix in zip(kinds, "ab", ("", OTHER), strict=False):
            variables |= self.rows[self.index[kind]].variables(array, prefix)
            inputs += [prefix + symbol.name for symbol in self.kinds[self.index[kind]].inputs]
        return Scope(self.linker.module, {**variables, **(extra or {})}, inputs)

    def _add_kind(self, index: int) -> None:
        kind, row, scope = self.kinds[index], self.rows[index], self._scopes[index]
        own = [
            i for i, c in enumerate(self.contacts) if [self.index[k] for k in c.kinds] == [index]
        ]
        struct = assign(
            self.kind_table[index],
            index=index,
            states=len(kind.states),
            inputs=len(kind.inputs),
            size=self.blocks * len(kind.states),
            moving=self.blocks * (len(kind.states) + len(kind.inputs)),
            width=row.width,
            pressed=row.columns[PRESSED.name][0],
            first_mode=self.mode_index(index, next(iter(kind.modes))),
            shared=kind.shared,
            first_obstacle=min(own, default=0),
            end_obstacle=max(own, default=-1) + 1,
            rests=kind.rests,
            shares=len(self.smoothed[index].shares) + len(self.readings[index]),
            under_root=self.linker.ints(under_root := list(_under_root(kind))),
            has_roots=any(under_root),
            roles=self.linker.ints(_roles(kind)),
        )
        if kind.choices:
            choices = [(test, self.mode_index(index, name)) for test, name in kind.choices]
            self.linker.point(struct, choose=scope.choice(choices))
        if kind.extent:
            x, y, radius = kind.extent
            assign(struct, across=row.columns[x.name][0], along=row.columns[y.name][0])
            self.linker.point(struct, radius=scope.numbers(radius))
        if kind.orientation is not None:
            assign(struct, turns=1, quaternion=row.columns[kind.orientation.name][0])
        speeds = kind.inertia.speeds if kind.inertia else ()
        self.speed_columns.append([row.columns[speed.name][0] for speed in speeds])
        if kind.inertia:
            self._add_inertia(index, kind.inertia)

    def _add_inertia(self, index: int, inertia: Inertia) -> None:
        smooth, scope = self.smoothed[index].expr, self._scopes[index]
        matrix = {place: smooth(entry) for place, entry in inertia.matrix.items()}
        kinematics = {key: smooth(rate) for key, rate in inertia.kinematics.items()}
        code = mass_code(replace(inertia, matrix=matrix, kinematics=kinematics), scope)
        self.mass_work = max(self.mass_work, code.momentum.work)
        self.outputs = max(self.outputs, len(code.places))
        if TIME.name in scope.names_in(*matrix.values()):
            self._timed_kinds.add(index)
        struct = assign(
            self.kind_table[index],
            freedoms=len(inertia.speeds),
            accelerations=self.rows[index].columns[acceleration(inertia.speeds[0]).name][0],
            implicit=inertia.implicit,
            diagonal=all(i == j for i, j in code.places),
            mass_count=len(code.places),
            mass_rows=self.linker.ints(i for i, _ in code.places),
            mass_columns=self.linker.ints(j for _, j in code.places),
            momentum=self.linker.formula(code.momentum),
        )
        self.linker.point(struct, mass=code.mass, displace=code.displace)

    def _add_mode(self, index: int) -> None:
        kind, name = self.named_modes[index]
        mode, scope = self.mode(index), self._scopes[kind]
        flow = scope.flow(
            self.kinds[kind].states, mode.flow, solvable=not self.kind_table[kind].implicit
        )
        self._flows.append(flow)
        self.flow_work = max(self.flow_work, flow.work)
        self.transitions = max(self.transitions, len(mode.transitions))
        transitions = self.linker.arena.array(tables.Transition, len(mode.transitions))
        knots = []
        for number, transition in enumerate(mode.transitions):
            guard = scope.guard(transition.guard)
            self._add_transition(index, transition, guard, transitions[number])
            knots += [number] * _is_knot(transition, guard)
        bounded, surfaces = self._arguments(kind, mode), self._surfaces(kind, _surfaces_of(mode))
        ends = constants.Status.ENDED if mode.ending else 0
        struct = assign(
            self.modes[index],
            label=self.linker.label(mode.shown_as or name, event=False),
            flow=self.linker.formula(flow),
            jets=self.jets[index],
            transitions=transitions,
            transition_count=len(transitions),
            knots=self.linker.ints(knots),
            knot_count=len(knots),
            arguments=bounded,
            argument_count=len(bounded),
            surfaces=surfaces,
            surface_count=len(surfaces),
            held=(held := self._held(kind, mode)),
            held_count=len(held),
            fixed=mode.fixed,
            timed=kind in self._timed_kinds or TIME.name in scope.names_in(*mode.flow.values()),
            at_rest=mode.at_rest,
            ends=constants.Status.MODE_FAILURE if mode.failure else ends,
        )
        if mode.zeno:
            target = self.mode_index(kind, mode.zeno.to)
            zeno = self.linker.arena.new(
                tables.Transition, target=target, label=self.linker.label("zeno"), acts=1
            )
            self.linker.point(zeno, reset=scope.assignments(mode.zeno.reset))
            assign(struct, zeno=zeno, has_zeno=1)
        rates = {state.name: rate for state, rate in mode.flow.items()}
        noise = scope.noises([rates.get(state.name, 0) for state in self.kinds[kind].states])
        self.linker.point(struct, entry=scope.assignments(mode.entry), noise=noise)

    def _held(self, kind: int, mode: Mode) -> Any:
        """Those that also read a contact's force are left to be worked out from the motion."""
        scope, own = self._scopes[kind], getattr(mode, "held", {})
        known = {*self.rows[kind].columns, *self.parameters}
        own = {name: x for name, x in own.items() if {s.name for s in x.free_symbols} <= known}
        structs = self.linker.arena.array(tables.Held, len(own))
        for (name, expr), struct in zip(own.items(), structs, strict=True):
            label = self.linker.label(name, event=False)
            assign(struct, value=self.linker.formula(scope.series(expr)), label=label)
        self.held = max(self.held, len(own))
        return structs

    def _arguments(self, kind: int, mode: Mode) -> Any:
        scope, inputs = self._scopes[kind], {symbol.name for symbol in self.kinds[kind].inputs}
        moving = moving_names(self.kinds[kind]) - inputs
        guards = (transition.guard for transition in mode.transitions)
        found = [
            argument
            for argument in arguments([*mode.flow.values(), *guards, *self._solved_from(kind)])
            if (names := scope.names_in(argument.expr)) & moving and not names & inputs
        ]
        return self._bounded(found, scope)

    def _bounded(self, found: Sequence[Argument], scope: Scope) -> Any:
        structs = self.linker.arena.array(tables.Argument, len(found))
        for argument, struct in zip(found, structs, strict=True):
            assign(struct, value=self.linker.formula(scope.guard(argument.expr)))
            assign(struct, sampled_only=argument.sampled_only, divides=argument.divides)
            self.linker.point(struct, bounds=scope.numbers(argument.low, argument.high))
        return structs

    def _solved_from(self, index: int) -> Iterator[Expr]:
        """The smooth expressions, beside its flows, from which a kind's motion is solved."""
        smoothed = self.smoothed[index]
        for contact in self.contacts:
            own = [self.index[kind] for kind in contact.kinds] == [index]
            if own and not (contact.features or contact.implied):
                signs = slip_signs(contact)
                for expr in map(smoothed.expr, series_in(self.prepared(contact))):
                    yield expr.xreplace(signs) if isinstance(expr, sympy.Basic) else expr
        if smoothed.kind.inertia:
            yield from map(smoothed.expr, smoothed.kind.inertia.matrix.values())

    def _surfaces(self, kind: int, surfaces: Sequence[Surface]) -> Any:
        structs, columns = (
            self.linker.arena.array(tables.Surface, len(surfaces)),
            self.rows[kind].columns,
        )
        for surface, struct in zip(surfaces, structs, strict=True):
            code = self._scopes[kind].series(surface.held)
            self.surface_work = max(self.surface_work, code.work)
            assign(
                struct,
                value=self.linker.formula(code),
                share=columns[surface.share.name][0],
                slides=columns[surface.slides.name][0],
                label=self.linker.label(f"{SWITCH}{surface.name} = 0", event=False),
            )
        return structs

    def _add_transition(
        self, mode_index: int, transition: Transition, code: Code, struct: Any
    ) -> None:
        kind, _ = self.named_modes[mode_index]
        mode, scope = self.mode(mode_index), self._scopes[kind]
        guard, to, flips = transition.guard, transition.to, isinstance(transition, Flip)
        watched = scope.names_in(guard)
        rates = [rate for state, rate in mode.flow.items() if state.name in watched]
        steers = scope.names_in(*rates) & {symbol.name for symbol in transition.reset}
        flip = transition if isinstance(transition, Flip) else Flip("", 0, 0)
        memory = {"slides": flip.slides, "needs": flip.needs, "inner": flip.inner}
        entry = transition.entry if isinstance(transition, Located) else None
        assign(
            struct,
            guard=self.linker.formula(code),
            direction=transition.direction,
            target=constants.CHOOSE if to is None else self.mode_index(kind, to),
            label=self.linker.label(transition.name, event=not transition.silent),
            eager=transition.eager,
            silent=transition.silent,
            steers=bool(steers) and not transition.silent,
            flips=flips,
            surface=flips and transition.name.startswith((SWITCH, "slide at")),
            series_only=isinstance(transition, Located) and transition.series_only,
            acts=_acts(transition),
            past=_past(transition),
            switched=any(variable.startswith(MEMORY) for variable in watched),
            timed=TIME.name in watched,
            **{
                name: -1 if symbol is None else self.rows[kind].columns[symbol.name][0]
                for name, symbol in memory.items()
            },
            may_rest=flip.may_rest,
            answers_slip=flip.may_rest and flip.direction != 0 and _gives_side(flip, mode),
            stays=entry is not None,
        )
        self.linker.point(
            struct,
            noise=scope.noise(guard),
            variation=scope.variation(guard) if self.blocks > 1 else None,
            condition=scope.condition(transition.condition),
            reset=scope.assignments(transition.reset),
            limit=scope.assignments(flip.limit),
            entry=scope.assignments(entry or {}),
        )

    def _add_coupling(self, coupling: Coupling) -> tuple[Any, int]:
        """Its table, and the width of the work array that each link needs."""
        place = f"the coupling {coupling.name}"
        require_smooth(place, coupling.load.values(), moving_names_of(coupling.kinds))
        constants = table("c", [symbol.name for symbol in coupling.constants], self.blocks)
        values = mirrored_values(coupling.load) if self.sense < 0 else coupling.load
        scope, moving = self.scope(coupling.kinds, constants), moving_names_of(coupling.kinds)
        load = scope.loads(values)
        # Every spring divides by its length, and a series sees such a pulse coming.
        found = [
            argument
            for argument in arguments(values.values())
            if scope.names_in(argument.expr) & moving and not argument.divides
        ]
        struct = self.linker.arena.new(
            tables.Coupling,
            load=self.linker.formula(load),
            arguments=self._bounded(found, scope),
            argument_count=len(found),
        )
        return struct, load.work


def _with_engine(smoothed: Smoothed, readings: Readings) -> Kind:
    """The kind with the inputs and the memory that the kernel writes to."""
    kind = smoothed.kind
    speeds = kind.inertia.speeds if kind.inertia else ()
    inputs = (
        *(symbol for symbol in kind.inputs if symbol not in readings),
        *map(acceleration, speeds),
        *map(displacement, speeds),
        *smoothed.shares,
        *readings,
    )
    return replace(kind, inputs=inputs)


def _roles(kind: Kind) -> Iterator[Role]:
    speeds = dict.fromkeys(kind.inertia.speeds if kind.inertia else (), 0)
    rates = kind.inertia.kinematics if kind.inertia else {}
    for state in kind.states:
        follows = state in rates and sympy.S(rates[state]).xreplace(speeds) == 0
        yield Role.SPEED if state in speeds else Role.COORDINATE if follows else Role.OTHER


def _under_root(kind: Kind) -> Iterator[bool]:
    flows = (rate for mode in kind.modes.values() for rate in mode.flow.values())
    powers = (part for part in parts_of(flows) if part.is_Pow and not part.exp.is_integer)
    bases = (power.base for power in powers if not power.exp.is_negative)
    names = {part.name for part in parts_of(bases) if part.is_Symbol}
    return (state.name in names for state in kind.states)


def _surfaces_of(mode: Mode) -> Sequence[Surface]:
    return getattr(mode, "surfaces", ())


def _gives_side(flip: Flip, mode: Mode) -> bool:
    surfaces = (surface for surface in _surfaces_of(mode) if surface.rate is None)
    return any(own.sign in flip.reset and flip.reset.get(own.slides) != 1 for own in surfaces)


def _is_knot(transition: Transition, guard: Code) -> bool:
    plain = isinstance(transition, Flip) and transition.slides is None and not transition.limit
    return plain and guard.stateless and not guard.loaded and guard.polynomial_degree == 1


def _acts(transition: Transition) -> bool:
    return bool(transition.reset) or transition.to is not None


def _past(transition: Transition) -> constants.Past:
    if transition.if_past:
        return constants.Past.FIRES
    quiet = transition.silent or isinstance(transition, Timed) or not _acts(transition)
    return constants.Past.WAITS if quiet else constants.Past.WARNS
