"""The render modes of an environment."""

import collections
from typing import Any

import numpy as np

from ..simulation.engine import Engine
from ..simulation.truth import Truth, truth_of
from ..support.arrays import Array
from ..team.view import View
from .cells import LABELS, SYMBOLS, CellClass, cell_classes, source_cells
from .picture import Picture

_TRAIL_STEPS = {"walk": 60, "jump": 4}


class Renderer:
    """Renders one environment as "rgb_array", "human" or "ansi". A copy keeps the trails, and no window."""

    _picture: Picture | None = None
    _window: Any = None  # the image in a pyplot figure

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._trails: collections.deque[Array] = collections.deque()

    def __getstate__(self) -> dict[str, Any]:
        return {"_mode": self._mode, "_trails": self._trails}

    def follow(self, engine: Engine, env: int) -> None:
        """Call this after each reset and step. Step 0 starts a new level."""
        view = engine.view(env, 0)
        if view.step == 0:
            self._trails, self._picture = collections.deque(maxlen=_TRAIL_STEPS[view.rules.moves]), None
        self._trails.append(view.positions)

    def draw(self, engine: Engine, env: int) -> Array | str | None:
        view, truth = engine.view(env, 0), truth_of(engine, env)
        if self._mode == "ansi":
            return _as_text(view, truth)
        self._picture = self._picture or Picture(view, truth)
        pixels = self._picture.draw(view, truth, np.array(self._trails or [view.positions]))
        if self._mode != "human":
            return pixels
        self._show(pixels)
        return None

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window.figure)
        self._picture = self._window = None

    def _show(self, pixels: Array) -> None:
        """Without a display, pyplot picks a backend that has no windows, and nothing appears."""
        from matplotlib import pyplot

        if self._window is None:
            figure = pyplot.figure(figsize=(pixels.shape[1] / 100, pixels.shape[0] / 100))
            self._window = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[]).imshow(pixels)
            if figure.canvas.required_interactive_framework:
                figure.show()
        self._window.set_data(pixels)
        if (canvas := self._window.figure.canvas).required_interactive_framework:
            canvas.draw_idle()
            canvas.flush_events()


def _as_text(view: View, truth: Truth) -> str:
    classes = cell_classes(view, truth)
    grid = np.array(list(SYMBOLS.values()))[classes]
    grid[*source_cells(truth).T] = "*"
    grid[*view.positions.T] = "@"
    grid[*view.positions[view.stranded].T] = "^"
    agents = ["@ agent", "^ stranded"] if view.stranded.any() else ["@ agent"]
    key = [f"{SYMBOLS[kind]} {LABELS[kind]}" for kind in CellClass if kind in classes]
    lines = [f"step {view.step:,} of {view.rules.horizon:,}", *map(" ".join, grid)]
    return "\n".join([*lines, "   ".join([*agents, "* source", *key])]) + "\n"
