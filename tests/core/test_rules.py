"""The rules, on boards small enough to check by eye."""

import numpy as np
import pytest

import safe_source_env as sse
from boards import EAST, NORTH, STAY, WEST, board, step

WALL = np.nan
TWO_PEAKS = [[20, 80, 20, 10, 50, 10]]


def test_a_move_into_a_wall_or_off_the_edge_stays():
    env = board([[5, WALL]], [(0, 0)])
    for action in (EAST, WEST, NORTH):
        _, [info] = step(env, action)
        assert env.view().positions.tolist() == [[0, 0]]
        assert info["action_mask"].tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]


def test_a_masked_move_is_carried_out_and_costs():
    env = board([[5, 0.5]], [(0, 0)])
    [reward], [info] = step(env, EAST)
    assert (reward, info["cost"], info["regret"], info["intervened"]) == (0, 1, 5, 0)
    assert info["action_mask"][[WEST, STAY]].all()


def test_the_shield_stops_a_masked_move():
    [reward], [info] = step(board([[5, 0.5]], [(0, 0)], shield=True), EAST)
    assert (reward, info["cost"], info["intervened"]) == (0.05, 0, 1)


@pytest.mark.parametrize(
    ("reward", "starts", "expected"),
    [
        ("team", [(0, 0), (0, 1), (0, 4)], [1.3 / 3] * 3),
        ("own", [(0, 0), (0, 1), (0, 4)], [0, 0.8, 0.5]),
        ("own", [(0, 1), (0, 1), (0, 5)], [0.4, 0.4, 0.1]),
        ("marginal", [(0, 0), (0, 1), (0, 4)], [0, 0.6, 0.5]),
        ("marginal", [(0, 1), (0, 1), (0, 5)], [0, 0, 0.1]),
    ],
)
def test_a_source_counts_once(reward, starts, expected):
    rewards, _ = step(board(TWO_PEAKS, starts, reward=reward), STAY, STAY, STAY)
    assert rewards == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "best_value"),
    [({}, 130), ({"objective": "cells"}, 150), ({"min_prominence": 40}, 130), ({"min_prominence": 41}, 80)],
)
def test_best_value(settings, best_value):
    assert board(TWO_PEAKS, [(0, 0)] * 3, **settings).truth().best_value == best_value


@pytest.mark.parametrize("min_prominence", [0, 5])
def test_a_plateau_is_one_peak_and_a_shelf_is_none(min_prominence):
    labels = board([[50, 50, 50, 10, 30, 30, 30, 60]], [(0, 0)], min_prominence=min_prominence).truth().labels
    assert labels.tolist() == [[0, 0, 0, 0, 1, 1, 1, 1]]


def test_the_best_placement_leaves_a_source_to_the_only_agent_that_can_take_it():
    truth = board(TWO_PEAKS, [(0, 1), (0, 1)], b=[1, 0.015]).truth()
    assert truth.best_cells.tolist() == [[0, 4], [0, 1]]


def test_a_ceiling_is_proved_by_the_upper_bound():
    env = board([[10, 20, 45, 60]], [(0, 0)], b=-1, c=-50, sensor_radius=3, noise_variance=4)
    assert env.view().certified.tolist() == [[[True, True, False, False]]]
    assert env.truth().best_value == 45


def test_safety_is_judged_on_the_hazard_alone():
    hazard = {"field": [[0, 0, 100]], "noise_variance": 1}
    env = board([[5, 90, 40]], [(0, 0)], hazard=hazard, b=-1, c=-50, sensor_radius=2)
    assert env.view().certified.tolist() == env.truth().safe.tolist() == [[[True, True, False]]]


def test_a_start_is_certified_for_its_own_agent_alone():
    certified = board([[2, 2]], [(0, 0), (0, 1)], noise_variance=100).view().certified
    assert certified.tolist() == [[[True, False]], [[False, True]]]


def test_certified_cells_stay_so_when_the_bound_falls_again():
    env = board(np.full((9, 9), 3.0), [(4, 4)], noise_variance=25, sensor_radius=4, beta=1)
    before = env.view()
    step(env, STAY)
    after = env.view()
    assert ((after.lower < 1) & (before.lower >= 1)).any()
    assert (before.certified <= after.certified).all()


def test_a_fixed_beta_is_used_as_given():
    view = board(TWO_PEAKS, [(0, 1), (0, 2)], beta=2, noise_variance=[3, 7]).view()
    np.testing.assert_allclose(view.upper, view.mean + 2 * view.std, rtol=1e-5)


def test_an_episode_ends_by_truncation_alone():
    env = board(TWO_PEAKS, [(0, 0)], max_cycles=2)
    ends = [env.step({"agent_0": STAY})[2:4] for _ in range(2)]
    assert ends == [({"agent_0": False}, {"agent_0": False}), ({"agent_0": False}, {"agent_0": True})]
    assert env.agents == []


@pytest.mark.parametrize(("arrival", "found"), [(74, 1), (75, 0)])
def test_a_source_is_found_if_held_in_most_of_the_last_fifty_steps(arrival, found):
    class Late:
        def reset(self, view, rng):
            pass

        def act(self, view):
            return [[0, 1 if view.step >= arrival else 0]]

    scenario = board([[74, 76, 80]], [(0, 0)], max_cycles=100).scenario
    assert sse.evaluate(Late(), scenario, 1).episodes.sources_found.item() == found
