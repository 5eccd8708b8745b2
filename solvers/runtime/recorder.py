"""Collects what the kernel writes down, as the arrays of a `Motion`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.forces import ForceLog
from ...core.motion import EventLog, Pieces
from ..kernel import constants, records
from .library import Arena, assign
from .world import World

MAX_KEPT_NUMBERS = 100_000_000
"""The most that one run may keep: 800 MB."""

EVENTS, PIECES, COEFFICIENTS = 1024, 4096, 65_536
"""How many the kernel writes before they are collected."""


class Recorder:
    """Owns the buffers of one world's record."""

    def __init__(self, world: World) -> None:
        c, self._arena = world.c, Arena()
        self._record, self._derivatives = world.record, c.blocks - 1
        self._states = world.largest // c.blocks
        pairs, rows = world.engine.capacity, world.program.contact_table.rows * c.blocks
        self._world = world
        pairs += world.program.mode_table.held * c.body_count  # these are recorded like forces
        rows = max(rows, c.blocks)
        # Beyond each limit there is room for the largest single action, and the end of the run.
        events = EVENTS + 5 * pairs + 8
        self._events = self._arena.ints(events, len(records.Event.__annotations__))
        self._details = self._arena.floats(events, 4 * self._states + self._derivatives)
        self._pieces = self._arena.ints(
            PIECES + 3 * c.body_count, len(records.Piece.__annotations__)
        )
        self._coefficients = self._arena.floats(COEFFICIENTS + 2 * (constants.ORDER + 2) * c.size)
        self._forces = self._arena.ints(PIECES + 3 * pairs, len(records.ForcePiece.__annotations__))
        self._force_terms = self._arena.floats(COEFFICIENTS + 2 * pairs * rows * constants.ORDER)
        assign(
            world.record,
            forces=self._forces,
            force_terms=self._force_terms,
            events=self._events,
            event_limit=EVENTS,
            details=self._details,
            states=self._states,
            pieces=self._pieces,
            piece_limit=PIECES,
            coefficients=self._coefficients,
            coefficient_limit=COEFFICIENTS,
        )
        self._buffers: list[NDArray[Any]] = [
            self._events,
            self._details,
            self._pieces,
            self._coefficients,
        ]
        self.reset(events=False, motion=False)

    def reset(self, *, events: bool, motion: bool, interval: float = 0.0) -> None:
        record = self._record
        record.keeps_events, record.keeps_motion, record.interval = events, motion, interval
        record.event_count = record.piece_count = record.coefficient_count = record.time_count = 0
        # These grow in place, whereas joining parts at the end would need the memory twice.
        self._collected = [bytearray() for _ in self._buffers]
        self._force_parts: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self._offset = self._force_offset = self.kept = record.force_count = (
            record.force_term_count
        ) = 0

    def collect(self) -> None:
        """Empty the kernel's buffers."""
        record = self._record
        if record.force_count:
            self._collect_forces()
        if self._offset:
            _column(self._pieces[: record.piece_count], records.Piece, "offset")[:] += self._offset
        details = record.event_count * record.keeps_motion
        counts = record.event_count, details, record.piece_count, record.coefficient_count
        for collected, buffer, count in zip(self._collected, self._buffers, counts, strict=True):
            collected.extend(part := buffer[:count])
            self.kept += part.size
        self._offset += record.coefficient_count
        record.event_count = record.piece_count = record.coefficient_count = 0

    def _collect_forces(self) -> None:
        record = self._record
        pieces, terms = (
            self._forces[: record.force_count].copy(),
            self._force_terms[: record.force_term_count].copy(),
        )
        if self._force_offset:
            _column(pieces, records.ForcePiece, "offset")[:] += self._force_offset
        self._force_parts.append((pieces, terms))
        self._force_offset += len(terms)
        self.kept += pieces.size + len(terms)
        record.force_count = record.force_term_count = 0

    def forces(self) -> tuple[ForceLog | None, dict[str, ForceLog]]:
        """The forces that were written down, after `result`; and the held quantities by name."""
        if not self._force_parts:
            return None, {}
        parts, self._force_parts = self._force_parts, []
        pieces, terms = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
        held = {}
        if self._world.program.mode_table.held:
            held, pieces = self._held(pieces, terms), pieces[pieces[:, 0] >= 0]
        if not len(pieces):
            return None, held
        pieces[:, 0] = self._world.program.contact_places[pieces[:, 0]]
        return self._log(pieces, terms), held

    def _held(self, pieces: NDArray[Any], terms: NDArray[Any]) -> dict[str, ForceLog]:
        labels, numbers = self._world.program.labels, pieces[:, 0]
        names = {n: labels[-1 - n] for n in np.unique(numbers[numbers < 0]).tolist()}
        return {
            name: self._log(pieces[np.isin(numbers, [n for n in names if names[n] == name])], terms)
            for name in names.values()
        }

    def _log(self, pieces: NDArray[Any], terms: NDArray[Any]) -> ForceLog:
        status, start, degree, offset = pieces[:, 5:].T
        rest = degree, offset, terms, self._world.features, self._derivatives + 1
        return ForceLog(pieces[:, :5], status, start.view(float), *rest)

    def result(self) -> tuple[Pieces, EventLog]:
        """All that was written down since the last reset."""
        self.collect()
        events, details, pieces, coefficients = (
            np.frombuffer(collected, buffer.dtype).reshape(-1, *buffer.shape[1:])
            for collected, buffer in zip(self._collected, self._buffers, strict=True)
        )
        self._collected = [bytearray() for _ in self._buffers]
        time, label = events[:, 0].view(float), events[:, 1]
        body, mode, start, degree, offset = pieces.T
        states = details[:, : 4 * self._states].reshape(len(details), 2, 2, self._states)
        delay = details[:, 4 * self._states :]
        return (
            Pieces(body, mode, start.view(float), degree, offset, coefficients),
            EventLog(time, label, events[:, 2:], states[:, 0], states[:, 1], delay),
        )


def _column(table: NDArray[Any], struct: type[constants.Struct], field: str) -> NDArray[Any]:
    return table[:, list(struct.__annotations__).index(field)]
