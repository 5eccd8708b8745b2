"""Every reader of a name sees the holding value of a sign that sticks."""

import numpy as np
import pytest

import stickslip as ss
from stickslip.experiments.fitting.readings import readings
from stickslip.experiments.outputs import measure, measure_many, read_outputs
from stickslip.solvers.solve import solve
from stickslip.views.compare import sections


def pushed(rate, quantities, speed=1):
    return ss.load(
        {
            "t_end": 2,
            "modes": {"m": {"flow": {"x": "v", "v": rate}}},
            "initial": {"state": {"x": 0, "v": speed}},
            "parameters": {"P": 0.5, "F": 1.5},
            "quantities": quantities,
        }
    ).with_settings(solver="event")


@pytest.fixture(scope="module")
def block():
    """It stops at t = 1/(F - P) = 1, and its friction is then P."""
    return pushed("P - F*sign(v)", {"fr": "F*sign(v)"})


def jet(scenario, text, wrt=("P", "F")):
    motion = solve(scenario, wrt=wrt, switches=True)
    return measure(read_outputs(scenario, text), scenario, motion)[0]


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("fr", [0.5, 1, 0]),
        ("abs(2*fr)", [1, 2, 0]),
        ("min(fr)", [0.5, 1, 0]),
        ("integral(fr)", [2, 2, 0]),
        ("integral(fr^2)", [2.5, 3, 1]),
        ("integral(max(fr, t/3))", [2 + 1 / 24, 1.5, 0]),
        ("integral(F*sign(v)*v)", [0.75, 0.75, -0.25]),
    ],
)
def test_outputs_and_their_derivatives(block, text, right):
    assert jet(block, text) == pytest.approx(right, abs=1e-9)


def test_many_runs_and_a_fits_readings(block):
    values = {"P": np.array([0.25, 0.5, 1.25])}
    table = measure_many(read_outputs(block, "fr"), block, values)[1]
    assert table[:, 0] == pytest.approx([0.25, 0.5, 1.5])
    read = readings(block, values, ["P"], np.full((3, 1), 1.5), ["fr"])
    assert read.ravel() == pytest.approx([0.25, 1, 0.5, 1, 1.5, 0])


@pytest.mark.parametrize("text", ["F*sign(v)", "integral(sign(-2*v))", "mean(F if v > 0 else -F)"])
def test_an_outputs_own_jump_is_refused_only_if_the_motion_sticks_on_it(block, text):
    outputs = read_outputs(block, text)
    assert abs(measure_many(outputs, block, {"P": np.array([1.25])})[1][0, 0]) >= 1.5 - 1e-9
    with pytest.raises(ss.ScenarioError, match=r"name that jump in \[quantities\]"):
        measure_many(outputs, block, {"P": np.array([0.5])})


def test_a_load_that_holds_a_speed():
    """The speed reaches w at t = w/F, and the load is then F."""
    contact = {"slip": "x_dot", "load": "3 if x_dot > w else 0", "friction": 1}
    governed = ss.load(
        {
            "t_end": 5,
            "coordinates": ["x"],
            "lagrangian": "x_dot^2/2",
            "forces": {"x": "F"},
            "parameters": {"w": 1.0, "F": 1.0},
            "contacts": {"c": contact},
        }
    ).with_settings(solver="event")
    assert jet(governed, "mean(c.normal)", ("w", "F")) == pytest.approx([0.8, -0.2, 1])
    run = ss.simulate(governed)
    assert run.forces["normal"].values[-1] == pytest.approx([1])
    assert run.forces["status"].values[-1].tolist() == ["slipping"]
    assert run.at(3)["c.normal"].item() == pytest.approx(1)


def chained(**tables):
    chain = {"name": "b", "count": 2, "potential": "0*(next.x - x)^2"}
    common = {"t_end": 5, "coordinates": ["x"], "lagrangian": "x_dot^2/2", "chain": chain}
    return ss.load(common | tables).with_settings(solver="event")


def pair(**tables):
    return ss.simulate(chained(**tables))


def test_one_bodys_record_does_not_stand_for_a_sum_over_bodies():
    run = pair(
        forces={"x": "2"},
        contacts={"c": {"slip": "x_dot", "load": 1, "friction": 1}},
        quantities={"moving": "sign(x_dot)"},
    )
    assert run.quantities["moving"].values[-1] == 2


def test_a_sum_over_bodies_has_each_ones_holding_value():
    run = pair(forces={"x": "i/4 - sign(x_dot)"}, quantities={"fr": "sign(x_dot)"})
    assert run.quantities["fr"].values[-1] == pytest.approx(0.75)


def test_each_body_has_the_load_that_holds_its_own_speed():
    governor = {"slip": "x_dot", "load": "3 if x_dot > 1 else 0", "friction": 1}
    run = pair(forces={"x": "i/2"}, contacts={"c": governor})
    assert run.forces.normal.values[-1] == pytest.approx([0.5, 1])


def test_a_quantity_may_read_a_holding_value_and_a_force():
    tables = {"t_end": 1, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - 10*y"}
    tables |= {"forces": {"x": "0.5 - sign(x_dot)"}, "contacts": {"c": {"gap": "y"}}}
    scenario = ss.load(tables | {"quantities": {"q": "sign(x_dot)*c.normal"}})
    assert ss.simulate(scenario).quantities["q"].values[-1] == pytest.approx(5)
    assert jet(scenario.with_settings(solver="event"), "mean(q)", ()) == pytest.approx([5])


@pytest.mark.parametrize(("text", "right"), [("fr", 0.75), ("b1.fr", 0.25), ("mean(fr)", 0.75)])
def test_outputs_read_each_bodys_holding_value(text, right):
    scenario = chained(forces={"x": "i/4 - sign(x_dot)"}, quantities={"fr": "sign(x_dot)"})
    assert jet(scenario, text, ()) == pytest.approx([right])


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("integral(1 if v > 0 else 0)", [1, 1, -1]),
        ("integral(1 if v <= 0 else 0)", [1, -1, 1]),
        ("1 if v >= 0 else 0", [1, 0, 0]),
    ],
)
def test_an_outputs_comparison_is_literal(block, text, right):
    assert jet(block, text) == pytest.approx(right, abs=1e-9)


@pytest.mark.parametrize("speed", [0.2, 1e-7])
def test_a_block_that_starts_stuck_on_a_belt_has_no_slip(speed):
    flow = {"x": "v", "v": "-x + 0.3*sin(t) - mu*sign(v - w)"}
    belt = ss.from_equations(flow, {"x": 0, "v": speed}, parameters={"mu": 2, "w": speed}, t_end=4)
    texts = ["integral(1 if v == w else 0)", "1 if v > w else 0", "v - w", "max(abs(v - w))"]
    table = measure_many(read_outputs(belt, texts), belt, {"mu": np.array([1.3, 2, 3])})[1]
    assert table[:, 0] == pytest.approx([4, 4, 4])
    assert not table[:, 1:].any()


def test_a_report_claims_no_agreement_of_events_that_nobody_logged(block):
    study = ss.compare(block, ["euler"], step=0.05)
    assert "same events" not in sections(study)[0].content.columns
