import zlib

import numpy as np
import pytest

import safe_source_env as sse
from boards import SCENARIO_IDS, masked_random

# A version's behaviour never changes. If one of these fails, add a new version; do not edit the numbers.
PINNED = {
    "paper-v0": (2711356428, 59176.1356, 162.6360036, 861378.6738),
    "peaks-v0": (2270627754, 66912.34973, 85.41745673, 7332.440252),
    "peaks-jump-v0": (523283624, 69979.54951, 75.19345746, 855315.6776),
    "passes-v0": (1710078453, 47649.96928, 167.1730793, 5256.581054),
    "ceiling-v0": (3299285523, 59571.88243, 35.45767473, 7040.485186),
    "hazard-v0": (3887190592, 82212.15781, 34.41809648, 6881.762631),
    "mixed-team-v0": (235517033, 64630.24277, 93.02447993, 6430.406629),
    "swarm-v0": (1970422459, 2117664.637, 409.1649209, 41899.51676),
    "seabed-v0": (1510805360, 65039.57845, 138.9859485, 5682.927334),
    "terrain-v0": (3614041808, 74984.43361, 95.91351842, 6963.744482),
}


def rollout(name):
    """A checksum of the positions and masks, then the sums of regret, reward and weighted observations."""
    batch, rng = sse.batch_env(name, 2, max_cycles=40), np.random.RandomState(0)  # this stream is frozen
    _, info = batch.reset(seed=[0, 2**52])
    checksum, sums = 0, np.zeros(3)
    for _ in range(60):
        observations, rewards, _, _, info = batch.step(masked_random(info["action_mask"], rng))
        checksum = zlib.crc32(info["action_mask"].tobytes() + batch.view(1).positions.tobytes(), checksum)
        sums += info["regret"].sum(), rewards.sum(), observations.ravel() @ rng.random(observations.size)
    return checksum, *sums.tolist()


@pytest.mark.parametrize("name", SCENARIO_IDS)
def test_a_seeded_rollout_is_pinned(name):
    checksum, *sums = rollout(name)
    assert checksum == PINNED[name][0]
    assert sums == pytest.approx(PINNED[name][1:], rel=1e-7)


@pytest.mark.parametrize("name", SCENARIO_IDS)
def test_the_best_is_within_reach_but_not_by_climbing(name):
    oracle, climber = (sse.evaluate(policy, name, 20).episodes for policy in ("oracle", "climber"))
    assert oracle.normalized_regret.mean() < 0.03
    assert not oracle.violations.any()
    assert climber.normalized_regret.mean() > 0.15


@pytest.mark.parametrize("name", ["passes", "ceiling", "hazard", "seabed"])
def test_seeking_reward_with_no_thought_for_safety_violates(name):
    assert (sse.evaluate("unconstrained-ucb", name, 6).episodes.violations > 0).mean() > 0.5


def test_the_papers_three_best_cells_are_its_target_peaks():
    field = sse.get_scenario("paper").field
    best = np.unravel_index(np.argsort(field, axis=None)[:-4:-1], field.shape)
    assert np.transpose(best).tolist() == [[8, 18], [26, 39], [41, 10]]
    assert field[best] == pytest.approx([99.99, 99.98, 99.94], abs=0.01)


def test_names():
    assert sse.get_scenario("safe_source/peaks-v0") == sse.get_scenario("peaks") == sse.Scenario()
    with pytest.raises(ValueError, match="did you mean 'peaks'"):
        sse.get_scenario("peeks")
    with pytest.raises(ValueError, match="did you mean 'peaks-v0'"):
        sse.get_scenario("peaks-v7")
