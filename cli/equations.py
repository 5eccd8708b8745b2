"""``stickslip equations``."""

from typing import TYPE_CHECKING, Annotated

import typer

from . import options
from .options import Set, Source

if TYPE_CHECKING:
    from ..core.model import Kind

MOST_DERIVED = 24
"""A kind that derives its modes on demand can have millions."""


def command(
    source: Source,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX, for amsmath.")] = False,
    assignments: Set = None,
) -> None:
    """Print the derived equations of each mode, impact and coupling."""
    from ..core.description import describe, kinds_in

    scenario = options.load_scenario(source, assignments)
    for kind in kinds_in(scenario.model):
        starts = [body.mode for body in scenario.bodies if body.kind is kind and body.mode]
        if not _derive_modes(kind, starts):
            options.note(f"{kind.name} has more modes than the first {MOST_DERIVED} shown here.")
    print(describe(scenario.model, latex=latex))
    if scenario.declared and not latex:
        print()
        options.print_table(
            ["Parameter", "Value", "Unit", "Meaning"],
            [(n, scenario.parameters[n], p.unit, p.meaning) for n, p in scenario.declared.items()],
        )


def _derive_modes(kind: "Kind", starts: list[str]) -> bool:
    """Have the modes nearest the start derived. False if that leaves some out."""
    names = list(dict.fromkeys([*starts, *kind.modes, *(mode for _, mode in kind.choices)]))
    for name in names:
        if len(kind.modes) >= MOST_DERIVED and name not in set(kind.modes):
            return False
        targets = (transition.to for transition in kind.modes[name].transitions)
        names.extend(dict.fromkeys(to for to in targets if to and to not in names))
    return True
