"""The hand-written arithmetic, against torch's."""

import numpy as np
import pytest
import torch

import safe_source_env as sse
from safe_source_agents.training.adam import Adam
from safe_source_agents.training.compiled_tower import CompiledTower
from safe_source_agents.training.inputs import Inputs
from safe_source_agents.training.losses import Moves, advantages_of, draw_moves, imitation_slopes, ppo_slopes
from safe_source_agents.training.model import Model
from safe_source_agents.training.symmetry import action_turns, unturned
from safe_source_agents.training.torch_tower import TorchTower

INPUTS = Inputs(sse.get_scenario("peaks"), central=True)
ENDS = {
    "actor": (INPUTS.actor_turns, INPUTS.actor_basis, action_turns()),
    "critic": (INPUTS.critic_turns, INPUTS.critic_basis, unturned(1)),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_model(role, widths, rng, memory=0):
    inputs, basis, outputs = ENDS[role]
    model = Model(inputs, widths, outputs, 1.0, rng, memory)
    model.parameters += rng.normal(0, 0.05, len(model.parameters))
    return model, basis


def features_of(plain):
    features = plain @ INPUTS.critic_basis.matrix().T
    return np.ascontiguousarray(np.pad(features, ((0, 0), (0, INPUTS.width - features.shape[1]))), np.float32)


def random_moves(rng, count):
    masks, actions = (rng.random((count, 9)) < 0.6).astype(np.int8), rng.integers(9, size=count)
    masks[np.arange(count), actions] = 1
    return Moves(masks, actions, rng.normal(-1.8, 0.3, count).astype(np.float32))


@pytest.mark.parametrize("role", ENDS)
@pytest.mark.parametrize(("widths", "count"), [([128, 128], 451), ([16], 1), ([44, 17, 90], 66), ([], 7)])
def test_the_compiled_tower_gives_torchs_outputs_and_gradient(role, widths, count, rng):
    model, basis = random_model(role, widths, rng)
    features = features_of(rng.normal(size=(500, INPUTS.critic_turns.sources.shape[1])))
    rows, targets = rng.permutation(500)[None, :count], rng.normal(size=(500, 1)).astype(np.float32)
    ours, theirs = CompiledTower(model, basis), TorchTower(model, basis, "cpu", (1, 500))
    for _ in range(2):  # the second finds the first's values in every buffer
        np.testing.assert_allclose(ours.outputs(features, rows), theirs.outputs(features, rows), atol=2e-5)
        gradient, expected = (
            tower.gradient(features, rows, lambda outputs, piece: outputs - targets[piece])
            for tower in (ours, theirs)
        )
        np.testing.assert_allclose(gradient, expected, atol=1e-5 * abs(expected).max())
        model.parameters -= 0.01 * np.sign(gradient)
        ours.load()
        theirs.load()


@pytest.mark.parametrize(("role", "memory"), [("actor", 0), ("actor", 24), ("critic", 0)])
def test_the_actor_turns_with_its_input_and_the_critic_does_not(role, memory, rng):
    model, basis = random_model(role, [64, 44], rng, memory)
    turns, tower = INPUTS.critic_turns, TorchTower(model, basis, "cpu", (3, 8))
    seen = rng.uniform(-1, 1, (3, turns.sources.shape[1]))
    features = features_of((turns.signs * seen[:, turns.sources]).reshape(24, -1))
    outputs = tower.outputs(features, np.arange(24).reshape(3, 8))[-8:]
    assert (np.diff(np.sort([0, *outputs[0]])) > 1e-4).all()
    np.testing.assert_allclose(outputs, outputs[0][ENDS[role][2].sources], atol=2e-5)


def test_a_stretch_of_steps_is_learned_from_with_the_memory_that_it_was_played_with(rng):
    model, basis = random_model("actor", [16], rng, memory=16)
    features = features_of(rng.normal(size=(12, INPUTS.critic_turns.sources.shape[1])))
    tower, rows = TorchTower(model, basis, "cpu", (6, 2)), np.arange(12).reshape(6, 2)
    played, replayed = np.concatenate([tower.outputs(features, step[None]) for step in rows]), []
    gradient = tower.gradient(features, rows[2:5, 1:], lambda outputs, _: replayed.append(outputs) or outputs)
    np.testing.assert_allclose(replayed[0], played[[5, 7, 9]], atol=1e-5)
    assert all(gradient[layer.weights].any() for layer in model.gates)


def test_the_losses_have_torchs_slopes(rng):
    moves, rows = random_moves(rng, 300), rng.permutation(300)[:200]
    logits, advantages = (rng.normal(size=shape).astype(np.float32) for shape in ((200, 9), 300))
    leaf = torch.tensor(logits, requires_grad=True)
    choice = torch.distributions.Categorical(
        logits=leaf.masked_fill(torch.tensor(moves.masks[rows] == 0), -1e8)
    )
    logs, gains = choice.log_prob(torch.tensor(moves.actions[rows])), torch.tensor(advantages[rows] - 0.1) / 2
    ratios = (logs - torch.tensor(moves.log_chances[rows])).exp()
    ppo = -torch.min(gains * ratios, gains * ratios.clamp(0.8, 1.2)) - 0.3 * choice.entropy()
    for slopes, loss in (
        (ppo_slopes(logits, rows, moves, advantages, 0.1, 2.0, 0.3), ppo),
        (imitation_slopes(logits, rows, moves), -logs),
    ):
        np.testing.assert_allclose(
            slopes, torch.autograd.grad(loss.sum(), leaf, retain_graph=True)[0], atol=1e-5
        )


def test_moves_are_drawn_by_their_masked_probabilities(rng):
    moves, chances = random_moves(rng, 1001), np.array([0, 0.1, 0, 0.2, 0.3, 0, 0, 0.4, 0])
    moves.masks[:] = chances > 0
    logits = np.tile(np.log(np.where(chances, chances, 9), dtype=np.float32) + 5, (1000, 1))
    draw_moves(logits, 1, np.linspace(0, 1, 1000), *moves)
    np.testing.assert_allclose(np.bincount(moves.actions[1:], minlength=9), 1000 * chances, atol=1)
    np.testing.assert_allclose(np.exp(moves.log_chances[1:]), chances[moves.actions[1:]], rtol=1e-5)


def test_advantages_are_discounted_sums_of_each_agents_surprises(rng):
    rewards, values = rng.normal(size=(2, 5, 3)).astype(np.float32)
    surprises = rewards + 0.9 * np.vstack([values[1:], np.zeros(3)]) - values
    expected = [0.45 ** np.arange(5 - step) @ surprises[step:] for step in range(5)]
    advantages = advantages_of(rewards.ravel(), values.ravel(), 3, 0.9, 0.5)
    np.testing.assert_allclose(advantages.reshape(5, 3), expected, atol=1e-5)


def test_adam_steps_as_torchs_does(rng):
    model, _ = random_model("actor", [16], rng)
    leaf = torch.tensor(model.parameters)
    ours, theirs = Adam("actor", model), torch.optim.Adam([leaf], 0.01, eps=1e-6)
    for gradient in rng.normal(0, 1e-4, (5, len(leaf))).astype(np.float32):
        leaf.grad = torch.tensor(gradient)
        theirs.step()
        ours.step(gradient, 0.01)
    np.testing.assert_allclose(model.parameters, leaf, atol=1e-6)
