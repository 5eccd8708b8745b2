"""The map of the basins of attraction, with its table and findings."""

from collections import Counter
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from .finding import Finding, Number, cite
from .orbit import frame_of
from .sections import Section, figure_sections
from .style import GREY, INK, colour, counted, label, legend, mixed, subplots

MOST_COLOURS = 6
_TITLE = "Basins of attraction"


def figures(study: xr.DataTree) -> dict[str, Figure]:
    cells, attractors, points = study["map"], tables(study)["attractors"], study["points"]
    canvas, (axes,) = subplots(size=(6.4, 5.8))
    axes.grid(visible=False)
    shades = ["white", *(mixed(colour(k), "white", 0.35) for k in range(MOST_COLOURS)), GREY]
    numbers = cells["attractor"].to_numpy().clip(max=MOST_COLOURS + 1)
    style: dict[str, Any] = {
        "cmap": ListedColormap(shades),
        "vmin": -0.5,
        "vmax": len(shades) - 0.5,
    }
    axes.pcolormesh(cells["first"], cells["second"], numbers.T, rasterized=True, **style)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    names = [study.attrs[role] for role in ("first", "second")]
    for number, row in attractors.head(MOST_COLOURS).iterrows():
        text = f"{_nature(int(row['returns']))}: {100 * row['share']:.3g}%"
        axes.plot([], [], "s", color=shades[number], ms=9, label=f"{number}. {text}")
        if {*names} <= {*study["state"].to_numpy()}:
            own = points.to_dataset()["states"].sel(state=names)[points["attractor"] == number]
            size, edge = (1.5, 0.0) if len(own) > 200 else (5.0, 0.8)
            shade = mixed(colour(number - 1), INK, 0.3)
            axes.plot(*own.values.T, "o", mfc=shade, mec="white", ms=size, mew=edge)
    for number, name in ((MOST_COLOURS + 1, "other attractors"), (0, "no attractor")):
        if number in numbers:
            axes.plot([], [], "s", mfc=shades[number], mec=GREY, ms=9, label=name)
    across, up = (
        label(study.attrs[role], study.attrs[f"{role}_unit"]) for role in ("first", "second")
    )
    axes.set(xlabel=across, ylabel=up)
    legend(canvas)
    return {"basins": canvas}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    own, names = study["attractors"].to_dataset(), {r: study.attrs[r] for r in ("first", "second")}
    states = pd.DataFrame(
        own["state_at_return"].to_numpy(), own.indexes["attractor"], own["state"].to_numpy()
    )
    return {
        "map": study["map"].to_dataset().drop_dims("state").to_dataframe().rename_axis(index=names),
        "attractors": pd.concat([own[["share", "returns"]].to_dataframe(), states], axis=1),
    }


def findings(study: xr.DataTree) -> list[Finding]:
    """The attractors that most starts reach; then the starts that reach none."""
    own, cells = study["attractors"].to_dataset(), study["map"]
    starts = Number(cells["attractor"].size, source="size of map/attractor")
    count = Number(own.sizes["attractor"], source="size of attractors/share")
    words = "The {starts} starts reach {count} attractor" + ("." if count.value == 1 else "s.")
    found = [Finding(words, "count", see=_TITLE, starts=starts, count=count)]
    for number in own["attractor"].to_numpy()[:MOST_COLOURS].tolist():
        returns = cite(study, "attractors/returns", attractor=number)
        words = {
            0: "come to rest, or to steady sliding",
            -1: "reach a motion that never repeats",
        }.get(int(returns.value), "reach a cycle of {returns} return" + "s" * (returns.value > 1))
        share = own["share"].sel(attractor=number).item()
        facts = {"share": Number(100 * share, "%", "100 * attractors/share"), "returns": returns}
        found.append(Finding("{share} " + words + ".", "attractor", see="Attractors", **facts))
    endings = Counter(cells["ending"].to_numpy().ravel().tolist() if "ending" in cells else ())
    if others := [
        Finding("{count} {name}", name=name, count=Number(n, source="count of map/ending"))
        for name, n in endings.items()
        if name
    ]:
        found.append(Finding("Some starts reach none: {others}.", "endings", others=others))
    if endings["unsettled"]:
        words = "Unsettled motions are still dying away or growing; raise --settle."
        found.append(Finding(words, "settle"))
    if endings["neutral"]:
        found.append(Finding("Neutral motions lose too little to attract others.", "neutral"))
    if not study.attrs["comparable"]:
        words = "A parameter varies, so attractors are told apart by their returns alone."
        found.append(Finding(words, "parameter"))
    return found + frame_of(study)


def sections(study: xr.DataTree) -> list[Section]:
    caption = (
        "Each start has the colour of the attractor that it reaches. Where the axes are states, "
        f"dots are the attractors themselves, {study.attrs['map']}."
    )
    own = study["attractors"].to_dataset()
    table = tables(study)["attractors"].iloc[:, 2:].reset_index(allow_duplicates=True)
    table.insert(1, "share of the starts", own["share"].to_numpy())
    table.insert(2, "kind of motion", list(map(_nature, own["returns"].to_numpy().tolist())))
    words = f"The most visited first, each with a state of it {study.attrs['map']}."
    return [
        *figure_sections(figures(study), {"basins": (_TITLE, caption)}),
        Section("Attractors", words, table),
    ]


def _nature(returns: int) -> str:
    return {0: "steady", -1: "never repeats"}.get(returns, f"cycle of {counted(returns, 'return')}")
