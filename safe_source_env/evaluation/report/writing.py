"""Assembling a report's files."""

import base64
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2

from ..intervals import RESAMPLES
from ..methods import GivenMethods
from .across import overview, summary_table
from .comparison import Comparison
from .latex import latex_table
from .markdown import markdown_table, overview_table
from .series import series_among
from .standings import Standings, printable, standings_of
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Picture(NamedTuple):
    description: str
    svg_base64: str


class _Section(NamedTuple):
    anchor: str
    title: str
    table: Table | None
    pictures: list[_Picture]


def write_report(
    folder: str | os.PathLike[str], methods: GivenMethods | None = None, against: str | None = None
) -> Path:
    """Write a results folder's report into its `report/`, and return the path of the page.

    docs/benchmarking.md lists the files. `methods` and `against` are those of `Comparison`. A sweep that is
    unfinished is reported as such.
    """
    return write_comparison(Comparison(folder, methods, against))


def write_comparison(comparison: Comparison) -> Path:
    files = _Files(comparison)
    tasks = list(standings_of(comparison.board))
    leaderboards = [files.task(position, standings) for position, standings in enumerate(tasks)]
    across = files.across(tasks) if len(tasks) > 1 else []
    tables = [section.table for section in leaderboards if section.table]
    files.write("tables.md", "\n".join(map(markdown_table, tables)))
    files.write("overview.md", overview_table(comparison.board))

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html.jinja").render(
        manifest=comparison.manifest,
        methods=comparison.methods,
        sections=[*across, files.settings(tasks), files.training(), *leaderboards],
        anchors={section.title: section.anchor for section in leaderboards},
        shown={column for table in tables for column in table.headings},
        resamples=RESAMPLES,
        progress=comparison.progress(),
    )
    return files.write("report.html", html)


class _Files:
    """Writes the LaTeX and the figures of each section of the page."""

    def __init__(self, comparison: Comparison) -> None:
        from .figures import Figures  # a leaderboard in the terminal need not wait for matplotlib

        self._comparison, self._figures = comparison, Figures(comparison)
        self._folder = comparison.results.path / "report"
        self._folder.mkdir(exist_ok=True)

    def task(self, position: int, standings: Standings) -> _Section:
        name, table = _numbered(position, standings.title), standings.table
        self.write(f"{name}.tex", latex_table(table, name))
        pictures = [
            *self._draw(
                f"{name}-curves", f"Regret over time on {table.title}", self._figures.curves, standings
            ),
            *self._draw(
                f"{name}-violations",
                f"Regret against violations on {table.title}",
                self._figures.violations,
                standings,
            ),
        ]
        return _Section(name, table.title, table, pictures)

    def across(self, tasks: list[Standings]) -> list[_Section]:
        summary = self._comparison.summary
        means, by_task = summary_table(summary, tasks), overview(tasks)
        self.write("summary.md", markdown_table(means))
        self.write("summary.tex", latex_table(means, "summary"))
        self.write("overview.tex", latex_table(by_task, "overview"))
        pictures = self._draw("summary", means.caption, self._figures.summary, summary, means)
        return [
            _Section("summary", means.title, means, pictures),
            _Section("overview", by_task.title, by_task, []),
        ]

    def settings(self, tasks: list[Standings]) -> _Section:
        pictures = []
        for series in series_among(self._comparison.manifest.tasks):
            name = _numbered(min(series.positions.values()), series.title)
            for kind, draw in (
                ("regret", self._figures.regret_by_setting),
                ("violations", self._figures.violations_by_setting),
            ):
                description = f"{kind.title()} by {series.setting} on {printable(series.title)}"
                pictures += self._draw(
                    f"{name}-{kind}-by-{_slug(series.setting)}", description, draw, series, tasks
                )
        return _Section("settings", "As a setting varies", None, pictures)

    def training(self) -> _Section:
        pictures = []
        for position, (scenario, logs) in enumerate(self._comparison.training_logs().items()):
            name = f"training-{_numbered(position, scenario)}"
            pictures += self._draw(name, "Learning curves", self._figures.learning, scenario, logs)
        return _Section("training", "Training", None, pictures)

    def write(self, name: str, text: str) -> Path:
        (self._folder / name).write_text(text, encoding="utf-8")
        return self._folder / name

    def _draw(
        self, name: str, description: str, draw: "Callable[..., Figure | None]", *of: Any
    ) -> list[_Picture]:
        """Save a figure as a PDF and an SVG, and return it for the page. There may be none."""
        from .canvas import figure_settings

        pdf, svg = self._folder / f"{name}.pdf", self._folder / f"{name}.svg"
        with figure_settings():
            if (figure := draw(*of)) is None:
                for path in pdf, svg:  # an earlier report may show a policy that has since failed
                    path.unlink(missing_ok=True)
                return []
            figure.savefig(pdf, metadata={"CreationDate": None})
            figure.set_layout_engine("none")  # the layout is done, and is most of the cost
            figure.savefig(svg, metadata={"Date": None})
        return [_Picture(description, base64.b64encode(svg.read_bytes()).decode())]


def _numbered(position: int, title: str) -> str:
    return _slug(f"{position + 1:02} {title}")


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:60]
