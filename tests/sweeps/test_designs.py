import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import stickslip
from stickslip.experiments.sweeps.designs import Grid, Sample
from stickslip.experiments.sweeps.factors import Normal, Uniform, distribution, levels

BALL = stickslip.load("bouncing-ball")
SQUARE = {"a": Uniform(0, 1), "b": Uniform(0, 1)}


def rows(design, size):
    return np.concatenate(list(design.blocks(size)))


def test_a_grid_varies_its_last_name_fastest():
    grid = Grid({"a": np.array([1.0, 2.0]), "b": np.array([3.0, 4.0, 5.0])})
    assert rows(grid, 4).tolist() == [[1, 3], [1, 4], [1, 5], [2, 3], [2, 4], [2, 5]]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 300), st.integers(5, 400), st.integers(0, 99))
def test_a_hypercube_has_one_point_in_each_stratum_whatever_the_blocks(count, size, seed):
    design = Sample(SQUARE, "lhs", count, seed)
    points = rows(design, size)
    assert (np.arange(count) == np.sort((points * count).astype(int), axis=0).T).all()
    assert (points == rows(design, count)).all()


def test_the_columns_of_a_hypercube_are_independent():
    points = rows(Sample(SQUARE, "lhs", 40_000, 0), 4096)
    counts = np.histogram2d(*points.T, bins=10)[0]
    assert 55 < ((counts - 400) ** 2 / 400).sum() < 115  # Chi-squared with 81 degrees of freedom.


def test_sobol_points_are_balanced_whatever_the_blocks():
    points = rows(Sample(SQUARE, "sobol", 256, 3), 100)
    assert (np.histogram2d(*points.T, bins=16, range=[(0, 1)] * 2)[0] == 1).all()
    assert (points != rows(Sample(SQUARE, "sobol", 256, 4), 100)).all()


def test_a_normal_distribution_is_cut_off_at_the_valid_range():
    law = distribution(BALL, "e", "normal:1:0.1")
    assert law == Normal(1, 0.1, 0, 1)
    values = law.quantile(np.linspace(0, 1, 100_001))
    assert values.max() == 1
    assert values.mean() == pytest.approx(1 - 0.1 * np.sqrt(2 / np.pi), abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "ends"),
    [("0.5:0.7", (0.5, 0.7)), ((0.5, 0.7), (0.5, 0.7)), ("10%", (0.72, 0.88)), ("50%", (0.4, 1))],
)
def test_ranges(spec, ends):
    law = distribution(BALL, "e", spec)
    assert (law.low, law.high) == pytest.approx(ends)
    assert distribution(BALL, "e", str(law)) == law


@pytest.mark.parametrize("spec", ["0.25:0.75:3", "0.25, 0.5,0.75", [0.25, 0.5, 0.75]])
def test_levels(spec):
    assert levels(BALL, "e", spec).tolist() == [0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("read", "name", "spec", "complaint"),
    [
        (levels, "e", "0.1:0.9", "--samples"),
        (levels, "e", "0.1:0.9:1e12", "whole count"),
        (levels, "e", "0.5,1.5", "at most 1"),
        (levels, "e", "nan", "finite"),
        (levels, "e", [], "at least one"),
        (levels, "hieght", "1", "Did you mean height"),
        (distribution, "e", "0.9:0.1", "lower end first"),
        (distribution, "e", "0.1:0.9:5", "cannot be sampled"),
        (distribution, "e", "normal:0.5:0", "above 0"),
        (distribution, "v", "10%", "is 0"),
    ],
)
def test_refusals(read, name, spec, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        read(BALL, name, spec)


def test_logarithmic_distributions_have_scipys_quantiles():
    shares = np.linspace(0.01, 0.99, 7)
    for spec, law in (
        ("lognormal:9.81:0.5", stats.lognorm(0.5, scale=9.81)),
        ("log-uniform:1e-3:10", stats.loguniform(1e-3, 10)),
    ):
        own = distribution(BALL, "g", spec)
        assert own.quantile(shares) == pytest.approx(law.ppf(shares))
        assert distribution(BALL, "g", str(own)) == own
    assert distribution(BALL, "e", "lognormal:0.9:1").quantile(shares).max() < 1
    for spec in ("loguniform:0:1", "lognormal:0:1", "lognormal:1:0", "lognormal:1", "log:1:2"):
        with pytest.raises(stickslip.ScenarioError, match="give"):
            distribution(BALL, "v", spec)
