"""The contacts' forces along a motion, as labelled arrays."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from math import prod
from typing import Any

import numpy as np
import sympy

from .forces import LIMIT, grip
from .functions import Select
from .group import Group, Variable
from .model import OTHER, Contact, Expr
from .motion import Floats, Ints, Motion
from .scenario import Scenario
from .scene import Sampler, frame_times, thinned

MAX_VALUES = 500_000
"""With many contacts there are fewer times, so that each variable has about this many values."""

_OPERATIONS: dict[type, Any] = {
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: prod(factors),
    sympy.Pow: np.power,
    Select: lambda test, yes, no: np.where(test > 0, yes, no),
}
_STATUSES = np.array(["open", "stuck", "slipping"])


def reactions(scenario: Scenario, motion: Motion) -> Group:
    """See `Run.forces`. It has all declared contacts, and of others those that ever lasted."""
    contacts, log = scenario.model.contacts, motion.forces
    pairs: dict[tuple[int, ...], Ints | None] = dict(log.pairs.items()) if log else {}
    if scenario.model.declared:
        every = product(range(len(contacts)), range(len(scenario.bodies)))
        pairs = dict.fromkeys((i, body, body, 0, 0) for i, body in every) | pairs
    count = max(len(pairs), len(declared_contacts(scenario)) * len(scenario.bodies))
    times = thinned(frame_times(motion), max(2, MAX_VALUES // max(count, 1)))
    elapsed = np.where(times == motion.t, motion.duration, times - motion.t_start)
    sampler = Sampler(scenario, motion, times)
    normal, friction, status = np.zeros((3, len(times), len(pairs)))
    point, force = np.full((2, len(times), len(pairs), 3), np.nan)
    for i, (key, pieces) in enumerate(pairs.items()):
        contact = contacts[key[0]]
        if log is None or pieces is None:
            continue
        rows, codes = log.at(pieces, 1 + sum(len(f.slip) for f in contact.frictions), elapsed)
        sliding = [len(f.slip) for f in contact.frictions[:1] if f.role == "sliding"]
        normal[:, i] = rows[:, 0]
        friction[:, i] = np.linalg.norm(rows[:, 1 : 1 + sum(sliding)], axis=1)
        status[:, i] = (codes > 0) * (
            1 + (grip(codes, 0)[0] > LIMIT if sliding else contact.tie != "glued")
        )
        if contact.place:
            where, *axes = _vectors(sampler, contact, key, log.features)
            point[:, i] = where
            force[:, i] = sum(axis * rows[:, [r]] for r, axis in enumerate(axes[: rows.shape[1]]))
    names = np.array([_name(scenario, key) for key in pairs], dtype=str)
    joint = np.array([contacts[key[0]].tie == "joint" for key in pairs], dtype=bool)
    parties = np.reshape([_parties(scenario, key) for key in pairs], (-1, 2)).astype(str)
    dims = ("time", "contact")
    rigid = Group(
        {
            "normal": Variable(dims, normal[:, ~joint]),
            "friction": Variable(dims, friction[:, ~joint]),
            "status": Variable(dims, _STATUSES[status[:, ~joint].astype(int)]),
            "bodies": Variable(("contact", "party"), parties[~joint]),
            "point": Variable((*dims, "axis"), point[:, ~joint]),
            "force": Variable((*dims, "axis"), force[:, ~joint]),
            "reaction": Variable(("time", "constraint"), normal[:, joint]),
        },
        {
            "time": Variable(("time",), times, {"units": motion.layout.time_unit}),
            "contact": Variable(("contact",), names[~joint]),
            "constraint": Variable(("constraint",), names[joint]),
            "axis": Variable(("axis",), np.array(["x", "y", "z"])),
        },
    )
    return _with_friction_laws(rigid, sampler) if declared_contacts(scenario) else rigid


def declared_contacts(scenario: Scenario) -> list[str]:
    """The names of a user's contacts. Those that are just a force are not among the model's."""
    spelt = {contact.name.replace("-", "_"): contact.name for contact in scenario.model.contacts}
    parts = (name.rpartition(".") for name in scenario.bodies[0].kind.definitions)
    return [spelt.get(name, name) for name, _, part in parts if name and part == "normal"]


def _with_friction_laws(rigid: Group, sampler: Sampler) -> Group:
    """The forces of declared contacts, with all the friction that the solver does not see to."""
    scenario, dims = sampler.scenario, ("time", "contact")
    names, bodies = declared_contacts(scenario), np.arange(len(scenario.bodies))
    parties = [(body.name, name) for name in names for body in scenario.bodies]
    places = {party: place for place, party in enumerate(parties)}

    def over_time(part: str) -> Floats:
        keys = (f"{name.replace('-', '_')}.{part}" for name in names)
        shape = len(sampler.times), len(bodies)
        return np.hstack([np.broadcast_to(sampler.definition(key, bodies), shape) for key in keys])

    normal, slip, resistance = map(over_time, ("normal", "slip", "friction"))
    found = {
        "normal": normal,
        "friction": np.abs(resistance),
        "status": _STATUSES[2 * (normal > 0)],
        "bodies": np.array(parties),
        "point": np.full((*normal.shape, 3), np.nan),
        "force": np.full((*normal.shape, 3), np.nan),
    }
    rough = {contact.name for contact in scenario.model.contacts if contact.frictions}
    for column, (body, name) in enumerate(rigid.variables["bodies"].values.tolist()):
        smooth = name not in rough and resistance[:, places[body, name]].any()
        for key in ("point", "force", *["status"] * (not smooth)):
            found[key][:, places[body, name]] = rigid.variables[key].values[:, column]
    found["force"] += np.stack([over_time(f"drag.{axis}") for axis in "xyz"], axis=-1)
    variables = {key: Variable(rigid.variables[key].dims, data) for key, data in found.items()}
    for key, part, values in (("slip", "slip", slip), ("resistance", "friction", resistance)):
        units = {scenario.bodies[0].kind.units.get(f"{name}.{part}", "") for name in names}
        variables[key] = Variable(dims, values, {"units": units.pop() if len(units) == 1 else ""})
    labels = [f"{name}: {body}" if body else name for body, name in parties]
    contact = Variable(("contact",), np.array(labels))
    return Group({**rigid.variables, **variables}, {**rigid.coords, "contact": contact})


def _vectors(
    sampler: Sampler, contact: Contact, key: Sequence[int], features: Floats
) -> list[Floats]:
    """The contact's `place`, each vector over time and axis."""
    _, first, second, *own = key
    constants = {
        prefix + symbol.name: features[feature, i : i + 1]
        for prefix, family, feature in zip(("", OTHER), contact.features, own, strict=False)
        for i, symbol in enumerate(family.constants)
    }

    @cache
    def value(expr: Expr) -> Floats:
        """Part by part, since these are too long to write out for `lambdify`."""
        if (operation := _OPERATIONS.get(type(expr))) is not None:
            return operation(*map(value, expr.args))  # type: ignore[no-any-return]
        return sampler.evaluate(expr, np.array([first]), np.array([second]), constants)

    shape = len(sampler.times), 1
    with np.errstate(all="ignore"):
        return [
            np.hstack([np.broadcast_to(value(x), shape) for x in (*vector, 0, 0)[:3]])
            for vector in contact.place
        ]


def _parties(scenario: Scenario, key: Sequence[int]) -> tuple[str, str]:
    """The first body, and the second or else the name of the obstacle."""
    contact, bodies = scenario.model.contacts[key[0]], scenario.bodies
    return bodies[key[1]].name, bodies[key[2]].name if len(contact.kinds) > 1 else contact.name


def _name(scenario: Scenario, key: Sequence[int]) -> str:
    """Such as ``floor``, ``floor: cube (3)`` or ``ball: white, red``."""
    number, first, second, *features = key
    contact = scenario.model.contacts[number]
    bodies = [scenario.bodies[i].name for i in (first, second)[: len(contact.kinds)]]
    name = f"{contact.name}: {', '.join(bodies)}" if any(bodies) else contact.name
    namesakes = [i for i, other in enumerate(scenario.model.contacts) if other.name == contact.name]
    marks = features[: len(contact.features)] or [namesakes.index(number) + 1] * (
        len(namesakes) > 1
    )
    return f"{name} ({', '.join(map(str, marks))})" if marks else name
