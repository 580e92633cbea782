import importlib.util
import json
from pathlib import Path

import pandas as pd
import pytest

import safe_source_env as sse
from safe_source_baselines import SafeMaC, SafeSearch
from safe_source_env.task.catalog import scenario_names
from safe_source_env.task.seeds import episode_seeds

spec = importlib.util.spec_from_file_location("tune", Path(__file__).parents[2] / "benchmarks" / "tune.py")
tune = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tune)


def stored(name, folder=tune.TUNED):
    return json.loads((folder / f"{name}.json").read_bytes())["scenarios"]


def rules_of(scenario, **settings):
    env = sse.parallel_env(scenario, **settings)
    env.reset(seed=0)
    return env.unwrapped.view(agent=0).rules


def winner(*candidates):
    def play(settings, episodes):
        return pd.DataFrame(
            {"regret": settings["regret"], "violations": [k < settings["unsafe"] for k in episodes]}
        )

    settings = [{"regret": regret, "unsafe": unsafe} for regret, unsafe in candidates]
    return settings.index(tune.halve(settings, play, [(3, 20), (2, 40)], 0.05)[0])


def test_the_lowest_regret_within_the_budget_wins():
    assert winner((1, 5), (3, 0), (2, 1)) == 2


def test_the_safest_wins_if_none_keeps_the_budget():
    assert winner((1, 9), (3, 4), (2, 6)) == 1


def test_every_policy_has_the_same_budget():
    grids = [
        *tune.GRIDS.values(),
        *tune.MOVING_GRIDS.values(),
        *tune.POINT_GRIDS.values(),
        *tune.SPECIAL_GRIDS.values(),
    ]
    assert {len(grid) for grid in grids} == {tune.ROUNDS[0][0], tune.SWARM_ROUNDS[0][0]}


def test_the_command_plays_tuning_levels_and_keeps_other_entries(tmp_path, monkeypatch):
    levels, run_episodes = set(), tune.run_episodes

    def watched(policy, scenario, seeds):
        levels.update(seeds)
        return run_episodes(policy, scenario, seeds)

    monkeypatch.setattr(tune, "run_episodes", watched)
    monkeypatch.setattr(tune, "ROUNDS", [(3, 1), (2, 2)])
    for scenario in ("peaks", "paper"):
        tune.main(["safesearch"], [scenario], tmp_path)
    assert levels == set(episode_seeds(0, range(2), "tune"))
    searched = {
        name: entry["episodes_in_the_search"] for name, entry in stored("safesearch", tmp_path).items()
    }
    assert searched == {"peaks-v0": 3 + 2, "paper-v0": 2}


def test_given_parameters_override_tuned_ones():
    parameters = SafeSearch(rho=7).tuned_for("passes-v0").parameters(rules_of("passes"))
    assert parameters == stored("safesearch")["passes-v0"]["settings"] | {"rho": 7}


def test_a_given_rho_is_the_papers_timetable():
    assert SafeSearch(rho=2).tuned_for("radio-v0").parameters(rules_of("radio"))["bout"] == 1


def test_a_changed_task_takes_the_parameters_of_the_scenario_most_like_it():
    parameters = SafeSearch().tuned_for("passes-v0").parameters(rules_of("passes", moves="jump"))
    assert parameters == stored("safesearch")["peaks-jump-v0"]["settings"]


@pytest.mark.parametrize(
    ("scenario", "settings", "most_like"),
    [
        ("hazard", {"drift": 1}, "moving-peaks-v0"),
        ("peaks", {"drift": 1}, "moving-ceiling-v0"),
        ("tide", {"moves": "jump"}, "tide-v0"),
    ],
)
def test_a_drifting_task_takes_the_parameters_of_the_scenario_that_drifts_alike(
    scenario, settings, most_like
):
    parameters = SafeMaC().tuned_for(f"{scenario}-v0").parameters(rules_of(scenario, **settings))
    assert parameters == stored("safemac")[most_like]["settings"]


@pytest.mark.parametrize(
    ("name", "settings", "most_like"),
    [
        ("peaks", {"radio_range": 20}, "radio-v0"),
        ("peaks", {"radio_range": 20, "moves": "jump"}, "peaks-jump-v0"),
        ("moving-peaks", {"radio_range": 20}, "expedition-v0"),
        ("peaks", {"sensor_radius": 0, "slope": 30}, "radiation-v0"),
        ("radiation", {"radio_range": 20}, "radiation-v0"),
    ],
)
def test_an_unnamed_task_takes_the_parameters_for_its_radio_or_sensor(name, settings, most_like):
    assert SafeMaC().parameters(rules_of(name, **settings)) == stored("safemac")[most_like]["settings"]


def test_a_named_scenario_keeps_its_parameters_under_radio():
    parameters = SafeSearch().tuned_for("hazard-v0").parameters(rules_of("hazard", radio_range=8))
    assert parameters == stored("safesearch")["hazard-v0"]["settings"]


@pytest.mark.parametrize("name", tune.POLICIES)
def test_point_sensors_on_a_moving_field_take_the_parameters_of_both(name):
    parameters = tune.POLICIES[name]().parameters(rules_of("moving-ceiling", sensor_radius=0, slope=40))
    assert (
        parameters == stored(name)["moving-ceiling-v0"]["settings"] | stored(name)["radiation-v0"]["settings"]
    )


def test_safesearch_on_paper_is_as_printed():
    assert SafeSearch().tuned_for("paper-v0").parameters(rules_of("paper"))["rho"] == 2


@pytest.mark.parametrize("name", tune.POLICIES)
def test_every_scenario_has_settings_from_the_declared_grid(name):
    entries = stored(name)
    assert set(entries) == set(scenario_names())
    for scenario, entry in entries.items():
        assert entry["settings"] in tune.candidates_for(tune.POLICIES[name], scenario)
