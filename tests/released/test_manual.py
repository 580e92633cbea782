"""The Python examples of release 0.1.0's manual still run. manual/ holds each page's, unchanged."""

from pathlib import Path

import pytest

from test_docs import PAGES, python_of, run_as_script

EXAMPLES = sorted((Path(__file__).parent / "manual").iterdir())


@pytest.mark.parametrize("examples", EXAMPLES, ids=lambda path: path.stem)
def test_the_code_runs(examples, tmp_path):
    code = examples.read_text("utf-8")
    if code in map(python_of, PAGES):
        pytest.skip("today's manual has the same code, and test_docs.py runs it")
    run_as_script(code, tmp_path)
