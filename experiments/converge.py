"""How the error of each solver falls with its step or tolerance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, compress, pairwise
from operator import and_
from typing import Any, TypeAlias, Unpack

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..core.errors import ScenarioError
from ..core.motion import Floats
from ..core.scenario import Scenario
from ..core.settings import Controls, Settings
from ..solvers.methods.theory import (
    VARIABLE_ORDER,
    root_multiplicity,
    stage_order,
    theoretical_order,
)
from ..solvers.registry import ADAPTIVE
from ..storage.record import method_attributes
from ..storage.study import as_study
from .accuracy.dataset import groups, stability
from .accuracy.order import (
    AGREEMENT,
    COARSE,
    Fit,
    agrees,
    arrives,
    drifts,
    fit_order,
    holds,
    is_bent,
    is_straight,
)
from .accuracy.problems import Problems, Progress, of_each
from .accuracy.reference import AMPLIFIED, Reference, reference_for
from .accuracy.trial import DIVERGED, STEADY, Trial, attempt, check_error, settings_for

Ladder: TypeAlias = float | Sequence[float] | None

SOLVERS = ("euler", "heun", "rk4", "rk45", "event")

FEWEST_STEPS = 16
MOST_STEPS = 2**15
"""Steps are halved between these, unless the caller lists them."""

LOOSEST = 1e-3
TIGHTEST = 1e-13
FEWEST_RUNS = 4
USUAL_RUNS = 10
MOST_RUNS = 100

SETTLED = 0.03
"""Halving stops once the observed order is this close to the theory's."""


def converge(
    scenario: Problems,
    solvers: str | Sequence[Any] = SOLVERS,
    *,
    step: Ladder = None,
    rtol: Ladder = None,
    error: str = "steps",
    progress: Progress | None = None,
    **settings: Unpack[Controls],
) -> xr.DataTree:
    """Run each solver ever more finely, and fit the order of its states and of its event times.

    Parameters
    ----------
    scenario
        One, or a set of them as a list or by name, such as ``problem_set("hybrid")``.
    solvers
        Names, `Tableau` or `Multistep` objects, or `OdeSolver` classes.
    step
        The steps to try. One number is the coarsest, by default about a sixteenth of the run:
        it is halved until the order has settled or the error reaches round-off.
    rtol
        Likewise for adaptive solvers: from 1e-3 by default, in factors of ten.
    error
        Where the states' error is measured: at the solver's own ``steps``, in the ``final`` state,
        or in its ``dense`` output, which includes the error of interpolation.
    progress
        Called with the number of runs that are finished, and an estimate of all.
    settings
        As for `simulate`. ``events`` applies to the fixed-step solvers. ``atol`` goes with the
        loosest ``rtol``, and falls in proportion.

    Returns
    -------
    xarray.DataTree
        ``orders`` has the result for each ``solver``, and ``runs`` a row for each ``run``, with
        those that failed marked. The other groups are ``states``, ``events``, ``reference``,
        ``stability``, and ``drift`` if the model has invariants. Of a set, ``orders`` is also over
        ``problem``, and each one's study is whole under ``problems/NAME``.

    Notes
    -----
    Adaptive solvers go down to an ``rtol`` of 1e-13, and a run has at most 32,768 steps unless the
    steps are listed. An adaptive solver's order is fitted against the mean of the steps that the
    tolerance set, which leaves out those that an event cut short and those that grew freely, as
    while a body sticks. The drift of invariants is taken at the solver's steps.

    The verdicts are:

    ``asymptotic``
        At least three successive runs lie on one line in the log-log plot, and the order is its
        slope.
    ``trend``
        They scatter, as an adaptive solver's do. The order is the slope through the finest runs,
        or through all if events are handled at the end of their step.
    ``unsettled``
        Their slope drifts or bends, or it is none that theory predicts and is steeper than the
        method's order or uncertain.
    ``exact``
        Even the coarsest run is at round-off, as ``verlet`` is on a bouncing ball.
    ``round-off``
        Too few runs are above round-off to give a slope.
    ``variable``
        The solver changes its order with the tolerance.
    ``stalled``
        The error stops falling, or never does.
    ``bounded``
        An adaptive solver's steps do not follow its tolerance, as when stability bounds them.
    ``one step``
        Every step is as long as the whole run, or longer.
    ``unresolved``
        The reference itself is too uncertain to show the errors, as late in a chaotic run.
    ``other events``
        Too few runs have the reference's events.
    ``undetermined``
        Too few runs gave a result.
    ``no events``
        There are no events whose times could be compared.

    The groups hold:

    ``orders``
        For each solver: ``theory``, ``stage_order``, ``root_multiplicity`` (on the unit circle),
        ``order``, ``verdict``, ``event_order``, ``event_verdict``; and ``stiff``, whether it is an
        implicit method whose order was fitted at steps at which ``rk4`` is unstable
    ``runs``
        For each run: its setting, ``status``, errors, work and ``drift``; ``departure``, the first
        event unlike the reference's; ``floor``, below which ``weighted_error`` is only rounding or
        the reference's; and ``fitted``, whether that counts towards the order or the slopes
    ``states``
        For each state: its ``unit``, ``size``, ``scale`` and ``weight`` (1 unless it is far smaller
        than another), each run's ``error`` and ``floor``, and the ``reference_error``
    ``events``
        Every run's events end to end, with the ``error`` of each time
    ``reference``
        Its events; its attributes say what it is and how accurate
    ``drift``
        The drift of each invariant over time
    ``stability``
        The factor by which one step multiplies the solution of y' = λy, over the complex plane of
        hλ. A method is stable where its size is at most 1. For ``verlet`` and ``symplectic-euler``
        it is that on an oscillator whose eigenvalues are λ and its conjugate.
    """
    check_error(error)
    steps, rtols = _listed("step", step), _listed("rtol", rtol)
    first = None if settings.get("atol") is None else rtols[0] if rtols else LOOSEST

    def study(problem: Scenario, report: Progress) -> xr.DataTree:
        problem = problem.with_settings(rtol=first, **settings)
        return _converge(problem, solvers, steps, rtols, error, report)

    return of_each(scenario, study, progress)


def _converge(
    scenario: Scenario,
    solvers: Any,
    steps: list[float],
    rtols: list[float],
    error: str,
    progress: Progress,
) -> xr.DataTree:
    chosen = settings_for(scenario, solvers)
    ladders = [steps if each.step else rtols for each in chosen]
    expected = [len(given) if len(given) > 1 else USUAL_RUNS for given in ladders]
    progress(0, sum(expected))
    reference = reference_for(scenario)
    if not reference.length:
        raise ScenarioError(
            f"{scenario.name}: the run takes no time; set it moving, or raise t_end."
        )

    trials: list[Trial] = []
    fits, floors, stiff = [], [], []
    for number, (each, given) in enumerate(zip(chosen, ladders, strict=True)):
        first = len(trials)
        for trial in _series(reference, each, given, error):
            trials.append(trial)
            to_come = max(0, first + expected[number] - len(trials)) + sum(expected[number + 1 :])
            progress(len(trials), len(trials) + to_come)
        own = trials[first:]
        slopes = _fits(reference, own, error)
        floors += _floors(reference, own)
        stiff.append(_is_stiff(reference, own, slopes[0], error))
        fits.append(_settled(reference, own, slopes, _predicted(reference, each, error, stiff[-1])))
    progress(len(trials), len(trials))

    found = groups(reference, trials, "run") | stability(chosen)
    found["runs"] = found["runs"].assign(
        floor=("run", floors),
        event_floor=("run", [reference.event_floor(trial.steps) for trial in trials]),
        fitted=("run", np.concatenate([_told(states) for states, _ in fits])),
        event_fitted=("run", np.concatenate([_told(events) for _, events in fits])),
    )
    found["orders"] = _orders(chosen, fits).assign(stiff=("solver", stiff))
    found["/"].attrs |= method_attributes(each.solver for each in chosen)
    names = [each.name for each in chosen]
    arguments = {"solvers": names, "step": steps, "rtol": rtols, "error": error}
    study, warnings = xr.DataTree.from_dict(found), [trial.warnings for trial in trials]
    return as_study(study, "converge", scenario, arguments, warnings=warnings)


def _listed(name: str, given: Any) -> list[float]:
    """The distinct values, from coarse to fine."""
    values = [] if given is None else list(given) if np.ndim(given) else [given]
    if len(values) > MOST_RUNS:
        raise ScenarioError(f"{name} has {len(values)} values; give at most {MOST_RUNS}.")
    for value in values:
        Settings(**{name: value})
    return sorted(set(map(float, values)), reverse=True)


def _series(
    reference: Reference, settings: Settings, given: Sequence[float], error: str
) -> Iterator[Trial]:
    if len(given) > 1:
        yield from (_trial(reference, settings, value, error) for value in given)
        return
    value = given[0] if given else _coarsest(reference, settings)
    if not settings.step:
        settings = replace(settings, max_steps=min(settings.max_steps, 2 * MOST_STEPS))
    trials: list[Trial] = []
    while not (trials and _enough(reference, trials)):
        trials.append(_trial(reference, settings, value, error))
        yield trials[-1]
        value = value / 2 if settings.step else float(f"{value / 10:.12g}")


def _coarsest(reference: Reference, settings: Settings) -> float:
    if not settings.step:
        return LOOSEST
    # An event on the grid, such as one that ends the run, is not handled late. A third of a step
    # stays a third of a step off the grid however often the step is halved.
    return reference.length / (FEWEST_STEPS + (1 / 3 if settings.events == "step-end" else 0))


def _trial(reference: Reference, settings: Settings, value: float, error: str) -> Trial:
    if settings.rtol is None:
        return attempt(reference, settings.updated(step=value), error)[0]
    atol = _scaled(settings.atol, value / settings.rtol)
    return attempt(reference, settings.updated(rtol=value, atol=atol), error)[0]


def _scaled(atol: Any, factor: float) -> Any:
    if isinstance(atol, Mapping):
        return {name: _scaled(own, factor) for name, own in atol.items()}
    return atol and float(f"{atol * factor:.12g}")


def _enough(reference: Reference, trials: Sequence[Trial]) -> bool:
    """Whether a finer run would show nothing new, or cost too much."""
    last = trials[-1]
    settings = last.settings
    if last.status == "refused" or last.steps >= settings.max_steps or len(trials) >= MOST_RUNS:
        return True
    if not settings.step and ((settings.rtol or 0) <= TIGHTEST or last.steps > MOST_STEPS / 2):
        return True
    if len(trials) < FEWEST_RUNS:
        return False
    floor, theory = _floors(reference, trials)[-1], theoretical_order(settings.solver)
    # A step that divides a period can be exact by accident, so a sudden fall needs another run.
    sudden = settings.step and trials[-2].weighted_error > AMPLIFIED * 4**theory * floor
    if last.weighted_error <= floor and not sudden:
        return True
    if not settings.step:
        return False
    if reference.length / settings.step > MOST_STEPS / 1.5:
        return True
    fits = _raw_fits(reference, trials)[: 2 if len(reference.motion.log.time) else 1]
    return len(trials) >= 2 * FEWEST_RUNS and all(
        fit.verdict == "round-off"
        or (fit.verdict == "asymptotic" and abs(fit.order - theory) < SETTLED)
        for fit in fits
    )


def _floors(reference: Reference, trials: Sequence[Trial]) -> list[float]:
    """For each run, the weighted error below which only rounding or the reference's shows.

    Any state may inherit the rounding of the largest. Where that would hide the errors of a far
    smaller state, and they are plainly not its own rounding, it is judged at its own size. So is
    the end of a motion that has decayed, since its earlier rounding has decayed with it.
    """
    common = [float((reference.weights * reference.floors(t.steps))[t.state]) for t in trials]
    above = sum(t.weighted_error > floor for t, floor in zip(trials, common, strict=True))
    at_end = all(t.error == t.final_error for t in trials if t.ok)
    if above < FEWEST_RUNS and at_end and AMPLIFIED * reference.remainder < 1:
        left = [reference.rounding(t.steps) * reference.remainder for t in trials]
        return list(map(min, left, common))
    if above >= FEWEST_RUNS or not _errs(reference, trials):
        return common
    return [float((reference.weights * reference.own_floors(t.steps))[t.state]) for t in trials]


def _errs(reference: Reference, trials: Sequence[Trial]) -> bool:
    """Whether any state's error is far beyond its own rounding."""
    return any((t.state_errors > AMPLIFIED * reference.own_floors(t.steps)).any() for t in trials)


def _raw_fits(reference: Reference, trials: Sequence[Trial]) -> tuple[Fit, Fit]:
    """Of the states and of the event times, against the step or an adaptive solver's mean step.

    A run with other events than the reference's is of another motion, and is left out.
    """
    fixed = bool(trials[0].settings.step)
    late = trials[0].settings.events == "step-end" and len(reference.motion.log.time) > 0
    sizes = _sizes(reference, trials)
    floors = _floors(reference, trials), [reference.event_floor(t.steps) for t in trials]
    errors = [
        (np.nan,) * 2 if t.events.departure else (t.weighted_error, t.event_error) for t in trials
    ]
    states, events = (
        fit_order(sizes, error, floor, smooth=fixed, late=late)
        for error, floor in zip(np.transpose(errors), floors, strict=True)
    )
    return states, events


def _sizes(reference: Reference, trials: Sequence[Trial]) -> Floats:
    """The step of each run; NaN where the setting did not decide it."""
    if not trials[0].settings.step:
        means = np.array([t.mean_step for t in trials])
        # A coarse run may have steady steps only within a short transient. Their mean, far below
        # that of a finer run, is not the step that made its error.
        transient = STEADY * means < np.fmax.accumulate(means[::-1])[::-1]
        return np.where(transient | _bounded(trials), np.nan, means)
    # All steps beyond the span give the same run.
    sizes = np.minimum([t.settings.step or 0 for t in trials], reference.length)
    return np.where(np.diff(sizes, append=0) < 0, sizes, np.nan)


def _bounded(trials: Sequence[Trial]) -> list[bool]:
    """Which runs are among the first, whose steps the tolerance does not yet set.

    Where it does, a method of order p has steps that fall at least like ``rtol^(1/(p+1))``. These
    fall with less than half that power.
    """
    power = 1 / (theoretical_order(trials[0].settings.solver) + 1)
    slow = [
        bool(b.mean_step / a.mean_step > ((b.settings.rtol or 1) / a.settings.rtol) ** (power / 2))
        for a, b in pairwise(trials)
        if a.settings.rtol
    ]
    return list(accumulate([*slow, any(slow[-1:])], and_)) if slow else [False] * len(trials)


def _fits(reference: Reference, trials: Sequence[Trial], error: str) -> tuple[Fit, Fit]:
    """The fits, with a solver that is exact told from one that was only run too finely."""
    states, events = _raw_fits(reference, trials)
    too_long = all(t.ok and (t.settings.step or 0) >= reference.length for t in trials)
    if too_long or all(_bounded(trials)):
        why = "one step" if too_long else "bounded"
        states, events = (
            fit._replace(verdict=why) if fit.verdict == "undetermined" else fit
            for fit in (states, events)
        )
    settings = trials[0].settings
    coarsest = _coarsest(reference, settings)
    if "round-off" in (states.verdict, events.verdict) and (
        (settings.step or settings.rtol or 0) < coarsest
    ):
        trials = [_trial(reference, settings, coarsest, error), *trials]
    strays = any(t.ok and t.events.departure for t in trials)
    rounded = np.less_equal([t.weighted_error for t in trials], _floors(reference, trials)).all()
    if rounded and not strays and not _errs(reference, trials):
        states = states._replace(verdict="exact")
    if not strays and all(t.event_error <= reference.event_floor(t.steps) for t in trials):
        events = events._replace(verdict="exact")
    if any(
        (t.state_errors > AMPLIFIED * reference.roundings(t.steps)).any()
        and t.state_errors[t.state] <= reference.floors(t.steps)[t.state]
        for t in trials
    ):
        states, events = (
            fit._replace(verdict="unresolved") if fit.verdict in ("exact", "round-off") else fit
            for fit in (states, events)
        )
    states, events = (_qualified(fit, reference, settings, strays) for fit in (states, events))
    if not len(reference.motion.log.time):
        events = events._replace(verdict="no events")
    return states, events


def _qualified(fit: Fit, reference: Reference, settings: Settings, strays: bool) -> Fit:
    """`fit`, without an order or a verdict that would mean nothing."""
    if not np.isnan(reference.parts_at) and fit.verdict != "asymptotic":
        return fit._replace(order=np.nan, verdict="unresolved")
    if strays and fit.verdict == "undetermined":
        return fit._replace(verdict="other events")
    if settings.solver in VARIABLE_ORDER and fit.verdict in ("trend", "stalled", "unsettled"):
        return fit._replace(order=np.nan, verdict="variable")
    return fit


def _predicted(reference: Reference, settings: Settings, error: str, stiff: bool) -> list[float]:
    """The method's order, then those to which late events, its interpolant or stiffness cut it."""
    orders: list[float] = [theoretical_order(settings.solver)]
    if settings.events == "step-end":
        orders.append(1)
    if settings.name in ADAPTIVE and (error == "dense" or len(reference.motion.log.time)):
        orders.append(ADAPTIVE[settings.name][1] + 1)
    if stiff:
        orders += [stage_order(settings.solver), stage_order(settings.solver) + 1]
    return [order for order in orders if not order > orders[0]]


def _settled(
    reference: Reference, trials: Sequence[Trial], fits: tuple[Fit, Fit], predicted: list[float]
) -> tuple[Fit, Fit]:
    """The fits, without the order of a trend that neither theory nor its own runs bear out.

    A rough solution can lower a method's order to any value, but a slope above it that does not
    hold from run to run is that of a feature which the steps are only beginning to resolve.
    """
    sizes, settings = _sizes(reference, trials), trials[0].settings
    # Events and adaptive steps scatter the errors, and two slopes always move one way.
    scatters = settings.step is None or len(reference.motion.log.time) > 0

    def judged(fit: Fit, errors: list[float]) -> Fit:
        if fit.verdict == "asymptotic":
            return _unless_drifting(fit, sizes, np.array(errors), predicted)
        if fit.verdict != "trend":
            return fit
        runs = sizes[fit.used], np.compress(fit.used, errors)
        if not scatters and is_bent(*runs, fit.order):
            return fit._replace(order=np.nan, verdict="unsettled")
        last = slice(0 if scatters else -4, None)
        moves = drifts(runs[0][last], runs[1][last], predicted[0])
        if moves and (not scatters or fit.used.sum() >= FEWEST_RUNS):
            return fit._replace(order=np.nan, verdict="unsettled")
        if any(agrees(fit.order, "trend", own) for own in predicted):
            return fit
        finest = [*compress(trials, fit.used)][-1]
        is_small = (finest.state_errors < COARSE * reference.sizes)[finest.state]
        if is_small and (
            holds(*runs, fit.order) if fit.order > predicted[0] else is_straight(*runs)
        ):
            return fit
        return fit._replace(order=np.nan, verdict="unsettled")

    states, events = fits
    return (
        judged(states, [np.nan if t.events.departure else t.weighted_error for t in trials]),
        judged(events, [np.nan if t.events.departure else t.event_error for t in trials]),
    )


def _unless_drifting(fit: Fit, sizes: Floats, errors: Floats, predicted: list[float]) -> Fit:
    """A line is no order if theory predicts none such, and its last three slopes drift away."""
    end = np.flatnonzero(fit.used)[-1] + 1
    last = np.flatnonzero((sizes[:end] > 0) & (errors[:end] > 0))[-4:]
    if len(last) < 4 or any(abs(fit.order - own) <= AGREEMENT for own in predicted):
        return fit
    runs = sizes[last], errors[last]
    if not drifts(*runs, np.nan) or any(arrives(*runs, own) for own in predicted):
        return fit
    return Fit(np.nan, "unsettled", np.isin(np.arange(len(sizes)), last))


def _told(fit: Fit) -> NDArray[np.bool_]:
    """The runs that give an order, or the slopes of one that is not settled."""
    return fit.used & bool(np.isfinite(fit.order) or fit.verdict == "unsettled")


def _is_stiff(reference: Reference, trials: Sequence[Trial], fit: Fit, error: str) -> bool:
    """Whether a method is implicit, and an explicit one is unstable at its fitted steps."""
    run = next(compress(trials, fit.used), None)
    if run is None:
        return False
    if np.isnan(stage_order(run.settings.solver)) and not run.counts.get("jacobians"):
        return False
    (explicit,) = settings_for(reference.scenario.with_settings(step=run.mean_step), "rk4")
    # An error far above the method's own may only be that of a lower order.
    bounds = np.maximum(DIVERGED * run.state_errors, COARSE * reference.scales)
    return not (attempt(reference, explicit, error)[0].state_errors <= bounds).all()


def _orders(chosen: Sequence[Settings], fits: Sequence[tuple[Fit, Fit]]) -> xr.Dataset:
    columns = {
        "theory": [theoretical_order(each.solver) for each in chosen],
        "stage_order": [stage_order(each.solver) for each in chosen],
        "root_multiplicity": [root_multiplicity(each.solver) for each in chosen],
        "order": [states.order for states, _ in fits],
        "verdict": [states.verdict for states, _ in fits],
        "event_order": [events.order for _, events in fits],
        "event_verdict": [events.verdict for _, events in fits],
    }
    return xr.Dataset(
        {name: ("solver", values) for name, values in columns.items()},
        coords={"solver": [each.name for each in chosen]},
    )
