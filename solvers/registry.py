"""The solvers by name, and their default settings."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..core.errors import ScenarioError, suggestion
from ..core.settings import Settings

EVENT, MOREAU = "event", "moreau"

ADAPTIVE = {
    "rk45": ("RK45", 4),
    "rk23": ("RK23", 3),
    "dop853": ("DOP853", 7),
    "radau": ("Radau", 3),
    "bdf": ("BDF", 5),
    "lsoda": ("LSODA", 12),
}
"""SciPy's class for each name, and the degree of its dense output."""

STABILITY_EDGES = {"rk45": 3.3, "rk23": 2.5, "dop853": 6.1}
"""Where each explicit method's region of stability ends on the negative real axis."""

SMALLEST_RTOL = 100 * 2.0**-52
"""SciPy accepts none below this."""

STEP = 1e-3
TOLERANCES = 1e-9, 1e-12
EVENT_TOLERANCES = 1e-15, 0.0

_ADAPTIVE_ONLY: dict[str, Any] = dict.fromkeys(("rtol", "atol", "max_step", "first_step"))


def solver_names() -> tuple[str, ...]:
    from .methods.fixed import METHODS

    return (*ADAPTIVE, *METHODS, EVENT, MOREAU)


def method_of(solver: Any) -> Any:
    """The `OdeSolver` class of a name, of coefficients, or such a class."""
    from scipy import integrate

    from .methods.fixed import METHODS, Multistep, Tableau

    if isinstance(solver, Tableau | Multistep):
        return solver.method()
    if isinstance(solver, type) and issubclass(solver, integrate.OdeSolver):
        return solver
    if not isinstance(solver, str):
        raise ScenarioError(
            f"solver is {solver!r}; give a name, a Tableau, a Multistep or an OdeSolver class."
        )
    if solver in ADAPTIVE:
        return getattr(integrate, ADAPTIVE[solver][0])
    if solver not in METHODS:
        raise ScenarioError(f"{solver} is not a solver. {suggestion(solver, solver_names())}")
    return METHODS[solver]


def resolve(settings: Settings) -> Settings:
    """The settings that the solver will use: `step` for fixed steps, else `rtol` and `atol`."""
    return _by_name(settings) if isinstance(settings.solver, str) else _resolve(settings)


def refuse_ignored(settings: Settings, given: Mapping[str, Any], prefix: str = "") -> None:
    """Refuse any of the `given` keywords or flags that the solver of `settings` would not use.

    A scenario's own table may hold settings for several solvers, so it is not held to this.
    """
    used = resolve(settings)
    for name in ("step", *_ADAPTIVE_ONLY, "events"):
        if given.get(name) is None:
            continue
        if name == "events":
            if given[name] == {EVENT: "step-end", MOREAU: "locate"}.get(used.name):
                raise ScenarioError(
                    f"{used.name} cannot handle events by {given[name]}; leave out {prefix}events, "
                    "or choose a solver such as euler."
                )
        elif name == "first_step" and used.name == EVENT:
            raise ScenarioError(
                f"event finds each step from its series, so it would ignore {prefix}first_step; "
                "leave that out, or choose a solver such as rk45."
            )
        elif (name == "step") != (used.step is not None):
            instead = "takes a fixed step" if used.step else "chooses its own steps"
            cure = "step" if used.step else "rtol or solver.max_step"
            other = "rk45" if used.step else "rk4"
            raise ScenarioError(
                f"{used.name} {instead}, so it would ignore {prefix}{name}; give {prefix}{cure}, "
                f"or choose a solver such as {other}."
            )


def _resolve(settings: Settings) -> Settings:
    solver = settings.name if settings.solver is None else settings.solver
    if isinstance(solver, str):
        solver = solver.lower()
    if solver == EVENT:  # it has no steps at whose end it could act
        settings = replace(settings, events="locate")
    elif solver == MOREAU or _takes_step(solver):
        return replace(settings, solver=solver, step=settings.step or STEP, **_ADAPTIVE_ONLY)
    usual_rtol, usual_atol = EVENT_TOLERANCES if solver == EVENT else (TOLERANCES[0], None)
    rtol = settings.rtol or usual_rtol
    atol = usual_atol if settings.atol is None else settings.atol
    if solver != EVENT:
        rtol = max(rtol, SMALLEST_RTOL)
    return replace(settings, solver=solver, step=None, rtol=rtol, atol=atol)


_by_name = lru_cache(maxsize=64)(_resolve)


def _takes_step(solver: Any) -> bool:
    return "step" in inspect.signature(method_of(solver)).parameters
