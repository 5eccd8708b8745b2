import pytest

from stickslip.experiments.loading import from_tables


@pytest.fixture
def equations():
    """Makes a scenario of one mode, or of the `modes` given."""

    def make(flow, state, *transitions, t_end=100, modes=None, timed=(), **parameters):
        modes = modes or {"main": {"flow": flow, "transitions": list(transitions)}}
        tables = {"t_end": t_end, "parameters": parameters, "initial": {"state": state}}
        return from_tables({**tables, "modes": modes, "timed": list(timed)})

    return make


@pytest.fixture
def circle(equations):
    """r' = a r (1 - r^2) and a constant rate of turning, so the multiplier is exp(-4 pi a/w)."""
    flow = {"x": "a*x*(1 - x^2 - y^2) - w*y", "y": "a*y*(1 - x^2 - y^2) + w*x"}
    top = {"name": "top", "guard": "x", "direction": -1}
    return equations(flow, {"x": 1.02, "y": 0.1}, top, a=0.1, w=2.0)


@pytest.fixture
def belt(equations):
    """A block on a belt, which slips in a half circle and a bit about x = kinetic."""
    slip = {"name": "slip", "guard": "x - static", "direction": 1, "to": "slip"}
    stick = {"name": "stick", "guard": "v - speed", "direction": 1, "to": "stick"}
    modes = {
        "stick": {"flow": {"x": "speed"}, "transitions": [slip]},
        "slip": {
            "flow": {"x": "v", "v": "kinetic - x"},
            "transitions": [{**stick, "reset": {"v": "speed"}}],
        },
    }
    start = {"x": 0, "v": "speed"}
    return equations({}, start, modes=modes, t_end=600, speed=0.2, static=1.0, kinetic=0.6)
