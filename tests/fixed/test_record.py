"""A method's own record: its steps, rejections, Jacobians and factorisations."""

import numpy as np
import pytest
from scipy import integrate

import stickslip
from stickslip import ScenarioError, from_equations
from stickslip.solvers.methods import classical
from stickslip.solvers.methods.fixed import METHODS


@pytest.fixture(scope="module")
def relaxation():
    scenario = from_equations({"x": "v", "v": "5*(1 - x^2)*v - x"}, {"x": 2, "v": 0}, t_end=6)
    return scenario.with_settings(check=False)


def flow(t, y):
    return [y[1], 5 * (1 - y[0] ** 2) * y[1] - y[0]]


def jac(t, y):
    return [[0, 1], [-10 * y[0] * y[1] - 1, 5 * (1 - y[0] ** 2)]]


@pytest.mark.parametrize("name", ["RK23", "RK45", "DOP853"])
def test_an_explicit_pairs_record_is_scipys(relaxation, name):
    settings = {"rtol": 1e-4, "atol": 1e-6, "first_step": 1.0, "max_step": 0.4}
    bare = integrate.solve_ivp(flow, (0, 6), [2, 0], name, **settings)
    attempts = (bare.nfev - 1) / getattr(integrate, name).n_stages
    run = stickslip.simulate(relaxation, solver=name.lower(), **settings)
    assert run.steps["time"].values == pytest.approx(bare.t[1:], rel=1e-6)
    assert run.summary()["rejected"] == attempts - run.summary()["steps"] > 0


@pytest.mark.parametrize("name", ["Radau", "BDF", "LSODA"])
def test_an_implicit_methods_record_is_scipys(relaxation, name, monkeypatch):
    monkeypatch.setattr(classical, "STALE", np.inf)  # SciPy's Radau has no such renewal
    settings = {"rtol": 1e-4, "atol": 1e-6}
    bare = integrate.solve_ivp(flow, (0, 6), [2, 0], name, jac=jac, **settings)
    end = stickslip.simulate(relaxation, solver=name.lower(), **settings).summary()
    assert (end["jacobians"], end["factorisations"]) == (bare.njev, bare.nlu)
    assert 0 < end["rejected"] < end["steps"] == len(bare.t) - 1


def test_radau_counts_the_jacobians_that_it_renews(relaxation, monkeypatch):
    monkeypatch.setattr(classical, "STALE", 0)  # a new one for every step
    end = stickslip.simulate(relaxation, solver="radau", rtol=1e-4, atol=1e-6).summary()
    assert end["jacobians"] == end["steps"]


@pytest.mark.parametrize("solver", ["rk45", "implicit-euler", "event"])
def test_steps_end_at_events_and_are_stored(solver, tmp_path):
    scenario = stickslip.load("bouncing-ball", {"t_end": 1.2, "solver.step": 0.01})
    run = stickslip.simulate(scenario, solver=solver, check=False)
    assert set(run.events["time"].values) < set(run.steps["time"].values)
    assert run.steps["size"].sum() == pytest.approx(1.2)
    run.save(tmp_path / "run.h5")
    stored = stickslip.open_run(tmp_path / "run.h5")
    assert stored.steps.identical(run.steps)
    assert stored.summary() == run.summary()


def test_steps_backwards_have_positive_sizes():
    scenario = from_equations({"x": "-x"}, {"x": 1}, t_start=1, t_end=0)
    steps = stickslip.simulate(scenario, solver="rk4", step=0.4).steps
    assert steps["time"].values == pytest.approx([0.6, 0.2, 0])
    assert steps["size"].values == pytest.approx([0.4, 0.4, 0.2])


class Rosenbrock(METHODS["euler"]):
    """As a user writes one: it calls `jac` without asking whether there is one."""

    def __init__(self, fun, t0, y0, t_bound, step, jac):
        super().__init__(fun, t0, y0, t_bound, step=step, jac=jac)

    needs_jacobian = True

    def advance(self, t, y, h):
        return y + np.linalg.solve(np.eye(self.n) - h / 2 * self.jac(t, y), h * self.fun(t, y))


def test_a_users_solver_has_a_jacobian_beside_contacts():
    belt = stickslip.load("belt", {"t_end": 1.2})
    ours = stickslip.simulate(belt, solver=Rosenbrock, step=2e-3, check=False).summary()
    right = stickslip.simulate(belt, solver="event").summary()
    assert ours["state"] == pytest.approx(right["state"], abs=1e-4)


def test_a_limit_that_a_solver_cannot_take_is_refused(relaxation):
    class Plain(integrate.RK23):
        def __init__(self, fun, t0, y0, t_bound, rtol, atol):
            super().__init__(fun, t0, y0, t_bound, rtol=rtol, atol=atol)

    with pytest.raises(ScenarioError, match="takes no max_step"):
        stickslip.simulate(relaxation, solver=Plain, max_step=0.1)
    with pytest.raises(ScenarioError, match="ignore first_step"):
        stickslip.simulate(relaxation, solver="event", first_step=0.1)
