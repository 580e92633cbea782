"""Robots that collide, fall silent or are retired."""

import itertools

import numpy as np
import pytest

import safe_source_env as sse
from missions.surveys import hills, kinds, stay, survey
from missions.test_robustness import Counting

TEAM = {"shape": (14, 20), "num_agents": 2, "b": 1, "c": 10, "radii": 2, "variances": 0.25, "scale": 100}
TWO_HILLS = hills((14, 20), (7, 4, 80), (7, 15, 40), width=12)
SUMMITS = [(7, 4), (7, 15)]
EVERYWHERE = (np.argwhere(TWO_HILLS), TWO_HILLS.ravel())
POLICIES = sorted(set(sse.policy_names()) - {"oracle", "certified-oracle"})


class Towards:
    """Everybody makes straight for one cell."""

    def __init__(self, goal):
        self.goal, self.teams = goal, []

    def reset(self, view, rng):
        self.teams.append(view.rules.b.tolist())

    def act(self, view):
        return view.positions + np.sign(self.goal - view.positions)


def knowing_all(policy, starts, **changes):
    """A mission after its first step, and its orders."""
    mission = sse.Mission(sse.Rules(**TEAM | {"num_agents": len(starts)} | changes), policy)
    return mission, mission.step(starts, [EVERYWHERE] * len(starts)).tolist()


@pytest.mark.parametrize(
    ("changes", "expected"), [({}, [[5, 5], [5, 6]]), ({"collisions": "allow"}, [[5, 5], [5, 5]])]
)
def test_by_default_no_two_robots_are_sent_to_one_cell(changes, expected):
    assert knowing_all(Towards((5, 5)), [(5, 4), (5, 6)], **changes)[1] == expected


def test_robots_that_report_one_cell_part():
    mission, _ = knowing_all("frontier", [(7, 9)] * 3)
    last = survey(mission, TWO_HILLS, [(7, 9)] * 3, 10)[-1]
    assert len(np.unique(last, axis=0)) == 3


def test_a_silent_robot_stays_and_others_keep_off_both_cells_where_it_may_be():
    mission, orders = knowing_all(Towards((5, 5)), [(5, 8), (5, 4)])
    assert orders == [[5, 7], [5, 5]]
    for here in [(5, 6), (4, 6)] * 5:
        assert mission.step([here, None], [None, None]).tolist() == [list(here), [5, 4]]
    assert mission.step([(5, 6), (5, 4)], [None, None]).tolist() == [[5, 5], [5, 4]]
    assert mission.alarms == []


@pytest.mark.parametrize("arrives", [0.0, 0.5, 1.0])
def test_no_robots_meet_however_reports_and_orders_are_lost(arrives):
    """A robot that was not heard gets its order with this chance."""
    rng, cells = np.random.default_rng(0), np.array([(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 2)])
    mission = sse.Mission(sse.Rules(**TEAM | {"shape": (3, 4), "num_agents": 6}), "random")
    heard, moves = np.ones(6, bool), 0
    for _ in range(300):
        reports = [cell if is_heard else None for cell, is_heard in zip(cells, heard, strict=True)]
        orders = mission.step(reports, [(np.argwhere(np.ones((3, 4))), [50] * 12), *[None] * 5])
        assert len(np.unique(orders, axis=0)) == 6
        before, cells = cells, np.where((heard | (rng.random(6) < arrives))[:, None], orders, cells)
        assert len(np.unique(cells, axis=0)) == 6
        for pair in map(list, itertools.combinations(range(6), 2)):
            assert (cells[pair] != before[pair[::-1]]).any()
        moves, heard = (
            moves + (cells != before).any(axis=1).sum(),
            heard ^ (rng.random(6) < 0.3 - 0.15 * heard),
        )
    assert moves > 100


def test_the_first_step_needs_every_start():
    mission = sse.Mission(sse.Rules(**TEAM), stay)
    with pytest.raises(ValueError, match="every robot's start, but agent_1"):
        mission.step([(0, 0), None], [None, None])
    assert mission.step(SUMMITS, [None, None]).shape == (2, 2)


@pytest.mark.parametrize("policy", ["frontier", "safesearch"])
@pytest.mark.parametrize("how", ["recovered", "retired", "silent"])
def test_the_others_take_over_the_best_source(policy, how):
    mission, orders = knowing_all(policy, SUMMITS, horizon=100)
    orders = survey(mission, TWO_HILLS, orders, 30)[-1]
    lost = TWO_HILLS[*orders.T].argmax()
    if how != "silent":
        mission.retire(lost, recovered=how == "recovered")
    path = survey(mission, TWO_HILLS, orders, 70, silent=[lost], seed=1)
    assert len(np.unique(path[:, lost], axis=0)) == 1
    assert np.median(np.abs(path[-20:, 1 - lost] - SUMMITS[0]).max(axis=1)) <= 2
    assert (path[:, 0] == path[:, 1]).all(axis=1).any() <= (how == "recovered")
    assert mission.alarms == []


def test_a_way_leads_round_a_retired_robot():
    walls = np.ones((14, 20), bool)
    walls[7] = walls[5, 8:13] = walls[6, [8, 12]] = False
    mission, _ = knowing_all("frontier", [(7, 10), (7, 15)], walls=walls)
    mission.retire(0)
    path = survey(mission, TWO_HILLS, [(7, 10), (7, 15)], 40)
    assert path[-1].tolist() == [[7, 10], [7, 4]]


@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_goes_on_with_those_that_are_left(policy):
    mixed = {"b": [1, 1.2, 0.9], "radii": [3, 1, 2], "variances": [1, 0.25, 0.5], "horizon": 30}
    mission, orders = knowing_all(policy, [(2, 9), (7, 10), (12, 9)], **mixed)
    for agent in (0, 2, 1):
        orders = survey(mission, TWO_HILLS, orders, 3)[-1]
        mission.retire(agent)
        path = survey(mission, TWO_HILLS, orders, 4)
        assert (path[:, mission.retired] == orders[mission.retired]).all()
        orders = path[-1]
    assert kinds(mission) == []


def test_a_policy_sees_a_smaller_team_and_a_function_keeps_its_rows():
    policy = Towards((0, 0))
    for driver in (policy, lambda observations, masks: [3, 3, 3]):
        mission, _ = knowing_all(driver, [(0, 5), (0, 9), (0, 14)], b=[1, 2, 3])
        mission.retire(1)
        for _ in range(2):
            assert mission.step([(0, 4), (0, 8), (0, 13)], [None] * 3)[:, 1].tolist() == [3, 8, 12]
    assert policy.teams == [[1, 2, 3], [1, 3]]


@pytest.mark.parametrize("steps_between", [0, 8])
def test_retirement_and_silence_survive_a_save(steps_between, tmp_path):
    mission, orders = knowing_all("safesearch", [(2, 9), (7, 10), (12, 9)])
    mission.retire(1)
    survey(mission, TWO_HILLS, orders, steps_between, silent=[1, 2])
    mission.save(tmp_path / "m.npz")
    loaded = sse.Mission.load(tmp_path / "m.npz")
    assert loaded.retired == [1]
    np.testing.assert_equal(*(survey(each, TWO_HILLS, orders, 15) for each in (mission, loaded)))


def test_retirement_survives_an_interrupted_step():
    policy = Counting()
    mission, _ = knowing_all(policy, [(0, 0), (5, 0)])
    mission.retire(0)
    policy.at, policy.failure = 2, KeyboardInterrupt
    mission.step([None, (5, 0)], [None, None])
    with pytest.raises(KeyboardInterrupt):
        mission.step([None, (5, 0)], [None, None])
    orders = [mission.step([(0, 0), (5, 0)], [None, None]).tolist() for _ in range(2)]
    assert orders == [[[0, 0], [5, 0]], [[0, 0], [5, 1]]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda mission: mission.retire(2), "agent must be from 0 to 1"),
        (lambda mission: mission.step([None], [None, None]), "each of 2 agents"),
        (lambda mission: mission.step([None, (14, 0)], [None, None]), "agent_1: .14, 0. is outside"),
        (lambda mission: mission.step([None, (1, None)], [None, None]), "masked or missing"),
    ],
)
def test_bad_input_changes_nothing(call, cause):
    mission, _ = knowing_all(stay, SUMMITS)
    with pytest.raises(ValueError, match=cause):
        call(mission)
    assert (mission.retired, mission.view.step) == ([], 0)


def test_a_mission_has_one_belief_so_it_refuses_a_radio_range():
    with pytest.raises(ValueError, match=r"one belief.*radio_range"):
        sse.Mission(sse.Rules(**TEAM, radio_range=8))
