import numpy as np
import pytest

import safe_source_env as sse
from safe_source_env.evaluation.files import find_scenario
from safe_source_env.evaluation.sweep import read_sweep
from safe_source_env.policies.literals import parse_values
from safe_source_env.policies.lookup import fingerprint


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("3,5", [3, 5]),
        ("[1, 2],-1e-3", [[1, 2], -0.001]),
        ("walk,jump", ["walk", "jump"]),
        ("true,False,none", [True, False, None]),
        ('{"uniform": [2, 19]}', [{"uniform": [2, 19]}]),
    ],
)
def test_values_as_typed(text, values):
    assert parse_values(text) == values


def test_a_policy_takes_parameters():
    assert sse.load_policy("safesearch(rho=2.5)").rho == 2.5
    for name in "safesearch(3)", "safesearch(rho=1, rho=2)", "safesearch(rho=abs(2))":
        with pytest.raises(ValueError, match="cannot read the parameters"):
            sse.load_policy(name)


@pytest.mark.parametrize("given", ["", "policy.json", "weights.npz"])
@pytest.mark.parametrize("changed", ["policy.json", "weights.npz"])
def test_a_checkpoints_fingerprint_covers_its_files(tmp_path, given, changed):
    for name in "policy.json", "weights.npz":
        (tmp_path / name).write_text("old")
    before = fingerprint(str(tmp_path / given))
    (tmp_path / "notes.txt").write_text("no part of the policy")
    assert fingerprint(str(tmp_path / given)) == before
    (tmp_path / changed).write_text("new")
    assert fingerprint(str(tmp_path / given)) != before


def test_a_scenario_file_finds_its_fields_beside_it(tmp_path):
    depth = np.arange(16.0).reshape(4, 4)
    np.save(tmp_path / "depth.npy", depth)
    (tmp_path / "bay.toml").write_text(
        'base = "peaks-jump"\nb = { uniform = [-2, -1] }\nc = -20\nnoise_variance = 1\n'
        'field = { file = "depth.npy", shape = [2, 2], keep = "min" }\n'
        '[hazard]\nnoise_variance = 2\nfield = { file = "depth.npy", shape = [2, 2], keep = "max" }\n',
        encoding="utf-8-sig",
        newline="\r\n",
    )
    name, base, scenario = find_scenario(str(tmp_path / "bay.toml"))
    assert (name, base, scenario.moves) == ("bay.toml", "peaks-jump-v0", "jump")
    np.testing.assert_array_equal(scenario.layers, [depth[::2, ::2], depth[1::2, 1::2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("field = [[1, 2]]", "give b, c, noise_variance"),
        ("num_agent = 2", "did you mean 'num_agents'"),
        ('field = { file = "a.npy", kep = "min" }', "did you mean 'keep'"),
        ("[field]\nfile = 'a.npy'\nb = 1", "unknown option of field 'b'"),
        ("c = 1,5", "not valid TOML.*line 1"),
        ("", "no settings"),
        ("base = 3", "must be text"),
    ],
)
def test_a_bad_scenario_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ValueError, match=f"bad.toml.*{message}"):
        find_scenario("bad.toml", tmp_path)


def test_a_sweep_file_crosses_its_settings(tmp_path):
    (tmp_path / "sweep.toml").write_text(
        'policies = ["climber"]\n[set]\nb = [2, 3, 4]\n[vary]\nmoves = ["walk", "jump"]\nc = [10, 20]'
    )
    tasks = read_sweep(tmp_path / "sweep.toml").tasks()
    assert [(named.scenario.b, named.scenario.moves, named.scenario.c) for _, named in tasks] == [
        ((2, 3, 4), moves, c) for moves in ("walk", "jump") for c in (10, 20)
    ]
    assert tasks[0][0].title == "peaks-v0 (b=[2, 3, 4], moves=walk, c=10)"


def test_a_sweep_file_names_methods_and_writes_none_as_text(tmp_path):
    for seed in "10":
        (tmp_path / "runs" / seed).mkdir(parents=True)
    (tmp_path / "sweep.toml").write_text(
        'against = "Hill"\n[methods]\nHill = "climber"\n"Ours, λ" = "runs/*"\n[vary]\nbeta = [1, "none"]',
        "utf-8",
    )
    sweep = read_sweep(tmp_path / "sweep.toml")
    assert sweep.methods == {"Hill": ["climber"], "Ours, λ": ["runs/0", "runs/1"]}
    assert (sweep.policies, sweep.against) == (["climber", "runs/0", "runs/1"], "Hill")
    assert [named.scenario.beta for _, named in sweep.tasks()] == [1, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs policies"),
        ('policy = ["climber"]', "did you mean 'policies'"),
        ('policies = "climber"', "must be a list"),
        ('methods = ["climber"]', "methods must give each name its policies"),
        ("methods.Ours = []", "'Ours' needs a policy or a list"),
        ('methods.Ours = "runs/*"', "no policy matches"),
        ('policies = ["climber"]\nagainst = 3', "against must name a method"),
        ('policies = ["climber"]\nepisodes = 1.5', "must be an integer"),
        ('policies = ["climber"]\nvary.c = 3', "c must be a list"),
        ('policies = ["climber"]\nvary.c = [3]\nset.c = 3', "c is in both"),
    ],
)
def test_a_bad_sweep_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ValueError, match=f"bad.toml.*{message}"):
        read_sweep(tmp_path / "bad.toml")
