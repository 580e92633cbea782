"""Levels whose field or hazard comes from Python. It supplies each attempt, and the kernels do the rest."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.jit.bundles import zeros
from ..core.jit.compiling import Entry, phase
from ..core.levels import drawing
from ..core.levels.walls import find_walls
from ..core.state import FIELD, HAZARD, Knowledge, World
from ..fields.generators.supplied import Function, Limits, Supplied
from ..support.arrays import Array
from ..support.checks import MAX_MAGNITUDE
from ..support.memory import require_memory
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..team.precision import SINGLE_RANGE

_CANVASES = {FIELD: "canvas", HAZARD: "hazard_canvas"}
_take_seed, _attempt_level = phase(drawing.take_seed), Entry(drawing.attempt_level)


class Attempt(NamedTuple):
    """With its seed, all that makes a level again, whatever the generator would return by then."""

    number: int
    stream: int
    frames: dict[int, Array]  # by layer


class Supply:
    """Owns the frames of a batch's levels."""

    def __init__(self, scenario: Scenario, rules: Rules, num_envs: int) -> None:
        self._layers = {
            place: each for place, each in enumerate(scenario.layers) if isinstance(each, Supplied)
        }
        self._moving = [layer for layer, each in self._layers.items() if each.moves]
        size = SINGLE_RANGE if rules.precision == "single" else MAX_MAGNITUDE
        self._limits = (Limits(rules.drift, size), Limits(rules.hazard_drift, size))
        self._fixed_walls, self._frame_steps = scenario.walls.copy(), scenario.frame_steps
        self._keeps_frames = scenario.is_moving  # for later steps, and for `Truth.frames`
        self.attempts: list[Any] = [None] * num_envs  # the one that made each level
        self.repeated: Attempt | None = None  # if given, every level is this one
        own = sum(each.sample.nbytes for each in self._layers.values() if isinstance(each, Function))
        require_memory(num_envs * own * self._keeps_frames, f"the frames of {num_envs:,} environments")

    def widen(self, worlds: World) -> World:
        """A canvas for each supplied layer; if it moves, for each environment."""
        canvases = {
            _CANVASES[layer]: zeros((len(self.attempts) if each.moves else 1, *each.grid), float)
            for layer, each in self._layers.items()
        }
        return World({**worlds.batch, **canvases})

    def draw_levels(self, knowledge: Knowledge, worlds: World, plan: drawing.LevelPlan, chosen: Array) -> int:
        """As the kernel of that name. The generators run in this thread, one level after another."""
        stream, named = np.zeros(1, np.uint64), (FIELD in self._layers, HAZARD in self._layers)
        for env in np.flatnonzero(chosen).tolist():
            seed = int(_take_seed(worlds, env, stream))
            for number in itertools.count():
                attempt = self.repeated or self._new_attempt(seed, number, stream.item())
                for layer, frames in attempt.frames.items():
                    canvas = worlds.batch[_CANVASES[layer]]
                    canvas[env % len(canvas)] = frames[0]
                if not find_walls(knowledge, worlds, env, self._fixed_walls, *named):
                    raise ValueError(f"in level {seed}, no cell has data in both the field and the hazard")
                stream[0] = attempt.stream
                outcome = _attempt_level(knowledge, worlds, plan, env, attempt.number, stream)
                if outcome != drawing.AGAIN:
                    break
            if outcome != drawing.DRAWN:
                return outcome
            self.attempts[env] = attempt if self._keeps_frames else None
        return drawing.DRAWN

    def _new_attempt(self, seed: int, number: int, stream: int) -> Attempt:
        frames = {}
        for layer, generator in self._layers.items():
            try:
                frames[layer] = generator.draw(stream ^ layer, self._limits[layer])
            except Exception as error:
                error.add_note(f"This was the {'hazard' if layer else 'field'} of level {seed}.")
                raise
        return Attempt(number, stream, frames)

    def show_frames(self, knowledge: Knowledge, worlds: World, first: int, last: int) -> None:
        """Put on the canvas each frame that the coming step brings on. A stack's last frame holds."""
        steps = knowledge.batch["team"]["step"][first:last] + 1
        for env in (np.flatnonzero(steps % self._frame_steps == 0) + first).tolist():
            for layer in self._moving:
                frames, frame = self.attempts[env].frames[layer], steps[env - first] // self._frame_steps
                worlds.batch[_CANVASES[layer]][env] = frames[min(frame, len(frames) - 1)]

    def feeding(self, advance: Callable[..., int]) -> Callable[..., int]:
        """A step that first gets its frames."""

        def fed(
            knowledge: Knowledge, worlds: World, actions: Array, outputs: Any, first: int, last: int
        ) -> int:
            self.show_frames(knowledge, worlds, first, last)
            return advance(knowledge, worlds, actions, outputs, first, last)

        return fed if self._moving else advance


def with_own_walls(knowledge: Knowledge) -> Knowledge:
    """Members that do not share their walls, since each level brings its own."""
    shape = (len(knowledge.batch["team"]), *knowledge.walls.shape)
    return Knowledge({**knowledge.batch, "walls": zeros(shape, bool)})
