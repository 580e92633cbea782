import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from safe_source_env import load_field

FIELD = np.uint8([[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("white", [7, 100, 255, 1000, 65535])
def test_pgm_levels_are_the_stored_ones(tmp_path, white):
    raw = FIELD.astype(">u2" if white > 255 else "u1").tobytes()
    for magic, data in (b"P2", b"1 2 3\n4 5 6\n"), (b"P5", raw):
        (tmp_path / "map.pgm").write_bytes(b"%s\n3 2\n%d\n%s" % (magic, white, data))
        assert_array_equal(load_field(tmp_path / "map.pgm"), FIELD)


@pytest.mark.parametrize(("name", "mode"), [("a.png", "L"), ("a.png", "RGB"), ("a.bmp", "L"), ("a.gif", "P")])
def test_grey_is_read_in_any_mode(tmp_path, name, mode):
    Image.fromarray(FIELD).convert(mode).save(tmp_path / name)
    assert_array_equal(load_field(tmp_path / name), FIELD)


@pytest.mark.parametrize("stored", [FIELD, FIELD * np.uint16(1000)])
def test_transparent_pixels_have_no_data(tmp_path, stored):
    Image.fromarray(stored).save(tmp_path / "map.png", transparency=int(stored[0, 1]))
    assert_array_equal(load_field(tmp_path / "map.png"), np.where(FIELD == 2, np.nan, stored))


def test_colours_need_a_channel(tmp_path):
    Image.fromarray(np.dstack([0 * FIELD, FIELD, 2 * FIELD])).save(tmp_path / "map.png")
    with pytest.raises(ValueError, match="in colour"):
        load_field(tmp_path / "map.png")
    assert_array_equal(load_field(tmp_path / "map.png", value="green"), FIELD)


def test_an_animation_is_a_stack(tmp_path):
    Image.fromarray(FIELD).save(
        tmp_path / "map.png", save_all=True, append_images=[Image.fromarray(FIELD + 9)]
    )
    assert_array_equal(load_field(tmp_path / "map.png", time="all"), [FIELD, FIELD + 9])
