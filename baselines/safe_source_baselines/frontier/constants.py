"""The frontier policy's constants. None is in a field's units or names a distance between sources."""

import dataclasses

import numpy as np

from safe_source_env.support.arrays import Array, record


@dataclasses.dataclass(frozen=True)
class Constants:
    """One set serves every field; benchmarks/tune_frontier.py searches for it on tuning seeds."""

    headroom: float = 1.02  # the highest value to hope for, over `scale` or the best seen if that is more
    rarity: float = 2.28  # how many deviations that lies above the mean of far, unseen ground
    ground: float = 1.08  # the level expected of far, unseen ground before any reading
    stubbornness: float = 330  # how many seen cells that expectation is worth
    reach: float = 1.08  # how far a slope is carried forward, in the field's own length scales
    realism: float = 0.549  # how far the length scale follows the seen deviation, not the hoped one
    focus: float = 0.836  # the radius, in length scales, over which promise is pooled
    flank: float = 0.875  # how far, in far deviations, a new source must rise above a held one's flank
    claim: float = 5.95  # the radius, in length scales, that a teammate's goal takes up
    appetite: float = 2.95  # what pooled promise is worth, as a gain in value for each step left
    urgency: float = 32.1  # the steps by which a second explorer brings a gain forward
    remoteness: float = 0.444  # the weight on an agent's way to a new source, in what it would gain there
    ambition: float = 0.344  # while sources are lower than this part of the highest hope, aim above it
    patience: float = 4.32  # steps added to every errand's cost when errands are ranked
    haste: float = 1.58  # the power of that cost by which promise is divided
    loyalty: float = 1.47  # the favour shown to an agent's last goal
    purpose: float = 0.809  # the unseen cells that are worth a step away from the goal
    daring: float = 0.654  # deviations by which unseen ground is hoped to be safer than forecast
    waiting: float = 0.518  # the weight on steps spent reading a cell until it is certified
    weariness: float = 70.2  # the wait, in steps, at which that weight has doubled
    comfort: float = 0.68  # how much cheaper a step is on the highest ground
    detour: float = 2.15  # the weight on a way's cost when sources are shared out
    homing: float = 0.49  # the cost of each step back from an errand
    caution: float = 0.958  # times `min_prominence`: a dip that proves two sources distinct

    def as_record(self) -> Array:
        return np.array([dataclasses.astuple(self)], _DTYPE)


_DTYPE = record(*((field.name, "f8") for field in dataclasses.fields(Constants)))
