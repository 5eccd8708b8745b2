"""Users' outputs: expressions of the end of a run, and of measures of the whole of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from math import isfinite
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import sympy

from ..core.errors import ScenarioError, suggestion
from ..core.expressions import calling, parse
from ..core.model import Expr
from ..core.motion import Batch, Floats, Motion
from ..core.scenario import Scenario
from ..core.signals import Signals, chain_rule, held, is_length, meanings
from ..core.tables import brief
from ..core.units import magnitude
from ..solvers.batch import solve_many
from ..solvers.runtime.outcomes import FAILED, INVALID
from ..solvers.runtime.system import system_of
from .measures.accumulation import ZENO
from .measures.bodies import is_recorded, own_meanings, spelt_out
from .measures.features import switches
from .measures.sticking import Jump, slips, unheld_jumps
from .measures.units import unit_of
from .measures.window import OF_EVENTS, OVER_TIME, Measure, Window

Outputs: TypeAlias = str | Sequence[str] | Mapping[str, str]
"""Expressions, each perhaps with a name: ``"gap=red.x - white.x"``, or ``{"gap": "..."}``."""

FAILURES = (FAILED, INVALID)
"""The statuses of runs that have no result."""


@dataclass(frozen=True, eq=False)
class Output:
    """A named expression, and the `measures` in it, inner ones first.

    It has no value for a motion that sticks at one of its `jumps`, unless that is literal.
    """

    name: str
    text: str
    expression: Expr
    measures: tuple[Measure, ...] = ()
    unit: str = ""
    jumps: tuple[Jump, ...] = ()
    has_slips: bool = False

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names in the expression: of states, parameters, measures and so on."""
        return tuple(sorted(symbol.name for symbol in self.expression.free_symbols))

    def __call__(self, values: Mapping[str, Any]) -> Floats:
        """The output, from a number or an array for each of `inputs`."""
        jet = chain_rule(self.expression, lambda name: np.asarray(values[name], dtype=float)[None])
        return np.asarray(jet[0])

    def jet(self, signals: Signals, scales: Floats | float = 0.0) -> Floats:
        """The value and its derivatives, over the times of `signals`.

        A derivative is NaN where the expression has a corner or a jump that the parameter moves it
        across, to within rounding at the parameter's scale.
        """
        jet = signals.total(self.expression).copy()
        smooth = np.isfinite(jet[0]) & np.isfinite(jet[1:])
        for switch in switches(self.expression) if len(jet) > 1 else ():
            inner = signals.total(switch.expr)
            distance = np.abs(np.subtract.outer(switch.levels, inner[0])).min(axis=0)
            reach = 1e-12 * np.abs(inner[1:]) * np.reshape(scales, (-1, 1))
            smooth &= (distance > reach) | (inner[1:] == 0)
        for length in filter(is_length, self.expression.atoms(sympy.Pow) if len(jet) > 1 else ()):
            parts = np.array([signals.total(square.base) for square in length.base.args])
            smooth &= parts[:, 0].any(axis=0) | ~parts[:, 1:].any(axis=0)
        jet[1:][~smooth] = np.nan
        return jet


def measure(
    outputs: Sequence[Output],
    scenario: Scenario,
    motion: Motion,
    after: float | None = None,
    scales: Floats | float = 0.0,
) -> Floats:
    """For each output, its value and then its derivative by each of `Motion.wrt`.

    Measures leave out the time before `after`. For derivatives, solve with ``switches=True``: a
    force can jump at a switch, whose delay is recorded only then. `scales` is as in `Output.jet`.
    """
    window = Window(scenario, motion, after, scales)
    for each in dict.fromkeys(each for output in outputs for each in output.measures):
        window.take(each)
    for output in outputs:
        for jump in filter(window.sticks_at, (each for each in output.jumps if not each.literal)):
            raise ScenarioError(
                f"output = {brief(output.text)} has a jump in {jump.argument}, on which the motion "
                "sticks, and the states do not tell its holding value; for a force, name that jump "
                "in [quantities] and use the name, and for a time, write 1 if ... else 0."
            )
    outputs = [
        replace(output, expression=window.without_residues(output.expression))
        if output.jumps or output.has_slips
        else output
        for output in outputs
    ]
    end = window.end
    return np.reshape([output.jet(end, scales) for output in outputs], (-1, len(motion.final)))


def measure_warnings(
    outputs: Sequence[Output],
    values: Floats,
    scenario: Scenario,
    motion: Motion,
    after: float | None = None,
) -> list[str]:
    """Why measures have no value, given the outputs' `values`; and what others leave out."""
    window, found = Window(scenario, motion, after, 0.0), []
    lost = compress(outputs, ~np.isfinite(values))
    for each in dict.fromkeys(each for output in lost for each in output.measures):
        window.take(each)
        if window.lacks_value(each):
            found.append(
                f"{each.symbol} has no value that can be found, because {each.of} is singular or "
                "undefined at some time; bound it, or measure a span without that time."
            )
    for each in dict.fromkeys(each for output in outputs for each in output.measures):
        if each.kind == "count" and (end := window.cut_short_by(str(each.of))):
            what = "has no finite value" if end == ZENO else "stops at the contact's settle_speed"
            found.append(f"the events {each.of} accumulate, so count({each.of}) {what}.")
        found += (
            f"{each.kind}(...) of a force at {contact} leaves out the impulses of the impacts "
            "there; to include them, measure the change in momentum or energy."
            for contact in window.lacks_impulses(each)
        )
    return list(dict.fromkeys(found))


def measure_many(
    outputs: Sequence[Output],
    scenario: Scenario,
    values: Mapping[str, Floats],
    after: float | None = None,
    **options: Any,
) -> tuple[Batch, Floats]:
    """The batch of `solve_many`, and the outputs over run and output; NaN for a failed run."""
    table = np.full((len(next(iter(values.values()))), len(outputs)), np.nan)
    if needs_motion(outputs, scenario):
        notes: dict[int, list[str]] = {}

        def visit(run: int, own: Scenario, motion: Motion) -> None:
            table[run] = measure(outputs, own, motion, after)[:, 0]
            notes[run] = measure_warnings(outputs, table[run], own, motion, after)

        whole = replace(scenario.settings, samples=None)
        batch = solve_many(scenario, values, whole, visit=visit, **options)
        warning = batch.warning.copy()
        for run, sentences in notes.items():
            warning[run] = "\n".join([*warning[run].splitlines(), *sentences])
        return replace(batch, warning=warning), table
    batch = solve_many(scenario, values, **options)
    final = dict(zip(batch.layout.keys, batch.final[:, 0].T, strict=True))
    known = {**scenario.parameters, **values, **final, "t": batch.t}
    for column, output in zip(table.T, outputs, strict=True):
        column[:] = np.where(np.isin(batch.status, FAILURES), np.nan, output(known))
    return batch, table


def needs_motion(outputs: Sequence[Output], scenario: Scenario) -> bool:
    """Whether the outputs read more than the time and the states at the end, and parameters."""
    known = {"t", *scenario.state_keys, *scenario.declared}
    return any(
        each.jumps or each.has_slips or not known.issuperset(each.inputs) for each in outputs
    )


def checked_after(scenario: Scenario, outputs: Sequence[Output], after: object) -> float | None:
    """A user's `after`, if it leaves some of the run for some measure."""
    if after is None:
        return None
    after = magnitude("after", after, scenario.unit("t"))
    if not isinstance(after, Real) or not isfinite(time := float(after)):
        raise ScenarioError(f"after is {brief(after)}; give a time.")
    if not any(output.measures for output in outputs):
        raise ScenarioError("after applies to measures, and there is none; add an output max(x).")
    if scenario.t_end is not None and scenario.sense * (time - scenario.t_end) >= 0:
        raise ScenarioError(
            f"after is {time:g}, and the run ends at {scenario.t_end:g}; give an earlier time."
        )
    return time


def read_outputs(scenario: Scenario, outputs: Outputs) -> tuple[Output, ...]:
    """Parse users' outputs. One without a name is called by its own text."""
    if isinstance(outputs, Mapping):
        pairs = list(outputs.items())
    else:
        pairs = [_named(text) for text in ([outputs] if isinstance(outputs, str) else outputs)]
    known = {"t", *scenario.state_keys, *scenario.declared}
    read: dict[str, Output] = {}
    for name, text in pairs:
        if name in read or (name in known and name != text) or not name:
            raise ScenarioError(f"an output cannot be called {name!r} too; give it another name.")
        read[name] = _parsed(scenario, name, str(text))
    return tuple(read.values())


def _named(text: str) -> tuple[str, str]:
    name, _, rest = (part.strip() for part in text.partition("="))
    if rest and name.replace(".", "_").isidentifier() and not rest.startswith("="):
        return name, rest
    return text.strip(), text.strip()


def _parsed(scenario: Scenario, name: str, text: str) -> Output:
    names = dict.fromkeys([*scenario.state_keys, *scenario.declared]) | meanings(scenario)
    names |= own_meanings(scenario, text)
    words = {word for word in re.findall(r"[\w.]+", text) if names.get(word) is not None}
    if not (body := scenario.bodies[0]).name:
        names |= {
            word: held(word, names[word]) for word in words if is_recorded(scenario, body, word)
        }
    measures: list[Measure] = []

    def noted(kind: str, of: Expr | str) -> Expr:
        measures.append(Measure(kind, of if isinstance(of, str) else spelt_out(scenario, of)))
        return measures[-1].symbol

    def as_word(call: re.Match[str]) -> str:
        """An event's name is any text, and may be a state's too, so it is no expression."""
        kind, event = call[1], call[2].strip()
        if kind in scenario.curves:
            return call[0]
        if event not in (events := system_of(scenario).program.events):
            hint = suggestion(event, events) if events else "This model has no events."
            raise ScenarioError(f"output = {brief(text)}: no event is named {event}. {hint}")
        word = f"{kind}.of.event{len(measures)}"
        names[word] = noted(kind, event)
        return word

    plain = re.sub(rf"(?<![\w.])({'|'.join(OF_EVENTS)})\s*\(([^()]*)\)", as_word, text)
    unary = {kind: partial(noted, kind) for kind in OVER_TIME if kind not in scenario.curves}
    try:
        with calling(scenario.curves):
            expression = parse(plain, names, place="output", unary=unary)
    except ScenarioError as error:
        raise ScenarioError(str(error).replace(brief(plain), brief(text), 1)) from None
    parts = [expression, *(each.of for each in measures if not isinstance(each.of, str))]
    jumps = tuple(jump for part in parts for jump in unheld_jumps(scenario, part))
    unit = unit_of(scenario, expression, measures)
    return Output(
        name, text, expression, tuple(measures), unit, jumps, bool(slips(scenario, expression))
    )
