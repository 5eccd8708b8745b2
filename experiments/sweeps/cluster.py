"""A Dask cluster as a place to run blocks. It gives those of a worker that dies to another."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from ...core.errors import ScenarioError, StickslipError
from ...storage.record import versions
from .fingerprint import own_code

T = TypeVar("T")

WAIT_FOR_WORKERS = 30
"""Seconds for which a cluster may have no worker."""

_COMPUTING = ("python", "stickslip", "numpy", "scipy", "sympy")
"""The packages whose feature releases must be the same on a worker."""


@dataclass(frozen=True)
class Cluster:
    """A connection to the scheduler at `address`."""

    address: str
    client: Any
    executor: Executor

    def threads(self) -> int:
        """How many blocks the workers can take at once, after waiting for one if there is none."""
        if not self.client.nthreads():
            idle = f"the Dask scheduler at {self.address} has no workers"
            logging.getLogger(__name__).warning("Waiting, as %s.", idle)
            try:
                self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
            except TimeoutError:
                raise StickslipError(
                    f"{idle} after {WAIT_FOR_WORKERS} s; start one with `dask worker "
                    f"{self.address}`, and run the same command to resume."
                ) from None
        return max(1, int(sum(self.client.nthreads().values())))


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """The cluster, whose failures during the block become a `StickslipError`."""
    try:
        import distributed
    except ImportError:
        raise ScenarioError(
            '--scheduler needs Dask; run: pip install "dask[distributed]"'
        ) from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise ScenarioError(
            f"no Dask scheduler answers at {address}; "
            "start one with `dask scheduler`, and give the address that it prints."
        ) from None
    with client:
        try:
            yield Cluster(address, client, client.get_executor(pure=False))
        except StickslipError:
            raise
        except Exception as error:
            raise StickslipError(
                f"the cluster at {address} failed ({type(error).__name__}: {error}); check that "
                "its workers have this version of stickslip, and run the same command to resume."
            ) from error


@cache
def software() -> dict[str, str]:
    """What results depend on. Commits of stickslip share a version, so its text counts too."""
    found = {name: ".".join(versions()[name].split(".")[:2]) for name in _COMPUTING}
    return found | {"stickslip": f"{found['stickslip']} ({own_code()[:8]})"}


def on_same_software(wanted: Mapping[str, str], work: Callable[..., T], *arguments: Any) -> T:
    """Do `work` on a worker, unless its software would give other results than those recorded."""
    for name, version in wanted.items():
        if (own := software().get(name)) != version:
            raise StickslipError(
                f"a Dask worker has {name} {own}, and this machine {version}; install the same "
                "on all, and run the same command to resume."
            )
    return work(*arguments)
