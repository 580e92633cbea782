"""Every checker that the libraries ship, on every registered id."""

import types
import warnings

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checkers
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import safe_source_env as sse
from boards import SCENARIO_IDS

pytestmark = pytest.mark.filterwarnings("error")
CASES = [
    *((name, {}) for name in SCENARIO_IDS),
    ("peaks-v0", {"mask_in_observation": True}),
    ("paper-v0", {"mask_in_observation": True}),
    ("peaks-v0", {"levels": 5}),
    ("peaks-v0", {"moves": "glide"}),
    ("peaks-v0", {"moves": "glide", "mask_in_observation": True}),
]
every_id = pytest.mark.parametrize(
    ("env_id", "settings"),
    [pytest.param(f"safe_source/{name}", given, id="-".join([name, *given])) for name, given in CASES],
)


def makers(env_id, **settings):
    return [
        lambda kind=kind, **more: pettingzoo.make(kind, env_id, **settings | more)
        for kind in ("aec", "parallel")
    ]


@every_id
def test_pettingzoo_parallel(env_id, settings):
    aec, parallel = makers(env_id, max_cycles=20, **settings)
    checkers.parallel_api_test(parallel(), num_cycles=30)
    checkers.parallel_seed_test(parallel, num_cycles=30)
    checkers.state_test(aec(), parallel(), num_cycles=30)


@every_id
def test_pettingzoo_aec(env_id, settings):
    aec, parallel = makers(env_id, max_cycles=20, **settings)
    checkers.api_test(aec(), num_cycles=30)
    checkers.seed_test(aec, num_cycles=30)
    checkers.max_cycles_test(types.SimpleNamespace(env=aec, parallel_env=parallel))
    if "mask_in_observation" not in settings:  # this checker asks a dict for its shape, in any environment
        checkers.bombardment_test(aec(), cycles=200)


@every_id
def test_pettingzoo_rendering(env_id, settings):
    checkers.render_test(makers(env_id, **settings)[0])


@every_id
def test_gymnasium(env_id, settings):
    check_env(gymnasium.make(f"safe_source_env:{env_id}", **settings).unwrapped)


@every_id
def test_stable_baselines(env_id, settings):
    env = gymnasium.make(env_id, **settings).unwrapped
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "It seems that your observation.*is an image")  # maps are floats
        check_for_sb3(env)


def test_a_users_scenario_joins_both_registries():
    scenario = sse.Scenario(num_agents=2)
    assert (
        sse.register_scenario("pair", scenario)
        == sse.register_scenario("pair-v0", scenario)
        == "safe_source/pair-v0"
    )
    for kind in ("aec", "parallel"):
        assert len(pettingzoo.make(kind, "safe_source/pair-v0").possible_agents) == 2
    assert gymnasium.make_vec("safe_source/pair-v0", 4).action_space.shape == (4, 2)
    sse.register_scenario("pair-v1", scenario.replace(max_cycles=7))
    assert sse.parallel_env("pair").max_cycles == 7
    with pytest.raises(ValueError, match="new version"):
        sse.register_scenario("peaks", scenario)


def test_a_spec_survives_json():
    env = gymnasium.make("safe_source/peaks-v0", b={"uniform": [3, 4]}, field={"shape": [40, 60], "count": 3})
    again = gymnasium.make(type(env.spec).from_json(env.spec.to_json()))
    assert again.unwrapped.scenario == env.unwrapped.scenario
