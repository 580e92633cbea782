"""What a team knows, with no truth beside it: the picture of a real mission."""

from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..fields.grid import Grid
from ..support.arrays import Array
from ..team.estimates import certified_for_all, measured, sources_in
from ..team.view import Estimate, View
from .cells import COLORS, CellClass
from .colors import color_scale, colormap, show_values
from .frame import AGENT, SOURCE, box_aspect

_LOOKS = {  # a cell has the first that fits
    "wall": COLORS[CellClass.WALL],
    "certified safe": COLORS[CellClass.CERTIFIED],
    "certified for some robots": "#8FD5C1",
    "proved unsafe": COLORS[CellClass.EXPLORED_UNSAFE],
    "read, not yet proved": COLORS[CellClass.UNCERTIFIED_SAFE],
    "unknown": COLORS[CellClass.UNEXPLORED_SAFE],
}
_RETIRED: dict[str, Any] = AGENT | {"markerfacecolor": "#777777"}
_TRACK: dict[str, Any] = {"color": "black", "linewidth": 0.7, "alpha": 0.5}
_MOST_SOURCES = 10


def draw_chart(view: View, tracks: Array, retired: list[int], grid: Grid | None) -> Figure:
    """`tracks` holds the robots' cells, shaped (steps, agents, 2), and NaN where one was not heard."""
    layers = {"Mean": view, "Mean of the hazard": view.hazard} if view.hazard else {"Mean": view}
    count, aspect = len(layers) + 1, box_aspect(view.rules.shape)
    rows, cols, width = (count, 1, 8.0) if aspect < 0.5 else (1, count, min(4.4, 6 / aspect))
    with matplotlib.style.context({"font.size": 9}, after_reset=True):
        figure = Figure((cols * (width + 1.1), rows * (width * aspect + 0.6) + 1.0), layout="constrained")
        *panels, last = figure.subplots(rows, cols, sharex=True, sharey=True)
        place = _Placing(grid, view.rules.shape)
        for axes, (title, estimate) in zip(panels, layers.items(), strict=True):
            _draw_mean(axes, view, estimate, place)
            axes.set_title(title, loc="left")
        classes = _classes(view)
        last.imshow(
            classes, ListedColormap(list(_LOOKS.values())), vmin=0, vmax=len(_LOOKS) - 1, **place.image
        )
        last.set_title(f"Safety at step {view.step:,}", loc="left")
        key: list[Patch | Line2D] = [
            Patch(facecolor=color, label=label)
            for index, (label, color) in enumerate(_LOOKS.items())
            if index in classes
        ]
        last.plot(*place(tracks), **_TRACK)
        sources = np.reshape([source.cell for source in sources_in(view)[:_MOST_SOURCES]], (-1, 2))
        panels[0].plot(*place(sources), markersize=16, **SOURCE)
        for axes in (*panels, last):
            _draw_robots(axes, view, retired, place)
            axes.set(box_aspect=aspect, **place.labels)
            axes.ticklabel_format(useOffset=False, style="plain")
            axes.locator_params(nbins=4, integer=grid is None)
            axes.label_outer()
        key += [
            Line2D([], [], markersize=13, label="estimated source", **SOURCE),
            Line2D([], [], markersize=6, label="robot", **AGENT),
            *[Line2D([], [], markersize=6, label="retired", **_RETIRED)] * bool(retired),
            Line2D([], [], label="track", **_TRACK),
        ]
        figure.legend(handles=key, loc="outside lower center", ncols=4, frameon=False)
    return figure


class _Placing:
    """From cells to a picture's x and y: a grid's coordinates, or else columns and rows."""

    def __init__(self, grid: Grid | None, shape: tuple[int, int]) -> None:
        self._corner = np.array(grid.origin if grid else (-0.5, -0.5))
        self._steps = np.multiply(grid.cell_size, (1, -1)) if grid else np.ones(2)
        (left, top), (right, bottom) = self._corner, self._corner + self._steps * shape[::-1]
        self.image: dict[str, Any] = {
            "extent": (left, right, bottom, top),
            "aspect": "auto",
            "interpolation": "nearest",
        }
        self.labels = dict(zip(("xlabel", "ylabel"), ("x", "y") if grid else ("column", "row"), strict=True))

    def __call__(self, cells: Array) -> Array:
        """(2, ...) from (..., 2)."""
        points: Array = self._corner + (cells[..., ::-1] + 0.5) * self._steps
        return np.moveaxis(points, -1, 0)


def _draw_mean(axes: Axes, view: View, estimate: Estimate, place: _Placing) -> None:
    means = measured(estimate)
    read = means[~np.isnan(means)] if np.isfinite(means).any() else np.array([0.0, view.rules.scale])
    scale = color_scale(view.rules, read, read.min(), read.max())
    image = axes.imshow(show_values(means, scale), colormap(_LOOKS["unknown"]), scale, **place.image)
    axes.imshow(np.where(view.rules.walls, 1, np.nan), ListedColormap([_LOOKS["wall"]]), **place.image)
    axes.figure.colorbar(image, axes.inset_axes((1.02, 0, 0.035, 1)), format="%.4g")


def _draw_robots(axes: Axes, view: View, retired: list[int], place: _Placing) -> None:
    for agent, point in enumerate(place(view.positions).T):
        axes.plot(*point, markersize=6, **(_RETIRED if agent in retired else AGENT))


def _classes(view: View) -> Array:
    """(H, W): the index of each cell's look."""
    rules, guard = view.rules, view.hazard or view
    unsafe = [b * (guard.upper if b > 0 else guard.lower) < rules.c for b in np.unique(rules.b)]
    tests = [
        rules.walls,
        certified_for_all(view),
        view.certified.any(axis=0),
        np.all(unsafe, axis=0),
        np.isfinite(guard.std),
    ]
    return np.select(tests, range(len(tests)), len(tests))
