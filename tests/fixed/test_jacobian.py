"""The symbolic Jacobian, and the search for positions."""

import numpy as np
import pytest
import sympy
from scipy import sparse

import stickslip
from stickslip import ScenarioError
from stickslip.core.model import TIME, Coupling, Kind, Mode, Model, Parameter, other
from stickslip.core.scenario import Body, Link, Scenario
from stickslip.solvers.methods import flows
from stickslip.solvers.methods.fixed import newton
from stickslip.solvers.methods.jacobian import jacobian, positions

x, v, z, force, mass, k, drag = sympy.symbols("x v z force mass k drag")
FREE = Mode({x: v, v: sympy.sin(force) / mass - drag * v * abs(v) * TIME})
HELD = Mode()
BEAD = Kind("bead", (x, v), {"free": FREE, "held": HELD}, memory=(mass,), inputs=(force,))
PULL = k * (other(x) - x) ** 3 * other(mass)
SPRING = Coupling("spring", (BEAD, BEAD), {force: PULL, other(force): -PULL}, constants=(k,))
CHAIN = Model("chain", (BEAD,), (Parameter("drag", 0.3),), couplings=(SPRING,))


@pytest.mark.parametrize("count", [1, 4, 10_000])
def test_jacobian_of_a_chain_agrees_with_differences(count):
    random = np.random.default_rng(0)
    masses, stiffness = random.uniform(1, 2, count), random.uniform(1, 2, count - 1)
    free = np.arange(count) != 2
    scenario = Scenario(
        CHAIN,
        tuple(Body(f"b{i}", BEAD) for i in range(count)),
        tuple(Link(SPRING, (f"b{i}", f"b{i + 1}"), {"k": s}) for i, s in enumerate(stiffness)),
    )

    def flow(y):
        place, speed = y.reshape(-1, 2).T
        pull = stiffness * np.diff(place) ** 3 * masses[1:]
        load = np.diff(pull, prepend=0, append=0)
        return (free * [speed, np.sin(load) / masses - 0.6 * speed * abs(speed)]).T.ravel()

    y, direction = random.uniform(-0.5, 0.5, (2, 2 * count))
    modes = [FREE if moves else HELD for moves in free]
    matrix = jacobian(scenario, modes, scenario.parameters, masses[:, None])(2.0, y)
    expected = (flow(y + 1e-6 * direction) - flow(y - 1e-6 * direction)) / 2e-6
    assert sparse.issparse(matrix) == (count > 4)
    np.testing.assert_allclose(matrix @ direction, expected, atol=1e-6)


def found(flow):
    mode = Mode(flow)
    kind = Kind("body", tuple(flow), {"only": mode})
    mask = positions(Scenario(Model("model", (kind,)), (Body("", kind),)), [mode])
    return [state for state, chosen in zip(flow, mask, strict=True) if chosen]


@pytest.mark.parametrize(
    "flow",
    [
        {v: -x, x: v},
        {v: -k * x, x: v / mass},
        {v: 1 - sympy.sin(x), x: 2 * v},
        {x: v, v: z, z: -x * v},
        {z: v**2, v: -v, x: v},
    ],
)
def test_positions_are_found_in_any_order(flow):
    assert found(flow) == [x]


def test_a_flow_without_pairs_is_refused_but_a_mode_at_rest_is_not():
    with pytest.raises(ScenarioError, match="no such pair"):
        found({x: x - x * v, v: x * v - v})
    assert not positions(Scenario(CHAIN, (Body("", BEAD),)), [HELD]).any()


@pytest.mark.parametrize(("solver", "step"), [("verlet", 2e-3), ("implicit-euler", 5e-3)])
def test_a_large_cloth_moves_the_same_by_its_own_loops_and_by_the_kernel(monkeypatch, solver, step):
    cloth = stickslip.load("cloth", {"grid.shape": [18, 18], "t_end": 0.05})
    assert len(cloth.links) >= flows.MANY_LINKS
    quick = stickslip.simulate(cloth, solver=solver, step=step)
    monkeypatch.setattr(flows, "MANY_LINKS", np.inf)
    monkeypatch.setattr(newton, "LARGE", np.inf)
    plain = stickslip.simulate(cloth, solver=solver, step=step)
    times = [0.0123, 0.05]
    np.testing.assert_allclose(quick.motion.vectors(times), plain.motion.vectors(times), atol=1e-12)


@pytest.mark.parametrize("stiffness", [1, 1e8])
@pytest.mark.parametrize("a", [[[1]], [[5 / 12, -1 / 12], [3 / 4, 1 / 4]]])
def test_a_large_implicit_step_multiplies_a_mode_by_the_stability_function(a, stiffness):
    size = 2 * newton.LARGE
    matrix = stiffness * sparse.diags_array(
        [1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(size, size)
    )
    angles = np.pi * np.array([1, 30, 500]) / (size + 1)
    shapes = np.sin(np.outer(np.arange(1, size + 1), angles))
    noise = np.random.default_rng(0).normal(size=size)
    method = stickslip.Tableau(a=a, b=a[-1]).method()

    def stepped(y):
        solver = method(lambda t, y: matrix @ y, 0, y, 1, step=0.1, jac=lambda t, y: matrix)
        solver.step()
        return solver.y, solver.nlu

    (with_modes, factored), (without, _) = stepped(noise + shapes.sum(axis=1)), stepped(noise)
    growth = method.growth(0.1 * stiffness * (2 * np.cos(angles) - 2) + 0j)
    assert np.abs(shapes.T @ (with_modes - without)) * 2 / (size + 1) == pytest.approx(
        growth, abs=1e-9
    )
    assert bool(factored) == (stiffness > 1)
