import pytest

from evaluation.synthetic_results import sweep
from safe_source_env.evaluation.store import ResultsFolder
from safe_source_env.evaluation.writer import ResultsWriter


def test_names_outlast_later_sweeps_and_the_last_has_its_way(tmp_path):
    for manifest in (
        sweep(["a", "b", "c"], methods={"Ours": ["a", "b"], "Old": ["c"]}, against="Old"),
        sweep(["a", "e"]),
        sweep(["c", "d"], methods={"Ours": ["d"], "New": ["c"]}),
    ):
        ResultsWriter(tmp_path, manifest).close()
    stored = ResultsFolder(tmp_path).manifest
    assert stored.every_method() == {"Ours": ["a", "b", "d"], "New": ["c"], "e": ["e"]}
    assert stored.against == "c"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": {"a": ["b"]}}, "'a' names both a method and a policy"),
        ({"methods": {"Ours": ["b", "b/"]}}, "one policy twice"),
        ({"methods": {"Ours": ["absent"]}}, "'absent', of the method 'Ours', is not among"),
        ({"against": "nobody"}, "unknown method 'nobody'"),
    ],
)
def test_bad_names_leave_a_folder_as_it_was(tmp_path, changes, message):
    ResultsWriter(tmp_path, sweep(["a"])).close()
    before = (tmp_path / "manifest.json").read_bytes()
    with pytest.raises(ValueError, match=message):
        ResultsWriter(tmp_path, sweep(["b", "b/"], **changes))
    assert (tmp_path / "manifest.json").read_bytes() == before
