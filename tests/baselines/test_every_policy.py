"""What every registered policy must withstand: misuse, threads, copies, and robots that go astray."""

import copy
import gc
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_env.support.checks import NotApplicableError
from safe_source_env.task.seeds import episode_seeds

NAMES = sse.policy_names()
UNCERTIFIED = {
    "mappo-lagrangian",
    "oracle",
    "plug-in",
    "ppo",
    "ppo-lagrangian",
    "random",
    "safemac",
    "unconstrained-ucb",
}
every_policy = pytest.mark.parametrize("name", NAMES)


def level(scenario="peaks", seed=0, **settings):
    env = sse.parallel_env(scenario, **settings)
    env.reset(seed=seed)
    return env


def begin(policy, env):
    if hasattr(policy, "reveal"):
        policy.reveal(env.truth())
    policy.reset(env.view(), np.random.default_rng(0))
    return policy


def play(policy, env, steps):
    """The cells that the policy chose at each step."""
    chosen = []
    for _ in range(steps):
        chosen.append(policy.act(env.view()).tolist())
        env.step(env.actions_for(chosen[-1]))
    return chosen


@every_policy
def test_act_before_reset_is_refused(name):
    with pytest.raises(RuntimeError, match=r"reset\(\)"):
        sse.load_policy(name).act(level().view())


@every_policy
@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"num_agents": 4}, "num_agents"),
        ({"scenario": "swarm"}, "shape"),
        ({"scenario": "hazard"}, "hazard"),
        ({"moves": "jump"}, "moves"),
        ({"sensor_radius": 4}, "radii"),
    ],
)
def test_a_view_of_another_task_is_refused(name, other, difference):
    policy = begin(sse.load_policy(name), level())
    with pytest.raises(ValueError, match=rf"{difference}.*reset\(\)"):
        policy.act(level(**other).view())


@every_policy
@pytest.mark.parametrize("steps", [0, 1, 20])
def test_a_forgotten_reset_is_refused(name, steps):
    """With the team and its starts fixed, only the readings tell the two episodes apart."""
    env = level("paper", b=5, starts=[(8, 24), (26, 33), (36, 10)])
    policy = begin(sse.load_policy(name), env)
    play(policy, env, steps)
    env.reset(seed=1)
    with pytest.raises(ValueError, match=r"reset\(\)"):
        policy.act(env.view())


class InLockstep:
    """Passes calls on to a policy, each when the other thread is about to make the same call."""

    def __init__(self, policy):
        barrier = threading.Barrier(2, timeout=100)

        def in_step(method):
            def call(*args):
                barrier.wait()
                return method(*args)

            return call

        for method in ("reveal", "reset", "act"):
            if hasattr(policy, method):
                setattr(self, method, in_step(getattr(policy, method)))


@every_policy
def test_two_threads_that_share_a_policy_each_get_their_own_scores(name):
    def regrets(policy, seed):
        return sse.evaluate(policy, sse.get_scenario("peaks", max_cycles=40), 2, seed, split="tune").curves

    alone, shared = [regrets(name, seed) for seed in (0, 1)], InLockstep(sse.load_policy(name))
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_equal(list(pool.map(regrets, [shared] * 2, (0, 1))), alone)


@every_policy
def test_an_episode_may_pass_from_thread_to_thread(name):
    env, twin = level(), level()
    policy, expected = begin(sse.load_policy(name), env), play(begin(sse.load_policy(name), twin), twin, 10)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(play, policy, env, 5).result() + play(policy, env, 5) == expected


@every_policy
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda policy: pickle.loads(pickle.dumps(policy))])
def test_a_copy_made_in_mid_episode_decides_alike(name, duplicate):
    env = level()
    policy = begin(sse.load_policy(name), env)
    play(policy, env, 7)
    twin = duplicate(policy)
    for _ in range(70):
        assert [twin.act(env.view()).tolist()] == play(policy, env, 1)


@every_policy
def test_a_finished_episode_is_freed(name):
    env = level()
    policy, rules = begin(sse.load_policy(name), env), weakref.ref(env.view().rules)
    play(policy, env, 2)
    del env
    gc.collect()
    assert rules() is None


def troubled_views(env, rng):
    """Views of robots that are blown about, lose readings and lose certificates. Send each its next cells."""
    rules, truth, starts = env.view().rules, env.truth(), env.view().positions
    open_cells, positions, side = np.argwhere(~rules.walls), starts, env.view().readings.shape[1]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(truth.field, side // 2), (side, side))
    belief = sse.Belief(rules, starts)
    for step in range(150):
        if rng.random() < 0.1:  # all that was proved is lost
            belief = sse.Belief(rules, starts)
            for _ in range(step):
                belief.update(positions)
        silent = rng.random((len(starts), 1, 1)) < 0.2
        belief.update(positions, np.where(silent, np.nan, windows[*positions.T]))
        sent = yield belief.view()
        strays = (rng.random(len(starts)) < 0.05) | rules.walls[*sent.T]
        positions = np.where(strays[:, None], rng.choice(open_cells, len(starts)), sent)


@every_policy
@pytest.mark.parametrize("scenario", ["peaks", "peaks-jump", "ceiling", "seabed"])
def test_robots_that_stray_or_lose_certificates_get_moves_that_they_can_make(name, scenario):
    env, policy = level(scenario), sse.load_policy(name)
    views = troubled_views(env, np.random.default_rng(0))
    view, stranded = next(views), 0
    if hasattr(policy, "reveal"):
        policy.reveal(env.truth())
    policy.reset(view, np.random.default_rng(0))
    for _ in range(149):
        cells, agents = policy.act(view), np.arange(view.rules.num_agents)
        steps = np.abs(cells - view.positions).max(axis=1)
        assert view.rules.moves == "jump" or steps.max() <= 1
        # The agents of safesearch-distributed hold certificates of their own.
        if name not in {*UNCERTIFIED, "safesearch-distributed"}:
            assert (view.certified[agents, *cells.T] | (steps == 0)).all()
        stranded += np.count_nonzero(~view.certified[agents, *view.positions.T])
        view = views.send(cells.clip(0, np.subtract(view.rules.shape, 1)))
    assert stranded > 10


@every_policy
@pytest.mark.parametrize("scenario", ["moving-peaks", "moving-ceiling", "tide"])
def test_on_moving_fields_a_certified_policy_takes_a_certified_cell_or_its_refuge(name, scenario):
    env = level(scenario, episode_seeds(0, range(1), "tune")[0])
    policy = begin(sse.load_policy(name), env)
    for _ in range(150):
        cells = policy.act(env.view())
        if name not in UNCERTIFIED:
            view = policy.belief(0) if name == "safesearch-distributed" else env.view()
            certified = view.certified[np.arange(len(cells)), *cells.T]
            assert (certified | (cells == view.refuges).all(axis=1)).all()
        env.step(env.actions_for(cells))


HUDDLE = {"starts": [(8, 24), (8, 25), (9, 24)], "b": 5, "collisions": "block"}
OTHER_RULES = {
    "blocked": ("paper", HUDDLE | {"moves": "walk"}),
    "blocked jumps": ("paper", HUDDLE),
    "lossy radio": ("radio", {"radio_range": 25, "radio_loss": 0.3}),
    "point sensors": ("peaks", {"sensor_radius": 0, "slope": 25, "noise_variance": 1}),
    "point sensors and drift": ("moving-ceiling", {"sensor_radius": 0, "slope": 25, "noise_variance": 1}),
    "counters": ("radiation", {}),
    "expedition": ("expedition", {"num_agents": 2, "radio_range": 40}),
}


class Watched:
    """Passes calls on to a policy, and checks each of its moves that will be used."""

    def __init__(self, name):
        self.policy, self.keeps_certified = sse.load_policy(name), name not in UNCERTIFIED

    def reveal(self, truth):
        if hasattr(self.policy, "reveal"):
            self.policy.reveal(truth)

    def reset(self, view, rng):
        self.policy.reset(view, rng)

    def act(self, view):
        cells = self.policy.act(view)
        for agent in range(len(cells)) if view.agent is None else [view.agent]:
            if self.keeps_certified:
                assert view.certified[agent, *cells[agent]] or (cells[agent] == view.refuges[agent]).all()
        return cells


@every_policy
@pytest.mark.parametrize("kind", OTHER_RULES)
def test_under_other_rules_a_policy_keeps_its_promise_or_says_why_it_cannot_run(name, kind):
    scenario, settings = OTHER_RULES[kind]
    try:
        results = sse.evaluate(Watched(name), scenario, 1, split="tune", max_cycles=25, **settings)
    except NotApplicableError as refusal:
        pytest.skip(f"not applicable: {refusal}")
    assert not kind.startswith("blocked") or not results.episodes.interventions.any()
