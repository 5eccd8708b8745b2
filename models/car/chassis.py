"""The chassis and its four wheels, in three frames.

The world's has x and y along the ground. The car's has its first axis forward and its second to
the left, and is turned by ``yaw``. Each wheel's is turned from that by its steering angle.
"""

from dataclasses import dataclass
from functools import cached_property

import sympy

from ...core.model import Assignments, Expr, Symbol
from ..elements.air import quadratic_drag
from ..elements.formulas import components, symbols, vector
from . import parameters as p
from .tyre import CRAWL, Grip, grip

POSITION, VELOCITY = vector(symbols("x y")), vector(symbols("vx vy"))
YAW, YAW_RATE = symbols("yaw yaw_rate")
LEAN = vector(symbols("ax ay"))
"""The tyres' force over the mass, in the car's frame, as the suspension has passed it on."""

MASS, INERTIA = symbols("own_mass own_inertia")

KINEMATICS = components((*POSITION, YAW), (*VELOCITY, YAW_RATE))

WHEELBASE = p.FRONT + p.REAR

PRESSING, DOWNHILL = p.G * sympy.cos(p.SLOPE), vector([-p.G * sympy.sin(p.SLOPE), 0])
"""Gravity into the ground and along it. The ground rises along x."""


def frame(heading: Expr) -> Expr:
    """The rotation that takes the first axis to the unit vector `heading`."""
    return sympy.Matrix([[heading[0], -heading[1]], [heading[1], heading[0]]])


def left_of(arm: Expr) -> Expr:
    """`arm` turned a quarter anticlockwise: the cross product of the vertical with it."""
    return vector([-arm[1], arm[0]])


TO_WORLD = frame(vector([sympy.cos(YAW), sympy.sin(YAW)]))
OWN_VELOCITY = TO_WORLD.T * VELOCITY
SPEED = OWN_VELOCITY[0]


@dataclass(frozen=True)
class Wheel:
    """One wheel: `side` is +1 on the left and -1 on the right."""

    front: bool
    side: int

    @property
    def name(self) -> str:
        return ("f" if self.front else "r") + ("l" if self.side > 0 else "r")

    @property
    def spin(self) -> Symbol:
        return symbols(f"spin_{self.name}")[0]

    @property
    def tread(self) -> Expr:
        return vector(symbols(f"tread_x_{self.name} tread_y_{self.name}"))

    @property
    def track(self) -> Expr:
        return p.TRACK_FRONT if self.front else p.TRACK_REAR

    @property
    def arm(self) -> Expr:
        """From the centre of mass, in the car's frame."""
        return vector([p.FRONT if self.front else -p.REAR, self.side * self.track / 2])

    @property
    def static_load(self) -> Expr:
        return MASS * PRESSING * (p.REAR if self.front else p.FRONT) / WHEELBASE / 2

    @property
    def load_shares(self) -> tuple[Expr, Expr]:
        """The factors on the static load that balance the pitching and the rolling moment."""
        pitch, roll = LEAN * p.CG_HEIGHT / PRESSING
        return 1 + pitch / (-p.REAR if self.front else p.FRONT), 1 - roll / self.arm[1]

    @property
    def load(self) -> Expr:
        return sympy.Mul(self.static_load, *self.load_shares)

    def to_car(self, steer: Expr) -> Expr:
        """Ackermann steering: both front axles point at one centre, level with the rear axle."""
        if not self.front:
            return sympy.eye(2)
        sine, cosine = sympy.sin(steer), sympy.cos(steer)
        heading = vector([cosine - self.arm[1] / WHEELBASE * sine, sine])
        return frame(heading / sympy.sqrt(heading.dot(heading)))

    def holding_torque(self, brake: Expr, load: Expr) -> Expr:
        """Brake and rolling resistance are both dry friction on the wheel's spin."""
        share = p.BRAKE_SHARE if self.front else 1 - p.BRAKE_SHARE
        return brake * p.BRAKE_TORQUE * share / 2 + p.MU_ROLL * p.WHEEL_RADIUS * load


WHEELS = (Wheel(True, 1), Wheel(True, -1), Wheel(False, 1), Wheel(False, -1))
SPINS = tuple(wheel.spin for wheel in WHEELS)
TREADS = tuple(symbol for wheel in WHEELS for symbol in wheel.tread)


@dataclass(frozen=True)
class Chassis:
    """The car's body on its tyres, with the front wheels steered by `steer`."""

    steer: Expr

    @cached_property
    def grips(self) -> dict[Wheel, Grip]:
        return {wheel: self._grip(wheel) for wheel in WHEELS}

    def road_torque(self, wheel: Wheel) -> Expr:
        """What the road does to the wheel's spin."""
        return -p.WHEEL_RADIUS * wheel.load * self.grips[wheel].force[0]

    def flow(self) -> Assignments:
        """Newton and Euler for the body, with the rates of the suspension and the treads."""
        forces = {w: w.to_car(self.steer) * self.grips[w].force * w.load for w in WHEELS}
        traction = sum(forces.values(), sympy.zeros(2, 1))
        torque = sum(left_of(wheel.arm).dot(force) for wheel, force in forces.items())
        drag = quadratic_drag(p.AIR_DENSITY * p.DRAG_AREA / 2, VELOCITY, CRAWL)
        flow = components(LEAN, (traction / MASS - LEAN) / p.SUSPENSION_TIME)
        flow |= KINEMATICS | {YAW_RATE: torque / INERTIA}
        flow |= components(VELOCITY, (TO_WORLD * traction + drag) / MASS + DOWNHILL)
        rates = (rate for wheel in WHEELS for rate in self.grips[wheel].tread_rate)
        return flow | components(TREADS, rates)

    def _grip(self, wheel: Wheel) -> Grip:
        hub = wheel.to_car(self.steer).T * (OWN_VELOCITY + YAW_RATE * left_of(wheel.arm))
        return grip(wheel.tread, hub[0], hub - vector([p.WHEEL_RADIUS * wheel.spin, 0]))
