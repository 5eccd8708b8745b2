"""Running a scenario, once or for many values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import ScenarioError, SolverError
from ..core.motion import Batch
from ..core.scenario import Scenario, as_scenario
from ..solvers.batch import solve_many
from ..solvers.registry import EVENT, refuse_ignored, resolve
from ..solvers.solve import solve
from ..storage.run import Prelude, Run

if TYPE_CHECKING:
    import xarray as xr


def simulate(scenario: Scenario, **settings: Any) -> Run:
    """Solve a scenario. The same input gives the same bits.

    Parameters
    ----------
    **settings
        Override the scenario's ``[solver]`` table: `solver`, `rtol`, `atol`, `step`, `events`,
        `max_steps`, `max_events`, `max_seconds`, `samples` and `until`.

    Raises
    ------
    ScenarioError
        If the scenario cannot start.
    SolverError
        If the motion cannot be continued. Its `run` is the run so far.
    """
    return simulate_from(as_scenario(scenario), None, **settings)


def simulate_from(scenario: Scenario, prelude: Prelude | None, **settings: Any) -> Run:
    """Like `simulate`, going on from an earlier run if there is a `prelude`."""
    asked = scenario.settings.updated(**settings)
    resolved, start = resolve(asked), prelude.checkpoint if prelude else None
    try:
        return Run(solve(scenario, asked, start=start), scenario, resolved, prelude)
    except SolverError as error:
        error.run = Run(error.run, scenario, resolved, prelude)
        raise


def for_many_runs(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """The scenario with the settings that a study's one solver will use: `event`, unless named."""
    asked = as_scenario(scenario).settings.updated(**settings)
    if asked.solver is None:
        asked = replace(asked, solver=EVENT)
    refuse_ignored(asked, settings)
    return replace(scenario, settings=resolve(asked))


def simulate_many(
    scenario: Scenario,
    values: Mapping[str, ArrayLike],
    *,
    wrt: str | Sequence[str] = (),
    workers: int = 1,
    **settings: Any,
) -> "xr.Dataset":
    """Solve a scenario once for each entry of some equally long arrays.

    Parameters
    ----------
    values
        Arrays of parameters (``mu_slide``) or initial states (``white.vx``), by name.
    wrt
        Parameters or initial states to take derivatives by, whether or not they are in `values`.
    workers
        How many cores the `event` solver uses. The results do not depend on it.
    **settings
        As for `simulate`.

    Returns
    -------
    xarray.Dataset
        Over the dimension ``run``: the final states, ``t``, ``event_count`` and ``status``. A run
        that cannot start, as when balls overlap, has the status ``invalid``; one that cannot be
        continued has ``failed``. The states of both are NaN. With `wrt` there is also
        ``gradient`` over ``run``, ``output`` and ``parameter``, NaN where no derivative exists.
    """
    scenario = as_scenario(scenario).with_settings(**settings)
    given = map(str.strip, wrt.split(",")) if isinstance(wrt, str) else map(str, wrt)
    names = list(dict.fromkeys(filter(None, given)))
    own = {"run", "event_count", "status", *(("gradient", "output", "parameter") if names else ())}
    for name in own & set(scenario.state_keys):
        raise ScenarioError(f"{scenario.name}: the result has its own {name}; rename that state.")
    columns = {name: scenario.checked(name, column) for name, column in values.items()}
    if not names:
        return _ends(solve_many(scenario, columns, workers=workers))
    from .sensitivities.batched import with_gradients

    batch, gradient = with_gradients(scenario, columns, names, workers)
    return (
        _ends(batch)
        .assign(gradient=(("run", "output", "parameter"), gradient))
        .assign_coords(output=["t", *batch.layout.keys], parameter=names)
    )


def _ends(batch: Batch) -> "xr.Dataset":
    return (
        batch.layout.group(batch.final[:, 0], "run")
        .dataset()
        .assign(
            t=("run", batch.t, {"units": "s"}),
            event_count=("run", batch.event_count),
            status=("run", batch.status),
        )
        .assign_coords(run=np.arange(len(batch.t)))
    )
