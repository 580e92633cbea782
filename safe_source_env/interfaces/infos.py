"""A step's outputs as dicts. Built in Python, a dict for each agent takes longer than the step itself."""

import functools
from collections.abc import Callable
from typing import Any

import numba

from ..core.jit.compiling import inline
from ..core.jit.objects import OBJECT, copy_of, put, row_of, with_objects
from ..core.jit.scalars import item
from ..core.scoring import REWARD, SCORES
from ..support.arrays import Array

KEYS = ["action_mask" if row == REWARD else name for row, name in enumerate(SCORES)]
BLANK: dict[str, Any] = dict.fromkeys(KEYS, 0.0)


def agent_info(masks: Array, scores: Any) -> dict[str, Any]:
    """One dict, of whole arrays."""
    return dict(zip(KEYS, scores, strict=True), action_mask=masks)


def infos_of(masks: Array, scores: Array) -> list[dict[str, Any]]:
    """A dict for each row of `masks`, which lists every agent of every environment."""
    infos: list[Any] = list(range(scores[REWARD].size))
    _list_filler()(infos, infos.copy(), masks, scores, KEYS, BLANK)
    return infos


@functools.cache
def _list_filler() -> Callable[..., None]:
    return with_objects(_fill_infos, *[OBJECT] * 3, numba.float64[:, :, ::1], OBJECT, OBJECT)


@functools.cache
def team_filler() -> Callable[..., None]:
    """`_fill_team`, compiled."""
    return with_objects(_fill_team, *[OBJECT] * 6, numba.float64[:, :, ::1], OBJECT, OBJECT)


@inline
def _fill_infos(infos: Any, names: Any, masks: Any, scores: Array, keys: Any, blank: Any) -> None:
    count = scores.shape[1] * scores.shape[2]
    for index in range(count):
        info = copy_of(blank)
        for row in range(len(scores)):
            if row == REWARD:
                put(info, keys, row, row_of(masks, index))
            elif item(scores, row * count + index):
                put(info, keys, row, item(scores, row * count + index))
        put(infos, names, index, info)


def _fill_team(
    observations: Any,
    rewards: Any,
    infos: Any,
    names: Any,
    rows: Any,
    masks: Any,
    scores: Array,
    keys: Any,
    blank: Any,
) -> None:
    """Fill PettingZoo's three dicts from one environment's `rows` of observations, `masks` and `scores`."""
    for index in range(scores.shape[2]):
        put(observations, names, index, row_of(rows, index))
        put(rewards, names, index, scores[REWARD, 0, index])
    _fill_infos(infos, names, masks, scores, keys, blank)
