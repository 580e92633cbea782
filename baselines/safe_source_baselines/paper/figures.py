"""The paper's Figures 2 to 4, and the growth that Theorem 1 bounds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from safe_source_env import Truth, View
from safe_source_env.rendering import COLORS, LABELS, CellClass, cell_classes, draw_frame, legend_handles

from .claims import Runs
from .experiments import BY_AGENTS, BY_RADIUS, BY_RHO

LIGHT_LINES = 10  # trials drawn under each mean, as many as the paper has
_COLORS = ("#0072B2", "#D55E00", "#009E73")
_UNSEEN = COLORS[CellClass.UNEXPLORED_SAFE]


def seeking(views: Mapping[int, View], truth: Truth) -> Figure:
    """Figure 2."""
    figure = Figure(figsize=(10, 3.45), layout="constrained")
    for axes, letter, (step, view) in zip(figure.subplots(1, len(views)), "abcd", views.items(), strict=True):
        _draw_classes(axes, view, truth, f"({letter}) k = {step}")
    handles = [handle for handle in legend_handles() if handle.get_label() not in ("trail", "violation")]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    return figure


def bounds(view: View, truth: Truth) -> Figure:
    """Figure 3, as maps on one colour scale. The cell classes stand beside them."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    *maps, classes = figure.subplots(1, 4)
    layers = {"(a) D-UCB": view.upper, "(b) true field": truth.field, "(c) D-LCB": view.lower}
    for axes, (title, values) in zip(maps, layers.items(), strict=True):
        image = axes.imshow(values, vmin=-0.25 * view.rules.scale, vmax=1.25 * view.rules.scale)
        axes.set(title=title, xticks=[], yticks=[], facecolor=_UNSEEN)
        axes.spines[:].set_visible(False)
    figure.colorbar(image, ax=maps, location="bottom", shrink=0.5, aspect=40, label="grey: never sensed")
    _draw_classes(classes, view, truth, f"(d) cell classes at k = {view.step}")
    classes.set_anchor("S")  # the colour bar does the same to the others
    return figure


def _draw_classes(axes: Axes, view: View, truth: Truth, title: str) -> None:
    draw_frame(axes, view, truth)
    axes.set_title(title)
    axes.spines[:].set_visible(False)


def comparisons(runs: Runs) -> Figure:
    """Figure 4."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = {"(a) agents": BY_AGENTS, "(b) sensor radius": BY_RADIUS, "(c) exploration times": BY_RHO}
    for axes, (title, series) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for color, (label, name) in zip(_COLORS, series.items(), strict=True):
            _draw_trials(axes, runs[name].regret, color, label)
        axes.set(title=title, xlim=0, ylim=0)
        axes.legend(frameon=False, loc="upper left")
    return figure


def growth(regret: pd.DataFrame) -> Figure:
    """Cumulative regret on logarithmic axes, beside Theorem 1's rate (33) and a linear one."""
    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes, regret = figure.subplots(), regret.loc[100:]
    _draw_trials(axes, regret, _COLORS[0], "SafeSearch")
    steps, mean = regret.index.to_numpy(), regret.mean(axis=1).to_numpy()
    for label, rate, dashes in [("√K log K", np.sqrt(steps) * np.log(steps), "--"), ("K", steps, ":")]:
        axes.plot(steps, rate * mean[0] / rate[0], dashes, color="black", linewidth=1, label=f"∝ {label}")
    axes.set(xscale="log", yscale="log", xlabel="step K")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter("")
    axes.legend(frameon=False)
    return figure


def _draw_trials(axes: Axes, regret: pd.DataFrame, color: str, label: str) -> None:
    axes.plot(regret.iloc[:, :LIGHT_LINES], color=color, linewidth=0.6, alpha=0.25)
    axes.plot(regret.mean(axis=1), color=color, linewidth=1.8, label=label, zorder=3)
    axes.set(xlabel="step k", ylabel="cumulative regret")


def maps_table(views: Mapping[int, View], truth: Truth) -> pd.DataFrame:
    """The data of Figures 2 and 3: a row for each cell at each step."""
    rows, cols = np.indices(truth.field.shape).reshape(2, -1)
    tables = []
    for step, view in views.items():
        agents = np.zeros(truth.field.shape, int)
        np.add.at(agents, tuple(view.positions.T), 1)
        maps = {"field": truth.field, "lower": view.lower, "upper": view.upper, "agents": agents}
        columns = {name: values.ravel() for name, values in maps.items()}
        classes = [LABELS[kind] for kind in cell_classes(view, truth).flat]
        tables.append(pd.DataFrame({"step": step, "row": rows, "col": cols, **columns, "class": classes}))
    return pd.concat(tables)
