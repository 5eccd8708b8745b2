"""The tables of a carom scenario file."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...core.errors import ScenarioError, suggestion
from ...core.model import Expr, Kind
from ...core.scenario import Body, Scenario, state_key
from ...core.tables import Flag, NonNegative, Number, Table, Triple, brief, validate
from .ball import BALL
from .cloth import CLOTHS
from .collisions import COLLISIONS
from .cushions import CUSHIONS
from .parameters import LENGTH, RADIUS, TOUCHING, WIDTH
from .scene import scene
from .scoring import score
from .stroke import END_MASS, MU_TIP, Stroke
from .table import carom
from .vectors import above, named, smaller

LAWS: Mapping[str, Mapping[str, Any]] = {"cloth": CLOTHS, "ball": COLLISIONS, "cushion": CUSHIONS}

_Coordinates = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]
_Offset = Annotated[Number, Field(ge=-1, le=1)]


class _Laws(Table):
    cloth: str = "coulomb"
    ball: str = "coulomb"
    cushion: str = "impulse"
    hops: Flag = False
    squirt: Flag = False


class _Strike(Table):
    speed: NonNegative
    direction_deg: Number = 0.0
    side: _Offset = 0.0
    height: _Offset = 0.0
    elevation_deg: Annotated[Number, Field(ge=0, le=90)] = 0.0


class _Ball(Table):
    position: _Coordinates
    velocity: _Coordinates = ()
    spin: Triple = ()
    strike: _Strike | None = None

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if self.strike and (self.velocity or self.spin):
            raise ValueError("a strike sets the velocity and spin; give either it or them.")
        return self


class _Carom(Table):
    laws: _Laws = _Laws()
    balls: dict[str, _Ball]


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that ``[laws]`` and ``[balls]`` describe."""
    given = validate(_Carom, tables)
    laws, balls = given.laws, given.balls
    _check_names(laws, balls)
    model = carom(laws.cloth, laws.ball, laws.cushion, laws.hops)
    strikes = {Stroke(name): ball.strike for name, ball in balls.items() if ball.strike}
    cue = (MU_TIP, END_MASS) if laws.squirt else (MU_TIP,)
    strokes = (p for stroke, s in strikes.items() for p in stroke.parameters(s.model_dump()))
    return Scenario(
        model,
        tuple(_body(name, ball, model.kinds[0], laws.squirt) for name, ball in balls.items()),
        setup=(*cue, *strokes) if strikes else (),
        requirements=(
            *CUSHIONS[laws.cushion].requirements,
            *(stroke.requirement for stroke in strikes),
            *(rule for name in balls for rule in _on_the_table(name)),
        ),
        scene=scene(list(balls)),
        judge=partial(score, _cue_ball(balls)) if len(balls) >= 3 else None,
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


def _body(name: str, ball: _Ball, kind: Kind, squirt: bool) -> Body:
    initial: dict[Expr, Expr] = {BALL.position.z: RADIUS}
    for symbols, values in (
        (BALL.position, ball.position),
        (BALL.twist.velocity, ball.velocity),
        (BALL.twist.spin, ball.spin),
    ):
        initial.update(zip(symbols, values, strict=False))
    if ball.strike:
        initial |= BALL.twist.set_to(Stroke(name).twist(squirt))
    return Body(name, kind, {symbol.name: value for symbol, value in initial.items()})


def _on_the_table(name: str) -> tuple[tuple[Expr, str], ...]:
    x, y, z = named(*(state_key(name, axis.name) for axis in BALL.position))
    least = RADIUS - TOUCHING
    return (
        (
            above(smaller(smaller(x, LENGTH - x), smaller(y, WIDTH - y)), least),
            f"ball {name} is off the table or in a cushion; put its centre a radius or more inside",
        ),
        (above(z, least), f"ball {name} is inside the cloth; give z of at least the radius"),
    )


def _cue_ball(balls: Mapping[str, _Ball]) -> str:
    """The first ball that is struck, or else the first that moves, or else the first."""
    return min(
        balls,
        key=lambda name: (not balls[name].strike, not any(balls[name].velocity + balls[name].spin)),
    )
