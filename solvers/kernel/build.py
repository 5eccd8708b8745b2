"""Compiles the kernel with numba, and prints it as LLVM text.

This runs as a process of its own, and only when the cache lacks the kernel. A user's program then
never imports numba, and numba can be told to leave the optimising to one pass over the whole.
"""

import sys

import llvmlite.binding as llvm
from numba import njit, types

from .entries import dispatch
from .layout import World
from .machine import OPTIONS, Pointer

# numba's functions return a status, and take pointers for their result and for an exception.
WRAPPER = """
declare i32 @"{name}"(ptr, ptr, ptr, i64)

define void @kernel(ptr %world, i64 %entry_point) {{
  %result = alloca ptr
  %exception = alloca ptr
  call i32 @"{name}"(ptr %result, ptr %exception, ptr %world, i64 %entry_point)
  ret void
}}
"""


def assembly() -> str:
    function = njit(**OPTIONS)(dispatch)
    signature = (Pointer(World), types.int64)
    function.compile(signature)
    module = llvm.parse_assembly(function.inspect_llvm(signature))
    name = function.overloads[signature].fndesc.mangled_name
    module.link_in(llvm.parse_assembly(WRAPPER.format(name=name)))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != "kernel":
            value.linkage = "internal"
    return str(module)


if __name__ == "__main__":
    sys.stdout.write(assembly())
