"""The whole car as a kind of body: driving, standing, or tipped over.

A car slower than ``stop_speed`` (1 cm/s) that its brakes and tyres can hold enters the mode
``standing`` (event ``stop``), and does not move until ``pull_away`` or a crash. If every throttle
is the number 0, the run ends as ``at_rest`` once all cars stand, unless they are on a slope and a
brake depends on time.

The parameter ``slope`` (0) tilts the ground, in radians, so that it rises along x. Positions
are measured along the ground. A car rolls away when the slope's torque on its wheels exceeds that
of the brakes and the rolling resistance, and slides when the tyres' grip is too small.
"""

from dataclasses import dataclass, replace
from functools import cache

import sympy

from ...core.model import PRESSED, TIME, Contact, Expr, Inertia, Kind, Mode, Transition
from ..elements.formulas import selected, symbols
from . import parameters as p
from .chassis import (
    DOWNHILL,
    INERTIA,
    KINEMATICS,
    LEAN,
    MASS,
    POSITION,
    SPEED,
    SPINS,
    TREADS,
    VELOCITY,
    WHEELBASE,
    WHEELS,
    YAW,
    YAW_RATE,
    Chassis,
    left_of,
)
from .driveline import DRIVING, ENGINE, GEAR, IN_GEAR, MARGIN, RATIO, RPM, Driveline, Powertrain

(DRIVER,) = symbols("driver")

STATES = (*POSITION, YAW, *VELOCITY, YAW_RATE, *SPINS, ENGINE, GEAR, *LEAN, *TREADS)
MEMORY = (MASS, INERTIA, DRIVER, RATIO, IN_GEAR, DRIVING)

_UNITS = {
    symbol.name: unit
    for unit, group in {
        "m": POSITION,
        "rad": (YAW,),
        "m/s": VELOCITY,
        "rad/s": (YAW_RATE, *SPINS, ENGINE),
        "m/s^2": LEAN,
    }.items()
    for symbol in group
}


@dataclass(frozen=True)
class Driver:
    """The controls, as expressions of time and the car's states. No gear means automatic."""

    throttle: Expr
    brake: Expr
    steer: Expr
    gear: Expr | None


def steering(drivers: tuple[Driver, ...]) -> Expr:
    return selected(DRIVER, [driver.steer for driver in drivers])


@cache
def car(powertrain: Powertrain, drivers: tuple[Driver, ...]) -> tuple[Kind, tuple[Contact, ...]]:
    """The kind of every car, and its clutch and brakes. Each has its driver's place in memory."""
    chassis = Chassis(steering(drivers))
    throttle = selected(DRIVER, [driver.throttle for driver in drivers])
    brake = selected(DRIVER, [driver.brake for driver in drivers])
    driveline = Driveline(powertrain, chassis, throttle, brake)
    surplus = driveline.surplus()
    driving = Mode(
        flow={**chassis.flow(), **driveline.flow()},
        transitions=(
            *_stops(surplus),
            *_shifts(powertrain, drivers, "driving"),
            *_tips(),
        ),
        entry=driveline.gearing() | {DRIVING: 1},
    )
    still = (*VELOCITY, YAW_RATE, *SPINS, *LEAN, *TREADS, DRIVING)
    standing = Mode(
        flow=driveline.engine_flow(driveline.capacity),
        transitions=(
            *_shifts(powertrain, drivers, "standing"),
            Transition("pull_away", surplus - MARGIN, +1, "driving", eager=True),
        ),
        entry=driveline.gearing() | dict.fromkeys(still, 0),
        at_rest=throttle == 0,
    )
    modes = {"driving": driving, "standing": standing, "tipped": Mode(ending="tipped_over")}
    if standing.at_rest and brake.has(TIME):
        # On a slope, the car may yet roll away when its brakes ease.
        waits = Transition("waits", p.SLOPE**2, +1, "waiting", eager=True, silent=True)
        modes["standing"] = replace(standing, transitions=(*standing.transitions, waits))
        modes["waiting"] = replace(standing, at_rest=False, shown_as="standing")
    masses = dict.fromkeys(VELOCITY, MASS) | {YAW_RATE: INERTIA, ENGINE: p.ENGINE_INERTIA}
    masses |= dict.fromkeys(SPINS, p.WHEEL_INERTIA)
    kind = Kind(
        "car",
        STATES,
        modes,
        MEMORY,
        choices=(((_agitation() <= 0) & (PRESSED < 0.5), "standing"), (True, "driving")),
        units=_UNITS,
        quantities=_quantities(),
        inertia=Inertia.diagonal(masses, KINEMATICS),
    )
    return kind, tuple(driveline.contacts(kind))


def _agitation() -> Expr:
    """A squared speed that is zero only if the body and all the wheels are still."""
    rims = sum((p.WHEEL_RADIUS * spin) ** 2 for spin in SPINS)
    return VELOCITY.dot(VELOCITY) + (YAW_RATE * WHEELBASE / 2) ** 2 + rims


def _stops(surplus: Expr) -> tuple[Transition, ...]:
    """The car stands once it is both slow and held, whichever comes second."""
    guards = (_agitation() - p.STOP_SPEED**2, surplus - MARGIN / 2)
    return tuple(
        Transition("stop", guard, -1, "standing", condition=_negative(also) & (PRESSED < 0.5))
        for guard, also in (guards, guards[::-1])
    )


def _negative(value: Expr) -> Expr:
    return sympy.Lt(value, 0, evaluate=False)


def _shifts(
    powertrain: Powertrain, drivers: tuple[Driver, ...], mode: str
) -> tuple[Transition, ...]:
    """The automatic gearbox goes by the road speed, so that wheelspin does not make it hunt."""
    rpm = RATIO * SPEED / p.WHEEL_RADIUS / RPM
    shifts = (
        ("shift_up", +1, rpm - p.SHIFT_UP_RPM, len(powertrain.gears) - GEAR),
        ("shift_down", -1, p.SHIFT_DOWN_RPM - rpm, GEAR - 1),
    )
    transitions = []
    for name, step, due, gears_left in shifts:
        urges = [due if d.gear is None else step * (d.gear - GEAR) - 0.5 for d in drivers]
        room = [gears_left if d.gear is None else 1 for d in drivers]
        transitions.append(
            Transition(
                name,
                selected(DRIVER, urges),
                +1,
                mode,
                {GEAR: GEAR + step},
                condition=selected(DRIVER, room) > 0.5,
                eager=True,
            )
        )
    return tuple(transitions)


def _tips() -> tuple[Transition, ...]:
    """A flat model holds only while every wheel is on the ground."""
    shares = dict.fromkeys(share for wheel in WHEELS for share in wheel.load_shares)
    return tuple(Transition("tip", share, -1, "tipped") for share in shares)


def _quantities() -> dict[str, Expr]:
    spinning = p.WHEEL_INERTIA * sum(spin**2 for spin in SPINS) + p.ENGINE_INERTIA * ENGINE**2
    return {
        "energy": (MASS * VELOCITY.dot(VELOCITY) + INERTIA * YAW_RATE**2 + spinning) / 2
        - MASS * DOWNHILL.dot(POSITION),
        "momentum_x": MASS * VELOCITY[0],
        "momentum_y": MASS * VELOCITY[1],
        "angular_momentum_z": MASS * left_of(POSITION).dot(VELOCITY) + INERTIA * YAW_RATE,
    }
