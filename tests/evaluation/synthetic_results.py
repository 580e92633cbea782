"""Made-up episodes, shaped like `evaluate`'s, for testing storage, statistics and reports."""

import numpy as np
import pandas as pd

from safe_source_env.evaluation.manifest import Manifest, Task

PEAKS = Task("peaks", "", 0.05, {"num_agents": 3, "b": (2, 19)})
STEPS = np.arange(20, 801, 20)


def sweep(policies=("safesearch",), tasks=(PEAKS,), episodes=12, **changes):
    return Manifest(policies, tasks, episodes, **{"seed": 0, "package_version": "1.2.3"} | changes)


def chunk(episodes, regret=1000.0, violating=0, stranded=0):
    """The arguments of `append` after the task. The first `violating` episodes have three violations.

    Likewise the first `stranded` have two stranded steps.
    """
    episodes = np.asarray(episodes)
    regrets = regret * (1 + (episodes * 37 % 11) / 7)
    scores = pd.DataFrame(
        {
            "seed": 2**53 - 1 - episodes,
            "regret": regrets,
            "normalized_regret": regrets / 240_000,
            "violations": 3 * (episodes < violating),
            "interventions": 0,
            "stranded": 2 * (episodes < stranded),
            "sources_found": 2 + episodes % 2,
            "sources": 3,
            "sources_certified": 3,
            "best_value": 300.0,
            "steps": 800,
        }
    )
    return episodes, scores, np.outer(regrets, np.sqrt(STEPS / 800)), STEPS
