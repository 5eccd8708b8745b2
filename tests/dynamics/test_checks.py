"""The long-time studies check the runs that their results rest on."""

import pytest

import stickslip
from stickslip import StickslipWarning
from stickslip.audit.findings import Findings

STUDIES = {
    "orbit": {"section": "top"},
    "bifurcate": {"vary": "a=0.1:0.101:2", "section": "top", "settle": 2, "keep": 2},
    "poincare": {"section": "top", "settle": 2, "keep": 2},
    "lyapunov": {},
    "basins": {"vary": ["x=1:1.1:2", "y=0:0.1:2"], "section": "top", "settle": 8, "keep": 4},
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_run_that_breaks_its_equations_is_reported(name, circle, monkeypatch):
    study = getattr(stickslip, name)
    lie = Findings(["a lie"])
    monkeypatch.setattr("stickslip.experiments.checking.single.examine", lambda *_, **__: lie)
    with pytest.warns(StickslipWarning, match="fails its audit: a lie"):
        assert "a lie" in study(circle, **STUDIES[name]).attrs["warnings"]
    assert study(circle, check=False, **STUDIES[name]).attrs["warnings"] == ""
