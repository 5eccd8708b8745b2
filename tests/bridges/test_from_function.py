"""Scripts as people write them for solve_ivp give what solve_ivp gives."""

import math
import numbers
import random
from collections import deque
from dataclasses import dataclass
from math import cos

import numpy as np
import pytest
from numpy.linalg import solve
from scipy import special
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline, PchipInterpolator, interp1d

import stickslip
from stickslip import ScenarioError, from_function

TIMES = np.linspace(0, 3, 7)
SPLINE = CubicSpline(TIMES, np.sin(TIMES))
PULSE = interp1d([0, 1, 2], [0, 2, 1], bounds_error=False, fill_value=0)
MONOTONE = PchipInterpolator(TIMES, np.sin(TIMES))
QUADRATIC = interp1d(TIMES, np.sin(TIMES), "quadratic")
STIFFNESS = np.array([[2.0, -1], [-1, 2]])


def filled_in(t, y, k, c):
    rates = np.zeros(2)
    rates[0] = float(y[1])
    rates[1] -= k * math.sin(y[0]) + c * y[1] * abs(y[1]) - cos(t)
    return rates


def branching(t, y, p):
    x, v = y
    force = -p["k"] * x
    if x < -0.2 and v < 0:
        force -= 30 * (x + 0.2)
    elif t > 1:
        force += max(0, min(v, p["top"]))
    return v, force


def with_matrices(t, y, m):
    q, v = np.split(y, 2)
    mass = np.eye(2) * m
    mass[0, 1] = mass[1, 0] = 0.3 * np.cos(q[0] - q[1])
    lowest = np.linalg.eigvalsh(STIFFNESS * np.ones(2))[0]
    return np.hstack([v, solve(mass, -STIFFNESS @ q - lowest * np.linalg.norm(q) * v)])


def chain(t, y, n, gap):
    stretch = np.diff(y[:n], prepend=0.0)
    pull = np.where(stretch > gap, stretch - gap, 0.0) + np.clip(stretch, -0.1, None)
    rates = np.empty_like(y)
    rates[:n] = y[n:]
    rates[n:] = np.append(pull[1:], 0) - pull - (y[n:] > 0) * 0.1 * y[n:]
    return rates


def measured(t, y, times, values):
    push = np.interp(t, times, values, right=0)
    return [y[1], push - np.sum(y**3) + special.erfc(y[0]) * np.sinc(y[1]) - np.maximum(y, 0).max()]


def interpolated(t, y, push):
    if y[0] > 50:
        raise ValueError("too far")
    return [y[1], push(t) + SPLINE(t) - np.select([t < 1, t < 2], [1, 2], 3) * y[0]]


@dataclass(frozen=True)
class Spring:
    k: float

    def force(self, x):
        return -self.k * math.tanh(x)

    def __call__(self, t, y):
        return np.array([y[1], self.force(y[0])], dtype=float)


@dataclass
class Tuned:
    k: float
    frequency: float = 0.0

    def __post_init__(self):
        self.frequency = math.sqrt(self.k)


def through_views(t, y):
    rates = np.zeros(2)
    np.ravel(rates)[0] = y[1]
    np.split(rates, 2)[1][0] = -y[0]
    return rates


def logical(t, y, flags):
    push = np.any(y > 0.7) * 0.1 - np.all(y < 0) * 0.2 + ((y[0] > 0) ^ (t > 1)) * 0.1
    return [y[1], push + (flags & 1) + np.fmod(t - 1.3, 1) + 2.5 // (t + 1) - y[0]]


def stepped(t, y):
    pulse = np.isclose(t, 1, atol=0.2) + 2.0 * math.isclose(t, 2, rel_tol=0.1)
    return [y[1], round(t) + np.round(t / 7, 1) + pulse + SPLINE(t, 1) - y[0]]


SCRIPTS = {
    "steps": (stepped, [1, 0], None, []),
    "derived": (lambda t, y, s: [y[1], -s.frequency * y[0]], [1, 0], (Tuned(4),), []),
    "views": (through_views, [1, 0], None, []),
    "logic": (logical, [1, 0], (6,), []),
    "math": (filled_in, [1, 0], (4, 0.1), ["k", "c"]),
    "if": (branching, [1, 0], ({"k": 3, "top": 0.5, "label": "a"},), ["k", "top"]),
    "matrices": (with_matrices, [1, 0, 0, 1], (np.array([1.0, 2.0]),), ["m_0", "m_1"]),
    "arrays": (chain, [0.1, 0.9, 1, 0, 0, 0], (3, 0.2), ["gap"]),
    "data": (measured, [1, 0], (TIMES[:5], np.cos(TIMES[:5])), []),
    "interpolators": (interpolated, [1, 0], (PULSE,), []),
    "object": (Spring(2), [1, 0], None, []),
    "dataclass": (lambda t, y, s: [y[1], s.force(y[0])], [1, 0], (Spring(2),), ["k"]),
}


@pytest.mark.parametrize(
    "script", [pytest.param(s, marks=[pytest.mark.slow] * (s == "steps")) for s in SCRIPTS]
)
def test_a_script_gives_what_solve_ivp_gives(script):
    fun, y0, args, parameters = SCRIPTS[script]
    before = dict(globals())
    scenario = from_function(fun, (0, 3), y0, args=args)
    assert globals() == before
    assert list(scenario.parameters) == parameters
    right = solve_ivp(fun, (0, 3), y0, "DOP853", args=args, rtol=1e-12, atol=1e-12).y[:, -1]
    end = stickslip.simulate(scenario, solver="event").summary()["state"]
    assert list(end.values()) == pytest.approx(right, abs=1e-8)


@pytest.mark.parametrize("end", [20, -20, np.inf])
def test_events_keep_their_names_directions_and_counts(end):
    def falling(t, y):
        return y[0]

    falling.direction, falling.terminal = -1, 2
    arguments = lambda t, y: [y[1], -y[0]], (0, end), [1, 0.5]
    options = {"events": [lambda t, y: y[1], falling], "rtol": 1e-10, "atol": 1e-12}
    right = solve_ivp(*arguments, "DOP853", **options)
    run = stickslip.simulate(from_function(*arguments, "DOP853", **options, names="x v"))
    for name, times in zip(("event0", "falling"), right.t_events, strict=True):
        assert run.events.time[run.events.name == name].values == pytest.approx(times)
    assert (run.summary()["t"], run.summary()["solver"]) == (pytest.approx(right.t[-1]), "dop853")


def test_a_list_of_tolerances_is_a_table_by_state():
    scenario = from_function(Spring(1), (0, 1), [1, 0], atol=[1e-3, 1e-9], max_step=np.inf)
    assert scenario.settings.atol == {"y0": 1e-3, "y1": 1e-9}


def test_args_have_derivatives():
    decay = from_function(lambda t, y, k: -k * y, (0, 2), [1], args=[0.5], vectorized=True)
    study = stickslip.sensitivity(decay, "k", ranges=False)
    assert study["gradient"].sel(output="y0").item() == pytest.approx(-2 / math.e)


@pytest.mark.parametrize("order", [0, 1])
def test_a_piecewise_polynomial_is_followed_beyond_its_ends(order):
    def fun(t, y, k):
        return [k, MONOTONE(y[0], order)]

    scenario = from_function(fun, (0, 4), [-0.3, 0], args=(1.0,))
    study = stickslip.sensitivity(scenario, "k", ranges=False)
    area = MONOTONE.derivative(order).integrate(-0.3, 3.7)
    slope = 4 * MONOTONE(3.7, order) - area
    assert study["value"].sel(output="y1").item() == pytest.approx(area)
    assert study["gradient"].sel(output="y1").item() == pytest.approx(slope)


def test_a_run_stops_where_the_function_raises():
    def rising(t, y):
        if y[0] > 1:
            raise ValueError("too high")
        return [1]

    with pytest.raises(stickslip.SolverError, match=r"at t = (1|0\.9999)"):
        stickslip.simulate(from_function(rising, (0, 2), [0]), solver="event")


def looked_up(t, y):
    return [TIMES[int(t)]]


def looping(t, y):
    angle = y[0]
    while angle > 1:
        angle -= 1
    return [angle]


def careless(t, y):
    try:
        return [float(f"{y[0]:.3f}")]
    except ValueError:
        return [0]


@pytest.mark.parametrize(
    ("fun", "complaint"),
    [
        (looked_up, r"test_from_function.py, line \d+, `return \[TIMES.*np.interp"),
        (looping, "`while angle > 1:`.*replace a loop"),
        (careless, r"careless .*line \d+.* its value 0 is 1, and the formula's 0"),
        (lambda t, y: [random.random()], "random numbers"),
        (lambda t, y: special.j0(y), "the function j0 has no formula"),
        (lambda t, y: [QUADRATIC(t)], "use np.interp or CubicSpline"),
        (lambda t, y: [1, 2], "returns 2 values, not 1"),
        (lambda t, y: 1j * y, "a complex stands"),
    ],
)
def test_what_cannot_be_traced_is_refused(fun, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        from_function(fun, (0, 1), [1.0])
    assert globals()["np"].__class__ is type(math)


class Relay:
    def __init__(self):
        self.on = False

    def hysteresis(self, t, y):
        if y[0] > 200:
            self.on = True
        elif y[0] < -200:
            self.on = False
        return [-1 if self.on else 1]

    def fuse(self, t, y):
        if y[0] > 200:
            self.on = True
        return [-1 if self.on else 1]


@pytest.mark.parametrize(
    "fun",
    [Relay().hysteresis, Relay().fuse, lambda t, y: [0 if np.isnan(np.sqrt(y[0])) else 1]],
)
def test_memory_and_tests_for_nan_are_refused(fun):
    with pytest.raises(ScenarioError, match="memory"):
        from_function(fun, (0, 1000), [1.0])


@pytest.mark.parametrize(
    "own",
    [
        SPLINE,
        interp1d([0, 1, 2], [0, 2, 1], fill_value="extrapolate"),
        interp1d([0, 1, 2], [0, 2, 1], bounds_error=False, fill_value=(7, 8)),
        *[
            interp1d([0, 1, 2], [0, 2, 1], kind, fill_value="extrapolate")
            for kind in ("nearest", "nearest-up")
        ],
        interp1d([0, 0.5, 2], [0, 2, 1], "next", bounds_error=False, fill_value=(7, 8)),
        SPLINE.derivative(),
        SPLINE.derivative(2),
        lambda t: SPLINE(t, 1) + SPLINE.derivative()(t),
        lambda t: np.interp(t, [0.25, 1, -0.25], [1, 3, 2], period=1.5),
        lambda t: np.interp(t, [0, 1, 3], [1, 3, 1], period=3),
    ],
)
def test_an_interpolator_goes_on_beyond_its_points_as_in_scipy(own):
    fun = from_function(lambda t, y: [own(t)], (0, 1), [0]).to_scipy().fun
    times = [-4, 0, 0.5, 2, 3.1, 9]
    assert [fun(t, [0])[0] for t in times] == pytest.approx(own(times), rel=1e-9)


def test_rounding_takes_a_tie_to_the_even_number():
    fun = from_function(lambda t, y: [round(t)], (0, 1), [0]).to_scipy().fun
    times = np.arange(-3, 3, 0.25)
    assert [fun(t, [0])[0] for t in times] == [*map(round, times)]


tripped = False


def among_many_paths(read, write):
    """A fuse that blows and shows far from the start, on few of 12 paths."""

    def fun(t, y, *args):
        rate = sum(1.0 if own > 0 else 2.0 for own in y[1:])
        if y[0] > 200:
            write(*args)
        elif y[0] < -200 and read(*args):
            rate = 0
        return [rate] * len(y)

    return fun


def blow():
    global tripped
    tripped = True


def with_stores():
    relay, flags, log = Relay(), np.zeros(1), []
    count, line = {"n": 0}, deque([0] * 5, maxlen=5)
    return {
        "global": (lambda: tripped, blow, ()),
        "attribute": (lambda: relay.on, lambda: setattr(relay, "on", True), ()),
        "array": (lambda: flags[0], lambda: flags.fill(1), ()),
        "log": (lambda: len(log) > 50, lambda: log.append(1), ()),
        "counter": (lambda: count["n"] > 50, lambda: count.update(n=count["n"] + 1), ()),
        "delay": (lambda: line[0], lambda: line.append(1), ()),
        "args": (lambda own: own["on"], lambda own: own.update(on=True), ({"on": False},)),
    }


@pytest.mark.parametrize("store", with_stores())
def test_a_latch_is_refused_among_any_number_of_paths_and_is_left_as_it_was(store):
    read, write, args = with_stores()[store]
    with pytest.raises(ScenarioError, match="memory"):
        from_function(among_many_paths(read, write), (0, 1), [1.0] * 3, args=args)
    assert not read(*args)


def test_an_event_that_starts_past_zero_waits_for_its_crossing_without_a_warning():
    def rising(t, y):
        return y[0]

    rising.terminal, rising.direction = True, 1
    swing = stickslip.from_function(lambda t, y: [y[1], -y[0]], (0, 20), [1, 0], events=rising)
    end = stickslip.simulate(swing).summary()
    assert end["t"] == pytest.approx(1.5 * np.pi)
    assert not end["warnings"]


@pytest.mark.parametrize("number", [numbers.Real, numbers.Number])
def test_time_is_a_number_to_a_function_that_asks(number):
    def hammer(t, y):
        return [500.0 if isinstance(t, number) and 1 < t < 1.002 else 0]

    end = stickslip.simulate(stickslip.from_function(hammer, (0, 3), [0])).summary()
    assert end["state"]["y0"] == pytest.approx(1)


def test_a_latch_that_an_event_sets_is_refused():
    relay = Relay()

    def event(t, y):
        relay.fuse(t, y)
        return y[0]

    with pytest.raises(ScenarioError, match="memory"):
        from_function(lambda t, y: [1 + relay.on], (0, 1), [1.0], events=event)


def test_counters_and_logs_are_no_memory():
    calls, log = 0, []

    def logged(t, y):
        nonlocal calls
        calls += 1
        log.append(y[0])
        return -y

    assert from_function(logged, (0, 1), [1.0]).to_scipy().fun(0, [2.0]) == [-2]
    assert (calls, log) == (0, [])


def forgiving(t, y):
    try:
        return [round(y[0], 1) if y[0] > 50 else 0.0]
    except Exception:
        return [0.0]


def clamping(t, y):
    y[0] = max(y[0], 0)
    return [-1.0]


@pytest.mark.parametrize(
    ("fun", "cause"),
    [
        (clamping, "assigns to y"),
        (forgiving, "it rounds"),
        (lambda t, y: (y > 20) * (y < 40) + (y > 30) * (y < 50), r"True \+ True"),
        (lambda t, y: [(y[0] > 20) + (y[0] > 30)], r"True \+ True"),
        (lambda t, y: (y > 20) + (y > 30), r"True \+ True"),
        (lambda t, y: np.array([max(y[0] - 20, 0)], dtype=int), "converts t, y or args to int"),
        (lambda t, y: np.interp(y, [40, 30, 20], [0, 1, 0]), "must rise"),
    ],
)
def test_what_numpy_does_otherwise_than_a_formula_is_refused_far_from_the_start_too(fun, cause):
    with pytest.raises(ScenarioError, match=cause):
        from_function(fun, (0, 1), [1.0])


def test_truths_are_counted_by_sum():
    counting = from_function(lambda t, y: [np.sum(y > 20), sum(y > 20)], (0, 1), [1.0, 1.0])
    assert counting.to_scipy().fun(0, [30, 30]).tolist() == [2, 2]


@pytest.mark.parametrize(
    "event",
    [
        lambda t, y: 1 if y[0] > 0 else 0,
        lambda t, y: 1 - (y[0] < 0),
        lambda t, y: t * max(y[0], 0),
    ],
)
def test_an_event_that_stays_at_zero_is_refused(event):
    with pytest.raises(ScenarioError, match="change of sign"):
        from_function(lambda t, y: [-1], (0, 2), [1.0], events=event)
    passing = from_function(lambda t, y: [-1], (0, 2), [1.0], events=lambda *a: event(*a) - 0.1)
    assert len(passing.to_scipy().events) == 1


def test_truths_become_numbers_by_int_and_astype():
    def steps(t, y):
        return (y > 1).astype(float) + (y > 2).astype(float) + [0, 4][int(y[0] > 3)]

    fun = from_function(steps, (0, 1), [0.0]).to_scipy().fun
    assert [fun(0, [y])[0] for y in (0.5, 1.5, 2.5, 3.5)] == [0, 1, 2, 6]


def test_an_interpolator_that_goes_on_at_one_end_warns_only_at_the_other():
    held = interp1d([0, 1, 2], [1, 2, 4], "previous", fill_value="extrapolate")
    cut = interp1d([0, 1, 2], [1, 2, 4], "previous", bounds_error=False, fill_value=(np.nan, 0))
    run = stickslip.simulate(from_function(lambda t, y: [held(t), cut(t)], (0, 3), [0, 0]))
    assert list(run.summary()["state"].values()) == pytest.approx([7, 3])
    assert not run.summary()["warnings"]
    run = stickslip.simulate(from_function(lambda t, y: [held(t)], (-1, 1), [0]))
    assert "beyond" in str(run.summary()["warnings"])
