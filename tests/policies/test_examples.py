"""The examples that need only the `train` extra still train, and write files that load."""

import runpy
from pathlib import Path

import pytest

import safe_source_env as sse

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["recurrent_ppo", "gliding_ppo"])
def test_an_example_trains_a_policy(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = runpy.run_path(str(EXAMPLES / f"sb3_{name}.py"))["train"]
    train.__globals__["AGENT_STEPS"] = 12_288  # whole rollouts
    train()
    results = sse.evaluate(
        f"{name}.zip(deterministic=false)", "peaks", 2, split="tune", shield=True, max_cycles=20
    )
    assert results.episodes.violations.tolist() == [0, 0]
