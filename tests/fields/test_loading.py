import numpy as np
import pytest
from numpy.testing import assert_array_equal

from safe_source_env import load_field


def test_arrays_come_back_as_plain_float64(tmp_path):
    np.save(
        tmp_path / "field.npy", np.array([[1, np.inf, -3.4e38], [-np.inf, 0.1, 2]], dtype=">f4", order="F")
    )
    field = load_field(str(tmp_path / "field.npy"), nodata=0.1)
    assert_array_equal(field, [[1, np.nan, np.nan], [np.nan, np.nan, 2]])
    assert (field.dtype, field.flags.c_contiguous, field.flags.writeable) == (np.float64, True, True)


def test_several_arrays_need_value(tmp_path):
    np.savez(tmp_path / "field.npz", depth=np.eye(2), salt=np.ones((2, 2)))
    with pytest.raises(ValueError, match="value= to pick one of 'depth', 'salt'"):
        load_field(tmp_path / "field.npz")
    assert_array_equal(load_field(tmp_path / "field.npz", value="depth"), np.eye(2))


@pytest.mark.parametrize(("save", "name"), [(np.save, "field.npy"), (np.savez, "field.npz")])
@pytest.mark.parametrize(
    ("stored", "options", "message"),
    [
        (np.array([[{}]]), {}, "pickled"),
        (np.eye(2) * 1j, {}, "not real numbers"),
        (np.ones(3), {}, "2 dimensions"),
        (np.ones((0, 3)), {}, "no cells"),
        (np.full((2, 2), np.nan), {}, "no cell has data"),
        (np.ones((2, 2049)), {}, "2,048"),
        (np.eye(4), {"shape": (2, 2)}, "keep="),
        (np.eye(4), {"shape": (2, 8), "keep": "min"}, "only shrink"),
        (np.eye(4), {"shape": (0, 2)}, "1 to 2,048"),
        (np.eye(4), {"keep": "mean"}, "'min' or 'max'"),
        (np.eye(4), {"value": "depth"}, "value="),
        (np.eye(4), {"decimal": ","}, "decimal= does not apply"),
        (np.eye(4), {"x": 1}, "x= does not apply"),
        (np.eye(4), {"sheet": 1}, "sheet= does not apply"),
    ],
)
def test_bad_input_is_refused_with_the_cause(tmp_path, save, name, stored, options, message):
    save(tmp_path / name, stored)
    with pytest.raises(ValueError, match=message):
        load_field(tmp_path / name, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"shape": 5},
        {"shape": (2.5, 2)},
        {"value": 1.5},
        {"nodata": "none"},
        {"negate": "no"},
        {"time": True},
        {"kep": "min"},
    ],
)
def test_wrong_types_are_refused(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        load_field("field.npy", **options)


@pytest.mark.parametrize(
    "name", ["field.npy", "field.npz", "field.xlsx", "field.mat", "field.png", "field.nc", "field.odd"]
)
def test_other_files_are_refused_by_name(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        load_field(tmp_path / name)
    (tmp_path / name).write_text("not a field")
    with pytest.raises(ValueError, match=name):
        load_field(tmp_path / name)


def test_negation_comes_after_markers_and_before_shrinking(tmp_path):
    np.save(tmp_path / "heights.npy", [[-20, -0.5, -9999, -7], [-20, -20, -7, -7]])
    field = load_field(tmp_path / "heights.npy", negate=True, nodata=-9999, shape=(1, 2), keep="min")
    assert_array_equal(field, [[0.5, np.nan]])


@pytest.mark.parametrize("marker", [999999, 9999, 32767, 65535, 999.9, -9999.9, -9999999])
def test_an_undeclared_marker_is_refused_on_either_side(tmp_path, marker):
    np.save(path := tmp_path / "field.npy", np.array([[1, 2], [marker, 4]], np.float32))
    with pytest.raises(ValueError, match=f"pass nodata={marker} if"):
        load_field(path)
    assert_array_equal(load_field(path, nodata=marker), [[1, 2], [np.nan, 4]])
    assert load_field(path, nodata=np.nan)[1, 0] == np.float32(marker)


def test_a_second_marker_is_refused_too(tmp_path):
    np.save(path := tmp_path / "field.npy", [[1, 2], [-9999, 99999]])
    with pytest.raises(ValueError, match=r"nodata=\[-9999, 99999\]"):
        load_field(path, nodata=-9999)
    assert_array_equal(load_field(path, nodata=[-9999, 99999]), [[1, 2], [np.nan, np.nan]])


def test_a_summit_of_999_is_a_reading(tmp_path):
    np.save(tmp_path / "field.npy", hill := np.arange(1000).reshape(25, 40))
    assert_array_equal(load_field(tmp_path / "field.npy"), hill)


def test_options_reach_the_loader_from_a_shell_and_from_toml(tmp_path):
    from safe_source_env.cli.options import given_settings
    from safe_source_env.evaluation.files import find_scenario, with_fields_loaded
    from safe_source_env.fields.files.options import OPTION_NAMES

    heights = -np.random.default_rng(0).uniform(50, 60, (2, 20, 20))
    heights[1, 0, :2] = 7, 8
    np.save(tmp_path / "tide.npy", heights)
    expected = np.where(heights[1] > 0, np.nan, -heights[1])
    typed = dict.fromkeys(["settings", *OPTION_NAMES]) | {"time": "2", "negate": True, "nodata": "7,8"}
    (field,) = given_settings(typed | {"field": tmp_path / "tide.npy"})["field"]
    assert_array_equal(with_fields_loaded({"field": field}, tmp_path)["field"], expected)
    (tmp_path / "tide.toml").write_text(
        "b = 1\nc = 2\nnoise_variance = 1\n"
        'field = {file = "tide.npy", time = 2, negate = true, nodata = [7, 8]}'
    )
    assert_array_equal(find_scenario("tide.toml", tmp_path).scenario.field, expected)
