"""Embedded pairs and multistep methods from their coefficients, and the dense output when stiff."""

import numpy as np
import pytest
from scipy.integrate import RK23, solve_ivp

import stickslip
from stickslip import Multistep, ScenarioError, Tableau
from stickslip.experiments.loading import from_tables
from stickslip.solvers.methods.fixed.tableau import radau_iia
from stickslip.solvers.methods.theory import STABLE, growth_of, stage_order, theoretical_order

ROOT = 15**0.5
GAUSS6 = Tableau(
    [
        [5 / 36, 2 / 9 - ROOT / 15, 5 / 36 - ROOT / 30],
        [5 / 36 + ROOT / 24, 2 / 9, 5 / 36 - ROOT / 24],
        [5 / 36 + ROOT / 30, 2 / 9 + ROOT / 15, 5 / 36],
    ],
    [5 / 18, 4 / 9, 5 / 18],
    name="gauss6",
)
BOGACKI = Tableau(
    [[], [1 / 2], [0, 3 / 4], [2 / 9, 1 / 3, 4 / 9]],
    [2 / 9, 1 / 3, 4 / 9, 0],
    b_hat=[7 / 24, 1 / 4, 1 / 3, 1 / 8],
    name="bogacki",
)
BASHFORTH2 = Multistep([0, -1, 1], [-1 / 2, 3 / 2, 0], "bashforth2")
BASHFORTH5 = Multistep(
    [0, 0, 0, 0, -720, 720], [251, -1274, 2616, -2774, 1901, 0], name="bashforth5"
)
MOULTON3 = Multistep([0, -12, 12], [-1, 8, 5], "moulton3")
BDF3 = Multistep([-2, 9, -18, 11], [0, 0, 0, 6], "bdf3")
ORDERS = {BASHFORTH2: 2, BASHFORTH5: 5, MOULTON3: 3, BDF3: 3, radau_iia(2): 3, radau_iia(3): 5}


def name_of(value):
    return getattr(value, "name", None)


def logistic(t, y):
    return np.cos(t) * y * (1 - y)


def solution(t):
    return 1 / (1 + np.exp(-np.sin(t)))


@pytest.mark.parametrize(("method", "order"), ORDERS.items(), ids=name_of)
def test_the_order_is_found_and_kept_between_the_steps(method, order):
    def error(step):
        run = solve_ivp(logistic, (0, 3.003), [0.5], method.method(), step=step, dense_output=True)
        grids = run.t, np.linspace(0, 3.003, 1000)
        return np.array([np.abs(run.sol(times) - solution(times)).max() for times in grids])

    assert method.method().order == order
    at_steps, between = np.log2(error(0.04) / error(0.02))
    assert at_steps == pytest.approx(order, abs=0.35)
    assert between > order - 0.35  # the interpolant's own error is of the next order


@pytest.mark.parametrize(
    "method", [radau_iia(2), radau_iia(3), GAUSS6, Tableau([[1 / 2]], [1]), BDF3], ids=name_of
)
def test_the_dense_output_does_not_overshoot_on_a_stiff_flow(method):
    def flow(t, y):
        return -1e6 * (y - np.cos(t)) - np.sin(t)

    run = solve_ivp(flow, (0, 2), [2.0], method.method(), step=0.1, dense_output=True)
    times = np.linspace(0, 2, 801)
    errors = np.abs(run.sol(times)[0] - np.cos(times))
    assert errors.max() < 1.6
    if growth_of(method)(np.array([-1e5 + 0j])) < 0.1:  # it has damped the transient
        assert errors[times > 0.1].max() < 1e-3


def test_the_stage_order():
    assert [stage_order(each) for each in (GAUSS6, "radau", "implicit-euler")] == [3, 3, 1]
    assert np.isnan([stage_order("rk4"), stage_order(BDF3)]).all()


def test_a_pair_steps_as_scipys_with_the_same_coefficients():
    options = {"rtol": 1e-5, "atol": 1e-8, "first_step": 2.0}
    ours, theirs = (
        solve_ivp(logistic, (0, 9), [0.5], method, **options) for method in (BOGACKI.method(), RK23)
    )
    assert ours.t == pytest.approx(theirs.t, rel=1e-7)
    assert ours.nfev == theirs.nfev


def test_an_implicit_pair_takes_long_steps_on_a_stiff_flow():
    g = 1 - 0.5**0.5
    pair = Tableau([[g], [1 - g, g]], [1 - g, g], b_hat=[1, 0]).method()
    run = solve_ivp(lambda t, y: -1e6 * (y - np.cos(t)), (0, 2), [1.0], pair, rtol=1e-3)
    assert len(run.t) < 100
    assert run.y[0, -1] == pytest.approx(np.cos(2), abs=1e-4)


@pytest.mark.parametrize(("method", "edge"), [(BASHFORTH2, -1), (MOULTON3, -6), (BOGACKI, -2.5127)])
def test_edges_of_stability(method, edge):
    inside, outside = growth_of(method)(edge * np.array([0.999, 1.001 + 0j]))
    assert inside <= STABLE < outside


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Multistep([1, -1, 0], [0, 3 / 2, -1 / 2]), "last of alpha"),
        (lambda: Multistep([3, -4, 1], [2, 0, 0]), "from the oldest point"),
        (lambda: Multistep([-1, 1], [1]), "equally many"),
        (lambda: Tableau([[], [1]], [0.5, 0.5], b_hat=[0.5, 0.5]), "equals b"),
        (lambda: Tableau([[], [1]], [0.5, 0.5], b_hat=[0.5, -0.5]), "b_hat sum to 0"),
        (lambda: Tableau([[], [1]], [0.5, 0.5], b_hat=[1]), "each stage"),
    ],
)
def test_faulty_coefficients_are_refused(make, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        make()


@pytest.mark.parametrize(("method", "settings"), [(BOGACKI, {"rtol": 1e-4}), (BDF3, {"step": 0.1})])
def test_a_stored_run_repeats_with_its_own_coefficients(method, settings, tmp_path):
    tables = {"t_end": 1, "initial": {"state": {"x": 1}}, "modes": {"m": {"flow": {"x": "-x"}}}}
    stickslip.simulate(from_tables(tables), solver=method, **settings).save(tmp_path / "run.h5")
    assert stickslip.rerun(tmp_path / "run.h5").identical


@pytest.mark.parametrize("stages", [4, 6, 7, 9])
@pytest.mark.parametrize("digits", [8, 16])
def test_a_collocation_method_has_its_order_however_high(stages, digits):
    nodes, weights = np.polynomial.legendre.leggauss(stages)
    powers = np.vander(c := (nodes + 1) / 2, increasing=True)
    a = powers * c[:, None] / np.arange(1, stages + 1) @ np.linalg.inv(powers)
    gauss = Tableau(a.round(digits).tolist(), (weights / 2).round(digits).tolist())
    assert (theoretical_order(gauss), stage_order(gauss)) == (2 * stages, stages)
    assert theoretical_order(radau_iia(stages)) == 2 * stages - 1
    with pytest.raises(ScenarioError, match=f"order {2 * stages}, not"):
        Tableau(gauss.a, gauss.b, order=2 * stages + 1)
