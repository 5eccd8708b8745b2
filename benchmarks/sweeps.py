"""How sweeps scale, and what they lose in a crash. Needs a POSIX system and 7 GB of disk.

python benchmarks/sweeps.py [cost] [scale] [kills] [cluster]

A sweep's excess over its runs is in recording and judging the events, and in writing each row
twice. About half a second goes to the 64 shards and to opening the file whatever the size.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from json import loads
from pathlib import Path

import xarray as xr

import stickslip

VARIED = ("mu_slide", "mu_roll", "mu_spin", "mu_ball", "mu_cushion")

KILLS = 20
KILLS_IN_MERGE = 3


@contextmanager
def started(*words: object) -> Iterator[subprocess.Popen[bytes]]:
    """``python -m WORDS``, killed when the block ends."""
    command = [sys.executable, "-m", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def sweep(runs: int, out: Path) -> list[object]:
    words = ["stickslip.cli", "sweep", "three-cushion", "--solver=event", f"--samples={runs}"]
    return [*words, *(f"--vary={name}=10%" for name in VARIED), f"--out={out}"]


def finish(*words: object) -> None:
    with started(*words) as process:
        assert process.wait() == 0, words


def shards(out: Path) -> dict[str, tuple[int, int]]:
    """The finished shards, with what would change if one were written again."""
    files = Path(f"{out}.shards").glob("row-*")
    return {file.name: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def identical(first: Path, second: Path) -> bool:
    with xr.open_datatree(first) as a, xr.open_datatree(second) as b:
        return a.identical(b)


def cost(folder: Path, rounds: int = 3) -> None:
    """A stored sweep on one core, over the same runs by `simulate_many`. They take turns."""
    shot = stickslip.load("three-cushion").with_settings(solver="event")
    options = {"out": folder / "cost.h5", "overwrite": True, "workers": 1}
    for runs in (30_000, 300_000):
        stored, plain = [], []
        for _ in range(rounds):
            start = time.process_time()
            study = stickslip.sweep(shot, dict.fromkeys(VARIED, "10%"), samples=runs, **options)
            stored.append(time.process_time() - start)
            with study:
                values = {name: study["runs"][name].to_numpy() for name in VARIED}
            start = time.process_time()
            stickslip.simulate_many(shot, values)
            plain.append(time.process_time() - start)
        print(
            f"{runs:>8,} shots: {min(stored):.2f} s, {min(stored) / min(plain):.2f} times the runs"
        )


def scale(folder: Path) -> None:
    for runs in (10**5, 10**6, 10**7):
        out, start = folder / "scale.h5", time.perf_counter()
        with started(*sweep(runs, out)) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        cpu = usage.ru_utime + usage.ru_stime
        print(
            f"{runs:>10,} shots: {cpu:6.1f} s of CPU ({cpu / runs * 1e6:.1f} us a shot), "
            f"{time.perf_counter() - start:6.1f} s in all, peak {usage.ru_maxrss / 1024:.0f} MiB, "
            f"file {out.stat().st_size / 2**20:,.0f} MiB",
            flush=True,
        )
        out.unlink()


def kills(folder: Path, runs: int = 400_000) -> None:
    whole, out = folder / "whole.h5", folder / "killed.h5"
    finish(*sweep(runs, whole))
    chance, kept, lost = random.Random(0), shards(out), 0
    for kill in range(KILLS):
        with started(*sweep(runs, out), f"--workers={1 + kill % 3}") as process:
            stale = set(folder.glob("killed.h5.shards/.writing-*"))
            while not _ready(out, len(kept), stale, merging=kill >= KILLS - KILLS_IN_MERGE):
                assert process.poll() is None, "the sweep ended before it could be killed"
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.1))
        now = shards(out)
        lost += len(kept.items() - now.items())
        kept = now
        print(len(kept), end=" ", flush=True)
    finish(*sweep(runs, out))
    print(f"\n{KILLS} kills: {lost} shards lost or redone; identical: {identical(whole, out)}")


def _ready(out: Path, before: int, stale: set[Path], *, merging: bool) -> bool:
    if merging:
        return bool(set(Path(f"{out}.shards").glob(".writing-*.h5")) - stale)
    return len(shards(out)) > before


def cluster(folder: Path, runs: int = 200_000) -> None:
    whole, out, contact = folder / "local.h5", folder / "cluster.h5", folder / "scheduler.json"
    finish(*sweep(runs, whole))
    common = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    common += (f"--scheduler-file={contact}",)
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port=0", *common))
        worker = ("dask", "worker", "--nthreads=2", "--no-nanny", f"--local-directory={folder}")
        victim, _ = (stack.enter_context(started(*worker, *common)) for _ in range(2))
        while not (contact.exists() and contact.stat().st_size):
            time.sleep(0.1)
        address = loads(contact.read_text())["address"]
        with started(*sweep(runs, out), f"--scheduler={address}") as process:
            while len(shards(out)) < 30:
                assert process.poll() is None, "the sweep ended before a worker could be killed"
                time.sleep(0.01)
            victim.kill()
            assert process.wait() == 0
    print(f"one of two Dask workers killed; identical: {identical(whole, out)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cost, scale, kills, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
