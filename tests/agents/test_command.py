import json
import subprocess
import sys

import pandas as pd
import pytest

from safe_source_env.cli import main

TINY = ["--with", "agents=6", "--with", "widths=[16]", "--set", "max_cycles=10"]


def run(capsys, *args):
    with pytest.raises(SystemExit) as stop:
        main(args)
    return stop.value.code, *capsys.readouterr()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_users_recipe_trains_and_its_checkpoint_runs_on_the_paper(capsys, tmp_path):
    (tmp_path / "mine.toml").write_text("ppo_rounds = 1\nwatching_rounds = 1\n", "utf-8-sig")
    code, out, progress = run(capsys, "train", "mine.toml", "--teacher", "climber", "--seed", "4", *TINY)
    assert code == 0
    assert "round 2 of 2" in progress
    assert str(tmp_path / "runs" / "mine-4") in out
    assert json.loads((tmp_path / "runs/mine-4/policy.json").read_text())["settings"]["max_cycles"] == 10
    code, out, _ = run(capsys, "run", "--policy", "runs/mine-4", "--scenario", "paper")
    assert (code, "regret" in out) == (0, True)


def test_a_killed_run_resumes(capsys, tmp_path):
    args = ["train", "ppo", "--with", "ppo_rounds=60", *TINY]
    command = [sys.executable, "-c", "from safe_source_env.cli import main; main()", *args, "--out", "killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("round 3 "))
        process.kill()
    code, _, progress = run(capsys, *args, "--out", "killed")
    assert code == 0
    assert "round 3 " not in progress
    run(capsys, *args, "--out", "whole")
    killed, whole = (pd.read_csv(tmp_path / name / "progress.csv")["regret"] for name in ("killed", "whole"))
    assert killed.tolist() == whole.tolist()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["imitat"], "did you mean 'imitate'"),
        (["absent.toml"], "absent.toml"),
        (["ppo", "--with", "epoch=3"], "did you mean 'epochs'"),
        (["ppo", "--with", "discount=1.5"], "discount must"),
        (["ppo", "--with", "widths=64"], "widths must"),
        (["ppo", "--with", "ppo_rounds=0"], "no rounds"),
        (["ppo", "--teacher", "climber"], "watching_rounds"),
        (["imitate", "--teacher", "climbr"], "did you mean 'climber'"),
        (["ppo", "--set", "seed=3"], "unknown setting 'seed'"),
        (["ppo", "--set", "moves=jump"], "training walks"),
        (["ppo", "--set", "max_cycles=1000000"], "GiB of memory"),
        (["ppo", "--scenario", "peak"], "did you mean 'peaks'"),
        (["ppo", "--device", "abacus"], "cannot use the device 'abacus'"),
        (["ppo", "--device", "cuda:99"], "cannot use the device 'cuda:99'"),
        (["ppo", "--with", "memory=-1"], "memory must"),
        (["ppo", "--seed", "-1"], "seed must"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(args, message, capsys, tmp_path):
    code, _, error = run(capsys, "train", *args)
    assert code == 1
    [line] = error.strip().splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())
