"""A job and its design, cut into shards that can be run in any order and resumed."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...core.errors import ScenarioError
from ...core.motion import Floats, Ints
from ...storage.shards import Shard, Shards, joined
from ..checking.sample import Sample, sample_of
from ..outputs import needs_motion
from .designs import Design
from .fingerprint import own_code, users_code
from .job import Job
from .pool import Pool

if TYPE_CHECKING:
    import xarray as xr

Progress: TypeAlias = Callable[[int, int], None]
"""Is told how many runs are finished, and of how many."""

MAX_RUNS = 1_000_000_000
MAX_VALUES_IN_MEMORY = 150_000_000

_EVENT_VALUES = 100
"""Room for the events of a run, as so many numbers."""

_LOOKUP = 16_384
"""Rows of a design that are made at a time, to pick a sample from."""

_SHARDS = 64
_SHARD_VALUES = 500_000
_SHARD_ROWS = {True: 16_384, False: 256}
"""The most rows of a shard for the compiled solver, and for the others."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What to run."""

    job: Job
    design: Design

    def __post_init__(self) -> None:
        if self.design.count > MAX_RUNS:
            raise ScenarioError(
                f"this is {self.design.count:,} runs, and the limit is {MAX_RUNS:,}; ask for fewer."
            )

    @property
    def compiled(self) -> bool:
        """Whether all the work is done outside the interpreter's lock."""
        job = self.job
        return job.scenario.settings.name == "event" and not needs_motion(job.outputs, job.scenario)

    @cached_property
    def size(self) -> int:
        """The rows of a shard. It does not depend on the workers, who may change on resuming."""
        most = min(_SHARD_ROWS[self.compiled], _SHARD_VALUES // len(self.job.scenario.state_keys))
        return max(1, min(most, -(-self.design.count // _SHARDS)))

    @cached_property
    def sample(self) -> Sample:
        """The rows that are checked first, to learn what all of them need."""
        job, count = self.job, self.design.count
        return sample_of(job.scenario, count, self.rows, outputs=job.outputs, after=job.after)

    @property
    def starts(self) -> range:
        """The first row of each shard."""
        return range(0, self.design.count, self.size)

    def identity(self, attrs: Mapping[str, Any]) -> dict[str, str]:
        """What must be the same for shards to belong together, from the study's attributes."""
        scenario = self.job.scenario
        parts = {key: attrs[key] for key in ("settings", "arguments")}
        # The text of the equations grows as modes are first entered; a file's tables do not.
        parts["equations"] = attrs["equations"] if scenario.source is None else ""
        parts["equations"] += attrs.get("curves", "")
        # The record of a model written in Python holds neither its bodies nor its links.
        parts["scenario"] = (
            {**json.loads(attrs["scenario"]), "name": None},
            [(body.name, body.mode, body.initial) for body in scenario.bodies],
            [(link.bodies, link.constants) for link in scenario.links],
        )
        parts["solver"] = (attrs.get("methods"), users_code(scenario.settings.solver))
        parts["code"] = (own_code(), users_code(scenario.judge))
        parts["versions"] = (attrs["versions"], self.size)
        return {
            key: hashlib.sha256(str(part).encode()).hexdigest()[:16] for key, part in parts.items()
        }

    def store(self, shards: Shards, pool: Pool, progress: Progress | None) -> None:
        """Run and store the shards that are still missing."""
        for start, shard in self._run(shards.finished(), pool, progress):
            shards.write(start, shard)

    def gather(
        self, pool: Pool, progress: Progress | None, shards: Shards | None = None
    ) -> dict[str, "xr.Dataset"]:
        """All the results in memory, by group; through `shards`, if given."""
        if shards is None:
            results = dict(self._run(set(), pool, progress))
            return joined(results[start] for start in self.starts)
        self.store(shards, pool, progress)
        return joined(map(shards.read, self.starts))

    def rows(self, numbers: Ints) -> dict[str, Floats]:
        """The values of some rows, by name."""
        table = np.empty((len(numbers), len(self.job.names)))
        for start, block in zip(count(0, _LOOKUP), self.design.blocks(_LOOKUP), strict=False):
            inside = (start <= numbers) & (numbers < start + _LOOKUP)
            table[inside] = block[numbers[inside] - start]
        return dict(zip(self.job.names, table.T, strict=True))

    def _run(
        self, finished: set[int], pool: Pool, progress: Progress | None
    ) -> Iterator[tuple[int, Shard]]:
        total, starts = self.design.count, self.starts
        every = zip(starts, self.design.blocks(self.size), strict=True)
        blocks = ((start, block) for start, block in every if start not in finished)
        done = sum(min(self.size, total - start) for start in finished)
        report = progress or (lambda done, total: None)
        report(done, total)
        left = len(starts) - len(finished)
        job = replace(self.job, checks=self.sample.needed)
        for start, shard in pool.run(job, blocks, left, compiled=self.compiled):
            yield start, shard
            done += min(self.size, total - start)
            report(done, total)


def check_fits_memory(job: Job, runs: int, cure: str, analysis: int = 0) -> None:
    """Refuse more runs than `Plan.gather` can hold, beside `analysis` more numbers for each."""
    width = len(job.scenario.state_keys) + len(job.names) + (_EVENT_VALUES if job.events else 0)
    width += job.states * _EVENT_VALUES * max(len(kind.states) for kind in job.scenario.model.kinds)
    if runs > (most := MAX_VALUES_IN_MEMORY // (width + analysis)):
        raise ScenarioError(f"{runs:,} runs do not fit in memory (at most {most:,}); {cure}.")
