import copy
import functools
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

import safe_source_env as sse
from safe_source_agents import make_vec_env
from safe_source_env.support.extras import MissingExtraError


def started(scenario="peaks", teams=2, seed=3, **settings):
    venv = make_vec_env(scenario, teams, **settings)
    venv.seed(seed)
    return venv, venv.reset()


@pytest.mark.parametrize("scenario", ["hazard", "paper"])
def test_episodes_equal_the_batchs_and_kept_outputs_never_change(scenario):
    venv, first = started(scenario, max_cycles=7)
    batch = sse.batch_env(scenario, 2, max_cycles=7)
    assert np.array_equal(first.ravel(), batch.reset(seed=3)[0].ravel())
    moves = np.random.default_rng(0).integers(venv.action_space.n, size=(20, 2, 3))
    kept = [(*venv.step(actions.ravel()), venv.env_method("action_masks")) for actions in moves]
    for actions, (observations, rewards, dones, infos, masks) in zip(moves, kept, strict=True):
        expected, expected_rewards, _, truncated, info = batch.step(actions)
        assert np.array_equal(observations, expected.reshape(6, *venv.observation_space.shape))
        assert np.array_equal(rewards, expected_rewards.ravel().astype(np.float32))
        assert np.array_equal(dones, truncated.ravel())
        assert np.array_equal(masks, info["action_mask"].reshape(6, -1))
        assert set(infos[0]) - set(info) == (
            {"terminal_observation", "TimeLimit.truncated"} if dones[0] else set()
        )
        for key, values in info.items():
            assert np.array_equal(np.ravel([slot[key] for slot in infos]), values.ravel())


def test_the_last_step_keeps_its_cost_and_observation():
    venv, _ = started(field=np.array([[9.0, 0.0]]), b=1, c=5, noise_variance=1, max_cycles=1, num_agents=1)
    observations, _, dones, infos = venv.step(np.array([5, 4]))
    assert dones.all()
    assert [(info["cost"], info["episode_cost"]) for info in infos] == [(1, 1), (0, 0)]
    assert [info["cost"] for info in venv.reset_infos] == [0, 0]
    assert infos[0]["TimeLimit.truncated"]
    assert np.array_equal(infos[0]["terminal_observation"], venv.batch.final_observations[0, 0])
    assert not np.array_equal(infos[0]["terminal_observation"], observations[0])


def test_a_seed_serves_one_reset():
    venv, first = started()
    assert not np.array_equal(venv.reset(), first)
    levels = venv.seed(3)
    assert np.array_equal(venv.reset(), first)
    assert [truth.seed for truth in venv.env_method("truth")] == levels


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda venv: pickle.loads(pickle.dumps(venv))])
def test_a_copy_goes_on_as_the_original(clone):
    venv, _ = started(max_cycles=4)
    venv.step(np.arange(6))
    twin = clone(venv)
    for _ in range(6):
        assert np.array_equal(twin.action_masks(), venv.action_masks())
        assert np.array_equal(twin.step(np.arange(6))[0], venv.step(np.arange(6))[0])


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
@pytest.mark.parametrize("wrap", [lambda venv: venv, lambda venv: VecNormalize(VecMonitor(venv))])
def test_training_is_repeatable(algorithm, wrap):
    def weights(seed):
        venv = wrap(make_vec_env("peaks", 2, max_cycles=10))
        model = algorithm("MlpPolicy", venv, n_steps=16, batch_size=48, n_epochs=1, seed=seed).learn(192)
        return torch.nn.utils.parameters_to_vector(model.policy.parameters())

    first = weights(0)
    assert torch.equal(first, weights(0))
    assert not torch.equal(first, weights(1))


def test_attributes_and_bad_calls():
    venv = make_vec_env("peaks", 2)
    assert venv.has_attr("action_masks")
    assert not venv.has_attr("colour")
    with pytest.raises(sse.ResetNeededError):
        venv.env_method("action_masks")
    venv.reset()
    assert np.array_equal(venv.env_method("action_masks", indices=4), venv.action_masks()[[4]])
    venv.set_attr("max_cycles", 5)
    assert venv.get_attr("max_cycles", [0, 5]) == [5, 5]
    with pytest.raises(ValueError, match="for all of them"):
        venv.set_attr("max_cycles", 9, indices=0)
    with pytest.raises(ValueError, match=r"shape \(6,\)"):
        venv.step(np.zeros(2, int))
    with pytest.raises(ValueError, match="out of range"):
        venv.step(np.full(6, 9))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_subprocesses_work_after_threaded_stepping():
    batch = sse.batch_env("peaks", 4, threads=2)
    batch.reset(seed=0)
    batch.step(np.full((4, 3), 4))
    make = functools.partial(gymnasium.make, "safe_source/peaks-v0")
    venv = SubprocVecEnv([make, make], start_method="fork")
    venv.seed(5)
    venv.reset()
    observations, *_ = venv.step(np.full((2, 3), 4))
    venv.close()
    env = make()
    env.reset(seed=6)
    assert np.array_equal(observations[1], env.step([4, 4, 4])[0])


def test_importing_the_package_leaves_torch_alone():
    code = "import sys, safe_source_agents; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(MissingExtraError, match=r"\[train\]"):
        make_vec_env()
