"""Jenkins, Phil. Mag. 7 (1962), 1495. Several in parallel are the model of Iwan, 1966."""

from sympy import Eq, Ne

from ...core.functions import Select
from ...core.model import Expr, Transition
from .law import Interface, Response, friction_law

DRIFT = 1e-6
"""A sliding spring that is off its limit by this share of it has met a jump in the limit."""


@friction_law(positive=("stiffness",))
def jenkins(contact: Interface, stiffness: Expr) -> Response:
    """A spring in series with a Coulomb slider, which gives way at the stretch g/k.

    `way` is 0 while the slider holds, and else the sign of its slip. The stretch z then follows
    its limit, until the slip falls behind that.
    """
    z, way, v = contact.state("z"), contact.state("way"), contact.slip
    reach = contact.limit / stiffness
    growth = contact.rate(reach)
    changes = []
    for s in (1, -1):
        changes += [
            (s * z - reach, Eq(way, 0), {way: s, z: s * reach}),
            (growth - s * v, Eq(way, s), {way: 0}),
        ]
        if contact.varies(reach):
            changes += [(s * (way * z - reach) - DRIFT * reach, Ne(way, 0), {way: 0})]
    return Response(
        force=stiffness * z,
        flow={z: Select(way**2, way * growth, v)},
        memory=(way,),
        transitions=tuple(
            Transition(
                f"{contact.name}_yield", guard, 1, None, reset, when, eager=True, silent=True
            )
            for guard, when, reset in changes
        ),
    )
