import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.experiments import catalogue
from stickslip.experiments.loading import MAX_FILE_BYTES

BALL = "[balls.white]\nposition = [1.0, 0.7]\nvelocity = [1.0, 0.0]\n"
SHOT = 'model = "carom"\n{}\n' + BALL


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, changes=None):
        (tmp_path / "shot.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return stickslip.load("shot.toml", changes)

    return load


def test_every_built_in_file_is_described():
    files = catalogue.entries() | catalogue.presets()
    assert "three-cushion" in files
    assert all(catalogue.description(path) for path in files.values())


def test_notepads_file_is_the_same_scenario(load):
    text = SHOT.format("# café\n[parameters]\nmu_roll = 0.02")
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")).source == load(text).source


def test_the_scenario_overrides_its_preset_and_changes_override_both(load, tmp_path):
    (tmp_path / "club.toml").write_text("[parameters]\nmu_roll = 0.02\ne_ball = 0.9\ng = 9.0\n")
    text = SHOT.format('preset = "club.toml"\n[parameters]\ne_ball = 0.8\ng = 8.0')
    scenario = load(text, {"g": 7})
    assert [scenario.parameters[name] for name in ("mu_roll", "e_ball", "g")] == [0.02, 0.8, 7]
    assert "preset" not in scenario.source
    assert scenario.source["parameters"]["mu_roll"] == 0.02


def test_an_empty_preset_is_refused(load, tmp_path):
    (tmp_path / "club.toml").write_text("")
    with pytest.raises(ScenarioError, match="the file is empty"):
        load(SHOT.format('preset = "club.toml"'))


def test_a_preset_is_found_beside_its_scenario(tmp_path):
    (tmp_path / "club.toml").write_text("[parameters]\nmu_roll = 0.02\n")
    (tmp_path / "shot.toml").write_text(SHOT.format('preset = "club.toml"'))
    assert stickslip.load(tmp_path / "shot.toml").parameters["mu_roll"] == 0.02


def test_a_file_saved_by_notepad_and_a_count_written_as_a_power(load):
    text = SHOT.format("[solver]\nmax_steps = 1e7").replace("\n", "\r\n")
    assert load(text.encode("utf-8-sig")).settings.max_steps == 10_000_000


def test_changes_reach_any_key(load):
    changes = {"t_end": 2, "solver.events": "step-end", "laws.cushion": "mirror", "white.vx": 3}
    scenario = load(SHOT.format('[solver]\nname = "euler"'), changes)
    assert (scenario.t_end, scenario.values["white.vx"]) == (2, 3)
    assert (scenario.settings.solver, scenario.settings.events) == ("euler", "step-end")
    assert scenario.source["laws"] == {"cushion": "mirror"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (SHOT.format("[parameters]\nmu_rol = 1"), "parameters.mu_rol .* Did you mean mu_roll"),
        (SHOT.format("[parameters]\ne_ball = 1.5"), "parameters.e_ball is 1.5; .* at most 1"),
        (SHOT.format("[parameters]\ng = nan"), "parameters.g is nan"),
        (SHOT.format("[parameters]\ng = true"), "parameters.g is true; give a number"),
        (SHOT.format('[parameters]\ng = "9,81"'), "parameters.g is '9,81'; give a number"),
        (SHOT.format("[parameters]\ng = " + "9" * 400), "parameters.g is 999"),
        (SHOT.format("[parameter]\ng = 9"), "parameter is not .* Did you mean parameters"),
        (SHOT.format("tend = 9"), "tend is not .* Did you mean t_end"),
        (SHOT.format("t_end = -1"), "t_end is -1"),
        (SHOT.format("t_end = inf"), "t_end is inf; give a finite number"),
        (SHOT.format("[solver]\nrtoll = 1e-3"), "solver.rtoll .* Did you mean rtol"),
        (SHOT.format("[solver]\nstep = 0"), "solver.step is 0"),
        (SHOT.format('solver = "rk45"'), "solver: .* set solver.name to 'rk45'"),
        (SHOT.format('preset = "nowhere"'), "nowhere: there is no such file or built-in preset"),
        (SHOT.format('preset = "shot.toml"'), "preset shot.toml: .* no place in a preset"),
        (SHOT.format("").replace("[1.0, 0.7]", '[1.0, "a"]'), r"balls.white.position\[1\] is 'a'"),
        ('model = "Carom"\n' + BALL, "model cannot be 'Carom'. Did you mean carom"),
        (SHOT.format("") + "t_end = 1", "balls.white.t_end .* move t_end above"),
        ('model = "draw"\n' + BALL, "model cannot be 'draw'. .* stickslip new draw"),
        (BALL, "there is no model"),
        ("", "there is no model"),
        ("model = carom", r"this is not valid TOML: .*line 1"),
        ("a = " + "[" * 5000, "its tables or lists are nested too deeply"),
        (SHOT.encode("utf-16"), "this is not UTF-8"),
        (b"#" * (MAX_FILE_BYTES + 1), "the file is over"),
    ],
    ids=lambda value: ascii(value[:45]),
)
def test_bad_input_gets_one_line_with_place_and_cause(load, text, complaint):
    with pytest.raises(ScenarioError, match=f"^shot.toml: {complaint}[^\n]*$"):
        load(text)


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(ScenarioError, match=r"no such file .* Did you mean three-cushion"):
        stickslip.load("three_cushion")


@pytest.mark.parametrize(
    "name",
    ["simulate", "compare", "converge", "sensitivity", "aim", "simulate_many", "sweep", "fit"],
)
def test_a_name_in_place_of_a_scenario_is_told_the_cure(name):
    more = [{}] if name in ("simulate_many", "sweep", "fit") else []
    with pytest.raises(stickslip.ScenarioError, match=r"make one with stickslip\.load"):
        getattr(stickslip, name)("pendulum", *more)


def test_a_scenario_shows_itself_in_a_line():
    assert repr(stickslip.load("three-cushion")) == (
        "<Scenario three-cushion: model carom, 27 states, t from 0 to rest, with rk45>"
    )


def test_a_presets_unused_parameters_are_no_error(load):
    text = SHOT.format('preset = "match-2022"\n[laws]\ncushion = "mirror"')
    scenario = load(text)
    assert scenario.parameters["mu_dent"] == 0.7933
    assert not {"mu_tip", "e_along"} & {*scenario.parameters, *scenario.source["parameters"]}
    assert load(text, {"laws.cushion": "gripping"}).parameters["e_along"] == 0.2573


def test_a_misspelt_parameter_of_a_preset_and_an_unused_one_of_a_scenario_are(load, tmp_path):
    (tmp_path / "mine.toml").write_text("[parameters]\nmu_rol = 0.02")
    with pytest.raises(ScenarioError, match="Did you mean mu_roll"):
        load(SHOT.format('preset = "mine.toml"'))
    with pytest.raises(ScenarioError, match="mu_tip is not a parameter"):
        load(SHOT.format('preset = "match-2022"\n[parameters]\nmu_tip = 1'))


def test_a_dict_is_a_scenario(tmp_path):
    tables = {"t_end": np.float32(2), "initial": {"state": {"x": np.int64(1)}}, "t_start": None}
    scenario = stickslip.load({**tables, "modes": {"m": {"flow": {"x": "-x"}}}}, {"x": 3})
    stickslip.simulate(scenario).save(tmp_path / "a.h5")
    assert stickslip.rerun(tmp_path / "a.h5").result.summary()["state"]["x"] == pytest.approx(
        3 * np.exp(-2)
    )
    with pytest.raises(ScenarioError, match=r"scenario\.modes\.m is <built-in"):
        stickslip.load({**tables, "modes": {"m": abs}})
