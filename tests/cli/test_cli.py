import re
import runpy
import shlex
import shutil
import sys
import tempfile
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import safe_source_env as sse
from safe_source_env.cli import app, bench, main, options
from safe_source_env.evaluation.files import find_scenario
from safe_source_env.evaluation.report import read_leaderboard
from safe_source_env.evaluation.store import ResultsFolder

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs" / "benchmarking.md"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder. Returns its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(command):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(command))
        return stopped.value.code, *capsys.readouterr()

    return run


def test_list_names_everything(cli):
    code, out, _ = cli("list")
    assert code == 0
    assert all(name in out for name in [*sse.scenario_names(), *sse.policy_names(), "noise_variance"])


def test_run_replays_an_episode_of_evaluate(cli):
    row = sse.evaluate("safesearch(rho=4)", "passes", 1, max_cycles=60).episodes
    code, out, _ = cli(
        f"run --policy 'safesearch(rho=4)' --scenario passes --set max_cycles=60 --seed {row.seed[0]:_}"
    )
    assert code == 0
    assert f"{row.regret[0]:,.0f} ({row.normalized_regret[0]:.3f} normalised)" in out


def test_the_main_job_ranks_the_baselines_and_leaves_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    code, out, _ = cli("bench --episodes 4")
    assert code == 0
    assert all(name in out for name in [*bench.POLICIES, "paper-v0", "peaks-v0", "random ‡", "– oracle ¶"])
    assert not list(tmp_path.iterdir())


def test_names_stay_text_and_a_failed_policy_is_an_error(cli):
    Path("odd.toml").write_text('name = "[/red]:smile:"\nmax_cycles = 5')
    Path("raising_policy.py").write_text("def act(observations, masks):\n    raise KeyError('[/bold]')")
    assert "[/red]:smile:" in cli("run --scenario odd.toml")[1]
    failure = "KeyError: '[/bold]' (raising_policy.py, line 2)"
    assert cli("run --policy raising_policy:act")[2] == f"error: raising_policy:act failed with {failure}\n"
    code, out, errors = cli("bench --scenario odd.toml --policy raising_policy:act --episodes 2 --out '[/x]'")
    assert code == 1
    assert all(text in " ".join(out.split()) for text in ["[/red]:smile:", failure, "report '[/x]'"])
    assert errors.startswith("error: some episodes of raising_policy:act failed")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bench --out out --policy climber --policy climbr", "did you mean 'climber'"),
        ("bench --out out --policy absent:Policy", "No module named 'absent'"),
        ("bench --out out --policy broken:Policy", "SyntaxError"),
        ("bench --out out --policy broken.py", "broken:MyPolicy"),
        ("bench --out out --policy math:pi", "a policy needs reset"),
        ("bench --out out --policy runs/none", "no checkpoint"),
        ("bench --out out --policy 'safesearch(rh=2)'", "'rh'"),
        ("bench --out out --policy climber --policy climber", "distinct"),
        ("bench --out out --set num_agents=3,0", "num_agents must be from 1"),
        ("bench --out out --field field.npy", "give b, c, noise_variance"),
        ("bench --out out --episodes 0", "episodes must be from 1"),
        ("bench --out out --workers 0", "workers must be from 1"),
        ("bench --out out --timeout 0", "timeout must be from 1"),
        ("bench --out out --method climber", "NAME=POLICY"),
        ("bench --out out --method A=climber --method B=climber", "in two methods"),
        ("bench --out out --method Hill=climber --against Hil", "did you mean 'Hill'"),
        ("bench --report", "needs --out"),
        ("bench --episodes many", "--episodes"),
        ("bench --out .", "not empty"),
        ("bench absent.toml", "absent.toml"),
        ("run --scenario '[/pe]aks'", "'[/pe]aks'"),
        ("run --set c", "NAME=VALUE"),
        ("run --set c=1 --set c=2", "set twice"),
        ("run --set b=2,3,4", "b=[2, 3, 4]"),
        ("run --set 'b=[2,'", "cannot read"),
        ("run --set self=1", "unknown setting 'self'"),
        ("run --keep min", "needs --field"),
        ("run --field absent.tif", "no field file"),
        ("run --gif nowhere/out.gif", "a folder that exists"),
        ("run --seed -1", "at least 0"),
        ("report .", "not a results folder"),
        ("benhc", "benhc"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(cli, command, message):
    Path("broken.py").write_text("def")
    np.save("field.npy", np.ones((3, 3)))
    code, out, errors = cli(command)
    assert code in (1, 2)
    assert (out, errors.count("\n")) == ("", 1)
    assert message in errors
    assert not Path("out").exists()


def test_names_and_parameters_may_hold_commas_and_equals_signs():
    given = ["PPO, ours (limit=1) = a(x=1, y=[2, 3]), b", "PPO, ours (limit=1)=c=4"]
    assert options.given_methods(given) == {"PPO, ours (limit=1)": ["a(x=1, y=[2, 3])", "b", "c=4"]}


def test_checkpoints_become_one_row_which_takes_more_seeds_later(cli):
    shutil.copytree(ROOT / "benchmarks" / "training", "runs", ignore=shutil.ignore_patterns("mappo"))
    shutil.copytree(ROOT / "agents" / "safe_source_agents" / "checkpoints" / "learned", "first")
    bench = "bench --scenario peaks --set max_cycles=20 --episodes 3 --workers 1 --out out"
    code, _, errors = cli(f"{bench} --method 'Ours=runs/*' --method Hill=climber --against Hill")
    assert code == 0, errors
    code, out, errors = cli(
        f"{bench} --method Ours=first,./runs/learned-1/ --method Climber=climber --report"
    )
    assert code == 0, errors
    assert all(text in out for text in ["Over 3 training seeds", "Difference from Climber", "report.html"])
    rows, board = ResultsFolder("out").rows(), read_leaderboard("out").set_index("policy")
    assert (len(rows), board.seeds.to_dict()) == (12, {"Ours": 3, "Climber": 1})
    assert board.regret["Ours"] == pytest.approx(rows.regret[rows.policy != "climber"].mean())
    assert "Ours, 3 seeds" in Path("out/report/training-01-peaks-v0.svg").read_text(encoding="utf-8")

    shutil.rmtree("runs")
    code, out, _ = cli("report out --method Lone=first --against Ours")
    assert (code, "Lone" in out, "Difference from Ours" in out) == (0, True, True)
    assert "Ours, 2 seeds" in Path("out/report/training-01-peaks-v0.svg").read_text(encoding="utf-8")
    assert read_leaderboard("out").seeds.max() == 3  # the report stored nothing


def test_a_policy_that_is_not_applicable_is_no_error(cli):
    Path("choosy.py").write_text(
        "import safe_source_env as sse\nclass Policy:\n"
        "    def reset(self, view, rng):\n        raise sse.NotApplicableError('it needs jumps')\n"
        "    def act(self, view):\n        return view.positions"
    )
    code, out, errors = cli("bench --policy choosy:Policy --scenario peaks --workers 1")
    assert (code, errors) == (0, "")
    assert "choosy:Policy: not applicable: it needs jumps" in out


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, _, errors = cli("bench --scheduler unused")
    assert (code, errors.count("\n")) == (1, 1)
    assert ".[cluster]" in errors


def test_other_packages_commands_load_only_when_called(cli, monkeypatch, tmp_path):
    Path("greeting.py").write_text(
        "import typer\ndef greet(name: str, code: int = 0):\n    'Say hello.'\n"
        "    print('hello', name)\n    raise typer.Exit(code)"
    )
    Path("exploding.py").write_text("raise RuntimeError('boom')")
    monkeypatch.syspath_prepend(tmp_path)
    entries = [EntryPoint("greet", "greeting:greet", ""), EntryPoint("explode", "exploding:command", "")]
    monkeypatch.setattr(app, "entry_points", lambda group: entries)
    assert "explode" in cli("--help")[1]
    assert "greeting" not in sys.modules
    assert cli("greet --code 3 you") == (3, "hello you\n", "")
    assert "Say hello." in cli("greet --help")[1]
    assert cli("greet")[0] == 2
    assert cli("explode") == (1, "", "error: cannot load the command explode from exploding:command: boom\n")


def test_the_manuals_examples(cli):
    pytest.importorskip("rasterio")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
        if file := re.match(r"# (\S+)\n", block):
            Path(file[1]).write_text(block)
        for line in block.replace("\\\n", "").splitlines() if language == "sh" else ():
            program, arguments = line.split(maxsplit=1)
            if program == "python":
                runpy.run_path(arguments)
            else:
                code, _, errors = cli(arguments)
                assert (program, code) == ("safe-source", 0), errors

    with Image.open("optimist.gif") as gif:
        assert gif.n_frames == 41
    assert "my_policy:Optimist" in Path("mine/report/report.html").read_text(encoding="utf-8")
    assert "field=survey.tif" in Path("survey/report/report.html").read_text(encoding="utf-8")
    for folder, runs in ("mine", 3), ("survey", 2), ("study", 12):
        board = read_leaderboard(folder)
        assert board.status.tolist() == ["complete"] * runs
        assert not board.violations.any()


def save_ebb():
    """Water that falls by 10 in each frame, and is safe at 12 or more: in the first three frames."""
    np.save("ebb.npy", np.full((5, 4, 4), 40.0) - 10 * np.arange(5)[:, None, None])
    return np.load("ebb.npy")


def printed(name, out):
    return int(re.search(rf"^{name} +([\d,]+)", out, re.MULTILINE)[1].replace(",", ""))


def test_a_stack_from_a_file_moves_at_the_pace_set(cli):
    save_ebb()
    command = "run --policy climber --field ebb.npy --set b=1 --set c=12 --set noise_variance=0.01"
    command += " --set num_agents=1 --set max_cycles=50 --set frame_steps=10"
    code, out, errors = cli(f"{command} --time all --gif ebb.gif")
    assert code == 0, errors
    assert printed("violations", out) == 21  # steps 30 to 50
    assert printed("stranded steps", out) >= 21
    out = cli(f"{command} --time 1")[1]
    assert (printed("violations", out), "stranded" in out) == (0, False)
    assert "a cell changes by 10.0" in cli(f"{command} --time all --set drift=9")[2]


def test_a_sweep_over_moving_scenario_files_resumes(cli):
    ebb = save_ebb()
    np.save("flat.npy", ebb[0])
    short = "max_cycles = 40\nframe_steps = 10\n"
    limit = "b = 1\nc = 12\nnoise_variance = 0.01\n"
    stack = 'drift = 11\nfield = {file = "ebb.npy", time = "all"}\n'
    Path("field.toml").write_text(short + limit + stack)
    Path("hazard.toml").write_text(
        f'{short}{limit}field = "flat.npy"\n[hazard]\nnoise_variance = 0.01\n{stack}'
    )
    Path("peaks.toml").write_text(short + 'drift = 2\nfield = {generator = "moving-peaks", speeds = [1, 2]}')
    field, hazard, peaks = (find_scenario(f"{name}.toml").scenario for name in ("field", "hazard", "peaks"))
    for layer in field, hazard.hazard:
        np.testing.assert_array_equal(layer.field, ebb)
        assert layer.drift == 11
    assert (peaks.field, peaks.drift) == (sse.MovingPeaks(speeds=(1, 2)), 2)

    command = "bench --policy climber --scenario field.toml --scenario hazard.toml --scenario peaks.toml"
    command += " --workers 1 --out out --episodes"
    assert cli(f"{command} 1")[0] == 0
    first = ResultsFolder("out").rows()
    code, out, _ = cli(f"{command} 2")
    rows = ResultsFolder("out").rows()
    assert (code, len(rows), "stranded" in out) == (0, 6, True)
    assert rows[rows.episode == 0].reset_index(drop=True).equals(first)
    assert rows.violations[:4].tolist() == [3 * 11] * 4  # steps 30 to 40

    ebb[-1] += 1
    np.save("ebb.npy", ebb)
    code, _, errors = cli(f"{command} 3")
    assert (code, "field.toml" in errors, len(ResultsFolder("out").rows())) == (1, True, 6)


def test_another_field_keeps_a_scenario_files_hazard_and_limit(cli):
    np.save("first.npy", np.ones((6, 6)))
    np.save("other.npy", np.arange(36.0).reshape(6, 6))  # under the limit everywhere
    np.save("dose.npy", np.tile([0.0, 0, 0, 100, 100, 100], (6, 1)))
    Path("site.toml").write_text(
        'field = "first.npy"\nnoise_variance = 1\nb = -1\nc = -50\nmax_cycles = 200\n'
        '[hazard]\nfield = "dose.npy"\nnoise_variance = 1'
    )
    command = "run --policy random --scenario site.toml"
    code, out, errors = cli(f"{command} --field other.npy --set noise_variance=1")
    assert code == 0, errors
    assert printed("violations", out) > 0
