"""Links, what one agent knows, and fields that span orders of magnitude."""

import copy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from matplotlib.colors import LogNorm, to_rgb
from matplotlib.figure import Figure
from PIL import Image

import safe_source_env as sse
from boards import EAST, STAY, board, step
from rendering.test_rendering import started
from safe_source_env.rendering import CellClass, Recorder, Renderer, cell_classes, draw_frame
from safe_source_env.rendering.frame import BLUE

ROW = np.array([[50.0] * 14 + [60]])


def parted(steps=3, **settings):
    """agent_0 and agent_1 stay in touch, and agent_2 walks on, out of their range."""
    env = board(ROW, [(0, 0), (0, 3), (0, 9)], radio_range=3, **settings)
    for _ in range(steps):
        step(env, STAY, STAY, EAST)
    return env


def views(env):
    return [env.view(agent=agent) for agent in range(3)]


def blue_pixels(pixels):
    return (np.abs(pixels - 255 * np.array(to_rgb(BLUE))) < 40).all(axis=2).sum()


def test_classes_are_what_any_agent_knows_or_what_one_does():
    env = parted()
    certified = [
        np.flatnonzero(cell_classes(shown, env.truth(), agent) == CellClass.CERTIFIED).tolist()
        for shown, agent in [(views(env), None), (views(env), 2), (env.view(agent=0), None)]
    ]
    assert certified == [[*range(5), *range(8, 14)], [*range(8, 14)], [*range(5)]]
    with pytest.raises(ValueError, match="each of the 3 agents in order"):
        cell_classes(views(env)[::-1], env.truth())


def test_text_shows_the_links_and_where_an_agent_last_heard_of_the_others():
    env = parted(render_mode="ansi")
    _, row, _, links = env.render().splitlines()
    assert (row.replace(" ", ""), links) == ("@oo@o...oooo@o*", "links: 0-1")
    _, row, key, links = Renderer("ansi").draw(env.engine, agent=1).splitlines()
    assert (row.replace(" ", ""), links) == ("@ooAo....~....*", "links: 0-1")
    assert "~ last heard of here" in key
    assert Renderer("ansi").draw(env.engine, agent=2).endswith("links: none\n")


def test_a_frame_puts_teammates_where_they_were_last_heard_of():
    env, axes = parted(), Figure().add_subplot()
    draw_frame(axes, views(env), env.truth(), agent=0, links=env.engine.links(0))
    [last_heard] = [line for line in axes.lines if line.get_marker() == "D"]
    assert last_heard.get_xydata().tolist() == [[9, 0]]
    assert [link.tolist() for link in axes.collections[2].get_segments()] == [[[0, 0], [3, 0]]]


@pytest.mark.parametrize(
    "make", [sse.parallel_env, sse.env, lambda *name, **more: sse.batch_env(*name, 2, **more)]
)
def test_a_picture_shows_the_links(make):
    blue = []
    for reach in (1, 80):
        env = make("radio", radio_range=reach, render_mode="rgb_array")
        env.reset(seed=1)
        blue.append(blue_pixels(env.render()))
    assert blue[1] > 2 * blue[0]


def test_pictures_of_the_team_and_of_each_agent_differ_but_have_one_size():
    env, renderer = parted(), Renderer("rgb_array")
    pictures = [renderer.draw(env.engine, agent=agent) for agent in (None, 0, 2, None)]
    assert len({picture.shape for picture in pictures}) == 1
    assert len({picture.tobytes() for picture in pictures}) == 3
    np.testing.assert_array_equal(copy.deepcopy(renderer).draw(env.engine, agent=2), pictures[2])
    with pytest.raises(ValueError, match="agent must be from 0 to 2"):
        renderer.draw(env.engine, agent=3)


def test_a_gif_shows_the_links(tmp_path):
    env, recorder = parted(0, max_cycles=4), Recorder()
    recorder.add(views(env), env.truth(), env.engine.links(0))
    step(env, STAY, EAST, STAY)
    recorder.add(views(env), env.truth(), env.engine.links(0))
    recorder.save(tmp_path / "out.gif")
    with Image.open(tmp_path / "out.gif") as gif:
        linked = blue_pixels(gif.convert("RGB"))
        gif.seek(1)
        assert linked > blue_pixels(gif.convert("RGB")) + 100


@pytest.mark.parametrize(
    ("scenario", "settings", "logarithmic"),
    [
        ("radiation", {}, True),
        ("peaks", {"field": [[1, 2, 3, 5, 1e4]], "b": 1, "c": 0, "noise_variance": 1}, True),
        *((name, {}, False) for name in ("peaks", "paper", "seabed", "tide")),
    ],
)
def test_orders_of_magnitude_get_a_logarithmic_scale(scenario, settings, logarithmic):
    env = started(scenario, **settings)
    frame = draw_frame(Figure().add_subplot(), env.view(), env.truth(), show="field")
    assert isinstance(frame.image.norm, LogNorm) == logarithmic


@pytest.mark.parametrize(
    "make",
    [
        lambda **mode: sse.parallel_env("radio", **mode),
        lambda **mode: sse.env("radio", **mode),
        lambda **mode: sse.batch_env("radio", 2, **mode),
        lambda **mode: gymnasium.make("safe_source/radio-v0", **mode),
        lambda **mode: gymnasium.make_vec("safe_source/radio-v0", 2, **mode),
    ],
)
def test_every_interface_shows_what_one_agent_knows(make):
    env = make(render_mode="ansi")
    env.reset(seed=1)
    bare = getattr(env, "unwrapped", env)
    asked = bare.render(agent=1)
    assert "agent_1" in str(asked)
    assert "agent_1" not in str(env.render())
    bare.render_agent = 1
    assert env.render() == asked


def test_the_command_records_a_team_with_radios(tmp_path):
    line = ["run", "--policy", "climber", "--scenario", "radio", "--set", "max_cycles=2", "--gif", "out.gif"]
    subprocess.run([sys.executable, "-m", "safe_source_env", *line], cwd=tmp_path, check=True)
    with Image.open(tmp_path / "out.gif") as gif:
        assert gif.n_frames == 3
