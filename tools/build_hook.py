"""Compiles the solver's kernel when the package is built, so that no user's first run has to."""

import sys
import sysconfig
from importlib import import_module
from pathlib import Path
from types import ModuleType

from setuptools.command.bdist_wheel import bdist_wheel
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


class PlatformWheel(bdist_wheel):
    """The kernel is machine code for this platform, though for any version of Python."""

    def get_tag(self) -> tuple[str, str, str]:
        platform = self.plat_name if self.plat_name_supplied else sysconfig.get_platform()
        return "py3", "none", platform.lower().replace("-", "_").replace(".", "_")


def _library() -> ModuleType:
    """The root is the package, whatever the folder of a checkout is called."""
    sys.modules["stickslip"] = package = ModuleType("stickslip")
    package.__path__ = [str(ROOT)]
    return import_module("stickslip.solvers.runtime.library")
