from math import pi

import pint
import pytest

from stickslip import ScenarioError
from stickslip.core.units import converted, magnitude


@pytest.mark.parametrize(
    ("unit", "wanted", "size"),
    [
        *((unit, "m", 1e-6) for unit in ("µm", "\N{GREEK SMALL LETTER MU}m", "um", "microns")),
        *((unit, "m/s^2", 0.01) for unit in ("cm/s^2", "cm/s²", "cm/s2", "cm s-2", "CM/SEC/SEC")),
        *((unit, "rad/s", pi / 30) for unit in ("rpm", "RPM", "rev/min")),
        *((unit, "N m", 1e3) for unit in ("kNm", "kN.m", "kN·m")),
        ("mph", "m/s", 0.44704),
        ("g", "m/s^2", 9.80665),
        ("m/s^2", "g", 1 / 9.80665),
        ("g", "kg", 1e-3),
        ("%", "1", 0.01),
        ("°C", "K", 274.15),
        ("rad", "deg", 180 / pi),
        ("counts of mine", "counts of mine", 1),
        ("MM", "", 1e-3),
        ("kN", "", 1e3),
        ("Hz", "", 1),
    ],
)
def test_units_as_people_write_them(unit, wanted, size):
    assert converted(1, unit, wanted, "convert") == pytest.approx(size, rel=1e-14)


@pytest.mark.parametrize(
    ("unit", "wanted"),
    [
        ("Hz", "rad/s"),
        ("rpm", "Hz"),
        ("deg", "1"),
        ("px", "m"),
        ("Mm", "m"),
        ("kg", "m"),
        ("g", ""),
        ("°C", ""),
        ("9**9**9**9", "m"),
        ("m)", "m"),
        ("1e-3 m", ""),
        ("m", "my own"),
    ],
)
def test_a_doubtful_unit_is_refused_by_name(unit, wanted):
    with pytest.raises(ScenarioError) as refusal:
        converted(1, unit, wanted, "convert")
    assert repr(unit) in str(refusal.value)


def test_quantities():
    units = pint.get_application_registry()
    assert magnitude("v", [36 * units.kph, 2], "m/s") == pytest.approx([10, 2])
    assert magnitude("mu", 20 * units.percent, "") == pytest.approx(0.2)
    with pytest.raises(ScenarioError, match="x: the unit 'millimeter'"):
        magnitude("x", 2 * units.mm, "")
