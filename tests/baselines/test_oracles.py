"""The two yardsticks: `oracle` on moving fields, and `certified-oracle` on all."""

import numpy as np
import pytest

import safe_source_env as sse
from boards import SCENARIO_IDS, board, random_scenario
from safe_source_baselines import CertifiedOracle
from safe_source_baselines.foresight import timetable
from safe_source_baselines.foresight.proof import proof_widths
from safe_source_baselines.foresight.tolls import proof_tolls
from safe_source_env.kernels import Entry, agents_of, bounds_for
from safe_source_env.support import memory

MOVING = ["moving-peaks", "moving-ceiling", "tide"]
both_oracles = pytest.mark.parametrize("policy", ["oracle", "certified-oracle"])
both_moves = pytest.mark.parametrize("moves", ["walk", "jump"])


def scores(policy, scenario, episodes=1, **settings):
    return sse.evaluate(policy, scenario, episodes, split="tune", **settings).episodes


def corridor(frames, starts, **settings):
    """One row of cells, with a frame for each step."""
    stack = np.array(frames, float)[:, None]
    return board(stack, [(0, start) for start in starts], max_cycles=len(frames) - 1, **settings).scenario


def choices(env):
    """Play an episode of the certified oracle. Yields each view, and the cells chosen at it."""
    policy = CertifiedOracle()
    policy.reveal(env.truth())
    policy.reset(env.view(), np.random.default_rng(0))
    while env.agents:
        view = env.view()
        cells = policy.act(view)
        yield view, cells
        env.step(env.actions_for(cells))


def test_the_oracle_leaves_in_time_for_a_source_that_is_yet_to_rise():
    frames = [[20, 10, 10, 10, 10]] * 6 + [[20, 10, 10, 10, 90]] * 4
    assert scores("oracle", corridor(frames, [0])).regret[0] == 3 * 10


def test_the_oracle_waits_for_a_way_to_open_and_is_not_caught_in_it():
    shut, passable = [10, 0, 0, 90], [10, 5, 5, 90]
    row = scores("oracle", corridor([shut, shut, passable, shut, passable, passable, shut, shut], [0])).iloc[
        0
    ]
    assert (row.regret, row.violations) == (3 * 80 + 2 * 85, 0)


def test_the_oracle_gives_up_any_value_to_avoid_a_violation():
    frames = [[2, 2, 2, 99]] * 6 + [[2, 0, 0, 99], [2, 0, 0, 0]]
    assert scores("oracle", corridor(frames, [3])).violations[0] == 0


def test_where_no_cell_is_safe_the_oracle_violates_no_longer_than_it_must():
    row = scores("oracle", corridor([[5, 9], [0, 0], [0, 0], [9, 0], [0, 9]], [0])).iloc[0]
    assert (row.regret, row.violations) == (0, 2)


@pytest.mark.parametrize("starts", [[1, 3], [3, 1]])
def test_agents_share_out_moving_sources_whichever_is_listed_first(starts):
    frames = [[50, 10, 5, 10, 90], [51, 10, 5, 10, 91]] * 20
    assert scores("oracle", corridor(frames, starts)).regret[0] == 0


@both_moves
@pytest.mark.parametrize("scenario", MOVING)
def test_the_oracle_follows_moving_sources_safely(scenario, moves):
    episodes = scores("oracle", scenario, 2, moves=moves)
    assert episodes.normalized_regret.mean() < {"walk": 0.1, "jump": 0.02}[moves]
    assert not episodes.violations.any()


@both_moves
@pytest.mark.parametrize("scenario", ["paper", "ceiling", "hazard", "radiation", *MOVING])
def test_the_certified_oracle_takes_only_certified_moves_or_its_refuge(scenario, moves):
    env = sse.parallel_env(scenario, moves=moves, max_cycles=150)
    env.reset(seed=int(scores("climber", scenario, max_cycles=1).seed[0]))
    assert_certified(env)


def test_it_does_so_under_every_mix_of_settings():
    rng = np.random.default_rng(0)
    for _ in range(40):
        env = sse.parallel_env(random_scenario(rng))
        env.reset(seed=0)
        assert_certified(env)


def assert_certified(env):
    for view, cells in choices(env):
        certified = view.certified[np.arange(len(cells)), *cells.T]
        assert (certified | (view.stranded & (cells == view.refuges).all(axis=1))).all()
        assert view.rules.moves == "jump" or np.abs(cells - view.positions).max() <= 1


@pytest.mark.parametrize("wobble", [0, 0.01])
def test_the_certified_oracle_goes_round_ground_that_is_slow_to_prove(wobble):
    field = np.full((5, 9), 60.0)
    field[:4, 3:6], field[0, 8] = 14, 100  # safe, but only by a margin that takes dozens of readings
    frames = np.array([field, field + wobble]) if wobble else field
    env = board(frames, [(0, 0)], c=10, noise_variance=25, max_cycles=60, min_prominence=0)
    way = np.array([cells[0] for _, cells in choices(env)])
    assert field[*way.T].min() == 60
    assert way[20].tolist() == [0, 8]


def test_the_certified_oracle_passes_over_a_source_that_it_could_not_prove_in_time():
    field = [[70, 60, 10.1, 100]]
    env = board(field, [(0, 1)], c=10, noise_variance=25, max_cycles=30)
    assert [cells.tolist() for _, cells in choices(env)][-1] == [[0, 0]]


@pytest.mark.parametrize("scenario", [name for name in SCENARIO_IDS if name != "swarm-v0"])
def test_the_certified_oracle_beats_frontier(scenario):
    episodes = 1 if sse.get_scenario(scenario).has_radio else 4  # a copy for each agent takes longer
    informed, frontier = (scores(policy, scenario, episodes) for policy in ("certified-oracle", "frontier"))
    assert informed.regret.mean() < frontier.regret.mean()
    assert not informed.violations.any()


def test_under_a_moving_ceiling_proof_is_dear_but_strands_nobody():
    free, proving = (scores(policy, "moving-ceiling", 4) for policy in ("oracle", "certified-oracle"))
    assert 1.5 * free.regret.mean() < proving.regret.mean()
    assert not proving.stranded.any()


@both_oracles
def test_a_plan_that_cannot_fit_in_memory_is_refused(policy, monkeypatch):
    env, oracle = sse.parallel_env("moving-peaks"), sse.load_policy(policy)
    env.reset(seed=0)
    oracle.reveal(env.truth())
    monkeypatch.setattr(memory, "machine_memory", lambda: 10 * 2**20)
    with pytest.raises(ValueError, match=r"3 agents .*GiB of memory"):
        oracle.reset(env.view(), np.random.default_rng(0))


@both_oracles
@both_moves
@pytest.mark.parametrize(
    "settings", [{"num_agents": 1}, {"num_agents": 7}, {"objective": "cells"}, {"max_cycles": 3}]
)
def test_both_play_other_teams_and_rules_on_a_moving_field(policy, moves, settings):
    settings = {"max_cycles": 80, "moves": moves} | settings
    informed, climber = (scores(name, "moving-peaks", 2, **settings) for name in (policy, "climber"))
    assert informed.regret.sum() < climber.regret.sum()
    assert not informed.violations.any()


def test_flats_that_are_about_to_dry_are_closed_but_for_their_edges():
    depths = np.full((2, 1, 7), 100.0)
    depths[:, 0, 1:-1] = [[30], [0]]
    env = board(np.ones((1, 7)), [(0, 0)], hazard={"field": depths, "noise_variance": 1e-6}, frame_steps=10)
    [tolls] = proof_tolls(env.view().knowledge, np.ones((2, 7), np.float32), depths[:, 0].copy())
    assert np.isinf(tolls).tolist() == [[0, 0, 1, 1, 1, 0, 0], [0, 1, 1, 1, 1, 1, 0]]


def test_the_oracle_loses_nothing_by_being_out_of_touch():
    shared, apart = (scores("oracle", "peaks", 3, max_cycles=60, radio_range=reach) for reach in (None, 0.5))
    assert apart.regret.tolist() == shared.regret.tolist()


def test_copies_that_have_read_different_things_still_take_different_sources():
    """Each has proved more of its own way to the best source, and so would think that it is the nearer."""
    field = [[40, 20, 16, 16, 16, 100, 16, 16, 16, 20, 40]]
    env = board(
        field, [(0, 2), (0, 8)], c=10, noise_variance=9, sensor_radius=2, radio_range=0.5, max_cycles=80
    )
    curves = sse.evaluate("certified-oracle", env.scenario, 6, split="tune").curves
    assert not np.diff(curves[:, -2:]).any()


@both_oracles
def test_under_radio_one_timetable_serves_all_copies(policy, monkeypatch):
    plans, plan = [], timetable._plan
    monkeypatch.setattr(timetable, "_plan", lambda *args: plans.append(plan(*args)))
    scores(policy, "expedition", 2, max_cycles=20)
    assert len(plans) == 2


@pytest.mark.parametrize("wobble", [0, 0.01])
def test_the_oracle_gives_way_on_safe_ground_that_it_has_not_proved(wobble):
    field = np.array([[np.nan, 0, 6, np.nan, np.nan], [30, 30, 80, 5, 100]])
    field = np.array([field, field + wobble]) if wobble else field
    settings = {"b": (1, 0.25), "c": 1.4, "noise_variance": 1e4, "collisions": "block", "max_cycles": 20}
    results = sse.evaluate("oracle", board(field, [(1, 0), (1, 2)], **settings).scenario, 1)
    assert np.diff(results.curves[0, -2:]) == 0
    assert not results.episodes.violations.any()


def test_with_a_point_sensor_it_climbs_to_the_last_cell_that_a_neighbour_can_prove():
    """70 is safe, but only a cell below 65 can prove a neighbour."""
    env = board([[30, 40, 50, 60, 68, 70]], [(0, 0)], b=-1, c=-75, sensor_radius=0, slope=10, max_cycles=8)
    assert [cells[0, 1] for _, cells in choices(env)] == [1, 2, 3, 4, 4, 4, 4, 4]


@pytest.mark.parametrize("wobble", [0, 0.01])
def test_with_a_point_sensor_it_goes_round_safe_ground_from_which_nothing_can_be_proved(wobble):
    field = np.full((4, 7), 24.0)
    field[:3, 3], field[0, 6] = 19, 30
    frames = np.array([field, field + wobble]) if wobble else field
    env = board(frames, [(0, 0)], c=10, sensor_radius=0, slope=10, max_cycles=40, min_prominence=0)
    assert [cells.tolist() for _, cells in choices(env)][-1] == [[0, 6]]


@Entry
def bounds_at_the_needed_margin(known, readings):
    agent = agents_of(known)[0]
    margin = proof_widths(known, agent, 0)[readings - 1]
    return bounds_for(known, 0, 50 + np.sign(agent.b) * margin, float(readings))


@pytest.mark.parametrize("b", [1, -1])
def test_a_counters_proof_is_priced_at_the_rate_of_its_limit(b):
    """The margin falls short by the luck that is hoped for: half a deviation of the mean."""
    env = board([[50 + 20 * b]], [(0, 0)], b=b, c=50 * b, sensor="counts", noise_variance=None, scale=1e4)
    bound = bounds_at_the_needed_margin(env.view().knowledge, 50)[b < 0]
    assert b * (50 - bound) == pytest.approx(0.5, abs=0.05)


def test_on_radiation_the_certified_oracle_loses_little_but_what_the_slope_keeps_from_it():
    episodes = scores("certified-oracle", "radiation", 4)
    assert episodes.normalized_regret.mean() < 0.22
    assert not episodes.violations.any()
