"""The errors a user can meet. Each names the place, the cause and the cure."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class StickslipError(Exception):
    """Base of every error that stickslip raises on purpose."""


class ScenarioError(StickslipError):
    """Bad input. Commands exit with status 2."""


class SolverError(StickslipError):
    """The motion could not be continued. Commands exit with status 1.

    Attributes
    ----------
    run
        The run up to the failure, with the status ``failed``.
    """

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class StickslipWarning(UserWarning):
    """A result may not be what its user meant, or has fewer true digits than it shows."""


@contextmanager
def blame(place: str, joint: str = ": ") -> Iterator[None]:
    """Put `place` before the message of any `ScenarioError` from the block."""
    try:
        yield
    except ScenarioError as error:
        raise ScenarioError(f"{place}{joint}{error}") from None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or lists them."""
    names = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {names[close[0]]}?"
    listed = list(names.values())
    if not listed:
        return "There are none."
    return f"Choose from {', '.join(listed[:20])}{', ...' if len(listed) > 20 else '.'}"
