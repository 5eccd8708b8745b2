"""The ``--vary`` options of a long-time study."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ...core.errors import ScenarioError, suggestion
from ...core.motion import Floats
from ...core.scenario import Scenario
from ..sweeps.factors import Spec, levels

Vary: TypeAlias = str | Sequence[str] | Mapping[str, Spec]


class Axis(NamedTuple):
    """A name, the text that says how it varies, and its values."""

    name: str
    text: str
    values: Floats


def read_axes(scenario: Scenario, vary: Vary, known: Collection[str], what: str) -> list[Axis]:
    """Each name must be one of `known`, which `what` describes."""
    texts = [vary] if isinstance(vary, str) else vary
    pairs = texts.items() if isinstance(texts, Mapping) else [t.partition("=")[::2] for t in texts]
    axes: dict[str, Axis] = {}
    for given, spec in pairs:
        name = given.strip()
        if isinstance(spec, str) and not spec:
            raise ScenarioError("a name and its values are needed; give --vary NAME=FROM:TO:COUNT.")
        if name not in known:
            raise ScenarioError(
                f"{name} is not {what} of {scenario.name}. {suggestion(name, known)}"
            )
        if name in axes:
            raise ScenarioError(f"--vary names {name} twice; give it once.")
        if isinstance(spec, str) and spec.count(":") == 1:
            raise ScenarioError(f"{name}={spec} lacks a count of values; give {name}={spec}:200.")
        values = levels(scenario, name, spec)
        if len(values) < 2 or not ((np.diff(values) > 0).all() or (np.diff(values) < 0).all()):
            raise ScenarioError(
                f"{name}: give two or more values that keep rising, or keep falling."
            )
        text = spec if isinstance(spec, str) else ",".join(map(repr, values.tolist()))
        axes[name] = Axis(name, f"{name}={text}", values)
    return list(axes.values())
