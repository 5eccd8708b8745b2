"""The kernel has no bounds checks, so its arrays are fenced here with values that would show."""

import numpy as np
import pytest

import stickslip
from stickslip.solvers.runtime.library import Arena

FENCE = 512


def bar(spare):
    """A parameter of its own makes it a new model, which gets new arrays."""
    slips = {k: [f"x_dot - {k}*a_dot*sin(a)", f"y_dot + {k}*a_dot*cos(a)"] for k in (-1, 1)}
    feet = {f"c{k + 1}": {"load": 5, "friction": 0.4, "slip": slip} for k, slip in slips.items()}
    tables = {"t_end": 2, "coordinates": ["x", "y", "a"], "contacts": feet}
    tables |= {"lagrangian": "(x_dot^2 + y_dot^2 + a_dot^2)/2 + 2*t*(y + 2*sin(a))"}
    return stickslip.load(tables | {"parameters": {spare: 0}})


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_no_run_reads_or_writes_beyond_its_arrays(solver, monkeypatch):
    def end(fill):
        fenced = []

        def zeros(arena, shape, dtype):
            size = int(np.prod(shape)) * dtype.itemsize // 8
            fenced.append(whole := arena.keep(np.full(size + 2 * FENCE, fill)))
            whole[FENCE:-FENCE] = 0
            return whole[FENCE:-FENCE].view(dtype).reshape(shape)

        monkeypatch.setattr(Arena, "_zeros", zeros)
        scenario = bar(f"{solver}_{bool(fill)}")
        run = stickslip.simulate(scenario, solver=solver, check=False, max_steps=5000)
        assert fenced
        assert all((own[:FENCE] == fill).all() and (own[-FENCE:] == fill).all() for own in fenced)
        return run.summary()["state"]

    assert end(1e300) == end(0.0)
