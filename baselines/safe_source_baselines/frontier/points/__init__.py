"""The plan for a team with a point sensor, whose readings lie along a track and prove only the next step."""

from .constants import PointConstants
from .plan import decide, suits

__all__ = ["PointConstants", "decide", "suits"]
