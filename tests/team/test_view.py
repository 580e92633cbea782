"""A view holds all that the team knows, and nothing else."""

import copy
import gc
import pickle

import numpy as np
import pytest

import safe_source_env as sse
from boards import masked_random, random_scenario, step
from safe_source_env.core.state import World

MAPS = ("positions", "readings", "mean", "std", "lower", "upper", "certified")


def contents(view):
    return [view.step, *(getattr(view, name).copy() for name in MAPS), sse.observe(view)]


@pytest.mark.parametrize("observation", ["local", "window", "map"])
@pytest.mark.parametrize("moves", ["walk", "jump"])
def test_cells_that_nobody_has_sensed_change_nothing(observation, moves):
    def play(field):
        starts, rng = [(20, 20), (22, 25), (40, 9)], np.random.default_rng(0)
        env = sse.parallel_env(
            field=field, b={"uniform": [2, 19]}, c=30, noise_variance=25, scale=100, background=0,
            starts=starts, moves=moves, observation=observation,
        )  # fmt: skip
        observations, infos = env.reset(seed=3)
        seen = []
        for _ in range(25):
            masks = np.array([info["action_mask"] for info in infos.values()])
            seen.append((observations, masks, contents(env.view()), vars(env.view().rules)))
            observations, *_, infos = env.step(dict(zip(env.agents, masked_random(masks, rng), strict=True)))
        return seen, env

    field = sse.get_scenario("paper").field
    first, env = play(field)
    unsensed = np.isinf(env.view().std)
    second, other = play(np.where(unsensed, np.random.default_rng(1).uniform(-50, 300, field.shape), field))
    assert other.truth().best_value > env.truth().best_value
    np.testing.assert_equal(first, second)


def test_no_reference_leads_from_a_view_to_the_truth():
    env = sse.parallel_env("hazard")
    env.reset(seed=0)
    waiting, visited = [env.view(), env.view().hazard], set()
    while waiting:
        item = waiting.pop()
        if id(item) in visited or isinstance(item, type):
            continue
        visited.add(id(item))
        assert not isinstance(item, World | sse.Scenario | sse.Truth)
        if isinstance(item, np.ndarray):
            assert not any(np.may_share_memory(item, secret) for secret in env.engine.worlds.batch.values())
            waiting.append(item.base)
        waiting += gc.get_referents(item)
    assert len(visited) > 30


def test_a_kept_view_never_changes():
    env, twin = sse.parallel_env("hazard"), sse.parallel_env("hazard")
    env.reset(seed=0), twin.reset(seed=0)
    kept, hazard = env.view(), env.view().hazard
    step(env, 0, 8, 2)
    env.reset(seed=1)
    for same in (kept, copy.deepcopy(kept), pickle.loads(pickle.dumps(kept))):
        np.testing.assert_equal(contents(same), contents(twin.view()))
    np.testing.assert_equal(hazard.upper, twin.view().hazard.upper)


def test_a_view_is_read_only():
    env = sse.parallel_env()
    env.reset(seed=0)
    view = env.view()
    for array in (
        *(getattr(view, name) for name in MAPS),
        *view.knowledge.batch.values(),
        view.rules.b,
        view.rules.walls,
    ):
        assert not array.flags.writeable
    with pytest.raises(AttributeError):
        view.mean = 0


@pytest.mark.parametrize("seed", range(30))
def test_a_belief_fed_the_same_readings_gives_the_same_view_and_observations(seed):
    rng = np.random.default_rng(seed)
    env = sse.parallel_env(random_scenario(rng, largest=20))
    observations, _ = env.reset(seed=seed)
    belief = sse.Belief(env.view().rules, env.view().positions)
    while env.agents:
        view = env.view()
        belief.update(view.positions, view.readings, view.hazard.readings if view.hazard else None)
        np.testing.assert_equal(contents(belief.view()), contents(view))
        np.testing.assert_equal(sse.observe(view), np.array(list(observations.values())))
        assert all(env.observation_space(agent).contains(observations[agent]) for agent in env.agents)
        observations, *_ = env.step({agent: rng.integers(env.action_space(agent).n) for agent in env.agents})
