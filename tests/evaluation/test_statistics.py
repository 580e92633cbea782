import math

import numpy as np
import pandas as pd
import pytest

from evaluation.synthetic_results import chunk
from safe_source_env.evaluation.statistics import leaderboard
from safe_source_env.evaluation.summary import summarize

DELTAS = {("peaks", ""): 0.05}


def run(policy, episodes=range(20), error="", **options):
    episodes, scores, *_ = chunk(episodes, **options)
    return scores.assign(policy=policy, scenario="peaks", settings="", episode=episodes, error=error)


def board_of(*runs, **options):
    return leaderboard(pd.concat(runs), DELTAS, **options).set_index("policy")


def test_ranking_puts_safety_first_and_failure_last():
    board = board_of(
        run("crashes", range(19), regret=1),
        run("crashes", [19], error="boom").assign(regret=np.nan),
        run("reckless", regret=2, violating=20),
        run("partial", range(5), regret=3),
        run("slow", regret=900),
        run("quick", regret=50, violating=1),
        run("twin", regret=50),
        policies=["crashes", "waiting", "reckless", "partial", "slow", "quick", "twin"],
        episodes=20,
        trained_on_map=[("twin", "peaks"), ("slow", "seabed")],
    )
    assert board.index.tolist() == ["quick", "twin", "slow", "partial", "reckless", "waiting", "crashes"]
    assert board["rank"].tolist() == [1, 1, 3, 4, 5, pd.NA, pd.NA]
    assert board.status.tolist()[3:] == ["unfinished", "complete", "not started", "failed"]
    assert board.index[board.breaks_budget].tolist() == ["reckless"]
    assert board.index[board.trained_on_map].tolist() == ["twin"]
    assert board.loc["crashes", ["failures", "error"]].tolist() == [1, "boom"]
    assert board.loc["crashes", "regret":].isna().all()


def test_scores():
    scores = board_of(run("a", range(11), violating=2).assign(regret=np.arange(11.0))).loc["a"]
    assert (scores.regret, scores.worst_tenth) == (5, 9.5)
    assert (scores.violations, scores.violation_share) == pytest.approx((6 / 11, 2 / 11))
    assert scores.sources_found == pytest.approx(2 + 5 / 11)
    assert math.isnan(scores.difference)


def test_differences_pair_the_same_levels():
    better = run("better", [17, 3, 8, 12])
    better["regret"] -= 5
    board = board_of(run("safesearch"), better)
    assert board.loc["better", "difference":"difference_high"].tolist() == pytest.approx([-5, -5, -5])
    assert board_of(run("safesearch", error="boom"), better).difference.isna().all()


def test_rows_outside_the_sweep_are_not_dropped_silently():
    with pytest.raises(ValueError, match="seabed"):
        board_of(run("a").assign(scenario="seabed"))


OURS = {"methods": {"ours": ["a", "b", "c"]}, "policies": ["a", "b", "c", "rival"], "episodes": 20}


def test_seeds_are_one_entry_with_a_wider_interval():
    runs = [run(name, regret=regret) for name, regret in {"a": 90, "b": 100, "c": 110, "rival": 100}.items()]
    board = board_of(*runs, **OURS, against="b")
    ours, rival = board.loc["ours"], board.loc["rival"]
    assert (len(board), ours.seeds, ours.episodes, ours.status, ours.against) == (
        2,
        3,
        20,
        "complete",
        "ours",
    )
    for score in "regret", "normalized_regret":
        assert ours[score] == pytest.approx(rival[score])
        assert (
            ours[f"{score}_low"]
            < rival[f"{score}_low"]
            < rival[score]
            < rival[f"{score}_high"]
            < ours[f"{score}_high"]
        )
    assert math.isnan(ours.difference)
    assert rival.difference_high == pytest.approx(ours.regret * 0.1 * 4.3027 / math.sqrt(3), rel=1e-4)


def test_a_method_is_scored_on_the_levels_that_its_seeds_share():
    ours = board_of(run("a"), run("b", range(5)), **OURS).loc["ours"]
    assert (ours.status, ours.seeds, ours.episodes) == ("unfinished", 2, 5)
    assert ours.regret == pytest.approx(run("a", range(5)).regret.mean())
    assert math.isnan(board_of(run("a", [0]), run("b", [1]), **OURS).loc["ours"].regret)


def test_one_bad_seed_tells_on_its_method():
    good = run("a"), run("b")
    assert board_of(*good, run("c", violating=10), **OURS).loc["ours"].breaks_budget
    assert board_of(*good, run("c", error="boom"), **OURS).loc["ours"].status == "failed"
    refused = board_of(*good, **OURS, not_applicable={("c", "peaks"): "why"}).loc["ours"]
    assert (refused.status, refused.error, math.isnan(refused.regret)) == ("not applicable", "why", True)


def summary_of(regrets, **options):
    """`regrets` has a number for each policy and scenario with scores."""
    rows = pd.concat(
        run(policy, regret=240_000 * regret).assign(scenario=task)
        for (policy, task), regret in regrets.items()
    )
    board = leaderboard(rows, {("easy", ""): 0.05, ("hard", ""): 0.05}, **options)
    return summarize(board, rows).set_index("policy"), board.set_index(["policy", "scenario"])


def test_missing_the_hard_task_does_not_flatter_a_summary():
    regrets = {("safesearch", "easy"): 0.1, ("safesearch", "hard"): 0.5, ("picky", "easy"): 0.2}
    summary, board = summary_of(regrets, policies=["picky", "absent", "safesearch"])
    unit = board.normalized_regret["safesearch", "easy"]
    assert summary.index.tolist() == ["safesearch", "picky", "absent"]
    np.testing.assert_allclose(
        summary[["all", "shared", "difference"]] / unit, [[3, 1, np.nan], [np.nan, 2, 1], [np.nan] * 3]
    )
    assert summary.gaps.tolist() == [0, 1, 2]


def test_the_same_task_twice_does_not_narrow_a_summary():
    regrets = {
        (policy, task): regret
        for policy, regret in {"a": 0.1, "b": 0.11}.items()
        for task in ("easy", "hard")
    }
    summary, board = summary_of(regrets, methods={"ours": ["a", "b"]})
    once = board.loc[("ours", "easy"), ["normalized_regret_low", "normalized_regret_high"]]
    assert summary.loc["ours", ["all_low", "all_high"]].tolist() == pytest.approx(once.tolist())
