"""Teaches numba the kernel's structures: named fields behind plain pointers.

numba's own arrays and records are counted references, which cost more than an event does.
"""

import operator
from collections.abc import Callable
from functools import cache
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin, get_type_hints

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import (
    AttributeTemplate,
    ConcreteTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import intrinsic, models, register_model, type_callable

from .constants import Array, Function, Part, T
from .world import World

F = TypeVar("F", bound=Callable[..., Any])

EPSILON = 2.0**-52

SCALARS: dict[Any, Any] = {
    int: types.int64,
    Function: types.int64,
    float: types.float64,
    bool: types.boolean,
    NoneType: types.none,
}

SIGNATURES: dict[Callable[..., Any], Any] = {}
"""Every function of the kernel, with its types as numba knows them."""

INLINED: set[Callable[..., Any]] = set()


def kernel(function: F) -> F:
    """Let compiled code call this function, whose annotations give its types.

    Callers only name it, and `build` links them. numba would instead copy each function into every
    caller and compile it there again, which takes several times as long.
    """
    *arguments, result = map(_numba_type, get_type_hints(function).values())
    SIGNATURES[function] = signature = result(*arguments)
    template = type("Call", (ConcreteTemplate,), {"key": function, "cases": [signature]})
    infer_global(function, types.Function(template))

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        prototype = context.call_conv.get_function_type(result, arguments)
        callee = cgutils.get_or_insert_function(builder.module, prototype, symbol(function))
        return context.call_conv.call_function(builder, callee, result, arguments, args)[1]

    lower_builtin(function, *arguments)(lower)
    return function


def inlined(function: F) -> F:
    """Like `kernel`, for a quick test that a call would cost as much as."""
    INLINED.add(function)
    return kernel(function)


def symbol(function: Callable[..., Any]) -> str:
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


class Pointer(types.Type):  # type: ignore[misc]
    """Points to a structure, or to the first of an array of them."""

    def __init__(self, struct: type) -> None:
        self.struct = struct
        super().__init__(struct.__name__)


class Numbers(types.CPointer):  # type: ignore[misc]
    """Points to an array of floats or of integers."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"Numbers({dtype})"


register_model(Pointer)(models.OpaqueModel)
register_model(Numbers)(models.PointerModel)


def touching(name: str, instruction: Any) -> Any:
    """Tell LLVM which field or sort of array an instruction touches, so that it keeps the others in
    registers."""
    module = instruction.module
    zero, root = ir.IntType(64)(0), module.add_metadata(["kernel"])
    sort = module.add_metadata([name, root, zero])
    instruction.set_metadata("tbaa", module.add_metadata([sort, sort, zero]))
    return instruction


@lower_builtin(operator.getitem, Numbers, types.Integer)  # type: ignore[untyped-decorator]
def _get_number(_: Any, builder: Any, signature: Any, args: Any) -> Any:
    return touching(signature.args[0].name, builder.load(builder.gep(args[0], [args[1]])))


@lower_builtin(operator.setitem, Numbers, types.Integer, types.Any)  # type: ignore[untyped-decorator]
def _set_number(context: Any, builder: Any, signature: Any, args: Any) -> None:
    array, _, given = signature.args
    value = context.cast(builder, args[2], given, array.dtype)
    touching(array.name, builder.store(value, builder.gep(args[0], [args[1]])))


FLOATS = Numbers(types.float64)


@cache
def _fields(struct: type) -> dict[str, tuple[int, Any]]:
    """The place of each field, in words of eight bytes, and its type."""
    fields, place = {}, 0
    for name, hint in get_type_hints(struct).items():
        fields[name] = place, _numba_type(hint)
        place += len(_fields(hint)) if hint in Part.__subclasses__() else 1
    return fields


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is Array:
        item = _numba_type(get_args(hint)[0])
        return item if isinstance(item, Pointer) else Numbers(item)
    if get_origin(hint) is tuple:
        return types.BaseTuple.from_types([_numba_type(item) for item in get_args(hint)])
    return SCALARS.get(hint) or Pointer(hint)


def _field(context: Any, builder: Any, pointer: Pointer, base: Any, name: str) -> Any:
    index, kind = _fields(pointer.struct)[name]
    address = builder.gep(base, [ir.IntType(64)(8 * index)])
    return builder.bitcast(address, context.get_value_type(kind).as_pointer())


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Pointer

    def generic_resolve(self, pointer: Pointer, name: str) -> Any:
        return _fields(pointer.struct).get(name, (None, None))[1]


def _get(context: Any, builder: Any, pointer: Pointer, base: Any, name: str) -> Any:
    field, kind = _field(context, builder, pointer, base, name), _fields(pointer.struct)[name][1]
    if isinstance(kind, Pointer) and issubclass(kind.struct, Part):
        return builder.bitcast(field, context.get_value_type(kind))
    return touching(f"{pointer.name}.{name}", builder.load(field))


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    pointer, given = signature.args
    value = context.cast(builder, args[1], given, _fields(pointer.struct)[name][1])
    store = builder.store(value, _field(context, builder, pointer, args[0], name))
    touching(f"{pointer.name}.{name}", store)


infer_getattr(_Attributes)
lower_getattr_generic(Pointer)(_get)
lower_setattr_generic(Pointer)(_set)


def _offset(_: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.int64), _advance


def _call(
    _: Any, function: Any, t: Any, p: Any, a: Any, b: Any, c: Any, out: Any, work: Any, k: Any
) -> Any:
    return types.void(types.int64, types.float64, *[FLOATS] * 6, types.int64), _call_address


def _call_kernel(_: Any, function: Any, world: Any, entry: Any) -> Any:
    return types.void(types.int64, world, types.int64), _call_address


def _prefetch(_: Any, pointer: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for_writing, keep, data = map(ir.IntType(32), (1, 3, 1))
        arguments = [builder.bitcast(args[0], cgutils.voidptr_t), for_writing, keep, data]
        prototype = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        hint = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(hint, arguments)
        return context.get_dummy_value()

    return types.void(pointer), lower


def _call_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    prototype = ir.FunctionType(ir.VoidType(), [arg.type for arg in args[1:]])
    instruction = builder.call(builder.inttoptr(args[0], prototype.as_pointer()), args[1:])
    if FLOATS in signature.args:  # a model's function
        touching(FLOATS.name, instruction)
    return context.get_dummy_value()


if TYPE_CHECKING:
    Floats = Array[float]

    def offset(pointer: Array[T], count: int) -> Array[T]: ...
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
    def prefetch(pointer: Floats) -> None: ...
else:
    offset, call, call_kernel, prefetch = map(intrinsic, (_offset, _call, _call_kernel, _prefetch))


def _type_item(_: Any) -> Any:
    return lambda pointer, index: pointer if isinstance(pointer, Pointer) else None


def _advance(_: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = signature.args[0]
    size = 8 * len(_fields(pointer.struct)) if isinstance(pointer, Pointer) else 1
    return builder.gep(args[0], [builder.mul(args[1], args[1].type(size))])


type_callable(operator.getitem)(_type_item)
lower_builtin(operator.getitem, Pointer, types.Integer)(_advance)
