"""Impacts and slips that are far slower than the other speeds of a run."""

import numpy as np
import pytest

import stickslip

G = 9.81


def end(tables):
    return stickslip.simulate(stickslip.load(tables), solver="event").summary()["state"]


@pytest.mark.parametrize("g", [0, G, 100 * G])
def test_a_common_fall_changes_no_rebound(g):
    pair = {
        "a": {"position": [0, 0], "velocity": [1e-3, 0], "radius": 0.1},
        "b": {"position": [0.201, 0], "radius": 0.1},
    }
    tables = {"model": "particles", "t_end": 2, "particles": pair}
    state = end(tables | {"parameters": {"g": g, "e_particle": 0.8}})
    assert (state["a.vx"], state["b.vx"]) == pytest.approx((1e-4, 9e-4), rel=1e-6)


def test_a_bouncing_ball_rebounds_from_a_wall_that_it_drifts_into():
    ball = {"position": [0.103, 1], "velocity": [-1e-3, 0], "radius": 0.1}
    walls = {"floor": {"normal": [0, 1]}, "side": {"normal": [1, 0]}}
    tables = {"model": "particles", "t_end": 4, "particles": {"a": ball}, "walls": walls}
    assert end(tables | {"parameters": {"e_wall": 1}})["a.vx"] == pytest.approx(1e-3)


def test_a_slow_impact_after_a_fast_one_rebounds():
    tables = {"t_end": 1200, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    tables |= {"contacts": {"wall": {"gap": "x", "restitution": 1}}}
    tables |= {"timed": [{"at": 1, "reset": {"x": 1e-3, "x_dot": -1e-6}}]}
    state = end(tables | {"initial": {"state": {"x": 1, "x_dot": -100}}})
    assert state["x_dot"] == pytest.approx(1e-6)


@pytest.mark.parametrize("plane", [[], [0]])
@pytest.mark.parametrize("speed", [1e-6, 1e-8])
def test_a_creep_that_a_force_sustains_goes_on(plane, speed):
    def along(x, up):
        return [x, *plane, up]

    body = {"position": along(0, 0.1), "velocity": along(speed, 0), "force": along(0.3 * G, 0)}
    tables = {"model": "particles", "t_end": 10, "particles": {"a": body | {"radius": 0.1}}}
    state = end(tables | {"walls": {"floor": {"normal": along(0, 1), "friction": 0.3}}})
    assert np.isclose(state["a.x"], 10 * speed, rtol=1e-5, atol=0)


def test_a_play_that_the_coordinates_no_longer_resolve_is_named():
    stops = {"ahead": {"gap": "y - x"}, "behind": {"gap": "x - y + 1e-4"}}
    tables = {"t_end": 200, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2"}
    tables |= {"contacts": {name: stop | {"restitution": 1} for name, stop in stops.items()}}
    with pytest.warns(stickslip.StickslipWarning, match="counts as closed"):
        end(tables | {"initial": {"state": {"y": 5e-5, "x_dot": 3000.001, "y_dot": 3000}}})


@pytest.mark.filterwarnings("error")
def test_a_load_that_returns_finds_the_block_at_rest():
    pad = {"load": "sin(t)", "slip": "x_dot", "friction": 1}
    tables = {"t_end": 10, "coordinates": ["x"], "lagrangian": "x_dot^2/2"}
    state = end(tables | {"contacts": {"pad": pad}, "initial": {"state": {"x_dot": 1}}})
    assert state["x"] == pytest.approx(1)


def test_a_block_that_is_dragged_slowly_follows_a_tractrix():
    tables = {"t_end": 2e4, "coordinates": ["x", "y"]}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2)/2 - 50*((x - 1e-6*t)^2 + (y - 0.005)^2)"}
    tables |= {"contacts": {"pad": {"load": 1, "slip": ["x_dot", "y_dot"], "friction": 1}}}
    scenario = stickslip.load(tables | {"forces": {"x": "-20*x_dot", "y": "-20*y_dot"}})
    state = stickslip.simulate(scenario, solver="event", check=False).summary()["state"]
    lag = 0.01 / np.cosh(2 - np.sqrt(0.75) + np.arccosh(2))
    assert state["y"] == pytest.approx(0.005 - lag, rel=1e-4)  # the damper lengthens the spring


@pytest.mark.parametrize("speed", [1e-7, 1e-9])
def test_a_block_that_a_slow_belt_carries_is_not_at_rest(speed):
    belt = {"load": 1, "slip": f"x_dot - {speed}", "friction": 0.6, "static_friction": 1}
    tables = {"t_end": 3.3 / speed, "coordinates": ["x"], "lagrangian": "x_dot^2/2 - x^2/2"}
    scenario = stickslip.load(tables | {"contacts": {"belt": belt}}, {"x_dot": speed})
    state = stickslip.simulate(scenario, solver="event", check=False).summary()["state"]
    assert (state["x"], state["x_dot"] / speed) == pytest.approx((0.9, 1), rel=1e-5)


def test_a_starting_gap_that_is_lost_beside_its_coordinates_is_told():
    def dropped(height):
        tables = {"t_end": 1, "coordinates": ["y"], "lagrangian": "y_dot^2/2 - 10*y"}
        tables |= {"contacts": {"floor": {"gap": "y - 2e7/3"}}, "initial": {"state": {"y": height}}}
        return stickslip.simulate(stickslip.load(tables), solver="event", check=False)

    assert not dropped(6666666.67).summary()["warnings"]
    for height in (6666666.671, 2e7 / 3 + 0.005):
        with pytest.warns(stickslip.StickslipWarning, match="counts as closed"):
            dropped(height)


def test_the_time_of_rest_has_its_derivative_however_slow_the_last_bounce():
    tables = {"t_end": 50, "coordinates": ["y"], "lagrangian": "y_dot^2/2 - 2*y"}
    tables |= {"contacts": {"floor": {"gap": "y", "restitution": "e"}}, "parameters": {"e": 0.5}}
    ball = stickslip.load(tables | {"initial": {"state": {"y": 1}}})
    e = np.arange(1, 160) / 200
    ends = stickslip.simulate_many(ball, {"e": e}, wrt=["e"], check=False)
    assert ends.gradient.sel(output="t").values[:, 0] == pytest.approx(2 / (1 - e) ** 2, rel=1e-4)


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize("newton", [1e-9, 1e-12, 1e-18])
def test_friction_may_be_a_tiny_force_under_a_unit_load(newton, solver):
    tables = {"t_end": 3, "coordinates": ["x"], "lagrangian": "F*(x_dot^2/2 + t*x)"}
    tables |= {"contacts": {"tip": {"load": 1, "slip": "x_dot", "friction": "F"}}}
    run = stickslip.simulate(stickslip.load(tables | {"parameters": {"F": newton}}), solver=solver)
    assert run.summary()["state"]["x"] == pytest.approx(4 / 3)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_friction_that_decays_gives_way_to_a_tiny_force(solver):
    tables = {"t_end": 60, "coordinates": ["x"], "lagrangian": "x_dot^2/2 + exp(-30)*x"}
    tables |= {"contacts": {"tip": {"load": 1, "slip": "x_dot", "friction": "exp(-t)"}}}
    run = stickslip.simulate(stickslip.load(tables), solver=solver)
    assert run.summary()["state"]["x"] / np.exp(-30) == pytest.approx(421)


def test_a_stack_follows_a_belt_whose_speed_is_at_first_only_rounding_error():
    tables = {"t_end": 2, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2"}
    belt = {"load": "20*L", "slip": "x_dot - L*(1 - tanh(30*(t - 1))^2)/30", "friction": 1}
    top = {"load": "10*L", "slip": "y_dot - x_dot", "friction": 1}
    stack = stickslip.load(
        tables | {"contacts": {"belt": belt, "top": top}, "parameters": {"L": 1}}
    )
    lengths = np.geomspace(1e-9, 1e9, 12)
    ends = stickslip.simulate_many(stack, {"L": lengths}, max_steps=2000, check=False)
    assert ends.y.values / lengths == pytest.approx(2 / 900)


def pad(t_end, force, slip="x_dot", start=0, **law):
    tables = {"t_end": t_end, "coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2"}
    tables |= {"forces": {"x": force}, "initial": {"state": {"x_dot": start}}}
    return tables | {"contacts": {"pad": {"load": 1, "slip": slip} | law}}


def travel(tables, solver):
    summary = stickslip.simulate(stickslip.load(tables), solver=solver).summary()
    assert not summary["warnings"]
    return summary["state"]["x"]


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize("dip", [1e3, 1e5])
def test_a_breakaway_is_found_however_much_greater_the_limit_once_was(dip, solver):
    tables = pad(dip + 3, 1, friction=0.5, static_friction=f"0.99 + (t - {dip})^2")
    assert travel(tables, solver) == pytest.approx(3.1**2 / 4)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_slow_kick_after_a_fast_slide_is_kept(solver):
    tables = pad(1 + 1e8, 0, start=1, friction="2 if t < 0.9 else 1e-17")
    tables["timed"] = [{"name": "kick", "at": 1, "reset": {"x_dot": 1e-8}}]
    assert travel(tables, solver) == pytest.approx(0.25 + 0.95)


def test_friction_in_a_plane_may_fade_until_it_underflows():
    tables = pad(10, "exp(-100*t)/2", ["x_dot", "y_dot"], load="exp(-100*t)", friction=1)
    assert travel(tables, "event") == 0


HERTZ = "max(t - 1, 0)^1.5"
ALARM = pytest.mark.xfail(reason="a creep of 1e-57 is the whole motion, and has a warning")


@pytest.mark.parametrize("slip", ["x_dot", ["x_dot", "y_dot"]])
@pytest.mark.parametrize(
    ("onset", "solver"),
    [
        ("t", None),
        ("1 - cos(t)", None),
        (HERTZ, "event"),
        (HERTZ, None),
        pytest.param("t", "rk45", marks=ALARM),
    ],
)
def test_static_friction_holds_a_push_that_grows_from_zero_with_the_load(onset, slip, solver):
    tables = pad(2, f"0.4*({onset})", slip, load=onset, friction=0.3, static_friction=0.5)
    assert travel(tables, solver) == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize("onset", ["sqrt(t)", "1 - cos(t)"])
def test_so_it_does_where_the_load_is_solved_for(onset):
    floor = {"point": ["x", "y"], "friction": 0.3, "static_friction": 0.5}
    forces = {"x": f"0.4*({onset})", "y": f"-abs({onset})"}
    tables = pad(8, 0) | {"contacts": {"floor": floor}, "forces": forces}
    assert travel(tables, "event") == pytest.approx(0, abs=1e-15)


def test_a_breakaway_is_found_under_a_load_whose_series_overflows():
    slid = (3**4 - 1) / 12 - (3**3.5 - 1) / 8.75 + 2 * (1 / 2.5 - 1 / 3)
    assert travel(pad(3, "t^2", load="t^1.5", friction=1), "event") == pytest.approx(slid)


@pytest.mark.parametrize("t_end", [10, 1e4])
def test_a_push_that_leaves_a_root_is_felt_however_late_the_end(t_end):
    push = stickslip.from_equations({"x": "t^1.5*exp(-t)"}, {"x": 0}, t_end=10 * t_end)
    assert stickslip.simulate(push, solver="event").summary()["state"]["x"] == pytest.approx(
        0.75 * np.sqrt(np.pi)
    )


@pytest.mark.parametrize("by_sign", [0, 1])
def test_a_breakaway_is_passed_when_the_clock_counts_from_1970(by_sign):
    push = f"t - 1.7e9 - {by_sign}*sign(x_dot)/2"
    tables = pad(1.7e9 + 3, push, friction=(1 - by_sign) / 2) | {"t_start": 1.7e9}
    tables |= {"solver": {"max_steps": 2000}}
    assert travel(tables, "event") == pytest.approx(2.5**3 / 6)


@pytest.mark.parametrize("slip", ["x_dot", ["x_dot", "y_dot"]])
def test_a_breakaway_is_on_time_after_a_loading_of_thirty_years(slip):
    tables = pad(1e9 + 1, "1e-9*t - x", slip, friction=0.5, static_friction=1)
    assert travel(tables, "event") == pytest.approx((1 - np.cos(1)) / 2, rel=1e-6)


def test_a_weight_lifts_off_under_a_force_that_barely_exceeds_it():
    lift = {"y": "(1 + 1e-6)*(1 - exp(-t)) - 1"}
    tables = pad(50, 0) | {"contacts": {"floor": {"gap": "y"}}, "forces": lift}
    end = stickslip.simulate(stickslip.load(tables), solver="event", max_steps=2000).summary()
    assert end["state"]["y_dot"] == pytest.approx(1e-6 * (49 - np.log(1e6 + 1)))


JAMS = pytest.mark.xfail(raises=stickslip.SolverError, reason="friction is 1e12 times the inertia")


@pytest.mark.parametrize("rate", [1e-2, pytest.param(1e-5, marks=JAMS)])
def test_a_cam_pushes_a_block_however_slowly(rate):
    tables = pad(4 / rate, 0, friction=5, static_friction=6)
    tables["contacts"]["cam"] = {"gap": f"x - 0.01*(1 - cos({rate}*t))"}
    assert travel(tables, "event") == pytest.approx(0.02)


def test_a_block_on_a_slowly_drawn_string_follows_the_tractrix():
    tables = pad(100, 0, ["x_dot", "y_dot"], friction=5) | {"initial": {"state": {"y": 1}}}
    tables["contacts"]["string"] = {"gap": "1 - hypot(x - t/100, y)"}
    assert travel(tables, "event") == pytest.approx(1 - np.tanh(1), rel=1e-4)


def test_bounces_on_a_shaken_table_do_not_depend_on_the_unit_of_time():
    def bounces(second):
        tables = pad(0.1 * second, 0) | {"forces": {"y": f"-100/{second}^2"}}
        tables |= {
            "contacts": {"table": {"gap": f"y + 0.01 - sin(7*t/{second})/9", "restitution": 0.5}}
        }
        run = stickslip.simulate(stickslip.load(tables), solver="event", check=False)
        return run.events.time.values / second

    assert bounces(1e-9) == pytest.approx(bounces(1))
