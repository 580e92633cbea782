"""Recording an episode as a GIF."""

import math
import os
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike
from PIL import Image

from ..simulation.truth import Truth
from ..support.arrays import Array
from ..support.storage import replacing
from .cells import COLORS
from .frame import BLUE
from .renderer import Renderer
from .scene import Scene, Views

FRAMES = 100
_FRAME_MS, _LAST_FRAME_MS = 100, 2000


class Recorder:
    """Keeps at most `FRAMES` steps of an episode, as the team knows it or as one `agent` does.

    On a static level they are closer together early on, when most happens. On a moving one they are even.
    """

    def __init__(self, agent: int | None = None) -> None:
        self._renderer, self._agent = Renderer("rgb_array"), agent
        self._frames: list[Image.Image] = []

    def add(self, view: Views, truth: Truth, links: ArrayLike = ()) -> None:
        """Call this after the reset and after each step. Under radio, give a list of every agent's view."""
        scene = Scene(view, links=links)
        self._renderer.extend_trails(scene.rules, scene.step, scene.positions)
        if scene.step in _kept_steps(scene.rules.horizon, evenly=truth.scenario.is_moving):
            agent = scene.agent if self._agent is None else self._agent
            self._frames.append(Image.fromarray(np.asarray(self._renderer.draw_scene(scene, truth, agent))))

    def save(self, path: str | os.PathLike[str]) -> None:
        if not self._frames:
            raise ValueError("there is nothing to save: add() an episode's steps first")
        # With one palette and no dithering, a frame stores only the pixels that changed.
        palette = _palette(self._frames[-1])
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self._frames)
        durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
        with replacing(Path(path)) as file:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _kept_steps(horizon: int, *, evenly: bool) -> Array:
    if evenly or horizon < FRAMES:
        return np.append(np.arange(0, horizon, math.ceil(horizon / (FRAMES - 1))), horizon)
    frames = np.arange(FRAMES)
    steps: Array = frames + np.round((horizon - frames[-1]) * (frames / frames[-1]) ** 2)
    return steps


def _palette(frame: Image.Image) -> Image.Image:
    """The classes' exact colours, then those that suit the rest of the frame."""
    exact = (255 * to_rgba_array(["white", "black", BLUE, *COLORS.values()])[:, :3]).round().astype(int)
    palette = frame.quantize(192, Image.Quantize.MAXCOVERAGE)
    others = np.reshape(palette.getpalette() or [], (-1, 3))
    distinct = abs(others[:, None] - exact).max(axis=2).min(axis=1) > 12  # Pillow mixes up closer colours
    palette.putpalette(np.vstack([exact, others[distinct]]).ravel().tolist())
    return palette
