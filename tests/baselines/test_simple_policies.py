import numpy as np
import pytest

import safe_source_env as sse
from boards import board
from safe_source_baselines import Climber, Oracle, RandomMoves


def choices(policy, env, count=1):
    policy.reset(env.view(), np.random.default_rng(0))
    return {tuple(policy.act(env.view())[0].tolist()) for _ in range(count)}


@pytest.mark.parametrize("moves", ["walk", "jump"])
def test_the_climber_takes_the_highest_certified_neighbour(moves):
    env = board([[40, 30, 20, 90, 45]], [(0, 2)], b=-1, c=-50, sensor_radius=2, moves=moves)
    assert choices(Climber(), env) == {(0, 1)}


@pytest.mark.parametrize(("moves", "count"), [("walk", 9), ("jump", 20)])
def test_random_moves_take_every_action(moves, count):
    env = board(np.pad([[5.0]], [(1, 2), (2, 2)]), [(1, 2)], moves=moves)
    assert len(choices(RandomMoves(), env, 300)) == count


def test_the_oracle_takes_the_shortest_safe_way():
    scenario = board([[10, 0, 90], [10, 0, 10], [10, 10, 10]], [(0, 0)], max_cycles=10).scenario
    row = sse.evaluate("oracle", scenario, 1, split="tune").episodes.iloc[0]
    assert (row.regret, row.violations) == (3 * 80, 0)


def test_the_oracle_never_uses_the_truth_of_an_earlier_level():
    env, oracle = board([[10, 20]], [(0, 0)]), Oracle()
    oracle.reveal(env.truth())
    assert choices(oracle, env) == {(0, 1)}
    with pytest.raises(RuntimeError, match="reveal"):
        choices(oracle, env)


def test_the_oracle_refuses_the_truth_of_another_grid():
    oracle = Oracle()
    oracle.reveal(board([[10, 20]], [(0, 0)]).truth())
    with pytest.raises(RuntimeError, match="same environment"):
        choices(oracle, board(np.full((9, 9), 50.0), [(8, 8)]))
