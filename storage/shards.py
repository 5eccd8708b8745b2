"""Long studies in immutable parts, so that a crash loses none that was finished.

The parts lie in the folder ``NAME.h5.shards`` until they are merged into ``NAME.h5``. Appending to
one HDF5 file instead would risk its earlier rows at every kill.
"""

import errno
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ScenarioError, StickslipError
from .files import atomic_write
from .hdf5 import as_label, escaped, stamp

if TYPE_CHECKING:
    import xarray as xr

_CHUNK_VALUES = 32_768


@dataclass(frozen=True)
class Column:
    """One variable of a shard. Shards join along its first axis; text is UTF-8 bytes.

    A `coordinate` labels the other variables. One named like its axis is the same in every shard.
    """

    group: str
    name: str
    dims: Sequence[str]
    values: NDArray[Any]
    attrs: Mapping[str, str] = field(default_factory=dict)
    coordinate: bool = False

    @property
    def is_index(self) -> bool:
        return self.name == self.dims[0]


Shard: TypeAlias = Sequence[Column]


def text(words: Iterable[str]) -> NDArray[np.bytes_]:
    """A column's words. At least two bytes wide, since xarray joins single bytes along an axis."""
    encoded = np.array([word.encode() for word in words], dtype=np.bytes_)
    return encoded.astype(np.promote_types(encoded.dtype, "S2"))


def joined(shards: Iterable[Shard]) -> dict[str, "xr.Dataset"]:
    """Shards, in order, as one dataset in memory for each group."""
    import xarray as xr

    groups: dict[str, xr.Dataset] = {}
    for parts in zip(*shards, strict=True):
        first = parts[0]
        values = first.values if first.is_index else np.concatenate([p.values for p in parts])
        if values.dtype.kind == "S":
            words, which = np.unique(values, return_inverse=True)
            values = np.strings.decode(words, "utf-8")[which]
        group = groups.setdefault(first.group, xr.Dataset())
        (group.coords if first.coordinate else group)[first.name] = first.dims, values, first.attrs
    return groups


@dataclass(frozen=True)
class Shards:
    """The finished parts of the study bound for `path`, each known by its first row."""

    path: Path

    @property
    def folder(self) -> Path:
        return self.path.with_name(f"{self.path.name}.shards")

    @property
    def _manifest(self) -> Path:
        return self.folder / "study.json"

    def identity(self) -> dict[str, str] | None:
        """What the shards belong to, as `begin` was told; None if there are none."""
        try:
            return dict(json.loads(self._manifest.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {} if self.finished() else None

    def begin(self, identity: Mapping[str, str], *, overwrite: bool) -> None:
        """Start a study, or carry on with it. Another's shards go only with `overwrite`."""
        found = self.identity()
        if found is not None and found != identity:
            if not overwrite:
                differing = ", ".join(key for key in identity if identity[key] != found.get(key))
                raise ScenarioError(
                    f"{self.folder} holds part of a different study (other {differing}); repeat "
                    "its command to finish it, choose another --out, or discard it with --force."
                )
            self.discard()
        self._remove(".writing-*")
        if found != identity:
            with self._writing(self._manifest) as temporary:
                temporary.write_text(json.dumps(identity), encoding="utf-8")

    def finished(self) -> set[int]:
        """The first row of each shard that is stored."""
        names = (file.stem.removeprefix("row-") for file in self.folder.glob("row-*.npz"))
        return {int(name) for name in names if name.isdecimal()}

    def write(self, start: int, shard: Shard) -> None:
        """Store a shard whole, or not at all."""
        schema = [
            {**vars(column), "values": (column.values.shape, column.values.dtype.str)}
            for column in shard
        ]
        with self._writing(self._file(start)) as temporary:
            np.savez(temporary, *(column.values for column in shard), schema=json.dumps(schema))

    def read(self, start: int, *, hollow: bool = False) -> Shard:
        """A stored shard; if `hollow`, only the shapes and types of its values are right."""
        file = self._file(start)
        try:
            with file.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
                columns = []
                for number, entry in enumerate(json.loads(str(arrays["schema"]))):
                    shape, kind = entry.pop("values")
                    blank = np.broadcast_to(np.zeros((), kind), shape)
                    values = blank if hollow else arrays[f"arr_{number}"]
                    columns.append(Column(**entry, values=values))
                return columns
        except (OSError, EOFError, ValueError, KeyError, BadZipFile):
            raise StickslipError(
                f"{file} is damaged or gone; delete it, and run the same command again."
            ) from None

    def merge(self, starts: Sequence[int], attrs: Mapping[str, Any], *, overwrite: bool) -> None:
        """Write the study's file, holding one shard in memory at a time, and discard the shards."""
        import h5netcdf

        whole = _outline(self.read(start, hollow=True) for start in starts)
        with self._writing(self.path, overwrite) as temporary:
            _reserve(temporary, sum(column.values.nbytes for column in whole))
            with h5netcdf.File(temporary, "w") as file:
                file.attrs.update(attrs)
                variables = [_create(file, column, whole) for column in whole]
                filled: Counter[int] = Counter()
                for start in starts:
                    for number, column in enumerate(self.read(start)):
                        first = 0 if column.is_index else filled[number]
                        filled[number] = first + len(column.values)
                        variables[number][first : filled[number]] = column.values
            stamp(temporary)
        self.discard()

    def discard(self) -> None:
        """Remove the shards, and their folder unless something else is in it."""
        self._remove("row-*.npz", ".writing-*", self._manifest.name)
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _remove(self, *patterns: str) -> None:
        for pattern in patterns:
            for file in list(self.folder.glob(pattern)):
                file.unlink(missing_ok=True)

    def _file(self, start: int) -> Path:
        return self.folder / f"row-{start:010}.npz"

    @contextmanager
    def _writing(self, target: Path, overwrite: bool = True) -> Iterator[Path]:
        # What a kill leaves half written lies among the shards, where `begin` clears it away.
        with atomic_write(target, overwrite=overwrite, folder=self.folder) as temporary:
            try:
                yield temporary
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else error
                raise StickslipError(
                    f"{target} cannot be written ({cause}). Finished runs are kept: make room, "
                    "and run the same command to resume."
                ) from None


def _outline(shards: Iterable[Shard]) -> Shard:
    """Hollow columns with the shapes and types that the joined shards have."""

    def grown(whole: Column, part: Column) -> Column:
        rows = len(whole.values) + (0 if part.is_index else len(part.values))
        blank = np.zeros((), np.promote_types(whole.values.dtype, part.values.dtype))
        return replace(whole, values=np.broadcast_to(blank, (rows, *part.values.shape[1:])))

    parts = iter(shards)
    columns = next(parts)
    for shard in parts:
        columns = [grown(whole, part) for whole, part in zip(columns, shard, strict=True)]
    return columns


def _reserve(file: Path, size: int) -> None:
    """Fail now if the disk is too full, since HDF5 does not recover from a failed write."""
    size += size // 20 + 2**20
    if shutil.disk_usage(file).free < size:
        raise OSError(errno.ENOSPC, "")
    os.truncate(file, size)


def _create(file: Any, column: Column, whole: Shard) -> Any:
    """An empty variable that xarray reads lazily: hence text of a fixed width."""
    group = file.groups.get(column.group) or file.create_group(column.group)
    values = column.values
    for dim, length in zip(column.dims, values.shape, strict=True):
        if dim not in group.dimensions:
            group.dimensions[dim] = length
    rows = min(len(values), _CHUNK_VALUES * len(values) // max(1, values.size))
    checked = {"chunks": (max(1, rows), *values.shape[1:]), "fletcher32": True}
    variable = group.create_variable(
        _name(column), tuple(column.dims), values.dtype, **(checked if values.size else {})
    )
    variable.attrs.update(column.attrs)
    if values.dtype.kind == "S":
        variable.attrs["_Encoding"] = "utf-8"
    labels = [c for c in whole if c.group == column.group and c.coordinate and not c.is_index]
    if labels and not column.coordinate:
        variable.attrs["coordinates"] = " ".join(map(_name, labels))
    return variable


def _name(column: Column) -> str:
    name = escaped(column.name)
    return as_label(name) if column.coordinate and not column.is_index else name
