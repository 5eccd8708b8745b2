"""Which results and parameters matter, and the tables of them."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from ...storage.study import arguments_of

STEP = 0.01
"""The tornado shows the effect of moving each parameter by this share of its value."""

NOISE = 1e-10
"""The ``resolution`` of a study that stores none, as a share of the result."""

RANKED_BY = {"sobol": "total", "morris": "mu_star"}


def shown(study: xr.DataTree) -> list[str]:
    """The outputs worth a look: the user's own if there are any, else those that respond."""
    own = tuple(arguments_of(study)["outputs"])
    names = [str(name) for name in study["output"].to_numpy()]
    if own:
        return [name for name in names if name in own or name.rpartition("@")[0] in own]
    if "gradient" not in study:
        return names
    sizes = np.abs(study["gradient"].to_numpy())
    still = (sizes <= 1e-12 * np.nan_to_num(sizes).max(axis=0)).all(axis=1)
    return [name for name, idle in zip(names, still, strict=True) if not idle]


def resolved(study: xr.DataTree) -> xr.DataArray:
    """The derivatives, with zero for those that the solver cannot tell from it."""
    root = study.to_dataset()
    effects = abs(root["gradient"] * root["nominal"])
    noise = (effects <= root.get("resolution", NOISE * abs(root["value"]))) & (root["nominal"] != 0)
    return root["gradient"].where(~noise, 0.0)


def shares(study: xr.DataTree) -> pd.DataFrame:
    """By result and parameter: its share, in percent, of all the parameters' effects on the result.

    Results with no effect at all are left out, as are those of which half the spread is the
    solver's error. An effect within that error counts as zero. The parameter with the largest mean
    share is first.
    """
    root, method = study.to_dataset(), study.attrs["method"]
    if method == "local":
        effects = abs(resolved(study) * root["nominal"])
    else:
        effects, error, spread = root[RANKED_BY[method]], root["solver_error"], root["deviation"]
        change = spread * effects.clip(min=0) ** 0.5 if method == "sobol" else effects
        effects = effects.where(~((error > spread / 2) | (change <= error + NOISE * spread)))
    table = effects.to_pandas().loc[shown(study)].fillna(0).clip(lower=0)
    table = table.loc[table.any(axis=1)]
    table = 100 * table.div(table.sum(axis=1), axis=0)
    return table[table.mean().sort_values(ascending=False, kind="stable").index]


def ranked(study: xr.DataTree, output: str) -> xr.Dataset:
    """One output's results, with the parameter that matters most first."""
    own = study.to_dataset().sel(output=output)
    if "gradient" in own:
        own = own.assign(effect=STEP * own["gradient"] * abs(own["nominal"]))
    weight = own[RANKED_BY.get(study.attrs["method"], "effect")].to_numpy()
    return own.isel(parameter=np.argsort(-np.abs(weight), kind="stable"))


def folded(events: str) -> str:
    """A list of events, with a cycle that repeats written once: ``3 x (slip, stick), slip``."""

    def once(cycles: re.Match[str]) -> str:
        return f"{len(cycles[0]) // len(cycles[1])} x ({cycles[1].removesuffix(', ')}), "

    event = r"[^,()]+(?:\([^()]*\))?, "
    return re.sub(rf"(?:^|(?<=, ))((?:{event}){{2,}}?)\1+", once, events + ", ").removesuffix(", ")


def tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    """The study's tables by name."""
    root, method = study.to_dataset(), study.attrs["method"]
    result = {}
    if method != "uncertainty" and (outputs := shown(study)):
        columns = [name for name in root if root[name].dims == ("output", "parameter")]
        parts = {name: ranked(study, name)[columns].to_pandas()[columns] for name in outputs}
        result["derivatives" if method == "local" else "indices"] = pd.concat(
            parts, names=["output"]
        )
        if len(own := shares(study)):
            result["ranking"] = own.T.rename_axis(columns=None)
            result["ranking"].insert(0, "mean share (%)", own.mean())
    if method == "local":
        return result | _local_tables(study)
    spread = root[[name for name in root if root[name].dims == ("output",)]].to_dataframe()
    if method == "morris":
        return result | {"outputs": spread}
    quantiles = root["quantiles"].to_pandas().rename(columns="{:.1%}".format)
    groups = {
        name: study.children[name].to_dataset(inherit=False) for name in ("chances", "sequences")
    }
    result["outputs"] = spread.join(quantiles)
    return result | {name: g.to_dataframe() for name, g in groups.items() if g["low"].size}


def _local_tables(study: xr.DataTree) -> dict[str, pd.DataFrame]:
    root, events = study.to_dataset(), study["events"]
    parameters = root[["nominal", "note"]].to_dataframe()
    for name in root:
        if root[name].dims == ("parameter", "side"):
            parameters = parameters.join(root[name].to_pandas().add_prefix(f"{name} "))
    columns = [f"dt/d {name}" for name in events["parameter"].to_numpy()]
    times = pd.DataFrame(events["gradient"].to_numpy(), columns=columns).rename_axis("event")
    times.insert(0, "bodies", [" ".join(pair).strip() for pair in events["bodies"].to_numpy()])
    times.insert(0, "name", events["name"].to_numpy())
    times.insert(0, "t", events["time"].to_numpy())
    if "linear_range" not in root or not (outputs := shown(study)):
        return {"ranges": parameters, "events": times}
    linear = root["linear_range"].sel(output=outputs).stack(row=["output", "parameter"])
    return {"ranges": parameters, "linear_ranges": linear.T.to_pandas(), "events": times}
