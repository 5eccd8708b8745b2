"""Groups of labelled arrays in one HDF5 file, which h5py and xarray both open."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping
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

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."


def write_groups(groups: Mapping[str, "xr.Dataset"], path: PathLike, overwrite: bool) -> None:
    """Store datasets by the path of their group, ``/`` being the root."""
    import h5py

    # HDF5 does not recover from a failed write, as on a full disk, so it writes to memory.
    image = BytesIO()
    with h5py.File(image, "w", track_order=True) as file:
        for name, dataset in sorted(groups.items(), key=lambda item: item[0].count("/")):
            group = file if name == "/" else file.create_group(name, track_order=True)
            _write(group, _renamed(dataset, escaped))
    with atomic_write(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(image.getbuffer())


def _write(group: Any, dataset: "xr.Dataset") -> None:
    """Follow netCDF's conventions. xarray's own writer takes longer than most runs do."""
    labels = {c: str(c).replace(" ", "%20") for c in dataset.coords if c not in dataset.dims}
    group.attrs.update(
        dataset.attrs | ({"coordinates": " ".join(labels.values())} if labels else {})
    )
    arrays = {k: _array(group, labels.get(k, k), v) for k, v in dataset.variables.items()}
    scales = {}
    for dim, size in dataset.sizes.items():
        scales[dim] = arrays[dim] if dim in arrays else group.create_dataset(dim, (size,), "f4")
        scales[dim].make_scale(dim if dim in arrays else f"{_BARE_DIMENSION}{size:10}")
    for name, array in arrays.items():
        for axis, dim in enumerate(dataset.variables[name].dims if name not in scales else ()):
            array.dims[axis].attach_scale(scales[dim])


def _array(group: Any, name: Hashable, variable: "xr.Variable") -> Any:
    import h5py

    values, attrs = variable.to_numpy(), variable.attrs
    if values.dtype.kind == "b":
        values, attrs = values.astype("i1"), {**attrs, "dtype": "bool"}
    if values.dtype.kind in "OU":
        array = group.create_dataset(name, data=values.astype(object), dtype=h5py.string_dtype())
    else:  # a checksum turns a damaged number into an error on opening
        array = group.create_dataset(
            name, data=values, fletcher32=bool(values.ndim and values.size)
        )
    array.attrs.update(attrs)
    return array


def stamp(file: PathLike) -> None:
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
