"""The environment as the learner meets it: rewards net of the price of violations, and a teacher's moves."""

import copy
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from safe_source_env import Policy, Truth
from safe_source_env.interfaces.batch import BatchEnv
from safe_source_env.kernels import STAY
from safe_source_env.policies.protocol import start
from safe_source_env.support.arrays import Array
from safe_source_env.task.seeds import policy_rng

from ..vec_env import AgentVecEnv


class Teacher:
    """A prepared policy of either kind, which advises every team of a batch."""

    def __init__(self, policy: Any, batch: BatchEnv) -> None:
        self._policy, self._batch = policy, batch
        self._by_team: list[Policy] = []

    def reset(self) -> None:
        if isinstance(self._policy, Policy):
            self._by_team = [copy.deepcopy(self._policy) for _ in range(self._batch.num_envs)]
        for team, policy in enumerate(self._by_team or [self._policy]):
            self._start(policy, team)

    def advise(self, observations: Array, masks: Array) -> Array:
        """An action for each slot."""
        batch = self._batch
        if self._by_team:
            return np.concatenate([self._advise_team(team) for team in range(batch.num_envs)])
        actions = batch.engine.check_actions(self._policy(observations, masks), (len(masks),))
        batch.engine.refuse_out_of_range(actions)
        return actions.ravel()

    def _start(self, policy: Any, team: int) -> None:
        truth = self._batch.truth(team)
        start(policy, self._batch.view(team), policy_rng(truth.seed), lambda: truth)

    def _advise_team(self, team: int) -> Array:
        policy, view = self._by_team[team], self._batch.view(team)
        try:
            return self._batch.actions_for(policy.act(view), team)
        except ValueError:  # the learner has left the teacher's route, so the teacher plans anew from here
            self._start(policy, team)
            return self._batch.actions_for(policy.act(view), team)


class Lessons(VecEnvWrapper):
    """Plays one episode in every team after each `reset`, and keeps the score.

    With a `teacher`, `advice` collects its moves; if it `leads`, they replace the learner's.
    """

    venv: AgentVecEnv

    def __init__(self, venv: AgentVecEnv, discount: float, masked: bool) -> None:
        super().__init__(venv)
        self.teacher: Teacher | None = None
        self.leads, self.multiplier = False, 0.0
        self.advice: list[Array] = []
        self._reward_scale, self._masked = 1 - discount, masked  # so that values stay near 1

    def reset(self) -> Array:
        self._observations, self.advice = np.asarray(self.venv.reset()), []
        batch = self.venv.batch
        self._most = np.array([_most_value(batch.truth(team)) for team in range(batch.num_envs)])
        if self.teacher:
            self.teacher.reset()
        return self._observations

    def step_async(self, actions: Array) -> None:
        if self.teacher:
            masks = self.venv.action_masks()
            advice = self.teacher.advise(self._observations, masks.view(np.int8))
            if self._masked:  # a masked learner keeps the promise whoever teaches it
                advice = np.where(masks[np.arange(len(masks)), advice], advice, STAY)
            self.advice.append(advice)
            actions = advice if self.leads else actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        assert isinstance(observations, np.ndarray)
        self._observations = observations
        if dones[0]:  # regret stops at the horizon and agents see the time, so nothing is bootstrapped
            for info in infos:
                info["TimeLimit.truncated"] = False
        rewards -= self.multiplier * self.venv.batch_info["cost"].ravel()
        return observations, rewards * self._reward_scale, dones, infos

    def scores(self) -> dict[str, float]:
        """Means over the episodes that have just ended."""
        info = self.venv.batch_info
        regrets, costs = info["episode_regret"][:, 0], info["episode_cost"].sum(axis=1)
        return {
            "regret": float(regrets.mean()),
            "normalized_regret": float(np.mean(regrets / np.where(self._most > 0, self._most, 1))),
            "cost": float(costs.mean()),
            "violation_share": float(np.mean(costs > 0)),
        }


def _most_value(truth: Truth) -> float:
    """The sum of each step's F*. The frames are replayed, since the batch drops its last as it resets."""
    frames, scenario = truth.frames, truth.scenario
    by_step = np.minimum(np.arange(1, scenario.max_cycles + 1) // scenario.frame_steps, len(frames) - 1)
    return float(np.bincount(by_step) @ [frame.best_value for frame in frames])
