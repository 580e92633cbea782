"""The frontier policy's constants. None is in a field's units or names a distance between sources.

A *height* is a value above the background, over `scale`. An *errand* is a trip to unseen ground, and its
*promise* is the height that the team expects to gain there.
"""

import dataclasses

import numpy as np

from safe_source_env.kernels import Array, record
from safe_source_env.support import checks

MOST_FAR_HEIGHT = 0.7  # far, unseen ground is never expected to be higher than this


@dataclasses.dataclass(frozen=True)
class Constants:
    """One set serves every field; benchmarks/tune_frontier.py searches for it on tuning seeds."""

    # The forecast of unseen ground.
    height_cap: float = 1.02  # the most height to hope for; times the best seen, if that is above 1
    cap_deviations: float = 2.28  # how many deviations that cap lies above the mean of far, unseen ground
    prior_height: float = 1.08  # the height expected of far, unseen ground before any reading
    prior_cells: float = 330  # how many seen cells that expectation is worth
    length_factor: float = 1.08  # how far a slope is carried forward, in the field's own length scales
    seen_deviation_power: float = (
        0.549  # how far the length scale follows the seen deviation, not the far one
    )

    # The promise of unseen ground.
    pooling_radius: float = 0.836  # in length scales: promise is averaged over a square of this radius
    flank_margin: float = 0.875  # in far deviations: how far a new source must rise above a held one's flank
    source_way_weight: float = 0.444  # how much the way to a new source takes from the gain there
    min_target_share: float = 0.344  # only heights above this share of the cap count as a gain

    # The choice of errands.
    claim_radius: float = 5.95  # in length scales: promise this near a teammate's goal is discounted
    promise_weight: float = 2.95  # what a unit of promise is worth, in height for each step left
    second_explorer_steps: float = 32.1  # the steps by which a second explorer brings a gain forward
    errand_overhead_steps: float = 4.32  # added to every errand's length when errands are ranked
    errand_cost_power: float = 1.58  # errands rank by promise over that length to this power
    last_goal_bonus: float = 1.47  # the factor on promise near an agent's last goal
    return_way_weight: float = 0.49  # the cost of a step back from an errand, in steps out

    # The cost of ways.
    sidestep_cost: float = 0.809  # the unseen cells that a step away from the goal must show
    safety_optimism: float = 0.654  # deviations by which unseen ground is hoped to be safer than forecast
    wait_weight: float = 0.518  # the cost of a step spent reading a cell until it is certified
    wait_doubling_steps: float = 70.2  # the wait at which that cost has doubled
    high_ground_discount: float = 0.68  # the share of a step's cost that is saved on the highest ground

    # The sharing of sources.
    home_way_weight: float = 2.15  # the weight on a way's cost when sources are shared out
    prominence_factor: float = 0.958  # times `min_prominence`: the dip that shows two sources to be distinct

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            checks.positive(name, value)
        checks.probability("high_ground_discount", self.high_ground_discount)  # a step must cost something
        if self.height_cap <= MOST_FAR_HEIGHT:
            raise ValueError(f"height_cap must be above {MOST_FAR_HEIGHT}, not {self.height_cap}")

    def as_record(self) -> Array:
        dtype = record(*((field.name, "f8") for field in dataclasses.fields(self)))
        return np.array([dataclasses.astuple(self)], dtype)


@dataclasses.dataclass(frozen=True)
class RadioConstants(Constants):
    """Those that are added while a teammate is silent. A *lone* factor applies in full when all are."""

    # The ground that is left to a silent teammate.
    ceded_radius: float = 6.0  # in length scales
    errand_share: float = 0.7  # of the promise where it went to look
    ceded_steps: float = 400.0  # the silence over which that share fades
    post_share: float = 0.2  # of the promise at its post

    # Visits.
    learning_weight: float = 0.5  # the share of the promise ceded to a teammate that its word brings back
    telling_weight: float = 0.2  # the promise of each unit of height that it could gain from one's own word
    news_steps: float = 200.0  # the silence over which both build up

    # Exploring alone.
    lone_promise: float = 0.7  # the factor on `promise_weight`
    lone_hope: float = 0.85  # and on the most height to hope for, in promise

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.probability("errand_share", self.errand_share)
        checks.probability("post_share", self.post_share)


@dataclasses.dataclass(frozen=True)
class MovingConstants(RadioConstants):
    """Those that are added where a layer drifts. *Staleness* is the most height that drift can have moved."""

    # The chart of a moving field.
    fresh_staleness: float = 0.08  # up to this, a cell is taken to be as the belief has it
    carry_radius: float = 0.3  # in length scales: how far a change is carried over to stale ground
    carry_damping: float = 0.1  # the share of fresh ground round a cell at which it gets half the change
    beside_staleness: float = 0.03  # over that share: the most staleness left beside fresh ground
    fading_rate: float = 0.2  # for each unit of staleness, how fast a cell fades to the chart's mean

    # The promise of stale ground.
    change_share: float = 0.4  # the share of its staleness by which ground of height 1 usually changes
    low_ground_height: float = 0.6  # added to each height in that, since a source may come to low ground
    most_change: float = 0.3  # the deviation at which that levels off
    lasting_staleness: float = 1.4  # a find is expected to pay for as long as this takes to build up
    moving_target_share: float = 0.1  # in place of `min_target_share`, since sources wane

    # The choice of homes.
    moving_prominence_factor: float = 1.6  # in place of `prominence_factor`, since a chart has seams
    move_way_weight: float = 1.5  # in place of `home_way_weight`
    home_caution: float = 0.5  # deviations by which a stale home is taken to be lower than charted
    perch_step_cost: float = 0.01  # the height that a step within one's own source must gain

    # Exploring alone.
    moving_lone_hope: float = 0.6  # in place of `lone_hope`
    lone_wait: float = 4.0  # the factor on `wait_weight`

    # Safety.
    hazard_optimism: float = 0.2  # the share of its bias by which stale ground is hoped to be safer
    reserve_drifts: float = 3.0  # the margin of the ground to which an agent keeps a way out
    shelter_drifts: float = 12.0  # the margin beyond which one shelter is no better than another
