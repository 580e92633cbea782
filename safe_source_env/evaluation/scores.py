"""What is measured of an episode. A line of `SCORES` is a column of `evaluate`, the database and the CSV."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..core.state import Knowledge, World
from ..simulation.engine import Engine
from ..simulation.truth import mean_best_values, sources_certified, sources_found


class Episode(NamedTuple):
    """An episode that has reached its horizon."""

    known: Knowledge
    beliefs: list[Knowledge]
    world: World
    steps: int
    interventions: int
    best_value: float  # F*, averaged over the steps

    @property
    def regret(self) -> float:
        return float(self.world.game["episode_regret"])

    @property
    def normalized_regret(self) -> float:
        return self.regret / (self.best_value * self.steps) if self.best_value else 0.0


class Score(NamedTuple):
    dtype: type[int] | type[float]
    of: Callable[[Episode], Any]


SCORES = {
    "regret": Score(float, lambda episode: episode.regret),
    "normalized_regret": Score(float, lambda episode: episode.normalized_regret),
    "violations": Score(int, lambda episode: episode.world.tallies["episode_cost"].sum()),
    "interventions": Score(int, lambda episode: episode.interventions),
    "stranded": Score(int, lambda episode: episode.world.tallies["stranded_steps"].sum()),
    "sources_found": Score(int, lambda episode: sources_found(episode.known, episode.world)),
    "sources": Score(int, lambda episode: (episode.world.best["value"] > 0).sum()),
    "sources_certified": Score(int, lambda episode: sources_certified(episode.beliefs, episode.world)),
    "best_value": Score(float, lambda episode: episode.best_value),
    "steps": Score(int, lambda episode: episode.steps),
}


def episode_row(engine: Engine, env: int, interventions: int) -> dict[str, float]:
    """The seed and the scores of the episode that an environment has just finished."""
    known, world = engine.level(env, "scoring")
    episode = Episode(
        known,
        engine.beliefs_of(env),
        world,
        engine.scenario.max_cycles,
        interventions,
        float(mean_best_values(engine)[env]),
    )
    scores = {name: score.dtype(score.of(episode)) for name, score in SCORES.items()}
    return {"seed": int(world.game["seed"]), **scores}
