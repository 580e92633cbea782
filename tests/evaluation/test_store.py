import csv
import json
import multiprocessing
import os
import signal
import sqlite3
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evaluation.synthetic_results import PEAKS, STEPS, chunk, sweep
from safe_source_env.evaluation.store import ResultsFolder
from safe_source_env.evaluation.writer import ResultsWriter


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write(folder, *chunks, manifest=None):
    with ResultsWriter(folder, manifest or sweep()) as writer:
        for episodes in chunks:
            writer.append("safesearch", PEAKS, *chunk(episodes))
    return ResultsFolder(folder)


def test_rows_and_curves_return_exactly_in_any_arrival_order(tmp_path):
    _, scores, curves, _ = chunk(range(12))
    ordered = write(tmp_path / "a", range(12))
    shuffled = write(tmp_path / "b", [11, 3], range(4, 11), [2, 0, 1], [3, 4])
    for results in ordered, shuffled:
        pd.testing.assert_frame_equal(
            results.rows()[list(scores)], scores, check_exact=True, check_dtype=False
        )
        np.testing.assert_array_equal(results.curves("safesearch", PEAKS).regret, curves)
        np.testing.assert_array_equal(results.curves("safesearch", PEAKS).steps, STEPS)
    assert contents(ordered.path)["episodes.csv"] == contents(shuffled.path)["episodes.csv"]
    converters = {"seed": int, "regret": float, "normalized_regret": float}
    table = pd.read_csv(ordered.path / "episodes.csv", converters=converters)
    pd.testing.assert_frame_equal(table[list(scores)], scores, check_exact=True)


def test_rows_are_visible_as_they_arrive_and_failures_have_no_scores(tmp_path):
    with ResultsWriter(tmp_path, sweep(episodes=4)) as writer:
        writer.append("safesearch", PEAKS, *chunk([2]))
        writer.append_failure("safesearch", PEAKS, [0], [77], "KeyError: 'x'\nagain")
        assert writer.pending("safesearch", PEAKS).tolist() == [0, 1, 3]
        assert pd.read_csv(tmp_path / "episodes.csv").regret.isna().tolist() == [False, True]
        rows = ResultsFolder(tmp_path).rows()
    assert rows.error.tolist() == ["KeyError: 'x'\nagain", ""]
    assert rows.seed.tolist() == [77, 2**53 - 3]
    assert rows.loc[0, "regret":"steps"].isna().all()
    assert writer.curves("safesearch", PEAKS).regret.shape == (1, 40)


def die_inside_second_chunk(folder):
    writer = ResultsWriter(folder, sweep())
    writer.append("safesearch", PEAKS, *chunk([4, 5]))
    connect = sqlite3.connect

    def doomed_connect(*args, **kwargs):
        database = connect(*args, **kwargs)
        database.set_trace_callback(
            lambda _: database.total_changes > 2 and os.kill(os.getpid(), signal.SIGKILL)
        )
        return database

    sqlite3.connect = doomed_connect
    writer.append("safesearch", PEAKS, *chunk(range(6, 12)))


@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
def test_a_kill_loses_only_the_chunk_in_flight(tmp_path):
    killed = tmp_path / "killed"
    process = multiprocessing.get_context("fork").Process(target=die_inside_second_chunk, args=[killed])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    with (killed / "episodes.csv").open("a") as file:
        file.write('"a torn li')

    pending = ResultsFolder(killed).pending("safesearch", PEAKS)
    assert pending.tolist() == [0, 1, 2, 3, *range(6, 12)]
    write(killed, pending)
    unbroken = write(tmp_path / "unbroken", range(12))
    assert contents(killed)["episodes.csv"] == contents(unbroken.path)["episodes.csv"]


def test_a_start_killed_before_its_manifest_is_no_obstacle(tmp_path):
    for name in "writer.lock", "results.sqlite", "manifest.json.0123456789abcdef.partial":
        (tmp_path / name).touch()
    assert len(write(tmp_path, range(3)).rows()) == 3
    assert not list(tmp_path.glob("*.partial"))


def test_memory_does_not_grow_with_the_episodes_stored(tmp_path):
    def peak(episodes):
        tracemalloc.start()
        write(
            tmp_path / str(episodes), *np.arange(episodes).reshape(-1, 200), manifest=sweep(episodes=episodes)
        )
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(4000) < 2 * peak(400)


def test_a_seed_is_no_number_to_a_spreadsheet(tmp_path):
    seeds = write(tmp_path, range(3)).rows().seed.tolist()
    with (tmp_path / "episodes.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["seed"] for row in csv.DictReader(file)]
    assert not any(cell.isdigit() for cell in cells)
    assert [int(cell) for cell in cells] == seeds


def test_a_csv_that_is_open_in_a_spreadsheet_stops_nothing(tmp_path, monkeypatch, caplog):
    def refusing(method):
        def refuse(*args, **kwargs):
            if tmp_path / "episodes.csv" in args:
                raise PermissionError(13, "Permission denied")  # as on Windows
            return method(*args, **kwargs)

        return refuse

    with monkeypatch.context() as locked:
        with ResultsWriter(tmp_path, sweep()) as writer:
            locked.setattr(Path, "open", refusing(Path.open))
            locked.setattr(Path, "replace", refusing(Path.replace))
            writer.append("safesearch", PEAKS, *chunk([0]))
        assert len(write(tmp_path, [1]).rows()) == 2
    assert "episodes.csv: Permission denied" in caplog.text
    write(tmp_path)
    assert pd.read_csv(tmp_path / "episodes.csv").episode.tolist() == [0, 1]


def test_rows_keep_their_names_whatever_the_manifests_order(tmp_path):
    other = replace(PEAKS, settings="num_agents=5")
    manifest = sweep(["first", "second"], [PEAKS, other])
    with ResultsWriter(tmp_path, manifest) as writer:
        writer.append("first", PEAKS, *chunk([0], regret=1))
        writer.append("second", other, *chunk([0], regret=2))
    content = json.loads((tmp_path / "manifest.json").read_bytes())
    content["policies"].reverse()
    content["tasks"].reverse()
    (tmp_path / "manifest.json").write_text(json.dumps(content))
    rows = ResultsFolder(tmp_path).rows()[["policy", "settings", "regret"]]
    assert rows.to_numpy().tolist() == [["second", "num_agents=5", 2], ["first", "", 1]]

    (tmp_path / "manifest.json").write_text(sweep(["second"], [PEAKS, other]).to_json())
    with pytest.raises(ValueError, match="no longer describes the rows of 'first'"):
        ResultsWriter(tmp_path, manifest)


def test_names_stay_text(tmp_path):
    names = [
        "=1+1",
        "+1",
        "-x",
        "@a",
        "\t=1",
        "NA",
        "null",
        "007",
        "1e3",
        "TRUE",
        "MAR1",
        "'q",
        'a,"b"\r\nc',
        "ρ 名",
    ]
    with ResultsWriter(tmp_path, sweep([*names, "plain"])) as writer:
        for name in [*names, "plain"]:
            writer.append(name, PEAKS, *chunk([0]))
    assert ResultsFolder(tmp_path).rows().policy.tolist() == [*names, "plain"]
    cells = pd.read_csv(tmp_path / "episodes.csv").policy.tolist()
    assert cells == [f"'{name}" for name in names[:-2]] + [*names[-2:], "plain"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (sweep(seed=1), "seed was 0, now 1"),
        (sweep(simulation_version=99), "1.2.3 ran it"),
        (sweep(tasks=[replace(PEAKS, details={"num_agents": 5})]), "num_agents was 3, now 5"),
    ],
)
def test_another_sweep_is_refused(tmp_path, other, message):
    write(tmp_path, range(3))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        ResultsWriter(tmp_path, other)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("episodes.csv", "mine", "not empty"),
        ("results.sqlite", "mine", "not empty"),
        ("manifest.json", '{"name": "an app"}', "not the manifest"),
        ("manifest.json", "{", "not valid JSON"),
        ("manifest.json", json.dumps({"format": "safe-source-results", "format_version": 3}), "upgrade"),
    ],
)
def test_a_foreign_or_newer_folder_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        ResultsWriter(tmp_path, sweep())
    assert contents(tmp_path) == {name: text.encode()}


def test_the_csv_survives_a_lost_database(tmp_path):
    write(tmp_path, range(3))
    (tmp_path / "results.sqlite").unlink()
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="has lost"):
        ResultsWriter(tmp_path, sweep())
    assert contents(tmp_path) == before


def test_one_writer_at_a_time(tmp_path):
    with (
        ResultsWriter(tmp_path, sweep()) as first,
        pytest.raises(ValueError, match="another sweep is writing"),
    ):
        ResultsWriter(tmp_path, sweep())
    with pytest.raises(ValueError, match="closed"):
        first.append("safesearch", PEAKS, *chunk([0]))
    assert len(write(tmp_path, [0]).rows()) == 1


def test_an_interrupt_keeps_the_rows_and_frees_the_folder(tmp_path):
    writer = ResultsWriter(tmp_path, sweep())
    writer.append("safesearch", PEAKS, *chunk([5]))
    with pytest.raises(KeyboardInterrupt), writer:
        raise KeyboardInterrupt
    assert write(tmp_path, [0]).rows().episode.tolist() == [0, 5]


def test_a_bad_chunk_stores_nothing(tmp_path):
    episodes, scores, curves, steps = chunk([1, 2])
    bad_chunks = {
        "index below 12": ([1, 12], scores, curves, steps),
        "lack the columns": (episodes, scores.drop(columns="regret"), curves, steps),
        "finite": (episodes, scores.assign(regret=np.nan), curves, steps),
        "shape": (episodes, scores, curves[:1], steps),
        "curve_steps differ": (episodes, scores, curves, steps + 1),
    }
    with ResultsWriter(tmp_path, sweep()) as writer:
        writer.append("safesearch", PEAKS, *chunk([0]))
        for message, arguments in bad_chunks.items():
            with pytest.raises(ValueError, match=message):
                writer.append("safesearch", PEAKS, *arguments)
        assert writer.rows().episode.tolist() == [0]
