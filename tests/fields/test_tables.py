import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from safe_source_env import load_field
from safe_source_env.fields.files import cells

FIELD = [[1.5, -2.25, 1300.5, 4], [5, np.nan, 7, 8.5]]
BARE = "1.5,-2.25,1300.5,4\n5,,7,8.5\n"
GRID = "V1,V2,V3,V4\n" + BARE
POINTS = "site,y,x,depth\nA,9,0,1.5\nB,9,10,-2.25\nC,9,20,1300.5\nD,9,30,4\n"
POINTS += "E,2,0,5\nF,2,10,\nG,2,20,7\nH,2,30,8.5\n"
SAVED = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "thousands": lambda text: text.replace("1300.5", '"1,300.5"'),
    "thousands dots": lambda text: text.replace(",", ";").replace(".", ",").replace("1300", "1.300"),
    "title": lambda text: "Lake survey, 2024\nDepth in metres,,,\n,,,\n" + text,
    "comments": lambda text: "# made by hand\n" + text + "# 1,2,3,4\n",
    "totals": lambda text: text + ",,,\nTotal,44,120,1324.25\nSource: harbour office\n",
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing delimiter": lambda text: text.replace("\n", ",\n"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "minus sign": lambda text: text.replace("-", "−"),
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **options):
        (tmp_path / "field.csv").write_bytes(text.encode())
        return load_field(tmp_path / "field.csv", **options)

    return write_and_load


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [BARE, GRID, POINTS], ids=["bare", "grid", "points"])
def test_files_as_people_save_them(load, text, saved):
    assert_array_equal(load(SAVED[saved](text)), FIELD)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (pd.DataFrame(FIELD).to_csv(), {}),
        ('"","V1","V2","V3","V4"\n"1",1.5,-2.25,1300.5,4\n"2",5,NA,7,8.5\n', {}),
        ("V1 V2 V3 V4\n1 1.5 -2.25 1300.5 4\n2 5 NA 7 8.5\n", {}),
        ("Depths of the lake in metres\n  1.5  -2.25 1300.5 4\n 5 inf 7 8.5 \n", {}),
        (GRID.replace("V4\n", "V4\n-,-,-,-\n"), {}),
        (BARE.replace(",,", ",-9999,"), {"nodata": -9999}),
        (POINTS.replace("depth\n", "depth\n,m,m,m\n"), {}),
        (POINTS.replace("y,x", "Northing (m),Easting (m)"), {}),
        (POINTS.replace("y,x", "up,across"), {"x": "across", "y": "up"}),
        (POINTS.replace("\n", ",1\n").replace("depth,1", "depth,pass"), {"value": "Depth"}),
        (POINTS.partition("\n")[2], {"x": 3, "y": 2, "value": 4}),
    ],
)
def test_labels_and_options(load, text, options):
    assert_array_equal(load(text, **options), FIELD)


def test_three_columns_are_read_as_told(load):
    text = "0,0,1\n1,0,2\n0,1,3\n1,1,4\n"
    assert load(text, layout="grid").shape == (4, 3)
    assert_array_equal(load(text, layout="points"), [[3, 4], [1, 2]])
    assert_array_equal(load("# x y z\n" + text.replace(",", " ")), [[3, 4], [1, 2]])


def test_marks_are_read_as_told(load):
    assert_array_equal(load("1,234\t5\n", decimal=","), [[1.234, 5]])
    assert_array_equal(load("1,234\t5\n", decimal="."), [[1234, 5]])
    assert_array_equal(load("1,234;5\n"), [[1.234, 5]])


def test_every_bit_survives(tmp_path):
    field = np.random.default_rng(0).normal(size=(9, 7))
    np.savetxt(tmp_path / "field.csv", field, delimiter=",")
    assert_array_equal(load_field(tmp_path / "field.csv"), field)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("x,y,z\n", "no rows"),
        ("1,2,3\n4,5,6\n7,8,0\n", 'layout="grid" or layout="points"'),
        ("e,n,depth,salt\n1,2,3,4\n", 'layout="grid" or layout="points"'),
        ("x,y,depth,salt\n1,2,3,4\n", "value= to pick one of 'depth', 'salt'"),
        ("1,234\t5\n", "decimal="),
        ("1.234;5\n987;6\n", "decimal="),
        ("1.5;2,5\n", "'2,5' on line 1"),
        (BARE.replace("1.5", "#DIV/0!"), "'#DIV/0!' on line 1"),
        (POINTS.replace("A,9", "A,about 9"), "'about 9' on line 2"),
        (POINTS.replace("B,9", "B,"), "line 3 lacks its x or y"),
        (POINTS.replace("-2.25", "-2,25"), "line 3 has more cells"),
        (BARE + "1,2\n", "line 3 has 2 cells"),
        (BARE + ",,,\n" + BARE, "line 3 is a row of empty cells"),
        (BARE.replace(",,", ",-9999,"), "nodata=-9999"),
        ("0,1,2,3\n" + BARE, "column numbers"),
        (",10,20,30\n5,1,7,2\n6,3,3,9\n", "coordinates"),
        ("1\0,\0002\0", "UTF-8"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_text_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(cells, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="over the limit"):
        load(GRID)


@pytest.mark.parametrize(
    "names",
    ["GPS_Lat,GPS_Lon", "GPSLatitude,GPSLongitude", "fix.lat,fix.lng", "pos_y,pos_x", "lat_wgs84,lon_wgs84"],
)
def test_latitude_may_come_first_under_any_name(load, names):
    assert_array_equal(load(f"{names},cpm\n51,8,1\n51,9,2\n50,8,3\n50,9,4\n", value="cpm"), [[1, 2], [3, 4]])


def test_unknown_names_are_not_taken_in_order(load):
    with pytest.raises(ValueError, match="pass x= and y="):
        load("Breite,Länge,cpm\n51,8,1\n51,9,2\n50,8,3\n50,9,4\n", value="cpm")


@pytest.mark.parametrize("name", ["log.xyz", "log.csv"])
@pytest.mark.parametrize("kind", ["lattice", "numbered", "scattered", "long"])
def test_nameless_points_with_more_columns_are_not_taken_for_a_grid(tmp_path, name, kind):
    rng = np.random.default_rng(0)
    places = {
        "lattice": np.argwhere(np.ones((3, 2))),
        "numbered": np.c_[range(6), np.argwhere(np.ones((3, 2)))],
        "scattered": rng.uniform(0, 0.1, (9, 2)) + np.array([40, 120]),
        "long": rng.uniform(size=(3000, 2)),
    }[kind]
    np.savetxt(tmp_path / name, np.c_[places, rng.uniform(0, 50, (len(places), 2))])
    with pytest.raises(ValueError, match='layout="grid" or layout="points"'):
        load_field(tmp_path / name)


@pytest.mark.parametrize("name", ["unit", "Units", "dose_unit"])
def test_mixed_units_are_refused(load, name):
    text = f"dose,{name},y,x\n1,cpm,1,0\n2,CPM,1,1\n3,usv,0,0\n4,,0,1\n"
    with pytest.raises(ValueError, match="'cpm', then 'usv' on line 4"):
        load(text)
    assert_array_equal(load(text.replace("usv", "cpm")), [[1, 2], [3, 4]])
    assert_array_equal(load(text.replace(name, "wind_unit")), [[1, 2], [3, 4]])


def test_a_high_marker_is_refused(load):
    with pytest.raises(ValueError, match="nodata=999999"):
        load("1,2,3,4\n5,999999,7,8\n", layout="grid")
