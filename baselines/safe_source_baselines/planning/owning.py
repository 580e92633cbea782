"""Whom a policy decides for: the whole team or, under radio, the agent that owns its view."""

import numpy as np

from safe_source_env.kernels import NOBODY, Array, Knowledge, agents_of, inline, kernel, last_heard, team_of


@inline
def own_agents(known: Knowledge) -> range:
    """The agents whose moves will be used."""
    owner = team_of(known).owner
    return range(0, len(agents_of(known))) if owner == NOBODY else range(owner, owner + 1)


@inline
def in_touch(known: Knowledge, index: int) -> bool:
    """Was this agent heard at this step?"""
    team = team_of(known)
    return bool(team.owner == NOBODY or last_heard(known, agents_of(known)[index]) == team.step)


@kernel
def all_staying(known: Knowledge) -> Array:
    """New moves, shaped (agents, 2), in which each agent stays."""
    cells = np.empty((len(agents_of(known)), 2), np.int64)
    for index, agent in enumerate(agents_of(known)):
        cells[index, 0], cells[index, 1] = agent.row, agent.col
    return cells
