"""The sensitivity study: which parameter matters, and by how much."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, suggestion
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...core.units import magnitude
from ...storage.files import PathLike, check_writable, refuse_other_format
from ...storage.record import provenance
from ...storage.shards import Shards
from ...storage.study import as_study, save_study
from ..checking.single import own_warnings
from ..outputs import Outputs, checked_after, read_outputs
from ..simulation import for_many_runs
from ..sweeps.factors import Distribution, Spec, distribution, nominal
from ..sweeps.plan import MAX_RUNS, Plan, Progress
from ..sweeps.pool import Pool
from ..sweeps.study import whole_number
from .coefficients import with_named_coefficients
from .local import derivatives
from .results import Results
from .sampled import sampled

if TYPE_CHECKING:
    import xarray as xr

SAMPLES = {"sobol": 1024, "morris": 64, "uncertainty": 1024}
"""The methods that sample, each with its default number of samples."""

SPREAD = "10%"
MAX_PARAMETERS = 200
MAX_TIMES = 10_000


def sensitivity(
    scenario: Scenario,
    wrt: str | Sequence[str] | None = None,
    *,
    method: str = "local",
    outputs: Outputs = (),
    after: float | None = None,
    times: float | Sequence[float] = (),
    ranges: bool = True,
    vary: Mapping[str, Spec] | None = None,
    samples: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """How the outcome of a scenario depends on its parameters and initial states.

    Parameters
    ----------
    wrt
        Their names. By default the model's friction coefficients, or all its parameters if it
        marks none as such; with `vary`, those of `vary`. A coefficient that a file gives as a
        number has a name such as ``belt_static_friction``.
    method
        ``local`` gives exact derivatives. ``sobol`` and ``morris`` give global indices, and
        ``uncertainty`` the spread of the outcome, which ``sobol`` gives too.
    outputs, after
        As for `sweep`: results of your own, such as ``"gap=red.x - white.x"`` or ``"max(x)"``.
    times
        For ``local``: differentiate the states and outputs at these times too.
    ranges
        For ``local``: find how far each parameter can move before a derivative stops predicting
        its result, and before the sequence of events changes.
    vary
        For the others: by name, ``(low, high)``, ``"5%"`` or a distribution, as for `sweep`. The
        rest of `wrt` varies by 10% either way.
    samples, seed
        With d parameters, a sample is d + 2 runs for ``sobol`` and d + 1 for ``morris``.
    out, overwrite, workers, scheduler, progress
        As for `sweep`.
    **settings
        Solver settings, as for `simulate`.

    Returns
    -------
    xarray.DataTree
        Over ``output`` and ``parameter``: ``gradient`` and ``elasticity``, NaN where no derivative
        exists; ``first_order`` and ``total``; or ``mu_star`` and ``sigma``.

    Notes
    -----
    Each trial of a range is a fixed factor further out than the last. For ``linear_range`` the
    factor is 1.1, and 4 far inside the narrowest range; the last trial that holds is given. For
    ``range`` it is 1.03, and 4 within the first 0.1%; the end is refined by bisection. Large runs,
    and those that ``event`` cannot solve, take 2 and 4. Events of bodies that do not act on each
    other may swap without counting as a change.

    Where a run sits on a tie or a kink and both sides agree on a derivative, that is given. Numbers
    in formulas other than a contact's coefficients, and those of a model written in Python, stay
    fixed.

    ``samples`` is 1,024 by default, and 64 for ``morris``, which needs distributions with two ends.
    An index of an output that rarely changes rests on few runs, and its interval shows that.
    ``solver_error`` is the root mean square error of 32 of the runs, from a second solution with
    other steps. A sample with a failed run is left out, and the study stops if half are.
    ``moreau`` gives no derivatives, but can be sampled.

    A parameter's share is its effect on a result over the sum of all the parameters' effects.
    Without ``outputs``, the ranking takes the mean share over all results that respond. An
    effect below the result's ``resolution`` counts as zero. That is ten times ``rtol``, and at
    least 1e-10, of the result's size, or of that of its terms where they cancel. It is more
    where a second solution shows a larger error.
    """
    import xarray as xr

    given = _given(wrt, vary or {})
    scenario = with_named_coefficients(for_many_runs(scenario, settings), given)
    instants = _times(scenario, times)
    _check_options(method, instants, vary, samples, scheduler)
    pool = Pool(workers, scheduler)
    names = _names(scenario, given, nonzero=method != "local")
    read = read_outputs(scenario, outputs)
    arguments: dict[str, Any] = {"wrt": names, "method": method}
    arguments["outputs"] = {output.name: output.text for output in read}
    if (after := checked_after(scenario, read, after)) is not None:
        arguments["after"] = after
    if out is not None:
        refuse_other_format(out)
        check_writable(out, overwrite=overwrite)
    shards = None if out is None or method == "local" else Shards(Path(out))
    warnings: list[str] = []

    def gather(plan: Plan) -> dict[str, "xr.Dataset"]:
        if shards is not None:
            attrs = provenance("sensitivity", scenario, scenario.settings, arguments)
            shards.begin(plan.identity(attrs), overwrite=overwrite)
        groups = plan.gather(pool, progress, shards)
        warnings.extend(groups["runs"]["warning"].values.tolist())
        return groups

    if method == "local":
        arguments |= {"times": instants, "ranges": ranges}
        results = Results(scenario, read, instants, after)
        groups, own = derivatives(results, names, progress, ranges=ranges)
        doubts = own_warnings(scenario, outputs=read, after=after).splitlines()
        warnings.append("\n".join([*doubts, *own]))
    else:
        laws = _laws(scenario, names, vary or {})
        count = whole_number(
            "samples", SAMPLES[method] if samples is None else samples, 2, MAX_RUNS
        )
        seed = whole_number("seed", seed, 0, 2**32 - 1)
        arguments |= {"vary": {n: str(laws[n]) for n in names}, "samples": count, "seed": seed}
        groups = sampled(scenario, method, laws, read, after, count, seed, gather)
    study = as_study(xr.DataTree.from_dict(groups), "sensitivity", scenario, arguments, warnings)
    study.attrs["method"] = method
    if out is not None:
        save_study(study, out, overwrite=overwrite)
    if shards is not None:
        shards.discard()
    return study


def _check_options(
    method: str, times: Sequence[float], vary: object, samples: int | None, scheduler: str | None
) -> None:
    if method != "local" and method not in SAMPLES:
        raise ScenarioError(f"{method} is not a method. {suggestion(method, ['local', *SAMPLES])}")
    if method == "local" and (vary or samples is not None or scheduler):
        raise ScenarioError(
            "derivatives take no --vary, --samples or --scheduler; "
            "add --method sobol, morris or uncertainty."
        )
    if method != "local" and times:
        raise ScenarioError(f"{method} looks at the end of each run; set t_end instead of --times.")


def _given(wrt: str | Sequence[str] | None, vary: Mapping[str, Spec]) -> list[str] | None:
    if wrt is None and not vary:
        return None
    listed = [name.strip() for name in wrt.split(",")] if isinstance(wrt, str) else wrt or []
    return list(dict.fromkeys([*filter(None, listed), *vary]))


def _names(scenario: Scenario, names: list[str] | None, *, nonzero: bool) -> list[str]:
    if names is None:
        own = scenario.model.parameters
        usual = [p.name for p in own if p.friction] or [p.name for p in own or scenario.setup]
        names = [name for name in usual if not nonzero or nominal(scenario, name)]
    if not 1 <= len(names) <= MAX_PARAMETERS:
        raise ScenarioError(f"name from 1 to {MAX_PARAMETERS} parameters or states with --wrt.")
    for name in names:
        scenario.checked(name, [])
    return names


def _laws(
    scenario: Scenario, names: Sequence[str], vary: Mapping[str, Spec]
) -> dict[str, Distribution]:
    return {name: distribution(scenario, name, vary.get(name, SPREAD)) for name in names}


def _times(scenario: Scenario, times: float | Sequence[float]) -> list[float]:
    times = magnitude("times", times, scenario.unit("t"))
    try:
        instants: list[float] = np.unique(np.asarray(times, dtype=float)).tolist()
    except (TypeError, ValueError):
        raise ScenarioError("times must be numbers, such as --times 0.5,1,2.") from None
    if len(instants) > MAX_TIMES:
        raise ScenarioError(f"give at most {MAX_TIMES:,} times.")
    end = np.finfo(float).max if scenario.t_end is None else scenario.t_end
    first, last = sorted((scenario.t_start, end))
    for time in instants:
        if not first <= time <= last:
            raise ScenarioError(
                f"the time {time:g} is outside the run; keep from t_start to t_end."
            )
    return instants
