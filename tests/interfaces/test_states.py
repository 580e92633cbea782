"""What a centralised critic sees."""

import gymnasium
import numpy as np
import pytest

import safe_source_env as sse
from boards import masked_random


def slow_state(view, truth):
    rules, (rows, cols) = view.rules, view.positions.T
    guard = truth.field if truth.hazard is None else truth.hazard
    best = np.maximum(truth.best_cells, 0)
    best_values = np.maximum(truth.field[*best.T] - rules.background, 0) * (truth.best_cells[:, 0] >= 0)
    columns = [
        *(view.positions / rules.shape).T,
        (truth.field[rows, cols] - rules.background) / (2 * rules.scale),
        (truth.b * guard[rows, cols] - truth.c) / abs(truth.b) / (rules.hazard_scale or rules.scale),
        *(best / rules.shape).T,
        best_values / (2 * rules.scale),
    ]
    shared = [view.step / rules.horizon, truth.best_value / rules.num_agents / (2 * rules.scale)]
    return np.clip(np.append(np.transpose(columns), shared), -1, 1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("peaks", {"num_agents": 9, "background": 5, "scale": 30}),  # spare agents, and values to clip
        ("seabed", {"num_agents": 1}),
        ("ceiling", {}),
        ("tide", {}),
    ],
)
def test_states_are_as_the_manual_says(name, settings):
    batch, rng = sse.batch_env(name, 3, **settings), np.random.default_rng(0)
    _, info = batch.reset(seed=0)
    for _ in range(12):
        expected = [slow_state(batch.view(env), batch.truth(env)) for env in range(3)]
        np.testing.assert_allclose(batch.states(), expected, atol=1e-6)
        np.testing.assert_array_equal(batch.states(), [batch.state(env) for env in range(3)])
        assert batch.state_space.contains(batch.states()[2])
        info = batch.step(masked_random(info["action_mask"], rng))[-1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: sse.batch_env("peaks", 2, max_cycles=2),
        lambda: gymnasium.make_vec("safe_source/peaks-v0", 2, autoreset_mode="SameStep", max_cycles=2),
    ],
)
def test_the_last_states_outlive_their_episodes(make):
    batch, env = make(), sse.parallel_env(max_cycles=2)
    with pytest.raises(sse.ResetNeededError):
        batch.states()
    batch.reset(seed=[3, 4])
    env.reset(seed=4)
    for _ in range(2):
        assert batch.final_states is None
        batch.step(np.full((2, 3), 5))
        env.step(dict.fromkeys(env.agents, 5))
    np.testing.assert_array_equal(batch.final_states[1], env.state())
    env.reset()
    np.testing.assert_array_equal(batch.states()[1], env.state())


@pytest.mark.parametrize("index", [-1, 2])
def test_a_state_outside_the_batch_is_refused(index):
    batch = sse.batch_env("peaks", 2)
    batch.reset(seed=0)
    with pytest.raises(ValueError, match="index must be from 0 to 1"):
        batch.state(index)
