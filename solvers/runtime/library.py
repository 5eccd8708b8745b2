"""The compiled kernel, and its structures as Python sees them."""

import ctypes
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ...core.errors import StickslipError
from ..codegen.native import Library, ship
from ..kernel.constants import Part

_LOCK = threading.Lock()
_FOLDER = Path(__file__).resolve().parent

_BUILD = """
import runpy, sys, types
sys.modules["stickslip"] = package = types.ModuleType("stickslip")
package.__path__ = sys.argv[1:]
runpy.run_module("stickslip.solvers.runtime.build", run_name="__main__")
"""
"""Runs build.py from this very copy of the package, wherever it lies and whatever its name."""


@dataclass(frozen=True)
class Kernel:
    library: Library
    address: int
    call: Callable[[int, int], None]
    """Takes the address of a world and an `Entry`. Other threads run meanwhile."""
    run_in_lockstep: Callable[[int], None]
    """Takes the address of a `Lockstep`."""


def load_kernel() -> Kernel:
    with _LOCK:
        return _load()


@cache
def _load() -> Kernel:
    library = Library(_source(), _build, shipped=_FOLDER)
    address = library.address("kernel")
    call = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(address)
    lockstep = ctypes.CFUNCTYPE(None, ctypes.c_int64)(library.address("lockstep"))
    return Kernel(library, address, call, lockstep)


def _source() -> str:
    """The text of the kernel's functions, of their data, and of what compiles them."""
    paths = sorted(_FOLDER.parent.glob("*/*.py"))
    texts = {path: path.read_text(encoding="utf-8") for path in paths}
    needed = {_FOLDER / "build.py", *_FOLDER.parent.glob("kernel/*.py")}
    return "".join(text for path, text in texts.items() if "\n@kernel" in text or path in needed)


def ship_kernel(folder: Path) -> None:
    """Compile the kernel into the folder that will be this one, when the package is built."""
    ship(_source(), _build(), folder)


def _build() -> str:
    if sys.stderr is not None and sys.stderr.isatty():
        print("Compiling the solver's kernel. This happens once.", file=sys.stderr)
    settings = {"NUMBA_OPT": "0", "NUMBA_DISABLE_JIT": "0", "PYTHONPATH": _library_path()}
    done = subprocess.run(
        [sys.executable, "-P", "-c", _BUILD, str(_FOLDER.parents[1])],
        cwd=_FOLDER,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise StickslipError(f"numba could not compile the solver's kernel:\n{done.stderr}")
    return done.stdout


def _library_path() -> str:
    """`sys.path` less the user's own folders, whose files may be named like a library."""
    own = {Path.cwd(), Path(sys.argv[0] if sys.argv else "").resolve().parent}
    folders = (Path(entry).resolve() for entry in sys.path)
    return os.pathsep.join(str(folder) for folder in folders if folder not in own)


@cache
def c_type(struct: type) -> Any:
    """The ctypes twin of a structure. Pointers are plain addresses."""
    fields = [(name, _field_type(hint)) for name, hint in get_type_hints(struct).items()]
    # Without slots, ctypes would accept a misspelt field in silence.
    return type(struct.__name__, (ctypes.Structure,), {"_fields_": fields, "__slots__": ()})


def _field_type(hint: Any) -> Any:
    if hint in Part.__subclasses__():
        return c_type(hint)
    return ctypes.c_double if hint is float else ctypes.c_int64


def address(item: Any) -> int:
    return int(item.ctypes.data) if isinstance(item, np.ndarray) else ctypes.addressof(item)


def assign(struct: Any, **fields: Any) -> Any:
    """Set fields; arrays and structures are pointed to, and must be kept alive by the caller."""
    for name, value in fields.items():
        number = isinstance(value, int | float | np.number)
        setattr(struct, name, value if number else address(value))
    return struct


class Arena:
    """Allocates zeroed memory for the kernel, and keeps it alive."""

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def keep(self, item: Any) -> Any:
        self._kept.append(item)
        return item

    def new(self, struct: type, /, **fields: Any) -> Any:
        return assign(self.keep(c_type(struct)()), **fields)

    def array(self, struct: type, count: int) -> Any:
        return self.keep((c_type(struct) * count)())

    def table(self, struct: type, *shape: int) -> NDArray[Any]:
        """Structures as a NumPy array, for reading or writing many at once."""
        return self._zeros(shape, np.dtype(c_type(struct)))

    def floats(self, *shape: int) -> NDArray[np.float64]:
        return self._zeros(shape, np.dtype(np.float64))

    def ints(self, *shape: int) -> NDArray[np.int64]:
        return self._zeros(shape, np.dtype(np.int64))

    def _zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        array = np.zeros(shape, dtype)
        self.keep(array)
        return array
