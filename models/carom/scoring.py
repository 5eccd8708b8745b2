"""Whether a shot scored."""

from collections.abc import Sequence
from typing import Any, TypeAlias

Events: TypeAlias = Sequence[tuple[str, tuple[str, ...]]]

_BALL_EVENTS = ("ball_hit", "ball_hold")


def score(cue_ball: str, events: Events) -> dict[str, Any]:
    """The verdicts on a shot on a table without pockets.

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


def score_pots(cue_ball: str, events: Events) -> dict[str, Any]:
    """The verdicts on a shot on a table with pockets.

    `pocketed` lists the balls in the order in which they dropped, and `potted` counts them without
    the cue ball. It is a scratch if the cue ball drops or leaves the table.
    """
    pocketed = [bodies[0] for name, bodies in events if name == "pocketed"]
    own = [(name, bodies) for name, bodies in events if cue_ball in bodies]
    hit = (b for name, bodies in own if name in _BALL_EVENTS for b in bodies if b != cue_ball)
    return {
        "cue_ball": cue_ball,
        "first_hit": next(hit, None),
        "pocketed": pocketed,
        "potted": sum(ball != cue_ball for ball in pocketed),
        "scratch": any(name in ("pocketed", "off_table") for name, _ in own),
    }
