"""What a later release might add: a score, a setting, and a setting whose default follows from another.

A worker imports this as it unpickles the scenario, and so gains the score too.
"""

import dataclasses

import safe_source_env as sse
from safe_source_env.evaluation.scores import SCORES, Score

SCORES["doubled_steps"] = Score(int, lambda episode: 2 * episode.steps)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Scenario(sse.Scenario):
    wind: float = 0.0
    gusts: int | None = None

    def __post_init__(self):
        super().__post_init__()
        if self.gusts is None:
            object.__setattr__(self, "gusts", self.max_cycles)
