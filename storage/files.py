"""Writing a file whole or not at all, and never over another unasked."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ..core.errors import ScenarioError

PathLike: TypeAlias = str | os.PathLike[str]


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
        pass


def unused(path: PathLike) -> Path:
    """`path`, or if that is taken the first free one of ``name-2.h5``, ``name-3.h5``, ..."""
    first = candidate = Path(path)
    count = 1
    while os.path.lexists(candidate):
        count += 1
        candidate = first.with_stem(f"{first.stem}-{count}")
    return candidate


@contextmanager
def _temporary(target: Path, overwrite: bool, folder: Path | None = None) -> Iterator[Path]:
    if os.path.exists(target) and not os.path.isfile(target):
        raise ScenarioError(f"{target} is a folder or a device; give the name of a file.")
    if not overwrite and os.path.lexists(target):
        raise _taken(target)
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
            raise _taken(target)
    os.replace(temporary, target)


def _taken(path: Path) -> ScenarioError:
    return ScenarioError(
        f"{path} exists; choose another name, or replace it with --force (overwrite=True)."
    )
