"""A file that Stable-Baselines3 saved is a policy, and plays as the model that was saved."""

import copy
import json
import pickle
import shutil
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

import safe_source_env as sse
from safe_source_agents import make_vec_env
from safe_source_agents.trained import CHECKPOINTS
from safe_source_env.evaluation.report import Comparison
from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.sweep import read_sweep
from safe_source_env.policies.lookup import fingerprint

RULES = sse.Rules(shape=(5, 5), num_agents=1, b=1, c=0, radii=1, variances=1, scale=10)


def scores(policy, **settings):
    return sse.evaluate(policy, "peaks", 3, split="tune", max_cycles=25, **settings).episodes


@pytest.fixture(scope="module")
def normalized():
    venv = VecNormalize(make_vec_env("peaks", 4, max_cycles=10))
    return PPO("MlpPolicy", venv, n_steps=8, batch_size=96, n_epochs=1, seed=0).learn(96), venv


@pytest.fixture
def files(normalized, tmp_path):
    model, venv = normalized
    model.save(tmp_path / "model.zip")
    venv.save(tmp_path / "model_vecnormalize.pkl")
    return tmp_path / "model.zip", tmp_path / "model_vecnormalize.pkl"


@pytest.mark.parametrize(
    "make",
    [
        lambda: PPO("MlpPolicy", make_vec_env(), policy_kwargs={"net_arch": [16]}, seed=0),
        lambda: PPO("MlpPolicy", gymnasium.make("safe_source/peaks-v0"), seed=0),
        lambda: MaskablePPO("MlpPolicy", make_vec_env(), seed=0),
        lambda: RecurrentPPO("MlpLstmPolicy", make_vec_env(), policy_kwargs={"lstm_hidden_size": 8}, seed=0),
        lambda: DQN("MlpPolicy", make_vec_env(), buffer_size=10, seed=0),
        lambda: QRDQN("MlpPolicy", make_vec_env(), buffer_size=10, seed=0),
        lambda: SAC("MlpPolicy", make_vec_env(moves="glide"), buffer_size=10, seed=0),
        lambda: TD3(
            "MlpPolicy", gymnasium.make("safe_source/peaks-v0", moves="glide"), buffer_size=10, seed=0
        ),
        lambda: PPO("MlpPolicy", make_vec_env(moves="glide"), use_sde=True, seed=0),
        lambda: ARS("MlpPolicy", make_vec_env(), zero_policy=False, seed=0),
    ],
)
def test_a_file_scores_as_its_model(make, tmp_path):
    model = make()
    model.save(tmp_path / "model.zip")
    assert scores(tmp_path / "model.zip").equals(scores(model))


@pytest.mark.parametrize("name", ["model_vecnormalize.pkl", "model/vecnormalize.pkl"])
def test_statistics_that_are_named_after_the_model_are_found(normalized, files, name):
    (files[0].parent / "model").mkdir()
    files[1].rename(files[0].parent / name)
    assert scores(files[0]).equals(scores(normalized[0]))


def test_a_checkpoint_callbacks_statistics_are_found(tmp_path):
    model = PPO("MlpPolicy", VecNormalize(make_vec_env("peaks", 4)), n_steps=8, batch_size=96, seed=0)
    model.learn(96, CheckpointCallback(8, str(tmp_path), save_vecnormalize=True))
    statistics = VecNormalize.load(tmp_path / "rl_model_vecnormalize_96_steps.pkl", make_vec_env())
    expected = scores(PPO.load(path := tmp_path / "rl_model_96_steps.zip", env=statistics))
    assert scores(path).equals(expected)


def test_statistics_apply_to_an_observation_with_masks(tmp_path):
    venv = VecNormalize(make_vec_env("peaks", 4, mask_in_observation=True), norm_obs_keys=["observation"])
    model = MaskablePPO("MultiInputPolicy", venv, n_steps=8, batch_size=96, n_epochs=1, seed=0).learn(96)
    model.save(path := tmp_path / "model.zip")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        scores(path)
    venv.save(tmp_path / "model_vecnormalize.pkl")
    assert scores(path).equals(scores(model))


def test_other_statistics_must_be_named(normalized, files):
    folder = files[1].rename(files[1].with_name("vecnormalize.pkl")).parent
    with pytest.raises(ValueError, match=r"trained under VecNormalize.*model_vecnormalize\.pkl"):
        sse.load_policy("model.zip", folder)
    policy = sse.load_policy('model.zip(vecnormalize="vecnormalize.pkl")', folder)
    assert scores(policy).equals(scores(normalized[0]))


def test_drawn_moves_repeat_and_leave_the_global_generators_alone(files):
    name, state = f"{files[0]}(deterministic=false)", np.random.get_state()[1].copy()  # noqa: NPY002
    policy, before = sse.load_policy(name), torch.get_rng_state()
    drawn = scores(policy)
    assert torch.equal(torch.get_rng_state(), before)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert drawn.equals(scores(name))
    assert not drawn.equals(scores(files[0]))


@pytest.mark.parametrize("named", [False, True])
def test_the_fingerprint_covers_the_model_and_its_statistics_alone(files, named):
    model, statistics = files
    if named:
        statistics = statistics.rename(statistics.with_name("other.pkl"))
    name, seen = 'model.zip(vecnormalize="other.pkl")' if named else "model.zip", []
    for changed in model.with_name("notes.json"), model.with_name("sibling.zip"), model, statistics:
        changed.write_text("new")
        seen.append(fingerprint(name, model.parent))
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("model", r"in full, as model\.zip"),
        ("model.zip(determinstic=false)", "did you mean 'deterministic'"),
        ("model.zip(deterministic=3)", "must be True or False"),
        ("model.zip(vecnormalize=other.pkl)", "quote paths"),
        ('model.zip(vecnormalize="absent.pkl")', "must name the file"),
        ('model.zip(vecnormalize="half.pkl")', "is damaged"),
        ('model.zip(vecnormalize="list.pkl")', "not saved by VecNormalize"),
        ('model.zip(vecnormalize="window.pkl")', r"statistics of .*\(82,\)"),
        ("half.zip", "is damaged"),
        ("photos.zip", "not saved by Stable-Baselines3"),
    ],
)
def test_bad_files_and_parameters_are_refused(files, name, cause):
    folder = files[0].parent
    for file in files:
        file.with_stem("half").write_bytes(file.read_bytes()[:500])
    (folder / "list.pkl").write_bytes(pickle.dumps([1]))
    VecNormalize(make_vec_env(observation="window")).save(folder / "window.pkl")
    with zipfile.ZipFile(folder / "photos.zip", "w") as archive:
        archive.writestr("photo.jpg", "")
    with pytest.raises(ValueError, match=cause):
        sse.load_policy(name, folder)


def test_a_mission_with_a_saved_model_can_be_copied(files):
    mission = sse.Mission(RULES, str(files[0]), shield=False)
    mission.step([(2, 2)], [None])
    twin = copy.deepcopy(pickle.loads(pickle.dumps(mission)))
    assert twin.step([(2, 2)], [None]).tolist() == mission.step([(2, 2)], [None]).tolist()


def test_a_mission_file_and_a_checkpoint_unpickle_nothing(files, monkeypatch):
    folder = files[0].parent
    mission = sse.Mission(RULES, str(files[0]))
    mission.step([(2, 2)], [None])
    mission.save(folder / "mission.npz")
    shutil.copytree(CHECKPOINTS / "ppo", folder, dirs_exist_ok=True)
    monkeypatch.setattr("safe_source_env.policies.lookup.SavedModel", pytest.fail)
    with pytest.raises(ValueError, match="not registered"):
        sse.Mission.load(folder / "mission.npz")
    assert len(sse.load_policy(str(folder)).layers) == 3


def test_a_convolutional_model_runs_in_the_same_sweep_as_the_rest(files, monkeypatch):
    class Convolution(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 50)
            self.layer = torch.nn.Conv2d(6, 2, 10, stride=10)

        def forward(self, maps):
            return self.layer(maps).flatten(1)

    folder, shape = files[0].parent, {"features_extractor_class": Convolution, "normalize_images": False}
    model = PPO("CnnPolicy", make_vec_env(observation="map"), n_steps=64, policy_kwargs=shape, seed=0)
    model.save(folder / "maps.zip")
    policies = json.dumps(["maps.zip", "model.zip"])
    (folder / "sweep.toml").write_text(
        f'policies = {policies}\nepisodes = 3\nsplit = "tune"\nset.max_cycles = 25'
    )
    rows = run_sweep(read_sweep(folder / "sweep.toml"), folder / "results", workers=1).rows()
    for name, expected in {
        "maps.zip": scores(model, observation="map"),
        "model.zip": scores(files[0]),
    }.items():
        ours = rows[rows.policy == name]
        assert (ours.seed.tolist(), ours.regret.tolist()) == (
            expected.seed.tolist(),
            expected.regret.tolist(),
        )

    monkeypatch.setattr("safe_source_env.policies.lookup.SavedModel", pytest.fail)
    assert Comparison(folder / "results").manifest.policies == ["maps.zip", "model.zip"]  # and loads neither
