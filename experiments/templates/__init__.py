"""Scenarios to start from: a built-in file, with everything that it could also set in comments."""

from pathlib import Path

from ...core.model import Parameter
from .. import catalogue
from ..loading import load

_SOLVER = """\
# [solver]
# name = "event"     # or rk45 (the default), dop853, radau, rk4, euler, ...
# rtol = 1e-9        # adaptive solvers
# step = 0.001       # fixed-step solvers, in s
# events = "locate"  # or "step-end", the textbook way
"""


def templates() -> dict[str, Path]:
    """The catalogue, and a model that shows every table of a user's own equations."""
    return {**catalogue.entries(), "equations": Path(__file__).with_name("equations.toml")}


def commented(path: Path) -> str:
    """The text of a scenario file, then its solver settings and other parameters as comments."""
    scenario = load(path)
    tables = scenario.source or {}
    parts = [path.read_text(encoding="utf-8")]
    if "solver" not in tables:
        parts.append(f"# To choose the solver here, remove the # signs.\n{_SOLVER}")
    given = tables.get("parameters", {})
    if unset := [p for p in scenario.model.parameters if p.name not in given]:
        heading = (
            "# Further parameters and their defaults. To change one, move it to [parameters]."
            if "parameters" in tables
            else "# The parameters' defaults. To change one, remove its # sign.\n[parameters]"
        )
        lines = (_parameter(p, scenario.parameters[p.name]) for p in unset)
        parts.append("\n".join([heading, *lines, ""]))
    return "\n".join(parts)


def _parameter(parameter: Parameter, value: float) -> str:
    remark = ", ".join(filter(None, (parameter.meaning, parameter.unit and f"in {parameter.unit}")))
    return f"# {f'{parameter.name} = {value!r}':<28}{remark and '  # '}{remark}".rstrip()
