"""Sets of problems, and one study made of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import Any, TypeAlias

import xarray as xr

from ...core.errors import ScenarioError, suggestion
from ...core.scenario import Scenario, as_scenario
from ...storage.record import Record, to_json
from ...storage.study import groups_of
from ..loading import load

Problems: TypeAlias = Scenario | Sequence[Scenario] | Mapping[str, Scenario]
Progress: TypeAlias = Callable[[int, int], None]

SETS = ("hybrid",)
"""Each is a folder beside this file."""

MOST_PROBLEMS = 24
"""So many diagrams fit a page."""


def problem_set(name: str) -> dict[str, Scenario]:
    """A named set of problems with exact answers, for `compare` and `converge`.

    The problems of ``hybrid`` are:

    ``belt``
        A block sticks and slips on a belt.
    ``coulomb``
        A block on a spring turns three times against dry friction, and sticks.
    ``sliding``
        A relay reaches its switching surface, slides on it, and leaves.
    ``spike``
        A nonlinear flow is reset at a threshold.
    ``stop``
        A mass on a spring meets a soft stop.
    ``wall``
        A mass on a spring strikes a wall.
    """
    return {path.stem: replace(load(path), name=path.stem) for path in files_of(name)}


def files_of(name: str) -> list[Path]:
    """The scenario files of a named set."""
    if name not in SETS:
        raise ScenarioError(f"{name} is not a set of problems. {suggestion(name, SETS)}")
    return sorted(Path(__file__).with_name(name).glob("*.toml"))


def of_each(
    given: Problems, study: Callable[[Scenario, Progress], xr.DataTree], progress: Progress | None
) -> xr.DataTree:
    """The `study` of one scenario, or of each in a set, under ``problems/NAME``."""
    report = progress or (lambda done, total: None)
    if isinstance(given, str) or not isinstance(given, Sequence | Mapping):
        return _unless_refused(study(as_scenario(given), report))
    problems, studies = _named(given), dict[str, xr.DataTree]()

    def overall(done: int, total: int) -> None:
        before = sum(own["runs"]["status"].size for own in studies.values())
        report(before + done, before + total * (len(problems) - len(studies)))

    for name, scenario in problems.items():
        studies[name] = study(scenario, overall)
    return _unless_refused(_joined(studies))


def _named(given: Sequence[Scenario] | Mapping[str, Scenario]) -> dict[str, Scenario]:
    if not 1 <= len(given) <= MOST_PROBLEMS:
        raise ScenarioError(f"there are {len(given)} problems; give 1 to {MOST_PROBLEMS}.")
    if not isinstance(given, Mapping):
        names = [Path(as_scenario(each).name).stem for each in given]
        names = [n if names.count(n) == 1 else f"{n}-{i}" for i, n in enumerate(names, 1)]
        given = dict(zip(names, given, strict=True))
    for name in given:
        if not (isinstance(name, str) and name.strip(". ") and "/" not in name):
            raise ScenarioError(f"a problem cannot be called {name!r}; give a word without a /.")
    return {name: replace(as_scenario(each), name=name) for name, each in given.items()}


def _joined(studies: Mapping[str, xr.DataTree]) -> xr.DataTree:
    """The studies whole, below their main tables side by side."""
    first = next(iter(studies.values()))
    groups: dict[str, Any] = {
        f"problems/{name}{path}".rstrip("/"): group
        for name, study in studies.items()
        for path, group in groups_of(study).items()
    }
    main = "orders" if "orders" in first.children else "runs"
    tables = [
        own[main].to_dataset().drop_dims("invariant", errors="ignore") for own in studies.values()
    ]
    groups[main] = xr.concat(tables, "problem").assign_coords(problem=list(studies))
    record = Record(f"a set of {len(studies)} problems", "several", None, {}, {}, 0.0, None)
    attrs = {**first.attrs, "scenario": to_json(vars(record)), "problems": to_json(list(studies))}
    for key in ("warnings", "equations"):
        texts = {name: own.attrs[key] for name, own in studies.items()}
        attrs[key] = "\n".join(indent(text, f"{name}: ") for name, text in texts.items() if text)
    groups["/"] = xr.Dataset(attrs={k: v for k, v in attrs.items() if k != "curves"})
    return xr.DataTree.from_dict(groups)


def _unless_refused(study: xr.DataTree) -> xr.DataTree:
    runs = [node for node in study.subtree if "status" in node.data_vars]
    if all((own["status"] == "refused").all() for own in runs):
        raise ScenarioError(str(runs[0]["message"].to_numpy().flat[0]))
    return study
