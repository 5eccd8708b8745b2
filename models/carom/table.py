"""The model: a kind of ball and its contacts, under a choice of laws."""

from functools import cache

import sympy

from ...core.model import PRESSED, Expr, Kind, Model
from .ball import BALL
from .cloth import CLOTHS
from .collisions import COLLISIONS, ball_contact
from .cushions import CUSHIONS, cushion_contacts
from .flight import flight_modes
from .parameters import PARAMETERS, RADIUS
from .phases import MEMORY, free_modes, pressed_modes

_UNITS = ("m",) * 3 + ("m/s",) * 3 + ("rad/s",) * 3


@cache
def carom(cloth: str, ball: str, cushion: str, hops: bool) -> Model:
    """The model under the named laws."""
    kind = _ball(cloth)
    laws = (CLOTHS[cloth], COLLISIONS[ball], CUSHIONS[cushion])
    return Model(
        name="carom",
        kinds=(kind,),
        parameters=(*PARAMETERS, *(parameter for law in laws for parameter in law.parameters)),
        contacts=(
            ball_contact(kind, COLLISIONS[ball], hops),
            *cushion_contacts(kind, CUSHIONS[cushion], hops),
        ),
        invariants=("energy",),
    )


@cache
def _ball(cloth: str) -> Kind:
    free, free_choices = free_modes(CLOTHS[cloth])
    pressed, pressed_choices = pressed_modes(CLOTHS[cloth])
    choices: list[tuple[Expr, str]] = [
        (sympy.And(PRESSED > 0, BALL.airborne), "pressed_flying"),
        (BALL.airborne, "flying"),
        *pressed_choices,
        *free_choices,
    ]
    units = {state.name: unit for state, unit in zip(BALL.states, _UNITS, strict=True)}
    return Kind(
        name="ball",
        states=BALL.states,
        modes=free | flight_modes() | pressed,
        memory=MEMORY,
        inputs=(*BALL.force, *BALL.torque),
        choices=tuple(choices),
        units=units | {"energy": "J"},
        quantities={"energy": BALL.energy},
        extent=(BALL.position.x, BALL.position.y, RADIUS),
    )
