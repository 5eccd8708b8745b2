"""What a model makes of a run, in words."""

from collections.abc import Mapping
from typing import Any

from .sections import listed
from .style import counted


def shot_verdict(score: Mapping[str, Any]) -> str:
    """Whether a billiard shot scored, or what it pocketed; empty for any other run."""
    if "pocketed" in score:
        potted = [ball for ball in score["pocketed"] if ball != score["cue_ball"]]
        first = f"Hits {score['first_hit']} first" if score["first_hit"] else "Hits no ball"
        scratch = " It is a scratch: the cue ball is lost." if score["scratch"] else ""
        return f"{first}, and pots {listed(potted) or 'nothing'}.{scratch}"
    if "carom" not in score:
        return ""
    cushions = counted(score["cushions"], "cushion")
    if score["three_cushion"]:
        return f"Scores in three-cushion: both balls, with {cushions}."
    return (
        f"Scores as a plain carom: both balls, but {cushions}." if score["carom"] else "No score."
    )
