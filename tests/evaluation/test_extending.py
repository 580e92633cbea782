"""Adding to a results folder, and refusing rows that could not be compared with those in it."""

import dataclasses
import importlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from safe_source_env.evaluation import chunks
from safe_source_env.evaluation import sweep as sweeps
from safe_source_env.evaluation.report import read_leaderboard, write_report
from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.scores import SCORES
from safe_source_env.evaluation.store import ResultsFolder
from safe_source_env.evaluation.sweep import Sweep
from safe_source_env.evaluation.writer import ResultsWriter

STILL = """
from pathlib import Path
import numpy as np
HERE = Path(__file__).parent
{top}
class Policy:
    def reset(self, view, rng):
        {reset}
    def act(self, view):
        return view.positions
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def write_policy(home, name="mine", top="", reset="pass"):
    (home / f"{name}.py").write_text(STILL.format(top=top, reset=reset))


def run(home, policies=("mine",), episodes=2, **settings):
    """Returns the rows of the folder, and how many episodes were run."""
    sweep = Sweep(
        policies=[f"{name}:Policy" for name in policies],
        settings=settings or {"max_cycles": [3]},
        episodes=episodes,
        policy_folder=home,
    )
    done = []
    results = run_sweep(sweep, home / "out", workers=1, progress=lambda count, _: done.append(count))
    return results.rows(), done[-1] - done[0]


def test_more_policies_tasks_and_episodes_run_only_what_is_new(home):
    write_policy(home)
    write_policy(home, "other")
    assert run(home)[1] == 2
    assert run(home, ["other"], episodes=3, max_cycles=[4])[1] == 3
    assert read_leaderboard(home / "out").status.tolist() == [
        "unfinished",
        "not started",
        "complete",
        "not started",
    ]
    rows, count = run(home, ["other", "mine"], episodes=3, max_cycles=[4, 3])
    assert count == 7
    assert run(home, episodes=1)[1] == 0
    shutil.rmtree(home / "out")
    pd.testing.assert_frame_equal(run(home, ["mine", "other"], episodes=3, max_cycles=[3, 4])[0], rows)


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ("weights.bin", {"top": "WEIGHTS = (HERE / 'weights.bin').read_bytes()"}),
        ("weights.bin", {"reset": "np.fromfile(HERE / 'weights.bin', np.uint8)"}),
        ("weights.bin", {"top": "from loader import WEIGHTS"}),
        ("loader.py", {"reset": "import loader"}),
        ("model.onnx", {"top": "FOR_A_COMPILED_LIBRARY = str(HERE / 'model.onnx')"}),
    ],
    ids=["at import", "in an episode", "by a shared module", "an imported module", "unseen by Python"],
)
def test_scores_are_refused_once_a_file_behind_the_policy_changes(home, changed, code):
    (home / "weights.bin").write_text("old")
    (home / "model.onnx").write_text("old")
    (home / "loader.py").write_text("WEIGHTS = open(__file__.replace('loader.py', 'weights.bin')).read()\n")
    write_policy(home, "first", top="import loader" if "loader" in str(code) else "")
    write_policy(home, **code)
    run(home, ["first", "mine"])
    with (home / changed).open("a") as file:
        file.write("# retrained")
    with pytest.raises(ValueError, match=f"'mine:Policy' has changed: {changed} differs"):
        run(home)


def test_a_log_a_move_and_another_policys_weights_change_nothing(home):
    (home / "weights.bin").write_text("old")
    (home / "others.bin").write_text("old")
    logging = "open(HERE / 'log', 'a').write('episode'); (HERE / 'log').read_text()"
    write_policy(home, top="(HERE / 'weights.bin').read_bytes()", reset=logging)
    write_policy(home, "other", top="(HERE / 'others.bin').read_bytes()")
    run(home, ["other", "mine"])
    moved = home.rename(home.with_name("moved"))
    (moved / "others.bin").write_text("new")
    (moved / "log").unlink()
    assert run(moved, episodes=3)[1] == 1


def test_weights_that_change_during_a_sweep_are_not_mixed(home):
    (home / "weights.bin").write_text("old")
    write_policy(home, reset="(HERE / 'weights.bin').read_bytes()")
    sweep = Sweep(
        policies=["mine:Policy"], settings={"max_cycles": [1, 2, 3, 4]}, episodes=1, policy_folder=home
    )
    with pytest.raises(ValueError, match=r"weights\.bin changed during the sweep"):
        run_sweep(
            sweep,
            home / "out",
            workers=1,
            progress=lambda done, _: (home / "weights.bin").write_text(str(done)),
        )


def test_settings_in_another_order_are_the_same_task(home):
    write_policy(home)
    run(home, max_cycles=[3], b=[[2, 3, 4]])
    rows, count = run(home, b=[[2, 3, 4]], max_cycles=[3, 4])
    assert count == 2
    assert rows.settings.unique().tolist() == ["max_cycles=3, b=[2, 3, 4]", "max_cycles=4, b=[2, 3, 4]"]


REFUSAL = """
from safe_source_env import NotApplicableError
def refuse(when):
    if when:
        open(__file__ + '.asked', 'a').write('x')
        raise NotApplicableError('it needs a partner')
"""


def test_a_policy_that_is_not_applicable_is_not_asked_again(home, monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_EPISODES", 1)
    (home / "refusal.py").write_text(REFUSAL)
    write_policy(home, top="from refusal import refuse", reset="refuse(view.rules.num_agents == 1)")
    rows, count = run(home, episodes=8, max_cycles=[3], num_agents=[1, 2])
    assert (count, rows.settings.tolist()) == (16, ["max_cycles=3, num_agents=2"] * 8)
    asked = (home / "refusal.py.asked").read_text()
    assert len(asked) <= 2  # the chunks that were under way
    assert run(home, episodes=9, max_cycles=[3], num_agents=[1, 2])[1] == 1
    assert (home / "refusal.py.asked").read_text() == asked
    board = read_leaderboard(home / "out")
    assert board[["status", "error", "failures"]].to_numpy().tolist() == [
        ["not applicable", "it needs a partner", 0],
        ["complete", "", 0],
    ]


@pytest.mark.parametrize("mended", ["mine.py", "refusal.py"])
def test_a_policy_that_was_never_applicable_is_asked_again_once_it_changes(home, mended):
    (home / "refusal.py").write_text(REFUSAL)
    write_policy(home, top="from refusal import refuse", reset="refuse(True)")
    assert [run(home)[1], run(home)[1]] == [2, 0]
    with (home / mended).open("a") as file:
        file.write("refuse = print\n")
    assert run(home)[0].error.tolist() == ["", ""]
    assert read_leaderboard(home / "out").status.tolist() == ["complete"]


def test_a_policy_that_has_only_failed_may_be_mended(home):
    write_policy(home, reset="raise KeyError")
    assert all(run(home, episodes=3)[0].error)
    write_policy(home)
    assert run(home)[0].error.tolist() == ["", ""]


@pytest.fixture
def upgrade(monkeypatch):
    """A function that installs the later release, with any of its settings changed."""
    find_scenario = sweeps.find_scenario

    def install(**changes):
        monkeypatch.syspath_prepend(Path(__file__).parent)
        if "later_release" not in sys.modules:
            monkeypatch.setitem(SCORES, "doubled_steps", None)  # so that it is taken out again
        later = importlib.import_module("later_release")

        def find(*args):
            return find_scenario(*args)._replace(scenario=later.Scenario(max_cycles=3, **changes))

        monkeypatch.setattr(sweeps, "find_scenario", find)

    yield install
    sys.modules.pop("later_release", None)


def test_a_new_score_and_new_settings_break_no_folder(home, upgrade):
    write_policy(home)
    before, _ = run(home)
    upgrade()
    opened = ResultsFolder(home / "out").rows()
    assert opened.doubled_steps.isna().all()
    pd.testing.assert_frame_equal(opened.drop(columns="doubled_steps"), before)
    assert "mine:Policy" in write_report(home / "out").read_text(encoding="utf-8")

    for change, message in ({"wind": 2.0}, "wind was 0.0, now 2.0"), ({"gusts": 9}, "gusts was 3, now 9"):
        upgrade(**change)
        with pytest.raises(ValueError, match=message):
            run(home)

    upgrade()
    rows, count = run(home, episodes=3, max_cycles=[3, 4])
    assert count == 4
    assert rows.doubled_steps.tolist() == [pd.NA, pd.NA, 6, 8, 8, 8]
    assert pd.read_csv(home / "out" / "episodes.csv").doubled_steps.fillna(0).tolist() == [0, 0, 6, 8, 8, 8]
    np.testing.assert_equal(read_leaderboard(home / "out").doubled_steps.to_numpy(), [np.nan, 8])


def test_a_generators_setting_that_the_manifest_lacks_is_its_default(home):
    write_policy(home)
    manifest, named, _ = Sweep(policies=["mine:Policy"], policy_folder=home).plan()
    [(task, scenario)] = [(task, entry.scenario) for task, entry in named.items()]
    older = json.loads(manifest.to_json())
    del older["tasks"][0]["details"]["field"]["count"]
    ResultsWriter(home / "out", manifest).close()
    (home / "out" / "manifest.json").write_text(json.dumps(older))

    fewer = scenario.replace(field=dataclasses.replace(scenario.field, count=4))
    changed = dataclasses.replace(task, details=task.details | fewer.describe())
    with pytest.raises(ValueError, match=r"field\.count was 6, now 4"):
        ResultsWriter(home / "out", dataclasses.replace(manifest, tasks=[changed]), {changed: fewer})
    ResultsWriter(home / "out", manifest, {task: scenario}).close()
