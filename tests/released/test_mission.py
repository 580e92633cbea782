"""A mission that release 0.1.0 saved, and what that release believed and ordered after loading it."""

from pathlib import Path

import numpy as np

import safe_source_env as sse

FOLDER = Path(__file__).parent / "mission"


def test_it_opens_whole_and_goes_on(tmp_path):
    then, mission = np.load(FOLDER / "belief.npz"), sse.Mission.load(FOLDER / "survey.npz")
    mission.save(tmp_path / "again.npz")
    for loaded in (mission, sse.Mission.load(tmp_path / "again.npz")):
        view = loaded.view
        assert (view.step, loaded.seed, loaded.alarms, view.rules.min_prominence) == (24, 5, [], 1.0)
        assert loaded.rules.collisions == "allow"
        np.testing.assert_allclose([view.mean, view.std, view.hazard.mean], then["maps"], rtol=1e-12)
        np.testing.assert_equal((view.positions, view.certified), (then["positions"], then["certified"]))
        assert [source.cell for source in loaded.sources] == list(map(tuple, then["sources"]))
        np.testing.assert_equal(loaded.step(view.positions, [None, None]), then["next"])
