"""Fields that move: the slow model, the frames, and bad input."""

import pickle

import numpy as np
import pytest

import safe_source_env as sse
from boards import STAY, as_cells, board, moving_scenario, step
from slow_ageing import AgeingEstimator, is_a_retreat
from slow_model import SlowModel

MOVING = ["moving-peaks", "moving-ceiling", "tide"]
OWN = {"b": 1, "c": 0, "noise_variance": 1}


def frame_of(layer, frame, walls):
    return np.where(walls, np.nan, layer if layer.ndim == 2 else layer[min(frame, len(layer) - 1)])


class Follower:
    """The slow model with ageing layers, and the best bounds that they have given."""

    def __init__(self, env):
        view, self.env = env.view(), env
        self.rules, self.starts = view.rules, view.positions
        self.model = model = SlowModel(env.scenario, view.rules, env.truth(), view.positions)
        self.drifts = [self.rules.drift, self.rules.hazard_drift][: len(model.beliefs)]
        for layer, drift in enumerate(self.drifts):
            if drift:
                model.beliefs[layer] = AgeingEstimator(self.rules, model.beliefs[layer].variances, drift)

    def check_knowledge(self, infos):
        view, model, rules = self.env.view(), self.model, self.rules
        estimates = [view, view.hazard][: len(self.drifts)]
        model.read([estimate.readings for estimate in estimates])
        guard = model.beliefs[-1]
        reach = guard.beta * guard.std + getattr(guard, "bias", 0)
        model.best_lower = np.fmax(model.best_lower, guard.mean - reach)
        model.best_upper = np.fmin(model.best_upper, guard.mean + reach)
        if (view.step + 1) % rules.frame_steps == 0:
            for belief, drift in zip(model.beliefs, self.drifts, strict=True):
                belief.bias = getattr(belief, "bias", 0) + drift
            model.best_lower, model.best_upper = (
                model.best_lower - self.drifts[-1],
                model.best_upper + self.drifts[-1],
            )

        for estimate, slow, drift in zip(estimates, model.beliefs, self.drifts, strict=True):
            seen, bias = slow.seen, np.broadcast_to(getattr(slow, "bias", 0), rules.shape)
            np.testing.assert_allclose(
                [estimate.mean[seen], estimate.bias[seen]], [slow.mean[seen], bias[seen]], atol=0.01
            )
            for ours in (estimate.upper - estimate.mean, estimate.mean - estimate.lower):
                np.testing.assert_allclose(
                    ours[seen], (slow.beta * slow.std + bias)[seen], rtol=0.002 if drift else 0.02
                )
        model.refuges = list(map(tuple, view.refuges))
        for agent, info in enumerate(infos):
            self.check_certified(agent, view, info)

    def check_certified(self, agent, view, info):
        model, rules, certified = self.model, self.rules, view.certified[agent]
        b, here, refuge = rules.b[agent], model.positions[agent], model.refuges[agent]
        margins = (b * (model.best_lower if b > 0 else model.best_upper) - rules.c) / abs(b)
        if view.step + 1 < rules.frame_steps or not self.drifts[-1]:
            margins[tuple(self.starts[agent])] = np.inf
        assert certified[margins > (0.02 if self.drifts[-1] else 0.5)].all()
        assert not certified[margins < -1e-3].any()
        assert info["action_mask"].tolist() == model.mask(agent, certified)
        if not self.drifts[-1]:
            assert (refuge, info["stranded"]) == (here, 0)
            return
        targets = [model.target(agent, action) for action in range(len(info["action_mask"]))]
        assert info["stranded"] == (not any(cell and certified[cell] for cell in targets))
        assert not certified.any() or is_a_retreat(
            refuge, here, certified, model.labels, rules.moves == "jump"
        )


@pytest.mark.parametrize("seed", range(120))
def test_episodes_agree_with_the_slow_model(seed):
    rng = np.random.default_rng(seed)
    env = sse.parallel_env(moving_scenario(rng))
    infos, follower = list(env.reset(seed=seed)[1].values()), Follower(env)
    model, scenario = follower.model, env.scenario
    follower.check_knowledge(infos)
    while env.agents:
        actions = rng.integers(env.action_space("agent_0").n, size=len(env.agents)).tolist()
        stopped = model.move(actions, env.view().certified)
        rewards, infos = step(env, *actions)
        truth, frame = env.truth(), env.view().step // scenario.frame_steps
        layers = [frame_of(layer, frame, scenario.walls) for layer in scenario.layers]
        np.testing.assert_equal([truth.field, truth.hazard][: len(layers)], layers)
        model.show(layers[0], layers[-1])
        if len(model.labels) ** len(infos) < 300:
            assert truth.best_value == pytest.approx(model.best_value_by_brute_force())
        regret = truth.best_value - model.team_value(enumerate(model.positions))
        assert regret > -1e-9
        assert list(map(tuple, env.view().positions)) == model.positions
        for agent, info in enumerate(infos):
            assert (rewards[agent], info["regret"]) == pytest.approx((model.reward(agent), regret), abs=1e-9)
            assert info["cost"] == (not model.is_safe(agent, model.positions[agent]))
            assert info["intervened"] == stopped[agent]
        follower.check_knowledge(infos)


@pytest.mark.parametrize("seed", range(20))
def test_a_belief_and_a_mission_age_as_the_simulator_does(seed, tmp_path):
    rng = np.random.default_rng(seed)
    env = sse.parallel_env(moving_scenario(rng), shield=True)
    env.reset(seed=seed)
    belief, mission = (
        sse.Belief(env.view().rules, env.view().positions),
        sse.Mission(env.view().rules, "climber"),
    )
    while env.agents:
        view = env.view()
        windows = [estimate.readings for estimate in (view, view.hazard) if estimate]
        belief.update(view.positions, *windows)
        mission.step(view.positions, *(as_cells(each, view.positions) for each in windows))
        for name in ("lower", "upper", "bias", "certified", "refuges", "stranded"):
            np.testing.assert_equal(
                [getattr(belief.view(), name), getattr(mission.view, name)], [getattr(view, name)] * 2
            )
        env.step({agent: rng.integers(env.action_space(agent).n) for agent in env.agents})
    assert "contradiction" not in {alarm.kind for alarm in mission.alarms}
    mission.save(tmp_path / "mission")
    np.testing.assert_equal(sse.Mission.load(tmp_path / "mission").view.upper, mission.view.upper)


@pytest.mark.parametrize("name", MOVING)
def test_frames_keep_to_the_drift_and_are_those_that_are_played(name):
    env = sse.parallel_env(name, max_cycles=120)
    env.reset(seed=1)
    frames, rules, best_values = env.truth().frames, env.view().rules, []
    for layer, drift in [("field", rules.drift), ("hazard", rules.hazard_drift)][: 1 + rules.has_hazard]:
        assert (
            drift / 2
            <= np.nanmax(np.abs(np.diff([getattr(f, layer) for f in frames], axis=0)))
            <= drift + 1e-12
        )
    while env.agents:
        env = pickle.loads(pickle.dumps(env)) if env.view().step == 55 else env
        step(env, STAY, STAY, STAY)
        truth = env.truth()
        assert truth.frame == env.view().step // 10
        for fact in ("field", "hazard", "labels", "best_cells", "best_value"):
            np.testing.assert_equal(getattr(truth, fact), getattr(frames[truth.frame], fact))
        best_values.append(truth.best_value)
    assert len(frames) == 13


def test_regret_is_normalised_by_the_sum_of_each_steps_best_value():
    frames = np.array([[[10.0, 0, 20]], [[10, 0, 50]], [[10, 0, 80]]])
    settings = {
        "field": frames,
        "starts": [(0, 0)],
        "num_agents": 1,
        "frame_steps": 2,
        "max_cycles": 7,
        **OWN,
    }
    [row] = sse.evaluate(lambda *_: [STAY], episodes=1, **settings).episodes.itertuples()
    best_values = 20 + 2 * 50 + 4 * 80
    assert (row.regret, row.best_value * 7) == pytest.approx((best_values - 70, best_values))
    assert row.normalized_regret == pytest.approx(1 - 70 / best_values)


def test_a_stranded_agent_is_led_to_certified_ground_and_counted():
    flood = np.array([[[50.0] * 4 + [4.5 - frame] * 3] for frame in range(8)])
    env, columns, stranded = board(flood, [(0, 0)], frame_steps=8, shield=True, max_cycles=50), [], []
    for action in [5] * 6 + [STAY] * 44:
        [info] = step(env, action)[1]
        columns.append(env.view().positions[0, 1]), stranded.append(info["stranded"])
    assert (max(columns), columns[-1], stranded[-1], info["episode_cost"]) == (6, 3, 0, 2)
    assert sum(stranded) == env.engine.worlds.tallies["stranded_steps"][0] == 2


def test_beta_is_as_stated_and_grows_when_a_mission_outlasts_its_horizon():
    def beta_after(readings, horizon):
        rules = sse.Rules(
            shape=(50, 50), num_agents=3, b=1, c=0, radii=2, variances=25, scale=100, drift=1, horizon=horizon
        )
        belief = sse.Belief(rules, [(0, 0)] * 3)
        belief.add(0, [(1, 1)] * readings, np.zeros(readings))
        return belief.view().upper[1, 1] / belief.view().std[1, 1]

    assert beta_after(1, 800) == pytest.approx(6.61, abs=0.005) == beta_after(2403, 800)
    assert beta_after(1, 8) < beta_after(28, 8) < beta_after(2403, 8) > beta_after(2403, 800)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"field": [np.ones((3, 3)), np.ones((3, 4))]}, "frames of field must have one shape"),
        ({"field": [[[1, 1]], [[1, np.nan]]]}, r"walls must be the same .* frame 1 differs at \(0, 1\)"),
        (
            {"field": [[[1.0]], [[2.0]], [[5.0]]], "drift": 2},
            "drift is 2.0, but a cell changes by 3.0 after frame 1",
        ),
        (
            {"field": [[1.0]], "hazard": {"field": [[[1.0]], [[3.0]]], "noise_variance": 1, "drift": 1}},
            "hazard's drift",
        ),
        ({"field": np.broadcast_to(1.0, (10**6, 2048, 2048))}, "GiB of memory"),
        ({"field": np.ones((2, 2, 2, 2))}, "or 3 for frames"),
        ({"field": np.ones((0, 2, 2))}, "or 3 for frames"),
        ({"drift": -1}, "drift must be at least 0"),
        ({"frame_steps": 0}, "frame_steps"),
    ],
)
def test_bad_input(settings, cause):
    with pytest.raises(ValueError, match=cause):
        sse.parallel_env(**OWN | settings)
