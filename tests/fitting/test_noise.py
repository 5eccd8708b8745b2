"""Records as instruments give them: columns of unlike noise, dropouts, and noise that drifts."""

import numpy as np
import pytest
from scipy.signal import lfilter

import stickslip
from stickslip.experiments.fitting.intervals import repetition
from stickslip.experiments.fitting.trial import Samples

K, C = 19.0, 0.3
TIMES = np.linspace(0, 10, 400)
RATE, DECAY = np.sqrt(K - C**2 / 4), np.exp(-C * TIMES / 2)
X = DECAY * (np.cos(RATE * TIMES) + C / (2 * RATE) * np.sin(RATE * TIMES))
V = -DECAY * K / RATE * np.sin(RATE * TIMES)


def spring(damping="c", **values):
    flow, parameters = {"x": "v", "v": f"-k*x - {damping}*v"}, {"k": 15, "c": 0.2} | values
    return stickslip.from_equations(flow, {"x": 1, "v": 0}, parameters=parameters, t_end=1)


def record(x, v=None, seed=0):
    """With noise of these sizes."""
    noise = np.random.default_rng(seed).normal(size=(2, len(TIMES)))
    return {"t": TIMES, "x": X + x * noise[0]} | ({"v": V + v * noise[1]} if v else {})


def fit(scenario, tracks, **arguments):
    return stickslip.fit(scenario, tracks, **{"population": 2, "workers": 1} | arguments)


def test_a_noisy_column_does_not_spoil_a_precise_one():
    alone, both = (fit(spring(), record(1e-4, v), calibrate="k,c")["calibration"] for v in (0, 1))
    reach = (alone["high"] - alone["value"]).values
    assert (both["high"] - both["value"]).values == pytest.approx(reach, rel=0.1)
    assert (abs(both["value"] - [K, C]) < reach).all()
    free = fit(spring(), record(1e-4, 1), free="k,c")["shots"]["value"][0]
    assert (abs(free - [K, C]) < reach).all()


def test_a_noisy_column_does_not_hide_the_right_law():
    laws = {"wrong": spring("0.29"), "right": spring()}
    ranking = fit(laws, record(1e-4, 1), calibrate="k,c")["ranking"]
    assert ranking["scenario"][0] == "right"
    assert ranking["worse"][1]


@pytest.mark.parametrize("rows", [[7, 150], slice(100, 110)])
def test_dropouts_do_not_lead_the_search_astray(rows):
    tracks = record(0.01)
    tracks["x"][rows] = -9999
    with pytest.warns(stickslip.StickslipWarning, match="x leaps far from its neighbours"):
        study = fit(spring(k=4), tracks, calibrate="k,c", population=None)
    assert study["calibration"]["value"].values == pytest.approx([K, C], rel=0.01)
    assert study["shots"]["rms"].item() == pytest.approx(0.01, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("from_first_sample", [False, True])
def test_the_intervals_are_as_wide_as_the_values_scatter(from_first_sample):
    arguments = {"calibrate": "k,c", "from_first_sample": from_first_sample}
    true = spring(k=K, c=C)
    found = [fit(true, record(0.01, 0.04, n), **arguments)["calibration"] for n in range(40)]
    errors = [(own["value"] - [K, C]) / (own["high"] - own["value"]) for own in found]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1 / 1.96, rel=0.25)


def test_a_slow_drift_under_white_noise_counts_as_repetition():
    white, kicks = np.random.default_rng(0).normal(size=(2, 200_000))
    errors = (white + lfilter([0.1], [1, -0.95], kicks))[:, None]
    samples = Samples(white, np.zeros(errors.shape, int), errors, np.ones(len(errors)))
    expected = (1 + (0.1 / 0.05) ** 2) / (1 + 0.1**2 / (1 - 0.95**2))
    assert repetition(errors, samples) == pytest.approx(expected, rel=0.1)


def test_the_interval_of_an_expression_follows_its_bends_and_poles():
    derive = ["exp(2000*(c - 0.3))", "1/(c - 0.3)"]
    study = fit(spring(k=K), record(0.01), calibrate="c", derive=derive)
    highest = np.exp(2000 * (study["calibration"]["high"].item() - 0.3))
    assert study["derived"]["high"].values == pytest.approx([highest, np.inf])


def test_an_expression_of_a_free_parameter_is_refused():
    with pytest.raises(stickslip.ScenarioError, match="depends on c, which is free"):
        fit(spring(), record(0.01), calibrate="k", free="c", derive="k*c")


def test_the_fitted_run_is_checked():
    tracks = record(0.01)
    with pytest.warns(stickslip.StickslipWarning, match="not to be trusted"):
        fit(spring(k=K), tracks, calibrate="c", solver="rk45", rtol=0.01)
