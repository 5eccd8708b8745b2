"""The view of a study that has no module here: no figures, and each group as a table."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..storage.study import groups_of
from .sections import Section


def figures(study: xr.DataTree) -> dict[str, Figure]:
    return {}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    return {
        path.strip("/") or "result": (
            group if group.dims else group.expand_dims("row")
        ).to_dataframe()
        for path, group in groups_of(study).items()
        if group.data_vars
    }


def findings(study: xr.DataTree) -> list[str]:
    return []


def sections(study: xr.DataTree) -> list[Section]:
    return [Section(name, "As it is stored.", table) for name, table in tables(study).items()]
