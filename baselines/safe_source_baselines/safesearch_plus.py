"""SafeSearch with its exploring step repaired."""

from .safesearch import SafeSearch


class SafeSearchPlus(SafeSearch):
    """SafeSearch that explores only undecided cells, by interval width, and not those a teammate took.

    The paper's exploring step (17) can stall, since it also counts cells that are proved unsafe, and sends
    all agents to similar places.
    """

    name = "safesearch-plus"
    repaired = True
