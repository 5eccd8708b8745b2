"""A run's numbers as the command prints them: with no digit that its error leaves in doubt."""

from math import floor, isfinite, log10
from typing import TYPE_CHECKING, Self

from ..storage.estimate import TRUSTED

if TYPE_CHECKING:
    from ..storage.run import Run

MOST = 6
UNKNOWN = "?"


class Digits(float):
    """A number that prints as its `text` under any format, and that tables align as a number."""

    text: str

    def __new__(cls, value: float, text: str) -> Self:
        digits = super().__new__(cls, value)
        digits.text = text
        return digits

    def __format__(self, _: str) -> str:
        return self.text

    @classmethod
    def of(cls, value: float, error: float, size: float) -> Self:
        """`value` to the last digit that is right. One within a small error of zero is 0."""
        if not error or not isfinite(value):
            return cls(value, f"{value:.{MOST}g}")
        if isfinite(error) and value:
            count = min(MOST, floor(log10(abs(value))) + 1 + _decimals(error))
            if count > 0:
                return cls(value, f"{float(f'{value:.{count}g}'):.{MOST}g}")
        return cls(value, "0" if error <= TRUSTED * size else UNKNOWN)

    @classmethod
    def of_error(cls, error: float) -> Self:
        return cls(
            error, f"{error:.0e}" if error and isfinite(error) else "0" if error == 0 else "?"
        )


def final_states(run: "Run") -> dict[str, float]:
    """The states at the end. After trust has ended, an error is too rough to count digits by."""
    keys, values = run.motion.layout.keys, run.motion.final[0].tolist()
    if not (estimate := run.estimate):
        return dict(zip(keys, values, strict=True))
    errors, lost = (
        estimate.errors[-1],
        estimate.errors[len(estimate.errors) * 9 // 10 :].max(axis=0),
    )
    errors = errors if estimate.trusted_until == run.motion.t else lost
    sizes = estimate.sizes + estimate.sizes.max() * 1e-9
    return dict(zip(keys, map(Digits.of, values, errors.tolist(), sizes.tolist()), strict=True))


def event_times(run: "Run") -> list[float]:
    """The time of each event. That of one which may not happen has a question mark."""
    motion, estimate = run.motion, run.estimate
    times = (motion.t_start + motion.log.time).tolist()
    shown: list[float] = []
    for time, delay in zip(times, estimate.delays if estimate else [0] * len(times), strict=True):
        trusted = not estimate or abs(time - motion.t_start) <= abs(
            estimate.trusted_until - motion.t_start
        )
        if not (trusted and delay <= TRUSTED * abs(motion.duration)):
            shown.append(Digits(time, f"{time:.3g} {UNKNOWN}"))
        elif 1e-3 <= abs(time) < 1e9:
            decimals = min(MOST, max(_decimals(delay), 0)) if delay else MOST
            shown.append(Digits(time, f"{time:.{decimals}f}"))
        else:
            shown.append(Digits.of(time, delay, abs(motion.duration)))
    return shown


def accuracy(run: "Run") -> str:
    """What the checks have found, unless a warning says it."""
    estimate = run.estimate
    if estimate is None:
        return "It was not checked."
    if estimate.trusted_until != run.motion.t:
        return ""
    return f"Checked: every state is right to {estimate.digits} digits of its size."


def _decimals(error: float) -> int:
    """The last decimal place of which the error is at most half a unit."""
    return floor(-log10(2 * error))
