"""Each wrong motion is the right one of other laws, or an edited one. The audit must name it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from stickslip import from_equations, load, simulate
from stickslip.audit import examine

G = 9.81


def block(contact, forces=None, t_end=1.0, **start):
    """A unit mass in a vertical plane, above a floor."""
    return load(
        {
            "t_end": t_end,
            "coordinates": ["x", "y"],
            "lagrangian": f"(x_dot^2 + y_dot^2)/2 - {G}*y",
            "forces": forces or {},
            "contacts": {"floor": {"point": ["x", "y"], **contact}},
            "initial": {"state": start},
        }
    )


def driven(x_force=0, y_force=0, transitions=(), t_end=1.0, **start):
    """The same states under given accelerations, and no contact."""
    flow = {"x": "x_dot", "y": "y_dot", "x_dot": x_force, "y_dot": y_force}
    return load(
        {
            "t_end": t_end,
            "initial": {"state": dict.fromkeys(flow, 0) | start},
            "modes": {"main": {"flow": flow, "transitions": list(transitions)}},
        }
    )


def bounce(guard="y", **reset):
    return [{"name": "floor_hit", "guard": guard, "direction": -1, "reset": reset}]


def first(findings, law, place):
    violation = findings.violations[0]
    assert (violation.law, violation.place) == (law, place), str(violation)
    assert place in str(violation)
    return violation


def test_a_wrong_flow(judged):
    found = first(judged(driven(y_force=-G), driven(y_force=-1.001 * G)), "motion", "y_dot")
    assert found.amount == pytest.approx(-0.001 * G)


def test_a_pulse_that_the_solver_stepped_over(judged):
    pulse = driven(x_force="exp(-((t - 0.6173)/1e-5)^2)", x_dot=1e-6)
    assert first(judged(pulse, driven(x_dot=1e-6)), "motion", "x_dot").time == pytest.approx(0.6173)


def test_a_missed_event(judged):
    ball = driven(y_force=-G, transitions=bounce(y_dot="-y_dot"), y=1)
    found = first(judged(ball, driven(y_force=-G, y=1)), "guard", "floor_hit")
    assert found.time == pytest.approx(np.sqrt(2 / G))


def test_a_missed_graze(judged):
    disc = driven(transitions=bounce("(x - 0.4321)^2 - 1e-8"), x_dot=1)
    found = first(judged(disc, driven(x_dot=1)), "guard", "floor_hit")
    assert found.time == pytest.approx(0.4321 - 1e-4)


def test_an_event_before_it_is_due(judged):
    right, early = (
        driven(y_force=-G, transitions=bounce(guard, y_dot="-y_dot"), y=1)
        for guard in ("y", "y - 0.001")
    )
    assert first(judged(right, early), "event", "floor_hit").amount == pytest.approx(0.001)


def test_a_wrong_reset(judged):
    right, soft = (
        driven(y_force=-G, transitions=bounce(y_dot=reset), y=1)
        for reset in ("-y_dot", "-0.99*y_dot")
    )
    found = first(judged(right, soft), "jump", "y_dot")
    assert found.amount == pytest.approx(-0.01 * np.sqrt(2 * G))


def test_a_state_that_jumps_between_steps(judged):
    def shifted(motion):
        coefficients = motion.pieces.coefficients.copy()
        coefficients[motion.pieces.offset[2:]] += 1e-3
        return replace(motion, pieces=replace(motion.pieces, coefficients=coefficients))

    assert first(judged(driven(x_dot=1), edit=shifted), "jump", "x").amount == pytest.approx(1e-3)


def test_an_end_that_is_not_the_motions(judged):
    findings = judged(driven(x_dot=1), edit=lambda motion: replace(motion, final=motion.final * 2))
    assert first(findings, "jump", "x").time == 1


def test_a_missed_impact(judged):
    found = first(judged(block({}, y=1), driven(y_force=-G, y=1)), "gap", "floor")
    assert found.amount < 0
    assert found.time == pytest.approx(np.sqrt(2 / G), abs=0.02)


def test_a_force_across_a_gap(judged):
    found = first(judged(block({}, y=0.01), driven(y=0.01)), "motion", "y_dot")
    assert found.amount == pytest.approx(G)


def test_a_floor_that_pulls(judged):
    found = first(judged(block({}, {"y": 2 * G}), driven()), "pull", "floor")
    assert found.amount == pytest.approx(-G)


def test_sticking_beyond_the_cone(judged):
    found = first(judged(block({"friction": 0.3}, {"x": 3.0}), driven()), "cone", "floor")
    assert found.amount == pytest.approx(3.0 - 0.3 * G)


@pytest.mark.parametrize("share", [1, 0, -0.999], ids=["along the slip", "none", "too weak"])
def test_wrong_sliding_friction(judged, share):
    laws, moved = block({"friction": 0.3}, x_dot=5), driven(share * 0.3 * G, x_dot=5)
    found = first(judged(laws, moved), "friction", "floor")
    assert found.amount == pytest.approx((1 + share) * 0.3 * G)


def test_a_wrong_restitution(judged):
    moved = driven(y_force=-G, transitions=bounce(y_dot="-0.501*y_dot"), t_end=0.6, y=1)
    found = first(judged(block({"restitution": 0.5}, y=1), moved), "restitution", "floor")
    assert found.amount == pytest.approx(0.501)


def test_an_impact_without_its_friction(judged):
    moved = driven(y_force=-G, transitions=bounce(y_dot="-y_dot"), y=1, x_dot=9)
    laws = block({"restitution": 1, "friction": 0.3}, y=1, x_dot=9)
    found = first(judged(laws, moved), "friction", "floor")
    assert found.amount == pytest.approx(0.3 * 2 * np.sqrt(2 * G))


def test_a_constraint_that_drifts(judged):
    pendulum = load(
        {
            "t_end": 0.1,
            "coordinates": ["x", "y"],
            "lagrangian": "(x_dot^2 + y_dot^2)/2",
            "constraints": {"rod": "sqrt(x^2 + y^2) - 1"},
            "initial": {"state": {"x": 1, "y_dot": 1}},
        }
    )
    assert first(judged(pendulum, driven(t_end=0.1, x=1, y_dot=1)), "gap", "rod").amount > 0


class TestMovingSurfaces:
    """What a solver computes if it watches a surface only at its own steps."""

    def test_a_slip_that_reverses_unseen(self, judged):
        table = block({"friction": 0.42, "origin": ["0.0024*sin(94*t)", 0]}, t_end=0.7, x_dot=1)
        found = first(judged(table, driven(-0.42 * G, t_end=0.7, x_dot=1)), "friction", "floor")
        assert found.time == pytest.approx(0.19505, abs=0.005)

    def test_a_table_that_moves_once(self, judged):
        table = block({"friction": 0.4, "origin": ["0.17*tanh((t - 3)/0.12)", 0]}, t_end=20)
        carried = driven("-2*0.17/0.12^2*tanh((t - 3)/0.12)/cosh((t - 3)/0.12)^2", t_end=3.5)
        assert 2.8 < first(judged(table, carried, max_step=0.05), "cone", "floor").time < 3

    def test_a_lift_off_among_a_thousand_periods(self, judged):
        shaken = block({}, {"y": "1.66*t*sin(192*t)"}, t_end=6.5)
        assert 5.93 < first(judged(shaken, driven(t_end=6.5)), "pull", "floor").time < 6.1

    def test_a_rough_strip_that_is_passed_over(self, judged):
        floor = block({"friction": "0.5 if 5 < x < 5.001 else 0"}, t_end=10, x_dot=2)
        found = first(judged(floor, driven(t_end=10, x_dot=2)), "friction", "floor")
        assert found.time == pytest.approx(2.5, abs=0.001)


class TestBuiltInModels:
    def test_balls_that_rebound_too_fast(self, judged):
        shot = load("three-cushion")
        findings = judged(shot, shot.with_values({"e_ball": 0.99}), solver="event")
        assert findings.violations[0].law == "restitution"
        assert findings.violations[0].place.startswith("ball")

    def test_balls_that_pass_through_each_other(self, judged):
        pair = load("collision")
        points = load("collision", {"particles.light.radius": 1e-3, "particles.heavy.radius": 1e-3})
        first(judged(pair, points), "gap", "particle (against heavy) of light")

    def test_a_wrong_spring(self, judged):
        rope = load("rope", {"t_end": 0.3})
        stiffer = rope.with_values({"stiffness": 1.01 * rope.parameters["stiffness"]})
        assert judged(rope, stiffer, solver="event").violations[0].law == "motion"

    def test_a_box_that_four_corners_cannot_hold(self, judged):
        """The forces are not unique here, so none of them may be lawful."""

        def pushed(friction):
            box = {"shape": "box", "size": [1, 1, 0.2], "mass": 1}
            body = {"parts": [box], "position": [0, 0, 0.1], "loads": [{"force": [3, 4, 0]}]}
            floor = {"normal": [0, 0, 1], "friction": "mu"}
            tables = {"bodies": {"box": body}, "walls": {"floor": floor}}
            return load({"model": "rigid", "t_end": 0.1, "constants": {"mu": friction}, **tables})

        held = pushed(5.01 / G)
        assert not judged(held, solver="event").violations
        first(judged(pushed(4.99 / G), held, solver="event"), "cone", "floor of box")


def test_a_short_slip_that_was_left_out(judged):
    def pushed(force):
        return block({"friction": 1 / G}, {"x": f"{force}*sin(t)"}, t_end=30)

    assert not judged(pushed(1.0003), solver="event").violations
    found = first(judged(pushed(1.0003), pushed(0.9), solver="event"), "cone", "floor")
    assert abs(np.sin(found.time)) > 1 / 1.0003


def test_a_point_of_a_record_that_was_stepped_over(judged):
    def pushed(times, forces):
        curves = {"push": (times, forces)}
        return from_equations({"v": "push(t)"}, {"v": 1}, curves=curves, t_end=1)

    times = np.linspace(0, 1, 401)
    spike, flat = pushed(times, 1.0 * (np.arange(401) == 137)), pushed([0, 1], [0, 0])
    found = first(judged(spike, flat, solver="event"), "motion", "v")
    assert found.time == pytest.approx(times[137], abs=times[1])


def test_a_thorough_audit_finds_a_jump_after_any_step():
    spring = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, t_end=1000)
    run = simulate(spring, solver="event", check=False)
    pieces, step = run.motion.pieces, 333
    coefficients = pieces.coefficients.copy()
    coefficients[pieces.offset[step] :] *= 1.001  # which is a solution too
    motion = replace(run.motion, pieces=replace(pieces, coefficients=coefficients))
    found = examine(spring, motion, run.settings, thorough=True).violations[0]
    assert (found.law, found.time) == ("jump", pieces.start[step])


@pytest.mark.parametrize(("state", "value"), [("x_dot", 5), ("x", 1e-3), ("y", 1)])
@pytest.mark.parametrize("make", [driven, partial(block, {}), partial(block, {"friction": 0.3})])
def test_a_start_that_is_lost(judged, make, state, value):
    assert judged(make(**{state: value}), make()).violations[0].time == 0
    assert judged(make().with_values({state: value}), make()).violations[0].time == 0


def test_a_start_that_a_loaded_contact_stops(judged):
    brake = {"load": 1, "slip": "x_dot", "friction": 0.3}
    tables = {"t_end": 1, "coordinates": ["x"], "lagrangian": "x_dot^2/2", "contacts": {"c": brake}}
    still = load(tables)
    assert judged(still.with_values({"x_dot": 5}), still).violations[0].time == 0


def test_an_impact_at_the_start_keeps_its_law(judged):
    right, soft = (
        block({"restitution": e, "friction": 0.2}, x_dot=5, y_dot=-2) for e in (0.8, 0.5)
    )
    assert not judged(right).violations
    assert first(judged(right, soft), "restitution", "floor").time == 0


def test_a_reset_at_the_start_keeps_its_law(judged):
    right, soft = (driven(transitions=bounce(y_dot=v), y_dot=-1) for v in ("-y_dot", "-y_dot/2"))
    assert not judged(right).violations
    assert first(judged(right, soft), "jump", "y_dot").time == 0


@pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")
def test_a_start_may_close_a_gap_of_nine_digits_and_drop_a_slow_rebound(judged):
    tables = {"t_end": 1, "coordinates": ["q"], "lagrangian": "q_dot^2/2 - q"}
    tables |= {"contacts": {"stop": {"gap": "cos(0.001) - cos(q)"}}}
    assert not judged(load(tables).with_values({"q": 0.0010005})).violations
    slow = block({"restitution": 0.9}, y_dot=-0.01).with_values({"settle_speed": 0.1})
    assert not judged(slow).violations
