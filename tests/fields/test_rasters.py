import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import netcdf_file

from safe_source_env.fields.files.loading import load_field

rasterio = pytest.importorskip("rasterio")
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
