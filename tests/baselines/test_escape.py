import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines.planning.escape import FOREVER, NO_WAY_OUT, deadlines_of, keep_ways_out
from safe_source_env.kernels import Entry, agents_of

RESERVE = 5.0


@Entry
def first_agents_deadlines(known):
    return deadlines_of(known, agents_of(known)[0], RESERVE)


def corridor(margins, col, step=0, drift=1.0, moves="walk"):
    """A view of one row of cells with just over these margins. A frame has four steps."""
    rules = sse.Rules(
        shape=(1, len(margins)),
        num_agents=1,
        b=1,
        c=0,
        radii=1,
        variances=1e-6,
        scale=10,
        drift=drift,
        frame_steps=4,
        moves=moves,
    )
    belief = sse.Belief(rules, [(0, col)])
    for _ in range(step + 1):
        belief.update([(0, col)])
    belief.add(0, [(0, each) for each in range(len(margins))], np.add(margins, 0.5))
    return belief.view()


@pytest.mark.parametrize(
    ("margins", "settings", "deadlines"),
    [
        ([5, 2, 1, 2, 0], {}, [22, 10, 6, 5, 2]),
        ([5, 0, 4, 4, 4, 4], {}, [22, 2, 1, 0, NO_WAY_OUT, NO_WAY_OUT]),
        ([5, 0, 4, 4], {"step": 2}, [20, 0, NO_WAY_OUT, NO_WAY_OUT]),
        ([4, 4, 4, 4, 0, 5], {}, [NO_WAY_OUT, NO_WAY_OUT, 0, 1, 2, 22]),
        ([5, -1, 4], {}, [22, NO_WAY_OUT, NO_WAY_OUT]),
        ([5, -1, 4], {"moves": "jump"}, [22, NO_WAY_OUT, 18]),
        ([5, -1, 0], {"drift": 0}, [FOREVER, NO_WAY_OUT, FOREVER]),
    ],
)
def test_a_deadline_leaves_time_to_pass_every_cell_on_the_way_out(margins, settings, deadlines):
    assert first_agents_deadlines(corridor(margins, 0, **settings).knowledge).tolist() == deadlines


@pytest.mark.parametrize(("step", "taken"), [(0, 3), (1, 2), (2, 1)])
def test_an_agent_goes_on_then_waits_then_leaves_as_the_neck_behind_it_expires(step, taken):
    view = corridor([5, 0, 4, 4], 2, step)
    assert keep_ways_out(view, np.array([[0, 3]]), RESERVE).tolist() == [[0, taken]]


def test_an_agent_that_is_cut_off_takes_the_most_margin():
    view = corridor([5, -1, 3, 1, 2], 3)
    assert keep_ways_out(view, np.array([[0, 4]]), RESERVE).tolist() == [[0, 2]]


def test_without_drift_no_move_is_changed():
    cells = np.array([[0, 1]])
    assert keep_ways_out(corridor([5, -1, 0], 0, drift=0), cells, RESERVE) is cells
