"""Which panels show one or several runs."""

from collections.abc import Sequence

from . import graphs
from .panel import Panel
from .scenes import scenes
from .take import Take


def panels(takes: Sequence[Take]) -> list[Panel]:
    """The scene and the energy. Plain equations get their states and a phase portrait too."""
    drawn, energy, apart = scenes(takes), graphs.energy(takes), graphs.distances(takes)
    if drawn and energy and takes[0].bodies != ("",):
        return [*drawn, *apart, *energy]
    return [*drawn, *graphs.portrait(takes), *apart, *energy, *graphs.states(takes)]


def overview(shown: Sequence[Panel]) -> list[Panel]:
    """For a small picture: the whole scene, or else the phase portrait; then the first series."""
    whole = [panel for panel in shown if panel.kind == "scene" and panel.centre is None]
    series = [panel for panel in shown if panel.kind == "series"]
    return [*(whole or [panel for panel in shown if panel.kind == "portrait"]), *series[:1]]
