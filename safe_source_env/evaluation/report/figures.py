"""The figures of a report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from ...support.arrays import Array
from ..training_logs import TrainingLog
from .canvas import GREY, LINE_HEIGHT, Style, frame, from_zero, styles_of, wrapped
from .comparison import Band, Comparison, learning_band
from .series import Series, families_among
from .standings import Line, Standings, counted, printable
from .table import Table, key_to

_BANDS, _BARS = "Bands are 95% intervals", "Bars are 95% intervals"
_MEANING_OF_NONE = {"radio_range": "shared\nbelief", "beta": "proved"}
_MOST_TICKS = 10


class _Trace(NamedTuple):
    """Points that a line joins."""

    name: str
    style: Style
    points: list[tuple[str, Line]]  # each with the text beside it

    @property
    def lines(self) -> list[Line]:
        return [line for _, line in self.points]


class Figures:
    """Each method returns None if there is nothing to draw."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._styles = comparison, styles_of(comparison.methods)

    def curves(self, standings: Standings) -> Figure | None:
        """Mean cumulative regret over time."""
        if not (lines := standings.scored):
            return None
        legend = [(line.label, self._styles[line.method]) for line in lines]
        figure, [axes] = frame(standings.title, legend, _notes(_BANDS, standings.lines))
        for index, line in enumerate(lines):
            _band(
                axes,
                self._comparison.regret_band(line.method, standings.task),
                self._styles[line.method],
                index,
            )
        axes.set(xlabel="Step", xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        from_zero(axes, "y", "Mean cumulative regret", [line.scores.regret for line in lines])
        return figure

    def violations(self, standings: Standings) -> Figure | None:
        """A point a method, and a line through each family."""
        lines = {line.method: line for line in standings.scored}
        traces = {
            method: _Trace(line.name, self._styles[method], [("", line)]) for method, line in lines.items()
        }
        for name, members in families_among(lines):
            first, *others = members
            points = [(text, lines[method]) for method, text in members.items()]
            traces[first] = _Trace(printable(name), self._styles[first], points)
            for method in others:
                del traces[method]
        notes = _notes(_BARS, standings.lines)
        return _trade_off(standings.title, list(traces.values()), notes) if traces else None

    def violations_by_setting(self, series: Series, tasks: Sequence[Standings]) -> Figure | None:
        """A line a method, through the values of a setting. It is drawn if any of them has a violation."""
        traces, lines = self._traces(series, tasks)
        if not any(line.scores.violations > 0 for line in lines):
            return None
        notes = _notes(f"{_BARS}. Beside each point is its {series.setting}", lines)
        return _trade_off(printable(series.title), traces, notes)

    def regret_by_setting(self, series: Series, tasks: Sequence[Standings]) -> Figure | None:
        traces, lines = self._traces(series, tasks)
        if not traces:
            return None
        figure, [axes] = frame(printable(series.title), _legend(traces), _notes(_BANDS, lines))
        places = _setting_axis(axes, series)
        for trace in traces:
            points = dict(trace.points)
            values = np.array(
                [
                    _interval(points[text], "normalized_regret") if text in points else [np.nan] * 3
                    for text in places
                ]
            )
            x, color = np.array(list(places.values())), trace.style["color"]
            numeric = len(x) - (None in series.positions)
            axes.plot(x[:numeric], values[:numeric, 0], **trace.style)
            axes.fill_between(x[:numeric], *values[:numeric, 1:].T, color=color, alpha=0.12, linewidth=0)
            axes.vlines(x, values[:, 1], values[:, 2], color, linewidth=1, alpha=0.4)
            axes.plot(x[numeric - 1 :], values[numeric - 1 :, 0], **{**trace.style, "linestyle": (0, (1, 3))})
            for text, line in trace.points:
                if line.scores.breaks_budget:
                    _note_beside(axes, "‡", (places[text], line.scores.normalized_regret), color)
        from_zero(
            axes, "y", "Normalised regret", [line.scores.normalized_regret for line in lines if line.scored]
        )
        return figure

    def summary(self, summary: pd.DataFrame, table: Table) -> Figure | None:
        """Each method's mean over the tasks on which they can all be compared."""
        column = "shared" if "shared" in table.headings else "all"
        entries = [
            (
                wrapped(row.label, 40),
                self._styles[str(scores["policy"])],
                [scores[column + end] for end in ("", "_low", "_high")],
            )
            for row, scores in zip(table.rows, summary.to_dict("records"), strict=True)
            if not np.isnan(scores[column])
        ]
        if not entries:
            return None
        heights = np.array([label.count("\n") + 1.4 for label, *_ in entries])
        places, title = heights.cumsum() - heights / 2, f"Mean over {table.headings[column].lower()}"
        notes = [".  ".join([_BARS, *key_to(flag for row in table.rows for flag in row.flags)])]
        figure, [axes] = frame(title, [], notes, height=0.9 + LINE_HEIGHT * heights.sum())
        for place, (_, style, (mean, low, high)) in zip(places, entries, strict=True):
            axes.hlines(place, low, high, style["color"], linewidth=1.5)
            axes.plot(mean, place, clip_on=False, **style)
        axes.set_yticks(places, [label for label, *_ in entries], fontsize=8)
        axes.set_ylim(heights.sum(), 0)
        from_zero(axes, "x", "Normalised regret", [values[0] for *_, values in entries])
        return figure

    def learning(self, scenario: str, logs: Mapping[str, list[TrainingLog]]) -> Figure | None:
        """Regret in training, and violations if there were any."""
        panels = {"normalized_regret": "Normalised regret"}
        if any(any(log.columns.get("cost", ())) for seeds in logs.values() for log in seeds):
            panels["cost"] = "Violations an episode"
        legend = [
            (f"{printable(name)}, {counted(len(logs[name]), 'seed')}", self._styles[name]) for name in logs
        ]
        title = f"Training on {printable(scenario)}" if scenario else "Training"
        figure, every_axes = frame(title, legend, [f"{_BANDS} over seeds"], len(panels))
        for axes, (column, label) in zip(every_axes, panels.items(), strict=True):
            means = [0.0]
            for index, (name, seeds) in enumerate(logs.items()):
                if any(column in log.columns for log in seeds):
                    _band(axes, band := learning_band(seeds, column), self._styles[name], index)
                    means += band.mean.tolist()
            axes.set(xlabel="Agent-steps", xlim=(0, None))
            axes.xaxis.set(major_formatter=EngFormatter(sep=" "), major_locator=MaxNLocator(5))
            from_zero(axes, "y", label, means)
        return figure

    def _traces(self, series: Series, tasks: Sequence[Standings]) -> tuple[list[_Trace], list[Line]]:
        """One for each method with any scores; and every line, with scores or without."""
        points = [
            (_value_text(value, series), line)
            for value, task in series.positions.items()
            for line in tasks[task].lines
        ]
        traces = [
            _Trace(
                printable(method),
                style,
                [(text, line) for text, line in points if line.method == method and line.scored],
            )
            for method, style in self._styles.items()
        ]
        return [trace for trace in traces if trace.points], [line for _, line in points]


def _trade_off(title: str, traces: list[_Trace], notes: list[str]) -> Figure:
    """Regret against the share of episodes with a violation and, where lines trade one off, their number."""
    lines = [line for trace in traces for line in trace.lines]
    panels = ["violation_share"]
    if any(len(trace.points) > 1 and any(line.scores.violations for line in trace.lines) for trace in traces):
        panels.append("violations")  # the share saturates long before a cost limit does
    figure, every_axes = frame(title, _legend(traces), notes, len(panels))
    for axes, column in zip(every_axes, panels, strict=True):
        for trace in traces:
            x, y = (
                np.array([_interval(line, name) for line in trace.lines]).T
                for name in (column, "normalized_regret")
            )
            whisker = {"color": trace.style["color"], "linewidth": 0.8, "alpha": 0.35}
            axes.hlines(y[0], x[1], x[2], **whisker)
            axes.vlines(x[0], y[1], y[2], **whisker)
            axes.plot(x[0], y[0], clip_on=False, zorder=3, **trace.style)
        from_zero(axes, "y", "Normalised regret", [line.scores.normalized_regret for line in lines])

    shares, *counts = every_axes
    for delta in {line.scores.delta for line in lines}:
        shares.axvline(delta, color=GREY, linestyle="--", linewidth=0.8)
        shares.annotate(
            "δ", (delta, 1), (4, 0), shares.get_xaxis_transform(), "offset points", color=GREY, va="top"
        )
    shares.set_xlabel("Episodes with a violation")
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    for axes in counts:
        from_zero(axes, "x", "Violations an episode", [line.scores.violations for line in lines])
        axes.set_ylabel("")
    for axes, column in zip(every_axes, panels, strict=True):
        _label_points(axes, traces, column)
    return figure


def _label_points(axes: Axes, traces: list[_Trace], column: str) -> None:
    """On lines with any violation. Their ends go first, and a label that would cover another is left out."""
    labels = [
        (index not in (0, len(trace.points) - 1), text, line, trace.style["color"])
        for trace in traces
        for index, (text, line) in enumerate(trace.points)
        if text and any(line.scores.violations for line in trace.lines)
    ]
    taken: list[Array] = []
    for _, text, line, color in sorted(labels, key=lambda label: label[0]):
        point = getattr(line.scores, column), line.scores.normalized_regret
        place = (axes.transScale + axes.transLimits).transform(point)
        if all((abs(place - other) > (0.1, 0.05)).any() for other in taken):
            _note_beside(axes, text.split()[0], point, color)
            taken.append(place)


def _note_beside(axes: Axes, text: str, point: tuple[float, float], color: str) -> None:
    axes.annotate(text, point, (3, 3), textcoords="offset points", color=color, fontsize=7, zorder=4)


def _band(axes: Axes, band: Band, style: Style, index: int) -> None:
    steps, mean, margin = band
    spacing = max(1, len(steps) // 4)
    axes.fill_between(steps, mean - margin, mean + margin, color=style["color"], alpha=0.12, linewidth=0)
    axes.plot(steps, mean, markevery=(index % spacing, spacing), **style)


def _setting_axis(axes: Axes, series: Series) -> dict[str, float]:
    """Where each value lies, by its text. Those that multiply are spaced by ratio, and None is last."""
    values = np.array([value for value in series.positions if value is not None], float)
    by_ratio = len(values) > 2 and values[0] > 0 and _unevenness(np.log(values)) < _unevenness(values)
    places = np.log(values) if by_ratio else values
    ticks = places[:: -(-len(places) // _MOST_TICKS)].tolist()
    if None in series.positions:
        places = np.append(places, places[-1] + (np.ptp(places) / 4 or 1))
        ticks.append(places[-1])
    by_text = {
        _value_text(value, series): place
        for value, place in zip(series.positions, places.tolist(), strict=True)
    }
    axes.set_xticks(ticks, [text for text, place in by_text.items() if place in ticks])
    axes.set_xlabel(series.setting + (" (log scale)" if by_ratio else ""))
    return by_text


def _unevenness(places: Array) -> float:
    return float(np.ptp(np.diff(places)) / np.ptp(places))


def _value_text(value: float | None, series: Series) -> str:
    return _MEANING_OF_NONE.get(series.setting, "none") if value is None else f"{value:.12g}"


def _interval(line: Line, column: str) -> list[Any]:
    return [getattr(line.scores, column + end) for end in ("", "_low", "_high")]


def _legend(traces: Iterable[_Trace]) -> list[tuple[str, Style]]:
    """A name has the marks of all its points."""
    marks = ("".join(dict.fromkeys("".join(line.marks for line in trace.lines))) for trace in traces)
    return [(f"{trace.name} {own}".rstrip(), trace.style) for trace, own in zip(traces, marks, strict=True)]


def _notes(first: str, lines: Sequence[Line]) -> list[str]:
    """The key to the marks, then each method that lacks scores."""
    key = key_to(flag for line in lines if line.scored for flag in line.flags)
    absent = [f"{line.name}: {line.remark or line.scores.status}" for line in lines if not line.scored]
    return [".  ".join([first, *key]), *(f"Not drawn: {text}" for text in dict.fromkeys(absent))]
