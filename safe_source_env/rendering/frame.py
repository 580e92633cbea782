"""One map of a level, with the team on it, on a matplotlib Axes."""

from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from ..simulation.truth import Truth
from ..support.arrays import Array
from ..support.checks import choice
from ..task.scenario import moves
from ..team.view import View
from .cells import COLORS, LABELS, CellClass, cell_classes, in_danger, source_cells

PAPER_CLASSES = tuple(CellClass)[:5]
MOST_ELONGATED = 8  # a thinner grid is stretched, so that it stays visible
_PALETTE = (255 * to_rgba_array(list(COLORS.values()))).round().astype(np.uint8)
_CORNERS = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
_POINT: dict[str, Any] = {"linestyle": "none", "markeredgewidth": 0.8, "clip_on": False}
_SOURCE: dict[str, Any] = _POINT | {"marker": "*", "markerfacecolor": "black", "markeredgecolor": "white"}
_AGENT: dict[str, Any] = _POINT | {"marker": "o", "markerfacecolor": "white", "markeredgecolor": "black"}
_STRANDED: dict[str, Any] = _POINT | {"marker": "^", "markerfacecolor": "#FFA500", "markeredgecolor": "black"}
_VIOLATOR: dict[str, Any] = _POINT | {"marker": "X", "markerfacecolor": "#FF3DB5", "markeredgecolor": "black"}


class Frame:
    """The artists of one level. `update` moves them to another step of it.

    `show` is "classes" (the cell classes, under the true field's contours) or "field" (the true field).
    """

    def __init__(
        self, axes: Axes, view: View, truth: Truth, *, show: str = "classes", agent: int | None = None
    ) -> None:
        self._shows_classes = choice("show", show, ("classes", "field")) == "classes"
        self._axes, self._truth, self._agent = axes, truth, agent
        self._field_moves, self._range = moves(truth.scenario.field), _color_range(truth)
        colormap = matplotlib.colormaps["viridis"].with_extremes(bad=COLORS[CellClass.WALL])
        self.image = axes.imshow(truth.field, colormap, interpolation="nearest", origin="upper")
        self.image.set_clim(*self._range)
        axes.set(xticks=[], yticks=[], aspect="auto", box_aspect=box_aspect(view.rules.shape))
        axes.set_autoscale_on(False)

        ink, size = "black" if self._shows_classes else "white", 6 if max(view.rules.shape) <= 100 else 4
        self._trails = LineCollection([], colors=ink, linewidths=0.9, alpha=0.6)
        self._windows = PolyCollection([], facecolors="none", edgecolors=ink, linewidths=0.8)
        axes.add_collection(self._trails)
        axes.add_collection(self._windows)
        [self._sources] = axes.plot(*source_cells(truth).T[::-1], markersize=2.4 * size, **_SOURCE)
        [self._agents] = axes.plot([], [], markersize=size, **_AGENT)
        self._stranded = (
            axes.plot([], [], ms=2.8 * size, **_STRANDED) if view.rules.certificates_expire else []
        )
        [self._violators] = axes.plot([], [], markersize=1.7 * size, **_VIOLATOR)
        self._contours = _contours(axes, truth.field, *self._range) if self._shows_classes else []
        self._stack()
        self.update(view)

    @property
    def artists(self) -> list[Artist]:
        """What changes from step to step, and what lies over that, from the bottom up."""
        ground = [self.image, *self._contours] if self._shows_classes or self._field_moves else []
        marks = [self._sources, self._agents, *self._stranded, self._violators]
        return [*ground, self._trails, self._windows, *marks]

    def update(self, view: View, trails: ArrayLike | None = None, truth: Truth | None = None) -> None:
        """`trails` holds the team's latest positions, shaped (steps, agents, 2).

        A level that moves needs the step's `truth` as well.
        """
        if truth is not None and truth.frame != self._truth.frame:
            self._follow(truth)
        if self._shows_classes:
            self.image.set_data(_PALETTE[cell_classes(view, self._truth, self._agent)])
        points = view.positions[:, ::-1]
        self._agents.set_data(*points.T)
        for marks in self._stranded:
            marks.set_data(*points[view.stranded].T)
        self._violators.set_data(*points[in_danger(view, self._truth)].T)
        self._windows.set_verts(list(points[:, None] + _CORNERS * (view.rules.radii[:, None, None] + 0.5)))
        self._trails.set_segments([] if trails is None else list(np.swapaxes(trails, 0, 1)[..., ::-1]))

    def _follow(self, truth: Truth) -> None:
        self._truth = truth
        self._sources.set_data(*source_cells(truth).T[::-1])
        if not self._shows_classes:
            self.image.set_data(truth.field)
        elif self._field_moves:
            for contours in self._contours:
                contours.remove()
            self._contours = _contours(self._axes, truth.field, *self._range)
            self._stack()

    def _stack(self) -> None:
        for height, artist in enumerate(self.artists):
            artist.set_zorder(height / 2)
            artist.set_in_layout(False)  # an empty set of markers would claim the figure's corner


def draw_frame(
    axes: Axes,
    view: View,
    truth: Truth,
    trails: ArrayLike | None = None,
    *,
    show: str = "classes",
    agent: int | None = None,
) -> Frame:
    """Draw one step as the paper's Figure 2 does, with the classes of one `agent` or else of the team."""
    frame = Frame(axes, view, truth, show=show, agent=agent)
    frame.update(view, trails)
    return frame


def legend_handles(classes: Iterable[CellClass] = PAPER_CLASSES, *, stranded: bool = False) -> list[Artist]:
    """The key to a frame, for `legend(handles=...)`."""
    return [
        *(Patch(facecolor=COLORS[kind], label=LABELS[kind]) for kind in classes),
        Line2D([], [], markersize=13, label="source", **_SOURCE),
        Line2D([], [], markersize=6, label="agent", **_AGENT),
        *([Line2D([], [], markersize=9, label="stranded", **_STRANDED)] if stranded else []),
        Line2D([], [], markersize=9, label="violation", **_VIOLATOR),
        Line2D([], [], color="black", linewidth=0.9, alpha=0.6, label="trail"),
        Line2D([], [], color="black", marker="s", fillstyle="none", ms=8, label="sensor window", **_POINT),
    ]


def box_aspect(shape: tuple[int, int]) -> float:
    """A map's height over its width."""
    return float(np.clip(shape[0] / shape[1], 1 / MOST_ELONGATED, MOST_ELONGATED))


def _color_range(truth: Truth) -> tuple[float, float]:
    """The same in every frame. A generator's frames are yet to be made, so it gets its nominal range."""
    scenario = truth.scenario
    if not moves(scenario.field):
        return np.nanmin(truth.field), np.nanmax(truth.field)
    if isinstance(scenario.field, np.ndarray):
        return scenario.value_ranges[0]
    return scenario.background, scenario.background + scenario.scale


def _contours(axes: Axes, field: Array, low: float, high: float) -> list[Artist]:
    if min(field.shape) < 2 or low == high:
        return []
    levels = np.linspace(0, 1, 6)[1:-1]
    return [axes.contour((field - low) / (high - low), levels, colors="black", linewidths=0.4, alpha=0.3)]
