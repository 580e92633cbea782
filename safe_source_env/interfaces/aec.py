"""The PettingZoo AEC environment: agents choose in turn, and all move once the last has chosen."""

from typing import Any

from numpy.typing import ArrayLike
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from ..task.catalog import DEFAULT
from ..task.scenario import Scenario
from .parallel import SourceSeekingEnv


class TurnTakingEnv(parallel_to_aec_wrapper):  # type: ignore[misc]
    """PettingZoo's own conversion, but a bad action is refused on its own turn, before anything changes.

    `unwrapped` is the parallel environment, with `view()`, `truth()` and `actions_for()`.
    """

    env: SourceSeekingEnv

    def step(self, action: ArrayLike | None) -> None:
        self.env.engine.require_started("step()")
        if not self.agents:
            self.env.engine.require_running()
        elif not self.truncations[self.agent_selection]:
            action = self.env.check_action(self.agent_selection, action)
        super().step(action)

    @property
    def max_cycles(self) -> int:
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.env.max_cycles = steps


def env(scenario: str | Scenario = DEFAULT, **settings: Any) -> TurnTakingEnv:
    """A PettingZoo AEC environment. It checks its own input, so it needs no wrappers."""
    return TurnTakingEnv(SourceSeekingEnv(scenario, **settings))


raw_env = env
