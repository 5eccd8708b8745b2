"""Writing a file whole or not at all, and never over another unasked."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TypeAlias

from ..core.errors import ScenarioError

PathLike: TypeAlias = str | os.PathLike[str]

_OTHER_FORMATS = (
    *(".csv", ".tsv", ".txt", ".json", ".toml", ".xls", ".xlsx", ".parquet", ".mat", ".npy"),
    *(".npz", ".html", ".png", ".svg", ".pdf", ".gif"),
)
_IN_USE = "is open, and so cannot be replaced; close it (in Python, study.close())"


@contextmanager
def atomic_write(
    path: PathLike, *, overwrite: bool = False, folder: Path | None = None
) -> Iterator[Path]:
    """A temporary file to fill, with the suffix of `path`, whose place it then takes.

    It lies beside `path`, or in `folder`. Missing folders are made. If the block fails, whatever
    was at `path` is still there.
    """
    target = Path(path)
    with _temporary(target, overwrite, folder) as temporary:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        _publish(temporary, target, overwrite)


def check_writable(path: PathLike, *, overwrite: bool = False) -> None:
    """Refuse now, before any long work, what `atomic_write` would refuse afterwards."""
    with _temporary(Path(path), overwrite):
        try:
            os.rename(path, path)  # changes nothing, but on Windows fails if the file is open
        except FileNotFoundError:
            pass
        except PermissionError:
            raise ScenarioError(f"{path} {_IN_USE}, or choose another name.") from None


def refuse_other_format(path: PathLike) -> None:
    """Refuse to store HDF5 under a name that promises something else."""
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        raise ScenarioError(
            f"{path}: results are stored as HDF5, not as {suffix}; give a name that ends in .h5. "
            "For a table, go on with: stickslip export FILE.h5 --out NAME.csv"
        )


def unused(path: PathLike) -> Path:
    """`path`, or if that is taken the first free one of ``name-2.h5``, ``name-3.h5``, ..."""
    return next(name for name in numbered(path) if not os.path.lexists(name))


def numbered(path: PathLike) -> Iterator[Path]:
    """`path`, and then ``name-2.h5``, ``name-3.h5``, ..."""
    yield (first := Path(path))
    yield from (first.with_stem(f"{first.stem}-{number}") for number in count(2))


@contextmanager
def _temporary(target: Path, overwrite: bool, folder: Path | None = None) -> Iterator[Path]:
    if os.path.exists(target) and not os.path.isfile(target):
        raise ScenarioError(f"{target} is a folder or a device; give the name of a file.")
    if not overwrite and os.path.lexists(target):
        raise ScenarioError(
            f"{target} exists; choose another name, or replace it with --force (overwrite=True)."
        )
    temporary = (folder or target.parent) / f".writing-{secrets.token_hex(6)}{target.suffix}"
    try:
        with suppress(FileExistsError):
            temporary.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
        yield temporary
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
        raise ScenarioError(
            f"{target} cannot be written ({cause}); choose another place."
        ) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _publish(temporary: Path, target: Path, overwrite: bool) -> None:
    if not overwrite:
        # Unlike a rename, a link fails if another process has meanwhile taken the name.
        with suppress(OSError):
            os.link(temporary, target)
            return
        if os.path.lexists(target):
            raise ScenarioError(f"{target} exists by now. {_set_aside(temporary, target)}")
    try:
        os.replace(temporary, target)
    except PermissionError:
        raise ScenarioError(f"{target} {_IN_USE}. {_set_aside(temporary, target)}") from None


def _set_aside(temporary: Path, target: Path) -> str:
    """Keep a finished file that cannot have its name, and say where."""
    return f"The new result is in {temporary.rename(unused(target))}."
