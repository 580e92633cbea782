"""Missions whose readings break the assumptions, and missions whose readings keep them."""

import numpy as np
import pytest

import safe_source_env as sse
from missions.surveys import kinds, sense, stay

SMALL = {"shape": (3, 3), "num_agents": 1, "b": -1, "c": -50, "radii": 1, "variances": 1, "scale": 100}
EVERY_CELL = np.argwhere(np.ones((3, 3)))
SHOAL = np.where(np.indices((20, 30))[1] < 21, 8.0, 1.0)


def east(observations, masks):
    return [5]


def facts(mission):
    return [alarm[:4] for alarm in mission.alarms]


def sound(depth, position, rng):
    return sense(depth, position, rng, 2, 0.2)


def boat(policy, **options):
    rules = sse.Rules(shape=SHOAL.shape, num_agents=1, b=1, c=2, radii=2, variances=0.04, scale=10)
    return sse.Mission(rules, policy, **options)


def test_a_certificate_falls_with_the_first_reading_that_disproves_it(caplog):
    mission = sse.Mission(sse.Rules(**SMALL), east)
    mission.step([(1, 1)], [(EVERY_CELL, np.full(9, 10))])
    assert mission.certified.all()
    for _ in range(20):
        assert mission.step([(1, 1)], [([(1, 2)], [500])]).tolist() == [[1, 1]]
    assert mission.certified.sum() == 8
    assert mission.view.mean[1, 2] == 500
    assert facts(mission) == [(1, "contradiction", 0, (1, 2))]
    assert ["contradiction" in record.message for record in caplog.records] == [True]


@pytest.mark.parametrize("per_step", [1, 201])
def test_one_dropout_certifies_nothing_for_long(per_step):
    values = np.r_[0, np.random.default_rng(0).normal(90, 1, 200)].reshape(-1, per_step)
    mission = sse.Mission(sse.Rules(**SMALL), east)
    orders = [mission.step([(1, 1)], [([(1, 2)] * per_step, step)]).tolist() for step in values]
    assert orders[len(orders) > 1 :] == [[[1, 1]]] * max(len(orders) - 1, 1)
    assert mission.view.std[1, 2] == pytest.approx(199**-0.5)
    assert kinds(mission).count("contradiction") == 1


def test_a_slow_drift_is_caught_by_the_bounds_though_no_reading_stands_out():
    mission = sse.Mission(sse.Rules(**SMALL), stay)
    for value in np.r_[[48] * 50, [51] * 100]:
        mission.step([(1, 1)], [([(1, 2)], [value])])
    assert kinds(mission).count("contradiction") == 1
    assert not mission.certified[0, 1, 2]


def test_a_dropped_cell_can_be_proved_again():
    mission = sse.Mission(sse.Rules(**SMALL), stay)
    certified = []
    for value in (10, 500, 10):
        mission.step([(1, 1)], [([(1, 2)], [value])])
        certified.append(mission.certified[0, 1, 2])
    assert certified == [True, False, True]
    assert np.abs(sse.observe(mission.view)).max() <= 1


def test_a_start_that_is_not_safe_loses_its_trust():
    mission, readings = sse.Mission(sse.Rules(**SMALL), stay), np.full(9, 80)
    readings[0] = 10
    assert mission.step([(1, 1)], [(EVERY_CELL, readings)]).tolist() == [[0, 0]]
    assert np.argwhere(mission.certified[0]).tolist() == [[0, 0]]
    assert facts(mission) == [(0, "contradiction", 0, (1, 1))]


def test_a_belief_too_withdraws_what_its_own_bounds_disprove():
    belief = sse.Belief(sse.Rules(**SMALL), [(1, 1)])
    for value in [10, *[500] * 20]:
        belief.add(0, [(1, 2), (1, 1)], [value, value])
    assert not belief.view().certified.any()


@pytest.mark.parametrize("policy", sorted(set(sse.policy_names()) - {"oracle", "certified-oracle"}))
def test_a_displaced_robot_is_led_back_to_certified_ground(policy):
    mission, rng = boat(policy), np.random.default_rng(0)
    mission.step([(10, 19)], [sound(SHOAL, (10, 19), rng)])
    position, columns = (10, 24), []
    for _ in range(8):
        [position] = mission.step([position], [sound(SHOAL, position, rng)])
        columns.append(position[1])
    assert columns[:4] == [23, 22, 21, 20]
    assert max(columns[4:]) <= 20
    assert facts(mission)[0] == (1, "stranded", 0, (10, 24))
    assert kinds(mission) == ["stranded"] * 4


def test_the_retreat_goes_round_walls():
    walls = np.zeros((4, 5), bool)
    walls[:3, 2] = True
    mission = sse.Mission(sse.Rules(**SMALL | {"shape": walls.shape}, walls=walls), stay)
    mission.step([(0, 1)], [None])
    path = [(0, 3)]
    for _ in range(7):
        path.append(tuple(mission.step([path[-1]], [None])[0]))
    assert (path[3], path[6], path[7]) == ((3, 2), (0, 1), (0, 1))


def test_with_no_certified_cell_a_robot_goes_to_the_best_bound():
    mission = sse.Mission(sse.Rules(**SMALL), stay)
    assert mission.step([(1, 1)], [(EVERY_CELL, [90, 90, 90, 90, 90, 90, 90, 60, 90])]).tolist() == [[2, 1]]
    assert kinds(mission) == ["contradiction", "stranded"]


def test_without_the_shield_a_policy_may_venture_but_a_mishap_is_still_undone():
    venturing, displaced, position = boat(east, shield=False), boat(stay, shield=False), [(10, 19)]
    for _ in range(4):
        position = venturing.step(position, [None])
    assert position.tolist() == [[10, 23]]
    displaced.step([(10, 19)], [None])
    for _ in range(5):
        position = displaced.step(position, [None])
    assert position.tolist() == [[10, 19]]


@pytest.mark.parametrize("b", [[1, 1], [1, -1]])
def test_false_contradictions_are_within_a_tenth_of_delta(b):
    """Both starts are safe by nothing, δ is large, and the grid is too small for the union bound to help."""
    rules = sse.Rules(shape=(1, 2), num_agents=2, b=b, c=0, radii=1, variances=[1, 9], scale=1, delta=0.9)
    rng, cells, alarmed = np.random.default_rng(0), [(0, 0), (0, 1)] * 50, []
    for _ in range(400):
        mission = sse.Mission(rules, stay)
        for _ in range(3):
            mission.step([(0, 0), (0, 1)], [(cells, rng.normal(0, deviation, 100)) for deviation in (1, 3)])
        alarmed.append("contradiction" in kinds(mission))
    assert 0 < np.mean(alarmed) <= 0.09


@pytest.mark.parametrize("seed", range(3))
def test_an_honest_survey_raises_no_alarm(seed):
    mission, rng, position = boat("frontier", seed=seed), np.random.default_rng(seed), (10, 19)
    for _ in range(300):
        [position] = mission.step([position], [sound(SHOAL, position, rng)])
    assert mission.alarms == []
