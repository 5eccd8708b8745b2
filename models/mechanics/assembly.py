"""From equations of motion and what is declared beside them, to a mechanism's scenario."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any, get_args

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.model import (
    CONTACT_STIFFNESS,
    Contact,
    Expr,
    Impacts,
    Inertia,
    Kind,
    Parameter,
    Symbol,
    Transition,
)
from ...core.scenario import Scenario
from ...core.tables import brief
from ..equations.assembly import System, shared_model
from ..equations.names import Names
from ..equations.symbols import derivative, symbol_of
from ..friction import Law
from . import friction, rigid
from .calculus import symbols_in
from .continuity import continuity
from .geometry import AXES, Placed, held_at_zero, placed, refuse_forces
from .lagrange import Mechanics
from .rates import written_out
from .touch import Touch, read_touch, with_material

MAX_CONTACTS = 1000


@dataclass(frozen=True)
class Parts:
    """What is declared beside the equations of motion, with no expression read yet."""

    touches: tuple[Touch, ...] = ()
    constraints: Mapping[str, Any] = field(default_factory=dict)
    impacts: Impacts = "together"
    flow: Mapping[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_names(self.touches, self.constraints, self.impacts)

    @cached_property
    def laws(self) -> dict[str, Law | None]:
        return {touch.name: friction.law_of(touch) for touch in self.touches}

    @cached_property
    def states(self) -> list[str]:
        """Those of first order: the user's, then those of the laws of friction."""
        own = chain(*map(friction.states_of, self.touches))
        states = [symbol_of(key).name for key in (*self.flow, *own)]
        for name in (n for n in states if states.count(n) > 1 or not n.isidentifier()):
            raise ScenarioError(f"flow has {brief(name)}; give each state a name of its own.")
        return states

    @cached_property
    def materials(self) -> list[tuple[Touch, list[Parameter]]]:
        laws = zip(self.touches, self.laws.values(), strict=True)
        return [with_material(touch, static=not law or law.stribeck) for touch, law in laws]

    def named_in(self, system: System) -> System:
        """The system with the names that these parts bring, so that expressions may use them."""
        given = {symbol_of(key).name for key in system.initial}
        parameters = {parameter.name: parameter for parameter in system.parameters}
        for new in chain(*(own for _, own in self.materials)):
            parameters[new.name] = replace(new, default=parameters.get(new.name, new).default)
        return replace(
            system,
            initial={**system.initial, **{name: 0 for name in self.states if name not in given}},
            parameters=tuple(parameters.values()),
            signals=tuple(
                friction.signal(t.name, p) for t in self.touches for p in friction.parts_of(t)
            ),
        )


def with_energy(system: System, mechanics: Mechanics) -> System:
    """The system with the energy among its quantities, if that is known and its name is free."""
    taken = {*system.quantities, *system.invariants, *system.definitions}
    if mechanics.lagrangian is None or "energy" in taken:
        return system
    return replace(system, quantities={**system.quantities, "energy": mechanics.energy})


def mechanism(
    system: System, mechanics: Mechanics, parts: Parts, given: Iterable[Any], *, until_rest: bool
) -> Scenario:
    """`system` has one mode, and the names of the `parts`. `given` states have their own start."""
    _check_states(system, mechanics, parts)
    refuse_forces(sympy.Tuple(mechanics.lagrangian or 0, *mechanics.mass.values()), "lagrangian")
    flow = {symbol_of(k): system.value(v, f"flow.{symbol_of(k)}") for k, v in parts.flow.items()}
    rates = {derivative(s): rate for s, rate in flow.items() if f"{s}_dot" not in system.start}
    mechanics = replace(mechanics, forcing=mechanics.forcing.xreplace(rates)).driven(flow)
    start = cache(partial(_start, system))
    touches = [placed(_read(touch, system), mechanics, start) for touch, _ in parts.materials]
    joints = {
        name: held_at_zero(system.value(zero, place), place, mechanics)
        for name, zero in parts.constraints.items()
        for place in [f"constraints.{name}"]
    }
    constants = frozenset(parameter.symbol for parameter in system.parameters)
    rubs = [friction.rubbing(t, parts.laws[t.touch.name], constants) for t in touches]
    mechanics = _rubbed(mechanics, rubs)
    meanings = _meanings(rubs)
    touches = [found for found in touches if rigid.is_rigid(found.touch)]
    declared = bool(touches or joints)
    if declared and mechanics.constraints:
        raise ScenarioError(
            "contacts need equations without constraints of their own; give those as constraints=."
        )
    implicit = declared or mechanics.is_large
    ((name, mode),) = system.modes.items()
    mode = replace(mode, flow=mechanics.implicit_flow if implicit else mechanics.flow)
    system = replace(system, modes={name: mode})
    system = _with_laws(system, rubs, {symbol_of(key) for key in given})
    system = _conserving(system, mechanics)
    requirements, checks = continuity(mechanics)
    for rule in chain(*(_ranges(rub.touch, parts, meanings, constants) for rub in rubs)):
        checks.append(rule) if isinstance(rule, Transition) else requirements.append(rule)
    aliases = {**meanings, **_rates(rubs, mechanics, meanings, touches, joints)}
    aliases = {key: friction.from_solver(value) for key, value in aliases.items()}
    system = replace(system.failing(name, checks), aliases={**system.aliases, **aliases})
    scenario = system.scenario(until_rest=until_rest and not declared)
    scenario = replace(scenario, requirements=tuple(requirements))
    if implicit:
        scenario = _with_inertia(scenario, system, mechanics)
    if declared:
        kind = _resting(scenario, mechanics)
        contacts = [rigid.contact_of(found, kind, meanings) for found in touches]
        contacts += [rigid.joint_of(name, kind, *joint) for name, joint in joints.items()]
        scenario = _with_contacts(scenario, kind, contacts, parts.impacts)
    return _finished(scenario, rubs)


def _check_names(touches: Sequence[Touch], constraints: Mapping[str, Any], impacts: str) -> None:
    if impacts not in get_args(Impacts):
        hint = suggestion(str(impacts), get_args(Impacts))
        raise ScenarioError(f"laws.impacts cannot be {brief(impacts)}. {hint}")
    if (count := len(touches) + len(constraints)) > MAX_CONTACTS:
        raise ScenarioError(
            f"there are {count:,} contacts and constraints; give at most {MAX_CONTACTS:,}."
        )
    for touch in touches:
        if not isinstance(touch, Touch):
            raise ScenarioError(f"{brief(touch)} is not a contact; give Touch(name, ...).")
    names = set()
    for name in (*(touch.name for touch in touches), *constraints):
        if not str(name).replace("-", "_").isidentifier() or name in names:
            what = "constraint" if name in constraints else "contact"
            raise ScenarioError(f"a {what} is named {brief(name)}; give each a word of its own.")
        names.add(name)


def _check_states(system: System, mechanics: Mechanics, parts: Parts) -> None:
    moved = {symbol.name for symbol in (*mechanics.q, *mechanics.u)}
    for name in sorted(moved & {*parts.states}):
        raise ScenarioError(f"flow.{name} is a coordinate or a speed; act on it by a force.")
    if parts.touches or parts.constraints:
        for name in sorted(system.start.keys() - moved - {*parts.states}):
            raise ScenarioError(
                f"initial.state.{name} is no coordinate or speed; give its rate in flow, or "
                "remove it."
            )


def _start(system: System) -> dict[Symbol, float]:
    values = {parameter.symbol: sympy.S(parameter.default) for parameter in system.parameters}
    start = {symbol_of(name): sympy.S(x).xreplace(values) for name, x in system.start.items()}
    return {s: float(x) if x.is_comparable else 0.0 for s, x in {**values, **start}.items()}


def _read(touch: Touch, system: System) -> Touch:
    if touch.surface is not None:
        place = f"contacts.{touch.name}.surface"
        for axis in (axis for axis in AXES if system.has_name(axis.name)):
            raise ScenarioError(f"{place} counts in X, Y and Z, but {axis} is taken; rename that.")
        surface = replace(system, signals=AXES).value(touch.surface, place)
        touch = replace(touch, surface=surface)
    return read_touch(touch, system.value)


def _rubbed(mechanics: Mechanics, rubs: Sequence[friction.Rubbing]) -> Mechanics:
    """The equations with the forces and the states of the laws of friction."""
    forces: dict[Symbol, Expr] = defaultdict(int)
    for speed, force in chain(*(rub.forces(mechanics.u) for rub in rubs)):
        forces[speed] += force
    flow = {state: rate for rub in rubs for state, rate in rub.response.flow.items()}
    return mechanics.forced(forces).driven(flow)


def _meanings(rubs: Sequence[friction.Rubbing]) -> dict[Symbol, Expr]:
    """What each contact's force and slip stand for. One contact may name another's."""
    signals = {symbol: meaning for rub in rubs for symbol, meaning in rub.signals.items()}
    names: Names = Names(
        {}, {s.name: partial(lambda x: names.expanded(x), x) for s, x in signals.items()}
    )
    return {symbol: names[symbol.name] for symbol in signals}


def _with_laws(
    system: System, rubs: Sequence[friction.Rubbing], given: Container[Symbol]
) -> System:
    """The system with the memory, the starts and the events of the laws of friction."""
    initial, memory = dict(system.initial), dict(system.memory)
    ((name, mode),) = system.modes.items()
    for response in (rub.response for rub in rubs):
        initial |= {s.name: response.start[s] for s in response.flow if s not in given}
        memory |= {symbol: response.start[symbol] for symbol in response.memory}
        mode = replace(mode, transitions=(*mode.transitions, *response.transitions))
    return replace(system, modes={name: mode}, initial=initial, memory=memory)


def _conserving(system: System, mechanics: Mechanics) -> System:
    """The system with its energy as an invariant, if the flow conserves that."""
    if not mechanics.conservative or system.quantities.get("energy") != mechanics.energy:
        return system
    quantities = dict(system.quantities)
    invariants = {**system.invariants, "energy": quantities.pop("energy")}
    return replace(system, quantities=quantities, invariants=invariants)


def _ranges(
    touch: Touch, parts: Parts, meanings: Mapping[Symbol, Expr], constants: frozenset[Symbol]
) -> Iterator[tuple[Expr, str] | Transition]:
    """A constant is checked before a run, and what changes is watched."""
    if touch.load is not None and symbols_in(touch.load) <= constants:
        complaint = f"contacts.{touch.name}.load is negative; give at least 0."
        yield rigid.at_least(touch.load, 0), complaint
    for value, strictly, fault in friction.ranges(touch, parts.laws[touch.name]):
        if not symbols_in(value := value.xreplace(meanings)) <= constants:
            guard = friction.from_solver(value)
            yield Transition(f"{fault}; keep it in its range.", guard, -1, if_past=True)
        else:
            holds = sympy.Gt if strictly else sympy.Ge
            yield holds(value, 0, evaluate=False), f"{fault}; raise it."


def _rates(
    rubs: Sequence[friction.Rubbing],
    mechanics: Mechanics,
    meanings: Mapping[Symbol, Expr],
    touches: Sequence[Placed],
    joints: Mapping[str, tuple[Expr, Expr]],
) -> dict[Expr, Expr]:
    """The derivatives along the motion for which the laws of friction ask."""
    asked = {rate: x.xreplace(meanings) for rub in rubs for rate, x in rub.rates.items()}
    names = [rub.touch.name for rub in rubs if rub.rates]
    if not asked:
        return {}
    closed = {sympy.Dummy(): speed for _, speed in joints.values()}
    closed |= {meanings[friction.signal(t.touch.name, "normal")]: t.speed for t in touches}
    known = all(names == [t.touch.name] and not t.touch.rolling_arm for t in touches)
    further = {state: rate.xreplace(meanings) for state, rate in mechanics.further.items()}
    mechanics = replace(mechanics, forcing=mechanics.forcing.xreplace(meanings), further=further)
    place = f"the law of contacts.{' or '.join(names)}"
    return written_out(asked, mechanics, closed if known else None, place)


def _with_inertia(scenario: Scenario, system: System, mechanics: Mechanics) -> Scenario:
    """The scenario with its mass matrix left to the solver."""
    entries = sorted(mechanics.mass.todok().items())
    matrix = {place: system.value(entry, "the mass matrix") for place, entry in entries}
    kind = scenario.model.kinds[0]
    flow = next(iter(kind.modes.values())).flow
    inertia = Inertia(mechanics.u, matrix, {q: flow[q] for q in mechanics.q}, implicit=True)
    return replace(
        scenario,
        model=replace(scenario.model, kinds=(replace(kind, inertia=inertia),)),
        requirements=(*rigid.inertia_requirements(inertia), *scenario.requirements),
    )


def _resting(scenario: Scenario, mechanics: Mechanics) -> Kind:
    states = (*mechanics.q, *mechanics.u, *mechanics.further)
    return replace(scenario.model.kinds[0], states=states, rests=True)


def _with_contacts(
    scenario: Scenario, kind: Kind, contacts: Sequence[Contact], impacts: Impacts
) -> Scenario:
    added = [rigid.SETTLE_SPEED, *[CONTACT_STIFFNESS] * (impacts == "hertz")]
    for name in sorted({parameter.name for parameter in added} & {*scenario.state_keys}):
        raise ScenarioError(f"a state is named {name}, which the contacts use; rename it.")
    model = replace(
        scenario.model,
        kinds=(kind,),
        parameters=tuple({**scenario.declared, **{p.name: p for p in added}}.values()),
        contacts=tuple(contacts),
        impacts=impacts,
        settled=True,
        declared=True,
    )
    requirements = (*scenario.requirements, *chain(*map(rigid.contact_requirements, contacts)))
    return replace(scenario, model=model, requirements=requirements)


def _finished(scenario: Scenario, rubs: Sequence[friction.Rubbing]) -> Scenario:
    """The parameters of friction are marked, so that sensitivity studies take them by default."""
    rubbing = frozenset().union(*(symbols_in(value) for rub in rubs for value in rub.coefficients))
    parameters = scenario.model.parameters
    marked = tuple(replace(p, friction=True) if p.symbol in rubbing else p for p in parameters)
    model = shared_model(replace(scenario.model, parameters=marked))
    return replace(
        scenario, model=model, bodies=(replace(scenario.bodies[0], kind=model.kinds[0]),)
    )
