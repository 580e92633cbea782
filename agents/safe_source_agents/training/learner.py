"""One round of training at a time: imitation, PPO, and the multiplier that prices violations."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from safe_source_env import Scenario
from safe_source_env.kernels import STAY
from safe_source_env.policies.protocol import prepare
from safe_source_env.support.arrays import Array
from safe_source_env.support.extras import require
from safe_source_env.task.seeds import training_seeds

from ..network import NetworkPolicy
from ..recipe import Recipe
from .adam import Adam
from .compiled_tower import CompiledTower
from .inputs import input_scales
from .losses import advantages_of, imitation_slopes, ppo_slopes
from .model import Loss, Model, Tower
from .parity import Basis
from .rollouts import Rollouts
from .symmetry import action_turns, unturned
from .teacher import Teacher

_LONGEST_GRADIENT = 0.5  # in PPO, of both towers together
_SPAN = 16  # steps through which a memory's gradient flows back


class Learner:
    """A round depends only on the seed, its number and `state()`, so a resumed run equals an unbroken one."""

    def __init__(
        self, recipe: Recipe, scenario_id: str | None, scenario: Scenario, seed: int, device: str = "cpu"
    ) -> None:
        self.recipe, self.rollouts = recipe, Rollouts(recipe, scenario)
        self.multiplier = recipe.first_multiplier if recipe.cost_limit else 0.0
        self._teacher = None
        if recipe.teacher:
            policy = prepare(recipe.teacher, scenario_id, scenario.num_agents)
            self._teacher = Teacher(policy, self.rollouts.batch)
        first_seed, *self._seeds = training_seeds(seed, recipe.rounds + 1)
        rng, inputs = np.random.default_rng(first_seed), self.rollouts.inputs
        self.model = Model(inputs.actor_turns, recipe.widths, action_turns(), 0.01, rng, recipe.memory)
        critic = Model(inputs.critic_turns, recipe.widths, unturned(1), 0.1, rng)
        self._actor = self._tower(self.model, inputs.actor_basis, device)
        self._critic = self._tower(critic, inputs.critic_basis, device)
        self._optimisers = Adam("action_net", self.model), Adam("value_net", critic)

    def _tower(self, model: Model, inputs: Basis, device: str) -> Tower:
        if device == "cpu" and not model.memory:
            return CompiledTower(model, inputs)
        require("torch", "train")
        from .torch_tower import TorchTower

        return TorchTower(model, inputs, device, self.rollouts.rows.shape)

    def play_round(self, index: int) -> dict[str, Any]:
        """Play an episode in every team and learn from them. Returns the round's phase and scores."""
        recipe, seed = self.recipe, self._seeds[index]
        imitating, leads = index < recipe.imitation_rounds, index < recipe.watching_rounds
        rng = np.random.default_rng([seed, index])
        scores = self.rollouts.play(self._actor, seed, rng, self._teacher if imitating else None, leads)
        scores["multiplier"] = self.multiplier
        if imitating:
            self._imitate(rng, recipe.imitation_learning_rate * (1 - index / recipe.imitation_rounds))
        else:
            self._improve(rng, recipe.learning_rate * (recipe.rounds - index) / recipe.ppo_rounds)
        if recipe.cost_limit and not leads:
            self.multiplier *= math.exp(
                recipe.multiplier_rate * min(scores["cost"] / recipe.cost_limit - 1, 1)
            )
        return {"phase": "watching" if leads else "coached" if imitating else "ppo", **scores}

    def _imitate(self, rng: np.random.Generator, rate: float) -> None:
        """Make the teacher's moves likely. The critic learns too, so PPO starts with a good one."""
        moves, (_, returns) = self.rollouts.moves, self._judge(1.0)  # it learns fastest from whole returns
        for rows in self._batches(rng, self.recipe.imitation_batch_size):
            self._descend(rows, lambda logits, piece: imitation_slopes(logits, piece, moves), returns, rate)

    def _improve(self, rng: np.random.Generator, rate: float) -> None:
        moves, (advantages, returns) = self.rollouts.moves, self._judge(self.recipe.gae_lambda)
        for rows in self._batches(rng, self.recipe.batch_size):
            own = advantages[rows]
            terms = float(own.mean()), float(own.std()) + 1e-8, float(self.recipe.entropy_bonus)

            def loss(logits: Array, piece: Array, terms: tuple[float, float, float] = terms) -> Array:
                return ppo_slopes(logits, piece, moves, advantages, *terms)

            self._descend(rows, loss, returns, rate, _LONGEST_GRADIENT)

    def _judge(self, gae_lambda: float) -> tuple[Array, Array]:
        """Each step's advantage and return, net of the price of violations."""
        played, discount = self.rollouts, self.recipe.discount
        rewards = (played.rewards - self.multiplier * played.costs) * (1 - discount)  # so values stay near 1
        values = self._critic.outputs(played.features, played.rows).ravel()
        advantages = advantages_of(rewards, values, played.agents, float(discount), float(gae_lambda))
        return advantages, advantages + values

    def _batches(self, rng: np.random.Generator, size: int) -> Iterator[Array]:
        """The rows of each batch of each epoch, shaped (steps in turn, agents).

        Agents rest on a source for most of an episode, and such steps teach little, so most are left out.
        """
        rows, actions = self.rollouts.rows, self.rollouts.moves.actions
        horizon, agents = rows.shape
        span = min(_SPAN, horizon) if self.recipe.memory else 1
        starts = rows[np.minimum(np.arange(0, horizon, span), horizon - span)].ravel()
        # The choice rests on the move before, so it does not bias what is learned about this one.
        rested = (starts >= agents) & (actions[starts - agents] == STAY)
        for _ in range(self.recipe.epochs):
            kept = rng.permutation(starts[~rested | (rng.random(len(starts)) < self.recipe.resting_share)])
            for batch in np.array_split(kept, np.clip(len(kept) * span // size, 1, len(kept))):
                yield batch + rows[:span, :1]

    def _descend(
        self, rows: Array, loss: Loss, returns: Array, rate: float, longest: float = math.inf
    ) -> None:
        """One step on the mean of the actor's `loss` and of half the critic's squared error."""
        features, towers = self.rollouts.features, (self._actor, self._critic)
        gradients = (
            self._actor.gradient(features, rows, loss),
            self._critic.gradient(features, rows, lambda values, piece: values - returns[piece, None]),
        )
        length = math.sqrt(sum(np.square(gradient).sum() for gradient in gradients))
        for tower, optimiser, gradient in zip(towers, self._optimisers, gradients, strict=True):
            optimiser.step(gradient / max(rows.size, length / longest), rate)
            tower.load()

    def actor(self) -> NetworkPolicy:
        """As it is shipped."""
        layers, gates = self.model.in_full(self.model.layers), self.model.in_full(self.model.gates)
        return NetworkPolicy(*input_scales(), layers, self.recipe.masked, gates=gates)

    def state(self) -> dict[str, Array]:
        """All that training has changed, as plain arrays."""
        actor, critic = self._optimisers
        return {"multiplier": np.array(self.multiplier)} | actor.state() | critic.state()

    def restore(self, arrays: dict[str, Array]) -> None:
        self.multiplier = float(arrays["multiplier"])
        for tower, optimiser in zip((self._actor, self._critic), self._optimisers, strict=True):
            optimiser.restore(arrays)
            tower.load()
