"""Datasets of hundreds of variables, from which one variable is still quick to get."""

from collections.abc import Callable, Hashable, Iterable

import xarray as xr

WIDE = 100
"""With fewer variables a lookup is quick enough, and a dataset keeps xarray's own class."""


class Dataset(xr.Dataset):  # type: ignore[no-untyped-call]
    """An `xarray.Dataset` that looks for a variable's coordinates among its coordinates alone.

    xarray tries every variable, so reading all of them takes time by the square of their number.
    The method is one that xarray does not promise; if that goes, only the speed does.
    """

    __slots__ = ()

    def _construct_dataarray(self, name: Hashable) -> xr.DataArray:
        if name not in self._variables:
            return super()._construct_dataarray(name)
        names: Iterable[Hashable] = {name, *self._coord_names}
        if len(self._coord_names) > 1:  # they keep their order
            names = filter(set(names).__contains__, self._variables)
        variables = {own: self._variables[own] for own in names}
        narrow = xr.Dataset._construct_direct(
            variables, self._coord_names, self._dims, indexes=self._indexes
        )
        return narrow._construct_dataarray(name)

    def __reduce__(self) -> tuple[Callable[..., xr.Dataset], tuple[xr.Dataset]]:
        """A pickle opens without stickslip."""
        plain = self.copy()
        plain.__class__ = xr.Dataset  # type: ignore[assignment]
        return xr.Dataset.copy, (plain,)


def with_quick_lookups(dataset: xr.Dataset) -> xr.Dataset:
    """The same object, which becomes a `Dataset` if it is wide."""
    if len(dataset.variables) >= WIDE and hasattr(xr.Dataset, "_construct_direct"):
        dataset.__class__ = Dataset
    return dataset
