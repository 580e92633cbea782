import numpy as np
import pytest
from scipy import ndimage, sparse

import safe_source_env as sse
from boards import SCENARIO_IDS
from safe_source_baselines import Frontier
from safe_source_baselines.frontier.forecast import make_forecast
from safe_source_baselines.frontier.travel import fill_ways
from safe_source_env.kernels import FIELD, Entry, agents_of
from safe_source_env.team.estimates import evidence_of


def positions_of(env, seed=0):
    """Play an episode, checking that every move ends on a certified cell."""
    env.reset(seed=seed)
    policy, positions = Frontier(), []
    policy.reset(env.view(), np.random.default_rng(seed))
    while env.agents:
        cells = policy.act(env.view())
        assert env.view().certified[(np.arange(len(cells)), *cells.T)].all()
        env.step(env.actions_for(cells))
        positions.append(cells)
    return np.array(positions)


@pytest.mark.parametrize("name", [name for name in SCENARIO_IDS if not sse.get_scenario(name).has_radio])
def test_it_keeps_to_certified_cells(name):
    assert len(positions_of(sse.parallel_env(name, max_cycles=150, observation="window"))) == 150


def test_it_does_so_on_a_field_that_its_model_gets_wrong():
    field = np.random.default_rng(0).choice([0.0, 60, 100], (30, 30))
    assert (
        len(np.unique(positions_of(sse.parallel_env(field=field, b=1, c=30, noise_variance=25)), axis=0)) > 3
    )


@pytest.mark.parametrize(("horizon", "reaches_it"), [(600, True), (25, False)])
def test_it_leaves_a_low_peak_only_if_there_is_time_to_gain(horizon, reaches_it):
    rows, cols = np.indices((15, 45))
    field = 20 + sum(
        top * np.exp(-((rows - 7) ** 2 + (cols - col) ** 2) / 40) for top, col in ((40, 6), (80, 36))
    )
    env = sse.parallel_env(
        field=field, b=1, c=5, noise_variance=4, num_agents=1, starts=[(7, 6)], max_cycles=horizon
    )
    assert positions_of(env)[-1, 0] == pytest.approx((7, 36 if reaches_it else 6), abs=1)


@pytest.mark.parametrize("name", ["paper", "peaks", "peaks-jump", "hazard"])
def test_it_has_far_less_regret_than_safesearch(name):
    ours, theirs = (
        sse.evaluate(policy, name, 30, split="tune").episodes.regret.mean()
        for policy in ("frontier", "safesearch")
    )
    assert ours < 0.7 * theirs


@Entry
def forecast_of(known, constants):
    return make_forecast(known, evidence_of(known, FIELD), constants[0])


@Entry
def ways_of(known, costs):
    ways, parents = np.empty(len(costs), np.int32), np.empty(len(costs), np.int32)
    fill_ways(known, agents_of(known)[0], costs, len(costs), ways, parents)
    return ways


def view_of(field, seen):
    rules = sse.Rules(shape=field.shape, num_agents=1, b=1, c=0, radii=1, variances=1, scale=100)
    belief = sse.Belief(rules, [(0, 0)])
    belief.add(0, np.argwhere(seen), field[seen])
    return belief.view()


def test_a_slope_is_carried_forward_with_growing_doubt():
    cols = np.tile(np.arange(40.0), (9, 1))
    forecast = forecast_of(view_of(10 + 3 * cols, cols < 12).knowledge, Frontier().constants.as_record())
    heights, spreads = forecast.heights.reshape(9, 40)[4], forecast.spreads.reshape(9, 40)[4]
    assert heights[12:14] == pytest.approx([0.46, 0.49], abs=0.015)
    assert not spreads[:12].any()
    assert (np.diff(spreads[11:22]) > 0).all()


def test_forecasts_come_from_nearly_the_nearest_seen_cell():
    seen = np.random.default_rng(0).random((30, 40)) < 0.02
    edges = forecast_of(view_of(np.ones(seen.shape), seen).knowledge, Frontier().constants.as_record()).edges
    gaps = np.linalg.norm(np.divmod(edges, 40) - np.indices(seen.shape).reshape(2, -1), axis=0)
    assert seen.flat[edges].all()
    np.testing.assert_allclose(gaps, ndimage.distance_transform_edt(~seen).ravel(), atol=0.5)


def test_ways_are_the_cheapest():
    costs = np.random.default_rng(0).choice([-1, 1, 8, 50], 12 * 15).astype(np.int32)
    cells = np.indices((12, 15)).reshape(2, -1, 1)
    steps = (np.abs(cells - cells.swapaxes(1, 2)).max(axis=0) == 1) * np.maximum(costs, 0)
    expected = sparse.csgraph.dijkstra(steps, indices=0)
    ways = ways_of(view_of(np.ones((12, 15)), np.eye(12, 15, dtype=bool)).knowledge, costs)
    np.testing.assert_equal(ways, np.where(np.isinf(expected), -1, expected))


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"promise_wieght": 2}, "did you mean 'promise_weight'"),
        ({"claim_radius": 0}, "claim_radius"),
        ({"high_ground_discount": 1}, "high_ground_discount"),
        ({"height_cap": 0.5}, "height_cap"),
    ],
)
def test_bad_constants_are_named(constants, message):
    with pytest.raises(ValueError, match=message):
        Frontier(**constants)


def bell(col, top):
    rows, cols = np.indices((15, 45))
    return top * np.exp(-((rows - 7) ** 2 + (cols - col) ** 2) / 40)


def positions_on(frames, start, **settings):
    settings = {"b": 1, "c": -1000, "noise_variance": 4, "scale": 100, "background": 0} | settings
    env = sse.parallel_env(
        field=np.array(frames),
        frame_steps=10,
        max_cycles=10 * len(frames),
        num_agents=1,
        starts=[start],
        **settings,
    )
    return positions_of(env)[:, 0]


@pytest.mark.parametrize("drift", [4, 60])
def test_it_follows_a_source_that_moves(drift):
    positions = positions_on([bell(8 + 0.3 * frame, 90) for frame in range(80)], (7, 8), drift=drift)
    assert np.median(positions[-50:], axis=0) == pytest.approx((7, 31), abs=2)


def test_it_looks_again_at_a_source_that_was_faint():
    frames = [bell(12, 35) + bell(30, np.clip(4 * (frame - 15), 15, 95)) for frame in range(80)]
    positions = positions_on(frames, (7, 30))
    assert np.median(positions[80:150], axis=0) == pytest.approx((7, 12), abs=2)
    assert np.median(positions[-50:], axis=0) == pytest.approx((7, 30), abs=2)


def test_it_leaves_the_flats_before_the_tide_does():
    """The source lies far out on flats that all dry at once, so no neighbour there is any safer."""
    tide = 2 + 2 * np.cos(2 * np.pi * np.arange(61) / 30)
    depths = np.where(np.indices((15, 45))[1] < 20, 30.0, 1.0) + tide[:, None, None]
    hazard = sse.Hazard(depths, noise_variance=0.01, scale=10)
    positions = positions_on([bell(32, 100)] * 60, (7, 18), hazard=hazard, c=2)
    assert positions[[50, 300], 1].min() > 28
    assert positions[[150, 450], 1].max() < 20


@pytest.mark.parametrize("name", ["moving-peaks", "moving-ceiling", "tide"])
def test_it_has_less_regret_than_a_climber_where_things_move(name):
    ours, theirs = (
        sse.evaluate(policy, name, 4, split="tune").episodes for policy in ("frontier", "climber")
    )
    assert ours.regret.mean() < 0.8 * theirs.regret.mean()
    assert not ours.violations.any()
