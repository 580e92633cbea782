import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

import safe_source_env as sse
from safe_source_agents.recipe import load_recipe, recipe_names
from safe_source_agents.training.learner import Learner
from safe_source_agents.training.run import train
from safe_source_env.evaluation.intervals import mean_interval

DEVICES = [("compiled", "cpu"), ("torch", "cpu:0")]


def progress(folder):
    return pd.read_csv(folder / "progress.csv").drop(columns="cpu_seconds")


def weights(policy):
    return np.concatenate([array.ravel() for layer in (*policy.layers, *policy.gates) for array in layer])


def interrupt_after(rounds):
    def watch(row):
        if row["round"] == rounds:
            raise KeyboardInterrupt

    return watch


def test_ppo_improves_on_its_untrained_self(tmp_path):
    recipe = load_recipe("ppo", agents=96, ppo_rounds=20, batch_size=512)
    scenario = sse.get_scenario("peaks", max_cycles=100)
    policies = Learner(recipe, None, scenario, 0).actor(), train(recipe, tmp_path, scenario)
    before, after = (sse.evaluate(policy, scenario, 40).episodes["normalized_regret"] for policy in policies)
    assert mean_interval(before - after).low > 0.25


def test_imitation_alone_learns_the_teachers_skill(tmp_path):
    recipe = load_recipe("learned", agents=96, watching_rounds=2, coached_rounds=4, ppo_rounds=0)
    policy = train(recipe, tmp_path, max_cycles=100)
    learner, teacher = (
        sse.evaluate(each, "peaks", 40, max_cycles=100).episodes for each in (policy, recipe.teacher)
    )
    assert learner["normalized_regret"].mean() < teacher["normalized_regret"].mean() + 0.08
    assert learner["violations"].sum() == 0


@pytest.mark.parametrize(("name", "memory"), [*((name, 0) for name in recipe_names()), ("imitate", 16)])
def test_an_interrupted_run_ends_as_an_unbroken_one(name, memory, tiny, tmp_path):
    recipe = tiny(name, memory=memory)
    whole = train(recipe, tmp_path / "whole", max_cycles=20)
    for rounds in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            train(recipe, tmp_path / "broken", max_cycles=20, watch=interrupt_after(rounds))
        assert len(progress(tmp_path / "broken")) == rounds
    (tmp_path / "broken" / "weights.npz").unlink()
    assert np.array_equal(weights(train(recipe, tmp_path / "broken", max_cycles=20)), weights(whole))
    pd.testing.assert_frame_equal(progress(tmp_path / "broken"), progress(tmp_path / "whole"))
    assert not np.array_equal(
        weights(train(recipe, tmp_path / "other", seed=1, max_cycles=20)), weights(whole)
    )


@pytest.mark.parametrize(("name", "violates"), [("ppo", True), ("masked-ppo", False)])
def test_violations_in_training_are_logged_and_the_mask_prevents_them(name, violates, tiny, tmp_path):
    train(tiny(name), tmp_path, "hazard", max_cycles=300)
    log = progress(tmp_path)
    assert (log["violations"].iloc[-1] > 0) == violates
    assert log["violations"].tolist() == (2 * log["cost"]).cumsum().tolist()


@pytest.mark.parametrize(("limit", "trend"), [(0.01, 1), (1e6, -1)])
def test_the_multiplier_rises_over_the_limit_and_falls_under_it(limit, trend, tiny, tmp_path):
    train(tiny("ppo-lagrangian", cost_limit=limit, agents=24), tmp_path, max_cycles=200)
    assert (trend * np.diff(progress(tmp_path)["multiplier"]) > 0).all()


@pytest.mark.parametrize("teacher", ["safesearch", "oracle", "random"])
def test_any_policy_can_teach_and_a_masked_learner_stays_safe(teacher, tiny, tmp_path):
    train(tiny("imitate", teacher=teacher, ppo_rounds=1), tmp_path, "hazard", max_cycles=60)
    assert progress(tmp_path)["phase"].tolist() == ["watching", "coached", "ppo"]
    assert progress(tmp_path)["violations"].iloc[-1] == 0


@pytest.mark.parametrize(
    ("scenario", "teacher"),
    [("radio", "safesearch"), ("radio", None), ("moving-ceiling", None), ("radiation", None)],
)
def test_radios_moving_fields_and_counters_train(scenario, teacher, tiny, tmp_path):
    recipe = tiny("imitate", central_critic=True, **{"teacher": teacher} if teacher else {})
    policy = train(recipe, tmp_path, scenario, max_cycles=30)
    assert progress(tmp_path)["normalized_regret"].between(0.05, 1).all()
    assert sse.evaluate(policy, scenario, 1, max_cycles=30, shield=True).episodes["interventions"][0] == 0


@pytest.mark.parametrize("scenario", ["radio", "moving-ceiling"])
def test_a_watched_teacher_scores_what_it_scores_alone(scenario, tiny):
    task = sse.get_scenario(scenario, max_cycles=45, reward="marginal")
    learner = Learner(tiny("imitate", teacher="safesearch", agents=3), None, task, 0)
    watched, level = learner.play_round(0), learner.rollouts.batch.truth().seed
    [alone] = sse.evaluate("safesearch", task, 1, split="train", levels=[level]).episodes["normalized_regret"]
    assert watched["normalized_regret"] == pytest.approx(alone)


def test_torchs_device_trains_the_same_network(tiny, tmp_path):
    recipe = tiny("masked-ppo", central_critic=True, ppo_rounds=1)
    ours, torchs = (train(recipe, tmp_path / name, max_cycles=20, device=device) for name, device in DEVICES)
    np.testing.assert_allclose(weights(ours), weights(torchs), atol=1e-4)


def test_a_memory_plays_as_it_was_trained(tiny):
    learner = Learner(tiny("masked-ppo", memory=16), None, sse.get_scenario("peaks", max_cycles=6), 0)
    learner.model.parameters *= 3
    learner.restore(learner.state())
    policy, played, engine = learner.actor(), learner.rollouts, learner.rollouts.batch.engine
    learner.play_round(0)
    seeds = [played.batch.truth(team).seed for team in range(2)]
    (seen, *_), units = engine.reset(seeds), np.zeros((6, 16), np.float32)
    for rows in played.rows:
        logits, actions = policy.logits(seen.reshape(6, -1), units), played.moves.actions[rows]
        logs = special.log_softmax(np.where(played.moves.masks[rows], logits, -np.inf), axis=1)
        np.testing.assert_allclose(logs[np.arange(6), actions], played.moves.log_chances[rows], atol=1e-5)
        seen, *_ = engine.advance(actions.reshape(2, 3))


def test_a_fixed_map_is_recorded_and_a_jumping_scenario_is_walked(tiny, tmp_path):
    policy = train(tiny("masked-ppo"), tmp_path, "paper", max_cycles=5)
    assert policy.trained_on == (sse.get_scenario("paper").describe()["field"]["sha256"],)
    card = json.loads((tmp_path / "policy.json").read_text())
    assert (card["scenario"], card["settings"]["moves"]) == ("paper-v0", "walk")


def test_other_runs_and_files_are_never_overwritten(tiny, tmp_path):
    train(tiny("ppo"), tmp_path / "run", max_cycles=5)
    before = (tmp_path / "run" / "weights.npz").read_bytes()
    with pytest.raises(ValueError, match="seed was 0, now 1"):
        train(tiny("ppo"), tmp_path / "run", seed=1, max_cycles=5)
    with pytest.raises(ValueError, match="new or empty folder"):
        train(tiny("ppo"), tmp_path, max_cycles=5)
    (tmp_path / "run" / "resume.npz").unlink()
    with pytest.raises(ValueError, match=r"no resume\.npz"):
        train(tiny("ppo"), tmp_path / "run", max_cycles=5)
    assert (tmp_path / "run" / "weights.npz").read_bytes() == before


def test_a_run_that_never_finished_a_round_gives_way(tiny, tmp_path):
    with pytest.raises(TypeError):
        train(tiny("imitate", teacher="math:sqrt"), tmp_path, max_cycles=5)
    train(tiny("imitate"), tmp_path, max_cycles=5)
    assert len(progress(tmp_path)) == 5


def test_tensorboard_gets_every_round_once(tiny, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    with pytest.raises(KeyboardInterrupt):
        train(tiny("ppo"), tmp_path, max_cycles=5, watch=interrupt_after(1))
    train(tiny("ppo"), tmp_path, max_cycles=5, tensorboard=True)
    logged = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("regret")
    assert [event.value for event in logged] == pytest.approx(progress(tmp_path)["regret"].tolist())
