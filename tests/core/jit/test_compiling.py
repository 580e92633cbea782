"""The kernel cache, on a two-file package of the test's own so that compiling takes a moment."""

import os
import subprocess
import sys

import numpy as np
import pytest

from safe_source_env.core.jit.compiling import Entry

OUTER = """
from safe_source_env.core.jit.compiling import Entry
import constants
from constants import FACTOR
from inner import amount

@Entry
def total(count):
    return count * amount() * FACTOR + constants.TERMS[0]

if __name__ == "__main__":
    import sys
    print(total(eval(sys.argv[1])), sum(total.stats.cache_hits.values()))
"""
CONSTANTS = "import numpy; FACTOR, TERMS = {}, numpy.array([{}])"
INNER = """
from safe_source_env.core.jit.compiling import kernel

@kernel
def amount():
    return {}
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "inner.py").write_text(INNER.format(7))
    (tmp_path / "constants.py").write_text(CONSTANTS.format(1, 0))

    def start(argument="2", stderr=None, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "outer.py", argument]
        return subprocess.Popen(
            command,
            cwd=tmp_path,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    return start


def result(process):
    """The kernel's value, and whether it came from the cache."""
    return tuple(process.communicate()[0].split())


def test_an_edit_to_a_callee_is_seen_over_a_warm_cache(start, tmp_path):
    assert [result(start()), result(start())] == [("14", "0"), ("14", "1")]
    (tmp_path / "inner.py").write_text(INNER.format(8))
    assert result(start()) == ("16", "0")


def test_so_is_an_edit_to_an_imported_constant(start, tmp_path):
    values = []
    for constants in ((1, 0), (2, 0), (2, 5)):
        (tmp_path / "constants.py").write_text(CONSTANTS.format(*constants))
        values.append(result(start())[0])
    assert values == ["14", "28", "33"]


def test_two_kinds_of_processor_share_no_file(start, tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    for hits in "01":
        assert list(map(result, [start(), start(**generic)])) == [("14", hits)] * 2
    assert [file.suffix for file in (tmp_path / "__pycache__").iterdir()] == [".kernel"] * 2


def test_a_cache_file_that_cannot_be_written_costs_only_time(start, tmp_path):
    result(start())
    for file in (tmp_path / "__pycache__").iterdir():
        file.unlink()
        (file / "in the way").mkdir(parents=True)
    assert result(start()) == ("14", "0")


def test_a_terminal_is_told_of_compiling_and_a_pipe_is_not(start, tmp_path):
    pty = pytest.importorskip("pty")
    assert start("0.5", stderr=subprocess.PIPE).communicate()[1] == ""
    screen, terminal = pty.openpty()
    for _ in range(2):
        result(start(stderr=terminal))
    assert os.read(screen, 1000).count(b"compiling") == 1
    os.close(screen), os.close(terminal)


def test_no_call_decides_what_later_ones_may_pass():
    @Entry
    def first(values):
        return values[0] * 2

    arrays = [np.broadcast_to(1.5, 2), np.array([3]), np.float32([0.25, 1])[::-1], np.array([2**53 + 1])]
    assert list(map(first, arrays)) == [3, 6, 2, 2**54 + 2]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_is_rebuilt(start, tmp_path, kept):
    result(start())
    [file] = tmp_path.glob("__pycache__/*")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert [result(start()), result(start())] == [("14", "0"), ("14", "1")]


def test_it_runs_where_no_folder_is_writable(start, tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    assert result(start(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))) == ("14", "0")


def test_cold_starts_at_once_do_not_mix_up_signatures(start):
    for _ in range(2):
        processes = [start(argument) for argument in ("2", "0.5") * 3]
        assert [result(process)[0] for process in processes] == ["14", "3.5"] * 3
