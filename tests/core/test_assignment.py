import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from safe_source_env.core.jit.compiling import Entry
from safe_source_env.core.levels.assignment import assign, no_options, offer


@Entry
def labels_assigned(gains):
    options = no_options(len(gains))
    for agent, label in np.ndindex(gains.shape):
        offer(options[agent], gains[agent, label], label, label)
    labels = assign(options)
    for agent, choice in enumerate(labels):
        labels[agent] = options[agent, choice].label if choice >= 0 else -1
    return labels


@pytest.mark.parametrize("kind", ["random", "tied", "alike"])
def test_it_matches_scipy(kind):
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(1, 25, 2)
        gains = {
            "random": rng.random(shape),
            "tied": rng.integers(4, size=shape),
            "alike": rng.random(shape[1]),
        }
        gains = gains[kind] * (rng.random(shape) < rng.random()).astype(float)
        labels = labels_assigned(gains)
        placed = np.flatnonzero(labels >= 0)
        assert len(set(labels[placed])) == len(placed)
        best = gains[linear_sum_assignment(gains, maximize=True)].sum()
        assert gains[placed, labels[placed]].sum() == pytest.approx(best)
