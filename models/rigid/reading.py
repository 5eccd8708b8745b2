"""From the tables of a ``rigid`` file to a scenario."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy

from ...core.errors import ScenarioError
from ...core.model import CONTACT_STIFFNESS, Expr, Family, Impacts, Kind, Model, Parameter
from ...core.scenario import Body, Scenario
from ...core.shapes import Shape, solid
from ...core.tables import validate
from ..elements.formulas import Scope, exact, named, vector
from ..elements.walls import SETTLE_SPEED, fraction, read_walls
from . import motion
from .features import by_family, part_memory
from .gaps import landing
from .inertia import Distribution, joined
from .motion import MEMORY, POSITION, STATES, TO_WORLD, Drive, Load, entries, rotation, solved
from .shapes import SHAPES, Solid, box, dimensions
from .tables import BodyTable, LoadTable, PartTable, Tables
from .touching import E_BODY, MU_BODY, Ground, body_contacts, pivot_joints, wall_contacts

KEYS = tuple(Tables.model_fields)

_NAMES = {symbol.name: symbol for symbol in (*STATES, MEMORY[0])}


@dataclass(frozen=True)
class _Part:
    """A solid whose origin is `at` a point of its body. Its axes are the columns of `turned`."""

    shape: str
    solid: Solid
    at: Expr
    turned: Expr

    def memory(self, centre: Expr) -> list[Expr]:
        """The values of `part_memory`, if the body's centre of mass is at `centre`."""
        own, middle = self.solid, self.at - centre + self.turned[:, 2] * self.solid.base
        return [*middle, *self.turned.T, *own.halves, own.radius, own.rim]

    def reach(self, centre: Expr) -> Expr:
        """The radius about `centre` that holds it."""
        own = self.solid
        core = vector([*own.halves, own.rim])
        return sum(sympy.sqrt(v.dot(v)) for v in (self.at - centre, core)) + own.radius


@dataclass(frozen=True)
class _Built:
    """One body of the file."""

    name: str
    drive: Drive
    initial: dict[str, Expr]
    parts: Sequence[_Part]
    centre: Expr
    scene: Sequence[Shape]


def read(tables: Mapping[str, Any]) -> Scenario:
    """The scenario that the tables of a ``rigid`` file describe."""
    given = validate(Tables, tables)
    collide = given.collisions and sum(bool(body.parts) for body in given.bodies.values()) > 1
    touching = bool(given.walls) or collide
    own = (MU_BODY, E_BODY, SETTLE_SPEED, CONTACT_STIFFNESS)
    scope = Scope(
        (*motion.PARAMETERS, *(p for p in own if touching or p.name not in given.constants)),
        given.constants,
        (*STATES, *MEMORY),
    )
    built = [_body(name, table, scope, touching) for name, table in given.bodies.items()]
    grounds = tuple(_grounds(given, scope))
    invariants = () if any(body.drive.loads for body in built) else ("energy",)
    if touching:
        model, bodies = _touching(
            built, collide, given.laws.impacts, grounds, scope.parameters, invariants
        )
    else:
        bodies = tuple(Body(b.name, motion.rigid_body(b.drive), b.initial) for b in built)
        model = _apart(tuple(dict.fromkeys(b.kind for b in bodies)), scope.parameters, invariants)
    scene = (*(g.wall.shape() for g in grounds), *(shape for body in built for shape in body.scene))
    return Scenario(model, bodies, requirements=scope.requirements, scene=scene)


@cache
def _apart(
    kinds: tuple[Kind, ...], parameters: tuple[Parameter, ...], invariants: tuple[str, ...]
) -> Model:
    return Model("rigid", kinds, parameters, invariants=invariants)


@dataclass(frozen=True)
class _Shapes:
    """What the contacts must know of all the bodies' parts.

    Attributes
    ----------
    most
        The largest number of parts in one body.
    rims
        The numbers of the parts that have rims in some body.
    rounded
        Whether any part is grown by a radius.
    principal
        Whether no body has products of inertia.
    """

    most: int
    families: frozenset[Family]
    rims: frozenset[int]
    rounded: bool
    principal: bool


def _touching(
    built: Sequence[_Built],
    collide: bool,
    impacts: Impacts,
    grounds: tuple[Ground, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> tuple[Model, tuple[Body, ...]]:
    if collide:
        _refuse_rims([body for body in built if body.parts])
    drives = tuple(dict.fromkeys(body.drive for body in built))
    features = [by_family([part.solid.features for part in body.parts]) for body in built]
    shapes = _Shapes(
        max(1, *(len(body.parts) for body in built)),
        frozenset().union(*features),
        frozenset(k for b in built for k, part in enumerate(b.parts) if part.solid.has_rim),
        any(part.solid.radius != 0 for body in built for part in body.parts),
        all(b.initial[moment.name] == 0 for b in built for moment in motion.MOMENTS[3:]),
    )
    model = _model(drives, shapes, collide, impacts, grounds, parameters, invariants)
    (kind,) = model.kinds

    def body(given: _Built, features: dict[Family, list[tuple[float, ...]]]) -> Body:
        number = drives.index(given.drive)
        initial = given.initial | _shape_of(given) | {motion.DRIVE.name: number}
        return Body(given.name, kind, initial, list(kind.modes)[number], features)

    return model, tuple(map(body, built, features))


@cache
def _model(
    drives: tuple[Drive, ...],
    shapes: _Shapes,
    collide: bool,
    impacts: Impacts,
    grounds: tuple[Ground, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> Model:
    parts, families = shapes.most, shapes.families
    landings = tuple(landing(part, g.wall) for g in grounds for part in sorted(shapes.rims))
    memory = sum(map(part_memory, range(parts)), ())
    kind = motion.solid_body(drives, memory, shapes.principal, landings)
    contacts = (
        *(c for ground in grounds for c in wall_contacts(kind, parts, families, ground, drives)),
        *(pivot_joints(kind) if any(drive.pivoted for drive in drives) else ()),
        *(body_contacts(kind, parts, families, shapes.rounded) if collide else ()),
    )
    return Model("rigid", (kind,), parameters, contacts, (), invariants, impacts, settled=True)


def _refuse_rims(bodies: Sequence[_Built]) -> None:
    for body in bodies:
        for part in (part for part in body.parts if part.solid.has_rim):
            partner = next(other for other in bodies if other is not body)
            raise ScenarioError(
                f"the {part.shape} of {body.name} cannot meet the {partner.parts[0].shape} of "
                f"{partner.name}: only spheres, capsules and boxes meet each other. Give it one of "
                "those shapes, or set collisions = false."
            )


def _shape_of(body: _Built) -> dict[str, Expr]:
    """A body that is no more than a point is given its radius of gyration as its size."""
    mass, *moments = (body.initial[symbol.name] for symbol in MEMORY[:4])
    reaches = [part.reach(body.centre) for part in body.parts]
    reach = sympy.Max(sympy.sqrt(sum(moments) / (2 * mass)), *reaches, evaluate=False)
    memory = {motion.REACH.name: 1.001 * reach}
    for number, part in enumerate(body.parts):
        memory |= named(part_memory(number), part.memory(body.centre))
    return memory | {motion.PIVOTED.name: int(body.drive.pivoted)}


def _grounds(given: Tables, scope: Scope) -> Iterator[Ground]:
    for wall, surface in read_walls(given.walls, 3, scope, 0):
        table, place = given.walls[wall.name], f"walls.{wall.name}"
        if wall.name == "body":
            raise ScenarioError("a wall is named body, as contacts between bodies are; rename it.")
        in_impact = table.impact_friction
        if in_impact is not None:
            in_impact = exact(scope.non_negative(in_impact, f"{place}.impact_friction"))
        rebound = fraction(table.tangential_restitution, f"{place}.tangential_restitution", scope)
        yield Ground(wall, surface, in_impact, rebound)


def _body(name: str, table: BodyTable, scope: Scope, touching: bool) -> _Built:
    def given(key: str) -> Expr:
        return vector(scope.constants(getattr(table, key), 3, f"{place}.{key}"))

    place = f"bodies.{name}"
    parts = [_part(part, f"{place}.parts[{k}]", scope) for k, part in enumerate(table.parts)]
    if table.mass is None:
        pairs = enumerate(zip(parts, table.parts, strict=True))
        whole = joined([_weighed(*pair, f"{place}.parts[{k}]", scope) for k, pair in pairs])
        drawn = parts
    else:
        whole, alike = _from_moments(table, place, scope)
        drawn = parts or [alike]
    fixed = whole.centre if table.pivot is None else given("pivot")
    inertia, arm = whole.about(fixed), whole.centre - fixed
    own = whole.inertia if touching else inertia
    scope.require(
        own[:, 0].dot(own[:, 1].cross(own[:, 2])) > 1e-12 * own.trace() ** 3,
        f"{place} has no inertia about some axis; give it a part with width.",
    )
    orientation = table.orientation(place, scope)
    to_world = rotation(orientation)
    spin = given("spin")
    if table.angular_momentum is not None:
        spin = solved(inertia, to_world.T * given("angular_momentum"))
    position = given("position") + to_world * arm
    velocity = given("velocity") + to_world * spin.cross(arm)
    initial = named(STATES, [*position, *velocity, *orientation, *spin])
    initial |= named(MEMORY, [whole.mass, *entries(own), *arm, *given("position")])

    loads = (_load(t, f"{place}.loads[{k}]", whole, scope) for k, t in enumerate(table.loads))
    marks = ((e, scope.varying(g, _NAMES, f"{place}.events.{e}")) for e, g in table.events.items())
    drive = Drive(tuple(loads), tuple(marks), table.pivot is not None)
    scene = [
        *_drawn(name, drawn, whole.centre),
        *(_post(given("position"), arm) if drive.pivoted else ()),
    ]
    return _Built(name, drive, initial, parts, whole.centre, scene)


def _measure(table: PartTable, key: str, place: str, scope: Scope) -> Expr:
    given = getattr(table, key)
    if isinstance(given, tuple):
        scope.constants(given, 3, f"{place}.{key}")
        return vector(scope.non_negative(side, f"{place}.{key}") for side in given)
    return exact(scope.non_negative(given, f"{place}.{key}"))


def _part(table: PartTable, place: str, scope: Scope) -> _Part:
    sizes = (_measure(table, key, place, scope) for key in dimensions(table.shape))
    own = SHAPES[table.shape](*sizes)
    at = vector(scope.constants(table.at, 3, f"{place}.at"))
    return _Part(table.shape, own, at, rotation(table.orientation(place, scope)))


def _weighed(part: _Part, table: PartTable, place: str, scope: Scope) -> Distribution:
    if table.mass is None:
        mass = _measure(table, "density", place, scope) * part.solid.volume
    else:
        mass = _measure(table, "mass", place, scope)
    scope.require(mass > 0, f"{place} has no mass; give it some, or remove it.")
    return Distribution.of(part.solid, mass, part.at, part.turned)


def _from_moments(table: BodyTable, place: str, scope: Scope) -> tuple[Distribution, _Part]:
    """A body given by its principal moments, and the box that has the same."""
    assert table.mass is not None
    mass = exact(scope.positive(table.mass, f"{place}.mass"))
    moments = vector(scope.constants(table.inertia, 3, f"{place}.inertia"))
    spread = [sum(moments) / 2 - moment for moment in moments]
    for excess in spread:
        scope.require(
            excess >= -1e-12 * sum(moments),
            f"{place}.inertia fits no body; no moment may exceed the sum of the other two.",
        )
    alike = box(vector(sympy.sqrt(12 * abs(excess) / mass) for excess in spread))
    centre = vector([0, 0, 0])
    return Distribution(mass, centre, sympy.diag(*moments)), _Part(
        "box", alike, centre, sympy.eye(3)
    )


def _load(table: LoadTable, place: str, whole: Distribution, scope: Scope) -> Load:
    at = whole.centre if table.at is None else vector(scope.constants(table.at, 3, f"{place}.at"))
    return Load(
        scope.field(table.force, 3, _NAMES, f"{place}.force"),
        scope.field(table.torque, 3, _NAMES, f"{place}.torque"),
        vector(at - whole.centre),
        turns=table.frame == "body",
    )


def _drawn(name: str, parts: Sequence[_Part], centre: Expr) -> Iterator[Shape]:
    yield Shape("disc", (tuple(POSITION),), (name,), trace=True)
    for part in parts:
        origin = POSITION + TO_WORLD * (part.at - centre)
        if part.solid.form is None:
            yield Shape("disc", (tuple(origin),), (name,))
            yield Shape("line", (tuple(origin), tuple(POSITION)), (name,))
        else:
            yield solid(part.solid.form, name, origin, TO_WORLD * part.turned, part.solid.reach)


def _post(pivot: Expr, arm: Expr) -> tuple[Shape, Shape]:
    """What a pivoted body stands on."""
    foot = pivot - vector([0, 0, 1.1 * sympy.sqrt(arm.dot(arm))])
    return Shape("line", (tuple(pivot), tuple(foot))), Shape(
        "disc", (tuple(pivot),), colour="black"
    )
