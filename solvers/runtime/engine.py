"""The memory of the contact engine: its pairs, islands and freedoms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.scenario import Body
from ..kernel.constants import FEATURE, FORCES, MAX_FREEDOMS, MAX_SLIDING, ORDER, ROWS, SERIES
from ..kernel.contacts import Engine, Freedom, FrictionState, Island, Pair, Row, Slide
from .library import Arena, address, assign
from .program import Program

PAIRS_PER_BODY, PAIRS_PER_SOLID = 8, 32
"""Room for the contacts of bodies that meet each other: of round ones, and of ones with corners."""

MAX_SCRATCH = 30_000_000
"""The most numbers that all islands' matrices may hold together."""


def new_engine(
    arena: Arena, program: Program, bodies: Sequence[Body], structs: Any
) -> tuple[Any, NDArray[Any], NDArray[np.float64]]:
    """The engine of a world whose bodies are `structs`; its pairs, and its features' constants."""
    count, blocks = len(bodies), program.blocks
    capacity = _capacity(program, bodies)
    engine = arena.new(
        Engine,
        capacity=capacity,
        free=arena.keep(np.arange(capacity - 1, -1, -1, dtype=np.int64)),
        free_count=capacity,
        touches=arena.ints(capacity),
        striking=arena.ints(capacity),
        logged=arena.ints(8 * capacity),
        near=arena.ints(count),
        bodies=arena.ints(count),
        reviews=arena.ints(count),
        selected=arena.floats(FORCES),
        unit=arena.floats(3),
        law=program.law,
        declared=program.declared,
        settled=program.settled,
        pair_work=(ORDER + 1) * program.contact_table.work,
        stiffness=program.globals.stiffness,
    )
    features = _add_features(arena, engine, program, bodies, structs)
    freedoms = _add_freedoms(arena, engine, program, bodies, structs)
    pairs = _add_pairs(arena, engine, program)
    size = min(freedoms, MAX_FREEDOMS)
    rows = capacity * program.contact_table.rows
    limit = min(MAX_SCRATCH, (5 * freedoms + rows) * size) + 7 * freedoms
    assign(engine, floats=arena.floats(limit), floats_limit=limit)
    assign(engine, ints=arena.ints(6 * freedoms + capacity + rows))
    if program.surface_work >= 0:
        slides = arena.table(Slide, MAX_SLIDING)
        slides["work"] = _rows(arena, MAX_SLIDING, (ORDER + 1) * program.surface_work)
        slides["rates"] = _rows(arena, MAX_SLIDING, blocks)
        matrix, factors = arena.floats(2, MAX_SLIDING**2)
        assign(engine, slides=slides, slide_matrix=matrix, slide_factors=factors)
        assign(engine, slide_vectors=arena.floats(2 * MAX_SLIDING))
        assign(engine, slide_pivots=arena.ints(MAX_SLIDING))
    return engine, pairs, features


def _capacity(program: Program, bodies: Sequence[Body]) -> int:
    contacts = program.contacts
    obstacles = [contact for contact in contacts if len(contact.kinds) == 1]
    each = sum(PAIRS_PER_SOLID if contact.features else 1 for contact in obstacles)
    if len(bodies) > 1:
        solid = any(contact.features for contact in contacts)
        each = min(each, 2 * PAIRS_PER_SOLID if solid else PAIRS_PER_BODY)
        if len(obstacles) < len(contacts):
            each += PAIRS_PER_SOLID if solid else PAIRS_PER_BODY
    features = sum(len(own) for body in bodies[:1] for own in body.features.values())
    return each * len(bodies) + features if contacts else 0


def _rows(arena: Arena, count: int, width: int) -> NDArray[np.int64]:
    """The addresses of `count` new arrays of `width` numbers."""
    return address(arena.floats(count, width)) + 8 * width * np.arange(count)


def _add_features(
    arena: Arena, engine: Any, program: Program, bodies: Sequence[Body], structs: Any
) -> NDArray[np.float64]:
    """One table holds the constants of all features. Its first row stands for none."""
    table = [[0.0] * FEATURE]
    ranges = arena.ints(len(bodies), len(program.families) + 1)
    for i, body in enumerate(bodies if program.families else ()):
        for j, family in enumerate(program.families):
            ranges[i, j] = len(table)
            table += [
                [*own, *[0.0] * (FEATURE - len(own))] for own in body.features.get(family, ())
            ]
        ranges[i, -1] = len(table)
        assign(structs[i], features=ranges[i])
    features = np.array(table, dtype=float)
    assign(engine, features=arena.keep(features))
    return features


def _add_freedoms(
    arena: Arena, engine: Any, program: Program, bodies: Sequence[Body], structs: Any
) -> int:
    columns = [program.speed_columns[program.index[body.kind]] for body in bodies]
    sizes = [len(own) for own in columns]
    total = sum(sizes)
    freedoms, views = arena.table(Freedom, total), np.ctypeslib.as_array(structs)
    views["first_freedom"] = np.cumsum(sizes) - sizes
    views["mass_work"] = _rows(arena, len(bodies), (ORDER + 1) * program.mass_work)
    freedoms["body"] = np.repeat(address(structs) + views.itemsize * np.arange(len(bodies)), sizes)
    freedoms["column"] = [column for own in columns for column in own]
    for name in ("residual", "forcing"):
        freedoms[name] = _rows(arena, total, program.blocks)
    assign(engine, freedoms=freedoms, islands=arena.table(Island, total))
    return total


def _add_pairs(arena: Arena, engine: Any, program: Program) -> NDArray[Any]:
    """The first half are the pairs that last, and the second the touches of one review."""
    count, blocks = 2 * engine.capacity, program.blocks
    height, width = program.contact_table.rows, program.contact_table.columns
    pairs, rows = arena.table(Pair, count), arena.table(Row, count, height)
    grips = arena.table(FrictionState, count, program.contact_table.frictions)
    pairs["index"] = np.arange(count)
    for name, table in (("rows", rows), ("grips", grips)):
        pairs[name] = address(table) + table.itemsize * table.shape[1] * np.arange(count)
    for name, size in (
        ("data", FORCES + (ORDER + 1) * blocks * ROWS),
        ("work", 3 * engine.pair_work),
        ("places", width),
        ("push", width),
        ("alone", width * blocks),
        ("compressions", SERIES),
    ):
        pairs[name] = _rows(arena, count, size)
    rows["index"], rows["number"] = np.arange(rows.size).reshape(rows.shape), np.arange(height)
    rows["pair"] = (address(pairs) + pairs.itemsize * np.arange(count))[:, None]
    for name, size in (
        ("gradient", width),
        ("speeds", SERIES),
        ("forces", SERIES * blocks),
        ("rates", blocks),
    ):
        rows[name] = _rows(arena, rows.size, size).reshape(rows.shape)
    grips["bounds"] = _rows(arena, grips.size, max(SERIES, blocks)).reshape(grips.shape)
    assign(engine, pairs=pairs, rows=rows)
    return pairs
