"""The fixed-step methods under bare solve_ivp."""

import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import DOP853, solve_ivp

from stickslip import ScenarioError
from stickslip.solvers.methods.fixed import METHODS, Tableau

ROOT = np.sqrt(3) / 6
GAUSS = Tableau(a=[[1 / 4, 1 / 4 - ROOT], [1 / 4 + ROOT, 1 / 4]], b=[1 / 2, 1 / 2], name="gauss")
EIGHTH = Tableau(a=DOP853.A, b=DOP853.B, c=DOP853.C, name="eighth")
every_method = pytest.mark.parametrize(
    "method", [*METHODS.values(), GAUSS.method()], ids=lambda method: method.name
)


def exact(t):
    return np.array([np.sin(t) + t / 2, np.cos(t) + 1 / 2])


def forced(t, y):
    """Nonlinear, damped and driven so that `exact` solves it."""
    x, v = exact(t)
    return [y[1], -np.sin(t) + np.sin(x) - np.sin(y[0]) + (v - y[1]) / 2]


def integrate(method, step, span=(0.0, 2.0), flow=forced, start=None, **options):
    start = exact(span[0]) if start is None else start
    return solve_ivp(flow, span, start, method, step=step, positions=[True, False], **options)


@every_method
@pytest.mark.parametrize("span", [(0.0, 2.003), (1.0, -1.0)])
def test_order(method, span):
    runs = [integrate(method, step, span) for step in (0.02, 0.01)]
    coarse, fine = (np.abs(run.y - exact(run.t)).max() for run in runs)
    assert np.log2(coarse / fine) == pytest.approx(method.order, abs=0.1)


@every_method
@pytest.mark.parametrize("steps", [1, 5, 5.5])
def test_dense_output_is_an_order_better_than_the_method(method, steps):
    def error(step):
        run = integrate(method, step, (1.0, 1.0 + steps * step), dense_output=True)
        times = np.linspace(*run.t[-2:], 9)
        return np.abs(run.sol(times) - exact(times)).max()

    assert np.log2(error(0.02) / error(0.01)) > method.order + 0.7


@pytest.mark.parametrize("method", [*METHODS.values(), EIGHTH.method()])
def test_dense_output_meets_both_ends(method):
    run = integrate(method, 0.3, dense_output=True)
    for piece, start, end in zip(run.sol.interpolants, run.y.T[:-1], run.y.T[1:], strict=True):
        assert (piece.coefficients[0] == start).all()
        assert piece(piece.t) == pytest.approx(end, abs=1e-14)


@pytest.mark.parametrize(("step", "end", "count"), [(0.1, 0.3, 3), (0.3, 0.9, 3), (0.1, 7.05, 71)])
def test_steps_lie_on_the_grid_and_leave_no_sliver(step, end, count):
    times = integrate(METHODS["euler"], step, (0.0, end)).t
    assert times.tolist() == [*(k * step for k in range(count)), end]


@pytest.mark.parametrize(("name", "each"), [("euler", 1), ("heun", 2), ("rk4", 4), ("adams", 2)])
def test_dense_output_costs_no_evaluations(name, each):
    short, long = (integrate(METHODS[name], 0.1, (0, end), dense_output=True) for end in (1, 2))
    assert long.nfev - short.nfev == 10 * each


@pytest.mark.parametrize("name", ["symplectic-euler", "verlet"])
def test_symplectic_methods_preserve_area(name):
    def end(start):
        return integrate(METHODS[name], 0.5, (0, 5), lambda t, y: [y[1], -np.sin(y[0])], start).y

    columns = [(end(1 + d) - end(1 - d))[:, -1] / 2e-5 for d in 1e-5 * np.eye(2)]
    assert np.linalg.det(columns) == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize("form", [None, np.array, sparse.csr_array])
@pytest.mark.parametrize("method", [METHODS["implicit-euler"], GAUSS.method()])
def test_implicit_methods_take_long_steps_on_a_stiff_flow(method, form):
    matrix = np.array([[-1.0, 0.0], [1e6, -1e6]])
    jac = form and (lambda t, y: form(matrix))
    run = integrate(method, 0.02, (0, 1), lambda t, y: matrix @ y, [1.0, 1.0], jac=jac)
    assert run.y[:, -1] == pytest.approx(np.exp(-1), rel=0.011)


def test_an_implicit_step_with_no_solution_fails_with_the_cure():
    run = integrate(METHODS["implicit-euler"], 0.5, flow=lambda t, y: y**2, start=[1.0, 1.0])
    assert not run.success
    assert "smaller step" in run.message


def test_orders_follow_from_the_coefficients():
    assert [method.order for method in METHODS.values()] == [1, 1, 1, 2, 2, 4, 4]
    assert (GAUSS.method().order, EIGHTH.method().order) == (4, 8)
    assert Tableau(a=[[], [1]], b=[0.5, 0.5], c=[0, 0.5]).method().order == 1


@pytest.mark.parametrize(
    ("coefficients", "complaint"),
    [
        ({"a": [[], [1]], "b": [0.5, 0.4]}, "sum to 0.9"),
        ({"a": [[], [0.9]], "b": [0.5, 0.5], "order": 2}, "order 1, not 2"),
        ({"a": [[1]], "b": [0.5, 0.5]}, "each stage"),
        ({"a": [[], ["x"]], "b": [0.5, 0.5]}, "finite numbers"),
        ({"a": [], "b": []}, "each stage"),
    ],
)
def test_a_faulty_tableau_is_refused(coefficients, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        Tableau(**coefficients)
