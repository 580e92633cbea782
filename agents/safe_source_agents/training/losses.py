"""Drawing moves, advantages, and the slopes of the losses in the towers' outputs."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import WALK_ACTIONS, Array, Entry, inline

CLIP = 0.2  # PPO stops rewarding a move once its probability has changed by this share


class Moves(NamedTuple):
    """A row an agent-step."""

    masks: Array
    actions: Array  # the learner's, or in imitation the teacher's
    log_chances: Array  # of the learner's, when it was drawn


@inline
def _softmax(logits: Array, row: int, masks: Array, step: int, chances: Array) -> float:
    """Fill in the allowed moves' probabilities. Returns what a logit exceeds its logarithm by."""
    top, total = np.float32(-np.inf), np.float32(0)
    for action in range(WALK_ACTIONS):
        top = max(top, logits[row, action] if masks[step, action] else top)
    for action in range(WALK_ACTIONS):
        # The floor keeps subnormal numbers, which are slow, out of the gradient.
        chances[action] = (
            math.exp(max(logits[row, action] - top, np.float32(-30))) if masks[step, action] else 0
        )
        total += chances[action]
    for action in range(WALK_ACTIONS):
        chances[action] /= total
    return float(top + math.log(total))


@Entry
def draw_moves(logits: Array, first: int, uniforms: Array, masks: Array, actions: Array, logs: Array) -> None:
    """Into the rows of `Moves` from `first` on."""
    chances = np.empty(WALK_ACTIONS, np.float32)
    for row in range(len(logits)):
        step, left = first + row, uniforms[row]
        excess = _softmax(logits, row, masks, step, chances)
        for action in range(WALK_ACTIONS):
            if masks[step, action] and left >= 0:
                actions[step], left = action, left - chances[action]
        logs[step] = logits[row, actions[step]] - excess


@Entry
def ppo_slopes(
    logits: Array, rows: Array, moves: Moves, advantages: Array, mean: float, spread: float, bonus: float
) -> Array:
    """Of PPO's clipped loss, less `bonus` times the entropy. Advantages are normalised first."""
    slopes, chances = np.empty_like(logits), np.empty(WALK_ACTIONS, np.float32)
    # Fetched in a loop of their own, so that the cache misses overlap.
    masks, taken, logs, gains = (
        moves.masks[rows],
        moves.actions[rows],
        moves.log_chances[rows],
        advantages[rows],
    )
    for row in range(len(rows)):
        excess, advantage = _softmax(logits, row, masks, row, chances), (gains[row] - mean) / spread
        ratio = math.exp(np.float32(min(logits[row, taken[row]] - excess - logs[row], 20)))
        clipped = ratio > 1 + CLIP if advantage > 0 else ratio < 1 - CLIP
        pull, mean_logit = 0.0 if clipped else advantage * ratio, 0.0
        for action in range(WALK_ACTIONS):
            mean_logit += chances[action] * logits[row, action]
        for action in range(WALK_ACTIONS):
            slopes[row, action] = chances[action] * (pull + bonus * (logits[row, action] - mean_logit))
        slopes[row, taken[row]] -= pull
    return slopes


@Entry
def imitation_slopes(logits: Array, rows: Array, moves: Moves) -> Array:
    """Of the negative log-likelihood of the teacher's moves."""
    slopes = np.empty_like(logits)
    for row, step in enumerate(rows):
        _softmax(logits, row, moves.masks, step, slopes[row])
        slopes[row, moves.actions[step]] -= 1
    return slopes


@Entry
def advantages_of(rewards: Array, values: Array, agents: int, discount: float, gae_lambda: float) -> Array:
    """Generalised advantages. Regret stops at the horizon and agents see the time, so nothing follows it."""
    advantages = rewards - values
    for row in range(len(rewards) - agents - 1, -1, -1):
        advantages[row] += discount * (values[row + agents] + gae_lambda * advantages[row + agents])
    return advantages
