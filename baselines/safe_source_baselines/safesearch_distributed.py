"""SafeSearch without a centre (the paper's section 2.2 and Remark 2)."""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np

from safe_source_env import View
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array

from .messaging.gossip import Network, as_graph
from .messaging.ledgers import Beliefs
from .safesearch import SafeSearch

MAX_ROUNDS = 10_000


class DistributedSafeSearch:
    """SafeSearch in which each agent has its own readings and belief, and talks only to its neighbours.

    The agents know the rules and the starts, and share a seed for breaking ties. A step has two exchanges,
    of `rounds` rounds each; by default, enough to cross the graph. Each message holds its sender's ledgers.

    1. Fusion. Each agent updates its belief, which uses δ / agents, from the ledgers that reach it.
    2. Choice. Each agent proposes distinct cells for the team, by (13) or (17) on its own belief. It follows
       the lowest-numbered proposal that reaches it; a walker, only one made knowing where it stands.

    `graph` is "complete", "ring", "line", or pairs of agents. Each message is lost with probability `loss`.
    If everything arrives, the team moves as SafeSearch does at δ / agents. If not, it is still safe.
    """

    def __init__(
        self,
        graph: str | Iterable[tuple[int, int]] = "complete",
        rounds: int | None = None,
        loss: float = 0.0,
        rho: float | None = None,
    ) -> None:
        self.graph = as_graph(graph)
        self.rounds = None if rounds is None else checks.integer("rounds", rounds, 0, MAX_ROUNDS)
        self.loss = checks.within("loss", loss, 0, 1)
        self._planner = SafeSearch(rho)

    def tuned_for(self, scenario_id: str) -> Self:
        """A copy that plans with SafeSearch's parameters for a named scenario."""
        tuned = copy.copy(self)
        tuned._planner = self._planner.tuned_for(scenario_id)
        return tuned

    def reset(self, view: View, rng: np.random.Generator) -> None:
        agents = view.rules.num_agents
        self._beliefs, planner = Beliefs(view), copy.copy(self._planner)
        planner.reset(self._beliefs.live_view(0), rng)
        self._network = Network(self.graph, agents, self.rounds, self.loss, rng)
        self._planners = [planner] * agents

    def act(self, view: View) -> Array:
        self._beliefs.sense(view, self._network.flood())
        proposals = self._propose()
        informed = np.equal(self._beliefs.dates.T, view.step)  # at [agent, proposer]
        heard = self._network.flood()
        if not informed.all():  # a proposal must never arrive ahead of the readings that prompted it
            self._beliefs.relay(heard)
        usable = heard if view.rules.moves == "jump" else heard & informed
        cells: Array = proposals[usable.argmax(axis=1), np.arange(len(heard))]
        return cells

    def belief(self, agent: int) -> View:
        """What one agent knew at the end of the last `act`."""
        return self._beliefs.view(checks.integer("agent", agent, 0, len(self._planners) - 1))

    @property
    def messages_sent(self) -> int:
        """In this episode: one for each neighbour of each agent in each round."""
        return self._network.sent

    @property
    def messages_lost(self) -> int:
        return self._network.lost

    def _propose(self) -> Array:
        """(proposers, agents, 2). Agents that have always heard the same plan alike, so that is run once."""
        alike: dict[tuple[SafeSearch, bytes], list[int]] = {}
        for agent, dates in enumerate(self._beliefs.dates):
            alike.setdefault((self._planners[agent], dates.tobytes()), []).append(agent)
        taken = set()
        for (planner, _), agents in alike.items():
            own = copy.deepcopy(planner) if planner in taken else planner
            taken.add(planner)
            for agent in agents:
                self._planners[agent] = own
        proposals = np.empty((len(self._planners), len(self._planners), 2), np.int64)
        for agents in alike.values():
            proposals[agents] = self._planners[agents[0]].act(self._beliefs.live_view(agents[0]))
        return proposals
