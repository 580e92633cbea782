import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest

# In a new process, since a scenario is built only once.
SCRIPT = """
import sys, matplotlib, safe_source_env as sse
matplotlib.get_data_path = lambda: sys.argv[1]
sse.get_scenario(sys.argv[2])
"""


@pytest.mark.parametrize(
    ("scenario", "file", "name"),
    [("seabed", "topobathy.npz", "topo"), ("terrain", "jacksboro_fault_dem.npz", "elevation")],
)
def test_changed_sample_data_is_refused(tmp_path, scenario, file, name):
    with np.load(Path(matplotlib.get_data_path(), "sample_data", file)) as arrays:
        values = arrays[name]
    values[5, 5] += 1
    (tmp_path / "sample_data").mkdir()
    np.savez(tmp_path / "sample_data" / file, **{name: values})
    run = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path, scenario], capture_output=True, text=True)
    assert f"{file} has changed" in run.stderr
