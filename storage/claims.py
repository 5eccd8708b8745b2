"""Claims on the names of results to come, so that commands running at once choose different ones.

A claim is the operating system's lock on a hidden file beside the result. It ends with its process,
so a study that was killed finds its name free again, and resumes.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def claim(path: Path) -> Iterator[bool]:
    """Hold the name `path` during the block. Gives False if another process holds it."""
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(path.parent / f".{path.name}.lock"))
            free = True
        except OSError as error:
            # Some file systems have no locks, and an unwritable folder is refused elsewhere.
            free = not isinstance(error, BlockingIOError)
        yield free


if sys.platform == "win32":

    @contextmanager
    def _locked(lock: Path) -> Iterator[None]:
        """A file that is opened as temporary vanishes with its process."""
        try:
            descriptor = os.open(lock, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            raise BlockingIOError from None
        try:
            yield
        finally:
            os.close(descriptor)

else:
    import fcntl

    @contextmanager
    def _locked(lock: Path) -> Iterator[None]:
        while True:
            with lock.open("a") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(file.fileno()).st_nlink == 0:  # its last holder has just removed it
                    continue
                try:
                    yield
                finally:
                    with suppress(OSError):
                        lock.unlink()
                return
