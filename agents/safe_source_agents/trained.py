"""The shipped policies, each under its recipe's name with `_` for `-`.

Each is what `safe-source train RECIPE` wrote, with the default seed and scenario. A folder inside it, named
by a scenario's id, holds the run of that recipe on that scenario.
"""

from pathlib import Path

from .checkpoint import load_policy
from .network import NetworkPolicy

CHECKPOINTS = Path(__file__).parent / "checkpoints"


class ShippedPolicy(NetworkPolicy):
    """On a named scenario, it gives way to the network that was trained there, if one is shipped."""

    def __init__(self, name: str) -> None:
        vars(self).update(vars(load_policy(CHECKPOINTS / name)))
        self._name = name

    def tuned_for(self, scenario_id: str) -> NetworkPolicy:
        folder = CHECKPOINTS / self._name / scenario_id
        return load_policy(folder) if folder.is_dir() else self


def __getattr__(name: str) -> NetworkPolicy:
    """Loads a shipped policy when it is asked for, so that importing this module reads no weights."""
    if not (CHECKPOINTS / name.replace("_", "-")).is_dir():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return ShippedPolicy(name.replace("_", "-"))
