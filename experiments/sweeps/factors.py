"""How one parameter or initial state varies: over levels, or by a distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite, log
from typing import TypeAlias

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...solvers.solve import initial_values

Spec: TypeAlias = str | float | Sequence[float] | Floats
"""Numbers, or text as the command line takes it: ``0.1:0.3:5``, ``10%``, ``normal:0.2:0.01``."""

MAX_LEVELS = 10_000_000


@dataclass(frozen=True)
class Uniform:
    """Every value between two ends is equally likely."""

    low: float
    high: float
    has_ends = True

    def quantile(self, share: Floats) -> Floats:
        return np.clip(self.low + share * (self.high - self.low), self.low, self.high)

    def __str__(self) -> str:
        return f"{self.low!r}:{self.high!r}"


@dataclass(frozen=True)
class Normal:
    """A normal distribution, cut off where the parameter's valid range ends."""

    mean: float
    deviation: float
    low: float
    high: float
    has_ends = False

    def quantile(self, share: Floats) -> Floats:
        from scipy.special import ndtr, ndtri

        first, last = ndtr((np.array([self.low, self.high]) - self.mean) / self.deviation)
        inside = np.clip(first + share * (last - first), 2.0**-53, 1 - 2.0**-53)
        values: Floats = self.mean + self.deviation * ndtri(inside)
        return np.clip(values, self.low, self.high)

    def __str__(self) -> str:
        return f"normal:{self.mean!r}:{self.deviation!r}"


@dataclass(frozen=True)
class LogUniform(Uniform):
    """Every order of magnitude between two ends is equally likely."""

    def quantile(self, share: Floats) -> Floats:
        logarithms = Uniform(log(self.low), log(self.high)).quantile(share)
        return np.clip(np.exp(logarithms), self.low, self.high)

    def __str__(self) -> str:
        return f"loguniform:{super().__str__()}"


@dataclass(frozen=True)
class LogNormal:
    """The logarithm is normal, with the deviation `sigma`. It is cut off like `Normal`."""

    median: float
    sigma: float
    low: float
    high: float
    has_ends = False

    def quantile(self, share: Floats) -> Floats:
        least = log(self.low) if self.low > 0 else -inf
        logarithms = Normal(log(self.median), self.sigma, least, log(self.high)).quantile(share)
        return np.clip(np.exp(logarithms), self.low, self.high)

    def __str__(self) -> str:
        return f"lognormal:{self.median!r}:{self.sigma!r}"


Distribution: TypeAlias = Uniform | Normal | LogNormal


def nominal(scenario: Scenario, name: str) -> float:
    """The scenario's own value of a parameter or initial state."""
    scenario.checked(name, [])
    if name in scenario.parameters:
        return scenario.parameters[name]
    return float(initial_values(scenario)[name])


def bounds(scenario: Scenario, name: str) -> tuple[float, float]:
    """The least and the greatest valid value."""
    parameter = scenario.declared.get(name)
    if parameter is None:
        return -inf, inf
    least = float(np.finfo(float).tiny) if parameter.positive else -inf
    return max(parameter.low, least), parameter.high


def unit(scenario: Scenario, name: str) -> str:
    """The unit of a parameter, a state or ``t``."""
    return scenario.unit(name)


def levels(scenario: Scenario, name: str, spec: Spec) -> Floats:
    """The values along one axis of a grid: numbers, ``a,b,c`` or ``low:high:count``."""
    scenario.checked(name, [])
    forms = "give values such as 0.1,0.2,0.3 or low:high:count, or add --samples for a range"
    if isinstance(spec, str) and spec.count(":") == 2:
        low, high, count = _numbers(name, spec, spec.split(":"), forms)
        if not (count.is_integer() and 2 <= count <= MAX_LEVELS):
            raise ScenarioError(f"{name}={spec}: give a whole count from 2 to {MAX_LEVELS:,}.")
        spec = np.linspace(low, high, int(count))
    elif isinstance(spec, str):
        spec = _numbers(name, spec, spec.split(","), forms)
    values = np.atleast_1d(scenario.checked(name, spec))
    if values.ndim != 1 or not len(values):
        raise ScenarioError(f"{name}: give a flat list of at least one value.")
    return values


def distribution(scenario: Scenario, name: str, spec: Spec) -> Distribution:
    """What to sample from: two ends, ``low:high``, ``10%``, or a name and its two numbers."""
    least, most = bounds(scenario, name)
    forms = (
        "give low:high, a share of its value such as 10%, normal:mean:deviation, "
        "lognormal:median:sigma or loguniform:low:high"
    )
    if not isinstance(spec, str):
        spec = ":".join(map(repr, scenario.checked(name, spec).ravel().tolist()))
    text = spec.strip().lower()
    *kind, one, other = f":{text}".split(":")
    form = ":".join(kind[1:]).replace("-", "") if kind else None
    if text.endswith("%"):
        (percent,) = _numbers(name, spec, [text[:-1].lstrip("±")], forms)
        value = nominal(scenario, name)
        if value == 0:
            raise ScenarioError(f"{name} is 0, so {spec} of it is nothing; give low:high.")
        half = abs(value) * percent / 100
        low, high = max(value - half, least), min(value + half, most)
    elif form in ("normal", "lognormal"):
        middle, deviation = _numbers(name, spec, [one, other], forms)
        scenario.checked(name, middle)
        if deviation <= 0:
            raise ScenarioError(f"{name}={spec}: give a standard deviation above 0.")
        if form == "normal":
            return Normal(middle, deviation, least, most)
        if middle <= 0:
            raise ScenarioError(f"{name}={spec}: give a median above 0.")
        return LogNormal(middle, deviation, least, most)
    elif form in ("", "loguniform"):
        low, high = scenario.checked(name, _numbers(name, spec, [one, other], forms)).tolist()
    else:
        raise ScenarioError(f"{name}={spec} cannot be sampled; {forms}.")
    if not low < high:
        raise ScenarioError(f"{name}={spec} is an empty range; give the lower end first.")
    if form == "loguniform" and low <= 0:
        raise ScenarioError(f"{name}={spec}: give two ends above 0.")
    return LogUniform(low, high) if form == "loguniform" else Uniform(low, high)


def _numbers(name: str, spec: str, parts: Sequence[str], forms: str) -> list[float]:
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        raise ScenarioError(f"{name}={spec} is not understood; {forms}.") from None
    if not all(map(isfinite, numbers)):
        raise ScenarioError(f"{name}={spec}: give finite numbers.")
    return numbers
