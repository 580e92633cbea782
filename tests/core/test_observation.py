import numpy as np
import pytest

import safe_source_env as sse
from boards import EAST, STAY, board, step
from safe_source_env.core.observer.local import PARTS
from safe_source_env.core.observer.whole_map import CHANNELS


def parts(env, agent=0):
    pieces = np.split(sse.observe(env.view(), "local")[agent], np.cumsum(list(PARTS.values()))[:-1])
    return dict(zip(PARTS, pieces, strict=True))


def test_the_window_shows_value_uncertainty_and_safety():
    env = board([[0.5, 20, 30, 40], [20, np.nan, 90, 20]], [(0, 1)])
    value, uncertainty, safety = parts(env)["window"].reshape(3, 5, 5)
    assert value[2:4, 1:] == pytest.approx(np.array([[-0.78, 0, 0.4, 0], [0, 0, 1, 0]]), abs=1e-3)
    assert uncertainty[2:4, 1:].tolist() == [[0.5, 0.5, 0.5, 1], [0.5, 1, 0.5, 1]]
    assert safety[2:4, 1:].tolist() == [[-1, 1, 1, 0], [1, -1, 1, 0]]
    assert (safety[[0, 1, 4]] == -1).all()


def test_window_is_the_start_of_local():
    view = board([[5, 6]], [(0, 0)]).view()
    window = sse.observe(view, "window")
    np.testing.assert_equal(window, sse.observe(view, "local")[:, : window.shape[1]])


def test_regions_count_what_is_unseen():
    env = board(np.full((60, 60), 50.0), [(30, 30)], sensor_radius=2)
    unseen, mass = parts(env)["regions"].reshape(5, 5, 2).transpose(2, 0, 1) / (7 / 1024)
    assert (unseen[0, 0], unseen[2, 2], mass[0, 0]) == (144, 144 - 25, 0)
    assert mass[2, 2] == pytest.approx(25 * 0.5, abs=0.1)


def test_a_peak_is_remembered_and_shown_only_while_no_teammate_holds_it():
    field = [80 - 3 * np.abs(np.arange(30) - 2)]
    alone, shared = board(field, [(0, 2)], c=-50), board(field, [(0, 2), (0, 2)], c=-50)
    for _ in range(10):
        step(alone, EAST), step(shared, EAST, STAY)
    assert parts(alone)["peaks"][2:6] == pytest.approx([0, -1, 10 / 40, 1.6 * 0.78 - 1], abs=1e-3)
    assert parts(shared)["peaks"][2:6].tolist() == [0, 0, 1, -1]
    assert parts(shared, 1)["peaks"][:5] == pytest.approx([1, 1.6 * 0.78 - 1, 0, 0, 0], abs=1e-3)


@pytest.mark.parametrize("moves", ["walk", "jump"])
def test_teammates_are_the_two_nearest(moves):
    env = sse.parallel_env(num_agents=40, moves=moves, observation="local")
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(5):
        step(env, *rng.integers(env.action_space("agent_0").n, size=40))
        positions = env.view().positions
        for agent, here in enumerate(positions):
            ways = np.delete(positions, agent, axis=0) - here
            nearest = ways[np.argsort((ways**2).sum(axis=1), kind="stable")[:2]]
            shown = parts(env, agent)["teammates"].reshape(2, 4)
            np.testing.assert_allclose(shown[:, :2] * shown[:, 2:3] * 40, nearest, atol=1e-4)


def test_the_map_has_a_channel_for_each_thing():
    env = board([[0.5, 50, np.nan, 25, 25, 25]], [(0, 1), (0, 3)], max_cycles=4)
    step(env, STAY, STAY)
    expected = {
        "value": [0.004, 0.4, 0, 0.2, 0.2, 0],
        "uncertainty": [1 / 3, 1 / 3, 0, 1 / 3, 1 / 3, 1],
        "safety": [0, 1, 0, 1, 1, 0.5],
        "agent": [0, 1, 0, 0, 0, 0],
        "teammates": [0, 0, 0, 1, 0, 0],
        "time": [0.25] * 6,
    }
    np.testing.assert_allclose(
        sse.observe(env.view(), "map")[0, :, 0], [expected[c] for c in CHANNELS], atol=1e-3
    )
