"""A whole picture: the true field beside what the team knows, with a legend."""

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..simulation.truth import Truth
from ..support.arrays import Array
from .cells import CellClass
from .frame import PAPER_CLASSES, Frame, box_aspect, legend_handles
from .scene import Scene

_WIDTH = 800  # all lengths are in pixels
_MARGIN, _TITLE, _COLORBAR, _LEGEND, _LEGEND_ROW = 12, 28, 72, 62, 20
_LONG_SIDE = _WIDTH - 2 * _MARGIN - _COLORBAR
_DPI = 100


class Picture:
    """Draws the steps of one level. What stays the same is drawn once, and copied under each step."""

    def __init__(self, scene: Scene, truth: Truth, agent: int | None) -> None:
        rules, self._agent = scene.rules, scene.known_to(agent).agent
        with matplotlib.style.context({"font.size": 9}, after_reset=True):
            height, boxes = _layout(box_aspect(rules.shape), _LEGEND + _LEGEND_ROW * rules.has_radio)
            figure = Figure((_WIDTH / _DPI, height / _DPI), _DPI)
            left, bar, right = (
                figure.add_axes(tuple(np.divide(box, (_WIDTH, height, _WIDTH, height)))) for box in boxes
            )
            left.set_title("True field", loc="left")
            right.set_title(_title(rules.has_radio, self._agent), loc="left")
            self._frames = [
                Frame(left, scene.views, truth, show="field", agent=agent),
                Frame(right, scene.views, truth, agent=agent),
            ]
            figure.colorbar(self._frames[0].image, bar, format="%.4g")
            self._clock = figure.text(1 - _MARGIN / _WIDTH, 1 - (_TITLE - 8) / height, "", ha="right")
            rare = {
                CellClass.WALL: rules.walls.any(),
                CellClass.WRONGLY_CERTIFIED: rules.beta is not None,
            }
            classes = [*PAPER_CLASSES, *filter(rare.get, rare)]
            handles = legend_handles(
                classes, stranded=rules.certificates_expire, radio=rules.has_radio, agent=self._agent
            )
            figure.legend(handles=handles, loc="lower center", ncols=4, frameon=False, borderaxespad=0)

            repainted = [left, right] if self._frames[0].image in self._frames[0].artists else [right]
            self._borders = [spine for axes in repainted for spine in axes.spines.values()]
            for artist in self._artists():
                artist.set_animated(True)
            self._canvas = FigureCanvasAgg(figure)
            self._canvas.draw()  # type: ignore[no-untyped-call]
            self._backdrop = np.array(self._pixels())

    def draw(self, scene: Scene, truth: Truth, trails: ArrayLike | None) -> Array:
        """(height, width, 3) bytes, of one size for all levels of a scenario."""
        self._frames[0].show(scene, trails, truth)
        self._frames[1].show(scene.known_to(self._agent), trails, truth)
        self._clock.set_text(f"step {scene.step:,} of {scene.rules.horizon:,}")
        self._pixels()[:] = self._backdrop
        for artist in self._artists():
            self._canvas.figure.draw_artist(artist)
        return self._pixels()[..., :3].copy()

    def _artists(self) -> list[Artist]:
        return [*self._frames[0].artists, *self._frames[1].artists, *self._borders, self._clock]

    def _pixels(self) -> Array:
        return np.asarray(self._canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def _title(radio: bool, agent: int | None) -> str:
    if agent is not None:
        return f"What agent_{agent} knows"
    return "What any agent knows" if radio else "What the team knows"


def _layout(aspect: float, legend: int) -> tuple[int, list[tuple[float, float, float, float]]]:
    """The picture's height, and the boxes of the field, its colour bar and the classes."""
    stacked = aspect < 0.6
    wide = _LONG_SIDE if stacked else min(_LONG_SIDE / 2, 480 / aspect)
    tall = 2 * round(wide * aspect / 2)  # video encoders want even sizes
    floor, left = legend + _MARGIN, _MARGIN + (0 if stacked else _LONG_SIDE / 2 - wide)
    bottom = floor + (tall + _TITLE if stacked else 0)
    classes = (left if stacked else left + wide + _COLORBAR, floor, wide, tall)
    return bottom + tall + _TITLE, [(left, bottom, wide, tall), (left + wide + 6, bottom, 10, tall), classes]
