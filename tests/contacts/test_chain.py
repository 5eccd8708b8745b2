"""A chain that is declared with an index moves as the one that is written out."""

import re

import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip.core.errors import ScenarioError

ROUGH = {"load": 1, "slip": "x_dot", "friction": "mu", "static_friction": 1}
CONTACTS = {
    "coulomb": ROUGH | {"friction": "mu*(1 + sin(i)/4)"},
    "stribeck": ROUGH | {"stribeck_speed": 0.2, "viscous": 0.05},
    "jenkins": {"load": 1, "slip": "x_dot", "friction": "mu", "law": "jenkins", "stiffness": 4},
    "dahl": {"load": "1 + i/9", "slip": "x_dot", "friction": "mu", "law": "dahl", "stiffness": 4},
    "stop": {"gap": "0.5 + i/20 - x", "restitution": 0.7},
}


def indexed(count=4, ground=ROUGH, **link):
    return {
        "t_end": 7.0,
        "coordinates": ["x"],
        "lagrangian": "(1 + i/5)*x_dot^2/2 - (x - t/4)^2/2 - (k*x^2/2 if i == chain.count else 0)",
        "chain": {
            "name": "b",
            "count": count,
            "potential": "k*(1 + i/7)*(next.x - x)^2/2 + (next.x - x)^4",
            "forces": {"x": "0.1*(next.x_dot - x_dot)"},
            **link,
        },
        "contacts": {"ground": ground},
        "initial": {"state": {"x": "strain*sin(i^2)"}},
        "parameters": {"mu": 0.6, "k": 1.0, "strain": 0.2},
        "quantities": {"heating": "ground.friction*ground.slip"},
    }


def written_out(tables):
    """The same chain as one Lagrangian, by replacing words."""
    chain, places = tables["chain"], range(1, tables["chain"]["count"] + 1)

    def at(text, i):
        if not isinstance(text, str):
            return text
        text = text.replace("next.x", f"x{i % len(places) + 1}").replace("ground.", f"ground{i}.")
        text = re.sub(r"\bx(?=\b|_dot)", f"x{i}", text.replace("chain.count", str(len(places))))
        return re.sub(r"\bi\b", str(i), text)

    links, forces = places[: None if chain.get("ring") else -1], dict.fromkeys(places, "0")
    for i in links:
        forces[i] += f" + {at(chain['forces']['x'], i)}"
        forces[i % len(places) + 1] += f" - {at(chain['forces']['x'], i)}"
    return {
        "t_end": tables["t_end"],
        "coordinates": [f"x{i}" for i in places],
        "lagrangian": " + ".join(at(tables["lagrangian"], i) for i in places)
        + "".join(f" - ({at(chain['potential'], i)})" for i in links),
        "forces": {f"x{i}": force for i, force in forces.items()},
        "contacts": {
            f"ground{i}": {key: at(x, i) for key, x in tables["contacts"]["ground"].items()}
            for i in places
        },
        "initial": {"state": {f"x{i}": at(tables["initial"]["state"]["x"], i) for i in places}},
        "parameters": tables["parameters"],
        "quantities": {
            "heating": " + ".join(at(tables["quantities"]["heating"], i) for i in places)
        },
    }


def both(tables):
    return stickslip.load(tables), stickslip.load(written_out(tables))


@pytest.mark.slow
@pytest.mark.parametrize("law", CONTACTS)
def test_the_index_changes_no_motion_event_force_or_quantity(law):
    tables = indexed(ground=CONTACTS[law], ring=law in ("stribeck", "stop"))
    found, expected = (stickslip.simulate(own, solver="event", samples=29) for own in both(tables))
    for state in ("x{}", "x{}_dot"):
        columns = expected.trajectory[[state.format(i) for i in range(1, 5)]].to_array().T
        np.testing.assert_allclose(found.trajectory[state.format("")], columns, atol=1e-9)
    events = [
        (event["name"].replace("ground", f"ground{event['bodies'][0][1:]}"), event["t"])
        for event in found.summary()["events"]
    ]
    assert bool(events) == ("law" not in CONTACTS[law])
    assert events == [(e["name"], pytest.approx(e["t"])) for e in expected.summary()["events"]]
    for name in ("normal", "resistance", "slip"):
        np.testing.assert_allclose(found.forces[name], expected.forces[name], atol=1e-8)
    np.testing.assert_array_equal(found.forces.status, expected.forces.status)
    xr.testing.assert_allclose(found.quantities, expected.quantities, atol=1e-8)


@pytest.mark.slow
def test_the_index_changes_no_derivative():
    found, expected = (
        stickslip.simulate_many(own, {"mu": [0.5, 0.7]}, wrt=["mu", "k", "strain", start]).gradient
        for own, start in zip(both(indexed()), ("b2.x", "x2"), strict=True)
    )
    found = found.sel(output=[f"b{i}.x" for i in range(1, 5)])
    assert (abs(found).max("output") > 1e-3).all()
    np.testing.assert_allclose(found, expected.sel(output=["x1", "x2", "x3", "x4"]), atol=1e-8)


def test_a_ring_of_springs_swings_in_its_normal_mode():
    wave = "2*pi*3/chain.count"
    tables = {
        "t_end": 5.0,
        "coordinates": ["x"],
        "lagrangian": "x_dot^2/2",
        "chain": {"count": 50, "ring": True, "potential": "(next.x - x)^2/2"},
        "initial": {"state": {"x": f"cos({wave}*i)"}},
    }
    run = stickslip.simulate(stickslip.load(tables), solver="event")
    shape, frequency = np.cos(2 * np.pi * 3 / 50 * np.arange(1, 51)), 2 * np.sin(np.pi * 3 / 50)
    np.testing.assert_allclose(run.at(5).x[0], shape * np.cos(5 * frequency), atol=1e-12)
    np.testing.assert_allclose(run.quantities.energy, 50 * frequency**2 / 4)


def test_a_longer_chain_shares_the_code_of_a_short_one():
    short, long = (stickslip.load("block-chain", {"chain.count": count}) for count in (3, 300))
    assert short.model is long.model
    assert (len(long.bodies), len(long.links)) == (300, 299)


@pytest.mark.slow
def test_a_stored_chain_passes_its_checks_and_goes_on(tmp_path):
    run = stickslip.simulate(stickslip.load(indexed()))
    assert (run.summary()["solver"], run.summary()["trusted_until"]) == ("event", 7)
    stickslip.simulate(stickslip.load(indexed(), {"t_end": 5})).save(tmp_path / "run.h5")
    resumed = stickslip.open_run(tmp_path / "run.h5").resume(7)
    xr.testing.assert_allclose(resumed.at(7), run.at(7), atol=1e-10)


def test_the_paper_has_the_link():
    assert "Coupling link" in stickslip.load("block-chain").latex()


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"chain.count": 1}, "chain.count"),
        ({"chain.count": 10**6}, "chain.count"),
        ({"chain.name": "a b"}, "chain.name"),
        ({"chain.potential": "next.y"}, "next.y is not defined"),
        ({"chain.potential": "next.x_dot^2"}, "depends on x_dot"),
        ({"chain.potential": "abs(next.x - x)"}, "kink or jump"),
        ({"chain.forces.y": "1"}, "chain.forces.y is not a coordinate"),
        ({"initial.state.x": "1/(i - 3)"}, "initial.state.x has no finite value for i = 3"),
        ({"contacts.ground.friction": "mu - i/4"}, "b3: contacts.ground.friction is negative"),
        ({"contacts.ground.friction": "mu - 4*x"}, "b1: contacts.ground.friction is negative"),
        ({"parameters.i": 2}, "parameters has i"),
    ],
)
def test_a_faulty_chain_is_refused_with_the_cause(changes, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        stickslip.simulate(stickslip.load(indexed(), changes))


def test_a_law_that_needs_the_rate_of_a_link_is_refused():
    ground = {"point": ["x", "y"], "friction": 0.5, "law": "jenkins", "stiffness": 4}
    tables = indexed(ground=ground, potential="(next.y - y)^2/2")
    tables |= {"coordinates": ["x", "y"], "lagrangian": "(x_dot^2 + y_dot^2)/2 - y"}
    with pytest.raises(ScenarioError, match="the links change its normal force"):
        stickslip.load(tables)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_pulse_in_a_link_is_not_stepped_over(solver):
    link = {"name": "b", "count": 2, "forces": {"x": "100*exp(-((t - 70)/0.01)^2)"}}
    tables = {"t_end": 100, "coordinates": ["x"], "lagrangian": "x_dot^2/2", "chain": link}
    run = stickslip.simulate(stickslip.load(tables), solver=solver, check=False)
    assert run.trajectory.x_dot[-1].values == pytest.approx(np.sqrt(np.pi) * np.array([1, -1]))
