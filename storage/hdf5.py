"""Groups of labelled arrays in one HDF5 file, which h5py and xarray both open.

HDF5 reads ``/`` in a name as a path. In the names of variables it is therefore stored as ``%2F``,
``%`` as ``%25``, the name ``.`` as ``%2E``, and a space in a coordinate as ``%20``. ``open_run``
and ``open_study`` give the original names, except that in a ``DataTree`` a variable's name keeps
``%2F`` for ``/``.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from numbers import Integral
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from ..core.errors import ScenarioError
from ..core.group import Group, Variable
from .files import PathLike, atomic_write, refuse_other_format
from .record import FORMAT_VERSION

if TYPE_CHECKING:
    import xarray as xr

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
_CHUNK_BYTES = 2**18

SENTENCE = 64
"""Text of more bytes is no name but a sentence, which few rows have. It is not padded for all."""


def write_groups(groups: Mapping[str, Group], path: PathLike, overwrite: bool) -> None:
    """Store groups by their path, ``/`` being the root."""
    import h5py

    refuse_other_format(path)
    # HDF5 does not recover from a failed write, as on a full disk, so it writes to memory.
    image = BytesIO()
    with h5py.File(image, "w", track_order=True) as file:
        for name, group in sorted(groups.items(), key=lambda item: item[0].count("/")):
            write_group(file, name, group)
    with atomic_write(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(image.getbuffer())


def write_group(file: Any, path: str, group: Group, *, hollow: bool = False) -> dict[str, Any]:
    """Add a group to an `h5py.File` by netCDF's conventions, and give its arrays by name.

    If `hollow`, only the labels of axes are written, and the caller fills the rest a part at a
    time. xarray's own writer takes longer than most runs do.
    """
    target = file if path == "/" else file.create_group(path, track_order=True)
    variables = {**group.variables, **group.coords}
    sizes = {d: n for v in variables.values() for d, n in zip(v.dims, v.values.shape, strict=True)}
    labels = {name: _as_label(_escaped(name)) for name in group.coords if name not in sizes}
    target.attrs.update(group.attrs)
    if labels:
        target.attrs["coordinates"] = " ".join(labels.values())
    arrays = {
        key: _array(target, labels.get(key, _escaped(key)), variable, hollow and key not in sizes)
        for key, variable in variables.items()
    }
    scales = {}
    for dim, size in sizes.items():
        name = _escaped(dim)
        scales[dim] = arrays[dim] if dim in arrays else target.create_dataset(name, (size,), "f4")
        scales[dim].make_scale(name if dim in arrays else f"{_BARE_DIMENSION}{size:10}")
    for name, array in arrays.items():
        for axis, dim in enumerate(variables[name].dims if name not in scales else ()):
            array.dims[axis].attach_scale(scales[dim])
    return arrays


def _array(group: Any, name: str, variable: Variable, hollow: bool) -> Any:
    import h5py

    _, values, attrs = variable
    if values.dtype.kind == "b":
        values, attrs = values.astype("i1"), {**attrs, "dtype": "bool"}
    # A checksum turns a damaged number into an error on opening.
    checked = bool(values.ndim and values.size)
    if values.dtype.kind in "OU":
        array = group.create_dataset(name, data=values.astype(object), dtype=h5py.string_dtype())
    elif hollow:
        rows = min(len(values), _CHUNK_BYTES * len(values) // max(1, values.nbytes))
        chunks = (max(1, rows), *values.shape[1:]) if checked else None
        sparse = checked and values.dtype.kind == "S" and values.shape[-1] > SENTENCE
        storage = {"chunks": chunks, "compression": "gzip" if sparse else None}
        array = group.create_dataset(
            name, values.shape, values.dtype, fletcher32=checked, **storage
        )
    else:
        array = group.create_dataset(name, data=values, fletcher32=checked)
    array.attrs.update(attrs)
    return array


def read_groups(path: PathLike) -> dict[str, "xr.Dataset"]:
    """Every group of a stored file, in memory."""
    read_attributes(path)
    with reading(path):
        groups, close = _opened(path)
        try:
            return {name: group.load() for name, group in groups.items()}
        finally:
            close()


def open_tree(path: PathLike) -> "xr.DataTree":
    """A stored file whose arrays are read as they are needed, until it is closed."""
    import xarray as xr

    read_attributes(path)
    with reading(path):
        groups, close = _opened(path)
        tree = xr.DataTree.from_dict(groups)
    tree.set_close(close)
    return tree


def _opened(path: PathLike) -> tuple[dict[str, "xr.Dataset"], Callable[[], None]]:
    import xarray as xr

    groups = xr.open_groups(
        os.fspath(path), engine="h5netcdf", decode_times=False, decode_timedelta=False
    )

    def close() -> None:
        for group in groups.values():
            group.close()

    return {name: _unescaped(group) for name, group in groups.items()}, close


_RUN_FIRST = "A scenario must be run first, as by: stickslip run SCENARIO --out FILE.h5"


def read_attributes(path: PathLike) -> dict[str, Any]:
    """The attributes at the root of a stored file, if this version can read it."""
    import h5netcdf
    import h5py

    if not os.path.isfile(path):
        raise ScenarioError(f"{path}: there is no such file; check the name. {_RUN_FIRST}")
    with reading(path):
        if not h5py.is_hdf5(path):
            raise ScenarioError(
                f"{path} is not an HDF5 file; give one that stickslip wrote. {_RUN_FIRST}"
            )
        _refuse_other_files(path)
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


def _refuse_other_files(path: PathLike) -> None:
    """HDF5 can take an array from any other file, by a link or by external or virtual storage."""
    import h5py

    def outside(name: str, link: object) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = file[name]
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return name if is_elsewhere else None

    with h5py.File(path, "r") as file:
        if name := file.visititems_links(outside):
            raise ScenarioError(
                f"{path}: its {name!r:.60} is a link, or lies in another file, which is not read; "
                "use the result as it was stored."
            )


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


def _escaped(name: str) -> str:
    """A variable's name in a file: HDF5 reads a slash as a path, and a lone dot as the group."""
    return "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")


def _as_label(name: str) -> str:
    """An `_escaped` name for netCDF's list of coordinates, in which spaces part the names."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def _unescaped(group: "xr.Dataset") -> "xr.Dataset":
    names = {name: unquote(str(name)) for name in (*group.variables, *group.dims)}
    return group.drop_encoding().rename({old: new for old, new in names.items() if old != new})
