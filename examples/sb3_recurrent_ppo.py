"""RecurrentPPO from sb3-contrib. It ignores masks, so it trains and plays behind the shield."""

from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize

import safe_source_env as sse
from safe_source_agents import make_vec_env

AGENT_STEPS = 1_500_000


def train() -> None:
    venv = VecNormalize(make_vec_env("peaks", 64, shield=True, reward="marginal", max_cycles=256))
    model = RecurrentPPO(
        "MlpLstmPolicy",
        venv,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        learning_rate=lambda left: 2e-3 * left,
        gamma=0.98,
        gae_lambda=0.9,
        ent_coef=0.01,
        policy_kwargs={"lstm_hidden_size": 64, "net_arch": [64]},
        seed=0,
    )
    model.learn(AGENT_STEPS).save("recurrent_ppo.zip")
    venv.save("recurrent_ppo_vecnormalize.pkl")


if __name__ == "__main__":
    train()
    episodes = sse.evaluate("recurrent_ppo.zip(deterministic=false)", "peaks", shield=True).episodes
    print(episodes[["normalized_regret", "violations", "interventions"]].mean())
