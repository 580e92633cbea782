"""A batch of several scenarios."""

import copy
import pickle

import numpy as np
import pytest

import safe_source_env as sse
from boards import masked_random
from safe_source_agents import make_vec_env

NAMES = ["peaks", "seabed", "radio", "tide"]  # other grids, layers, links and worlds


def counts(batch):
    return np.bincount(batch.scenario_indices, minlength=len(batch.scenarios)).tolist()


def stay(batch):
    return batch.step(np.full((batch.num_envs, 3), 4))


@pytest.mark.parametrize(("threads", "settings"), [(1, {}), (3, {"levels": 50})])
def test_each_environment_plays_as_it_would_alone(threads, settings):
    settings, rng = settings | {"max_cycles": 12}, np.random.default_rng(0)
    mixture, seeds, options = (
        sse.batch_env(NAMES, 8, threads=threads, **settings),
        range(8),
        {"noise_seed": 1},
    )
    alone = [sse.batch_env(name, 2, **settings) for name in NAMES]
    outputs = mixture.reset(seeds, options)
    parts = [batch.reset(seeds[2 * index : 2 * index + 2], options) for index, batch in enumerate(alone)]
    for _ in range(30):
        for index, (batch, (*arrays, info)) in enumerate(zip(alone, parts, strict=True)):
            own = slice(2 * index, 2 * index + 2)
            np.testing.assert_equal([array[own] for array in outputs[:-1]], arrays)
            np.testing.assert_equal({key: array[own] for key, array in outputs[-1].items()}, info)
            np.testing.assert_equal(mixture.states()[own], batch.states())
        actions = masked_random(outputs[-1]["action_mask"], rng)
        outputs = mixture.step(actions)
        parts = [batch.step(own) for batch, own in zip(alone, actions.reshape(4, 2, 3), strict=True)]
    np.testing.assert_equal(mixture.final_observations[2:4], alone[1].final_observations)
    np.testing.assert_equal(mixture.final_states[2:4], alone[1].final_states)
    np.testing.assert_equal(mixture.state(7), alone[3].state(1))
    np.testing.assert_equal(mixture.truth(7).hazard, alone[3].truth(1).hazard)
    np.testing.assert_equal(mixture.view(5, 2).mean, alone[2].view(1, 2).mean)
    assert mixture.actions_for(mixture.view(3).positions + 1, 3).tolist() == [8, 8, 8]


def test_weights_apply_from_the_next_episodes():
    batch = sse.batch_env(["peaks", "hazard"], 20, weights=[1, 0], max_cycles=2)
    batch.reset(seed=0)
    for weights, expected in ([1, 3], [5, 15]), ({"hazard": 2}, [0, 20]), (np.array([0.9, 0.1]), [18, 2]):
        before, indices = counts(batch), batch.scenario_indices
        batch.set_weights(weights)
        stay(batch)
        assert counts(batch) == before
        stay(batch)
        assert counts(batch) == expected == np.round(20 * batch.weights).tolist()
        np.testing.assert_equal(batch.final_scenario_indices, indices)
        assert [batch.truth(env).hazard is not None for env in range(20)] == batch.scenario_indices.tolist()


def test_a_share_that_is_not_whole_is_met_on_average_and_no_level_comes_twice():
    batch, rare, levels = sse.batch_env(["peaks", "ceiling"], 2, weights=[9, 1], max_cycles=1), 0, set()
    batch.reset(seed=0)
    for _ in range(300):
        stay(batch)
        rare += counts(batch)[1]
        levels |= {batch.truth(0).seed, batch.truth(1).seed}
    assert 40 < rare < 80
    assert len(levels) == 600


@pytest.mark.parametrize("weights", [[1], [1, 1, 1], [0, 0], [-1, 2], [np.nan, 1], ["1", 1], 1, {"peeks": 1}])
def test_bad_weights_are_refused(weights):
    batch = sse.batch_env(["peaks", "ceiling"], 2)
    with pytest.raises((ValueError, TypeError), match=r"weight|did you mean 'peaks'"):
        batch.set_weights(weights)
    assert batch.weights.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("swarm", "num_agents"),
        ("paper", "action space"),
        (sse.Scenario(moves="glide"), "action space"),
        (sse.Scenario(observation="window"), "observation shape"),
        (sse.Scenario(max_cycles=5), "max_cycles"),
        (sse.Scenario(mask_in_observation=True), "mask_in_observation"),
    ],
)
def test_scenarios_must_be_alike(other, message):
    with pytest.raises(ValueError, match=f"one {message}"):
        sse.batch_env(["peaks", other], 4)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_bad_action_in_a_later_scenario_moves_nobody(threads):
    batch, actions = sse.batch_env(["peaks", "ceiling"], 4, threads=threads), np.full((4, 3), 4)
    with pytest.raises(sse.ResetNeededError):
        batch.step(actions)
    batch.reset(seed=0)
    for env in (0, 3):
        actions[:], actions[env, 1] = 4, 9
        with pytest.raises(ValueError, match=f"agent_1 in environment {env}"):
            batch.step(actions)
    assert [batch.view(env).step for env in range(4)] == [0] * 4


def test_a_held_view_never_changes_and_the_horizon_can_be_assigned():
    batch = sse.batch_env(["peaks", "ceiling"], 2, render_mode="ansi")
    batch.reset(seed=0)
    view, batch.max_cycles = batch.view(1), 2
    assert not stay(batch)[3].any()
    later = batch.view(1)
    assert batch.render(1).startswith("step 1")
    assert stay(batch)[3].all()
    assert (view.step, later.step) == (0, 1)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_mid_episode(clone):
    batch = sse.batch_env(["peaks", "hazard"], 3, max_cycles=3)
    batch.reset(seed=0)
    stay(batch)
    twin = clone(batch)
    np.testing.assert_equal(*([stay(each) for _ in range(12)] for each in (batch, twin)))


def test_stable_baselines():
    venv = make_vec_env(["peaks", "hazard"], 4, max_cycles=1)
    venv.reset()
    assert counts(venv.batch) == [2, 2]
    venv.set_weights([1, 0])
    venv.step(np.full(12, 4))
    assert counts(venv.batch) == [4, 0]
    venv.env_method("set_weights", [0, 1])
    venv.step(np.full(12, 4))
    assert all(truth.hazard is not None for truth in venv.env_method("truth"))
