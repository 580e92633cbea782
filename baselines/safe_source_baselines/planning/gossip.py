"""Who hears whom, when agents pass messages on a graph."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse.csgraph import shortest_path

from safe_source_env.kernels import Array
from safe_source_env.support import checks

GRAPHS = ("complete", "ring", "line")

Edges = tuple[tuple[int, int], ...]


def as_graph(graph: str | Iterable[tuple[int, int]]) -> str | Edges:
    """One of GRAPHS, or the pairs of agents that talk to each other."""
    if isinstance(graph, str) or not isinstance(graph, Iterable):
        return checks.choice("graph", graph, GRAPHS)
    return tuple(
        checks.pair("each edge of graph", edge, lambda _, end: checks.integer("an edge's agent", end, 0))
        for edge in graph
    )


class Network:
    """In each round, every agent sends all that it has heard to each neighbour. A message may be lost."""

    def __init__(
        self, graph: str | Edges, agents: int, rounds: int | None, loss: float, rng: np.random.Generator
    ) -> None:
        self._links = _links(graph, agents)
        hops = shortest_path(self._links, unweighted=True)
        self.rounds = int(hops[np.isfinite(hops)].max()) if rounds is None else rounds
        self._in_reach, self._loss, self._rng = np.ascontiguousarray(hops <= self.rounds), loss, rng
        self.sent = self.lost = 0

    def flood(self) -> Array:
        """Run the rounds. Returns, at [listener, speaker], whether what the speaker held at first arrived."""
        self.sent += self.rounds * int(np.count_nonzero(self._links))
        if not self._loss:
            return self._in_reach
        heard = np.eye(len(self._links), dtype=bool)
        for _ in range(self.rounds):
            dropped = self._links & (self._rng.random(heard.shape) < self._loss)
            self.lost += int(np.count_nonzero(dropped))
            heard |= (self._links & ~dropped) @ heard
        return heard


def _links(graph: str | Edges, agents: int) -> Array:
    """(agents, agents): which two are neighbours."""
    if isinstance(graph, str):
        gaps = abs(np.arange(agents) - np.arange(agents)[:, None])
        links: Array = {"complete": gaps, "ring": np.minimum(gaps, agents - gaps) == 1, "line": gaps == 1}[
            graph
        ].astype(bool)
        return links
    links = np.zeros((agents, agents), bool)
    for one, other in graph:
        if max(one, other) >= agents:
            raise ValueError(f"graph has the edge {(one, other)}, but agents run from 0 to {agents - 1}")
        links[one, other] = links[other, one] = one != other
    return links
