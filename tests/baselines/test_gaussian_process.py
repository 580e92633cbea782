import numpy as np

from safe_source_baselines.planning.gaussian_process import AMPLITUDE, GaussianProcess


def test_matches_the_exact_posterior_where_one_patch_holds_all_readings():
    rng, shape = np.random.default_rng(0), (8, 11)
    cells = np.indices(shape).reshape(2, -1).T
    weights = rng.integers(0, 4, len(cells)) * (cells[:, 1] < 7.0)
    means = 50 + 3 * cells[:, 0] + rng.normal(0, 2, len(cells))
    model = GaussianProcess(shape, prior=30, scale=100, noise=5, length=5, roughness=0.03)
    model.update(means.reshape(shape), weights.reshape(shape))

    squares = ((cells[:, None] - cells) ** 2).sum(axis=2)
    kernel, seen = (100 * AMPLITUDE) ** 2 * np.exp(-squares / 50) + 9 * np.eye(len(cells)), weights > 0
    gains = np.linalg.solve(kernel[seen][:, seen] + np.diag(25 / weights[seen]), kernel[seen]).T
    exact = [30 + gains @ (means[seen] - 30), np.sqrt(np.diag(kernel - gains @ kernel[seen]))]
    np.testing.assert_allclose(model.posterior[..., :8], np.reshape(exact, (2, *shape))[..., :8], atol=0.15)


def test_refits_only_on_news_and_leaves_far_ground_at_the_prior():
    model, weights = GaussianProcess((40, 40), 30, 100, 5, 5, 0), np.zeros((40, 40))
    weights[:5, :5] = 100
    means = np.where(weights > 0, 80, np.nan)
    assert model.update(means, weights)
    assert not model.update(means, weights * 1.01)
    assert model.update(means, weights * 2)
    np.testing.assert_allclose(model.posterior[:, [2, 39], [2, 39]], [[80, 30], [0, 30]], atol=0.5)
