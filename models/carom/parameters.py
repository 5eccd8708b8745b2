"""The parameters that every table has. A law with others of its own declares them itself."""

import sympy

from ...core.model import Parameter
from .vectors import root

PARAMETERS = (
    Parameter("length", 2.84, "m", "between the noses of the short cushions", positive=True),
    Parameter("width", 1.42, "m", "between the noses of the long cushions", positive=True),
    Parameter("cushion_height", 0.037, "m", "of the nose above the cloth", low=0),
    Parameter("radius", 0.03075, "m", "of a ball", positive=True),
    Parameter("mass", 0.21, "kg", "of a ball", positive=True),
    Parameter("g", 9.81, "m/s^2", "gravity", low=0),
    Parameter("mu_slide", 0.2, "", "sliding friction on the cloth", low=0, friction=True),
    Parameter("mu_roll", 0.01, "", "rolling deceleration over g", low=0, friction=True),
    Parameter("mu_spin", 0.01367, "", "torque against side spin over m g R", low=0, friction=True),
    Parameter("e_ball", 0.95, "", "restitution between balls", low=0, high=1),
    Parameter("mu_ball", 0.05, "", "friction between balls", low=0, friction=True),
    Parameter("e_cushion", 0.85, "", "restitution at a cushion", low=0, high=1),
    Parameter("mu_cushion", 0.15, "", "friction at a cushion", low=0, friction=True),
    Parameter("cushion_wear", 0.0, "", "share of e_cushion lost mid-rail", low=0, high=1),
    Parameter("e_cloth", 0.5, "", "restitution of a ball that lands", low=0, high=1),
    Parameter(
        "settle_speed", 0.0, "m/s", "slower impacts do not rebound; 0 follows the motion", low=0
    ),
)

_SYMBOLS = {parameter.name: parameter.symbol for parameter in PARAMETERS}

LENGTH = _SYMBOLS["length"]
WIDTH = _SYMBOLS["width"]
CUSHION_HEIGHT = _SYMBOLS["cushion_height"]
STANDARD_RADIUS = _SYMBOLS["radius"]
STANDARD_MASS = _SYMBOLS["mass"]
GRAVITY = _SYMBOLS["g"]
MU_SLIDE = _SYMBOLS["mu_slide"]
MU_ROLL = _SYMBOLS["mu_roll"]
MU_SPIN = _SYMBOLS["mu_spin"]
E_BALL = _SYMBOLS["e_ball"]
MU_BALL = _SYMBOLS["mu_ball"]
E_CUSHION = _SYMBOLS["e_cushion"]
MU_CUSHION = _SYMBOLS["mu_cushion"]
CUSHION_WEAR = _SYMBOLS["cushion_wear"]
E_CLOTH = _SYMBOLS["e_cloth"]
SETTLE_SPEED = _SYMBOLS["settle_speed"]

MASS, RADIUS = sympy.symbols("m R", real=True)
"""Each ball's own, as its constant memory. They are the standard ones unless the ball says."""

TOUCHING = 3e-8
"""A gap within this share of a ball's radius counts as none, as it does for every contact."""

TINY = 1e-60
"""Less than any quantity in any units. It only keeps 0/0 out of a law."""

TYPICAL_SPEED = root(GRAVITY * RADIUS + TINY)
"""The scale of a ball's speeds, of which every threshold is a share."""

ROUNDING = 2e-12 * TYPICAL_SPEED
"""A lower speed is rounding error."""

CREEP = 2e-4 * TYPICAL_SPEED
"""Rounds off a speed on which a sustained friction depends, since a length has a kink at zero."""
