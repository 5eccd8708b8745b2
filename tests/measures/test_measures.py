"""Measures of a run, and their derivatives, against closed forms."""

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip as ss
from stickslip.experiments.outputs import measure, read_outputs
from stickslip.solvers.solve import solve

BLOCK = """t_end = 20.0
coordinates = ["x"]
lagrangian = "x_dot^2/2 - 2*x^2"
parameters = { mu = 0.2, mu_s = 0.4 }
contacts.belt = { load = 9.81, slip = "x_dot - 0.5", friction = "mu", static_friction = "mu_s" }
"""


@pytest.fixture
def block(tmp_path):
    (tmp_path / "block.toml").write_text(BLOCK)
    return ss.load(tmp_path / "block.toml").with_settings(solver="event")


def spring(end=10.0, **values):
    flow = {"x": "v", "v": "-w^2*x - c*v"}
    made = ss.from_equations(flow, {"x": 1, "v": 0}, parameters={"w": 1.0, "c": 0.0}, t_end=end)
    return made.with_values(values).with_settings(solver="event")


def ball(**options):
    floor = ss.Transition("floor hit", "x", -1, reset={"v": "-e*v"})
    flow, values = {"x": "v", "v": "-g"}, {"g": 2.0, "e": 0.5}
    made = ss.from_equations(
        flow, {"x": 1, "v": 0}, parameters=values, transitions=[floor], t_end=2.3
    )
    return made.with_settings(solver="event", **options)


def jet(scenario, text, wrt=(), after=None):
    motion = solve(scenario, wrt=wrt, switches=True)
    return measure(read_outputs(scenario, text), scenario, motion, after)[0]


def exact(formula, **values):
    formula = sympy.sympify(formula, dict(zip(values, sympy.symbols(list(values)), strict=True)))
    return [float(part.subs(values)) for part in (formula, *map(formula.diff, values))]


@pytest.mark.parametrize("solver", ["event", "dop853"])
@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("max(v)", "w"),
        ("min(x)", "-1"),
        ("mean(x)", "sin(10*w)/(10*w)"),
        ("rms(x)", "sqrt(1/2 + sin(20*w)/(40*w))"),
        ("integral(abs(v))", "9 - cos(10*w)"),
        ("integral(Heaviside(x - 0.5))", "(5*pi/3)/w"),
        ("integral(1 if x > 0.5 else 0)", "(5*pi/3)/w"),
        ("max(max(v, 0))", "w"),
        ("(max(v) - min(v))/2 + x", "w + cos(10*w)"),
        ("rms(x - mean(x))", "sqrt(1/2 + sin(20*w)/(40*w) - (sin(10*w)/(10*w))**2)"),
        ("integral(sin(300*t)*w)", "w*(1 - cos(3000))/300"),
        ("max(abs(w^2*x^2 + v^2 - w^2))", "0"),
    ],
)
def test_an_oscillator(text, formula, solver):
    scenario = spring(w=1.4).with_settings(solver=solver, rtol=1e-12)
    found, right = jet(scenario, text, ["w"]), exact(formula, w=1.4)
    assert found[0] == pytest.approx(right[0], abs=1e-9)
    if formula != "0":
        assert found[1] == pytest.approx(right[1], abs=1e-8)


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("max(v)", "e*sqrt(2*g)"),
        ("min(v)", "-sqrt(2*g)"),
        ("min(x)", "0"),
        ("count(floor hit)", "2"),
        ("first(floor hit)", "sqrt(2/g)"),
        ("last(floor hit)", "sqrt(2/g)*(1 + 2*e)"),
        ("integral(v) - x", "-1"),
    ],
)
def test_measures_follow_the_events_as_they_move(text, formula):
    assert jet(ball(), text, ["g", "e"]) == pytest.approx(exact(formula, g=2, e=0.5), abs=1e-11)


@pytest.mark.parametrize(
    ("pulse", "height", "area"),
    [
        ("exp(-U^2)", 1, np.sqrt(np.pi)),
        ("exp(-abs(U))", 1, 2),
        ("1/cosh(U)^2", 1, 2),
        ("1/(1 + exp(-U - 1)) - 1/(1 + exp(1 - U))", np.tanh(0.5), 2),
        ("1/(1 + U^4)^2", 1, 3 * np.pi / 32**0.5),
        ("tanh(U + 1) - tanh(U - 1)", 2 * np.tanh(1), 4),
        ("max(0, 1 - abs(U))", 1, 1),
        ("spike(U)", 1, 1),
    ],
)
def test_a_pulse_far_narrower_than_a_step_is_found(pulse, height, area):
    width = 1e-7
    flow, spike = {"x": "v", "v": "-w^2*x"}, {"spike": ([-1, 0, 1], [0, 1, 0], "linear", "zero")}
    made = ss.from_equations(flow, {"x": 1, "v": 0}, parameters={"w": 1.0}, curves=spike, t_end=3)
    made, pulse = made.with_settings(solver="event"), pulse.replace("U", f"((x - 0.537)/{width})")
    area *= width / np.sqrt(1 - 0.537**2)
    assert jet(made, f"max(x^0 + {pulse})")[0] == pytest.approx(1 + height, rel=1e-7)
    value, slope = jet(made, f"integral({pulse})", ["w"])
    assert value == pytest.approx(area, rel=1e-6)
    assert slope == pytest.approx(-area, abs=1e-8)  # what is left of two flanks of the size 1


def test_a_high_power_is_a_pulse_also_if_its_exponent_is_a_parameter():
    flow, area = {"x": "1", "y": "cos(x - 0.7)^n"}, np.sqrt(2 * np.pi / 1e8)
    made = ss.from_equations(flow, {"x": 0, "y": 0}, parameters={"n": 1e8}, t_end=1)
    for text in ("y", "integral(cos(x - 0.3)^n)"):
        assert jet(made.with_settings(solver="event"), text) == pytest.approx(area, rel=1e-6)


def test_a_quotient_may_have_a_zero_of_its_denominator():
    assert jet(spring(), "max(sin(v)/v)", after=1e-9) == pytest.approx(1, abs=1e-12)
    assert jet(spring(), "mean((1 - cos(t))/t^2)") == pytest.approx(0.1474440441, abs=1e-9)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_force_follows_the_event_that_ends_the_run(tmp_path, solver):
    """The block rides the belt under the load 9.81 + x, until 4 x = mu_s (9.81 + x)."""
    text = BLOCK.replace("9.81", '"9.81 + x"') + "initial.state.x_dot = 0.5"
    (tmp_path / "block.toml").write_text(text)
    made = ss.load(tmp_path / "block.toml").with_settings(solver=solver, until="belt_slip")
    expected = exact("-mu*9.81*4/(4 - mu_s)", mu=0.2, mu_s=0.4)
    assert jet(made, "belt.friction", ["mu", "mu_s"]) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("settings", [{}, {"solver": "rk45"}, {"samples": 41}])
def test_a_stored_run_has_its_contacts_forces(block, tmp_path, settings):
    run = ss.simulate(block, check=False, **settings)
    run.save(tmp_path / "run.h5")
    ss.open_run(tmp_path / "run.h5").save(tmp_path / "copy.h5")
    times = [*run.trajectory.time.values, 21]
    live, stored = run.at(times), ss.open_run(tmp_path / "copy.h5").at(times)
    for name in ("belt.normal", "belt.slip", "belt.friction"):
        assert stored[name].values == pytest.approx(live[name].values, abs=1e-12, nan_ok=True)
        assert stored[name].attrs == live[name].attrs


def test_a_mean_follows_the_event_that_ends_the_run():
    found = jet(ball(until="floor hit"), "mean(v)", ["g"])
    assert found == pytest.approx(exact("-sqrt(g/2)", g=2), abs=1e-11)


def test_after_leaves_out_the_start():
    assert jet(ball(), "max(x)", ["e"], after=1.1) == pytest.approx([0.25, 1], abs=1e-11)
    assert jet(ball(), "count(floor hit)", after=1.1) == 1
    assert np.isnan(jet(ball(), "first(floor hit)", after=2.1))


def test_equal_peaks_that_come_apart_have_no_derivative():
    assert np.isnan(jet(spring(20), "max(v)", ["c"])[1])


def test_a_backward_run():
    assert jet(spring(-2), "integral(v)")[0] == pytest.approx(np.cos(2) - 1)
    assert jet(spring(-2), "max(x)", after=-1)[0] == pytest.approx(np.cos(1))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-30, 30), st.floats(-9, 9))
def test_units_change_no_measure(length, time):
    size, w = 10**length, 10**time
    scenario = spring(10 / w, w=w, x=size).with_settings(atol=1e-14 * size * min(w, 1))
    assert jet(scenario, "max(v)")[0] == pytest.approx(size * w, rel=1e-9, abs=0)
    swept = size * (7 + np.cos(10))
    assert jet(scenario, "integral(abs(v))")[0] == pytest.approx(swept, rel=1e-9, abs=0)


def test_stick_slip_has_its_peak_and_balances_its_energy(block):
    peak = "mu*9.81/4 + sqrt(((mu_s - mu)*9.81/4)**2 + 1/16)"
    assert jet(block, "max(x)", ["mu", "mu_s"]) == pytest.approx(exact(peak, mu=0.2, mu_s=0.4))
    balance = "integral(belt.friction*(belt.slip + 0.5)) + energy"
    assert jet(block, balance)[0] == pytest.approx(0, abs=1e-9)
    assert jet(block, "min(belt.friction)")[0] == pytest.approx(-0.4 * 9.81)
    assert jet(block, "belt.normal")[0] == pytest.approx(9.81)


def test_a_quantity_of_many_bodies_and_its_derivative():
    shot = ss.load("three-cushion").with_settings(solver="event")
    found = jet(shot, "integral(energy)", ["mu_roll"])
    mu = shot.parameters["mu_roll"]
    low, high = (
        jet(shot.with_values({"mu_roll": mu + d}), "integral(energy)") for d in (-1e-8, 1e-8)
    )
    assert found[1] == pytest.approx((high - low)[0] / 2e-8, rel=1e-5)


def test_a_sweep_keeps_measures_and_reruns(tmp_path, block, grounded):
    outputs = ["top=max(x)", "slips=count(belt_slip)"]
    vary = {"mu": [0.1, 0.2, 0.3, 0.25, 0.35, 0.5]}
    study = ss.sweep(block, vary, outputs=outputs, after=5, out=tmp_path / "s.h5")
    mu = np.array([0.1, 0.2, 0.3, 0.25, 0.35, np.nan])
    top = mu * 9.81 / 4 + np.hypot((0.4 - mu) * 9.81 / 4, 0.25)
    top[0] = 2 * 0.1 * 9.81 / 4  # at 0.49 m/s it never catches up with the belt
    np.testing.assert_allclose(study["runs"]["top"], top, rtol=1e-8)
    events = ss.simulate(block).events
    assert study["runs"]["slips"][1] == ((events.name == "belt_slip") & (events.time > 5)).sum()
    told = grounded(study)["trend"][0].facts
    assert (told["name"], told["move"], told["low"].value) == ("top", "rise", pytest.approx(top[0]))
    assert ss.rerun(tmp_path / "s.h5").identical


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"outputs": "count(belt_slp)"}, "no event is named belt_slp. Did you mean belt_slip"),
        ({"outputs": "count(belt_slip) + y"}, r"count\(belt_slip\) \+ y.*y is not defined"),
        ({"outputs": "mean(x, 1)"}, "mean takes 1 argument"),
        ({"outputs": "x", "after": 1}, "after applies to measures"),
        ({"outputs": "max(x)", "after": 20}, "give an earlier time"),
        ({"outputs": "max(x)", "after": "soon"}, "give a time"),
    ],
)
def test_refusals(block, options, complaint):
    with pytest.raises(ss.ScenarioError, match=complaint):
        ss.sweep(block, {"mu": [0.1]}, **options)


def test_a_run_gives_its_contacts_forces_at_any_time(block):
    at = ss.simulate(block, check=False).at([*np.linspace(0, 20, 200), 21])
    inside, stuck = at.isel(time=slice(-1)), abs(at["belt.slip"][:-1]) < 1e-9
    assert 20 < stuck.sum() < 180
    right = np.where(stuck, -4 * inside.x, 0.2 * 9.81 * np.sign(inside.x_dot - 0.5))
    assert inside["belt.friction"].values == pytest.approx(right)
    assert inside["belt.normal"].values == pytest.approx(9.81)
    assert np.isnan(at["belt.friction"][-1])


def test_units_follow_where_they_are_plain():
    units = {
        "(max(x) - min(x))/2": "m",
        "(last(belt_slip) - first(belt_slip))/(count(belt_slip) - 1)": "s",
        "mean(belt.friction*belt.slip)": "N m/s",
        "integral(belt.friction*belt.slip)": "N m",
        "max(energy)": "J",
        "integral(x^2)": "m^2 s",
        "max(x_dot^2/2)": "m^2/s^2",
        "sqrt(mean(x_dot^2))": "m/s",
        "integral(1 if x > 0 else 0)": "s",
        "count(belt_slip)/t": "1/s",
        "x_dot*t": "m",
        "belt.friction/x/t": "N/(m s)",
        "max(x)/min(x)": "",
        "mu*x": "",
        "x + x_dot": "",
        "x/t": "m/s",
    }
    assert {o.text: o.unit for o in read_outputs(ss.load("belt"), list(units))} == units


def test_measures_of_forces_have_derivatives(block):
    wrt = ["mu", "mu_s"]
    assert jet(block, "min(belt.friction)", wrt)[1:] == pytest.approx([0, -9.81], abs=1e-7)
    balance = "integral(belt.friction*(belt.slip + 0.5)) + energy"
    assert jet(block, balance, wrt) == pytest.approx([0, 0, 0], abs=1e-6)
    momentum = "integral(belt.friction + 4*x) + x_dot"
    assert jet(block, momentum, wrt) == pytest.approx([0, 0, 0], abs=1e-6)


def test_the_heat_of_a_slip_in_a_plane_that_sticks_has_a_derivative():
    table, heat = (
        ss.load("turntable").with_settings(solver="event"),
        "integral(table.friction*table.slip)",
    )
    (name,) = (name for name, own in table.declared.items() if own.friction)
    low, high = (
        jet(table.with_values({name: table.parameters[name] + d}), heat) for d in (-1e-5, 1e-5)
    )
    assert jet(table, heat, [name])[1] == pytest.approx((high - low)[0] / 2e-5, rel=1e-4)


def test_small_values_keep_their_digits_beside_large_ones():
    # x = exp(t) (cos 3t - sin(3t)/3) grows to 1e13, and is first zero at atan(3)/3.
    growing = spring(30.0, w=10**0.5, c=-2.0)
    assert jet(growing, "min(abs(x) + t)") == pytest.approx([np.arctan(3) / 3])
    # Here x falls to 1e-26. It is positive for half of each period, whatever its size.
    fading = spring(20 * np.pi, w=10**0.5, c=2.0)
    assert jet(fading, "mean(1 if x > 0 else 0)") == pytest.approx([0.5])


@pytest.mark.parametrize(
    "text", ["integral(1/x)", "integral(tan(2*x))", "max(1/x)", "min(log(x^2))"]
)
def test_a_measure_across_a_pole_has_no_value(text):
    assert np.isnan(jet(spring(3.0), text, ["w"])).all()


def test_a_singularity_that_can_be_integrated_has_its_value():
    half = spring(np.pi)
    assert jet(half, "integral(log(abs(x)))") == pytest.approx([-np.pi * np.log(2)])
    assert jet(half, "max(x/abs(x))") == pytest.approx([1])
    area = np.pi**0.5 * sympy.gamma(0.75) / sympy.gamma(1.25)  # then d/dw is (pi - area)/w
    found = jet(half, "integral(sqrt(abs(x)))", ["w"])
    assert found == pytest.approx([float(area), np.pi - float(area)], rel=1e-5)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_stuck_speed_has_no_sign(solver):
    flow = {"x": "v", "v": "-x - mu*sign(v)"}
    block = ss.from_equations(flow, {"x": 1, "v": 0}, parameters={"mu": 0.1}, t_end=20)
    outputs = {"moving": "integral(abs(sign(v)))", "still": "integral(1 if v == 0 else 0)"}
    values = {"mu": [0.11, 0.12, 0.12999987, 0.14]}
    runs = ss.sweep(block, values, outputs=outputs, solver=solver)["runs"]
    moving = np.pi * np.array([5, 4, 4, 4])  # each swing loses 2 mu
    assert runs["moving"].values == pytest.approx(moving)
    assert runs["still"].values == pytest.approx(20 - moving)


CHAIN = """t_end = 10.0
coordinates = ["x"]
parameters = { mu = 0.5 }
lagrangian = "x_dot^2/2"
chain = { name = "b", count = 3, potential = "0*(next.x - x)^2" }
contacts.c = { load = "i", slip = "x_dot", friction = "mu" }
initial.state.x_dot = "i^2"
quantities.fast = "1 if x_dot > 0.5 else 0"
"""


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("integral(b3.c.friction*b3.c.slip)", [81 / 2, 0]),
        ("max(b2.c.friction)", [1, 2]),
        ("min(b3.c.normal)", [3, 0]),
        ("integral(b1.energy)", [1 / 3, -2 / 3]),
        ("integral(fast)", [61 / 6, -61 / 3]),
    ],
)
def test_each_block_of_a_chain_has_its_own_forces_and_jumps(tmp_path, text, right):
    (tmp_path / "chain.toml").write_text(CHAIN)
    assert jet(ss.load(tmp_path / "chain.toml"), text, ("mu",)) == pytest.approx(right, abs=1e-9)


def ramp(**values):
    return ss.from_equations({"x": "r"}, {"x": 0}, parameters=values, t_end=2)


def test_the_root_of_a_positive_part_has_a_derivative():
    found = jet(
        ramp(r=1, a=0.7).with_settings(solver="event"), "integral(sqrt(max(x - a, 0)))", ("a",)
    )
    assert found == pytest.approx([1.3**1.5 / 1.5, -(1.3**0.5)], rel=1e-5)


def test_one_missing_derivative_hides_no_corner_of_another_result():
    outputs = ["rms(x)", "max(x)", "integral(abs(x))"]  # each has a corner at r = 0
    study = ss.sensitivity(ramp(r=0), "r", outputs=outputs, ranges=False)
    assert study["gradient"].sel(output=outputs).isnull().all()


@pytest.mark.parametrize("text", ["first(s_release)", "integral(1 if s.normal > 0 else 0)"])
def test_the_time_of_a_lift_off_has_its_derivative(tmp_path, text):
    (tmp_path / "lift.toml").write_text(
        't_end = 3\ncoordinates = ["y"]\nparameters.r = 5\nlagrangian = "y_dot^2/2 - 10*y"\n'
        'forces.y = "r*t"\ncontacts.s.gap = "y"'
    )
    lift = ss.load(tmp_path / "lift.toml").with_settings(solver="event")
    assert jet(lift, text, ("r",)) == pytest.approx([10 / 5, -10 / 5**2])


@pytest.mark.parametrize(
    ("text", "slope", "accuracy"),
    [
        ("log(abs(x))", np.log(1.6) / 1.3**2 + 2 / 1.3, 1e-6),
        ("abs(x)^0.2", 2 * 1.6**0.2 / 1.3 - (1 + 1.6**1.2) / 1.2 / 1.3**2, 1e-6),
        ("1/sqrt(abs(x))", 2 / 1.6**0.5 / 1.3 - 2 * (1 + 1.6**0.5) / 1.3**2, 1e-3),
    ],
)
def test_an_integral_across_a_moving_singularity_has_its_derivative(text, slope, accuracy):
    """With x = a t - 1 up to t = 2, the integral is that over x from -1 to 2a - 1, over a."""
    line = ss.from_equations({"x": "a"}, {"x": -1}, parameters={"a": 1.3}, t_end=2)
    found = jet(line.with_settings(solver="event"), f"integral({text})", ["a"])
    assert found[1] == pytest.approx(slope, rel=accuracy)


def one_body(end, **tables):
    return ss.load({"t_end": end, "coordinates": ["x"], "lagrangian": "x_dot^2/2", **tables})


@pytest.mark.parametrize("step", [0.25, 0.13])
def test_a_peak_at_an_event_just_after_a_step_follows_the_event(step):
    """The pull 2t reaches the limit 10 mu at t = 2.5, which one of the steps divides."""
    contact = {"load": 10, "slip": "x_dot", "friction": 0.3, "static_friction": "mu"}
    block = one_body(3, forces={"x": "2*t"}, contacts={"c": contact}, parameters={"mu": 0.5})
    found = jet(block.with_settings(solver="rk4", step=step), "max(c.friction)", ["mu"])
    assert found == pytest.approx([5, 10])


def test_the_least_gap_of_a_bouncing_ball_has_no_derivative_but_zero():
    ball = one_body(
        1.5,
        forces={"x": -9.81},
        contacts={"floor": {"gap": "x", "restitution": "e"}},
        parameters={"e": 0.6},
        initial={"state": {"x": 1}},
    )
    assert jet(ball.with_settings(solver="event"), "min(x)", ["e"])[1] == 0


def test_a_peak_at_the_yield_of_a_jenkins_element_has_its_derivative():
    contact = {"load": 1, "slip": "x_dot + cos(t)", "friction": 0.5}
    contact |= {"law": "jenkins", "stiffness": "k"}
    held = one_body(2, constraints={"d": "x"}, contacts={"c": contact}, parameters={"k": 2})
    found = jet(held.with_settings(solver="event"), "max(c.friction)", ["k"])
    assert found == pytest.approx([0.5, 0])


def line():
    return ss.from_equations({"x": "a"}, {"x": 0}, parameters={"a": 1}, t_end=1)


@pytest.mark.parametrize(
    ("distance", "after"), [("x", None), ("(1 - x)", None), ("(2*x - 1)", 0.5)]
)
def test_a_singularity_at_an_end_gives_its_limit_or_no_value(distance, after):
    expected = {
        "mean(D^(-0.75))": 4,
        "mean(log(D)/sqrt(D))": -4,
        "min(D^0.1)": 0,
        "min(1/D)": 1,
        "max(sin(D)/D)": 1,
        "max(1/D)": np.nan,
        "max(1e6 - log(D))": np.nan,
        "mean(1/D)": np.nan,
        "mean(D^(-1.5))": np.nan,
    }
    found = [jet(line(), text.replace("D", distance), after=after)[0] for text in expected]
    assert found == pytest.approx([*expected.values()], abs=1e-9, nan_ok=True)


def test_a_singularity_at_an_impact_or_at_the_start_is_integrated():
    bouncing = ball().with_values({"e": 1})  # x = 1 - (t - 2)^2 after the impact at t = 1
    assert jet(bouncing, "integral(1/sqrt(x))") == pytest.approx([np.pi + np.arcsin(0.3)], rel=1e-9)
    assert jet(line(), "integral(x^(-0.75))", ["a"]) == pytest.approx([4, -3], rel=1e-9)


def test_a_measure_that_diverges_says_why():
    with pytest.warns(UserWarning, match=r"max\(1/x\) has no value .* 1/x is singular"):
        runs = ss.sweep(line(), {"a": [1]}, outputs={"pole": "max(1/x)"}, workers=1)["runs"]
    assert np.isnan(runs["pole"].item())


def test_an_oscillation_far_quicker_than_the_steps_is_not_taken_for_noise():
    drift = ss.from_equations({"x": "c"}, {"x": 0}, parameters={"c": 1}, t_end=1000)
    outputs = {"n": "integral(sin(100*x)^2)"}
    runs = ss.sweep(drift, {"c": [1]}, outputs=outputs, workers=1, check=False)["runs"]
    assert runs["n"].item() == pytest.approx(500 - np.sin(2e5) / 400, rel=1e-10)
