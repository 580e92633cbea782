"""PPO with continuous actions. It ignores masks, so it trains and plays behind the shield."""

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import safe_source_env as sse
from safe_source_agents import make_vec_env

AGENT_STEPS = 5_500_000


def train() -> None:
    venv = VecNormalize(
        make_vec_env("peaks", 128, moves="glide", shield=True, reward="marginal", max_cycles=256)
    )
    model = PPO(
        "MlpPolicy",
        venv,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        learning_rate=lambda left: 2e-3 * left,
        gamma=0.98,
        gae_lambda=0.9,
        seed=0,
    )
    model.learn(AGENT_STEPS).save("gliding_ppo.zip")
    venv.save("gliding_ppo_vecnormalize.pkl")


if __name__ == "__main__":
    train()
    episodes = sse.evaluate("gliding_ppo.zip(deterministic=false)", "peaks", shield=True).episodes
    print(episodes[["normalized_regret", "violations", "interventions"]].mean())
