"""The ``[curves]`` of a scenario file: measured functions that any of its expressions can call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ..core.curve import Between, Samples
from ..core.errors import ScenarioError, blame
from ..core.tables import Number, Table, validate
from ..storage.sheets import read_columns


class _Listed(Table):
    x: list[Number]
    y: list[Number]
    between: Between = "linear"


class _Filed(Table):
    file: str
    x: Annotated[str, Field(min_length=1)]
    y: Annotated[str, Field(min_length=1)]
    between: Between = "linear"


def read_curves(tables: Mapping[str, Any], folder: Path) -> dict[str, Samples]:
    """Each curve by its name. A curve's file is looked for in `folder`."""
    curves = {}
    for name, given in tables.items():
        place = f"curves.{name}"
        if isinstance(given, Mapping) and "file" in given:
            filed = validate(_Filed, given, place)
            with blame(place):
                columns = read_columns(folder / Path(filed.file).expanduser(), [filed.x, filed.y])
            curves[name] = Samples(name, columns[filed.x], columns[filed.y], filed.between)
        elif isinstance(given, Mapping) and isinstance(given.get("x"), str):
            raise ScenarioError(
                f'{place}.x names a column; add file = "NAME.csv", or list numbers.'
            )
        else:
            listed = validate(_Listed, given, place)
            curves[name] = Samples(name, listed.x, listed.y, listed.between)
    return curves
