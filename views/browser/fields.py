"""The fields of the table's form: how each reads its value from a shot, and changes it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import floor, isfinite, log10
from typing import Any, Literal

from sympy import sympify

from ...core.errors import ScenarioError
from ...experiments.shot import Shot
from ...models.carom.reading import LAWS, default_laws
from ...solvers.registry import resolve
from .outcome import Outcome

LARGEST = 10_000
"""No number may exceed this, or this many of its field's steps."""

_STROKE = {
    "direction_deg": ("Aim", "degrees", 0.1, 360.0),
    "speed": ("Speed", "m/s", 0.05, 12.0),
    "elevation_deg": ("Cue elevation", "degrees", 1, 90.0),
    "side": ("Side", "radii", 0.05, None),
    "height": ("Height", "radii", 0.05, None),
}
"""The title, the unit, the step and the end of the slider for each value of the stroke."""

_TITLES = {
    "mu_slide": "Sliding friction",
    "mu_roll": "Rolling friction",
    "mu_roll_slope": "Its rise with speed",
    "mu_spin": "Spin friction",
    "mu_ball": "Ball friction",
    "mu_ball_fast": "Ball friction at fast slip",
    "mu_ball_extra": "Extra at slow slip",
    "mu_ball_decay": "Decay of the extra",
    "mu_dent": "Friction in a dent",
    "e_ball": "Ball restitution",
    "mu_cushion": "Cushion friction",
    "e_cushion": "Cushion restitution",
    "e_along": "Slip reversed along cushion",
    "e_across": "Slip reversed across cushion",
}
"""Any other parameter has its name as its title."""

_SHARED = {
    "cloth": ("mu_slide", "mu_roll", "mu_spin"),
    "ball": ("e_ball", "mu_ball"),
    "cushion": ("e_cushion", "mu_cushion"),
}
"""The parameters that the model has under any law, though a law of impact may not use them."""

_FLAGS = {"hops": "Balls can hop", "squirt": "Squirt from the cue", "pockets": "Pockets"}


@dataclass(frozen=True)
class Field:
    """One value of the form: a number, one of `options`, or a tick.

    Attributes
    ----------
    step
        What an arrow key adds.
    top
        The end of its slider, if it has one.
    """

    name: str
    title: str
    group: Literal["stroke", "tip", "balls", "table", "laws"]
    value: Any
    write: Callable[[Any], Shot]
    unit: str = ""
    step: float = 0.0
    top: float | None = None
    options: Sequence[str] = ()

    def shot_with(self, given: str | float) -> Shot:
        """The shot with what was typed or chosen. A comma is read as a decimal mark."""
        if self.options:
            if given not in self.options:
                raise ScenarioError(f"choose from {', '.join(self.options)}.")
            return self.write(given)
        if isinstance(self.value, bool):
            return self.write(bool(given))
        try:
            number = float(str(given).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            number = float("nan")
        if not isfinite(number):
            what = f'"{given}" is not a number' if str(given).strip() else "it is empty"
            raise ScenarioError(f"{what}; type a number such as {self.value:g}.")
        if abs(number) > (largest := LARGEST * max(1, self.step)):
            raise ScenarioError(f"{given} is too large; type a number below {largest:,.0f}.")
        return self.write(number)


def fields(now: Outcome, ball: str, solvers: Sequence[str]) -> dict[str, Field]:
    """The form for a shot, by name. `ball` is the one whose position it shows."""
    found = (*_stroke(now), *_balls(now, ball), *_physics(now), *_solver(now, solvers))
    return {field.name: field for field in found}


def in_form_words(message: str, now: Outcome) -> str:
    """A refusal with the form's own titles in place of the names in a scenario file."""
    titles = {name: _title(name).lower() for name in now.scenario.declared}
    for ball in now.shot.positions:
        for owner in (ball, f"balls.{ball}.strike"):
            titles |= {f"{owner}.{name}": title.lower() for name, (title, *_) in _STROKE.items()}
    titles |= {f"solver.{name}": name for name in ("step", "rtol", "atol")}
    names = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    pattern = rf"(?<![\w.])(?:parameters\.)?({names})(?!\w)"
    return re.sub(pattern, lambda found: titles[found[1]], message.removeprefix("shot: "))


def _stroke(now: Outcome) -> Iterator[Field]:
    def field(name: str, title: str, unit: str, step: float, top: float | None) -> Field:
        def write(value: float) -> Shot:
            return now.struck(**{name: value % 360 if name == "direction_deg" else value})

        value = write(now.shot.stroke[name]).stroke[name]
        return Field(name, title, "stroke" if top else "tip", value, write, unit, step, top)

    return (field(name, *look) for name, look in _STROKE.items())


def _balls(now: Outcome, ball: str) -> Iterator[Field]:
    shot, names = now.shot, list(now.shot.positions)
    x, y = shot.positions[ball]

    def strike(name: str) -> Shot:
        return replace(shot, cue_ball=name)

    yield Field("cue_ball", "Cue ball", "balls", shot.cue_ball, strike, options=names)
    yield Field("ball", "Place ball", "balls", ball, lambda name: shot, options=names)
    yield Field("x", "x", "balls", x, lambda new: now.placed(ball, new, y), "m", 0.01)
    yield Field("y", "y", "balls", y, lambda new: now.placed(ball, x, new), "m", 0.01)


def _title(parameter: str) -> str:
    return _TITLES.get(parameter, parameter.replace("_", " ").capitalize())


def _in_use(now: Outcome) -> Iterator[str]:
    """The parameters on which the chosen laws depend, and the size of the table."""
    laws = {**default_laws(), **now.shot.laws}
    frictions = (friction for c in now.scenario.model.contacts for friction in c.frictions)
    used = {symbol.name for own in frictions for symbol in sympify(own.kinetic).free_symbols}
    unused = {"mu_ball", "mu_cushion"} - used
    for key, shared in _SHARED.items():
        yield from (name for name in shared if name not in unused)
        yield from (parameter.name for parameter in LAWS[key][laws[key]].parameters)
    yield from ("length", "width")


def _physics(now: Outcome) -> Iterator[Field]:
    for name in _in_use(now):
        value, declared = now.scenario.parameters[name], now.scenario.declared[name]
        step = 10.0 ** floor(log10(abs(declared.default) or 0.1) - 1)
        step = 0.01 if name in ("length", "width") else step
        write = partial(now.with_parameter, name)
        yield Field(name, _title(name), "table", value, write, declared.unit, step)
    for key, law in {**default_laws(), **now.shot.laws}.items():
        change = partial(now.with_law, key)
        if key in LAWS:
            title = f"{key.capitalize()} law"
            yield Field(f"laws.{key}", title, "laws", law, change, options=list(LAWS[key]))
        elif key in _FLAGS:
            yield Field(f"laws.{key}", _FLAGS[key], "laws", law, change)


def _solver(now: Outcome, solvers: Sequence[str]) -> Iterator[Field]:
    shot, settings = now.shot, resolve(now.scenario.settings)

    def choose(name: str) -> Shot:
        return replace(shot, solver={"name": name})

    def stepped(step: float) -> Shot:
        return replace(shot, solver={**shot.solver, "step": step})

    yield Field("solver", "Solver", "laws", settings.name, choose, options=solvers)
    if settings.step is not None:
        yield Field("step", "Step", "laws", settings.step, stepped, "s", 0.001)
