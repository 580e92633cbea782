from types import SimpleNamespace

import numpy as np
import pytest

from safe_source_env.evaluation.report.comparison import learning_band
from safe_source_env.evaluation.training_logs import TrainingLog, find_training_log, read_training_log


def test_a_log_is_beside_a_checkpoint_or_where_the_policy_says(tmp_path):
    (tmp_path / "run").mkdir()
    for name in "progress.csv", "run/progress.csv", "run/weights.npz":
        (tmp_path / name).touch()
    for name in "run", "run/weights.npz":
        assert find_training_log(name, None, tmp_path) == tmp_path / "run" / "progress.csv"
    assert (
        find_training_log("mine:Policy", SimpleNamespace(training_log="log.csv"), tmp_path).name == "log.csv"
    )
    assert find_training_log(f"climber(note={'x' * 300})", None, tmp_path) is None


def test_the_teachers_rounds_are_left_out_and_a_long_log_is_averaged(tmp_path):
    rounds = [f"{step},ppo,{step % 2}" for step in range(400)]
    text = "\r\n".join(["agent_steps,phase,normalized_regret", "0,watching,9", *rounds, "400,ppo,"])
    (tmp_path / "progress.csv").write_text(text, "utf-8-sig")
    assert read_training_log(tmp_path / "progress.csv") == (
        "",
        {"agent_steps": list(np.arange(0.5, 400, 2)), "normalized_regret": [0.5] * 200},
    )


@pytest.mark.parametrize(
    "text", ["", "time/fps\n3", "agent_steps,normalized_regret\n", "agent_steps,normalized_regret\n1,much"]
)
def test_a_bad_log_is_a_warning(tmp_path, caplog, text):
    (tmp_path / "progress.csv").write_text(text)
    assert read_training_log(tmp_path / "progress.csv") is None
    assert "No learning curve from" in caplog.text


def test_seeds_are_averaged_over_the_steps_that_they_share():
    logs = [
        TrainingLog("", {"agent_steps": [0, 10, 20], "normalized_regret": [1, 0.5, 0]}),
        TrainingLog("", {"agent_steps": [5, 15], "normalized_regret": [0.95, 0.45]}),
    ]
    steps, mean, margin = learning_band(logs, "normalized_regret")
    np.testing.assert_allclose([steps, mean, margin], [[5, 10, 15], [0.85, 0.6, 0.35], [1.27062] * 3], 1e-5)
