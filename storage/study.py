"""Studies: xarray results that say what they are and how to repeat them."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ..core.errors import ScenarioError
from ..core.group import Group
from ..core.scenario import Scenario
from .files import PathLike
from .hdf5 import read_groups, reading, write_groups
from .record import provenance
from .warnings import Texts, tally, warn

if TYPE_CHECKING:
    import xarray as xr

Study: TypeAlias = "xr.DataTree"


def as_study(
    result: Study, kind: str, scenario: Scenario, arguments: Mapping[str, Any], warnings: Texts = ()
) -> Study:
    """`result`, with the attributes that make it a study; a study's function returns this.

    The function named `kind`, called as ``function(scenario, **arguments)``, must repeat the
    study. `arguments` are stored as JSON. The `warnings` of its runs are counted by cause, added
    to any that `result` has of its own, and told to Python.
    """
    result.attrs.update(provenance(kind, scenario, scenario.settings, arguments))
    lines = [*result.attrs.get("warnings", "").splitlines(), *tally(warnings).splitlines()]
    result.attrs["warnings"] = "\n".join(lines)
    warn(scenario.name, lines)
    return result


def arguments_of(study: Study) -> dict[str, Any]:
    """The keyword arguments that repeat a study."""
    return dict(json.loads(study.attrs["arguments"]))


def save_study(study: Study, path: PathLike, *, overwrite: bool = False) -> None:
    """Store what a study's function, such as `compare`, returned as HDF5, for `open_study`."""
    if not hasattr(study, "subtree") or "format_version" not in study.attrs:
        raise ScenarioError("this is not a study; save a study whole, or use to_netcdf.")
    write_groups({name: Group.of(own) for name, own in groups_of(study).items()}, path, overwrite)


def open_study(path: PathLike) -> Study:
    """A stored study, in memory, as its function returned it."""
    import xarray as xr

    groups = read_groups(path)
    if groups["/"].attrs["kind"] == "run":
        raise ScenarioError(f"{path} holds a run, not a study; use open_run, plot or replay.")
    with reading(path):
        return xr.DataTree.from_dict(groups)


def groups_of(study: Study) -> dict[str, "xr.Dataset"]:
    """The datasets of a study by the path of their group."""
    top = study.path.rstrip("/")  # one problem's study lies within that of its set
    return {n.path.removeprefix(top) or "/": n.to_dataset(inherit=False) for n in study.subtree}


def problems_of(study: Study) -> dict[str, Study]:
    """The study of each problem of a set, in order; empty for the study of one."""
    names = json.loads(study.attrs.get("problems", "[]"))
    return {name: study["problems"].children[name] for name in names}
