"""The two rebounds that are ODEs, against small plain steps through the same physics."""

import numpy as np
import pytest

import stickslip

R, COUNT = 0.03075, 60
UP = np.array([0.0, 0.0, 1.0])


@pytest.fixture
def arrivals():
    """Velocities, rim speeds and parameters. Many of these slips stop, and some start again."""
    rng = np.random.default_rng(0)
    velocity = np.c_[rng.uniform(-1.5, 1.5, COUNT), np.ones(COUNT), np.zeros(COUNT)]
    rim = rng.uniform(-1, 1, (COUNT, 3)) * rng.choice([0, 0.3, 2], (COUNT, 1))
    rim[::2] += np.cross(UP, velocity[::2])
    ranges = {
        "e_cushion": (0.6, 1),
        "mu_cushion": (0.05, 0.35),
        "mu_slide": (0.1, 0.4),
        "cushion_height": (1.05 * R, 1.45 * R),
    }
    return velocity, rim, {name: rng.uniform(*ends, COUNT) for name, ends in ranges.items()}


def departures(carom, law, velocity, rim, parameters):
    states = dict(zip(["vx", "vy", "vz", "wx", "wy", "wz"], [*velocity.T, *rim.T / R], strict=True))
    ends = stickslip.simulate_many(
        carom.scenario({"white": {"position": [1, 1.42 - R]}}, {"cushion": law}, t_end=1e-9),
        parameters | {f"white.{name}": column for name, column in states.items()},
        solver="event",
    ).sel(body="white")
    return np.c_[ends.vx, ends.vy, ends.vz, R * ends.wx, R * ends.wy, R * ends.wz]


def towards_nose(parameters):
    sine = parameters["cushion_height"] / R - 1
    return np.c_[np.zeros(COUNT), np.sqrt(1 - sine**2), sine]


def dot(a, b):
    return (a * b).sum(axis=-1, keepdims=True)


def slip(velocity, rim, normal):
    return velocity - dot(velocity, normal) * normal + np.cross(rim, normal)


def unit(vectors):
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-30)


def test_mathavan(carom, arrivals):
    """Where a contact sticks, these steps chatter about it."""
    velocity, rim, p = arrivals
    found = departures(carom, "mathavan", *arrivals)
    nose, taken, returned = towards_nose(p), 0, 0
    e, mu_cushion, mu_slide = (p[name][:, None] for name in ("e_cushion", "mu_cushion", "mu_slide"))
    while (step := 5e-4 * (returned <= e**2 * taken)).any():
        at_nose = -nose - mu_cushion * unit(slip(velocity, rim, nose))
        at_cloth = -mu_slide * np.maximum(-at_nose[:, 2:], 0) * unit(slip(velocity, rim, -UP))
        change = step * (at_nose + at_cloth) * (1 - UP)
        work = step * dot(velocity + change / 2, nose)
        taken, returned = taken + np.maximum(work, 0), returned + np.maximum(-work, 0)
        velocity = velocity + change
        rim = rim + 2.5 * step * (np.cross(nose, at_nose) + np.cross(-UP, at_cloth))
    assert found == pytest.approx(np.c_[velocity, rim], abs=1.5e-3)


def test_compliant(carom, arrivals):
    velocity, rim, p = arrivals
    found = departures(carom, "compliant", *arrivals)
    nose, spring, shear, mass = towards_nose(p), np.zeros((COUNT, 1)), 0, 0.21
    while (step := 2e-6 * (spring >= 0)).any():
        squeeze = dot(velocity, nose)
        stiffness = (
            1e5 * (1 + 0.005 * spring) / np.where(squeeze < 0, p["e_cushion"][:, None], 1) ** 2
        )
        spring = spring + step * stiffness * squeeze
        pressure = np.maximum(spring, 0) * (1 + 0.03 * squeeze)
        shear = shear - step * 2 / 3 * 1e5 * slip(velocity, rim, nose)
        shear = unit(shear) * np.minimum(
            dot(shear, shear) ** 0.5, p["mu_cushion"][:, None] * pressure
        )
        velocity = velocity + step / mass * (shear - pressure * nose) * (1 - UP)
        rim = rim + 2.5 * step / mass * np.cross(nose, shear)
    assert found == pytest.approx(np.c_[velocity, rim], abs=5e-3)
