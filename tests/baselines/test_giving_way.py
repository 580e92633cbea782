"""Under blocked collisions every agent gets through, on boards where plain shortest ways would jam."""

import copy

import numpy as np
import pytest
from scipy import ndimage

import safe_source_env as sse
from boards import board
from safe_source_baselines.planning.episodic import Episodic

# A capital is a start, and its small letter the goal; with none, the agent is parked. `x` is unsafe.
BOARDS = {
    "head-on in the open": "....... bA...Ba .......",
    "for one cell": "#b# A.a #B#",
    "head-on in a corridor": "..######.. bA......Ba",
    "with one bay behind": "x.xxxxxxxx b...A.B..a",
    "with a fork and no bay": ".######## #.b.AB.a. .########",
    "parked in a pass": "..#####.. A...B...a ..#####..",
    "parked at the mouth of a pass": "...### A.B..a ...###",
    "parked before the end of a blind alley": "..##### A....Ba",
    "two parked in a pass": "...####... A...BC...a ...####...",
    "two against one": "...######... bc.A....BC.a ...######...",
    "two against two": "...######... cd.AB..CD.ab ...######...",
}
LINKS = {"shared": {}, "radio": {"radio_range": 4}, "lossy": {"radio_range": 4, "radio_loss": 0.3}}
every_link = pytest.mark.parametrize("links", LINKS)


class Commuters(Episodic):
    """Each takes a shortest certified way to its goal. Under radio a copy knows only its own agent's."""

    def __init__(self, goals):
        self.goals = goals

    def start(self, view, rng):
        return None

    def choose(self, view, memory):
        cells = view.positions.copy()
        for agent in range(len(cells)) if view.agent is None else [view.agent]:
            cells[agent] = self.next_cell(view, agent)
        return cells

    def next_cell(self, view, agent):
        here, reached = view.positions[agent], np.zeros(view.rules.shape, bool)
        if view.rules.moves == "jump":
            return self.goals[agent]
        reached[*self.goals[agent]] = True
        for _ in range(reached.size):
            if beside := [cell for cell in np.argwhere(reached) if np.abs(cell - here).max() <= 1]:
                return min(beside, key=lambda cell: np.abs(cell - here).sum())
            reached = ndimage.binary_dilation(reached, np.ones((3, 3)), mask=view.certified[agent])
        return here


def drawn(picture, **settings):
    """An environment whose agents see the whole board, and their goals."""
    marks = np.array([list(row) for row in picture.split()])
    names = sorted(filter(str.isupper, picture))
    starts, goals = (
        [tuple(np.argwhere(marks == each)[0].tolist()) for each in letters]
        for letters in (names, [name.lower() if name.lower() in picture else name for name in names])
    )
    field = np.select([marks == "#", marks == "x"], [np.nan, 0.0], 50.0)
    return board(field, starts, **{"sensor_radius": 12, "collisions": "block"} | settings), goals


def walk(env, policy, steps):
    """Yields the agents' places after each step. Each move must be certified, or be to the refuge."""
    owners = range(len(env.agents)) if env.scenario.has_radio else [None]
    copies = {owner: copy.deepcopy(policy) for owner in owners}
    for owner, own in copies.items():
        if hasattr(own, "reveal"):
            own.reveal(env.truth())
        own.reset(env.view(agent=owner), np.random.default_rng(0))
    for _ in range(steps):
        cells = np.empty((len(env.agents), 2), int)
        for owner, own in copies.items():
            view, rows = env.view(agent=owner), slice(None) if owner is None else [owner]
            chosen = own.act(view)
            certified = view.certified[np.arange(len(chosen)), *chosen.T]
            assert (certified | (chosen == view.positions).all(1) | (chosen == view.refuges).all(1))[
                rows
            ].all()
            cells[rows] = chosen[rows]
        env.step(env.actions_for(cells))
        views = [env.view(agent=owner) for owner in owners] * len(cells)
        yield [tuple(views[agent].positions[agent].tolist()) for agent in range(len(cells))]


def steps_to_arrive(picture, limit=80, **settings):
    env, goals = drawn(picture, **settings)
    ways = enumerate(walk(env, Commuters(goals), limit), 1)
    return next((steps for steps, places in ways if places == goals), np.inf)


@every_link
@pytest.mark.parametrize("name", BOARDS)
def test_all_get_through_and_the_parked_come_back(name, links):
    assert steps_to_arrive(BOARDS[name], **LINKS[links]) < np.inf


@pytest.mark.parametrize("name", [name for name in BOARDS if name != "for one cell"])
def test_those_boards_jam_if_nobody_gives_way(name, monkeypatch):
    monkeypatch.setattr(Commuters, "act", lambda policy, view: policy.choose(view, None))
    assert steps_to_arrive(BOARDS[name], limit=20) == np.inf


def test_a_meeting_in_the_open_costs_a_step_or_two():
    picture = BOARDS["head-on in the open"]
    assert steps_to_arrive(picture) <= steps_to_arrive(picture, collisions="allow") + 2


@every_link
def test_jumpers_change_places(links):
    env, _ = drawn("A..B", moves="jump", **LINKS[links])
    assert [(0, 3), (0, 0)] in walk(env, Commuters([(0, 3), (0, 0)]), 10)


@every_link
def test_a_jumper_gets_its_turn_on_a_cell_that_another_holds(links):
    env, _ = drawn("A...B.", moves="jump", **LINKS[links])
    assert (0, 4) in [places[0] for places in walk(env, Commuters([(0, 4), (0, 4)]), 10)]


def test_two_that_want_one_goal_take_turns_ever_less_often_and_keep_it_held():
    env, _ = drawn("..... A...B .....")
    ways = list(walk(env, Commuters([(1, 2), (1, 2)]), 100))
    holders = np.array([places.index((1, 2)) for places in ways[2:]])
    assert 2 <= np.count_nonzero(np.diff(holders)) <= 8


def test_an_agent_goes_round_a_teammate_that_it_cannot_hear():
    assert steps_to_arrive("....... A..B..a .......", radio_range=0.5) < 15


def test_a_teammate_is_no_obstacle_where_it_was_last_heard():
    assert steps_to_arrive("A..B..a....b", radio_range=0.5) == 8


def test_nobody_steps_aside_onto_a_cell_that_is_not_certified():
    env, goals = drawn("xxxxxx bA..Ba xxxxxx")
    assert {row for places in walk(env, Commuters(goals), 30) for row, _ in places} == {1}


@pytest.mark.parametrize(("bay", "is_used"), [(50.0, True), (5.5, False)])
def test_nobody_steps_aside_onto_a_cell_that_has_no_way_out(bay, is_used):
    """The lower bay is certified for the coming step, but like the corridor has no drift in reserve."""
    field = np.array([[np.nan, np.nan, bay, np.nan, np.nan], [50, 5.5, 5.5, 5.5, 50]])
    env = board(np.array([field] * 2), [(1, 1), (1, 2)], drift=4, sensor_radius=4, collisions="block")
    policy = Commuters([(1, 4), (1, 2)])
    policy.reset(env.view(), np.random.default_rng(0))
    assert env.view().certified[1, 0, 2]
    assert ([0, 2] in policy.act(env.view()).tolist()) == is_used


def test_one_that_must_leave_its_cell_goes_before_a_lower_index():
    field = np.array([[50, 50, 2, 0]] * 2, float)[:, None]
    env = board(field, [(0, 0), (0, 2)], drift=4, sensor_radius=4, collisions="block")
    assert next(walk(env, Commuters([(0, 1), (0, 1)]), 1)) == [(0, 0), (0, 1)]


def test_a_view_that_is_shown_twice_gets_the_same_answer():
    env, goals = drawn(BOARDS["two against two"])
    policy = Commuters(goals)
    policy.reset(env.view(), np.random.default_rng(0))
    for _ in range(25):
        cells = policy.act(env.view())
        np.testing.assert_equal(policy.act(env.view()), cells)
        env.step(env.actions_for(cells))


def test_without_blocking_no_move_is_changed():
    assert steps_to_arrive("bA...Ba", collisions="allow") == 5


@pytest.mark.parametrize("policy", ["oracle", "certified-oracle", "frontier", "safesearch"])
def test_a_planner_gets_past_a_teammate_that_it_cannot_change_roles_with(policy):
    """Only the first agent may cross the low ground, and the second's source lies in the pass."""
    field = [[30, 30, np.nan, np.nan, np.nan, np.nan, np.nan], [30, 35, 40, 80, 10, 60, 100]]
    env = board(field, [(1, 0), (1, 3)], b=(1, 0.25), c=5, sensor_radius=6, collisions="block")
    assert (1, 6) in [places[0] for places in walk(env, sse.load_policy(policy), 15)]
