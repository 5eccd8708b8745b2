"""From the engine through clutch, gearbox and open differentials to wheels that can lock.

The clutch and the four brakes are dry friction: each sticks or slips. A sign in memory says which,
0 for stuck, so that one set of equations serves all 243 combinations.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

import sympy
from pydantic import Field, model_validator

from ...core.model import Assignments, Expr, Symbol, Transition
from ...core.tables import Positive, Table
from ..elements.formulas import exact, selected, symbols
from . import parameters as p
from .chassis import WHEELS, Chassis, Wheel
from .curves import Curve, clipped, joined

ENGINE, GEAR = symbols("engine gear")
CLUTCH, RATIO, IN_GEAR = symbols("clutch ratio in_gear")

RPM = sympy.pi / 30

LIMITER_RPM = 200
"""Past the curve's last row, the torque falls to zero within this."""

MARGIN = 1e-6
"""A torque in N m too small to free what is stuck, so that rounding errors cause no events."""

SAME_SPEED = 1e-7
"""Speeds in rad/s that differ by less than this are equal, but for rounding errors."""


class Powertrain(Table):
    """The torque at full throttle, in N m over revolutions a minute, and the gearbox's ratios."""

    torque: Curve = ((800, 110), (2500, 150), (4300, 174), (6000, 151), (6400, 135))
    gears: Annotated[tuple[Positive, ...], Field(min_length=1, max_length=12)] = (
        *(3.83, 2.2, 1.4, 1.0, 0.81),
    )
    reverse: Positive = 3.46
    drive: Literal["rear", "front", "all"] = "rear"

    @model_validator(mode="after")
    def _sensible(self) -> Self:
        if any(low <= high for low, high in pairwise(self.gears)):
            raise ValueError("each of gears must be below the one before; start with first gear.")
        if any(value < 0 for row in self.torque for value in row):
            raise ValueError("torque has a negative entry; give rows of [rpm, N m] from 0 up.")
        if any(low[0] == high[0] for low, high in pairwise(self.torque)):
            raise ValueError("torque has two rows at one speed; remove one.")
        return self

    def full_torque(self) -> Expr:
        cut = (self.torque[-1][0] + LIMITER_RPM, 0.0)
        return joined((*self.torque, cut), ENGINE / RPM)

    def ratio(self, gear: Expr) -> Expr:
        """Engine speed over wheel speed; gear -1 is reverse, and 0 neutral."""
        ratios = (-self.reverse, 0.0, *self.gears)
        return p.FINAL_DRIVE * selected(gear + 1, [exact(ratio) for ratio in ratios])

    def share(self, wheel: Wheel) -> Expr:
        """Open differentials split the torque evenly, and so turn at the mean of their wheels."""
        if self.drive == "all":
            return sympy.Rational(1, 4)
        return sympy.Rational(int(wheel.front == (self.drive == "front")), 2)

    @property
    def axle_speed(self) -> Expr:
        return sum(self.share(wheel) * wheel.spin for wheel in WHEELS)


@dataclass(frozen=True)
class Driveline:
    """The spin of the engine and the wheels under the two pedals."""

    powertrain: Powertrain
    chassis: Chassis
    throttle: Expr
    brake: Expr

    @cached_property
    def engine_torque(self) -> Expr:
        """With the throttle shut, the engine's drag and its governor bring it to idle."""
        shut = -p.ENGINE_BRAKING * (ENGINE - p.IDLE_RPM * RPM)
        full = p.EFFICIENCY * self.powertrain.full_torque()
        return self.throttle * full + (1 - self.throttle) * shut

    @cached_property
    def capacity(self) -> Expr:
        """The clutch closes as the engine speeds up, so the car pulls away and never stalls."""
        closing = (ENGINE / RPM - p.BITE_RPM) / (p.CLOSED_RPM - p.BITE_RPM)
        return IN_GEAR * p.CLUTCH_TORQUE * clipped(closing)

    @cached_property
    def clutch_torque(self) -> Expr:
        """When stuck, the torque that keeps the clutch's slip from changing."""
        shaft = {wheel: RATIO * self.powertrain.share(wheel) for wheel in WHEELS}
        parting = self.engine_torque / p.ENGINE_INERTIA
        parting -= sum(shaft[w] * self._spin_rate(w, clutch_torque=0) for w in WHEELS)
        mobility = sum((shaft[w] * w.turning) ** 2 for w in WHEELS) / p.WHEEL_INERTIA
        stuck = parting / (1 / p.ENGINE_INERTIA + mobility)
        return CLUTCH * self.capacity + (1 - CLUTCH**2) * stuck

    def engine_flow(self, clutch_torque: Expr) -> Assignments:
        return {ENGINE: (self.engine_torque - clutch_torque) / p.ENGINE_INERTIA}

    def flow(self) -> Assignments:
        spins = {wheel.spin: self._spin_rate(wheel, self.clutch_torque) for wheel in WHEELS}
        return {**spins, **self.engine_flow(self.clutch_torque)}

    def gearing(self) -> dict[Symbol, Expr]:
        return {RATIO: self.powertrain.ratio(GEAR), IN_GEAR: sympy.Min(1, GEAR**2)}

    def entry(self) -> Assignments:
        """Whatever is clearly slipping, at the start or after a gear change, has that sign."""
        slips = {wheel.turning: wheel.spin for wheel in WHEELS}
        slips[CLUTCH] = ENGINE - self.powertrain.ratio(GEAR) * self.powertrain.axle_speed
        clear = {sign: _clear_sign(slip) for sign, slip in slips.items()}
        return self.gearing() | {sign: new + (1 - new**2) * sign for sign, new in clear.items()}

    def transitions(self) -> tuple[Transition, ...]:
        shaft = RATIO * self.powertrain.axle_speed
        every = _dry_friction("clutch", CLUTCH, ENGINE, shaft, self.clutch_torque, self.capacity)
        for wheel in WHEELS:
            applied = self._applied(wheel, self.clutch_torque)
            hold = wheel.holding_torque(self.brake, wheel.load)
            every += _dry_friction(wheel.name, wheel.turning, wheel.spin, 0, applied, hold)
        return every

    def surplus(self) -> Expr:
        """The torque by which the drive overcomes what can hold the car and its wheels at rest."""
        pushes, spins = [], []
        for wheel in WHEELS[::2]:
            drive = abs(RATIO) * self.capacity * self.powertrain.share(wheel)
            unbraked = drive - wheel.holding_torque(self.brake, wheel.static_load)
            grip = p.MU_TYRE * wheel.static_load * p.WHEEL_RADIUS
            pushes.append(sympy.Max(unbraked, -grip, evaluate=False))
            spins.append(unbraked - grip)
        return sympy.Max(sum(pushes), *spins, evaluate=False)

    def _applied(self, wheel: Wheel, clutch_torque: Expr) -> Expr:
        """Every torque on the wheel but its brake and rolling resistance."""
        share = self.powertrain.share(wheel)
        across = Wheel(wheel.front, -wheel.side).spin - wheel.spin
        drive = RATIO * share * clutch_torque + (p.LIMITED_SLIP * across if share else 0)
        return drive + self.chassis.road_torque(wheel)

    def _spin_rate(self, wheel: Wheel, clutch_torque: Expr) -> Expr:
        friction = wheel.turning * wheel.holding_torque(self.brake, wheel.load)
        return wheel.turning**2 * (self._applied(wheel, clutch_torque) - friction) / p.WHEEL_INERTIA


def _clear_sign(slip: Expr) -> Expr:
    """The sign of `slip`, or 0 if it may be a rounding error."""
    up, down = (sympy.Heaviside(way * slip - SAME_SPEED, 0, evaluate=False) for way in (1, -1))
    return up - down


def _dry_friction(
    name: str, sign: Symbol, speed: Symbol, partner: Expr, torque: Expr, limit: Expr
) -> tuple[Transition, ...]:
    """Locking when `speed` meets its `partner`'s, and release when `torque` exceeds `limit`.

    What cannot hold is released the other way at once. A guard that does not apply is kept at
    a distance from zero by the square of `sign`.
    """
    stuck = 1 - sign**2
    slip = sign * (speed - partner) + stuck
    lock = Transition(f"{name}_lock", slip, -1, "driving", {sign: 0, speed: partner})
    releases = (
        Transition(
            f"{name}_release",
            stuck * (way * torque - limit - MARGIN) - sign**2,
            +1,
            "driving",
            {sign: way, speed: partner},
            eager=True,
        )
        for way in (1, -1)
    )
    return (lock, *releases)
