import tomllib

import pytest

import stickslip
from stickslip.experiments.loading import from_tables


@pytest.fixture(scope="session")
def solved():
    """Runs a scenario, given as its text or its name in the catalogue, with `changes`."""

    def run(source, changes=None, solver="event", **settings):
        if "\n" in source:
            scenario = from_tables(tomllib.loads(source), changes=changes)
        else:
            scenario = stickslip.load(source, changes)
        return stickslip.simulate(scenario, solver=solver, **settings)

    return run


@pytest.fixture(scope="session")
def times_of():
    """The times of a run's events of one name."""
    return lambda run, name: [e["t"] for e in run.summary()["events"] if e["name"] == name]
