"""Columns that are paired by position must not label their rows in different orders."""

from collections.abc import Iterable
from typing import Any

from ..core.errors import ScenarioError


def refuse_misaligned(columns: Iterable[Any]) -> None:
    """A Series and a column of `DataFrame.to_dict` label their rows, and pandas pairs by label."""
    labels = [list(own.keys()) for own in columns if hasattr(own, "keys")]
    if any(own != labels[0] and {*own} == {*labels[0]} for own in labels):
        raise ScenarioError(
            "the columns have the same row labels in different orders; put them into one "
            "DataFrame to pair them by label, or give arrays to pair them by position."
        )
