"""What a run does with the findings of its audit."""

from dataclasses import replace

import pytest

import stickslip
from stickslip import ScenarioError, SolverError, StickslipWarning, Transition, from_equations
from stickslip.audit import audit
from stickslip.audit.findings import Violation
from stickslip.experiments.checking import second, single
from stickslip.experiments.checking.single import audited

from .common import BALL, SPRING


def test_a_run_that_fails_its_audit_says_why_wherever_it_is_shown(monkeypatch, tmp_path):
    bounce = Transition("bounce", "y", -1, reset={"v": "-0.9*v"})
    other = from_equations({"y": "v", "v": "-2"}, {"y": 1, "v": 0}, transitions=[bounce], t_end=2)
    solve = second.solve
    monkeypatch.setattr(second, "solve", lambda _, *rest, **more: solve(other, *rest, **more))
    with pytest.raises(SolverError, match="fails its audit: at t = 1, a state jumps") as caught:
        stickslip.simulate(BALL)
    caught.value.run.save(tmp_path / "run.h5")
    stored = stickslip.open_run(tmp_path / "run.h5")
    assert (stored.summary()["status"], stored.failure) == ("failed", str(caught.value))
    for shown in (
        repr(stored),
        " ".join(stickslip.findings(stored)),
        stickslip.replay(stored).html,
    ):
        assert "fails its audit" in shown
    unchecked = stickslip.simulate(BALL, check=False)
    assert unchecked.summary()["error"] is None
    with pytest.raises(ScenarioError, match="not checked"):
        _ = unchecked.error


@pytest.mark.parametrize(("rtol", "fails"), [(1e-6, False), (1e-1, True)])
def test_steps_beyond_their_tolerance_fail_the_audit_only_if_they_matter(rtol, fails):
    problem = second.Problem(SPRING)
    loose = problem.solved(SPRING.settings.updated(solver="rk45", rtol=rtol))
    claimed = replace(loose, settings=replace(loose.settings, rtol=1e-13, atol=1e-15))
    assert audit(SPRING, claimed.motion, claimed.settings)
    assert bool(audited(problem, claimed).solution.failure) == fails


def test_a_run_shows_what_its_audit_left_out(tmp_path):
    assert stickslip.simulate(SPRING).summary()["unchecked"] == []
    stickslip.simulate(SPRING, solver="rk4", step=0.01).save(tmp_path / "run.h5")
    run = stickslip.open_run(tmp_path / "run.h5")
    (omitted,) = run.summary()["unchecked"]
    assert "the step is fixed" in omitted
    with pytest.warns(StickslipWarning):  # a small batch is audited only after a doubt
        batch = stickslip.simulate_many(SPRING, {"x": [1, 2]}, solver="rk4", step=0.5)
    for shown in (repr(run), " ".join(stickslip.findings(run)), batch.attrs["checked"]):
        assert f"The audit left out {omitted}." in shown


@pytest.mark.parametrize("solver", [{}, {"solver": "rk45"}])
def test_a_classical_run_that_breaks_a_law_needs_one_run_of_event(monkeypatch, solver):
    solve, examine, solved, examined = second.solve, single.examine, [], []

    def counting(scenario, settings, **more):
        solved.append(settings.solver)
        return solve(scenario, settings, **more)

    def too_strict(scenario, motion, settings, **more):
        found = examine(scenario, motion, settings, **more)
        examined.append(settings.solver)
        if settings.solver != "event":
            found.violations.append(Violation("motion", "y", 0, 1, "is off"))
        return found

    monkeypatch.setattr(second, "solve", counting)
    monkeypatch.setattr(single, "examine", too_strict)
    stickslip.simulate(BALL, **solver)
    assert (solved.count("event"), examined) == (1, ["rk45", "event"])
