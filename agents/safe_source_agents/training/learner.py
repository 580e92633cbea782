"""One round of training at a time: imitation, PPO, and the multiplier that prices violations."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from safe_source_env import Scenario
from safe_source_env.kernels import STAY
from safe_source_env.policies.protocol import prepare
from safe_source_env.support.arrays import Array
from safe_source_env.support.memory import require_memory
from safe_source_env.task.seeds import training_seeds

from .. import layout, make_vec_env
from ..network import NetworkPolicy
from ..recipe import Recipe
from .lessons import Lessons, Teacher
from .model import SymmetricPolicy

_BYTES_A_STEP = 4 * (layout.SIZE + 32)  # an observation, its mask and its scores in the buffer


class ThinnedBuffer(MaskableRolloutBuffer):
    """Agents rest on a source for most of an episode, and such steps teach little, so most are left out."""

    def __init__(self, *args: Any, resting_share: float, **options: Any) -> None:
        super().__init__(*args, **options)
        self._resting_share, self._rng = resting_share, np.random.default_rng(0)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples, None, None]:  # type: ignore[override]
        if not self.generator_ready:
            for name in (
                "observations",
                "actions",
                "values",
                "log_probs",
                "advantages",
                "returns",
                "action_masks",
            ):
                setattr(self, name, getattr(self, name).reshape(self.buffer_size * self.n_envs, -1))
            self.generator_ready = True
        # The choice rests on the move before, so it does not bias what is learned about this one.
        rested = np.append(np.zeros(self.n_envs, bool), self.actions[: -self.n_envs] == STAY)
        rested[:2] = False  # advantages are normalised, which takes two
        kept = np.flatnonzero(~rested | (self._rng.random(len(rested)) < self._resting_share))
        batches = max(len(kept) // (batch_size or len(kept)), 1)
        yield from map(self._get_samples, np.array_split(self._rng.permutation(kept), batches))


class Learner(MaskablePPO):
    """A round depends only on the seed, its number and `state()`, so a resumed run equals an unbroken one."""

    policy: SymmetricPolicy
    rollout_buffer: ThinnedBuffer

    def __init__(self, recipe: Recipe, scenario_id: str | None, scenario: Scenario, seed: int) -> None:
        teams = max(recipe.agents // scenario.num_agents, 1)
        self.steps_a_round = teams * scenario.num_agents * scenario.max_cycles
        if self.steps_a_round < 2:
            raise ValueError("a round must hold at least 2 agent-steps; raise agents or max_cycles")
        require_memory(
            2 * _BYTES_A_STEP * self.steps_a_round,
            f"the {self.steps_a_round:,} agent-steps of a round (agents times max_cycles)",
        )
        venv = make_vec_env(scenario, teams, threads=1)
        self.recipe, self.lessons = recipe, Lessons(venv, recipe.discount, recipe.masked)
        self._teacher = None
        if recipe.teacher:
            self._teacher = Teacher(prepare(recipe.teacher, scenario_id, scenario.num_agents), venv.batch)
        if recipe.cost_limit:
            self.lessons.multiplier = recipe.first_multiplier
        # Stable-Baselines3 seeds NumPy's global generator, which takes 32 bits.
        first_seed, *self._seeds = (word % 2**32 for word in training_seeds(seed, recipe.rounds + 1))
        super().__init__(
            SymmetricPolicy,
            self.lessons,
            n_steps=scenario.max_cycles,
            batch_size=recipe.batch_size,
            n_epochs=recipe.epochs,
            gamma=recipe.discount,
            gae_lambda=recipe.gae_lambda,
            ent_coef=recipe.entropy_bonus,
            rollout_buffer_class=ThinnedBuffer,
            rollout_buffer_kwargs={"resting_share": recipe.resting_share},
            policy_kwargs={"net_arch": list(recipe.widths)},
            seed=first_seed,
            device="cpu",
        )
        self.set_logger(Logger(None, []))

    def play_round(self, index: int) -> dict[str, Any]:
        """Play an episode in every team and learn from them. Returns the round's phase and scores."""
        recipe, lessons = self.recipe, self.lessons
        imitating = index < recipe.imitation_rounds
        lessons.teacher, lessons.leads = self._teacher if imitating else None, index < recipe.watching_rounds
        if imitating:
            rate = recipe.imitation_learning_rate * (1 - index / recipe.imitation_rounds)
        else:
            rate = recipe.learning_rate * (recipe.rounds - index) / recipe.ppo_rounds
        self.lr_schedule = lambda _: rate
        # A new critic learns fastest from whole returns.
        self.rollout_buffer.gae_lambda = 1.0 if imitating else recipe.gae_lambda
        self.set_random_seed(self._seeds[index])
        self.rollout_buffer.seed(self._seeds[index])
        self.learn(self.steps_a_round, use_masking=recipe.masked)

        scores = lessons.scores() | {"multiplier": lessons.multiplier}
        if recipe.cost_limit and not lessons.leads:
            excess = min(scores["cost"] / recipe.cost_limit - 1, 1)
            lessons.multiplier *= math.exp(recipe.multiplier_rate * excess)
        return {"phase": "watching" if lessons.leads else "coached" if imitating else "ppo", **scores}

    def train(self) -> None:
        if self.lessons.teacher:
            self._imitate()
        else:
            super().train()

    def _imitate(self) -> None:
        """Make the teacher's moves likely. The critic learns too, so PPO starts with a good one."""
        policy, buffer = self.policy, self.rollout_buffer
        policy.set_training_mode(True)
        self._update_learning_rate(policy.optimizer)
        buffer.actions = np.array(self.lessons.advice)
        for _ in range(self.n_epochs):
            for steps in buffer.get(self.recipe.imitation_batch_size):
                values, log_likelihoods, _ = policy.evaluate_actions(
                    steps.observations, steps.actions.flatten(), steps.action_masks
                )
                loss = torch.nn.functional.mse_loss(values.flatten(), steps.returns) - log_likelihoods.mean()
                policy.optimizer.zero_grad()
                torch.autograd.backward(loss)
                policy.optimizer.step()

    def actor(self) -> NetworkPolicy:
        return self.policy.in_numpy(self.recipe.masked)

    def state(self) -> dict[str, Array]:
        """All that training has changed, as plain arrays."""
        arrays = {"multiplier": np.array(self.lessons.multiplier)}
        for name, parameter in self.policy.named_parameters():
            arrays[name] = parameter.detach().numpy()
            for moment, values in self.policy.optimizer.state[parameter].items():
                arrays[f"{name}/{moment}"] = values.numpy()
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        self.lessons.multiplier = float(arrays["multiplier"])
        for name, parameter in self.policy.named_parameters():
            parameter.data.copy_(torch.tensor(arrays[name]))
            self.policy.optimizer.state[parameter] = {
                key.removeprefix(f"{name}/"): torch.tensor(values)
                for key, values in arrays.items()
                if key.startswith(f"{name}/")
            }
