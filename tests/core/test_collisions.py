import numpy as np
import pytest

import safe_source_env as sse
from boards import EAST, STAY, WEST, board, step

CORRIDOR = np.full((1, 8), 50.0)


@pytest.mark.parametrize(
    ("starts", "actions", "ends", "held"),
    [
        ([3, 1], [WEST, EAST], [2, 1], [0, 1]),
        ([1, 2], [EAST, STAY], [1, 2], [1, 0]),
        ([1, 2], [EAST, WEST], [1, 2], [1, 1]),
        ([1, 2, 3], [EAST, EAST, EAST], [2, 3, 4], [0, 0, 0]),
        ([1, 2, 3], [EAST, EAST, STAY], [1, 2, 3], [1, 1, 0]),
        ([6, 7], [EAST, EAST], [6, 7], [1, 0]),
    ],
    ids=["the lowest index", "the one that is there", "a swap", "a file", "a queue", "at the edge"],
)
@pytest.mark.parametrize("radio_range", [None, 0])
def test_who_has_its_way(starts, actions, ends, held, radio_range):
    env = board(CORRIDOR, [(0, col) for col in starts], collisions="block", radio_range=radio_range)
    _, infos = step(env, *actions)
    assert [env.view(agent=agent).positions[agent, 1] for agent in range(len(starts))] == ends
    assert [info["intervened"] for info in infos] == held


def test_one_that_is_held_on_an_expired_cell_is_stranded():
    frames = np.array([[[50, 9 - 2 * frame, 50]] for frame in range(6)], float)
    env = board(frames, [(0, 0), (0, 1)], collisions="block")
    while env.view().certified[1, 0, 1]:
        assert not step(env, STAY, STAY)[1][1]["stranded"]
    assert step(env, STAY, WEST)[1][1]["stranded"]
    assert not step(env, STAY, EAST)[1][1]["stranded"]


def test_drawn_starts_are_distinct_even_on_a_full_grid():
    batch = sse.batch_env(
        field=CORRIDOR, b=1, c=0, noise_variance=1, num_agents=8, collisions="block", num_envs=5
    )
    batch.reset(seed=0)
    for env in range(5):
        assert sorted(batch.view(env).positions[:, 1]) == list(range(8))


def test_a_team_that_cannot_fit_is_refused():
    with pytest.raises(ValueError, match="no two starts"):
        board(CORRIDOR, [(0, 1), (0, 1)], collisions="block")
    with pytest.raises(ValueError, match="only 8 cells"):
        sse.Scenario(field=CORRIDOR, b=1, c=0, noise_variance=1, num_agents=9, collisions="block")
