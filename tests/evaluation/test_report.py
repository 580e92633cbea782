import base64
import html
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from evaluation.synthetic_results import PEAKS, chunk, sweep
from safe_source_env.evaluation.manifest import Task
from safe_source_env.evaluation.report import overview_table, read_leaderboard, terminal_tables, write_report
from safe_source_env.evaluation.report.latex import latex_table
from safe_source_env.evaluation.report.standings import number, percent, standings_of
from safe_source_env.evaluation.writer import ResultsWriter

NAMES = ["<b>x</b> &amp;", r"$\oops$ 5% #{^~}", "_a|b_ *c* `d`", "[red]ρ--:smile:"]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    task = Task("../<i>$map$", "b=1_0", 0.05)
    policies = ["safesearch", *NAMES, "reckless", "crashes", "two\nlines"]
    manifest = sweep(policies, [task, PEAKS], trained_on_map=[("reckless", task.title)])
    with ResultsWriter(folder, manifest) as writer:
        for index, name in enumerate(policies[:5], start=1):
            writer.append(name, task, *chunk(range(12), regret=100_000 * index))
        writer.append("reckless", task, *chunk(range(12), regret=1, violating=12))
        writer.append_failure("crashes", task, [0], [5], "KeyError: <u>")
        writer.append("two\nlines", task, *chunk([0]))
    with matplotlib.rc_context({"text.usetex": True}):
        report = write_report(folder)
        assert matplotlib.rcParams["text.usetex"]
    return report


def texts(markup):
    return [html.unescape(text).strip() for text in re.split("<[^>]*>", markup)]


def test_files(page):
    assert sorted(path.name for path in page.parent.iterdir()) == [
        "01-i-map-b-1-0-curves.pdf",
        "01-i-map-b-1-0-curves.svg",
        "01-i-map-b-1-0-violations.pdf",
        "01-i-map-b-1-0-violations.svg",
        "01-i-map-b-1-0.tex",
        "02-peaks.tex",
        "overview.md",
        "overview.tex",
        "report.html",
        "summary.md",
        "summary.pdf",
        "summary.svg",
        "summary.tex",
        "tables.md",
    ]


def test_the_page_stands_alone_and_says_what_is_amiss(page):
    markup = page.read_text(encoding="utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="([^"]*)', markup))
    expected = {"breaks the δ budget", "trained on this map", "This sweep is unfinished:", "not started"}
    assert {*NAMES, *expected, "crashes: failed in 1 of 1 episodes, first with KeyError: <u>"} <= {
        *texts(markup)
    }


def test_names_stay_text_in_figures(page):
    pictures = re.findall('base64,([^"]*)', page.read_text(encoding="utf-8"))
    summary, *of_task = pictures
    assert len(of_task) == 2
    assert {*NAMES} <= set(ElementTree.fromstring(base64.b64decode(summary)).itertext())
    for picture in of_task:
        labels = set(ElementTree.fromstring(base64.b64decode(picture)).itertext())
        assert {*NAMES, "../<i>$map$ (b=1_0)", "reckless †‡"} <= labels


def test_names_stay_text_in_markdown(page):
    rendered = MarkdownIt().enable("table").render((page.parent / "tables.md").read_text(encoding="utf-8"))
    assert {*NAMES, "../<i>$map$ (b=1_0)", r"two\nlines §", "100% [73.5%, 100%]"} <= set(texts(rendered))


def test_names_stay_text_in_latex(page):
    table = (page.parent / "01-i-map-b-1-0.tex").read_text(encoding="utf-8")
    assert r"\$\textbackslash{}oops\$ 5\% \#\{\textasciicircum{}\textasciitilde{}\}" in table
    assert table.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(page, tmp_path):
    tables = "".join(path.read_text(encoding="utf-8") for path in page.parent.glob("*.tex"))
    board = read_leaderboard(page.parent.parent)
    board["policy"] += " with a long name: Méthode à λ ≤ Ω, Øresund ą 安全 поиск 🚀 " + "x" * 40
    board["scenario"] += " 安全"
    tables += latex_table(next(standings_of(board)).table, "long")
    document = (
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}" + tables + r"\end{document}"
    )
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, capture_output=True)
    assert not re.search("Overfull|Float too large", (tmp_path / "paper.log").read_text("latin-1"))


@pytest.mark.parametrize("width", [80, 100])
def test_terminal_tables_cut_nothing(page, width):
    board = read_leaderboard(page.parent.parent)
    console = Console(width=width)
    with console.capture() as capture:
        console.print(*terminal_tables(board))
    text = capture.get()
    assert "…" not in text
    best = board.iloc[0]
    for expected in [*NAMES, "failed", "‡ breaks the δ budget", number(best.regret_low), "2.50/3"]:
        assert expected in text


def test_one_perfect_episode(tmp_path):
    with ResultsWriter(tmp_path, sweep(["oracle"], episodes=1)) as writer:
        writer.append("oracle", PEAKS, *chunk([0], regret=0))
    page = write_report(tmp_path)
    assert "| 1 | oracle | 0 | 0.000 | 0 | 0 | 0% [0%, 97.5%] | 2.00/3 |" in (
        page.parent / "tables.md"
    ).read_text("utf-8")
    assert (page.parent / "01-peaks-curves.pdf").read_bytes().startswith(b"%PDF")
    assert "This sweep is unfinished" not in page.read_text(encoding="utf-8")


def test_a_sweep_with_no_rows_yet_has_a_report_but_another_folder_has_none(tmp_path):
    with pytest.raises(ValueError, match="not a results folder"):
        write_report(tmp_path)
    ResultsWriter(tmp_path, sweep()).close()
    assert "0 of 12 episodes" in write_report(tmp_path).read_text(encoding="utf-8")


def test_rows_of_two_releases_are_said_to_be(tmp_path):
    for episode, version in enumerate(["1.2.3", "1.3.0"]):
        with ResultsWriter(tmp_path, sweep(package_version=version)) as writer:
            writer.append("safesearch", PEAKS, *chunk([episode]))
    assert writer.rows().package_version.tolist() == ["1.2.3", "1.3.0"]
    assert "safe-source-env 1.2.3 and 1.3.0" in write_report(tmp_path).read_text(encoding="utf-8")


def test_rounding_hides_nothing():
    assert [number(value) for value in (0, 1.234e-6, 5, 99.99, 12345.6)] == [
        "0",
        "1.23e-06",
        "5.00",
        "100",
        "12,346",
    ]
    assert [percent(share) for share in (0, 2e-5, 0.25, 0.9998, 1)] == [
        "0%",
        "0.002%",
        "25.0%",
        "99.98%",
        "100%",
    ]


def test_the_overview_marks_an_oracle_and_never_ranks_it(tmp_path):
    policies = ["oracle", "reckless", "a|b", "safesearch"]
    with ResultsWriter(tmp_path, sweep(policies, oracles=["oracle"])) as writer:
        for name, regret in zip(policies, [0, 10, 48_000, 24_000], strict=True):
            writer.append(name, PEAKS, *chunk(range(12), regret, violating=12 * (name == "reckless")))
    board = read_leaderboard(tmp_path)
    assert board["rank"].fillna(0).tolist() == [1, 2, 3, 0]
    assert overview_table(board).splitlines()[2:6] == [
        "| safesearch | **0.165** |",
        r"| a\|b | 0.331 |",
        "| reckless | 0.000‡ |",
        "| oracle | 0.000¶ |",
    ]


def every_table(folder):
    """The text of the first task's leaderboard in each format, the terminal's first."""
    output, console = write_report(folder).parent, Console(width=80)
    with console.capture() as capture:
        console.print(*terminal_tables(read_leaderboard(folder)))
    files = ["report.html", "tables.md", "01-peaks.tex"]
    return [capture.get(), *((output / name).read_text(encoding="utf-8") for name in files)]


def test_excess_and_stranding_are_in_every_table(tmp_path):
    policies = ["certified-oracle", "oracle", "safesearch-plus", "unfinished"]
    with ResultsWriter(tmp_path, sweep(policies, oracles=policies[:2])) as writer:
        for name, regret, stranded in zip(policies[:3], [20_000, 0, 27_000], [0, 0, 3], strict=True):
            writer.append(name, PEAKS, *chunk(range(12), regret, stranded=stranded))
        writer.append("unfinished", PEAKS, *chunk([1, 2], 20_000))
    board = read_leaderboard(tmp_path).set_index("policy")
    assert board["rank"].dropna().index.tolist() == ["safesearch-plus", "unfinished"]
    assert board.loc["unfinished", ["excess", "excess_low", "excess_high"]].tolist() == [0, 0, 0]  # paired
    rival = board.loc["safesearch-plus"]
    assert rival.excess == pytest.approx(rival.regret * 7 / 27)
    assert rival.excess_low < rival.excess < rival.excess_high
    tables = every_table(tmp_path)
    for text in tables:
        assert all(part in text for part in ["Excess", f"+{number(rival.excess_low)}", "stranded", "25.0"])
    assert tables[0].count("safesearch-plus") == tables[0].count("certified-oracle ¶") == 2  # no name wraps


def test_excess_and_stranding_are_left_out_where_there_is_none(tmp_path):
    with ResultsWriter(tmp_path, sweep(["safesearch", "certified-oracle"])) as writer:
        writer.append("safesearch", PEAKS, *chunk(range(12)))
        writer.append_failure("certified-oracle", PEAKS, [0], [2**53 - 1], "KeyError")
    assert not any(re.search("Excess|stranded", text) for text in every_table(tmp_path))


def test_not_applicable_is_in_every_form_with_its_reason(tmp_path):
    other = Task("other", "", 0.05)
    with ResultsWriter(tmp_path, sweep(["safesearch", "picky"], [PEAKS, other])) as writer:
        writer.mark_not_applicable("picky", PEAKS, "it needs a window")
        for name, task in ("safesearch", PEAKS), ("safesearch", other), ("picky", other):
            writer.append(name, task, *chunk(range(12)))
    forms = every_table(tmp_path)
    files = ["overview.md", "overview.tex", "summary.md", "summary.tex", "01-peaks-curves.svg"]
    forms += [(tmp_path / "report" / name).read_text(encoding="utf-8") for name in files]
    assert all("not applicable: it needs a window" in text for text in forms)
    assert not any(re.search("unfinished:|Up to", text) for text in forms)
    assert "| picky | – | 0.007 [" in forms[6]
