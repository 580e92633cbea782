"""One map of a level, with the team on it, on a matplotlib Axes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from ..simulation.truth import Truth
from ..support.arrays import Array
from ..support.checks import choice
from ..task.scenario import moves
from .cells import COLORS, LABELS, CellClass, classes_in, in_danger, source_cells
from .colors import color_scale, colormap, show_values
from .scene import Scene, Views

PAPER_CLASSES = tuple(CellClass)[:5]
MOST_ELONGATED = 8  # a thinner grid is stretched, so that it stays visible
BLUE = "#0050FF"  # of links, and of the agent whose knowledge is shown
_PALETTE = (255 * to_rgba_array(list(COLORS.values()))).round().astype(np.uint8)
_CORNERS = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
_POINT: dict[str, Any] = {"linestyle": "none", "markeredgewidth": 0.8, "clip_on": False}
SOURCE: dict[str, Any] = _POINT | {"marker": "*", "markerfacecolor": "black", "markeredgecolor": "white"}
AGENT: dict[str, Any] = _POINT | {"marker": "o", "markerfacecolor": "white", "markeredgecolor": "black"}
_STRANDED: dict[str, Any] = _POINT | {"marker": "^", "markerfacecolor": "#FFA500", "markeredgecolor": "black"}
_VIOLATOR: dict[str, Any] = _POINT | {"marker": "X", "markerfacecolor": "#FF3DB5", "markeredgecolor": "black"}
_SUBJECT: dict[str, Any] = AGENT | {"markerfacecolor": BLUE, "markeredgecolor": "white"}
_LAST_HEARD: dict[str, Any] = AGENT | {"marker": "D", "markerfacecolor": "#999999"}
_LINK: dict[str, Any] = {
    "color": "white",
    "linewidth": 1.3,
    "path_effects": [withStroke(linewidth=3, foreground=BLUE)],
}


class Frame:
    """The artists of one level. `update` moves them to another step of it.

    `show` is "classes" (the cell classes, under the true field's contours) or "field" (the true field).
    """

    def __init__(
        self, axes: Axes, view: Views, truth: Truth, *, show: str = "classes", agent: int | None = None
    ) -> None:
        self._shows_classes = choice("show", show, ("classes", "field")) == "classes"
        scene = Scene(view, agent)
        self._axes, self._truth, self._agent, rules = axes, truth, scene.agent, scene.rules
        self._field_moves = moves(truth.scenario.field)
        self._scale = color_scale(rules, truth.field, *_color_range(truth))
        self.image = axes.imshow(
            show_values(truth.field, self._scale),
            colormap(),
            self._scale,
            interpolation="nearest",
            origin="upper",
        )
        axes.set(xticks=[], yticks=[], aspect="auto", box_aspect=box_aspect(rules.shape))
        axes.set_autoscale_on(False)

        ink, size = "black" if self._shows_classes else "white", 6 if max(rules.shape) <= 100 else 4
        self._trails = LineCollection([], colors=ink, linewidths=0.9, alpha=0.6)
        self._windows = PolyCollection([], facecolors="none", edgecolors=ink, linewidths=0.8)
        self._links = LineCollection([], **_LINK)
        for collection in (self._trails, self._windows, self._links):
            axes.add_collection(collection)
        [self._sources] = axes.plot(*source_cells(truth).T[::-1], markersize=2.4 * size, **SOURCE)
        marks = {
            "last heard": (rules.has_radio, 0.9, _LAST_HEARD),
            "agent": (True, 1.0, AGENT),
            "subject": (scene.agent is not None, 1.4, _SUBJECT),
            "stranded": (rules.certificates_expire, 2.8, _STRANDED),
            "violation": (True, 1.7, _VIOLATOR),
        }
        self._marks = {
            name: axes.plot([], [], markersize=share * size, **look)[0]
            for name, (needed, share, look) in marks.items()
            if needed
        }
        self._contours = _contours(axes, truth.field, self._scale) if self._shows_classes else []
        self._stack()
        self.show(scene)

    @property
    def artists(self) -> list[Artist]:
        """What changes from step to step, and what lies over that, from the bottom up."""
        ground = [self.image, *self._contours] if self._shows_classes or self._field_moves else []
        return [*ground, self._trails, self._windows, self._links, self._sources, *self._marks.values()]

    def update(
        self, view: Views, trails: ArrayLike | None = None, truth: Truth | None = None, links: ArrayLike = ()
    ) -> None:
        """`trails` holds the team's latest positions, shaped (steps, agents, 2), and `links` pairs of agents.

        A level that moves needs the step's `truth` as well.
        """
        self.show(Scene(view, self._agent, links), trails, truth)

    def show(self, scene: Scene, trails: ArrayLike | None = None, truth: Truth | None = None) -> None:
        if truth is not None and truth.frame != self._truth.frame:
            self._follow(truth)
        if self._shows_classes:
            self.image.set_data(_PALETTE[classes_in(scene, self._truth)])
        points, here = scene.positions[:, ::-1], scene.in_touch
        marked = {
            "last heard": ~here,
            "agent": here,
            "subject": np.arange(len(points)) == self._agent,
            "stranded": scene.stranded,
            "violation": in_danger(scene, self._truth),
        }
        for name, marks in self._marks.items():
            marks.set_data(*points[marked[name]].T)
        windows = points[:, None] + _CORNERS * (scene.rules.radii[:, None, None] + 0.5)
        self._windows.set_verts(list(windows[here]))
        self._links.set_segments(list(points[scene.links]))
        followed = scene.subjects if scene.rules.has_radio else slice(None)
        self._trails.set_segments(
            [] if trails is None else list(np.swapaxes(trails, 0, 1)[followed, :, ::-1])
        )

    def _follow(self, truth: Truth) -> None:
        self._truth = truth
        self._sources.set_data(*source_cells(truth).T[::-1])
        if not self._shows_classes:
            self.image.set_data(show_values(truth.field, self._scale))
        elif self._field_moves:
            for contours in self._contours:
                contours.remove()
            self._contours = _contours(self._axes, truth.field, self._scale)
            self._stack()

    def _stack(self) -> None:
        for height, artist in enumerate(self.artists):
            artist.set_zorder(height / 2)
            artist.set_in_layout(False)  # an empty set of markers would claim the figure's corner


def draw_frame(
    axes: Axes,
    view: Views,
    truth: Truth,
    trails: ArrayLike | None = None,
    *,
    show: str = "classes",
    agent: int | None = None,
    links: ArrayLike = (),
) -> Frame:
    """Draw one step as the paper's Figure 2 does, with the classes of one `agent` or else of the team."""
    frame = Frame(axes, view, truth, show=show, agent=agent)
    frame.update(view, trails, links=links)
    return frame


def legend_handles(
    classes: Iterable[CellClass] = PAPER_CLASSES,
    *,
    stranded: bool = False,
    radio: bool = False,
    agent: int | None = None,
) -> list[Artist]:
    """The key to a frame, for `legend(handles=...)`."""
    last_heard = radio and agent is not None
    return [
        *(Patch(facecolor=COLORS[kind], label=LABELS[kind]) for kind in classes),
        Line2D([], [], markersize=13, label="source", **SOURCE),
        Line2D([], [], markersize=6, label="agent", **AGENT),
        *([Line2D([], [], markersize=8, label=f"agent_{agent}", **_SUBJECT)] if agent is not None else []),
        *([Line2D([], [], markersize=5, label="last heard of here", **_LAST_HEARD)] if last_heard else []),
        *([Line2D([], [], label="radio link", **_LINK)] if radio else []),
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


def _contours(axes: Axes, field: Array, scale: Normalize) -> list[Artist]:
    if min(field.shape) < 2 or scale.vmin == scale.vmax:
        return []
    levels = np.linspace(0, 1, 6)[1:-1]
    return [axes.contour(scale(show_values(field, scale)), levels, colors="black", linewidths=0.4, alpha=0.3)]
