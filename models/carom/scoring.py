"""Whether a shot scored."""

from collections.abc import Sequence
from typing import Any

_BALL_EVENTS = ("ball_hit", "ball_hold")


def score(cue_ball: str, events: Sequence[tuple[str, tuple[str, ...]]]) -> dict[str, Any]:
    """The verdicts on a shot.

    It is a carom if the cue ball touches two other balls and no ball leaves the table. It scores in
    three-cushion if the cue ball also meets three cushions before the second of them. `cushions`
    counts those it met by then, or in all if it never got there.
    """
    touched: set[str] = set()
    cushions = 0
    for name, bodies in events:
        if cue_ball in bodies and len(touched) < 2:
            if name in _BALL_EVENTS:
                touched |= set(bodies) - {cue_ball}
            cushions += name == "cushion_hit"
    carom = len(touched) == 2 and all(name != "off_table" for name, _ in events)
    return {
        "cue_ball": cue_ball,
        "carom": carom,
        "three_cushion": carom and cushions >= 3,
        "cushions": cushions,
    }
