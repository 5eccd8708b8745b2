"""From the engine through clutch, gearbox and open differentials to wheels that can lock.

The clutch and the four brakes are dry friction: contacts with a given load.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, Self

import sympy
from pydantic import Field, model_validator

from ...core.model import Assignments, Contact, Expr, Friction, Kind, Symbol
from ...core.tables import Positive, Table
from ..elements.formulas import exact, selected, symbols
from . import parameters as p
from .chassis import DOWNHILL, MASS, PRESSING, TO_WORLD, WHEELS, Chassis, Wheel
from .curves import Curve, clipped, joined

ENGINE, GEAR = symbols("engine gear")
RATIO, IN_GEAR, DRIVING = symbols("ratio in_gear driving")

RPM = sympy.pi / 30

LIMITER_RPM = 200
"""Past the curve's last row, the torque falls to zero within this."""

MARGIN = 1e-6
"""A torque in N m too small to move a standing car, so that rounding errors cause no events."""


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

    def engine_flow(self, clutch_torque: Expr = 0) -> Assignments:
        return {ENGINE: (self.engine_torque - clutch_torque) / p.ENGINE_INERTIA}

    def flow(self) -> Assignments:
        """Without the clutch and the brakes, which are `contacts`."""
        spins = {wheel.spin: self._torque(wheel) / p.WHEEL_INERTIA for wheel in WHEELS}
        return {**spins, **self.engine_flow()}

    def gearing(self) -> dict[Symbol, Expr]:
        return {RATIO: self.powertrain.ratio(GEAR), IN_GEAR: sympy.Min(1, GEAR**2)}

    def contacts(self, kind: Kind) -> Iterator[Contact]:
        """The clutch, and each wheel's brake with its rolling resistance."""
        slip = ENGINE - RATIO * self.powertrain.axle_speed
        yield _dry_friction("clutch", kind, slip, self.capacity)
        for wheel in WHEELS:
            yield _dry_friction(
                wheel.name, kind, wheel.spin, wheel.holding_torque(self.brake, wheel.load)
            )

    def surplus(self) -> Expr:
        """The torque by which drive and slope overcome what can hold half the car at rest."""
        pull = MASS / 2 * p.WHEEL_RADIUS * (TO_WORLD.T * DOWNHILL)
        sideways = p.MU_TYRE * p.LATERAL_GRIP * MASS / 2 * PRESSING * p.WHEEL_RADIUS
        ways = []
        for way in (1, -1):
            pushes = []
            for wheel in WHEELS[::2]:
                drive = way * RATIO * self.capacity * self.powertrain.share(wheel)
                unbraked = drive - wheel.holding_torque(self.brake, wheel.static_load)
                grip = p.MU_TYRE * wheel.static_load * p.WHEEL_RADIUS
                pushes.append(sympy.Max(unbraked, -grip, evaluate=False))
                ways.append(unbraked - grip)
            ways += [sum(pushes) + way * pull[0], way * pull[1] - sideways]
        return sympy.Max(*ways, evaluate=False)

    def _torque(self, wheel: Wheel) -> Expr:
        across = Wheel(wheel.front, -wheel.side).spin - wheel.spin
        coupling = p.LIMITED_SLIP * across if self.powertrain.share(wheel) else 0
        return coupling + self.chassis.road_torque(wheel)


def _dry_friction(name: str, kind: Kind, slip: Expr, limit: Expr) -> Contact:
    """It sticks when `slip` ends, and slips when it would need more torque than `limit`."""
    return Contact(
        name,
        (kind,),
        frictions=(Friction((slip,), 1, 1),),
        load=limit,
        stick_share=1e-9,
        condition=DRIVING > 0,
    )
