"""A benchmark for safe multi-agent source seeking. Importing it registers the scenarios."""

import importlib
from typing import TYPE_CHECKING, Any

from .fields.generators import Crops, Emitters, Moats, MovingPeaks, Peaks, Pool
from .fields.grid import Grid
from .interfaces.aec import env, raw_env
from .interfaces.batch import batch_env
from .interfaces.parallel import parallel_env
from .interfaces.team import CostStep
from .missions.mission import Mission
from .policies.lookup import load_policy, policy_names
from .policies.protocol import Policy
from .simulation.engine import ResetNeededError
from .simulation.truth import Truth
from .support.checks import NotApplicableError
from .task.catalog import get_scenario, register_scenario, scenario_names
from .task.rules import Rules
from .task.scenario import Hazard, Scenario
from .team.belief import Belief
from .team.observations import observe
from .team.view import View

if TYPE_CHECKING:
    from .evaluation.episodes import Results, evaluate
    from .fields.files.loading import load_field, load_grid

__all__ = [
    "Belief",
    "CostStep",
    "Crops",
    "Emitters",
    "Grid",
    "Hazard",
    "Mission",
    "Moats",
    "MovingPeaks",
    "NotApplicableError",
    "Peaks",
    "Policy",
    "Pool",
    "ResetNeededError",
    "Results",
    "Rules",
    "Scenario",
    "Truth",
    "View",
    "batch_env",
    "env",
    "evaluate",
    "get_scenario",
    "load_field",
    "load_grid",
    "load_policy",
    "observe",
    "parallel_env",
    "policy_names",
    "raw_env",
    "register_scenario",
    "scenario_names",
]

# These need pandas, which a training loop should not wait for.
_LAZY = {
    "Results": ".evaluation.episodes",
    "evaluate": ".evaluation.episodes",
    "load_field": ".fields.files.loading",
    "load_grid": ".fields.files.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)
