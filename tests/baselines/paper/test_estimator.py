import numpy as np
import pytest
from scipy.linalg import block_diag

import safe_source_env as sse
from safe_source_baselines.paper import GeneralEstimator

SHAPE, CELLS = (3, 4), 12


def random_covariance(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T + np.eye(size)


def random_measurements(rng, count):
    for _ in range(count):
        read = rng.choice(CELLS, 5, replace=False)
        yield read, rng.normal(50, 10, 5), random_covariance(rng, 5)


def cells_of(read):
    return np.stack(np.unravel_index(read, SHAPE), axis=1)


def test_it_follows_6_and_7_with_a_full_prior_and_correlated_noise():
    rng = np.random.default_rng(0)
    mean, covariance = rng.normal(size=CELLS), random_covariance(rng, CELLS)
    estimator = GeneralEstimator(SHAPE, mean.reshape(SHAPE), covariance)
    for _ in range(4):
        big_y, small_y = np.zeros((CELLS, CELLS)), np.zeros(CELLS)
        for read, values, noise in random_measurements(rng, 3):
            estimator.update(cells_of(read), values, noise)
            weighted = np.eye(CELLS)[read].T @ np.linalg.inv(noise)
            big_y, small_y = big_y + weighted @ np.eye(CELLS)[read], small_y + weighted @ values
        covariance = np.linalg.inv(np.linalg.inv(covariance) + big_y)
        mean = mean + covariance @ (small_y - big_y @ mean)
        np.testing.assert_allclose(estimator.mean.ravel(), mean)
        np.testing.assert_allclose(estimator.covariance, covariance, atol=1e-10)


@pytest.mark.parametrize("known_cells", [0, 5])
def test_cells_without_a_prior_get_generalised_least_squares(known_cells):
    variances = np.where(np.arange(CELLS) < known_cells, 4.0, np.inf)
    estimator = GeneralEstimator(SHAPE, 40, variances.reshape(SHAPE))
    measurements = list(random_measurements(np.random.default_rng(1), 12))
    for read, values, noise in measurements:
        estimator.update(cells_of(read), values, noise)
    reads, values, noises = zip(*measurements, strict=True)
    design = np.eye(CELLS)[np.concatenate(reads)]
    weighted = design.T @ np.linalg.inv(block_diag(*noises))
    covariance = np.linalg.inv(np.diag(1 / variances) + weighted @ design)
    np.testing.assert_allclose(estimator.covariance, covariance, atol=1e-10)
    np.testing.assert_allclose(
        estimator.mean.ravel(), covariance @ (40 / variances + weighted @ np.concatenate(values))
    )


def walk(scenario, steps, **settings):
    env, rng = sse.parallel_env(scenario, **settings), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(steps):
        yield env.view()
        env.step({agent: int(rng.integers(9)) for agent in env.agents})


@pytest.mark.parametrize("scenario", ["mixed-team", "seabed"])
def test_with_no_prior_and_independent_noise_it_is_the_belief(scenario):
    estimator = GeneralEstimator(sse.get_scenario(scenario).shape)
    for view in walk(scenario, 15):
        estimator.observe(view)
    np.testing.assert_allclose(estimator.mean, view.mean, atol=1e-4)
    np.testing.assert_allclose(estimator.std, view.std)


def test_it_observes_the_declared_correlation():
    estimator = GeneralEstimator((50, 50))
    [view] = walk("peaks", 1, num_agents=1, noise_correlation=0.6)
    estimator.observe(view)
    one, other = np.flatnonzero(np.isfinite(view.std))[:2]
    np.testing.assert_allclose(estimator.covariance[one, [one, other]], [25, 15])


def test_a_smooth_prior_informs_cells_that_were_never_read():
    gaps = np.arange(30) - np.arange(30)[:, None]
    estimator = GeneralEstimator((1, 30), 0, 100 * np.exp(-(gaps**2) / 50))
    estimator.update([(0, 10)], [20], 1)
    assert estimator.mean[0, 12] == pytest.approx(20 * 100 / 101 * np.exp(-4 / 50))
    assert estimator.std[0, 12] < 4 < 9.9 < estimator.std[0, 29]


@pytest.mark.parametrize(
    ("cells", "readings", "noise", "message"),
    [
        ([(0, 0), (0, 0)], [1, 2], 1, "distinct"),
        ([(0, 0), (3, 0)], [1, 2], 1, "outside"),
        ([(0, 0), (0, 1)], [1, np.nan], 1, "finite"),
        ([(0, 0), (0, 1)], [1], 1, "one for each cell"),
        ([(0, 0), (0, 1)], [1, 2], [1, 2, 3], "does not fit"),
        ([(0, 0), (0, 1)], [1, 2], [[1, 2], [2, 1]], "positive definite"),
        ([(0, 0), (0, 1)], [1, 2], [[1, 0.5], [0, 1]], "symmetric"),
    ],
)
def test_a_bad_measurement_changes_nothing(cells, readings, noise, message):
    estimator = GeneralEstimator(SHAPE)
    with pytest.raises(ValueError, match=message):
        estimator.update(cells, readings, noise)
    assert np.isinf(estimator.std).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((200, 200),), "limited to 16,384 cells"),
        ((SHAPE, np.zeros((4, 3))), "does not fit"),
        ((SHAPE, 0, 0), "positive variances"),
        ((SHAPE, 0, -np.eye(CELLS)), "positive definite"),
    ],
)
def test_a_bad_prior_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        GeneralEstimator(*arguments)
