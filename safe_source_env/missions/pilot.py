"""Running a policy on those of a team who can still work."""

import numpy as np
from numpy.typing import ArrayLike

from ..policies.protocol import BatchPolicy, Policy, start
from ..support.arrays import Array
from ..team.actions import cells_of
from ..team.observations import masks_of, observe
from ..team.subteams import Subteam
from ..team.view import View


class Pilot:
    """A policy that plans sees a smaller team, and begins again whenever that changes.

    A function of observations keeps a row for every robot, since it may have a fixed size or a memory.
    """

    def __init__(self, policy: Policy | BatchPolicy, seed: int) -> None:
        self._policy, self._rng, self._started = policy, np.random.default_rng(seed), False
        self._subteam: Subteam | None = None

    def plan(self, whole: View, agents: Array, obstacles: Array) -> tuple[View, ArrayLike]:
        """The view of these agents, with the obstacles as walls, and the cells that they want."""
        policy, before = self._policy, self._subteam
        if len(agents) == whole.rules.num_agents:
            self._subteam = None
        elif not (before and before.is_of(agents, obstacles)):
            self._subteam = Subteam(whole.rules, agents, obstacles)
        view = self._subteam.view(whole) if self._subteam else whole
        if not isinstance(policy, BatchPolicy):
            if not self._started or self._subteam is not before:
                self._start(view)
            return view, policy.act(view)
        if not self._started:
            self._start(whole)
        observations, masks = observe(whole), masks_of(whole)
        if view is not whole:
            observations[agents], masks[agents] = observe(view), masks_of(view)
        return view, cells_of(whole, policy(observations, masks))[agents]

    def _start(self, view: View) -> None:
        start(self._policy, view, self._rng)
        self._started = True
