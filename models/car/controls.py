"""What a scenario file says of a car's driver: numbers, expressions, or tables in time."""

from typing import Annotated, Any, TypeAlias

from pydantic import Discriminator, Tag

from ...core.errors import ScenarioError
from ...core.model import TIME, Expr
from ...core.tables import Table, brief
from ..elements.formulas import Formula, Scope
from .chassis import SPEED
from .curves import Curve, Row, clipped, joined, stepped
from .vehicle import STATES, Driver

MAX_STEER = 1.2
"""In radians. It also catches an angle given in degrees."""

_NAMES = {symbol.name: symbol for symbol in STATES} | {"speed": SPEED}
"""What a control may depend on, beside time and the parameters."""


def _form(given: Any) -> str:
    return "table" if isinstance(given, list | tuple) else "formula"


Control: TypeAlias = Annotated[
    Annotated[Curve, Tag("table")] | Annotated[Formula, Tag("formula")], Discriminator(_form)
]


class Controls(Table):
    throttle: Control = 0.0
    brake: Control = 0.0
    steer: Control = 0.0
    gear: Control = "auto"

    def driver(self, place: str, top_gear: int, scope: Scope) -> Driver:
        """The controls as expressions. A pedal's formula is kept between 0 and 1."""

        def read(key: str, low: float, high: float) -> Expr:
            given = getattr(self, key)
            if isinstance(given, str):
                value = scope.varying(given, _NAMES, f"{place}.{key}")
                if not value.is_number:
                    return value if key == "steer" else clipped(value)
                given = float(value)
            return joined(_rows(given, f"{place}.{key}", low, high), TIME)

        return Driver(
            read("throttle", 0, 1),
            read("brake", 0, 1),
            read("steer", -MAX_STEER, MAX_STEER),
            self._gear(f"{place}.gear", top_gear),
        )

    def _gear(self, place: str, top: int) -> Expr | None:
        if isinstance(self.gear, str):
            if self.gear.lower() == "auto":
                return None
            raise ScenarioError(f'{place} is {brief(self.gear)}; give "auto", a number or a table.')
        rows = _rows(self.gear, place, -1, top)
        if any(gear % 1 for _, gear in rows):
            raise ScenarioError(f"{place} has a fraction; give whole numbers, with 0 for neutral.")
        return stepped(rows, TIME)


def _rows(given: float | tuple[Row, ...], place: str, low: float, high: float) -> tuple[Row, ...]:
    rows = given if isinstance(given, tuple) else ((0.0, given),)
    for _, value in rows:
        if not low <= value <= high:
            raise ScenarioError(f"{place} reaches {value:g}; keep it from {low:g} to {high:g}.")
    return rows
