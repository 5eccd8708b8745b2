"""The registry of studies. A new study is one module and one entry in `STUDIES`.

The module has a function of the study's name, which takes a scenario and returns `as_study` of its
result. Storing it, `rerun`, its command and its report then follow from the entry. Two modules of
the same name are optional: one in ``views``, with ``figures`` and ``tables``, and one in ``cli``,
with a ``command`` that replaces the derived one.

Every command imports this file, so it imports a study only when that is called.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any

from ..core.errors import ScenarioError, suggestion
from ..core.settings import Settings


@dataclass(frozen=True)
class Entry:
    """What is known of a study without importing it.

    Attributes
    ----------
    module
        Where its function is, below ``experiments``. The module's ``summary(study)``, if it has
        one, is what the derived command prints with ``--json``.
    arguments
        The type of each argument that describes the computation. A stored file may hold only
        these, so it never chooses what to read, where to write or what to connect to.
    purpose, options
        For the derived command: its line of help, and each argument's placeholder and help.
    errors
        The variables that measure a solver's error, which `rerun` compares only above rounding.
    implied
        What a stored file means by leaving an argument out, where that is not its default.
    """

    module: str
    arguments: Mapping[str, Any]
    purpose: str = ""
    options: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    errors: tuple[str, ...] = ()
    implied: Mapping[str, Any] = field(default_factory=dict)


_ACCURACY = {"solvers": list[str], "error": str}
_ERRORS = ("error", "final_error", "event_error", "reference_error", "drift")
_SAMPLING = {"samples": int | None, "seed": int, "outputs": dict[str, str], "after": float}

_MAP = {"section": str, "period": str}
_MAP_OPTIONS = {
    "section": ("EVENT", "Without t: return at this event. Default: its rarest, or x_peak."),
    "period": ("T", "For a model with t: return once in this period, such as 2*pi/omega."),
}
_ORBIT = {**_MAP, "returns": int, "drifting": str, "outputs": dict[str, str]}
_ORBIT_OPTIONS = {
    **_MAP_OPTIONS,
    "returns": ("K", "How many returns the orbit takes to close. Default: 1."),
    "drifting": ("A,B", "States that need not come back. Default: those nothing depends on."),
    "outputs": ("[NAME=]EXPRESSION", "Measure over one period, such as A=max(x). Repeatable."),
}
_SETTLE = ("N", "How many returns to leave out first. Default: 400.")

STUDIES: Mapping[str, Entry] = {
    "compare": Entry("compare", _ACCURACY, errors=_ERRORS),
    "converge": Entry(
        "converge",
        {**_ACCURACY, "step": list[float], "rtol": list[float]},
        errors=_ERRORS,
        implied={"error": "dense"},
    ),
    "sweep": Entry(
        "sweeps.study",
        {
            "vary": dict[str, str | list[float | None]],
            "design": str,
            "keep_events": bool,
            "keep_states": bool,
            **_SAMPLING,
        },
    ),
    "sensitivity": Entry(
        "sensitivities.study",
        {
            "wrt": list[str],
            "method": str,
            "times": list[float],
            "ranges": bool,
            "vary": dict[str, str],
            **_SAMPLING,
        },
        errors=("solver_error",),
    ),
    "equilibrium": Entry(
        "steady.equilibrium",
        {"vary": list[str]},
        "Find rest or steady sliding, its eigenvalues, and where it loses its stability.",
        {"vary": ("NAME=FROM:TO:COUNT", "Follow it over a parameter. Twice: a map of stability.")},
    ),
    "orbit": Entry(
        "dynamics.orbit",
        _ORBIT,
        "Find the periodic orbit near the start, and say whether it is stable.",
        _ORBIT_OPTIONS,
    ),
    "lyapunov": Entry(
        "dynamics.lyapunov",
        {"transient": float},
        "Measure the Lyapunov exponents, which tell chaos from regular motion.",
        {"transient": ("T", "How much time to leave out first. Default: a tenth of the span.")},
    ),
    "poincare": Entry(
        "dynamics.poincare",
        {**_MAP, "settle": int, "keep": int},
        "Draw the Poincare section of one long run.",
        {**_MAP_OPTIONS, "settle": _SETTLE, "keep": ("N", "How many to draw. Default: 20,000.")},
    ),
    "bifurcate": Entry(
        "dynamics.bifurcate",
        {"vary": str, **_ORBIT, "doublings": int, "settle": int, "keep": int},
        "Draw the attractors over a parameter, follow an orbit, and locate its bifurcations.",
        {
            "vary": ("NAME=FROM:TO:COUNT", "The parameter and its values. FROM may be above TO."),
            **_ORBIT_OPTIONS,
            "doublings": ("N", "How many period doublings in a row to follow. Default: 3."),
            "settle": _SETTLE,
            "keep": ("N", "How many returns to draw at each value. Default: 100."),
            "workers": ("N", "How many cores to use. Default: all."),
        },
    ),
    "basins": Entry(
        "dynamics.basins",
        {"vary": list[str], **_MAP, "settle": int, "keep": int},
        "Map which attractor each start of a grid reaches.",
        {
            "vary": ("NAME=FROM:TO:COUNT", "An initial state and its values. Give two."),
            **_MAP_OPTIONS,
            "settle": ("N", "How many returns a start gets at least to repeat. Default: 400."),
            "keep": ("N", "How many returns to compare: twice the longest cycle. Default: 64."),
            "workers": ("N", "How many cores to use. Default: all."),
        },
    ),
    "fit": Entry(
        "fit",
        {
            "tracks": dict[str, list[str | float | None]],
            "free": list[str],
            "calibrate": list[str],
            "derive": list[str],
            "rivals": list[dict[str, str]],
            "from_first_sample": bool,
            "population": int,
            "hold_out": int,
            "seed": int,
        },
    ),
    "aim": Entry(
        "aim", {"game": str, "pot": str, "samples": int, "best": int, "error": float, "seed": int}
    ),
}


def entry_of(kind: str) -> Entry:
    """The entry of the study that a file names."""
    if kind not in STUDIES:
        raise ScenarioError(f"{kind!r} is an unknown kind of study; upgrade stickslip.")
    return STUDIES[kind]


def module_of(kind: str) -> Any:
    return import_module(f".{entry_of(kind).module}", __package__)


def function_of(kind: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(module_of(kind), kind)
    return function


def check_arguments(kind: str, arguments: Mapping[str, Any]) -> None:
    """Refuse stored arguments that do more, or less, than describe a study of this kind."""
    from pydantic import TypeAdapter, ValidationError

    settings = {setting.name: Any for setting in fields(Settings)}  # `Settings` checks these
    types = settings | dict(entry_of(kind).arguments)
    for name, value in arguments.items():
        if name not in types:
            hint = suggestion(name, entry_of(kind).arguments)
            raise ScenarioError(f"its argument {name} does not describe a {kind} study. {hint}")
        try:
            TypeAdapter(types[name]).validate_python(value, strict=True)
        except ValidationError:
            raise ScenarioError(
                f"its argument {name} cannot be {value!r:.60}; use the file as it was stored."
            ) from None
    _, *parameters = inspect.signature(function_of(kind)).parameters.values()
    for parameter in parameters:
        required = parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        if required and parameter.name not in arguments:
            raise ScenarioError(
                f"its argument {parameter.name} is missing; use the file as it was stored."
            )
