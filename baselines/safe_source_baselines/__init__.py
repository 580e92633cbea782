"""SafeSearch and its rivals."""

from .central_step import CentralStep
from .certified_oracle import CertifiedOracle
from .climber import Climber
from .formation_gradient import FormationGradient
from .frontier import Frontier
from .oracle import Oracle
from .plug_in import PlugIn
from .random_moves import RandomMoves
from .safe_lucb import SafeLUCB
from .safemac import SafeMaC
from .safesearch import SafeSearch
from .safesearch_distributed import DistributedSafeSearch
from .safesearch_plus import SafeSearchPlus
from .unconstrained_ucb import UnconstrainedUCB

__all__ = [
    "CentralStep",
    "CertifiedOracle",
    "Climber",
    "DistributedSafeSearch",
    "FormationGradient",
    "Frontier",
    "Oracle",
    "PlugIn",
    "RandomMoves",
    "SafeLUCB",
    "SafeMaC",
    "SafeSearch",
    "SafeSearchPlus",
    "UnconstrainedUCB",
]
