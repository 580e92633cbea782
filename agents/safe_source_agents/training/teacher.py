"""Any policy, as the adviser of every team of a batch."""

import copy
from typing import Any

import numpy as np

from safe_source_env import Policy
from safe_source_env.interfaces.batch import BatchEnv
from safe_source_env.policies.protocol import start
from safe_source_env.support.arrays import Array
from safe_source_env.task.seeds import policy_rng
from safe_source_env.team.actions import team_cells


class Teacher:
    """A prepared policy of either kind. Under radio, each agent is advised from its own view."""

    def __init__(self, policy: Any, batch: BatchEnv) -> None:
        self._policy, self._batch, self._team_size = policy, batch, batch.scenario.num_agents
        self._views = range(self._team_size if batch.scenario.has_radio else 1)
        self._copies: dict[tuple[int, int], Policy] = {}  # by team and view

    def reset(self) -> None:
        if isinstance(self._policy, Policy):
            places = np.ndindex(self._batch.num_envs, len(self._views))
            self._copies = {(team, agent): copy.deepcopy(self._policy) for team, agent in places}
        for (team, agent), policy in (self._copies or {(0, 0): self._policy}).items():
            self._start(policy, team, agent)

    def advise(self, observations: Array, masks: Array) -> Array:
        """An action for each row of `masks`."""
        batch = self._batch
        if self._copies:
            return np.concatenate([self._advise_team(team) for team in range(batch.num_envs)])
        actions = batch.engine.check_actions(self._policy(observations, masks), (len(masks),))
        batch.engine.refuse_out_of_range(actions)
        return actions.ravel()

    def _start(self, policy: Any, team: int, agent: int) -> None:
        truth = self._batch.truth(team)
        start(policy, self._batch.view(team, agent), policy_rng(truth.seed), lambda: truth)

    def _advise_team(self, team: int) -> Array:
        try:
            return self._ask(team)
        except ValueError:  # the learner has left the teacher's route, so the teacher plans anew from here
            for agent in self._views:
                self._start(self._copies[team, agent], team, agent)
            return self._ask(team)

    def _ask(self, team: int) -> Array:
        plans = [
            team_cells(self._copies[team, agent].act(self._batch.view(team, agent)), self._team_size)
            for agent in self._views
        ]
        cells = plans[0] if len(plans) == 1 else [plan[agent] for agent, plan in enumerate(plans)]
        return self._batch.actions_for(cells, team)
