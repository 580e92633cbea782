"""The plan for point sensors and counters, whose readings are sparse or span orders of magnitude."""

from .constants import PointConstants
from .plan import decide, suits

__all__ = ["PointConstants", "decide", "suits"]
