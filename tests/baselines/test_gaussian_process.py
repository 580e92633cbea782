import numpy as np
import pytest

from safe_source_baselines.planning.gaussian_process import AMPLITUDE, GaussianProcess


def deviations(weights):
    """Those of means of this many readings, each with a variance of 25."""
    with np.errstate(divide="ignore"):
        return 5 / np.sqrt(weights)


def test_matches_the_exact_posterior_where_one_patch_holds_all_readings():
    rng, shape = np.random.default_rng(0), (8, 11)
    cells = np.indices(shape).reshape(2, -1).T
    weights = rng.integers(0, 4, len(cells)) * (cells[:, 1] < 7.0)
    means = 50 + 3 * cells[:, 0] + rng.normal(0, 2, len(cells))
    model = GaussianProcess(shape, prior=30, scale=100, variance=25, length=5, roughness=0.03)
    model.update(means.reshape(shape), deviations(weights).reshape(shape))

    squares = ((cells[:, None] - cells) ** 2).sum(axis=2)
    kernel, seen = (100 * AMPLITUDE) ** 2 * np.exp(-squares / 50) + 9 * np.eye(len(cells)), weights > 0
    gains = np.linalg.solve(kernel[seen][:, seen] + np.diag(25 / weights[seen]), kernel[seen]).T
    exact = [30 + gains @ (means[seen] - 30), np.sqrt(np.diag(kernel - gains @ kernel[seen]))]
    np.testing.assert_allclose(model.posterior[..., :8], np.reshape(exact, (2, *shape))[..., :8], atol=0.15)


def test_refits_only_on_news_and_leaves_far_ground_at_the_prior():
    model, weights = GaussianProcess((40, 40), 30, 100, 25, 5, 0), np.zeros((40, 40))
    weights[:5, :5] = 100
    means = np.where(weights > 0, 80, np.nan)
    assert model.update(means, deviations(weights))
    assert not model.update(means, deviations(weights * 1.01))
    assert model.update(means, deviations(weights * 2))
    np.testing.assert_allclose(model.posterior[:, [2, 39], [2, 39]], [[80, 30], [0, 30]], atol=0.5)


def test_it_forgets_readings_that_the_belief_has_dropped():
    model, means = GaussianProcess((9, 9), 30, 100, 25, 5, 0), np.full((9, 9), 80.0)
    model.update(means, np.ones((9, 9)))
    assert model.update(means, np.full((9, 9), np.inf))
    np.testing.assert_allclose(model.posterior[0], 30)


def test_an_expired_tile_follows_means_that_move_at_a_steady_weight():
    model, std = GaussianProcess((9, 9), 30, 100, 25, 5, 0), np.ones((9, 9))
    model.update(np.full((9, 9), 80.0), std)
    assert not model.update(np.full((9, 9), 50.0), std)
    model.expire(np.array([[3, 3]]))
    assert model.update(np.full((9, 9), 50.0), std)
    np.testing.assert_allclose(model.posterior[0, [3, 8], [3, 8]], [50, 80], atol=1)


@pytest.mark.parametrize("length", [0.1, 2, 3, 4, 5, 6, 1e6])
def test_it_treats_rows_and_columns_alike(length):
    rng = np.random.default_rng(0)
    means, std = rng.uniform(0, 100, (20, 20)), deviations(rng.integers(0, 3, (20, 20)))
    model, mirrored = (GaussianProcess((20, 20), 30, 100, 25, length, 0.02) for _ in range(2))
    model.update(means, std)
    mirrored.update(means.T, std.T)
    np.testing.assert_allclose(model.posterior, mirrored.posterior.swapaxes(1, 2), atol=1e-6, equal_nan=False)
