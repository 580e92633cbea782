import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from safe_source_env import load_field


@pytest.fixture
def load(tmp_path):
    def write_and_load(x, y, values, header="x,y,z", **options):
        np.savetxt(tmp_path / "points.csv", np.c_[x, y, values], delimiter=",", header=header, comments="")
        return load_field(tmp_path / "points.csv", **options)

    return write_and_load


@pytest.mark.parametrize("options", [{}, {"shape": (5, 7), "keep": "min"}, {"shape": (4, 3), "keep": "max"}])
def test_rounded_shuffled_points_with_gaps_equal_their_grid(load, tmp_path, options):
    rng = np.random.default_rng(0)
    field = rng.normal(size=(17, 23))
    field[5] = field[9, 9] = np.nan
    np.save(tmp_path / "field.npy", field)
    rows, columns = rng.permutation(np.argwhere(~np.isnan(field))).T
    loaded = load(np.round(5e5 + columns / 3, 2), 6e6 - rows * 0.1, field[rows, columns], **options)
    assert_array_equal(loaded, load_field(tmp_path / "field.npy", **options))


def test_repeated_places_need_the_dangerous_side(load):
    points = [0, 1, 0, 1, 1], [0, 0, 1, 1, 1], [1, 2, 3, 4, 9]
    with pytest.raises(ValueError, match="keep="):
        load(*points)
    assert_array_equal(load(*points, keep="max"), [[3, 9], [1, 2]])


@pytest.mark.parametrize("decimals", [0, 9])
def test_scattered_points_are_interpolated_north_up(load, decimals):
    x, y = np.random.default_rng(1).uniform(0, 500, (2, 900)).round(decimals)
    field = load(x, y, x + 2 * y, shape=(101, 101))
    plane = np.linspace(x.min(), x.max(), 101) + 2 * np.linspace(y.max(), y.min(), 101)[:, None]
    assert_allclose(field[10:-10, 10:-10], plane[10:-10, 10:-10], atol=7.5)  # half a cell's rise


def test_unsurveyed_ground_has_no_data(load):
    x, y = np.random.default_rng(2).uniform(-1, 1, (2, 3000))
    ring = (np.hypot(x, y) < 1) & (np.hypot(x, y) > 0.4)
    field = load(x[ring], y[ring], x[ring], shape=(61, 61))
    assert np.isnan(field[[0, 30, 60], [0, 30, 60]]).all()
    assert np.isfinite(field[30, 5:15]).all()


@pytest.mark.parametrize("options", [{}, {"shape": (6, 6), "keep": "max"}])
def test_one_dangerous_reading_survives(load, options):
    x, y = np.random.default_rng(3).uniform(size=(2, 400))
    assert np.nanmax(load(x, y, np.arange(400) == 7, **options)) == 1


def test_longitudes_may_cross_the_date_line(load):
    field = load([179, -180, -179] * 2, [1, 1, 1, 0, 0, 0], range(6), header="lon,lat,z")
    assert_array_equal(field, [[0, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize("y", [[1, 1, 1], [0, 1, 2]])
def test_a_line_of_points_is_refused(load, y):
    with pytest.raises(ValueError, match="one line"):
        load([0, 1, 2], y, [1, 2, 3])


@pytest.mark.parametrize(
    ("header", "spread", "stray", "repeats"),
    [("lon,lat,z", 0.01, 0, 1), ("lon,lat,z", 20, 0, 30), ("x,y,z", 0.01, 0, 30), ("x,y,z", 1, -9999, 1)],
)
def test_a_row_with_no_fix_is_refused_by_its_line(load, header, spread, stray, repeats):
    x, y = np.random.default_rng(4).uniform(0, spread, (2, 20)) + np.array([[120], [40]])
    lost = [stray] * repeats
    with pytest.raises(ValueError, match="line 22 lies far from the rest"):
        load([*x, *lost], [*y, *lost], range(20 + repeats), header=header)


def test_a_survey_may_include_the_origin(load):
    assert_array_equal(load([0, 1] * 2, [1, 1, 0, 0], range(4), header="lon,lat,z"), [[0, 1], [2, 3]])
