import contextlib
import dataclasses
import shutil
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import safe_source_env as sse
from safe_source_env.evaluation import chunks, dispatch
from safe_source_env.evaluation.report import read_leaderboard
from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.store import ResultsFolder
from safe_source_env.evaluation.sweep import Sweep
from safe_source_env.evaluation.workers import ClusterWorkers
from safe_source_env.task import catalog
from safe_source_env.task.seeds import episode_seeds, policy_rng

# A shell starts a background job with SIGINT ignored, and its children inherit that.
AS_IN_A_TERMINAL = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from safe_source_env.cli import main
main()
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder, with their policies in it."""
    folder = tmp_path_factory.mktemp("home")
    shutil.copy(Path(__file__).with_name("sweep_policies.py"), folder)
    return folder


@pytest.fixture
def sweep(home, monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_EPISODES", 4)

    def make(*policies, **changes):
        names = [name if name in sse.policy_names() else f"sweep_policies:{name}" for name in policies]
        defaults = {"settings": {"max_cycles": [10]}, "episodes": 10, "folder": home, "policy_folder": home}
        return Sweep(policies=names, **defaults | changes)

    return make


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        processes=True,
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address=None,
        n_workers=1,
        threads_per_worker=2,
        scheduler_kwargs={"allowed_failures": 0},
    ) as cluster:
        yield cluster.scheduler_address


def draws(episodes):
    """The first random number that a policy gets in each episode."""
    return np.array([policy_rng(seed).random() for seed in episode_seeds(0, range(episodes))])


def test_rows_are_evaluates_on_any_workers_even_if_one_is_killed(
    sweep, home, scheduler, tmp_path, monkeypatch
):
    monkeypatch.setattr(catalog, "_entries", dict(catalog._entries))
    monkeypatch.setattr("gymnasium.register", lambda *args, **kwargs: None)
    monkeypatch.setattr("pettingzoo.register", lambda *args, **kwargs: None)
    sse.register_scenario("mine", sse.Scenario(num_agents=2))
    np.save(home / "slope.npy", np.arange(30.0).reshape(5, 6))
    (home / "slope.toml").write_text('field = "slope.npy"\nb = 1\nc = 3\nnoise_variance = 1')
    plan = sweep("random", "KilledOnce", scenarios=["mine", "slope.toml"], split="tune", seed=3)

    rows = run_sweep(plan, tmp_path / "unbroken", workers=1).rows()
    direct = sse.evaluate("random", "mine", 10, 3, split="tune", max_cycles=10).episodes
    pd.testing.assert_frame_equal(rows[direct.columns][:10], direct, check_dtype=False, check_exact=True)
    assert len(rows) == 40
    assert (rows.error == "").all()
    for name, where in {"local": {"workers": 2}, "cluster": {"scheduler": scheduler}}.items():
        (home / "kill").touch()
        pd.testing.assert_frame_equal(
            run_sweep(plan, tmp_path / name, **where).rows(), rows, check_exact=True
        )
        assert not (home / "kill").exists()


def test_only_the_episodes_that_fail_are_marked(sweep, tmp_path):
    plan = sweep("Picky", "Nonsense", "Unsuited", "only_alone", "Still")
    picky, nonsense, unsuited, batch, still = (
        run_sweep(plan, tmp_path, workers=1).rows().error.to_numpy().reshape(5, 10)
    )
    assert 0 < sum(draws(10) < 0.3) < 10
    np.testing.assert_array_equal(picky != "", draws(10) < 0.3)
    assert max(picky).startswith("KeyError: 'not this level' (sweep_policies.py, line ")
    assert all("must be whole numbers" in error for error in nonsense)
    assert all("no weights for peaks-v0" in error for error in unsuited)
    assert all("none fails alone" in error for error in batch)
    assert not any(still)
    assert read_leaderboard(tmp_path).status.tolist() == ["complete", *["failed"] * 4]


def test_an_episode_that_kills_its_worker_fails_alone(sweep, tmp_path):
    share = np.sort(draws(4))[:2].mean()
    rows = run_sweep(sweep(f"Fatal(share={share})", episodes=4), tmp_path, workers=1).rows()
    np.testing.assert_array_equal(rows.error.str.contains("worker dying"), draws(4) < share)


def test_a_policy_that_always_kills_its_worker_is_given_up(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_FATAL_EPISODES", 1)
    run_sweep(sweep("Fatal(share=1)", "Still", episodes=40), tmp_path, workers=1)
    board = read_leaderboard(tmp_path)
    assert board[["status", "episodes"]].to_numpy().tolist() == [["complete", 40], ["failed", 1]]


@pytest.mark.parametrize("where", ["here", "on a cluster"])
def test_a_hanging_policy_is_stopped_and_named(sweep, home, tmp_path, request, caplog, where):
    place = {"workers": 1} if where == "here" else {"scheduler": request.getfixturevalue("scheduler")}
    plan = sweep("Hanging", settings={"num_agents": [2, 3], "max_cycles": [10]}, episodes=40)
    run_sweep(dataclasses.replace(plan, timeout=5), tmp_path, **place)
    hung, other = read_leaderboard(tmp_path).itertuples()
    line = (home / "sweep_policies.py").read_text().splitlines().index(
        "    ctypes.PyDLL(None).sleep(600)"
    ) + 1
    assert hung.error.endswith(f"no progress for 5 s (sweep_policies.py, line {line})")
    assert hung.episodes <= 16
    assert other.status == "complete"
    assert "Stopped 'sweep_policies:Hanging' on 'peaks-v0 (num_agents=2" in caplog.text


def test_a_policy_that_hangs_as_it_loads_is_refused(sweep, tmp_path):
    with pytest.raises(ValueError, match=r"HangingAtOnce': no progress for 3 s \(sweep_policies.py"):
        run_sweep(sweep("HangingAtOnce", timeout=3), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_timeout_is_for_a_step_and_not_an_episode(sweep, tmp_path):
    plan = sweep("Slow", settings={"max_cycles": [70]}, episodes=1, timeout=5)
    assert run_sweep(plan, tmp_path, workers=1).rows().error.tolist() == [""]


def test_a_passing_failure_is_retried_at_once_or_by_the_next_run(sweep, home, tmp_path):
    (home / "full").touch()
    assert not any(run_sweep(sweep("ShortOfDisk(once=True)"), tmp_path / "once", workers=1).rows().error)

    def fill_the_disk(done, total):
        if done:
            (home / "full").touch()

    plan = sweep("ShortOfDisk", episodes=40)
    errors = run_sweep(plan, tmp_path / "long", workers=1, progress=fill_the_disk).rows().error
    assert errors.str.contains("No space left").tolist()[::39] == [False, True]
    (home / "full").unlink()
    assert run_sweep(plan, tmp_path / "long", workers=1).rows().error.tolist() == [""] * 40
    assert pd.read_csv(tmp_path / "long" / "episodes.csv").error.isna().tolist() == [True] * 40


def test_a_queued_cluster_is_waited_for(monkeypatch, caplog):
    client = types.SimpleNamespace(status="running", nthreads=dict, get_executor=lambda pure: None)
    monkeypatch.setitem(sys.modules, "distributed", types.SimpleNamespace(Client=lambda *_, **__: client))
    cluster, start = ClusterWorkers("queued", timeout=300), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: start + 24 * 3600)
    assert [cluster.size(), cluster.size()] == [1, 1]
    assert caplog.text.count("Waiting for workers") == 1
    client.nthreads = lambda: {"first": 2, "second": 3}
    assert cluster.size() == 5


def test_an_impossible_level_is_not_the_policys_failure(sweep, tmp_path):
    with pytest.raises(ValueError, match="cell to start from"):
        run_sweep(sweep("Still", settings={"b": [1], "c": [500]}), tmp_path, workers=1)
    assert ResultsFolder(tmp_path).rows().empty


def test_a_sweep_stopped_by_ctrl_c_and_then_killed_resumes_to_the_same_rows(home, tmp_path):
    plan = Sweep(policies=["sweep_policies:Stalling"], scenarios=["swarm"], episodes=9, policy_folder=home)
    command = [sys.executable, "-c", AS_IN_A_TERMINAL, "bench", "--policy", *plan.policies, "--workers", "1"]
    command += ["--scenario", "swarm", "--episodes", "9", "--out", tmp_path / "broken"]
    (home / "stall").touch()
    for stop, code, kept in (signal.SIGINT, 130, 4), (signal.SIGKILL, -signal.SIGKILL, 8):
        (home / "stalled").unlink(missing_ok=True)
        with subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, text=True) as process:
            while not (home / "stalled").exists() or len(ResultsFolder(tmp_path / "broken").rows()) < kept:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            children = psutil.Process(process.pid).children()
            process.send_signal(stop)
            try:
                _, errors = process.communicate(
                    timeout=20
                )  # the pipe closes only when the worker has gone too
            except subprocess.TimeoutExpired:
                for survivor in [process, *children]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        survivor.kill()
                raise
        assert process.returncode == code
        assert "Traceback" not in errors
    (home / "stall").unlink()
    seen = []
    resumed = run_sweep(plan, tmp_path / "broken", workers=1, progress=lambda *counts: seen.append(counts))
    assert seen == [(8, 9), (9, 9)]
    pd.testing.assert_frame_equal(resumed.rows(), run_sweep(plan, tmp_path / "whole", workers=1).rows())


def test_a_changed_file_of_a_policy_is_refused_by_workers_and_by_the_folder(sweep, tmp_path):
    weights = tmp_path / "weights.npz"
    weights.write_text("old")
    plan = sweep(f"Still(trained_on={str(weights)!r})")
    with pytest.raises(ValueError, match="another version of the policy"):
        run_sweep(plan, tmp_path / "out", workers=1, progress=lambda *_: weights.write_text("new"))
    run_sweep(plan, tmp_path / "out", workers=1)
    weights.write_text("old")
    with pytest.raises(ValueError, match="has changed: its code or weights differ"):
        run_sweep(plan, tmp_path / "out")
    with pytest.raises(ValueError, match="split was 'test', now 'tune'"):
        run_sweep(dataclasses.replace(plan, split="tune"), tmp_path / "out")


def test_oracles_and_maps_trained_on_are_marked(sweep):
    paper, terrain = (sse.get_scenario(name).describe()["field"] for name in ("paper", "terrain"))
    student = f"Still(trained_on={[paper['sha256'], terrain['source']['sha256']]})"
    scenarios = ["paper", "peaks", "seabed", "terrain"]
    manifest, *_ = sweep("oracle", student, scenarios=scenarios, settings={}).plan()
    assert manifest.oracles == ["oracle"]
    assert manifest.trained_on_map == [
        (f"sweep_policies:{student}", name) for name in ("paper-v0", "terrain-v0")
    ]
