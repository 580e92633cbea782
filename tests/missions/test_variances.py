"""Readings that bring their own variances."""

import math

import numpy as np
import pytest

import safe_source_env as sse
from missions.surveys import kinds, stay

ROBOT = {"shape": (1, 400), "num_agents": 1, "b": 1, "c": -1e9, "radii": 1, "variances": 4, "scale": 100}
CELLS = np.argwhere(np.ones((1, 400)))


def test_they_weigh_the_readings_and_survive_a_save(tmp_path):
    mission = sse.Mission(sse.Rules(**ROBOT), stay)
    mission.step([(0, 0)], [([(0, 1), (0, 1), (0, 2), (0, 3)], [30, 34, np.nan, 7], [1, 9, np.nan, 4e6])])
    mission.step([(0, 0)], [([(0, 1)], [31])])
    mission.step([(0, 0)], [([(0, 4), (0, 5)], [1, 2], 1e-12)])
    mission.save(tmp_path / "m.npz")
    weights = 1 / np.array([1, 9, 4])
    for view in (mission.view, sse.Mission.load(tmp_path / "m.npz", stay).view):
        assert view.mean[0, 1] == pytest.approx(np.average([30, 34, 31], weights=weights))
        assert view.std[0, 1:6] == pytest.approx([weights.sum() ** -0.5, np.inf, 2e3, 1e-6, 1e-6])


def test_the_audit_judges_a_reading_by_its_own_variance():
    alarms = []
    for value, variance in (90, 900), (90, 4), (53, 4), (53, 1e-4):
        mission = sse.Mission(sse.Rules(**ROBOT), stay)
        mission.step([(0, 0)], [([(0, 1)], [50], 1e-4)])
        mission.step([(0, 0)], [([(0, 1)], [value], variance)])
        alarms.append(len(mission.alarms))
    assert alarms == [0, 1, 0, 1]


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("drift", [0, 1e-3])
@pytest.mark.parametrize("powers", [(-100, -20), (-6, 0), (1, 4), (-30, 30), (20, 100)])
def test_bounds_hold_for_any_variances(precision, drift, powers):
    mission = sse.Mission(sse.Rules(**ROBOT, precision=precision, drift=drift), stay)
    rng = np.random.default_rng(0)
    truth = rng.uniform(-1e4, 1e4, 400)
    for _ in range(40):
        variances = 10 ** rng.uniform(*powers, 400)
        values = (truth + rng.normal(0, np.sqrt(variances))).clip(-1e15, 1e15)
        mission.step([(0, 0)], [(CELLS, np.where(np.abs(values) < 1e15, values, np.nan), variances)])
        truth += drift
        assert ((mission.view.lower[0] <= truth) & (truth <= mission.view.upper[0])).all()
    assert "contradiction" not in kinds(mission)
    assert np.isfinite(sse.observe(mission.view)).all()


def test_bounds_allow_for_the_rounding_of_many_light_readings():
    """In float32 this mean stalls: each reading would move it by less than half a unit in its last place."""
    belief = sse.Belief(sse.Rules(**ROBOT | {"variances": 1e-4}, precision="single"), [(0, 0)])
    belief.add(0, [(0, 1)] * 3000, [1e6 + 60] * 3000, variances=0.1)
    belief.add(0, [(0, 1)] * 60_000, [1e6] * 60_000, variances=0.1)
    view, exact = belief.view(), 1e6 + 60 / 21
    assert view.mean[0, 1] > exact + 50
    assert view.lower[0, 1] <= exact


def test_an_ageing_beta_covers_the_range_of_the_variances():
    """One reading by the horizon would need 15 doublings, and these variances span 120 more."""
    belief = sse.Belief(sse.Rules(**ROBOT, drift=1, horizon=1), [(0, 0)])
    belief.add(0, [(0, 1), (0, 2), (0, 3)], [0, 0, 0], variances=[4, 4 * 2.0**-90, 4 * 2.0**30])
    least = 1.4355 * math.sqrt(math.log(2 * 400 * 135 / 0.05))
    assert least <= belief.view().upper[0, 1] / 2 <= 1.4 * least


@pytest.mark.parametrize(
    ("variances", "cause"),
    [
        (0, "must be positive"),
        ([1, -1], "must be positive"),
        ([1, np.nan], "must be finite"),
        ([np.inf, 1], "must be finite"),
        ([1, 1, 1], "one number or have shape"),
    ],
)
def test_bad_variances_are_refused(variances, cause):
    with pytest.raises(ValueError, match=f"variance.*{cause}"):
        sse.Mission(sse.Rules(**ROBOT), stay).step([(0, 0)], [([(0, 1), (0, 2)], [5, 5], variances)])
