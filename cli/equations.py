"""``stickslip equations``."""

from typing import Annotated

import typer

from . import options
from .options import Set, Source


def command(
    source: Source,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX, for amsmath.")] = False,
    assignments: Set = None,
) -> None:
    """Print the derived equations of each mode, impact and coupling."""
    from ..core.description import MOST_DERIVED, derive_modes, describe

    scenario = options.load_scenario(source, assignments)
    for kind in derive_modes(scenario):
        options.note(f"{kind.name} has more modes than the first {MOST_DERIVED} shown here.")
    print(scenario.latex() if latex else describe(scenario.model))
    if scenario.declared and not latex:
        print()
        options.print_table(
            ["Parameter", "Value", "Unit", "Meaning"],
            [(n, scenario.parameters[n], p.unit, p.meaning) for n, p in scenario.declared.items()],
        )
