"""A scenario's equations for a paper, in LaTeX for amsmath."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy
from sympy.core.alphabets import greeks
from sympy.printing.latex import LatexPrinter

from .description import Block, Line, blocks, compact, coupling_blocks, derive_modes, mode_lines
from .model import OTHER, Contact, Expr, Friction, Inertia, Kind, Mode, Symbol
from .scenario import Scenario

_TEXT = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
_LETTERS = {
    "gap": "g",
    "normal": "N",
    "multiplier": r"\lambda",
    "before": "w^{-}",
    "after": "w^{+}",
    "friction": "F",
    "slip": "s",
    "torque": "T",
    "spin": r"\omega",
}
"""The letter for each part of a contact, whose name is the subscript."""

_PART = re.compile(rf"(.+)\.({'|'.join(_LETTERS)})(\d?)")
_GREEK = {*greeks, "varepsilon", "varphi", "vartheta"} - {"omicron"} | {
    *["Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"]
}
_RATE = re.compile(r"(.+)_d(d*)ot")


@dataclass(frozen=True)
class _Names:
    """Those that a scenario has; and those that end in _dot, and would mislead with a dot."""

    taken: Container[str]
    undotted: Container[str]


def latex(scenario: Scenario) -> str:
    """Each mode, impact and coupling, or a mechanism's equation of motion; then the parameters."""
    derive_modes(scenario)
    model = scenario.model
    kind = model.kinds[0]
    if len(model.kinds) == 1 and kind.inertia and kind.inertia.implicit:
        parts = [*_mechanism(kind, kind.inertia, model.contacts), *coupling_blocks(model)]
    else:
        own = f" of {kind.name}" if len(model.kinds) == 1 else ""
        parts = [(title.removesuffix(own), lines) for title, lines in blocks(model)]
    values = [
        Line(1, "", p.symbol, "=", sympy.Float(scenario.parameters[name]), f" {p.unit}".rstrip())
        for name, p in scenario.declared.items()
    ]
    parts.append(("Parameters", values))
    names = _Names({*scenario.declared, *scenario.state_keys}, {*_false_rates(scenario)})
    return "\n\n".join(_written(title, compact(lines), names) for title, lines in parts if lines)


def _integral(name: str) -> str:
    """The name with one dot fewer, or ``""`` if it has none."""
    if name.endswith("'"):
        return name[:-1]
    rate = _RATE.fullmatch(name)
    return rate[1] + f"_{rate[2]}ot" * bool(rate[2]) if rate else ""


def _false_rates(scenario: Scenario) -> Iterator[str]:
    """Each name such as x_dot that stands beside an x, and is not its rate in every mode."""
    for kind in scenario.model.kinds:
        names = {*scenario.declared, *(symbol.name for symbol in (*kind.states, *kind.memory))}
        flows = [
            {state.name: rate for state, rate in mode.flow.items() if rate != 0}
            for mode in kind.modes.values()
        ]
        for name in names:
            base = stem = _integral(name)
            while stem and stem not in names:
                stem = _integral(stem)
            rates = (flow.get(base) for flow in flows if base in flow or name in flow)
            if stem and {getattr(rate, "name", "") for rate in rates} != {name}:
                yield name


def _mechanism(kind: Kind, inertia: Inertia, contacts: Sequence[Contact]) -> Iterator[Block]:
    """M u' = f + the sum over the contacts' forces of each times the gradient of its speed."""
    pairs = [pair for contact in contacts for pair in _forces(contact)]
    moving = {name: mode for name, mode in kind.modes.items() if not mode.failure}
    for name, mode in moving.items():
        lines = []
        for row, speed in enumerate(inertia.speeds):
            masses = (inertia.matrix.get((row, j), 0) for j in range(len(inertia.speeds)))
            left = sum(m * _rate(other) for m, other in zip(masses, inertia.speeds, strict=True))
            held = sum(force * sympy.diff(velocity, speed) for force, velocity in pairs)
            lines.append(Line(1, "", left, "=", mode.flow.get(speed, 0) + held))
        lines += _rest_of(mode, kind, inertia)
        yield "Equations of motion" + f" in mode {name}" * (len(moving) > 1), lines
    for contact in contacts:
        what = "Constraint" if contact.tie == "joint" else "Contact"
        yield f"{what} {contact.name}", list(_law(contact))


def _rest_of(mode: Mode, kind: Kind, inertia: Inertia) -> Iterator[Line]:
    flow = {state: rate for state, rate in mode.flow.items() if state not in inertia.speeds}
    recorded = tuple(transition for transition in mode.transitions if not transition.silent)
    return mode_lines(replace(mode, flow=flow, transitions=recorded), kind)


def _part(contact: Contact, name: str) -> Symbol:
    return sympy.Symbol(f"{contact.name}.{name}", real=True)


def _components(contact: Contact, friction: Friction) -> list[tuple[Symbol, Symbol, Expr]]:
    """For each direction of a friction: its force, the name of its slip, and the slip."""
    force, slip = ("friction", "slip") if friction.role == "sliding" else ("torque", "spin")
    marks = [""] if len(friction.slip) == 1 else range(1, len(friction.slip) + 1)
    return [
        (_part(contact, f"{force}{mark}"), _part(contact, f"{slip}{mark}"), expr)
        for mark, expr in zip(marks, friction.slip, strict=True)
    ]


def _forces(contact: Contact) -> Iterator[tuple[Expr, Expr]]:
    """Each force, with the velocity at which it works."""
    yield _part(contact, "multiplier" if contact.tie == "joint" else "normal"), contact.speed
    for friction in contact.frictions:
        yield from ((-force, slip) for force, _, slip in _components(contact, friction))


def _law(contact: Contact) -> Iterator[Line]:
    normal, gap = _part(contact, "normal"), _part(contact, "gap")
    if contact.tie == "joint":
        yield Line(1, "", contact.gap or contact.speed, "=", sympy.S.Zero)
    elif contact.load is not None:
        yield Line(1, "", normal, "=", contact.load)
    else:
        before, after = _part(contact, "before"), _part(contact, "after")
        yield Line(1, "", gap, "=", contact.gap)
        yield from (Line(1, "", part, r"\geq", sympy.S.Zero) for part in (gap, normal))
        yield Line(1, "", gap * normal, "=", sympy.S.Zero)
        rebound = -contact.restitution * before
        yield Line(1, "in an impact, the gap's rate jumps to ", after, "=", rebound)
    for friction in contact.frictions:
        forces, names, slips = zip(*_components(contact, friction), strict=True)
        yield from (Line(1, "", name, "=", slip) for name, slip in zip(names, slips, strict=True))
        speed, size = (sympy.sqrt(sum(part**2 for part in own)) for own in (names, forces))
        for force, name in zip(forces, names, strict=True):
            direction = sympy.sign(name) if len(names) == 1 else name / speed
            yield Line(1, "while slipping, ", force, "=", friction.kinetic * normal * direction)
        yield Line(1, "while stuck, ", size, r"\leq", friction.static * normal)


def _rate(symbol: Symbol) -> Symbol:
    return sympy.Symbol(f"{symbol.name}'", real=True)


def _text(words: str) -> str:
    return rf"\text{{{words.translate(_TEXT)}}}" if words else ""


def _word(word: str) -> str:
    if (letter := word.replace("amda", "ambda")) in _GREEK:
        return f"\\{letter}"
    return word if len(word) == 1 or word.isdigit() else rf"\mathit{{{word}}}"


class _Printer(LatexPrinter):  # type: ignore[misc]
    printmethod = "_paper"  # so that a curve's name is printed here, as text

    def __init__(self, names: _Names, **settings: str) -> None:
        super().__init__(settings)
        self._names = names

    def _print_Basic(self, expr: Expr) -> str:
        return str(expr._latex(self) if hasattr(expr, "_latex") else super()._print_Basic(expr))

    def _print_Float(self, expr: Expr) -> str:
        return str(super()._print_Float(sympy.Float(float(expr), 15))).removesuffix(".0")

    def _print_Pow(self, expr: Expr) -> str:
        """A decimal base gets brackets, or it would run into a factor or share its exponent."""
        if expr.base.is_Float and not (base := self._print(expr.base)).isdigit():
            return rf"\left({base}\right)^{{{self._print(expr.exp)}}}"
        return str(super()._print_Pow(expr))

    def _print_Symbol(self, expr: Expr, style: str = "plain") -> str:
        return self._name(expr.name)

    def _name(self, name: str) -> str:
        if name.startswith(OTHER):
            return f"{{{{{self._name(name.removeprefix(OTHER))}}}^{{*}}}}"
        order = 0
        while name not in self._names.undotted and _integral(name):
            name, order = _integral(name), order + 1
        if order:
            base = self._name(name)
            plain = re.fullmatch(r"(\\?[A-Za-z]+)(_\{.*\})", base)
            letter, subscript = plain.groups() if plain else (base, "")
            if order > 4:
                return f"{{{{{base}}}^{{({order})}}}}"
            return rf"\{'d' * order}ot{{{letter}}}{subscript}"
        if part := _PART.fullmatch(name):
            return f"{_LETTERS[part[2]]}_{{{_text(part[1])}{f',{part[3]}' if part[3] else ''}}}"
        if not (name.isidentifier() and all(parts := name.split("_"))):
            return _text(name)
        # SymPy's own rules would print arm as an upright a, and critical as a calligraphic criti.
        stem = parts[0].rstrip("0123456789")
        if stem + "_" + name[len(stem) :] in self._names.taken:  # x1 beside x_1
            stem = parts[0]
        base, *indices = map(_word, filter(None, [stem, parts[0][len(stem) :], *parts[1:]]))
        return f"{base}_{{{','.join(indices)}}}" if indices else base

    def _print_exp(self, expr: Expr, exp: str | None = None) -> str:
        call = rf"\exp\left({self._print(expr.args[0])}\right)"  # e is often a restitution
        return call if exp is None else f"{call}^{{{exp}}}"

    def _print_Heaviside(self, expr: Expr, exp: str | None = None) -> str:
        call = rf"\operatorname{{H}}\left({self._print(expr.args[0])}\right)"  # theta is an angle
        return call if exp is None else f"{call}^{{{exp}}}"

    def _print_Mod(self, expr: Expr, exp: str | None = None) -> str:
        call = rf"\operatorname{{mod}}\left({', '.join(map(self._print, expr.args))}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"

    def _print_Exp1(self, expr: Expr, exp: str | None = None) -> str:
        return r"\mathrm{e}"

    def _print_Curve(self, expr: Expr, exp: str | None = None) -> str:
        samples, order, x = expr.args
        call = _text(samples.name) + "'" * int(order) + rf"\left({self._print(x)}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"

    def _print_Wrapped(self, expr: Expr) -> str:
        return str(self._print(expr.args[0]))

    def _print_Select(self, expr: Expr, exp: str | None = None) -> str:
        test, yes, no = map(self._print, expr.args)
        rows = rf"{yes} & {test} > 0 \\ {no} & \text{{otherwise}}"
        cases = rf"\left(\begin{{cases}} {rows} \end{{cases}}\right)"
        return cases if exp is None else f"{cases}^{{{exp}}}"


def _formula(expr: Expr, names: _Names) -> str:
    """Factors that are words are set apart."""
    text = _Printer(names).doprint(expr)
    has_word = re.search(r"(?<!_\{)\\mathit", text)
    return str(_Printer(names, mul_symbol=r"\,").doprint(expr) if has_word else text)


def _written(title: str, lines: Sequence[Line], names: _Names) -> str:
    def written(line: Line) -> Iterator[str]:
        symbol, relation = line.symbol, line.relation
        if relation == "'":
            symbol, relation = _rate(symbol), "="
        left, right = ("" if e is None else _formula(e, names) for e in (symbol, line.expr))
        if relation == "=" and left == right:  # as the rate of x is x_dot
            return
        sign = {"": "", "+=": r" \mathrel{+}= "}.get(relation, f" {relation} ")
        indent = r"\quad " * (line.depth - 1)
        yield f"&{indent}{_text(line.words)}{left}{sign}{right}{_text(line.after)}"

    body = " \\\\\n".join(text for line in lines for text in written(line))
    heading = rf"\subsection*{{{title.translate(_TEXT)}}}"
    return "\n".join([heading, r"\begin{flalign*}", body + " &", r"\end{flalign*}"])
