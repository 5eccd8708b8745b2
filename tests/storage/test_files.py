import os

import pytest

from stickslip import ScenarioError
from stickslip.storage.files import atomic_write, check_writable, unused


def write(path, text, meanwhile=lambda: None, **options):
    with atomic_write(path, **options) as temporary:
        temporary.write_text(text)
        meanwhile()


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "new" / "a.txt"
    write(path, "first")
    with pytest.raises(ScenarioError, match="exists"):
        write(path, "second")
    assert path.read_text() == "first"
    write(path, "third", overwrite=True)
    assert path.read_text() == "third"
    assert list(path.parent.iterdir()) == [path]


def test_a_failure_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write(path, "half", lambda: 1 / 0, overwrite=True)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "a.txt"
    with pytest.raises(ScenarioError, match="exists"):
        write(path, "mine", lambda: path.write_text("theirs"))
    assert path.read_text() == "theirs"
    assert (tmp_path / "a-2.txt").read_text() == "mine"


def test_a_file_that_is_open_on_windows_costs_no_result(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    write(path := tmp_path / "a.txt", "old")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(ScenarioError, match=r"is open.*a-2\.txt"):
        write(path, "new", overwrite=True)
    assert (path.read_text(), (tmp_path / "a-2.txt").read_text()) == ("old", "new")
    monkeypatch.setattr(os, "rename", refuse)
    with pytest.raises(ScenarioError, match="is open"):
        check_writable(path, overwrite=True)


def test_places_that_cannot_hold_a_file(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ScenarioError, match=r"a\.txt cannot be written \(Not a directory\)"):
        write(tmp_path / "file" / "a.txt", "")
    with pytest.raises(ScenarioError, match="is a folder"):
        write(tmp_path, "", overwrite=True)


def test_unused_names_count_up(tmp_path):
    for _ in range(3):
        unused(tmp_path / "run.h5").touch()
    assert {path.name for path in tmp_path.iterdir()} == {"run.h5", "run-2.h5", "run-3.h5"}
