"""The settings of a training run. The named recipes are the TOML files in recipes/."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from safe_source_env import Scenario
from safe_source_env.evaluation.files import read_toml
from safe_source_env.support import checks

RECIPES = Path(__file__).parent / "recipes"
MAX_WIDTH = 2048


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recipe:
    """Training runs in rounds. In each, every team plays one episode and the network learns from them."""

    scenario: str = "peaks"  # unless another is given
    agents: int = 384  # that play in a round; as many whole teams as fit, and at least one
    widths: tuple[int, ...] = (128, 128)  # of the hidden layers
    memory: int = 0  # units of a GRU, which reads the actor's last hidden layer
    central_critic: bool = False  # the critic also reads `states()`, which holds truth
    masked: bool = True  # keep to certified cells, in training and afterwards
    reward: str = "marginal"
    batch_size: int = 2048
    epochs: int = 2  # passes over a round's steps
    resting_share: float = 0.15  # of the steps that follow a stay, the share that is learned from

    teacher: str | None = None  # a policy to imitate first
    watching_rounds: int = 0  # the teacher moves the team
    coached_rounds: int = 0  # the network moves it, and the teacher says what it would have done
    imitation_batch_size: int = 512
    imitation_learning_rate: float = 2e-3

    ppo_rounds: int = 60
    learning_rate: float = 1e-3  # each learning rate falls to zero over its phase
    discount: float = 0.99
    gae_lambda: float = 0.9
    entropy_bonus: float = 0.01

    cost_limit: float | None = None  # violations in a team's episode, which a multiplier learns to hold
    first_multiplier: float = 0.1  # what a violation costs at first, in steps on a source of height `scale`
    multiplier_rate: float = 0.1  # the multiplier changes by at most about this share a round

    def __post_init__(self) -> None:
        if not isinstance(self.widths, list | tuple):
            raise TypeError(f"widths must be a list of integers, not {self.widths!r}")
        checks.store(self, widths=tuple(checks.integer("widths", w, 16, MAX_WIDTH) for w in self.widths))
        for name, value in (("scenario", self.scenario), ("teacher", self.teacher or "")):
            if not isinstance(value, str):
                raise TypeError(f"{name} must be a name, not {value!r}")
        checks.flag("masked", self.masked)
        checks.flag("central_critic", self.central_critic)
        checks.integer("memory", self.memory, 0, MAX_WIDTH)
        Scenario(reward=self.reward)  # refuses an unknown one
        for name, least in {"agents": 1, "epochs": 1, "batch_size": 2, "imitation_batch_size": 2}.items():
            checks.integer(name, getattr(self, name), least)
        for name in ("watching_rounds", "coached_rounds", "ppo_rounds"):
            checks.integer(name, getattr(self, name), 0)
        for name in ("learning_rate", "imitation_learning_rate", "first_multiplier"):
            checks.positive(name, getattr(self, name))
        for name in ("resting_share", "gae_lambda", "entropy_bonus", "multiplier_rate"):
            checks.within(name, getattr(self, name), 0, 1)
        checks.probability("discount", self.discount)
        if self.cost_limit is not None:
            checks.positive("cost_limit", self.cost_limit)
        if bool(self.teacher) != bool(self.imitation_rounds):
            raise ValueError("imitation needs both a teacher and some watching_rounds or coached_rounds")
        if self.memory and not self.widths:
            raise ValueError("a memory reads the last hidden layer, so widths must list one")
        if not self.rounds:
            raise ValueError("the recipe has no rounds: raise ppo_rounds")

    @property
    def imitation_rounds(self) -> int:
        return self.watching_rounds + self.coached_rounds

    @property
    def rounds(self) -> int:
        return self.imitation_rounds + self.ppo_rounds

    def describe(self) -> dict[str, Any]:
        """The settings as JSON."""
        return dataclasses.asdict(self) | {"widths": list(self.widths)}


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(recipe: str | os.PathLike[str], /, **changes: Any) -> Recipe:
    """A recipe by name or from a TOML file, with any settings changed."""
    path = Path(recipe)
    if path.suffix.lower() != ".toml":
        path = RECIPES / f"{checks.choice('recipe', str(recipe), recipe_names())}.toml"
    with read_toml(path) as content:
        values = content | changes
    checks.refuse_unknown_settings(Recipe, values)
    return Recipe(**values)
