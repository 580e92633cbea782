"""`frontier` with point sensors and counters."""

import numpy as np
import pytest
from scipy import interpolate, sparse

import safe_source_env as sse
from safe_source_baselines import Frontier
from safe_source_baselines.frontier.points.lattice import smooth
from safe_source_env.evaluation.episodes import run_episodes
from safe_source_env.kernels import Entry

ROWS, COLS = np.indices((21, 45))
COUNTER = {"sensor": "counts", "sensor_radius": 0, "log_slope": 1 / 3, "background": 0}
ALTIMETER = {"sensor_radius": 0, "noise_variance": 0.25, "slope": 10, "scale": 100, "background": 0}

smooth_entry = Entry(smooth)


def emitter(col, rate):
    return rate / (1 + ((ROWS - 10) ** 2 + (COLS - col) ** 2) / 4**2)


def hill(col, top):
    return top * np.exp(-((ROWS - 10) ** 2 + (COLS - col) ** 2) / 90)


def track_on(field, starts, steps=300, **settings):
    """Play an episode in which no move may need the shield. The track is shaped (steps, agents, 2)."""
    task = sse.Scenario(
        field=field, starts=starts, num_agents=len(starts), max_cycles=steps, shield=True, **settings
    )
    track = []

    def watch(engine):
        track.append([engine.view(0, agent).positions[agent].copy() for agent in range(len(starts))])

    (row,) = run_episodes(Frontier(), task, [0], watch).episodes.itertuples()
    assert row.interventions == row.stranded == row.violations == 0
    return np.array(track[1:])


def test_the_lattice_gives_the_exact_posterior_of_its_prior():
    rng, (rows, cols), spacing, length, deviation = np.random.default_rng(0), (11, 14), 3, 5.0, 2.0
    precisions = rng.uniform(0.5, 9, rows * cols) * (rng.random(rows * cols) < 0.2)
    values, decay = rng.normal(size=rows * cols), spacing / length

    def along(cells):
        nodes = np.arange((cells - 1) // spacing + 3)
        bends = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(len(nodes),) * 2).toarray()
        bends[[0, -1], [0, -1]] = 1 + (2**0.5 - 1) * decay
        knots = np.arange(-2, len(nodes) + 1)
        return interpolate.BSpline.design_matrix(np.arange(cells) / spacing, knots, 2).toarray(), bends

    (downs, row_bends), (acrosses, col_bends) = along(rows), along(cols)
    shares, operator = np.kron(downs, acrosses), sparse.kronsum(col_bends, row_bends).toarray()
    operator += decay**2 * np.eye(len(operator))
    prior = operator @ operator / (4 * np.pi * (decay * deviation) ** 2)
    covariance = shares @ np.linalg.solve(prior + shares.T * precisions @ shares, shares.T)

    means, variances = smooth_entry(values, precisions, cols, spacing, length, deviation)
    np.testing.assert_allclose(means, covariance @ (precisions * values), atol=1e-9)
    np.testing.assert_allclose(variances, covariance.diagonal())


def test_unread_ground_has_about_the_deviation_asked_for():
    _, variances = smooth_entry(np.zeros(40 * 40), np.zeros(40 * 40), 40, 3, 9.0, 2.0)
    assert np.sqrt(variances) == pytest.approx(2.0, rel=0.2)


@pytest.mark.parametrize(("rate", "limit"), [(1500, 300), (3e4, 3e3)])
def test_it_ends_on_a_cell_from_which_no_step_could_be_proved(rate, limit):
    field = 1 + emitter(38, rate)
    track = track_on(field, [(2, 2)], b=-1, c=-limit, scale=limit, **COUNTER)
    assert limit / np.exp(1 / 3) < field[*track[-1, 0]] <= limit


def test_it_follows_a_faint_tail_up_four_orders_of_magnitude():
    field = 1e4 / (1 + np.hypot(ROWS - 10, COLS - 40) / 3) ** 3.6
    track = track_on(field, [(2, 2)], b=-1, c=-1e6, scale=1e4, **COUNTER | {"log_slope": 1.2})
    assert field[2, 2] < 1
    assert (track[150:, 0] == (10, 40)).all()


def test_two_that_meet_one_hidden_source_from_both_sides_do_not_share_it():
    field = 1 + emitter(13, 1000) + emitter(40, 120)
    track = track_on(field, [(10, 1), (10, 24)], 500, b=-1, c=-300, scale=300, **COUNTER)
    assert sorted(track[-1, :, 1]) == [pytest.approx(13, abs=9), pytest.approx(40, abs=1)]


@pytest.mark.parametrize("settings", [{}, {"moves": "jump"}, {"sensor_radius": (0, 2)}])
def test_a_team_takes_both_hills_above_a_floor(settings):
    field = 30 + hill(12, 50) + hill(34, 70)
    track = track_on(field, [(3, 2), (17, 2)], b=1, c=10, **ALTIMETER | settings)
    np.testing.assert_allclose(sorted(track[-1].tolist(), key=max), [(10, 12), (10, 34)], atol=1)


def test_it_takes_straight_steps_where_no_diagonal_one_can_be_proved():
    depths = np.full(ROWS.shape, 13.0)  # a diagonal step may lose 14
    hazard = sse.Hazard(depths, noise_variance=0.01, scale=20)
    track = track_on(hill(15, 100), [(3, 6)], hazard=hazard, b=1, c=0, **ALTIMETER)
    assert track[-1, 0] == pytest.approx((10, 15), abs=1)


def test_it_goes_round_a_hazard_and_a_wall():
    field = hill(36, 100) + COLS / 5
    field[:8, 22] = np.nan
    hazard = sse.Hazard(hill(22, 80), noise_variance=0.25, scale=100)
    track = track_on(field, [(6, 3)], 500, hazard=hazard, b=-1, c=-55, **ALTIMETER)
    assert track[-1, 0] == pytest.approx((10, 36), abs=1)


def test_a_sounder_leaves_the_flats_before_the_tide_does():
    tide = 2 + 2 * np.cos(2 * np.pi * np.arange(61) / 30)
    depths = 1 + 0.8 * np.maximum(24 - COLS, 0) + tide[:, None, None]
    hazard = sse.Hazard(depths, noise_variance=0.0025, scale=10)
    settings = ALTIMETER | {"slope": 0.8, "hazard": hazard, "frame_steps": 10}
    cols = track_on(hill(32, 100), [(10, 18)], 600, b=1, c=2, **settings)[:, 0, 1]
    assert min(cols[:70].max(), cols[260:370].max()) > 29
    assert cols[[150, 450]].max() < 23


def test_it_backs_away_from_a_source_while_it_can_still_prove_a_way():
    frames = np.array([hill(38 - 0.4 * frame, 100) for frame in range(55)])
    track = track_on(frames, [(10, 20)], 540, b=-1, c=-70, frame_steps=10, **ALTIMETER)
    assert frames[np.arange(540) // 10, *track[:, 0].T].mean() > 35


def test_windows_explore_under_a_ceiling_far_below_the_scale():
    field = 8 + emitter(36, 1e3) / (1 + abs(COLS - 36))
    settings = COUNTER | {"sensor_radius": 1, "log_slope": None}
    track = track_on(field, [(10, 14)], b=-1, c=-40, scale=1e5, **settings)
    assert field[*track[-1, 0]] > 25


def test_two_that_meet_on_one_source_under_radio_part_again():
    field = 1 + emitter(8, 150) + emitter(36, 200)
    track = track_on(field, [(8, 21), (9, 23)], b=-1, c=-400, scale=300, radio_range=4, **COUNTER)
    assert sorted(track[-1, :, 1]) == [pytest.approx(8, abs=1), pytest.approx(36, abs=1)]


def test_it_has_less_regret_than_safesearch_on_radiation():
    ours, theirs = (
        sse.evaluate(policy, "radiation", 20, split="tune").episodes for policy in ("frontier", "safesearch")
    )
    assert ours.regret.mean() < 0.9 * theirs.regret.mean()
    assert not ours.violations.any()


def test_a_step_must_cost_something():
    with pytest.raises(ValueError, match="earning_discount"):
        Frontier(earning_discount=1)
