import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import safe_source_env as sse

GRID = sse.Grid(origin=(500, 900), cell_size=(10, 20), shape=(3, 4))


def test_both_ways():
    assert_array_equal(GRID.centres([(0, 0), (2, 3)]), [(505, 890), (535, 850)])
    assert_array_equal(GRID.cells((519, 859)), (2, 1))
    assert_array_equal(GRID.cells([(500, 900), (510, 880), (540, 840)]), [(0, 0), (1, 1), (2, 3)])
    assert GRID.cells([]).shape == (0, 2)


def test_edges_survive_rounding():
    grid = sse.Grid(origin=(400_000.1, 5_000_000.3), cell_size=0.1, shape=(50, 50))
    assert_array_equal(
        grid.cells(grid.origin + np.outer(range(50), (0.1, -0.1))), np.outer(range(50), (1, 1))
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GRID.cells([(505, 890), (499, 890)]), r"\(499.0, 890.0\) is outside .* 500 to 540"),
        (lambda: GRID.cells((505, np.nan)), "missing"),
        (lambda: GRID.cells(np.ma.masked_array([505, 890], [0, 1])), "missing"),
        (lambda: GRID.cells((1, 2, 3)), "pair"),
        (lambda: GRID.centres((-1, 0)), "outside the 3 x 4 grid"),
        (lambda: GRID.centres((0.5, 0)), "whole"),
        (lambda: sse.Grid(origin=(0, 0), cell_size=(1, -1), shape=(2, 2)), "cell_size"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("shape", [None, (4, 6), (1, 9)])
@pytest.mark.parametrize("scattered", [False, True])
def test_every_reading_lies_in_a_cell_that_is_as_dangerous(shape, scattered):
    rng = np.random.default_rng(0)
    places = rng.uniform(0, 9, (81, 2)) if scattered else np.argwhere(np.ones((9, 9)))
    log = pd.DataFrame(places / 100 + (-70.3, 41.7), columns=["lon", "lat"]).assign(dose=rng.normal(size=81))
    field, grid = (load(log, shape=shape, keep="max") for load in (sse.load_field, sse.load_grid))
    assert grid.shape == field.shape
    worst = log.dose.groupby([*grid.cells(log[["lon", "lat"]]).T]).max()
    assert_allclose([field[cell] for cell in worst.index], worst)


def test_a_file_without_coordinates_is_named(tmp_path):
    np.save(tmp_path / "field.npy", np.eye(2))
    with pytest.raises(ValueError, match=r"field\.npy has no coordinates"):
        sse.load_grid(tmp_path / "field.npy")
