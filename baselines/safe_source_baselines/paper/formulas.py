"""The paper's width of the bounds (10) and its condition on exploration times (32), as printed."""

import math
from collections.abc import Iterable

from safe_source_env.support import checks


def printed_beta(
    step: int,
    *,
    cells: int,
    prior_error: float,
    prior_variances: tuple[float, float],
    noise_variances: tuple[float, float],
    delta: float = 0.05,
) -> float:
    """The least width of the bounds at a step, in standard deviations: the paper's β (10).

    `prior_error` is the Euclidean distance from the prior mean to the field. `prior_variances` are the least
    and greatest eigenvalue of the prior covariance, and `noise_variances` the bounds of Assumption 2.
    """
    step, cells = checks.integer("step", step, 0), checks.integer("cells", cells, 1)
    least_prior, most_prior = checks.interval("prior_variances", prior_variances, checks.positive)
    least_noise, most_noise = checks.interval("noise_variances", noise_variances, checks.positive)
    c1 = checks.within("prior_error", prior_error, 0) / math.sqrt(least_prior)
    c2 = most_noise**2 * math.sqrt(max(2, 2 / least_noise))
    growth = most_prior / least_prior + most_prior * step / least_noise**2
    confidence = checks.probability("delta", delta) ** (2 / cells)
    return math.sqrt(cells) * c1 + cells * c2 * math.sqrt(math.log(growth / confidence))


def too_early_explorations(gamma: Iterable[int]) -> list[int]:
    """Each t whose exploration time γ_t is too early for Theorem 1, which needs t <= √γ_t ln γ_t (32).

    It starts from t = 2, because ⌊1^ρ⌋ = 1 breaks (32) for every ρ, and one step changes no rate of growth.
    """
    times = sorted({checks.integer("each time in gamma", time, 0) for time in gamma})
    return [t for t, time in enumerate(times[1:], start=2) if t > math.sqrt(time) * math.log(time)]
