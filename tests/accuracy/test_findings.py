"""Every finding of compare and converge, held to the stored data."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stickslip
from stickslip import Multistep, Tableau, Transition, from_equations
from stickslip.experiments.accuracy.reference import reference_for
from stickslip.solvers.methods.fixed.tableau import radau_iia
from stickslip.solvers.solve import solve
from stickslip.views.accuracy.tables import quickest_runs
from stickslip.views.converge import sections
from stickslip.views.sections import amount

SOLVERS = ["euler", "heun", "verlet", "rk4", "rk23", "dop853", "event"]
UNITS = {"q": "rad", "w": "rad/s"}

randomly = settings(
    derandomize=True,
    max_examples=4,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
studies = given(
    solvers=st.lists(st.sampled_from(SOLVERS), min_size=2, max_size=4, unique=True),
    k=st.floats(0.5, 40),
    step=st.sampled_from([0.05, 0.2, 0.7]),
    error=st.sampled_from(["steps", "final", "dense"]),
)


@pytest.fixture(scope="module")
def swing():
    wall = Transition("wall", "q + 0.3", -1, reset={"w": "-0.9*w"})
    flow, start = {"q": "w", "w": "-k*sin(q)"}, {"q": 1, "w": 0}
    options = {"parameters": {"k": 1}, "transitions": [wall], "units": UNITS, "t_end": 3}
    return from_equations(flow, start, **options)


def check_error(study, clause):
    """It is the largest error of its run, and is given with its own state and unit."""
    error, state = clause.facts["error"], clause.facts["state"]
    by_state = study["states"]["error"].sel(error.at)
    assert error.value == by_state.max() == by_state.sel(state=state)
    assert error.unit == UNITS[state]


def check_quickest(study, finding):
    """No run is both quicker and as accurate as one that is named, and none is more accurate."""
    runs, least = study["runs"], study["reference"].attrs["error"]
    errors = runs["error"].clip(least)
    for stage in (finding.facts["first"], *finding.facts["finer"]):
        check_error(study, stage.facts["error"])
        at = stage.facts["seconds"].at
        assert stage.facts["solver"] == runs["solver"].sel(at)
        assert not ((runs["seconds"] < runs["seconds"].sel(at)) & (errors <= errors.sel(at))).any()
    assert errors.sel(at) == errors.min()


@randomly
@studies
def test_a_comparison_says_what_its_data_say(swing, grounded, solvers, k, step, error):
    study = stickslip.compare(
        swing.with_values({"k": k}), solvers, step=step, rtol=1e-4, error=error
    )
    found, runs = grounded(study), study["runs"].to_dataset().to_dataframe()
    ok = runs["status"] == "ok"
    clauses = found["error"][0].facts["errors"]
    assert [c.facts["solver"] for c in clauses] == list(runs[ok].sort_values("error").index)
    for clause in clauses:
        check_error(study, clause.facts["error"])
    check_quickest(study, found["quickest"][0])
    for topic, chosen in (("lost", ~ok), ("other events", ok & ~runs["sequence_agrees"])):
        assert [each.facts["solver"] for each in found.get(topic, [])] == list(runs.index[chosen])


@randomly
@studies
def test_a_convergence_study_says_what_its_data_say(swing, grounded, solvers, k, step, error):
    ladders = {"step": step / 2 ** np.arange(4), "rtol": [1e-2, 1e-4, 1e-6]}
    study = stickslip.converge(swing.with_values({"k": k}), solvers, error=error, **ladders)
    found, runs = grounded(study), study["runs"].to_dataset().to_dataframe()
    for finding in found["order"]:
        own = runs[(runs["solver"] == finding.facts["solver"]) & runs["fitted"]]
        assert own["sequence_agrees"].all()
        if "observed" in finding.facts:
            sizes = own["step"].fillna(own["mean_step"])
            slope = np.polyfit(np.log(sizes), np.log(own["error"]), 1)[0]
            assert finding.numbers[0].value == pytest.approx(slope)
            miss = slope - finding.facts["theory"].value
            assert abs(miss) <= 0.1 if "predicts" in finding else (miss < 0) == ("below" in finding)
    check_quickest(study, found["quickest"][0])
    strays = ((runs["status"] == "ok") & ~runs["sequence_agrees"]).sum()
    assert sum(each.facts["some"].value for each in found.get("other events", [])) == strays


def test_a_run_with_other_events_stays_out_of_the_fit_and_is_said_to(swing, grounded):
    """Euler's method gains energy, and so at long steps reaches a wall that the motion does not."""
    study = stickslip.converge(
        swing.with_values({"q": 0.26}), "euler", step=0.4 / 2 ** np.arange(7)
    )
    runs = study["runs"]
    assert runs["event_count"].values.tolist() == [1, 1, 0, 0, 0, 0, 0]
    assert not runs["fitted"][:2].any()
    assert grounded(study)["other events"][0].startswith("2 of the 7 runs had other events")
    coarse = stickslip.converge(swing.with_values({"q": 0.26}), "euler", step=[0.4, 0.2])
    assert coarse["orders"]["verdict"].item() == "other events"


def test_order_reduction_is_measured_at_the_steps_and_explained(grounded):
    """Prothero and Robinson (1974). Hairer and Wanner, IV.15, give the orders."""
    stiff = from_equations({"y": "-1e6*(y - cos(t)) - sin(t)"}, {"y": 1}, t_end=2)
    methods = ["implicit-euler", Tableau([[1 / 2]], [1], name="midpoint"), radau_iia(2)]
    study = stickslip.converge(stiff, methods, step=0.25 / 2 ** np.arange(4), max_steps=20_000)
    assert study["orders"]["order"].values == pytest.approx([1, 2, 2], abs=0.1)
    *kept, reduced = grounded(study)["order"]
    assert not any("cause" in each.facts for each in kept)
    assert reduced.facts["cause"].topic == "stiffness"


def test_an_order_lost_at_events_is_not_put_down_to_stiffness(grounded):
    wall = stickslip.problem_set("hybrid")["wall"]
    (finding,) = grounded(stickslip.converge(wall, "radau", rtol=[1e-4, 1e-6, 1e-8]))["order"]
    assert finding.facts["cause"].topic == "interpolant"


def test_the_reference_of_a_stiff_flow_has_an_implicit_check_and_keeps_the_budget():
    stiff = from_equations({"y": "-1e5*(y - cos(t)) - sin(t)"}, {"y": 1}, t_end=1)
    facts = stickslip.compare(stiff, "bdf", rtol=1e-4)["reference"].attrs
    assert "lsoda" in facts["description"]
    assert facts["error"] < 1e-11
    with pytest.raises(stickslip.SolverError, match="max_seconds"):
        stickslip.compare(replace(stiff, t_end=1e6), "bdf", max_seconds=1e-3)


def test_no_explicit_check_is_tried_on_a_stiff_flow():
    """It is mild enough for `dop853` to reach the end, at the edge of its stability."""
    stiff = from_equations({"y": "-1e4*(y - cos(t)) - sin(t)"}, {"y": 1}, t_end=1)
    reference = reference_for(stiff)
    assert reference.check.settings.solver == "lsoda"
    assert abs(reference.states[:, 0] - np.cos(reference.times)).max() < 1e-12


def test_a_stiff_run_that_must_check_itself_does_not_understate_its_error(monkeypatch):
    def without_lsoda(scenario, settings):
        if settings.solver == "lsoda":
            raise stickslip.SolverError("it gives up")
        return solve(scenario, settings)

    monkeypatch.setattr("stickslip.experiments.accuracy.reference.solve", without_lsoda)
    stiff = from_equations({"y": "-1e4*(y - cos(t)) - sin(t)"}, {"y": 1}, t_end=10)
    reference = reference_for(stiff)
    error = abs(reference.states[:, 0] - np.cos(reference.times)).max()
    assert error < reference.error / 10 < 1e-10


@pytest.mark.parametrize("rate", [1, 1e5])
def test_the_reference_of_small_states_is_as_good(rate):
    flow = {"y": "-rate*(y - 1e-18*cos(t)) - 1e-18*sin(t)"}
    reference = reference_for(
        from_equations(flow, {"y": 1e-18}, parameters={"rate": rate}, t_end=3)
    )
    assert abs(1e18 * reference.states[:, 0] - np.cos(reference.times)).max() < 1e-12
    assert 1e18 * reference.error < 1e-11


def test_events_that_are_not_located_are_named_as_the_cause(swing, grounded):
    late = {"events": "step-end", "step": [0.1, 0.02, 0.004], "rtol": [1e-4, 1e-6]}
    found = grounded(stickslip.converge(swing, "rk4,rk45", **late))
    assert found["order"][0].facts["cause"].topic == "step-end"
    assert found["step-end"][0].facts["solvers"] == ["rk4"]
    found = grounded(stickslip.compare({"a": swing}, "rk4,event", events="step-end", step=0.1))
    assert found["step-end"][0].facts["solvers"] == ["rk4"]
    assert found["reference"][-1].facts["itself"] == ["event"]


@pytest.mark.parametrize("end", [3, -3])
def test_the_midpoint_rule_keeps_a_quadratic_invariant_at_its_steps(end):
    energy = {"energy": "x^2 + v^2"}
    spring = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, invariants=energy, t_end=end)
    study = stickslip.converge(spring, [Tableau([[0.5]], [1]), "euler"], step=[0.5, 0.25])
    euler = [(1 + step**2) ** (3 / step) - 1 for step in (0.5, 0.25)]
    assert study["runs"]["drift"].values.ravel() == pytest.approx([0, 0, *euler], abs=1e-11)


def test_a_method_that_is_not_zero_stable_is_said_to_be(swing, grounded):
    """Dahlquist's explicit two-step method of order 3 has the root -5."""
    study = stickslip.converge(swing, [Multistep([-5, 4, 1], [2, 4, 0])], step=[0.1, 0.05])
    assert study["orders"]["theory"].item() == 3
    assert grounded(study)["unstable"][0].facts["growth"].value == pytest.approx(5)


@pytest.mark.parametrize(
    ("alpha", "beta", "count"),
    [
        ([-1, -1, 1, 1], [0, 4, 0, 0], 2),
        ([-1, -2, 0, 2, 1], [0, 0, 8, 0, 0], 3),
        ([-1, 1, -2, 2, -1, 1], [0, 0, 4, 0, 0, 0], 2),
        ([-1, 0, 1], [0, 2, 0], 1),
        ([-1 / 4, 5 / 4, -2, 1], [0, 0, 1 / 4, 0], 1),
    ],
)
def test_a_multiple_root_on_the_unit_circle_is_unstable(grounded, alpha, beta, count):
    """The roots beside 1 are -1 twice, -1 three times, i and -i twice, -1 once, and 1/2 twice."""
    decay = from_equations({"x": "-x"}, {"x": 1}, t_end=1)
    found = grounded(stickslip.converge(decay, [Multistep(alpha, beta)], step=[0.1, 0.05]))
    counts = [each.facts["count"].value for each in found.get("unstable", ())]
    assert counts == [count] * (count > 1)


def test_a_slowly_unstable_method_is_not_said_to_converge(grounded):
    spring = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, t_end=1)
    bdf7 = Multistep([-60, 490, -1764, 3675, -4900, 4410, -2940, 1089], [0] * 7 + [420])
    found = grounded(stickslip.converge(spring, [bdf7], step=[0.1, 0.05]))
    assert "no settled order" in found["order"][0]
    assert found["unstable"][0].facts["growth"].value == pytest.approx(1.0222, abs=1e-4)


def test_an_error_that_the_reference_hides_is_not_called_round_off():
    """The closed form is off by 1e-9, which is too little for it to be refuted."""
    decay = from_equations({"x": "-x"}, {"x": 1}, exact={"x": "exp(-t) + 9e-10*t"}, t_end=1)
    study = stickslip.converge(decay, "dop853", rtol=[1e-8, 1e-9, 1e-10])
    assert study["orders"]["verdict"].item() == "unresolved"


def test_each_part_of_a_wide_table_names_its_runs(swing):
    page = stickslip.report(stickslip.converge(swing, "rk4", step=[0.1, 0.05])).html
    (part,) = [table for table in page.split("<table") if "used for the order" in table]
    assert "step (s)" in part.partition("</tr>")[0]


def test_the_run_that_is_the_reference_is_named_as_the_exception(swing, grounded):
    (finding,) = grounded(stickslip.compare(swing, "rk4,event", step=0.1))["reference"]
    assert finding.facts["itself"] == ["event"]


def test_an_order_can_be_worked_out_from_the_table_of_runs(swing):
    study = stickslip.converge(swing, ["heun", "rk23"], step=[0.1, 0.05], rtol=[1e-6, 1e-7, 1e-8])
    (table,) = (own.content for own in sections(study) if own.title == "All runs")
    for solver, size in (("heun", "step (s)"), ("rk23", "mean step (s)")):
        own = table[table["solver"] == solver]
        x, y = np.log(own[size]), np.log(own["largest error"])
        assert own["slope"].to_numpy()[1:] == pytest.approx(np.diff(y) / np.diff(x), abs=0.006)
        used, order = own["used for the order"], study["orders"]["order"].sel(solver=solver)
        assert np.polyfit(x[used], y[used], 1)[0] == pytest.approx(order.item())


def test_the_report_of_a_model_in_python_gives_its_start_and_closed_form():
    decay = from_equations({"y": "-y"}, {"y": 1.5}, exact={"y": "1.5*exp(-t)"}, t_end=1)
    html = stickslip.report(stickslip.compare(decay, ["heun"], step=0.1)).html
    assert "y = 1.5<" in html
    assert "y = 1.5*exp(-t)<" in html


def test_runs_on_a_curve_are_given_no_order(grounded):
    """Implicit Euler has order 1, but a line through these four runs has the slope 2.6."""
    decay = from_equations({"y": "-10*y"}, {"y": 1}, exact={"y": "exp(-10*t)"}, t_end=2, name="a")
    steps = 0.1 / 2 ** np.arange(4)
    asked = {"solvers": "implicit-euler", "step": steps, "error": "final"}
    (told,) = grounded(stickslip.converge(decay, **asked))["order"]
    slopes = -np.diff(np.log2((1 + 10 * steps) ** (-2 / steps) - np.exp(-20)))
    assert "no settled order" in told
    assert [number.value for number in told.numbers] == pytest.approx(slopes[[0, -1]])


@pytest.mark.slow
def test_runs_on_a_curve_are_given_no_order_in_a_set(grounded):
    decay = from_equations({"y": "-10*y"}, {"y": 1}, exact={"y": "exp(-10*t)"}, t_end=2, name="a")
    asked = {"solvers": "implicit-euler", "step": 0.1 / 2 ** np.arange(4), "error": "final"}
    (told,) = grounded(stickslip.converge([decay, replace(decay, name="b")], **asked))["order"]
    assert told == "implicit-euler shows no settled order on a and b."


def test_times_of_events_on_a_curve_are_given_no_order(grounded):
    """Euler's sum lacks h/100 + h^2/6 at t = 1, so the slope falls from 2 to 1 only slowly."""
    level = Transition("level", "y - (1.01 + 1/6)", 1)
    filling = from_equations({"y": "1 + t*(1.02 - t)"}, {"y": 0}, transitions=[level], t_end=1.25)
    steps = 0.25 / 2 ** np.arange(4)
    (told,) = grounded(stickslip.converge(filling, "euler", step=steps))["event order"]
    slopes = -np.diff(np.log2(steps / 100 + steps**2 / 6))
    assert "no settled order" in told
    assert [number.value for number in told.numbers] == pytest.approx(slopes[[0, -1]])


@pytest.mark.slow
def test_a_pulse_that_the_steps_only_begin_to_resolve_gives_no_order(grounded):
    pulse = from_equations({"y": "exp(-((t - 1)/0.05)^2)"}, {"y": 0}, t_end=2)
    study = stickslip.converge(pulse, "rk45")
    assert np.isnan(study["orders"]["order"].item())
    assert "no settled order" in grounded(study)["order"][0]


def test_a_comparison_takes_the_drift_at_the_steps_and_says_what_its_errors_omit(swing, grounded):
    energy = {"energy": "x^2 + v^2"}
    spring = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, invariants=energy, t_end=3)
    study = stickslip.compare(spring, [Tableau([[0.5]], [1])], step=0.5)
    assert study["runs"]["drift"].item() < 1e-11
    assert "leave out" not in grounded(study)["measured"][0]
    assert "leave out" in grounded(stickslip.compare(swing, "euler", step=0.1))["measured"][0]


def test_a_run_that_is_exact_by_aliasing_is_not_among_the_quickest():
    forced = from_equations({"y": "sin(2*pi*t)"}, {"y": 0}, t_end=4)
    study = stickslip.converge(forced, "euler", step=[1, 0.5, 0.25, 0.125])
    assert study["runs"]["error"][0] < 1e-13
    assert 0.125 in (steps := set(quickest_runs(study)["step"]))
    assert 1 not in steps


def test_a_run_that_cuts_an_accumulation_off_sooner_has_the_same_events():
    bounce = Transition("bounce", "y", -1, reset={"y": 0, "v": "-0.6*v"})
    rest = stickslip.Zeno("rest", reset={"y": 0, "v": 0})
    flight = stickslip.Mode(flow={"y": "v", "v": "-9.81 - 0.3*v"}, transitions=[bounce], zeno=rest)
    ball = from_equations({"flight": flight, "rest": stickslip.Mode()}, {"y": 1, "v": 0}, t_end=4)
    study = stickslip.converge(ball, "heun", step=[0.02, 0.01])
    assert len(set(study["runs"]["event_count"].values)) == 2
    assert study["runs"]["sequence_agrees"].all()
    events = study["events"].to_dataset()
    assert np.isfinite(events["error"].where(events["name"] == "zeno", drop=True)).all()


@pytest.mark.parametrize(("rate", "stiff"), [(1e6, True), (1, False)])
def test_steps_are_stiff_for_any_implicit_method_however_accurate(rate, stiff):
    problem = from_equations(
        {"y": f"-{rate}*(y - cos(t)) - sin(t)"}, {"y": 1}, exact={"y": "cos(t)"}, t_end=2
    )
    methods = [Multistep([1, -4, 3], [0, 0, 2], name="bdf2"), radau_iia(4)]
    study = stickslip.converge(problem, methods, step=[0.5, 0.4, 0.25])
    assert study["orders"]["stiff"].values.tolist() == [stiff, stiff]


def test_runs_that_give_no_order_and_no_recommendation_are_said_not_to(grounded):
    """Each halving of the step doubles the error that the initial layer leaves."""
    exact = {"y": "cos(t) + exp(-1e4*t)"}
    layer = from_equations({"y": "-1e4*(y - cos(t)) - sin(t)"}, {"y": 2}, exact=exact, t_end=1)
    study = stickslip.converge(layer, "implicit-euler", step=0.1 / 2 ** np.arange(5))
    assert np.isnan(study["orders"]["order"].item())
    assert not study["runs"]["fitted"].any()
    assert "leaves out 1 of the runs, which did better" in grounded(study)["quickest"][0]


def test_a_run_that_errs_by_the_whole_state_is_not_the_quickest(grounded):
    spring = from_equations({"x": "v", "v": "-4*x"}, {"x": 1, "v": 0}, t_end=10)
    (alone,) = grounded(stickslip.compare(spring, "rk4", step=1.2))["quickest"]
    assert alone.startswith("No run gave a result with an error smaller than the state itself")
    both = stickslip.compare(spring, ["rk4", "dop853"], step=1.2)
    assert list(quickest_runs(both)["solver"]) == ["dop853"]


def test_an_order_is_as_predicted_only_within_the_stated_tolerance(grounded):
    growth = from_equations({"y": "y"}, {"y": 1}, exact={"y": "exp(t)"}, t_end=1)
    coarse, fine = (
        grounded(stickslip.converge(growth, "euler", step=step / 2 ** np.arange(3)))["order"][0]
        for step in (0.25, 0.025)
    )
    assert 0.75 < coarse.numbers[0].value < 0.9
    assert coarse.endswith(", below the theory's 1.")
    assert fine.endswith("as the theory's 1 predicts to within 0.1.")


@pytest.mark.parametrize(
    ("method", "steps"),
    [
        ("implicit-euler", 0.2 / 2 ** np.arange(5)),
        (radau_iia(2), 0.1 / 2 ** np.arange(4)),
        (radau_iia(2), 0.1 / 2 ** np.arange(3)),
    ],
)
def test_steps_that_only_begin_to_resolve_a_transient_give_no_order(grounded, method, steps):
    """Euler's error rises before it falls, and Radau's slope climbs from 1.2 towards 3."""
    lagging = from_equations({"y": "-50*(y - cos(t))"}, {"y": 0}, t_end=2)
    (told,) = grounded(stickslip.converge(lagging, [method], step=steps))["order"]
    assert "no settled order" in told


def test_no_error_below_that_of_the_reference_is_promised(grounded):
    periodic = from_equations({"y": "exp(sin(t))"}, {"y": 0}, t_end=2 * np.pi)
    study = stickslip.converge(periodic, ["euler"], step=np.pi / 2 ** np.arange(5), error="final")
    assert study["runs"]["error"].min() <= study["reference"].attrs["error"]
    assert "euler down to the reference's own error (" in grounded(study)["quickest"][0]


def test_slopes_that_climb_or_bend_give_no_order(grounded):
    """On Robertson's problem they are 1.6, 1.8 and 1.9 for BDF2, and end in 3 and 0.9 for Radau."""
    flow = {"a": "-0.04*a + 1e4*b*c", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"}
    kinetics = from_equations(flow, {"a": 1, "b": 0, "c": 0}, t_end=40)
    methods = [Multistep([1, -4, 3], [0, 0, 2], name="bdf2"), radau_iia(2)]
    study = stickslip.converge(kinetics, methods, step=1.25 / 2 ** np.arange(4))
    climbs, bends = grounded(study)["order"]
    assert climbs.endswith("no settled order at these steps: the slope goes from 1.6 to 1.9.")
    assert bends.endswith("no settled order at these steps: the slope varies between 0.93 and 3.")


def test_an_order_through_scattered_runs_comes_with_their_slopes(swing, grounded):
    study = stickslip.converge(swing, "rk23", rtol=[1e-3, 1e-4, 1e-5, 1e-6])
    runs = study["runs"]
    slopes = np.diff(np.log(runs["error"])) / np.diff(np.log(runs["mean_step"]))
    told = [number.value for number in grounded(study)["order"][0].facts["slopes"].numbers]
    assert sorted(told) == pytest.approx([slopes.min(), slopes.max()])


def test_every_run_that_is_left_out_of_the_quickest_is_counted():
    """The error doubles with each halving, so three of seven runs beat the finest tenfold."""
    exact = {"y": "cos(t) + exp(-1e6*t)"}
    layer = from_equations({"y": "-1e6*(y - cos(t)) - sin(t)"}, {"y": 2}, exact=exact, t_end=0.1)
    study = stickslip.converge(layer, "implicit-euler", step=0.1 / 2 ** np.arange(7))
    assert "leaves out 3 of the runs" in " ".join(stickslip.findings(study))


def test_the_end_of_a_decay_is_reported_as_its_tables_show_it(monkeypatch):
    monkeypatch.setattr("stickslip.views.converge.figures", lambda study: {})
    decay = from_equations({"y": "-50*y"}, {"y": 1}, exact={"y": "exp(-50*t)"}, t_end=1)
    steps = np.array([0.1, 0.05, 0.02, 0.01, 0.005, 0.0025, 0.00125])
    study = stickslip.converge(decay, ["implicit-euler", "rk4"], step=steps, error="final")
    unsettled = stickslip.findings(study)[0]
    slopes = np.diff(np.log((1 + 50 * steps) ** (-1 / steps) - np.exp(-50))) / np.diff(
        np.log(steps)
    )
    assert [each.value for each in unsettled.numbers] == pytest.approx(
        [*slopes[[1, -1]], *steps[[1, -1]]]
    )
    assert study["orders"]["order"].sel(solver="rk4") == pytest.approx(4, abs=0.15)
    least = amount(study["runs"]["floor"].min().item(), digits=2)
    assert f"Errors below {least} count as equal" in "".join(s.caption for s in sections(study))


def test_a_budget_that_runs_use_up_is_named(swing):
    study = stickslip.converge(swing, "euler", step=[0.1, 0.001], max_steps=50)
    assert "1 of the 2 runs used up max_steps" in " ".join(stickslip.findings(study))


def test_the_round_off_of_a_large_state_does_not_hide_the_error_of_a_small_one():
    flow = {"P": "-0.01*P", "q": "w", "w": "-100*q"}
    scenario = from_equations(flow, {"P": 300, "q": 1e-16, "w": 0}, t_end=2)
    study = stickslip.converge(scenario, ["euler", "rk4"], step=2.0 ** -np.arange(4, 9))
    assert study["orders"]["order"].sel(solver="rk4") == pytest.approx(4, abs=0.1)
    assert study["states"]["reference_error"].sel(state="q") < 1e-26
    assert not any("reference's own error" in text for text in stickslip.findings(study))
    listed = study["states"]["error"].sel(state="q")[quickest_runs(study).index]
    assert 0 < listed.max() < 1e-16


def test_the_reference_warns_of_what_a_single_run_warns_of():
    up = [Transition("up", "x - 1", 1)]
    scenario = from_equations({"x": "v", "v": "1-v-x"}, {"x": 0, "v": 0}, t_end=200, transitions=up)
    (warning,) = reference_for(scenario).warnings()
    assert warning.startswith("in the reference, whether up happens again")


def test_the_largest_error_is_the_largest_and_an_order_is_fitted_in_one_norm(grounded):
    flow, start = {"P": "-0.01*P", "q": "w", "w": "-100*q"}, {"P": 300, "q": 1e-16, "w": 0}
    scenario = from_equations(flow, start, t_end=2)
    study = stickslip.converge(scenario, "rk4", step=2.0 ** -np.arange(5, 9))
    runs, states = study["runs"], study["states"]
    assert (runs["error"] == states["error"].max("state")).all()
    norm = (states["error"] * states["weight"]).max("state")
    slope = np.polyfit(np.log(runs["step"]), np.log(norm), 1)[0]
    assert study["orders"]["order"].item() == pytest.approx(slope) == pytest.approx(4, abs=0.1)
    assert "weighted error" in grounded(study)["measured"][0]
