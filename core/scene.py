"""A scenario's shapes along a motion, as a `Drawing` of plain arrays.

A run's file holds that, so views need neither the model nor a solver.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import ScenarioError, suggestion
from .group import Group, Variable, as_typed, variable_name
from .model import Expr
from .motion import Floats, Ints, Motion
from .scenario import Scenario
from .shapes import Form, Shape
from .signals import Signals

EVEN_FRAMES = 1201
MAX_FRAMES = 40_000
STEP_FRAMES = 4800
"""The most frames that are spent on following the solver's steps."""

EVENT_FRAMES = 8
"""Frames from one event to the next, enough to show the arc of a bounce."""

MAX_VALUES = 4_000_000
"""Large systems get fewer frames, so that their states at all frames are about this many."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A `Shape` in numbers. It has one item for each of its bodies; scenery has one item.

    Attributes
    ----------
    bodies
        For each item, its place in `Layout.bodies`; -1 for scenery.
    points
        Axes frame, item, point and coordinate. What never moves has a single frame.
    radius
        For each item.
    edges
        The pairs of items to join.
    spin
        Axes frame, item and component; no components unless the shape has a spin.
    colour
        Empty if the view may choose.
    """

    form: Form
    bodies: Ints
    points: NDArray[np.float32]
    radius: Floats
    edges: Ints
    spin: NDArray[np.float32]
    colour: str
    trace: bool
    label: str = ""
    striped: bool = False


_AXES = {
    "bodies": ("item",),
    "points": ("frame", "item", "point", "coordinate"),
    "radius": ("item",),
    "edges": ("edge", "end"),
    "spin": ("spin_frame", "item", "component"),
}


@dataclass(frozen=True, eq=False)
class Drawing:
    """A scene, and quantities such as the energy, at the `times` of its frames."""

    times: Floats
    layers: tuple[Layer, ...]
    quantities: Mapping[str, Floats]

    def to_groups(self) -> dict[str, Group]:
        """Groups by their name in a file; `from_groups` reads them back."""
        series = {variable_name(k): Variable(("time",), v) for k, v in self.quantities.items()}
        groups = {"frames": Group(series, {"time": Variable(("time",), self.times)})}
        for number, layer in enumerate(self.layers):
            arrays = {name: Variable(axes, getattr(layer, name)) for name, axes in _AXES.items()}
            attrs = {"form": layer.form, "colour": layer.colour, "trace": int(layer.trace)}
            if layer.label or layer.striped:
                attrs |= {"label": layer.label, "striped": int(layer.striped)}
            groups[f"layer{number}"] = Group(arrays, attrs=attrs)
        return groups

    @classmethod
    def from_groups(cls, groups: Mapping[str, Any]) -> "Drawing":
        """The drawing that gave `groups`, which may be datasets or the nodes of a tree."""
        frames = groups["frames"]
        layers = tuple(
            Layer(
                form=group.attrs["form"],
                colour=str(group.attrs["colour"]),
                trace=bool(group.attrs["trace"]),
                label=str(group.attrs.get("label", "")),
                striped=bool(group.attrs.get("striped")),
                **{name: group[name].to_numpy() for name in _AXES},
            )
            for group in (groups[f"layer{number}"] for number in range(len(groups) - 1))
        )
        series = {as_typed(name): values.to_numpy() for name, values in frames.data_vars.items()}
        return cls(frames["time"].to_numpy(), layers, series)


def draw(scenario: Scenario, motion: Motion, times: Floats | None = None) -> Drawing:
    """The scenario's scene and quantities along `motion`, by default at `frame_times`."""
    sampler = Sampler(scenario, motion, frame_times(motion) if times is None else times)
    layers = tuple(sampler.layer(shape) for shape in scenario.scene)
    return Drawing(sampler.times, layers, sampler.quantities())


def quantities(scenario: Scenario, motion: Motion, times: Floats) -> dict[str, Floats]:
    """Each named quantity, such as ``energy``, summed over the bodies and links, at `times`."""
    return Signals(scenario, motion, times).quantities()


def frame_times(motion: Motion) -> Floats:
    """Times between which straight lines follow the motion: even ones, events and steps."""
    most = int(np.clip(MAX_VALUES // max(1, len(motion.layout.keys)), 2, MAX_FRAMES))
    if motion.samples is not None:
        return np.unique(motion.t_start + thinned(motion.samples, most))
    even = np.linspace(0, motion.duration, min(most, EVEN_FRAMES))
    events = thinned(np.unique(motion.log.time), (most - len(even)) // 3)
    # A frame just before each event, so that jumps are drawn as jumps.
    before = np.nextafter(motion.t_start + events, motion.t_start)
    # A step of high order spans a whole bend of the path.
    steps = np.unique(motion.pieces.start) if motion.pieces.degree.max(initial=0) > 2 else even[:0]
    room = most - len(even) - 2 * len(events)
    bends = thinned(_divided(steps, 4), min(room // 2, STEP_FRAMES))
    parts = min(EVENT_FRAMES, 1 + (room - len(bends)) // max(1, len(events)))
    # Where events are rare, the even frames already lie close enough between them.
    arcs = _divided(events, parts) if len(events) * EVENT_FRAMES > len(even) / 2 else even[:0]
    elapsed = np.concatenate([even, events, bends, arcs])
    return np.unique(np.clip([*before, *motion.t_start + elapsed], *motion.span))


def _divided(times: Floats, parts: int) -> Floats:
    """Times that divide each interval between `times` into equal parts."""
    return np.linspace(times[:-1], times[1:], parts, endpoint=False).T.ravel()


def thinned(values: NDArray[Any], most: int) -> NDArray[Any]:
    """At most `most` evenly spread rows of `values`, the first and the last among them."""
    if len(values) <= most:
        return values
    return values.take(np.linspace(0, len(values) - 1, most).round().astype(int), axis=0)


class Sampler(Signals):
    """Evaluates shapes for many bodies at all times."""

    def layer(self, shape: Shape) -> Layer:
        for name in set(shape.bodies) - self.places.keys():
            hint = suggestion(name, self.places)
            raise ScenarioError(f"the scene draws {name}, which is not a body. {hint}")
        bodies = np.array([self.places[name] for name in shape.bodies] or [-1])
        item = {name: number for number, name in enumerate(shape.bodies)}
        links = self.scenario.links if shape.form == "edges" else ()
        ends = [[item[end] for end in link.bodies if end in item] for link in links]
        flat = self.stacked([value for point in shape.points for value in point], bodies)
        return Layer(
            form=shape.form,
            bodies=bodies,
            points=flat.reshape(*flat.shape[:2], len(shape.points), -1),
            radius=self.stacked([shape.radius], bodies)[0, :, 0].astype(float),
            edges=np.array([pair for pair in ends if len(pair) == 2], dtype=int).reshape(-1, 2),
            spin=self.stacked(shape.spin, bodies),
            colour=shape.colour or "",
            trace=shape.trace,
            label=shape.label,
            striped=shape.striped,
        )

    def stacked(self, expressions: Sequence[Expr], bodies: Ints) -> NDArray[np.float32]:
        """Axes time (of length one if all are constant), body and expression."""
        values = [self.evaluate(expression, bodies) for expression in expressions]
        shape = np.broadcast_shapes((1, len(bodies)), *(value.shape for value in values))
        stack = np.empty((*shape, len(values)), dtype=np.float32)
        with np.errstate(over="ignore"):  # A run that blew up is drawn as far as it is finite.
            for place, value in enumerate(values):
                stack[..., place] = value
        return stack
