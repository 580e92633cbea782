"""Release 0.1.0 wrote checkpoint/ in the first two rounds of `RECIPE`, and the logits in logits.npz."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import safe_source_env as sse
from safe_source_agents.checkpoint import load_policy, read_arrays
from safe_source_agents.recipe import load_recipe
from safe_source_agents.training.learner import Learner
from safe_source_agents.training.run import train

CHECKPOINT = Path(__file__).parent / "checkpoint"
RECIPE = load_recipe("ppo-lagrangian", agents=6, widths=[16], ppo_rounds=3)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CHECKPOINT, tmp_path / "run")


def edit_card(folder, edit):
    card = json.loads((folder / "policy.json").read_text())
    edit(card)
    (folder / "policy.json").write_text(json.dumps(card))


def assert_resumes(folder, recipe=RECIPE, scenario=None):
    new_rounds = []
    train(recipe, folder, scenario, max_cycles=20, watch=lambda row: new_rounds.append(row["round"]))
    assert new_rounds == [3]
    before, after = (pd.read_csv(each / "progress.csv") for each in (CHECKPOINT, folder))
    pd.testing.assert_frame_equal(after.loc[:1, before.columns], before)


def with_new_setting(settings, **chosen):
    """The same recipe or scenario in a release that has added `patience`, by default 3."""
    later = dataclasses.make_dataclass(
        "Later", [("patience", int, 3)], bases=(type(settings),), frozen=True, eq=False, kw_only=True
    )
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    return later(**values, **chosen)


def test_it_gives_the_logits_that_it_gave():
    released = read_arrays(CHECKPOINT / "logits.npz")
    logits = load_policy(CHECKPOINT).logits(released["observations"])
    np.testing.assert_allclose(logits, released["logits"], atol=1e-6)


def test_it_resumes(folder):
    assert_resumes(folder)


def test_it_resumes_with_its_own_actor_critic_and_optimiser():
    stored = read_arrays(CHECKPOINT / "resume.npz")
    learner = Learner(RECIPE, None, sse.get_scenario("hazard", max_cycles=20), 0)
    learner.restore(stored)
    del stored["history"]
    np.testing.assert_equal(learner.state(), stored)
    np.testing.assert_equal(learner.actor().layers, load_policy(CHECKPOINT).layers)


def test_it_resumes_after_recipes_gain_a_setting(folder):
    with pytest.raises(ValueError, match=r"recipe\.patience was 3, now 4"):
        assert_resumes(folder, with_new_setting(RECIPE, patience=4))
    assert_resumes(folder, with_new_setting(RECIPE))


def test_it_resumes_after_scenarios_gain_a_setting(folder):
    edit_card(folder, lambda card: card.update(scenario=None))  # a Scenario, unlike a name, has no id
    hazard = sse.get_scenario("hazard")
    with pytest.raises(ValueError, match=r"settings\.patience was 3, now 4"):
        assert_resumes(folder, scenario=with_new_setting(hazard, patience=4))
    assert_resumes(folder, scenario=with_new_setting(hazard))


def test_it_resumes_without_nested_settings_or_those_with_derived_defaults(folder):
    def forget(card):
        settings = card["settings"]
        del settings["scale"], settings["field"]["pass_width"], settings["hazard"]["field"]["gate_width"]

    edit_card(folder, forget)
    assert_resumes(folder)


def test_it_resumes_after_rounds_gain_a_score(folder, monkeypatch):
    play_round = Learner.play_round
    monkeypatch.setattr(Learner, "play_round", lambda *args: play_round(*args) | {"distance": 7.0})
    assert_resumes(folder)
    assert pd.read_csv(folder / "progress.csv")["distance"].dropna().tolist() == [7.0]
