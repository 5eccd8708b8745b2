"""A cushion of springs: an ODE in the time of the impact, while the ball's place is frozen.

The normal spring stiffens with its load, and has a dashpot in proportion to it (Hunt and Crossley).
It unloads along a steeper line, which gives back `restitution` squared of its energy. The
tangential spring is in series with Coulomb friction. The cloth holds the ball at its height.

The normal force is ``F (1 + cushion_damping ẋ)`` at the depth ``x``, with ``dF/dx =
cushion_stiffness (1 + cushion_stiffening F)``. A faster ball loses more and stays for a shorter
time, so both its speed and its angle differ. The impact takes no time in the run, and the cloth's
friction during it is neglected.
"""

from functools import cache

import sympy

from ...core.model import Expr, Kind, Mode, Parameter, Symbol, Transition
from .ball import Twist
from .friction import breakaway
from .parameters import MASS, MU_CUSHION, RADIUS
from .rails import Nose
from .rebound import BALL_SIZE, REBOUNDING_BALL, Rebound
from .vectors import Vector, X, Z, above, assign, larger, named, root

PARAMETERS = (
    Parameter("cushion_stiffness", 1e5, "N/m", "of the normal spring, unloaded", positive=True),
    Parameter("cushion_stiffening", 0.005, "1/N", "relative rise of that with load", 0, 1),
    Parameter("cushion_shear", 2 / 3, "", "tangential over normal stiffness", 0.01, 100),
    Parameter("cushion_damping", 0.03, "s/m", "relative rise of the force with speed", 0, 10),
)
STIFFNESS, STIFFENING, _SHEAR_RATIO, DAMPING = (parameter.symbol for parameter in PARAMETERS)
SHEAR_STIFFNESS = _SHEAR_RATIO * STIFFNESS

TWIST = Twist(named("v_along", "v_into"), named("w_along", "w_into", "w_up"))
SPRING = sympy.Symbol("spring_force", real=True)
SHEAR = named("shear_u", "shear_v")
"""The tangential force while the ball sticks."""
PULL = named("pull_u", "pull_v")
"""The direction of the tangential force while the ball slips."""
RESTITUTION, STEEPER, REBOUNDING, LAG = sympy.symbols(
    "restitution steeper rebounding lag", real=True
)

NOSE = Nose(REBOUNDING_BALL.radius, REBOUNDING_BALL)
SQUEEZE = TWIST.velocity.dot(NOSE.normal)
SLIP = NOSE.slip(TWIST)
PRESSURE = SPRING * (1 + DAMPING * SQUEEZE)
LIMIT = MU_CUSHION * PRESSURE


def rebound(arrival: Twist, restitution: Expr) -> Rebound:
    slip = Nose(RADIUS).slip(arrival)
    # Under no pressure the force would turn infinitely fast. It is slowed to a thousandth of the
    # impact's time scale, which takes no part in the balance of energy.
    speed = root(slip.squared + arrival.velocity.y**2)
    lag = SHEAR_STIFFNESS * speed * root(MASS / STIFFNESS) / 1000
    start = BALL_SIZE | {RESTITUTION: restitution, STEEPER: 1, LAG: lag}
    return Rebound(
        _kind(), start | TWIST.set_to(arrival) | assign(PULL, (-slip).direction(X)), TWIST
    )


@cache
def _kind() -> Kind:
    flow = _flow(PULL * LIMIT)
    limit_rate = sum(LIMIT.diff(state) * rate for state, rate in flow.items())
    # What the tangential spring does not take up of the ball's motion is slip.
    sliding_speed = -SLIP.dot(PULL) - limit_rate / SHEAR_STIFFNESS
    aside = Z.cross(PULL)
    turning = aside * (-SHEAR_STIFFNESS * SLIP.dot(aside) / (LIMIT + LAG))
    grips = Transition("grips", sliding_speed, -1, "sticking", assign(SHEAR, PULL * LIMIT))
    slips = breakaway("slips", SHEAR, LIMIT, LAG, "slipping", assign(PULL, SHEAR / SHEAR.length))
    modes = {
        "slipping": Mode(flow | assign(PULL, turning), (*_progress("slipping"), grips)),
        "sticking": Mode(
            _flow(SHEAR) | assign(SHEAR, -SLIP * SHEAR_STIFFNESS), (*_progress("sticking"), slips)
        ),
        "left": Mode(ending="left"),
    }
    moving = (TWIST.velocity, TWIST.spin, SHEAR, PULL)
    return Kind(
        name="compliant",
        states=(*(symbol for vector in moving for symbol in vector.symbols), SPRING),
        memory=(*BALL_SIZE, RESTITUTION, STEEPER, REBOUNDING, LAG),
        modes=modes,
        choices=((above(sliding_speed, 0), "slipping"), (True, "sticking")),
    )


def _flow(friction: Vector) -> dict[Symbol, Expr]:
    stiffness = STEEPER * STIFFNESS * (1 + STIFFENING * SPRING)
    return TWIST.set_to(NOSE.response(PRESSURE, friction)) | {SPRING: stiffness * SQUEEZE}


def _progress(mode: str) -> tuple[Transition, ...]:
    unloading = {STEEPER: 1 / larger(RESTITUTION, 1e-4) ** 2, REBOUNDING: 1}
    return (
        Transition("deepest", SQUEEZE, -1, mode, unloading, condition=REBOUNDING < 1),
        Transition("leaves", SPRING, -1, "left"),
    )
