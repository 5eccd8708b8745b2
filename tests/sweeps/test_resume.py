import errno
import os
import signal
import sys

import pytest
import xarray as xr

import stickslip
from stickslip.experiments.sweeps import cluster, pool
from stickslip.storage import shards

BALL = stickslip.load("bouncing-ball").with_settings(solver="event")
VARY = {"e": "0.7:0.9:4", "height": [1.0, 2.0, 3.0]}
WHOLE = 12


class CrashError(Exception):
    pass


def sweep(scenario=BALL, vary=VARY, **options):
    """The finished sweep, and the counts of runs that its progress was told."""
    counts = []
    options.setdefault("progress", lambda done, _: counts.append(done))
    with stickslip.sweep(scenario, vary, keep_events=True, **options) as study:
        return study.load(), counts


@pytest.fixture
def crashed(tmp_path):
    def crash(done, _):
        if done == 5:
            raise CrashError

    with pytest.raises(CrashError):
        sweep(out=tmp_path / "sweep.h5", progress=crash, workers=2)
    return tmp_path / "sweep.h5"


def test_resuming_runs_only_what_is_missing_and_gives_the_same(crashed):
    (shards.Shards(crashed).folder / ".writing-cut-short.npz").write_bytes(b"PK")
    resumed, counts = sweep(out=crashed, workers=1)
    assert counts == list(range(5, WHOLE + 1))
    xr.testing.assert_identical(resumed, sweep()[0])
    assert list(crashed.parent.iterdir()) == [crashed]
    assert sweep(out=crashed)[1] == []


@pytest.mark.parametrize(
    ("other", "part"),
    [
        ({"vary": {**VARY, "height": [1.0, 2.0, 3.5]}}, "arguments"),
        ({"scenario": BALL.with_values({"g": 9.8})}, "scenario"),
        ({"rtol": 1e-7}, "settings"),
    ],
)
def test_a_different_study_is_refused_and_harms_nothing(crashed, other, part):
    with pytest.raises(stickslip.ScenarioError, match=f"different study .other {part}"):
        sweep(out=crashed, **other)
    assert sweep(out=crashed)[1][0] == 5
    with pytest.raises(stickslip.ScenarioError, match="exists"):
        sweep(out=crashed, **other)


def test_overwriting_mixes_in_no_old_shard(crashed):
    other = {"vary": {"g": "5:10:3"}}
    xr.testing.assert_identical(sweep(out=crashed, overwrite=True, **other)[0], sweep(**other)[0])


@pytest.mark.parametrize(("module", "function"), [(shards.np, "savez"), (shards, "_reserve")])
def test_a_full_disk_loses_nothing(crashed, monkeypatch, module, function):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "")

    with monkeypatch.context() as patch:
        patch.setattr(module, function, full)
        with pytest.raises(stickslip.StickslipError, match=r"No space left.*resume"):
            sweep(out=crashed)
    assert not crashed.exists()
    resumed, counts = sweep(out=crashed)
    assert counts[0] == (5 if function == "savez" else WHOLE)
    xr.testing.assert_identical(resumed, sweep()[0])


def test_a_damaged_shard_is_named(crashed):
    file = min(shards.Shards(crashed).folder.glob("row-*"))
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(stickslip.StickslipError, match=f"{file.name} is damaged"):
        sweep(out=crashed)


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_every_engine_of_xarray_opens_a_sweep(tmp_path, engine):
    pytest.importorskip({"netcdf4": "netCDF4"}.get(engine, engine))
    own, _ = sweep(out=tmp_path / "sweep.h5")
    with xr.open_datatree(tmp_path / "sweep.h5", engine=engine) as tree:
        xr.testing.assert_equal(tree.load(), own)


def test_a_cluster_without_workers_or_with_other_software_says_so(monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "WAIT_FOR_WORKERS", 0.1)
    monkeypatch.setattr(pool, "software", lambda: {"scipy": "0.9"})
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=0, silence_logs=50, **options) as local:
        with pytest.raises(stickslip.StickslipError, match=r"no workers.*dask worker"):
            sweep(scheduler=local.scheduler_address)
        assert "Waiting" in caplog.text
        local.scale(1)
        local.wait_for_workers(1)
        with pytest.raises(stickslip.StickslipError, match=r"worker has scipy .* machine 0.9"):
            sweep(scheduler=local.scheduler_address)


def test_processes_give_the_same_bits_and_import_no_file_of_the_users(monkeypatch, tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pool, "START_SECONDS", 0.0)
    xr.testing.assert_identical(*(sweep(solver="rk45", workers=n)[0] for n in (1, 2)))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_cluster_gives_the_same_bits_although_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, silence_logs=50, **options) as local:
        victim = local.workers[0].pid

        def kill(done, _):
            if done == 2:
                os.kill(victim, signal.SIGKILL)

        remote, _ = sweep(scheduler=local.scheduler_address, progress=kill)
        assert local.workers[0].pid != victim
    xr.testing.assert_identical(remote, sweep()[0])
