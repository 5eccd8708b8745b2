"""A wide dataset gives what xarray's own class does, without a look at every variable."""

import pickle

import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip.storage.wide import WIDE, with_quick_lookups


def plain():
    variables = {f"x{i}": (("run", "body"), np.full((3, 2), i)) for i in range(WIDE)}
    dates = np.arange("2001-01-01", "2001-01-04", dtype="datetime64[D]").astype("datetime64[ns]")
    coords = {"day": ("run", dates), "run": [4, 5, 6], "g": 9.8, "body": ["a", "b"]}
    return xr.Dataset({**variables, "t": ("run", np.ones(3), {"units": "s"})}, coords, {"a": 1})


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: rows.isel(run=1),
        lambda rows: rows.stack(both=["run", "body"]),
        lambda rows: rows.set_coords("x3"),
        lambda rows: rows.drop_vars(["run", "g", "body"]),
    ],
)
def test_every_lookup_is_that_of_xarray(change):
    wide, expected = change(with_quick_lookups(plain())), change(plain())
    assert repr(wide) == repr(expected)
    for name in ("x7", "t", "day", "day.month", "body"):
        xr.testing.assert_identical(wide[name], expected[name])
        assert list(wide[name].coords) == list(expected[name].coords)
    with pytest.raises(KeyError, match="No variable named 'y'"):
        wide["y"]


def test_a_lookup_shares_its_values_and_a_pickle_needs_only_xarray():
    wide = with_quick_lookups(plain())
    wide["t"][0], wide["t"].attrs["units"] = 7, "ms"
    assert (wide.t.values[0], wide.t.units) == (7, "ms")
    assert b"stickslip" not in (data := pickle.dumps(wide))
    assert pickle.loads(data).identical(wide)


def test_a_lookup_in_a_batch_of_many_states_reads_no_other_state(monkeypatch):
    names = [f"x{i}" for i in range(WIDE)]
    scenario = stickslip.from_equations(dict.fromkeys(names, 1), dict.fromkeys(names, 0), t_end=2)
    ends = stickslip.simulate_many(scenario, {"x0": [1.0]}, check=False)
    read, dims = [], xr.Variable.dims
    counted = property(lambda own: read.append(own) or dims.fget(own), dims.fset)
    monkeypatch.setattr(xr.Variable, "dims", counted)
    assert ends["x0"].item() == 3
    assert 0 < len(read) < 10
