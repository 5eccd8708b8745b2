"""Only what is known is shown: digits, times and the ends of curves."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, from_equations
from stickslip.cli.app import main
from stickslip.cli.digits import Digits

from .common import LORENZ, SPRING, quiet


def test_no_state_is_made_up_outside_a_run():
    run = quiet(replace(SPRING, t_start=0.1, t_end=0.7))
    assert np.isnan(run.at([0, 0.1, 0.7, 0.71]).x).values.tolist() == [True, False, False, True]
    rested = quiet(stickslip.load("three-cushion"))
    assert rested.summary()["status"] == "at_rest"
    assert not rested.at(1000).to_dataarray().isnull().any()


@pytest.mark.parametrize(
    ("rate", "beyond", "warns"),
    [
        ("c(t)", None, True),
        ("c(t)", "hold", False),
        ("c(t/2)", None, False),
        ("c(t) if t < 2 else 0", None, False),
        ("1 + c(v)", None, True),
    ],
)
def test_a_record_that_runs_out_warns(rate, beyond, warns):
    curve = ([0, 1, 2], [0, 1, 0.5], "linear", beyond)
    scenario = from_equations({"v": rate}, {"v": 0}, curves={"c": curve}, t_end=4)
    with warnings.catch_warnings(action="ignore"):
        found = stickslip.simulate(scenario, solver="event").summary()["warnings"]
    assert ["the curve c has points from 0 to 2" in text for text in found] == [True] * warns


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.23456789, 1e-12, "1.23457"),
        (1.23456789, 4e-4, "1.235"),
        (1234.56789, 30, "1200"),
        (3e-17, 1e-16, "0"),
        (1.2, 4.0, "?"),
        (1.2, np.nan, "?"),
    ],
)
def test_only_true_digits_are_printed(value, error, text):
    assert f"{Digits.of(value, error, 0.01):.6g}" == text


def test_the_command_prints_no_digit_of_chaos(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lorenz.toml").write_text(
        "t_end = 80\ninitial.state = { x = 1, y = 1, z = 1 }\n"
        'modes.main.flow = { x = "10*(y - x)", y = "x*(28 - z) - y", z = "x*y - 8/3*z" }'
    )
    assert main(["run", "lorenz.toml"]) == 0
    out, err = capsys.readouterr()
    assert [line.split()[1] for line in out.splitlines() if line[:2] in ("x ", "y ")] == ["?", "?"]
    assert (out + err).count("not to be trusted") == 1
    assert (tmp_path / "results/lorenz-event.h5").exists()
    assert main(["run", "lorenz.toml", "--solver", "rk45", "--step", "0.1"]) == 2
    assert "would ignore --step" in capsys.readouterr().err


def test_a_late_end_of_trust_is_given_with_the_digits_that_it_needs():
    with pytest.warns(StickslipWarning, match=r"after t = 10000000[34]\d\.\d"):
        stickslip.simulate(replace(LORENZ, t_start=1e9, t_end=1e9 + 60))
