"""Teaches numba the structures of `layout`: named fields behind plain pointers.

numba's own arrays and records are counted references, which cost more than an event does.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args, get_origin, get_type_hints

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, overload, register_jitable, register_model

from .layout import Array, Function, Struct, World

F = TypeVar("F", bound=Callable[..., Any])

EPSILON = 2.0**-52


OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
"""IEEE arithmetic in place of exceptions, and nothing that needs Python or a heap."""


def kernel(function: F) -> F:
    """Let compiled code call this function."""
    return cast(F, register_jitable(**OPTIONS)(function))


class Pointer(types.Type):  # type: ignore[misc]
    """Points to a structure, or to the first of an array of them."""

    def __init__(self, struct: type[Struct]) -> None:
        self.struct = struct
        super().__init__(struct.__name__)


register_model(Pointer)(models.OpaqueModel)


@cache
def _fields(struct: type[Struct]) -> dict[str, tuple[int, Any]]:
    hints = get_type_hints(struct)
    return {name: (i, _numba_type(hint)) for i, (name, hint) in enumerate(hints.items())}


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is Array:
        item = _numba_type(get_args(hint)[0])
        return item if isinstance(item, Pointer) else types.CPointer(item)
    return {int: types.int64, Function: types.int64, float: types.float64}.get(hint) or Pointer(
        hint
    )


def _field(context: Any, builder: Any, pointer: Pointer, base: Any, name: str) -> Any:
    index, kind = _fields(pointer.struct)[name]
    address = builder.gep(base, [ir.IntType(64)(8 * index)])
    return builder.bitcast(address, context.get_value_type(kind).as_pointer())


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Pointer

    def generic_resolve(self, pointer: Pointer, name: str) -> Any:
        return _fields(pointer.struct).get(name, (None, None))[1]


def _get(context: Any, builder: Any, pointer: Pointer, base: Any, name: str) -> Any:
    return builder.load(_field(context, builder, pointer, base, name))


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    pointer, given = signature.args
    value = context.cast(builder, args[1], given, _fields(pointer.struct)[name][1])
    builder.store(value, _field(context, builder, pointer, args[0], name))


infer_getattr(_Attributes)
lower_getattr_generic(Pointer)(_get)
lower_setattr_generic(Pointer)(_set)


def _offset(_: Any, pointer: Any, count: Any) -> Any:
    size = 8 * len(_fields(pointer.struct)) if isinstance(pointer, Pointer) else 1

    def generate(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [builder.mul(args[1], args[1].type(size))])

    return pointer(pointer, types.int64), generate


def _call(
    _: Any, function: Any, t: Any, p: Any, a: Any, b: Any, c: Any, out: Any, work: Any, k: Any
) -> Any:
    floats = types.CPointer(types.float64)
    return types.void(types.int64, types.float64, *[floats] * 6, types.int64), _call_address


def _call_kernel(_: Any, function: Any, world: Any, entry: Any) -> Any:
    return types.void(types.int64, world, types.int64), _call_address


def _call_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    prototype = ir.FunctionType(ir.VoidType(), [arg.type for arg in args[1:]])
    builder.call(builder.inttoptr(args[0], prototype.as_pointer()), args[1:])
    return context.get_dummy_value()


if TYPE_CHECKING:
    Floats = Array[float]

    def offset(pointer: Floats, count: int) -> Floats: ...
    def call(
        function: Function,
        t: float,
        p: Floats,
        a: Floats,
        b: Floats,
        c: Floats,
        out: Floats,
        work: Floats,
        k: int,
    ) -> None: ...
    def call_kernel(function: Function, world: World, entry: int) -> None: ...
else:
    offset, call, call_kernel = map(intrinsic, (_offset, _call, _call_kernel))


def _item(pointer: Any, index: Any) -> Any:
    return (lambda pointer, index: offset(pointer, index)) if isinstance(pointer, Pointer) else None


overload(operator.getitem, strict=False, jit_options=OPTIONS)(_item)
