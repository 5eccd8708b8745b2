"""The model: a kind of ball and its contacts, under a choice of laws."""

from functools import cache

from ...core.model import CONTACT_STIFFNESS, PRESSED, Expr, Impacts, Kind, Model, other
from . import pockets
from .ball import BALL
from .cloth import CLOTHS
from .collisions import COLLISIONS, ball_contact
from .cushions import CUSHIONS, cushion_contact
from .flight import flight_modes
from .parameters import MASS, PARAMETERS, RADIUS, TYPICAL_SPEED
from .phases import MEMORY, cloth_contact, free_modes
from .rails import RAILS, Rail
from .rebound import CUSHION_TIME

_UNITS = ("m",) * 3 + ("m/s",) * 3 + ("rad/s",) * 3


@cache
def carom(
    cloth: str, ball: str, cushion: str, hops: bool, has_pockets: bool, impacts: Impacts
) -> Model:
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
            CONTACT_STIFFNESS,
            *(parameter for law in laws for parameter in law.parameters),
            *([CUSHION_TIME] if hops and CUSHIONS[cushion].has_nose else []),
            *(pockets.PARAMETERS if has_pockets else ()),
        ),
        contacts=(
            ball_contact(kind, COLLISIONS[ball], hops, both_in_play),
            *(cushion_contact(kind, rail, CUSHIONS[cushion], hops, in_play) for rail in rails),
            cloth_contact(kind, CLOTHS[cloth], in_play),
        ),
        invariants=("energy",),
        impacts=impacts,
    )


def _rails(has_pockets: bool) -> tuple[Rail, ...]:
    return pockets.rails() if has_pockets else RAILS


@cache
def _ball(cloth: str, has_pockets: bool) -> Kind:
    free, free_choices = free_modes(CLOTHS[cloth])
    flight = flight_modes(_rails(has_pockets))
    # A pressed ball only falls, as far as its flow says: the cloth is then one of its contacts.
    pressed = {"pressed": flight["flying"]}
    choices: list[tuple[Expr, str]] = [
        (PRESSED > 0, "pressed"),
        (BALL.airborne, "flying"),
        *free_choices,
    ]
    units = {state.name: unit for state, unit in zip(BALL.states, _UNITS, strict=True)}
    kind = Kind(
        name="ball",
        states=BALL.states,
        modes=free | flight | pressed,
        memory=(MASS, RADIUS, *MEMORY),
        inertia=BALL.inertia,
        choices=tuple(choices),
        units=units | {"energy": "J"},
        quantities={"energy": BALL.energy},
        extent=(BALL.position.x, BALL.position.y, RADIUS),
        typical_speed=TYPICAL_SPEED,
    )
    return pockets.among_pockets(kind) if has_pockets else kind
