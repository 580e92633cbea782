"""What the towers read: the observation and, for a central critic, the state as one agent sees it."""

import numpy as np

from safe_source_env import Scenario
from safe_source_env.kernels import Array, Entry, inline
from safe_source_env.simulation.engine import Engine
from safe_source_env.team.observations import FAR

from .. import layout
from ..network import squash
from .parity import basis_of, joined
from .products import LINE, ROWS, change_basis
from .symmetry import Turns, observation_turns, side_by_side, with_vectors

# The columns of an agent in `states()`: its place (row, column, value), its margin, and a best place.
_OWN_PLACE, _VALUE, _MARGIN, _BEST_PLACE, _PER_AGENT = 0, 2, 3, 4, 7
_FACTS = 4  # the agent's value and margin, the team's mean value, and F*
_NEAREST = 4  # the critic sees the ways to this many agents, its own included, and as many best places


def input_scales() -> tuple[Array, Array]:
    """The knees and gains of `squash`. Valleys decide an episode, and there slopes and margins are small."""
    knees = np.full(layout.SIZE, 100, np.float32)  # next to straight
    knees[layout.RISE], knees[layout.UNCERTAINTY], knees[layout.MASS] = 0.5, 0.2, 0.3
    knees[[layout.THRESHOLD, layout.MARGIN]] = 0.3
    knees[layout.TIME], knees[layout.WAYS[:, layout.DISTANCE]] = 0.5, 0.3
    gains = 3 * (1 + knees)  # the few single numbers must not drown among the many of the squares
    gains[[layout.RISE, layout.UNCERTAINTY, layout.UNSEEN, layout.MASS]] /= 3
    gains[layout.SAFETY] /= 6
    gains[[layout.SIGN, layout.ROW, layout.COL]] /= 6
    return knees, gains


class Inputs:
    """Turns a step of a batch into *features*: a row an agent, in the coordinates of `critic_basis`.

    The actor's are the first, so it reads nothing of the state.
    """

    def __init__(self, scenario: Scenario, central: bool) -> None:
        self.actor_turns = self.critic_turns = observation_turns()
        self.actor_basis = self.critic_basis = basis_of(self.actor_turns, ROWS)
        self._nearest = min(scenario.num_agents, _NEAREST)
        if central:
            overview = _overview_turns(2 * self._nearest)
            basis = basis_of(overview, ROWS)
            self.critic_turns = side_by_side(self.actor_turns, overview)
            self.critic_basis = joined(self.actor_basis, basis._replace(sources=basis.sources + layout.SIZE))
        self.width = LINE * -(-len(self.critic_basis.sources) // LINE)
        self._central, self._scales, self._matrix = central, input_scales(), self.critic_basis.matrix()

    def fill(self, features: Array, observations: Array, engine: Engine) -> None:
        matrix, count = self._matrix, len(features)
        plain = np.empty((count, matrix.shape[1]), np.float32)
        _squash(observations, *self._scales, plain)
        if self._central:
            _fill_overviews(engine.states(), engine.rules.shape, self._nearest, plain)
        change_basis(plain, matrix.indptr, matrix.indices, matrix.data, features, count)


def _overview_turns(ways: int) -> Turns:
    downs = _FACTS + 4 * np.arange(ways)
    return with_vectors(_FACTS + 4 * ways, np.stack([downs + layout.DOWN, downs + layout.ACROSS], axis=1))


_squashed = inline(squash)


@Entry
def _squash(observations: Array, knees: Array, gains: Array, out: Array) -> None:
    for row in range(len(observations)):
        for column in range(len(knees)):
            out[row, column] = _squashed(observations[row, column], knees[column], gains[column])


@Entry
def _fill_overviews(states: Array, grid: tuple[int, int], nearest: int, out: Array) -> None:
    """After each observation, the true facts, and the ways to the nearest agents and best places."""
    agents = len(out) // len(states)
    distances = np.empty(agents)
    for team in range(len(states)):
        mean = 0.0
        for own in range(0, agents * _PER_AGENT, _PER_AGENT):
            mean += states[team, own + _VALUE] / agents
        for agent in range(agents):
            row, own, at = team * agents + agent, agent * _PER_AGENT, layout.SIZE
            for fact in (
                np.float64(states[team, own + _VALUE]),
                np.float64(states[team, own + _MARGIN]),
                mean,
                np.float64(states[team, -1]),
            ):
                out[row, at], at = 4 * fact, at + 1
            for place in (_OWN_PLACE, _BEST_PLACE):
                for other in range(agents):
                    down, across = _offset(states, team, own, other * _PER_AGENT + place, grid)
                    distances[other] = max(abs(down), abs(across))
                for _ in range(nearest):
                    other = int(distances.argmin())
                    down, across = _offset(states, team, own, other * _PER_AGENT + place, grid)
                    distance, distances[other] = distances[other], np.inf
                    out[row, at + layout.DOWN] = down / (distance + 2)
                    out[row, at + layout.ACROSS] = across / (distance + 2)
                    out[row, at + layout.DISTANCE] = 3 * distance / (distance + FAR / 2)
                    out[row, at + layout.HEIGHT] = 4 * states[team, other * _PER_AGENT + place + _VALUE]
                    at += 4


@inline
def _offset(states: Array, team: int, start: int, end: int, grid: tuple[int, int]) -> tuple[float, float]:
    """In cells."""
    down, across = states[team, end] - states[team, start], states[team, end + 1] - states[team, start + 1]
    return down * grid[0], across * grid[1]
