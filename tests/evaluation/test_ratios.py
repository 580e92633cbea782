import runpy
from pathlib import Path

from evaluation.synthetic_results import chunk, sweep
from safe_source_env.evaluation.manifest import Task
from safe_source_env.evaluation.writer import ResultsWriter

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "ratios.py"
TASKS = [Task("still", "", 0.05, {"hazard": None}), Task("tide", "", 0.05, {"hazard": {"drift": 0.4}})]


def write(folder, episodes, regrets):
    oracles = [name for name in regrets if "oracle" in name]
    with ResultsWriter(folder, sweep(list(regrets), TASKS, episodes, oracles=oracles)) as writer:
        for task in TASKS:
            for name, regret in regrets.items():
                writer.append(name, task, *chunk(range(episodes), regret, stranded=3 * (name == "frontier")))
    return folder


def test_folders_are_joined_and_moving_tasks_compared_by_excess(tmp_path, capsys):
    first = write(
        tmp_path / "first", 12, {"frontier": 999, "safesearch": 600, "climber": 500, "safemac": 300}
    )
    second = write(tmp_path / "second", 12, {"frontier": 200})
    shorter = write(tmp_path / "shorter", 6, {"certified-oracle": 100})
    runpy.run_path(SCRIPT)["main"]([first, second, shorter])
    assert {
        "| `still` | 0.333 (0.33 to 0.33) | 0.667 (0.67 to 0.67) | `safemac` |",
        "| `tide` | 0.200 (0.20 to 0.20) | 0.500 (0.50 to 0.50) | 0.250 (0.25 to 0.25) | `climber` "
        "| 25.0% (5.5% to 57.2%) |",
        "| `tide` | 2.000 (2.00 to 2.00) |",
    } <= set(capsys.readouterr().out.splitlines())
