"""SafeSearch without a centre (the paper's section 2.2 and Remark 2)."""

import copy
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array
from safe_source_env.support import checks
from safe_source_env.team.beliefs import Beliefs

from .planning.episodic import Episodic
from .planning.gossip import Network, as_graph
from .safesearch import Memory as SearchMemory
from .safesearch import SafeSearch

MAX_ROUNDS = 10_000


class _Memory(NamedTuple):
    beliefs: Beliefs
    network: Network
    searches: list[SearchMemory]  # by agent; those that have always heard the same share one


class DistributedSafeSearch(Episodic[_Memory]):
    """SafeSearch in which each agent has its own readings and belief, and talks only to its neighbours.

    The agents know the rules and the starts, and share a seed for breaking ties. A step has two exchanges,
    of `rounds` rounds each; by default, enough to cross the graph. A message holds all that its sender knows.

    1. Fusion. Each agent updates its belief from the messages that reach it, as under radio.
    2. Choice. Each agent proposes distinct cells for the team, as SafeSearch would on its own belief. It
       follows the lowest-numbered proposal that reaches it. A walker skips any proposal that was made
       without its current position.

    `graph` is "complete", "ring", "line", or pairs of agents. Each message is lost with probability `loss`.
    If everything arrives, the team moves as SafeSearch does at δ / agents. If not, it is still safe.
    Under radio, the radio is the network, and this is SafeSearch.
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
        if view.rules.has_radio:
            self._planner.reset(view, rng)
        else:
            super().reset(view, rng)

    def act(self, view: View) -> Array:
        return self._planner.act(view) if view.rules.has_radio else super().act(view)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        agents, beliefs = view.rules.num_agents, Beliefs(view)
        search = self._planner.start(beliefs.planning_view(0), rng)
        network = Network(self.graph, agents, self.rounds, self.loss, rng)
        return _Memory(beliefs, network, [search] * agents)

    def choose(self, view: View, memory: _Memory) -> Array:
        beliefs, network, searches = memory
        beliefs.sense(view, network.flood())
        proposals = self._propose(beliefs, searches)
        informed = np.equal(beliefs.dates.T, view.step)  # at [agent, proposer]
        heard = network.flood()
        beliefs.relay(heard)  # a proposal must never arrive ahead of the bounds on which it rests
        usable = heard if view.rules.moves == "jump" else heard & informed
        cells: Array = proposals[usable.argmax(axis=1), np.arange(len(heard))]
        return cells

    def belief(self, agent: int) -> View:
        """What one agent knew at the end of the last `act`."""
        beliefs = self.memory_of().beliefs
        return beliefs.view(checks.integer("agent", agent, 0, len(beliefs.dates) - 1))

    @property
    def messages_sent(self) -> int:
        """In this episode: one for each neighbour of each agent in each round."""
        return self.memory_of().network.sent

    @property
    def messages_lost(self) -> int:
        return self.memory_of().network.lost

    def _propose(self, beliefs: Beliefs, searches: list[SearchMemory]) -> Array:
        """(proposers, agents, 2). Agents that have always heard the same plan alike, so that is run once."""
        alike: dict[tuple[int, bytes], list[int]] = {}
        for agent, dates in enumerate(beliefs.dates):
            alike.setdefault((id(searches[agent]), dates.tobytes()), []).append(agent)
        taken = set()
        for (shared, _), agents in alike.items():
            own = copy.deepcopy(searches[agents[0]]) if shared in taken else searches[agents[0]]
            taken.add(shared)
            for agent in agents:
                searches[agent] = own
        proposals = np.empty((len(searches), len(searches), 2), np.int64)
        for agents in alike.values():
            proposals[agents] = self._planner.choose(beliefs.planning_view(agents[0]), searches[agents[0]])
        return proposals
