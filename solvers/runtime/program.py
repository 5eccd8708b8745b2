"""A model as the kernel's tables, with its expressions compiled to machine code."""

import threading
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.model import (
    NORMAL,
    OTHER,
    PRESSED,
    TIME,
    Contact,
    Coupling,
    Expr,
    Kind,
    LazyModes,
    Mode,
    Model,
    Process,
    Timed,
    Transition,
)
from ..codegen.llvm import Module
from ..codegen.native import Library
from ..codegen.pulses import arguments
from ..codegen.scope import Code, Row, Scope, Variables, table
from ..codegen.switches import MEMORY, SWITCH, Flip, moving_names, require_smooth, smoothed
from . import constants, tables
from .backwards import mirrored, mirrored_values, require_reversible
from .library import Arena, assign

MAX_LAZY_MODES = 4096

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
    """Code is generated for each kind and mode, never for a combination of bodies.

    Attributes
    ----------
    kinds
        The model's kinds with their switches located, then those of its processes.
    labels
        The name of every mode, transition and contact. Equal names keep separate entries.
    named_modes
        The kind and the name of each row of `modes`.
    work, flow_work, transitions
        The most that any compiled function or mode needs of the world's arrays.
    """

    def __init__(self, model: Model, blocks: int, sense: int) -> None:
        if sense < 0:
            require_reversible(model)
        self.blocks, self.sense = blocks, sense
        self.parameters = (TIME.name, *(parameter.name for parameter in model.parameters))
        self.labels: tuple[str, ...] = ()
        self.events: set[str] = set()
        self.named_modes: list[tuple[int, str]] = []
        self.lock = threading.RLock()
        self.work = self.flow_work = self.contact_work = self.transitions = 0
        self.contacts_move = False
        self._arena = Arena()
        self._module = Module(blocks - 1)
        self._unlinked: list[tuple[Any, str, str]] = []

        processes = [c.impact.kind for c in model.contacts if isinstance(c.impact, Process)]
        self.index = {kind: i for i, kind in enumerate(dict.fromkeys([*model.kinds, *processes]))}
        self.kinds = [smoothed(mirrored(kind) if sense < 0 else kind) for kind in self.index]
        self.rows = [Row(kind, blocks) for kind in self.kinds]
        self._scopes = [self._scope([kind]) for kind in self.index]
        self.contacts = sorted(model.contacts, key=lambda c: (len(c.kinds), self.index[c.kinds[0]]))

        lazy = any(isinstance(kind.modes, LazyModes) for kind in self.kinds)
        count = sum(len(kind.modes) for kind in self.kinds) + lazy * MAX_LAZY_MODES
        self.modes = self._arena.array(tables.Mode, count)
        self.kind_table = self._arena.array(tables.Kind, len(self.kinds))
        self.contact_table = self._arena.array(tables.Contact, len(self.contacts))
        for index in range(len(self.kinds)):
            self._add_kind(index)
        for contact, struct in zip(self.contacts, self.contact_table, strict=True):
            self._add_contact(contact, struct)
        self.couplings = {coupling: self._add_coupling(coupling) for coupling in model.couplings}
        self._link()

    def mode_index(self, kind: int, name: str) -> int:
        """The row of a mode, which need not be compiled yet."""
        modes = self.kinds[kind].modes
        if (kind, name) not in self.named_modes:
            if not isinstance(modes, LazyModes) and name not in modes:
                raise ScenarioError(f"{name} is not a mode. {suggestion(name, modes)}")
            if len(self.named_modes) == len(self.modes):
                raise ScenarioError(f"the model names more than {MAX_LAZY_MODES} modes.")
            self.named_modes.append((kind, name))
        return self.named_modes.index((kind, name))

    def mode(self, index: int) -> Mode:
        kind, name = self.named_modes[index]
        return self.kinds[kind].modes[name]

    def remembered(self, kind: int) -> list[str]:
        """The names of a kind's memory that its events can change."""
        modes = self.kinds[kind].modes.values()
        resets = [t.reset for mode in modes for t in (*mode.transitions, mode.zeno) if t]
        changed = {s.name for values in (*resets, *(m.entry for m in modes)) for s in values}
        return [symbol.name for symbol in self.kinds[kind].memory if symbol.name in changed]

    def compile_mode(self, index: int) -> None:
        """Derive and compile a lazy mode."""
        with self.lock:
            if not self.modes[index].compiled:
                self._add_mode(index)
                self._link()

    def _scope(self, kinds: Iterable[Kind], extra: Variables | None = None) -> Scope:
        variables = dict(table("p", self.parameters, self.blocks))
        inputs = []
        for kind, array, prefix in zip(kinds, "ab", ("", OTHER), strict=False):
            variables |= self.rows[self.index[kind]].variables(array, prefix)
            inputs += [prefix + symbol.name for symbol in kind.inputs]
        return Scope(self._module, {**variables, **(extra or {})}, inputs)

    def _label(self, name: str, *, event: bool = True) -> int:
        self.labels += (name,)
        self.events |= {name} if event else set()
        return len(self.labels) - 1

    def _point(self, struct: Any, **functions: str | None) -> None:
        """Give a structure the addresses of functions, once they are compiled."""
        self._unlinked += [(struct, field, name) for field, name in functions.items() if name]

    def _link(self) -> None:
        text = self._module.take_text()
        library = self._arena.keep(Library(text, lambda: text))
        for struct, field, name in self._unlinked:
            assign(struct, **{field: library.address(name)})
        self._unlinked.clear()
        for mode in self.modes[: len(self.named_modes)]:
            mode.compiled = mode.flow != 0

    def _formula(self, code: Code) -> Any:
        self.work = max(self.work, code.work)
        formula = self._arena.new(
            tables.Formula,
            polynomial_degree=code.polynomial_degree,
            degree=code.degree,
            loaded=code.loaded,
        )
        self._point(formula, values=code.values, term=code.term, polynomial=code.polynomial)
        return formula

    def _add_kind(self, index: int) -> None:
        kind, row, scope = self.kinds[index], self.rows[index], self._scopes[index]
        names = [name for _, name in kind.choices]
        if not isinstance(kind.modes, LazyModes):
            names = [*kind.modes, *names]
        for name in dict.fromkeys(names):
            self._add_mode(self.mode_index(index, name))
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
            first_mode=self.mode_index(index, names[0]) if names else -1,
            shared=kind.shared,
            first_obstacle=min(own, default=0),
            end_obstacle=max(own, default=-1) + 1,
        )
        if kind.choices:
            choices = [(test, self.mode_index(index, name)) for test, name in kind.choices]
            self._point(struct, choose=scope.choice(choices))
        if "energy" in kind.quantities and self.contacts:
            self._point(struct, energy=scope.numbers(kind.quantities["energy"]))
        if kind.extent:
            x, y, radius = kind.extent
            assign(struct, across=row.columns[x.name][0], along=row.columns[y.name][0])
            self._point(struct, radius=scope.numbers(radius))

    def _add_mode(self, index: int) -> None:
        kind, name = self.named_modes[index]
        mode, scope = self.mode(index), self._scopes[kind]
        flow = scope.flow(self.kinds[kind].states, mode.flow)
        self.flow_work = max(self.flow_work, flow.work)
        self.transitions = max(self.transitions, len(mode.transitions))
        transitions = self._arena.array(tables.Transition, len(mode.transitions))
        for transition, struct in zip(mode.transitions, transitions, strict=True):
            self._add_transition(index, transition, struct)
        arguments = self._arguments(kind, mode)
        ends = constants.Status.ENDED if mode.ending else 0
        struct = assign(
            self.modes[index],
            label=self._label(name, event=False),
            flow=self._formula(flow),
            transitions=transitions,
            transition_count=len(transitions),
            arguments=arguments,
            argument_count=len(arguments),
            at_rest=mode.at_rest,
            ends=constants.Status.MODE_FAILURE if mode.failure else ends,
        )
        if mode.zeno:
            target = self.mode_index(kind, mode.zeno.to)
            zeno = self._arena.new(tables.Transition, target=target, label=self._label("zeno"))
            self._point(zeno, reset=scope.assignments(mode.zeno.reset))
            assign(struct, zeno=zeno, has_zeno=1)
        self._point(struct, entry=scope.assignments(mode.entry))

    def _arguments(self, kind: int, mode: Mode) -> Any:
        scope, inputs = self._scopes[kind], {symbol.name for symbol in self.kinds[kind].inputs}
        moving = moving_names(self.kinds[kind]) - inputs
        found = [
            argument
            for argument in arguments([*mode.flow.values(), *(t.guard for t in mode.transitions)])
            if (names := scope.names_in(argument.expr)) & moving and not names & inputs
        ]
        structs = self._arena.array(tables.Argument, len(found))
        for argument, struct in zip(found, structs, strict=True):
            assign(struct, value=self._formula(scope.guard(argument.expr)))
            assign(struct, sampled_only=argument.sampled_only, divides=argument.divides)
            self._point(struct, bounds=scope.numbers(argument.low, argument.high))
        return structs

    def _add_transition(self, mode_index: int, transition: Transition, struct: Any) -> None:
        kind, _ = self.named_modes[mode_index]
        scope, guard, to = self._scopes[kind], transition.guard, transition.to
        watched = scope.names_in(guard)
        rates = [
            rate for state, rate in self.mode(mode_index).flow.items() if state.name in watched
        ]
        steers = scope.names_in(*rates) & {symbol.name for symbol in transition.reset}
        assign(
            struct,
            guard=self._formula(scope.guard(guard)),
            direction=transition.direction,
            target=constants.CHOOSE if to is None else self.mode_index(kind, to),
            label=self._label(transition.name, event=not transition.silent),
            eager=transition.eager,
            silent=transition.silent,
            steers=bool(steers) and not transition.silent,
            flips=isinstance(transition, Flip),
            surface=isinstance(transition, Flip) and transition.name.startswith(SWITCH),
            series_only=isinstance(transition, Flip) and transition.series_only,
            acts=_acts(transition),
            past=_past(transition),
            switched=any(variable.startswith(MEMORY) for variable in watched),
        )
        self._point(
            struct,
            noise=scope.noise(guard),
            variation=scope.variation(guard) if self.blocks > 1 else None,
            condition=_condition(scope, transition.condition),
            reset=scope.assignments(transition.reset),
        )

    def _add_contact(self, contact: Contact, struct: Any) -> None:
        exprs = (contact.gap, contact.speed, *contact.load.values())
        require_smooth(f"the contact {contact.name}", exprs, _moving(contact.kinds))
        scope = self._scope(contact.kinds, table("c", [NORMAL.name], self.blocks, moving=True))
        speed, load = scope.series(contact.speed), scope.loads(contact.load)
        self.contact_work = max(self.contact_work, speed.work, load.work)
        self.contacts_move |= TIME.name in scope.names_in(contact.gap)
        stem = contact.name.removesuffix("_hit")
        assign(
            struct,
            first_kind=self.index[contact.kinds[0]],
            second_kind=self.index[contact.kinds[-1]] if len(contact.kinds) == 2 else -1,
            ordered=contact.ordered,
            gap=self._formula(scope.guard(contact.gap)),
            speed=self._formula(speed),
            load=self._formula(load),
            can_hold=bool(contact.load),
            process_kind=-1,
            slack=contact.slack,
            label=self._label(contact.name),
            hold_label=self._label(f"{stem}_hold"),
            release_label=self._label(f"{stem}_release"),
        )
        self._point(
            struct,
            variation=scope.variation(contact.gap) if self.blocks > 1 else None,
            condition=_condition(scope, contact.condition),
            settle_speed=scope.numbers(contact.settle_speed),
            kick=scope.assignments(contact.kick, adds=True) or scope.numbers(),
        )
        if isinstance(process := contact.impact, Process):
            assign(struct, process_kind=self.index[process.kind])
            own = self.rows[self.index[process.kind]].variables("c")
            del own[PRESSED.name]
            scope = self._scope(contact.kinds, own)
            self._point(struct, process_start=scope.assignments(process.start) or scope.numbers())
        finish = process.finish if isinstance(process, Process) else process
        self._point(struct, impact=scope.assignments(finish) or scope.numbers())

    def _add_coupling(self, coupling: Coupling) -> tuple[Any, int]:
        """Its load, and the width of the work array that each link needs."""
        place = f"the coupling {coupling.name}"
        require_smooth(place, coupling.load.values(), _moving(coupling.kinds))
        constants = table("c", [symbol.name for symbol in coupling.constants], self.blocks)
        values = mirrored_values(coupling.load) if self.sense < 0 else coupling.load
        load = self._scope(coupling.kinds, constants).loads(values)
        return self._formula(load), load.work


def _acts(transition: Transition) -> bool:
    return bool(transition.reset) or transition.to is not None


def _past(transition: Transition) -> constants.Past:
    if transition.if_past:
        return constants.Past.FIRES
    quiet = transition.silent or isinstance(transition, Timed) or not _acts(transition)
    return constants.Past.WAITS if quiet else constants.Past.WARNS


def _condition(scope: Scope, condition: Expr) -> str | None:
    return None if condition is True or condition is sympy.true else scope.numbers(condition)


def _moving(kinds: Iterable[Kind]) -> frozenset[str]:
    pairs = zip(("", OTHER), kinds, strict=False)
    return frozenset(prefix + name for prefix, kind in pairs for name in moving_names(kind))
