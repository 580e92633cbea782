"""Velocities as actions."""

import collections
import dataclasses

import gymnasium
import numpy as np
import pytest

import safe_source_env as sse
from boards import board, moving_scenario, random_scenario, step
from safe_source_agents import make_vec_env
from safe_source_env.team.actions import cells_of
from slow_gliding import SlowGliders

ID = "safe_source/peaks-v0"
FLAT = np.full((5, 5), 50.0)


def offsets_in(observations):
    return observations[..., -2:] if observations.ndim == 2 else observations[:, -2:, 0, 0] - 0.5


def cells(batch):
    return np.array([batch.view(0, agent).positions[agent] for agent in range(batch.num_agents)])


def follow_the_slow_model(scenario, seed, rng):
    """Returns how often each kind of thing happened."""
    glider, walker = (sse.batch_env(scenario, moves=moves, max_cycles=41) for moves in ("glide", "walk"))
    glider.reset(seed=seed)
    walker.reset(seed=seed)
    model, seen = SlowGliders(cells(walker)), collections.Counter()
    for _ in range(40):
        velocities = rng.integers(-10, 11, (scenario.num_agents, 2)) / 8  # with ties, and some to clip
        (observations,), *outcome = glider.step([velocities])
        (expected,), *expected_outcome = walker.step([model.walks(velocities)])
        np.testing.assert_equal(outcome, expected_outcome)
        np.testing.assert_equal(observations[:, :-2], expected)
        info = outcome[-1]
        model.move(velocities, cells(walker), info["intervened"][0])
        np.testing.assert_equal(cells(glider), model.cells)
        np.testing.assert_equal(offsets_in(observations), model.positions - model.cells)
        np.testing.assert_equal(glider.actions_for(model.cells), model.cells - model.positions)
        np.testing.assert_equal(sse.observe(glider.view(0, 0))[0], observations[0])
        seen.update(intervened=info["intervened"].sum(), stranded=info["stranded"].sum())
    return seen


@pytest.mark.parametrize("draw", [random_scenario, moving_scenario])
def test_gliders_follow_the_slow_model(draw):
    seen = collections.Counter()
    for seed in range(25):
        scenario = draw(rng := np.random.default_rng(seed))
        seen += follow_the_slow_model(dataclasses.replace(scenario, shield=seed % 2 == 0), seed, rng)
    assert seen["intervened"] > 50


def test_a_stranded_glider_retreats_by_whole_cells():
    ramp, rng = np.add.outer(np.arange(7.0), np.arange(7.0)), np.random.default_rng(0)
    flood = np.array([20 + 2 * ramp - 1.5 * frame for frame in range(41)])
    scenario = sse.Scenario(field=flood, b=1, c=10, noise_variance=0.1, shield=True, starts=[(0, 0)] * 3)
    assert follow_the_slow_model(scenario, 0, rng)["stranded"] > 20


@pytest.mark.parametrize("radio_range", [None, 2])
def test_a_glider_that_is_held_stays_where_it_was(radio_range):
    crowd = {"num_agents": 8, "collisions": "block", "radio_range": radio_range}
    scenario = sse.Scenario(field=FLAT, b=1, c=1, noise_variance=1, scale=100, **crowd)
    assert follow_the_slow_model(scenario, 0, np.random.default_rng(0))["intervened"] > 20


def test_slow_moves_add_up_and_a_new_level_starts_at_the_centre():
    env = board(FLAT, [(2, 2)], moves="glide")
    assert env.action_space("agent_0") == gymnasium.spaces.Box(-1, 1, (2,))
    visited = []
    for _ in range(12):
        observation = env.step({"agent_0": [0.0, 0.3]})[0]["agent_0"]
        visited.append(env.view().positions[0, 1])
    assert visited == [2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4]  # then the edge stops it
    assert observation[-2:] == pytest.approx([0, 0.4], abs=1e-6)
    assert cells_of(env.view(), [[-0.6, -0.6]]).tolist() == [[1, 4]]
    assert env.reset()[0]["agent_0"][-2:].tolist() == [0, 0]


def test_steering_reaches_the_cell_at_once_and_then_its_centre():
    batch, rng = sse.batch_env(board(FLAT, [(2, 2)]).scenario, moves="glide"), np.random.default_rng(0)
    for _ in range(100):
        batch.reset(seed=0)
        batch.step(rng.choice([-0.5, 0.5 - 2**-24, rng.uniform(-0.5, 0.49)], (1, 1, 2)))
        goal = 2 + rng.integers(-1, 2, (1, 2))
        for _ in range(2):
            actions = batch.actions_for(goal)
            assert batch.single_action_space.contains(actions[0])
            observations = batch.step([actions])[0]
            np.testing.assert_equal(cells(batch), goal)
        assert not observations[0, 0, -2:].any()


@pytest.mark.parametrize("name", ["passes", "hazard", "seabed"])
def test_a_shielded_glider_never_enters_an_uncertified_cell(name):
    batch, rng = sse.batch_env(name, 4, moves="glide", shield=True), np.random.default_rng(0)
    batch.reset(seed=0)
    headings, stopped = np.zeros((4, 3, 2)), 0
    for _ in range(300):
        certified = [batch.view(env).certified for env in range(4)]
        headings = 0.9 * headings + rng.normal(0, 0.4, headings.shape)
        stopped += batch.step(headings)[-1]["intervened"].sum()
        assert all(certified[env][range(3), *batch.view(env).positions.T].all() for env in range(4))
    assert stopped > 200


@pytest.mark.parametrize(
    ("policy", "name"), [("frontier", "peaks"), ("safemac", "peaks"), ("safesearch", "ceiling")]
)
def test_a_planner_glides_as_it_walks(policy, name):
    walks, glides = (sse.evaluate(policy, name, 2, split="tune", moves=m) for m in ("walk", "glide"))
    assert glides.episodes.equals(walks.episodes)


def test_a_batched_policy_gives_velocities():
    def east(observations, masks):
        assert (observations.shape, masks.shape) == ((6, 156), (6, 9))
        return np.tile([0.0, 1.0], (6, 1))

    settings = {"episodes": 2, "split": "tune", "max_cycles": 20}
    walks = sse.evaluate(lambda observations, masks: np.full(6, 5), **settings)
    assert sse.evaluate(east, moves="glide", **settings).episodes.equals(walks.episodes)


def test_every_interface_gives_the_same_episode():
    moves = np.random.default_rng(0).uniform(-1, 1, (6, 3, 2)).astype(np.float32)
    settings = {"moves": "glide", "shield": True}
    batch, env, turns = (make("peaks", **settings) for make in (sse.batch_env, sse.parallel_env, sse.env))
    team, vector = gymnasium.make(ID, **settings), gymnasium.make_vec(ID, 1, **settings)
    for each in batch, env, turns, team, vector:
        each.reset(seed=5)
    venv = make_vec_env("peaks", **settings)
    venv.seed(5)
    venv.reset()
    assert (team.action_space.shape, vector.action_space.shape) == ((6,), (1, 6))
    for velocities in moves:
        expected = batch.step(velocities[None])[0][0]
        for velocity in velocities:
            turns.step(velocity)
        for observations in (
            list(env.step(dict(zip(env.agents, velocities.tolist(), strict=True)))[0].values()),
            [turns.observe(agent) for agent in turns.agents],
            team.step(velocities.ravel())[0],
            vector.step(velocities.reshape(1, 6))[0],
            venv.step(velocities)[0],
        ):
            np.testing.assert_equal(np.reshape(observations, expected.shape), expected)


def test_a_sample_under_a_mask_ends_on_a_marked_cell():
    env = gymnasium.make(ID, moves="glide")
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    masks = np.zeros_like(info["action_mask"])
    masks[0, [2, 3]] = masks[1, 7] = 1
    samples = {tuple(env.action_space.sample(tuple(masks))) for _ in range(30)}
    assert samples == {(-1, 1, 1, 0, 0, 0), (0, -1, 1, 0, 0, 0)}


@pytest.mark.parametrize("bad", [4, [0.5], [0, 0, 0], [np.nan, 0], [0, -np.inf], [None, 0], "up", ["a", "b"]])
@pytest.mark.parametrize("agents", [1, 3])
def test_a_bad_velocity_is_refused_and_changes_nothing(bad, agents):
    env, twin = (board(FLAT, [(2, 2)] * agents, moves="glide") for _ in range(2))
    with pytest.raises((ValueError, TypeError), match="agent_0"):
        step(env, *[bad] * agents)
    np.testing.assert_equal(*(each.step(dict.fromkeys(each.agents, (0.25, 1))) for each in (env, twin)))


def test_a_batch_names_the_bad_velocity():
    batch, velocities = sse.batch_env("peaks", 2, moves="glide"), np.zeros((2, 3, 2))
    batch.reset(seed=0)
    with pytest.raises(ValueError, match=r"shape \(2, 3, 2\)"):
        batch.step(np.full((2, 3), 4))
    velocities[1, 2, 0] = np.nan
    with pytest.raises(ValueError, match="agent_2 in environment 1"):
        batch.step(velocities)
    assert batch.view(0).step == 0
