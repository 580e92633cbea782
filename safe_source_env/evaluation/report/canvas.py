"""What the figures have in common: their size, fonts, legend and axes, and each method's look."""

import math
import textwrap
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

# Okabe and Ito's colour-blind-safe palette, less its faint yellow. Markers and dashes tell apart
# the methods that share a colour.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
_MARKERS = "os^DvPX*<>p"
_DASHES = ("-", "--", "-.", ":")
_CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")
_WIDEST_LINEAR_RATIO = 10
_WIDTH, LINE_HEIGHT = 6.2, 0.165  # inches
_LEGEND_WIDTH = 90  # characters
GREY = "#555555"

Style = Mapping[str, Any]


@contextmanager
def figure_settings() -> Iterator[None]:
    """Draw and save inside this: names are never read as mathematics, whatever the user's settings."""
    settings = {
        "text.parse_math": False,
        "font.family": ["sans-serif", *sorted(set(_CJK_FONTS) & set(get_font_names()))],
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "svg.fonttype": "none",
        "svg.hashsalt": "safe-source",  # the same results give the same bytes
    }
    with matplotlib.style.context(settings, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a PDF shows a box, and a browser finds a font
        yield


def styles_of(methods: Iterable[str]) -> dict[str, Style]:
    """A method looks the same in every figure of a sweep."""
    return {
        method: {
            "color": _COLORS[index % len(_COLORS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": _DASHES[index // len(_COLORS) % len(_DASHES)],
            "linewidth": 1.2,
            "markersize": 4.5,
        }
        for index, method in enumerate(methods)
    }


def frame(
    title: str,
    legend: Sequence[tuple[str, Style]],
    notes: Sequence[str],
    panels: int = 1,
    height: float = 3.3,
) -> tuple[Figure, list[Axes]]:
    """Axes side by side, over a legend and notes. It grows with its text, and the axes keep their size."""
    columns = 3 if all(_width(label) <= 22 for label, _ in legend) else 2
    labels = [wrapped(label, _LEGEND_WIDTH // columns - 7) for label, _ in legend]
    title, note = wrapped(title, 72), "\n".join(wrapped(note, 112) for note in notes)
    stacks = np.array_split([label.count("\n") + 1 for label in labels], columns)
    heights = [
        height + LINE_HEIGHT * title.count("\n"),
        LINE_HEIGHT * max(stack.sum() for stack in stacks) + 0.13 * len(note.splitlines()) + 0.1,
    ]
    figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
    plots, foot = figure.subfigures(2, squeeze=False, height_ratios=heights).flat
    plots.suptitle(title, x=0.01, ha="left", fontsize=10)
    foot.text(0.01, 0.04 / heights[1], note, va="bottom", fontsize=7, color=GREY)
    if legend:
        handles = [Line2D([], [], **style) for _, style in legend]
        key = foot.legend(
            handles,
            ["method"] * len(legend),
            loc="upper center",
            ncols=columns,
            frameon=False,
            fontsize=8,
            handlelength=3,
            labelspacing=0.35,
            borderaxespad=0,
        )
        for text, label in zip(key.get_texts(), labels, strict=True):
            text.set_text(label)  # passed directly, a name that starts with an underscore may be dropped
    return figure, list(plots.subplots(1, panels, squeeze=False)[0])


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, math.ceil(width * len(text) / _width(text)) if text else width)


def _width(text: str) -> float:
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else 1.25 if letter.isupper() else 1
        for letter in text
    )


def from_zero(axes: Axes, direction: str, label: str, values: Sequence[float]) -> None:
    """Label the "x" or "y" axis. It is logarithmic if the largest value would flatten the least quarter."""
    axis, positive = getattr(axes, f"{direction}axis"), [value for value in values if value > 0]
    if positive and max(positive) > _WIDEST_LINEAR_RATIO * (typical := np.quantile(positive, 0.25)):
        linear_below = 10 ** np.floor(np.log10(typical))
        getattr(axes, f"set_{direction}scale")("symlog", linthresh=linear_below, linscale=0.5)
        axis.set_ticks([0, *linear_below * 10 ** np.arange(np.log10(max(positive) / linear_below))])
        label += " (log scale)"
    axes.set(**{f"{direction}label": label, f"{direction}lim": (min(0, *values), None)})
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.9g}"))
