"""A policy gets the observation and the moves that it needs, unless that would change the task."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO, SAC

import safe_source_env as sse
from safe_source_agents import make_vec_env
from safe_source_env.cli import main
from safe_source_env.support.checks import NotApplicableError

STAY, MASKS, GLIDE = 4, {"mask_in_observation": True}, {"moves": "glide"}


def scores(policy, scenario="peaks", **settings):
    return sse.evaluate(policy, scenario, 3, split="tune", max_cycles=25, **settings).episodes


def make_team_env(**settings):
    return gymnasium.make("safe_source/peaks-v0", **settings)


class Still:
    """Notes the last observations that it was given."""

    def __init__(self, needs):
        self.needs = needs

    def __call__(self, observations, masks):
        self.seen = observations
        return np.full(len(masks), STAY)


class Spaces:
    def __init__(self, observation_shape, action_space):
        self.observation_space, self.action_space = spaces.Box(-1, 1, observation_shape), action_space

    def predict(self, observations):
        return np.full(len(observations), STAY)


@pytest.mark.parametrize(("observation", "shape"), [("window", (82,)), ("map", (6, 50, 50))])
def test_a_declared_observation_comes_on_the_same_levels(observation, shape):
    policy = Still({"observation": observation})
    assert scores(policy).equals(scores(Still({})))
    assert policy.seen.shape == (9, *shape)


@pytest.mark.parametrize(("needs", "settings"), [(MASKS, {}), ({}, MASKS)])
def test_masks_come_in_the_observation_when_declared_or_set(needs, settings):
    scores(policy := Still(needs), **settings)
    assert {name: part.shape for name, part in policy.seen.items()} == {
        "observation": (9, 154),
        "action_mask": (9, 9),
    }


@pytest.mark.parametrize("settings", [{"observation": "window"}, {"observation": "map"}, GLIDE])
@pytest.mark.parametrize("make", [make_vec_env, make_team_env])
def test_a_models_spaces_say_what_it_needs(make, settings):
    model = PPO("MlpPolicy", make(**settings), n_steps=64, policy_kwargs={"net_arch": [4]}, seed=0)
    assert scores(model).equals(scores(model, **settings))


@pytest.mark.parametrize("make", [make_vec_env, make_team_env])
def test_a_model_gets_masks_in_the_observation_only_if_it_was_trained_so(make):
    with_masks = MaskablePPO("MultiInputPolicy", make(**MASKS), seed=0)
    for model in with_masks, MaskablePPO("MlpPolicy", make(), seed=0):
        assert scores(model).equals(scores(model, **MASKS))


@pytest.mark.parametrize(
    ("policy", "scenario", "cause"),
    [
        (Still({"moves": "jump"}), "peaks", "needs moves='jump', and this task has moves='walk'"),
        (Still({"moves": "walk"}), "peaks-jump", "needs moves='walk', and this task has moves='jump'"),
        (Spaces((6, 50, 50), spaces.Discrete(2500)), "peaks", "needs moves='jump'"),
        (Spaces((154,), spaces.Discrete(9)), "peaks-jump", "needs moves='walk'"),
        (Spaces((154,), spaces.Discrete(5)), "peaks", "neither walk, glide nor jump"),
        (Spaces((156,), spaces.Box(-1, 1, (3,))), "peaks", "neither walk, glide nor jump"),
        (Spaces((156,), spaces.Box(-1, 1, (2,))), "peaks-jump", "needs moves='glide'"),
        (Spaces((6, 20, 20), spaces.Discrete(9)), "peaks", r"\(6, 20, 20\), and here .* \(6, 50, 50\)"),
        (Spaces((616,), spaces.Discrete(9)), "peaks", r"shape \(616,\)"),
        (Spaces((308,), spaces.MultiDiscrete([9, 9])), "peaks", "team of 2 agents, and this task has 3"),
    ],
)
def test_another_task_is_refused(policy, scenario, cause):
    with pytest.raises(NotApplicableError, match=cause):
        scores(policy, scenario)


def test_walking_and_gliding_replace_each_other_on_the_same_levels():
    def glider(observations, masks):
        return np.tile([0.0, 1.0], (len(masks), 1))

    def walker(observations, masks):
        return np.full(len(masks), STAY + 1)

    glider.needs, walker.needs = GLIDE, {"moves": "walk"}
    assert scores(glider).equals(scores(walker))
    assert scores(walker, **GLIDE).equals(scores(walker))


def test_a_shipped_network_glides_as_it_walks():
    assert scores("learned", **GLIDE).equals(scores("learned"))


def test_a_gliding_model_scores_as_in_its_owners_loop():
    model = SAC("MlpPolicy", make_vec_env(**GLIDE), buffer_size=10, seed=0)
    model.policy.actor.mu.weight.data *= 30  # so that it leaves its cell
    episodes, batch = scores(model), sse.batch_env("peaks", 3, max_cycles=25, **GLIDE)
    observations, _ = batch.reset(seed=episodes.seed.tolist())
    for _ in range(25):
        velocities, _ = model.predict(observations.reshape(9, -1), deterministic=True)
        observations, *_, info = batch.step(velocities.reshape(3, 3, 2))
    assert episodes.regret.tolist() == info["episode_regret"][:, 0].tolist()
    assert not episodes.equals(scores(Still({})))


def test_under_radio_a_model_may_drive_one_agent_but_no_team():
    radio = {"radio_range": 8}
    assert scores(Spaces((154,), spaces.Discrete(9)), **radio).equals(scores(Still({}), **radio))
    with pytest.raises(NotApplicableError, match="drives the whole team"):
        scores(Spaces((462,), spaces.MultiDiscrete([9] * 3)), **radio)


def test_the_command_says_why_a_policy_is_not_applicable(tmp_path, capsys):
    PPO("MlpPolicy", make_vec_env()).save(tmp_path / "walker.zip")
    with pytest.raises(SystemExit, match="1"):
        main(["run", "--policy", str(tmp_path / "walker.zip"), "--scenario", "peaks-jump"])
    assert "is not applicable to peaks-jump-v0: it needs moves='walk'" in capsys.readouterr().err


def test_a_declaration_overrides_the_spaces():
    stacking = Spaces((616,), spaces.Discrete(9))
    stacking.needs = {"observation": "local"}
    assert scores(stacking).equals(scores(Still({})))


@pytest.mark.parametrize(
    ("needs", "error", "cause"),
    [
        ("map", TypeError, "must be a dict"),
        ({"shield": True}, ValueError, "unknown need 'shield'"),
        ({"observation": "maps"}, ValueError, "did you mean 'map'"),
        ({"mask_in_observation": "yes"}, TypeError, "True or False"),
    ],
)
def test_bad_needs_are_refused(needs, error, cause):
    with pytest.raises(error, match=cause):
        scores(Still(needs))


def test_a_mission_never_gives_a_policy_another_observation():
    rules = sse.Rules(shape=(5, 5), num_agents=1, b=1, c=0, radii=1, variances=1, scale=10)
    with pytest.raises(NotApplicableError, match="needs observation='map', and these rules have 'local'"):
        sse.Mission(rules, Still({"observation": "map"})).step([(2, 2)], [None])
