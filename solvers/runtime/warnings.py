"""Sentences on where a run's answer may not be what its user meant."""

import numpy as np

from ..kernel.constants import Doubt
from .world import World

STIFF = (
    "the problem is stiff: stability, and not accuracy, keeps this solver's steps short. "
    "radau or lsoda would be much faster."
)

STIFF_STEPS = 2_000
"""So many steps of `event` in a row that stability bounds are worth a warning."""

_CAUSES = {
    Doubt.SKIPPED: "{name} did not fire at t = {t:.9g}, because its guard was already past zero "
    "there. If it should fire at once in that case, give it if_past = true.",
    Doubt.MARGINAL: "whether {name} happens near t = {t:.9g} is within the solver's error, since "
    "its guard turns back so close to zero. Lower rtol and atol, or use the solver event.",
    Doubt.TIED: "whether {name} comes before or after another event at t = {t:.9g} is within the "
    "solver's error. Lower rtol and atol, or use the solver event.",
    Doubt.LOWERED_RESTITUTION: "the impact at {name} at t = {t:.9g} would have created energy, as "
    "Newton's law can with friction, so its restitution was lowered until it kept the energy.",
    Doubt.JAMMED_SLIP: "friction at {name} left no finite force at t = {t:.9g} (Painleve's "
    "paradox), so an impulse ended its slip.",
    Doubt.INEXACT_FORCES: "the forces around {name} obey the laws of contact no better than to "
    "1e-5 of the loads from t = {t:.9g}, where several contacts wedge or are about to slip.",
    Doubt.SINGULAR: "the constraints around {name} all but lose rank at t = {t:.9g}, so rounding "
    "errors may decide on which branch the motion goes on.",
    Doubt.NO_PLAY: "at t = {t:.9g} the gap of {name} counts as closed, since it is tiny beside "
    "its coordinates, so that no rebound is possible. Make the relative motion a coordinate.",
    Doubt.CLOSED_AT_START: "the start gives {name} a gap below 1e-9 of its coordinates, which "
    "counts as closed. If that gap is meant, measure the coordinates from a nearer origin.",
    Doubt.NESTED: "from t = {t:.9g} a sign sticks within the {name}, which reads it on one side "
    "only. Write the two sides of the inner sign as the branches of a choice.",
}


def kernel_warnings(world: World) -> list[str]:
    """One sentence for each name of a transition and each cause, in the order they arose."""
    c = world.c
    found: dict[object, str] = {STIFF: STIFF} if c.counts.stiff_steps > STIFF_STEPS else {}
    if c.outcome.doubted:
        places = np.argwhere(world.doubts >= 0).tolist()
        for label, doubt in sorted(places, key=lambda place: world.doubts[*place]):
            name, time = (
                world.program.labels[label],
                c.settings.t_start + world.doubts[label, doubt],
            )
            sentence = _CAUSES[Doubt(doubt)].format(name=name, t=world.program.sense * time)
            found.setdefault((name, doubt), sentence)
    return list(found.values())


def raised_tolerance(asked: float, used: float) -> str:
    return f"rtol = {asked:g} is below what SciPy's solvers can keep, so {used:.3g} was used."
