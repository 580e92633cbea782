import numpy as np
import pytest

import safe_source_env as sse
from boards import as_cells

RULES = sse.Rules(shape=(6, 8), num_agents=2, b=1, c=10, radii=1, variances=1, scale=100)
STARTS = [(0, 0), (5, 7)]


def report(view):
    return (
        view.positions,
        as_cells(view.readings, view.positions),
        view.hazard and as_cells(view.hazard.readings, view.positions),
    )


@pytest.mark.parametrize("name", ["paper", "hazard", "mixed-team", "seabed"])
@pytest.mark.parametrize("policy", ["safesearch", "frontier"])
def test_it_decides_as_the_simulator_does_even_across_a_save(name, policy, tmp_path):
    env, simulated = sse.parallel_env(name, max_cycles=40), sse.load_policy(policy)
    env.reset(seed=0)
    simulated.reset(env.view(), np.random.default_rng(7))
    mission = sse.Mission(env.view().rules, policy, seed=7)
    while env.agents:
        view = env.view()
        if view.step in (0, 20):
            mission.save(tmp_path / "mission")
            mission = sse.Mission.load(tmp_path / "mission")
        cells = mission.step(*report(view))
        np.testing.assert_equal((cells, mission.certified), (simulated.act(view), view.certified))
        env.step(env.actions_for(cells))
    assert [file.name for file in tmp_path.iterdir()] == ["mission"]


def test_gaps_repeats_and_distant_cells():
    mission = sse.Mission(RULES, "climber")
    cells = mission.step(STARTS, [([(0, 1), (0, 1), (1, 1), (4, 4)], [39, 41, np.nan, 80]), None])
    assert cells.tolist() == [[0, 1], [5, 7]]
    assert (mission.view.mean[0, 1], mission.view.std[0, 1]) == pytest.approx((40, 0.5**0.5))
    assert mission.sources == [((4, 4), 80), ((0, 1), 40)]
    mission.step(cells, [([], []), None])
    assert mission.view.step == 1


@pytest.mark.parametrize(("shield", "expected"), [(True, [[0, 0], [5, 7]]), (False, [[0, 1], [5, 7]])])
def test_the_shield_keeps_any_policy_on_certified_cells(shield, expected):
    def east(observations, masks):
        return [5, 5]

    assert sse.Mission(RULES, east, shield=shield).step(STARTS, [None, None]).tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((STARTS, [([(0, 1)], [50])]), "each of 2 agents"),
        ((STARTS, [([(0, 1)], [50]), ([(6, 0)], [50])]), "agent_1: .6, 0. is outside"),
        ((STARTS, [([(0, 1)], [50]), ([(1, 0)], [np.inf])]), "finite"),
        ((STARTS, [([(0, 1)], [50, 60]), None]), "shape"),
        ((STARTS, [([(0, 1)], [50]), None], [None, None]), "no hazard"),
        (([(0, 0)], [None, None]), "positions"),
    ],
)
def test_bad_input_changes_nothing(arguments, cause):
    mission = sse.Mission(RULES, "climber")
    mission.step(STARTS, [None, None])
    with pytest.raises(ValueError, match=cause):
        mission.step(*arguments)
    mission.step(STARTS, [None, None])
    assert mission.view.step == 1
    assert np.isinf(mission.view.std).all()


def test_a_file_never_chooses_code_to_import(tmp_path):
    sse.Mission(RULES, "safe_source_baselines:Climber").save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match="pass it as policy="):
        sse.Mission.load(tmp_path / "m.npz")
    assert sse.Mission.load(tmp_path / "m.npz", "climber").rules.shape == (6, 8)


@pytest.mark.parametrize("kept", [0, 3, 200])
def test_a_damaged_file_is_named(tmp_path, kept):
    sse.Mission(RULES, "climber").save(path := tmp_path / "m.npz")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"m\.npz is not a saved mission"):
        sse.Mission.load(path)
