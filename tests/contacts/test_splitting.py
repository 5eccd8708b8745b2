"""A long body is solved as linked parts, with the results of the whole."""

from contextlib import contextmanager
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr

import stickslip
from stickslip.audit import audit
from stickslip.core.errors import SolverError
from stickslip.solvers.batch import solve_many
from stickslip.solvers.registry import resolve
from stickslip.solvers.solve import solve
from stickslip.solvers.splitting.bodies import LEAST_PARTS, assembly_of

N = LEAST_PARTS
SHAPES = {
    "chain": [(i, i + 1) for i in range(N - 1)],
    "ring": [(i, (i + 1) % N) for i in range(N)],
    "lattice": [(i, i + 1) for i in range(N) if (i + 1) % 4] + [(i, i + 4) for i in range(N - 4)],
}


@contextmanager
def whole():
    with patch("stickslip.solvers.splitting.split.assembly_of", lambda model: None):
        yield


def blocks(seed, shape="chain", *, drive="0.15*t"):
    """The tables of unequal blocks, with dampers, hardening springs and belts at random."""
    rng = np.random.default_rng(seed)

    def some(low, high):
        return round(rng.uniform(low, high), 3)

    terms = [f"{some(0.5, 2)}*m*x{i}_dot^2/2 - {some(1, 2)}*(x{i} - {drive})^2/2" for i in range(N)]
    forces = {f"x{i}": "0" for i in range(N)}
    for i, j in SHAPES[shape]:
        terms.append(f"-k*{some(0.5, 2)}*(x{i} - x{j})^2/2")
        if rng.random() < 0.5:
            terms.append(f"-{some(0.1, 1)}*(x{i} - x{j})^4")
        if rng.random() < 0.5:
            damper = f"{some(0.05, 0.3)}*(x{i}_dot - x{j}_dot)"
            forces[f"x{i}"] += f" - {damper}"
            forces[f"x{j}"] += f" + {damper}"
    contacts = {
        f"c{i}": {
            "load": some(0.5, 1),
            "slip": f"x{i}_dot - {some(0, 0.1) * (rng.random() < 0.2 and 't' in drive)}",
            "friction": f"mu*{some(0.6, 1)}",
            "static_friction": 1,
        }
        for i in range(N)
    }
    return {
        "t_end": 8.0,
        "coordinates": [f"x{i}" for i in range(N)],
        "lagrangian": " + ".join(terms),
        "forces": forces,
        "contacts": contacts,
        "initial": {"state": {f"x{i}": some(-0.3, 0.3) for i in range(N)}},
        "parameters": {"m": 1.0, "k": 1.0, "mu": 0.6},
        "solver": {"name": "event"},
    }


def assert_same_batch(found, expected):
    assert found.layout.keys == expected.layout.keys
    for name in ("status", "warning", "event_count", "kinks", "final_mode", "event_bodies"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
    for name in ("t", "final", "sampled", "event_time", "end_delay"):
        pair = getattr(found, name), getattr(expected, name)
        np.testing.assert_allclose(*pair, rtol=1e-7, atol=1e-8, err_msg=name)
    names = [sorted(batch.labels[i] for i in batch.event_label) for batch in (found, expected)]
    assert names[0] == names[1]


def assert_same_motion(scenario, wrt=()):
    found = solve(scenario, wrt=wrt)
    with whole():
        expected = solve(scenario, wrt=wrt)
    assert (found.status, found.warnings) == (expected.status, expected.warnings)
    assert found.summary()["modes"] == expected.summary()["modes"]
    assert found.t == pytest.approx(expected.t)
    assert sorted(found.sequence()) == sorted(expected.sequence())
    times = np.linspace(*expected.span, scenario.settings.samples or 23)
    np.testing.assert_allclose(found.vectors(times), expected.vectors(times), 1e-7, 1e-8)
    np.testing.assert_array_equal(found.modes_at(times), expected.modes_at(times))
    for name in ("time", "before", "after", "delay"):
        pair = getattr(found.log, name), getattr(expected.log, name)
        np.testing.assert_allclose(*pair, rtol=1e-7, atol=1e-8, err_msg=name)
    for key, pieces in expected.forces.pairs.items():
        rows = 1 + len(scenario.model.contacts[key[0]].frictions)
        own = found.forces.blocks_at(found.forces.pairs[key], rows, times - found.t_start)[0]
        right = expected.forces.blocks_at(pieces, rows, times - found.t_start)[0]
        np.testing.assert_allclose(own, right, atol=1e-8)
    assert found.checkpoint.memory == pytest.approx(expected.checkpoint.memory)
    assert not audit(scenario, found, resolve(scenario.settings))
    return found


def compare(scenario, values, wrt=()):
    options = {"wrt": wrt, "times": [0.5, 3.0], "states": ["x3_dot", "x1"], "events": True}
    found = solve_many(scenario, values, **options)
    with whole():
        assert_same_batch(found, solve_many(scenario, values, **options))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_parts_move_as_the_whole_does(seed, shape):
    scenario, wrt = stickslip.load(blocks(seed, shape)), ("mu", "k", "x2") if seed == 0 else ()
    assert len(assembly_of(scenario.model).bodies) == N
    batch = compare(scenario, {"mu": [0.5, 0.7], "x0": [0.4, -0.2]}, wrt)
    assert set(batch.status) == {"finished"}
    assert batch.event_count.min() > N
    assert_same_motion(scenario, wrt)
    assert_same_motion(scenario.with_settings(samples=7), wrt)


def uniform(count, **tables):
    x = [f"x{i}" for i in range(count)]
    terms = [f"(1 + {i}/7)*{q}_dot^2 - ({q} - t/9)^2" for i, q in enumerate(x)]
    terms += [f"-{1 + i / 10}*({x[i + 1]} - {x[i]})^2" for i in range(count - 1)]
    rough = {"load": 1, "friction": "mu", "static_friction": 1}
    return {
        "t_end": 8.0,
        "coordinates": x,
        "lagrangian": f"({' + '.join(terms)})/2",
        "contacts": {f"c{i}": {**rough, "slip": f"{q}_dot"} for i, q in enumerate(x)},
        "initial": {"state": {q: 0.2 * np.sin(i * i) for i, q in enumerate(x)}},
        "parameters": {"mu": 0.6},
        "solver": {"name": "event"},
        **tables,
    }


def test_parts_that_differ_in_numbers_alone_share_their_code():
    model = assembly_of(stickslip.load(uniform(2 * N)).model).model
    assert (len(model.kinds), len(model.contacts), len(model.couplings)) == (1, 1, 1)


def test_contacts_that_may_share_a_load_keep_the_chain_whole():
    tables = uniform(N)
    tables["contacts"]["stop"] = {"gap": "1 - x3"}
    assert assembly_of(stickslip.load(tables).model) is None


def test_a_short_chain_stays_whole():
    assert assembly_of(stickslip.load(uniform(N - 1)).model) is None


@pytest.mark.slow
def test_masses_kinks_contacts_and_resets_tie_states_into_one_part():
    tables = uniform(
        N + 5,
        forces={
            "x2": "0.3*Max(x3 - x2, 0)",
            "x8": "0.2*x9*x10",
            "x12": "0.1*c12.friction",
            "x14": 1,
        },
        timed=[{"at": 1.1, "every": 3, "name": "kick", "reset": {"x6_dot": "0.5 + x7"}}],
    )
    tables["lagrangian"] += " + 0.2*x0_dot*x1_dot"
    tables["contacts"]["c14"] = {"gap": "0.25 - x14", "restitution": 0.5}
    scenario = stickslip.load(tables)
    parts = [
        {name for name in own if name[1:].isdigit()} for own in assembly_of(scenario.model).names
    ]
    tied = [{"x0", "x1"}, {"x2", "x3"}, {"x6", "x7"}, {"x8", "x9", "x10"}]
    assert [part for part in parts if len(part) > 1] == tied
    batch = compare(scenario, {"mu": [0.5]})
    assert {"kick", "c14_hit"} <= {batch.labels[label] for label in batch.event_label}


@pytest.mark.slow
def test_a_run_that_is_refused_or_fails_is_worded_as_by_the_whole():
    tables = uniform(N)
    tables["contacts"]["c4"]["friction"] = "mu - x4"
    scenario = stickslip.load(tables)
    batch = compare(scenario, {"mu": [0.9, 0.1, 1.5, 0.8]})
    assert batch.status.tolist() == ["finished", "failed", "invalid", "finished"]
    with pytest.raises(SolverError, match="the friction of c4 becomes negative"):
        solve(scenario.with_values({"mu": 0.1}))


@pytest.mark.slow
def test_an_undriven_chain_comes_to_rest():
    scenario = stickslip.load({**blocks(5, drive="1"), "t_end": 100.0})
    assert compare(scenario, {"mu": [0.5]}).status.tolist() == ["at_rest"]
    assert assert_same_motion(scenario).status == "at_rest"


def test_until_ends_a_long_chain_at_its_event():
    scenario = stickslip.load(uniform(N, t_end=20))
    events = solve(scenario).summary()["events"]
    first = next(event for event in events if event["name"].endswith("_stick"))
    ended = solve(scenario.with_settings(until=first["name"]))
    assert ended.t == pytest.approx(first["t"], abs=1e-10)


@pytest.mark.slow
def test_a_stored_run_of_parts_reads_and_goes_on_like_that_of_the_whole(tmp_path):
    scenario = stickslip.load(uniform(N))
    stickslip.simulate(scenario).save(tmp_path / "run.h5")
    stored, times = stickslip.open_run(tmp_path / "run.h5"), np.linspace(0, 8, 17)
    with whole():
        expected = stickslip.simulate(scenario.with_values({"t_end": 12}))
    xr.testing.assert_allclose(stored.at(times), expected.at(times), atol=1e-10)
    xr.testing.assert_allclose(stored.resume(12).at(11), expected.at(11), atol=1e-10)


@pytest.mark.slow
def test_parts_confirm_the_events_of_a_solver_that_takes_the_whole():
    run = stickslip.simulate(stickslip.load(uniform(N, t_end=15)), solver="rk45")
    assert len(run.events.time) > N
    assert not run.summary()["warnings"]


@pytest.mark.slow
@pytest.mark.xfail(reason="the whole takes slips that start 2e-9 apart for simultaneous")
def test_equal_blocks_start_to_slip_as_exactly_in_the_whole_as_in_parts():
    x = [f"x{i}" for i in range(N + 1)]
    terms = [f"{q}_dot^2/2 - ({q} - t/5)^2/2" for q in x]
    terms += [f"-({a} - {b})^2" for a, b in pairwise(x)]
    kick = {"at": 1.1, "every": 2, "name": "kick", "reset": {"x1_dot": 0.7}}
    tables = uniform(N + 1, lagrangian=" + ".join(terms), initial={}, timed=[kick])
    assert_same_motion(stickslip.load(tables), ("mu",))
