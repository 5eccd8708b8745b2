"""The unit in a heading is understood, or the user is told."""

import pytest

from stickslip import ScenarioError, StickslipWarning
from stickslip.experiments.curves import read_curves
from stickslip.storage.tracks import read_tracks


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "header",
    ["time_s,force_N", "t/s,x/m", "Zeit in s,Weg in m", "slip speed,Coefficient of friction"],
)
def test_headings_in_si_or_of_known_words_do_not_warn(read, header):
    assert read(f"{header}\n0,5\n1,2\n", 1, 2) == [[0, 1], [5, 2]]


@pytest.mark.parametrize("header", ["time_m,force", "time Std,force", "time,ground g"])
def test_headings_that_may_hide_another_unit_warn(read, header):
    with pytest.warns(StickslipWarning, match="found no unit"):
        read(f"{header}\n0,5\n1,2\n", 1, 2)


def test_a_heading_named_in_full_keeps_its_unit(read):
    text, names = "time (ms),Force (left),accel_g\n20,1,2\n", ("time (ms)", "Force (left)")
    assert read(text, *names, ("ms", "")) == [[20], [1]]
    assert read(text, names[0], "accel_g", ("s", "m/s^2")) == [[0.02], [19.6133]]
    assert read("t/ms,F_in\n20,1\n", "t/ms", "F_in", ("s", "")) == [[0.02], [1]]
    for table, columns in ((text, names), ("t_ms,F\n20,1\n", ("t_ms", "F"))):
        with pytest.raises(ScenarioError, match="the unit 'ms'"):
            read(table, *columns)


@pytest.mark.parametrize(
    ("unit", "wanted", "size"),
    [
        ("ms^-1", "m/s", 1),
        ("cms-2", "m/s^2", 0.01),
        ("ms⁻¹", "", 1),
        ("mg", "m/s^2", 0.00980665),
        ("mg", "kg", 1e-6),
        ("lb", "N", 4.4482216),
        ("mNm", "N*m", 0.001),
        ("Ncm", "N*m", 0.01),
        ("lb-ft", "N*m", 1.3558179),
        ("in-lbs", "N*m", 0.11298483),
    ],
)
def test_units_that_pint_alone_would_take_for_others(read, unit, wanted, size):
    assert read(f"time,force ({unit})\n0,1\n", units=("", wanted))[1] == [pytest.approx(size)]


@pytest.mark.parametrize(("unit", "wanted"), [("Grad", "rad"), ("dB", "1"), ("ton", "kg")])
def test_units_of_several_sizes_are_refused(read, unit, wanted):
    with pytest.raises(ScenarioError, match=unit):
        read(f"time,force ({unit})\n0,1\n", units=("", wanted))


def test_units_above_the_names_count_and_two_must_agree(read):
    assert read("ms,kN\ntime,force\n1,2\n", units=("s", "N")) == [[0.001], [2000]]
    with pytest.raises(ScenarioError, match="force has two units, N and kN"):
        read("time,force (N)\ns,kN\n1,2\n", units=("s", "N"))


@pytest.mark.parametrize(
    "header",
    [
        "t,F {kN}",
        "t,F (kN) raw",
        "t,F / kN",
        "t,F..kN.",
        "t,F_kN",
        "t,F_kilonewtons",
        "t,F-kN",
        "t,F <kN>",
        "Time (s)  Axial force (kN)",
    ],
)
def test_a_column_by_number_keeps_its_unit(read, header):
    assert read(f"{header}\n0,1\n", 1, 2, ("s", "N")) == [[0], [1000]]


@pytest.mark.parametrize(
    ("heading", "wanted", "size"),
    [
        ("T (C)", "K", 274.15),
        ("T (F)", "degC", -155 / 9),
        ("q (C)", "mC", 1000),
        ("T_degC", "K", 274.15),
        ("F_kip", "N", 4448.2216),
        ("F (KN)", "N", 1000),
        ("E_kJ", "J", 1000),
        ("v_mm_s", "m/s", 0.001),
        ("v_km_per_h", "m/s", 1 / 3.6),
    ],
)
def test_a_unit_is_converted_or_else_refused(read, heading, wanted, size):
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("", wanted))[1] == [pytest.approx(size)]
    with pytest.raises(ScenarioError, match="y_unit"):
        read(f"t,{heading}\n0,1\n", 1, 2)


@pytest.mark.parametrize(
    "heading",
    [
        "Gap (mm) [A]",
        "F [kN] (A)",
        "a (g) [1]",
        "gap_mm (N)",
        "rateDegPerS",
        "distMmRaw",
        "rpmMotor",
    ],
)
def test_a_unit_within_a_heading_is_not_passed_over(read, heading):
    with pytest.raises(ScenarioError, match="may be"):
        read(f"t,{heading}\n0,1\n", 1, 2)


@pytest.mark.parametrize("heading", ["Force at 5 mm (N)", "Force (A) [N]", "F_min (N)", "MinForce"])
def test_a_remark_in_a_heading_is_no_rival_to_its_unit(read, heading):
    assert read(f"t,{heading}\n0,1\n", 1, 2)[1] == [1]


@pytest.mark.parametrize(("heading", "wanted"), [("x_rod", "m"), ("T_F", "K"), ("t_d", "s")])
def test_a_suffix_that_may_be_a_unit_of_the_wanted_kind_is_refused(read, heading, wanted):
    with pytest.raises(ScenarioError, match="may be a unit or part of the name"):
        read(f"t,{heading}\n0,1\n", "t", heading, ("", wanted))
    assert read(f"t,{heading} ({wanted})\n0,1\n", "t", heading, ("", wanted))[1] == [1]


def test_t_after_a_mass_is_not_guessed(read):
    with pytest.raises(ScenarioError, match="tonnes or the time"):
        read("time,m (t)\n0,1\n1,2\n", y="m", units=("s", "kg"))


@pytest.mark.parametrize("heading", ["F/1000", "F 1e3 N", "F, \u043a\u041d"])
def test_a_factor_or_a_foreign_unit_in_a_heading_is_refused(read, heading):
    with pytest.raises(ScenarioError, match=r"has the factor|no unit that is understood"):
        read(f"t;{heading}\n0;1\n1;2\n", 1, 2, units=("s", "N"))


@pytest.mark.parametrize("heading", [r"F / $\mathrm{kN}$", "\u529bkN"])
def test_a_unit_in_tex_or_without_a_space_is_converted(read, heading):
    assert read(f"t,{heading}\n0,1\n1,2\n", 1, 2, units=("s", "N"))[1] == [1000, 2000]


@pytest.mark.filterwarnings("error")
def test_a_scenario_may_give_the_units_of_a_file(tmp_path):
    (path := tmp_path / "a.csv").write_text('Lengths in mm\nt (ms),x"\n0,1\n500,2\n')
    curve = {"file": path.name, "x": 1, "y": 2, "x_unit": "s", "y_unit": "m", "y_file_unit": "inch"}
    read = read_curves({"c": curve}, tmp_path)["c"]
    assert [*read.x, *read.y] == pytest.approx([0, 0.5, 0.0254, 0.0508])
    with pytest.raises(ScenarioError, match="x is in ms, but x_file_unit is s"):
        read_curves({"c": {**curve, "x_file_unit": "s"}}, tmp_path)


@pytest.mark.parametrize(
    ("heading", "wanted", "size"),
    [
        ("Minuten", "s", 60),
        ("x_cm (m)", "m", 1),
        ("time micro seconds", "s", 1e-6),
        ("a (m/s**2)", "m/s^2", 1),
        ("Zeit in Stunden", "s", 3600),
        ("x (millimètres)", "m", 0.001),
        *[(word, "m", 1) for word in ("lift", "drum", "STRAIN", "xrms")],
        ("ForceN", "N", 1),
    ],
)
def test_a_word_is_told_from_a_unit(read, heading, wanted, size):
    assert read(f"t,{heading}\n0,1\n", 1, 2, ("", wanted))[1] == [pytest.approx(size)]


def test_a_clock_that_cannot_be_in_seconds_needs_its_unit():
    ticks = [1_600_000_000_000, 1_600_000_000_500]
    with pytest.raises(ScenarioError, match="clock's unit"):
        read_tracks({"timestamp": ticks, "x": [1, 2]}, {"x": "m"})
    for times in ({"t (ms)": ticks}, {"t": [tick / 1000 for tick in ticks]}):
        (track,) = read_tracks({**times, "x": [1, 2]}, {"x": "m"})
        assert track.times[1] - track.times[0] == pytest.approx(0.5)


def test_in_before_a_unit_is_a_word(read):
    text = "t in min,x in mm\n0,1\n1,2\n"
    for columns in (("t", "x"), (1, 2)):
        assert read(text, *columns, ("s", "m")) == [[0, 60], [0.001, 0.002]]
    assert read("t in s,v_in_s\n0,1\n", "t", "v", ("s", "m/s")) == [[0], [pytest.approx(0.0254)]]


@pytest.mark.parametrize(
    "heading", ["1000*F", "1000 \u00d7 F", "1000F", "10^3 F", "10³F", "F·10³", "100·F", "F 10⁻³"]
)
def test_a_factor_is_refused_on_either_side_of_the_name(read, heading):
    with pytest.raises(ScenarioError, match="has the factor"):
        read(f"t (s),{heading} (N)\n0,1\n1,2\n", 1, 2, ("s", "N"))


@pytest.mark.parametrize("heading", ["F10", "Channel 10", "100 Hz force", "Run 1 · force"])
def test_a_number_in_a_name_is_no_factor(read, heading):
    assert read(f"t (s),{heading} (N)\n0,1\n1,2\n", 1, 2, ("s", "N"))[1] == [1, 2]


@pytest.mark.parametrize("heading", ["ForceLbs", "AccelG", "PressurePsi", "DistIn", "TorqueInLb"])
def test_a_unit_that_ends_a_heading_in_camel_case_is_refused(read, heading):
    with pytest.raises(ScenarioError, match="may be a unit or part of the name; set y_unit"):
        read(f"t,{heading}\n0,1\n", 1, 2)


@pytest.mark.parametrize("heading", ["forcelbs", "accelg", "Zoll", "g", "Counts"])
def test_a_heading_of_words_that_are_not_known_is_stated(read, heading):
    with pytest.warns(StickslipWarning, match=f"took '{heading}' as it is.*y_unit"):
        read(f"t,{heading}\n0,1\n", 1, 2)
