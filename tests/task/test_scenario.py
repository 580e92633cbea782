import dataclasses
import json

import numpy as np
import pytest

import safe_source_env as sse

FIELD = np.arange(12.0).reshape(3, 4) + 100
OWN = {"field": FIELD, "b": 1, "c": 102, "noise_variance": 1}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_agent": 2}, "did you mean 'num_agents'"),
        ({"moves": "wlak"}, "did you mean 'walk'"),
        ({"num_agents": 0}, "num_agents"),
        ({"num_agents": 1025}, "1,024"),
        ({"sensor_radius": 33}, "32"),
        ({"max_cycles": 10**6 + 1}, "1,000,000"),
        ({"field": {"shape": [2049, 50]}}, "2,048"),
        ({"field": {"cuont": 3}}, "did you mean 'count'"),
        ({"field": {"count": 40}}, "no room"),
        ({"noise_variance": 0}, "positive"),
        ({"c": float("nan")}, "finite"),
        ({"delta": 1}, "between 0 and 1"),
        ({"b": 0}, "must not be 0"),
        ({"b": [2, 19]}, "2 values for 3 agents"),
        ({"b": {"uniform": [-1, 1]}}, "must not include 0"),
        ({"b": {"uniform": [5, 2]}}, "low to high"),
        ({"b": 1, "c": 1e4}, "no cell is safe"),
        ({"starts": [(0, 0), (0, 0), (50, 0)]}, "outside"),
        ({"field": FIELD}, "give b, c, noise_variance"),
        ({"hazard": {"field": np.ones((50, 50)), "noise_variance": 1}}, "give b, c"),
        (OWN | {"hazard": {"field": np.ones((2, 2)), "noise_variance": 1}}, "shape"),
        (OWN | {"c": 112}, "no cell is safe for agent_0"),
        (OWN | {"starts": [(2, 2), (0, 1), (2, 2)]}, r"\(0, 1\) of agent_1 is unsafe"),
        (OWN | {"field": [1, 2, 3]}, "2 dimensions"),
        (OWN | {"field": [[1, np.inf]]}, "infinite"),
        (OWN | {"field": [[np.nan]]}, "no cell with data"),
        (OWN | {"field": np.broadcast_to(200.0, (2049, 10**6))}, "2,048"),
    ],
)
def test_bad_values(settings, cause):
    for make in (sse.Scenario, sse.parallel_env):
        with pytest.raises(ValueError, match=cause):
            make(**settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"num_agents": 2.5},
        {"num_agents": True},
        {"c": "30"},
        {"shield": "no"},
        {"field": "a.tif"},
        {"hazard": 3},
    ],
)
def test_wrong_types(settings):
    with pytest.raises(TypeError, match=next(iter(settings))):
        sse.Scenario(**settings)


def test_a_batch_past_the_limits_is_refused():
    with pytest.raises(ValueError, match="65,536"):
        sse.batch_env("peaks", 65_537)
    with pytest.raises(ValueError, match="GiB of memory"):
        sse.batch_env("peaks", 65_536, field=sse.Peaks(shape=(2048, 2048)))


@pytest.mark.parametrize("name", ["paper", "hazard"])
def test_a_users_field_inherits_nothing_in_other_units(name):
    scenario = sse.get_scenario(name, min_prominence=30).replace(**OWN, hazard=None)
    assert (scenario.background, scenario.scale, scenario.min_prominence) == (100, 11, None)


def test_another_field_keeps_the_hazard_and_the_limit_on_it():
    hazard = sse.Hazard(FIELD - 100, noise_variance=1)
    guarded = sse.Scenario(field=FIELD, hazard=hazard, b=-1, c=-5, noise_variance=1)
    for field in (FIELD * 2, sse.Peaks(shape=FIELD.shape, count=1)):
        other = guarded.replace(field=field, noise_variance=4)
        assert (other.hazard, other.b, other.c) == (hazard, -1, -5)
    with pytest.raises(ValueError, match="the hazard has shape"):
        guarded.replace(field=FIELD.T, noise_variance=4)


def test_a_hazard_that_follows_its_field_is_not_dropped_with_it():
    with pytest.raises(ValueError, match="hazard=None"):
        sse.get_scenario("hazard", **OWN)


def test_a_generator_keeps_the_scenarios_limit():
    assert sse.get_scenario("seabed", field=sse.Peaks()) == sse.get_scenario("peaks")
    assert sse.get_scenario("ceiling", field={"shape": [64, 64]}).c == -70


def test_a_scenario_is_frozen_and_owns_its_field():
    field = FIELD.copy()
    scenario = sse.Scenario(**OWN | {"field": field})
    field[:] = 0
    assert scenario == sse.Scenario(**OWN)
    assert not scenario.field.flags.writeable
    with pytest.raises(dataclasses.FrozenInstanceError):
        scenario.c = 0


def test_masked_cells_are_walls():
    assert sse.Scenario(**OWN | {"field": np.ma.masked_equal(FIELD, 105)}).walls.sum() == 1


@pytest.mark.parametrize("name", ["passes", "hazard", "mixed-team"])
def test_a_generated_scenario_is_plain_data(name):
    scenario = sse.get_scenario(name)
    assert sse.Scenario(**json.loads(json.dumps(scenario.describe()))) == scenario
