"""A round's episodes: one in every team, played to the horizon and kept for learning."""

import numpy as np

from safe_source_env import Scenario
from safe_source_env.interfaces.batch import BatchEnv
from safe_source_env.interfaces.infos import KEYS
from safe_source_env.kernels import STAY, WALK_ACTIONS
from safe_source_env.simulation.engine import Engine
from safe_source_env.simulation.truth import mean_best_values
from safe_source_env.support.arrays import Array
from safe_source_env.support.memory import require_memory

from ..recipe import Recipe
from .inputs import Inputs
from .losses import Moves, draw_moves
from .model import Tower
from .products import aligned_zeros
from .teacher import Teacher

_REWARD, _COST, _EPISODE_COST, _EPISODE_REGRET = (
    0,
    *map(KEYS.index, ("cost", "episode_cost", "episode_regret")),
)
_OTHER_BYTES = 96  # an agent-step's mask, move, scores and place in the shuffle


class Rollouts:
    """Row `step * agents + agent` of each array is one agent-step; agents count through all the teams."""

    def __init__(self, recipe: Recipe, scenario: Scenario) -> None:
        teams = max(recipe.agents // scenario.num_agents, 1)
        self.agents, self._masked = teams * scenario.num_agents, recipe.masked
        self.size = size = self.agents * scenario.max_cycles
        if size < 2:
            raise ValueError("a round must hold at least 2 agent-steps; raise agents or max_cycles")
        self.inputs = Inputs(scenario, recipe.central_critic)
        require_memory(
            size * (4 * (self.inputs.width + recipe.memory) + _OTHER_BYTES),
            f"the {size:,} agent-steps of a round (agents times max_cycles)",
        )
        self.batch = BatchEnv(scenario, teams, threads=1)
        self.rows = np.arange(size).reshape(-1, self.agents)
        self.features = aligned_zeros(size, self.inputs.width)
        self.moves = Moves(
            np.ones((size, WALK_ACTIONS), np.int8), np.zeros(size, np.int64), np.zeros(size, np.float32)
        )
        self.rewards, self.costs = np.zeros(size, np.float32), np.zeros(size, np.float32)

    def play(
        self, actor: Tower, seed: int, rng: np.random.Generator, teacher: Teacher | None, leads: bool
    ) -> dict[str, float]:
        """Returns the mean scores. A `teacher`'s moves are the ones kept, and are made if it `leads`."""
        engine, moves, agents = self.batch.engine, self.moves, self.agents
        assert isinstance(engine, Engine)
        self.batch.seed(seed)
        observations, masks, scores = engine.reset()  # unlike the batch, it starts no episodes at the horizon
        if teacher:
            teacher.reset()
        for step, first in enumerate(range(0, self.size, agents)):
            now = slice(first, first + agents)
            observations, masks = observations.reshape(agents, -1), masks.reshape(agents, -1)
            self.inputs.fill(self.features[now], observations, engine)
            if self._masked:
                moves.masks[now] = masks
            draw_moves(
                actor.outputs(self.features, self.rows[step : step + 1]), first, rng.random(agents), *moves
            )
            actions = moves.actions[now]
            if teacher:
                drawn = actions.copy()
                actions[:] = self._allowed(teacher.advise(observations, masks), moves.masks[now], drawn)
                actions = actions if leads else drawn
            observations, masks, scores = engine.advance(actions.reshape(engine.team_shape))
            self.rewards[now], self.costs[now] = scores[_REWARD].ravel(), scores[_COST].ravel()
        regrets, costs = scores[_EPISODE_REGRET, :, 0], scores[_EPISODE_COST].sum(axis=1)
        most = mean_best_values(engine) * len(self.rows)
        return {
            "regret": float(regrets.mean()),
            "normalized_regret": float(np.mean(regrets / np.where(most > 0, most, 1))),
            "cost": float(costs.mean()),
            "violation_share": float(np.mean(costs > 0)),
        }

    @staticmethod
    def _allowed(advice: Array, masks: Array, drawn: Array) -> Array:
        """A masked learner keeps the promise whoever teaches it: it stays, or else makes its own move."""
        return np.where(masks[np.arange(len(masks)), advice], advice, np.where(masks[:, STAY], STAY, drawn))
