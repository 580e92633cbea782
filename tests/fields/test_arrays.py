import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from safe_source_env import load_field

FIELD = [[1, 2, 3], [4, 5, 6]]
POINTS = np.array([[0, 10, 1], [10, 10, 2], [20, 10, 3], [0, 0, 4], [10, 0, 5], [20, 0, 6]])
STACK = np.arange(24.0).reshape(2, 3, 4)


@pytest.fixture(params=["npy", "npz", "mat"])
def load(request, tmp_path):
    def write_and_load(array, **options):
        path = tmp_path / f"field.{request.param}"
        if request.param == "mat":
            pages = np.moveaxis(array, 0, -1) if np.ndim(array) == 3 else array
            scipy.io.savemat(path, {"depth": pages, "note": "made up", "spacing": 10})
        else:
            (np.save if request.param == "npy" else np.savez)(path, array)
        return load_field(path, **options)

    return write_and_load


def test_a_grid_is_read_as_stored(load):
    assert_array_equal(load(FIELD), FIELD)


def test_points_are_asked_about_and_read_as_told(load):
    with pytest.raises(ValueError, match='layout="grid" or layout="points"'):
        load(POINTS)
    assert_array_equal(load(POINTS, layout="points"), FIELD)
    assert_array_equal(load(POINTS, layout="grid"), POINTS)
    assert_array_equal(load(np.c_[POINTS, np.ones(6)][:, ::-1], layout="points", x=4, y=3, value=2), FIELD)


@pytest.mark.parametrize("shape", [(3, 3), (6, 4), (9, 7), (100, 10), (4, 50)])
def test_plain_grids_raise_no_question(load, shape):
    rows, columns = np.indices(shape)
    for field in np.random.default_rng(0).normal(size=shape), rows, columns, rows + 100 * columns:
        assert_array_equal(load(field), field)


def test_frames_are_picked_from_1_or_stacked(load):
    assert_array_equal(load(STACK, time=2), STACK[1])
    assert_array_equal(load(STACK, time="all"), STACK)
    assert_array_equal(load(STACK, time="all", shape=(1, 2), keep="max"), [[[9, 11]], [[21, 23]]])
    assert_array_equal(load(STACK[0], time="all"), STACK[:1])
    for time in None, 0, 3, "last":
        with pytest.raises(ValueError, match='time= a number from 1 to 2, or time="all"'):
            load(STACK, time=time)


def test_walls_must_not_move(load):
    with pytest.raises(ValueError, match=r"cell \(0, 1\) has data in only one of frames 1 and 2"):
        load(np.where(STACK == 13, np.nan, STACK), time="all")


def test_records_are_read_by_their_names(tmp_path):
    np.save(tmp_path / "log.npy", np.rec.fromarrays(POINTS.T[::-1], names="depth,y,x"))
    assert_array_equal(load_field(tmp_path / "log.npy"), FIELD)


def test_matlab_variables_are_picked_by_name_and_may_be_sparse(tmp_path):
    scipy.io.savemat(
        path := tmp_path / "field.mat", {"salt": np.eye(2), "depth": scipy.sparse.csc_array(FIELD)}
    )
    with pytest.raises(ValueError, match="pick one of 'salt', 'depth'"):
        load_field(path)
    assert_array_equal(load_field(path, value="depth"), FIELD)
