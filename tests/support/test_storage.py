import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from safe_source_env.support.storage import replacing

# Makes a process see a file system without locks.
NO_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
int flock(int fd, int how) { errno = REFUSAL; return -1; }
int fcntl64(int fd, int command, void *arg) {
    if (command >= 5 && command <= 7) return flock(fd, 0);  /* F_GETLK, F_SETLK and F_SETLKW */
    return ((int (*)(int, int, void *)) dlsym(RTLD_NEXT, "fcntl"))(fd, command, arg);
}
int fcntl(int fd, int command, void *arg) { return fcntl64(fd, command, arg); }
"""
WITHOUT_LOCKS = """
import os, pytest
from evaluation.synthetic_results import PEAKS, chunk, sweep
from safe_source_env.evaluation.writer import ResultsFolder, ResultsWriter
from safe_source_env.support import storage

storage._LEASE_SECONDS = 1
if not os.fork():
    writer = ResultsWriter("out", sweep())
    writer.append("safesearch", PEAKS, *chunk([0]))
    os.mkdir("out/results.sqlite.lock")  # as if killed in a transaction
    os._exit(0)
assert os.wait()[1] == 0
with ResultsWriter("out", sweep()) as writer:
    writer.append("safesearch", PEAKS, *chunk([1]))
    assert len(ResultsFolder("out").rows()) == 2
    with pytest.raises(ValueError, match="another sweep is writing"):
        ResultsWriter("out", sweep())
"""


def test_two_writers_of_one_file_never_mix(tmp_path):
    path = tmp_path / "file"
    with replacing(path) as slow:
        slow.write(b"slow" * 2)
        slow.flush()
        with replacing(path) as quick:
            quick.write(b"quick" * 9)
        assert path.read_bytes() == b"quick" * 9
        slow.write(b"slow")
    assert path.read_bytes() == b"slow" * 3
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs LD_PRELOAD and cc")
@pytest.mark.parametrize("refusal", ["ENOSYS", "ENOLCK"])
def test_a_file_system_without_locks_takes_one_writer_even_after_a_kill(tmp_path, refusal):
    (tmp_path / "no_locks.c").write_text(NO_LOCKS)
    build = ["cc", "-shared", "-fPIC", f"-DREFUSAL={refusal}", "-o", "no_locks.so", "no_locks.c", "-ldl"]
    subprocess.run(build, cwd=tmp_path, check=True)
    paths = [str(Path(__file__).parents[1]), *sys.path]
    variables = {"LD_PRELOAD": str(tmp_path / "no_locks.so"), "PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-c", WITHOUT_LOCKS]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
