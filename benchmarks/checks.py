"""What checking a run costs, and how its estimate compares with the true error.

    python benchmarks/checks.py [cost] [estimate] [SCENARIO ...]

Times are the least CPU time over interleaved rounds, once the model is ready. The estimate is
judged on every scenario of the package that has a closed form, and on two smooth ones.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import sympy

import stickslip
from stickslip.core.model import TIME

SCENARIOS = (
    "pendulum",
    "double-pendulum",
    "bouncing-ball",
    "belt",
    "woodpecker",
    "impact-oscillator",
    "three-cushion",
    "nine-ball-break",
    "die",
    "rope",
    "car-launch",
)
BATCHES = (
    ("three-cushion", "mu_slide", 50_000),
    ("pendulum", "theta", 10_000),
    ("three-cushion", "mu_slide", 1),
    ("nine-ball-break", "mu_slide", 1),
    ("pendulum", "theta", 1),
)
SOLVERS = (
    {"solver": "euler", "step": 1e-3},
    {"solver": "rk4", "step": 0.05},
    {"solver": "rk45", "rtol": 1e-5},
    {"solver": "rk45"},
    {"solver": "dop853"},
    {"solver": "radau", "rtol": 1e-6},
    {"solver": "event", "rtol": 1e-8},
    {"solver": "event"},
)
ROUNDS = 5
ROUNDING = 1e-13
"""A closed form in doubles is itself wrong by up to this share of a state's size."""


def least_times(*works: Callable[[], object]) -> list[float]:
    times = np.empty((ROUNDS + 1, len(works)))
    for index in np.ndindex(times.shape):
        start = time.process_time()
        works[index[1]]()
        times[index] = time.process_time() - start
    return times[1:].min(axis=0).tolist()


def cost(names: list[str]) -> None:
    print(f"{'':20}{'event, ms':>10}{'checked':>10}{'allowed':>10}{'rk45, ms':>10}{'checked':>10}")
    for name in names or SCENARIOS:
        run = partial(stickslip.simulate, stickslip.load(name))
        event, checked, rk45, both = least_times(
            *(partial(run, solver=s, check=c) for s in ("event", "rk45") for c in (False, True))
        )
        cells = [1e3 * event, 1e3 * checked, 3e3 * event + 5, 1e3 * rk45]
        print(f"{name:20}{''.join(f'{cell:10.1f}' for cell in cells)}{both / rk45:9.2f}x")
    for name, varied, count in () if names else BATCHES:
        values = {varied: np.linspace(0.18, 0.22, count)}
        run = partial(stickslip.simulate_many, stickslip.load(name), values)
        plain, sampled = least_times(partial(run, check=False), run)
        extra = f"{sampled / plain:.3f}x, or {1e3 * (sampled - plain):.1f} ms more"
        print(f"{count:,} runs of {name}: {1e3 * plain:.1f} ms, checked {extra}")


def closed_forms() -> list[stickslip.Scenario]:
    spring = {"x": "cos(t)", "v": "-sin(t)"}
    return [
        *stickslip.problem_set("hybrid").values(),
        *map(stickslip.load, ("bouncing-ball", "braking-car")),
        stickslip.from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, exact=spring, t_end=50),
        stickslip.from_equations(
            {"y": "(t - 4)*y"}, {"y": 1}, exact={"y": "exp(t^2/2 - 4*t)"}, t_end=8
        ),
    ]


def errors(run: stickslip.Run) -> tuple[float, float]:
    """The largest estimated and true error, as shares of each state's size."""
    scenario, estimated, true = run.scenario, [], []
    times = run.error["time"].to_numpy()
    for key, formula in scenario.exact.items():
        values = {s: scenario.parameters.get(s.name, s) for s in formula.free_symbols}
        function = sympy.lambdify(TIME, formula.subs(values), "mpmath")
        exact = np.array([complex(function(t)).real for t in times])
        estimated.append(run.error[key].max().item() / abs(exact).max())
        true.append(abs(run.at(times)[key] - exact).max().item() / abs(exact).max())
    return max(estimated), max(true)


def estimate() -> None:
    print("The estimate over the true error, or the largest estimate where that is rounding")
    scenarios = closed_forms()
    for settings in SOLVERS:
        found = np.array([errors(stickslip.simulate(each, **settings)) for each in scenarios])
        rough = found[:, 1] > ROUNDING
        ratios = found[rough, 0] / found[rough, 1]
        words = (
            [f"{ratios.min():.2f} to {ratios.max():.2f} in {rough.sum()}"] if rough.any() else []
        )
        words += [f"{found[~rough, 0].max():.0e} in {(~rough).sum()}"] if not rough.all() else []
        print(f"{' '.join(map(str, settings.values())):16}{'; '.join(words)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", stickslip.StickslipWarning)
    parts = {"cost", "estimate"} & {*sys.argv} or {"cost", "estimate"}
    if "cost" in parts:
        cost([word for word in sys.argv[1:] if word not in parts])
    if "estimate" in parts:
        estimate()
