"""Find the scout's constants with a small evolution strategy, on tuning levels of `peaks`.

python benchmarks/tune_scout.py
"""

import numpy as np

import safe_source_env as sse
from safe_source_agents.scout import Scout

GENERATIONS, PAIRS, PARENTS, EPISODES = 20, 10, 5, 128
# A first guess at each constant, and how far to look round it.
GUESSES = {
    "target_height": (0.8, 0.05),
    "target_decline": (0.8, 0.2),
    "cell_time_share": (0.004, 0.0007),
    "return_slope_pull": (1.0, 0.5),
    "return_novelty_pull": (0.15, 0.12),
    "return_min_progress": (0.15, 0.15),
    "peak_push": (0.15, 0.03),
    "teammate_push": (0.2, 0.05),
    "push_radius": (13.0, 1.5),
    "unseen_pull": (0.05, 0.025),
    "novelty_pull": (0.2, 0.06),
    "min_progress": (-0.3, 0.2),
    "height_offset": (0.1, 0.02),
    "half_novel_uncertainty": (0.1, 0.02),
}


def regret(scout: Scout, episodes: int, seed: int) -> float:
    results = sse.evaluate(scout, "peaks", episodes, seed, split="tune")
    return float(results.episodes["normalized_regret"].mean())


def main() -> None:
    rng = np.random.default_rng(0)
    centre, spread = np.transpose([GUESSES[name] for name in Scout._fields])
    for generation in range(GENERATIONS):
        nudges = rng.normal(size=(PAIRS, len(centre))) * spread * 0.95**generation
        candidates = centre + np.concatenate([nudges, -nudges])
        regrets = np.array([regret(Scout(*each), EPISODES, seed=generation + 1) for each in candidates])
        centre = candidates[regrets.argsort()[:PARENTS]].mean(axis=0)
        print(f"generation {generation + 1}: mean normalised regret {regrets.mean():.3f}", flush=True)
    scout = Scout(*(float(f"{value:.3g}") for value in centre))
    print(f"{scout}\non fresh tuning levels: {regret(scout, 512, seed=0):.3f}")


if __name__ == "__main__":
    main()
