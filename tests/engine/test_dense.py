"""The polynomial of a step is the solver's own dense output."""

import numpy as np
import pytest
from scipy import integrate

from stickslip.solvers.methods.dense import polynomial
from stickslip.solvers.registry import ADAPTIVE


@pytest.mark.parametrize(("name", "degree"), ADAPTIVE.values())
def test_a_step_has_the_values_of_its_dense_output(name, degree):
    solver = getattr(integrate, name)(lambda t, y: [y[1], t - np.sin(y[0])], 0, [1.0, 0.5], 10)
    for _ in range(4):
        start = solver.y.copy()
        solver.step()
    dense, elapsed = solver.dense_output(), np.linspace(0, solver.step_size, 9)[1:]
    ours = np.polynomial.polynomial.polyval(elapsed, polynomial(dense, start, degree))
    np.testing.assert_allclose(ours, dense(solver.t_old + elapsed), rtol=0, atol=1e-11)
