"""Python's side of `methods.lockstep`."""

from collections.abc import Sequence

from ..kernel import lockstep as structs
from ..kernel.constants import ORDER
from .library import Arena, address, assign, load_kernel
from .world import World

FEWEST_RUNS = 4 * structs.RUNS
"""Preparing the further worlds takes 0.2 ms, which a few short runs would not win back."""

WORTH_COMPILING = 50_000
"""So many calls of a shared jet save about a third of the time that compiling it takes."""


class Lockstep:
    """Worlds of one body and one program, whose batches are run together."""

    def __init__(self, worlds: Sequence[World]) -> None:
        self._worlds, self._modes = worlds, worlds[0].program.mode_table
        self._arena = arena = Arena()
        lanes = arena.array(structs.Lane, structs.RUNS)
        for lane, world in zip(lanes, worlds, strict=True):
            assign(lane, world=world.c)
        self._c = arena.new(
            structs.Lockstep,
            lanes=lanes,
            jets=self._modes.shared_jets,
            missed=self._modes.missed_jets,
            work=arena.floats(structs.RUNS, self._modes.flow_work),
            work_stride=self._modes.flow_work,
            idle=arena.floats(worlds[0].series.size),
        )
        self._run = load_kernel().run_in_lockstep

    def work(self) -> int:
        """Run until one world is as `Entry.RUN_BATCH` leaves it; the number of that world."""
        missed = self._modes.missed_jets
        if missed.max() > WORTH_COMPILING:
            mode, order = divmod(int(missed.argmax()), ORDER + 1)
            missed[mode, order] = 0
            self._modes.share(mode, order)
        self._run(address(self._c))
        returned: int = self._c.returned
        self._worlds[returned].unroll_if_busy()
        return returned
