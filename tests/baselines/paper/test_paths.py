import ast
import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines.paper import PathBoard, check_reachability


def drawn(picture, marks):
    return np.array([[mark in marks for mark in row] for row in picture.split()])


def board(picture, radius=1):
    """x is unsafe; every other mark is safe."""
    return PathBoard(~drawn(picture, "x"), radius)


def longest_by_trying_every_path(board, start, goal, known):
    """Paths that differ only in how they wander over cells already visited are tried once."""
    paths, seen, longest = [[start]], set(), 0
    for path in paths:
        if path[-1] == goal:
            longest = max(longest, board.length(path, known))
            continue
        for cell in np.ndindex(known.shape):
            state = (cell, frozenset([*path, cell]))
            if state not in seen and not known[goal] and is_a_start_of_a_path(board, [*path, cell], known):
                seen.add(state)
                paths.append([*path, cell])
    return longest


def is_a_start_of_a_path(board, path, known):
    """Conditions (i) to (iii) of Definition 2, for the last hop."""
    *earlier, here, there = path

    def senses(cell):
        return max(abs(cell[0] - there[0]), abs(cell[1] - there[1])) <= board.radius

    closed = not known[there] and any(senses(cell) for cell in earlier if not known[cell])
    return board.safe[there] and senses(here) and here != there and not closed


def test_a_measurable_path_meets_each_condition_of_definition_1():
    ground = board("..x. ....")
    assert ground.is_measurable([(0, 0), (0, 1), (1, 2), (0, 3)])
    assert not ground.is_measurable([(0, 1), (0, 2), (0, 3)])  # (i)
    assert not ground.is_measurable([(0, 2), (0, 3)])  # (i)
    assert not ground.is_measurable([(0, 1), (0, 3)])  # (ii)
    assert not ground.is_measurable([(0, 1), (0, 1)])  # (ii)
    assert not ground.is_measurable([(0, 0), (0, 1), (1, 1), (1, 2)])  # (iii)


def test_definition_2_lets_a_path_return_to_the_known_cells():
    picture = "AA.. A..."
    ground, known = board(picture), drawn(picture, "A")
    detour = [(0, 0), (1, 1), (1, 0), (0, 1)]
    assert not ground.is_measurable(detour, known)  # (iv)
    assert ground.is_measurable([(0, 0), (1, 0), (0, 1)], known)
    assert ground.is_measurable([(0, 0), (1, 0), (0, 1), (0, 0), (1, 1), (1, 2), (1, 3)], known)
    assert not ground.is_measurable([*detour, (1, 2)], known)  # (iii)


def test_length_counts_cells_that_sense_beyond_the_known_once():
    picture = "AAA.."
    path = [(0, 0), (0, 1), (0, 2), (0, 1), (0, 2), (0, 3), (0, 4)]
    assert board(picture).length(path, drawn(picture, "A")) == 3


def test_a_wider_sensor_measures_across_a_gap():
    assert board("..x..").shortest_path((0, 0), (0, 4)) is None
    assert board("..x..", radius=2).shortest_path((0, 0), (0, 4)) == [(0, 0), (0, 1), (0, 3), (0, 4)]
    with pytest.raises(ValueError, match="Assumption 3 fails"):
        board("..x..").distance((0, 0), (0, 4))


def random_cases(count):
    rng = np.random.default_rng(0)
    while count:
        ground = PathBoard(rng.random((3, 4)) < 0.75, int(rng.choice([1, 1, 2])))
        start, goal = map(tuple, rng.choice(np.argwhere(ground.safe), 2, replace=False).tolist())
        known = ground.safe & (rng.random((3, 4)) < 0.25)
        known[start] = True
        if ground.shortest_path(start, goal):
            count -= 1
            yield ground, start, goal, known


def test_the_distance_is_the_longest_of_all_paths_and_its_bounds_hold():
    for ground, start, goal, known in random_cases(60):
        exact, rough = ground.distance(start, goal, known), ground.distance(start, goal, known, effort=0)
        assert exact.exact
        assert exact.at_least == longest_by_trying_every_path(ground, start, goal, known)
        assert rough.at_least <= exact.at_least <= rough.at_most
        assert ground.is_measurable(ground.shortest_path(start, goal))


def test_proposition_2_i_holds():
    for ground, start, goal, known in random_cases(100):
        assert (ground.distance(start, goal, known).at_most == 0) == known[goal]


def test_proposition_2_ii_fails_as_printed():
    """A visit to a known cell closes no other, so knowing one more cell lets the longest path grow."""
    ground, start, goal = board(".. .."), (0, 0), (1, 1)
    smaller, larger = drawn("A. ..", "A"), drawn("AA ..", "A")
    assert ground.distance(start, goal, smaller) == (3, 3)
    assert ground.distance(start, goal, larger) == (4, 4)


def test_the_manuals_counter_example_names_the_longest_paths():
    manual = (Path(__file__).parents[3] / "docs" / "paper.md").read_text("utf-8")
    paths = [
        ast.literal_eval(path.replace("→", ",")) for path in re.findall(r"(?:\(., .\) → )+\(., .\)", manual)
    ]
    ground, knowns = board(".. .."), (drawn("A. ..", "A"), drawn("AA ..", "A"))
    for path, known in zip(paths, knowns, strict=True):
        assert ground.is_measurable(path, known)
        assert ground.length(path, known) == ground.distance(path[0], path[-1], known).at_most


def test_on_a_line_proposition_2_ii_holds_for_intervals():
    ground = board("......")
    distances = [ground.distance((0, 0), (0, 5), np.arange(6)[None] <= end).at_least for end in range(6)]
    assert all(more >= less for more, less in itertools.pairwise(distances))


def test_a_large_board_gets_labelled_bounds():
    distance = PathBoard(np.ones((50, 50), bool), 2).distance((0, 0), (49, 49), effort=2000)
    assert 26 <= distance.at_least < distance.at_most
    assert str(distance).endswith("(bounds)")


@pytest.mark.parametrize(("moves", "reached"), [("walk", False), ("jump", True)])
def test_reachability_of_a_level_depends_on_the_hop(moves, reached):
    field = np.array([[50, 60, 0, 70, 100.0]])
    task = {"field": field, "b": 1, "c": 20, "noise_variance": 1, "num_agents": 1, "moves": moves}
    for start, expected in [((0, 0), (reached, reached)), ((0, 3), (True, reached))]:
        env = sse.parallel_env("peaks", starts=[start], **task)
        env.reset(seed=0)
        assert check_reachability(env.view(), env.truth()) == [expected]


def test_the_papers_levels_meet_assumption_3():
    env = sse.parallel_env("paper")
    for seed in range(10):
        env.reset(seed=seed)
        assert check_reachability(env.view(), env.truth()) == [(True, True)] * 3


def test_known_cells_must_be_safe_and_hold_the_start():
    with pytest.raises(ValueError, match="only safe cells"):
        board("..x").distance((0, 0), (0, 1), drawn("A.A", "A"))
