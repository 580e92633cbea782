import numpy as np
import pytest

from evaluation.synthetic_results import PEAKS, chunk, sweep
from safe_source_env.evaluation.manifest import Task
from safe_source_env.evaluation.report import Comparison
from safe_source_env.evaluation.report.canvas import figure_settings
from safe_source_env.evaluation.report.figures import Figures
from safe_source_env.evaluation.report.series import families_among, series_among
from safe_source_env.evaluation.report.standings import standings_of
from safe_source_env.evaluation.writer import ResultsWriter


def task(scenario="peaks", **settings):
    label = ", ".join(f"{name}={value}" for name, value in settings.items())
    return Task(scenario, label, 0.05, {"beta": None, "c": 30, "moves": "walk", "shield": False} | settings)


def drawn(folder):
    comparison = Comparison(folder)
    return Figures(comparison), list(standings_of(comparison.board))


def test_a_series_varies_one_number_and_takes_in_the_plain_scenario():
    tasks = [task(), task(beta=2), task(beta=1), task(moves="jump"), task(shield=True), task("other", beta=3)]
    [series] = series_among(tasks)
    assert (series.title, series.setting, [*series.positions.items()]) == (
        "peaks",
        "beta",
        [(1, 2), (2, 1), (None, 0)],
    )
    grid = series_among([task(beta=beta, c=c) for beta in (1, 2) for c in (5, 6)])
    assert [series.title for series in grid] == [
        "peaks (c=5)",
        "peaks (c=6)",
        "peaks (beta=1)",
        "peaks (beta=2)",
    ]


def test_a_family_differs_in_one_number():
    names = [
        "f(a=10, b=1)",
        "f(a=2, b=1)",
        "f(a=1e-1,b=1)",
        "f(a=2, b=5)",
        "f",
        "g(a=3, b=1)",
        "h(a=x)",
        "h(a=y)",
    ]
    [family] = families_among(names)
    assert (family.name, list(family.members.values())) == ("f(a=…, b=1)", ["1e-1", "2", "10"])


def test_a_family_is_one_line_through_its_trade_off(tmp_path):
    points = {"ppo (limit=5)": (100, 9), "ppo (limit=0.1)": (900, 0), "ppo (limit=1)": (400, 3)}
    with ResultsWriter(tmp_path, sweep([*points, "lone"])) as writer:
        for name, (regret, violating) in {**points, "lone": (500, 0)}.items():
            writer.append(name, PEAKS, *chunk(range(12), regret, violating))
    figures, [standings] = drawn(tmp_path)
    shares, counts = figures.violations(standings).axes
    for axes, expected in (shares, [0, 0.25, 0.75]), (counts, [0, 0.75, 2.25]):
        [(x, y)] = [line.get_data() for line in axes.lines if len(line.get_xdata()) == 3]
        np.testing.assert_allclose([x, y / y[-1]], [expected, [9, 4, 1]])
    assert {"0.1", "1", "5"} <= {text.get_text() for text in shares.texts}


def test_regret_against_a_setting_ends_at_none_and_leaves_gaps_open(tmp_path):
    tasks = [task(radio_range=reach) for reach in (None, 2, 4, 8)]
    with ResultsWriter(tmp_path, sweep(["all", "picky"], tasks)) as writer:
        for each, regret in zip(tasks, [100, 400, 300, 200], strict=True):
            writer.append("all", each, *chunk(range(12), regret))
        writer.append("picky", tasks[3], *chunk(range(12)))
    (figures, standings), [series] = drawn(tmp_path), series_among(tasks)
    [axes] = figures.regret_by_setting(series, standings).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "4", "8", "shared\nbelief"]
    ranges, to_shared, picky, _ = (line.get_ydata() for line in axes.lines)
    np.testing.assert_allclose(np.r_[ranges, to_shared] / to_shared[-1], [4, 3, 2, 2, 1])
    assert np.isnan(picky).tolist() == [True, True, False]
    assert figures.violations_by_setting(series, standings) is None


def test_a_band_surrounds_the_curve_of_the_levels_that_seeds_share(tmp_path):
    with ResultsWriter(tmp_path, sweep(["a", "b"], methods={"ours": ["a", "b"]})) as writer:
        writer.append("a", PEAKS, *chunk(range(12), 1000))
        writer.append("b", PEAKS, *chunk(range(3, 12), 1020))
    figures, [standings] = drawn(tmp_path)
    [axes], scores = figures.curves(standings).axes, standings.lines[0].scores
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(scores.regret)
    steps, regret = axes.collections[0].get_paths()[0].vertices.T
    ends = np.unique(regret[steps == 800])
    assert ends == pytest.approx([scores.regret_low, scores.regret_high], rel=0.06)


@pytest.mark.parametrize(
    "name", ["m{}", "W{} " + "MAPPO WITH A CENTRALISED CRITIC " * 3, "{}" + "runs/x_" * 14]
)
def test_a_legend_of_twelve_names_covers_nothing(tmp_path, name):
    names = [name.format(index) for index in range(12)]
    with ResultsWriter(tmp_path, sweep(names, episodes=2)) as writer:
        for policy in names:
            writer.append(policy, PEAKS, *chunk(range(2)))
    figures, [standings] = drawn(tmp_path)
    with figure_settings():
        figure = figures.curves(standings)
        figure.draw_without_rendering()
        foot = figure.subfigs[1]
        legend, note, axes = (
            part.get_tightbbox() for part in (foot.legends[0], foot.texts[0], figure.axes[0])
        )
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert note.y1 <= legend.y0 < legend.y1 <= axes.y0
    assert figure.axes[0].bbox.height > 2.4 * figure.dpi
