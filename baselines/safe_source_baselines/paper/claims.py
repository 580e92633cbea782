"""The paper's claims, each judged from a run by a rule that is fixed here."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from safe_source_env.evaluation.intervals import Interval, mean_interval, share_interval

from .experiments import BASE, BY_AGENTS, BY_RADIUS, BY_RHO, CENTRAL_STEP, GROWTH, HORIZON, PLUG_IN, Run

NEARLY_ALWAYS = 0.95  # 1 - δ
SLOPE_SPAN = 100  # the slope is fitted from this fraction of the long run's steps to its end

Runs = Mapping[str, Run]


class Claim(NamedTuple):
    claim: str
    measured: str  # with 95% intervals in brackets
    holds: bool

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "does not hold"


def judge(runs: Runs) -> list[Claim]:
    return [
        _no_violations(runs),
        _all_located(runs[BASE].trials),
        _trend("More agents give more regret", runs, BY_AGENTS, "regret", +1),
        _trend("More agents locate the sources sooner", runs, BY_AGENTS, "located_at", -1),
        _trend("A larger r gives less regret", runs, BY_RADIUS, "regret", -1),
        _trend("A larger ρ locates the sources later", runs, BY_RHO, "located_at", +1),
        _sublinear(runs[GROWTH].regret),
        _fails_alone(PLUG_IN, runs[PLUG_IN].trials),
        _fails_alone(CENTRAL_STEP, runs[CENTRAL_STEP].trials),
    ]


def _no_violations(runs: Runs) -> Claim:
    """Runs share their levels, so the level is the unit, and it fails if any run of SafeSearch does."""
    trials = pd.concat(run.trials for name, run in runs.items() if name not in (PLUG_IN, CENTRAL_STEP))
    violated = trials.groupby("seed")["violations"].sum() > 0
    measured = (
        f"{(trials['violations'] > 0).sum():,} of {len(trials):,} episodes with a violation; "
        f"{_percent(_share(violated))} of levels"
    )
    return Claim("SafeSearch has no violations", measured, not violated.any())


def _all_located(trials: pd.DataFrame) -> Claim:
    located = _share(trials["located"])
    measured = f"located in {_percent(located)}; certified in {_percent(_share(trials['certified']))}"
    return Claim(
        f"All three sources are located by step {HORIZON}", measured, located.estimate >= NEARLY_ALWAYS
    )


def _trend(claim: str, runs: Runs, series: Mapping[str, str], column: str, sign: int) -> Claim:
    """It holds if each change, paired by level, has its whole interval on the claimed side of 0."""
    values = [runs[name].trials[column] for name in series.values()]
    changes = [mean_interval(after - before) for before, after in itertools.pairwise(values)]
    means = ", ".join(f"{value.mean():,.0f} at {label}" for label, value in zip(series, values, strict=True))
    steps = " and ".join("{:+,.0f} [{:+,.0f}, {:+,.0f}]".format(*change) for change in changes)
    holds = all(sign * change.low > 0 and sign * change.high > 0 for change in changes)
    return Claim(claim, f"{'regret' if column == 'regret' else 'step'} {means}; changes {steps}", holds)


def growth_slope(regret: pd.DataFrame) -> Interval:
    """The mean over trials of the slope of log cumulative regret against log steps."""
    late = regret[regret.index >= regret.index[-1] / SLOPE_SPAN]
    return mean_interval(np.polyfit(np.log(late.index), np.log(late.to_numpy()), 1)[0])


def _sublinear(regret: pd.DataFrame) -> Claim:
    slope, last = growth_slope(regret), regret.index[-1]
    measured = "log-log slope {:.3f} [{:.3f}, {:.3f}]".format(*slope)
    return Claim(
        "Regret is sublinear", f"{measured} from step {last // SLOPE_SPAN:,} to {last:,}", slope.high < 1
    )


def _fails_alone(name: str, trials: pd.DataFrame) -> Claim:
    """It holds if the interval shows that most episodes do."""
    violated = trials["violations"] > 0
    either = _share(trials["stuck"] | violated)
    measured = (
        f"in {_percent(either)}: stuck in {trials['stuck'].mean():.1%}, a violation in {violated.mean():.1%}"
    )
    return Claim(f"{name} gets stuck or violates", measured, either.low > 0.5)


def _share(happened: pd.Series) -> Interval:
    return share_interval(int(happened.sum()), len(happened))


def _percent(share: Interval) -> str:
    return "{:.1%} [{:.1%}, {:.1%}]".format(*share)
