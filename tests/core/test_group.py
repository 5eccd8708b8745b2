"""A group's dataset is the one that xarray's own constructor makes."""

import numpy as np
import pytest
import xarray as xr

from stickslip.core.group import Group, Variable

TIME = Variable(("time",), np.array([0.0, 0.5, 2.0]), {"units": "s"})
BODY = Variable(("body",), np.array(["white", "red"]))
STATES = {
    "x": Variable(("time", "body"), np.arange(6.0).reshape(3, 2), {"units": "m"}),
    "count": Variable(("time",), np.arange(3)),
    "status": Variable(("body",), np.array(["at_rest", "failed"])),
    "warning": Variable(("body",), np.array(["", "late"], dtype=object)),
}


@pytest.mark.parametrize(
    "group",
    [
        Group(),
        Group(STATES),
        Group(STATES, {"body": BODY, "time": TIME}, {"checked": "all"}),
        Group(STATES, {"clock": TIME}),
        Group({**STATES, "time": TIME}),
        Group(
            {},
            {
                "run": Variable(("run",), np.arange(3)),
                "body": BODY._replace(values=BODY.values[:0]),
            },
        ),
    ],
)
def test_a_dataset_is_as_xarray_makes_it(group):
    ours, theirs = group.dataset(), xr.Dataset(group.variables, group.coords, group.attrs)
    xr.testing.assert_identical(ours, theirs)
    assert repr(ours) == repr(theirs)
    assert {n: i.dtype for n, i in ours.indexes.items()} == {
        n: i.dtype for n, i in theirs.indexes.items()
    }


def test_datasets_of_one_group_share_no_labels_or_attributes():
    group = Group(STATES, {"body": BODY, "time": TIME}, {"checked": "all"})
    first, before = group.dataset(), group.dataset().copy(deep=True)
    assert first.x.sel(body="red", time=0.5) == 3
    first.attrs["checked"] = first.x.attrs["units"] = first.time.attrs["units"] = "changed"
    first.indexes["body"].name = "changed"
    xr.testing.assert_identical(group.dataset(), before)
    assert group.dataset().indexes["body"].name == "body"


def test_sizes_that_disagree_are_refused():
    with pytest.raises(ValueError, match="conflicting sizes"):
        Group(STATES, {"time": TIME._replace(values=np.zeros(2))}).dataset()
