"""What a stored file says about where it came from: enough to repeat it, and all plain text.

These attributes stand only in some files:

``verdicts``
    Runs only. JSON: what the model made of the events, such as whether a shot scored.
``failure``
    Failed runs only: the reason.
``warnings``
    Studies: what their runs warned of, a line for each cause with its count. Absent in older files.
``prelude``
    Resumed runs only. JSON: the modes and memory at the start, the errors and warnings so far, and
    the earlier events if verdicts need them.
``initial`` and ``exact``
    Models written in Python only. JSON: the bodies' own initial values and closed forms, as text.
``units``
    JSON: those that the model declares for the parameters and the values that were set. Absent in
    older files.
``curves``
    Models written in Python. JSON: the points of each curve. A file's curves are in its ``source``.
``methods``
    JSON: the coefficients of each ``Tableau`` and ``Multistep`` that was used.
``problems``
    Studies of a set. JSON: the names under ``/problems``, each of which is a whole study with its
    own ``scenario``.
``timings``
    Some studies. The names of the variables that hold measured times.
"""

import json
import platform
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib import metadata
from math import isfinite
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import sympy

from ..core.description import describe
from ..core.scenario import Scenario
from ..core.settings import Settings

FORMAT_VERSION = 1

_PACKAGES = ("stickslip", "numpy", "scipy", "sympy", "numba", "llvmlite", "xarray", "h5py")


@dataclass(frozen=True)
class Record:
    """A resolved scenario as plain data.

    Attributes
    ----------
    source
        The tables of the scenario file, presets merged in; None for a model written in Python.
    values
        The parameters and initial states that were set, on top of `source`.
    parameters
        The value of every parameter, set or not.
    """

    name: str
    model: str
    source: Mapping[str, Any] | None
    values: Mapping[str, float]
    parameters: Mapping[str, float]
    t_start: float
    t_end: float | None

    @classmethod
    def of(cls, scenario: Scenario, arguments: Mapping[str, Any] | None = None) -> "Record":
        """It leaves out the curves that neither the scenario nor a study's `arguments` call."""
        return cls(
            name=scenario.name,
            model=scenario.model.name,
            source=scenario.source and _without_unused_curves(scenario.source, arguments or {}),
            values={name: float(value) for name, value in scenario.values.items()},
            parameters=scenario.parameters,
            t_start=scenario.t_start,
            t_end=scenario.t_end,
        )


def provenance(
    kind: str, scenario: Scenario, settings: Settings, arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """The attributes at the root of a stored file."""
    solver = {field.name: getattr(settings, field.name) for field in fields(settings)}
    # A file's curves are among its tables.
    curves = {} if scenario.source else {k: own.as_table() for k, own in scenario.curves.items()}
    named = [*scenario.declared, *scenario.values]
    return {
        **({"curves": to_json(curves)} if curves else {}),
        **method_attributes([settings.solver]),
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "scenario": to_json(vars(Record.of(scenario, arguments))),
        "settings": to_json({**solver, "solver": settings.name}),
        "arguments": to_json(arguments),
        "meanings": to_json({p.name: p.meaning for p in scenario.declared.values() if p.meaning}),
        "units": to_json({n: u for n in named if (u := scenario.unit(n))}),
        **({} if scenario.source else _formulas(scenario)),
        "time_unit": scenario.model.time_unit,
        "equations": describe(scenario.model),
        "versions": to_json(versions()),
    }


def _formulas(scenario: Scenario) -> dict[str, str]:
    """What a scenario's file would say, and its equations do not."""
    initial = {
        f"{body.name}.{name}".removeprefix("."): value
        for body in scenario.bodies
        for name, value in body.initial.items()
    }
    return {
        key: to_json({name: sympy.sstr(own, full_prec=False) for name, own in formulas.items()})
        for key, formulas in (("initial", initial), ("exact", scenario.exact))
    }


def record_of(attrs: Mapping[Any, Any]) -> Record:
    """The scenario that the attributes of a run or study describe."""
    record = Record(**json.loads(attrs["scenario"]))
    return replace(record, name=public_name(record.name))


def public_name(name: str) -> str:
    """A scenario's name without an absolute path, which tells of its owner's machine."""
    path = PureWindowsPath(name)  # which knows both kinds of slash
    return path.name if path.anchor else name


def _without_unused_curves(
    source: Mapping[str, Any], arguments: Mapping[str, Any]
) -> Mapping[str, Any]:
    """An unused curve would copy whatever file it names into a result, unseen."""
    if not source.get("curves"):
        return source
    texts = _texts([{**source, "curves": None}, arguments])
    words = {word for text in texts for word in re.findall(r"\b(\w++)(?:\s|#.*)*+\(", text)}
    return {**source, "curves": {k: v for k, v in source["curves"].items() if k in words}}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def settings_of(attrs: Mapping[Any, Any]) -> Settings:
    """The solver settings that the attributes of a run or study describe."""
    given = json.loads(attrs["settings"])
    return Settings(**given | {"solver": methods_of(attrs).get(given["solver"], given["solver"])})


def method_attributes(solvers: Iterable[Any]) -> dict[str, str]:
    """The attribute that holds the coefficients of those solvers that were given as such."""
    tables = [solver.as_table() for solver in solvers if hasattr(solver, "as_table")]
    return {"methods": to_json(tables)} if tables else {}


def methods_of(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """Each `Tableau` and `Multistep` that the attributes of a run or study hold, by name."""
    if "methods" not in attrs:
        return {}
    from ..solvers.methods.fixed import Multistep, Tableau

    tables = json.loads(attrs["methods"])
    return {own["name"]: (Multistep if "alpha" in own else Tableau)(**own) for own in tables}


def to_json(value: Any, indent: int | None = None) -> str:
    """Strictly valid JSON: arrays become lists, and NaN and the infinities become null."""
    return json.dumps(_plain(value), allow_nan=False, indent=indent, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


@cache
def versions() -> dict[str, str]:
    """Of Python, stickslip and the numerical libraries."""
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = "unknown"
    return found
