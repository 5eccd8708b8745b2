"""Compiles the kernel with numba, and prints it as LLVM text.

This runs as a process of its own, and only when the cache lacks the kernel. A user's program then
never imports numba, and numba can be told to leave the optimising to one pass over the whole.
"""

import gc
import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, registry

from ..kernel.pointers import INLINED, SIGNATURES, symbol
from ..methods.entries import dispatch
from ..methods.lockstep import run_in_lockstep

# numba's functions return a status, and take pointers for their result and for an exception.
# LLVM 15 needs the pointers typed; later versions read them as plain.
WRAPPER = """
declare i32 @"{callee}"(i8*, i8*, {arguments})

define void @{name}({arguments}) {{
  %result = alloca i8, i64 8, align 8
  %exception = alloca i8, i64 8, align 8
  call i32 @"{callee}"(i8* %result, i8* %exception, {arguments})
  ret void
}}
"""

EXPORTED: dict[str, tuple[Callable[..., None], str]] = {
    "kernel": (dispatch, "i8* %world, i64 %entry_point"),
    "lockstep": (run_in_lockstep, "i8* %lockstep"),
}


def assembly() -> str:
    wrappers = (
        WRAPPER.format(name=name, callee=symbol(callee), arguments=arguments)
        for name, (callee, arguments) in EXPORTED.items()
    )
    module = llvm.parse_assembly("".join(wrappers))
    helpers: dict[Any, None] = {}
    for function, signature in SIGNATURES.items():
        own, needed = _lowered(function, signature)
        module.link_in(own)
        helpers |= dict.fromkeys(needed)
    for helper in helpers:
        module.link_in(helper._get_module_for_linking(), preserve=True)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in EXPORTED:
            value.linkage = "internal"
    return str(module)


def _lowered(function: Callable[..., Any], signature: Any) -> tuple[Any, list[Any]]:
    """One function as an LLVM module, and the libraries of numba's own that it calls."""
    flags = compiler.Flags()
    # IEEE arithmetic in place of exceptions, and nothing that needs Python or a heap.
    flags.error_model, flags.nrt = "numpy", False
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.forceinline = function in INLINED
    contexts = registry.cpu_target.typing_context, registry.cpu_target.target_context
    result = compiler.compile_extra(
        *contexts, function, signature.args, signature.return_type, flags, {}
    )
    module = result.library._final_module
    lowered = module.get_function(result.fndesc.mangled_name)
    lowered.name = symbol(function)
    return module, result.library._linking_libraries


if __name__ == "__main__":
    gc.disable()  # the process is short, and makes millions of objects
    sys.stdout.write(assembly())
