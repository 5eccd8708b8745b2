"""What ``--calibrate table`` fits, and how far one billiard table may be from another.

The prior's standard deviation is a tenth of the range for a bounded parameter such as a
restitution. For any other it is 30% of the value, and at most 5 mm for a length.

``table`` leaves alone the cue, ``radius``, ``mass``, ``g``, ``settle_speed``, ``e_cloth``,
``cushion_height`` and ``cushion_wear``.
"""

from math import isfinite

from ...core.model import Parameter
from ...core.scenario import Scenario

TABLE = "table"

FIXED = ("radius", "mass", "g", "settle_speed", "e_cloth", "cushion_height", "cushion_wear")
"""These are known beforehand, or tracks without height cannot tell them from the others."""

SHARE_OF_VALUE, SHARE_OF_RANGE, METRES = 0.3, 0.1, 0.005
"""The standard deviation of a parameter from table to table: see `_deviation`."""


def table_priors(table: Scenario) -> dict[str, float]:
    """The size and the parameters of the laws, each with its likely distance from the preset."""
    return {
        parameter.name: _deviation(parameter, table.parameters[parameter.name])
        for parameter in table.model.parameters
        if parameter.name not in FIXED and parameter.unit != "deg"
    }


def _deviation(parameter: Parameter, value: float) -> float:
    """A share of the range where that is bounded, as for a restitution, and else of the value."""
    if isfinite(extent := parameter.high - parameter.low):
        return SHARE_OF_RANGE * extent
    deviation = SHARE_OF_VALUE * (abs(value) or abs(parameter.default) or 1.0)
    return min(deviation, METRES) if parameter.unit == "m" else deviation
