"""Bad input gets an error that names the cause, and changes nothing."""

import contextlib

import gymnasium
import numpy as np
import pandas as pd
import pytest

import safe_source_env as sse
from boards import step

BAD_ACTIONS = [
    (9, "out of range"),
    (-1, "out of range"),
    (257, "out of range"),
    (2**70, "out of range"),
    (np.inf, "out of range"),
    (1.5, "whole numbers"),
    (np.nan, "whole numbers"),
    ("3", "integers"),
    (None, "integers"),
]


@contextlib.contextmanager
def refused(env, cause, kinds=(ValueError, TypeError)):
    engine = getattr(env, "unwrapped", env).engine
    before = [array.tobytes() for array in (engine.knowledge.batch | engine.worlds.batch).values()]
    with pytest.raises(kinds, match=cause):
        yield
    assert [array.tobytes() for array in (engine.knowledge.batch | engine.worlds.batch).values()] == before


def started(env):
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(("action", "cause"), BAD_ACTIONS)
def test_bad_actions(action, cause):
    team = [0, 1, action]
    vector = started(gymnasium.make_vec("safe_source/peaks-v0", 2, max_cycles=1))
    vector.step(np.zeros((2, 3), int))  # so that a reset is pending
    for env, actions in [
        (started(sse.parallel_env()), {f"agent_{n}": move for n, move in enumerate(team)}),
        (started(sse.env()), action),
        (started(sse.batch_env("peaks", 2, threads=2)), [[4, 4, 0], team]),
        (started(gymnasium.make("safe_source/peaks-v0")), team),
        (vector, [[4, 4, 0], team]),
    ]:
        with refused(env, cause):
            env.step(actions)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ({"agent_0": 0, "agent_2": 0}, "no action was given for agent_1"),
        ({"agent_0": 0, "agent_1": 0, "agent_2": 0, "agent_3": 0}, "unknown agent 'agent_3'"),
        ({"agent_0": 0, "agent_1": 0, "agent_2": [1, 2]}, "one integer"),
        ([0, 0, 0], "dict"),
    ],
)
def test_bad_teams(actions, cause):
    env = started(sse.parallel_env())
    with refused(env, cause):
        env.step(actions)


@pytest.mark.parametrize("shape", [(3,), (3, 2), (6,), (2, 3, 1)])
def test_a_batch_takes_one_shape_only(shape):
    batch = started(sse.batch_env("peaks", 2))
    with refused(batch, r"shape \(2, 3\)"):
        batch.step(np.zeros(shape, int))


@pytest.mark.parametrize(
    "convert",
    [
        np.int8,
        np.uint64,
        np.float32,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a.astype(">i8"),
        lambda a: np.repeat(a, 2, 1)[:, ::2],
    ],
)
def test_any_form_of_whole_numbers_will_do(convert):
    actions = np.array([[0, 1, 2], [5, 7, 8]])
    np.testing.assert_equal(
        *(started(sse.batch_env("peaks", 2)).step(a) for a in (actions, convert(actions)))
    )


def test_nothing_works_before_reset_or_steps_after_the_end():
    env, turns = sse.parallel_env(max_cycles=1), sse.env()
    for call in (
        env.view,
        env.truth,
        env.state,
        lambda: step(env, 4, 4, 4),
        lambda: env.step({}),
        lambda: turns.step(4),
    ):
        with refused(env, r"call reset\(\)", sse.ResetNeededError):
            call()
    step(started(env), 4, 4, 4)
    for call in (lambda: step(env, 4, 4, 4), lambda: env.step({})):
        with refused(env, "has ended", sse.ResetNeededError):
            call()
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize("seed", [-1, 1.5, "0"])
def test_a_bad_seed_leaves_the_episode_running(seed):
    env = started(sse.parallel_env())
    with refused(env, "seed"):
        env.reset(seed=seed)
    step(env, 4, 4, 4)


def test_a_walker_cannot_be_sent_far_nor_a_jumper_off_the_grid():
    walker, jumper = started(sse.parallel_env("peaks")), started(sse.parallel_env("paper"))
    with refused(walker, "agent_1 cannot move .* one cell a step"):
        walker.actions_for(walker.view().positions + np.array([[0], [2], [0]]))
    with refused(jumper, "agent_2 cannot move .* outside the grid"):
        jumper.actions_for([(0, 0), (0, 0), (0, 70)])


def test_masked_actions_are_refused_and_other_kinds_of_integer_are_taken():
    batch = started(sse.batch_env("peaks", 1))
    with refused(batch, "masked"):
        batch.step(np.ma.array([[4, 4, 4]], mask=[[0, 1, 0]]))
    batch.reset(seed=np.array(0))
    for actions in (np.full((1, 3), 4, object), pd.DataFrame([[4, 4, 4]], dtype="Int64")):
        batch.step(actions)
    assert (batch.truth().seed, batch.view().step) == (0, 2)


def test_an_interrupt_as_the_last_step_returns_cannot_lead_past_the_horizon():
    batch, actions = started(sse.batch_env("peaks", 2, max_cycles=1)), np.full((2, 3), 4)
    advance = batch.engine._advance

    def interrupted(*arguments):
        advance(*arguments)
        batch.engine._advance = advance
        raise KeyboardInterrupt

    batch.engine._advance = interrupted
    with pytest.raises(KeyboardInterrupt):
        batch.step(actions)
    with refused(batch, "has ended", sse.ResetNeededError):
        batch.step(actions)
