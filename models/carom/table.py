"""The model: a kind of ball and its contacts, under a choice of laws."""

from functools import cache

import sympy

from ...core.model import PRESSED, Expr, Kind, Model, other
from . import pockets
from .ball import BALL
from .cloth import CLOTHS
from .collisions import COLLISIONS, ball_contact
from .cushions import CUSHIONS, cushion_contact
from .flight import flight_modes
from .parameters import MASS, PARAMETERS, RADIUS
from .phases import MEMORY, free_modes, pressed_modes
from .rails import RAILS, Rail
from .rebound import CUSHION_TIME

_UNITS = ("m",) * 3 + ("m/s",) * 3 + ("rad/s",) * 3


@cache
def carom(cloth: str, ball: str, cushion: str, hops: bool, has_pockets: bool) -> Model:
    """The model under the named laws."""
    kind, rails = _ball(cloth, has_pockets), _rails(has_pockets)
    laws = (CLOTHS[cloth], COLLISIONS[ball], CUSHIONS[cushion])
    in_play = pockets.POCKETED < 1 if has_pockets else True
    both_in_play = pockets.POCKETED + other(pockets.POCKETED) < 1 if has_pockets else True
    return Model(
        name="carom",
        kinds=(kind,),
        parameters=(
            *PARAMETERS,
            *(parameter for law in laws for parameter in law.parameters),
            *([CUSHION_TIME] if hops and CUSHIONS[cushion].has_nose else []),
            *(pockets.PARAMETERS if has_pockets else ()),
        ),
        contacts=(
            ball_contact(kind, COLLISIONS[ball], hops, both_in_play),
            *(cushion_contact(kind, rail, CUSHIONS[cushion], hops, in_play) for rail in rails),
        ),
        invariants=("energy",),
    )


def _rails(has_pockets: bool) -> tuple[Rail, ...]:
    return pockets.rails() if has_pockets else RAILS


@cache
def _ball(cloth: str, has_pockets: bool) -> Kind:
    free, free_choices = free_modes(CLOTHS[cloth])
    pressed, pressed_choices = pressed_modes(CLOTHS[cloth])
    choices: list[tuple[Expr, str]] = [
        (sympy.And(PRESSED > 0, BALL.airborne), "pressed_flying"),
        (BALL.airborne, "flying"),
        *pressed_choices,
        *free_choices,
    ]
    units = {state.name: unit for state, unit in zip(BALL.states, _UNITS, strict=True)}
    kind = Kind(
        name="ball",
        states=BALL.states,
        modes=free | flight_modes(_rails(has_pockets)) | pressed,
        memory=(MASS, RADIUS, *MEMORY),
        inputs=(*BALL.force, *BALL.torque),
        choices=tuple(choices),
        units=units | {"energy": "J"},
        quantities={"energy": BALL.energy},
        extent=(BALL.position.x, BALL.position.y, RADIUS),
    )
    return pockets.among_pockets(kind) if has_pockets else kind
