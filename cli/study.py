"""The command of a study that has no module here, derived from its entry in the registry."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..experiments.studies import STUDIES, function_of, module_of
from . import many, options

if TYPE_CHECKING:
    import xarray as xr

MOST_ROWS = 30
"""Longer tables are left to the report."""


def command_of(kind: str) -> Callable[..., None]:
    """A function for Typer, with the options of every simulation and those of the study."""

    def command(
        source: options.Source,
        solver: options.Solver = None,
        step: options.Step = None,
        rtol: options.Rtol = None,
        atol: options.Atol = None,
        assignments: options.Set = None,
        out: options.Out = None,
        force: options.Force = False,
        json: options.Json = False,
        **own: Any,
    ) -> None:
        scenario = options.load_scenario(source, assignments)
        path = options.output_path(out, source, kind, force=force)
        given = {**own, "solver": solver, "step": step, "rtol": rtol, "atol": atol}
        function = function_of(kind)
        with many.progress_bar(solver or "event") as progress:
            given |= {"progress": progress} if "progress" in signature(function).parameters else {}
            study = function(scenario, **{k: v for k, v in given.items() if v is not None})
        files = _store(study, path, force)
        if json:
            module = module_of(kind)
            summary = module.summary(study) if hasattr(module, "summary") else {}
            options.print_json({**summary, **files})
        else:
            _print(study)

    source, *common, _ = signature(command).parameters.values()
    parameters = [source, *(_option(kind, name) for name in STUDIES[kind].options), *common]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = STUDIES[kind].purpose
    return command


def _option(kind: str, name: str) -> Parameter:
    """An option that is left out is None, so that the study's function gives the default."""
    entry = STUDIES[kind]
    placeholder, explanation = entry.options[name]
    flag = "--output" if name == "outputs" else f"--{name.replace('_', '-')}"
    option = typer.Option(flag, metavar=placeholder, help=explanation)
    value = {"workers": int, **entry.arguments, "outputs": list[str]}[name]
    annotation = Annotated[value | None, option]  # type: ignore[valid-type]
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation)


def _store(study: "xr.DataTree", path: Path, force: bool) -> dict[str, Any]:
    """Write the study and then its figures, and return what JSON says of them."""
    from ..storage.study import save_study
    from ..views.results import plot
    from ..views.style import save_figures

    save_study(study, path, overwrite=force)
    pictures = save_figures(plot(study), path.with_suffix(""), force=force)
    options.note(f"Wrote {', '.join(map(str, [path, *pictures]))}")
    return {"file": path, "figures": pictures}


def _print(study: "xr.DataTree") -> None:
    """The short tables of the study's report, and then its findings."""
    import pandas as pd

    from ..views.results import view_of

    view = view_of(study)
    for section in view.sections(study):
        if isinstance(table := section.content, pd.DataFrame) and 0 < len(table) <= MOST_ROWS:
            cells = table.astype(object).where(table.notna(), "-")
            print(section.title)
            options.print_table(list(table.columns), cells.itertuples(index=False))
            print()
    print(*view.findings(study), sep="\n")
