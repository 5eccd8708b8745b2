"""The small scenarios, against closed forms and published figures."""

from dataclasses import replace

import numpy as np
import pytest
import sympy
from scipy.special import ellipk

import stickslip

ANGLES = (0.1, 1, 10, 60)
# Laurent Buchard (1999): when a pendulum with g/L = 1 first has a negative angle.
BUCHARD = {
    1e-2: (1.57, 1.57, 1.57, 1.69),
    1e-3: (1.571, 1.571, 1.574, 1.686),
    1e-4: (1.5708, 1.5708, 1.5738, 1.6858),
}


def first_passage(angle, **settings):
    scenario = stickslip.load("pendulum", {"angle_deg": angle, "t_end": 1.7})
    return stickslip.simulate(scenario, **settings).summary()["events"][0]["t"]


@pytest.mark.parametrize("step", BUCHARD)
def test_buchards_table(step):
    settings = {"solver": "symplectic-euler", "step": step, "events": "step-end"}
    found = [first_passage(angle, **settings) for angle in ANGLES]
    assert found == pytest.approx(BUCHARD[step], abs=1e-10)


@pytest.mark.parametrize("angle", [*ANGLES])
def test_event_gives_the_elliptic_integral(angle):
    quarter = ellipk(np.sin(np.radians(angle) / 2) ** 2)
    assert first_passage(angle, solver="event") == pytest.approx(quarter, abs=1e-12)


def test_the_double_pendulum_follows_from_its_lagrangian():
    t = sympy.Symbol("t")
    a, b = (sympy.Function(name)(t) for name in "ab")
    values = {"g": 9.0, "l1": 0.7, "l2": 1.3, "m1": 2.0, "m2": 0.6}
    g, l1, l2, m1, m2 = values.values()
    upper = l1 * sympy.Matrix([sympy.sin(a), -sympy.cos(a)])
    lower = upper + l2 * sympy.Matrix([sympy.sin(b), -sympy.cos(b)])
    function = sum(
        m * (place.diff(t).dot(place.diff(t)) / 2 - g * place[1])
        for m, place in ((m1, upper), (m2, lower))
    )
    start = {"a": np.pi / 2, "b": np.pi / 2, "a_dot": 0, "b_dot": 0}
    derived = stickslip.from_equations(stickslip.lagrangian(function, [a, b]), start, t_end=2)
    typed = replace(stickslip.load("double-pendulum", values), t_end=2)
    runs = [stickslip.simulate(each, solver="dop853", rtol=1e-11) for each in (derived, typed)]
    assert runs[1].motion.final == pytest.approx(runs[0].motion.final, abs=1e-7)
    assert np.ptp(runs[1].drawing.quantities["energy"]) < 1e-6


@pytest.mark.parametrize("solver", ["event", "rk45", "euler"])
def test_the_car_stops_and_stays(solver):
    run = stickslip.simulate(stickslip.load("braking-car", {"solver.step": 0.01}), solver=solver)
    assert run.events.time.values == pytest.approx([9.5])
    late = run.at([9.51, 12])
    assert late.v.values.tolist() == [0, 0]
    assert late.x.values == pytest.approx(95 / 3.6 * 9.5 / 2, rel=2e-3)


def test_acting_at_the_end_of_a_step_lets_friction_reverse_the_car():
    car = stickslip.load("braking-car")
    run = stickslip.simulate(car, solver="euler", step=1, events="step-end")
    assert run.events.time.values == pytest.approx([10])
    assert run.events.before.sel(state="v")[0, 0] == pytest.approx(-5 / 3.6)


def test_rabbits_are_as_many_as_a_census_finds():
    born = {0: 2.0}
    for month in range(1, 25):
        born[month] = sum(n for birth, n in born.items() if 2 <= month - birth < 6) / 2 * 3
    alive = [sum(n for birth, n in born.items() if 0 <= m - birth < 6) for m in range(25)]
    run = stickslip.simulate(stickslip.load("rabbits"))
    assert alive[:4] == [2, 2, 5, 8]
    assert run.at(np.arange(25)).rabbits.values == pytest.approx(alive)
