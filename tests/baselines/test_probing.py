"""SafeSearch and its rivals with point sensors, counts, and fields that span orders of magnitude."""

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines import SafeSearch
from safe_source_baselines.planning.probing import _sum_within
from safe_source_env.policies.lookup import load_policy

CERTIFYING = ["safesearch", "safesearch-plus", "safe-lucb", "formation-gradient", "climber", "central-step"]
SEARCHERS = [*CERTIFYING, "safemac", "plug-in"]
ROWS, COLS = np.indices((21, 41))


def emitter(col, rate):
    return rate * 16 / (16 + (ROWS - 10) ** 2 + (COLS - col) ** 2)


def counters(field, limit, starts, scale=None):
    settings = {"field": field, "b": -1, "c": -limit, "scale": scale or field.max(), "starts": starts}
    return settings | {"num_agents": len(starts), "background": 0, "log_slope": 1 / 3}


def walk(policy, scenario="radiation", **settings):
    """(steps, agents, 2): where the team went, and whether it kept to certified cells."""
    policy = load_policy(policy) if isinstance(policy, str) else policy
    env = sse.parallel_env(scenario, max_cycles=400, **settings)
    env.reset(seed=1)
    policy.reset(env.view(), np.random.default_rng(0))
    path, certified = [], True
    while env.agents:
        view = env.view()
        path.append(cells := policy.act(view))
        certified &= view.certified[np.arange(len(cells)), *cells.T].all()
        env.step(env.actions_for(cells))
    return np.array(path), certified


def settled(field, path):
    """Each agent's mean value over the last 50 steps."""
    return field[*path[-50:].T].mean(axis=1)


@pytest.mark.parametrize("reach", [0, 0.9, 1, 1.5, 2.3, 3.9, 8])
def test_a_proof_reaches_as_far_as_straight_and_diagonal_steps_do(reach):
    values = np.random.default_rng(0).random(ROWS.shape)
    running = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
    for row, col in [(10, 20), (1, 39)]:
        short, long = np.sort([abs(ROWS - row), abs(COLS - col)], axis=0)
        within = long - short + np.sqrt(2) * short <= reach
        assert _sum_within(running, row * 41 + col, reach) == pytest.approx(values[within].sum())


@pytest.mark.parametrize("rate", [300, 30_000])
@pytest.mark.parametrize("name", SEARCHERS)
def test_a_counter_climbs_from_a_twentieth_of_the_summit(name, rate):
    field = emitter(28, rate)
    path, certified = walk(name, **counters(field, 3 * rate, [(4, 11)]))
    assert settled(field, path) > 0.75 * rate
    assert certified or name not in CERTIFYING


@pytest.mark.parametrize("name", CERTIFYING)
def test_a_counter_settles_near_its_limit_beside_a_source_far_above_it(name):
    field = emitter(34, 3000)
    path, certified = walk(name, **counters(field, 300, [(4, 2)], scale=300))
    assert certified
    assert settled(field, path) > 180


@pytest.mark.parametrize("name", SEARCHERS)
def test_a_sounder_climbs_a_field_below_zero(name):
    field = 80 * np.exp(-((ROWS - 10) ** 2 + (COLS - 26) ** 2) / 128) - 500
    sounder = {"sensor": "gaussian", "noise_variance": 1, "log_slope": None, "slope": 7, "background": -500}
    path, _ = walk(name, **counters(field, -350, [(4, 14)], scale=80) | sounder)
    assert settled(field, path) > -430


@pytest.mark.parametrize("name", ["safesearch", "safe-lucb", "formation-gradient", "safemac"])
def test_counters_that_start_together_end_at_distinct_sources(name):
    field = 2 + emitter(9, 200) + emitter(31, 200)
    path, _ = walk(name, **counters(field, 600, [(10, 3), (11, 3)]))
    assert sorted(path[-50:, :, 1].mean(axis=0)) == pytest.approx([9, 31], abs=2.5)


def test_patience_at_a_lower_cell_proves_one_nearer_the_limit():
    field = np.array([[165, 222, np.nan], [165, 200, 270]])  # only many readings of the 200 prove the 270
    task = counters(field, 300, [(0, 0)], scale=300)
    paths = [walk(SafeSearch(gamma=(), near=2, patience=readings), **task)[0] for readings in (1, 200)]
    assert [field[*path[-1, 0]] for path in paths] == [222, 270]


def test_it_still_explores_when_the_slope_has_certified_everything():
    field = 1 + 100 * np.exp(-((ROWS - 10) ** 2 + (COLS - 34) ** 2) / 32)
    sounder = {"sensor": "gaussian", "noise_variance": 1, "log_slope": None, "slope": 16}
    path, _ = walk(SafeSearch(bout=150), **counters(field, 5000, [(10, 2)]) | sounder)
    assert settled(field, path) > 90


@pytest.mark.parametrize("seed", [0, 13, 24])
def test_a_detour_round_walls_never_leaves_an_agent_without_a_route(seed):
    field, walls = 2 + emitter(20, 200), np.random.default_rng(seed).random(ROWS.shape) < 0.3
    walls[10, 17] = False
    task = counters(np.where(walls, np.nan, field), 5000, [(10, 17)], scale=200)
    path, certified = walk(SafeSearch(bout=25, near=2), **task)
    assert certified
    assert settled(field, path) > 150
