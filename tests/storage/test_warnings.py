import pytest
import xarray as xr

import stickslip
from stickslip.storage.study import as_study
from stickslip.storage.warnings import tally


def test_each_cause_is_counted_once_whatever_its_numbers():
    late, other = "hit1 is late by {}.".format, "hit2 is late by 3."
    texts = [late(0.5), "", f"{late(-1e-7)}\n{other}", late(0.5)]
    assert tally(texts).splitlines() == [
        "in 3 of 4 runs, hit1 is late by 0.5. These numbers are of the first such run.",
        "in 1 of 4 runs, hit2 is late by 3.",
    ]
    assert tally([other, other]) == "in 2 of 2 runs, hit2 is late by 3."
    assert tally(["", ""]) == tally([]) == ""


def test_a_study_warns_at_the_line_that_called_it_and_stores_its_warnings(tmp_path):
    scenario = stickslip.from_equations({"x": "-x"}, {"x": 1}, t_end=1)
    with pytest.warns(stickslip.StickslipWarning, match="in 1 of 2 runs, odd") as caught:
        study = as_study(xr.DataTree(), "sweep", scenario, {}, ["odd.", ""])
    assert caught[0].filename == __file__
    stickslip.save_study(study, tmp_path / "study.h5")
    assert stickslip.open_study(tmp_path / "study.h5").attrs["warnings"] == "in 1 of 2 runs, odd."
