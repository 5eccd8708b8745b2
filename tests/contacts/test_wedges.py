"""Self-locking wedges hold, although Coulomb's law would also let them fly out."""

import numpy as np
import pytest

import stickslip

pytestmark = pytest.mark.filterwarnings("error::stickslip.StickslipWarning")

G, ANGLE, MU = 9.81, 0.2, 0.3


def end(tables, solver="event", **values):
    scenario = stickslip.load(tables).with_values(values)
    return stickslip.simulate(scenario, solver=solver, max_steps=5000).summary()


def loaded_wedge(pull, t_end):
    """A guided load rests on a wedge of 1 kg."""
    face = {"point": [0, "y"], "origin": ["X", "Y"], "normal": ["sin(a)", "cos(a)"]}
    return {
        "t_end": t_end,
        "coordinates": ["X", "Y", "y"],
        "lagrangian": f"(X_dot^2 + Y_dot^2 + M*y_dot^2)/2 - {G}*(Y + M*y)",
        "forces": {"X": f"-({pull})"},
        "contacts": {
            "top": face | {"friction": "mu"},
            "floor": {"point": ["X", "Y"], "friction": MU},
        },
        "parameters": {"M": 100, "a": ANGLE, "mu": MU, "F": 0},
    }


def pull_out(mass, mu):
    return G * (mass * np.tan(np.arctan(mu) - ANGLE) + MU * (mass + 1))


@pytest.mark.parametrize("solver", ["event", "moreau"])
@pytest.mark.parametrize(("mass", "mu"), [(10, MU), (100, MU), (1000, MU), (100, 0)])
def test_a_light_wedge_holds_up_to_the_pull_of_statics(mass, mu, solver):
    tables = loaded_wedge("F", 0.02)
    held = end(tables, solver, M=mass, mu=mu, F=0.99 * pull_out(mass, mu))
    assert held["state"]["X"] == pytest.approx(0, abs=1e-12)
    assert end(tables, M=mass, mu=mu, F=1.01 * pull_out(mass, mu))["state"]["X"] < -1e-5


def test_a_growing_pull_frees_the_wedge_on_time():
    assert end(loaded_wedge("100*t", 3))["state"]["X"] == pytest.approx(0, abs=1e-10)
    first = end(loaded_wedge("100*t", 4))["events"][0]
    assert first["t"] == pytest.approx(pull_out(100, MU) / 100, rel=1e-6)


def test_a_wedge_that_never_moves_raises_no_alarm():
    assert end(loaded_wedge("-3*t", 1), M=10, a=0.05)["state"]["X"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("push", ["10*t", "10*max(0, t - 0.5)^2"])
def test_a_doorstop_holds_a_push_that_grows_from_zero(push):
    face = {"point": ["x", 0], "origin": ["X", "Y"], "normal": [-np.sin(ANGLE), np.cos(ANGLE)]}
    tables = {
        "t_end": 1,
        "coordinates": ["X", "Y", "x"],
        "lagrangian": f"(X_dot^2 + Y_dot^2)/20 + 10*x_dot^2 - {G}*Y/10",
        "forces": {"x": push},
        "contacts": {
            "door": face | {"friction": 0.1},
            "floor": {"point": ["X", "Y"], "friction": 0.7},
        },
    }
    assert end(tables)["state"]["x"] == pytest.approx(0, abs=1e-12)


@pytest.mark.slow
@pytest.mark.xfail(raises=stickslip.SolverError, reason="the piston's row repeats the rod's")
@pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")
def test_a_crank_may_coast_to_rest_exactly_at_a_dead_centre():
    tables = {
        "t_end": 40,
        "coordinates": ["a", "x"],
        "lagrangian": "a_dot^2/20 + x_dot^2/2",
        "contacts": {"piston": {"load": 25, "slip": "x_dot", "friction": 1}},
        "constraints": {"rod": "(x - cos(a)/10)^2 + (sin(a)/10)^2 - 0.09"},
        "initial": {"state": {"x": 0.4, "a_dot": 10}},
    }
    assert end(tables)["state"]["a"] == pytest.approx(np.pi, abs=1e-4)


RUBS = {"friction": "kinetic", "static_friction": "static"}
UNDER_A_BLOCK = {
    "t_end": 1.05,
    "coordinates": ["x", "z", "u", "y"],
    "lagrangian": f"m*(x_dot^2 + z_dot^2)/2 + M*(u_dot^2 + y_dot^2)/2 - {G}*(m*z + M*y)",
    "forces": {"x": "P*t"},
    "contacts": {
        "floor": {"point": ["x", "z"]} | RUBS,
        "face": {"point": ["u", "y"], "origin": ["x", "z"], "normal": ["sin(a)", "cos(a)"]} | RUBS,
        "wall": {"point": ["u", "y"], "normal": [-1, 0]} | RUBS,
    },
    "parameters": {"a": 0.1, "m": 1, "M": 1, "kinetic": 0.1, "static": 0.2, "P": 0},
}


def random_wedge(seed):
    """Its face can carry the block along, also once friction has dropped."""
    rng = np.random.default_rng(seed)
    a, m, M = rng.uniform(0.02, 0.2), 10 ** rng.uniform(-1.5, 0.5), 10 ** rng.uniform(0, 3.3)
    static = rng.uniform(2 * a + 0.05, 0.55)
    kinetic = static * (rng.uniform(0.7, 1) if seed % 2 else 1)
    return {"a": a, "m": m, "M": M, "static": static, "kinetic": kinetic}


def lifting(mu, acceleration, a, m, M, **_):
    """The push that drives the wedge in, and the block up its wall."""
    across, up = np.sin(a) + mu * np.cos(a), np.cos(a) - mu * np.sin(a)
    normal = M * (G + acceleration * np.tan(a)) / (up - mu * across)
    return m * acceleration + normal * across + mu * (m * G + normal * up)


@pytest.mark.parametrize("seed", range(20))
def test_a_wedge_that_is_driven_in_holds_until_all_three_contacts_give_way(seed):
    wedge = random_wedge(seed)
    push, sliding = (lifting(wedge[mu], 0, **wedge) for mu in ("static", "kinetic"))
    mass = lifting(wedge["kinetic"], 1, **wedge) - sliding
    speed = ((push - sliding) * 0.05 + push * 0.05**2 / 2) / mass
    assert end(UNDER_A_BLOCK, P=push, **wedge)["state"]["x_dot"] == pytest.approx(speed, rel=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_wedge_that_is_pulled_out_carries_its_block_away_from_the_wall(seed):
    wedge = random_wedge(seed)
    pull = wedge["static"] * (wedge["m"] + wedge["M"]) * G
    speed = G * ((wedge["static"] - wedge["kinetic"]) * 0.05 + wedge["static"] * 0.05**2 / 2)
    assert end(UNDER_A_BLOCK, P=-pull, **wedge)["state"]["u_dot"] == pytest.approx(-speed, rel=1e-6)


def pawl(**pin):
    """A slab is pulled along the floor, under the tip of a light rod that leans on it."""
    tip = ["x + (sin(lean + a) + sin(lean))/2", "y + (cos(lean) - cos(lean + a))/2"]
    contacts = {
        "floor": {"point": ["X", "Y"], "friction": "below"},
        "tip": {"point": tip, "origin": ["X", "Y"], "normal": [0, 1], "friction": "mu"},
    }
    return pin | {
        "t_end": 1,
        "coordinates": ["X", "Y", "x", "y", "a"],
        "lagrangian": f"X_dot^2 + Y_dot^2 + m*(x_dot^2 + y_dot^2 + a_dot^2/12)/2 - {G}*(2*Y + m*y)",
        "forces": {"X": "-rate*t"},
        "contacts": contacts | pin.get("contacts", {}),
        "parameters": {"m": 0.002, "rate": 33, "below": 0.2, "mu": 0.25, "lean": 0.17},
    }


TOP = ["x + (sin(lean) - sin(lean + a))/2", "y + (cos(lean + a) - cos(lean))/2"]
PINNED = pawl(constraints=dict(zip(("across", "along"), TOP, strict=True)))


def test_a_light_pawl_slips_with_the_slab_that_it_cannot_lock():
    lean, mu, below = np.radians(25), 0.2, 0.5
    normal = 0.002 * G / 2 * np.tan(lean) / (np.tan(lean) - mu)
    start = (below * (2 * G + normal) + mu * normal) / 33
    state = end(PINNED, lean=lean, mu=mu, below=below)["state"]
    assert state["X"] == pytest.approx(-33 * (1 - start) ** 3 / 12)


def test_a_light_pawl_that_locks_passes_its_audit():
    state = end(PINNED, lean=np.radians(5), mu=0.3, below=0.1, rate=20)["state"]
    assert state["X"] == pytest.approx(0, abs=1e-10)


@pytest.mark.slow
@pytest.mark.xfail(raises=stickslip.SolverError, reason="the walls hand their load back and forth")
def test_a_pawl_locks_when_four_walls_are_its_pin():
    normals = [[1, 0], [-1, 0], [0, 1], [0, -1]]
    walls = {f"wall{i}": {"point": TOP, "normal": normal} for i, normal in enumerate(normals)}
    state = end(pawl(contacts=walls), m=0.1, lean=np.radians(10))["state"]
    assert state["X"] == pytest.approx(0, abs=1e-10)


def test_a_stuck_box_has_static_friction_in_an_impact_in_any_units():
    def corner(x, y, a, p, q):
        return [f"{x} + L*({p}*cos({a}) - {q}*sin({a}))", f"{y} + L*({p}*sin({a}) + {q}*cos({a}))"]

    lid = {"origin": corner("X", "Y", "A", 0, 0.3), "normal": ["-sin(A)", "cos(A)"]}
    contacts = {}
    for side, way in (("left", -1), ("right", 1)):
        below, above = (
            corner("X", "Y", "A", 0.6 * way, -0.3),
            corner("x", "y", "a", 0.3 * way, -0.5),
        )
        contacts[f"floor_{side}"] = {"point": below, "friction": 0.1, "static_friction": 0.125}
        contacts[f"lid_{side}"] = lid | {"point": above, "friction": 0.3, "static_friction": 0.375}
    energy = "3*(X_dot^2 + Y_dot^2 + (L*A_dot)^2/5) + x_dot^2 + y_dot^2 + (L*a_dot)^2/10"
    rocking = {
        "t_end": 1,
        "coordinates": [*"XYAxya"],
        "lagrangian": f"({energy})/2 - {G}*L*(3*Y + y)",
        "forces": {"x": "4.95*L*sin(5.87*t)", "a": "-0.3*4.95*L^2*sin(5.87*t)"},
        "contacts": contacts,
        "parameters": {"L": 1},
        "initial": {"state": {"Y": "0.3*L", "y": "1.1*L"}},
    }
    ways = [end(rocking, L=unit)["state"]["X"] / unit for unit in (1, 100, 1000, 0.3)]
    assert ways == pytest.approx([ways[0]] * 4, rel=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_second_guide_that_bears_nothing_frees_a_wedge_neither_early_nor_late(seed):
    rng = np.random.default_rng(seed)
    a, m, M = rng.uniform(0.03, 0.2), 10 ** rng.uniform(-1, 1), 10 ** rng.uniform(1, 3)
    floor, face, guide = rng.uniform([0.05, 0.22, 0.05], 0.6)
    contacts = UNDER_A_BLOCK["contacts"]
    contacts = contacts | {"guide": contacts["wall"] | {"normal": [1, 0]}}
    laws = {"floor": "kinetic", "face": "static", "wall": "mu", "guide": "mu"}
    contacts = {n: own | dict.fromkeys(RUBS, laws[n]) for n, own in contacts.items()}
    tables = UNDER_A_BLOCK | {"t_end": 1.001, "contacts": contacts}
    tables["parameters"] = tables["parameters"] | {"mu": 0.1}
    across, up = face * np.cos(a) - np.sin(a), np.cos(a) + face * np.sin(a)
    normal = M * G / (up + guide * across)
    pull = normal * across + floor * (m * G + normal * up)
    events = end(tables, a=a, m=m, M=M, kinetic=floor, static=face, mu=guide, P=-pull)["events"]
    assert events[0]["t"] == pytest.approx(1, rel=1e-6)
