import copy

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

import safe_source_env as sse
from rendering.test_rendering import started, step
from safe_source_env.rendering import CellClass, Recorder, Renderer, cell_classes, draw_frame

STAY = 4
EBB = {  # the water falls by 10 in each frame, until even the deepest cell is unsafe
    "field": np.array([[[40.0, 45, 40]]]) - 10 * np.arange(5)[:, None, None],
    "b": 1,
    "c": 12,
    "noise_variance": 0.01,
    "num_agents": 1,
    "starts": [(0, 1)],
    "frame_steps": 3,
}


def stranded_pixels(env):
    return (env.render() == np.round(255 * np.array(to_rgb("#FFA500")))).all(axis=2).sum()


@pytest.mark.parametrize("scenario", ["moving-peaks", "moving-ceiling", "tide"])
def test_a_picture_that_followed_the_frames_is_the_one_drawn_afresh(scenario):
    env = started(scenario, frame_steps=1, render_mode="rgb_array")
    for _ in range(3):
        env.render()
        for _ in range(5):
            step(env, STAY)
    np.testing.assert_array_equal(env.render(), copy.deepcopy(env).render())


@pytest.mark.parametrize(
    ("scenario", "settings", "scale"), [("peaks", EBB, (0, 45)), ("moving-peaks", {}, (0, 100))]
)
def test_the_field_follows_the_frame_on_one_scale(scenario, settings, scale):
    env = started(scenario, **settings)
    first = env.truth()
    frame = draw_frame(Figure().add_subplot(), env.view(), first, show="field")
    while env.truth().frame < 2:
        step(env, STAY)
    frame.update(env.view(), truth=env.truth())
    np.testing.assert_array_equal(frame.image.get_array(), env.truth().field)
    assert (first.field != env.truth().field).any()
    assert frame.image.get_clim() == scale


@pytest.mark.parametrize("make", [sse.parallel_env, sse.env])
def test_a_stranded_agent_is_marked(make):
    env, text = make("peaks", **EBB, render_mode="rgb_array"), Renderer("ansi")
    env.reset(seed=1)
    in_legend = stranded_pixels(env)
    assert "^" not in text.draw(env.engine)
    while not env.view().stranded[0]:
        env.step(STAY if make is sse.env else {"agent_0": STAY})
    assert stranded_pixels(env) > in_legend > 0
    _, row, key = text.draw(env.engine).splitlines()
    assert (row[2], "^ stranded" in key) == ("^", True)


@pytest.mark.parametrize(("scenario", "listed"), [("peaks", False), ("moving-peaks", False), ("tide", True)])
def test_the_legend_has_stranding_only_where_certificates_expire(scenario, listed):
    assert (stranded_pixels(started(scenario, render_mode="rgb_array")) > 0) == listed


@pytest.mark.parametrize("frame_steps", [1, 3])
@pytest.mark.parametrize("order", [1, -1])
def test_a_view_that_is_a_frame_ahead_shows_no_false_certificate(frame_steps, order):
    depths = np.array([[[5.0, 14, 23, 90, 32]]]) + 10 * np.arange(-2, 3)[::order, None, None]
    env = started(
        **EBB | {"field": depths, "starts": [(0, 3)], "sensor_radius": 3, "frame_steps": frame_steps}
    )
    seen = set()
    for _ in range(15):
        seen |= set(cell_classes(env.view(), env.truth())[0])
        step(env, STAY)
    assert seen == {CellClass.CERTIFIED, CellClass.UNCERTIFIED_SAFE, CellClass.EXPLORED_UNSAFE}


def test_a_gif_of_a_moving_level_has_evenly_spaced_steps(tmp_path, monkeypatch):
    def blink(self, scene, truth, agent):
        drawn.append(scene.step)
        return np.full((2, 2, 3), 255 * (len(drawn) % 2), np.uint8)

    monkeypatch.setattr(Renderer, "draw_scene", blink)
    env, recorder, drawn = started(**EBB, max_cycles=300), Recorder(), []
    recorder.add(env.view(), env.truth())
    while env.agents:
        step(env, STAY)
        recorder.add(env.view(), env.truth())
    recorder.save(tmp_path / "out.gif")
    assert drawn == list(range(0, 301, 4))
    with Image.open(tmp_path / "out.gif") as gif:
        assert gif.n_frames == len(drawn)
