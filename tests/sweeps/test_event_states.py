import numpy as np
import pytest

import stickslip


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_the_states_at_events_follow_the_law_of_impact(solver, tmp_path):
    ball, values = stickslip.load("bouncing-ball", {"t_end": 0.5}), [0.3, 0.5, 0.9]
    path = tmp_path / "sweep.h5"
    with stickslip.sweep(ball, {"e": values}, keep_states=True, solver=solver, out=path) as study:
        speeds = study["events"].to_dataset().isel(party=0).sel(state="v").load()
    assert speeds.before.values == pytest.approx([-np.sqrt(2 * 9.81)] * 3)
    assert speeds.after.values == pytest.approx(np.sqrt(2 * 9.81) * np.array(values))


def test_the_states_of_both_balls_are_those_of_a_run():
    shot = stickslip.load("three-cushion").with_settings(solver="event")
    study = stickslip.sweep(shot, {"mu_roll": np.linspace(0.008, 0.012, 200)}, keep_states=True)
    events = study["events"].to_dataset()
    alone = stickslip.simulate(shot.with_values({"mu_roll": 0.012})).events
    np.testing.assert_array_equal(events.after[events.run == 199], alone.after)
