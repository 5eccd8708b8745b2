"""The audit accepts right motions, whatever the solver or the units, and says what it left out."""

from dataclasses import replace

import numpy as np
import pytest
import sympy

import stickslip
from stickslip import load
from stickslip.audit import audit, examine
from stickslip.core.model import contact_force


@pytest.mark.parametrize("name", ["belt", "vibrating-table", "woodpecker", "turntable", "draw"])
@pytest.mark.parametrize(("solver", "rtol"), [("event", 1e-15), ("dop853", 1e-5)])
def test_catalogue(judged, name, solver, rtol):
    findings = judged(load(name), solver=solver, rtol=rtol, atol=rtol / 100)
    assert not findings.violations
    assert not findings.unchecked


def hopper(length, time, restitution):
    return load(
        {
            "t_end": 1.5 * time,
            "coordinates": ["x", "y"],
            "lagrangian": "(x_dot^2 + y_dot^2)/2 - g*y",
            "parameters": {"g": 9.81 * length / time**2, "e": restitution},
            "contacts": {"floor": {"point": ["x", "y"], "friction": 0.1, "restitution": "e"}},
            "initial": {"state": {"y": length, "x_dot": 3 * length / time}},
        }
    )


@pytest.mark.parametrize(("length", "time"), [(1e-3, 1e-6), (1, 1), (1e9, 1e7)])
def test_units_change_no_verdict(judged, length, time):
    right, wrong = (hopper(length, time, restitution) for restitution in (0.7, 0.701))
    settings = {"solver": "event", "rtol": 1e-13, "atol": 1e-30}
    assert not judged(right, **settings).violations
    assert {v.law for v in judged(right, wrong, **settings).violations} == {"restitution"}


def equations(flow, t_end=6.0, mode=None, **state):
    modes = {"main": {"flow": flow, **(mode or {})}, "rest": {}}
    return load({"t_end": t_end, "initial": {"state": state}, "modes": modes})


def test_a_sign_that_sticks_may_take_any_value_up_to_one(judged):
    flow = {"x": "v", "v": "-x - 0.3*sign(v)"}
    assert not judged(equations(flow, 20, x=1, v=0)).violations
    held = equations({"x": "v"}, x=0.31, v=0)
    (violation,) = judged(equations(flow, x=0.31, v=0), held).violations
    assert (violation.law, violation.place) == ("motion", "v")


def test_a_guard_may_change_sign_at_a_pole_or_against_its_condition(judged):
    pole = {"name": "pole", "guard": "tan(x)", "direction": -1}
    barred = {"name": "barred", "guard": "x - 1", "direction": 1, "condition": "t > 2"}
    assert not judged(equations({"x": 1}, mode={"transitions": [pole, barred]}, x=0.1)).violations


def test_the_last_bounce_and_the_zeno_clause_may_coincide(judged):
    bounce = {"name": "impact", "guard": "y - 1", "direction": 0, "reset": {"v": "-v/2"}}
    mode = {"transitions": [bounce], "zeno": {"to": "rest", "reset": {"y": 1, "v": 0}}}
    ball = equations({"y": "v", "v": -9.81}, mode=mode, y=2, v=0)
    assert not judged(ball, solver="event", rtol=1e-12, atol=1e-14).violations


def test_the_errors_of_a_fixed_step_are_no_fault():
    run = stickslip.simulate(load("pendulum"), solver="euler", step=0.05, check=False)
    findings = examine(load("pendulum"), run.motion, run.settings)
    assert not findings.violations
    assert "the step is fixed" in findings.unchecked[0]
    strict = replace(run.settings, step=None, rtol=1e-9)
    assert audit(load("pendulum"), run.motion, strict)[0].law == "motion"


def test_a_motion_that_is_kept_only_at_samples_is_not_checked(judged):
    assert "samples" in judged(load("pendulum"), samples=5).unchecked[0]


@pytest.mark.parametrize(("part", "value"), [("normal", 9.81), ("friction", 0.981)])
def test_a_flow_that_reads_a_force_is_held_to_the_force_that_the_motion_needs(judged, part, value):
    def with_wear(rate):
        tables = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - 9.81*y"}
        tables |= {"contacts": {"floor": {"point": ["x", "y"], "friction": 0.1}}}
        tables |= {"flow": {"wear": rate}, "initial": {"state": {"x_dot": 2, "wear": 0}}}
        return load({"t_end": 1, **tables})

    laws = with_wear(1)
    (kind,) = laws.model.kinds
    ((name, mode),) = kind.modes.items()
    reading = {sympy.Symbol("wear", real=True): contact_force("floor", part)}
    kind = replace(kind, modes={name: replace(mode, flow={**mode.flow, **reading})})
    contacts = tuple(replace(contact, kinds=(kind,)) for contact in laws.model.contacts)
    model = replace(laws.model, kinds=(kind,), contacts=contacts)
    laws = replace(laws, model=model, bodies=(replace(laws.bodies[0], kind=kind),))
    right = judged(laws, with_wear(value))
    assert not right.violations
    assert not right.unchecked
    (violation,) = judged(laws, with_wear(1.01 * value)).violations
    assert (violation.law, violation.place) == ("motion", "wear")


@pytest.mark.parametrize("rate", ["t/8 - sign(v)", "floor(t) % 2", "sign(max(sin(t), 0))"])
def test_a_switch_that_is_exactly_at_its_jump(rate):
    scenario = equations({"v": rate}, v=0)
    run = stickslip.simulate(scenario, solver="event", check=False)
    assert not audit(scenario, run.motion, run.settings)


def test_a_coefficient_that_the_tolerance_leaves_vague_breaks_no_law(judged):
    """The rough strip is far narrower than the absolute tolerance."""
    floor = {"gap": "y", "slip": "x_dot", "friction": "0.2 + exp(-(x/1e-11 - 5)^2)"}
    block = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - 1e3*y"}
    start = {"t_end": 1e-6, "initial": {"state": {"x_dot": 5e-4}}}
    assert not judged(load(block | start | {"contacts": {"floor": floor}})).violations


@pytest.mark.parametrize("push", [1.000001, 1.0001])
def test_a_slip_that_is_tiny_beside_its_forces(judged, push):
    def pushed(force):
        return equations({"x": "v", "v": f"{force}*sin(t) - sign(v)"}, 3, x=0, v=0)

    settings = {"solver": "event", "rtol": None, "atol": None}
    assert not judged(pushed(push), **settings).violations
    assert judged(pushed(push), pushed(2 * push - 1), **settings).violations
    (omitted,) = judged(pushed(push), pushed(0.9), **settings).violations
    assert omitted.time == pytest.approx(np.pi / 2, abs=np.sqrt(2 * (push - 1)))


def test_a_state_that_underflows_breaks_no_law(judged):
    settings = {"solver": "event", "rtol": None, "atol": None}
    decay = {"x": "1 - x", "y": "-3*x*y"}
    assert not judged(equations(decay, 20, x=1, y=1e-292), **settings).violations
    slower = equations(decay | {"y": "-2*x*y"}, 20, x=1, y=1e-270)
    assert judged(equations(decay, 20, x=1, y=1e-270), slower, **settings).violations


def test_a_slip_that_counts_as_none_may_have_any_friction_within_its_cone(judged):
    def on_belt(speed):
        belt = {"load": 10, "slip": f"x_dot - {speed}", "friction": 0.3}
        tables = {"coordinates": ["x"], "lagrangian": "x_dot^2/2 + x", "contacts": {"belt": belt}}
        return load({"t_end": 1, "initial": {"state": {"x_dot": -1}}, **tables})

    settings = {"solver": "event", "rtol": None, "atol": None}
    assert not judged(on_belt(1e-6), on_belt(0), **settings).violations
    assert judged(on_belt(0.1), on_belt(0), **settings).violations


def test_the_last_impacts_of_a_settling_contact_need_no_restitution(judged):
    def stacked(restitution):
        contacts = {
            "rub": {"load": 10, "slip": "x_dot - y_dot", "friction": 0.5},
            "ground": {"load": 10, "slip": "y_dot - 0.2*cos(100*t)", "friction": 0.2},
            "stop": {"gap": "x", "restitution": restitution},
        }
        tables = {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2"}
        start = {"state": {"x": 0.01, "y_dot": -0.5}}
        return load({"t_end": 1, "contacts": contacts, "initial": start, **tables})

    settings = {"solver": "event", "rtol": None, "atol": None}
    assert not judged(stacked(0.4), **settings).violations
    assert judged(stacked(0.5), stacked(0.4), **settings).violations[0].law == "restitution"
