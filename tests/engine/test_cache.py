"""Compiled code on disk."""

import ctypes

from stickslip.solvers.codegen.native import Library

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
