"""A mission's picture and its GeoTIFF."""

import io

import numpy as np
import pytest

import safe_source_env as sse
from missions.surveys import stay

GRID = sse.Grid(origin=(500_000, 5_400_000), cell_size=(10, 20), shape=(3, 4), crs="EPSG:32610")
TEAM = {"shape": (3, 4), "num_agents": 2, "b": 1, "c": 10, "radii": 1, "variances": 0.01, "scale": 100}
READ = ([(0, 1), (0, 2), (1, 3)], [30.123456789, 7, 2])
STARTS = [(0, 0), (2, 0)]


def surveyed(**changes):
    mission = sse.Mission(sse.Rules(**TEAM | changes, walls=np.arange(12).reshape(3, 4) == 11), stay)
    mission.step(STARTS, [READ, None], [READ, None] if mission.rules.has_hazard else None)
    return mission


def test_the_geotiff_opens_in_place(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    surveyed().export(path := tmp_path / "map.tif", GRID)
    assert sse.load_grid(path, value="mean") == GRID
    mean, certified = (sse.load_field(path, value=band) for band in ("mean", "certified"))
    assert (mean[0, 1], np.isfinite(mean).sum()) == (30.123456789, 3)
    np.testing.assert_array_equal(certified, [[1, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, np.nan]])
    with rasterio.open(path) as raster:
        assert (raster.crs.to_epsg(), raster.descriptions) == (32610, ("mean", "certified", "std"))
        assert next(raster.sample([(500_035, 5_399_970)])).tolist() == pytest.approx([2, 0, 0.1])
    assert list(tmp_path.iterdir()) == [path]


def test_a_mixed_team_with_a_hazard_gets_more_bands(tmp_path):
    pytest.importorskip("rasterio")
    mission = surveyed(b=[1, 2], hazard_variances=0.01, hazard_scale=50)
    mission.export(path := tmp_path / "map.tif", sse.Grid((0, 0), 2, (3, 4)))
    bands = ("certified", "certified_agent_0", "certified_agent_1", "hazard_mean")
    assert [sse.load_field(path, value=band)[0, 2] for band in bands] == [0, 0, 1, 7]


@pytest.mark.parametrize(
    ("grid", "error", "cause"),
    [
        (sse.Grid((0, 0), 1, (4, 3)), ValueError, "the mission has .3, 4."),
        (sse.Grid((0, 0), 1, (3, 4), "the harbour's"), ValueError, "crs .* is not known"),
        ((0, 0), TypeError, "must be a Grid"),
    ],
)
def test_a_bad_grid_leaves_the_older_file(grid, error, cause, tmp_path):
    pytest.importorskip("rasterio")
    (path := tmp_path / "map.tif").write_text("older")
    with pytest.raises(error, match=cause):
        surveyed().export(path, grid)
    assert path.read_text() == "older"


def test_the_picture_is_in_the_grids_coordinates():
    mission = surveyed(b=[1, 2])
    mission.retire(1)
    mission.step([(0, 1), None], [None, None])
    figure = mission.draw(GRID)
    means, safety = figure.axes
    assert (*safety.get_xlim(), *safety.get_ylim()) == (500_000, 500_040, 5_399_940, 5_400_000)
    assert means.images[0].get_array()[0, 2] == 7
    robots = [line.get_xydata()[0] for line in safety.lines if line.get_marker() == "o"]
    np.testing.assert_array_equal(robots, GRID.centres([(0, 1), (2, 0)]))
    key = {text.get_text() for text in figure.legends[0].get_texts()}
    assert key > {"wall", "certified safe", "certified for some robots", "proved unsafe", "retired"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("counts", [None, [0, 0, 0], [0, 3, 5000]])
def test_a_picture_needs_no_readings_and_shows_counts_of_zero(counts):
    mission = sse.Mission(sse.Rules(**TEAM | {"variances": None, "c": 0, "sensor": "counts"}), stay)
    mission.step(STARTS, [counts and (READ[0], counts), None])
    figure = mission.draw()
    figure.savefig(io.BytesIO(), dpi=20)
    [means, _] = figure.axes[0].images
    assert means.norm(means.get_array()).count() == len(counts or ())
