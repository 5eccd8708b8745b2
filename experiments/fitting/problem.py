"""What is to be fitted to each recording: a billiard stroke, or named values of any scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.errors import ScenarioError, suggestion
from ...core.scenario import Scenario
from ...solvers.registry import EVENT
from ...storage.tracks import Recording
from . import clocks, series, strokes
from .readings import needs_whole_motions
from .search import FIRST_HORIZON, POPULATION, search
from .table import TABLE, table_priors
from .trial import Fit, Trial, Unknown

STEPS_IN_A_ROUND = 8_000
"""By default a search has as many places in its population as take this many steps together."""

FEW = 16
"""It has no fewer than this, unless the solver takes its steps in Python."""

FORECAST_FROM = 1.0
"""A forecast rests on so many seconds from the strike."""


@dataclass(frozen=True)
class Problem:
    """A scenario, and the names that are `free` in each recording.

    With the model carom and no such names, the scenario is only a table and the stroke is free,
    unless each recording starts `from_first_sample`.
    """

    scenario: Scenario
    free: tuple[str, ...]
    seed: int
    from_first_sample: bool = False
    population: int | None = None

    @property
    def is_billiards(self) -> bool:
        return self.scenario.model.name == "carom" and not (self.free or self.from_first_sample)

    @property
    def quantities(self) -> Mapping[str, str]:
        """The unit of each column that the tracks may have."""
        return strokes.QUANTITIES if self.is_billiards else series.state_units(self.scenario)

    def with_values(self, values: Mapping[str, float]) -> "Problem":
        """The problem with other values of the shared parameters."""
        return replace(self, scenario=self.scenario.with_values(values))

    def check(self, recordings: Sequence[Recording]) -> None:
        """Refuse what would spoil every recording alike."""
        for name in self.free:
            series.unknown(self.scenario, name, {})
        if self.is_billiards:
            strokes.check_scale(recordings, self.scenario)
        elif not self.from_first_sample:
            for recording in recordings:
                clocks.refuse_other_clock(recording, self.scenario)

    def warnings(self, recordings: Sequence[Recording]) -> list[str]:
        """What makes a calibration on these recordings doubtful from the outset."""
        if self.is_billiards or self.from_first_sample or self.free:
            return []
        if unlike := series.unlike_starts(recordings, self.scenario):
            return [
                f"The recordings begin with different {unlike[0]}, but all are simulated from one "
                f"start; add --from-first-sample, or --free {unlike[0]}."
            ]
        return []

    def shared(self, names: Sequence[str]) -> list[Unknown]:
        """The parameters to calibrate, starting from their present values."""
        scenario = self.scenario
        known = strokes.table_parameters(scenario) if self.is_billiards else scenario.declared
        priors = table_priors(scenario) if self.is_billiards and TABLE in names else {}
        names = [name for name in names if not (priors and name == TABLE)]
        for name in names:
            if name in self.free:
                raise ScenarioError(f"{name} is both free and calibrated; keep it in one list.")
            if name in scenario.state_keys and not self.is_billiards:
                raise ScenarioError(f"{name} is a state; fit its initial value with --free.")
            if name not in known:
                hint = suggestion(name, known)
                raise ScenarioError(f"{name} is not a parameter that can be calibrated. {hint}")
        priors |= dict.fromkeys(names, np.inf)
        return [replace(series.unknown(scenario, n, {}), prior=own) for n, own in priors.items()]

    def trials(self, recording: Recording) -> list[Trial]:
        """One trial, or several if it is unclear which ball was struck."""
        if self.is_billiards:
            return strokes.stroke_trials(recording, self.scenario)
        return [series.series_trial(recording, self.scenario, self.free, self.from_first_sample)]

    def fit(
        self,
        recording: Recording,
        known: Fit | None = None,
        share: float = 1.0,
        thrift: int = 1,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Fit:
        """The best fit to the first `share` of a recording, given one that is `known` already.

        `thrift` divides the population of the search.
        """
        trials = self.trials(recording)
        places = self.places(trials[0], share)
        population = max(min(4, places), places // (thrift * len(trials)))
        fits = []
        for whole in trials:
            trial = replace(whole, samples=whole.samples.early(share))
            start = known.point if known and known.trial.names == trial.names else None
            random = np.random.default_rng(self.seed)
            hasty = share < 1 and not self.is_billiards
            fits.append(Fit(trial, search(trial, random, population, start, progress, hasty=hasty)))
        return min(fits, key=lambda fit: fit.rms)

    def places(self, trial: Trial, share: float) -> int:
        """The population for which there is time, judged by counts so that results repeat."""
        if self.population or self.scenario.settings.name.lower() != EVENT:
            return self.population or 4
        if needs_whole_motions(trial.scenario, trial.states):  # each run then returns to Python
            return FEW
        return int(np.clip(STEPS_IN_A_ROUND / (trial.steps * share), FEW, POPULATION))

    def searchable(self, trial: Trial) -> float:
        """The share of a recording on which there is time for a search."""
        if self.population:
            return 1.0
        least = 2 * FIRST_HORIZON / len(trial.samples)
        return min(max(STEPS_IN_A_ROUND / FEW / trial.steps, least), 1.0)

    def forecast(self, recording: Recording) -> float:
        """The RMS distance over the rest of a shot that is fitted to its beginning alone."""
        trial = self.trials(recording)[0]
        seen = trial.samples.times <= trial.scenario.t_start + FORECAST_FROM
        if seen.all() or not seen.any():
            return np.nan
        # Half a sample less, as the share is rounded up to whole samples.
        fit = self.fit(recording, None, (seen.sum() - 0.5) / len(seen), thrift=2)
        return Fit(replace(fit.trial, samples=trial.samples[int(seen.sum()) :]), fit.point).rms

    def tables(self, fit: Fit) -> dict[str, Any]:
        """The tables of the scenario file that gives a fit's motion."""
        return (strokes.shot_tables if self.is_billiards else series.series_tables)(fit.scenario)
