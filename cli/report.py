"""``stickslip report``."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Force, Out, output_path


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A stored run or study.")],
    export: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also write figures as SVG and PDF, tables as CSV."),
    ] = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Write one offline HTML page with the figures, tables and provenance of a run or study."""
    from ..views import results, style
    from ..views.report import report

    path = output_path(out, file, "report", force=force, suffix=".html")
    result = results.opened(file)
    contents = {path: report(result).html.encode()}
    if export is not None:
        stem = export / file.stem
        for name, canvas in results.plot(result).items():
            for form in ("svg", "pdf"):
                contents[style.named(stem, name, form)] = style.rendered(canvas, form)
        for name, table in results.tables(result).items():
            contents[style.named(stem, name, "csv")] = style.csv(table)
    for written in style.write_files(contents, force=force):
        print(f"Wrote {written}")
