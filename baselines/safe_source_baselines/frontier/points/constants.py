"""The constants that are added for point sensors.

A *level* is a value on the scale on which a layer is modelled: nearly its logarithm, or the value itself.
"""

import dataclasses

from safe_source_env.support import checks

from ..constants import MovingConstants


@dataclasses.dataclass(frozen=True)
class PointConstants(MovingConstants):
    """One set serves every field; benchmarks/tune_points.py searches for it on tuning seeds."""

    # The outlook.
    knee_share: float = 0.03  # of the height hoped for: below this, a logarithmic scale turns linear
    prior_level: float = 0.55  # the share of the level hoped for that far ground has before any reading
    prior_readings: float = 112.0  # how many seen cells that expectation is worth
    top_deviations: float = 1.6  # how far the level hoped for lies above that of far ground
    top_margin: float = 0.22  # in far deviations: the most that a cell is hoped to exceed that level by
    reach_factor: float = 0.85  # the length scale, in distances over which the usual slope gains a deviation
    roughness: float = 0.12  # what the lattice misses, as a share of the usual rise between its nodes

    # The cost of ways.
    proof_optimism: float = 0.46  # deviations by which a cell is hoped to be safer than forecast
    proof_weight: float = 1.4  # the cost of a step spent reading a cell until it proves the next
    earning_discount: float = 0.73  # the share of a step's cost that is saved on the highest ground

    # The sharing of sources.
    source_dip: float = 0.05  # in far deviations: the least dip that shows two sources to be distinct
    turning_steps: float = 8.0  # added to the way to any source but that which an agent holds
    home_doubt: float = 0.47  # deviations by which a home is taken to be lower than forecast
    rival_margin: float = 1.9  # in far deviations: how far a new source must rise above a held one's flank
    edge_height: float = 0.5  # the share of a ceiling's height from which ground is the edge of what it hides
    far_side_distance: float = 2.2  # in length scales: this far from a home, it may be another source's
    far_side_share: float = 0.62  # the chance that it is

    # The choice of errands.
    patient_steps: float = 50.0  # the wait that is foreseen for the last step toward a ceiling
    last_rise: float = 0.34  # in usual slopes: by how much that step is hoped to beat its forecast
    errand_worth: float = 0.81  # what a unit of promise is worth, in height for each step left
    errand_setup_steps: float = 1.8  # added to every errand's length
    errand_spacing: float = 2.2  # in length scales: promise this near a teammate's goal is discounted
    errand_loyalty: float = 1.35  # the factor on promise near an agent's last goal

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.probability("earning_discount", self.earning_discount)  # a step must cost something
