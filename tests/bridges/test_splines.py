"""SciPy's splines keep their values in a traced function, also beyond their ends."""

import numpy as np
import pytest
from scipy.interpolate import UnivariateSpline, make_interp_spline

import stickslip

X = np.linspace(0.2, 1.8, 9)
Y = np.sin(3 * X) + 2


@pytest.mark.parametrize(
    "spline",
    [
        make_interp_spline(X, Y),
        make_interp_spline(X, Y, k=1),
        make_interp_spline(X, Y, k=5),
        make_interp_spline(X, Y, bc_type="clamped"),
        UnivariateSpline(X, Y, s=0),
        UnivariateSpline(X, Y, k=2, s=0.01),
        UnivariateSpline(X, Y, k=4, s=0).derivative(),
    ],
)
def test_a_spline_and_its_slope_are_integrated(spline):
    def flow(t, y):
        return [spline(t), spline(t, 1)]

    run = stickslip.simulate(stickslip.from_function(flow, (0, 2), [0, 0], names="a b"))
    ends = [run.trajectory[name].values[-1] for name in "ab"]
    integral = spline.antiderivative()
    assert ends == pytest.approx([integral(2) - integral(0), spline(2) - spline(0)], rel=1e-6)


@pytest.mark.parametrize(
    "spline", [UnivariateSpline(X, Y, ext=1), make_interp_spline(X, X * 0, bc_type="periodic")]
)
def test_a_spline_that_is_continued_otherwise_is_refused(spline):
    with pytest.raises(stickslip.ScenarioError, match="no curve has"):
        stickslip.from_function(lambda t, y: [spline(t)], (0, 2), [0])
