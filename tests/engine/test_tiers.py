"""Plain machine code first, and optimised code once the work warrants it."""

from dataclasses import replace

import numpy as np
import pytest
import sympy

import stickslip
from stickslip.experiments.accuracy import trial
from stickslip.solvers.codegen.substitution import substitution
from stickslip.solvers.runtime import linker
from stickslip.solvers.runtime.library import load_kernel
from stickslip.solvers.runtime.system import system_of


@pytest.fixture(autouse=True)
def every_model_is_long(tmp_path, monkeypatch):
    load_kernel()
    monkeypatch.setenv("STICKSLIP_CACHE", str(tmp_path))
    monkeypatch.setattr(linker, "SHORT", 0)
    monkeypatch.setattr(linker, "SECONDS_PER_LINE", np.inf)


def chaotic(t_end=300):
    """Chaos shows any difference in a last bit. LLVM would rewrite 2^k and 10^k."""
    rate = "-sin(x) - 0.02*v*2^k + 0.3*cos(x)*sin(t)/(1 + v^2)^1.5 + 0.1*10^k*cos(0.7*t)"
    made = stickslip.from_equations(
        {"x": "v", "v": rate}, {"x": 2, "v": 0}, parameters={"k": 0.83}, t_end=t_end
    )
    return replace(made, model=replace(made.model))  # as in a new process


def end(scenario, **settings):
    run = stickslip.simulate(scenario, solver="event", check=False, **settings)
    return run.motion.final.tobytes()


def is_optimised(scenario):
    return system_of(scenario).program.linker.optimised


@pytest.mark.parametrize("long", [0, np.inf])
def test_a_repeated_run_is_optimised_and_has_the_same_bits(long, monkeypatch):
    monkeypatch.setattr(linker, "LONG", long)
    scenario = chaotic()
    first = end(scenario)
    end(scenario, rtol=1e-8)
    assert not is_optimised(scenario)
    assert end(scenario) == first
    assert is_optimised(scenario)


def test_a_long_run_changes_its_code_on_the_way(monkeypatch):
    plain, changing = chaotic(10_000), chaotic(10_000)
    expected = end(plain)
    monkeypatch.setattr(linker, "SECONDS_PER_LINE", 0)
    assert end(changing) == expected
    assert (is_optimised(plain), is_optimised(changing)) == (False, True)


def test_a_batch_compiles_no_plain_code_and_later_runs_find_its_own(tmp_path):
    stickslip.simulate_many(chaotic(1), {"k": [0.1, 0.2]}, check=False)
    end(again := chaotic(1))
    assert is_optimised(again)
    assert not list(tmp_path.glob("*.plain.code"))


def test_a_comparison_times_only_optimised_code(monkeypatch):
    low = [stickslip.Transition("low", "x - 0.5", -1)]
    made = stickslip.from_equations({"x": "-x"}, {"x": 1}, transitions=low, t_end=1)
    scenario, seen = replace(made, model=replace(made.model)).with_settings(until="low"), []

    def clock():
        seen.append(is_optimised(scenario))
        return len(seen)

    monkeypatch.setattr(trial, "perf_counter", clock)
    stickslip.compare(scenario, ["rk45"])
    assert set(seen) == {True}


def test_a_substitution_compares_no_arguments_of_max_but_numbers():
    x, y = sympy.symbols("x y", positive=True)
    larger = sympy.Max(x, y + 1)
    assert substitution({x: y})(larger).args == (y, y + 1)
    assert substitution({x: 3, y: 1})(2 * larger) == 6
