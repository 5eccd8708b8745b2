"""Where the blocks of a sweep run: here, on threads, in processes or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from concurrent.futures import ThreadPoolExecutor as Threads
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeAlias

from ...core.errors import ScenarioError, StickslipError
from ...core.motion import Floats
from ...storage.shards import Shard
from .cluster import connected, on_same_software, software

Work: TypeAlias = Callable[[int, Floats], Shard]
Blocks: TypeAlias = Iterator[tuple[int, Floats]]
Results: TypeAlias = Iterator[tuple[int, Shard]]

MAX_WORKERS = 1024
START_SECONDS = 4.0
"""About what a process needs to import the package and compile a model."""


@dataclass(frozen=True)
class Pool:
    """`workers` of this machine (None for all its cores), or the cluster of a `scheduler`."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise ScenarioError("a cluster has its own workers; give --workers or --scheduler.")
        if self.workers is not None and self.workers not in range(1, MAX_WORKERS + 1):
            raise ScenarioError(
                f"workers is {self.workers}; give a whole number from 1 to {MAX_WORKERS}."
            )

    @property
    def cores(self) -> int:
        """How many of this machine's cores are to be used."""
        import loky

        return int(self.workers or loky.cpu_count())

    def run(self, work: Work, blocks: Blocks, count: int, *, compiled: bool) -> Results:
        """Do `work` on `count` blocks, each with its first row; yield results as they finish.

        Compiled work releases the interpreter's lock, so threads serve; other work needs processes.
        """
        if self.scheduler is not None:
            yield from _on_cluster(work, blocks, self.scheduler)
            return
        # The first block compiles the model, once, and the second shows what a block costs.
        seconds = 0.0
        for start, block in islice(blocks, 1 if compiled else 2):
            began = time.perf_counter()
            shard = work(start, block)
            seconds, count = time.perf_counter() - began, count - 1
            yield start, shard
        workers = min(self.cores, count)
        if workers > 1 and compiled:
            with Threads(workers) as threads:
                yield from _as_finished(threads, work, blocks, lambda: workers)
        elif workers > 1 and seconds * count * (1 - 1 / workers) > START_SECONDS:
            with _processes(workers) as processes:
                yield from _as_finished(processes, _portable(work), blocks, lambda: workers)
        else:
            yield from ((start, work(start, block)) for start, block in blocks)


def _as_finished(
    executor: Executor, work: Work, blocks: Blocks, workers: Callable[[], int]
) -> Results:
    """Only two blocks per worker are under way at a time, which bounds the memory."""
    pending: dict[Future[Shard], int] = {}
    try:
        while True:
            for start, block in islice(blocks, max(0, 2 * workers() - len(pending))):
                pending[executor.submit(work, start, block)] = start
            if not pending:
                return
            # Waking each second notices workers that come or go, and on Windows Ctrl-C.
            for future in wait(pending, timeout=1, return_when=FIRST_COMPLETED).done:
                yield pending.pop(future), future.result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def _processes(workers: int) -> Iterator[Executor]:
    # Unlike the standard library's, loky's processes do not run the user's script again.
    import loky

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    lifeline, own_end = Pipe(duplex=False)
    with lifeline, own_end, _safe_path():
        executor = loky.ProcessPoolExecutor(
            workers, initializer=_follow_parent, initargs=(lifeline,), env=one_thread
        )
        try:
            yield executor
        except BrokenExecutor as error:
            raise StickslipError(
                "a worker process died, perhaps for lack of memory; run the same command to resume."
            ) from error
        finally:
            executor.shutdown(kill_workers=True)


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep the Pythons that start meanwhile from importing files in the working folder."""
    was_set = "PYTHONSAFEPATH" in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop("PYTHONSAFEPATH", None)


def _follow_parent(lifeline: Connection) -> None:
    """End this worker when the sweep's own process is killed, which closes the pipe."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(work: Work, blocks: Blocks, address: str) -> Results:
    with connected(address) as cluster:
        checked = partial(on_same_software, software(), _portable(work))
        yield from _as_finished(cluster.executor, checked, blocks, cluster.threads)


def _portable(work: Work) -> Work:
    """`work` such that a process unpacks it, and so compiles its model, only once."""
    import cloudpickle

    return partial(_do_packed, cloudpickle.dumps(work))


def _do_packed(packed: bytes, start: int, block: Floats) -> Shard:
    shard: Shard = _unpacked(packed)(start, block)
    return shard


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(packed)
