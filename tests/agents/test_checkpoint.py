import json
import shutil

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_agents.checkpoint import load_policy, read_arrays, read_card
from safe_source_agents.training.run import train


@pytest.fixture(scope="module")
def original(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(tiny("masked-ppo"), folder, max_cycles=5)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_the_folder_and_both_files_name_one_policy(folder):
    paths = [folder, folder / "policy.json", folder / "weights.npz"]
    [regret] = {sse.evaluate(str(path), episodes=1, max_cycles=30).episodes["regret"][0] for path in paths}
    assert regret > 0
    assert load_policy(folder).trained_on == ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not written by safe-source train"),
        ({"format_version": 3}, "format version 3"),
        ({"observation": {"kind": "local", "parts": {"window": 75}}}, "observation layout"),
        ({"actions": {"moves": "jump", "count": 2500}}, "actions layout"),
        ({"recipe": {}}, "damaged"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(folder, change, message):
    card = folder / "policy.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        load_policy(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights_0": np.zeros((3, 16))}, "do not fit"),
        ({"biases_1": np.full(9, np.nan)}, "finite"),
        ({"knees": np.array([{}])}, "allow_pickle=False"),
    ],
)
def test_weights_that_do_not_fit_are_refused(folder, change, message):
    np.savez(folder / "weights.npz", **read_arrays(folder / "weights.npz") | change)
    with pytest.raises(ValueError, match=message):
        load_policy(folder)


def test_only_a_memory_needs_the_second_format_and_it_opens_whole(original, tiny, tmp_path):
    policy = train(tiny("masked-ppo", memory=16), tmp_path, max_cycles=5)
    assert [read_card(each)["format_version"] for each in (original, tmp_path)] == [1, 2]
    seen, units = np.ones((1, 154), np.float32), np.zeros((1, 16), np.float32)
    first, second = (policy.logits(seen, units) for _ in range(2))
    assert (first != second).any()
    assert (first == policy.logits(seen)).all()
    together, apart = (
        sse.evaluate(each, "radio", 2, max_cycles=30).episodes for each in (policy, str(tmp_path))
    )
    assert together.equals(apart)
    np.savez(
        tmp_path / "weights.npz", **read_arrays(tmp_path / "weights.npz") | {"gate_biases_1": np.ones(5)}
    )
    with pytest.raises(ValueError, match="do not fit"):
        load_policy(tmp_path)


def test_missing_and_cut_files_are_named(folder, tmp_path):
    with pytest.raises(ValueError, match=r"cannot read its policy\.json"):
        load_policy(tmp_path)
    with pytest.raises(ValueError, match="is not a checkpoint"):
        load_policy(folder / "progress.csv")
    (folder / "weights.npz").write_bytes((folder / "weights.npz").read_bytes()[:500])
    with pytest.raises(ValueError, match=r"cannot read .*weights\.npz"):
        load_policy(folder)
