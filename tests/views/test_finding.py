import pickle

import pytest
import xarray as xr

from stickslip.views.finding import Finding, cite

STUDY = xr.DataTree.from_dict(
    {
        "runs": xr.Dataset(
            {"error": ("solver", [0.51234, 2e-9], {"units": "m"}), "steps": ("solver", [1200, 7])},
            {"solver": ["euler", "{rk4}"]},
            {"t": 2.5},
        )
    }
)


def test_a_finding_is_its_sentence_and_keeps_its_numbers():
    clauses = [
        Finding("{error} for {name}", error=cite(STUDY, "runs/error", solver=name), name=name)
        for name in ("euler", "{rk4}")
    ]
    end, steps = cite(STUDY, "runs/t", unit="s"), cite(STUDY, "runs/steps", solver="euler")
    found = Finding("By {end}, {steps} steps: {all}.", "error", end=end, steps=steps, all=clauses)
    assert found == "By 2.5 s, 1,200 steps: 0.512 m for euler and 2e-9 m for {rk4}."
    assert [number.value for number in found.numbers] == [2.5, 1200, 0.51234, 2e-9]
    assert pickle.loads(pickle.dumps(found)).numbers == found.numbers


def test_a_number_that_is_not_stored_cannot_be_cited():
    with pytest.raises(KeyError):
        cite(STUDY, "runs/error", solver="heun")
