import subprocess
import sys

import pandas as pd
import pytest

import safe_source_env as sse
from safe_source_agents import trained
from safe_source_agents.checkpoint import read_card
from safe_source_agents.recipe import load_recipe, recipe_names
from safe_source_agents.training.run import train
from safe_source_env.support.later_settings import with_later_settings


@pytest.mark.parametrize("name", recipe_names())
def test_each_recipe_ships_the_finished_run_of_its_present_settings(name):
    folder, recipe = trained.CHECKPOINTS / name, load_recipe(name)
    card = read_card(folder)
    assert (with_later_settings(card["recipe"], recipe), card["seed"]) == (recipe.describe(), 0)
    scenario = sse.get_scenario(recipe.scenario, observation="local", reward=recipe.reward)
    assert with_later_settings(card["settings"], scenario) == scenario.describe()
    assert len(pd.read_csv(folder / "progress.csv")) == recipe.rounds
    assert sum(file.stat().st_size for file in folder.iterdir()) < 10**6
    assert sse.load_policy(name).masked == recipe.masked


def test_learned_has_well_under_safesearchs_regret():
    learned, safesearch = (
        sse.evaluate(name, "peaks", 40, split="tune").episodes for name in ("learned", "safesearch")
    )
    assert learned["regret"].mean() < 0.8 * safesearch["regret"].mean()
    assert (learned["violations"] > 0).mean() <= 0.05


@pytest.mark.parametrize("scenario", ["peaks", "faint-hazard", "moving-ceiling", "radio"])
def test_mappo_runs_the_network_that_was_trained_on_the_scenario(scenario):
    folder = trained.CHECKPOINTS / "mappo" / ("" if scenario == "peaks" else f"{scenario}-v0")
    card = read_card(folder)
    assert (card["scenario"], card["seed"]) == (f"{scenario}-v0", 0)
    recipe = load_recipe("mappo")
    assert with_later_settings(card["recipe"], recipe) == recipe.describe()
    shipped, own = (
        sse.evaluate(policy, scenario, 2, split="tune", max_cycles=60).episodes["regret"]
        for policy in (trained.mappo, str(folder))
    )
    assert shipped.equals(own)


def test_mappo_has_well_under_safesearchs_regret():
    mappo, safesearch = (
        sse.evaluate(policy, "faint-hazard", 12, split="tune").episodes
        for policy in (trained.mappo, "safesearch")
    )
    assert mappo["regret"].mean() < 0.8 * safesearch["regret"].mean()


def test_the_multiplier_cuts_violations_severalfold():
    free, priced = (
        sse.evaluate(name, "hazard", 40, split="tune").episodes for name in ("ppo", "ppo-lagrangian")
    )
    assert 4 * priced["violations"].sum() < free["violations"].sum()
    assert priced["normalized_regret"].mean() < 0.5


@pytest.mark.parametrize("scenario", sse.scenario_names())
def test_learned_keeps_to_certified_cells_everywhere(scenario):
    only_the_shield = {"shield": True, "collisions": "allow"}  # a collision is an intervention too
    run = sse.evaluate("learned", scenario, 2, split="tune", max_cycles=60, **only_the_shield).episodes
    assert run["interventions"].sum() == 0


def test_jumping_changes_nothing():
    settings = {"split": "tune", "max_cycles": 80, "starts": [(8, 24), (26, 33), (36, 10)]}
    walking, jumping = (
        sse.evaluate("learned", "paper", 2, moves=moves, **settings) for moves in ("walk", "jump")
    )
    assert walking.episodes["regret"].tolist() == jumping.episodes["regret"].tolist()


def test_policies_and_training_need_no_torch(tiny, tmp_path):
    train(tiny("masked-ppo", memory=16), tmp_path / "memory", max_cycles=5)
    code = (
        "import sys, safe_source_env, safe_source_agents.command\n"
        "safe_source_env.evaluate('learned', episodes=1, max_cycles=5)\n"
        "safe_source_env.evaluate('memory', 'radio', episodes=1, max_cycles=5)\n"
        "safe_source_agents.command.train('ppo', settings=['max_cycles=5'], changes=['agents=6'])\n"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(trained, "genius")
