import numpy as np
import pytest

import safe_source_env as sse
from safe_source_agents.training.inputs import Inputs
from safe_source_agents.training.symmetry import action_turns, turned


@pytest.mark.parametrize("symmetry", range(1, 8))
def test_a_turned_world_gives_the_turned_observation_and_overview(symmetry):
    rows, cols = np.indices((24, 24))
    field = 60 + 2 * rows + cols + 9 * np.sin(rows * cols)
    starts, moves = np.array([(3, 9), (14, 20), (23, 5)]), np.array([[8, 1, 2], [5, 0, 5], [7, 3, 2]])
    inputs = Inputs(sse.get_scenario("peaks"), central=True)

    def play(symmetry):
        cells = turned(np.arange(24 * 24).reshape(24, 24))[symmetry]
        places = [np.argwhere(cells == 24 * row + col)[0].tolist() for row, col in starts]
        env = sse.batch_env(field=field.ravel()[cells], b=1, c=1, noise_variance=1e-12, starts=places)
        env.reset(seed=0)
        seen = [env.step([np.argsort(action_turns().sources[symmetry])[step]])[0][0] for step in moves][-1]
        features = np.zeros((3, len(inputs.critic_basis.sources)), np.float32)
        inputs.fill(features, seen, env.engine)
        return np.hstack([seen, (features @ inputs.critic_basis.matrix())[:, seen.shape[1] :]])

    sources, signs = (part[symmetry] for part in inputs.critic_turns)
    np.testing.assert_allclose(play(symmetry), signs * play(0)[:, sources], atol=2e-3)
