import copy
import pickle

import numpy as np
import pytest

import safe_source_env as sse
from boards import EAST, STAY, WEST, board, masked_random, step

MAPS = ("mean", "std", "lower", "upper", "readings", "positions", "heard", "certified", "refuges", "stranded")
FLAT = np.full((3, 40), 50.0)


def all_that_is_known(env, agent):
    view = env.view(agent=agent)
    arrays = [getattr(view, name) for name in MAPS] + [sse.observe(view, kind) for kind in ("local", "map")]
    return arrays + [np.frombuffer(array.tobytes(), np.uint8) for array in view.knowledge.batch.values()]


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("apart", [{"radio_range": 8}, {"radio_range": 100, "radio_loss": 1}])
def test_nothing_that_a_silent_teammate_reads_or_does_leaks(apart, moving):
    rng = np.random.default_rng(0)
    field = rng.uniform(20, 80, (6, 60)) + (np.arange(4)[:, None, None] if moving else 0)
    changed = np.where(np.arange(60) < 30, field, 100 - field)
    settings = apart | {"noise_variance": 4, "shield": True, "drift": 1.01 * moving, "frame_steps": 3}
    envs = [board(each, [(2, 2), (2, 57)], **settings) for each in (field, changed)]
    for _ in range(12):
        own, *others = rng.integers(9, size=3).tolist()
        one, two = (
            env.step({"agent_0": own, "agent_1": other}) for env, other in zip(envs, others, strict=True)
        )
        np.testing.assert_array_equal(one[0]["agent_0"], two[0]["agent_0"])
        np.testing.assert_array_equal(one[4]["agent_0"]["action_mask"], two[4]["agent_0"]["action_mask"])
        np.testing.assert_equal(*(all_that_is_known(env, 0) for env in envs))
    assert not np.array_equal(*(env.view(agent=1).mean for env in envs))


def test_no_reading_counts_twice_by_any_relay():
    starts, rng = [(1, 2), (1, 4), (1, 6), (1, 8)], np.random.default_rng(0)
    shared, apart = (
        board(FLAT[:, :11], starts, noise_variance=4, **radio)
        for radio in ({}, {"radio_range": 2.5, "radio_loss": 0.5})
    )
    for _ in range(400):
        actions = rng.integers(9, size=4).tolist()
        step(shared, *actions), step(apart, *actions)
        for agent in range(4):
            assert (apart.view(agent=agent).std >= 0.9999 * shared.view().std).all()
    assert (apart.view(agent=0).std < 1.5 * shared.view().std).all()


def test_news_travels_by_relay_and_by_hand():
    env = board(FLAT, [(1, 1), (1, 4), (1, 12)], radio_range=3)
    assert env.engine.links(0).tolist() == [[0, 1]]
    assert not env.view(agent=2).certified[2, 1, 0]
    for _ in range(5):
        step(env, STAY, EAST, STAY)
    view = env.view(agent=2)
    assert (view.agent, view.heard.tolist(), view.positions[:, 1].tolist()) == (2, [0, 5, 5], [1, 9, 12])
    assert view.certified[2, :, :14].all()
    assert env.view(agent=0).positions[:, 1].tolist() == [1, 4, 12]
    for _ in range(5):
        step(env, STAY, WEST, WEST)
    assert env.view(agent=0).heard.tolist() == [10, 10, 10]  # agent_2 is 6 cells off


def test_a_range_that_covers_the_grid_is_the_shared_belief_at_a_share_of_delta():
    shared, radio = sse.batch_env("hazard", 4, delta=0.05 / 3), sse.batch_env("hazard", 4, radio_range=99)
    (_, info), _, rng = shared.reset(seed=0), radio.reset(seed=0), np.random.default_rng(0)
    for _ in range(100):
        actions = masked_random(info["action_mask"], rng)
        (*expected, info), (*outputs, radio_info) = shared.step(actions), radio.step(actions)
        np.testing.assert_equal((outputs, radio_info), (expected, info))


def test_links_fail_at_the_stated_rate_and_independently():
    env, links = board(FLAT, [(1, 1), (1, 2), (1, 3)], radio_range=5, radio_loss=0.3, max_cycles=3000), []
    while env.agents:
        step(env, STAY, STAY, STAY)
        links.append([pair in env.engine.links(0).tolist() for pair in ([0, 1], [0, 2], [1, 2])])
    np.testing.assert_allclose(np.mean(links, axis=0), 0.7, atol=0.03)
    np.testing.assert_allclose(np.corrcoef(np.c_[links[1:], links[:-1]].T), np.eye(6), atol=0.07)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_a_held_view_does_not_change(clone):
    env = board(FLAT, [(1, 1), (1, 9)], radio_range=4, noise_variance=4)
    held, twin = env.view(agent=0), clone(env)
    for _ in range(5):
        step(env, EAST, WEST), step(twin, EAST, WEST)
    np.testing.assert_equal(*([getattr(each.view(agent=1), name) for name in MAPS] for each in (env, twin)))
    assert (held.step, np.isfinite(held.std).sum()) == (0, 9)


def test_each_agent_runs_its_own_copy_of_a_policy_and_takes_its_own_row():
    class Eastward:
        def reset(self, view, rng):
            self.agent = view.agent

        def act(self, view):
            assert view.agent == self.agent
            cells = np.full((2, 2), -7)  # no move that a teammate could make
            cells[self.agent] = view.positions[self.agent] + (0, self.agent)
            return cells

    ramp = {"field": FLAT - np.arange(40), "b": 1, "c": 45, "noise_variance": 1, "starts": [(1, 0), (1, 1)]}
    result = sse.evaluate(Eastward(), "radio", 1, num_agents=2, max_cycles=10, **ramp)
    assert result.episodes.violations.item() == 6


def test_without_a_radio_every_agent_has_the_shared_view():
    env = board(FLAT, [(1, 1), (1, 30)])
    step(env, STAY, STAY)
    assert env.view(agent=1) is env.view()
    assert (env.view().agent, env.view().heard.tolist()) == (None, [1, 1])


def test_bad_use_is_named():
    env = board(FLAT, [(1, 1), (1, 30)], radio_range=3)
    with pytest.raises(ValueError, match=r"view\(agent=0\)"):
        env.view()
    with pytest.raises(ValueError, match="agent"):
        env.view(agent=2)
    with pytest.raises(ValueError, match="radio_loss needs a radio_range"):
        sse.get_scenario("peaks", radio_loss=0.1)
    with pytest.raises(ValueError, match="a belief for each"):
        sse.batch_env("radio", 64, field=sse.Peaks(shape=(2048, 2048)), num_agents=1024)
    assert not sse.get_scenario("expedition", radio_range=None).radio_loss
