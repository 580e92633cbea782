"""The bounds allow for rounding, so the promise holds in float32 too."""

import dataclasses

import numpy as np
import pytest

import safe_source_env as sse
from boards import SCENARIO_IDS

HILL = 100 * np.exp(-((np.indices((9, 9)) - 4.0) ** 2).sum(axis=0) / 20)
OWN = {"field": HILL, "b": 1, "c": 10, "noise_variance": 25}


def precision(scenario="peaks", **settings):
    return sse.parallel_env(scenario, **settings).engine.rules.precision


@pytest.mark.parametrize("name", SCENARIO_IDS)
def test_float32_is_enough_for_our_scenarios_but_counts(name):
    assert precision(name) == ("double" if name == "radiation-v0" else "single")


@pytest.mark.parametrize(
    "settings",
    [
        OWN | {"field": HILL + 1e6, "c": 1e6 + 10},
        OWN | {"field": HILL * 1e30, "c": 1e31, "noise_variance": 25e60},
        OWN | {"field": HILL * 1e9, "scale": 100},
        {"noise_variance": 1e-6},
        {"noise_variance": {"uniform": [1e-6, 25]}},
        {"noise_variance": [25, 25, 1e-3]},
        {"max_cycles": 10**6},
        {"hazard": {"field": np.full((50, 50), 1e6), "noise_variance": 1}, "b": 1, "c": 1e6 - 5},
    ],
)
def test_and_float64_is_chosen_where_it_is_not(settings):
    assert precision(**settings) == "double"


def test_a_longer_horizon_gets_its_precision_with_the_next_level():
    env, made_long = sse.parallel_env("peaks"), sse.parallel_env("peaks", max_cycles=10**6)
    env.reset(seed=3), made_long.reset(seed=3)
    env.max_cycles = 10**6
    env.step(dict.fromkeys(env.agents, 4))
    np.testing.assert_equal(env.reset(), made_long.reset())


@pytest.mark.parametrize("real", ["single", "double"])
@pytest.mark.parametrize(
    ("offset", "deviation", "count"),
    [(1e6, 1, 10**4), (1e6, 1e-9, 100), (77.7, 1e-6, 1000), (77.7, 0.01, 10**6)],
)
def test_the_bounds_enclose_those_of_exact_arithmetic(real, offset, deviation, count):
    """With β = 0 the whole interval is the allowance for rounding."""
    variances, rng = np.array([1, 2.3]) * deviation**2, np.random.default_rng(0)
    rules = sse.Rules(
        shape=(1, 8), num_agents=2, b=1, c=0, radii=1, variances=variances, scale=1, beta=0, precision=real
    )
    belief = sse.Belief(rules, [(0, 0)] * 2)
    for col in range(2 if count > 10**5 else 8):
        readings = (
            offset + rng.uniform(-0.1, 0.1) + np.sqrt(variances)[:, None] * rng.normal(size=(2, count // 2))
        )
        for agent, values in enumerate(readings):
            belief.add(agent, np.broadcast_to((0, col), (len(values), 2)), values)
        exact = offset + np.average((readings - offset).mean(axis=1), weights=1 / variances)
        assert belief.view().lower[0, col] <= exact <= belief.view().upper[0, col]


def test_a_cell_that_only_rounding_would_make_safe_is_not_certified():
    rules = sse.Rules(shape=(1, 2), num_agents=1, b=1, c=1e6, radii=1, variances=1e-12, scale=1)
    for real, value, certified in [("single", 1e6 - 0.01, False), ("double", 1e6 + 0.01, True)]:
        belief = sse.Belief(dataclasses.replace(rules, precision=real), [(0, 0)])
        belief.add(0, [(0, 1)], [value])
        assert belief.view().certified[0, 0, 1] == certified
