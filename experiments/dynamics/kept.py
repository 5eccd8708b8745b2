"""The record of one orbit on a branch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.errors import SolverError
from ...core.motion import Floats
from ..outputs import Output
from .cycle import extremes, first_harmonic, measured
from .loop import Guess, Loop


@dataclass(frozen=True)
class Orbit:
    """What is kept of each orbit on a branch. `kind` names the bifurcation, if it is at one.

    `states` has a row for each return, and `extremes` the lowest and the highest of each state.
    """

    guess: Guess
    value: float
    period: float
    states: Floats
    extremes: Floats
    harmonic: NDArray[np.complex128]
    outputs: Floats
    largest: float
    stable: bool
    kind: str = ""
    warning: str = ""

    @classmethod
    def of(cls, loop: Loop, outputs: Sequence[Output], kind: str = "") -> "Orbit":
        largest, stable = np.abs(loop.spectrum[0]).max(initial=0), loop.stability != "unstable"
        states, problem = loop.return_states, loop.problem
        if problem.marked is not None:
            highest = states[np.argsort(-states[:, problem.marked])][: problem.returns]
            states = np.full((problem.returns, states.shape[1]), np.nan)
            states[: len(highest)] = highest
        try:
            values, warning = measured(outputs, loop)
        except SolverError:
            values = np.full(len(outputs), np.nan)
            warning = "a fresh run round an orbit failed, so that orbit's outputs have no value."
        shape = loop.period, states, extremes(loop), first_harmonic(loop)
        return cls(loop.guess, loop.unknowns[-1], *shape, values, largest, stable, kind, warning)
