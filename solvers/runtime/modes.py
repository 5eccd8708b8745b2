"""The modes of a model's kinds, with their flows and transitions, as the kernel's table."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy

from ...core.model import (
    TIME,
    Expr,
    Kind,
    Mode,
    Symbol,
    Timed,
    Transition,
)
from ..codegen.directions import slip_signs
from ..codegen.pulses import Argument, arguments
from ..codegen.scope import Code, Scope
from ..codegen.shared_jets import shared_jet_text
from ..codegen.sliding import Surface
from ..codegen.switches import (
    MEMORY,
    SWITCH,
    Flip,
    Located,
    moving_names,
)
from ..kernel import constants, tables
from .contacts import series_in
from .library import assign
from .linker import Linker

if TYPE_CHECKING:
    from .program import Program


class ModeTable:
    """Compiles the modes of a program whose kinds and contacts are ready.

    Attributes
    ----------
    flow_work, surface_work, transitions, held
        The most that any mode needs of the world's arrays. `surface_work` is -1 without surfaces.
    """

    def __init__(self, program: "Program") -> None:
        self._program, self._linker = program, program.linker
        self.table = self._linker.arena.array(tables.Mode, len(program.named_modes))
        self.jets = self._linker.arena.ints(len(self.table), constants.ORDER + 1)
        self.shared_jets = self._linker.arena.ints(*self.jets.shape)
        self.missed_jets = self._linker.arena.ints(*self.jets.shape)
        self.flow_work = self.transitions = self.held = 0
        self.surface_work = -1
        self._flows: list[Code] = []
        self._unrolled: set[tuple[int, int]] = set()
        for index in range(len(self.table)):
            self._add_mode(index)

    def unroll(self, mode: int, order: int) -> None:
        """Compile the jet of a mode that has proved busy. It changes the speed, and no result."""
        if (mode, order) not in self._unrolled:
            self._unrolled.add((mode, order))
            flow = self._flows[mode]
            if text := self._linker.module.jet_text(flow.values, flow.term, flow.work, order):
                self.jets[mode, order] = self._linker.compiled(text).address("jet")

    @cached_property
    def shareable(self) -> set[int]:
        """The modes whose series several runs can make together."""
        program, module = self._program, self._linker.module
        return {
            mode
            for mode, ((kind, _), flow) in enumerate(
                zip(program.named_modes, self._flows, strict=True)
            )
            if not (flow.polynomial or program.kind_table[kind].implicit)
            and module.unrolls(flow.term)
        }

    def share(self, mode: int, order: int) -> None:
        """Like `unroll`, for several runs at once."""
        if mode in self.shareable and not self.shared_jets[mode, order]:
            flow, row = self._flows[mode], self._program.rows[self._program.named_modes[mode][0]]
            term = self._linker.module.bodies[flow.term]
            text = shared_jet_text(term, row, flow.work, self.flow_work, order)
            self.shared_jets[mode, order] = self._linker.compiled(text).address("jet")

    def _add_mode(self, index: int) -> None:
        kind, name = self._program.named_modes[index]
        mode, scope = self._program.mode(index), self._program.scopes[kind]
        flow = scope.flow(
            self._program.kinds[kind].states,
            mode.flow,
            solvable=not self._program.kind_table[kind].implicit,
        )
        self._flows.append(flow)
        self.flow_work = max(self.flow_work, flow.work)
        self.transitions = max(self.transitions, len(mode.transitions))
        transitions = self._linker.arena.array(tables.Transition, len(mode.transitions))
        knots = []
        for number, transition in enumerate(mode.transitions):
            guard = scope.guard(transition.guard)
            self._add_transition(index, transition, guard, transitions[number])
            knots += [number] * _is_knot(transition, guard)
        bounded, surfaces = self._arguments(kind, mode), self._surfaces(kind, _surfaces_of(mode))
        ends = constants.Status.ENDED if mode.ending else 0
        struct = assign(
            self.table[index],
            label=self._linker.label(mode.shown_as or name, event=False),
            flow=self._linker.formula(flow),
            jets=self.jets[index],
            transitions=transitions,
            transition_count=len(transitions),
            knots=self._linker.ints(knots),
            knot_count=len(knots),
            arguments=bounded,
            argument_count=len(bounded),
            surfaces=surfaces,
            surface_count=len(surfaces),
            held=(held := self._held(kind, mode)),
            held_count=len(held),
            fixed=mode.fixed,
            timed=kind in self._program.timed_kinds
            or TIME.name in scope.names_in(*mode.flow.values()),
            at_rest=mode.at_rest,
            ends=constants.Status.MODE_FAILURE if mode.failure else ends,
        )
        if mode.zeno:
            target = self._program.mode_index(kind, mode.zeno.to)
            zeno = self._linker.arena.new(
                tables.Transition, target=target, label=self._linker.label("zeno"), acts=1
            )
            self._linker.point(zeno, reset=scope.assignments(mode.zeno.reset))
            assign(struct, zeno=zeno, has_zeno=1)
        rates = {state.name: rate for state, rate in mode.flow.items()}
        noise = scope.noises(
            [rates.get(state.name, 0) for state in self._program.kinds[kind].states]
        )
        self._linker.point(struct, entry=scope.assignments(mode.entry), noise=noise)

    def _held(self, kind: int, mode: Mode) -> Any:
        """Those that read a force which is no input are left to be worked out from the motion."""
        scope, own = self._program.scopes[kind], getattr(mode, "held", {})
        known = {*self._program.rows[kind].columns, *self._program.parameters}
        own = {name: x for name, x in own.items() if {s.name for s in x.free_symbols} <= known}
        structs = self._linker.arena.array(tables.Held, len(own))
        for (name, expr), struct in zip(own.items(), structs, strict=True):
            label = self._linker.label(name, event=False)
            assign(struct, value=self._linker.formula(scope.series(expr)), label=label)
        self.held = max(self.held, len(own))
        return structs

    def _arguments(self, kind: int, mode: Mode) -> Any:
        scope, inputs = (
            self._program.scopes[kind],
            {symbol.name for symbol in self._program.kinds[kind].inputs},
        )
        moving = moving_names(self._program.kinds[kind]) - inputs
        guards = (transition.guard for transition in mode.transitions)
        found = [
            argument
            for argument in arguments([*mode.flow.values(), *guards, *self._solved_from(kind)])
            if (names := scope.names_in(argument.expr)) & moving and not names & inputs
        ]
        return argument_table(self._linker, found, scope)

    def _solved_from(self, index: int) -> Iterator[Expr]:
        """The smooth expressions, beside its flows, from which a kind's motion is solved."""
        smoothed = self._program.smoothed[index]
        for contact in self._program.contacts:
            own = [self._program.index[kind] for kind in contact.kinds] == [index]
            if own and not (contact.features or contact.implied):
                signs = slip_signs(contact)
                for expr in map(smoothed.expr, series_in(self._program.prepared(contact))):
                    yield expr.xreplace(signs) if isinstance(expr, sympy.Basic) else expr
        if smoothed.kind.inertia:
            yield from map(smoothed.expr, smoothed.kind.inertia.matrix.values())

    def _surfaces(self, kind: int, surfaces: Sequence[Surface]) -> Any:
        structs, columns = (
            self._linker.arena.array(tables.Surface, len(surfaces)),
            self._program.rows[kind].columns,
        )
        own = self._program.kinds[kind]
        states = {frozenset([state.name]): i for i, state in enumerate(own.states)}
        for surface, struct in zip(surfaces, structs, strict=True):
            read = moving_names(own) & self._program.scopes[kind].names_in(surface.held)
            code = self._program.scopes[kind].series(surface.held)
            self.surface_work = max(self.surface_work, code.work)
            assign(
                struct,
                value=self._linker.formula(code),
                share=columns[surface.share.name][0],
                slides=columns[surface.slides.name][0],
                state=states.get(read, -1),
                label=self._linker.label(f"{SWITCH}{surface.name} = 0", event=False),
            )
        return structs

    def _add_transition(
        self, mode_index: int, transition: Transition, code: Code, struct: Any
    ) -> None:
        kind, _ = self._program.named_modes[mode_index]
        mode, scope = self._program.mode(mode_index), self._program.scopes[kind]
        guard, to, flips = transition.guard, transition.to, isinstance(transition, Flip)
        watched = scope.names_in(guard)
        rates = [rate for state, rate in mode.flow.items() if state.name in watched]
        steers = scope.names_in(*rates) & {symbol.name for symbol in transition.reset}
        flip = transition if isinstance(transition, Flip) else Flip("", 0, 0)
        memory = {"slides": flip.slides, "needs": flip.needs, "inner": flip.inner}
        entry = transition.entry if isinstance(transition, Located) else None
        assign(
            struct,
            guard=self._linker.formula(code),
            direction=transition.direction,
            target=constants.CHOOSE if to is None else self._program.mode_index(kind, to),
            label=self._linker.label(transition.name, event=not transition.silent),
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
                name: -1 if symbol is None else self._program.rows[kind].columns[symbol.name][0]
                for name, symbol in memory.items()
            },
            may_rest=flip.may_rest,
            answers_slip=flip.may_rest and flip.direction != 0 and _gives_side(flip, mode),
            reads_speeds=any(
                x.name in watched for x in _speeds_and_inputs(self._program.kinds[kind])
            ),
            stays=entry is not None,
        )
        self._linker.point(
            struct,
            noise=scope.noise(guard),
            variation=scope.variation(guard) if self._program.blocks > 1 else None,
            condition=scope.condition(transition.condition),
            reset=scope.assignments(transition.reset),
            limit=scope.assignments(flip.limit),
            entry=scope.assignments(entry or {}),
        )


def argument_table(linker: Linker, found: Sequence[Argument], scope: Scope) -> Any:
    structs = linker.arena.array(tables.Argument, len(found))
    for argument, struct in zip(found, structs, strict=True):
        assign(struct, value=linker.formula(scope.guard(argument.expr)))
        assign(struct, sampled_only=argument.sampled_only, divides=argument.divides)
        linker.point(struct, bounds=scope.numbers(argument.low, argument.high))
    return structs


def _surfaces_of(mode: Mode) -> Sequence[Surface]:
    return getattr(mode, "surfaces", ())


def _gives_side(flip: Flip, mode: Mode) -> bool:
    surfaces = (surface for surface in _surfaces_of(mode) if surface.rate is None)
    return any(own.sign in flip.reset and flip.reset.get(own.slides) != 1 for own in surfaces)


def _speeds_and_inputs(kind: Kind) -> tuple[Symbol, ...]:
    return (*(kind.inertia.speeds if kind.inertia else ()), *kind.inputs)


def _is_knot(transition: Transition, guard: Code) -> bool:
    plain = isinstance(transition, Flip) and transition.slides is None and not transition.limit
    return plain and guard.stateless and not guard.loaded and guard.polynomial_degree == 1


def _acts(transition: Transition) -> bool:
    return bool(transition.reset) or transition.to is not None


def _past(transition: Transition) -> constants.Past:
    if transition.if_past:
        return constants.Past.FIRES
    quiet = transition.silent or transition.waits or isinstance(transition, Timed)
    return constants.Past.WAITS if quiet or not _acts(transition) else constants.Past.WARNS
