"""Labelled arrays without xarray, whose import takes longer than most runs do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

from numpy.typing import NDArray

if TYPE_CHECKING:
    import xarray as xr


class Variable(NamedTuple):
    dims: tuple[str, ...]
    values: NDArray[Any]
    attrs: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Group:
    """What an `xarray.Dataset` holds, and what a group of a stored file does."""

    variables: Mapping[str, Variable] = field(default_factory=dict)
    coords: Mapping[str, Variable] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: "xr.Dataset") -> "Group":
        variables, coords = (
            {str(k): Variable(tuple(map(str, v.dims)), v.to_numpy(), v.attrs) for k, v in arrays}
            for arrays in (dataset.data_vars.items(), dataset.coords.items())
        )
        return cls(variables, coords, dataset.attrs)

    def dataset(self) -> "xr.Dataset":
        import xarray as xr

        return xr.Dataset(self.variables, self.coords, self.attrs)


def variable_name(text: str) -> str:
    """A user's name as that of a study's variable: an `xarray.DataTree` reads a slash as a path."""
    return re.sub("/|%(?=2[F5])", lambda sign: quote(sign[0], safe=""), text)


def as_typed(name: object) -> str:
    """The text that gave a `variable_name`."""
    return re.sub("%2[F5]", lambda code: unquote(code[0]), str(name))
