"""A file from someone else reads no other file, and says no more than it shows."""

import h5py
import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.cli.app import main

DECAY = 't_end = 1\ninitial.state.x = 1\nmodes."a\\u001b[2J".flow.x = "-x"\n'


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "decay.toml").write_text(DECAY)
    stickslip.simulate(stickslip.load(tmp_path / "decay.toml")).save(tmp_path / "run.h5")
    return tmp_path / "run.h5"


@pytest.mark.parametrize("way", ["storage", "link", "virtual"])
def test_no_array_comes_from_another_file(stored, way):
    other = str(stored.with_name("other.h5"))
    with h5py.File(other, "w") as file:
        file["a"] = [1.0, 2.0]
    with h5py.File(stored, "r+") as file:
        if way == "storage":
            file.create_dataset("trajectory/a", (2,), float, external=[(other, 0, 16)])
        elif way == "link":
            file["trajectory/a"] = h5py.ExternalLink(other, "a")
        else:
            layout = h5py.VirtualLayout((2,), float)
            layout[:] = h5py.VirtualSource(other, "a", (2,))
            file.create_virtual_dataset("trajectory/a", layout)
    for reader in (stickslip.open_run, stickslip.open_study, stickslip.rerun):
        with pytest.raises(ScenarioError, match=r"trajectory/a.* another file"):
            reader(stored)


def test_a_result_holds_no_absolute_path(stored):
    assert stored.parent.name.encode() not in stored.read_bytes()
    assert stickslip.open_run(stored).record.name == "decay.toml"


def test_escape_codes_are_spelt_out(stored, capsys):
    assert main(["equations", str(stored.with_name("decay.toml"))]) == 0
    assert main(["run", "\x1b[2J"]) == 2
    for text in capsys.readouterr():
        assert "\x1b" not in text
        assert "\\x1b[2J" in text


@pytest.mark.parametrize("words", [["run"], ["sweep", "--vary", "x=1,2"], ["compare"]])
def test_hdf5_is_not_written_under_the_name_of_a_table(stored, words, capsys):
    out = stored.with_name("table.csv")
    assert main([*words, str(stored.with_name("decay.toml")), "--out", str(out)]) == 2
    assert "stickslip export" in capsys.readouterr().err
    assert not out.exists()
