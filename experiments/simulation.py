"""Running a scenario, once or for many values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import ScenarioError, SolverError
from ..core.group import Group, Variable
from ..core.motion import Batch
from ..core.scenario import Scenario, as_scenario
from ..core.settings import SolverSettings
from ..solvers.batch import solve_many
from ..solvers.registry import EVENT, refuse_ignored, resolve
from ..storage.alignment import refuse_misaligned
from ..storage.warnings import tally, warn
from .checking.batches import checked_batch
from .checking.rows import Rows
from .checking.sample import sample_of
from .checking.second import Problem
from .checking.single import checked_run
from .run import Prelude, Run

if TYPE_CHECKING:
    import xarray as xr


def simulate(scenario: Scenario, **settings: Unpack[SolverSettings]) -> Run:
    """Solve a scenario, and check the result. The same input gives the same bits.

    With no solver named, the run is that of ``rk45`` if that is short and right to six digits,
    and else that of ``event``.

    Parameters
    ----------
    **settings
        Override the scenario's ``[solver]`` table: `solver`, `rtol`, `atol`, `step`, `max_step`,
        `first_step`, `events`, `max_steps`, `max_events`, `max_seconds`, `samples`, `until` and
        `check`. One that the solver would ignore is refused.

    Raises
    ------
    ScenarioError
        If the scenario cannot start.
    SolverError
        If the motion cannot be continued, or fails its audit. Its `run` is the run so far.

    Warns
    -----
    StickslipWarning
        With each of ``summary()["warnings"]``.
    """
    return simulate_from(as_scenario(scenario), None, **settings)


def simulate_from(scenario: Scenario, prelude: Prelude | None, **settings: Any) -> Run:
    """Like `simulate`, going on from an earlier run if there is a `prelude`."""
    asked = scenario.changed_settings(settings)
    refuse_ignored(asked, settings)
    earlier = prelude or Prelude(None)
    result = checked_run(Problem(scenario, earlier.checkpoint, earlier.inherited), asked)
    solved = result.solution
    run = Run(solved.motion, scenario, solved.settings, prelude, result.estimate, solved.failure)
    if run.failure:
        raise SolverError(run.failure, run)
    warn(scenario.name, run.motion.warnings)
    return run


def for_many_runs(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """The scenario with the settings that a study's one solver will use: `event`, unless named."""
    asked = as_scenario(scenario).changed_settings(settings)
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
    **settings: Unpack[SolverSettings],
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
        As for `simulate`, but the default solver is `event`, and only a sample of the runs is
        checked unless that shows a fault. ``attrs["checked"]`` says how much was.

    Returns
    -------
    xarray.Dataset
        Over the dimension ``run``: the final states, ``t``, ``event_count``, ``status`` and
        ``warning``. A run that cannot start, as when balls overlap, has the status ``invalid``;
        one that cannot be continued has ``failed``. The states of both are NaN, and the warning
        of a failed run gives the reason. With `wrt` there is also
        ``gradient`` over ``run``, ``output`` and ``parameter``, NaN where no derivative exists.

    Notes
    -----
    Ties and grazes, where no derivative exists, are noticed in every run. A kink in a formula shows
    only in costly extra runs, and a random value almost never lies on one. So that check is made on
    runs with a round value (six digits or fewer), and on a sample: the first 16 runs and every
    hundredth. If the sample has a kink, all runs are checked.
    """
    scenario = for_many_runs(scenario, settings)
    given = map(str.strip, wrt.split(",")) if isinstance(wrt, str) else map(str, wrt)
    names = list(dict.fromkeys(filter(None, given)))
    own = {"run", "event_count", "status", "warning"}
    own |= {"gradient", "output", "parameter"} if names else set()
    for name in own & set(scenario.state_keys):
        raise ScenarioError(f"{scenario.name}: the result has its own {name}; rename that state.")
    refuse_misaligned(column for _, column in values.items())
    columns = {name: scenario.checked(name, column) for name, column in values.items()}
    if names:
        from .sensitivities.batched import with_gradients

        batch, gradient = with_gradients(scenario, columns, names, workers)
    else:
        batch = solve_many(scenario, columns, workers=workers)
    sample = sample_of(
        scenario, len(batch.t), lambda rows: {k: own[rows] for k, own in columns.items()}, batch
    )
    batch = checked_batch(Rows(scenario, columns), batch, sample.needed)
    attrs = {"warnings": tally(batch.warning.tolist()), "checked": sample.statement(len(batch.t))}
    ends = _ends(batch, attrs)
    warn(scenario.name, ends.attrs["warnings"].splitlines())
    if not names:
        return ends
    gradient[np.isnan(batch.final[:, 0, 0])] = np.nan
    return ends.assign(gradient=(("run", "output", "parameter"), gradient)).assign_coords(
        output=["t", *batch.layout.keys], parameter=names
    )


def _ends(batch: Batch, attrs: Mapping[str, str]) -> "xr.Dataset":
    from ..storage.wide import with_quick_lookups

    states, run = batch.layout.group(batch.final[:, 0], "run"), ("run",)
    outcomes = {
        "t": Variable(run, batch.t, {"units": batch.layout.time_unit}),
        "event_count": Variable(run, batch.event_count),
        "status": Variable(run, batch.status),
        "warning": Variable(run, batch.warning),
    }
    coords = {**states.coords, "run": Variable(run, np.arange(len(batch.t)))}
    return with_quick_lookups(Group({**states.variables, **outcomes}, coords, attrs).dataset())
