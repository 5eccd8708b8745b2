"""The ``[curves]`` of a scenario file: measured functions that any of its expressions can call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import field_validator

from ..core.curve import Between, Beyond, Samples
from ..core.errors import ScenarioError, blame
from ..core.tables import Number, Table, brief, validate
from ..storage.points import Axis, read_points


class _Listed(Table):
    x: list[Number]
    y: list[Number]
    between: Between = "linear"
    beyond: Beyond = None


class _Filed(Table):
    file: str
    x: Any = None
    y: Any = None
    x_unit: str = ""
    y_unit: str = ""
    x_file_unit: str = ""
    y_file_unit: str = ""
    between: Between = "linear"
    beyond: Beyond = None

    @field_validator("x", "y")
    @classmethod
    def _names_a_column(cls, column: Any) -> Any:
        if (type(column) is int and column > 0) or (isinstance(column, str) and column):
            return column
        raise ValueError(f"{brief(column)} is no column; give its name, or its number from 1.")


def read_curves(tables: Mapping[str, Any], folder: Path) -> dict[str, Samples]:
    """Each curve by its name. A curve's file is looked for in `folder`."""
    curves = {}
    for name, given in tables.items():
        place = f"curves.{name}"
        if isinstance(given, Mapping) and "file" in given:
            filed = validate(_Filed, given, place)
            with blame(place):
                x, y = read_points(
                    folder / Path(filed.file).expanduser(),
                    Axis(filed.x, filed.x_unit, filed.x_file_unit),
                    Axis(filed.y, filed.y_unit, filed.y_file_unit),
                )
            curves[name] = Samples(name, x, y, filed.between, filed.beyond)
        elif isinstance(given, Mapping) and isinstance(given.get("x"), str):
            raise ScenarioError(
                f'{place}.x names a column; add file = "NAME.csv", or list numbers.'
            )
        else:
            listed = validate(_Listed, given, place)
            curves[name] = Samples(name, listed.x, listed.y, listed.between, listed.beyond)
    return curves
