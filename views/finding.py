"""A finding: a sentence that keeps its numbers, and where in the study each of them is stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import xarray as xr

from .sections import amount, digits_to_tell, listed


@dataclass(frozen=True)
class Number:
    """A number in a finding, which prints with its `unit` and so many significant `digits`.

    Attributes
    ----------
    source
        The path of a stored variable or attribute, such as ``runs/error``. For a number that was
        worked out from stored ones it is the formula, such as ``count of runs/status != ok``.
    at
        For a stored number, its label along each dimension, or its position where there are no
        labels. None for one that was worked out.
    """

    value: float
    unit: str = ""
    source: str = ""
    at: Mapping[str, Any] | None = field(default=None, hash=False)
    digits: int = 3

    def __str__(self) -> str:
        if isinstance(self.value, int):
            return f"{self.value:,} {self.unit}".strip()
        return amount(self.value, self.unit, self.digits)


def cite(
    study: xr.DataTree, source: str, /, *, unit: str | None = None, digits: int = 3, **at: Any
) -> Number:
    """The number that `study` stores under `source`, by default with its stored unit."""
    group, _, name = source.rpartition("/")
    node = study[group] if group else study
    if name in node.attrs:
        return Number(xr.DataArray(node.attrs[name]).item(), unit or "", source, {}, digits)
    variable = node.to_dataset()[name].sel(at)
    unit = variable.attrs.get("units", "") if unit is None else unit
    return Number(variable.item(), unit, source, at, digits)


def percent(share: float, source: str) -> Number:
    """A share in percent, with the digits that tell most from all."""
    return Number(100 * share, source=source, digits=digits_to_tell(100 * share, 100) - 1)


class Finding(str):
    """A sentence, made by filling the braces of `template` with `facts`.

    A fact is a `Number`, another `Finding` as a clause, a name, or a list of these. Text of the
    user's goes among the facts, and never into the template.

    Attributes
    ----------
    topic
        The kind of claim, such as ``order``, by which a program picks findings out.
    see
        The title of the report's section in which a reader can check it.

    Examples
    --------
    >>> found = Finding("{name} errs by {error}.", "error", name="rk4", error=Number(0.02, "m"))
    >>> print(found, found.facts["error"].value)
    rk4 errs by 0.02 m. 0.02
    """

    template: str
    topic: str
    see: str
    facts: Mapping[str, Any]

    def __new__(cls, template: str, topic: str = "", /, *, see: str = "", **facts: Any) -> Self:
        words = {
            name: listed(fact, most=100) if isinstance(fact, list) else str(fact)
            for name, fact in facts.items()
        }
        finding = super().__new__(cls, template.format_map(words) if facts else template)
        finding.template, finding.topic, finding.see, finding.facts = template, topic, see, facts
        return finding

    @property
    def numbers(self) -> list[Number]:
        """Every number in the sentence, with those of its clauses."""
        return list(_numbers(list(self.facts.values())))


def _numbers(fact: object) -> Iterator[Number]:
    if isinstance(fact, Number):
        yield fact
    elif isinstance(fact, Finding):
        yield from fact.numbers
    elif isinstance(fact, list):
        for each in fact:
            yield from _numbers(each)
