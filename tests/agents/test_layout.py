import numpy as np
import pytest

import safe_source_env as sse
from safe_source_agents import layout


@pytest.mark.parametrize("scenario", ["peaks", "hazard", "ceiling", "seabed", "mixed-team"])
def test_the_observation_holds_the_action_mask(scenario):
    batch, rng = sse.batch_env(scenario, 8), np.random.default_rng(0)
    observations, info = batch.reset(seed=0)
    for _ in range(100):
        masks = observations.reshape(24, -1)[:, layout.SAFETY[1:4, 1:4].ravel()] > 0
        masks[:, 4] = True
        assert np.array_equal(masks, info["action_mask"].reshape(24, 9))
        observations, *_, info = batch.step(rng.integers(9, size=(8, 3)))


def test_the_names_point_at_what_they_say():
    field = np.add.outer(10.0 * np.arange(9), np.arange(9))
    batch = sse.batch_env(field=field, b=1, c=0, noise_variance=1e-9, starts=[(4, 4), (0, 6)], num_agents=2)
    batch.reset(seed=0)
    seen = batch.step([[4, 4]])[0][0, 0]
    np.testing.assert_allclose(seen[layout.RISE_BY_ACTION], layout.STEPS @ [10, 1] * 4 / 88, atol=1e-4)
    np.testing.assert_allclose(seen[layout.TEAMMATES[0, :3]], [-1, 0.5, 0.1])
    assert seen[layout.TIME] == pytest.approx(1 / 800)
