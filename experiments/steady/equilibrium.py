"""Rest or steady sliding and its stability: at one point, over a parameter, or over two."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...core.errors import ScenarioError
from ...core.model import Timed
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..checking.records import steady_beyond
from ..dynamics.axes import Vary, read_axes
from ..dynamics.legs import prepared
from ..sweeps.factors import unit
from .balance import Balances, State
from .branch import Station, follow
from .chart import chart
from .extent import extent
from .regimes import check_supported
from .search import find_state
from .spectrum import Complex, at_corner, spectrum

if TYPE_CHECKING:
    import xarray as xr

MAX_POINTS = 250_000


def equilibrium(
    scenario: Scenario,
    vary: Vary = (),
    *,
    progress: Callable[[int, int], None] | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Find rest or steady sliding near the scenario's start, stable or not, and its eigenvalues.

    Parameters
    ----------
    vary
        One or two parameters: ``"NAME=FROM:TO:COUNT"``, a list of those, or ``{NAME: values}``.
    progress
        Called with the points of a map that are done, and their number.
    **settings
        For the run that supplies further guesses if Newton's method fails from the start.

    Returns
    -------
    xarray.DataTree
        Without `vary`: ``stable``, and the groups ``steady`` (the state, its drift and the extent
        of its set), ``forces`` and ``modes``. With one parameter: ``branch`` and ``points``. With
        two: ``map`` and ``boundary``.

    Raises
    ------
    SolverError
        If there is no steady state.

    Notes
    -----
    Without ``vary``, the groups hold:

    ``steady``
        Over ``state``: its ``value`` at ``t_start``, its ``drift``, and the ``lowest`` and
        ``highest`` value in its set.
    ``forces``
        The normal force and the friction of each contact, the reaction of each constraint, and the
        value of each ``sign``.
    ``modes``
        Least stable first: the ``real`` and ``imaginary`` part, the ``frequency`` in cycles per
        unit of time, the ``damping`` ratio, and the shape as an ``amplitude`` and a ``phase`` in
        degrees for each state.

    ``--json`` prints ``state``, ``eigenvalues`` (pairs of real and imaginary part), ``stable``,
    ``frequencies``, ``drift``, ``extent``, ``forces``, and the ``regime``, such as
    ``pad slipping``.

    With one parameter, ``branch`` holds the ``value``, ``states``, ``stability``, ``regime`` and
    eigenvalues (``real`` and ``imaginary``) at each of the COUNT values and at stations between
    them. The figures show the eigenvalues' paths, in which two modes can be seen to merge.
    ``points``, also printed by ``--json``, has the ``kind``, ``value`` and ``frequency`` of each
    bifurcation in the order met.

    With two, ``map`` holds, over the ``first`` and the ``second`` parameter, the ``stability``
    (``stable``, ``neutral``, ``unstable`` or ``none``), the ``growth`` and ``frequency`` of the
    least stable mode, and the ``states``. Each point's steady state is followed from a neighbour's,
    and the map changes to another branch only beyond a fold. ``boundary`` has a point on every edge
    of the grid along which stability is lost, located by Brent's method, in the order of each
    ``curve``. ``--json`` prints ``axes``, ``stable``, ``growth`` and ``boundary``. A map has at
    most 250,000 points.

    With the states z, the contacts' forces f and the mass matrix M, a motion obeys M z' = F(z, f,
    t), and one condition G(z, f, t) = 0 for each force: a closed gap, a slip of zero, or Coulomb's
    law. A drift w that leaves F and G unchanged is found from their symbols. Newton's method then
    solves M w = F and G = 0 with SymPy's exact Jacobian, scaled so that no choice of units changes
    a step. If a normal force comes out negative or a friction beyond its limit, that contact's
    status is changed and the equations are solved again. If the start leads to no steady state, it
    is tried at the steady speeds, with states such as a contact's age near their balance; and then
    the end and the mean of a run are tried.

    For the eigenvalues, the linearised conditions are differentiated until they give the forces,
    and the remaining matrix is restricted to the motions that they allow. Eigenvalues a million
    times smaller than the largest are taken from its inverse, unless sticking, or a drift that
    couples states, makes a set of steady states. Those below 1e-14 of the largest then count as
    neutral. A branch is followed by pseudo-arclength continuation, and a change in the number of
    unstable eigenvalues is located by bisection. Steps shorten while a real part nears 0 or two
    frequencies near each other, so narrow windows of instability are found too.
    """
    import xarray as xr

    scenario = prepared(scenario, settings)
    check_supported(scenario)
    axes = read_axes(scenario, vary, scenario.declared, "a parameter")
    if len(axes) > 2 or np.prod([len(axis.values) for axis in axes]) > MAX_POINTS:
        raise ScenarioError(f"vary at most two parameters, over at most {MAX_POINTS:,} points.")
    balances = Balances(scenario, [axis.name for axis in axes])
    keys, attrs = list(scenario.state_keys), {}
    units = np.array([unit(scenario, key) for key in keys], dtype=str)
    root, states = xr.Dataset({"unit": ("state", units)}, {"state": keys}), []
    if not axes:
        states = [find_state(balances, np.empty(0))]
        groups, stability = _point(states[0]), spectrum(states[0]).stability
        root["stable"] = stability == "stable"
        attrs = {"stability": stability, "regime": states[0].balance.description}
    elif len(axes) == 1:
        stations, attrs["ending"] = follow(balances, axes[0].values)
        states = [station.state for station in stations if not station.border]
        groups = {"branch": branch_of(stations), "points": _points(stations)}
    else:
        groups, states = chart(balances, [axis.values for axis in axes], progress)
    study = xr.DataTree.from_dict({"/": root, **groups})
    warnings = [*_warnings(scenario, states if len(axes) < 2 else []), *_run_out(balances, states)]
    study.attrs.update(attrs, warnings="\n".join(warnings))
    for axis, role in zip(
        axes, ("parameter",) if len(axes) == 1 else ("first", "second"), strict=False
    ):
        study.attrs.update({role: axis.name, f"{role}_unit": unit(scenario, axis.name)})
    return as_study(study, "equilibrium", scenario, {"vary": [axis.text for axis in axes]})


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    if "map" in study.children:
        cells, names = study["map"], {role: study.attrs[role] for role in ("first", "second")}
        curves = study["boundary"].to_dataset().drop_dims("state").to_dataframe().groupby("curve")
        return {
            "axes": {name: cells[role].to_numpy() for role, name in names.items()},
            "stable": cells["stability"].to_numpy() == "stable",
            "growth": cells["growth"].to_numpy(),
            "boundary": [
                {n: own[role].to_numpy() for role, n in names.items()} for _, own in curves
            ],
        }
    if "points" in study.children:
        points = study["points"].to_dataset()[["kind", "value", "frequency"]].to_dataframe()
        return {"points": points.to_dict("records"), "ending": study.attrs["ending"]}
    steady, modes = study["steady"].to_dataset().to_dataframe(), study["modes"]
    wide = steady[steady["lowest"] != steady["highest"]]
    return {
        "state": steady["value"].to_dict(),
        "eigenvalues": np.column_stack([modes["real"], modes["imaginary"]]),
        "stable": bool(study["stable"]),
        "frequencies": modes["frequency"].to_numpy()[modes["imaginary"].to_numpy() > 0],
        "drift": steady["drift"][steady["drift"] != 0].to_dict(),
        "extent": dict(zip(wide.index, wide[["lowest", "highest"]].to_numpy(), strict=True)),
        "forces": study["forces"].to_dataset()["value"].to_series().to_dict(),
        "regime": study.attrs["regime"],
    }


def branch_of(stations: Sequence[Station]) -> "xr.Dataset":
    """The steady states in the order met. Each eigenvalue keeps its place along the branch."""
    import xarray as xr

    paths, texts = (
        _paths(stations),
        {
            "stability": [own.spectrum.stability for own in stations],
            "regime": [own.state.balance.description for own in stations],
            "kind": [own.kind for own in stations],
            "border": [own.border for own in stations],
        },
    )
    return xr.Dataset(
        {
            "value": ("station", [own.value for own in stations]),
            "states": (("station", "state"), [own.state.states for own in stations]),
            "real": (("station", "mode"), paths.real),
            "imaginary": (("station", "mode"), paths.imag),
            **{name: ("station", np.array(own, dtype=str)) for name, own in texts.items()},
        }
    )


def _paths(stations: Sequence[Station]) -> Complex:
    count = max(len(own.spectrum.values) for own in stations)
    paths = np.full((len(stations), count), complex(np.nan, np.nan))
    for row, own in enumerate(stations):
        values = own.spectrum.values
        distances = np.abs(values[:, None] - paths[row - 1]) ** 2
        unknown = 2 * np.nan_to_num(distances).max(initial=0)
        paths[row, linear_sum_assignment(np.nan_to_num(distances, nan=unknown))[1]] = values
    return paths


def _points(stations: Sequence[Station]) -> "xr.Dataset":
    import xarray as xr

    points = [own for own in stations if own.kind]
    rates = np.array(
        [own.spectrum.values[own.critical].imag if own.kind == "hopf" else 0.0 for own in points]
    )
    states = np.reshape([own.state.states for own in points], (-1, stations[0].state.balance.size))
    return xr.Dataset(
        {
            "kind": ("point", np.array([own.kind for own in points], dtype=str)),
            "value": ("point", np.array([own.value for own in points])),
            "frequency": ("point", rates / (2 * np.pi)),
            "states": (("point", "state"), states),
        }
    )


def _point(state: State) -> dict[str, "xr.Dataset"]:
    import xarray as xr

    balance, own = state.balance, spectrum(state)
    lowest, highest = extent(state).T
    steady = {"value": state.states, "drift": state.drift, "lowest": lowest, "highest": highest}
    shapes = _normalised(
        own.shapes, [s not in balance.declaration.speeds for s in balance.declaration.states]
    )
    with np.errstate(invalid="ignore"):
        damping = -own.values.real / np.abs(own.values)
    modes = {
        "real": own.values.real,
        "imaginary": own.values.imag,
        "frequency": np.abs(own.values.imag) / (2 * np.pi),
        "damping": damping + 0.0,
        "trivial": own.trivial,
    }
    parts = {"amplitude": np.abs(shapes), "phase": np.degrees(np.angle(shapes))}
    reported = balance.declaration.reported
    names = np.array(list(reported), dtype=str)
    forces = balance.function(list(reported.values()))(state.unknowns, state.values)
    return {
        "steady": xr.Dataset({name: ("state", values + 0.0) for name, values in steady.items()}),
        "forces": xr.Dataset({"value": ("force", forces)}, {"force": names}),
        "modes": xr.Dataset(
            {name: ("mode", values) for name, values in modes.items()}
            | {name: (("mode", "state"), values) for name, values in parts.items()}
        ),
    }


def _normalised(shapes: Complex, coordinates: Sequence[bool]) -> Complex:
    """Each shape with its largest coordinate at 1."""
    weights = np.abs(shapes) * np.where(coordinates, 1, 1e-100)
    # Of two that are equal but for rounding, the first.
    largest = (weights >= (1 - 1e-9) * weights.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.asarray(shapes / shapes[np.arange(len(shapes)), largest, None] + 0.0)


def _warnings(scenario: Scenario, states: Sequence[State]) -> list[str]:
    found = []
    if sum(map(at_corner, states)) > len(states) / 2:
        found.append(
            "The equations have a corner at the steady state, as abs(v) has at rest, so the "
            "eigenvalues do not decide its stability; confirm it with a run."
        )
    modes = scenario.bodies[0].kind.modes.values()
    if any(isinstance(transition, Timed) for mode in modes for transition in mode.transitions):
        found.append("Timed events are left out of the steady state.")
    return found


def _run_out(balances: Balances, states: Sequence[State]) -> list[str]:
    """A sentence for each curve that one of the steady states reads beyond its points."""
    scenario, found = balances.scenario, dict[str, str]()
    names = [*(state.name for state in scenario.bodies[0].kind.states), *balances.free]
    for mode in dict.fromkeys(state.balance.regime.mode for state in states):
        own = [np.append(s.states, s.values) for s in states if s.balance.regime.mode == mode]
        found |= steady_beyond(scenario, mode, dict(zip(names, np.transpose(own), strict=True)))
    return list(found.values())
