"""Labelled arrays without xarray, whose import takes longer than most runs do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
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

        # The constructor aligns and merges its arguments, which takes longer than most runs do.
        assemble = getattr(xr.Dataset, "_construct_direct", None)
        if assemble is None or not self._needs_no_merging():
            return xr.Dataset(self.variables, self.coords, self.attrs)
        variables = {
            name: xr.Variable(*own, fastpath=own.values.dtype.kind in "fi")
            for name, own in self.variables.items()
        }
        indexes = {}
        for name, (_, values, attrs) in self.coords.items():
            indexes[name] = xr.indexes.PandasIndex(_index(name, values), name, values.dtype)
            variables |= indexes[name].create_variables()
            variables[name].attrs = attrs
        attrs = dict(self.attrs)
        dataset: xr.Dataset = assemble(variables, set(indexes), attrs=attrs, indexes=indexes)
        return dataset

    def _needs_no_merging(self) -> bool:
        """Whether all are plain arrays, and each coordinate is the index of its own dimension."""
        arrays = *self.variables.values(), *self.coords.values()
        dims = {dim for own in arrays for dim in own.dims}
        return (
            all(type(own.values) is np.ndarray for own in arrays)
            and all(c.dims == (n,) and c.values.dtype.kind in "fiU" for n, c in self.coords.items())
            and dims.isdisjoint(self.variables)
        )


def _index(name: str, values: NDArray[Any]) -> Any:
    import pandas as pd

    if values.dtype.kind == "U":
        return _labels(tuple(values.tolist())).copy(name=name)
    return pd.Index(values, name=name, copy=True)


@lru_cache(maxsize=8)
def _labels(names: tuple[str, ...]) -> Any:
    """The runs of a scenario share their names, of which pandas is slow to make an index."""
    import pandas as pd

    return pd.Index(np.array(names, dtype=str))


def variable_name(text: str) -> str:
    """A user's name as that of a study's variable: an `xarray.DataTree` reads a slash as a path."""
    return re.sub("/|%(?=2[F5])", lambda sign: quote(sign[0], safe=""), text)


def as_typed(name: object) -> str:
    """The text that gave a `variable_name`."""
    return re.sub("%2[F5]", lambda code: unquote(code[0]), str(name))
