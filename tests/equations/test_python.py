import numpy as np
import pytest
import sympy
from scipy.special import ellipk
from sympy.physics import mechanics as me

import stickslip
from stickslip import Mode, ScenarioError, Transition, from_equations, lagrangian

t, g = me.dynamicsymbols._t, sympy.Symbol("g")
x, y, u, w = me.dynamicsymbols("x y u w")
QUARTER_PERIOD = ellipk(np.sin(0.5) ** 2) / 2
"""Of a pendulum with g/L = 4, let go at 1 rad."""

PENDULUM = x.diff(t) ** 2 / 2 + g * sympy.cos(x)


def summary(scenario):
    return stickslip.simulate(scenario, solver="event").summary()


def by_lagrange():
    method = me.LagrangesMethod(PENDULUM, [x])
    method.form_lagranges_equations()
    return method, {x: 1, x.diff(t): 0}


def by_kane():
    frame, bob = me.ReferenceFrame("N"), me.Point("P")
    bob.set_vel(frame, u * (sympy.cos(x) * frame.x + sympy.sin(x) * frame.y))
    method = me.KanesMethod(frame, [x], [u], [x.diff(t) - u])
    method.kanes_equations([me.Particle("bob", bob, 3)], [(bob, -3 * g * frame.y)])
    return method, {x: 1, u: 0}


def on_a_rod():
    kinetic = (x.diff(t) ** 2 + y.diff(t) ** 2) / 2
    method = me.LagrangesMethod(kinetic - g * y, [x, y], hol_coneqs=[x**2 + y**2 - 1])
    method.form_lagranges_equations()
    return method, {x: np.sin(1), y: -np.cos(1), "x_dot": 0, "y_dot": 0}


def on_a_rod_by_kane():
    frame, bob = me.ReferenceFrame("N"), me.Point("P")
    bob.set_vel(frame, u * frame.x + w * frame.y)
    system = me.System(frame)
    system.add_coordinates(x, y, independent=[True, False])
    system.add_speeds(u, w, independent=[True, False])
    system.add_kdes(x.diff(t) - u, y.diff(t) - w)
    system.add_bodies(me.Particle("bob", bob, 1))
    system.add_loads((bob, -g * frame.y))
    system.add_holonomic_constraints(x**2 + y**2 - 1)
    system.form_eoms()
    return system, {x: np.sin(1), y: -np.cos(1), u: 0, w: 0}


@pytest.mark.parametrize(
    "make",
    [
        lambda: ({x: u, u: -g * sympy.sin(x)}, {x: 1, u: 0}),
        lambda: ({"x": "u", "u": "-g*sin(x)"}, {"x": 1, "u": 0}),
        lambda: (sympy.Eq(x.diff(t, 2), -g * sympy.sin(x)), {x: 1, x.diff(t): 0}),
        lambda: (lagrangian(PENDULUM, [x]), {x: 1, x.diff(t): 0}),
        by_lagrange,
        by_kane,
        on_a_rod,
        on_a_rod_by_kane,
    ],
)
def test_every_way_to_write_a_pendulum_gives_its_period(make):
    scenario = from_equations(
        *make(), parameters={g: 4}, transitions=[Transition("lowest", x, -1)], t_end=1
    )
    assert summary(scenario)["events"][0]["t"] == pytest.approx(QUARTER_PERIOD, rel=1e-8)


def test_coupled_equations_of_third_and_first_order():
    equations = [sympy.Eq(x.diff(t, 3) + y.diff(t), x + 2 * y), y.diff(t) - 2 * y]
    state = summary(from_equations(equations, {x: 1, "x_dot": 1, "x_ddot": 1, y: 1}, t_end=1))
    expected = {"x": np.e, "x_dot": np.e, "x_ddot": np.e, "y": np.e**2}
    assert state["state"] == pytest.approx(expected, rel=1e-8)


def test_a_lagrangian_that_depends_on_time():
    """Bateman's Lagrangian gives x'' + 2x' + x = 0, as does the same damping as a force."""
    free = (x.diff(t) ** 2 - x**2) / 2
    for system in (
        lagrangian(sympy.exp(2 * t) * free, x),
        lagrangian(free, x, {x: -2 * x.diff(t)}),
    ):
        scenario = from_equations(system, {x: 1, x.diff(t): 0}, t_end=1)
        assert summary(scenario)["state"]["x"] == pytest.approx(2 / np.e, rel=1e-8)
        assert scenario.model.invariants == ()


def test_a_lagrangian_brings_its_energy():
    scenario = from_equations(
        lagrangian(PENDULUM, [x]), {x: 1, x.diff(t): 0}, parameters={g: 4}, t_end=3
    )
    assert scenario.model.invariants == ("energy",)
    energy = stickslip.simulate(scenario, solver="event").quantities["energy"]
    np.testing.assert_allclose(energy, -4 * np.cos(1), rtol=1e-7)


def test_modes_may_be_written_in_different_ways():
    fall = Mode(sympy.Eq(y.diff(t, 2), -2), (Transition("land", y, -1, "rest", {y.diff(t): 0}),))
    result = summary(from_equations({"fall": fall, "rest": Mode()}, {y: 9, y.diff(t): 0}))
    assert (result["status"], result["t"]) == ("at_rest", pytest.approx(3))


def with_a_massless_coordinate():
    method = me.LagrangesMethod(PENDULUM, [x, y], hol_coneqs=[y + sympy.cos(x)])
    method.form_lagranges_equations()
    return method, {x: 1, y: -np.cos(1), "x_dot": 0, "y_dot": 0}


@pytest.mark.parametrize(
    ("make", "zero"),
    [
        (on_a_rod, lambda x, y: x**2 + y**2 - 1),
        (on_a_rod_by_kane, lambda x, y: x**2 + y**2 - 1),
        (with_a_massless_coordinate, lambda x, y: y + np.cos(x)),
    ],
)
def test_the_constraints_of_a_method_do_not_drift(make, zero):
    scenario = from_equations(*make(), parameters={g: 4}, t_end=100 * QUARTER_PERIOD)
    rough = summary(scenario.with_settings(rtol=1e-4, check=False))["state"]
    assert abs(zero(rough["x"], rough["y"])) < 1e-4
    assert summary(scenario)["state"]["y"] == pytest.approx(-np.cos(1), abs=1e-8)


def test_a_start_off_the_constraint_is_refused():
    method, initial = on_a_rod()
    with pytest.raises(ScenarioError, match="breaks the constraint"):
        summary(from_equations(method, {**initial, y: -1}, parameters={g: 4}, t_end=1))


@pytest.mark.parametrize(
    ("equations", "complaint"),
    [
        ({x: -g * x}, "uses g; give it in parameters"),
        ({x: "__import__('os')"}, "not a function"),
        ({x: sympy.Function("f")(x)}, "nor a function of t alone"),
        ({x.diff(t): -x}, "write {state: rate}"),
        (sympy.Eq(x.diff(t, 2), -x), "x_dot is not a state with an initial value"),
        (sympy.Eq(x.diff(t) ** 2, x), "not linear in x_dot"),
        (sympy.Eq(x.diff(t), y.diff(t)), "one differential equation for each"),
        (lagrangian(x, [x]), "some inertia"),
        (me.LagrangesMethod(PENDULUM, [x]), "not formed yet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(equations, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        from_equations(equations, {x: 1}, t_end=1)


@pytest.mark.parametrize("solver", ["rk45", "event"])
@pytest.mark.parametrize("direction", [0, 1])
def test_a_shared_transition_outlives_a_change_of_mode_at_its_instant(direction, solver):
    turn = Transition("turn", "x - 1", 1, "fast")
    scenario = stickslip.from_equations(
        {"slow": Mode({"x": 1}, (turn,)), "fast": Mode({"x": 2})},
        {"x": 0, "n": 0},
        transitions=[Transition("count", "x - 1", direction, reset={"n": "n + 1"})],
        t_end=2,
    )
    end = stickslip.simulate(scenario, solver=solver).summary()["state"]
    assert end == pytest.approx({"x": 3, "n": 1})
