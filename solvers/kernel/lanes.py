"""Teaches numba to treat neighbouring columns of a series together, as one vector."""

import operator
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .constants import Array
from .pointers import FLOATS, SCALARS, touching

LANES = 4

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class Lanes(types.Type):  # type: ignore[misc]
    """So many floats, which add, subtract and multiply lane by lane."""

    if TYPE_CHECKING:

        def __add__(self, other: "Lanes") -> "Lanes": ...
        def __sub__(self, other: "Lanes") -> "Lanes": ...
        def __mul__(self, other: "Lanes") -> "Lanes": ...


_LANES = SCALARS[Lanes] = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _teach(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(operation, Lanes, Lanes)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args)
    )


_teach(operator.add, "fadd")
_teach(operator.sub, "fsub")
_teach(operator.mul, "fmul")


def _lanes(_: Any, place: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        address = builder.bitcast(args[0], _VECTOR.as_pointer())
        return touching(FLOATS.name, builder.load(address, align=8))

    return _LANES(FLOATS), lower


def _no_lanes(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


def _put(_: Any, value: Any, place: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = builder.bitcast(args[1], _VECTOR.as_pointer())
        touching(FLOATS.name, builder.store(args[0], address, align=8))
        return context.get_dummy_value()

    return types.void(_LANES, FLOATS), lower


def _lane(_: Any, value: Any, index: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(_LANES, types.int64), lower


def _times_plus(_: Any, value: Any, factor: Any, addend: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        factors = _VECTOR(None)
        for i in range(LANES):
            factors = builder.insert_element(factors, args[1], ir.IntType(32)(i))
        return builder.fadd(builder.fmul(args[0], factors), args[2])

    return _LANES(_LANES, types.float64, _LANES), lower


if TYPE_CHECKING:

    def lanes(place: Array[float]) -> Lanes: ...
    def no_lanes() -> Lanes: ...
    def put(value: Lanes, place: Array[float]) -> None: ...
    def lane(value: Lanes, index: int) -> float: ...
    def times_plus(value: Lanes, factor: float, addend: Lanes) -> Lanes: ...
else:
    lanes, no_lanes, put, lane, times_plus = map(
        intrinsic, (_lanes, _no_lanes, _put, _lane, _times_plus)
    )
