"""``stickslip sensitivity``."""

from math import isnan
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import ScenarioError
from . import many, options

if TYPE_CHECKING:
    import xarray as xr

Wrt = Annotated[
    list[str] | None,
    typer.Option(
        "--wrt",
        metavar="NAMES",
        help="Parameters and initial states, with commas. Default: the friction coefficients.",
    ),
]
Method = Annotated[
    str, typer.Option("--method", metavar="NAME", help="local, sobol, morris or uncertainty.")
]
Times = Annotated[
    str | None, typer.Option("--times", metavar="T1,T2", help="Differentiate at these times too.")
]
NoRanges = Annotated[
    bool, typer.Option("--no-ranges", help="Do not search how far each derivative holds.")
]
Vary = Annotated[
    list[str] | None,
    typer.Option(
        "--vary",
        metavar="NAME=RANGE",
        help="LOW:HIGH, 5%, normal:MEAN:DEVIATION, lognormal:MEDIAN:SIGMA or "
        "loguniform:LOW:HIGH. Default: 10%. Repeatable.",
    ),
]
Samples = Annotated[int | None, typer.Option("--samples", help="Default: 1024, and 64 for morris.")]

_OUTPUTS = 24
_WIDTH = 100
_BAR = 12
_RANGES = {
    "": "The sequence of events stays the same:",
    "impact_": "The impacts alone keep their order:",
}


def command(
    source: options.Source,
    wrt: Wrt = None,
    method: Method = "local",
    output: many.Output = None,
    after: many.After = None,
    times: Times = None,
    no_ranges: NoRanges = False,
    vary: Vary = None,
    samples: Samples = None,
    seed: many.Seed = 0,
    workers: many.Workers = None,
    scheduler: many.Scheduler = None,
    solver: options.Solver = None,
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    assignments: options.Set = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find which parameter matters, and by how much."""
    from ..experiments.sensitivities.study import sensitivity
    from ..experiments.sensitivities.summary import summary

    scenario = options.load_scenario(
        source, assignments, solver=solver, step=step, rtol=rtol, atol=atol
    )
    path = options.output_path(out, source, "sensitivity", force=force)
    counted = "parameters" if method == "local" else "runs"
    with many.progress_bar(scenario.settings.solver or "event", counted) as progress:
        study = sensitivity(
            scenario,
            ",".join(wrt) if wrt else None,
            method=method,
            outputs=output or (),
            after=after,
            times=_numbers(times),
            ranges=not no_ranges,
            vary=many.varied(vary),
            samples=samples,
            seed=seed,
            out=path,
            overwrite=force,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    result = summary(study)
    if as_json:
        options.print_json({**result, "file": str(path)})
        return
    from ..views.sensitivity import figures, findings, shown
    from ..views.style import save_figures

    outputs = shown(study)
    print(*(fill(finding, _WIDTH) for finding in findings(study)), sep="\n", end="\n\n")
    (_print_local if method == "local" else _print_sampled)(study, result, outputs[:_OUTPUTS])
    if len(outputs) > _OUTPUTS:
        print(f"\n{len(outputs) - _OUTPUTS:,} more outputs are in the file; choose with --output.")
    print(f"\nWrote {path}")
    for picture in save_figures(figures(study), path.with_suffix(""), force=force):
        print(f"Wrote {picture}")


def _numbers(text: str | None) -> list[float]:
    try:
        return [float(part) for part in text.split(",")] if text else []
    except ValueError:
        raise ScenarioError(f"--times {text}: give numbers with commas, such as 0.5,1,2.") from None


def _print_local(study: "xr.DataTree", result: dict[str, Any], outputs: list[str]) -> None:
    from ..views.sensitivity import ranked
    from ..views.sensitivity.parts import edge_text

    rows: list[list[object]] = []
    for output in outputs:
        own = ranked(study, output)
        effects = own["effect"].to_numpy()
        largest = max((abs(effect) for effect in effects if not isnan(effect)), default=0)
        title = f"{output} = {result['value'][output]:.6g} {own['unit'].item()}"
        for name, effect in zip(own["parameter"].to_numpy(), effects, strict=True):
            slope, elasticity = (result[key][output][name] for key in ("gradient", "elasticity"))
            if isnan(slope):
                rows.append([title, name, "none exists", "", "", ""])
            else:
                cells = [slope, "" if isnan(elasticity) else float(f"{elasticity:.4g}")]
                edges = result["linear_range"][output][name] if "linear_range" in result else {}
                span = " to ".join(edge_text(e, result["nominal"][name]) for e in edges.values())
                rows.append([title, name, *cells, _bar(effect / largest if largest else 0), span])
            title = ""
    if rows:
        linear = "linear to 10%" if "linear_range" in result else ""
        options.print_table(
            ["output", "parameter", "derivative", "elasticity", "effect", linear], rows
        )
    for prefix, heading in _RANGES.items():
        if f"{prefix}range" in result:
            print(f"\n{heading}")
            options.print_table(
                ["parameter", "as far as", "by", "beyond which"], _ranges(result, prefix)
            )


def _bar(share: float) -> str:
    """One row of a tornado chart."""
    length = round(_BAR * share)
    return f"{'#' * -length:.>{_BAR}}|{'#' * length:.<{_BAR}}"


def _ranges(result: dict[str, Any], prefix: str) -> list[list[object]]:
    rows: list[list[object]] = []
    for name, value in result["nominal"].items():
        title = f"{name} = {value:g}"
        for side, edge in result[f"{prefix}range"][name].items():
            shift = f"{100 * (edge - value) / abs(value):+.3g}%" if value else ""
            beyond = result[f"{prefix}change"][name][side] or "(the search ends here)"
            rows.append([title, edge, shift, beyond])
            title = ""
    return rows


def _print_sampled(study: "xr.DataTree", result: dict[str, Any], outputs: list[str]) -> None:
    from ..views.sensitivity import folded

    print(f"Intervals are at {result['confidence']:.0%}.")
    if outputs and result["method"] != "uncertainty":
        _print_indices(study, result, outputs)
    if result["method"] == "morris":
        return
    print()
    options.print_table(
        ["output", "mean", "deviation", "2.5%", "median", "97.5%", "solver's error"],
        [
            [
                *(name, result["mean"][name], result["deviation"][name]),
                *result["quantiles"][name].values(),
                f"{result['solver_error'][name]:.2g}",
            ]
            for name in outputs
        ],
    )
    print()
    options.print_table(
        ["share", f"commonest sequences, of {study['sequences'].sizes['sequence']:,}"],
        [[_percent(row, "share"), folded(row["events"])] for row in result["sequences"][:5]],
    )
    if result["chances"]:
        print()
    for verdict, row in result["chances"].items():
        print(f"Chance of {verdict}: {_percent(row, 'chance')}")


def _print_indices(study: "xr.DataTree", result: dict[str, Any], outputs: list[str]) -> None:
    from ..views.sensitivity import ranked

    sobol = result["method"] == "sobol"
    columns, form = (("total", "first_order"), ".3f") if sobol else (("mu_star", "sigma"), ".3g")
    rows: list[list[object]] = []
    for output in outputs:
        title, error = output, f"{result['solver_error'][output]:.2g}"
        error += f" of {result['deviation'][output]:.3g}"
        for name in ranked(study, output)["parameter"].to_numpy():
            cells = []
            for column in columns:
                keys = (key for key in (column, f"{column}_interval") if key in result)
                numbers = [result[key][output][name] for key in keys]
                text = " +- ".join(f"{number:z{form}}" for number in numbers)
                cells.append("none" if isnan(numbers[0]) else text)
            rows.append([title, name, *cells, error])
            title = error = ""
    print()
    options.print_table(["output", "parameter", *columns, "solver's error of deviation"], rows)


def _percent(row: dict[str, float], key: str) -> str:
    return f"{row[key]:.1%} ({row['low']:.1%} to {row['high']:.1%})"
