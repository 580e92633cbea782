"""Observations: finite float32 in [-1, 1], from the team's knowledge alone."""

from collections.abc import Callable
from typing import NamedTuple

from ...support.arrays import Array
from ..state import Knowledge
from . import local, whole_map, window
from .offsets import with_offsets


class Observer(NamedTuple):
    shape: Callable[[tuple[int, int]], tuple[int, ...]]  # of one agent's, on a grid of this shape
    observe: Callable[[Knowledge, Array, int, int], None]  # fills a flat row for each of a range of agents


OBSERVERS = {
    "local": Observer(lambda _: (local.SIZE,), local.observe),
    "window": Observer(lambda _: (window.SIZE,), window.observe),
    "map": Observer(lambda grid: (len(whole_map.CHANNELS), *grid), whole_map.observe),
}


def _for_gliders(observer: Observer, as_maps: bool) -> Observer:
    def shape(grid: tuple[int, int]) -> tuple[int, ...]:
        first, *rest = observer.shape(grid)
        return first + 2, *rest

    return Observer(shape, with_offsets(observer.observe, as_maps))


_GLIDERS_OBSERVERS = {name: _for_gliders(observer, name == "map") for name, observer in OBSERVERS.items()}


def observer_of(observation: str, moves: str) -> Observer:
    return (_GLIDERS_OBSERVERS if moves == "glide" else OBSERVERS)[observation]
