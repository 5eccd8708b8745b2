"""The error of outputs: from the second solution, and from states that are moved by their errors.

Both solutions may round to the same value, which then decides a threshold or a logarithm.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ..measures.bodies import BodySignals
from ..outputs import Output, measure
from .difference import GOLDEN, Difference
from .linearised import is_examined
from .second import promised_share
from .starts import NUDGE, flowing


def doubtful_outputs(
    outputs: Sequence[Output], after: float | None, difference: Difference, settings: Settings
) -> list[str]:
    """A sentence for each output that is less exact than the states of a trusted run.

    An output's size is its value or, if that is more, its change when the states move by their
    sizes. So a sum that cancels is no doubt, unless the output `_magnifies` its error. One that no
    state moves is judged with the events.
    """
    scenario, motion, second = difference.scenario, difference.motion, difference.second
    estimate = difference.estimate
    outputs = [output for output in outputs if output.text not in scenario.state_keys]
    if not outputs or second.failure or estimate.trusted_until != motion.t:
        return []
    values = _values(outputs, after, scenario, motion)

    def either_side(shifts: Floats) -> list[Motion]:
        return [_moved(scenario, motion, estimate.times, side * shifts) for side in (1, -1)]

    def change(both: Sequence[Motion]) -> Floats:
        return np.asarray(
            np.fmax(*(np.abs(_values(outputs, after, scenario, own) - values) for own in both))
        )

    with np.errstate(all="ignore"):
        others = _values(outputs, after, second.scenario or scenario, second.motion)
        errors = np.where(np.isnan(values) & np.isfinite(others), np.inf, np.abs(others - values))
        moved = []
        if is_examined(scenario):
            states = np.vstack([motion.vectors(estimate.times[:-1])[:, 0], motion.final[0]])
            moves = (states != states[0]).any(axis=0)
            moved = either_side(moves * (estimate.errors + NUDGE * np.abs(states)))
            errors = np.fmax(errors, change(moved))
        share, sizes = promised_share(settings), np.nan_to_num(np.abs(values), posinf=0)
        if not (doubtful := errors > share * sizes).any():
            return []
        # A steady shift would cancel too, in the integral of a swing. An uneven one changes most
        # outputs by far more than they ever are, so it excuses only a much smaller error.
        uneven = np.sign(GOLDEN * np.arange(len(estimate.times)) ** 2 % 1 - 0.5)[:, None]
        steady, wavering = (
            np.nan_to_num(change(either_side(shifts)), posinf=0)
            for shifts in (estimate.sizes[None], uneven * estimate.sizes)
        )
        response = np.maximum(steady, share * wavering)
        large = (errors > share * response) & ((response > 0) | np.isinf(errors))
        for i in np.flatnonzero(doubtful & ~large) if moved else ():
            large[i] = _magnifies(outputs[i], scenario, [motion, *moved], estimate.times, share)
    return [
        f"the output {outputs[i].name} is {values[i]:.6g}, but "
        f"{'has a value' if np.isnan(values[i]) else f'changes by {errors[i]:.1g}'} within "
        "the error of the states. Keep its thresholds and singularities away from where the "
        "motion comes to rest, or measure the states from there."
        for i in np.flatnonzero(doubtful & large)
    ]


def _magnifies(
    output: Output, scenario: Scenario, motions: Sequence[Motion], times: Floats, share: float
) -> bool:
    """Whether what an output reads along the run loses the digits that it has had.

    As for a state, its size is the largest of its values that are right. So a difference that has
    rounded away counts once a growing factor lifts its error to that size, as in (T - 20) exp(t).
    """
    measured = {each.symbol for each in output.measures}
    parts = [output.expression, *(e.of for e in output.measures if not isinstance(e.of, str))]
    for part in (part for part in parts if measured.isdisjoint(part.free_symbols)):
        own, *others = (BodySignals(scenario, each, times).total(part)[0] for each in motions)
        errors = np.fmax.reduce(np.abs(np.subtract(others, own)))
        size = np.abs(own[errors <= share * np.abs(own)]).max(initial=0)
        # A jump that comes a little late is off at one time, and not at two in a row.
        lost = errors > share * size
        if size > 0 and (lost[-1] or (lost[1:] & lost[:-1]).any()):
            return True
    return False


def _values(
    outputs: Sequence[Output], after: float | None, scenario: Scenario, motion: Motion
) -> Floats:
    """NaN if the motion sticks at a jump of an output."""
    try:
        return measure(outputs, scenario, motion, after)[:, 0]
    except ScenarioError:
        return np.full(len(outputs), np.nan)


def _moved(scenario: Scenario, motion: Motion, times: Floats, shifts: Floats) -> Motion:
    """The motion with each state that flows moved by about the `shifts` that it has at `times`."""
    pieces, layout = motion.pieces, motion.layout
    # Unequal shares, so that a difference of states moves too.
    shifts = shifts * (1 + GOLDEN * np.arange(len(layout.keys)) % 1) * flowing(scenario)
    rows = np.abs(times - motion.t_start).searchsorted(np.abs(pieces.start))
    rows = rows.clip(max=len(shifts) - 1)
    coefficients, firsts = pieces.coefficients.copy(), np.cumsum([0, *map(len, layout.states)])
    widths = np.diff(firsts)
    for place in range(widths.max()):
        own = place < widths[pieces.body]
        coefficients[pieces.offset[own] + place] += shifts[
            rows[own], firsts[pieces.body[own]] + place
        ]
    moved = replace(pieces, coefficients=coefficients)
    return replace(motion, pieces=moved, final=motion.final + shifts[-1])
