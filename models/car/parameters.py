"""The constants of a car.

Chassis, wheels, brake share and tyre stiffness and grip are those of the BMW 320i in
commonroad-vehicle-models 3.0.2 (TU Munich). The rest are round figures for such a car.
"""

from math import inf

from ...core.model import CONTACT_STIFFNESS, Parameter, Symbol
from ..elements.walls import SETTLE_SPEED

_declared: list[Parameter] = [SETTLE_SPEED, CONTACT_STIFFNESS]


def _positive(name: str, default: float, unit: str, meaning: str, high: float = inf) -> Symbol:
    return _declare(Parameter(name, default, unit, meaning, high=high, positive=True))


def _non_negative(name: str, default: float, unit: str, meaning: str, high: float = inf) -> Symbol:
    return _declare(Parameter(name, default, unit, meaning, low=0, high=high))


def _declare(parameter: Parameter) -> Symbol:
    _declared.append(parameter)
    return parameter.symbol


G = _positive("g", 9.81, "m/s^2", "gravity")
SLOPE = _declare(Parameter("slope", 0.0, "rad", "of the ground, which rises along x", -1.5, 1.5))
MASS = _positive("mass", 1093.3, "kg", "of cars that give none")
YAW_INERTIA = _positive("yaw_inertia", 1791.6, "kg m^2", "of a car of that mass")
FRONT = _positive("cg_to_front_axle", 1.1562, "m", "from the centre of mass")
REAR = _positive("cg_to_rear_axle", 1.4227, "m", "from the centre of mass")
CG_HEIGHT = _non_negative("cg_height", 0.5749, "m", "of the centre of mass")
TRACK_FRONT = _positive("track_front", 1.3868, "m", "between the front wheels")
TRACK_REAR = _positive("track_rear", 1.364, "m", "between the rear wheels")
LENGTH = _positive("length", 4.508, "m", "of the body, centred between the axles")
WIDTH = _positive("width", 1.61, "m", "of the body")
SUSPENSION_TIME = _positive("suspension_time", 0.05, "s", "lag of the load transfer")
DRAG_AREA = _non_negative("drag_area", 0.7, "m^2", "drag coefficient times frontal area")
AIR_DENSITY = _non_negative("air_density", 1.2, "kg/m^3", "")
E_CRASH = _non_negative("e_crash", 0.3, "", "restitution against walls and cars", high=1)
STOP_SPEED = _positive("stop_speed", 0.01, "m/s", "a slower car stands, if it is held")

WHEEL_RADIUS = _positive("wheel_radius", 0.344, "m", "")
WHEEL_INERTIA = _positive("wheel_inertia", 1.7, "kg m^2", "of each wheel")
BRAKE_TORQUE = _non_negative("brake_torque", 8000.0, "N m", "of all four brakes, fully on")
BRAKE_SHARE = _non_negative("brake_share_front", 0.66, "", "of the brake torque", high=1)
MU_ROLL = _declare(Parameter("mu_roll", 0.012, "", "rolling resistance", low=0, friction=True))

MU_TYRE = _declare(Parameter("mu_tyre", 1.1739, "", "peak grip", positive=True, friction=True))
LATERAL_GRIP = _positive("lateral_grip", 0.8935, "", "sideways peak grip over mu_tyre")
SLIDING_GRIP = _positive("sliding_grip", 0.7, "", "grip in a full slide over the peak", high=0.99)
SLIP_STIFFNESS = _positive("slip_stiffness", 22.303, "", "force over load, per slip ratio")
CORNERING_STIFFNESS = _positive("cornering_stiffness", 21.92, "1/rad", "the same, per slip angle")
PEAK_SLIP = _declare(
    Parameter("peak_slip", 2.85, "", "slip at the peak, over mu_tyre/slip_stiffness", low=1.5)
)
RELAXATION_LENGTH = _positive("relaxation_length", 0.05, "m", "rolled while a force builds up")
TREAD_TIME = _positive("tread_time", 0.005, "s", "the tread's damping over its stiffness")

ENGINE_INERTIA = _positive("engine_inertia", 0.15, "kg m^2", "with the flywheel")
EFFICIENCY = _non_negative("efficiency", 0.9, "", "share of the torque curve delivered", high=1)
ENGINE_BRAKING = _positive("engine_braking", 0.06, "N m s", "torque per speed above idle")
FINAL_DRIVE = _positive("final_drive", 3.45, "", "ratio of the differential")
LIMITED_SLIP = _non_negative("limited_slip", 0.0, "N m s", "viscous coupling across a driven axle")
CLUTCH_TORQUE = _non_negative("clutch_torque", 250.0, "N m", "of the closed clutch")
IDLE_RPM = _positive("idle_rpm", 800.0, "1/min", "")
BITE_RPM = _positive("bite_rpm", 1000.0, "1/min", "the clutch begins to close")
CLOSED_RPM = _positive("closed_rpm", 2500.0, "1/min", "the clutch is closed")
SHIFT_DOWN_RPM = _positive("shift_down_rpm", 2000.0, "1/min", "of the automatic gearbox")
SHIFT_UP_RPM = _positive("shift_up_rpm", 5900.0, "1/min", "of the automatic gearbox")

PARAMETERS = tuple(_declared)
