"""Typical coefficients of some pairs of materials: a start, until you have measured your own."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from ...core.errors import ScenarioError, suggestion
from ...core.tables import brief


@dataclass(frozen=True)
class Material:
    """Each coefficient's one value or range, where it is known. `rolling_arm` is in metres."""

    friction: tuple[float, ...] = ()
    static_friction: tuple[float, ...] = ()
    rolling_arm: tuple[float, ...] = ()


MATERIALS: Mapping[str, Material] = {
    "wood-on-wood": Material((0.15, 0.4), (0.4, 0.6), (0.8e-3,)),
    "tyre-on-asphalt": Material((0.5,), rolling_arm=(0.10e-3,)),
    "tyre-on-concrete": Material((0.6,), rolling_arm=(0.15e-3,)),
    "ptfe": Material((0.04,)),
    "steel-on-steel": Material(rolling_arm=(0.005e-3, 0.01e-3)),
}


def coefficients(name: str, place: str) -> dict[str, float]:
    """The middle of each range that the table has for a material."""
    material = MATERIALS.get("-".join(str(name).lower().replace("_", " ").split()))
    if material is None:
        raise ScenarioError(f"{place} cannot be {brief(name)}. {suggestion(str(name), MATERIALS)}")
    return {key: fmean(values) for key, values in vars(material).items() if values}
