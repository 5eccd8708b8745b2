"""Each law of friction against a closed form, or against a plain time-stepper."""

import math

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip.models.friction import LAWS

PAD = {"load": 2, "slip": "x_dot", "friction": 0.25}
ROCK = {"a": 0.01, "b": 0.015, "critical_distance": 0.1, "reference_speed": 1}
KEYS = {
    "dahl": {"stiffness": 20},
    "lugre": {"stiffness": 20, "damping": 2, "static_friction": 0.4, "stribeck_speed": 0.3},
    "jenkins": {"stiffness": 20},
    "dieterich": ROCK,
    "ruina": ROCK,
}


def slider(pad, speed=1, mass=1, t_end=1, state=(), **tables):
    return stickslip.load(
        {
            "t_end": t_end,
            "coordinates": ["x"],
            "lagrangian": f"{mass}*x_dot^2/2",
            "initial": {"state": {"x_dot": speed, **dict(state)}},
            "contacts": {"pad": pad},
            **tables,
        }
    )


def solved(scenario, solver="event"):
    return stickslip.simulate(scenario, solver=solver, check=False)


def end(scenario, solver="event"):
    return solved(scenario, solver).summary()["state"]


def test_every_law_is_tested():
    assert LAWS.keys() == KEYS.keys()


@pytest.mark.parametrize("solver", ["event", "rk45", "radau"])
def test_dahls_force_nears_its_limit_exponentially_with_the_slip(solver):
    state = end(slider(PAD | {"law": "dahl", "stiffness": 2}), solver)
    bent = 0.25 * (1 - np.exp(-4 * state["x"]))
    assert state["pad_z"] == pytest.approx(bent)
    assert state["x_dot"] ** 2 / 2 == pytest.approx(0.5 - 0.5 * (state["x"] - bent))


@pytest.mark.parametrize("law", [{}, {"law": "lugre", "stiffness": 100, "damping": 2}])
def test_steady_sliding_lies_on_stribecks_curve(law):
    pad = PAD | law | {"static_friction": 0.4, "stribeck_speed": 0.5, "viscous": 0.1}
    forces = solved(slider(pad, speed=-0.5, mass=1e12)).forces.isel(time=-1, contact=0)
    assert forces.resistance == pytest.approx(-2 * (0.25 + 0.15 / np.e) - 0.05)
    assert (forces.friction, forces.normal) == (-forces.resistance, 2)
    assert (forces.slip, forces.status) == (pytest.approx(-0.5), "slipping")


@pytest.mark.parametrize(
    ("law", "age"),
    [("dieterich", (1 + 2 * np.exp(-3)) / 30), ("ruina", 3 ** np.exp(-3) / 30)],
)
def test_the_age_and_the_friction_after_a_step_of_the_speed(law, age):
    run = solved(slider(PAD | ROCK | {"law": law}, speed=3, mass=1e12, t_end=0.1))
    assert run.summary()["state"]["pad_age"] == pytest.approx(age)
    friction = 0.25 + 0.01 * np.log(3) + 0.015 * np.log([1, 10 * age])
    assert run.forces.friction.values[[0, -1], 0] == pytest.approx(2 * friction)


@pytest.mark.parametrize("law", ["dieterich", "ruina"])
def test_a_rock_that_is_pulled_from_rest_comes_to_slide_steadily(law):
    rock = {"a": 0.015, "b": 0.01, "critical_distance": 1e-4, "reference_speed": 1e-6}
    pad = PAD | rock | {"law": law, "load": 1000, "friction": 0.6}
    state = end(slider(pad, speed=0, t_end=100, forces={"x": "1e4*(1e-3*t - x)"}))
    assert state["x"] == pytest.approx(0.1 - (600 + 5 * np.log(1000)) / 1e4)
    assert state["pad_age"] == pytest.approx(0.1)


@pytest.mark.parametrize("way", [1, -1])
def test_a_small_direct_effect_does_not_overflow(way):
    pad = PAD | ROCK | {"law": "dieterich", "a": 1e-4, "b": 0}
    lost = 2 * (0.25 + 1e-4 * (np.log(2) - 1))  # the mean of ln v, as v falls evenly from 1 to 1/2
    assert end(slider(pad, speed=way))["x_dot"] == pytest.approx(way * (1 - lost), abs=1e-7)


def stepped_jenkins(limit, h=1e-4, t_end=3):
    """The leapfrog method with a return mapping."""
    x, v, z = 0.0, 1.0, 0.0
    for t in np.arange(round(t_end / h)) * h:
        v += h / 2 * (0.3 * np.sin(3 * t) - 20 * z)
        reach = max(limit(t + h, v), 0) / 20
        x, z = x + h * v, min(max(z + h * v, -reach), reach)
        v += h / 2 * (0.3 * np.sin(3 * (t + h)) - 20 * z)
    return [x, v, z]


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({}, lambda t, v: 0.5),
        ({"load": "1 + 2*sin(4*t)"}, lambda t, v: 0.25 + 0.5 * np.sin(4 * t)),
        ({"load": "1 if t < 0.5 else 3 if t < 1 else 1"}, lambda t, v: 0.25 + 0.5 * (0.5 < t < 1)),
        ({"load": "2 if sin(4*t) > 0 else 0"}, lambda t, v: 0.5 * (np.sin(4 * t) > 0)),
        ({"load": "2*abs(sin(4*t))"}, lambda t, v: 0.5 * abs(np.sin(4 * t))),
        ({"static_friction": 0.3, "stribeck_speed": 1}, lambda t, v: 0.5 + 0.1 * np.exp(-(v**2))),
    ],
    ids=["constant", "lifting", "stepped", "clutched", "touching", "stribeck"],
)
def test_jenkinss_spring_follows_its_limit(keys, limit):
    pad = PAD | {"law": "jenkins", "stiffness": 20} | keys
    state = end(slider(pad, t_end=3, forces={"x": "0.3*sin(3*t)"}))
    assert list(state.values()) == pytest.approx(stepped_jenkins(limit), abs=3e-4)


@pytest.mark.parametrize("law", KEYS)
def test_derivatives_agree_with_differences(law):
    pad = PAD | KEYS[law] | {"law": law, "friction": "mu"}
    t_end = 1 if "a" in KEYS[law] else 3
    scenario = slider(pad, t_end=t_end, parameters={"mu": 0.25})
    values = {"mu": 0.25 + np.array([-1e-5, 0, 1e-5])}
    runs = stickslip.simulate_many(scenario, values, wrt="mu", solver="event")
    exact = runs.gradient.isel(run=1).sel(output="x").item()
    assert exact == pytest.approx((runs.x[2] - runs.x[0]).item() / 2e-5, rel=1e-5)


@pytest.mark.parametrize("law", KEYS)
def test_without_a_load_there_is_no_friction_and_no_memory(law):
    pad = PAD | KEYS[law] | {"law": law, "load": "2 if t < 0.5 else 0"}
    run = solved(slider(pad))
    start, lifted, last = run.motion.vectors([0, 0.5, 1])[:, 0]
    assert lifted[1] < 0.9
    assert last[1:] == pytest.approx([lifted[1], start[2]])
    assert run.forces.status.values[-1, 0] == "open"


def test_radau_follows_dahls_law_from_a_load_that_rises_through_zero():
    """There the Jacobian is huge, and would freeze z if it were kept."""
    pad = PAD | {"law": "dahl", "stiffness": 100, "load": "1 + 2*sin(4*t)"}
    scenario = slider(pad, t_start=1.4, t_end=1.7)
    assert end(scenario, "radau") == pytest.approx(end(scenario), rel=1e-6)


def stepped_lugre(limit, speed, h=1e-4, t_end=2):
    """The leapfrog method, with z exact over each step."""
    x, v, z = 0.0, speed, 0.0
    for t in (np.arange(round(t_end / h)) + 0.5) * h:
        x, reach = x + h * v / 2, limit(t) / 200
        before = z = z if reach > 0 else 0
        if reach > 0:
            z -= (math.copysign(reach, v) - z) * math.expm1(-h * abs(v) / reach)
        v += h * (4 * math.cos(3 * t) - 10 * x - 100 * (z + before)) - 5 * (z - before)
        x += h * v / 2
    return [x, v]


def lugre_slider(keys, **tables):
    pad = PAD | {"law": "lugre", "stiffness": 200, "damping": 5} | keys
    return slider(pad, t_end=2, forces={"x": "4*cos(3*t) - 10*x"}, **tables)


@pytest.mark.parametrize("load", ["2 + 3*cos(w*t)", "-1 + 3*y"], ids=["by time", "by state"])
def test_lugres_law_takes_hold_again_when_the_load_returns(load):
    """Rounding decides on which side of 0 the load is then, so many instants are tried."""
    flow = {"y": "-w*u", "u": "w*(y - 1)"}
    scenario = lugre_slider({"load": load}, state={"y": 2}, flow=flow, parameters={"w": 1})
    for w in np.linspace(4, 9, 12):
        state = end(scenario.with_values({"w": w}))
        expected = stepped_lugre(lambda t, w=w: 0.5 + 0.75 * math.cos(w * t), 1)
        assert [state["x"], state["x_dot"]] == pytest.approx(expected, abs=1e-3)


def test_a_coefficient_of_zero_releases_the_spring():
    state = end(lugre_slider({"friction": "0.25 if sin(4*t) > 0 else 0"}))
    expected = stepped_lugre(lambda t: 0.5 * (math.sin(4 * t) > 0), 1)
    assert [state["x"], state["x_dot"]] == pytest.approx(expected, abs=1e-3)


def test_lsoda_follows_a_load_that_touches_zero():
    state = end(lugre_slider({"load": "2 + 2*cos(5*t)"}), "lsoda")
    expected = stepped_lugre(lambda t: 0.5 + 0.5 * math.cos(5 * t), 1)
    assert [state["x"], state["x_dot"]] == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_dahls_law_follows_a_load_that_touches_zero():
    """The right value is that of SciPy's LSODA."""
    pad = PAD | {"law": "dahl", "stiffness": 400, "friction": 0.3, "load": "10 + 10*cos(5*t)"}
    scenario = slider(pad, speed=0, t_end=4, forces={"x": "6*sin(3*t) - 20*x"})
    state = stickslip.simulate(scenario, solver="event").summary()["state"]
    assert state["x"] == pytest.approx(-0.3795456, abs=1e-6)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0, 2 * np.pi), st.integers(-9, 9), st.integers(-6, 6))
def test_lugres_law_knows_no_direction_and_no_unit(angle, length, time):
    metre, second = 10.0**length, 10.0**time
    values = {"c": np.cos(angle), "s": np.sin(angle), "m": metre, "T": second}
    pad = {"law": "lugre", "load": "2*m/T^2", "slip": ["x_dot", "y_dot"], "friction": 0.25}
    pad |= {"stiffness": "20/T^2", "damping": "2/T", "static_friction": 0.4}
    plane = {
        "t_end": second,
        "coordinates": ["x", "y"],
        "lagrangian": "(x_dot^2 + y_dot^2)/2",
        "initial": {"state": {"x_dot": "c*m/T", "y_dot": "s*m/T"}},
        "parameters": values,
        "contacts": {"pad": pad | {"stribeck_speed": "0.3*m/T"}},
        "solver": {"atol": 1e-30},
    }
    state, line = end(stickslip.load(plane)), end(slider(PAD | KEYS["lugre"] | {"law": "lugre"}))
    along = (values["c"] * state["x"] + values["s"] * state["y"]) / metre
    assert along == pytest.approx(line["x"], rel=1e-7)


def test_a_user_adds_a_law(monkeypatch):
    monkeypatch.setitem(LAWS, "lagging", None)

    @stickslip.friction_law(positive=("lag",))
    def lagging(contact, lag, gain=1):
        force = contact.state("force")
        return stickslip.Response(force, {force: (gain * contact.limit - force) / lag})

    x, v = sympy.symbols("x x_dot")
    pad = stickslip.Touch("pad", load=2, slip=v, friction=0.25, law="lagging", lag=0.5)
    body = stickslip.lagrangian(v**2 / 2, [x])
    state = end(stickslip.from_equations(body, {x: 0, v: 1}, contacts=[pad], t_end=1))
    assert state["x_dot"] == pytest.approx(0.5 + 0.25 * (1 - np.exp(-2)))


def test_a_coefficient_that_turns_negative_ends_the_run():
    pad = PAD | {"law": "dahl", "stiffness": 2, "friction": "0.25 - t/2"}
    with pytest.raises(stickslip.SolverError, match=r"t = 0\.5, contacts\.pad\.friction is neg"):
        solved(slider(pad))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"law": "lugree"}, "Did you mean lugre"),
        ({"stiffness": 1}, 'stiffness is not a key under the law coulomb.*law = "dahl"'),
        ({"law": "dahl"}, "stiffness is missing"),
        ({"law": "dahl", "stifness": 1}, "Did you mean stiffness"),
        ({"law": "dahl", "stiffness": 0}, "stiffness is not above 0"),
        ({"law": "dahl", "stiffness": [1]}, "stiffness.* is not a finite number"),
        ({"law": "dahl", "stiffness": 1, "static_friction": 0.1}, "static_friction is below"),
        ({"law": "ruina", **ROCK, "stribeck_speed": 1}, "stribeck_speed is not a key"),
        ({"law": "jenkins", "stiffness": 1, "slip": ["x_dot", 0]}, "slips in a plane"),
        ({"law": "dahl", "stiffness": 1, "load": "pad.friction"}, "needs pad.friction; solve"),
        ({"load": "2 + pad.friction"}, "needs pad.friction|force of a rigid contact"),
        ({"slip": "x_dot + pad.normal"}, "slip cannot use pad.normal"),
        ({"viscous": -1}, "viscous is negative"),
        ({"stribeck_speed": 0}, "stribeck_speed is not above 0"),
    ],
)
def test_a_faulty_law_is_refused_with_its_cause(keys, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        solved(slider(PAD | keys))


def test_a_lugre_clutch_locks():
    pad = {"load": 10, "slip": "x_dot - y_dot", "law": "lugre", "stiffness": 1e4, "damping": 100}
    pad |= {"friction": 0.3, "static_friction": 0.4, "stribeck_speed": 0.01}
    tables = {"t_end": 20, "coordinates": ["x", "y"], "lagrangian": "x_dot^2/2 + y_dot^2"}
    scenario = stickslip.load(tables | {"contacts": {"pad": pad}}, {"x_dot": 2})
    state = stickslip.simulate(scenario, solver="event", max_steps=5000).summary()["state"]
    assert (state["x_dot"], state["y_dot"]) == pytest.approx((2 / 3, 2 / 3))


def test_a_block_under_dahls_law_lifts_off_while_it_slides():
    floor = {"point": ["x", "y"], "law": "dahl", "friction": 0.4, "stiffness": 1e4}
    tables = {"t_end": 1.5, "coordinates": ["x", "y"], "contacts": {"floor": floor}}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2)/2 + 10*(t - 1)*y"}
    run = stickslip.simulate(stickslip.load(tables, {"x_dot": 8}), solver="event", max_steps=20_000)
    state = run.summary()["state"]
    assert state["y"] == pytest.approx(10 * 0.5**3 / 6)
    assert state["x_dot"] == pytest.approx(6, abs=1e-4)  # less the spring's delay


def test_a_laboratory_rig_has_its_derivative():
    """In steady sliding the spring bears N (mu + (a - b) log(v/v0))."""
    rock = {"load": 5e4, "slip": "x_dot", "law": "ruina", "friction": 0.6, "a": "a", "b": 0.009}
    rock |= {"critical_distance": 2e-5, "reference_speed": 1e-6}
    tables = {"t_end": 80, "coordinates": ["x"], "contacts": {"rock": rock}}
    tables |= {"lagrangian": "x_dot^2/2 - 1e8*(1e-5*t + 3e-4 - x)^2/2", "parameters": {"a": 0.006}}
    scenario = stickslip.load(tables, {"x_dot": 1e-6})
    runs = stickslip.simulate_many(scenario, {"a": [0.006]}, wrt=["a"])
    assert runs.gradient.sel(output="x").item() == pytest.approx(-5e-4 * np.log(10))


@pytest.mark.parametrize("hertz", [1, 1e9])
def test_dahls_law_is_the_same_at_any_frequency(hertz):
    """A tip on a surface that shakes by 1 nm. Its deflection follows from the path alone."""
    z = 0.0
    for way in np.diff([0, 1, -1, 1, -1, np.sin(2 * np.pi * 1.9)]):
        z = 3 * np.sign(way) + (z - 3 * np.sign(way)) * np.exp(-10 * abs(way) / 3)
    tip = {"gap": "y", "slip": "x_dot + 2e-9*pi*f*cos(2*pi*f*t)", "law": "dahl", "friction": 0.3}
    tables = {"t_end": 1.9 / hertz, "coordinates": ["x", "y"], "parameters": {"f": hertz}}
    tables |= {"lagrangian": "1e12*(x_dot^2 + y_dot^2)/2 - 1e-8*y"}
    scenario = stickslip.load(tables | {"contacts": {"tip": tip | {"stiffness": 10}}})
    state = stickslip.simulate(scenario, solver="event").summary()["state"]
    assert state["tip_z"] == pytest.approx(1e-10 * z, rel=1e-9, abs=0)


@pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")
@pytest.mark.parametrize("law", [{"law": "dahl"}, {"law": "lugre", "damping": 100}])
def test_a_derivative_through_a_vanishing_load_is_right_or_in_doubt(law):
    pad = {"load": "A + 20*sin(3*t)", "slip": "x_dot", "friction": 0.3, "stiffness": 1e4} | law
    tables = {"t_end": 2.6, "coordinates": ["x"], "contacts": {"pad": pad}}
    tables |= {"lagrangian": "x_dot^2/2 - 25*(V*t - x)^2", "parameters": {"A": 5, "V": 1}}
    scenario, speeds = stickslip.load(tables), np.array([1e-4, 1e-3, 5e-3, 0.1])
    runs = stickslip.simulate_many(scenario, {"V": speeds}, wrt=["A"])
    above, below = (
        stickslip.simulate_many(scenario.with_values({"A": load}), {"V": speeds}, check=False).x
        for load in (5.001, 4.999)
    )
    slopes = runs.gradient.sel(output="x", parameter="A").values
    sure = np.isfinite(slopes) & (runs.warning.values == "")
    assert sure[-1]
    assert slopes[sure] == pytest.approx(((above - below) / 0.002).values[sure], rel=3e-3)


def mass_on(pad, t_end, speed, **tables):
    pad = {"slip": "x_dot", "friction": 0.3} | pad
    tables |= {"t_end": t_end, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    scenario = stickslip.load(tables | {"contacts": {"pad": pad}}, {"x_dot": speed})
    return stickslip.simulate(scenario, solver="event", max_steps=20_000).summary()["state"]


@pytest.mark.parametrize("stiffness", [1e5, 1e8])
def test_a_stiff_clutch_engages_on_a_ramp(stiffness):
    state = mass_on({"law": "dahl", "stiffness": stiffness, "load": "5*(t - 0.5)"}, 1.5, 1)
    assert state["x_dot"] == pytest.approx(0.25, abs=3 / stiffness)  # the spring's delay


@pytest.mark.xfail(strict=True, reason="the switch of |v| flips on the rounding errors of v")
def test_overdamped_bristles_stay_at_rest_in_long_steps():
    pad = {"law": "lugre", "stiffness": 1e8, "damping": 1e5, "load": 10}
    state = mass_on(pad, 1000, 0, forces={"x": "2*(1 - exp(-t))"})
    assert state["x"] == pytest.approx(3e-8 * np.log(3), rel=1e-6, abs=0)
