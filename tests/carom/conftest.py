import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables


class Carom:
    """Short ways to set balls on a table and to read them back."""

    @staticmethod
    def scenario(balls, laws=None, t_end=None, **parameters):
        tables = {"model": "carom", "balls": balls, "laws": laws or {}, "parameters": parameters}
        return from_tables(tables | ({} if t_end is None else {"t_end": t_end}))

    def run(self, *arguments, solver="event", **keywords):
        return stickslip.simulate(self.scenario(*arguments, **keywords), solver=solver)

    @staticmethod
    def balls(run, t=np.inf):
        """Axes ball, quantity (position, velocity, spin) and component."""
        return run.motion.vectors([t])[0, 0].reshape(-1, 3, 3)

    @staticmethod
    def names(run):
        return [name for name, _ in run.motion.sequence()]

    @staticmethod
    def energy(balls, radius=0.03075):
        """For each unit of a ball's mass."""
        position, velocity, spin = np.moveaxis(balls, -2, 0)
        kinetic = (velocity**2 / 2 + (radius * spin) ** 2 / 5).sum(axis=-1)
        return (kinetic + 9.81 * (position[..., 2] - radius)).sum(axis=-1)


@pytest.fixture(scope="session")
def carom():
    return Carom()
