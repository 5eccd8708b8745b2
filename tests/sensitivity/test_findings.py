"""Every sentence of a sensitivity report, held to the stored data and to new runs."""

from pathlib import Path

import numpy as np
import pytest

import stickslip as ss
from stickslip.views.sensitivity import folded

STORED = Path(__file__).parents[1] / "storage/format-1"
BLOCK = {
    "t_end": 20.0,
    "coordinates": ["x"],
    "lagrangian": "x_dot^2/2 - 2*x^2",
    "parameters": {"mu": 0.2},
    "contacts": {
        "belt": {"load": 9.81, "slip": "x_dot - 0.5", "friction": "mu", "static_friction": 0.4}
    },
}


def peak(mu, static):
    return mu * 9.81 / 4 + np.hypot((static - mu) * 9.81 / 4, 0.25)


def rattle(seed):
    """A damped oscillator against a wall, with random values."""
    k, c, e, end = np.random.default_rng(seed).uniform([1, 0.05, 0.5, 4], [9, 0.5, 0.95, 12])
    wall = ss.Transition("wall", "x + 0.2", -1, reset={"v": "-e*v"})
    flow, values = {"x": "v", "v": "-k*x - c*v"}, {"k": k, "c": c, "e": e}
    return ss.from_equations(
        flow, {"x": 1, "v": 0}, parameters=values, transitions=[wall], t_end=end
    )


def lorenz(end):
    flow = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8/3*z"}
    return ss.from_equations(flow, {"x": 1, "y": 1, "z": 1}, parameters={"r": 28}, t_end=end)


@pytest.mark.parametrize("seed", range(4))
def test_each_claim_of_a_random_study_is_true(seed, grounded):
    scenario, outputs = rattle(seed), ["x", "v", "size=rms(x)"][: 2 + (seed == 0)]
    study = ss.sensitivity(scenario, outputs=outputs)
    found, names = grounded(study), [text.partition("=")[0] for text in outputs]

    def runs(name, values):
        return ss.sweep(scenario, {name: values}, outputs=outputs, workers=1)["runs"]

    effects = abs(study["gradient"] * study["nominal"]).sel(output=names)
    mean = (100 * effects / effects.sum("parameter")).mean("output").to_series()
    order = [
        (own.facts["name"], own.facts["share"].value) for own in found["ranking"][0].facts["order"]
    ]
    assert dict(order) == pytest.approx(mean.to_dict())
    assert [name for name, _ in order] == [*mean.sort_values(ascending=False).index]

    assert [own.facts["output"] for own in found["derivative"]] == names
    for facts in (own.facts for own in found["derivative"]):
        name, output, at = facts["name"], facts["output"], facts["nominal"].value
        assert name == effects.sel(output=output).idxmax()
        inside = np.linspace(facts["below"].value, facts["above"].value, 12)
        assert inside[0] < at < inside[-1]
        change = runs(name, inside)[output].values - facts["value"].value
        assert change == pytest.approx(facts["slope"].value * (inside - at), rel=0.101)
        if "effect" in facts:
            change = runs(name, [1.01 * at])[output].item() - facts["value"].value
            assert abs(change) == pytest.approx(facts["effect"].value, rel=0.101)
            assert facts["moves"] == ("raises" if change > 0 else "lowers")

    for facts in (own.facts for own in found["sequence"]):
        inside = np.linspace(facts["below"].value, facts["above"].value, 9)
        assert set(runs(facts["name"], inside)["event_count"].values) == {
            study["events"].sizes["event"]
        }


def test_a_tie_has_no_winner_and_a_smooth_run_no_sequence_of_events(grounded):
    flow, values = {"y": "a*b", "z": "a*b^2"}, {"a": 3, "b": 7}
    found = grounded(
        ss.sensitivity(ss.from_equations(flow, {"y": 0, "z": 0}, parameters=values, t_end=1))
    )
    assert found["leaders"][0].endswith("that of b and a equally on y; of b on z.")
    assert "sequence" not in found


def test_a_derivative_that_is_zero_but_for_rounding_is_not_ranked(grounded):
    """The amplitude of a spring that starts at rest does not depend on its stiffness."""
    flow, values = {"x": "v", "v": "-k*x/m"}, {"k": 1, "m": 1}
    spring = ss.from_equations(flow, {"x": 1, "v": 0}, parameters=values, t_end=8)
    study = ss.sensitivity(spring, outputs="top=max(x)", after=1, ranges=False)
    assert not any("order" in own.facts for own in grounded(study).get("ranking", ()))


def test_the_linear_range_of_a_square():
    """With y = a^2 the true change is 1 + d/(2a) times the predicted, so d may be a/5."""
    study = ss.sensitivity(
        ss.from_equations({"y": "a^2", "z": "a"}, {"y": 0, "z": 0}, parameters={"a": 3}, t_end=1)
    )
    reach = abs(study["linear_range"].sel(output="y") - 3).values.ravel()
    assert ((reach > 0.6 / 1.1) & (reach <= 0.6)).all()
    assert study["linear_range"].sel(output=["z", "t"]).values.tolist() == [[[0, 6]]] * 2


def test_static_friction_given_as_a_number_is_studied_too(tmp_path, grounded):
    block = ss.load(BLOCK)
    study = ss.sensitivity(
        block, outputs="top=max(x)", after=5, ranges=False, out=tmp_path / "s.h5"
    )
    slopes = [
        peak(0.2 + 1e-6, 0.4) - peak(0.2 - 1e-6, 0.4),
        peak(0.2, 0.4 + 1e-6) - peak(0.2, 0.4 - 1e-6),
    ]
    assert study["gradient"].sel(output="top").to_series().to_dict() == pytest.approx(
        {"mu": slopes[0] / 2e-6, "belt_static_friction": slopes[1] / 2e-6}
    )
    assert grounded(study)["ranking"][0].facts["order"][0].facts["name"].startswith("belt_static")
    assert ss.rerun(tmp_path / "s.h5").identical


def test_a_sampled_study_takes_measures_and_any_distribution(grounded):
    vary = {"mu": "loguniform:0.18:0.25", "belt_static_friction": "lognormal:0.4:0.05"}
    options = {"vary": vary, "outputs": "top=max(x)", "samples": 32, "workers": 1}
    study = ss.sensitivity(ss.load(BLOCK), method="uncertainty", **options)
    runs, found = study["runs"], grounded(study)
    assert runs["top"].values == pytest.approx(
        peak(runs["mu"], runs["belt_static_friction"]).values
    )
    facts = found["spread"][0].facts
    inside = (facts["low"].value <= runs["top"]) & (runs["top"] <= facts["high"].value)
    assert abs(inside.sum() - 32 * facts["share"].value / 100) <= 1
    assert "mu log-uniformly from 0.18 to 0.25" in found["sampling"][0]


@pytest.mark.parametrize(("method", "index"), [("sobol", "total"), ("morris", "mu_star")])
def test_an_index_is_the_largest_and_names_its_rivals(method, index, grounded):
    study = ss.sensitivity(rattle(1), method=method, samples=8, workers=1)
    for finding in grounded(study)["index"]:
        own = study.to_dataset().sel(output=finding.facts["output"])
        assert finding.facts["name"] == own[index].idxmax()
        low = finding.facts["index"].value - finding.facts["margin"].value
        assert ("overlaps" in finding) == ((own[index] + own[f"{index}_interval"] >= low).sum() > 1)


def test_a_large_derivative_exists(grounded):
    study = ss.sensitivity(lorenz(30))
    x = ss.simulate_many(lorenz(30), {"r": [28 - 2**-29, 28 + 2**-29]}, solver="event").x.values
    slope = (x[1] - x[0]) * 2**28
    assert study["gradient"].sel(output="x").item() == pytest.approx(slope, rel=1e-3)
    assert abs(slope) > 1e6
    assert not study.attrs["warnings"]
    facts = grounded(study)["derivative"][0].facts
    assert 28 - 1e-6 < facts["below"].value < 28 < facts["above"].value < 28 + 1e-6
    assert str(facts["below"]) != "28" != str(facts["above"])
    batch = ss.simulate_many(lorenz(30), {"r": [28]}, wrt="r", solver="event")
    assert batch["gradient"].sel(output="x").item() == pytest.approx(slope, rel=1e-3)


def test_a_derivative_that_errors_have_swamped_warns():
    with pytest.warns(ss.StickslipWarning, match="not to be trusted"):
        ss.sensitivity(lorenz(60), ranges=False)


def test_no_derivative_is_not_no_response(grounded):
    scenario = ss.from_equations({"x": "a + b"}, {"x": 0}, parameters={"a": 1, "b": 0}, t_end=1)
    found = grounded(ss.sensitivity(scenario, "a", outputs="abs(x - 1)"))
    assert found.keys() == {"missing", "scope"}
    found = grounded(ss.sensitivity(scenario, "b"))
    assert found["derivative"][0].facts["slope"].value == 1
    assert "ranking" not in found
    assert "is zero" in grounded(ss.sensitivity(scenario, "b", outputs="a"))["ranking"][0]


def test_progress_is_reported_for_each_parameter():
    told = []
    ss.sensitivity(rattle(0), ranges=False, progress=lambda *both: told.append(both))
    assert told == [(done, 3) for done in range(4)]


@pytest.mark.parametrize("name", ["sensitivity", "sobol", "morris"])
def test_the_findings_of_stored_studies_are_grounded(name, grounded):
    assert grounded(ss.open_study(STORED / f"{name}.h5"))


def test_a_cycle_of_events_is_written_once():
    assert folded("go, a, b, a, b, a, b, a") == "go, 3 x (a, b), a"
    assert folded("hit(a, b), 2 x c, hit(a, b), 2 x c") == "2 x (hit(a, b), 2 x c)"
    assert folded("ab, c, b, c") == "ab, c, b, c"


def test_equal_peaks_spoil_only_their_own_derivative():
    flow = {"x": "v", "v": "-x - c*v"}
    swing = ss.from_equations(flow, {"x": 1, "v": 0}, parameters={"c": 0.0}, t_end=12)
    study = ss.sensitivity(swing, outputs=["max(v)", "mean(v)"], ranges=False)
    assert "max(v)" in study["note"].item()
    assert np.isnan(study["gradient"].sel(output="max(v)"))
    slope = (np.sin(12) - 12 * np.cos(12)) / 2
    assert study["gradient"].sel(output="mean(v)").item() == pytest.approx(slope / 12, rel=1e-11)


def test_a_peak_that_a_parameter_does_not_reach_has_the_derivative_zero():
    study = ss.sensitivity(ss.load("draw"), "mu_cushion", outputs="min(white.x)", ranges=False)
    assert study["gradient"][0].item() == pytest.approx(0, abs=1e-12)


def spring(**options):
    flow, zero = {"x": "v", "v": "-k*x"}, ss.Transition("zero", "x", 0)
    return ss.from_equations(
        flow, {"x": 1, "v": 0}, parameters={"k": 1, "u": 2}, transitions=[zero], **options
    )


@pytest.mark.parametrize("solver", ["event", "rk45"])
@pytest.mark.parametrize(
    "output",
    [
        "x^2 + v^2/k",
        "max(x^2 + v^2/k) - 1",
        "100*(k*x^2 + v^2 - k)/k",
        "rms(x^2 + v^2/k - 1)",
        "integral(abs(x^2 + v^2/k - 1))",
    ],
)
def test_the_solvers_error_in_a_conserved_result_is_no_effect(output, solver):
    study = ss.sensitivity(spring(t_end=1.6), outputs=[output], solver=solver, ranges=False)
    (only,) = ss.findings(study)
    assert only.startswith("Every derivative by k and u is zero")


def test_an_event_that_never_happens_has_no_time():
    study = ss.sensitivity(spring(t_end=1), outputs=["first(zero)"], ranges=False)
    assert ss.findings(study) == ["This run gives no value, and so no derivative, for first(zero)."]


def test_times_may_lie_in_a_run_that_goes_backwards():
    study = ss.sensitivity(spring(t_end=-1), "k", times=[-0.5], ranges=False)
    assert study["gradient"].sel(output="x@-0.5").item() == pytest.approx(-np.sin(0.5) / 4)


def test_a_spread_that_is_the_solvers_error_is_not_ranked():
    loose = spring(t_end=1.6).with_settings(solver="rk45", rtol=1e-5)
    study = ss.sensitivity(loose, method="sobol", outputs=["x^2 + v^2/k"], samples=8, workers=1)
    assert ss.findings(study)[0].endswith("in these runs, beyond the solver's error.")


def test_a_state_that_ends_at_zero_has_no_corner():
    wave = ss.from_equations({"x": "a*cos(t)"}, {"x": 0}, parameters={"a": 2}, t_end=2 * np.pi)
    assert ss.sensitivity(wave, outputs=["mean(x)"], ranges=False)["note"].item() == ""


def regrowing(k):
    """The deviation from 1 shrinks by exp(-2k), and grows back to 1 whatever k is."""
    return ss.from_equations({"y": "k*(t - 2)*(y - 1)"}, {"y": 2}, parameters={"k": k}, t_end=4)


def test_the_scatter_of_rounding_is_no_corner():
    study = ss.sensitivity(regrowing(10), ranges=False)
    assert study["note"].item() == ""
    assert study["gradient"].sel(output="y").item() == pytest.approx(0, abs=1e-5)


def test_a_deviation_that_has_rounded_away_is_no_corner():
    with pytest.warns(ss.StickslipWarning, match="not to be trusted"):
        study = ss.sensitivity(regrowing(30), ranges=False)
    assert "do not confirm the derivative of y" in study["note"].item()
    assert "corner" not in study["note"].item()
    slope = study["gradient"].sel(output="y").item()
    assert np.isnan(slope) or slope == pytest.approx(0, abs=1e-5)  # withheld, or the true one


def test_a_result_that_lacks_values_is_not_said_to_be_constant(grounded):
    """The time 1/a varies, but the slower runs end before it."""
    mark = ss.Transition("mark", "x - 1", 1)
    line = ss.from_equations({"x": "a"}, {"x": 0}, parameters={"a": 1}, transitions=[mark], t_end=1)
    found = grounded(
        ss.sensitivity(line, method="sobol", outputs="first(mark)", samples=8, workers=1)
    )
    assert found["ranking"][0].startswith("No result that has a value in all runs varies with a")
    assert found["missing"][0].facts["results"] == "first(mark)"


def test_a_report_gives_the_units_of_parameters_and_of_the_derivatives_of_times():
    html = ss.report(ss.sensitivity(ss.load("belt"), ["k", "mu"], outputs="max(x)")).html
    for text in ("by k (s per N/m)", "by mu (s)", "k = 50.0 N/m", "speed = 0.2 m/s", "at t = 3 s"):
        assert text in html


@pytest.mark.parametrize("options", [{"ranges": False}, {"method": "morris", "workers": 1}])
def test_a_result_that_does_not_respond_is_said_not_to(options, grounded):
    flow, start = {"y": "a", "z": "1 - a"}, {"y": 0, "z": 0}
    pair = ss.from_equations(flow, start, parameters={"a": 0.3}, t_end=1)
    found = grounded(ss.sensitivity(pair, outputs=["y", "sum=y + z"], **options))
    assert found["idle"][0].facts["results"] == "sum"


def test_a_study_whose_sentences_have_no_unit_of_time_repeats(tmp_path):
    study = ss.sensitivity(ss.load("braking-car"))
    worded = study["change"].to_numpy()
    assert "t = 12 s no" in worded[0, 0]
    worded[0, 0] = worded[0, 0].replace("12 s", "12")
    ss.save_study(study, tmp_path / "older.h5")
    assert "12 s" not in ss.open_study(tmp_path / "older.h5")["change"].to_numpy()[0, 0]
    assert ss.rerun(tmp_path / "older.h5").differences == ()


def test_zero_derivatives_are_claimed_only_for_the_outputs_that_have_them():
    study = ss.sensitivity(spring(t_end=1.6), outputs="E=x^2 + v^2/k", ranges=False)
    assert study["gradient"].sel(output="x", parameter="k") == pytest.approx(-0.8 * np.sin(1.6))
    assert ss.findings(study)[0].startswith("Every derivative by k and u is zero for E")


@pytest.mark.parametrize("method", ["sobol", "morris"])
def test_a_parameter_that_cancels_is_not_among_those_that_matter(method):
    """A block slides as far whatever its mass, which changes only the rounding."""
    flow, values = {"x": "v", "v": "-(mu*9.81*m + m*v)/m"}, {"m": 2, "u": 5, "mu": 0.3}
    block = ss.from_equations(flow, {"x": 0, "v": "u"}, parameters=values, t_end=0.7)
    study = ss.sensitivity(block, method=method, outputs="x", samples=32, workers=1)
    assert [own.facts["name"] for own in ss.findings(study)[0].facts["order"]] == ["u", "mu"]


def test_an_effect_too_small_to_rank_is_given_and_not_blamed_on_the_solver(grounded):
    warming = ss.from_equations({"T": "q"}, {"T": 293}, parameters={"q": 2e-8}, t_end=1)
    study = ss.sensitivity(warming, outputs="rise=T - 293", ranges=False)
    assert grounded(study)["ranking"][0].endswith("|p dy/dp|, is 2e-8 in rise.")


def test_runs_that_fail_are_no_sequence_of_events(grounded):
    """There are no events, and y blows up before the end wherever a is above 1."""
    growth = ss.from_equations({"y": "a*y^2"}, {"y": 1}, parameters={"a": 0.95}, t_end=1)
    with pytest.warns(ss.StickslipWarning, match="not finite"):
        study = ss.sensitivity(growth, method="uncertainty", samples=16, seed=1, workers=1)
    found = grounded(study)
    assert "dropped" in found
    assert "sequences" not in found


def test_events_that_accumulate_have_no_count():
    ball = ss.load("bouncing-ball").with_settings(solver="event")
    with pytest.warns(ss.StickslipWarning, match="accumulate, so count.bounce. has no finite"):
        study = ss.sweep(ball, {"e": [0.1, 0.5, 0.99]}, outputs="n=count(bounce)", workers=1)
    assert np.isnan(study["runs"]["n"].values).tolist() == [True, True, False]
    with pytest.warns(ss.StickslipWarning, match="accumulate"):
        ss.sensitivity(ball.with_values({"e": 0.1}), "e", outputs="count(bounce)", ranges=False)


def test_a_count_that_a_contact_cuts_short_says_so():
    tables = {"t_end": 2, "coordinates": ["y"], "lagrangian": "y_dot^2/2 - 9.81*y"}
    tables |= {"parameters": {"e": 0.5}, "initial": {"state": {"y": 1}}}
    ball = ss.load({**tables, "contacts": {"floor": {"gap": "y", "restitution": "e"}}})
    with pytest.warns(ss.StickslipWarning, match="settle_speed"):
        study = ss.sweep(ball, {"e": [0, 0.1, 0.5, 0.9]}, outputs="count(floor_hit)", workers=1)
    assert (study["runs"]["warning"].values != "").tolist() == [False, True, True, False]


def test_a_result_that_few_runs_change_is_not_said_to_be_constant():
    flow, values = {"y": "1 if a > 1.08 else 0"}, {"a": 1, "b": 1}
    rare = ss.from_equations(flow, {"y": 0}, parameters=values, t_end=1)
    study = ss.sensitivity(rare, method="sobol", outputs="y", samples=16, workers=1)
    study["total"] = 0 * study["total"]  # as when no sample's first run differs from its others
    assert ss.findings(study)[0] == "These runs resolve no single parameter's effect on y."


def test_a_ranking_says_that_it_lacks_the_effect_of_a_corner(grounded):
    line = ss.from_equations({"y": "a"}, {"y": 0}, parameters={"a": 1, "b": 1}, t_end=1)
    study = ss.sensitivity(line, outputs="100*abs(b - 1) + y", ranges=False)
    assert grounded(study)["ranking"][0].endswith("the effects that have no derivative.")


def test_a_distribution_is_said_to_be_cut_and_a_partly_missing_result_has_a_spread():
    tables = {"t_end": 1, "parameters": {"mu": {"value": 0.1, "low": 0}}}
    tables |= {"initial": {"state": {"y": 0}}, "modes": {"a": {"flow": {"y": "mu"}}}}
    given = {"vary": {"mu": "normal:0.1:0.2"}, "outputs": ["r=sqrt(y - 0.1)"], "samples": 64}
    study = ss.sensitivity(ss.load(tables), method="uncertainty", workers=1, **given)
    _, rest, *others = ss.findings(study)
    assert any("deviation 0.2 (cut off below 0)" in text for text in others)
    drawn = study["runs"]["mu"].to_numpy()
    expected = np.quantile(np.sqrt(drawn[drawn > 0.1] - 0.1), [0.025, 0.975])
    assert [number.value for number in rest.numbers[1:]] == pytest.approx(expected)
