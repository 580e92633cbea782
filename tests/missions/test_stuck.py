"""The alarm of a team that cannot certify a way out."""

import re

import numpy as np
import pytest

import safe_source_env as sse
from missions.surveys import hills, kinds, stay, survey

TEAM = {"shape": (15, 15), "num_agents": 2, "b": 1, "c": 10, "radii": 1, "variances": 0.01, "scale": 100}
STARTS = [(4, 4), (10, 10)]
FLAT = np.full((15, 15), 20.0)
ISLANDS = np.zeros((15, 15))
ISLANDS[*np.transpose(STARTS)] = 20


@pytest.mark.parametrize(
    ("field", "changes", "radius", "cause"),
    [
        (FLAT, {}, 0, "only its own cell.*slope or log_slope"),
        (FLAT - 9.99, {}, 1, "too near the limit"),
        (FLAT - 9.8, {"radii": 0, "slope": 0.3}, 0, "too near the limit.*0.3 for slope"),
        (FLAT, {"variances": 2500}, 1, "too noisy"),
        (FLAT, {"radii": 0, "slope": 12}, 0, "slope is too steep"),
        (FLAT, {"radii": 0, "log_slope": 1, "sensor": "counts", "variances": None}, 0, "slope is too steep"),
        (FLAT, {"drift": 12}, 1, "drift is too large"),
        (FLAT, {"hazard_variances": 1, "hazard_scale": 100}, 1, "no readings of the hazard"),
        (ISLANDS, {}, 1, "round it is unsafe"),
    ],
)
def test_it_is_raised_once_and_names_the_cause(field, changes, radius, cause, caplog):
    mission = sse.Mission(sse.Rules(**TEAM | changes), "climber")
    path = survey(mission, field, STARTS, 110, radius=radius)
    [alarm] = [alarm for alarm in mission.alarms if alarm.kind == "stuck"]
    assert alarm.step >= 25
    assert alarm.cell == tuple(path[alarm.step - 1, alarm.agent])
    assert re.search(cause, alarm.cause)
    assert alarm.cause in caplog.text


def test_it_is_raised_within_a_short_mission_and_again_after_new_ground():
    mission = sse.Mission(sse.Rules(**TEAM, horizon=20), "climber")
    survey(mission, FLAT, STARTS, 20, radius=0)
    assert kinds(mission) == ["stuck"]
    survey(mission, FLAT, mission.step(STARTS, [([(4, 5)], [20.2]), None]), 20, radius=0)
    assert kinds(mission) == ["stuck"] * 2


@pytest.mark.parametrize(
    "changes",
    [{}, {"radii": 2}, {"drift": 0.5}, {"radii": 0, "slope": 15}, {"radii": 0, "slope": 15, "drift": 0.5}],
)
@pytest.mark.parametrize("limit", [{}, {"b": -1, "c": -95}])
def test_a_team_that_has_settled_is_not_stuck(changes, limit):
    """Under the floor it starts on its summits, and so never needs to move."""
    field = hills((15, 15), (4, 4, 60), (10, 10, 90), width=30 if limit else 8).clip(max=120)
    rules = sse.Rules(**TEAM | changes | limit | ({"slope": 16} if "slope" in changes and limit else {}))
    mission = sse.Mission(rules, "climber")
    survey(mission, field if limit else (field + 40) / 2, [(0, 0), (14, 3)] if limit else STARTS, 130)
    assert "stuck" not in kinds(mission)


def test_a_team_is_not_stuck_while_one_robot_is_free_or_a_proof_is_near():
    one_free = sse.Mission(sse.Rules(**TEAM), stay)
    survey(one_free, np.where(np.indices((15, 15))[0] > 7, 20, ISLANDS), STARTS, 60)
    slow = sse.Mission(sse.Rules(**TEAM | {"variances": 256}), stay)
    survey(slow, FLAT, STARTS, 110)
    assert kinds(one_free) == kinds(slow) == []


@pytest.mark.parametrize(("value", "expected"), [(12, ["stuck"]), (30, [])])
def test_a_robot_whose_way_back_has_expired_is_stuck_unless_it_has_climbed(value, expected):
    mission = sse.Mission(sse.Rules(**TEAM | {"num_agents": 1, "drift": 1}), stay)
    mission.step([(0, 0)], [([(0, 0), (0, 1), (0, 2), (0, 3)], [20, 20, 20, value])])
    survey(mission, np.full((15, 15), value), [(0, 3)], 60, radius=0)
    assert kinds(mission) == expected
