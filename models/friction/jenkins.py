"""Jenkins, Phil. Mag. 7 (1962), 1495. Several in parallel are the model of Iwan, 1966."""

from sympy import Eq, Ne

from ...core.functions import Select
from ...core.model import Expr, Transition
from .law import Interface, Response, friction_law

DRIFT = 1e-6
"""A sliding spring that is off its limit by this share of it has met a jump in the limit."""


@friction_law(positive=("stiffness",), unloads=True)
def jenkins(contact: Interface, stiffness: Expr) -> Response:
    """A spring in series with a Coulomb slider, which gives way at the stretch g/k.

    `way` is 0 while the slider holds, and else the sign of its slip. The stretch z then follows
    its limit, until the slip falls behind that. `lifted` is 1 while the load is negative.
    """
    z, way, lifted = (contact.state(word) for word in ("z", "way", "lifted"))
    v, reach = contact.slip, contact.limit / stiffness
    growth = contact.rate(reach)
    changes = []
    if contact.varies(reach):
        # This guard is level, so that only a jump fires it and no root is sought in the drift.
        jumped = Select((way * z - reach) ** 2 - (DRIFT * reach) ** 2, 1, -1)
        changes += [
            (-reach, Eq(lifted, 0), {lifted: 1, way: 0, z: 0}),
            (reach, Eq(lifted, 1), {lifted: 0}),
            (jumped, Ne(way, 0), {way: 0}),
        ]
    for s in (1, -1):
        changes += [
            (s * z - reach, Eq(way, 0) & Eq(lifted, 0), {way: s, z: s * reach}),
            (growth - s * v, Eq(way, s), {way: 0}),
        ]
    name = f"{contact.name}_yield"
    return Response(
        force=stiffness * z,
        flow={z: Select(lifted, 0, Select(way**2, way * growth, v))},
        memory=(way, lifted),
        transitions=tuple(
            Transition(name, guard, 1, None, reset, condition, eager=True, silent=True)
            for guard, condition, reset in changes
        ),
    )
