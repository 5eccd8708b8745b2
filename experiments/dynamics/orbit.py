"""A periodic orbit, stable or not, with its Floquet multipliers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import SolverError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...solvers.runtime.system import MAX_DERIVATIVES
from ...solvers.solve import initial_values
from ...storage.study import as_study
from ..outputs import Output, Outputs, read_outputs
from ..run import Run
from ..sweeps.factors import unit
from .cycle import fewest_returns, measured, once_around, orbit_warnings
from .legs import first_warnings, prepared
from .loop import Loop
from .returns import Section, Strobe, checked_returns, depends_on_time, return_map
from .search import find_orbit
from .shooting import shoot

if TYPE_CHECKING:
    import xarray as xr


def orbit(
    scenario: Scenario,
    *,
    section: str | None = None,
    period: str | float | None = None,
    returns: int = 1,
    drifting: str | Sequence[str] | None = None,
    outputs: Outputs = (),
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Find the periodic orbit near the scenario's start, by Newton's method on a return map.

    Parameters
    ----------
    section
        The event at which a model without ``t`` returns. By default its rarest. ``x_peak`` is
        an event at each maximum of the state x.
    period
        For a model with ``t``: the period of its force, as a number or an expression.
    returns
        How many returns the orbit takes to close.
    drifting
        States that need not come back, since nothing depends on them. By default they are found.
    outputs
        Expressions to measure over one period, such as ``"A=max(x)"``.
    **settings
        As for `simulate`. The solver is `event`, unless the scenario names one.

    Returns
    -------
    xarray.DataTree
        ``period`` and ``stable``; the groups ``multipliers``, ``section`` (the state there, and its
        drift), ``derivatives`` (of the period) and ``outputs``; and those of a run once around.

    Raises
    ------
    SolverError
        If there is no orbit nearby.

    Notes
    -----
    The parts of the result are:

    ``period``, ``stable``
        Stable means that every multiplier is inside the unit circle. A model without ``t`` always
        has one multiplier of exactly 1, for a shift along the orbit, and that one does not count.
    ``multipliers``
        All the eigenvalues of the monodromy matrix, largest first. Sticking or a plastic impact
        makes one 0.
    ``section``
        The state at the return, and how far each drifting state moves in a period.
    ``derivatives``
        The period's derivative by each parameter. It is NaN if the orbit is one of a family, as a
        frictionless pendulum's is.
    ``outputs``
        The value of each ``--output``, such as ``A=max(x)``, over one period. Any measure of a run
        may be used.
    ``trajectory``, ``events``
        The run once around. ``open_run`` and ``replay`` read it from the study's file.

    ``--json`` prints ``period``, ``state``, ``multipliers`` (pairs of real and imaginary part),
    ``stable``, ``drift``, ``period_gradient`` and ``outputs``. It also has two checks, which the
    findings quote: ``closure`` is by what share of a state's size a fresh run from the orbit misses
    its start, and ``trivial_error`` is how far the multiplier along the orbit is from 1.

    Newton's method solves for a point that the return map brings back, so it finds unstable orbits
    as well as stable ones. The point lies midway between two events, where the map is smooth. The
    monodromy matrix is the solver's exact derivative of one period, with the saltation matrix of
    every event, which accounts for the shift of its time. Where one period would magnify errors
    more than 1,000 times, as for a very unstable orbit or an earthquake cycle, it is cut into
    segments with unknown starts of their own (*multiple shooting*), and the multipliers are found
    without forming the product of the segments' matrices. If Newton's method fails, it is tried
    again at later points of the motion, up to 64 periods on, and the finding says so. If no orbit
    is found, the exit status is 1, and the message says what the motion did instead.

    An event, such as a periodic kick, may fall exactly on a sample of `period`. If it is also at
    ``t_start``, the state is sampled just before it, and otherwise just after it. So a sampled
    state is always one from which the scenario could start.

    With a period, a very unstable orbit is found from a start near which it stays throughout.
    Without, the start must be so close to it that a run comes round once. Its ``trajectory`` is
    then pieced together from the segments, and need not begin at the section.
    """
    import xarray as xr

    given = prepared(scenario, settings)
    (scenario, chosen), returns = return_map(given, section, period), checked_returns(returns)
    wanted = read_outputs(scenario, outputs)
    if isinstance(chosen, Strobe):
        chosen.check(scenario)
    loop, waited = find_orbit(scenario, chosen, returns, names_in(drifting))
    first = _nearest_return(loop)
    motion, closure = once_around(loop, first)
    if not closure <= np.sqrt(loop.tolerance):
        raise SolverError(
            f"{scenario.name}: Newton's method has found a periodic orbit, but a fresh run from it "
            f"misses its start by {closure:.2g} of a state's size. Lower --rtol, or start nearer."
        )
    run = Run(motion, scenario, scenario.settings)
    names = [parameter.name for parameter in scenario.model.parameters]
    groups = {
        "/": xr.Dataset({"period": loop.period, "stable": loop.stability == "stable"}),
        "multipliers": _multipliers(loop),
        "section": _section(loop, first),
        "derivatives": xr.Dataset(
            {
                "value": ("parameter", np.array([scenario.parameters[name] for name in names])),
                "period_gradient": ("parameter", _period_gradient(loop, names)),
            },
            {"parameter": np.array(names, dtype=str)},
        ),
        **{path: group.dataset() for path, group in run.groups().items()},
    }
    values, of_outputs = measured(wanted, loop, motion)
    if wanted:
        groups["outputs"] = described_outputs(wanted).assign(value=("output", values))
    study, trivial = xr.DataTree.from_dict(groups), loop.spectrum[1]
    study.attrs.update(map=str(chosen), settled=waited, fewest_returns=fewest_returns(loop))
    study.attrs.update(stability=loop.stability, verdicts=run.attrs["verdicts"], closure=closure)
    study.attrs.update(trivial_error=np.nan if trivial is None else abs(trivial - 1))
    study.attrs.update(segments=len(loop.segments), moving_frame=moving_frame(given, chosen))
    arguments = map_arguments(scenario, chosen) | {"returns": returns, "drifting": _drifting(loop)}
    arguments |= {"outputs": {own.name: own.text for own in wanted}} if wanted else {}
    warnings = [first_warnings(scenario, 0.0), orbit_warnings(loop.guess), of_outputs]
    return as_study(study, "orbit", given, arguments, warnings)


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    multipliers, section = study["multipliers"], study["section"].to_dataset()
    drifting = section.sel(state=section["drifting"])
    outputs = study.children.get("outputs")
    return {
        "period": study["period"].item(),
        "state": section["value"].to_series().to_dict(),
        "multipliers": np.column_stack([multipliers["real"], multipliers["imaginary"]]),
        "stable": bool(study["stable"]),
        "drift": drifting["drift"].to_series().to_dict(),
        "period_gradient": study["derivatives"]
        .to_dataset()["period_gradient"]
        .to_series()
        .to_dict(),
        "outputs": outputs["value"].to_series().to_dict() if outputs else {},
        "closure": study.attrs.get("closure"),
        "trivial_error": study.attrs.get("trivial_error"),
    }


def described_outputs(outputs: Sequence[Output]) -> "xr.Dataset":
    import xarray as xr

    names, units = (
        np.array([getattr(o, key) for o in outputs], dtype=str) for key in ("name", "unit")
    )
    return xr.Dataset({"output_unit": ("output", units)}, {"output": names})


def moving_frame(given: Scenario, chosen: Section | Strobe) -> int:
    """1 if the states are taken less their steady drift, as an attribute can hold it."""
    return int(isinstance(chosen, Section) and depends_on_time(given))


def names_in(given: str | Sequence[str] | None) -> list[str] | None:
    """The names in a list, or in text with commas between them."""
    if given is None:
        return None
    names = given.split(",") if isinstance(given, str) else map(str, given)
    return list(filter(None, map(str.strip, names)))


def map_arguments(scenario: Scenario, chosen: Section | Strobe) -> dict[str, Any]:
    """The arguments that give this return map again, with the same solver."""
    own = (
        {"section": chosen.event}
        if isinstance(chosen, Section)
        else {"period": chosen.formula.text}
    )
    return {**own, "solver": scenario.settings.name}


def _drifting(loop: Loop) -> str:
    keys = loop.motion.layout.keys
    return ",".join(key for index, key in enumerate(keys) if index not in loop.problem.kept)


def _multipliers(loop: Loop) -> "xr.Dataset":
    import xarray as xr

    decisive, trivial = loop.spectrum
    values = np.append(decisive, [] if trivial is None else [trivial])
    largest = np.abs(values).max() if len(loop.segments) == 1 else 0
    values[np.abs(values) < 1e-12 * largest] = 0  # all that is left is rounding
    order = np.lexsort((-values.imag, -np.abs(values)))
    columns = {
        "real": values.real,
        "imaginary": values.imag,
        "modulus": np.abs(values),
        "trivial": np.arange(len(values)) >= len(decisive),
    }
    return xr.Dataset({name: ("multiplier", own[order]) for name, own in columns.items()})


def _nearest_return(loop: Loop) -> int:
    """Of several returns, the one nearest to the scenario's start."""
    start = np.array(list(initial_values(loop.guess.scenario).values()))
    offsets = (loop.return_states - start)[:, loop.problem.kept] / loop.scale
    return int(np.linalg.norm(offsets, axis=1).argmin())


def _section(loop: Loop, first: int) -> "xr.Dataset":
    import xarray as xr

    scenario, kept, state = loop.guess.scenario, loop.problem.kept, loop.return_states[first]
    drifting = ~np.isin(np.arange(len(state)), kept)
    columns = {
        "value": state,
        "drifting": drifting,
        "drift": np.where(drifting, loop.gaps[-1], 0.0),
        "unit": np.array([unit(scenario, key) for key in scenario.state_keys], dtype=str),
    }
    coordinates = {"state": list(scenario.state_keys)}
    return xr.Dataset({name: ("state", own) for name, own in columns.items()}, coordinates)


def _period_gradient(loop: Loop, names: Sequence[str]) -> Floats:
    """By the implicit function theorem; NaN if the orbit is one of a family, or at a fold."""
    problem, size = loop.problem, len(loop.problem.scale)
    if isinstance(problem.map, Strobe):
        return problem.returns * problem.map.gradient(loop.guess.scenario, tuple(names))
    gradient = np.full(len(names), np.nan)
    if (np.abs(loop.spectrum[0] - 1) < np.sqrt(loop.margin)).any():
        return gradient
    room = max(MAX_DERIVATIVES - size, 1)
    for first in range(0, len(names), room):
        own = shoot(replace(problem, free=tuple(names[first : first + room])), loop.guess)
        by_states, by_parameters = np.hsplit(own.jacobian, [len(problem.kept)])
        shifts = -own.scales[0] * np.linalg.solve(by_states * own.scales[0], by_parameters).T
        changes = np.hstack([shifts, np.eye(len(shifts))])
        gradient[first : first + room] = [own.response(change)[1].sum() for change in changes]
    return gradient
