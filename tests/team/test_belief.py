import pickle

import numpy as np
import pytest

import safe_source_env as sse


def new_belief(**changes):
    walls = np.zeros((4, 5), bool)
    walls[3, 4] = True
    rules = {"shape": (4, 5), "num_agents": 2, "b": 1, "c": 10, "radii": 1, "variances": [1, 4], "scale": 100}
    return sse.Belief(sse.Rules(**rules | changes, walls=walls), [(0, 0), (3, 3)])


def test_before_any_reading_only_the_starts_are_certified():
    view = new_belief().view()
    assert (view.step, view.positions.tolist()) == (0, [[0, 0], [3, 3]])
    assert np.argwhere(view.certified).tolist() == [[0, 0, 0], [1, 3, 3]]
    assert np.isneginf(view.lower).all()
    assert np.isfinite(sse.observe(view)).all()


def test_readings_are_weighted_by_precision_and_counts():
    belief = new_belief()
    belief.add(0, [(1, 1), (2, 2)], [30, np.nan])
    belief.add(1, [(1, 1)], [60], counts=2)
    view = belief.view()
    assert (view.mean[1, 1], view.std[1, 1]) == pytest.approx((40, 1.5**-0.5))
    assert np.isfinite(view.std).sum() == 1


def test_readings_of_walls_and_beyond_the_edge_are_ignored():
    belief = new_belief()
    belief.update([(0, 0), (3, 3)], np.full((2, 3, 3), 50.0))
    view = belief.view()
    assert np.isfinite(view.std).sum() == np.isfinite(view.readings).sum() == 4 + 5
    assert not view.certified[:, 3, 4].any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda belief: belief.add(2, [(0, 0)], [1]), "agent must be from 0 to 1"),
        (lambda belief: belief.add(0, [(0, 0), (-1, 0)], [1, 1]), "outside"),
        (lambda belief: belief.add(0, [(3, 4)], [1]), "wall"),
        (lambda belief: belief.add(0, [(0, 0), (0, 1)], [1, np.inf]), "finite"),
        (lambda belief: belief.add(0, [(0, 0)], [1], counts=0), "counts"),
        (lambda belief: belief.add(0, [(0, 0)], [1], hazard=True), "no hazard"),
        (lambda belief: belief.update([(0, 1), (0, 1)], np.zeros((2, 5, 5))), "shape"),
        (lambda belief: belief.update([(0, 0.5), (0, 1)]), "whole"),
    ],
)
def test_bad_readings_change_nothing(call, cause):
    belief = new_belief()
    before = pickle.dumps(belief)
    with pytest.raises(ValueError, match=cause):
        call(belief)
    assert pickle.dumps(belief) == before
