"""Whether a contact has slipped where its model declares a `Contact.caveat`."""

import numpy as np

from ...audit.balls import Ball
from ...audit.samples import Samples
from ...audit.trace import Trace
from ...core.forces import LIMIT, grip
from ...core.model import OTHER
from ...core.motion import Checkpoint, Motion
from ...core.scenario import Scenario
from .records import run_out


def beyond_the_model(scenario: Scenario, motion: Motion, start: Checkpoint | None) -> list[str]:
    """A sentence for each curve that has run out, and for each caveat that has applied."""
    return [*run_out(scenario, motion), *_caveats(scenario, motion, start)]


def _caveats(scenario: Scenario, motion: Motion, start: Checkpoint | None) -> list[str]:
    """Each is read at the start of every step in which its contact slips."""
    log, found = motion.forces, dict[str, str]()
    for number, contact in enumerate(scenario.model.contacts):
        if log is None or contact.caveat is None:
            continue
        slips = (log.pair[:, 0] == number) & (log.degree >= 0) & (grip(log.status, 0)[0] > LIMIT)
        if not slips.any():
            continue
        (condition, sentence), times, pairs = contact.caveat, log.start[slips], log.pair[slips]
        given = {
            prefix + symbol.name: Ball(log.features[pairs[:, 3 + side], column])
            for side, (prefix, family) in enumerate(
                zip(("", OTHER), contact.features, strict=False)
            )
            for column, symbol in enumerate(family.constants)
        }
        trace, count = Trace(scenario, motion, start), len(times)
        exact = np.zeros((trace.widths.max(), len(trace.widths)))
        with np.errstate(all="ignore"):
            samples = Samples(trace, np.tile(times, 2), pairs[:, 1:3].T.ravel(), exact)
            own, others = np.arange(2 * count).reshape(2, count)
            applies = samples.evaluate([condition], own, others, given, plain=True).mid[0] > 0
        if applies.any():
            time = motion.t_start + times[applies].min()
            found.setdefault(sentence, f"from t = {time:.6g}, {sentence}")
    return list(found.values())
