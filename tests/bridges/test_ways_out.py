"""to_scipy and latex, and what equations in Python may be made of."""

import mpmath
import numpy as np
import pint
import pytest
import sympy
from scipy.integrate import solve_ivp

import stickslip
from stickslip import Mode, ScenarioError, Transition, from_equations, load, simulate

t = sympy.Symbol("t")
BELT = {
    "t_end": 1,
    "coordinates": ["x"],
    "lagrangian": "m*x_dot^2/2 - k*x^2/2",
    "parameters": {"m": 1, "k": 4, "mu": 0.2},
    "contacts": {"belt": {"load": 9, "slip": "x_dot - 1", "friction": "mu"}},
}


def end_of(scenario, solver="event"):
    return list(simulate(scenario, solver=solver).summary()["state"].values())


def test_solve_ivp_can_go_from_mode_to_mode():
    floor = Transition("floor", "x", -1, "rise", reset={"v": "-v/2"}, condition="v < -1")
    modes = {"fall": Mode({"x": "v", "v": "-g"}, (floor,)), "rise": Mode({"x": "v"})}
    ball = from_equations(modes, {"x": "g/2", "v": 0}, parameters={"g": 9}, t_end=5)
    ball = ball.with_values({"g": 2, "t_end": 3})
    p = ball.to_scipy()
    fall = solve_ivp(p.fun, p.t_span, p.y0, events=p.events)
    after = p.resets[0](fall.t[-1], fall.y[:, -1])
    rise = solve_ivp(ball.to_scipy(p.targets[0]).fun, (fall.t[-1], p.t_span[1]), after)
    assert rise.y[:, -1] == pytest.approx([2, 1]) == end_of(ball)
    assert (p.names, p.events[0].__name__) == (["x", "v"], "floor")
    assert p.resets[0](0, [0, -0.5]).tolist() == [0, -0.5]
    with pytest.raises(ScenarioError, match="Did you mean rise"):
        ball.to_scipy("rose")
    with pytest.raises(ScenarioError, match="forces of contacts"):
        load(BELT).to_scipy()


def kinked():
    flow = {"x": "v + abs(x*v)^1.5 + (x % 0.4) + c(x)", "v": "sign(x + 9)*max(x, v) - erfc(v)"}
    return from_equations(flow, {"x": 0.1, "v": 0.3}, curves={"c": ([-9, 9], [1, 2])}, t_end=0.1)


def linkage():
    angles = [f"q{i}" for i in range(5)]
    kinetic = "+".join(f"{q}_dot^2 + cos({q} - q0)*{q}_dot*q0_dot/5 + cos({q})" for q in angles)
    start = {"state": {"q0": 1, "q1_dot": 2}}
    return load({"t_end": 0.1, "coordinates": angles, "lagrangian": kinetic, "initial": start})


@pytest.mark.parametrize("make", [kinked, linkage, lambda: load("traffic-jam", {"t_end": 0.1})])
def test_the_flow_and_its_jacobian(make):
    scenario = make()
    p = scenario.to_scipy()
    done = solve_ivp(p.fun, p.t_span, p.y0, "DOP853", rtol=1e-11, atol=1e-12).y[:, -1]
    assert done == pytest.approx(end_of(scenario), abs=1e-8)
    way = np.random.default_rng(0).normal(size=len(done)) * 1e-6
    change = (p.fun(0, done + way) - p.fun(0, done - way)) / 2
    assert p.jac(0, done) @ way == pytest.approx(change, abs=1e-12)


def test_latex_assembles_the_equation_of_motion():
    text = load(BELT).latex()
    assert r"m \ddot{x} = - F_{\text{belt}} - k x" in text
    assert r"s_{\text{belt}} = \dot{x} - 1" in text
    assert r"\left|{F_{\text{belt}}}\right| \leq" in text
    assert r"\mu = 0.2" in text


def test_names_stay_text_in_latex():
    name = r"a_b$%\input{x}"
    text = from_equations({name: 1, "q_1_dot": 2}, {name: 0, "q_1_dot": 0}, t_end=1).latex()
    assert r"\dot{\text{a\_b\$\%\textbackslash{}input\{x\}}} = 1" in text
    assert r"\ddot{q}_{1} = 2" in text
    assert r"\input" not in text


def test_equations_of_matrices():
    q = sympy.ImmutableMatrix([sympy.Function(name)(t) for name in "ab"])
    stiffness = sympy.Matrix([[2, -1], [-1, 2]])
    for equation in (sympy.Eq(q.diff(t, 2), -stiffness * q), [q.diff(t, 2) + stiffness * q]):
        scenario = from_equations(equation, {q: [1, -1], q.diff(t): np.zeros(2)}, t_end=1)
        assert end_of(scenario)[0] == pytest.approx(np.cos(3**0.5))
    scenario = from_equations({q: -stiffness * q}, {q: [1, 1]}, t_end=1)
    assert end_of(scenario) == pytest.approx([np.exp(-1)] * 2)
    with pytest.raises(ScenarioError, match="give both sides one shape"):
        from_equations(sympy.Eq(q.diff(t), 0), {q: [1, 1]}, t_end=1)


def test_quantities_are_converted():
    u = pint.get_application_registry()
    given = {"parameters": {"v": 36 * u.kph}, "t_end": 1 * u.minute}
    drive = from_equations({"x": "v"}, {"x": 50 * u.cm}, **given)
    assert end_of(drive) == pytest.approx([600.5])
    assert end_of(drive.with_values({"x": 1 * u.km, "t_end": 500 * u.ms})) == pytest.approx([1005])
    assert simulate(drive).at([100] * u.ms).x.values == pytest.approx([1.5])
    ends = stickslip.simulate_many(drive, {"v": [1, 2] * u("cm/s")}, solver="event")
    assert ends.x.values == pytest.approx([1.1, 1.7])
    with pytest.raises(ScenarioError, match="v: the unit 'kilogram' cannot be converted to m/s"):
        drive.with_values({"v": 1 * u.kg})
    with pytest.raises(ScenarioError, match="not in SI"):
        from_equations({"x": "v"}, {"x": 0}, units={"x": "mm"}, **given)


@pytest.mark.parametrize("solver", ["event", "dop853"])
def test_further_functions(solver):
    rates = {
        "sinc(t)": mpmath.sinc,
        "sinc(9*(t - 1))": lambda s: mpmath.sinc(9 * (s - 1)),
        "erfc(3*t - 2)": lambda s: mpmath.erfc(3 * s - 2),
        "1e12*erfc(7 - t)": lambda s: 1e12 * mpmath.erfc(7 - s),
        "1e20*(expm1(t/1e20) + log1p(t/1e20))": lambda s: 2 * s,
        "log1p(t)*expm1(t)": lambda s: mpmath.log1p(s) * mpmath.expm1(s),
        "log2(1 + t) + sech(t) + csch(t + 1)": lambda s: (
            mpmath.log(1 + s, 2) + mpmath.sech(s) + mpmath.csch(s + 1)
        ),
    }
    flow = {f"y{i}": rate for i, rate in enumerate(rates)}
    scenario = from_equations(flow, dict.fromkeys(flow, 0), t_end=2).with_settings(rtol=1e-12)
    right = [float(mpmath.quad(rate, [0, 1, 2])) for rate in rates.values()]
    assert end_of(scenario, solver) == pytest.approx(right, rel=1e-10)
    p = scenario.to_scipy()
    assert p.fun(1, p.y0) == pytest.approx([float(rate(1)) for rate in rates.values()])


def test_names_are_printed_whole():
    values = dict.fromkeys(("arm", "v_critical", "theta1", "k__2", "e"), 1)
    text = from_equations({"x": "e*exp(x)"}, {"x": 1}, parameters=values, t_end=1).latex()
    for part in (r"\mathit{arm}", r"v_{\mathit{critical}}", r"\theta_{1}", r"k\_\_2", r"e \exp"):
        assert part in text


@pytest.mark.parametrize("rate", ["abs(x)^1.5", "sinc(x)", "x*sqrt(x^2 + y^2)", "abs(y - 1)^1.5"])
def test_the_jacobian_has_its_limit_where_its_formula_is_0_over_0(rate):
    start = {"x": 0, "y": int("- 1" in rate)}
    p = from_equations({"x": rate, "y": "0"}, start, t_end=1).to_scipy()
    assert p.jac(0, p.y0) == pytest.approx(np.zeros((2, 2)), abs=1e-7)


def test_two_names_are_printed_apart():
    text = from_equations({"x": "k1 - k_1"}, {"x": 1}, parameters={"k1": 1, "k_1": 2}, t_end=1)
    assert r"\mathit{k1} - k_{1}" in text.latex()


def test_a_step_is_not_printed_as_an_angle():
    text = from_equations(
        {"theta": "Heaviside(theta) + (-theta) % 2"}, {"theta": 1}, t_end=1
    ).latex()
    assert r"\operatorname{H}\left(\theta\right)" in text
    assert r"\operatorname{mod}\left(- \theta, 2\right)" in text


def test_a_dot_is_printed_only_on_a_rate():
    def printed(flow, **parameters):
        return from_equations(flow, dict.fromkeys(flow, 1), parameters=parameters, t_end=1).latex()

    assert r"\ddot{x} = - x" in printed({"x": "x_dot", "x_dot": "-x"})
    text = printed({"x": "2*x_dot", "x_dot": "-x"})
    assert r"\dot{x} = 2 x_{\mathit{dot}}" in text
    assert r"\dot{x}_{\mathit{dot}} = - x" in text
    assert r"\dot{m} = - m_{\mathit{dot}}" in printed({"m": "-m_dot"}, m_dot=1)
    assert r"\dot{x} = \dot{q}" in printed({"x": "q_dot"}, q_dot=1)


def test_a_decimal_base_is_printed_in_brackets():
    text = from_equations({"x": "1.5*2.5^x + 2.5e-7^t"}, {"x": 1}, t_end=1).latex()
    assert r"1.5 \left(2.5\right)^{x}" in text
    assert r"\left(2.5 \cdot 10^{-7}\right)^{t}" in text
