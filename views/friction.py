"""The usual pictures of a law of friction: its force against the slip speed, and against slip."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from .style import colour, label, legend, literal, subplots

MAX_CONTACTS = 4

CAPTION = (
    "Friction",
    "The friction of each contact against the speed of its slip, and against the distance that it "
    "has slipped. The area of a loop on the right is the energy that it takes.",
)


def figures(forces: xr.Dataset) -> dict[str, Figure]:
    """Of the declared contacts that rub most; nothing if none does."""
    if "resistance" not in forces:
        return {}
    largest = abs(forces["resistance"]).max("time").to_series()
    if not (names := largest[largest > 0].nlargest(MAX_CONTACTS).index.tolist()):
        return {}
    canvas, (by_speed, by_distance) = subplots(1, 2, size=(7.2, 3.4), sharey=True)
    times = forces["time"].to_numpy()
    for n, name in enumerate(names):
        slip, force = (forces[key].sel(contact=name).to_numpy() for key in ("slip", "resistance"))
        distance = np.cumsum(np.append(0, np.diff(times) * (slip[1:] + slip[:-1]) / 2))
        by_speed.plot(slip, force, color=colour(n), linewidth=1, label=literal(name))
        by_distance.plot(distance, force, color=colour(n), linewidth=1)
    speed = forces["slip"].attrs["units"]
    by_speed.set_xlabel(label("slip speed", speed))
    by_speed.set_ylabel(label("friction", forces["resistance"].attrs["units"]))
    by_distance.set_xlabel(label("slip", speed.removesuffix("/s") if "/s" in speed else ""))
    if len(names) > 1:
        legend(canvas)
    return {"friction": canvas}
