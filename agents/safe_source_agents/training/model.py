"""The actor and the critic, as a Stable-Baselines3 policy."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from safe_source_env.support.arrays import Array

from .. import layout
from ..network import NetworkPolicy, squash
from .symmetry import Turns, action_turns, hidden_turns, observation_turns, shared_weights, unturned


def input_scales() -> tuple[Array, Array]:
    """The knees and gains of `squash`. Valleys decide an episode, and there slopes and margins are small."""
    knees = np.full(layout.SIZE, 100, np.float32)  # next to straight
    knees[layout.RISE], knees[layout.UNCERTAINTY], knees[layout.MASS] = 0.5, 0.2, 0.3
    knees[[layout.THRESHOLD, layout.MARGIN]] = 0.3
    knees[layout.TIME], knees[layout.WAYS[:, layout.DISTANCE]] = 0.5, 0.3
    gains = 3 * (1 + knees)  # the few single numbers must not drown among the many of the squares
    gains[[layout.RISE, layout.UNCERTAINTY, layout.UNSEEN, layout.MASS]] /= 3
    gains[layout.SAFETY] /= 6
    gains[[layout.SIGN, layout.ROW, layout.COL]] /= 6
    return knees, gains


class SymmetricLinear(nn.Module):
    """A linear layer that commutes with the symmetries. It starts at `gain` times the usual size."""

    def __init__(self, inputs: Turns, outputs: Turns, gain: float) -> None:
        super().__init__()
        places, signs = shared_weights(inputs, outputs)
        bias_places, _ = shared_weights(unturned(1), outputs)
        self._places, self._bias_places = torch.from_numpy(places.ravel()), torch.from_numpy(bias_places[0])
        self._signs = torch.from_numpy(signs).float()
        self.weights = nn.Parameter(torch.randn(places.max() + 1) * gain / len(places) ** 0.5)
        self.biases = nn.Parameter(torch.zeros(bias_places.max() + 1))
        self._frozen: tuple[Tensor, Tensor] | None = None

    def in_full(self) -> tuple[Tensor, Tensor]:
        """The plain matrix, shaped (inputs, outputs), and its biases."""
        weights = self.weights.index_select(0, self._places).view_as(self._signs) * self._signs
        return weights, self.biases.index_select(0, self._bias_places)

    def train(self, mode: bool = True) -> Self:
        """Outside training the weights stand still, so they are spelled out once."""
        with torch.no_grad():
            self._frozen = None if mode else self.in_full()
        return super().train(mode)

    def forward(self, inputs: Tensor) -> Tensor:
        weights, biases = self._frozen or self.in_full()
        return torch.addmm(biases, inputs, weights)


def _tower(widths: Sequence[int], outputs: Turns, last_gain: float) -> nn.Sequential:
    turns = [observation_turns(), *map(hidden_turns, widths)]
    tower = nn.Sequential()
    for before, after in itertools.pairwise(turns):
        tower.append(SymmetricLinear(before, after, 1.0)).append(nn.ReLU(inplace=True))
    return tower.append(SymmetricLinear(turns[-1], outputs, last_gain))


class _Squashed(BaseFeaturesExtractor):
    def __init__(self, observation_space: Any) -> None:
        super().__init__(observation_space, layout.SIZE)
        self._scales = tuple(map(torch.from_numpy, input_scales()))

    def forward(self, observations: Tensor) -> Tensor:
        features: Tensor = squash(observations, *self._scales)
        return features


class SymmetricPolicy(MaskableActorCriticPolicy):
    """Two separate towers with the hidden widths of `net_arch`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options["features_extractor_class"] = _Squashed
        super().__init__(*args, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        assert isinstance(self.net_arch, list)
        widths, self.net_arch = self.net_arch, []  # the heads hold every layer
        self._build_mlp_extractor()
        self.action_net = _tower(widths, action_turns(), 0.01)
        self.value_net = _tower(widths, unturned(1), 0.1)  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-6, fused=True)

    def in_numpy(self, masked: bool) -> NetworkPolicy:
        """The actor, as it is shipped."""
        layers = [
            layer.in_full() for layer in self.action_net.modules() if isinstance(layer, SymmetricLinear)
        ]
        arrays = [(weights.detach().numpy(), biases.detach().numpy()) for weights, biases in layers]
        return NetworkPolicy(*input_scales(), arrays, masked)
