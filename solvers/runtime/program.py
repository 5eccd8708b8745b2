"""A model as the kernel's tables, with its expressions compiled to machine code."""

import threading
from collections.abc import Iterable, Iterator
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
    Inertia,
    Kind,
    Mode,
    Model,
    Process,
)
from ..codegen.contacts import acceleration, displacement, mass_code
from ..codegen.directions import directed
from ..codegen.pulses import arguments
from ..codegen.readings import Readings, contact_reading_forces, reading_forces, readings_of
from ..codegen.scope import Row, Scope, Variables, table
from ..codegen.smoothing import Smoothed
from ..codegen.switches import (
    moving_names,
    moving_names_of,
    parts_of,
    require_smooth,
)
from ..kernel import tables
from ..kernel.constants import Role
from .backwards import mirrored, mirrored_values
from .contacts import LAWS, ContactTable, rows_in, series_in
from .library import assign
from .linker import Linker
from .modes import ModeTable, argument_table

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
        The kind and the name of each row of `mode_table`.
    work, mass_work, surface_work, outputs
        The most that any compiled function needs of the world's arrays.
    """

    def __init__(self, model: Model, blocks: int, sense: int) -> None:
        self.blocks, self.sense = blocks, sense
        self.law, self.declared, self.settled = LAWS[model.impacts], model.declared, model.settled
        self.parameters = (TIME.name, *(parameter.name for parameter in model.parameters))
        self.mass_work = self.outputs = 0
        self.linker = Linker(blocks - 1)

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
        self.scopes = [self.scope([kind]) for kind in self.index]
        self.named_modes = [(i, name) for i, kind in enumerate(self.kinds) for name in kind.modes]
        self._mode_indices = {named: i for i, named in enumerate(self.named_modes)}

        self.kind_table = self.linker.arena.array(tables.Kind, len(self.kinds))
        self.timed_kinds: set[int] = set()
        for index in range(len(self.kinds)):
            self._add_kind(index)
        self.contact_table = ContactTable(self)
        self.timed_kinds |= self.contact_table.timed_kinds
        for index in range(len(self.kinds)):
            self._add_readings(index)
        self.mode_table = ModeTable(self)
        self.surface_work = max(self.mode_table.surface_work, 0 if any(self.readings) else -1)
        self.couplings = {coupling: self._add_coupling(coupling) for coupling in model.couplings}
        self.globals = self.linker.arena.new(tables.Globals)
        if model.impacts == "hertz":
            self.linker.point(
                self.globals, stiffness=self.scopes[0].numbers(CONTACT_STIFFNESS.symbol)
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
        declared = self.contacts if self.declared else ()
        return directed(contact_reading_forces(contact, readings), moving, declared)

    def _add_readings(self, index: int) -> None:
        readings, columns = self.readings[index], self.rows[index].columns
        structs = self.linker.arena.array(tables.Reading, len(readings))
        modes = self.kinds[index].modes.values() if readings else ()
        watched = {*parts_of(own.guard for mode in modes for own in mode.transitions)}
        for (symbol, (contact, row)), struct in zip(readings.items(), structs, strict=True):
            assign(struct, watched=symbol in watched)
            entry = self.contact_table.table[self.contacts.index(contact)]
            assign(struct, contact=entry, row=row, column=columns[symbol.name][0])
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
        laws = [x for c in own if self.declared for f in c.frictions for x in (c.load, f.kinetic)]
        return Smoothed(kind, shared, touches, rows, laws)

    def scope(self, kinds: Iterable[Kind], extra: Variables | None = None) -> Scope:
        variables = dict(table("p", self.parameters, self.blocks))
        inputs = []
        for kind, array, prefix in zip(kinds, "ab", ("", OTHER), strict=False):
            variables |= self.rows[self.index[kind]].variables(array, prefix)
            inputs += [prefix + symbol.name for symbol in self.kinds[self.index[kind]].inputs]
        return Scope(self.linker.module, {**variables, **(extra or {})}, inputs)

    def _add_kind(self, index: int) -> None:
        kind, row, scope = self.kinds[index], self.rows[index], self.scopes[index]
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
        smooth, scope = self.smoothed[index].expr, self.scopes[index]
        matrix = {place: smooth(entry) for place, entry in inertia.matrix.items()}
        kinematics = {key: smooth(rate) for key, rate in inertia.kinematics.items()}
        code = mass_code(replace(inertia, matrix=matrix, kinematics=kinematics), scope)
        self.mass_work = max(self.mass_work, code.momentum.work)
        self.outputs = max(self.outputs, len(code.places))
        if TIME.name in scope.names_in(*matrix.values()):
            self.timed_kinds.add(index)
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
            arguments=argument_table(self.linker, found, scope),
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
