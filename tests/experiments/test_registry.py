import json
import sys
from types import ModuleType

import h5py
import pytest
import xarray as xr

import stickslip
from stickslip import ScenarioError
from stickslip.cli import app
from stickslip.experiments.studies import STUDIES, Entry
from stickslip.storage.study import as_study


def test_a_new_study_is_one_module_and_one_entry(monkeypatch, tmp_path, capsys):
    def weigh(scenario, *, mass=1.0, **settings):
        weight = xr.Dataset({"weight": mass * scenario.parameters["g"]})
        return as_study(xr.DataTree(weight), "weigh", scenario, {"mass": mass})

    module = ModuleType("stickslip.experiments.weigh")
    module.weigh, module.summary = weigh, lambda study: {"weight": study["weight"].item()}
    entry = Entry("weigh", {"mass": float}, "Weigh it.", {"mass": ("KG", "The mass.")})
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(STUDIES, "weigh", entry)
    monkeypatch.setattr(app, "COMMANDS", ("weigh",))
    path = tmp_path / "weight.h5"

    assert app.main(["weigh", "bouncing-ball", "--mass", "2", "--out", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["weight"] == 2 * 9.81
    assert stickslip.rerun(path).identical
    assert "19.62" in stickslip.report(path).html


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ({"out": "other.h5"}, "out does not describe"),
        ({"overwrite": True}, "overwrite does not describe"),
        ({"workers": 1}, "workers does not describe"),
        ({"vary": "rows.csv"}, "vary cannot be"),
        ({"seed": "0"}, "seed cannot be"),
        ({"vary": ...}, "vary is missing"),
    ],
)
def test_stored_arguments_only_describe_the_computation(edit, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = stickslip.sweep(stickslip.load("bouncing-ball"), {"e": [0.5]}, solver="event")
    stickslip.save_study(study, "sweep.h5")
    with h5py.File("sweep.h5", "r+") as file:
        arguments = json.loads(file.attrs["arguments"]) | edit
        file.attrs["arguments"] = json.dumps({k: v for k, v in arguments.items() if v is not ...})
    with pytest.raises(ScenarioError, match=f"sweep.h5: its argument {complaint}"):
        stickslip.rerun("sweep.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.h5"]
