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

FEW_LABELS = 100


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
        """What ``xarray.Dataset`` makes of these, without its aligning and merging.

        That takes as long as a short run, and is needed only where names clash.
        """
        import xarray as xr

        dims = {dim for own in (*self.variables.values(), *self.coords.values()) for dim in own[0]}
        construct = getattr(xr.Dataset, "_construct_direct", None)  # which xarray does not promise
        if construct is None or not self.variables.keys().isdisjoint({*dims, *self.coords}):
            return xr.Dataset(self.variables, self.coords, self.attrs)
        variables: dict[Any, xr.Variable] = {
            name: xr.Variable(*own, fastpath=_is_plain(own[1]))
            for name, own in (*self.variables.items(), *self.coords.items())
        }
        indexes = {}
        for name in self.coords:
            if (own := variables[name]).dims == (name,):
                indexes[name] = _index(name, own)
                variables |= indexes[name].create_variables({name: own})
        attrs = dict(self.attrs) or None
        dataset: xr.Dataset = construct(variables, set(self.coords), attrs=attrs, indexes=indexes)
        return dataset


def _index(name: str, labels: "xr.Variable") -> "xr.indexes.PandasIndex":
    import pandas as pd
    from xarray.indexes import PandasIndex

    if labels.dtype.char not in "dlqU":
        return PandasIndex.from_variables({name: labels}, options={})
    if labels.dtype.char == "U" and 0 < labels.size <= FEW_LABELS:
        index = _text_index(name, *labels.data.tolist()).view()
    else:
        index = pd.Index(labels.data, name=name)
    return PandasIndex(index, name, labels.dtype, fastpath=True)


@lru_cache(maxsize=16)
def _text_index(name: str, *labels: str) -> Any:
    """Run after run has the same bodies, and pandas is slow to take texts."""
    import pandas as pd

    return pd.Index(np.array(labels), name=name)


def _is_plain(values: Any) -> bool:
    """Whether these are numbers or texts, which xarray would leave as they are."""
    if type(values) is not np.ndarray:
        return False
    kind = values.dtype.kind
    return kind in "fiubU" or (kind == "O" and {*map(type, values.ravel().tolist())} <= {str})


def variable_name(text: str) -> str:
    """A user's name as that of a study's variable: an `xarray.DataTree` reads a slash as a path."""
    return re.sub("/|%(?=2[F5])", lambda sign: quote(sign[0], safe=""), text)


def as_typed(name: object) -> str:
    """The text that gave a `variable_name`."""
    return re.sub("%2[F5]", lambda code: unquote(code[0]), str(name))
