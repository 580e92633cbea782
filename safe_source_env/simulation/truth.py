"""The true state of a level, for scoring, plots and centralised critics. Policies never get it."""

import dataclasses
import functools

import numpy as np

from ..core.levels.frames import advance_frame
from ..core.scoring import LAST_STEPS, is_safe
from ..core.state import FIELD, NOBODY, Knowledge, World
from ..kernels import Entry, is_certified
from ..support.arrays import Array, read_only
from ..support.memory import require_memory
from ..task.scenario import Scenario
from .engine import Engine
from .supply import Attempt

_BYTES_PER_CELL = 20  # of one frame's truth


@dataclasses.dataclass(frozen=True, eq=False)
class Truth:
    seed: int  # reset(seed=...) gives this level again
    field: Array  # (H, W), NaN at walls
    hazard: Array | None  # (H, W)
    labels: Array  # (H, W) each cell's source, -1 at walls
    best_value: float  # F*
    best_cells: Array  # (agents, 2) one placement that reaches it; -1, -1 for a spare agent
    b: Array  # (agents,)
    c: float
    frame: int
    scenario: Scenario = dataclasses.field(repr=False)
    attempt: Attempt | None = dataclasses.field(default=None, repr=False)  # what Python supplied, if it moves

    @functools.cached_property
    def safe(self) -> Array:
        """(agents, H, W): where each agent is truly safe. It is made when first asked for."""
        guard = self.field if self.hazard is None else self.hazard
        safe = np.empty((len(self.b), *guard.shape), bool)
        for agent, b in enumerate(self.b):
            safe[agent] = is_safe(guard, b, self.c)
        return read_only(safe)

    @functools.cached_property
    def frames(self) -> list["Truth"]:
        """The truth of every frame of the episode, past and future. It is made when first asked for."""
        scenario = self.scenario
        if not scenario.is_moving:
            return [self]
        steps = range(scenario.frame_steps, scenario.max_cycles + 1, scenario.frame_steps)
        require_memory(_BYTES_PER_CELL * len(steps) * self.field.size, f"the episode's {len(steps):,} frames")
        replay = Engine(scenario, 1, observed=False)
        if replay.supply:
            replay.supply.repeated = self.attempt
        replay.reset([self.seed])
        frames = [truth_of(replay, 0)]
        for step in steps:
            replay.knowledge.team["step"] = step - 1
            if replay.supply:
                replay.supply.show_frames(replay.knowledge, replay.worlds, 0, 1)
            advance_frame(replay.knowledge, replay.worlds)
            replay.knowledge.team["step"] = step
            frames.append(truth_of(replay, 0))
        return frames


def truth_of(engine: Engine, env: int) -> Truth:
    """Of the frame that was scored last."""
    (known, world), scenario = engine.level(env, "truth()"), engine.scenario
    fields, best = read_only(world.fields.copy()), world.best["cell"]
    cells = np.stack(np.divmod(best, fields.shape[2]), axis=1)
    return Truth(
        seed=int(world.game["seed"]),
        field=fields[FIELD],
        hazard=fields[-1] if len(fields) > 1 else None,
        labels=read_only(world.labels.copy()),
        best_value=float(world.game["best_value"]),
        best_cells=read_only(np.where(best[:, None] == NOBODY, NOBODY, cells)),
        b=read_only(known.agents["b"].copy()),
        c=float(known.team["c"]),
        frame=int(known.team["step"]) // scenario.frame_steps * scenario.is_moving,
        scenario=scenario,
        attempt=engine.supply.attempts[known.index] if engine.supply else None,
    )


def mean_best_values(engine: Engine) -> Array:
    """(envs,): F*, averaged over the steps so far."""
    games, steps = engine.worlds.batch["game"], engine.knowledge.batch["team"]["step"]
    surplus = games["past_best_values"] - games["past_steps"] * games["best_value"]
    means: Array = games["best_value"] + surplus / np.maximum(steps, 1)
    return means


def sources_found(known: Knowledge, world: World) -> int:
    """How many sources of the best placement were held in most of the last steps of a finished episode."""
    return int((2 * world.best["steps_held"] > min(LAST_STEPS, known.team["horizon"])).sum())


def sources_certified(beliefs: list[Knowledge], world: World) -> int:
    """How many cells of the best placement are certified for some agent."""
    proved = np.zeros(len(world.best), bool)
    for known in beliefs:
        _mark_certified(known, world, proved)
    return int(proved.sum())


@Entry
def _mark_certified(known: Knowledge, world: World, proved: Array) -> None:
    for place, best in enumerate(world.best):
        for index, agent in enumerate(known.agents):
            if best.cell != NOBODY and known.team.owner in (NOBODY, index):
                proved[place] |= is_certified(known, agent, best.cell)
