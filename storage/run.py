"""A run: a computed motion together with where it came from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ..core.motion import Motion
from ..core.scenario import Scenario
from ..core.settings import Settings

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Run:
    """The result of `simulate`."""

    motion: Motion
    scenario: Scenario
    settings: Settings

    def summary(self) -> dict[str, Any]:
        """The dict that ``stickslip run --json`` prints."""
        return self.motion.summary()

    @cached_property
    def trajectory(self) -> "xr.Dataset":
        """One variable per state, over time and, where bodies are named, body."""
        return self.motion.trajectory

    @cached_property
    def events(self) -> "xr.Dataset":
        """Time, name and bodies of each event, with those bodies' states before and after."""
        return self.motion.events

    def at(self, times: ArrayLike) -> "xr.Dataset":
        """Like `trajectory`, at any times, to the solver's accuracy; held beyond both ends."""
        return self.motion.at(times)
