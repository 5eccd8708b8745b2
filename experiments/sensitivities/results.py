"""The results of a local study, each with its derivatives, in one run and in runs near it.

A *jet* is a value followed by its derivative with respect to each parameter.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.batch import end_delay, solve_many
from ...solvers.solve import solve
from ..measures.bodies import BodySignals
from ..measures.window import End
from ..outputs import FAILURES, Output, measure, measure_many, needs_motion
from ..sweeps.factors import nominal, unit
from .differences import (
    LONG,
    PROBES,
    SHARES,
    SIDES,
    STENCIL,
    common_limit,
    contradicted,
    corners,
    noise_share,
)
from .magnitudes import squared_magnitude
from .ranges import scale
from .sequences import Event, course

Jets: TypeAlias = dict[Hashable, Floats]
"""By the name of a result; and for an event's time, by the event and the count of its like."""


@dataclass(frozen=True, eq=False)
class Results:
    """Users' outputs, the time and the states at the end; then the same at each of `times`."""

    scenario: Scenario
    outputs: Sequence[Output]
    times: Sequence[float]
    after: float | None

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of each result, by name and in order."""
        states = {key: unit(self.scenario, key) for key in self.scenario.state_keys}
        units = {o.name: o.unit for o in self.outputs} | {"t": unit(self.scenario, "t")} | states
        passing = {output.name: output.unit for output in self._passing} | states
        return units | {_at(n, time): u for time in self.times for n, u in passing.items()}

    def jets(self, scenario: Scenario, motion: Motion) -> Jets:
        """Each result of a run, and the time of each event."""
        jets: Jets = {}
        jets.update(self._of(scenario, motion))
        events = np.column_stack([motion.t_start + motion.log.time, motion.log.delay])
        jets.update(zip(numbered(course(motion).events), events, strict=True))
        return jets

    def whole_run(self) -> Motion:
        """The scenario's run with all its steps, which measures need."""
        return solve(self.scenario, replace(self.scenario.settings, samples=None))

    def magnitudes(self, jets: Jets) -> Floats:
        """The size of each result, or of its terms, which may cancel."""
        sizes: Floats = np.abs([jets[key][0] for key in self.units])
        if not (outputs := list(filter(None, map(squared_magnitude, self.outputs)))):
            return sizes
        squares = replace(self, outputs=outputs)._of(self.scenario, self.whole_run())
        names = {output.name for output in outputs}
        own = [
            squares[key][0] if names & {key, key.rpartition("@")[0]} else 0 for key in self.units
        ]
        return np.asarray(np.fmax(sizes, np.sqrt(np.abs(np.nan_to_num(own, posinf=0)))))

    def many(self, name: str, values: Floats) -> Floats:
        """The results at other values of `name`, over run and result; NaN for a run that fails."""
        scenario = self.scenario
        if self.times:
            table = np.full((len(values), len(self.units)), np.nan)

            def visit(run: int, own: Scenario, motion: Motion) -> None:
                jets = self._of(own, motion)
                table[run] = [jets[key][0] for key in self.units]

            solve_many(scenario, {name: values}, visit=visit)
            return table
        batch, measured = measure_many(self.outputs, scenario, {name: values}, self.after)
        columns = dict(zip((output.name for output in self.outputs), measured.T, strict=True))
        columns["t"] = np.where(np.isin(batch.status, FAILURES), np.nan, batch.t)
        columns.update(zip(batch.layout.keys, batch.final[:, 0].T, strict=True))
        return np.column_stack([columns[key] for key in self.units])

    def unconfirmed(
        self, name: str, jets: Jets, column: int, gain: float, sizes: Mapping[str, float]
    ) -> dict[str, bool]:
        """The results whose derivatives nearby runs do not bear out, and if they have a corner.

        A corner inside a formula, such as that of ``min`` in a reset, is no event; it shows only
        so. Other results than the final states and those of the whole run find their own corners.
        """
        scenario = self.scenario
        own = [o for o in self.outputs if needs_motion([o], scenario)]
        own = [output for output in own if np.isfinite(jets[output.name][0])]
        keys = [*scenario.state_keys, *(output.name for output in own)]
        slope, size = np.array([jets[key][column] for key in keys]), scale(scenario, name) / gain
        wrong, peaks = np.ones(len(slope), dtype=bool), np.array([sizes[key] for key in keys])

        def at(shares: Floats) -> Floats:
            values = nominal(scenario, name) + shares * size
            batch, measured = measure_many(own, scenario, {name: values}, self.after)
            return np.column_stack([batch.final[:, 0], measured])

        for share in SHARES:
            wrong &= contradicted(scenario, slope, at(share * STENCIL), share * size, gain, peaks)
            if not wrong.any():
                return {}
        ends, noise = at(np.append(0, SIDES)), gain * noise_share(scenario) * peaks
        bent, scatter = corners(ends[0], ends[1:].reshape(*SIDES.shape, -1), noise)
        ends = at(LONG * STENCIL)
        far = contradicted(scenario, slope, ends, LONG * size, gain, peaks, scatter)
        wrong &= bent | far | np.isnan(ends).any(axis=0)
        return {keys[place]: bool(bent[place]) for place in np.flatnonzero(wrong)}

    def limits(self, name: str, centre: Jets, gain: float) -> Floats:
        """For each of `centre`, the derivative that both sides of a change of sequence agree on."""
        value, size = nominal(self.scenario, name), scale(self.scenario, name) / gain
        probes = np.full((*PROBES.shape, len(centre), 2), np.nan)
        valid = np.zeros(PROBES.shape, dtype=bool)
        for place, share in np.ndenumerate(PROBES):
            if (jets := self._probe(name, value + share * size, centre)) is not None:
                probes[place], valid[place] = jets, True
        middle = np.array([jet[0] for jet in centre.values()])
        return common_limit(self.scenario, middle, probes, valid, size, gain)

    def _probe(self, name: str, value: float, centre: Jets) -> Floats | None:
        """The jets of a nearby run, in the order of `centre`; None if it has no valid start."""
        missing = np.full(2, np.nan)
        try:
            motion = solve(scenario := self.scenario.with_values({name: value}), wrt=(name,))
        except ScenarioError:
            return None
        except SolverError:
            return np.tile(missing, (len(centre), 1))
        jets = self.jets(scenario, motion) if motion.kinks[0] < 0 else {}
        return np.array([jets.get(key, missing) for key in centre])

    @cached_property
    def _passing(self) -> list[Output]:
        """The outputs that have a value at each time."""
        return [output for output in self.outputs if not output.measures]

    def _of(self, scenario: Scenario, motion: Motion) -> dict[str, Floats]:
        whole, scales = motion, np.array([scale(self.scenario, name) for name in motion.wrt])
        if len(self._passing) < len(self.outputs) and (motion.wrt or motion.samples is not None):
            whole = solve(
                scenario, replace(scenario.settings, samples=None), motion.wrt, switches=True
            )
        ends = measure(self.outputs, scenario, whole, self.after, scales)
        jets = dict(zip((output.name for output in self.outputs), ends, strict=True))
        jets["t"] = np.array([motion.t, *end_delay(motion)])
        jets.update(zip(motion.layout.keys, motion.final.T.copy(), strict=True))
        times = np.array(self.times)
        late = scenario.sense * (times - motion.t) > 0
        for sort, own in ((BodySignals, times[~late]), (End, times[late])):
            if len(own):
                signals = sort(scenario, motion, own)
                series = {output.name: output.jet(signals, scales) for output in self._passing}
                series.update(
                    zip(motion.layout.keys, np.moveaxis(signals.states, 2, 0), strict=True)
                )
                for name, jet in series.items():
                    jets.update(
                        zip((_at(name, t) for t in own.tolist()), jet.T.copy(), strict=True)
                    )
        return jets


def numbered(events: Sequence[Event]) -> list[tuple[Hashable, int]]:
    """Each event with the count of those like it before, which finds it again in a nearby run."""
    seen: Counter[Hashable] = Counter()
    keys: list[tuple[Hashable, int]] = []
    for name, bodies, _ in events:
        keys.append(((name, bodies), seen[name, bodies]))
        seen[name, bodies] += 1
    return keys


def _at(name: str, time: float) -> str:
    return f"{name}@{time!r}".removesuffix(".0")
