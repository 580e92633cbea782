"""Frontier when each agent runs its own copy, on its own belief."""

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines import Frontier

ROW = 5
NO_VISITS = {"learning_weight": 1e-9, "telling_weight": 1e-9}


def strip(tops):
    """A long field with a source of each height at each column."""
    rows, cols = np.indices((11, 80))
    return sum(top * np.exp(-((rows - ROW) ** 2 + (cols - col) ** 2) / 40) for col, top in tops.items())


def team_on(field, cols, **settings):
    settings = {"radio_range": 8, "max_cycles": 400, "noise_variance": 4} | settings
    starts = [(ROW, col) for col in cols]
    rules = {"b": 1, "c": -1000, "scale": 100, "background": 0}
    return sse.parallel_env(field=field, num_agents=len(cols), starts=starts, **rules, **settings)


def play(env, script=None, lead=None, **constants):
    """Yields the copies and their views before each step.

    `script(view)` drives the last agent in place of its copy, and `lead(view)` the first, for 40 steps.
    """
    env.reset(seed=0)
    copies = [Frontier(**constants) for _ in env.agents]
    for agent, own in enumerate(copies):
        own.reset(env.view(agent=agent), np.random.default_rng(0))
    while env.agents:
        views = [env.view(agent=agent) for agent in range(len(copies))]
        cells = [own.act(view)[view.agent] for own, view in zip(copies, views, strict=True)]
        if script:
            cells[-1] = script(views[-1])
        if lead and views[0].step < 40:
            cells[0] = lead(views[0])
        assert all(view.certified[view.agent, *cell] for view, cell in zip(views, cells, strict=True))
        yield copies, views
        env.step(env.actions_for(cells))


def columns_of(env, script=None, **constants):
    """(steps, agents)"""
    steps = play(env, script, **constants)
    return np.array([[view.positions[view.agent, 1] for view in views] for _, views in steps])


def walking_to(col):
    return lambda view: (ROW, view.positions[view.agent, 1] + np.sign(col - view.positions[view.agent, 1]))


@pytest.mark.parametrize(("reach", "loss"), [(0, 0), (3, 0), (8, 0), (8, 0.7), (100, 0.7)])
def test_two_that_climb_one_source_end_on_two(reach, loss):
    env = team_on(strip({30: 100, 55: 80}), [22, 38], radio_range=reach, radio_loss=loss)
    assert np.sort(columns_of(env)[-1]) == pytest.approx([30, 55], abs=1)


@pytest.mark.parametrize("settings", [{"radio_loss": 1}, {"radio_range": 0, "collisions": "block"}])
def test_two_that_can_never_hear_each_other_divide_the_sources_by_their_starts(settings):
    env = team_on(strip({30: 100, 55: 80}), [26, 37], **settings)
    assert columns_of(env)[-1] == pytest.approx([30, 55], abs=1)


def test_it_leaves_a_silent_teammate_its_source():
    cols = columns_of(team_on(strip({20: 75, 45: 100}), [39, 45]), walking_to(45))
    assert cols[-200:, 0] == pytest.approx(20, abs=1)


def test_it_takes_a_source_at_which_the_teammate_is_not_heard():
    cols = columns_of(team_on(strip({20: 80, 40: 100}), [34, 40], radio_range=25), walking_to(79))
    assert cols[:60, 0].min() < 25
    assert cols[-1, 0] == pytest.approx(40, abs=1)


def test_it_leaves_a_teammate_the_ground_round_its_start():
    def first_way(other):
        return columns_of(team_on(strip({40: 0}), [40, other], radio_range=2, max_cycles=300))[25, 0] - 40

    assert first_way(28) > 10
    assert first_way(52) < -10


@pytest.mark.parametrize(("constants", "tells"), [({}, True), (NO_VISITS, False)])
def test_it_goes_back_to_tell_of_a_spare_source(constants, tells):
    env = team_on(strip({6: 20, 24: 90, 42: 95}), [12, 6], max_cycles=800, noise_variance=25)
    *_, (_, views) = play(env, walking_to(6), walking_to(46), **constants)
    assert views[0].mean[ROW, 42] > 80
    assert (views[1].mean[ROW, 42] > 80) == tells


def test_silence_is_no_reason_to_plan_again():
    steps = play(team_on(strip({10: 100, 70: 100}), [10, 70]))
    plans = {int(copies[0].memory_of()[0].trips["planned"][0]) for copies, _ in steps}
    assert len(plans) < 50


def test_copies_that_meet_agree_on_the_plan():
    meetings, apart = 0, True
    for copies, views in play(team_on(strip({15: 90, 40: 100, 65: 90}), [33, 47], radio_range=0)):
        together = views[0].heard[1] == views[0].step > 0
        if together and apart:
            np.testing.assert_equal(*(own.memory_of()[0].trips["end"] for own in copies))
            meetings += 1
        apart = not together
    assert meetings


def test_the_chart_takes_in_old_news():
    """The teammate reads a source after it has waned, and tells of it when that reading is stale too."""
    frames = np.array([strip({20: max(60 - 4 * frame, 0), 60: 100}) for frame in range(30)])
    env = team_on(frames, [48, 48], radio_range=3, frame_steps=10, drift=4, max_cycles=300)

    def script(view):
        return walking_to(20 if view.step < 30 or 110 < view.step < 200 else 58)(view)

    charted = [copies[0].memory_of()[1].values[ROW * 80 + 20] for copies, _ in play(env, script)]
    assert charted[120] > 35
    assert charted[260] < 15


def test_a_range_that_covers_the_grid_is_as_good_as_one_belief():
    linked, shared = (
        sse.evaluate("frontier", "radio", 6, split="tune", radio_range=reach).episodes.regret.mean()
        for reach in (100, None)
    )
    assert linked == pytest.approx(shared, rel=0.1)


def test_it_keeps_to_certified_cells_on_an_expedition():
    assert len(columns_of(sse.parallel_env("expedition", max_cycles=100))) == 100


@pytest.mark.parametrize("name", ["errand_share", "post_share"])
def test_a_share_is_below_one(name):
    with pytest.raises(ValueError, match=name):
        Frontier(**{name: 1.5})
