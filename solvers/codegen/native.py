"""Machine code from LLVM text, kept on disk so that it is compiled once."""

import contextlib
import hashlib
import os
import platform
import sys
import threading
import uuid
from collections.abc import Callable
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from ...core.errors import StickslipError

_LOCK = threading.RLock()  # LLVM's context is not safe across threads
_DIGEST_SIZE = hashlib.sha256().digest_size


class Effort(Enum):
    """How far code is optimised. The times of compiling are about as 1 to 5 to 9."""

    PLAIN = "not at all"
    LIGHT = "instruction by instruction, which is enough for long stretches of arithmetic"
    FULL = "with all of LLVM's passes"


def cache_folder() -> Path:
    """Where compiled code is kept. It can be deleted at any time."""
    return Path(os.environ.get("STICKSLIP_CACHE") or platformdirs.user_cache_dir("stickslip"))


class Library:
    """Loaded code. Its addresses are valid for as long as this object lives.

    Parameters
    ----------
    identity
        Any text that changes whenever the code does.
    source
        Gives the LLVM text; called only if the cache lacks the code.
    shipped
        A folder in which `ship` may have left the code.
    effort
        For code that the cache lacks. Optimised code from the cache goes before plain code.

    Attributes
    ----------
    optimised
        Whether the loaded code is.
    """

    def __init__(
        self,
        identity: str,
        source: Callable[[], str],
        shipped: Path | None = None,
        *,
        effort: Effort = Effort.FULL,
    ) -> None:
        with _LOCK:
            _check_executable_memory()
            path = cache_folder() / _file_name(llvmlite.__version__, *_host(), identity)
            code = (shipped and _read(shipped / _file_name(identity))) or _read(path)
            self.optimised = effort != Effort.PLAIN or code is not None
            if not self.optimised:
                code = _read(path := path.with_suffix(".plain.code"))
            machine = _machine(*_host(), self.optimised)
            if code is None:
                code = _compile(source(), machine, effort)
                _write(path, code)
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        with _LOCK:
            return int(self._engine.get_function_address(name))


def ship(identity: str, source: str, folder: Path) -> None:
    """Compile for every processor of this machine's architecture, in place of any earlier code."""
    for earlier in folder.glob("*.code"):
        earlier.unlink()
    with _LOCK:
        _write(folder / _file_name(identity), _compile(source, _machine(cpu="", features="")))


@cache
def _check_executable_memory() -> None:
    """Where it is forbidden, the first call into loaded code would kill the process."""
    try:
        llvm.check_jit_execution()
    except OSError as error:
        raise StickslipError(
            "This system forbids executable memory, which the compiled solver needs. Allow it for "
            "Python: see MemoryDenyWriteExecute in systemd, or deny_execmem in SELinux."
        ) from error


def _file_name(*parts: str) -> str:
    key = "\n".join([sys.platform, platform.machine(), *parts])
    return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.code"


@cache
def _host() -> tuple[str, str]:
    """The name and the features of this processor."""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def _context() -> Any:
    """One that reads pointers without types, which before LLVM 16 is not the default."""
    if llvm.llvm_version_info < (16,):
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
    return llvm.create_context()


def _machine(cpu: str, features: str, optimise: bool = True) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=cpu, features=features, opt=2 * optimise, jit=True)


def _compile(text: str, machine: Any, effort: Effort = Effort.FULL) -> bytes:
    module = llvm.parse_assembly(text, _context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    if effort != Effort.PLAIN:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.loop_unrolling = False  # the loops are all short
        builder = llvm.create_pass_builder(machine, options)
        passes = builder.getModulePassManager() if effort == Effort.FULL else _light_passes()
        passes.run(module, builder)
    return bytes(machine.emit_object(module))


def _light_passes() -> Any:
    passes = llvm.create_new_module_pass_manager()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    return passes


def _read(path: Path) -> bytes | None:
    """The cached code, unless it is missing or damaged: running damaged code would crash."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    digest, code = data[:_DIGEST_SIZE], data[_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


def _write(path: Path, code: bytes) -> None:
    """Rename into place, so that other processes see all or nothing. A cache is optional."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        temporary.write_bytes(hashlib.sha256(code).digest() + code)
        temporary.replace(path)
