"""Assembling a report's files."""

import base64
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..statistics import RESAMPLES
from ..store import ResultsFolder
from .standings import HEADINGS, WITH_INTERVAL, Standings, read_leaderboard, standings_of
from .tables import latex_table, markdown_table, overview_table


class _Picture(NamedTuple):
    description: str
    svg_base64: str


class _Section(NamedTuple):
    name: str  # of its files, and its anchor in the page
    standings: Standings
    pictures: list[_Picture]


def write_report(folder: str | os.PathLike[str]) -> Path:
    """Write a results folder's report into its `report/`, and return the path of the page.

    `report.html` is self-contained, `tables.md` holds every table and `overview.md` one of all tasks. Each
    task also gets `NN-name.tex`, `NN-name-curves.pdf` and `NN-name-violations.pdf`. A sweep that is
    unfinished is reported as such.
    """
    results = ResultsFolder(folder)
    board = read_leaderboard(folder)
    output = results.path / "report"
    output.mkdir(exist_ok=True)

    sections = []
    for position, standings in enumerate(standings_of(board), start=1):
        name = "-".join([f"{position:02}", *re.findall("[a-z0-9]+", standings.title.lower())])[:60]
        (output / f"{name}.tex").write_text(latex_table(standings), encoding="utf-8")
        sections.append(_Section(name, standings, list(_draw(standings, results, output / name))))
    markdown = "\n".join(markdown_table(section.standings) for section in sections)
    (output / "tables.md").write_text(markdown, encoding="utf-8")
    (output / "overview.md").write_text(overview_table(board), encoding="utf-8")

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html.jinja").render(
        manifest=results.manifest,
        sections=sections,
        headings=HEADINGS,
        with_interval=WITH_INTERVAL,
        resamples=RESAMPLES,
        done=int(board["episodes"].sum()),
        planned=len(board) * results.manifest.episodes,
    )
    page = output / "report.html"
    page.write_text(html, encoding="utf-8")
    return page


def _draw(standings: Standings, results: ResultsFolder, stem: Path) -> Iterator[_Picture]:
    """Save each figure as a PDF and yield it for the page. With no policy scored there are none."""
    from . import figures  # a leaderboard in the terminal need not wait for matplotlib

    for kind, draw, description in (
        ("curves", figures.regret_curves, "Regret over time"),
        ("violations", figures.regret_against_violations, "Regret against violations"),
    ):
        pdf, svg = stem.with_name(f"{stem.name}-{kind}.pdf"), io.BytesIO()
        if not any(line.scored for line in standings.lines):
            pdf.unlink(missing_ok=True)  # an earlier report may show a policy that has since failed
            continue
        with figures.figure_settings():
            figure = draw(standings, results)
            figure.savefig(pdf, metadata={"CreationDate": None})
            figure.set_layout_engine("none")  # the layout is done, and is most of the cost
            figure.savefig(svg, format="svg", metadata={"Date": None})
        yield _Picture(description, base64.b64encode(svg.getvalue()).decode())
