"""Compiled code on disk."""

import ctypes
import subprocess
import sys

import pytest

from stickslip.solvers.codegen.native import Library, ship
from stickslip.solvers.runtime import library

SOURCE = "define i64 @answer() {\nret i64 42\n}"


def answer(compiled):
    def source():
        compiled.append(SOURCE)
        return SOURCE

    library = Library(SOURCE, source)
    return ctypes.CFUNCTYPE(ctypes.c_int64)(library.address("answer"))()


def test_code_is_compiled_once_and_again_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("STICKSLIP_CACHE", str(tmp_path))
    compiled = []
    assert (answer(compiled), answer(compiled), len(compiled)) == (42, 42, 1)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-40])
    assert (answer(compiled), len(compiled)) == (42, 2)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STICKSLIP_CACHE", str(tmp_path / "file" / "cache"))
    assert answer([]) == 42


def test_shipped_code_is_used_only_for_its_own_source(tmp_path, monkeypatch):
    monkeypatch.setenv("STICKSLIP_CACHE", str(tmp_path / "cache"))
    ship("old", SOURCE, tmp_path)
    for identity, expected in (("old", 42), ("new", 43)):
        code = Library(identity, lambda: SOURCE.replace("42", "43"), shipped=tmp_path)
        assert ctypes.CFUNCTYPE(ctypes.c_int64)(code.address("answer"))() == expected


def test_compiling_the_kernel_imports_none_of_the_users_files(tmp_path, monkeypatch):
    for name in ("numba", "random"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", str(tmp_path), *sys.path])
    monkeypatch.setattr(library, "_BUILD", "import numba, random; print('clean')")
    assert library._build() == "clean\n"


FORBIDDEN = """
import ctypes, sys
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0):  # PR_SET_MDWE, as systemd sets it
    sys.exit(77)
from stickslip.solvers.codegen.native import Library
Library("nothing", lambda: "")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forbids it by a call of Linux")
def test_forbidden_executable_memory_is_named():
    done = subprocess.run([sys.executable, "-Pc", FORBIDDEN], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this kernel cannot forbid executable memory")
    assert "StickslipError: This system forbids executable memory" in done.stderr
