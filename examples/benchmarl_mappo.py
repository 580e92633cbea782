"""BenchMARL's MAPPO on a batch of teams. It follows the masks, and its critic reads `states()`."""

import numpy as np
import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

import safe_source_env as sse

TEAMS, STEPS, ROLLOUT = 256, 6_144, 32
AGENTS = 3
OBSERVATION, MASK = Unbounded((AGENTS, 154)), Categorical(2, (AGENTS, 9), dtype=torch.bool)
STATE, ACTION = Unbounded(sse.parallel_env("peaks").state_space.shape), Categorical(9, (AGENTS,))


def group(**specs):
    return Composite(agent=Composite(specs, shape=(AGENTS,)))


class Teams(EnvBase):
    """`batch_env` in TorchRL's terms, with the keys that its PettingZoo wrapper gives."""

    def __init__(self, num_envs, seed, settings):
        super().__init__(batch_size=[num_envs])
        self.batch = sse.batch_env("peaks", num_envs, **settings)
        self.group_map = {"agent": [f"agent_{index}" for index in range(AGENTS)]}
        seen = group(observation=OBSERVATION, action_mask=MASK).set("state", STATE)
        self.observation_spec = seen.expand(num_envs)
        self.action_spec = group(action=ACTION).expand(num_envs)
        self.reward_spec = group(reward=Unbounded((AGENTS, 1))).expand(num_envs)
        self._set_seed(seed)

    def observed(self, observations, info):
        masks = info["action_mask"] > 0
        agents = TensorDict(observation=observations, action_mask=masks, batch_size=masks.shape[:2])
        return TensorDict(agent=agents, state=self.batch.states(), batch_size=self.batch_size)

    def _set_seed(self, seed):
        self.batch.reset(seed=seed)

    def _reset(self, tensordict):
        return self.observed(*self.batch.reset())

    def _step(self, tensordict):
        observations, rewards, _, ended, info = self.batch.step(tensordict["agent", "action"])
        outcome = self.observed(observations, info)
        outcome["agent", "reward"] = torch.tensor(rewards[..., None], dtype=torch.float32)
        # The agents observe the time, so the horizon is a true end and no time-out.
        outcome["done"] = outcome["terminated"] = torch.tensor(ended[:, :1])
        return outcome


class Peaks(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        return lambda: Teams(num_envs, seed, self.config)

    def supports_discrete_actions(self):
        return True

    def observation_spec(self, env):
        return group(observation=OBSERVATION)

    def action_mask_spec(self, env):
        return group(action_mask=MASK)

    def state_spec(self, env):
        return Composite(state=STATE)

    def action_spec(self, env):
        return group(action=ACTION)

    def info_spec(self, env):
        return None


def train() -> None:
    config = ExperimentConfig.get_from_yaml()
    config.loggers, config.create_json, config.evaluation = [], False, False  # the default logs to wandb
    config.max_n_frames, config.lr, config.gamma = TEAMS * STEPS, 1e-3, 0.98
    config.on_policy_n_envs_per_worker, config.on_policy_collected_frames_per_batch = TEAMS, TEAMS * ROLLOUT
    config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = 2, 1024
    mappo, network = MappoConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    mappo.share_param_critic = False  # each agent has a reward of its own, and so a value
    mappo.entropy_coef, network.num_cells = 0.01, [64, 64]
    task = Peaks("peaks", {"reward": "marginal", "max_cycles": 256})
    experiment = Experiment(task, mappo, network, seed=0, config=config)
    experiment.run()
    torch.save(experiment.policy, "benchmarl_mappo.pt")


class Trained:
    needs = {"observation": "local", "moves": "walk"}

    def __init__(self):
        self.actor = torch.load("benchmarl_mappo.pt", weights_only=False)  # a pickle: load only your own

    def reset(self, rng):
        self.rng = rng

    @torch.no_grad()
    def __call__(self, observations, masks):
        rows = TensorDict(observation=observations, action_mask=masks > 0, batch_size=len(masks))
        teams = TensorDict(agent=rows.reshape(-1, AGENTS), batch_size=len(masks) // AGENTS)
        logits = self.actor(teams)["agent", "logits"].reshape(masks.shape).numpy()
        draws = logits + self.rng.gumbel(size=masks.shape)  # the highest is a draw from the softmax
        return np.where(masks, draws, -np.inf).argmax(axis=1)


if __name__ == "__main__":
    train()
    episodes = sse.evaluate(Trained, "peaks").episodes
    print(episodes[["normalized_regret", "violations", "interventions"]].mean())
