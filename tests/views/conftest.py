import pytest

import stickslip
from stickslip.experiments.loading import from_tables


@pytest.fixture(scope="session")
def shot():
    return stickslip.simulate(stickslip.load("three-cushion"), solver="event")


@pytest.fixture(scope="session")
def names():
    """Names that HTML, mathtext, TeX and spreadsheets would each take for their own."""
    return "<b>$x_1$</b>", "=1+1", "$$y$$</script>"


@pytest.fixture(scope="session")
def named_shot(names):
    """The first ball jumps, then meets the second."""
    stroke = {"speed": 3.0, "elevation_deg": 25.0}
    balls = {
        names[0]: {"position": [0.5, 0.7], "strike": stroke},
        names[1]: {"position": [2.2, 0.72]},
        names[2]: {"position": [1.0, 0.2]},
    }
    scenario = from_tables({"model": "carom", "balls": balls}, "<i>mine.toml")
    return stickslip.simulate(scenario, solver="event")


@pytest.fixture(scope="session")
def oscillator():
    """A user's own equations, without a scene. The second state is not the first one's rate."""
    tables = {
        "t_end": 6.0,
        "initial": {"state": {"x": 1.0, "heat": 0.0, "v": 0.0}},
        "modes": {"$free$": {"flow": {"x": "v", "v": "-x", "heat": "v^2"}}},
    }
    return stickslip.simulate(from_tables(tables))
