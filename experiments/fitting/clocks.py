"""Recordings that begin long after the scenario does.

They may show a late part of its run, or be on a clock of their own. Only the user knows which.
"""

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...solvers.solve import initial_values
from ...storage.tracks import Recording
from .series import measured_states

OUT_OF_REACH = 1000
"""No run is fitted that must go on for this many times its own and the recording's length."""

FEW_SAMPLES = 2
"""An instrument that starts with the motion may miss this many samples."""

ALIKE = 0.1
"""A sample within this share of its column's range is taken for the initial state."""


def refuse_other_clock(recording: Recording, scenario: Scenario) -> None:
    """Refuse a recording beyond the run that is out of reach, or begins in the initial state."""
    lead, span = _lead_and_span(recording, scenario)
    length = max(span, _duration(scenario))
    if 0 < OUT_OF_REACH * length < lead or (
        _is_beyond(recording, scenario) and _begins_alike(recording, scenario)
    ):
        raise ScenarioError(
            f"{recording.name}: {_doubt(recording, scenario)} If they are a late part of the run, "
            f"add --set t_end={recording.times[-1]:.15g}."
        )


def clock_warning(recording: Recording, scenario: Scenario, *, is_explained: bool) -> str:
    """A doubt about a recording beyond the run, or a late one that the fit does not explain."""
    lead, span = _lead_and_span(recording, scenario)
    is_late = span > 0 and lead > FEW_SAMPLES * span / len(set(recording.times))
    if _is_beyond(recording, scenario) or (
        is_late and not is_explained and (lead > span or _begins_alike(recording, scenario))
    ):
        return f"In {recording.name}, {_doubt(recording, scenario)}"
    return ""


def _doubt(recording: Recording, scenario: Scenario) -> str:
    first = f"{recording.times[0]:.15g}"
    return (
        f"the samples begin at t = {first}, but the scenario starts at {scenario.t_start:.15g}. "
        f"If the motion starts with them, add --from-first-sample, or --set t_start={first} "
        "with a later t_end."
    )


def _lead_and_span(recording: Recording, scenario: Scenario) -> tuple[float, float]:
    first, last = map(float, recording.times[[0, -1]])
    return first - scenario.t_start, last - first


def _duration(scenario: Scenario) -> float:
    return 0.0 if scenario.t_end is None else scenario.t_end - scenario.t_start


def _is_beyond(recording: Recording, scenario: Scenario) -> bool:
    """Whether it begins after the run has ended, and later than it is long."""
    lead, span = _lead_and_span(recording, scenario)
    return scenario.t_end is not None and span > 0 and lead > max(span, _duration(scenario))


def _begins_alike(recording: Recording, scenario: Scenario) -> bool:
    """Whether each measured state that moves begins at its initial value."""
    try:
        measured = measured_states(recording, scenario)
    except ScenarioError:  # it is reported when the recording is fitted
        return False
    initial = initial_values(scenario)
    moving: list[tuple[Floats, float]] = [
        (values, initial[key])
        for key, (_, values) in measured.items()
        if key in scenario.state_keys and values.max() > values.min()
    ]
    return bool(moving) and all(
        abs(values[0] - start) <= ALIKE * (values.max() - values.min()) for values, start in moving
    )
