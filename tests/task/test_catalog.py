import zlib

import numpy as np
import pytest

import safe_source_env as sse
from boards import SCENARIO_IDS, masked_random

# A version's rules never change: if one of these fails, add a new version. Only a release that changes the
# noise draws, says so in the changelog and raises SIMULATION_VERSION may edit the numbers.
PINNED = {
    "paper-v0": (61456, 58384.08029, 165.276188, 861076.4451),
    "peaks-v0": (3398655157, 65701.33894, 89.45415938, 7268.369522),
    "peaks-jump-v0": (3411168358, 68274.48064, 80.87702038, 855850.0565),
    "passes-v0": (2258937955, 47478.18704, 167.7456867, 5546.955209),
    "ceiling-v0": (1359516780, 59571.88243, 35.45767473, 6993.931476),
    "hazard-v0": (3887190592, 82212.15781, 34.41809648, 6961.307384),
    "mixed-team-v0": (694379066, 67516.97602, 83.40203576, 6212.951754),
    "swarm-v0": (2558652397, 2126195.247, 403.8332902, 41733.02032),
    "seabed-v0": (1553202323, 64972.13115, 139.2107728, 5645.301571),
    "terrain-v0": (1958603978, 77371.23354, 87.95751864, 7004.316813),
    "moving-peaks-v0": (1615290582, 65491.79126, 38.31048224, 6990.4918),
    "moving-ceiling-v0": (743236527, 60846.93416, 34.5065512, 7360.868372),
    "tide-v0": (4038571554, 76093.69846, 45.89608675, 5484.482661),
    "radio-v0": (1508538791, 63952.53706, 95.28349897, 7195.638566),
    "faint-hazard-v0": (3954855014, 81701.09432, 36.12164145, 5158.958714),
    "radiation-v0": (321183327, 233372.8402, 70.99385474, 10138.15082),
    "expedition-v0": (4032724096, 192273.2945, 57.7686103, 10275.19277),
}


def rollout(name):
    """A checksum of the positions and masks, then the sums of regret, reward and weighted observations."""
    batch, rng = sse.batch_env(name, 2, max_cycles=40), np.random.RandomState(0)  # this stream is frozen
    _, info = batch.reset(seed=[0, 2**52])
    checksum, sums = 0, np.zeros(3)
    for _ in range(60):
        observations, rewards, _, _, info = batch.step(masked_random(info["action_mask"], rng))
        checksum = zlib.crc32(
            info["action_mask"].tobytes() + batch.view(1, agent=0).positions.tobytes(), checksum
        )
        sums += info["regret"].sum(), rewards.sum(), observations.ravel() @ rng.random(observations.size)
    return checksum, *sums.tolist()


@pytest.mark.parametrize("name", SCENARIO_IDS)
def test_a_seeded_rollout_is_pinned(name):
    checksum, *sums = rollout(name)
    assert checksum == PINNED[name][0]
    assert sums == pytest.approx(PINNED[name][1:], rel=1e-7)


@pytest.mark.parametrize("name", SCENARIO_IDS)
def test_the_best_is_within_reach_but_not_by_climbing(name):
    oracle, climber = (
        sse.evaluate(policy, name, 20, split="tune").episodes for policy in ("oracle", "climber")
    )
    assert oracle.normalized_regret.mean() < (0.06 if sse.get_scenario(name).is_moving else 0.03)
    assert not oracle.violations.any()
    assert climber.normalized_regret.mean() > 0.15


@pytest.mark.parametrize("name", ["passes", "ceiling", "hazard", "seabed"])
def test_seeking_reward_with_no_thought_for_safety_violates(name):
    assert (sse.evaluate("unconstrained-ucb", name, 6, split="tune").episodes.violations > 0).mean() > 0.5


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
