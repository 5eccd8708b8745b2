"""Measured quaternions. They are orientations, so q and -q agree and the length means nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.scenario import Scenario, state_key

QUATERNION = ("qw", "qx", "qy", "qz")
POSITION = ("x", "y", "z")
VELOCITIES = ("vx", "vy", "vz", "w1", "w2", "w3")

RADIANS = 2.0
"""The angle between two close orientations, over the distance between their unit quaternions."""


@dataclass(frozen=True)
class Orientation:
    """One body's unit `quaternions` at `times`. Each has the sign that is nearer the one before."""

    body: str
    times: Floats
    quaternions: Floats

    def state_keys(self, states: tuple[str, ...] = QUATERNION) -> list[str]:
        """The keys of these states of the body."""
        return [state_key(self.body, state) for state in states]

    def signs(self, simulated: Floats, times: Floats) -> Floats:
        """The signs that bring quaternions at these `times` nearest the measured ones."""
        rows = np.searchsorted(self.times, times).clip(max=len(self.times) - 1)
        return np.where((simulated * self.quaternions[rows]).sum(axis=-1) < 0, -1.0, 1.0)


def measured_orientations(
    series: Mapping[str, Floats], scenario: Scenario, start: Mapping[str, float]
) -> list[Orientation]:
    """Of each body whose four components are in `series`, at the times that have them all.

    The first takes the sign that is nearer the states in `start`.
    """
    found = []
    for body in scenario.bodies:
        keys = [state_key(body.name, state) for state in QUATERNION]
        if not all(key in series for key in keys):
            continue
        times = reduce(np.intersect1d, (series[key][0] for key in keys))
        quaternions = np.column_stack([np.interp(times, *series[key]) for key in keys])
        lengths = np.linalg.norm(quaternions, axis=1)
        if not len(times):
            raise ScenarioError(f"no row has all of {', '.join(keys)}; fill them in.")
        if not lengths.all():
            raise ScenarioError(
                f"the quaternion is zero at t = {times[lengths.argmin()]:g}; leave its cells empty."
            )
        before = np.vstack([[start[key] for key in keys], quaternions[:-1]])
        signs = np.cumprod(np.where((quaternions * before).sum(axis=1) < 0, -1, 1))
        found.append(Orientation(body.name, times, quaternions * (signs / lengths)[:, None]))
    return found


def angle_between(first: Floats, second: Floats) -> Floats:
    """In radians, for rows of unit quaternions whose signs agree."""
    return np.asarray(4 * np.arcsin(np.linalg.norm(first - second, axis=-1) / 2))
