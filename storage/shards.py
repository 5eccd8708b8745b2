"""Long studies in immutable parts, so that a crash loses none that was finished.

The parts lie in the folder ``NAME.h5.shards`` until they are merged into ``NAME.h5``. Appending to
one HDF5 file instead would risk its earlier rows at every kill.
"""

import errno
import json
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.errors import ScenarioError, StickslipError
from ..core.group import Group, Variable
from .files import atomic_write
from .hdf5 import SENTENCE, write_group

if TYPE_CHECKING:
    import xarray as xr

_MERGED_BYTES = 2**24
"""About how much is written to the study's file at once."""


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
        values = _decoded(values)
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
        """Store a shard whole, or not at all: the columns' bytes end to end, and their schema."""
        schema = [
            {**vars(column), "values": (column.values.shape, column.values.dtype.str)}
            for column in shard
        ]
        content = np.frombuffer(b"".join(column.values.tobytes() for column in shard), np.uint8)
        with self._writing(self._file(start)) as temporary:
            np.savez(temporary, content=content, schema=json.dumps(schema).encode())

    def read(self, start: int, *, hollow: bool = False) -> Shard:
        """A stored shard; if `hollow`, only the shapes and types of its values are right."""
        file = self._file(start)
        try:
            with file.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
                content = BytesIO(b"" if hollow else arrays["content"].tobytes())
                columns = []
                for entry in json.loads(arrays["schema"].item()):
                    shape, kind = entry.pop("values")
                    values = _hollow(shape, kind)
                    if not hollow:
                        values = np.frombuffer(content.read(values.nbytes), kind).reshape(shape)
                    columns.append(Column(**entry, values=values))
                return columns
        except (OSError, EOFError, ValueError, KeyError, BadZipFile):
            raise StickslipError(
                f"{file} is damaged or gone; delete it, and run the same command again."
            ) from None

    def counted(self, starts: Iterable[int], name: str) -> Counter[str]:
        """How many rows have each text in a column that is mostly empty."""
        counts = Counter[str]()
        for start in starts:
            for place, column in enumerate(self.read(start, hollow=True)):
                if column.name == name and column.values.dtype == text([]).dtype:
                    counts[""] += len(column.values)
                elif column.name == name:
                    counts.update(_decoded(self.read(start)[place].values).tolist())
        return counts

    def merge(self, starts: Sequence[int], attrs: Mapping[str, Any], *, overwrite: bool) -> None:
        """Write the study's file, holding a few shards in memory at a time, and discard them."""
        import h5py

        whole = _outline(self.read(start, hollow=True) for start in starts)
        size = sum(column.values.nbytes for column in whole)
        together = max(1, _MERGED_BYTES * len(starts) // size)
        with self._writing(self.path, overwrite) as temporary:
            _reserve(temporary, size)
            # Nothing is read back, and HDF5 would otherwise cache megabytes for each array.
            with h5py.File(temporary, "w", track_order=True, rdcc_nbytes=0) as file:
                write_group(file, "/", Group(attrs=attrs))
                groups = _groups(whole, self.read(starts[0])).items()
                arrays = {path: write_group(file, path, g, hollow=True) for path, g in groups}
                filled = [0] * len(whole)
                for first in range(0, len(starts), together):
                    shards = map(self.read, starts[first : first + together])
                    for number, parts in enumerate(zip(*shards, strict=True)):
                        if not (column := whole[number]).is_index:
                            kind = column.values.dtype
                            values = _stored(np.concatenate([p.values for p in parts], dtype=kind))
                            rows = slice(filled[number], filled[number] + len(values))
                            arrays[column.group][column.name][rows] = values
                            filled[number] = rows.stop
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
        kind = np.promote_types(whole.values.dtype, part.values.dtype)
        return replace(whole, values=_hollow((rows, *part.values.shape[1:]), kind))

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


def _hollow(shape: Sequence[int], kind: DTypeLike) -> NDArray[Any]:
    """An array that takes no memory."""
    return np.ndarray(shape, kind, bytes(np.dtype(kind).itemsize), strides=(0,) * len(shape))


def _groups(whole: Shard, first: Shard) -> dict[str, Group]:
    """The file's groups, of hollow columns but for the indices, which the `first` shard has."""
    variables: dict[tuple[str, bool], dict[str, Variable]] = defaultdict(dict)
    for column, part in zip(whole, first, strict=True):
        dims, values, attrs = tuple(column.dims), column.values, column.attrs
        if column.is_index:
            values = _decoded(part.values)
        elif values.dtype.kind == "S":
            dims, attrs = (*dims, f"string{values.itemsize}"), {**attrs, "_Encoding": "utf-8"}
            values = _hollow((*values.shape, values.itemsize), "S1")
        variables[column.group, column.coordinate][column.name] = Variable(dims, values, attrs)
    paths = dict.fromkeys(column.group for column in whole)
    return {path: Group(variables[path, False], variables[path, True]) for path in paths}


def _stored(values: NDArray[Any]) -> NDArray[Any]:
    """Text as netCDF's arrays of characters, the only text that every engine reads lazily."""
    if values.dtype.kind != "S":
        return values
    return values.view("S1").reshape(*values.shape, values.itemsize)


def _decoded(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "S":
        return values
    words, which = np.unique(values, return_inverse=True)
    decoded = np.strings.decode(words, "utf-8")
    return (decoded.astype(object) if values.itemsize > SENTENCE else decoded)[which]
