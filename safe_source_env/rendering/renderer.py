"""The render modes of an environment."""

import collections
from typing import Any

import numpy as np

from ..simulation.engine import Engine
from ..simulation.truth import Truth, truth_of
from ..support.arrays import Array
from ..task.rules import Rules
from .cells import LABELS, SYMBOLS, CellClass, classes_in, source_cells
from .picture import Picture
from .scene import Scene, views_of

_TRAIL_STEPS, _TRAIL_JUMPS = 60, 4


class Renderer:
    """Renders one environment as "rgb_array", "human" or "ansi". A copy keeps the trails, and no window."""

    _window: Any = None  # the image in a pyplot figure

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._trails: collections.deque[Array] = collections.deque()
        self._pictures: dict[int | None, Picture] = {}  # by the agent that they show

    def __getstate__(self) -> dict[str, Any]:
        return {"_mode": self._mode, "_trails": self._trails, "_pictures": {}}

    def follow(self, engine: Engine, env: int = 0) -> None:
        """Call this after each reset and step. Step 0 starts a new level."""
        known, _ = engine.level(env, "render()")
        positions = np.column_stack([known.agents["row"], known.agents["col"]])
        self.extend_trails(engine.rules, known.team["step"], positions)

    def draw(self, engine: Engine, env: int = 0, agent: int | None = None) -> Array | str | None:
        """Beside the truth, what the agents know between them, or what one `agent` knows."""
        truth = truth_of(engine, env)
        return self.draw_scene(Scene(views_of(engine, env), links=engine.links(env)), truth, agent)

    def extend_trails(self, rules: Rules, step: int, positions: Array) -> None:
        if step == 0:
            length = _TRAIL_JUMPS if rules.moves == "jump" else _TRAIL_STEPS
            self._trails, self._pictures = collections.deque(maxlen=length), {}
        self._trails.append(positions)

    def draw_scene(self, scene: Scene, truth: Truth, agent: int | None) -> Array | str | None:
        if self._mode == "ansi":
            return _as_text(scene.known_to(agent), truth)
        if agent not in self._pictures:
            self._pictures[agent] = Picture(scene, truth, agent)
        pixels = self._pictures[agent].draw(scene, truth, np.array(self._trails or [scene.positions]))
        if self._mode != "human":
            return pixels
        self._show(pixels)
        return None

    def close(self) -> None:
        if self._window is not None:
            from matplotlib import pyplot

            pyplot.close(self._window.figure)
        self._pictures, self._window = {}, None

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


def _as_text(scene: Scene, truth: Truth) -> str:
    classes = classes_in(scene, truth)
    grid = np.array(list(SYMBOLS.values()))[classes]
    grid[*source_cells(truth).T] = "*"
    marks = {
        "~ last heard of here": ~scene.in_touch,
        "@ agent": scene.in_touch,
        f"A agent_{scene.agent}": np.arange(len(scene.positions)) == scene.agent,
        "^ stranded": scene.stranded,
    }
    for label, agents in marks.items():
        grid[*scene.positions[agents].T] = label[0]
    key = [label for label, agents in marks.items() if agents.any()]
    key += ["* source", *(f"{SYMBOLS[kind]} {LABELS[kind]}" for kind in CellClass if kind in classes)]
    lines = [f"step {scene.step:,} of {scene.rules.horizon:,}", *map(" ".join, grid), "   ".join(key)]
    if scene.rules.has_radio:
        lines.append("links: " + (", ".join(f"{one}-{other}" for one, other in scene.links) or "none"))
    return "\n".join(lines) + "\n"
