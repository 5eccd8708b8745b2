"""The cone problem and the root finder, called directly as the Python that they are."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import polynomial

from stickslip.solvers.contact import cone, envelope, islands, linear
from stickslip.solvers.events import roots, truncation
from stickslip.solvers.kernel.constants import STAGES, Tie
from stickslip.solvers.methods import stages
from stickslip.solvers.runtime.radau import _coefficients

seeds = given(st.integers(0, 2**32 - 1))
quick = settings(max_examples=25, deadline=None, derandomize=True)


@pytest.fixture(autouse=True, scope="module")
def arrays_for_pointers():
    with pytest.MonkeyPatch.context() as patch, np.errstate(all="ignore"):
        for module in (cone, envelope, islands, linear, roots):
            patch.setattr(module, "offset", lambda array, count: array[count:])
        yield


def solved(masses, jacobians, free, frictions):
    """The forces and the rates of each contact, whose rows are the normal and then its slips."""
    masses, pairs = np.asarray(masses, dtype=float), []
    size = len(masses)
    for jacobian, rates, friction in zip(jacobians, free, frictions, strict=True):
        jacobian = np.asarray(jacobian, dtype=float)
        slips = [SimpleNamespace(first=1, size=len(jacobian) - 1)][: len(jacobian) > 1]
        pair = SimpleNamespace(tie=Tie.ONE_SIDED, places=np.arange(size), push=jacobian[0], load=0)
        pair.contact = SimpleNamespace(
            rows=len(jacobian), columns=size, frictions=slips, friction_count=len(slips)
        )
        pair.grips = [SimpleNamespace(open=1, coefficient=friction)]
        pair.rows = [
            SimpleNamespace(pair=pair, gradient=row, free=np.float64(rate), step=0.0)
            for row, rate in zip(jacobian, rates, strict=True)
        ]
        for row in pair.rows:
            row.mobility = row.gradient**2 @ (1 / masses)
        pairs.append(pair)
    rows = [row for pair in pairs for row in pair.rows]
    island = SimpleNamespace(size=size, diagonal=1, masses=masses, vectors=np.zeros(6 * size))
    island.matrix, island.pivots = np.zeros(size**2), np.zeros(3 * size, dtype=int)
    island.pair_table, island.pairs, island.pair_count = pairs, range(len(pairs)), len(pairs)
    island.row_table, island.rows, island.row_count = rows, range(len(rows)), len(rows)
    if not cone.solve_cone(island):
        return None
    forces = [np.array([row.force for row in pair.rows]) for pair in pairs]
    return forces, [np.array([row.rate for row in pair.rows]) for pair in pairs], island.residual


@pytest.mark.parametrize(("push", "friction", "rate"), [(2, -2, 0), (7, -5, 2), (-7, 5, -2)])
def test_a_block_holds_up_to_its_limit(push, friction, rate):
    (forces,), (rates,), residual = solved([1, 1], [[[0, 1], [1, 0]]], [[-10, push]], [0.5])
    assert forces == pytest.approx([10, friction], rel=1e-13)
    assert rates == pytest.approx([0, rate], abs=1e-12)
    assert residual < 1e-13


@seeds
@quick
def test_a_matrix_is_solved_within_its_envelope(seed):
    random, size = np.random.default_rng(seed), 12
    last = np.minimum(np.arange(size) + random.integers(0, 5, size), size - 1)
    pattern = np.triu(np.arange(size) <= last[:, None])
    matrix, x = random.normal(size=(size, size)) * (pattern | pattern.T), random.normal(size=size)
    factors, pivots, solution = matrix.flatten(), np.tile(last, 3), matrix @ x
    envelope.factorise_envelope(factors, pivots, size)
    envelope.substitute_envelope(factors, pivots, size, solution)
    assert solution == pytest.approx(x, abs=1e-14 * np.linalg.cond(matrix))


def test_redundant_legs_share_a_load_as_equal_springs():
    arms = [-1, 0, 2]
    forces, _, _ = solved([1, 1], [[[1, arm]] for arm in arms], [[-9]] * 3, [0] * 3)
    least = np.linalg.pinv([[1, 1, 1], arms]) @ [9, 0]
    assert np.ravel(forces) == pytest.approx(least, rel=1e-5)


def test_contacts_that_contradict_each_other_have_no_solution():
    assert solved([1], [[[1]], [[-1]]], [[-1], [-1]], [0, 0]) is None


@quick
@seeds
def test_the_solution_obeys_the_laws_in_any_units_and_order(seed):
    rng = np.random.default_rng(seed)
    masses, jacobians = rng.uniform(0.5, 2, 7), rng.normal(size=(2, 3, 7))
    free, frictions = rng.normal(size=(2, 3)) - [1, 0, 0], rng.uniform(0, 0.5, 2)
    forces, rates, residual = solved(masses, jacobians, free, frictions)
    change = sum(j.T @ f for j, f in zip(jacobians, forces, strict=True)) / masses
    assert rates == pytest.approx(free + jacobians @ change, abs=1e-9)
    assert residual < 1e-8
    for (normal, *friction), (parting, *slip), mu in zip(forces, rates, frictions, strict=True):
        assert min(normal, parting) == pytest.approx(0, abs=1e-8)
        assert np.hypot(*friction) <= mu * normal + 1e-8
        assert np.dot(friction, slip) == pytest.approx(-mu * normal * np.hypot(*slip), abs=1e-8)
    heavy, slow = 10.0 ** rng.uniform(-12, 12, 2)
    scaled, _, _ = solved(heavy * masses, jacobians[::-1], slow * free[::-1], frictions[::-1])
    assert np.array(scaled[::-1]) / (heavy * slow) == pytest.approx(np.array(forces), abs=1e-7)


def first_root(coefficients, limit, band=0.0):
    c = np.array(coefficients, dtype=float)
    return roots.next_root(c, len(c) - 1, 0, band, limit, np.zeros(len(c) + 1))


@quick
@seeds
def test_the_first_root_is_found_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    zeros, (size, time) = np.sort(rng.uniform(-1, 2, 7)), 10.0 ** rng.uniform(-15, 15, 2)
    c = size * polynomial.polyfromroots(zeros) / time ** np.arange(8)
    expected = min(zeros[(zeros > 0) & (zeros < 1)], default=np.inf)
    assert first_root(c, time) / time == pytest.approx(expected, rel=1e-7)


def test_two_close_crossings_are_found_and_a_touch_is_not():
    close = polynomial.polyfromroots([-1, 0.5, 0.5 + 1e-6])
    assert first_root(close, 1.0) == pytest.approx(0.5, abs=1e-9)
    assert first_root(polynomial.polyfromroots([-1, 0.5, 0.5]), 1.0) == np.inf
    assert first_root(close, 1.0, band=1e-9) == np.inf


def test_rounding_errors_do_not_decide_which_way_a_guard_leaves_zero():
    assert roots.leading(np.array([0, -1e-17, 0, 2.0]), 3, 1e-15, 1.0) == 3
    assert roots.leading(np.array([0, -1e-3, 0, 2.0]), 3, 1e-15, 1.0) == 1
    assert roots.leading(np.array([0, -1e-17, 0, 0]), 3, 1e-15, 1.0) == 0


@pytest.mark.parametrize("rate", [1e-6, 1, 94, 1e9])
def test_a_series_is_read_only_as_far_as_it_holds(rate):
    k = np.arange(20)
    sine = np.sin(k * np.pi / 2).round() * rate ** k.astype(float) / np.cumprod(np.maximum(k, 1.0))
    step = truncation.valid_for(sine, 19, 0.0, 1e-13, 1e4 / rate)
    assert 0.5 < rate * step < 3
    assert polynomial.polyval(step, sine) == pytest.approx(np.sin(rate * step), abs=1e-13)


def test_the_implicit_method_has_the_order_of_radau():
    own = _coefficients()
    weights, nodes = np.linalg.inv(own["differences"].T[:STAGES])[-1], own["nodes"][1:]
    for power in range(2 * STAGES - 1):
        assert weights @ nodes**power == pytest.approx(1 / (power + 1), abs=1e-13)
    c = np.exp(0.1 * own["nodes"])
    stages.interpolate(own["nodes"], c, 0.1)
    assert polynomial.polyval(0.037, c) == pytest.approx(np.exp(0.037), abs=1e-14)
