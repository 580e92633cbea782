"""Draw one level of each scenario for the manual: python benchmarks/draw_scenarios.py"""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

import safe_source_env as sse
from safe_source_env.rendering import draw_frame, legend_handles
from safe_source_env.rendering.cells import source_cells
from safe_source_env.task.scenario import moves

UNSAFE, UNSAFE_AT_TIMES, TRACK = "#D55E00", "#F6C3A0", "#FF3DB5"
COLUMNS = 6
RANGE = {"color": "white", "linestyle": "--", "linewidth": 0.8}


def draw_scenario(axes: Axes, name: str) -> None:
    env = sse.parallel_env(name)
    env.reset(seed=2)
    truth = env.truth()
    views = [env.view(agent=agent) for agent in range(env.num_agents)]
    draw_frame(axes, views, truth, show="field")
    if reach := truth.scenario.radio_range:
        for row, col in views[0].positions:
            axes.add_patch(Circle((col, row), reach, fill=False, **RANGE))
    unsafe = np.array([~frame.safe.all(axis=0) & ~np.isnan(frame.field) for frame in truth.frames])
    for cells, color in (unsafe.any(axis=0), UNSAFE_AT_TIMES), (unsafe.all(axis=0), UNSAFE):
        axes.imshow(
            np.where(cells, 1, np.nan), ListedColormap([color]), aspect="auto", interpolation="nearest"
        )
    if moves(truth.scenario.field):
        track = np.vstack([source_cells(frame) for frame in truth.frames])
        axes.plot(*track.T[::-1], ".", color=TRACK, markersize=3, zorder=1)
    axes.set_title(name)


if __name__ == "__main__":
    names = sse.scenario_names()
    rows = len(names) // COLUMNS + 1  # with room for the key
    figure = Figure((2.3 * COLUMNS, 2.5 * rows), layout="constrained")
    panels = list(figure.subplots(rows, COLUMNS).flat)
    for index, name in enumerate(names):
        draw_scenario(panels[index], name)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    key = [
        *(handle for handle in legend_handles() if handle.get_label() in ("agent", "source")),
        Line2D([], [], color=TRACK, marker=".", linestyle="none", label="source at a later step"),
        Line2D([], [], **RANGE | {"color": "black"}, label="radio range"),
        Patch(color=UNSAFE, label="unsafe for some agent"),
        Patch(color=UNSAFE_AT_TIMES, label="unsafe at times"),
    ]
    panels[len(names)].legend(handles=key, loc="center left", frameon=False, fontsize=11)
    figure.savefig(Path(__file__).parent.parent / "docs/images/scenarios.png", dpi=80)
