"""Global indices through SALib: Sobol's shares of variance, and Morris's elementary effects.

SALib lays out points in the unit cube, which each parameter's distribution turns into values.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.motion import Floats

CONFIDENCE = 0.95
RESAMPLES = 100


@dataclass(frozen=True)
class Method:
    """A method whose runs come in groups of one per parameter and `extra` more.

    `points` takes SALib's problem, the number of groups and a seed. `indices` takes the problem,
    the points, one output's values and a seed, and gives what `names` renames. Its
    `bootstrap` for the intervals holds so many numbers for each group.
    """

    extra: int
    bootstrap: int
    points: Callable[[dict[str, Any], int, int], Floats]
    indices: Callable[[dict[str, Any], Floats, Floats, int], Mapping[str, Any]]
    names: Mapping[str, str]


def problem(count: int) -> dict[str, Any]:
    """The unit cube, as SALib describes it."""
    return {"num_vars": count, "names": list(map(str, range(count))), "bounds": [[0, 1]] * count}


def _sobol_points(cube: dict[str, Any], samples: int, seed: int) -> Floats:
    from SALib.sample import sobol

    # A count that is no power of two converges more slowly, and the intervals show it.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.asarray(sobol.sample(cube, samples, calc_second_order=False, seed=seed))


def _sobol_indices(cube: dict[str, Any], _: Floats, values: Floats, seed: int) -> Mapping[str, Any]:
    from SALib.analyze import sobol

    # SALib takes a seed of 0 for none. It warns of resamples in which a rare verdict is constant.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return dict(
            sobol.analyze(
                cube,
                values,
                calc_second_order=False,
                num_resamples=RESAMPLES,
                conf_level=CONFIDENCE,
                seed=seed + 1,
            )
        )


def _morris_points(cube: dict[str, Any], samples: int, seed: int) -> Floats:
    from SALib.sample import morris

    return np.asarray(morris.sample(cube, samples, seed=seed))


def _morris_indices(
    cube: dict[str, Any], points: Floats, values: Floats, seed: int
) -> Mapping[str, Any]:
    from SALib.analyze import morris

    return dict(
        morris.analyze(
            cube, points, values, num_resamples=RESAMPLES, conf_level=CONFIDENCE, seed=seed
        )
    )


METHODS = {
    "sobol": Method(
        extra=2,
        bootstrap=8 * RESAMPLES,
        points=_sobol_points,
        indices=_sobol_indices,
        names={
            "S1": "first_order",
            "S1_conf": "first_order_interval",
            "ST": "total",
            "ST_conf": "total_interval",
        },
    ),
    "morris": Method(
        extra=1,
        bootstrap=3 * RESAMPLES,
        points=_morris_points,
        indices=_morris_indices,
        names={
            "mu_star": "mu_star",
            "mu_star_conf": "mu_star_interval",
            "mu": "mu",
            "sigma": "sigma",
        },
    ),
}
