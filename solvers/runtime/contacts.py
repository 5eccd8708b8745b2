"""A model's contacts as the kernel's table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy

from ...core.functions import Select
from ...core.model import PRESSED, TIME, Contact, Expr, Friction, Process
from ..codegen.contacts import ContactCode, grip, heading, pair_variables
from ..codegen.scope import Code, Scope
from ..codegen.switches import MEMORY, moving_names_of, parts_of, require_smooth
from ..kernel import tables
from ..kernel.constants import Law, Tie
from .library import assign

if TYPE_CHECKING:
    from .program import Program

TIES = {"one-sided": Tie.ONE_SIDED, "glued": Tie.GLUED, "joint": Tie.JOINT}
LAWS = {"together": Law.TOGETHER, "in-turn": Law.IN_TURN, "hertz": Law.HERTZ}

_CHANGES = {
    "sliding": ("slip", "stick", "reverse"),
    "rolling": ("roll", "stop", "roll_back"),
    "spinning": ("spin", "spin_stop", "spin_back"),
}


class ContactTable:
    """Compiles the contacts of a program whose kinds are ready.

    Attributes
    ----------
    work, rows, columns, frictions, outputs
        The most that any contact needs of the engine's arrays.
    move, timed_kinds
        Whether any gap depends on time; and the kinds whose contacts do in any way.
    """

    def __init__(self, program: "Program") -> None:
        self._program, self._linker = program, program.linker
        self.table = self._linker.arena.array(tables.Contact, len(program.contacts))
        self.work = self.rows = self.columns = self.frictions = self.outputs = 0
        self.move = False
        self.timed_kinds: set[int] = set()
        self._labels: dict[str, int] = {}
        self._scopes: dict[tuple[Any, ...], Scope] = {}
        for index in range(len(program.contacts)):
            self._add_contact(index)

    def _labels_of(self, contact: Contact, names: dict[str, str | None]) -> dict[str, int]:
        """The features of a body share their labels, whereas other contacts have their own."""
        labels = self._labels if contact.features else {}
        for name in names.values():
            if name is not None and name not in labels:
                labels[name] = self._linker.label(name)
        return {field: labels.get(name or "", -1) for field, name in names.items()}

    def _add_contact(self, index: int) -> None:
        contact, struct = self._program.contacts[index], self.table[index]
        kinds, families = [self._program.index[kind] for kind in contact.kinds], contact.features
        key = contact.kinds, families
        if key not in self._scopes:
            variables = pair_variables(contact, self._program.blocks)
            self._scopes[key] = self._program.scope(contact.kinds, variables)
        scope = self._scopes[key]
        assign(
            struct,
            index=index,
            first_kind=kinds[0],
            second_kind=(*kinds, -1)[1],
            ordered=contact.ordered,
            first_family=self._program.families.index(families[0]) if families else -1,
            second_family=self._program.families.index(families[1]) if families[1:] else -1,
            label=self._linker.label(contact.name, event=False),
            settle_share=contact.settle_share,
            stick_share=contact.stick_share,
        )
        if not contact.features:  # bodies with features have a size
            self._linker.point(struct, noise=scope.noise(self._smooth_contact(contact).gap))
        if contact.tie == "apart":
            assign(struct, gap=self._linker.formula(Code(scope.numbers(contact.gap), "", 0)))
        else:
            self._add_rows(contact, struct, scope)

    def _add_rows(self, given: Contact, struct: Any, scope: Scope) -> None:
        contact = self._smooth_contact(given)
        kinds = [self._program.index[kind] for kind in contact.kinds]
        code = ContactCode(contact, [self._program.kinds[kind] for kind in kinds], scope)
        series = {"speeds": code.speeds(), "springs": code.springs(), "forces": code.forces()}
        rows, columns, frictions = len(code.rows), len(code.columns), len(contact.frictions)
        self.work = max(self.work, *(own.work for own in series.values()))
        self.rows = max(self.rows, rows)
        self.columns = max(self.columns, columns)
        self.frictions = max(self.frictions, frictions)
        self.outputs = max(
            self.outputs,
            rows * columns,
            2 * rows,
            self._program.blocks * (5 + rows + 2 * frictions + columns),
        )
        # A holding value leaves its range just before it lets go, and a coefficient might with it.
        limits = list(_limits(self._smooth_contact(given, holding=False), scope))
        shares = {share.name for share in self._program.smoothed[kinds[0]].shares}
        self.move |= TIME.name in scope.names_in(contact.gap)
        if TIME.name in code.names:
            self.timed_kinds.update(kinds)
        if any(name.startswith(MEMORY) for name in scope.names_among(code.rows)):
            self._program.kind_table[kinds[0]].switched = 1
        assign(
            struct,
            tie=tie_of(contact),
            implied=contact.implied,
            gap=self._linker.formula(scope.guard(contact.gap)),
            extents=self._extents(contact.extents, scope, not contact.features),
            limits=self._extents(limits, scope, True),
            limited=any(limit is not None for limit in limits),
            steered=contact.load is None and not code.names.isdisjoint(shares),
            extent_count=len(contact.extents),
            rows=rows,
            frictions=self._frictions(contact),
            friction_count=frictions,
            columns=columns,
            parties=self._linker.ints(party for party, _ in code.columns),
            freedoms=self._linker.ints(freedom for _, freedom in code.columns),
            process_kind=-1,
            **{name: self._linker.formula(own) for name, own in series.items()},
            **self._labels_of(contact, contact_events(contact)),
        )
        self._linker.point(
            struct,
            variation=scope.variation(contact.gap) if self._program.blocks > 1 else None,
            distance=scope.numbers(contact.distance) if contact.features else None,
            condition=scope.condition(contact.condition),
            approach=code.approach(),
            scales=None if contact.features else code.scales(),
            terms=code.terms(),
            law=code.law(),
            impact_law=code.impact_law(),
            jacobian=code.jacobian(),
        )
        self._add_own_law(contact, struct, scope)

    def _smooth_contact(self, contact: Contact, *, holding: bool = True) -> Contact:
        if len(contact.kinds) == 2:
            if contact.tie != "apart":
                place, moving = f"the contact {contact.name}", moving_names_of(contact.kinds)
                require_smooth(place, series_in(contact), moving)
            return contact
        contact = self._program.prepared(contact)
        smoothed = self._program.smoothed[self._program.index[contact.kinds[0]]]
        smooth, held = smoothed.expr, smoothed.held if holding else smoothed.expr
        gap, speed, load = smooth(contact.gap), smooth(contact.speed), held(contact.load)

        def coefficient(own: Expr) -> Expr:
            """Where the load jumps too, it is their product whose two sides are mixed."""
            if load is None or load == smooth(contact.load) or held(own) == smooth(own):
                return held(own)
            return Select(load, held(own * contact.load) / Select(load, load, 1), held(own))

        frictions = (
            replace(
                f,
                slip=tuple(map(smooth, f.slip)),
                kinetic=coefficient(f.kinetic),
                static=coefficient(f.static),
            )
            for f in contact.frictions
        )
        return replace(contact, frictions=tuple(frictions), gap=gap, speed=speed, load=load)

    def _extents(self, guards: Sequence[Expr], scope: Scope, with_noise: bool) -> Any:
        structs = self._linker.arena.array(tables.Extent, len(guards))
        for extent, struct in zip(guards, structs, strict=True):
            if extent is None:
                continue
            self._linker.point(struct, noise=scope.noise(extent) if with_noise else None)
            assign(struct, guard=self._linker.formula(scope.guard(extent)))
            self._linker.point(
                struct, variation=scope.variation(extent) if self._program.blocks > 1 else None
            )
        return structs

    def _frictions(self, contact: Contact) -> Any:
        structs, first = self._linker.arena.array(tables.Friction, len(contact.frictions)), 1
        for number, (friction, struct) in enumerate(zip(contact.frictions, structs, strict=True)):
            labels = self._labels_of(contact, friction_events(contact, friction))
            assign(struct, first=first, size=len(friction.slip), **labels)
            coefficients = parts_of([friction.kinetic, friction.static, contact.load])
            assign(struct, directed=not {heading(first), grip(number)}.isdisjoint(coefficients))
            first += len(friction.slip)
        return structs

    def _add_own_law(self, contact: Contact, struct: Any, scope: Scope) -> None:
        if isinstance(process := contact.impact, Process):
            assign(struct, process_kind=self._program.index[process.kind])
            own = self._program.rows[self._program.index[process.kind]].variables("c")
            del own[PRESSED.name]
            scope = self._program.scope(contact.kinds, own)
            self._linker.point(
                struct, process_start=scope.assignments(process.start) or scope.numbers()
            )
        finish = process.finish if isinstance(process, Process) else process
        if finish is not None:
            self._linker.point(struct, impact=scope.assignments(finish) or scope.numbers())


def series_in(contact: Contact) -> Iterator[Expr]:
    """The expressions of a contact that are expanded in time."""
    yield from (contact.gap, contact.speed, contact.load)
    for friction in contact.frictions:
        yield from (*friction.slip, friction.kinetic, friction.static)


def rows_in(contact: Contact) -> Iterator[Expr]:
    """What a contact can hold at zero."""
    slips = (slip for friction in contact.frictions for slip in friction.slip)
    return map(sympy.sympify, (contact.gap, contact.speed, *slips))


def _limits(contact: Contact, scope: Scope) -> Iterator[Expr]:
    """For each friction, what must not be negative; None where a run cannot change that."""
    for friction in contact.frictions:
        for limit in (friction.kinetic, friction.static - friction.kinetic):
            watched = len(contact.kinds) == 1 and not contact.implied
            own = scope.names_in(limit) if watched else set()
            fixed = {*scope.parameters, *(symbol.name for symbol in contact.kinds[0].memory)}
            yield limit if own - fixed else None


def tie_of(contact: Contact) -> Tie:
    return TIES[contact.tie] if contact.load is None else Tie.LOADED


def contact_events(contact: Contact) -> dict[str, str | None]:
    """By the field of the table. What is always closed neither hits, closes nor opens."""
    always = tie_of(contact) >= Tie.JOINT or contact.implied
    words = "hit", "hold", "release"
    return {word: None if always else f"{contact.name}_{word}" for word in words}


def friction_events(contact: Contact, friction: Friction) -> dict[str, str | None]:
    fields = zip(("starts", "ends", "reverses"), _CHANGES[friction.role], strict=True)
    return {field: f"{contact.name}_{word}" for field, word in fields}
