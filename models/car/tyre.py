"""A combined-slip tyre that is neither singular nor stiff at rest.

The tread is a damped spring in series with the sliding contact. Forces are per unit load, so that
the tyre's whole state is the spring's force. At rest it holds like a spring; rolling steadily it
follows the slip curve of `_scrub`.
"""

from dataclasses import dataclass

import sympy

from ...core.model import Expr
from ..elements.formulas import vector
from . import parameters as p

CRAWL = 1e-3
"""The speed in m/s below which the absolute value of the rolling speed is rounded off."""


@dataclass(frozen=True)
class Grip:
    """The force per load in the wheel's frame, and the rate of the tread's part of it."""

    force: Expr
    tread_rate: Expr


def grip(tread: Expr, rolling: Expr, slip: Expr) -> Grip:
    """The response of a tyre whose hub moves forward at `rolling`, and its tread at `slip`.

    The tread is strained by the slip and relieved by scrub, and its damper adds to its spring::

        relaxation_length * tread_rate = -stiffness * slip - scrub * force
        force = tread + tread_time * tread_rate

    So the force always lies between the tread's and the steady one, inside the friction ellipse.
    """
    strain = -vector([p.SLIP_STIFFNESS * slip[0], p.CORNERING_STIFFNESS * slip[1]])
    scrub = _scrub(rolling, strain)
    rate = (strain - scrub * tread) / (p.RELAXATION_LENGTH + p.TREAD_TIME * scrub)
    return Grip(tread + p.TREAD_TIME * rate, rate)


def _scrub(rolling: Expr, strain: Expr) -> Expr:
    """The speed by which `strain` is divided to give the steady force.

    It is the rolling speed at small slip, so the force is linear there. The force touches the
    friction ellipse where `reserve` vanishes, at `peak_slip`, and then falls to `sliding_grip`.
    """
    demand = (strain[0] ** 2 + (strain[1] / p.LATERAL_GRIP) ** 2) / p.MU_TYRE**2
    supply = rolling**2 + CRAWL**2
    fall = p.PEAK_SLIP**4 * (1 / p.SLIDING_GRIP**2 - 1)
    reserve = (supply - demand / p.PEAK_SLIP**2) ** 2 / (supply + demand / fall)
    return sympy.sqrt(demand + reserve)
