import re

import sympy

import stickslip
from stickslip.core.description import describe
from stickslip.core.expressions import parse


def test_a_long_flow_with_its_shared_parts_put_back_is_the_flow():
    x, c1 = sympy.symbols("x c1", real=True)
    rate = x
    for k in range(1, 7):
        rate = sympy.sin(rate) + k * c1 * sympy.cos(rate)
    model = stickslip.from_equations({x: rate}, {x: 0}, parameters={c1: 1}, t_end=1).model
    text = describe(model)
    assert len(text) < len(str(rate)) / 2

    values = {"x": sympy.Float(0.3), "c1": sympy.Float(0.7)}
    for name, part in re.findall(r"^ +(c\d+) = (.*)$", text, re.MULTILINE):
        assert name not in values
        values[name] = parse(part, values)
    printed = parse(re.search("x' = (.*)", text)[1], values)
    assert abs(printed - rate.subs({x: 0.3, c1: 0.7})) < 1e-12


def test_every_part_of_carom_is_described():
    model = stickslip.load("three-cushion", {"laws.cushion": "mathavan"}).model
    text = describe(model)
    for mode in model.kinds[0].modes:
        assert f"Mode {mode} of ball" in text
    assert text.count("\nContact ") == len(model.contacts)
    assert "Impact process" in text
