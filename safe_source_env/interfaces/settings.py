"""An environment's settings as its attributes. A change either takes effect or is refused."""

import dataclasses
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..simulation.stepping import Stepper
from ..support.arrays import Array
from ..support.checks import is_sequence
from ..task.scenario import Scenario
from ..task.seeds import level_seed

_SETTINGS = [field.name for field in dataclasses.fields(Scenario)]
_ARGUMENTS = {*_SETTINGS, "scenario", "num_envs", "threads", "render_mode", "autoreset_mode", "weights"}


def _remedy(name: str) -> str:
    return f"pass {name}=... when you make the environment"


def fixed(name: str, read: Callable[[Any], Any] | None = None) -> Any:
    """A property for something that is chosen when the environment is made."""

    def refuse(env: object, value: object) -> None:
        raise AttributeError(f"{name} cannot be changed now; {_remedy(name)}")

    return property(read, refuse)


def noise_seeds_in(options: Mapping[str, Any] | None, count: int) -> Array | None:
    """Each environment's "noise_seed". A setting is refused; any other option passes, as PettingZoo asks."""
    for name in options or ():
        if name in _ARGUMENTS:
            raise ValueError(f"{name} is a setting, not an option of reset(); {_remedy(name)}")
    if (seeds := (options or {}).get("noise_seed")) is None:
        return None
    if not is_sequence(seeds):
        seeds = [seeds] * count
    if len(seeds) != count:
        raise ValueError(f"got {len(seeds)} noise seeds for {count} environments")
    return np.array([level_seed(seed, "noise_seed") for seed in seeds], np.uint64)


class Settings:
    """Has an attribute for each field of `Scenario`. Only `max_cycles` can be assigned."""

    engine: Stepper
    scenario: Scenario = fixed("scenario", operator.attrgetter("engine.scenario"))
    num_agents: int

    @property
    def max_cycles(self) -> int:
        return self.engine.scenario.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.engine.set_horizon(steps)


for _name in _SETTINGS:
    if not hasattr(Settings, _name):
        setattr(Settings, _name, fixed(_name, operator.attrgetter(f"engine.scenario.{_name}")))
