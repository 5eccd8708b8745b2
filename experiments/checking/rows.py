"""One row of a batch, checked as a single run is and by the same code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...core.errors import ScenarioError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ..outputs import Output
from .second import Problem, is_most_exact
from .single import checked

Columns = Mapping[str, Floats]


@dataclass(frozen=True)
class Row:
    """What the checks have found of a run.

    `doubts` are the warnings beside its solver's own, and why it has `failed` its audit, if it has.
    `unchecked` is what the audit left out.
    """

    motion: Motion
    doubts: tuple[str, ...]
    failed: bool
    unchecked: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Rows:
    """Runs of a scenario with these `values`. Their measures leave out the time before `after`."""

    scenario: Scenario
    values: Columns
    outputs: Sequence[Output] = ()
    after: float | None = None

    def only(self, rows: Sequence[int]) -> "Rows":
        return replace(self, values={name: own[rows] for name, own in self.values.items()})

    def checked(self, row: int) -> Row | None:
        """None if the run has no result, which its batch says already."""
        scenario, settings = self.scenario, self.scenario.settings
        try:
            problem = Problem(
                scenario.with_values({name: float(x[row]) for name, x in self.values.items()})
            )
            first = problem.solved(replace(settings, samples=None) if self.outputs else settings)
        except ScenarioError:
            return None
        if first.failure:
            return None
        first = problem.whole(first) or first  # by which the work of a row is counted, too
        exact, outputs, after = is_most_exact(settings), self.outputs, self.after
        result = checked(problem, first, promised=exact, outputs=outputs, after=after)
        motion, failure = result.solution.motion, result.solution.failure
        doubts = [sentence for sentence in motion.warnings if sentence not in first.motion.warnings]
        if failure:
            doubts.append(failure.removeprefix(f"{scenario.name}: "))
        unchecked = result.estimate.unchecked if result.estimate else ()
        return Row(first.motion, tuple(doubts), bool(failure), unchecked)
