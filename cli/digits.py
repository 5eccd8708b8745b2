"""A run's numbers as the command prints them: with no digit that its error leaves in doubt."""

from math import copysign, floor, inf, isfinite, log10
from typing import TYPE_CHECKING, Self

from ..storage.estimate import TRUSTED

if TYPE_CHECKING:
    from ..experiments.run import Run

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
    def of(cls, value: float, error: float, small: float) -> Self:
        """`value` to the last digit that is right. With none, it is 0 if the error is `small`."""
        if not error or not isfinite(value):
            return cls(value, f"{value:.{MOST}g}")
        if isfinite(error) and value:
            count = min(MOST, floor(log10(abs(value))) + 1 + _decimals(error))
            if count > 0:
                return cls(value, f"{float(f'{value:.{count}g}'):.{MOST}g}")
        return cls(value, "0" if error <= small else UNKNOWN)

    @classmethod
    def of_error(cls, error: float) -> Self:
        return cls(
            error, f"{error:.0e}" if error and isfinite(error) else "0" if error == 0 else "?"
        )


def final_states(run: "Run") -> dict[str, float]:
    """The states at the end."""
    keys, values = run.motion.layout.keys, run.motion.final[0].tolist()
    if not (estimate := run.estimate):
        return dict(zip(keys, values, strict=True))
    errors = estimate.errors[-1]
    if estimate.trusted_until != run.motion.t and not run.settings.step:
        # Two solutions that have parted may pass close to each other by chance.
        errors = estimate.errors[len(estimate.errors) * 9 // 10 :].max(axis=0)
    small = TRUSTED * estimate.sizes
    return dict(zip(keys, map(Digits.of, values, errors.tolist(), small.tolist()), strict=True))


def event_times(run: "Run") -> list[Digits]:
    """The time of each event, with a question mark once trust has ended or if it may not happen."""
    motion, estimate = run.motion, run.estimate
    trusted = inf
    if estimate:  # negative if trust has ended in a run that this one goes on from
        trusted = copysign(1, motion.duration) * (estimate.trusted_until - motion.t_start)
    delays = estimate.delays.tolist() if estimate else [0.0] * len(motion.log.time)
    shown = []
    for elapsed, delay in zip(motion.log.time.tolist(), delays, strict=True):
        time, moment = motion.t_start + elapsed, TRUSTED * abs(motion.duration)
        if delay > moment or (abs(elapsed) > trusted and trusted < abs(motion.duration) - moment):
            rough = Digits.of(time, max(delay, moment), 0).text.strip(UNKNOWN)
            shown.append(Digits(time, f"{rough} {UNKNOWN}"))
        elif 1e-3 <= abs(time) < 1e9:
            decimals = min(MOST, max(_decimals(delay), 0)) if delay else MOST
            shown.append(Digits(time, f"{time:.{decimals}f}"))
        else:
            shown.append(Digits.of(time, delay, moment))
    return shown


def end_time(run: "Run") -> str:
    """The time of the end, which is as exact as the event that brought it about, if one did."""
    motion = run.motion
    if run.estimate and motion.status != "finished" and motion.duration in motion.log.time[-1:]:
        return event_times(run)[-1].text
    return f"{motion.t:.9g}"


def accuracy(run: "Run") -> str:
    """What the checks have found, beside any warning."""
    estimate = run.estimate
    if estimate is None:
        return "It was not checked."
    if estimate.trusted_until != run.motion.t:
        return f"Digits that may be wrong are left out or marked {UNKNOWN}; --json gives them all."
    agreed = f"Checked: a second solution agrees to {estimate.digits} digits of each state's size."
    return " ".join([agreed, *estimate.omissions])


def _decimals(error: float) -> int:
    """The last decimal place of which the error is at most half a unit."""
    return floor(-log10(2 * error))
