"""Sentences on where a run's answer may not be what its user meant."""

import numpy as np

from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from .constants import Doubt
from .world import World

STIFF = (
    "the problem is stiff: stability, and not accuracy, keeps this solver's steps short. "
    "radau or lsoda would be much faster."
)

STIFF_STEPS = 2_000
"""So many steps of `event` in a row that stability bounds are worth a warning."""

SLIGHT = 10
"""A motion within this factor of the contacts' thresholds is worth a warning."""

_CAUSES = {
    Doubt.SKIPPED: "{name} did not fire at t = {t:.9g}, because its guard was already past zero "
    "there. If it should fire at once in that case, give it if_past = true.",
    Doubt.MARGINAL: "whether {name} happens near t = {t:.9g} is within the solver's error, since "
    "its guard turns back so close to zero. Lower rtol and atol, or use the solver event.",
    Doubt.TIED: "whether {name} comes before or after another event at t = {t:.9g} is within the "
    "solver's error. Lower rtol and atol, or use the solver event.",
}


def kernel_warnings(world: World) -> list[str]:
    """One sentence for each name of a transition and each cause, in the order they arose."""
    c = world.c
    found: dict[object, str] = {STIFF: STIFF} if c.stiff_steps > STIFF_STEPS else {}
    if c.doubted:
        places = np.argwhere(world.doubts >= 0).tolist()
        for label, doubt in sorted(places, key=lambda place: world.doubts[*place]):
            name, time = world.program.labels[label], c.t_start + world.doubts[label, doubt]
            sentence = _CAUSES[Doubt(doubt)].format(name=name, t=world.program.sense * time)
            found.setdefault((name, doubt), sentence)
    return list(found.values())


def too_slight(scenario: Scenario, start: Floats, motion: Motion) -> list[str]:
    """For a user's own contacts: whether the whole motion is as slight as what they neglect."""
    model, size = scenario.model, motion.final.shape[1]
    inertia = model.kinds[0].inertia
    if inertia is None:
        return []
    sampled = motion.pieces.coefficients[motion.pieces.offset[:, None] + np.arange(size)]
    states = np.vstack([start[:size], sampled, motion.log.before[:, 0]])
    places, speeds = np.split(states, [size - len(inertia.speeds)], axis=1)
    settle = scenario.parameters["settle_speed"]
    # A motion that has only just begun is slight too, but nothing of it has been neglected.
    if (speeds[0].any() or speeds[1 + len(sampled) :].any()) and np.abs(speeds).max() > 1e-12:
        if np.abs(speeds).max() < SLIGHT * settle:
            return [
                f"all speeds are near settle_speed = {settle:g}, below which a rebound or a slip "
                "counts as none. Lower that parameter, or use smaller units."
            ]
        slack = max((c.slack for c in model.contacts if c.load is None), default=0.0)
        if np.ptp(places, axis=0).max() < SLIGHT * slack:
            return [
                f"the whole motion is near {slack:g}, within which a gap counts as closed. "
                "Use smaller units of length."
            ]
    return []


def raised_tolerance(asked: float, used: float) -> str:
    return f"rtol = {asked:g} is below what SciPy's solvers can keep, so {used:.3g} was used."
