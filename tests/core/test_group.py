"""A group's dataset is what xarray's own constructor gives."""

import numpy as np
import pytest
import xarray as xr

from stickslip.core.group import Group, Variable

TIME = Variable(("time",), np.array([0.0, 0.5, 2.0]), {"units": "s"})
BODY = Variable(("body",), np.array(["white", "red"]))
STATE = Variable(("time", "body"), np.arange(6.0).reshape(3, 2), {"units": "m"})
TEXTS = Variable(("time",), np.array(["", "late", ""], dtype=object))


@pytest.mark.parametrize(
    "group",
    [
        Group(),
        Group({"x": STATE, "warning": TEXTS}, {"body": BODY, "time": TIME}, {"checked": "all"}),
        Group({"x": STATE, "n": Variable((), np.array(3))}, {"note": TEXTS, "body": BODY}),
        Group({"x": STATE}, {"time": TEXTS, "run": Variable(("run",), np.arange(0))}),
        Group({"x": STATE, "time": TIME}),
    ],
)
def test_it_is_the_same_in_every_part(group):
    ours, theirs = group.dataset(), xr.Dataset(group.variables, group.coords, group.attrs)
    xr.testing.assert_identical(ours, theirs)
    assert repr(ours) == repr(theirs)
    assert list(ours.sizes.items()) == list(theirs.sizes.items())
    for own, other in zip(ours.variables.values(), theirs.variables.values(), strict=True):
        assert (type(own), own.dtype) == (type(other), other.dtype)
    assert list(map(repr, ours.indexes.values())) == list(map(repr, theirs.indexes.values()))


def test_changing_it_leaves_the_group_alone():
    group = Group({"x": STATE}, {"time": TIME}, {"checked": "all"})
    dataset = group.dataset()
    dataset.x.attrs["units"] = dataset.time.attrs["units"] = dataset.attrs["checked"] = ""
    assert (STATE.attrs, TIME.attrs) == ({"units": "m"}, {"units": "s"})
    assert group.attrs == {"checked": "all"}


def test_two_datasets_share_no_index():
    first, second = (Group({}, {"body": BODY}).dataset() for _ in range(2))
    first.indexes["body"].name = "ball"
    assert second.indexes["body"].name == "body"


def test_sizes_must_agree():
    with pytest.raises(ValueError, match="conflicting sizes"):
        Group({"x": STATE}, {"time": Variable(("time",), np.zeros(2))}).dataset()
