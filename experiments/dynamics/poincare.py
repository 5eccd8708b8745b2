"""The Poincare section of one long run."""

from typing import TYPE_CHECKING, Unpack

from ...core.errors import SolverError
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..sweeps.study import whole_number
from .attractors import described_states, pace_of, sampled
from .bifurcate import MAX_NUMBERS
from .legs import SETTLES, leg_so_far, leg_warnings, prepared, settles, span_of
from .orbit import map_arguments, moving_frame
from .returns import return_map
from .shooting import NoReturn

if TYPE_CHECKING:
    import xarray as xr


def poincare(
    scenario: Scenario,
    *,
    section: str | None = None,
    period: str | float | None = None,
    settle: int = 400,
    keep: int = 20_000,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """The states at many returns of one run, which goes on for as long as those take.

    Parameters
    ----------
    section, period, **settings
        As for `orbit`.
    settle, keep
        How many returns to leave out, and how many to keep after those.

    Returns
    -------
    xarray.DataTree
        The ``time`` of each ``sample``, and the ``states`` then.
    """
    import xarray as xr

    given = prepared(scenario, settings)
    scenario, chosen = return_map(given, section, period)
    settle = whole_number("settle", settle, 0, 10**9)
    keep = whole_number("keep", keep, 1, MAX_NUMBERS // len(scenario.state_keys))
    pace = pace_of(scenario, chosen)
    try:
        found = sampled(scenario, chosen, None, settle, keep, pace)
    except NoReturn as error:
        calm = settles(leg_so_far(scenario, None, span_of(scenario)))
        cure = f". {SETTLES}" if calm else "; lower --settle and --keep."
        raise SolverError(f"{scenario.name}: {error}{cure}") from None
    columns = {"time": ("sample", found.times), "states": (("sample", "state"), found.states)}
    study = xr.DataTree(described_states(scenario, pace).assign(columns))
    study.attrs.update(map=str(chosen), moving_frame=moving_frame(given, chosen))
    arguments = {"settle": settle, "keep": keep, **map_arguments(scenario, chosen)}
    warnings = [found.warning, leg_warnings(scenario, found.end, pace)]
    return as_study(study, "poincare", given, arguments, warnings)
