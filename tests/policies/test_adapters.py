"""An outside model is scored as it would play in its owner's loop."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import safe_source_env as sse
from safe_source_agents import make_vec_env
from safe_source_agents.training.teacher import Teacher
from safe_source_env.policies.protocol import prepare

STEPS, EAST, STAY = 25, 5, 4


def scores(policy, episodes=2):
    return sse.evaluate(policy, "peaks", episodes, split="tune", max_cycles=STEPS).episodes


def regrets_in_own_loop(model, levels, normalize=lambda observations: observations):
    batch, state = sse.batch_env("peaks", len(levels), max_cycles=STEPS), None
    observations, _ = batch.reset(seed=levels.tolist())
    for _ in range(STEPS):
        rows = normalize(observations.reshape(3 * len(levels), -1))
        actions, state = model.predict(rows, state=state, deterministic=True)
        observations, *_, info = batch.step(actions.reshape(-1, 3))
    return info["episode_regret"][:, 0].tolist()


class Forwarding:
    def __init__(self, model):
        self.model = model

    def predict(self, obs, **kwargs):
        return self.model.predict(obs, **kwargs)


class OneStepEast:
    """Moves at the start of an episode, and then remembers that it has."""

    def predict(self, observation, state=None, episode_start=None):
        assert episode_start.tolist() == [state is None] * len(observation)
        return np.full(len(observation), EAST if state is None else STAY), "moved"


class OneStepEastFunction:
    def reset(self):
        self.moves = iter([EAST])

    def __call__(self, observations, masks):
        return np.full(len(masks), next(self.moves, STAY))


class OneStepEastModel(OneStepEastFunction):
    """Keeps its memory itself, and returns the actions alone."""

    def predict(self, observations):
        return self(observations, observations)


class OneStepEastByView:
    def reset(self, view, rng):
        self.cells = np.minimum(view.positions + np.array([0, 1]), 49)

    def act(self, view):
        return self.cells


def test_a_recurrent_model_keeps_its_memory():
    model = RecurrentPPO("MlpLstmPolicy", make_vec_env(), policy_kwargs={"lstm_hidden_size": 16}, seed=0)
    torch.nn.init.normal_(model.policy.lstm_actor.weight_hh_l0, std=2)  # so that memory decides its moves
    episodes = scores(model)
    assert episodes.regret.tolist() == regrets_in_own_loop(model, episodes.seed)


@pytest.mark.parametrize("policy", [OneStepEast, OneStepEastFunction, OneStepEastModel])
def test_memory_is_cleared_for_each_batch_of_episodes(policy):
    assert scores(policy, 260).regret.tolist() == scores(OneStepEastByView, 260).regret.tolist()


def test_reset_gets_the_keywords_that_it_names():
    class Dice:
        def reset(self, num_agents, rng):
            self.rng, self.num_agents = rng, num_agents

        def __call__(self, observations, masks):
            return self.rng.integers(9, size=len(masks))

    dice = Dice()
    assert scores(dice).equals(scores(dice))
    assert dice.num_agents == 3


def test_a_teachers_memory_is_cleared_for_each_round():
    batch = sse.batch_env("peaks")
    teacher = Teacher(prepare(OneStepEast, None, 3), batch)
    for _ in range(2):
        observations, info = batch.reset(seed=0)
        teacher.reset()
        assert [teacher.advise(observations[0], info["action_mask"][0])[0] for _ in range(2)] == [EAST, STAY]


def test_a_mission_keeps_a_models_memory_and_the_next_starts_afresh():
    rules = sse.Rules(shape=(5, 5), num_agents=1, b=1, c=0, radii=1, variances=1, scale=10)
    model = OneStepEast()
    for _ in range(2):
        mission = sse.Mission(rules, model, shield=False)
        assert mission.step([(2, 2)], [None]).tolist() == [[2, 3]]
        assert mission.step([(2, 3)], [None]).tolist() == [[2, 3]]


@pytest.fixture(scope="module")
def normalized():
    venv = VecNormalize(make_vec_env("peaks", 4, max_cycles=10))
    return PPO("MlpPolicy", venv, n_steps=8, batch_size=96, n_epochs=1, seed=0).learn(96), venv


def test_a_model_sees_observations_as_its_vec_normalize_gave_them(normalized):
    model, venv = normalized
    count, episodes = venv.obs_rms.count, scores(model)
    assert episodes.regret.tolist() == regrets_in_own_loop(model, episodes.seed, venv.normalize_obs)
    assert venv.obs_rms.count == count


def test_a_saved_model_needs_its_statistics(normalized, tmp_path):
    model, venv = normalized
    model.save(tmp_path / "model.zip")
    venv.save(tmp_path / "statistics.pkl")
    with pytest.raises(ValueError, match=r"load it with env=VecNormalize\.load"):
        scores(PPO.load(tmp_path / "model.zip"))
    statistics = VecNormalize.load(tmp_path / "statistics.pkl", make_vec_env())
    assert scores(PPO.load(tmp_path / "model.zip", env=statistics)).equals(scores(model))


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
def test_a_wrapper_with_kwargs_scores_as_the_bare_model(algorithm):
    model = algorithm("MlpPolicy", make_vec_env(), seed=0)
    assert scores(Forwarding(model), 8).equals(scores(model, 8))


def test_a_models_own_type_error_is_raised():
    with pytest.raises(TypeError, match="has no len"):
        scores(Forwarding(type("Broken", (), {"predict": lambda self, obs, **kwargs: len(3)})()))


def test_the_observation_may_be_called_state():
    class Still:
        def predict(self, state):
            return np.full(len(state), STAY), None

    assert scores(Still).equals(scores(lambda observations, masks: np.full(len(masks), STAY)))
