"""Tianshou's DQN on the PettingZoo AEC environment. It follows masks only if they are in the observation."""

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import safe_source_env as sse

TEAMS, AGENT_STEPS = 32, 150_000


def make_env():
    return PettingZooEnv(sse.env("peaks", mask_in_observation=True, reward="marginal", max_cycles=100))


def network():
    return Net(state_shape=154, action_shape=9, hidden_sizes=[128, 128])


def train() -> None:
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002 (Tianshou explores with the global generator)
    env, envs = make_env(), DummyVectorEnv([make_env] * TEAMS)
    envs.seed(0)
    policy = DiscreteQLearningPolicy(model=network(), action_space=env.action_space, eps_training=0.2)
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=5e-4),
        gamma=0.98,
        # Tianshou counts turns, so only whole cycles lead from an agent's move to its own next observation.
        n_step_return_horizon=2 * len(env.agents),
        target_update_freq=150,
    )
    team = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * len(env.agents), env=env)
    collector = Collector(team, envs, VectorReplayBuffer(200_000, TEAMS), exploration_noise=True)
    team.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=AGENT_STEPS,
            collection_step_num_env_steps=30 * TEAMS,
            update_step_num_gradient_steps_per_sample=0.01,
            batch_size=384,
        )
    )
    torch.save(policy.model.state_dict(), "tianshou_dqn.pt")
    print("violations in training:", collector.buffer.info.cost.sum())


class Trained:
    needs = {"observation": "local", "moves": "walk"}

    def __init__(self):
        self.net = network()
        self.net.load_state_dict(torch.load("tianshou_dqn.pt"))

    @torch.no_grad()
    def __call__(self, observations, masks):
        values, _ = self.net(observations)
        return np.where(masks, values, -np.inf).argmax(axis=1)


if __name__ == "__main__":
    train()
    episodes = sse.evaluate(Trained, "peaks").episodes
    print(episodes[["normalized_regret", "violations", "interventions"]].mean())
