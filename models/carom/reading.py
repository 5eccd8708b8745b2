"""The tables of a carom scenario file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...core.errors import ScenarioError, suggestion
from ...core.model import Expr, Kind, Parameter
from ...core.scenario import Body, Judge, Scenario, state_key
from ...core.tables import (
    Flag,
    NonNegative,
    Number,
    Positive,
    Table,
    Triple,
    Whole,
    brief,
    validate,
)
from ..elements.walls import InTurn
from . import pockets
from .ball import BALL, Sphere
from .cloth import CLOTHS
from .collisions import COLLISIONS
from .cushions import CUSHIONS
from .parameters import CUSHION_HEIGHT, LENGTH, MASS, PARAMETERS, RADIUS, TOUCHING, WIDTH
from .rack import GAMES, rack
from .scene import scene
from .scoring import score, score_pots
from .stroke import CUE_MASS, E_TIP, END_MASS, MU_TIP, Stroke
from .table import carom
from .vectors import Vector, above, named, smaller

KEYS = ("rack", "balls")
"""The tables that ``--set`` may add to a file."""

LAWS: Mapping[str, Mapping[str, Any]] = {"cloth": CLOTHS, "ball": COLLISIONS, "cushion": CUSHIONS}

_SIZES = tuple(p for name in ("mass", "radius") for p in PARAMETERS if p.name == name)

OPTIONAL_PARAMETERS = (
    *(p for laws in LAWS.values() for law in laws.values() for p in law.parameters),
    *pockets.PARAMETERS,
    *(MU_TIP, END_MASS, CUE_MASS, E_TIP),
)
"""Those that only some scenarios have. A preset may give them to a scenario that does not."""

_Coordinates = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]
_Offset = Annotated[Number, Field(ge=-1, le=1)]


class _Laws(InTurn):
    cloth: str = "coulomb"
    ball: str = "coulomb"
    cushion: str = "impulse"
    hops: Flag = False
    squirt: Flag = False
    pockets: Flag = False


class _Strike(Table):
    speed: NonNegative | None = None
    cue_speed: NonNegative | None = None
    direction_deg: Number = 0.0
    side: _Offset = 0.0
    height: _Offset = 0.0
    elevation_deg: Annotated[Number, Field(ge=0, le=90)] = 0.0

    @model_validator(mode="after")
    def _one_speed(self) -> Self:
        if (self.speed is None) == (self.cue_speed is None):
            raise ValueError("give either speed, which is the ball's, or cue_speed.")
        return self


class _Ball(Table):
    position: _Coordinates = ()
    velocity: _Coordinates = ()
    spin: Triple = ()
    strike: _Strike | None = None
    mass: Positive | None = None
    radius: Positive | None = None

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if self.strike and (self.velocity or self.spin):
            raise ValueError("a strike sets the velocity and spin; give either it or them.")
        return self


class _Rack(Table):
    game: str
    gap: NonNegative = 0.0
    seed: Annotated[Whole, Field(ge=0)] | None = None


class _Carom(Table):
    laws: _Laws = _Laws()
    rack: _Rack | None = None
    balls: dict[str, _Ball] = {}  # noqa: RUF012


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that ``[laws]``, ``[rack]`` and ``[balls]`` describe."""
    given = validate(_Carom, tables)
    laws, places = given.laws, _racked(given.rack)
    if places and "impacts" not in laws.model_fields_set:
        # Under the rigid laws a break depends on gaps far too small to see.
        laws = laws.model_copy(update={"impacts": "hertz"})
    balls = dict.fromkeys(places, _Ball()) | given.balls
    _check_names(laws, balls)
    model = carom(laws.cloth, laws.ball, laws.cushion, laws.hops, laws.pockets, laws.impacts)
    sizes = {name: _size(name, ball) for name, ball in balls.items()}
    spheres = {name: Sphere(*(p.symbol for p in size)) for name, size in sizes.items()}
    strokes = {
        name: Stroke(name, spheres[name], ball.strike.model_dump(exclude_none=True), laws.squirt)
        for name, ball in balls.items()
        if ball.strike
    }
    setup = (
        *(p for stroke in strokes.values() for p in stroke.cue),
        *(p for stroke in strokes.values() for p in stroke.parameters),
        *(p for size in sizes.values() for p in size if p not in _SIZES),
    )
    requirements = (
        *(stroke.requirement for stroke in strokes.values()),
        *(rule for name in balls for rule in _on_the_table(name, spheres[name].radius, laws)),
    )
    return Scenario(
        model,
        tuple(
            _body(name, ball, model.kinds[0], spheres[name], places.get(name), strokes.get(name))
            for name, ball in balls.items()
        ),
        setup=tuple(dict.fromkeys(setup)),
        requirements=tuple(dict.fromkeys(requirements)),
        scene=scene(list(balls), laws.pockets),
        judge=_judge(balls, laws),
    )


def default_laws() -> dict[str, Any]:
    """Every key of ``[laws]`` with its default."""
    return _Laws().model_dump()


def _check_names(laws: _Laws, balls: Mapping[str, _Ball]) -> None:
    for key, known in LAWS.items():
        if (name := getattr(laws, key)) not in known:
            raise ScenarioError(f"laws.{key} cannot be {brief(name)}. {suggestion(name, known)}")
    if not balls:
        raise ScenarioError("balls is empty; add a table such as [balls.white] with a position.")
    for name in balls:
        if not (name and name.isprintable() and name == name.strip()):
            raise ScenarioError(
                f"balls: {brief(name)} cannot be a name; use visible text, with no outer spaces."
            )


def _racked(table: _Rack | None) -> Mapping[str, Vector]:
    if table is None:
        return {}
    if table.game not in GAMES:
        hint = suggestion(table.game, GAMES)
        raise ScenarioError(f"rack.game cannot be {brief(table.game)}. {hint}")
    return rack(table.game, table.gap, table.seed)


def _size(name: str, ball: _Ball) -> tuple[Parameter, ...]:
    """The parameters that give a ball's mass and radius: the table's, or ``white.mass``."""
    return tuple(
        standard
        if own is None
        else replace(standard, name=state_key(name, standard.name), default=own)
        for standard, own in zip(_SIZES, (ball.mass, ball.radius), strict=True)
    )


def _body(
    name: str, ball: _Ball, kind: Kind, sphere: Sphere, racked: Vector | None, stroke: Stroke | None
) -> Body:
    position = ball.position or (racked and (racked.x, racked.y))
    if not position:
        raise ScenarioError(f"balls.{name}.position is missing; add it.")
    initial = {MASS: sphere.mass, RADIUS: sphere.radius, BALL.position.z: sphere.radius}
    for symbols, values in (
        (BALL.position, position),
        (BALL.twist.velocity, ball.velocity),
        (BALL.twist.spin, ball.spin),
    ):
        initial.update(zip(symbols, values, strict=False))
    if stroke:
        initial |= BALL.twist.set_to(stroke.twist)
    return Body(name, kind, {symbol.name: value for symbol, value in initial.items()})


def _on_the_table(name: str, radius: Expr, laws: _Laws) -> Iterator[tuple[Expr, str]]:
    if CUSHIONS[laws.cushion].has_nose:
        yield (
            above(smaller(CUSHION_HEIGHT, 2 * radius - CUSHION_HEIGHT), 0),
            "the cushion's nose misses the ball; give a cushion_height between 0 and two radii",
        )
    x, y, z = position = named(*(state_key(name, axis.name) for axis in BALL.position))
    least = radius * (1 - TOUCHING)
    if laws.pockets:
        yield from pockets.requirements(name, position, radius)
    else:
        yield (
            above(smaller(smaller(x, LENGTH - x), smaller(y, WIDTH - y)), least),
            f"ball {name} is off the table or in a cushion; put its centre a radius or more inside",
        )
    yield above(z, least), f"ball {name} is inside the cloth; give z of at least the radius"


def _judge(balls: Mapping[str, _Ball], laws: _Laws) -> Judge | None:
    if laws.pockets:
        return partial(score_pots, _cue_ball(balls))
    return partial(score, _cue_ball(balls)) if len(balls) >= 3 else None


def _cue_ball(balls: Mapping[str, _Ball]) -> str:
    """The first ball that is struck, or else the first that moves, or else the first."""
    return min(
        balls,
        key=lambda name: (not balls[name].strike, not any(balls[name].velocity + balls[name].spin)),
    )
