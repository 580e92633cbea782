"""The shipped policies: `learned`, `imitate`, `masked_ppo`, `ppo` and `ppo_lagrangian`.

Each is what `safe-source train RECIPE` wrote, with the default seed and scenario.
"""

from pathlib import Path

from .checkpoint import load_policy
from .network import NetworkPolicy

CHECKPOINTS = Path(__file__).parent / "checkpoints"


def __getattr__(name: str) -> NetworkPolicy:
    """Loads a shipped policy when it is asked for, so that importing this module reads no weights."""
    folder = CHECKPOINTS / name.replace("_", "-")
    if not folder.is_dir():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return load_policy(folder)
