"""A whole picture: the true field beside what the team knows, with a legend."""

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..simulation.truth import Truth
from ..support.arrays import Array
from ..team.view import View
from .cells import CellClass
from .frame import PAPER_CLASSES, Frame, box_aspect, legend_handles

_WIDTH = 800  # all lengths are in pixels
_MARGIN, _TITLE, _COLORBAR, _LEGEND = 12, 28, 72, 62
_LONG_SIDE = _WIDTH - 2 * _MARGIN - _COLORBAR
_DPI = 100


class Picture:
    """Draws the steps of one level. What stays the same is drawn once, and copied under each step."""

    def __init__(self, view: View, truth: Truth) -> None:
        with matplotlib.style.context({"font.size": 9}, after_reset=True):
            height, boxes = _layout(box_aspect(view.rules.shape))
            figure = Figure((_WIDTH / _DPI, height / _DPI), _DPI)
            left, bar, right = (
                figure.add_axes(tuple(np.divide(box, (_WIDTH, height, _WIDTH, height)))) for box in boxes
            )
            left.set_title("True field", loc="left")
            right.set_title("What the team knows", loc="left")
            self._frames = [Frame(left, view, truth, show="field"), Frame(right, view, truth)]
            figure.colorbar(self._frames[0].image, bar, format="%.4g")
            self._clock = figure.text(1 - _MARGIN / _WIDTH, 1 - (_TITLE - 8) / height, "", ha="right")
            rare = {
                CellClass.WALL: view.rules.walls.any(),
                CellClass.WRONGLY_CERTIFIED: view.rules.beta is not None,
            }
            classes = [*PAPER_CLASSES, *filter(rare.get, rare)]
            handles = legend_handles(classes, stranded=view.rules.certificates_expire)
            figure.legend(handles=handles, loc="lower center", ncols=4, frameon=False, borderaxespad=0)

            repainted = [left, right] if self._frames[0].image in self._frames[0].artists else [right]
            self._borders = [spine for axes in repainted for spine in axes.spines.values()]
            for artist in self._artists():
                artist.set_animated(True)
            self._canvas = FigureCanvasAgg(figure)
            self._canvas.draw()  # type: ignore[no-untyped-call]
            self._backdrop = np.array(self._pixels())

    def draw(self, view: View, truth: Truth, trails: ArrayLike | None) -> Array:
        """(height, width, 3) bytes, of one size for all levels of a scenario."""
        for frame in self._frames:
            frame.update(view, trails, truth)
        self._clock.set_text(f"step {view.step:,} of {view.rules.horizon:,}")
        self._pixels()[:] = self._backdrop
        for artist in self._artists():
            self._canvas.figure.draw_artist(artist)
        return self._pixels()[..., :3].copy()

    def _artists(self) -> list[Artist]:
        return [*self._frames[0].artists, *self._frames[1].artists, *self._borders, self._clock]

    def _pixels(self) -> Array:
        return np.asarray(self._canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def _layout(aspect: float) -> tuple[int, list[tuple[float, float, float, float]]]:
    """The picture's height, and the boxes of the field, its colour bar and the classes."""
    stacked = aspect < 0.6
    wide = _LONG_SIDE if stacked else min(_LONG_SIDE / 2, 480 / aspect)
    tall = 2 * round(wide * aspect / 2)  # video encoders want even sizes
    floor, left = _LEGEND + _MARGIN, _MARGIN + (0 if stacked else _LONG_SIDE / 2 - wide)
    bottom = floor + (tall + _TITLE if stacked else 0)
    classes = (left if stacked else left + wide + _COLORBAR, floor, wide, tall)
    return bottom + tall + _TITLE, [(left, bottom, wide, tall), (left + wide + 6, bottom, 10, tall), classes]
