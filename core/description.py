"""A model's equations as they were derived, in plain text or LaTeX."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from .model import Assignments, Contact, Coupling, Expr, Kind, Mode, Model, Process, Transition

LONG = 40
"""A block with an expression of more nodes than this gives names to its shared parts."""

_WHERE = "where"
_CROSSING = {-1: "falls through 0", 0: "crosses 0", 1: "rises through 0"}
_LATEX_TEXT = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)


@dataclass(frozen=True)
class _Line:
    """Words, then either an expression or a symbol's `relation` to one, then more words."""

    depth: int
    words: str = ""
    symbol: Any = None
    relation: str = ""
    expr: Expr = None
    after: str = ""


_Block = tuple[str, list[_Line]]


def describe(model: Model, *, latex: bool = False) -> str:
    """Every mode, transition, contact and coupling."""
    return _described(model, latex)


def kinds_in(model: Model) -> list[Kind]:
    """The kinds of body, and the kinds that integrate an impact."""
    impacts = (contact.impact for contact in model.contacts)
    inner = (impact.kind for impact in impacts if isinstance(impact, Process))
    return list(dict.fromkeys([*model.kinds, *inner]))


@lru_cache(maxsize=32)
def _described(model: Model, latex: bool) -> str:
    write = _as_latex if latex else _as_text
    return "\n\n".join(write(title, _compact(lines)) for title, lines in _blocks(model))


def _blocks(model: Model) -> Iterator[_Block]:
    for kind in kinds_in(model):
        yield f"{'Body' if kind in model.kinds else 'Impact process'} {kind.name}", [*_kind(kind)]
        for name, mode in kind.modes.items():
            yield f"Mode {name} of {kind.name}", [*_mode(mode, kind)]
    for contact in model.contacts:
        between = " with ".join(kind.name for kind in contact.kinds)
        yield f"Contact {contact.name} of {between}", [*_contact(contact)]
    for coupling in model.couplings:
        between = " with ".join(kind.name for kind in coupling.kinds)
        yield f"Coupling {coupling.name} of {between}", [*_coupling(coupling)]


def _kind(kind: Kind) -> Iterator[_Line]:
    for words, symbols in (
        ("states", kind.states),
        ("memory", kind.memory),
        ("inputs", kind.inputs),
    ):
        if symbols:
            yield _Line(1, f"{words}: {', '.join(symbol.name for symbol in symbols)}")
    if kind.inertia:
        names = [speed.name for speed in kind.inertia.speeds]
        yield _Line(1, "mass matrix:")
        for (i, j), entry in kind.inertia.matrix.items():
            if i <= j or kind.inertia.matrix.get((j, i)) != entry:
                yield _Line(2, f"{names[i]}, {names[j]}: ", expr=entry)
    yield from _quantities(kind.quantities)
    if kind.choices:
        yield _Line(1, "the mode is the first that holds of:")
        yield from (_Line(2, f"{mode}: ", expr=condition) for condition, mode in kind.choices)


def _mode(mode: Mode, kind: Kind) -> Iterator[_Line]:
    yield from _assignments(1, "on entry:", mode.entry)
    rates = {state: rate for state, rate in mode.flow.items() if rate != 0}
    forced = kind.inertia.speeds if kind.inertia and kind.inertia.implicit else ()
    for state, rate in rates.items():
        yield (
            _Line(1, f"force on {state.name}: ", expr=rate)
            if state in forced
            else _Line(1, "", state, "'", rate)
        )
    if mode.ending or mode.failure:
        yield _Line(1, f"the run ends: {mode.ending or mode.failure}")
    elif not rates:
        yield _Line(1, "nothing moves")
    for transition in mode.transitions:
        yield from _transition(transition)
    if mode.zeno:
        yield _Line(1, f"when events accumulate, go to {mode.zeno.to}")
        yield from _assignments(1, "", mode.zeno.reset)


def _transition(transition: Transition) -> Iterator[_Line]:
    after = f" {_CROSSING[transition.direction]}"
    after += f", go to {transition.to}" if transition.to else ""
    yield _Line(1, f"{transition.name}: when ", expr=transition.guard, after=after)
    yield from _condition(2, transition.condition)
    yield from _assignments(1, "", transition.reset)


def _contact(contact: Contact) -> Iterator[_Line]:
    if contact.load is not None:
        yield _Line(1, "normal force: ", expr=contact.load)
    elif contact.tie == "joint":
        yield _Line(1, "held at 0: ", expr=contact.gap or contact.speed)
    else:
        yield _Line(1, "gap: ", expr=contact.gap)
        yield _Line(1, "restitution: ", expr=contact.restitution)
    yield from _condition(1, contact.condition)
    yield from (_Line(1, "only while not negative: ", expr=extent) for extent in contact.extents)
    for friction in contact.frictions:
        yield _Line(1, f"{friction.role} friction: ", expr=friction.kinetic)
        if friction.static != friction.kinetic:
            yield _Line(2, "static: ", expr=friction.static)
        yield from (_Line(2, "against: ", expr=slip) for slip in friction.slip)
    if isinstance(impact := contact.impact, Process):
        yield from _assignments(1, f"impact, by the process {impact.kind.name} from:", impact.start)
        yield from _assignments(1, "and when it has ended:", impact.finish)
    else:
        yield from _assignments(1, "impact:", impact or {})


def _coupling(coupling: Coupling) -> Iterator[_Line]:
    yield from _assignments(0, "", coupling.load, "+=")
    yield from _quantities(coupling.quantities)


def _quantities(quantities: Mapping[str, Expr]) -> Iterator[_Line]:
    return (_Line(1, f"{name}: ", expr=expr) for name, expr in quantities.items())


def _condition(depth: int, condition: Expr) -> Iterator[_Line]:
    if condition is not True and condition is not sympy.true:
        yield _Line(depth, "only if ", expr=condition)


def _assignments(depth: int, words: str, given: Assignments, sign: str = ":=") -> Iterator[_Line]:
    if given and words:
        yield _Line(depth, words)
    yield from (_Line(depth + 1, "", symbol, sign, expr) for symbol, expr in given.items())


def _compact(lines: list[_Line]) -> list[_Line]:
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
        *(_Line(**{**vars(line), "expr": short.get(i, line.expr)}) for i, line in enumerate(lines)),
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


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _print_Float(self, expr: Expr) -> str:
        return str(super()._print_Float(sympy.Float(float(expr), 15)))

    def _print_Symbol(self, expr: Expr, style: str = "plain") -> str:
        name = expr.name
        if name.startswith("other.") and name[6:].isidentifier():
            return f"{{{self._print_Symbol(sympy.Symbol(name[6:]))}}}^{{*}}".join("{}")
        if name.isidentifier() and not name.startswith("_"):
            return str(super()._print_Symbol(expr, style))
        return rf"\text{{{name.translate(_LATEX_TEXT)}}}"


def _as_text(title: str, lines: list[_Line]) -> str:
    # Sorting the terms of a long block would take longer than a run does.
    printer = _Text({"order": "none" if any(line.words == _WHERE for line in lines) else None})

    def written(line: _Line) -> str:
        relation = "' = " if line.relation == "'" else f" {line.relation} "
        left = "" if line.symbol is None else line.symbol.name + relation
        right = "" if line.expr is None else printer.doprint(line.expr)
        return f"{'  ' * line.depth}{line.words}{left}{right}{line.after}"

    return "\n".join([title, *map(written, lines)])


def _as_latex(title: str, lines: list[_Line]) -> str:
    printer = _Latex()

    def text(words: str) -> str:
        return rf"\text{{{words.translate(_LATEX_TEXT)}}}" if words else ""

    def written(line: _Line) -> str:
        left = "" if line.symbol is None else printer.doprint(line.symbol)
        signs = {"'": rf"\frac{{d}}{{dt}}{left} = ", "+=": rf"{left} \mathrel{{+}}= ", "": ""}
        left = signs.get(line.relation, f"{left} {line.relation} ")
        right = "" if line.expr is None else printer.doprint(line.expr)
        return (
            "&" + r"\quad " * (line.depth - 1) + text(line.words) + left + right + text(line.after)
        )

    body = " \\\\\n".join(map(written, lines))
    heading = rf"\subsection*{{{title.translate(_LATEX_TEXT)}}}"
    return "\n".join([heading, r"\begin{flalign*}", body + " &", r"\end{flalign*}"])
