"""All that one step needs of a mechanism, as one compiled function."""

import ctypes
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ....core.mechanism import Mechanism
from ....core.model import TIME, Model
from ...codegen.calculus import tangents
from ...codegen.graph import Graph, Node, Place, Translator
from ...codegen.llvm import Module, Store
from ...codegen.native import Library

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_double, *[ctypes.c_void_p] * 6, ctypes.c_int64)


class StepFunction:
    """From the time, the parameters, the state (`a`) and the step (`b`) to `stepper.Terms`."""

    def __init__(self, mechanism: Mechanism, parameters: Sequence[str]) -> None:
        module = Module(directions=0)
        terms = _terms(mechanism, parameters)
        name = module.function([Store(Place("out", i), term) for i, term in enumerate(terms)])
        text = module.take_text()
        self._library = Library(text, lambda: text)
        self.call = _PROTOTYPE(self._library.address(name))


@lru_cache(maxsize=32)
def step_function(model: Model) -> StepFunction:
    assert model.mechanism is not None
    return StepFunction(model.mechanism, [parameter.name for parameter in model.parameters])


def _terms(mechanism: Mechanism, parameters: Sequence[str]) -> Iterator[Node]:
    g = Graph()
    states = [state.name for state in (*mechanism.coordinates, *mechanism.speeds)]
    values = {name: g.load(Place("p", i)) for i, name in enumerate(parameters)}
    values |= {name: g.load(Place("a", i)) for i, name in enumerate(states)}
    values[TIME.name] = g.node("time")
    start = Translator(g, values.__getitem__)
    rates = dict(zip(states, map(start, mechanism.kinematics), strict=False)) | {TIME.name: g.one}

    def after(span: Node) -> Translator:
        """Expressions where the mechanism would be if its speeds stayed as they are."""
        moved = {name: g.add(values[name], g.mul(span, rate)) for name, rate in rates.items()}
        return Translator(g, (values | moved).__getitem__)

    step = g.load(Place("b", 0))
    half = g.mul(g.const(0.5), step)
    middle, end = after(half), after(step)
    forcing = [middle(force) for force in mechanism.forcing]

    def slopes(speed: Node) -> list[Node]:
        return tangents(g, forcing, lambda leaf: g.one if leaf is speed else g.zero)

    # The theta method at 1/2, linearised. As `middle` moves with the speeds, these slopes hold
    # the stiffness as well as the damping.
    damping = [slopes(values[speed.name]) for speed in mechanism.speeds]
    for i, row in enumerate(mechanism.mass_matrix.tolist()):
        yield from (g.sub(middle(m), g.mul(half, damping[j][i])) for j, m in enumerate(row))
    yield from forcing
    yield from map(middle, (*mechanism.kinematics, *mechanism.kinematic_matrix))
    yield from map(end, mechanism.gradients)
    yield from (end(row.speed) for row in mechanism.rows)
    for part in ("gap", "restitution", "static", "kinetic"):
        yield from (middle(getattr(row, part)) for row in mechanism.rows)
    yield middle(mechanism.settle_speed)
