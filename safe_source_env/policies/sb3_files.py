"""A model that Stable-Baselines3 saved, with its `VecNormalize` statistics.

Both files hold pickles, which can run any code. So only a .zip that the user names as a policy comes here.
"""

import inspect
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..support import checks
from ..support.arrays import Array
from ..support.extras import require
from .adapters import Observations, was_normalized

# Only training needs these, and a function pickled by another version of Python may not load.
_SCHEDULES = dict.fromkeys(
    ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")
)


def is_saved_model(path: Path) -> bool:
    return path.suffix == ".zip" and path.is_file()


def statistics_of(model: Path, folder: Path, given: object = None) -> Path | None:
    """The given file, or else one named after the model: by hand, `CheckpointCallback` or the RL Zoo."""
    if given is not None:
        if not isinstance(given, str) or not (path := folder / Path(given).expanduser()).is_file():
            raise ValueError(f"vecnormalize must name the file that VecNormalize.save wrote, not {given!r}")
        return path
    by_callback = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1.pkl", model.stem, count=1)
    names = (f"{model.stem}_vecnormalize.pkl", by_callback, f"{model.stem}/vecnormalize.pkl")
    return next(filter(Path.is_file, (model.parent / name for name in names)), None)


class SavedModel:
    """The network alone, which any algorithm's file gives without its replay buffer or its seeding.

    `predict` takes observations as the environment gives them. Unless it is `deterministic` it draws its
    actions, from the generator that `reset` was given.
    """

    def __init__(self, path: Path, statistics: Path | None, deterministic: bool = True) -> None:
        require("stable_baselines3", "train")
        self._deterministic, self._rng = checks.flag("deterministic", deterministic), np.random.default_rng()
        data, weights = _read_model(path)
        self.observation_space, self.action_space = data["observation_space"], data["action_space"]
        self._network = _network_of(data, weights)
        self._takes_masks = "action_masks" in inspect.signature(self._network.predict).parameters
        self._statistics = _read_statistics(statistics, self.observation_space) if statistics else None
        if not statistics and was_normalized(data.get("_last_obs"), data.get("_last_original_obs")):
            raise ValueError(
                f"it was trained under VecNormalize; save the statistics as {path.stem}_vecnormalize.pkl "
                f'beside it, or name them, as in {path.name}(vecnormalize="statistics.pkl")'
            )

    def reset(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def predict(
        self,
        observation: Observations,
        state: Any = None,
        episode_start: Array | None = None,
        action_masks: Array | None = None,
    ) -> Any:
        import torch

        seen = self._statistics.wrapper.normalize_obs(observation) if self._statistics else observation
        masks = {"action_masks": action_masks} if self._takes_masks else {}
        with torch.random.fork_rng(devices=[]):  # it draws from torch's global generator
            torch.default_generator.manual_seed(int(self._rng.integers(2**63)))
            return self._network.predict(seen, state, episode_start, self._deterministic, **masks)


def _read_model(path: Path) -> tuple[dict[str, Any], Any]:
    from stable_baselines3.common.save_util import load_from_zip_file

    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is damaged, or is no zip file")
    data, weights, _ = load_from_zip_file(path, custom_objects=_SCHEDULES, device="cpu")
    if not data or "policy" not in weights:
        raise ValueError(f"{path} was not saved by Stable-Baselines3")
    return data, weights["policy"]


def _network_of(data: dict[str, Any], weights: Any) -> Any:
    arguments = data["policy_kwargs"] | ({"use_sde": True} if data["use_sde"] else {})
    if "n_delta" not in data:  # ARS alone has no optimiser
        arguments["lr_schedule"] = lambda _: 0.0
    network = data["policy_class"](data["observation_space"], data["action_space"], **arguments)
    network.load_state_dict(weights)
    return network


class _Statistics:
    """A saved `VecNormalize`. Without an environment it cannot be copied, so a copy starts from the bytes."""

    def __init__(self, saved: bytes) -> None:
        self._saved, self.wrapper = saved, pickle.loads(saved)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Statistics, (self._saved,)


def _read_statistics(path: Path, observation_space: Any) -> _Statistics:
    from stable_baselines3.common.vec_env import VecNormalize

    try:
        statistics = _Statistics(path.read_bytes())
    except (pickle.UnpicklingError, EOFError) as error:
        raise ValueError(f"{path} is damaged, or is no pickle: {error}") from error
    if not isinstance(statistics.wrapper, VecNormalize):
        raise ValueError(f"{path} was not saved by VecNormalize")
    if (theirs := statistics.wrapper.observation_space) != observation_space:
        raise ValueError(f"{path} holds the statistics of {theirs}, and the model takes {observation_space}")
    return statistics
