import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import netcdf_file

import safe_source_env as sse
from safe_source_env import load_field

rasterio = pytest.importorskip("rasterio")
pytest.importorskip("rasterio.shutil")
Affine = rasterio.Affine

FIELD = np.arange(12.0).reshape(3, 4)
NORTH_UP = Affine(10, 0, 500, 0, -10, 900)


def geotiff(folder, *bands, transform=NORTH_UP, mask=None, nodata=None, **attributes):
    path = folder / "field.tif"
    height, width = bands[0].shape
    profile = {"transform": transform, "nodata": nodata, "dtype": bands[0].dtype}
    with rasterio.open(path, "w", "GTiff", width, height, len(bands), **profile) as raster:
        for name, setting in attributes.items():
            setattr(raster, name, setting)
        raster.write(np.stack(bands))
        if mask is not None:
            raster.write_mask(mask)
    return path


def netcdf(folder, axes, **variables):
    with netcdf_file(folder / "field.nc", "w") as file:
        for name, coordinates in axes.items():
            file.createDimension(name, len(coordinates))
            file.createVariable(name, "d", (name,))[:] = coordinates
        for name, values in variables.items():
            file.createVariable(name, "d", tuple(axes))[:] = values
    return folder / "field.nc"


@pytest.mark.parametrize("down", [1, -1])
@pytest.mark.parametrize("across", [1, -1])
def test_north_is_up_however_it_is_stored(tmp_path, down, across):
    stored = FIELD[::down, ::across]
    y, x = [30, 20, 10][::down], [1, 2, 3, 4][::across]
    for write in (
        lambda: geotiff(tmp_path, stored, transform=Affine(10 * across, 0, 500, 0, -10 * down, 900)),
        lambda: netcdf(tmp_path, {"y": y, "x": x}, depth=stored),
        lambda: netcdf(tmp_path, {"lon": x, "lat": y}, depth=stored.T),
    ):
        field = load_field(path := write())
        assert field.flags.c_contiguous
        assert_array_equal(field, FIELD)
        assert_array_equal(load_field(path, shape=(2, 3), keep="max"), [[0, 2, 3], [8, 10, 11]])


@pytest.mark.parametrize("has_coordinates", [True, False])
@pytest.mark.parametrize("group", ["/", "/survey/raw"])
@pytest.mark.parametrize("order", ["yx", "xy"])
def test_a_square_variable_with_like_axes_is_turned_by_their_names(tmp_path, order, group, has_coordinates):
    field = np.arange(16.0).reshape(4, 4)
    with pytest.importorskip("netCDF4").Dataset(tmp_path / "field.nc", "w") as file:
        holder = file if group == "/" else file.createGroup(group)
        for axis in order:
            holder.createDimension(axis, 4)
            if has_coordinates:
                holder.createVariable(axis, "d", (axis,))[:] = range(4)
        holder.createVariable("depth", "d", tuple(order))[:] = field[::-1] if order == "yx" else field[::-1].T
    assert_array_equal(load_field(tmp_path / "field.nc"), field)


def test_marker_mask_scale_and_offset_all_count(tmp_path):
    path = geotiff(tmp_path, FIELD.astype("int16"), nodata=5, mask=FIELD != 7, scales=[0.5], offsets=[100])
    assert_array_equal(load_field(path), np.where(np.isin(FIELD, [5, 7]), np.nan, FIELD / 2 + 100))


def test_transparency_is_missing_data(tmp_path):
    colours = [rasterio.enums.ColorInterp.gray, rasterio.enums.ColorInterp.alpha]
    path = geotiff(tmp_path, FIELD, 255.0 * (FIELD != 3), colorinterp=colours)
    assert_array_equal(load_field(path), np.where(FIELD == 3, np.nan, FIELD))


def test_several_bands_or_variables_need_value(tmp_path):
    for path in (
        geotiff(tmp_path, -FIELD, FIELD, descriptions=["salt", "depth"]),
        netcdf(tmp_path, {"lat": [3, 2, 1], "lon": [1, 2, 3, 4]}, salt=-FIELD, depth=FIELD),
    ):
        with pytest.raises(ValueError, match=r"value=.*'depth'"):
            load_field(path)
        assert_array_equal(load_field(path, value="depth"), FIELD)
    assert_array_equal(load_field(tmp_path / "field.tif", value="1"), -FIELD)


def test_esri_ascii_keeps_64_bits_and_must_be_whole(tmp_path):
    path = tmp_path / "field.asc"
    text = "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\nNODATA_value -1\n0.123456789012 -1\n"
    path.write_text(text + "3 4\n")
    assert_array_equal(load_field(path), [[0.123456789012, np.nan], [3, 4]])
    path.write_text(text)
    with pytest.raises(ValueError, match="damaged"):
        load_field(path)


def test_grids_without_a_plain_north_are_refused(tmp_path):
    with pytest.raises(ValueError, match="rotated"):
        load_field(geotiff(tmp_path, FIELD, transform=Affine(10, 3, 500, 3, -10, 900)))
    for down, across in "yx", "ji":
        with pytest.raises(ValueError, match="evenly spaced"):
            load_field(netcdf(tmp_path, {down: [30, 12, 10], across: [1, 2, 3, 4]}, depth=FIELD))


def test_a_vast_raster_is_refused_unread(tmp_path):
    profile = {"dtype": "float32", "transform": NORTH_UP, "tiled": True, "sparse_ok": True}
    rasterio.open(tmp_path / "vast.tif", "w", "GTiff", 100_000, 100_000, 1, **profile).close()
    with pytest.raises(ValueError, match="2,048 cells a side; pass shape="):
        load_field(tmp_path / "vast.tif")


@pytest.mark.parametrize(
    ("driver", "name"),
    [
        ("GTiff", "a.gtif"),
        ("GSAG", "a.grd"),
        ("GS7BG", "a.grd"),
        ("HFA", "a.img"),
        ("EHdr", "a.flt"),
        ("AAIGrid", "a.txt"),
    ],
)
def test_rasters_are_known_by_content(tmp_path, driver, name):
    source = geotiff(tmp_path, FIELD.astype("float32"), nodata=5)
    rasterio.shutil.copy(source, tmp_path / name, driver=driver)
    assert_array_equal(load_field(tmp_path / name), np.where(FIELD == 5, np.nan, FIELD))
    assert_array_equal(sse.load_grid(tmp_path / name).centres((2, 3)), (535, 875))


def test_an_esri_grid_named_as_text_needs_no_extra(tmp_path, monkeypatch):
    rasterio.shutil.copy(geotiff(tmp_path, FIELD, nodata=5), tmp_path / "field.txt", driver="AAIGrid")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    assert_array_equal(load_field(tmp_path / "field.txt"), np.where(FIELD == 5, np.nan, FIELD))


@pytest.mark.parametrize(
    ("virtual", "opened"),
    [("a.vrt", "a.vrt"), ("a.tif", "a.tif"), ("field.tif.msk", "field.tif"), ("field.tif.ovr", "field.tif")],
)
def test_a_format_that_points_to_other_files_is_never_opened(tmp_path, virtual, opened):
    rasterio.shutil.copy(geotiff(tmp_path, FIELD), tmp_path / virtual, driver="VRT")
    with pytest.raises(ValueError, match="no supported format"):
        load_field(tmp_path / opened)


def test_overviews_kept_elsewhere_are_never_opened(tmp_path):
    with rasterio.open(path := geotiff(tmp_path, FIELD), "r+") as raster:
        raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(tmp_path / "other.vrt"))
    with pytest.raises(ValueError, match="overviews in another file"):
        load_field(path)


def test_bands_are_frames(tmp_path):
    path = geotiff(tmp_path, FIELD, FIELD + 1)
    assert_array_equal(load_field(path, time="all"), [FIELD, FIELD + 1])
    assert_array_equal(load_field(path, time=2), FIELD + 1)


@pytest.mark.parametrize("transform", [NORTH_UP, Affine(-10, 0, 540, 0, 10, 870)])
def test_the_grid_is_turned_and_shrunk_with_the_field(tmp_path, transform):
    path = geotiff(tmp_path, FIELD, transform=transform, crs="EPSG:32633")
    assert sse.load_grid(path, shape=(1, 2), keep="min") == sse.Grid(
        (500, 900), (20, 30), (1, 2), "EPSG:32633"
    )
