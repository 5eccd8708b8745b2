"""The cone problem: Signorini's and Coulomb's laws for all the contacts of an island at once.

It asks for forces f such that the rates ``w = free + J x``, with ``M x = J^T f``, obey the laws.
In a decision these are accelerations; in an impact or a step of `moreau`, impulses and velocities.

Each row is first made a stiff spring, ``f = project(centre - w/softness)``, which leaves a system
in x alone for Newton's method. With the centres at zero and the softness small, its solution shares
the loads as equal springs would. Moving the centres to the forces then removes what softness is
left: the method of multipliers (Alart and Curnier, 1991). docs/contact-method.md has the details.
"""

from math import inf, sqrt

from ..kernel.constants import TINY, Tie
from ..kernel.contacts import Island, Pair, Row
from ..kernel.pointers import EPSILON, kernel, offset
from .envelope import factorise_envelope, substitute_envelope
from .islands import along, direction, divide_by_mass, pair_in, row_in, spread, times_mass, vector
from .linear import add, clear, copy, dot

SOLUTION, MOMENTUM, RESIDUAL, STEP, STEP_MOMENTUM, KNOWN = range(6)
"""The island's vectors: x, M x, the residual, Newton's step, M times that, and a given force."""

SOFT, STIFF, STIFFEST = 1e-2, 1e-6, 1e-13
"""The softness over the rows' mobility: at the start, where loads are shared, and at the least."""

EXACT, DRIFT = 1e-14, 1e-8
"""Shares of the free rates: what the laws should hold to, and what redundant rows may differ by."""

WEDGED = 1e-4
"""The share that may be left where only a very shallow wedge would hold."""

LARGEST = 1e10
"""Of a force's own rate, over the free rates."""

FAINT = 1e-7
"""The share of the forces below which a soft contact counts as open. If rounding errors chose which
of two mirrored contacts acts first, friction could keep the solution lopsided."""

NEWTON_STEPS = 40

UNDERFLOW = TINY ** (1 / 3)
"""Free rates below this count as none, since the squares of their errors would underflow."""


@kernel
def solve_cone(island: Island) -> bool:
    """Set each row's `force` and `rate`, and the island's `SOLUTION` and `residual`.

    Return False if there is no solution. Nothing is read but the island: its masses, each row's
    gradient and free rate, and each pair's laws.
    """
    island.factorisations = 0
    scale = _begin(island)
    solved = _solve(island, scale)
    island.residual = island.error / scale if scale > 0 else 0.0
    return solved


@kernel
def solve_cone_from_glued(island: Island) -> bool:
    """Like `solve_cone`, for the solution in which its one-sided pairs that are `GLUED` hold best.

    They are released one by one as their laws demand, and at the end all are. Those that pull go
    first, since they relieve the others of their loads.
    """
    island.factorisations = 0
    scale = _begin(island)
    solved, worst = scale >= UNDERFLOW, inf
    while worst > 0:
        solved = solved and _newton(island, 1e-11)
        pulling = solved and _worst_breach(island, True) > 0
        worst = _worst_breach(island, pulling) if solved else 0.0
        for i in range(island.pair_count):
            pair = pair_in(island, i)
            if worst == 0 or _breach(pair, pulling) >= (1 - FAINT) * worst:
                pair.tie = pair.contact.tie
    solved = solved and _stiffen(island, scale, STIFF, 1.0) and _remove_softness(island, scale)
    island.residual = island.error / scale if scale > 0 else 0.0
    return solved


@kernel
def _worst_breach(island: Island, pulling: bool) -> float:
    worst = 0.0
    for i in range(island.pair_count):
        worst = max(worst, _breach(pair_in(island, i), pulling))
    return worst


@kernel
def _breach(pair: Pair, pulling: bool) -> float:
    """The force by which a pair that is glued for now is `pulling`, or else leaves its cone."""
    if pair.tie == pair.contact.tie:
        return 0.0
    normal = pair.rows[0].force
    return -normal if pulling else pair.grips[0].size - pair.grips[0].coefficient * normal


@kernel
def _solve(island: Island, scale: float) -> bool:
    if scale < UNDERFLOW or _solved_directly(island):
        return True
    if _stiffen(island, scale, SOFT, 1e-2) and _remove_softness(island, scale):
        return True
    _begin(island)
    if _stiffen(island, scale, 10.0, 0.3) and _remove_softness(island, scale):
        return True
    _begin(island)
    island.shared = 0
    return _relax(island, scale)


@kernel
def _begin(island: Island) -> float:
    """Start from no forces; return the largest free rate."""
    clear(island.vectors, 2 * island.size)
    _weigh_rows(island)
    island.softness, island.shared = STIFF * island.mobility, 1
    island.error = island.faint = scale = 0.0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        noise = EPSILON * _given_friction(pair)
        for r in range(pair.contact.rows):
            row = pair.rows[r]
            row.rate, row.centre, row.pressure = row.free, 0.0, -row.free
            if abs(row.free) > noise * row.mobility:
                scale = max(scale, abs(row.free) / row.scale)
        _project(island, pair, 0.0)
    return scale


@kernel
def _given_friction(pair: Pair) -> float:
    """The least limit of friction under a given load, beside which a rate may be noise."""
    least = inf if pair.tie == Tie.LOADED and pair.contact.friction_count else 0.0
    for g in range(pair.contact.friction_count):
        least = min(least, pair.grips[g].coefficient * pair.load)
    return max(least, 0.0)


@kernel
def _weigh_rows(island: Island) -> None:
    """Find the island's mobility, and the scale of each row that cannot be a distance.

    With friction a gap is a distance. A constraint or a gap without may be written at any scale,
    and a spin has another unit. Where such a row's mobility is far from the others', it is solved
    as if divided by its `scale`.
    """
    least, most = _mobilities(island, True)
    if most == 0:
        least, most = _mobilities(island, False)
    island.mobility = max(least, STIFF * most) if most > 0 else 1.0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        own, scale, high = pair.rows[0].mobility, 1.0, island.mobility / STIFF
        if own > 0 and not _has_friction(pair):
            low = island.mobility * (1.0 if pair.tie == Tie.JOINT else SOFT)
            scale = sqrt(own / min(max(own, low), high))
        pair.rows[0].scale = scale
        for g in range(pair.contact.friction_count):
            friction, own = pair.contact.frictions[g], 0.0
            for r in range(friction.first, friction.first + friction.size):
                own = max(own, pair.rows[r].mobility)
            for r in range(friction.first, friction.first + friction.size):
                pair.rows[r].scale = sqrt(own / island.mobility) if own > high else scale


@kernel
def _has_friction(pair: Pair) -> bool:
    rough = False
    for g in range(pair.contact.friction_count):
        rough |= pair.grips[g].coefficient > 0 or pair.tie == Tie.GLUED
    return rough


@kernel
def _mobilities(island: Island, with_friction: bool) -> tuple[float, float]:
    """The least and the greatest of the pairs' mobilities."""
    least, most = inf, 0.0
    for i in range(island.pair_count):
        pair, own = pair_in(island, i), 0.0
        for r in range(pair.contact.rows):
            own = own or pair.rows[r].mobility
        if own > 0 and (_has_friction(pair) or not with_friction):
            least, most = min(least, own), max(most, own)
    return least, most


@kernel
def softness_of(island: Island, row: Row) -> float:
    return island.softness * row.scale**2


@kernel
def _solved_directly(island: Island) -> bool:
    """One contact with no friction to decide is one division."""
    pair, x = pair_in(island, 0), vector(island, SOLUTION)
    normal = pair.rows[0]
    if island.pair_count > 1 or pair.tie == Tie.LOADED:
        return False
    for g in range(pair.contact.friction_count):
        if pair.grips[g].open:
            return False
    if normal.free >= 0 and pair.tie == Tie.ONE_SIDED:
        return True
    spread(pair, pair.push, 1.0, x)
    divide_by_mass(island, x)
    mobility = along(pair, normal.gradient, x)
    force = -normal.free / mobility if mobility > 0 else 0.0
    for i in range(island.size):
        x[i] *= force
    if not mobility > 0:
        return False
    times_mass(island, x, vector(island, MOMENTUM))
    for r in range(1, pair.contact.rows):
        pair.rows[r].rate += along(pair, pair.rows[r].gradient, x)
    normal.force = normal.centre = normal.pressure = force
    normal.rate = 0.0
    return True


@kernel
def _stiffen(island: Island, scale: float, start: float, factor: float) -> bool:
    """Follow the solution from soft springs, where it is unique, to stiff ones."""
    share = start
    while True:
        island.softness = share * island.mobility
        island.faint = FAINT * scale / island.mobility if share > STIFF else 0.0
        if not _newton(island, 1e-11 if share <= STIFF else 1e-4):
            return False
        if share <= STIFF:
            break
        share = STIFF if share * factor < 1.1 * STIFF else share * factor
    for i in range(island.row_count):
        row = row_in(island, i)
        row.pressure = -row.rate / softness_of(island, row)
    return True


@kernel
def _recentre(island: Island) -> float:
    """Move the centres to the forces; the largest rate by which a law is still broken."""
    moved = 0.0
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for r in range(1 if pair.tie == Tie.LOADED else 0, pair.contact.rows):
            change = abs(pair.rows[r].force - pair.rows[r].centre)
            moved = max(moved, change * pair.rows[r].scale)
            pair.rows[r].centre = pair.rows[r].force
    island.error = moved * island.softness
    return island.error


@kernel
def _remove_softness(island: Island, scale: float) -> bool:
    """The method of multipliers. Where it is slow, as under a heavy body, the springs stiffen."""
    before = inf
    for _ in range(40):
        error = _recentre(island)
        slow = error > 0.1 * before
        # A fast slip has a large rate, of which the forces feel little.
        felt = min(scale, island.terms * sqrt(island.mobility) / SOFT)
        solved = error <= EXACT * felt or (slow and error <= DRIFT * scale)
        stiffens = island.softness > STIFFEST * island.mobility
        if solved and not (stiffens and _is_turning(island, scale)):
            return _is_bounded(island, scale)
        if stiffens and (slow or solved):
            island.softness *= 0.1
        before = error
        if not _newton(island, 1e-14):
            return False
    return False


@kernel
def _is_turning(island: Island, scale: float) -> bool:
    """Whether a friction on the verge of a slip in a plane has yet to turn against that slip.

    The rates hardly show the angle that is left, but it may be all that makes the contact slip.
    """
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        for g in range(pair.contact.friction_count):
            friction, grip = pair.contact.frictions[g], pair.grips[g]
            if friction.size > 1 and 0 < grip.share < 1:
                u, w = pair.rows[friction.first], pair.rows[friction.first + 1]
                rate = sqrt(u.rate**2 + w.rate**2)
                aside = abs(u.force * w.rate - w.force * u.rate) * max(u.mobility, w.mobility)
                if rate > EXACT * scale * u.scale and aside > rate * rate:
                    return True
    return False


@kernel
def _relax(island: Island, scale: float) -> bool:
    """Where high friction defeats that: let the forces settle, in steps as long as succeed."""
    share, before, island.error = 1.0, inf, inf
    for turn in range(1, 3000):
        if turn % 200 == 0:
            if not island.error < 0.7 * before:
                break
            before = island.error
        island.softness = share * island.mobility
        if _newton(island, 1e-12):
            solved = _recentre(island) <= 1e-3 * DRIFT * scale
            if solved and not (share > STIFFEST and _is_turning(island, scale)):
                break
            share = 0.7 * share if solved else max(0.7 * share, min(share, 1e-4))
        else:
            share = min(4 * share, 1e3)
        if not _is_bounded(island, scale):
            return False
    return island.error <= WEDGED * scale and _is_bounded(island, scale)


@kernel
def _is_bounded(island: Island, scale: float) -> bool:
    """Without a solution the forces grow, until rounding errors hide that the laws are broken."""
    for i in range(island.row_count):
        row = row_in(island, i)
        if not abs(row.force) * row.scale * island.mobility <= LARGEST * scale:
            return False
    return True


@kernel
def _project(island: Island, pair: Pair, share: float) -> None:
    """The laws of contact: a pair's forces at its rates, after a `share` of Newton's step."""
    for r in range(pair.contact.rows):
        row = pair.rows[r]
        row.trial = row.centre - (row.rate + share * row.step) / softness_of(island, row)
    normal = pair.rows[0]
    normal.force = normal.trial
    if pair.tie == Tie.LOADED or (pair.tie == Tie.ONE_SIDED and normal.trial < 0):
        normal.force = 0.0
    load = pair.load if pair.tie == Tie.LOADED else normal.force
    for g in range(pair.contact.friction_count):
        friction, grip, square = pair.contact.frictions[g], pair.grips[g], 0.0
        for r in range(friction.first, friction.first + friction.size):
            square += pair.rows[r].trial ** 2
        grip.size = sqrt(square)
        grip.bound = inf if pair.tie == Tie.GLUED else grip.coefficient * max(load, 0.0)
        grip.share = 0.0
        if grip.open and grip.bound > 0:
            grip.share = grip.bound / grip.size if grip.size > grip.bound else 1.0
        for r in range(friction.first, friction.first + friction.size):
            pair.rows[r].force = grip.share * pair.rows[r].trial


@kernel
def respond(pair: Pair, coupled: bool) -> None:
    """The derivative of `_project`: each row's `response` to each row's `change` of trial force.

    Unless `coupled`, friction's bound stays as it is, which makes the derivative symmetric.
    """
    normal = pair.rows[0]
    acts = pair.tie != Tie.LOADED and (pair.tie != Tie.ONE_SIDED or normal.trial > 0)
    normal.response = normal.change if acts else 0.0
    for g in range(pair.contact.friction_count):
        friction, grip, outward = pair.contact.frictions[g], pair.grips[g], 0.0
        rows = range(friction.first, friction.first + friction.size)
        if 0 < grip.share < 1:
            for r in rows:
                outward -= grip.share * pair.rows[r].change * pair.rows[r].trial / grip.size
            outward += grip.coefficient * normal.response if coupled else 0.0
            outward /= grip.size
        for r in range(friction.first, friction.first + friction.size):
            row = pair.rows[r]
            row.response = grip.share * row.change + outward * row.trial


@kernel
def factorise_tangent(island: Island, coupled: bool) -> None:
    """The derivative of the residual by x."""
    n, matrix = island.size, island.matrix
    last_column = offset(island.pivots, 2 * n)
    for i in range(n):
        last_column[i] = i if island.diagonal else n - 1
    if island.diagonal:
        clear(matrix, n * n)
        for i in range(n):
            matrix[i * n + i] = island.masses[i]
    else:
        copy(matrix, island.mass, n * n)
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        if pair.tie == Tie.ONE_SIDED and pair.rows[0].trial * pair.rows[0].scale <= island.faint:
            continue
        last = 0
        for column in range(pair.contact.columns):
            last = max(last, pair.places[column])
        for column in range(pair.contact.columns):
            last_column[pair.places[column]] = max(last_column[pair.places[column]], last)
            for r in range(pair.contact.rows):
                row = pair.rows[r]
                row.change = row.gradient[column] / softness_of(island, row)
            respond(pair, coupled)
            for r in range(pair.contact.rows):
                gradient = direction(pair, r) if coupled else pair.rows[r].gradient
                response = pair.rows[r].response
                for other in range(pair.contact.columns if response != 0 else 0):
                    matrix[pair.places[other] * n + pair.places[column]] += (
                        gradient[other] * response
                    )
    factorise_envelope(matrix, island.pivots, n)
    island.factorisations += 1


@kernel
def _residual(island: Island, share: float) -> float:
    """Write ``J^T f - M x`` after a share of the step; its size over that of its terms."""
    residual, n = vector(island, RESIDUAL), island.size
    clear(residual, n)
    terms = 1e-300
    for i in range(island.pair_count):
        pair = pair_in(island, i)
        _project(island, pair, share)
        for r in range(pair.contact.rows):
            row = pair.rows[r]
            spread(pair, direction(pair, r), row.force, residual)
            terms += row.force * row.force * row.mobility
    add(residual, -1.0, vector(island, MOMENTUM), n)
    if share != 0:
        add(residual, -share, vector(island, STEP_MOMENTUM), n)
    size = 0.0
    for i in range(n):
        size += residual[i] * residual[i] / island.masses[i]
    island.terms = sqrt(terms)
    return sqrt(size)


@kernel
def take_direction(island: Island) -> None:
    """Newton's step for the residual, and what it does to each row's rate."""
    step = vector(island, STEP)
    copy(step, vector(island, RESIDUAL), island.size)
    substitute_envelope(island.matrix, island.pivots, island.size, step)
    times_mass(island, step, vector(island, STEP_MOMENTUM))
    for i in range(island.row_count):
        row = row_in(island, i)
        row.step = along(row.pair, row.gradient, step)


@kernel
def _newton(island: Island, tolerance: float) -> bool:
    """A whole step if that gives the least residual so far; else a search along a safe one."""
    best = size = _residual(island, 0.0)
    for _ in range(NEWTON_STEPS + island.pair_count):
        if size <= tolerance * island.terms:
            return True
        settled = size <= 1e-9 * island.terms
        factorise_tangent(island, True)
        take_direction(island)
        slope = _slope(island)
        share, size = 1.0, _residual(island, 1.0)
        if not size < 0.7 * best:
            if settled:  # rounding errors allow no better
                _residual(island, 0.0)
                return True
            if not slope > 0:
                _residual(island, 0.0)
                factorise_tangent(island, False)
                take_direction(island)
                slope = _slope(island)
            share = _search(island, slope)
        _advance(island, share)
        size = _residual(island, 0.0)
        best = min(best, size)
    return size <= 1e-9 * island.terms


@kernel
def _slope(island: Island) -> float:
    return dot(vector(island, RESIDUAL), vector(island, STEP), island.size)


@kernel
def _search(island: Island, slope: float) -> float:
    """The share of the step at which the residual is square to it, by the Illinois method.

    With the bounds on friction fixed, that is the minimum of a convex function.
    """
    low, high, at_low = 0.0, 1.0, slope
    _residual(island, 1.0)
    at_high = _slope(island)
    if not at_high < 0:
        return 1.0
    share = 1.0
    for turn in range(80):
        secant = (low * at_high - high * at_low) / (at_high - at_low)
        share = secant if turn % 2 == 0 else 0.5 * (low + high)
        _residual(island, share)
        value = _slope(island)
        if abs(value) <= 1e-2 * slope:
            break
        if value > 0:
            low, at_low = share, value
        else:
            high, at_high = share, value
    return share


@kernel
def _advance(island: Island, share: float) -> None:
    """The rates are updated, never recomputed: rounding errors over the softness would be huge."""
    add(vector(island, SOLUTION), share, vector(island, STEP), island.size)
    add(vector(island, MOMENTUM), share, vector(island, STEP_MOMENTUM), island.size)
    for i in range(island.row_count):
        row = row_in(island, i)
        row.rate += share * row.step
        row.step = 0.0
