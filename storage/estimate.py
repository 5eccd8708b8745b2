"""The estimated error of a run, as plain arrays that a file can hold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ..core.group import Group, Variable
from ..core.motion import Floats

if TYPE_CHECKING:
    import xarray as xr

TRUSTED = 1e-3
"""A run is trusted while each state is right to this share of its size."""

ROUNDING = 1e-12
"""States that should be zero pick up this share of the largest state, by rounding in many steps."""

_NAMED = 3

_AXES = {"times": ("sample",), "errors": ("sample", "key"), "sizes": ("key",), "delays": ("event",)}


@dataclass(frozen=True, eq=False)
class Estimate:
    """How far a run is from the true motion.

    Attributes
    ----------
    times
        From the start of the run to its end.
    errors
        The absolute error of each state at those times; NaN where it is not known.
    sizes
        The largest absolute value of each state, or of the vector that it is a component of.
        A state that is only rounding error takes its size from the others.
    delays
        The absolute error of each event's time; infinite if the event may not happen at all.
    trusted_until
        The last of `times` up to which all errors are within `TRUSTED` of the sizes.
    unchecked
        What the audit could not check.
    offsets
        The error of each state at the end with its sign, as far as that is known: what leads from
        the run to the second solution. None in older files.
    delay
        How much later the second solution ends, if an event ends the run.
    """

    times: Floats
    errors: Floats
    sizes: Floats
    delays: Floats
    trusted_until: float
    unchecked: tuple[str, ...] = ()
    offsets: Floats | None = None
    delay: float = 0.0

    @property
    def digits(self) -> int:
        """To how many digits of its size every state is right, all through the run."""
        shares = self.errors.max(axis=0)[self.sizes > 0] / self.sizes[self.sizes > 0]
        return max(int(-np.log10(shares.max(initial=ROUNDING))), 0)

    @property
    def omissions(self) -> list[str]:
        return omissions(self.unchecked)

    def group(self) -> Group:
        arrays = {name: Variable(axes, getattr(self, name)) for name, axes in _AXES.items()}
        attrs = {"trusted_until": self.trusted_until, "unchecked": "\n".join(self.unchecked)}
        if self.offsets is not None:
            arrays["offsets"], attrs["delay"] = Variable(("key",), self.offsets), self.delay
        return Group(arrays, attrs=attrs)

    @classmethod
    def from_group(cls, group: "xr.Dataset") -> Self:
        arrays = {name: group[name].to_numpy() for name in _AXES}
        unchecked = tuple(group.attrs.get("unchecked", "").splitlines())
        return cls(
            **arrays,
            trusted_until=float(group.attrs["trusted_until"]),
            unchecked=unchecked,
            offsets=group["offsets"].to_numpy() if "offsets" in group else None,
            delay=float(group.attrs.get("delay", 0.0)),
        )


@dataclass(frozen=True)
class Inherited:
    """What the checks of earlier runs leave to one that goes on from their end.

    The attributes are those of `Estimate`, with None for an offset that is not known.
    `trusted_until` is None if trust has lasted.
    """

    warnings: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    offsets: tuple[float | None, ...] = ()
    delay: float = 0.0
    sizes: tuple[float, ...] = ()
    trusted_until: float | None = None


def omissions(unchecked: tuple[str, ...]) -> list[str]:
    """A sentence on what the audit could not check, if there is any such thing."""
    named, rest = unchecked[:_NAMED], len(unchecked) - _NAMED
    more = f"; and {rest} more" if rest > 0 else ""
    return [f"The audit left out {'; '.join(named)}{more}."] if named else []
