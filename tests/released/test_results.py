"""A results folder that release 0.1.0 wrote: two policies on two tasks, with one failed episode."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from safe_source_env.cli import main
from safe_source_env.evaluation.report import read_leaderboard
from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.store import ResultsFolder
from safe_source_env.evaluation.sweep import Sweep

RELEASED = Path(__file__).with_name("results")
CURVE_SUMS = [
    10157.667782487115,
    10159.442122982025,
    12944.010636561352,
    7232.154635308543,
]  # as 0.1.0 read them


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "results")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_rows_are_those_of_its_csv(folder):
    table = pd.read_csv(RELEASED / "episodes.csv", dtype=str).fillna({"error": ""})
    rows = ResultsFolder(folder).rows()
    numeric = dict.fromkeys(table.loc[:, "episode":"steps"], "float64")
    assert len(rows) == 12
    pd.testing.assert_frame_equal(
        rows[table.columns].astype(numeric), table.astype(numeric), check_exact=True
    )


def test_every_row_and_curve_opens_whole(folder):
    assert_rows_are_those_of_its_csv(folder)
    results, curves = ResultsFolder(folder), []
    for task in results.manifest.tasks:
        for policy in results.manifest.policies:
            steps, regret = results.curves(policy, task)
            assert steps.tolist() == [1, 2, 3, 4, 5, 6]
            curves.append(regret)
    rows = results.rows()
    np.testing.assert_array_equal(np.vstack(curves)[:, -1], rows.regret.dropna())
    assert [regret.sum() for regret in curves] == pytest.approx(CURVE_SUMS, rel=1e-12)
    assert set(rows.package_version) == {"0.1.0"}
    assert contents(folder) == contents(RELEASED)


def test_it_has_a_report(folder):
    with pytest.raises(SystemExit) as stopped:
        main(["report", str(folder)])
    assert stopped.value.code == 0
    tables = (folder / "report" / "tables.md").read_text(encoding="utf-8")
    assert "1,231 [918, 1,683]" in tables
    assert "failed in 1 of 3 episodes" in tables
    assert contents(folder) == contents(RELEASED)


def test_its_policies_can_be_named_and_joined(folder):
    stored = read_leaderboard(folder)
    board = read_leaderboard(folder, {"Both": "*"})
    assert board.policy.tolist() == ["Both", "Both"]
    assert board.regret.tolist() == pytest.approx(
        [task.regret.mean(skipna=False) for _, task in stored.groupby(["scenario", "settings"], sort=False)],
        nan_ok=True,
    )
    assert contents(folder) == contents(RELEASED)


@pytest.mark.parametrize("edit", ["reverse the policies", "sort the keys"])
def test_an_edited_manifest_swaps_no_scores(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    if edit == "reverse the policies":
        manifest["policies"].reverse()
    (folder / "manifest.json").write_text(json.dumps(manifest, sort_keys=edit == "sort the keys"))
    assert_rows_are_those_of_its_csv(folder)


def test_it_takes_no_rows_with_other_noise(folder):
    sweep = Sweep(policies=["random"], settings={"max_cycles": [6]}, episodes=3, split="tune")
    with pytest.raises(ValueError, match=r"0\.1\.0 ran it, and this release plays other episodes"):
        run_sweep(sweep, folder, workers=1)
    assert contents(folder) == contents(RELEASED)
