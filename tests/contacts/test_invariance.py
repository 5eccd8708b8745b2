"""No motion depends on how it is described: the units, the end, the frame, or what else is there.

Every model has its units of length and time as the parameters `L` and `T`, or in the units of its
own parameters, so that all the variants of one share its compiled code.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pytest

import stickslip
from stickslip.core.model import SLIDES, Mode
from stickslip.experiments.loading import from_tables
from stickslip.models.carom.cloth import CLOTHS
from stickslip.models.carom.flight import FALLING
from stickslip.models.carom.phases import cloth_contact

TIMES = np.linspace(0.1, 1, 10)


@dataclass(frozen=True)
class View:
    """One way to describe a motion: what a metre and a second count as, and what is added."""

    length: float = 1.0
    time: float = 1.0
    end: float = 1.0
    drift: float = 0.0
    stranger: float = 0.0

    def factor(self, unit):
        sizes = {"m": self.length, "s": self.time, "N": self.length / self.time**2}
        formula = (unit or "1").replace(" ", "*").replace("^", "**")
        return eval(formula, sizes | {"kg": 1, "rad": 1, "deg": 1})


VIEWS = {
    "tiny and quick": View(length=1e-7, time=1e-4),
    "tiny and slow": View(length=3e-6, time=1e5),
    "vast and quick": View(length=1e6, time=7e-3),
    "late end": View(end=20),
    "drifting": View(drift=30),
    "with a stranger": View(stranger=1e3),
}


@dataclass(frozen=True)
class Case:
    """A scenario with values in SI units, and the states to compare.

    `carried` pairs each position along x with its speed, if a common velocity is a symmetry.
    `stranger` is the speed of something that touches nothing else.
    """

    scenario: stickslip.Scenario
    values: dict
    compared: tuple
    stranger: str
    carried: dict = field(default_factory=dict)

    def described(self, view):
        scenario = self.scenario
        values = {**scenario.parameters, **self.values, self.stranger: view.stranger}
        for name in {*self.carried.values(), *values.keys() & {"U"}}:
            values[name] = values.get(name, 0) + view.drift
        values = {name: value * view.factor(self.unit(name)) for name, value in values.items()}
        return scenario.with_values(values | {"t_end": view.end * view.time})

    def unit(self, name):
        return {"L": "m", "T": "s", "U": "m/s"}.get(name) or self.scenario.unit(name)

    def motion(self, view, solver="event", **settings):
        """The compared states at `TIMES`, in SI units and seen from the ground."""
        run = stickslip.simulate(self.described(view), solver=solver, **{"check": False} | settings)
        times = np.minimum(TIMES * view.time, run.motion.t)
        states = dict(zip(run.scenario.state_keys, run.motion.vectors(times)[:, 0].T, strict=True))
        states = {key: states[key] / view.factor(self.unit(key)) for key in self.compared}
        for position, speed in self.carried.items():
            states[position] -= view.drift * times / view.time
            states[speed] -= view.drift
        return np.array(list(states.values()))


def difference(motion, other):
    return np.abs(motion - other).max() / np.abs(motion).max()


def spread(rng, low, high):
    """Evenly in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


# Declared contacts

SHAPES = {
    "ramp": "min(max({0}/4, -1), 1)",
    "chirp": "sin({0}^2/20)",
    "pulse": "3*exp(-{0}^2)",
    "burst": "sin({0})/(1 + {0}^2/30)",
    "rectified": "(2*abs(sin({0}/2)) - 1)",
    "linear": "linear({0})",
    "cubic": "cubic({0})",
    "square": "sign(sin({0}))",
    "sawtooth": "(Mod({0}, 6)/3 - 1)",
    "held": "held({0})",
}
"""Functions of a phase, of about unit size and rate. The last three jump, as no surface can."""

POINTS = {"x": [0, 0.7, 2, 2.5, 4.4, 6], "y": [0.2, 1, -0.6, -1, 0.4, 0.2], "beyond": "repeat"}
CURVES = {
    name: POINTS | {"between": between}
    for name, between in (("linear", "linear"), ("cubic", "cubic"), ("held", "hold"))
}
COEFFICIENTS = {
    "constant": "1",
    "strip": "(1 + 3*exp(-(({place} - 0.02)/0.003)^2))",
    "border": "(2 if {place} > 0.02 else 1)",
    "tiles": "(1 + Mod(floor({place}*30 + 0.5), 2))",
    "weakening": "(1 + exp(-10*abs({slip})))",
    "strengthening": "(1 + 4*({slip})^2)",
    "ratchet": "(2 if {slip} > 0 else 1)",
}
X, PUSH, SWAY, HEAVE = "((x - U*t)/L)", "L/T^2*push*{}", "L/T*sway*{}", "L*heave/rate2^2*{}"


def signal(shape, number):
    return SHAPES[shape].format(f"(rate{number}*(t/T - delay{number}))")


def blocks(push, sway, second, law, signs=False):
    """A block on a belt, and another on top that is pushed and held by a spring."""
    belt = f"(x_dot - U - {SWAY.format(signal(sway, 1))})"
    mu = "mu*" + COEFFICIENTS[law].format(place=X, slip=f"{belt}*T/L")
    contacts = {
        "belt": {"load": "20*L/T^2", "slip": belt, "friction": mu},
        "top": {"load": "10*L/T^2", "slip": "(y_dot - x_dot)", "friction": "mu2"},
    }
    forces = {
        "x": PUSH.format(signal(second, 2)),
        "y": f"{PUSH.format(signal(push, 0))} - k*(y - U*t)/T^2",
    }
    if signs:
        belt, top = ("{load}*{friction}*sign({slip})".format(**c) for c in contacts.values())
        forces = {"x": f"{forces['x']} - {belt} + {top}", "y": f"{forces['y']} - {top}"}
    return {"forces": forces, "contacts": {} if signs else contacts}, "xy", "xy"


def puck(push, sway, second, law):
    """A puck on a table that moves along both axes."""
    along, across = SWAY.format(signal(sway, 1)), SWAY.format(signal(second, 2))
    slip = [f"x_dot - U - {along}", f"y_dot - {across}"]
    mu = "mu*" + COEFFICIENTS[law].format(place=X, slip="sway")
    table = {"load": "10*L/T^2", "slip": slip, "friction": mu, "static_friction": f"more*{mu}"}
    forces = {"x": PUSH.format(signal(push, 0)), "y": "-k*y/T^2"}
    return {"forces": forces, "contacts": {"table": table}}, "xy", "x"


def wheel(push, sway, second, law):
    """A disc that is dropped on to a floor that sways and heaves."""
    floor = {
        "point": ["x", "y"],
        "radius": "L/10",
        "angle": "a*10/L",
        "origin": [f"U*t + L*sway/rate1*{signal(sway, 1)}", HEAVE.format(signal(second, 2))],
        "friction": "mu*" + COEFFICIENTS[law].format(place=X, slip="(x_dot - U)*T/L"),
        "restitution": "e",
    }
    forces = {"x": PUSH.format(signal(push, 0)), "y": "-10*L/T^2", "a": "-k*a/T^2"}
    return {"forces": forces, "contacts": {"floor": floor}}, "xya", "x"


RANGES = {"push": (1, 8), "sway": (0.05, 0.6), "heave": (1, 10), "k": (1, 60), "e": (0.05, 0.5)}
RANGES |= {"mu": (0.1, 0.6), "mu2": (0.1, 0.6), "more": (1, 1.5)}
RANGES |= {f"rate{i}": (5, 40) for i in range(3)} | {f"delay{i}": (0.2, 0.8) for i in range(3)}


@cache
def machine(family, *choices, **options):
    tables, names, carried = family(*choices, **options)
    units = dict.fromkeys((*names, "far"), "m") | {f"{n}_dot": "m/s" for n in (*names, "far")}
    kinetic = " + ".join(f"{name}_dot^2" for name in (*names, "far"))
    tables |= {
        "coordinates": [*names, "far"],
        "lagrangian": f"({kinetic} - far^2/T^2)/2",
        "parameters": {"L": 1, "T": 1, "U": 0} | {name: low for name, (low, _) in RANGES.items()},
        "initial": {"state": {"y": 1}},
        "curves": CURVES,
        "units": units,
        "t_end": 1,
    }
    compared = tuple(key for key in units if "far" not in key)
    carried = {name: f"{name}_dot" for name in carried}
    return Case(from_tables(tables), {}, compared, "far_dot", carried)


def declared(family, choices, seed, **options):
    rng = np.random.default_rng(seed)
    values = {name: spread(rng, *bounds) for name, bounds in RANGES.items()}
    values |= {key: rng.uniform(-1, 1) * rng.integers(2) for key in ("x_dot", "y_dot")}
    values["y"] = 0.1 + 3 * values["heave"] / values["rate2"] ** 2 if family is wheel else 0
    return replace(machine(family, *choices, **options), values=values)


# Built-in models


def scaled(*lengths):
    return [f"{length}*L" for length in lengths]


def thrown(rng, name, place, speeds, axes="xyz"):
    position = {f"{name}.{axis}": value for axis, value in zip(axes, place, strict=True)}
    speeds = zip(axes, rng.uniform(-1, 1, len(axes)) * speeds, strict=True)
    return position | {f"{name}.v{axis}": speed for axis, speed in speeds}


def built_in(scenario, values, smooth):
    """Along x, only a `smooth` floor allows a common velocity."""
    keys = [key for key in scenario.state_keys if not key.startswith("far.")]
    carried = {key: key.replace(".", ".v") for key in keys if key.endswith(".x") and smooth}
    return Case(scenario, values, tuple(keys), "far.vx", carried)


@cache
def solids():
    def body(place, **part):
        return {"parts": [part], "position": scaled(*place)}

    bodies = {
        "slab": body((0, 0, 0.05), shape="box", size=scaled(2, 2, 0.1), mass=3),
        "box": body((0, 0, 0.5), shape="box", size=scaled(0.3, 0.2, 0.1), mass=1),
        "far": body((0, 50, 0.1), shape="sphere", radius="0.1*L", mass=1),
    }
    walls = {"floor": {"normal": [0, 0, 1], "friction": "mu"}}
    constants = {"L": 1, "mu": 0.3}
    return from_tables({"model": "rigid", "bodies": bodies, "walls": walls, "constants": constants})


def rigid(seed):
    """A spinning box is thrown on to a slab that lies on the floor."""
    rng, smooth = np.random.default_rng(seed), seed % 2
    values = thrown(rng, "box", (0, 0, rng.uniform(0.2, 0.3)), (1, 1, 0.5))
    values |= {f"box.w{axis}": rng.uniform(-2, 2) for axis in "123"}
    values |= {"mu": 0 if smooth else spread(rng, 0.02, 0.3), "mu_body": spread(rng, 0.2, 0.6)}
    return built_in(solids(), values | {"e_body": rng.uniform(0, 0.3)}, smooth)


@cache
def discs():
    push = [f"g*push*{SHAPES['square'].format('(9*t/T + 1)')}", "g*push*" + signal("pulse", 0)]
    particles = {
        "a": {"position": scaled(0, 1), "radius": "0.1*L", "force": push},
        "b": {"position": scaled(1, 1), "radius": "0.15*L", "mass": 2},
        "far": {"position": scaled(50, 0.1), "radius": "0.1*L"},
    }
    tables = {
        "model": "particles",
        "forces": ["gravity", "quadratic-drag"],
        "particles": particles,
        "walls": {"floor": {"normal": [0, 1], "friction": "mu"}},
        "constants": {"L": 1, "T": 1, "mu": 0.3, "push": 0, "rate0": 20, "delay0": 0.5},
    }
    return from_tables(tables)


def particles(seed):
    """Two discs bounce on the floor and on each other, in air, and one is pushed to and fro."""
    rng, smooth = np.random.default_rng(seed), seed % 2
    values = thrown(rng, "a", (0, rng.uniform(0.1, 0.3)), (1, 1), "xy")
    values |= thrown(rng, "b", (0.27, 0.15), (1, 0), "xy")
    values |= {name: rng.uniform(0, 0.6) for name in ("e_wall", "e_particle", "push")}
    values |= {name: 0 if smooth else spread(rng, 0.05, 0.5) for name in ("mu", "drag_quadratic")}
    return built_in(discs(), values, smooth)


LAWS = (
    {"cloth": "coulomb"},
    {"cloth": "speed-dependent-nap", "ball": "denting", "cushion": "gripping", "hops": True},
)


@cache
def table(**laws):
    balls = {name: {"position": [0.5 + i, 0.5]} for i, name in enumerate(("a", "b", "far"))}
    return from_tables({"model": "carom", "balls": balls, "laws": laws})


def carom(seed, laws=LAWS):
    """A ball with any spin is played at another near a cushion, at times through the air."""
    rng, radius = np.random.default_rng(seed), 0.03075
    values = thrown(rng, "a", (0.3, 0.3, radius), (0, 0.1, 0))
    values |= {"a.vx": -spread(rng, 0.3, 3), "a.vz": 0.4 * rng.integers(2), "length": 1e5}
    values |= {f"a.w{axis}": rng.uniform(-60, 60) for axis in "xyz"}
    values |= thrown(rng, "b", (rng.uniform(radius, 0.2), rng.uniform(0.27, 0.33), radius), 0)
    values |= thrown(rng, "far", (100, 0.5, radius), 0)
    return built_in(table(**laws[seed % len(laws)]), values, smooth=False)


# The properties

MACHINES = [
    (blocks, ("square", "ramp", "pulse", "tiles")),
    (blocks, ("held", "rectified", "cubic", "ratchet")),
    (blocks, ("chirp", "burst", "linear", "weakening")),
    (puck, ("sawtooth", "linear", "burst", "strip")),
    (puck, ("pulse", "chirp", "ramp", "border")),
    (wheel, ("held", "chirp", "pulse", "strengthening")),
    (wheel, ("rectified", "burst", "chirp", "constant")),
]


def named(machines):
    return [pytest.param(*m, id="-".join((m[0].__name__, *m[1]))) for m in machines]


def assert_invariant(case):
    plain = case.motion(View())
    views = {name: view for name, view in VIEWS.items() if case.carried or not view.drift}
    differences = {name: difference(plain, case.motion(view)) for name, view in views.items()}
    assert differences == pytest.approx(dict.fromkeys(views, 0), abs=1e-8)


@pytest.mark.parametrize(("family", "choices"), named(MACHINES))
def test_declared_contacts_move_alike_however_they_are_described(family, choices):
    for seed in range(4):
        assert_invariant(declared(family, choices, seed))


@pytest.mark.parametrize("view", [View(end=3, stranger=1e3), View(length=1e-7)])
@pytest.mark.parametrize(("family", "choices"), named(MACHINES[::3]))
def test_so_they_do_under_a_classical_solver(family, choices, view):
    case = declared(family, choices, seed=4)
    assert difference(case.motion(View()), case.motion(view, "rk45")) < 1e-6


@pytest.mark.parametrize(("family", "choices"), named(MACHINES[:3]))
def test_friction_as_a_sign_moves_like_a_contact(family, choices):
    for seed in range(4):
        plain = declared(family, choices, seed).motion(View())
        twin = declared(family, choices, seed, signs=True)
        assert difference(plain, twin.motion(View())) < 1e-8
        assert_invariant(twin)


@pytest.mark.parametrize(
    ("model", "seeds"), [(rigid, (6, 9)), (particles, range(8)), (carom, range(8))]
)
def test_built_in_models_move_alike_however_they_are_described(model, seeds):
    for seed in seeds:
        assert_invariant(model(seed))


@pytest.mark.parametrize("cloth", ["coulomb", "contensou", "speed-dependent"])
def test_a_free_ball_moves_as_the_contact_engine_moves_it(cloth):
    """Its phases are written out for speed, whereas under a pressed ball the cloth is a contact."""
    balls = {"a": {"position": [50, 50]}}
    tables = {"model": "carom", "balls": balls, "laws": {"cloth": cloth}, "t_end": 12}
    free = from_tables(tables | {"parameters": {"length": 100, "width": 100}})
    (ball,) = free.bodies
    memory = (*ball.kind.memory, SLIDES)
    kind = replace(ball.kind, modes={"pressed": Mode(FALLING)}, choices=(), memory=memory)
    contact = replace(cloth_contact(kind, CLOTHS[cloth], True), implied=False)
    model = replace(free.model, kinds=(kind,), contacts=(contact,))
    pressed = replace(free, model=model, bodies=(replace(ball, kind=kind),))
    rng, times = np.random.default_rng(0), np.geomspace(0.01, 12, 30)
    arms = np.repeat([1, 1, free.parameters["radius"]], 3)  # spins count as speeds of the rim
    for _ in range(5):
        start = {f"a.v{axis}": rng.uniform(-0.6, 0.6) for axis in "xy"}
        start |= {f"a.w{axis}": rng.uniform(-30, 30) for axis in "xyz"}
        runs = [
            stickslip.simulate(scenario.with_values(start), solver="event", check=False)
            for scenario in (free, pressed)
        ]
        assert "cloth_stop" in runs[1].events.name
        written, solved = (run.motion.vectors(times) * arms for run in runs)
        assert solved == pytest.approx(written, abs=1e-6)
