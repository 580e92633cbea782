import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import safe_source_env as sse
from safe_source_baselines import SafeSearch
from safe_source_env.task.seeds import SPLITS, episode_seeds, policy_rng


def last_allowed(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


@pytest.mark.parametrize("name", ["paper", "peaks"])
def test_a_row_can_be_replayed_in_the_users_own_loop(name):
    results = sse.evaluate(SafeSearch(), name, episodes=2, seed=5, max_cycles=100)
    row, env, policy, regrets = (
        results.episodes.iloc[1],
        sse.parallel_env(name, max_cycles=100),
        SafeSearch(),
        [],
    )
    env.reset(seed=int(row.seed))
    policy.reset(env.unwrapped.view(), policy_rng(int(row.seed)))
    while env.agents:
        *_, infos = env.step(env.unwrapped.actions_for(policy.act(env.unwrapped.view())))
        regrets.append(infos["agent_0"]["episode_regret"])
    assert row.regret == regrets[-1]
    assert row.normalized_regret == pytest.approx(row.regret / (100 * env.truth().best_value))
    np.testing.assert_equal(results.curves[1], np.array(regrets)[results.curve_steps - 1])


def test_functions_models_and_view_policies_get_the_same_episodes():
    class Model:
        def predict(self, observation, deterministic=False, action_masks=None):
            assert deterministic
            return last_allowed(observation, action_masks), None

    class TeamModel:
        action_space = spaces.MultiDiscrete([9] * 3)

        def predict(self, observation, action_masks):
            assert observation.shape[0] == action_masks.size // 27
            return last_allowed(observation, action_masks.reshape(-1, 9)).reshape(-1, 3), None

    class ByView:
        def reset(self, view, rng):
            pass

        def act(self, view):
            safe = np.pad(view.certified, [(0, 0), (1, 1), (1, 1)])
            masks = np.array(
                [safe[i, r : r + 3, c : c + 3].ravel() for i, (r, c) in enumerate(view.positions)]
            )
            return view.positions + np.transpose(np.divmod(last_allowed(None, masks), 3)) - 1

    first, *others = (
        sse.evaluate(p, "peaks", 260, max_cycles=6).episodes
        for p in (last_allowed, Model(), TeamModel(), ByView)
    )
    for other in others:
        pd.testing.assert_frame_equal(first, other, check_exact=True)


def test_the_shield_turns_violations_into_interventions():
    free, shielded = (sse.evaluate("random", "paper", 3, shield=shield).episodes for shield in (False, True))
    assert (free.violations > 0).all()
    assert (shielded.interventions > 0).all()
    assert free.interventions.sum() == shielded.violations.sum() == 0


def test_splits_are_disjoint_from_each_other_and_from_training_batches():
    batch = sse.batch_env("paper", 500)
    batch.reset(seed=1), batch.reset()
    trained = [batch.truth(env).seed for env in range(500)]
    train, tune, test = (
        [s for seed in range(50) for s in episode_seeds(seed, range(20), split)] for split in SPLITS
    )
    assert max(train + trained) < 2**51 <= min(tune) <= max(tune) < 2**52 <= min(test) <= max(test) < 2**53


def test_a_policys_generator_does_not_hold_the_levels_seed():
    assert policy_rng(12345).bit_generator.seed_seq.entropy > 2**200


@pytest.mark.parametrize(
    ("policy", "error", "cause"),
    [
        ("safesaerch", ValueError, "did you mean 'safesearch'"),
        ("no_such_module:Policy", ValueError, "cannot load"),
        (3, TypeError, "a policy needs"),
        (lambda observations, masks: np.full(len(masks), np.nan), ValueError, "whole numbers"),
    ],
)
def test_what_is_no_policy_is_refused(policy, error, cause):
    with pytest.raises(error, match=cause):
        sse.evaluate(policy, "peaks", 1)
