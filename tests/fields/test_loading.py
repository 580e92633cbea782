import numpy as np
import pytest
from numpy.testing import assert_array_equal

from safe_source_env.fields.files.loading import load_field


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
        (np.eye(4), {"layout": "points"}, "CSV files only"),
    ],
)
def test_bad_input_is_refused_with_the_cause(tmp_path, save, name, stored, options, message):
    save(tmp_path / name, stored)
    with pytest.raises(ValueError, match=message):
        load_field(tmp_path / name, **options)


@pytest.mark.parametrize("options", [{"shape": 5}, {"shape": (2.5, 2)}, {"value": 1.5}, {"nodata": "none"}])
def test_wrong_types_are_refused(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        load_field("field.npy", **options)


@pytest.mark.parametrize("name", ["field.npy", "field.npz", "field.xlsx"])
def test_other_files_are_refused_by_name(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        load_field(tmp_path / name)
    (tmp_path / name).write_text("not a field")
    with pytest.raises(ValueError, match=name):
        load_field(tmp_path / name)
