"""A setting that is changed after the environment is made takes effect or is refused."""

import dataclasses
import functools

import gymnasium
import numpy as np
import pytest

import safe_source_env as sse
from safe_source_agents import make_vec_env

ID = "safe_source/peaks-v0"
FIXED = [field.name for field in dataclasses.fields(sse.Scenario) if field.name != "max_cycles"]
MAKERS = {
    "parallel": sse.parallel_env,
    "aec": sse.env,
    "team": lambda **settings: gymnasium.make(ID, **settings).unwrapped,
    "cost step": lambda **settings: sse.CostStep(gymnasium.make(ID, **settings)),
    "vector": functools.partial(gymnasium.make_vec, ID, 2),
    "batch": functools.partial(sse.batch_env, "peaks", 2),
}
SB3 = {"sb3": functools.partial(make_vec_env, "peaks", 2)}
VECTORS = SB3 | {"vector": MAKERS["vector"], "sync": functools.partial(gymnasium.make_vec, ID, 2, "sync")}


def each_of(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def refused(name, error=AttributeError):
    return pytest.raises(error, match=f"pass {name}=... when you make the environment")


@each_of(MAKERS | SB3)
def test_assigning_a_setting_is_refused(make):
    env = make(sensor_radius=1)
    for name in (*FIXED, "scenario"):
        with refused(name):
            setattr(env, name, True)
    assert (env.shield, env.sensor_radius) == (False, 1)


def test_gymnasium_adds_no_wrapper_that_would_keep_a_setting_to_itself():
    with refused("shield"):
        gymnasium.make(ID).shield = True


@each_of(MAKERS | SB3)
def test_the_horizon_can_be_assigned(make):
    env = make()
    env.max_cycles = 5
    env.reset()
    assert getattr(env, "unwrapped", env).engine.view(0).rules.horizon == env.max_cycles == 5


@pytest.mark.parametrize("name", ["threads", "num_envs", "autoreset_mode"])
def test_the_other_arguments_of_a_vector_are_fixed(name):
    with refused(name):
        setattr(gymnasium.make_vec(ID, 2), name, 1)


@pytest.mark.parametrize("make", [sse.parallel_env, sse.env])
def test_the_render_mode_can_be_assigned(make):
    env = make(render_mode="rgb_array")
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert env.render().startswith("step 0")


def test_settings_through_wrappers():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(ID))
    with refused("shield"):
        env.set_wrapper_attr("shield", True)
    assert env.get_wrapper_attr("shield") is False
    env.set_wrapper_attr("max_cycles", 1)
    env.reset(seed=0)
    assert env.step([4, 4, 4])[3]


@each_of(VECTORS)
def test_settings_through_set_attr(make):
    vector = make()
    with refused("shield"):
        vector.set_attr("shield", True)
    assert not any(vector.get_attr("shield"))
    vector.set_attr("max_cycles", 1)
    vector.reset()
    truncated = vector.step(np.full(vector.action_space.shape or vector.num_envs, 4))[-2]
    assert truncated.all()


def test_a_native_vector_has_one_horizon():
    vector = gymnasium.make_vec(ID, 2)
    vector.set_attr("max_cycles", [5, 5])
    with pytest.raises(ValueError, match="share one max_cycles"):
        vector.set_attr("max_cycles", [6, 7])
    assert vector.get_attr("max_cycles") == (5, 5)


@each_of(MAKERS)
def test_a_setting_is_no_option_of_reset(make):
    env = make()
    env.reset(seed=7, options={"colour": "red"})
    for name in (*FIXED, "max_cycles", "scenario"):
        with refused(name, ValueError):
            env.reset(seed=8, options={name: 5})
    assert getattr(env, "unwrapped", env).truth().seed == 7


@pytest.mark.parametrize("options", [{"num_agents": 5}, [{}, {}, {"num_agents": 5}]])
def test_a_setting_is_no_option_for_stable_baselines(options):
    with refused("num_agents", ValueError):
        make_vec_env().set_options(options)
