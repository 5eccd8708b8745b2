"""Machine code from LLVM text, kept on disk so that it is compiled once."""

import contextlib
import hashlib
import os
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import platformdirs

_LOCK = threading.RLock()  # LLVM's context is not safe across threads
_DIGEST_SIZE = hashlib.sha256().digest_size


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
    """

    def __init__(self, identity: str, source: Callable[[], str]) -> None:
        with _LOCK:
            llvm.initialize_native_target()
            llvm.initialize_native_asmprinter()
            cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
            target = llvm.Target.from_triple(llvm.get_process_triple())
            machine = target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)
            key = "\n".join([llvmlite.__version__, machine.triple, cpu, features, identity])
            path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.code"
            code = _read(path)
            if code is None:
                code = _compile(source(), machine)
                _write(path, code)
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        with _LOCK:
            return int(self._engine.get_function_address(name))


def _compile(text: str, machine: Any) -> bytes:
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.loop_unrolling = False  # the loops are all short
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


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
