"""Radio, collisions, slopes and counts, in every mix, against the slow model."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

import safe_source_env as sse
from safe_source_env.core.jit.compiling import Entry
from safe_source_env.core.motion.collisions import held_among
from slow_model import SlowModel
from slow_teams import SlowTeam, groups_of, unblocked


def mixed_scenario(rng):
    shape, agents = rng.integers(3, [12, 20]), int(rng.integers(2, 5))
    sensor = rng.choice(["gaussian", "counts"], p=[0.7, 0.3]).item()
    frames = 6 if sensor == "gaussian" and rng.random() < 0.4 else 1
    field, hazard = 100 * ndimage.gaussian_filter(rng.random((2, frames, *shape)), (0, 2, 1, 1)) ** 1.5 + 10
    field[:, rng.random(shape) < 0.15] = np.nan
    has_hazard, ceiling = rng.random(2) < (0.3, 0.5)
    guard, noisy = hazard if has_hazard else field, {"noise_variance": rng.uniform(0.5, 4, agents)}
    noise, slopes = (
        noisy if sensor == "gaussian" else {},
        [{}, {"slope": guard}, {"log_slope": np.log(guard)}],
    )
    slope = {name: steepest(values) for name, values in slopes[rng.integers(3)].items()}
    field, hazard = (layer if frames > 1 else layer[0] for layer in (field, hazard))
    radio = (
        {"radio_range": rng.uniform(1, 6), "radio_loss": rng.choice([0, 0.4])} if rng.random() < 0.7 else {}
    )
    return sse.Scenario(
        field=field,
        hazard={"field": hazard, **noise} if has_hazard else None,
        num_agents=agents,
        b=rng.uniform(0.9, 1.1, agents) * (-1 if ceiling else 1),
        c=-rng.uniform(65, 110) if ceiling else rng.uniform(5, 25),
        delta=1e-4,
        sensor=sensor,
        sensor_radius=rng.integers(0 if slope else 1, 3, agents),
        frame_steps=rng.integers(1, 5),
        moves=rng.choice(["walk", "jump"], p=[0.8, 0.2]).item(),
        collisions=rng.choice(["allow", "block"]).item(),
        observation=rng.choice(["local", "map"]).item(),
        shield=rng.random() < 0.3,
        max_cycles=14,
        **noise | slope | radio,
    )


def steepest(frames):
    diagonals = frames[:, 1:, 1:] - frames[:, :-1, :-1], frames[:, 1:, :-1] - frames[:, :-1, 1:]
    changes = [np.diff(frames, axis=1), np.diff(frames, axis=2), *(each / 2**0.5 for each in diagonals)]
    return max(np.nanmax(np.abs(each)) for each in changes)


def check_knowledge(env, team, model, observations, infos):
    rules, views = team.rules, [env.view(agent=agent) for agent in range(len(infos))]
    everyone, links, now = list(range(len(infos))), env.engine.links(0), views[0].step
    in_range = [
        list(pair)
        for pair in itertools.combinations(everyone, 2)
        if np.hypot(*np.subtract(*(model.positions[agent] for agent in pair))) <= (rules.radio_range or -1)
    ]
    assert all(pair in in_range for pair in links.tolist())
    assert rules.radio_loss or links.tolist() == in_range
    groups = groups_of(links, len(infos)) if rules.has_radio else [everyone]
    estimates = [[view, view.hazard][: len(rules.layers)] for view in views]
    team.follow(now, model.positions, groups, estimates)
    model.refuges = [tuple(view.refuges[agent]) for agent, view in enumerate(views)]

    for agent, view in enumerate(views):
        assert list(zip(view.heard, map(tuple, view.positions), strict=True)) == team.sightings[agent]
        [group] = (group for group in groups if agent in group)
        for other in everyone:
            heard = views[other].readings[other] if other in group else np.nan
            np.testing.assert_equal(view.readings[other], heard)
        for estimate, slow in zip(estimates[agent], team.beliefs[agent], strict=True):
            seen = np.isfinite(slow.guide.variance)
            np.testing.assert_array_equal(np.isfinite(estimate.std), seen)
            np.testing.assert_allclose(estimate.mean[seen], slow.guide.mean[seen], atol=0.01)
            if rules.sensor == "gaussian":
                np.testing.assert_allclose(estimate.std**2, slow.guide.variance, rtol=0.002)
            if rules.has_radio or slow.spreads:
                (tight, wide), ours = slow.bounds, np.array([estimate.lower, -estimate.upper])
                assert not [
                    (*at, wide[*at], ours[*at], tight[*at])
                    for at in np.argwhere((wide > ours) | (ours > tight))
                ]
        b, certified = rules.b[agent], view.certified[agent]
        at_most, surely = abs(b) * team.beliefs[agent][-1].bounds[:, int(b < 0)] >= rules.c
        assert (surely <= certified).all()
        assert (certified > at_most).sum() <= 1  # the start
        assert infos[agent]["action_mask"].tolist() == model.mask(agent, certified)
        np.testing.assert_array_equal(observations[f"agent_{agent}"], sse.observe(view)[agent])
    return [view.certified[agent] for agent, view in enumerate(views)]


@pytest.mark.parametrize("seed", range(80))
def test_episodes_agree_with_the_slow_model(seed):
    rng = np.random.default_rng(seed)
    env = sse.parallel_env(mixed_scenario(rng))
    observations, infos = env.reset(seed=seed)
    rules, starts = env.view(agent=0).rules, env.view(agent=0).positions
    team, model = SlowTeam(rules, starts), SlowModel(env.scenario, rules, env.truth(), starts)
    while True:
        certified = check_knowledge(env, team, model, observations, list(infos.values()))
        if not env.agents:
            break
        actions, origins = (
            rng.integers(env.action_space("agent_0").n, size=len(starts)).tolist(),
            model.positions[:],
        )
        stopped, wanted = model.move(actions, certified), model.positions
        if rules.collisions == "block":
            model.positions = unblocked(origins, wanted)
            assert len(set(model.positions)) == len(starts)
        observations, _, _, _, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        for agent, info in enumerate(infos.values()):
            held = model.positions[agent] != wanted[agent]
            pinned = held and rules.certificates_expire and not certified[agent][origins[agent]]
            assert info["intervened"] == (stopped[agent] or held)
            assert info["stranded"] == (env.view(agent=agent).stranded[agent] or pinned)


def test_a_crowd_is_held_back_as_the_slow_model_says():
    rng, fast = np.random.default_rng(0), Entry(held_among)
    for _ in range(2000):
        origins = rng.permutation(9)[: rng.integers(1, 9)]
        targets = rng.integers(9, size=len(origins))
        assert np.where(fast(origins, targets), origins, targets).tolist() == unblocked(origins, targets)
