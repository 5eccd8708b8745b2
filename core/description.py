"""A model's equations as they were derived, in plain text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from .model import Assignments, Contact, Coupling, Expr, Kind, Mode, Model, Process, Transition
from .scenario import Scenario

MOST_DERIVED = 24
"""A kind that derives its modes on demand can have millions."""

LONG = 40
"""A block with an expression of more nodes than this gives names to its shared parts."""

_WHERE = "where"
_CROSSING = {-1: "falls through 0", 0: "crosses 0", 1: "rises through 0"}


@dataclass(frozen=True)
class Line:
    """Words, then either an expression or a symbol's `relation` to one, then more words."""

    depth: int
    words: str = ""
    symbol: Any = None
    relation: str = ""
    expr: Expr = None
    after: str = ""


Block = tuple[str, list[Line]]


@lru_cache(maxsize=32)
def describe(model: Model) -> str:
    """Every mode, transition, contact and coupling."""
    return "\n\n".join(_as_text(title, compact(lines)) for title, lines in blocks(model))


def kinds_in(model: Model) -> list[Kind]:
    """The kinds of body, and the kinds that integrate an impact."""
    impacts = (contact.impact for contact in model.contacts)
    inner = (impact.kind for impact in impacts if isinstance(impact, Process))
    return list(dict.fromkeys([*model.kinds, *inner]))


def derive_modes(scenario: Scenario) -> list[Kind]:
    """Have the modes nearest the start derived. Gives the kinds of which that leaves some out."""

    def is_whole(kind: Kind) -> bool:
        starts = [body.mode for body in scenario.bodies if body.kind is kind and body.mode]
        names = list(dict.fromkeys([*starts, *kind.modes, *(mode for _, mode in kind.choices)]))
        for name in names:
            if len(kind.modes) >= MOST_DERIVED and name not in set(kind.modes):
                return False
            targets = (transition.to for transition in kind.modes[name].transitions)
            names.extend(dict.fromkeys(to for to in targets if to and to not in names))
        return True

    return [kind for kind in kinds_in(scenario.model) if not is_whole(kind)]


def blocks(model: Model) -> Iterator[Block]:
    """The title and the lines of each kind, mode, contact and coupling."""
    for kind in kinds_in(model):
        yield f"{'Body' if kind in model.kinds else 'Impact process'} {kind.name}", [*_kind(kind)]
        for name, mode in kind.modes.items():
            yield f"Mode {name} of {kind.name}", [*mode_lines(mode, kind)]
    for contact in model.contacts:
        between = " with ".join(kind.name for kind in contact.kinds)
        yield f"Contact {contact.name} of {between}", [*_contact(contact)]
    yield from coupling_blocks(model)


def coupling_blocks(model: Model) -> Iterator[Block]:
    for coupling in model.couplings:
        between = " with ".join(kind.name for kind in coupling.kinds)
        yield f"Coupling {coupling.name} of {between}", [*_coupling(coupling)]


def _kind(kind: Kind) -> Iterator[Line]:
    for words, symbols in (
        ("states", kind.states),
        ("memory", kind.memory),
        ("inputs", kind.inputs),
    ):
        if symbols:
            yield Line(1, f"{words}: {', '.join(symbol.name for symbol in symbols)}")
    if kind.inertia:
        names = [speed.name for speed in kind.inertia.speeds]
        yield Line(1, "mass matrix:")
        for (i, j), entry in kind.inertia.matrix.items():
            if i <= j or kind.inertia.matrix.get((j, i)) != entry:
                yield Line(2, f"{names[i]}, {names[j]}: ", expr=entry)
    yield from _quantities(kind.quantities)
    if kind.choices:
        yield Line(1, "the mode is the first that holds of:")
        yield from (Line(2, f"{mode}: ", expr=condition) for condition, mode in kind.choices)


def mode_lines(mode: Mode, kind: Kind) -> Iterator[Line]:
    """The flow and the transitions of a mode."""
    yield from _assignments(1, "on entry:", mode.entry)
    rates = {state: rate for state, rate in mode.flow.items() if rate != 0}
    forced = kind.inertia.speeds if kind.inertia and kind.inertia.implicit else ()
    for state, rate in rates.items():
        yield (
            Line(1, f"force on {state.name}: ", expr=rate)
            if state in forced
            else Line(1, "", state, "'", rate)
        )
    if mode.ending or mode.failure:
        yield Line(1, f"the run ends: {mode.ending or mode.failure}")
    elif not rates:
        yield Line(1, "nothing moves")
    for transition in mode.transitions:
        yield from _transition(transition)
    if mode.zeno:
        yield Line(1, f"when events accumulate, go to {mode.zeno.to}")
        yield from _assignments(1, "", mode.zeno.reset)


def _transition(transition: Transition) -> Iterator[Line]:
    after = f" {_CROSSING[transition.direction]}"
    after += f", go to {transition.to}" if transition.to else ""
    yield Line(1, f"{transition.name}: when ", expr=transition.guard, after=after)
    yield from _condition(2, transition.condition)
    yield from _assignments(1, "", transition.reset)


def _contact(contact: Contact) -> Iterator[Line]:
    if contact.load is not None:
        yield Line(1, "normal force: ", expr=contact.load)
    elif contact.tie == "joint":
        yield Line(1, "held at 0: ", expr=contact.gap or contact.speed)
    else:
        yield Line(1, "gap: ", expr=contact.gap)
        yield Line(1, "restitution: ", expr=contact.restitution)
    yield from _condition(1, contact.condition)
    yield from (Line(1, "only while not negative: ", expr=extent) for extent in contact.extents)
    for friction in contact.frictions:
        yield Line(1, f"{friction.role} friction: ", expr=friction.kinetic)
        if friction.static != friction.kinetic:
            yield Line(2, "static: ", expr=friction.static)
        yield from (Line(2, "against: ", expr=slip) for slip in friction.slip)
    if isinstance(impact := contact.impact, Process):
        yield from _assignments(1, f"impact, by the process {impact.kind.name} from:", impact.start)
        yield from _assignments(1, "and when it has ended:", impact.finish)
    else:
        yield from _assignments(1, "impact:", impact or {})


def _coupling(coupling: Coupling) -> Iterator[Line]:
    yield from _assignments(0, "", coupling.load, "+=")
    yield from _quantities(coupling.quantities)


def _quantities(quantities: Mapping[str, Expr]) -> Iterator[Line]:
    return (Line(1, f"{name}: ", expr=expr) for name, expr in quantities.items())


def _condition(depth: int, condition: Expr) -> Iterator[Line]:
    if condition is not True and condition is not sympy.true:
        yield Line(depth, "only if ", expr=condition)


def _assignments(depth: int, words: str, given: Assignments, sign: str = ":=") -> Iterator[Line]:
    if given and words:
        yield Line(depth, words)
    yield from (Line(depth + 1, "", symbol, sign, expr) for symbol, expr in given.items())


def compact(lines: list[Line]) -> list[Line]:
    """Name what long expressions share, which can shorten them a thousandfold."""
    long = {i: line.expr for i, line in enumerate(lines) if _is_long(line.expr)}
    if not long:
        return lines
    taken = {node.name for node in _uses(line.expr for line in lines) if node.is_Symbol}
    names = (symbol for symbol in sympy.numbered_symbols("c", start=1) if symbol.name not in taken)
    uses = _uses(long.values())
    shared: dict[Any, Expr] = {}

    # SymPy's own `cse` evaluates each part again, which takes longer than deriving it did.
    @cache
    def shortened(node: Any) -> Any:
        parts = tuple(map(shortened, node.args))
        plain = {} if isinstance(node, sympy.Tuple) else {"evaluate": False}
        short = node if parts == node.args else node.func(*parts, **plain)
        if uses[node] > 1 and parts and isinstance(node, sympy.Expr) and not _is_negation(node):
            shared[name := next(names)] = short
            return name
        return short

    short = {i: shortened(expr) for i, expr in long.items()}
    return [
        *(Line(**{**vars(line), "expr": short.get(i, line.expr)}) for i, line in enumerate(lines)),
        *_assignments(1, _WHERE, shared, "="),
    ]


def _is_long(expr: Expr) -> bool:
    if not isinstance(expr, sympy.Basic):
        return False
    return any(count > LONG for count, _ in enumerate(sympy.preorder_traversal(expr)))


def _is_negation(expr: Expr) -> bool:
    return bool(expr.is_Mul and len(expr.args) == 2 and expr.args[0] == -1 and expr.args[1].is_Atom)


def _uses(expressions: Iterable[Expr]) -> Counter[Any]:
    """How often each part is used, if a shared part is written once."""
    uses: Counter[Any] = Counter()
    waiting = [expr for expr in expressions if isinstance(expr, sympy.Basic)]
    while waiting:
        node = waiting.pop()
        uses[node] += 1
        if uses[node] == 1:
            waiting.extend(node.args)
    return uses


class _Text(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, expr: Expr) -> str:
        return repr(float(expr))


def _as_text(title: str, lines: list[Line]) -> str:
    # Sorting the terms of a long block would take longer than a run does.
    printer = _Text({"order": "none" if any(line.words == _WHERE for line in lines) else None})

    def written(line: Line) -> str:
        relation = "' = " if line.relation == "'" else f" {line.relation} "
        left = "" if line.symbol is None else line.symbol.name + relation
        right = "" if line.expr is None else printer.doprint(line.expr)
        return f"{'  ' * line.depth}{line.words}{left}{right}{line.after}"

    return "\n".join([title, *map(written, lines)])
