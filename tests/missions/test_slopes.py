"""Missions with a declared slope, and with counters."""

import numpy as np
import pytest

import safe_source_env as sse
from boards import as_cells
from missions.surveys import kinds, stay, survey

BOAT = {
    "shape": (1, 60),
    "num_agents": 1,
    "b": 1,
    "c": 2,
    "radii": 0,
    "variances": 1e-4,
    "scale": 10,
    "slope": 1,
}
COUNTER = BOAT | {"b": -1, "c": -400, "variances": None, "sensor": "counts", "slope": None, "log_slope": 0.2}
HOME = [(0, 50)]


def read(mission, values):
    """One step, with a reading in each of these columns."""
    mission.step(HOME, [([(0, col) for col in values], list(values.values()))])


def columns(cells):
    return np.flatnonzero(cells).tolist()


@pytest.mark.parametrize(
    ("name", "settings"), [("radiation", {}), ("paper", {"sensor_radius": 0, "slope": 15})]
)
def test_it_decides_as_the_simulator_does(name, settings, tmp_path):
    env, simulated = sse.parallel_env(name, max_cycles=60, **settings), sse.load_policy("climber")
    env.reset(seed=0)
    simulated.reset(env.view(), np.random.default_rng(0))
    mission = sse.Mission(env.view().rules, "climber")
    while env.agents:
        if (view := env.view()).step == 30:
            mission.save(tmp_path / "m.npz")
            mission = sse.Mission.load(tmp_path / "m.npz")
        cells = mission.step(view.positions, as_cells(view.readings, view.positions))
        np.testing.assert_equal((cells, mission.certified), (simulated.act(view), view.certified))
        env.step(env.actions_for(cells))
    assert "contradiction" not in kinds(mission)


@pytest.mark.parametrize("read_before", [False, True])
@pytest.mark.parametrize(
    ("rules", "usual", "odd"),
    [
        (BOAT, 7.5, 1),
        (BOAT, 7.5, 3),
        (BOAT, 7.5, 30),
        (BOAT | {"drift": 0.01}, 7.5, 1),
        (BOAT | {"b": -1, "c": -13}, 7.5, 14),
        (COUNTER, 50, 900),
    ],
)
def test_a_reading_that_breaks_the_slope_takes_the_records_round_it_along(rules, usual, odd, read_before):
    mission = sse.Mission(sse.Rules(**rules), stay)
    read(mission, dict.fromkeys([10, 11, 50, *[12] * read_before], usual))
    assert mission.certified[0, 0, 12]
    far = mission.certified[0, 0, 30:]
    read(mission, {12: odd})
    assert [alarm[:4] for alarm in mission.alarms] == [(1, "contradiction", 0, (0, 12))]
    read(mission, {})
    assert columns(np.isfinite(mission.view.std)) == [50]
    assert columns(mission.certified[0, 0, :30]) == []
    np.testing.assert_array_equal(mission.certified[0, 0, 30:], far)
    read(mission, {11: usual})
    assert mission.certified[0, 0, 12]
    assert len(mission.alarms) == 1


def test_a_spike_far_from_any_record_certifies_nothing():
    mission = sse.Mission(sse.Rules(**BOAT), stay)
    read(mission, {10: 3.5, 50: 7.5})
    read(mission, {20: 20})
    assert "declared slope" in mission.alarms[0].cause
    assert columns(mission.certified) == list(range(45, 56))


def test_of_readings_that_arrive_together_the_odd_one_is_blamed():
    mission = sse.Mission(sse.Rules(**BOAT), stay)
    read(mission, {10: 7.5, 11: 7.5, 12: 1, 13: 7.5, 50: 7.5})
    assert [alarm.cell for alarm in mission.alarms] == [(0, 12)]
    assert columns(mission.certified) == list(range(45, 56))


def test_records_that_are_left_keep_their_best_bounds():
    mission = sse.Mission(sse.Rules(**BOAT | {"variances": 1}), stay)
    for value in (9, 5, 4):
        read(mission, {30: value})
    best = mission.view.lower[0, 30]
    assert best > 2 > mission.view.mean[0, 30] - 4.1
    read(mission, {2: 15, 3: -10})
    assert kinds(mission) == ["contradiction"] * 2
    assert mission.view.lower[0, 30] == best


def test_a_wall_parts_two_depths():
    walls = np.arange(60)[None] == 11
    mission = sse.Mission(sse.Rules(**BOAT, walls=walls), stay)
    read(mission, {10: 9, 12: 1})
    assert mission.alarms == []


def test_only_the_hazard_has_the_slope():
    mission = sse.Mission(sse.Rules(**BOAT, hazard_variances=1e-4, hazard_scale=10), stay)
    cells = [(0, 10), (0, 11)]
    mission.step(HOME, [(cells, [0, 90])], [(cells, [7, 7])])
    assert mission.alarms == []
    mission.step(HOME, [None], [([(0, 12)], [1])])
    assert (kinds(mission), mission.view.mean[0, 11]) == (["contradiction"], 90)
    assert columns(mission.certified) == [50]


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"variances": 1}, [2.0, 3, 4]),
        ({"variances": 1, "b": -1, "c": -4, "drift": 1e-9}, [4.0, 3, 2]),
        (COUNTER | {"c": -0.05}, 0.05 / np.exp([0, 0.2, 0.4])),
        (COUNTER | {"c": -1e4}, 1e4 / np.exp([0, 0.2, 0.4])),
    ],
)
def test_false_contradictions_are_within_a_tenth_of_delta(changes, field):
    """The field is as steep as it may be, the start is safe by nothing, and δ is large."""
    rules, rng, alarmed = (
        sse.Rules(**BOAT | changes | {"shape": (1, 3)}, delta=0.9),
        np.random.default_rng(0),
        0,
    )
    cells, values = [(0, 0), (0, 1), (0, 2)] * 60, np.tile(field, 60)
    for _ in range(100):
        mission = sse.Mission(rules, stay)
        for _ in range(2):
            mission.step(
                [(0, 0)], [(cells, rng.poisson(values) if rules.variances is None else rng.normal(values))]
            )
        alarmed += "contradiction" in kinds(mission)
    assert alarmed <= 9


def test_an_honest_survey_of_a_field_as_steep_as_declared_raises_no_alarm():
    field = 2000 * np.exp(-0.2 * np.hypot(*np.indices((20, 20))))
    mission = sse.Mission(sse.Rules(**COUNTER | {"shape": (20, 20), "num_agents": 3}), "random")
    path = survey(mission, field, [(19, 19), (10, 12), (15, 3)], 300)
    assert mission.alarms == []
    assert 200 < field[*path.T].max() <= 400


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (([2.5],), "whole and not negative, not 2.5"),
        (([-1],), "not negative, not -1"),
        (([3], [3]), "no variances"),
    ],
)
def test_a_counter_reports_counts(entry, cause):
    with pytest.raises(ValueError, match=cause):
        sse.Mission(sse.Rules(**COUNTER), stay).step(HOME, [(HOME, *entry)])


def test_a_belief_takes_the_mean_of_several_counts():
    belief = sse.Belief(sse.Rules(**COUNTER), HOME)
    belief.add(0, HOME, [7 / 3], counts=3)
    assert belief.view().mean[0, 50] == pytest.approx(7 / 3)
    with pytest.raises(ValueError, match="whole"):
        belief.add(0, HOME, [7 / 3], counts=2)
