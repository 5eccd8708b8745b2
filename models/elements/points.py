"""Point masses in one to three dimensions, and the forces on them. The last axis is up."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import sympy

from ...core.functions import Select
from ...core.model import Assignments, Contact, Expr, Inertia, Kind, Parameter, Symbol, Transition
from .air import quadratic_drag
from .formulas import components, selected, symbols, vector
from .walls import Surface, Wall, contact_by_gap, tangents

MASS, PINNED, FORCE_SLOT = symbols("mass pinned force_slot")

G = Parameter("g", 9.81, "m/s^2", "gravity, down the last axis", low=0)
DRAG_LINEAR = Parameter("drag_linear", 0.0, "N s/m", "force per airspeed", low=0, friction=True)
DRAG_QUADRATIC = Parameter(
    "drag_quadratic", 0.0, "N s^2/m^2", "force per airspeed squared", low=0, friction=True
)

CALM = sympy.Dummy("calm", real=True)
"""The airspeed below which quadratic drag is rounded off, so that it has a series at rest."""

WEIGHTLESS_CALM = 1e-15
"""The same in m/s, where no weight gives the air a scale of speed."""


@dataclass(frozen=True)
class Space:
    """The symbols of a point mass in `dimension` dimensions."""

    dimension: int

    @property
    def axes(self) -> str:
        return "xyz"[: self.dimension]

    @cached_property
    def position(self) -> Expr:
        return self._vector("")

    @cached_property
    def velocity(self) -> Expr:
        return self._vector("v")

    @cached_property
    def load(self) -> Expr:
        """The force of springs."""
        return self._vector("load_")

    @property
    def up(self) -> Expr:
        return vector([0] * (self.dimension - 1) + [1])

    @property
    def states(self) -> tuple[Symbol, ...]:
        return (*self.position, *self.velocity)

    @property
    def units(self) -> dict[str, str]:
        return {s.name: "m/s" if s in self.velocity else "m" for s in self.states}

    @property
    def inertia(self) -> Inertia:
        kinematics = components(self.position, self.velocity)
        return Inertia.diagonal(dict.fromkeys(self.velocity, MASS), kinematics)

    @property
    def wind(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(f"wind_{a}", 0.0, "m/s", "the air's velocity") for a in self.axes)

    @property
    def airspeed(self) -> Expr:
        return self.velocity - vector(parameter.symbol for parameter in self.wind)

    @property
    def drawn(self) -> tuple[Expr, ...]:
        """The position in a picture, which has two axes at least."""
        return (*self.position, 0) if self.dimension == 1 else tuple(self.position)

    def newton(self, force: Expr) -> Assignments:
        """Newton's second law."""
        return components(self.states, [*self.velocity, *(force / MASS)])

    def wall_contact(
        self, kind: Kind, wall: Wall, surface: Surface, radius: Expr, **options: Any
    ) -> Contact:
        gap = wall.distance(self.position) - radius
        complaint = f"{{0}} starts behind {wall.name}"
        options |= {"overlap": complaint, "radius": radius}
        return self.contact(wall.name, kind, gap, wall.normal, surface, turning=False, **options)

    def contact(
        self,
        name: str,
        kind: Kind,
        gap: Expr,
        normal: Expr,
        surface: Surface,
        *,
        turning: bool,
        radius: Expr = 0,
        **options: Any,
    ) -> Contact:
        """With an obstacle. A point mass does not spin, so its slip is its velocity."""
        along = tangents(normal, turning=turning)
        return contact_by_gap(
            name,
            (kind,),
            gap,
            frictions=surface.frictions([way.dot(self.velocity) for way in along]),
            restitution=surface.restitution,
            condition=PINNED < 1,
            place=tuple(tuple(v) for v in (self.position - radius * normal, normal, *along)),
            **options,
        )

    def momenta(self) -> dict[str, Expr]:
        """The components of momentum, and of angular momentum about the origin."""
        padding = [0] * (3 - self.dimension)
        momentum = MASS * vector([*self.velocity, *padding])
        moment = vector([*self.position, *padding]).cross(momentum)
        return {
            f"{name}_{axis}": value
            for name, values in (("momentum", momentum), ("angular_momentum", moment))
            for axis, value in zip("xyz", values, strict=True)
            if value != 0
        }

    def _vector(self, prefix: str) -> Expr:
        return vector(sympy.Symbol(prefix + axis, real=True) for axis in self.axes)


@dataclass(frozen=True)
class Law:
    """A force on every point mass, with the instants at which it is not smooth."""

    force: Expr
    parameters: tuple[Parameter, ...]
    potential: Expr = 0
    kinks: tuple[Expr, ...] = field(default=())


def _gravity(space: Space) -> Law:
    weight = MASS * G.symbol
    return Law(-weight * space.up, (G,), potential=weight * space.position[-1])


def _linear_drag(space: Space) -> Law:
    return Law(-DRAG_LINEAR.symbol * space.airspeed, (DRAG_LINEAR, *space.wind))


def _quadratic_drag(space: Space) -> Law:
    """At the top of a vertical throw ``|v|`` turns so sharply that a step must end there."""
    force = quadratic_drag(DRAG_QUADRATIC.symbol, space.airspeed, CALM)
    return Law(force, (DRAG_QUADRATIC, *space.wind), kinks=tuple(space.airspeed))


LawName: TypeAlias = Literal["gravity", "linear-drag", "quadratic-drag"]
LAWS: Mapping[LawName, Callable[[Space], Law]] = {
    "gravity": _gravity,
    "linear-drag": _linear_drag,
    "quadratic-drag": _quadratic_drag,
}


def law_parameters(space: Space, names: Iterable[LawName]) -> tuple[Parameter, ...]:
    """The parameters of the named laws, each once."""
    return tuple(dict.fromkeys(p for name in names for p in LAWS[name](space).parameters))


@dataclass(frozen=True)
class Forces:
    """All that acts on a point mass: named laws, springs, and one of the `written` forces."""

    space: Space
    names: tuple[LawName, ...]
    written: tuple[Expr, ...]

    @cached_property
    def laws(self) -> tuple[Law, ...]:
        return tuple(LAWS[name](self.space) for name in self.names)

    @cached_property
    def total(self) -> Expr:
        own = vector(selected(FORCE_SLOT, options) for options in zip(*self.written, strict=True))
        named = (law.force.xreplace({CALM: self._calm}) for law in self.laws)
        return sum(named, own + self.space.load)

    @property
    def _calm(self) -> Expr:
        """A share of the terminal speed, which changes the drag by under 1e-14 of the weight."""
        if "gravity" not in self.names:
            return WEIGHTLESS_CALM
        weight, drag = MASS * G.symbol, DRAG_QUADRATIC.symbol
        return Select(weight * drag, 1e-7 * sympy.sqrt(weight / drag), WEIGHTLESS_CALM)

    @property
    def kinks(self) -> tuple[Transition, ...]:
        guards = (guard for law in self.laws for guard in law.kinks)
        return tuple(Transition("turn", guard, 0, silent=True) for guard in guards)

    @property
    def quantities(self) -> dict[str, Expr]:
        kinetic = MASS * self.space.velocity.dot(self.space.velocity) / 2
        return {"energy": kinetic + sum(law.potential for law in self.laws), **self.space.momenta()}

    def invariants(self, *, isolated: bool) -> tuple[str, ...]:
        """What is conserved without dissipation; `isolated` if no wall or pin holds a body."""
        if any(not force.is_zero_matrix for force in self.written):
            return ()
        return ("energy", *(self.space.momenta() if isolated and not self.names else ()))
