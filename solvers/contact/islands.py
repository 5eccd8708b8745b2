"""Islands: the smallest sets of speeds that contacts and mass matrices tie together.

Each has its own small, dense problem, so 200 blocks on a track are 200 problems of size one.
"""

from ..events.groups import is_fixed
from ..events.schedule import evaluate, fail
from ..kernel.bodies import Body
from ..kernel.constants import MAX_FREEDOMS, Array, Status
from ..kernel.contacts import Engine, Island, Pair, Row
from ..kernel.pointers import kernel, offset
from ..kernel.world import World
from .linear import add, clear, copy, dot, factorise, substitute
from .pairs import measure

VECTORS = 6
"""How many vectors over its speeds an island has for its solvers."""


@kernel
def partition(world: World, pairs: Array[int], count: int, of_group: bool) -> bool:
    """Sort some pairs and their bodies' speeds into islands; whether there was room."""
    engine = world.engine
    engine.mark += 1
    engine.body_count = engine.island_count = 0
    for i in range(world.group.body_count if of_group else 0):
        if world.bodies[world.group.bodies[i]].kind.implicit:
            _admit(engine, world.bodies[world.group.bodies[i]])
            if world.settings.stepping:  # its stiffness joins the mass matrix
                _unite_all(engine, world.bodies[world.group.bodies[i]])
    for i in range(count):
        _tie(engine, engine.pairs[pairs[i]])
    for i in range(engine.body_count):
        _number_freedoms(engine, world.bodies[engine.bodies[i]], world.settings.stepping)
    for i in range(count):
        pair = engine.pairs[pairs[i]]
        pair.island = engine.freedoms[_root(engine, pair.island)].island
        engine.islands[pair.island].pair_count += 1
        engine.islands[pair.island].row_count += pair.contact.rows
    if not _allocate(world):
        return False
    for i in range(engine.body_count):
        body = world.bodies[engine.bodies[i]]
        for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
            freedom = engine.freedoms[index]
            engine.islands[freedom.island].freedoms[freedom.place] = index
    for i in range(count):
        _place(engine, engine.pairs[pairs[i]])
    return True


@kernel
def party(pair: Pair, column: int) -> Body:
    """The body to which a column of a pair's Jacobian belongs."""
    return pair.b if pair.contact.parties[column] else pair.a


@kernel
def freedom_of(pair: Pair, column: int) -> int:
    return party(pair, column).first_freedom + pair.contact.freedoms[column]


@kernel
def _admit(engine: Engine, body: Body) -> None:
    if body.admitted == engine.mark:
        return
    body.admitted = engine.mark
    engine.bodies[engine.body_count] = body.index
    engine.body_count += 1
    kind, first = body.kind, body.first_freedom
    for index in range(first, first + kind.freedoms):
        engine.freedoms[index].parent, engine.freedoms[index].island = index, -1
    for i in range(0 if kind.diagonal else kind.mass_count):
        _unite(engine, first + kind.mass_rows[i], first + kind.mass_columns[i])


@kernel
def _tie(engine: Engine, pair: Pair) -> None:
    """Unite a pair's speeds, and keep one of them in place of its island."""
    pair.island = -1
    for column in range(pair.contact.columns):
        if not is_fixed(party(pair, column)):
            _admit(engine, party(pair, column))
            if pair.island >= 0:
                _unite(engine, pair.island, freedom_of(pair, column))
            pair.island = freedom_of(pair, column)


@kernel
def _root(engine: Engine, index: int) -> int:
    while engine.freedoms[index].parent != index:
        freedom = engine.freedoms[index]
        index = engine.freedoms[freedom.parent].parent
        freedom.parent = index
    return index


@kernel
def _unite(engine: Engine, first: int, second: int) -> None:
    engine.freedoms[_root(engine, second)].parent = _root(engine, first)


@kernel
def _unite_all(engine: Engine, body: Body) -> None:
    for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
        _unite(engine, body.first_freedom, index)


@kernel
def _number_freedoms(engine: Engine, body: Body, stepping: int) -> None:
    for index in range(body.first_freedom, body.first_freedom + body.kind.freedoms):
        root, freedom = engine.freedoms[_root(engine, index)], engine.freedoms[index]
        if root.island < 0:
            root.island = engine.island_count
            engine.island_count += 1
            new = engine.islands[root.island]
            new.size = new.pair_count = new.row_count = new.rank = new.springs = 0
            new.diagonal = 1
        island = engine.islands[root.island]
        freedom.island, freedom.place = root.island, island.size
        island.size += 1
        island.diagonal &= body.kind.diagonal & ~(stepping & body.kind.implicit)


@kernel
def _allocate(world: World) -> bool:
    engine = world.engine
    engine.floats_used = engine.ints_used = 0
    for i in range(engine.island_count):
        island = engine.islands[i]
        n, rank = island.size, min(island.size, island.row_count)
        dense = 0 if island.diagonal else n * n
        island.masses, island.vectors = _floats(engine, n), _floats(engine, VECTORS * n)
        island.mass, island.mass_factors = _floats(engine, dense), _floats(engine, dense)
        island.matrix = _floats(engine, n * n if rank else 0)
        island.modes, island.responses = _floats(engine, rank * n), _floats(engine, rank * n)
        island.lower = _floats(engine, island.row_count * rank)
        island.freedoms, island.pairs = _ints(engine, n), _ints(engine, island.pair_count)
        island.mass_pivots, island.pivots = _ints(engine, n), _ints(engine, 3 * n)
        island.rows, island.basis = _ints(engine, island.row_count), _ints(engine, rank)
        island.pair_table, island.row_table = engine.pairs, engine.rows
        island.most, island.pair_count, island.row_count = rank, 0, 0
        if n > MAX_FREEDOMS or engine.floats_used > engine.floats_limit:
            fail(world, Status.TOO_MANY_CONTACTS, engine.bodies[0], 0)
            engine.island_count = engine.body_count = 0
            return False
    return True


@kernel
def _floats(engine: Engine, count: int) -> Array[float]:
    engine.floats_used += count
    return offset(engine.floats, engine.floats_used - count)


@kernel
def _ints(engine: Engine, count: int) -> Array[int]:
    engine.ints_used += count
    return offset(engine.ints, engine.ints_used - count)


@kernel
def _place(engine: Engine, pair: Pair) -> None:
    island = engine.islands[pair.island]
    island.pairs[island.pair_count] = pair.index
    island.pair_count += 1
    for r in range(pair.contact.rows):
        pair.rows[r].lower = offset(island.lower, island.row_count * island.most)
        island.rows[island.row_count] = pair.rows[r].index
        island.row_count += 1
    for column in range(pair.contact.columns):
        fixed = is_fixed(party(pair, column))
        pair.places[column] = 0 if fixed else engine.freedoms[freedom_of(pair, column)].place


@kernel
def pair_in(island: Island, i: int) -> Pair:
    return island.pair_table[island.pairs[i]]


@kernel
def row_in(island: Island, i: int) -> Row:
    return island.row_table[island.rows[i]]


@kernel
def vector(island: Island, number: int) -> Array[float]:
    return offset(island.vectors, number * island.size)


@kernel
def linearise(world: World) -> None:
    """Evaluate every island's mass matrix and the rows of its Jacobian, at the present state."""
    engine = world.engine
    for i in range(engine.island_count):
        island = engine.islands[i]
        clear(island.mass, 0 if island.diagonal else island.size * island.size)
    for i in range(engine.body_count):
        _weigh(world, world.bodies[engine.bodies[i]])
    for i in range(engine.island_count):
        island = engine.islands[i]
        if not island.diagonal:
            copy(island.mass_factors, island.mass, island.size * island.size)
            factorise(island.mass_factors, island.mass_pivots, island.size)
        for j in range(island.pair_count):
            _differentiate(world, island, pair_in(island, j))


@kernel
def _weigh(world: World, body: Body) -> None:
    scratch = world.scratch
    engine, kind = world.engine, body.kind
    evaluate(world, kind.mass, body, body)
    for i in range(kind.mass_count):
        first = engine.freedoms[body.first_freedom + kind.mass_rows[i]]
        second = engine.freedoms[body.first_freedom + kind.mass_columns[i]]
        island = engine.islands[first.island]
        if first.place == second.place:
            island.masses[first.place] = abs(scratch.out[i]) if kind.implicit else scratch.out[i]
        if not island.diagonal:
            island.mass[first.place * island.size + second.place] = scratch.out[i]


@kernel
def _differentiate(world: World, island: Island, pair: Pair) -> None:
    """A row's mobility serves only as a scale, so the diagonal of the mass matrix will do."""
    columns = pair.contact.columns
    measure(world, pair, pair.contact.jacobian)
    for r in range(pair.contact.rows):
        row = pair.rows[r]
        row.mobility = 0.0
        for column in range(columns):
            slope = (
                0.0 if is_fixed(party(pair, column)) else world.scratch.out[r * columns + column]
            )
            row.gradient[column] = slope
            row.mobility += slope * slope / island.masses[pair.places[column]]
    copy(pair.push, pair.rows[0].gradient, columns)


@kernel
def divide_by_mass(island: Island, x: Array[float]) -> None:
    if island.diagonal:
        for i in range(island.size):
            x[i] /= island.masses[i]
    else:
        substitute(island.mass_factors, island.mass_pivots, island.size, x)


@kernel
def times_mass(island: Island, x: Array[float], product: Array[float]) -> None:
    n = island.size
    for i in range(n):
        product[i] = (
            island.masses[i] * x[i] if island.diagonal else dot(offset(island.mass, i * n), x, n)
        )


@kernel
def along(pair: Pair, gradient: Array[float], x: Array[float]) -> float:
    """One of a pair's rows times a vector over its island."""
    total = 0.0
    for column in range(pair.contact.columns):
        total += gradient[column] * x[pair.places[column]]
    return total


@kernel
def spread(pair: Pair, gradient: Array[float], force: float, x: Array[float]) -> None:
    """Add the generalised force of a force in one of a pair's rows to a vector over its island."""
    for column in range(pair.contact.columns if force != 0 else 0):
        x[pair.places[column]] += force * gradient[column]


@kernel
def direction(pair: Pair, r: int) -> Array[float]:
    """The generalised force of a unit force in a row. A normal one carries sliding friction."""
    return pair.rows[r].gradient if r else pair.push


@kernel
def lean_push(pair: Pair, g: int, coefficient: float, unit: Array[float]) -> None:
    """Let the normal force carry a friction of `coefficient` times itself, against `unit`."""
    friction = pair.contact.frictions[g]
    for i in range(friction.size):
        gradient = pair.rows[friction.first + i].gradient
        add(pair.push, -coefficient * unit[i], gradient, pair.contact.columns)


@kernel
def speed_column(world: World, island: Island, place: int, block: int) -> Array[float]:
    """Where one of an island's speeds, or a derivative of it, stands in its body's first row."""
    freedom = world.engine.freedoms[island.freedoms[place]]
    return offset(freedom.body.series, block * freedom.body.kind.states + freedom.column)


@kernel
def own_speed(world: World, pair: Pair, r: int) -> tuple[float, float]:
    """The part of a row's speed that its bodies give it, and the size of that part's terms."""
    island, speed, size = world.engine.islands[pair.island], 0.0, 0.0
    for column in range(pair.contact.columns):
        term = (
            pair.rows[r].gradient[column] * speed_column(world, island, pair.places[column], 0)[0]
        )
        speed, size = speed + term, size + abs(term)
    return speed, size


@kernel
def input_column(world: World, index: int, first: int, k: int, block: int) -> Array[float]:
    """Where order k of a speed's acceleration (`first` 0) or displacement (1) stands."""
    freedom = world.engine.freedoms[index]
    body, kind = freedom.body, freedom.body.kind
    column = kind.accelerations + first * kind.freedoms + index - body.first_freedom
    return offset(body.series, k * kind.width + block * kind.inputs + column)
