"""Compiles the solver's kernel when the package is built, so that no user's first run has to."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[1]


class BuildWithKernel(build_py):
    """Leaves the machine code beside the module that loads it."""

    def run(self) -> None:
        super().run()
        built = ROOT if self.editable_mode else Path(self.build_lib, "stickslip")
        try:
            _library().ship_kernel(built / "solvers" / "runtime")
        except Exception as error:  # the package works without it
            self.warn(f"the kernel will be compiled at its first use instead: {error}")


def _library() -> ModuleType:
    """The root is the package, whatever the folder of a checkout is called."""
    sys.modules["stickslip"] = package = ModuleType("stickslip")
    package.__path__ = [str(ROOT)]
    return import_module("stickslip.solvers.runtime.library")
