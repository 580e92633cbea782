"""skrl's MAPPO on a batch of teams. It ignores masks, so it trains and plays behind the shield."""

import numpy as np
import torch
from skrl.envs.wrappers.torch import MultiAgentEnvWrapper
from skrl.memories.torch import RandomMemory
from skrl.models.torch import CategoricalMixin, DeterministicMixin, Model
from skrl.multi_agents.torch.mappo import MAPPO
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed
from torch import nn

import safe_source_env as sse

TEAMS, STEPS, ROLLOUT = 128, 12_800, 32


class Teams(MultiAgentEnvWrapper):
    """`batch_env` in skrl's terms: a dict of tensors, by agent."""

    possible_agents = agents = ("agent_0", "agent_1", "agent_2")
    observation_spaces = property(lambda self: dict.fromkeys(self.agents, self._env.single_observation_space))
    action_spaces = property(lambda self: dict.fromkeys(self.agents, self._env.single_action_space))

    def by_agent(self, array, dtype=None):
        tensor = torch.as_tensor(np.atleast_3d(array), dtype=dtype, device=self.device)
        return dict(zip(self.agents, tensor.unbind(1), strict=True))

    def reset(self):
        return self.by_agent(self._env.reset(seed=0)[0]), {}

    def step(self, actions):
        observations, rewards, _, ended, _ = self._env.step(torch.cat([*actions.values()], 1).cpu())
        # The agents observe the time, so the horizon is a true end and no time-out.
        flags = self.by_agent(ended), self.by_agent(np.zeros_like(ended))
        return self.by_agent(observations), self.by_agent(rewards, torch.float32), *flags, {}

    def state(self):
        return dict.fromkeys(self.agents, torch.as_tensor(self._env.states(), device=self.device))

    render = close = lambda self: None


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


class Actor(CategoricalMixin, Model):
    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        CategoricalMixin.__init__(self)
        self.net = network(self.num_observations, self.num_actions)

    def compute(self, inputs, role):
        return self.net(inputs["observations"]), {}


class Critic(DeterministicMixin, Model):
    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.net = network(self.num_observations + self.num_states, 1)

    def compute(self, inputs, role):
        return self.net(torch.cat([inputs["observations"], inputs["states"]], 1)), {}


def train() -> None:
    set_seed(0)
    batch = sse.batch_env("peaks", TEAMS, shield=True, reward="marginal", max_cycles=256)
    env = Teams(batch)
    spaces = {
        "observation_space": batch.single_observation_space,
        "state_space": batch.state_space,
        "action_space": batch.single_action_space,
    }
    shared = {"policy": Actor(**spaces), "value": Critic(**spaces)}
    unused = (
        "learning_rate_scheduler_kwargs",
        "observation_preprocessor_kwargs",
        "state_preprocessor_kwargs",
    )
    learner = MAPPO(
        possible_agents=env.agents,
        models=dict.fromkeys(env.agents, shared),
        memories={agent: RandomMemory(memory_size=ROLLOUT, num_envs=TEAMS) for agent in env.agents},
        observation_spaces=env.observation_spaces,
        state_spaces=env.state_spaces,
        action_spaces=env.action_spaces,
        cfg={
            **{name: {agent: {} for agent in env.agents} for name in unused},  # it refuses its own default
            "rollouts": ROLLOUT,
            "learning_epochs": 2,
            "mini_batches": 4,
            "discount_factor": 0.98,
            "gae_lambda": 0.9,
            "entropy_loss_scale": 0.01,
            "value_loss_scale": 0.5,
            "value_preprocessor": RunningStandardScaler,
            "value_preprocessor_kwargs": {"size": 1},
            "experiment": {"write_interval": 0, "checkpoint_interval": 0, "wandb": False},
        },
    )
    SequentialTrainer(env=env, agents=learner, cfg={"timesteps": STEPS, "headless": True}).train()
    torch.save(shared["policy"].net.state_dict(), "skrl_mappo.pt")


class Trained:
    needs = {"observation": "local", "moves": "walk"}

    def __init__(self):
        self.net = network(154, 9)
        self.net.load_state_dict(torch.load("skrl_mappo.pt", map_location="cpu"))

    def reset(self, rng):
        self.rng = rng

    @torch.no_grad()
    def __call__(self, observations, masks):
        logits = self.net(torch.as_tensor(observations)).numpy()
        return (logits + self.rng.gumbel(size=logits.shape)).argmax(axis=1)  # a draw from the softmax


if __name__ == "__main__":
    train()
    episodes = sse.evaluate(Trained, "peaks", shield=True).episodes
    print(episodes[["normalized_regret", "violations", "interventions"]].mean())
