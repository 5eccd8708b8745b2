"""What is kept of a run does not change what is checked."""

import pytest

import stickslip
from stickslip import StickslipWarning, from_equations
from stickslip.experiments.checking import second

from .common import SPRING, quiet

RAMP = from_equations({"x": "(t/100 - 1)*(x - t) + 1"}, {"x": 1}, t_end=200)
"""x = t + exp(t^2/200 - t), whose second term rounds away and comes back."""


def test_a_run_that_keeps_only_samples_warns_of_a_lost_deviation():
    with pytest.warns(StickslipWarning, match="too small for doubles"):
        run = stickslip.simulate(RAMP, solver="event", samples=3)
    assert len(run.motion.samples) == 3
    assert run.summary()["error"]["x"] >= abs(run.motion.final[0, 0] - 201)


@pytest.mark.parametrize("solver", [None, "event"])
def test_it_has_the_solver_the_audit_and_the_error_of_the_whole_run(solver):
    kept, whole = (quiet(SPRING, solver=solver, samples=count) for count in (3, None))
    assert len(kept.motion.samples) == 3
    assert not kept.summary()["unchecked"]
    for key in ("solver", "error", "trusted_until"):
        assert kept.summary()[key] == whole.summary()[key]


def test_one_that_is_too_large_to_hold_says_what_was_left_out(monkeypatch):
    monkeypatch.setattr(second, "WHOLE_NUMBERS", 10)
    audit, rest = quiet(SPRING, solver="event", samples=3).summary()["unchecked"]
    assert "only at samples" in audit
    assert "lost deviations" in rest
