"""Agent-steps a second of our learner and of Stable-Baselines3's MaskablePPO, on one thread.

python benchmarks/training_speed.py

Run it on an idle machine. Both follow the recipe masked-ppo, with its teams, widths, batch size and epochs.
Their rounds alternate. MaskablePPO runs with a long buffer and a short one, and ratios are to the faster.
"""

import collections
import time
from collections.abc import Callable

import torch
from sb3_contrib import MaskablePPO

import safe_source_env as sse
from safe_source_agents import make_vec_env, trained
from safe_source_agents.recipe import load_recipe
from safe_source_agents.training.learner import Learner

ROUNDS = 3
RECIPE = load_recipe("masked-ppo")
SCENARIO = sse.get_scenario(RECIPE.scenario, reward=RECIPE.reward)
TEAMS = RECIPE.agents // SCENARIO.num_agents
STEPS = RECIPE.agents * SCENARIO.max_cycles


def rival(steps_between_updates: int) -> Callable[[int], object]:
    """With our native VecEnv, plain towers, the fused optimiser, and torch's checks of arguments off."""
    torch.distributions.Distribution.set_default_validate_args(False)
    model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(SCENARIO, TEAMS, threads=1),
        n_steps=steps_between_updates,
        batch_size=RECIPE.batch_size,
        n_epochs=RECIPE.epochs,
        ent_coef=RECIPE.entropy_bonus,
        policy_kwargs={
            "net_arch": list(RECIPE.widths),
            "activation_fn": torch.nn.ReLU,
            "optimizer_kwargs": {"fused": True},
        },
        seed=0,
        device="cpu",
    )
    return lambda index: model.learn(STEPS, reset_num_timesteps=False)


def ours(resting_share: float, from_trained: bool = False) -> Callable[[int], object]:
    """A new network seldom rests, so skipping gains most once it is trained."""
    learner = Learner(load_recipe("masked-ppo", resting_share=resting_share), None, SCENARIO, seed=0)
    if from_trained:
        for layer, (weights, biases) in zip(learner.model.layers, trained.masked_ppo.layers, strict=True):
            learner.model.parameters[layer.places] = weights * layer.signs
            learner.model.parameters[layer.bias_places] = biases
        learner.restore(learner.state())
    return learner.play_round


def main() -> None:
    torch.set_num_threads(1)
    rivals = {f"MaskablePPO, n_steps={steps}": rival(steps) for steps in (SCENARIO.max_cycles, 32)}
    learners = {
        "ours, learning from every step": ours(1.0),
        "ours, skipping resting steps, new network": ours(RECIPE.resting_share),
        "ours, skipping resting steps, trained network": ours(RECIPE.resting_share, from_trained=True),
    }
    for play in learners.values():
        play(0)  # compiles
    seconds = collections.defaultdict(list)
    for index in range(1, ROUNDS + 1):
        for name, play in (rivals | learners).items():
            began = time.process_time()
            play(index)
            seconds[name].append(time.process_time() - began)
    speeds = {name: STEPS / min(times) for name, times in seconds.items()}
    best = max(speeds[name] for name in rivals)
    print(f"The fastest of {ROUNDS} rounds of {STEPS:,} agent-steps, in CPU time")
    for name, speed in speeds.items():
        print(f"{name}: {speed:,.0f} agent-steps a second, a ratio of {speed / best:.2f}")


if __name__ == "__main__":
    main()
