"""Random hybrid models, against a plain loop that shares no code with the package.

All solvers but moreau share the parser, guards, root finding and resets, so their agreement with
each other cannot show a fault in those.
"""

import random

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

from stickslip import simulate
from stickslip.experiments.loading import from_tables

STATES = ("x", "v", "w")
FORCES = ("sin(2*t)", "cos(x + w)", "tanh(3*v)", "Abs(x - w)", "x/(1 + w**2)", "Max(v, 0)")
GUARDS = ("x", "v", "x - w/2", "x + sin(3*t)/4", "x*v", "x**2 + v**2/4 - 1", "sin(x + v)")
CONDITIONS = ("w > 0", "x + v < 0.3", "cos(t) > -0.5")
RESETS = ({"v": "0.3 - 0.8*v"}, {"x": "0.9*w", "w": "x"}, {"w": "w + sin(t)", "v": "v + w/2"}, {})

STEP_PAST = 1e-9
"""A restart first goes so far without events, so as not to find its own again."""


def random_model(seed):
    """Forced oscillators, between which crossings and a clock switch."""
    chance = random.Random(seed)
    names = ["a", "b", "c"][: chance.randint(2, 3)]

    def number(low, high):
        return f"({chance.uniform(low, high):.3f})"

    def transition(mode, index, guard):
        condition = {"condition": chance.choice(CONDITIONS)} if chance.random() < 0.3 else {}
        return condition | {
            "name": f"{mode}{index}",
            "guard": f"{guard} + {number(-0.3, 0.3)}",
            "direction": chance.choice((-1, 0, 1)),
            "reset": chance.choice(RESETS),
            "to": chance.choice([name for name in names if name != mode]),
        }

    def mode(name):
        force = f"{number(-1, 1)}*{chance.choice(FORCES)}"
        guards = enumerate(chance.sample(GUARDS, 2))
        return {
            "flow": {
                "x": "v",
                "v": f"{force} - {number(2, 9)}*x - {number(0, 0.1)}*v",
                "w": f"{number(-1, 1)}*{chance.choice(FORCES)} - w/2",
            },
            "transitions": [transition(name, *guard) for guard in guards],
        }

    return {
        "t_end": 8.0,
        "initial": {"mode": "a", "state": {name: chance.uniform(-1.5, 1.5) for name in STATES}},
        "modes": {name: mode(name) for name in names},
        "timed": [{"name": "kick", "at": chance.uniform(2, 6), "reset": {"v": "v + 1"}}],
    }


def function_of(texts):
    return sympy.lambdify(["t", STATES], sympy.sympify(texts))


def event_of(transition):
    guard = function_of(transition["guard"])
    guard.terminal, guard.direction = True, transition["direction"]
    return guard


def plain_loop(model):
    """The name and time of each event, and the final state and mode."""
    t, mode, events = 0.0, model["initial"]["mode"], []
    y = np.array([model["initial"]["state"][name] for name in STATES])
    flows = {n: function_of([m["flow"][s] for s in STATES]) for n, m in model["modes"].items()}
    guards = {n: list(map(event_of, m["transitions"])) for n, m in model["modes"].items()}
    (kick,) = model["timed"]
    for stop in (kick["at"], model["t_end"]):
        while t < stop:
            t, y = t + STEP_PAST, y + STEP_PAST * np.array(flows[mode](t, y))
            options = {"rtol": 1e-12, "atol": 1e-13, "max_step": 0.02}
            piece = solve_ivp(flows[mode], (t, stop), y, "DOP853", events=guards[mode], **options)
            t, y = piece.t[-1], piece.y[:, -1]
            crossed = zip(model["modes"][mode]["transitions"], piece.t_events, strict=True)
            due = [transition for transition, times in crossed if len(times)]
            for transition in due or [kick] * (stop == kick["at"]):
                if function_of(transition.get("condition", "1"))(t, y):
                    y = np.array(function_of([transition["reset"].get(s, s) for s in STATES])(t, y))
                    mode = transition.get("to", mode)
                    events.append((transition["name"], t))
    return events, y, mode


@pytest.mark.parametrize("seed", range(6))
def test_solvers_agree_with_a_plain_loop(seed):
    model = random_model(seed)
    events, final, mode = plain_loop(model)
    names, times = zip(*events, strict=True)
    for solver in ("event", "dop853"):
        summary = simulate(from_tables(model), solver=solver, rtol=1e-12, atol=1e-13).summary()
        assert [event["name"] for event in summary["events"]] == list(names)
        assert [event["t"] for event in summary["events"]] == pytest.approx(times, abs=1e-7)
        assert [summary["state"][name] for name in STATES] == pytest.approx(final, abs=1e-7)
        assert list(summary["modes"].values()) == [mode]
