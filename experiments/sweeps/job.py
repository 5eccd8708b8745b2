"""The work on one block of rows: simulate them, and lay the results out as a shard."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import ScenarioError, StickslipError
from ...core.group import variable_name
from ...core.motion import Batch, Floats
from ...core.scenario import Scenario
from ...solvers.solve import solve
from ...storage.shards import Column, Shard, text
from ..checking.batches import Checks, checked_batch
from ..checking.rows import Rows
from ..outputs import FAILURES, Output, measure_many
from .factors import unit
from .verdicts import Verdicts

if TYPE_CHECKING:
    import xarray as xr

_RESERVED = ("run", "body", "t", "status", "warning", "event_count", "sequence", "independent")


@dataclass(frozen=True, eq=False)
class Job:
    """Runs `scenario` with the values of `names` that each row gives. It can be pickled.

    With `events` all events are kept, and with `states` the states at them too. `digest` makes
    further columns from the events. Measures leave out the time before `after`. Every run is held
    to the `checks`.
    """

    scenario: Scenario
    names: tuple[str, ...]
    outputs: tuple[Output, ...] = ()
    events: bool = False
    digest: Callable[[Scenario, Batch], Iterable[Column]] | None = None
    states: bool = False
    after: float | None = None
    checks: Checks | None = None

    def __call__(self, start: int, block: Floats) -> Shard:
        """The shard of the rows from number `start` on."""
        values = dict(zip(self.names, block.T, strict=True))
        events = bool(self.events or self.scenario.judge or self.digest)
        batch, measured = measure_many(
            self.outputs, self.scenario, values, self.after, events=events, event_states=self.states
        )
        rows = Rows(self.scenario, values, self.outputs, self.after)
        batch = checked_batch(rows, batch, self.checks, start)
        measured[np.isin(batch.status, FAILURES)] = np.nan
        columns = [*_ends(batch), *self._outputs(measured)]
        if self._verdicts is not None:
            columns += self._verdicts.columns(batch, np.isin(batch.status, FAILURES))
        if self.digest is not None:
            columns += self.digest(self.scenario, batch)
        for name, column in values.items():
            units = {"units": unit(self.scenario, name)}
            columns.append(
                Column("runs", self.label(name), ("run",), column, units, coordinate=True)
            )
        columns += _events(batch, start) if self.events else ()
        columns += _event_states(batch) if self.states else ()
        return _distinct(columns)

    def label(self, name: str) -> str:
        """What a varied name is stored as: itself, unless a result is called so."""
        states = {state.name for body in self.scenario.bodies for state in body.kind.states}
        return f"initial.{name}" if name in states or name in _RESERVED else variable_name(name)

    def complaint(self, runs: "xr.Dataset", row: int) -> str:
        """Why a run has no result, found by repeating it."""
        values = {name: float(runs[self.label(name)][row]) for name in self.names}
        place = f"run {row} ({', '.join(f'{name} = {x:g}' for name, x in values.items())})"
        try:
            solve(self.scenario.with_values(values))
        except StickslipError as error:
            return f"{place}: {error}"
        return f"{place} is marked as {runs['status'][row].item()}."

    @cached_property
    def _verdicts(self) -> Verdicts | None:
        return None if self.scenario.judge is None else Verdicts(self.scenario.judge)

    def _outputs(self, measured: Floats) -> Iterator[Column]:
        for output, values in zip(self.outputs, measured.T.copy(), strict=True):
            if output.name not in (*self.scenario.state_keys, "t", *self.names):
                attrs = {"expression": output.text, "units": output.unit}
                yield Column("runs", variable_name(output.name), ("run",), values, attrs)


def result_of(runs: "xr.Dataset", name: str) -> Floats:
    """Each run's value of an output, a verdict, ``t`` or a final state such as ``white.x``."""
    body, _, state = name.rpartition(".")
    if variable_name(name) in runs:
        return runs[variable_name(name)].to_numpy()
    values = runs[state]
    return (values.sel(body=body) if body else values).to_numpy()


def _ends(batch: Batch) -> Iterator[Column]:
    layout = batch.layout
    yield Column("runs", "t", ("run",), batch.t, {"units": batch.layout.time_unit})
    statuses, which = np.unique(batch.status, return_inverse=True)
    yield Column("runs", "status", ("run",), text(statuses.tolist())[which])
    warned = np.flatnonzero(batch.warning != "")
    sentences = text(batch.warning[warned])
    warning = np.zeros(len(batch.t), sentences.dtype)
    warning[warned] = sentences
    yield Column("runs", "warning", ("run",), warning)
    yield Column("runs", "event_count", ("run",), batch.event_count)
    named = layout.bodies != ("",)
    if named:
        yield Column("runs", "body", ("body",), text(layout.bodies), coordinate=True)
    for name, places in zip(layout.variables, layout.columns.T, strict=True):
        values = np.where(places < 0, np.nan, batch.final[:, 0, places])
        yield Column(
            "runs",
            name,
            ("run", "body") if named else ("run",),
            values if named else values[:, 0],
            {"units": layout.units.get(name, "")},
        )


def _events(batch: Batch, start: int) -> Iterator[Column]:
    runs = np.repeat(start + np.arange(len(batch.t)), batch.event_count)
    # The labels grow as modes are first entered, so only those in use may set the text's width.
    used, which = np.unique(batch.event_label, return_inverse=True)
    bodies = text([*batch.layout.bodies, ""])[batch.event_bodies]
    yield Column("events", "run", ("event",), runs)
    yield Column("events", "time", ("event",), batch.event_time, {"units": batch.layout.time_unit})
    yield Column("events", "name", ("event",), text([batch.labels[i] for i in used])[which])
    yield Column("events", "bodies", ("event", "party"), bodies)


def _event_states(batch: Batch) -> Iterator[Column]:
    yield Column("events", "state", ("state",), text(batch.layout.variables), coordinate=True)
    for moment, name in enumerate(("before", "after")):
        states = batch.layout.by_variable(batch.event_bodies, batch.event_states[:, moment])
        yield Column("events", name, ("event", "party", "state"), states)


def _distinct(columns: Sequence[Column]) -> Sequence[Column]:
    names = ["run", *(column.name for column in columns if column.group == "runs")]
    for name in {name for name in names if names.count(name) > 1}:
        raise ScenarioError(f"a sweep has a result called {name} already; choose another name.")
    return columns
