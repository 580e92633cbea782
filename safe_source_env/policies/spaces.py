"""What a model's Gymnasium spaces tell of how it was trained."""

import math
from typing import Any

from gymnasium import spaces

from ..core.motion import MOTIONS
from ..core.observer import OBSERVERS, observer_of
from ..support.checks import NotApplicableError
from ..task.rules import Rules
from ..task.scenario import Scenario
from .needs import MASKS, Needs


def agents_driven_by(model: Any) -> int:
    """One, or a whole team if it was trained on the Gymnasium environment."""
    match getattr(model, "action_space", None):
        case spaces.MultiDiscrete(nvec=counts):
            return int(counts.size)
        case spaces.Box(shape=shape) if math.prod(shape) % 2 == 0:  # a velocity each
            return math.prod(shape) // 2
    return 1


def needs_in_spaces(model: Any, task: Scenario | Rules, declared: Needs) -> Needs:
    """The `declared` needs, and those that a model's spaces add. Refuses one that cannot play this task."""
    needs, agents = dict(declared), agents_driven_by(model)
    if agents not in (1, task.num_agents):
        raise NotApplicableError(f"it drives a team of {agents} agents, and this task has {task.num_agents}")
    if agents > 1 and task.has_radio:
        raise NotApplicableError(
            "it drives the whole team from every agent's observation, which radio keeps apart"
        )
    if "moves" not in needs and isinstance(actions := getattr(model, "action_space", None), spaces.Space):
        needs["moves"] = _moves_of(actions, task)
    seen = getattr(model, "observation_space", None)
    if isinstance(seen, spaces.Space):
        needs.setdefault(MASKS, isinstance(seen, spaces.Dict))
        if "observation" not in needs:
            numbers = seen.spaces.get("observation", seen) if isinstance(seen, spaces.Dict) else seen
            needs["observation"] = _observation_of(
                numbers, agents, needs.get("moves", task.moves), task.shape
            )
    return needs


def _moves_of(actions: spaces.Space[Any], task: Scenario | Rules) -> str:
    match actions:
        case spaces.Box(shape=shape) if math.prod(shape) % 2 == 0:
            return "glide"
        case spaces.Discrete(n=count) | spaces.MultiDiscrete(nvec=count):
            # On a grid of nine cells both fit, and the task's own mode wins.
            for moves in ("jump", "walk") if task.moves == "jump" else ("walk", "jump"):
                if (count == MOTIONS[moves].action_count(task.shape)).all():
                    return moves
    raise NotApplicableError(
        f"its actions, {actions}, neither walk, glide nor jump on a grid of {task.shape}"
    )


def _observation_of(seen: spaces.Space[Any], agents: int, moves: str, grid: tuple[int, int]) -> str:
    shapes = {}
    for kind in OBSERVERS:
        first, *rest = observer_of(kind, moves).shape(grid)
        shapes[kind] = (agents * first, *rest)
        if shapes[kind] == seen.shape:
            return kind
    offered = ", ".join(f"{kind!r} is {shape}" for kind, shape in shapes.items())
    raise NotApplicableError(f"its observations have shape {seen.shape or seen}, and here {offered}")
