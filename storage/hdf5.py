"""Groups of labelled arrays in one HDF5 file, which h5py and xarray both open."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from numbers import Integral
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ..core.errors import ScenarioError
from .files import PathLike, atomic_write
from .record import FORMAT_VERSION

if TYPE_CHECKING:
    import xarray as xr


def write_groups(groups: Mapping[str, "xr.Dataset"], path: PathLike, overwrite: bool) -> None:
    """Store datasets by the path of their group, ``/`` being the root."""
    import xarray as xr

    tree = xr.DataTree.from_dict({name: _renamed(g, escaped) for name, g in groups.items()})
    # Checksums turn a damaged number into an error on opening.
    encoding = {
        node.path: {
            name: {"fletcher32": True}
            for name, variable in node.to_dataset(inherit=False).variables.items()
            if variable.dtype.kind in "fiu" and variable.ndim and variable.size
        }
        for node in tree.subtree
    }
    # HDF5 does not recover from a failed write, as on a full disk, so it writes to memory.
    image = BytesIO()
    tree.to_netcdf(image, engine="h5netcdf", encoding=encoding)
    stamp(image)
    with atomic_write(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(image.getbuffer())


def stamp(file: PathLike | BytesIO) -> None:
    """Make the version a plain number for h5py's users, where netCDF writes an array of one."""
    import h5py

    with h5py.File(file, "r+") as opened:
        opened.attrs["format_version"] = FORMAT_VERSION


def read_groups(path: PathLike) -> dict[str, "xr.Dataset"]:
    """Every group of a stored file, in memory."""
    import xarray as xr

    read_attributes(path)
    with reading(path):
        groups = xr.open_groups(
            os.fspath(path), engine="h5netcdf", decode_times=False, decode_timedelta=False
        )
        try:
            return {name: _renamed(group.load(), unquote) for name, group in groups.items()}
        finally:
            for group in groups.values():
                group.close()


def read_attributes(path: PathLike) -> dict[str, Any]:
    """The attributes at the root of a stored file, if this version can read it."""
    import h5netcdf
    import h5py

    if not os.path.isfile(path):
        raise ScenarioError(f"{path}: there is no such file; check the name.")
    with reading(path):
        if not h5py.is_hdf5(path):
            raise ScenarioError(f"{path} is not an HDF5 file; give one that stickslip wrote.")
        with h5netcdf.File(os.fspath(path), "r") as file:
            attrs = dict(file.attrs)
    version = attrs.get("format_version")
    if not isinstance(version, Integral) or not isinstance(attrs.get("kind"), str):
        raise ScenarioError(f"{path} is not a stored run or study; give one that stickslip wrote.")
    if int(version) > FORMAT_VERSION:
        raise ScenarioError(
            f"{path} has format version {version}, and this stickslip reads up to "
            f"{FORMAT_VERSION}; upgrade stickslip."
        )
    return attrs


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn whatever a damaged file provokes into one line."""
    try:
        yield
    except PermissionError:
        raise ScenarioError(f"{path} cannot be read; check its permissions.") from None
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise ScenarioError(
            f"{path} is damaged or incomplete; restore it from a copy, or compute it again."
        ) from error


def escaped(name: str) -> str:
    """A variable's name in a file: HDF5 reads a slash as a path, and a lone dot as the group."""
    return "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")


def _renamed(group: "xr.Dataset", spell: Callable[[str], str]) -> "xr.Dataset":
    names = {name: spell(str(name)) for name in (*group.variables, *group.dims)}
    return group.drop_encoding().rename({old: new for old, new in names.items() if old != new})
