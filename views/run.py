"""The figures, tables and findings of a run."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..experiments.run import Run
from . import friction, steps
from .motion import graphs
from .motion.panels import panels
from .motion.take import in_words
from .overlay import solver_label, takes_of
from .scene import still
from .sections import Section, amount, figure_sections, headed, listed, with_unit
from .style import counted
from .verdicts import shot_verdict

ENDINGS = {
    "finished": "reaches the end of its time",
    "at_rest": "comes to rest",
    "stopped": "stops at the event that was asked for",
    "failed": "cannot be continued",
}

FORCES = (
    "Forces",
    "The normal force and the size of the friction at each contact, and the reaction that holds "
    "each constraint. Of more than eight, the most heavily loaded are drawn. Impacts are impulses, "
    "and do not show as forces.",
)


def figures(*runs: Run) -> dict[str, Figure]:
    """The motion of one run or of several; and for one, its forces; and the solvers' steps."""
    takes = takes_of(runs)
    drawn = {"motion": still([panel for panel in panels(takes) if panel.centre is None])}
    if forces := graphs.forces(takes[0]):
        drawn["forces"] = still(forces)
    drawn |= friction.figures(takes[0].forces)
    if all(run.motion.samples is None and run.motion.duration for run in runs):
        taken = {take.label: run.steps for take, run in zip(takes, runs, strict=True)}
        drawn["steps"] = steps.steps_figure(taken, takes[0].events.times)
    return drawn


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """How the run ended, its events, and the states at both ends."""
    summary, layout = run.summary(), run.motion.layout
    events = [(e["t"], e["name"], ", ".join(e["bodies"])) for e in summary["events"]]
    first, last = run.motion.vectors([run.motion.t_start, run.motion.t])[:, 0]
    states = {
        "body": [body for body, own in zip(layout.bodies, layout.states, strict=True) for _ in own],
        "state": (names := [name for own in layout.states for name in own]),
        "unit": [layout.units.get(name, "") for name in names],
        "start": first,
        "end": last,
        **({"error": run.estimate.errors[-1]} if run.estimate else {}),
    }
    time = with_unit("time", layout.time_unit)
    both = {
        "events": pd.DataFrame(events, columns=[time, "event", "body"]),
        "states": pd.DataFrame(states),
    }
    unnamed = ["body"] if layout.bodies == ("",) else []
    outcome = {k: v for k, v in summary.items() if not isinstance(v, dict | list | None)}
    return {
        "outcome": pd.DataFrame([outcome]),
        **{name: table.drop(columns=unnamed) for name, table in both.items()},
    }


def findings(run: Run) -> list[str]:
    """How the run ended, what happened on the way, and what it warned of."""
    motion, settings, unit = run.motion, run.settings, run.motion.layout.time_unit
    ending = ENDINGS.get(motion.status, f"ends as {in_words(motion.status)}")
    outcome = f"The motion {ending} at t = {amount(motion.t, unit, 4)}"
    solver = solver_label(settings.name, settings.step, settings.rtol, unit)
    sentences = [
        f"{outcome}, {_events([name for name, _ in motion.sequence()])}.",
        run.failure and f"It failed: {run.failure.partition(': ')[2]}",
        shot_verdict(run.verdicts),
        *(f"Warning: {warning}" for warning in motion.warnings),
        _energy(run),
        f"It was solved in {counted(motion.steps, 'step')} by the solver {solver}{_work(run)}.",
        _accuracy(run),
    ]
    return [*filter(None, sentences)]


def sections(run: Run) -> list[Section]:
    """The figures, the events and the states."""
    own = tables(run)
    drawn = "Bodies are pale where they start and solid where they end, and lines are their paths. "
    marked = " Small circles mark events." if len(own["events"]) else ""
    caption = f"{drawn if run.drawing.layers else ''}The graphs cover the whole run.{marked}"
    events = own["events"].assign(event=own["events"]["event"].map(in_words))
    ends = {"body": "body", "state": "state", "unit": "unit", "start": "at the start"}
    ends |= {"end": "at the end", "error": "estimated error there"}
    states = headed(own["states"], ends)
    captions = {"motion": ("The motion", caption), "forces": FORCES, "steps": steps.CAPTION}
    captions |= {"friction": friction.CAPTION}
    return [
        *figure_sections(figures(run), captions),
        Section("Events", "Each impact and change of phase, in order.", events),
        Section("States", "Every state at both ends of the run.", states),
    ]


def _work(run: Run) -> str:
    nouns = {
        "rejected": "rejected step",
        "jacobians": "Jacobian",
        "factorisations": "factorisation",
    }
    work = [counted(n, nouns[name]) for name, n in run.motion.counts.items() if n and name in nouns]
    return f", with {listed(work)}" if work else ""


def _events(names: Sequence[str]) -> str:
    kinds = [f'{count:,} "{in_words(name)}"' for name, count in Counter(names).most_common()]
    return f"after {counted(len(names), 'event')}: {listed(kinds)}" if names else "with no event"


def _accuracy(run: Run) -> str:
    if run.estimate is None:
        return "" if run.motion.status == "failed" else "Its error was not estimated."
    if run.estimate.trusted_until != run.motion.t:
        return ""  # a warning says so
    agreed = f"A second solution agrees to {run.estimate.digits} digits of each state's size."
    return " ".join([agreed, *run.estimate.omissions])


def _energy(run: Run) -> str:
    energy = run.drawing.quantities.get("energy")
    if energy is None or not np.isfinite(energy).all():
        return ""
    unit = "J" if run.motion.layout.time_unit == "s" else ""
    first, last = energy[[-1, 0] if run.motion.duration < 0 else [0, -1]]
    if np.ptp(energy) <= 1e-3 * abs(first):
        spread = amount(np.abs(energy - first).max(), unit, 2)
        return f"The energy stays within {spread} of its first value, {amount(first, unit, 4)}."
    return f"The energy goes from {amount(first, unit, 4)} to {amount(last, unit, 4)}."
