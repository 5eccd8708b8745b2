"""Switches whose argument something holds at zero: a contact, or a sign on the same surface."""

import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError, SolverError, StickslipWarning

both = pytest.mark.parametrize("solver", ["event", "rk45"])


def end(tables, solver="event"):
    return stickslip.simulate(stickslip.load(tables), solver=solver).summary()["state"]


def block(t_end, start=0, **pad):
    tables = {"t_end": t_end, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    pad = {"load": 1, "slip": "x_dot", "friction": 1} | pad
    return tables | {"initial": {"state": {"x_dot": start}}, "contacts": {"pad": pad}}


def flows(t_end, flow, **start):
    return {"t_end": t_end, "modes": {"m": {"flow": flow}}, "initial": {"state": start}}


@both
def test_a_sign_is_zero_while_a_contact_holds_its_speed(solver):
    clocks = {"a": "sign(x_dot)", "b": "1 if x_dot > 0 else 0", "c": "1 if x_dot == 0 else 0"}
    state = end(block(3, start=1) | {"flow": clocks}, solver)
    assert [state[name] for name in clocks] == pytest.approx([1, 1, 2])


@both
def test_a_body_on_a_shaken_floor_is_never_above_it(solver):
    tables = {"t_end": 3, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - 9*y"}
    tables |= {"forces": {"x": "1 if y > sin(t)/10 else 0"}, "initial": {"state": {"y_dot": 0.1}}}
    tables |= {"contacts": {"floor": {"point": ["x", "y"], "origin": [0, "sin(t)/10"]}}}
    assert end(tables, solver)["x_dot"] == 0


@both
@pytest.mark.parametrize(("step", "start"), [("ceiling(x_dot)", 1), ("floor(x_dot)", -1)])
def test_a_step_has_its_own_value_while_a_contact_holds_it_there(solver, step, start):
    assert end(block(3, start) | {"flow": {"w": step}}, solver)["w"] == pytest.approx(start)


@both
@pytest.mark.parametrize("key", ["load", "friction"])
def test_a_contact_reads_the_holding_value_of_a_sign(solver, key):
    tables = block(3, **{key: "1 + sign(u)"}) | {"forces": {"x": "t"}}
    assert end(tables | {"flow": {"u": "0.5 - sign(u)"}}, solver)["x_dot"] == pytest.approx(1.125)


@pytest.mark.xfail(raises=SolverError, strict=True, reason="signs are no rows of the cone problem")
@pytest.mark.slow
def test_a_sign_and_a_contact_in_a_plane_share_a_load():
    tables = block(3, slip=["x_dot", "y_dot"]) | {"coordinates": ["x", "y"]}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2)/2 + 1.5*x + t*y"}
    scenario = stickslip.load(tables | {"forces": {"x": "-2*sign(x_dot)"}})
    run = stickslip.simulate(scenario, solver="event", check=False)
    assert run.summary()["state"]["y"] == pytest.approx(4 / 3)


def test_a_sign_beside_a_contact_adds_its_friction():
    tables = block(6, start=1) | {"forces": {"x": "t/2 - sign(x_dot)"}}
    assert end(tables)["x_dot"] == pytest.approx(1)  # it is stuck from t = 0.54 to t = 4


@both
@pytest.mark.parametrize("spelling", ["v - r*w", "v/w - 1", "abs(v) - abs(w)", "(v - w)/max(v, w)"])
def test_surfaces_that_coincide_in_a_run_slide_and_let_go_as_one(solver, spelling):
    flow = {"v": "t/2 - sign(v - w)", "w": f"sign({spelling})"}
    state = end(flows(6, flow, v=2, w=1) | {"parameters": {"r": 1}}, solver)
    assert (state["v"], state["w"]) == pytest.approx((6.5, 5.5))


def test_surfaces_that_do_not_coincide_stay_apart():
    flow = {"v": "0.5 - sign(v)", "w": "sign(v - r)"}
    assert end(flows(2, flow, v=0, w=0) | {"parameters": {"r": 1e-9}})["w"] == pytest.approx(-2)


@both
def test_a_function_of_a_stuck_sign_takes_its_holding_value(solver):
    flow = {"v": "t - 1 - 2*sign(v)", "wear": "abs(2*sign(v))", "square": "sign(v)^2"}
    tables = flows(2, flow, v=0, wear=0, square=0, read=0)
    tables |= {"timed": [{"name": "look", "at": 0.5, "reset": {"read": "abs(sign(v))"}}]}
    state = end(tables, solver)
    assert [state[name] for name in ("wear", "square", "read")] == pytest.approx([1, 1 / 6, 0.25])


def test_a_sign_that_sticks_within_another_is_named():
    with pytest.warns(StickslipWarning, match="a sign sticks within"):
        end(flows(1, {"x": "-sign(x + sign(y)/2)", "y": "0.25 - sign(y)"}, x=0, y=0))


@pytest.mark.parametrize(
    ("pad", "force", "time"),
    [
        ({"friction": "1 if x_dot == 0 else 0.5"}, "t", 1),
        ({"friction": "0.5 if abs(x_dot) > 0 else 1"}, "-t", 1),
        ({"load": "0.5 + sign(x_dot)/4"}, "-t", 0.25),
        ({"load": "0.5 + sign(x_dot)/4"}, "t", 0.75),
    ],
)
def test_the_limit_at_rest_is_that_of_the_branch_that_applies(pad, force, time):
    run = stickslip.simulate(stickslip.load(block(2, **pad) | {"forces": {"x": force}}))
    assert [event["t"] for event in run.summary()["events"]] == pytest.approx([time])


@pytest.mark.parametrize(("push", "drift", "speed"), [("cos(t)/2", 0, 0), (0, 0.3, -0.3)])
def test_the_super_twisting_controller_rejects_a_disturbance(push, drift, speed):
    flow = {"x": f"v + {drift} - 1.5*sqrt(abs(x))*sign(x)", "v": f"{push} - 1.1*sign(x)"}
    state = end(flows(20, flow, x=1, v=0))
    assert (state["x"], state["v"]) == pytest.approx((0, speed), abs=1e-12)


def test_a_momentum_that_jumps_is_refused():
    tables = {"t_end": 2, "coordinates": ["x"], "initial": {"state": {"x_dot": 1}}}
    with pytest.raises(ScenarioError, match="momentum of x_dot jumps"):
        end(tables | {"lagrangian": "x_dot^2/2 + abs(x_dot)/4 - x"})
    smooth = end(tables | {"lagrangian": "x_dot^2/2 + x_dot^2*abs(x_dot)/3 - x/2"})
    assert smooth["x_dot"] == pytest.approx((np.sqrt(5) - 1) / 2)


@pytest.mark.parametrize("force", ["0.9", "1.2*sin(0.4*t) - x", "1.5*sin(2*t) + 0.2"])
@pytest.mark.parametrize(("static", "kinetic", "other"), [(0.5, 0.25, 0.5), (0.2, 0.1, 0.7)])
def test_a_sign_beside_a_contact_moves_a_block_as_a_second_contact_does(
    force, static, kinetic, other
):
    one = block(9, friction=kinetic, static_friction=static)
    two = one["contacts"] | {"second": {"load": 1, "slip": "x_dot", "friction": other}}
    expected = end(one | {"forces": {"x": force}, "contacts": two})
    assert end(one | {"forces": {"x": f"{force} - {other}*sign(x_dot)"}}) == pytest.approx(expected)


def test_a_branch_for_rest_holds_from_the_start():
    flow = {"x": "v", "v": "0.9 - (1 if v == 0 else 0.75)*sign(v)"}
    assert end(flows(3, flow, x=0, v=0))["x"] == pytest.approx(0, abs=1e-14)


SLIP = "x_dot - 0.3*sin(t)"
LOOKS = {"at": 1.1, "every": 0.1}


@both
@pytest.mark.parametrize(
    "look",
    [
        {"reset": {"w": f"w + abs(sign({SLIP}))"}},
        {"condition": f"{SLIP} != 0", "reset": {"w": "w + 1"}},
        {"condition": "2*x_dot > 0.6*sin(t)", "reset": {"w": "w + 1"}},
    ],
)
def test_events_find_no_slip_in_a_block_that_sticks_to_a_shaker(solver, look):
    tables = block(3, start=1, slip=SLIP) | {"flow": {"w": "0"}, "timed": [LOOKS | look]}
    assert end(tables, solver)["w"] == 0


@both
def test_a_quantity_finds_no_slip_in_a_block_that_sticks_to_a_shaker(solver):
    tables = block(3, start=1, slip=SLIP) | {"quantities": {"way": f"sign({SLIP})"}}
    run = stickslip.simulate(stickslip.load(tables), solver=solver)
    (stick,) = run.summary()["events"]
    way = run.quantities.way
    assert set(way[way.time < stick["t"]].values) == {1}
    assert set(way[way.time > stick["t"]].values) == {0}


@both
@pytest.mark.parametrize(("test", "count"), [(">", 0), ("<", 0), ("==", 19), (">=", 19)])
def test_a_condition_finds_no_slip_while_a_sign_sticks(solver, test, count):
    tables = flows(2.95, {"v": "-sign(v - 0.3*sin(t))", "w": "0"}, v=1, w=0)
    look = {"condition": f"v {test} 0.3*sin(t)", "reset": {"w": "w + 1"}}
    assert end(tables | {"timed": [LOOKS | look]}, solver)["w"] == count


@pytest.mark.parametrize(("root", "jump"), [(1.5, 1.1), (2, 1.5), (3, 4)])
def test_levants_differentiator_finds_the_rate_of_a_signal(root, jump):
    miss = "x - sin(t)"
    flow = {"x": f"v - {root}*sqrt(abs({miss}))*sign({miss})", "v": f"-{jump}*sign({miss})"}
    state = end(flows(20, flow, x=1, v=0))
    assert (state["x"], state["v"]) == pytest.approx((np.sin(20), np.cos(20)), abs=1e-12)


@pytest.mark.parametrize("wave", ["asin(sin(3*t))", "pi/2 - acos(sin(3*t))"])
def test_a_slip_follows_a_triangle_wave_that_has_no_switch(wave):
    folded = "abs((3*t + 3*pi/2) % (2*pi) - pi) - pi/2"
    expected = end(flows(5.3, {"x": "v", "v": f"-sign(v - ({folded}))"}, x=0, v=0))
    scenario = stickslip.load(block(5.3, slip=f"x_dot - ({wave})"))
    state = stickslip.simulate(scenario, solver="event", check=False).summary()["state"]
    assert (state["x"], state["x_dot"]) == pytest.approx((expected["x"], expected["v"]), abs=1e-9)


@pytest.mark.parametrize("max_step", [10.68, 7.3, 3.1])
@pytest.mark.parametrize("start", [1.05, 1.13, 0.97])
def test_a_guard_does_not_fire_on_the_rounding_errors_of_a_stuck_speed(start, max_step):
    tables = flows(60, {"x": "v", "v": "-x - 0.1*sign(v)"}, x=start, v=0)
    tables["modes"]["m"]["transitions"] = [{"name": "turn", "guard": "v", "direction": 0}]
    settings = {"solver": "event", "rtol": 1.25e-16, "max_step": max_step, "check": False}
    events = stickslip.simulate(stickslip.load(tables), **settings).summary()["events"]
    swings = np.arange(1, np.ceil((start - 0.1) / 0.2) + 1)
    assert [event["t"] for event in events] == pytest.approx(np.pi * swings)
