"""Laws of the cloth. To add one, add a `Cloth` to `CLOTHS`.

``nap`` is for a cloth whose fibres lie one way, along +x. Sliding and rolling friction act along
``nap x̂ - d`` in place of ``-d``, where ``d`` is the direction of the slip or of travel. They are
``1 - nap`` times as strong with the nap and ``1 + nap`` times against it, and a ball that crosses
the nap drifts with it. The nap turns a slip ever faster as it dies, so the slip is ended at ``2e-5
sqrt(g R)``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...core.model import Expr, Parameter
from .parameters import MU_ROLL
from .vectors import ZERO, Vector, X


@dataclass(frozen=True)
class Cloth:
    """How the cloth resists a ball.

    Attributes
    ----------
    rolling
        From the speed to the rolling deceleration over g.
    nap
        Friction, sliding or rolling, acts along ``nap - direction`` where it would act along
        ``-direction``. Shorter than 1, so that it always takes energy.
    sliding_spin
        The share of the torque against side spin that acts while the ball slides.
    """

    rolling: Callable[[Expr], Expr]
    nap: Vector = ZERO
    sliding_spin: Expr = 1
    parameters: tuple[Parameter, ...] = ()


SLOPE = Parameter("mu_roll_slope", 0.001, "s/m", "rise of mu_roll with speed", low=0, friction=True)
NAP = Parameter("nap", 0.05, "", "share of friction lost along +x, gained along -x", -0.9, 0.9)


def napped(cloth: Cloth) -> Cloth:
    """`cloth` with a nap along the table, which also carries a crossing ball with it."""
    return replace(cloth, nap=X * NAP.symbol, parameters=(*cloth.parameters, NAP))


COULOMB = Cloth(rolling=lambda speed: MU_ROLL)
SPEED_DEPENDENT = Cloth(rolling=lambda speed: MU_ROLL + SLOPE.symbol * speed, parameters=(SLOPE,))

CLOTHS = {
    "coulomb": COULOMB,
    # Friction that opposes a fast slip has none left against a twist (Contensou's effect).
    "contensou": replace(COULOMB, sliding_spin=0),
    "speed-dependent": SPEED_DEPENDENT,
    "nap": napped(COULOMB),
    "speed-dependent-nap": napped(SPEED_DEPENDENT),
}
