"""From the measured states, quantities and forces of any model to a trial."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from math import hypot
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.motion import Floats
from ...core.scenario import Scenario, state_key
from ...core.signals import meanings, signal_units
from ...solvers.solve import initial_values, solve
from ...storage.tracks import Recording
from .orientations import POSITION, RADIANS, VELOCITIES, Orientation, measured_orientations
from .trial import Samples, Trial, Unknown
from .weights import spikes

EFFORT = 100
"""A search gives up on values that need this many times the steps or events of the first guess."""


def state_units(scenario: Scenario) -> dict[str, str]:
    """The unit of each state, by key (``white.x``) and bare name, and of each quantity or force."""
    states = [(body, state.name) for body in scenario.bodies for state in body.kind.states]
    keys = {state_key(body.name, name): body.kind.units.get(name, "") for body, name in states}
    bare = {name: body.kind.units.get(name, "") for body, name in states}
    return keys | bare | {k: unit for k, unit in signal_units(scenario).items() if k not in bare}


def unknown(scenario: Scenario, name: str, measured: Mapping[str, np.ndarray]) -> Unknown:
    """A parameter or initial state to be fitted, with the scenario's value as first guess."""
    if parameter := scenario.declared.get(name):
        value = scenario.parameters[name]
        default = np.nan_to_num(parameter.default)  # a user's own parameters have none
        size = float(abs(value) or abs(default) or min(1.0, parameter.high - parameter.low))
        low = max(parameter.low, 1e-9 * size) if parameter.positive else parameter.low
        return Unknown(name, value, size or 1.0, low, parameter.high, magnitude=True)
    if name not in scenario.state_keys:
        hint = suggestion(name, [*scenario.declared, *scenario.state_keys])
        raise ScenarioError(f"{name} is not a parameter or state of {scenario.model.name}. {hint}")
    if name in measured:
        return Unknown(name, float(measured[name][0]), float(measured[name].std()) or 1.0)
    value = initial_values(scenario)[name]
    return Unknown(name, value, abs(value) or 1.0)


def measured_states(recording: Recording, scenario: Scenario) -> dict[str, np.ndarray]:
    """For each state key that was measured, its times and values as two rows."""
    series = {}
    for name, values in recording.values.items():
        for body in np.unique(recording.bodies).tolist():
            rows = (recording.bodies == body) & np.isfinite(values)
            if rows.any():
                series[_key(scenario, body, name)] = np.array([recording.times[rows], values[rows]])
    return series


def unlike_starts(recordings: Sequence[Recording], scenario: Scenario) -> list[str]:
    """The states whose first samples differ between recordings by half their spread within one."""
    measured = [measured_states(recording, scenario) for recording in recordings]
    unlike = []
    for key in (key for key in measured[0] if key in scenario.state_keys):
        firsts, spreads = np.array(
            [(own[key][1, 0], own[key][1].std()) for own in measured if key in own]
        ).T
        if np.median(np.abs(firsts - np.median(firsts))) > np.median(spreads) / 2:
            unlike.append(key)
    return unlike


def series_trial(
    recording: Recording, scenario: Scenario, free: Sequence[str], from_first_sample: bool
) -> Trial:
    """The scenario beside the recording, and started in its first sample if that is asked for."""
    series = measured_states(recording, scenario)
    if not series:
        raise ScenarioError("all its columns are empty; fill them in.")
    orientations = measured_orientations(series, scenario, initial_values(scenario))
    for own in orientations:
        for key, component in zip(own.state_keys(), own.quaternions.T, strict=True):
            series[key] = np.array([own.times, component])
    apart = {key: spikes(values) for key, (_, values) in series.items()}
    sound = {key: values[~apart[key]] for key, (_, values) in series.items()}
    unknowns = tuple(unknown(scenario, name, sound) for name in free)
    if from_first_sample:
        scenario = _started(scenario, series)
        # A camera sees poses. Velocities are estimates from them, and are poor around an impact.
        posed = [own for own in orientations if series.keys() >= set(own.state_keys(POSITION))]
        estimated = {key for own in posed for key in own.state_keys(VELOCITIES)}
        series = {key: own for key, own in series.items() if key not in estimated}
    elif recording.times[0] < scenario.t_start:
        raise ScenarioError(
            f"its samples begin at t = {recording.times[0]:g}, before the scenario does; "
            f"add --set t_start={recording.times[0]:g}."
        )
    times, values = np.hstack(list(series.values()))
    states = np.repeat(np.arange(len(series)), [own.shape[1] for own in series.values()])
    weights = _weights(scenario, {key: sound[key] for key in series}, orientations)[states]
    weights[np.hstack([apart[key] for key in series])] = 0
    samples = Samples(times, states[:, None], values[:, None], weights)
    started = series.keys() & {*scenario.state_keys} - {*free} if from_first_sample else ()
    scenario, steps = _budgeted(scenario, float(times.max()))
    return Trial(
        recording.name,
        scenario,
        states=tuple(series),
        samples=samples[np.argsort(times, kind="stable")],
        unknowns=unknowns,
        orientations=tuple(orientations),
        started=tuple(sorted(started)),
        steps=steps,
    )


def _started(scenario: Scenario, series: Mapping[str, Floats]) -> Scenario:
    """The scenario that begins at the time of the first sample, in its states."""
    start = min(float(times[0]) for times, _ in series.values())
    series = {key: own for key, own in series.items() if key in scenario.state_keys}
    for key, (times, _) in series.items():
        if times[0] > start:
            raise ScenarioError(
                f"its first sample, at t = {start:g}, has no {key}; fill it in, or drop that row."
            )
    states = {key: float(values[0]) for key, (_, values) in series.items()}
    return replace(scenario.with_values(states), t_start=start, t_end=None)


def _weights(
    scenario: Scenario, series: Mapping[str, Floats], orientations: Sequence[Orientation]
) -> Floats:
    """States in different units count by their own spread, and an orientation in radians.

    The coordinates of a body with an orientation share one spread, so no direction counts more.
    """
    if residual_unit(scenario, list(series)) is not None:
        return np.ones(len(series))
    spreads = {key: values.std() for key, values in series.items()}
    for own in orientations:
        position = [key for key in own.state_keys(POSITION) if key in series]
        spreads |= dict.fromkeys(position, hypot(*(spreads[key] for key in position)))
        spreads |= dict.fromkeys(own.state_keys(), 1 / RADIANS)
    return np.array([1 / (spread or 1.0) for spread in spreads.values()])


@lru_cache(maxsize=4)
def _budgeted(scenario: Scenario, t_end: float) -> tuple[Scenario, int]:
    """The scenario with limits that follow from the steps of one run, and those steps."""
    scenario = replace(scenario, t_end=t_end)
    try:
        motion = solve(scenario)
    except SolverError as error:
        motion = error.run
    limited = scenario.with_settings(
        max_steps=min(scenario.settings.max_steps, EFFORT * (motion.steps + 100)),
        max_events=min(scenario.settings.max_events, EFFORT * (len(motion.log.time) + 10)),
    )
    return limited, max(motion.steps, 1)


def residual_unit(scenario: Scenario, keys: Sequence[str]) -> str | None:
    """The unit that these states share, or None if they are not known to share one."""
    known = state_units(scenario)
    units = {known[key] for key in keys}
    return units.pop() if len(keys) == 1 or (len(units) == 1 and "" not in units) else None


def _key(scenario: Scenario, body: str, name: str) -> str:
    if name in scenario.state_keys:
        return name
    if name in meanings(scenario) and not any(
        name == k.rpartition(".")[2] for k in scenario.state_keys
    ):
        return name
    bodies = [own.name for own in scenario.bodies]
    if not body and len(bodies) > 1:
        raise ScenarioError(f"whose is {name}? Head it {bodies[0]}.{name}, or add a column body.")
    spelling = {own.casefold(): own for own in bodies}.get(body.casefold(), body)
    if (key := state_key(spelling or bodies[0], name)) not in scenario.state_keys:
        raise ScenarioError(f"{key} is not a state. {suggestion(key, scenario.state_keys)}")
    return key


def series_tables(scenario: Scenario) -> dict[str, Any]:
    """The tables of the file of a fitted scenario; none for a model written in Python."""
    if scenario.source is None:
        return {}
    tables = deepcopy(dict(scenario.source))
    parameters = tables.setdefault("parameters", {})
    for name, value in scenario.values.items():
        if name not in scenario.declared and "model" not in tables:
            tables.setdefault("initial", {}).setdefault("state", {})[name] = value
        elif isinstance(parameters.get(name), dict):
            parameters[name]["value"] = value
        else:
            parameters[name] = value
    if "model" not in tables and scenario.values.keys() - scenario.declared.keys():
        tables.pop("exact", None)  # it holds only for the file's own initial state
    settings = {name: getattr(scenario.settings, name) for name in ("step", "rtol", "atol")}
    given = {name: value for name, value in settings.items() if value is not None}
    solver = tables.get("solver", {}) | {"name": scenario.settings.name} | given
    return tables | {"t_start": scenario.t_start, "t_end": scenario.t_end, "solver": solver}
