"""What the interfaces share: spaces, info, and access to one level."""

import operator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ..core.scoring import EPISODE_REGRET, REGRET, REWARD
from ..simulation.stepping import Stepper
from ..simulation.truth import Truth, truth_of
from ..support.arrays import Array
from ..support.checks import choice
from ..task.scenario import Scenario
from ..team.view import View
from .settings import Settings, fixed

RENDER_MODES = ["rgb_array", "human", "ansi"]
RENDER_FPS = 20


def team_scores(scores: Array) -> Array:
    """SCORES for one controller, shaped (6, envs): the agents' sums, but the team's reward and regret."""
    agents = scores.shape[2]
    totals: Array = scores @ np.ones(agents)
    totals[REWARD], totals[REGRET], totals[EPISODE_REGRET] = scores[[REWARD, REGRET, EPISODE_REGRET], :, 0]
    return totals


def with_team_reward(scenario: Scenario) -> Scenario:
    """One controller earns the team's reward, however the scenario would share it out."""
    return scenario if scenario.reward == "team" else scenario.replace(reward="team")


class Shell(Settings):
    """An interface to an engine. `index` picks one environment of a batch."""

    render_mode: str | None
    render_agent: int | None = None  # whose knowledge pictures show, unless `render` is told
    _renderers: dict[tuple[str | None, int], Any]  # by render mode and environment

    def _attach(self, engine: Stepper, render_mode: str | None) -> None:
        self.engine, self._renderers = engine, {}
        self.render_mode = None if render_mode is None else choice("render_mode", render_mode, RENDER_MODES)

    @property
    def state_space(self) -> spaces.Box:
        return spaces.Box(-1.0, 1.0, (self.engine.state_size,), np.float32)

    def view(self, index: int = 0, agent: int | None = None) -> View:
        """All that a policy may know. Under radio, say which `agent`'s."""
        return self.engine.view(index, agent)

    def truth(self, index: int = 0) -> Truth:
        """The true level, for scoring and plots."""
        return truth_of(*self.engine.locate(index, "truth()"))

    def state(self, index: int = 0) -> Array:
        """A compact vector for a centralised critic. It holds truth."""
        engine, index = self.engine.locate(index, "state()")
        state: Array = engine.states(index, 1)[0]
        return state

    def render(self, *, agent: int | None = None) -> Any:
        return self._draw(0, agent)

    def close(self) -> None:
        for renderer in self._renderers.values():
            renderer.close()

    def _actions_for(self, cells: ArrayLike, index: int = 0) -> Array:
        actions = np.empty(self.scenario.num_agents, np.int64)
        self.engine.actions_for(index, cells, actions)
        return self.engine.controls.for_user(actions)

    def _renderer(self, index: int) -> Any:
        if (key := (self.render_mode, index)) not in self._renderers:
            from ..rendering import Renderer

            self._renderers[key] = Renderer(choice("render_mode", self.render_mode, RENDER_MODES))
        return self._renderers[key]

    def _follow(self) -> None:
        """Extend the trails after a reset or step, and update a window. Only called with a render mode."""
        for index in range(self.engine.num_envs):
            self._renderer(index).follow(*self.engine.locate(index, "render()"))
        if self.render_mode == "human":
            self._draw(0)

    def _draw(self, index: int, agent: int | None = None) -> Any:
        if self.render_mode is None:
            raise ValueError(f"to render, make the environment with a render_mode: {', '.join(RENDER_MODES)}")
        agent = self.render_agent if agent is None else agent
        return self._renderer(index).draw(*self.engine.locate(index, "render()"), agent)


class BatchShell(Shell):
    """An interface to many environments."""

    num_envs: int = fixed("num_envs", operator.attrgetter("engine.num_envs"))
    threads = fixed("threads")
    final_states: Array | None = None  # the last `states()` of episodes that a step ended and replaced

    def states(self) -> Array:
        """Every environment's `state()`, a row each."""
        return self.engine.states()
