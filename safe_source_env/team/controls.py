"""Between a user's actions and the kernels', which are one int64 for each agent."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ..core.motion import MOTIONS, gliding
from ..support import checks
from ..support.arrays import Array
from ..task.rules import Rules


class Choices:
    """An action is a number below `count`."""

    def __init__(self, count: int, team_shape: tuple[int, int]) -> None:
        self.count, self._team_shape = count, team_shape

    @property
    def meaning(self) -> str:
        return f"actions from 0 to {self.count - 1}"

    def space(self, *shape: int) -> spaces.Space[Any]:
        """Of one agent, or of an array of agents with this shape."""
        return spaces.MultiDiscrete(np.full(shape, self.count)) if shape else spaces.Discrete(self.count)

    def team_space(self) -> spaces.Space[Any]:
        return self.space(self._team_shape[1])

    def check(self, actions: ArrayLike, shape: tuple[int, ...]) -> Array:
        """Those of an array of agents with this `shape`, as a step takes them. The step checks the range."""
        array = checks.whole_numbers("actions", actions)
        if array.shape != shape:
            raise ValueError(f"actions must have shape {shape}, not {array.shape}")
        return array.reshape(self._team_shape)

    def check_one(self, agent: str, action: Any) -> Any:
        """One agent's action in plain numbers, or an error that says what is wrong with it."""
        array = checks.whole_numbers(f"the actions of {agent}", action)
        if array.size != 1:
            raise ValueError(
                f"the action of {agent} must be one integer, not an array of shape {array.shape}"
            )
        if not 0 <= array.item() < self.count:
            raise self._out_of_range(array.item(), agent)
        return int(array.item())

    def refuse_out_of_range(self, actions: Array) -> None:
        """Of actions that `check` returned."""
        if (bad := (actions < 0) | (actions >= self.count)).any():
            env, agent = np.argwhere(bad)[0]
            raise self._out_of_range(actions[env, agent], self._name(env, agent))

    def for_user(self, actions: Array) -> Array:
        """The reverse of `check`."""
        return actions

    def _name(self, env: int, agent: int) -> str:
        return f"agent_{agent} in environment {env}" if self._team_shape[0] > 1 else f"agent_{agent}"

    def _out_of_range(self, action: int, agent: str) -> ValueError:
        return ValueError(
            f"action {action} of {agent} is out of range: actions run from 0 to {self.count - 1}"
        )


class Velocities(Choices):
    """An action is two numbers, each clipped to [-1, 1]. A team's may lie end to end."""

    meaning = "velocities"

    def space(self, *shape: int) -> spaces.Space[Any]:
        return VelocityBox(-1.0, 1.0, (*shape, 2), np.float32)

    def team_space(self) -> spaces.Space[Any]:
        return VelocityBox(-1.0, 1.0, (2 * self._team_shape[1],), np.float32)

    def check(self, actions: ArrayLike, shape: tuple[int, ...]) -> Array:
        array = _as_floats("actions", actions)
        if array.shape not in ((*shape, 2), (*shape[:-1], 2 * shape[-1])):
            raise ValueError(
                f"actions are velocities, so they must have shape {(*shape, 2)}, not {array.shape}"
            )
        velocities, codes = array.reshape(*self._team_shape, 2), np.empty(self._team_shape, np.int64)
        if not np.isfinite(velocities).all():
            env, agent, _ = np.argwhere(~np.isfinite(velocities))[0]
            self.check_one(self._name(env, agent), velocities[env, agent])
        gliding.encode(velocities, codes)
        return codes

    def check_one(self, agent: str, action: Any) -> Any:
        velocity = _as_floats(f"the action of {agent}", action).ravel().tolist()
        if len(velocity) != 2 or not all(map(math.isfinite, velocity)):
            raise ValueError(
                f"the action of {agent} must be a velocity, two finite numbers, not {action!r:.60}"
            )
        return velocity

    def for_user(self, actions: Array) -> Array:
        return np.stack(gliding.decode(actions), axis=-1, dtype=np.float32)


class VelocityBox(spaces.Box):
    """A Box that can be sampled under a mask of the nine cells, as PettingZoo's own tools do."""

    def sample(self, mask: Any = None, probability: None = None) -> Array:
        """With a mask for each agent, a whole step to a marked cell. It ends there from any offset."""
        if mask is None:
            return super().sample(probability=probability)
        marked = np.reshape(mask, (math.prod(self.shape) // 2, 9)) != 0
        cells = np.where(marked.any(axis=1), (marked + self.np_random.random(marked.shape)).argmax(axis=1), 4)
        return np.stack(np.divmod(cells, 3), axis=1, dtype=np.float32).reshape(self.shape) - 1


def controls_of(rules: Rules, teams: int) -> Choices:
    kind = Velocities if rules.moves == "glide" else Choices
    return kind(MOTIONS[rules.moves].code_count(rules.shape), (teams, rules.num_agents))


def _as_floats(name: str, value: Any) -> Array:
    """A new C-ordered float64 array."""
    is_plain = type(value) is np.ndarray and value.dtype.kind == "f"
    return np.array(value if is_plain else checks.real_numbers(name, value), float, order="C")
