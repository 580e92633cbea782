import numpy as np
import pytest

import safe_source_env as sse
from boards import random_scenario, step
from slow_model import SlowModel
from slow_observations import SlowObserver


def start(seed, largest=7):
    rng = np.random.default_rng(seed)
    env = sse.parallel_env(random_scenario(rng, largest))
    _, infos = env.reset(seed=seed)
    view = env.view()
    return env, SlowModel(env.scenario, view.rules, env.truth(), view.positions), list(infos.values()), rng


def assert_same_knowledge(view, model, infos):
    estimates = [view] + [view.hazard] * view.rules.has_hazard
    model.read([estimate.readings for estimate in estimates])
    for estimate, dense in zip(estimates, model.beliefs, strict=True):
        seen = dense.seen
        np.testing.assert_allclose(estimate.mean[seen], dense.mean[seen], atol=1e-4)
        np.testing.assert_allclose(estimate.std, dense.std, rtol=1e-5)
        for reach in (estimate.upper - estimate.mean, estimate.mean - estimate.lower):
            ratio = reach[seen] / (dense.beta * dense.std)[seen]
            assert ((ratio >= 1) & (ratio <= 1.02)).all()
            assert np.isposinf(reach[~seen]).all()
    model.keep_bounds(estimates[-1])
    assert (model.surely <= view.certified).all()
    assert (view.certified <= model.at_most).all()
    for agent, info in enumerate(infos):
        assert info["action_mask"].tolist() == model.mask(agent, view.certified[agent])


@pytest.mark.parametrize("seed", range(150))
def test_episodes_agree(seed):
    env, model, infos, rng = start(seed)
    assert_same_knowledge(env.view(), model, infos)
    best_value, episode_regret, episode_costs = env.truth().best_value, 0, 0
    while env.agents:
        actions = rng.integers(env.action_space("agent_0").n, size=len(env.agents)).tolist()
        stopped = model.move(actions, env.view().certified)
        rewards, infos = step(env, *actions)
        assert list(map(tuple, env.view().positions)) == model.positions
        regret = best_value - model.team_value(enumerate(model.positions))
        costs = np.array([not model.is_safe(*placed) for placed in enumerate(model.positions)])
        episode_regret, episode_costs = episode_regret + regret, episode_costs + costs
        for agent, info in enumerate(infos):
            assert rewards[agent] == pytest.approx(model.reward(agent))
            assert (info["regret"], info["episode_regret"]) == pytest.approx(
                (regret, episode_regret), abs=1e-9
            )
            assert (info["cost"], info["episode_cost"]) == (costs[agent], episode_costs[agent])
            assert info["intervened"] == stopped[agent]
        assert_same_knowledge(env.view(), model, infos)


@pytest.mark.parametrize("seed", range(40))
def test_observations_agree(seed):
    env, model, infos, rng = start(seed, largest=[7, 16][seed % 2])
    observer = SlowObserver(model)
    while env.agents:
        view = env.view()
        assert_same_knowledge(view, model, infos)
        observer.follow(view)
        for kind in ("window", "local", "map"):
            expected = [getattr(observer, kind)(agent) for agent in range(len(infos))]
            np.testing.assert_allclose(sse.observe(view, kind), expected, atol=1e-4)
        actions = rng.integers(env.action_space("agent_0").n, size=len(env.agents)).tolist()
        model.move(actions, view.certified)
        _, infos = step(env, *actions)


@pytest.mark.parametrize("seed", range(100))
def test_best_value_is_the_best_of_all_placements(seed):
    env, model, *_ = start(seed, largest=4)
    truth = env.truth()
    assert truth.best_value == pytest.approx(model.best_value_by_brute_force())
    placed = [(agent, tuple(cell)) for agent, cell in enumerate(truth.best_cells) if cell[0] >= 0]
    assert model.team_value(placed) == pytest.approx(truth.best_value)


@pytest.mark.parametrize("seed", range(60))
def test_labels_group_the_same_cells(seed):
    env, model, *_ = start(seed, largest=14)
    labels = env.truth().labels
    pairs = {(labels[cell], summit) for cell, summit in model.labels.items()}
    assert len(pairs) == len(set(model.labels.values())) == len(np.unique(labels[labels >= 0]))
    assert ((labels == -1) == np.isnan(model.field)).all()
