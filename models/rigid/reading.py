"""From the tables of a ``rigid`` file to a scenario."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy

from ...core.errors import ScenarioError
from ...core.model import CONTACT_STIFFNESS, Expr, Family, Impacts, Kind, Model, Parameter
from ...core.scenario import Body, Scenario
from ...core.scene import Shape, solid
from ...core.tables import validate
from ..elements.formulas import Scope, exact, named, vector
from ..elements.walls import SETTLE_SPEED, fraction, read_walls
from . import motion
from .inertia import SHAPES, Distribution, Solid, box, joined
from .motion import MEMORY, POSITION, STATES, TO_WORLD, Drive, Load, entries, rotation, solved
from .shapes import features_of, part_memory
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
    touching = bool(given.walls or given.collisions)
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
        model, bodies = _touching(given, built, grounds, scope.parameters, invariants)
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


def _touching(
    given: Tables,
    built: Sequence[_Built],
    grounds: tuple[Ground, ...],
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> tuple[Model, tuple[Body, ...]]:
    shaped = [body for body in built if body.parts]
    collide = given.collisions and len(shaped) > 1
    if collide:
        _refuse_round_faces(shaped)
    drives = tuple(dict.fromkeys(body.drive for body in built))
    most = max(1, *(len(body.parts) for body in built))
    principal = all(
        body.initial[moment.name] == 0 for body in built for moment in motion.MOMENTS[3:]
    )
    kind = motion.solid_body(drives, sum(map(part_memory, range(most)), ()), principal)
    modes = dict(zip(drives, kind.modes, strict=True))
    bodies = tuple(
        Body(
            b.name,
            kind,
            b.initial | _shape_of(b),
            modes[b.drive],
            features_of([p.shape for p in b.parts]),
        )
        for b in built
    )
    families = frozenset(family for body in bodies for family in body.features)
    rounded = any(part.solid.radius != 0 for body in built for part in body.parts)
    meeting = rounded if collide else None
    pivots = any(drive.pivoted for drive in drives)
    laws = given.laws.impacts
    return _model(
        kind, most, families, grounds, meeting, pivots, laws, parameters, invariants
    ), bodies


@cache
def _model(
    kind: Kind,
    parts: int,
    families: frozenset[Family],
    grounds: tuple[Ground, ...],
    rounded: bool | None,
    pivots: bool,
    impacts: Impacts,
    parameters: tuple[Parameter, ...],
    invariants: tuple[str, ...],
) -> Model:
    """`rounded` is None if the bodies do not meet each other."""
    contacts = (
        *(
            contact
            for ground in grounds
            for contact in wall_contacts(kind, parts, families, ground)
        ),
        *(pivot_joints(kind) if pivots else ()),
        *(() if rounded is None else body_contacts(kind, parts, families, rounded)),
    )
    return Model("rigid", (kind,), parameters, contacts, (), invariants, impacts, settled=True)


def _refuse_round_faces(bodies: Sequence[_Built]) -> None:
    for body in bodies:
        for part in (part for part in body.parts if part.shape in ("cylinder", "cone")):
            partner = next(other for other in bodies if other is not body)
            raise ScenarioError(
                f"the {part.shape} of {body.name} cannot meet the {partner.parts[0].shape} of "
                f"{partner.name}: only spheres, capsules and boxes meet each other. Give it one of "
                "those shapes, or set collisions = false."
            )


def _shape_of(body: _Built) -> dict[str, Expr]:
    reaches = [part.reach(body.centre) for part in body.parts]
    memory = {motion.REACH.name: 1.001 * sympy.Max(1e-6, *reaches, evaluate=False)}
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
    make, dimensions = SHAPES[table.shape]
    own = make(*(_measure(table, key, place, scope) for key in dimensions))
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
        if part.shape == "point":
            yield Shape("disc", (tuple(origin),), (name,))
            yield Shape("line", (tuple(origin), tuple(POSITION)), (name,))
        else:
            form: Any = part.shape
            yield solid(form, name, origin, TO_WORLD * part.turned, part.solid.reach)


def _post(pivot: Expr, arm: Expr) -> tuple[Shape, Shape]:
    """What a pivoted body stands on."""
    foot = pivot - vector([0, 0, 1.1 * sympy.sqrt(arm.dot(arm))])
    return Shape("line", (tuple(pivot), tuple(foot))), Shape(
        "disc", (tuple(pivot),), colour="black"
    )
