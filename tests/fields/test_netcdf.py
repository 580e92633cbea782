import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import safe_source_env as sse

netcdf4 = pytest.importorskip("netCDF4")

FIELD = np.array([[1.0, 2, 3], [4, 5, 6]])
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
AXES = {"lat": ("lat", [51.0, 50], NORTH), "lon": ("lon", [7.0, 8, 9], EAST)}
LON, LAT = np.meshgrid([7.0, 8, 9], [51.0, 50])


@pytest.fixture
def write(tmp_path):
    def write_variables(name="field.nc", format="NETCDF4", **variables):
        """Each variable is (its dimensions, its stored values, its attributes)."""
        with netcdf4.Dataset(tmp_path / name, "w", format=format) as file:
            for label, (dimensions, values, attributes) in variables.items():
                values, attributes = np.asarray(values), dict(attributes)
                for dimension, size in zip(dimensions.split(), values.shape, strict=True):
                    if dimension not in file.dimensions:
                        file.createDimension(dimension, size)
                fill = attributes.pop("_FillValue", None)
                variable = file.createVariable(label, values.dtype, dimensions.split(), fill_value=fill)
                variable[...] = values
                variable.setncatts(attributes)
        return tmp_path / name

    return write_variables


@pytest.mark.parametrize(
    ("dtype", "first", "last", "attributes"),
    [
        ("f4", -999, -9999, {"_FillValue": -999, "missing_value": np.float32(-9999)}),
        ("f4", -1, -2, {"missing_value": np.float32([-1, -2])}),
        ("f4", -5, -6, {"valid_min": np.float32(0)}),
        ("f4", 50, 60, {"valid_max": np.float32(10)}),
        ("i1", -5, 100, {"valid_range": np.int8([0, 10])}),
        ("u1", 200, 100, {"valid_range": np.uint8([0, 10])}),
        ("f4", -0.1, -0.1, {"missing_value": -0.1}),
        ("f4", -7, -7, {"missing_value": "-7"}),
        ("f4", 0, 50, {"valid_range": [0.1, 10.1]}),
    ],
)
def test_every_kind_of_missing_data_counts(write, dtype, first, last, attributes):
    stored = np.array([[first, 2, 3], [4, 5, last]], dtype)
    field = sse.load_field(write(**AXES, depth=("lat lon", stored, attributes)))
    assert_array_equal(field, [[np.nan, 2, 3], [4, 5, np.nan]])


@pytest.mark.parametrize("attributes", [{}, {"_FillValue": -1}, {"scale_factor": 0.5}])
def test_an_undeclared_marker_is_refused(write, attributes):
    path = write(**AXES, depth=("lat lon", np.int16([[1, 2, 3], [4, 5, -9999]]), attributes))
    with pytest.raises(ValueError, match="nodata=-9999"):
        sse.load_field(path)
    expected = np.where(FIELD == 6, np.nan, FIELD) * attributes.get("scale_factor", 1)
    assert_array_equal(sse.load_field(path, nodata=-9999), expected)


def test_packed_values_may_fill_their_type(write):
    packing = {"_FillValue": -32768, "scale_factor": 0.5, "add_offset": 10.0}
    stored = np.int16([[-32767, 0, 0], [0, 0, 32767]])
    assert_array_equal(sse.load_field(write(**AXES, depth=("lat lon", stored, packing))), stored / 2 + 10)


@pytest.mark.parametrize(
    ("north", "east"),
    [
        ({"standard_name": "latitude"}, {"standard_name": "longitude"}),
        ({"units": "degree_north"}, {"units": "degree_east"}),
        ({"units": "degreesN"}, {}),
        ({}, {"axis": "X"}),
    ],
)
def test_axes_are_known_by_any_of_their_marks(write, north, east):
    path = write(
        a=("a", [9.0, 8, 7], east), b=("b", [50.0, 51], north), depth=("a b", FIELD[::-1, ::-1].T, {})
    )
    assert_array_equal(sse.load_field(path), FIELD)
    assert sse.load_grid(path) == sse.Grid((6.5, 51.5), 1, (2, 3))


@pytest.mark.parametrize("dimensions", ["nx ny", "rlon rlat", "lon2 lat2"])
def test_axes_without_coordinates_are_known_by_name(write, dimensions):
    assert_array_equal(sse.load_field(write(depth=(dimensions, FIELD[::-1].T, {}))), FIELD)


def test_axes_may_also_be_listed_as_coordinates(write):
    path = write(**AXES, depth=("lon lat", FIELD.T, {"coordinates": "lat lon"}))
    assert_array_equal(sse.load_field(path), FIELD)


@pytest.mark.parametrize("turn", [np.asarray, np.flipud, np.fliplr, np.transpose])
@pytest.mark.parametrize("listed", [{"coordinates": "lat lon"}, {}])
def test_a_latitude_for_every_cell_says_where_north_is(write, turn, listed):
    path = write(
        depth=("j i", turn(FIELD), listed), lat=("j i", turn(LAT), NORTH), lon=("j i", turn(LON), EAST)
    )
    assert_array_equal(sse.load_field(path), FIELD)
    assert_array_equal(sse.load_grid(path).centres([0, 2]), [9, 51])


def test_projected_axes_win_over_their_curved_latitudes(write):
    axes = {"y": ("y", [900.0, 800], {}), "x": ("x", [100.0, 200, 300], {})}
    curved = {"lat": ("y x", LAT + LON / 3, NORTH), "lon": ("y x", LON, EAST)}
    path = write(
        **axes, **curved, crs=("", 0, {"crs_wkt": "WKT"}), depth=("y x", FIELD, {"grid_mapping": "crs"})
    )
    assert sse.load_grid(path) == sse.Grid((50, 950), 100, (2, 3), "WKT")


def test_a_rotated_grid_is_refused(write):
    axes = {"lat": ("j i", LAT - 0.4 * LON, NORTH), "lon": ("j i", LON + 0.4 * LAT, EAST)}
    with pytest.raises(ValueError, match="rotated"):
        sse.load_field(write(**axes, depth=("j i", FIELD, {"coordinates": "lat lon"})))


def test_close_but_uneven_latitudes_are_refused(write):
    axes = {"lat": ("lat", [54.02, 54.019, 54.018, 54.017, 54], NORTH), "lon": ("lon", [7, 7.001], EAST)}
    with pytest.raises(ValueError, match="'lat' is not evenly spaced"):
        sse.load_field(write(**axes, depth=("lat lon", np.ones((5, 2)), {})))


def test_one_row_may_cross_the_date_line(write):
    axes = {"lat": ("lat", [50.0], NORTH), "lon": ("lon", [179.0, -180, -179], EAST)}
    path = write(**axes, depth=("lat lon", FIELD[:1], {}))
    assert_array_equal(sse.load_field(path), FIELD[:1])
    assert_allclose(sse.load_grid(path).centres([0, 2]), [181, 50])


def test_times_of_one_variable_among_several(write):
    stack = np.array([FIELD, FIELD + 10])
    path = write(
        **AXES, salt=("time lat lon", -stack, {}), depth=("lon time lat", stack.transpose(2, 0, 1), {})
    )
    assert_array_equal(sse.load_field(path, value="depth", time=1), FIELD)
    assert_array_equal(sse.load_field(path, value="depth", time="all"), stack)
    with pytest.raises(ValueError, match="2 times; pass time="):
        sse.load_field(path, value="salt")


@pytest.mark.parametrize("times", [1, 2])
def test_levels_are_not_taken_for_times(write, times):
    stored = np.arange(18.0 * times).reshape(times, 3, 2, 3)
    path = write(**AXES, k=("k", [0.0, 5, 10], {"positive": "down"}), salt=("time k lat lon", stored, {}))
    assert_array_equal(sse.load_field(path, time="all", level=3), stored[:, 2])
    with pytest.raises(ValueError, match="3 levels; pass level="):
        sse.load_field(path, time=1)


def test_a_vast_stack_is_refused_unread(tmp_path):
    with netcdf4.Dataset(tmp_path / "vast.nc", "w") as file:
        for name, size in ("time", 10**7), ("y", 2000), ("x", 2000):
            file.createDimension(name, size)
        file.createVariable("depth", "f4", ("time", "y", "x"), chunksizes=(1, 100, 100))
    with pytest.raises(ValueError, match=r"10,000,000 frames .* memory"):
        sse.load_field(tmp_path / "vast.nc", time="all")


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"])
def test_it_is_known_by_content_and_must_be_whole(write, format):
    path = write("gmt.grd", format, **AXES, z=("lat lon", FIELD, {}))
    assert_array_equal(sse.load_field(path), FIELD)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match="damaged"):
        sse.load_field(path)
