"""The tables and findings of steady states: one, a branch of them, or a map."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .eigenvalues import figures, measures
from .finding import Finding, Number, cite
from .sections import Section, figure_sections, headed, with_unit

_CAPTIONS = {
    "eigenvalues": (
        "Eigenvalues",
        "A small disturbance grows as exp(eigenvalue * t), so the state is stable if all lie left "
        "of the vertical axis. Over a parameter, each path starts at a dot.",
    ),
    "modes": (
        "Shapes of the modes",
        "How each coordinate moves in the least stable modes, as a share of the one that moves "
        "most. Coordinates that are out of phase trace an ellipse, on which friction can do work.",
    ),
    "stability": (
        "Growth and frequency of each mode",
        "The state is unstable where a rate of growth is above zero. In mode coupling, two "
        "frequencies merge and their rates of growth then part.",
    ),
    "branch": ("The steady state", "Solid where it is stable, and dashed where it is not."),
    "map": (
        "Map of stability",
        "The colour is the rate of growth of the least stable mode. The line is the boundary of "
        "stability, located on every edge of the grid that it crosses. Grey has no steady state.",
    ),
}
_KINDS = {"hopf": "Hopf point", "fold": "fold", "branch-point": "branch point"}


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    def table(group: str, *dimensions: str) -> pd.DataFrame:
        """The variables over just these dimensions, and then a column for each state."""
        own = study[group].to_dataset()
        listed = own.drop_dims(set(own.dims) - {*dimensions}).to_dataframe()
        if "states" not in own:
            return listed
        states = own["states"].to_numpy().reshape(len(listed), own.sizes["state"])
        return pd.concat(
            [listed, pd.DataFrame(states, listed.index, own["state"].to_numpy())], axis=1
        )

    if "map" in study.children:
        names = {role: study.attrs[role] for role in ("first", "second")}
        return {
            "map": table("map", *names).rename_axis(index=names),
            "boundary": table("boundary", "point").rename(columns=names),
        }
    if "branch" in study.children:
        paths = study["branch"].to_dataset()[["value", "real", "imaginary"]].to_dataframe()
        branch, points = table("branch", "station"), table("points", "point")
        return {"branch": branch, "points": points, "eigenvalues": paths}
    return {
        "steady": table("steady", "state").assign(unit=study["unit"].to_numpy()),
        "modes": table("modes", "mode"),
        "shapes": study["modes"].to_dataset()[["amplitude", "phase"]].to_dataframe(),
        "forces": table("forces", "force"),
    }


def findings(study: xr.DataTree) -> list[Finding]:
    if "map" in study.children:
        return _of_map(study)
    return of_branch(study, "branch") if "branch" in study.children else _of_point(study)


def sections(study: xr.DataTree) -> list[Section]:
    listed, drawn = tables(study), figure_sections(figures(study), _CAPTIONS)
    growth, frequency = (with_unit(*pair) for pair in measures(study))
    if "map" in study.children:
        return drawn
    if "branch" in study.children:
        value = with_unit(study.attrs["parameter"], study.attrs["parameter_unit"])
        points = study["points"].to_dataset()[["kind", "value", "frequency"]].to_dataframe()
        caption = (
            "In the order met. At a Hopf point a pair of eigenvalues crosses the imaginary axis, "
            "and a cycle is born. A real one crosses zero at a fold, where the branch turns back, "
            "and at a branch point, where other steady states split off."
        )
        headings = {"kind": "kind", "value": value, "frequency": frequency}
        return [Section("Bifurcations", caption, headed(points, headings)), *drawn]
    steady, modes = listed["steady"], listed["modes"].query("imaginary >= 0").copy()
    steady.loc[steady["lowest"] == steady["highest"], ["lowest", "highest"]] = np.nan
    steady["drift"] = steady["drift"].replace(0, np.nan)
    modes["trivial"] = np.where(modes["trivial"], "within the set", "")
    columns = ("state", "value", "unit", "drift", "lowest", "highest")
    parts = {"real": growth, "imaginary": "imaginary part", "frequency": frequency}
    return [
        Section(
            "The steady state",
            "At the start of the span. A state with a drift grows at that rate. Where a body is "
            "stuck, the set of steady states reaches from the lowest value to the highest.",
            headed(steady, dict(zip(columns, columns, strict=True))),
        ),
        Section(
            "Modes",
            "The eigenvalues, least stable first, with each complex pair once.",
            headed(modes, {**parts, "damping": "damping ratio", "trivial": "remark"}),
        ),
        Section(
            "Forces",
            "Of the contacts and constraints, and the value of each sign.",
            headed(listed["forces"], {"force": "force", "value": "value"}),
        ),
        *drawn,
    ]


def _of_point(study: xr.DataTree) -> list[Finding]:
    listed, stability = tables(study), study.attrs["stability"]
    (_, rate), (_, hertz) = measures(study)
    regime = Finding(" with {words}", words=study.attrs["regime"]) if study.attrs["regime"] else ""
    modes = listed["modes"].query("not trivial")
    if stability == "unstable" and not (modes["real"] > 0).any():
        reason = Finding("a switch drives the motion away on either side, or a contact jams")
    elif modes.empty:
        reason = Finding("nothing is free to move")
    else:
        mode, verbs = int(modes.index[0]), {"stable": "slowest", "unstable": "fastest"}
        facts: dict[str, Any] = {
            "verb": verbs.get(stability, ""),
            "rate": cite(study, "modes/real", unit=rate, digits=4, mode=mode),
            "frequency": cite(study, "modes/frequency", unit=hertz, digits=5, mode=mode),
        }
        words = "its {verb} mode has a rate of growth of {rate}"
        if stability == "neutral":
            words = "as far as the eigenvalues can tell, a mode neither grows nor dies away"
        swings = ", at a frequency of {frequency}" if modes["frequency"][mode] else ""
        reason = Finding(words + swings, **facts)
    verdict = "There is a steady state{regime}, and it is {stability}: {reason}."
    facts = {"regime": regime, "stability": stability, "reason": reason}
    found = [Finding(verdict, "stability", see="Modes", **facts)]
    drifts, ranges = [], []
    for name, row in listed["steady"].iterrows():
        if row["drift"]:
            unit = f"{row['unit']}/{study.attrs['time_unit']}" if row["unit"] else ""
            drift = cite(study, "steady/drift", unit=unit, digits=6, state=name)
            drifts.append(Finding("{name} at {drift}", name=name, drift=drift))
        if row["lowest"] != row["highest"]:
            low, high = (
                cite(study, f"steady/{end}", unit=row["unit"], digits=6, state=name)
                for end in ("lowest", "highest")
            )
            words = "{name} from {low} to {high}"
            if np.isinf([low.value, high.value]).all():
                words = "any {name}"
            elif np.isnan([low.value, high.value]).any():
                words = "{name} over a range that was not found"
            ranges.append(Finding(words, name=name, low=low, high=high))
    if drifts:
        words = "It drifts at steady rates: {drifts}."
        found.append(Finding(words, "drift", see="The steady state", drifts=drifts))
    if ranges:
        words = "It is one of a whole set of steady states, with {ranges}."
        found.append(Finding(words, "extent", see="The steady state", ranges=ranges))
    return found


def of_branch(study: xr.DataTree, group: str) -> list[Finding]:
    """What happens to the steady state along the branch in that group."""
    name, own = study.attrs["parameter"], study[group]
    stability, kinds, borders = (own[key].to_numpy() for key in ("stability", "kind", "border"))

    def at(index: int) -> Finding:
        unit = study.attrs["parameter_unit"]
        value = cite(study, f"{group}/value", unit=unit, digits=7, station=index)
        return Finding("{name} = {value}", name=name, value=value)

    def met(index: int) -> Finding:
        before, after = stability[max(index - 1, 0)], stability[min(index + 1, len(kinds) - 1)]
        words = "a {kind} at {place}" if kinds[index] else "a border at {place}, where {border}"
        facts: dict[str, Any] = {"kind": _KINDS.get(kinds[index]), "border": str(borders[index])}
        fate = " (becoming {after})" if before != after else ""
        return Finding(words + fate, place=at(index), after=str(after), **facts)

    points = [met(int(index)) for index in np.flatnonzero((kinds != "") | (borders != ""))]
    words = "The steady state is {first} at {start}, and meets {points}."
    facts = {"first": str(stability[0]), "start": at(0), "points": points or "no bifurcation"}
    found = [Finding(words, "branch", see="Bifurcations", **facts)]
    if group == "branch" and study.attrs["ending"]:
        words = "It ends at {end}, where {why}."
        found.append(Finding(words, "ending", end=at(len(kinds) - 1), why=study.attrs["ending"]))
    return found


def _of_map(study: xr.DataTree) -> list[Finding]:
    cells, boundary, title = (
        study["map"]["stability"].to_numpy(),
        study["boundary"],
        "Map of stability",
    )
    shares = [
        Finding(
            "{kind} at {count}",
            kind="missing" if kind == "none" else kind,
            count=Number(int((cells == kind).sum()), source=f"count of map/stability == {kind}"),
        )
        for kind in ("stable", "neutral", "unstable", "none")
        if kind in cells
    ]
    total = Number(cells.size, source="size of map/stability")
    found = [
        Finding(
            "Of {total} points, the steady state is {shares}.",
            "map",
            see=title,
            total=total,
            shares=shares,
        )
    ]
    if np.isfinite(boundary["first"]).any():
        ranges = []
        for role in ("first", "second"):
            values, unit = boundary[role].to_numpy(), study.attrs[f"{role}_unit"]
            low, high = (
                cite(study, f"boundary/{role}", unit=unit, digits=5, point=int(pick(values)))
                for pick in (np.nanargmin, np.nanargmax)
            )
            words = "{name} from {low} to {high}"
            ranges.append(Finding(words, name=study.attrs[role], low=low, high=high))
        words = "The boundary of stability runs over {ranges}."
        found.append(Finding(words, "boundary", see=title, ranges=ranges))
    return found
