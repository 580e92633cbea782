"""A team that stays on certified cells has no violation in an episode, with probability at least 1 - δ."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

import safe_source_env as sse

DELTA = 0.3
CASES = {
    "floor": {},
    "ceiling": {"sign": -1},
    "unequal noise": {"noise_variance": [1, 16]},
    "unequal noise under a ceiling": {"sign": -1, "noise_variance": [16, 0.25]},
    "shared noise": {"noise_correlation": 0.9},
    "a field near 1e-6": {"limit": 5e-6, "unit": 1e-7},
    "a field offset by 1e6": {"limit": 1e6, "unit": 1e-3},
}


def trap(sign=1, limit=50.0, unit=1.0, noise_variance=4, **settings):
    """Every cell but the start is unsafe by a hair, so any other certified cell is a false one."""
    field = np.full((3, 3), limit - sign * unit * 1e-4)
    field[1, 1] = limit + sign * unit
    variances = np.multiply(noise_variance, unit**2).tolist()
    return sse.Scenario(
        field=field,
        b=sign,
        c=sign * limit,
        noise_variance=variances,
        num_agents=2,
        starts=[(1, 1)] * 2,
        sensor_radius=1,
        delta=DELTA,
        max_cycles=1000,
        **settings,
    )


def seek_risk(observations, masks):
    return (masks * [2, 2, 2, 2, 1, 2, 2, 2, 2]).argmax(axis=1)


def share_violating(scenario):
    return (sse.evaluate(seek_risk, scenario, episodes=768, split="tune").episodes.violations > 0).mean()


@pytest.mark.parametrize("case", CASES)
def test_the_promise_holds_against_a_policy_that_seeks_risk(case):
    assert 0 < share_violating(trap(**CASES[case])) <= DELTA


@pytest.mark.parametrize("case", ["floor", "ceiling", "unequal noise"])
def test_a_hand_picked_beta_breaks_it(case):
    assert share_violating(trap(**CASES[case], beta=1)) > 0.9


def closing_trap(sign=1, drift=0.25, frame_steps=5, **settings):
    """Every cell but the start sinks toward danger as fast as it may, and ends unsafe by a hair."""
    still = trap(sign, **settings)
    heights = drift * np.arange(12, -1, -1)[:, None, None] * (still.field != still.field[1, 1])
    frames = still.field + sign * (heights + 100 * (still.field == still.field[1, 1]))
    return dataclasses.replace(
        still, field=frames, drift=None, frame_steps=frame_steps, delta=0.9, max_cycles=200
    )


MOVING_CASES = {
    "floor": {},
    "ceiling": {"sign": -1},
    "unequal noise": {"noise_variance": [0.01, 16]},
    "unequal noise under a ceiling": {"sign": -1, "noise_variance": [16, 0.25]},
    "a creeping field": {"drift": 1e-4},
    "a drift far above the noise": {"drift": 3, "noise_variance": 0.01, "frame_steps": 1},
    "a field offset by 1e6": {"limit": 1e6, "unit": 1e-3},
}


@pytest.mark.parametrize("case", MOVING_CASES)
def test_it_holds_on_a_field_that_moves_toward_danger(case):
    """Far within δ = 0.9, since β allows for every way in which a variance could fall."""
    episodes = sse.evaluate(
        seek_risk, closing_trap(**MOVING_CASES[case]), episodes=512, split="tune"
    ).episodes
    assert not episodes.stranded.any()
    assert (episodes.violations > 0).mean() <= 0.05


@pytest.mark.parametrize("case", ["floor", "ceiling", "unequal noise", "unequal noise under a ceiling"])
def test_a_hand_picked_beta_breaks_it_there_too(case):
    assert share_violating(closing_trap(**MOVING_CASES[case] | {"drift": 0.02}, beta=1)) > 0.9


def test_so_does_a_belief_that_allows_for_half_the_drift():
    env, wrong = sse.parallel_env(closing_trap(drift=3, noise_variance=0.01)), []
    env.reset(seed=0)
    belief = sse.Belief(dataclasses.replace(env.view().rules, drift=1.5), env.view().positions)
    belief.update(env.view().positions, env.view().readings)
    for _ in range(70):
        env.step(dict.fromkeys(env.agents, 4))
        wrong.append((belief.view().certified > env.truth().safe).any())
        belief.update(env.view().positions)
    assert any(wrong)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (0, 1e-8), (1e6, 1), (1e6, 1e-4)])
@pytest.mark.parametrize("noise_correlation", [0, 0.5])
def test_errors_are_standard_normal(offset, unit, noise_correlation):
    rng = np.random.default_rng(0)
    field, envs = offset + unit * rng.uniform(0, 100, (6, 6)), 2000
    variances = np.array([1, 9, 25]) * unit**2
    batch = sse.batch_env(
        field=field, num_envs=envs, b=1, c=-1, noise_variance=variances, noise_correlation=noise_correlation
    )
    batch.reset(seed=0)
    for _ in range(60):
        batch.step(rng.integers(9, size=(envs, 3)))
    views = map(batch.view, range(envs))
    errors = [(view.mean[2, 3] - field[2, 3]) / view.std[2, 3] for view in views]
    assert stats.kstest(errors, "norm").pvalue > 0.001


def test_a_window_shares_the_stated_part_of_its_noise():
    batch = sse.batch_env(
        field=np.zeros((5, 5)),
        num_envs=4000,
        b=1,
        c=-1,
        noise_variance=4,
        noise_correlation=0.4,
        starts=[(2, 2)] * 3,
    )
    batch.reset(seed=0)
    covariance = np.cov([batch.view(env).readings[:2].ravel() for env in range(4000)], rowvar=False)
    np.testing.assert_allclose(covariance, np.kron(np.eye(2), 1.6 + 2.4 * np.eye(25)), atol=0.35)


def test_a_million_readings_of_one_cell_keep_their_digits():
    rules = sse.Rules(shape=(1, 1), num_agents=1, b=1, c=0, radii=1, variances=1e-4, scale=1)
    belief, noise = sse.Belief(rules, [(0, 0)]), np.random.default_rng(0).normal(0, 0.01, 10**6)
    belief.add(0, np.zeros((10**6, 2), int), 1e6 + noise)
    view = belief.view()
    assert view.std.item() == pytest.approx(1e-5)
    assert abs(view.mean.item() - 1e6 - noise.mean()) < 0.02 * view.std.item()


def steep_trap(sign, logarithmic, walled=False, **settings):
    """The start's neighbours lie a whole slope nearer danger, and the nearest are unsafe by a hair."""
    gaps = np.hypot(*np.indices((3, 3)) - 1) - 1 + 1e-6
    field = 50 * np.exp(-sign * 0.3 * gaps) if logarithmic else 50 - sign * 8 * gaps
    field[0, 1] = field[1, 0] = np.nan if walled else field[0, 1]
    field[0, 0] = (
        50 - sign * 40 if walled else field[0, 0]
    )  # behind the walls, and far steeper than the slope
    slope = {"log_slope": 0.3} if logarithmic else {"slope": 8}
    return dataclasses.replace(trap(sign), field=field, sensor_radius=0, **slope | settings)


@pytest.mark.parametrize("walled", [False, True])
@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_it_holds_for_a_point_sensor_on_a_field_as_steep_as_it_may_be(sign, logarithmic, walled):
    assert 0 < share_violating(steep_trap(sign, logarithmic, walled)) <= DELTA
    assert share_violating(steep_trap(sign, logarithmic, walled, beta=1)) > 2 * DELTA


def test_a_belief_that_declares_less_slope_than_there_is_breaks_it():
    env = sse.parallel_env(steep_trap(1, False))
    env.reset(seed=0)
    belief = sse.Belief(dataclasses.replace(env.view().rules, slope=7), env.view().positions)
    while env.agents and not (belief.view().certified > env.truth().safe).any():
        belief.update(env.view().positions, env.view().readings)
        env.step(dict.fromkeys(env.agents, 4))
    assert env.agents


def counting_trap(sign, rate, **settings):
    field = np.full((1, 2), rate * (1 - sign * 1e-6))
    field[0, 0] = rate * (1 + sign / 2)
    where = {"starts": [(0, 0)], "num_agents": 1, "sensor_radius": 1, "max_cycles": 1000}
    return sse.Scenario(field=field, sensor="counts", b=sign, c=sign * rate, delta=0.9, **where | settings)


@pytest.mark.parametrize("rate", [0.05, 1, 30, 1e4])
@pytest.mark.parametrize("sign", [1, -1])
def test_it_holds_for_counts(sign, rate):
    """One side of one of two cells can fail, so it has a quarter of δ."""
    assert share_violating(counting_trap(sign, rate)) <= 0.9 / 4
    assert share_violating(counting_trap(sign, rate, beta=0.5)) > 0.5


def test_it_holds_against_scouts_that_come_home_only_with_flattering_readings():
    """One at a time, they read a cell that is unsafe by a hair. One that reads it low never returns."""
    home, lookout, cell, exile, agents = 0, 2, (0, 3), 6, 64
    field = np.full((1, 7), 60.0)
    field[cell] = 50 - 1e-4
    team = {"num_agents": agents, "starts": [(0, home)] * agents, "radio_range": 0, "moves": "jump"}
    env = sse.batch_env(field=field, b=1, c=50, noise_variance=4, sensor_radius=1, delta=DELTA, **team)
    certified, flattered = [], []
    for seed in range(10):
        env.reset(seed=seed)
        places, scout = np.full((1, agents), home), 1
        while scout < agents:
            places[0, scout] = lookout
            env.step(places)
            flatters = env.view(agent=scout).readings[scout, 1, 2] > 50
            places[0, scout] = home if flatters else exile
            scout += not flatters
            env.step(places)
        view = env.view(agent=0)
        certified.append(view.certified[0, *cell])
        flattered.append((view.mean[cell] - 50) / view.std[cell])
    assert np.median(flattered) > 5  # deviations, so a bound from the mean that guides would certify it
    assert np.mean(certified) <= DELTA
