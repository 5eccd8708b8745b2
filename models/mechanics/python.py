"""A scenario from equations written in Python."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from inspect import isfunction
from typing import Any

import sympy

from ...core.errors import ScenarioError
from ...core.model import TIME, Assignments, Expr, Impacts, Mode, Parameter, Transition
from ...core.scenario import Scenario
from ...core.tables import brief
from ..equations.assembly import System
from ..equations.curves import Curves, with_curves
from ..equations.quantities import with_unit
from ..equations.reduction import by_entry, first_order
from ..equations.symbols import derivative, symbol_of
from .assembly import Parts, mechanism, with_energy
from .calculus import symbols_in
from .continuity import continuity
from .joints import with_joints
from .lagrange import Mechanics, mechanics
from .rigid import CONSTRAINT_SLACK
from .touch import Touch


@with_curves
def from_equations(
    equations: Any,
    initial: Mapping[Any, Expr],
    *,
    parameters: Mapping[Any, float] | Iterable[Parameter] = (),
    transitions: Iterable[Transition] = (),
    contacts: Iterable[Touch] = (),
    constraints: Mapping[str, Expr] | None = None,
    flow: Mapping[Any, Expr] | None = None,
    impacts: Impacts = "together",
    curves: Curves | None = None,
    t_start: float = 0.0,
    t_end: float | None = None,
    mode: str | None = None,
    quantities: Mapping[str, Expr] | None = None,
    invariants: Mapping[str, Expr] | None = None,
    exact: Mapping[Any, Expr] | None = None,
    units: Mapping[Any, str] | None = None,
    name: str = "equations",
) -> Scenario:
    """A scenario from your own equations, for `simulate` and every study.

    Symbols are matched by name. A function x(t) is the state ``x``, and its derivatives are
    ``x_dot``, ``x_ddot`` and so on. Text may stand for any name or expression.

    Parameters
    ----------
    equations
        One flow: ``{state: rate}``; an `Eq` of any order, also of matrices, or a list of them; a
        `lagrangian`; or a `KanesMethod`, `LagrangesMethod` or `System`. Or several:
        ``{name: Mode(flow, ...)}``.
    initial
        The start of every state, as a number or an expression of the parameters.
    parameters
        Their values, or `Parameter` objects, which add units and valid ranges.
    transitions
        Added to every mode.
    contacts
        On one Lagrangian or Kane model. Its modes and impacts are then derived from them.
    constraints
        On one such model: named expressions that are held at zero. They may hold speeds, linearly.
    flow
        Beside one such model: the rates of further states, such as a temperature or a controller's
        integral. They start at 0 unless `initial` gives them.
    impacts
        How a blow passes through contacts that touch: ``together``, ``in-turn`` or ``hertz``.
    curves
        Measured functions by name, as ``(x, y)`` or ``(x, y, between)``. Text calls one as
        ``ground(t)``, and SymPy as ``Function("ground")(t)``.
    t_end
        With None, the run ends in a mode with no motion and no transitions.
    mode
        The mode at the start; by default the first.
    quantities, invariants
        Named expressions to follow along a run. Studies report the drift of invariants.
    exact
        The closed form of states, in ``t`` and the parameters, as the reference for studies.

    Notes
    -----
    Two cases are at the limit of what a guard can tell:

    - Events cannot be told apart once the guard's motion between them is below its rounding error.
      A ball that bounces on a floor at height 1, not 0, meets its ``zeno`` clause about 1e-7 early.
    - A tank that drains by ``h' = -sqrt(h)`` only touches zero, but a guard ``h`` fires there all
      the same. ``event`` watches the root of ``h``, which crosses zero. Other solvers are late by
      about the root of their tolerance.

    Examples
    --------
    >>> x, v = sympy.symbols("x v")
    >>> from_equations({x: v, v: -x}, {x: 1, v: 0}, t_end=10).state_keys
    ('x', 'v')
    """
    _refuse_scipy_form(equations, initial)
    units = units or {}
    t_start, t_end = (with_unit(TIME, time, units)[0] for time in (t_start, t_end))
    starts = {key: with_unit(key, value, units) for key, value in by_entry(initial).items()}
    initial = {key: value for key, (value, _) in starts.items()}
    modes = _modes(equations)
    parts = Parts(tuple(contacts), constraints or {}, impacts, flow or {})
    derived = {key: mechanics(m.flow) for key, m in modes.items() if _is_mechanical(m.flow)}
    first = derived.get(mode or next(iter(modes), ""))
    system = System(
        name=name,
        modes={k: replace(m, flow={} if k in derived else _flow(m.flow)) for k, m in modes.items()},
        shared=tuple(transitions),
        initial=initial,
        parameters=_parameters(parameters, units),
        mode=mode,
        aliases=dict(zip(map(derivative, first.q), first.kinematics, strict=True)) if first else {},
        units={**{key: unit for key, (_, unit) in starts.items() if unit}, **units},
        exact=exact or {},
        quantities=quantities or {},
        invariants=invariants or {},
        constraints={key: own.constraints for key, own in derived.items()},
    )
    for own in derived.values():
        _refuse_quantities(own, system)
    if first and len(modes) == 1:
        free = first
        if first.constraints and (t_end is None or t_end >= t_start):  # joints only run forwards
            free, joints = with_joints(next(iter(modes.values())).flow, first)
            parts = replace(parts, constraints={**joints, **parts.constraints})
        system = with_energy(parts.named_in(system), free)
        scenario = mechanism(system, free, parts, initial, until_rest=t_end is None)
    else:
        scenario = _switched(system, derived, parts, until_rest=t_end is None)
    start = _consistent_start(first, system.start, t_start) if first else ()
    return replace(
        scenario,
        t_start=float(t_start),
        t_end=None if t_end is None else float(t_end),
        requirements=(*start, *scenario.requirements),
    )


def _switched(
    system: System, derived: Mapping[str, Mechanics], parts: Parts, *, until_rest: bool
) -> Scenario:
    """The scenario of plain flows, or of several modes of which some may be mechanical."""
    if parts.touches or parts.constraints:
        raise ScenarioError("contacts need one Lagrangian or Kane model; give that as equations.")
    if parts.flow:
        raise ScenarioError(
            "flow= goes with one Lagrangian or Kane model; put these rates among the equations."
        )
    requirements = []
    for key, own in derived.items():
        rules, checks = continuity(own)
        modes = {**system.modes, key: replace(system.modes[key], flow=own.flow)}
        system = replace(system, modes=modes).failing(key, checks)
        requirements += rules
    return replace(system.scenario(until_rest=until_rest), requirements=tuple(requirements))


def _refuse_quantities(own: Mechanics, system: System) -> None:
    """Lagrange's equations took such a name for a constant."""
    known = {*system.start, *(parameter.name for parameter in system.parameters), TIME.name}
    for symbol in sympy.ordered(symbols_in(sympy.Tuple(own.lagrangian or 0, *own.mass.values()))):
        if symbol.name in {*system.quantities, *system.invariants} - known:
            raise ScenarioError(f"the lagrangian names the quantity {symbol}; write it out there.")


def _refuse_scipy_form(equations: Any, initial: Any) -> None:
    """`solve_ivp` takes a function and a list, so its users try those first."""
    if isfunction(equations):
        raise ScenarioError(
            "equations is a Python function; give it to from_function, or give each state's "
            'rate in SymPy or as text, such as {"x": "v", "v": "-x"}.'
        )
    if not isinstance(initial, Mapping):
        raise ScenarioError(
            f'initial is {brief(initial)}; give each state by name, such as {{"x": 1, "v": 0}}.'
        )


def _modes(equations: Any) -> Mapping[str, Mode]:
    if isinstance(equations, Mapping) and any(isinstance(m, Mode) for m in equations.values()):
        return {str(key): m if isinstance(m, Mode) else Mode(m) for key, m in equations.items()}
    return {"main": equations if isinstance(equations, Mode) else Mode(equations)}


def _is_mechanical(flow: Any) -> bool:
    return isinstance(flow, Mechanics) or hasattr(type(flow), "mass_matrix_full")


def _flow(given: Any) -> Assignments:
    if isinstance(given, Mapping):
        for key in (flow := by_entry(given)):
            if isinstance(key, sympy.Derivative):
                raise ScenarioError(
                    f"{key} is a key of a flow; write {{state: rate}}, or Eq(derivative, rate)."
                )
        return flow
    if isinstance(given, list | tuple | sympy.MatrixBase):
        return first_order(given)
    return first_order([given])


def _parameters(
    given: Mapping[Any, float] | Iterable[Parameter], units: Mapping[Any, str]
) -> tuple[Parameter, ...]:
    if not isinstance(given, Mapping):
        for stranger in (item for item in given if not isinstance(item, Parameter)):
            raise ScenarioError(f"{brief(stranger)} has no value; give parameters as a dict.")
        return tuple(given)
    values = {symbol_of(key).name: with_unit(key, value, units) for key, value in given.items()}
    return tuple(
        Parameter(name, float(value) if getattr(value, "is_number", 0) else value, unit)
        for name, (value, unit) in values.items()
    )


def _consistent_start(
    system: Mechanics, start: Mapping[str, Expr], t_start: float
) -> tuple[tuple[Expr, str], ...]:
    values = {symbol_of(name): sympy.S(value) for name, value in {**start, "t": t_start}.items()}
    return tuple(
        (
            abs(zero.xreplace(values)) <= CONSTRAINT_SLACK,
            f"the start breaks the constraint {brief(zero)} = 0; correct the initial values.",
        )
        for zero in system.constraints
    )
