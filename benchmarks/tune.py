"""Tune each policy on each scenario's tuning seeds, and write tuned/<policy>.json.

    python benchmarks/tune.py [--policy NAME ...] [--scenario NAME ...]

Every policy gets the same number of settings, and episodes are spent on them by successive halving.
"""

import itertools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

import safe_source_baselines
from safe_source_baselines.formation_gradient import FormationGradient
from safe_source_baselines.planning.tuning import FORMAT_VERSION, kind_of
from safe_source_baselines.safe_lucb import SafeLUCB
from safe_source_baselines.safemac import SafeMaC
from safe_source_baselines.safesearch import SafeSearch
from safe_source_baselines.safesearch_plus import SafeSearchPlus
from safe_source_env import batch_env
from safe_source_env.evaluation.episodes import run_episodes
from safe_source_env.support.checks import choice
from safe_source_env.task.catalog import get_scenario, scenario_names, versioned_name
from safe_source_env.task.seeds import episode_seeds

Settings = dict[str, Any]
Rounds = Sequence[tuple[int, int]]  # how many settings stay in, and the episodes that each has had by then

TUNED = Path(safe_source_baselines.__file__).parent / "tuned"
ROUNDS: Rounds = ((16, 6), (8, 14), (4, 32), (2, 60))
SWARM_ROUNDS: Rounds = ((16, 1), (8, 2), (4, 4), (2, 8))  # an episode there averages over 16 agents
EXPEDITION_ROUNDS: Rounds = ((16, 2), (8, 5), (4, 10), (2, 20))  # an episode there runs five planners
AS_PRINTED = {("safesearch", "paper-v0"): {"rho": 2, "near": 0}}


def grid(**values: Sequence[Any]) -> list[Settings]:
    return [dict(zip(values, chosen, strict=True)) for chosen in itertools.product(*values.values())]


def around(**values: Sequence[Any]) -> list[Settings]:
    """The first value of every parameter, and then each of its other values, one change at a time."""
    centre = {name: first for name, (first, *_) in values.items()}
    return [centre, *(centre | {name: other} for name, (_, *others) in values.items() for other in others)]


_TIMETABLES = [*grid(rho=(1.75, 2, 3.5, 4, 5), near=(0, 1)), *grid(rho=(1.5, 2.25, 2.5, 3, 6, 8), near=(1,))]
GRIDS: dict[Any, list[Settings]] = {
    SafeSearch: _TIMETABLES,
    SafeSearchPlus: _TIMETABLES,
    SafeLUCB: [
        *grid(phase=(10, 60), focus=(0,), near=(1,)),
        *grid(phase=(10, 20, 40, 65, 100, 160, 240), focus=(6, 30), near=(1,)),
    ],
    FormationGradient: [
        *grid(members=(1,), radius=(1,), gain=(15, 30, 100, 300), momentum=(0, 0.6, 0.9)),
        *grid(members=(3,), radius=(0.7, 1.5), gain=(30, 100), momentum=(0.6,)),
    ],
    SafeMaC: [  # from a smooth constraint to one with cliffs
        *grid(beta=(3,), optimism=(0.8, 1.3, 1.8), length=(5,), roughness=(0.01,), accuracy=(0.12, 0.25)),
        *grid(beta=(3.5,), optimism=(1.3, 1.8), length=(4,), roughness=(0.04,), accuracy=(0.2,)),
        *grid(beta=(3, 4), optimism=(1.2, 1.7), length=(2,), roughness=(0.2, 0.4), accuracy=(0.25,)),
    ],
}
POLICIES = {policy.name: policy for policy in GRIDS}

# Drift adds too many parameters for a product. A period of 800 steps never comes round.
_MOVING_TIMETABLES = around(
    rho=(8, 3, 5, 12),
    near=(1, 0, 2, 3),
    period=(300, 100, 200, 500, 800),
    scouts=(1, 2),
    stale=(3, 1, 8),
    reserve=(2, 1, 3),
)
MOVING_GRIDS: dict[Any, list[Settings]] = {
    SafeSearch: _MOVING_TIMETABLES,
    SafeSearchPlus: _MOVING_TIMETABLES,
    SafeLUCB: around(
        phase=(45, 10, 20, 30, 60, 90),
        focus=(30, 6, 100),
        near=(0, 1, 2),
        period=(250, 100),
        revisit=(4, 0, 12),
        stale=(1, 0.4),
        reserve=(2, 1, 3),
    ),
    FormationGradient: around(
        members=(1, 3),
        radius=(1,),
        gain=(100, 30, 300, 1000),
        momentum=(0.6, 0, 0.3, 0.9),
        period=(200, 30, 80, 400, 800),
        stale=(2, 0.7, 8),
        reserve=(2, 1, 3),
    ),
}

_POINT_TIMETABLES = around(
    rho=(12, 3, 4, 6), bout=(60, 1, 25, 100, 150), near=(2, 1, 3, 4, 6), patience=(20, 3, 8, 50, 120)
)
POINT_GRIDS: dict[Any, list[Settings]] = {
    SafeSearch: _POINT_TIMETABLES,
    SafeSearchPlus: _POINT_TIMETABLES,
    SafeLUCB: around(
        phase=(60, 1, 15, 30, 100, 150),
        focus=(30, 0, 6, 100),
        near=(2, 1, 3, 4),
        patience=(20, 3, 8, 50, 120),
    ),
    FormationGradient: around(
        members=(1, 3),
        radius=(1, 0.4, 0.7, 1.5, 2),
        gain=(100, 10, 30, 300),
        momentum=(0.6, 0, 0.3, 0.8, 0.9),
        patience=(5, 1, 20, 60),
    ),
    SafeMaC: around(
        beta=(3, 2.3, 4),
        optimism=(1.3, 0.8, 1, 1.8, 2.5),
        length=(5, 3, 4, 7),
        roughness=(0.01, 0.003, 0.03),
        accuracy=(0.12, 0.03, 0.06, 0.2, 0.3),
    ),
}

_RADIO_TIMETABLES = [
    *grid(rho=(3.5, 5, 8), bout=(1,), near=(0, 1)),
    *grid(rho=(12,), bout=(15, 30, 50, 75, 110), near=(0, 1)),
]
_FAINT_TIMETABLES = [
    *grid(rho=(1.5, 2, 2.5, 3.5), bout=(1,), near=(1,)),
    *grid(rho=(12,), bout=(60, 120, 180, 240, 320, 420), near=(1, 2)),
]
_EXPEDITION_TIMETABLES = around(
    rho=(12, 4, 8),
    bout=(1, 25, 60),
    near=(1, 0, 2, 3),
    period=(300, 100, 200, 800),
    scouts=(1, 3, 5),
    stale=(3, 1, 0.3, 8),
    reserve=(2,),
)
_AMONG_STILL_HAZARDS = around(
    beta=(3, 2.3, 4),
    optimism=(1.2, 0.6, 0.9, 1.6, 2),
    length=(2.5, 1.8, 3.5),
    roughness=(0.1, 0.03, 0.2, 0.4),
    accuracy=(0.2,),
    forgetting=(0.3, 0.07, 0.15, 0.6, 1),
    reserve=(0,),
)
SPECIAL_GRIDS: dict[tuple[Any, str], list[Settings]] = {
    (SafeSearch, "radio-v0"): _RADIO_TIMETABLES,
    (SafeSearchPlus, "radio-v0"): _RADIO_TIMETABLES,
    (SafeSearch, "faint-hazard-v0"): _FAINT_TIMETABLES,
    (SafeSearchPlus, "faint-hazard-v0"): _FAINT_TIMETABLES,
    (SafeSearch, "expedition-v0"): _EXPEDITION_TIMETABLES,
    (SafeSearchPlus, "expedition-v0"): _EXPEDITION_TIMETABLES,
    (SafeLUCB, "faint-hazard-v0"): grid(phase=(40, 100, 160, 240), focus=(6, 30), near=(1, 2)),
    # No one kernel suits all of SafeMaC's constraints.
    (SafeMaC, "faint-hazard-v0"): grid(
        beta=(3, 4), optimism=(1.2, 1.7), length=(2,), roughness=(0.1, 0.2, 0.4, 0.8), accuracy=(0.25,)
    ),
    (SafeMaC, "expedition-v0"): _AMONG_STILL_HAZARDS,
    (SafeMaC, "moving-peaks-v0"): _AMONG_STILL_HAZARDS,
    (SafeMaC, "moving-ceiling-v0"): around(
        beta=(3, 2, 4),
        optimism=(0.8, 0.2, 0.5, 1.2),
        length=(4, 2.5, 5),
        roughness=(0.04, 0.01, 0.15),
        accuracy=(0.12,),
        forgetting=(0.3, 0.1, 0.6, 1),
        reserve=(2, 0.5, 1, 3),
    ),
    (SafeMaC, "tide-v0"): around(
        beta=(4,),
        optimism=(1.2, 0.5, 0.8, 1.6, 2, 2.5),
        length=(2, 4),
        roughness=(8, 3, 4, 16, 32),
        accuracy=(0.25, 0.05, 1),
        forgetting=(1,),
        reserve=(3, 2, 4.5, 6),
    ),
}


def candidates_for(policy: Any, scenario_id: str) -> list[Settings]:
    scenario = get_scenario(scenario_id)
    grids = MOVING_GRIDS if scenario.is_moving else POINT_GRIDS if scenario.has_slope else GRIDS
    return SPECIAL_GRIDS.get((policy, scenario_id)) or grids[policy]


def rounds_for(name: str, scenario_id: str) -> Rounds:
    """Fewer episodes where they are dear. On `expedition` SafeSearch keeps them all, as the yardstick."""
    if scenario_id == "expedition-v0":
        return {SafeSearch.name: ROUNDS, SafeMaC.name: SWARM_ROUNDS}.get(name, EXPEDITION_ROUNDS)
    return SWARM_ROUNDS if scenario_id == "swarm-v0" else ROUNDS


def standing(episodes: pd.DataFrame, delta: float) -> tuple[float, float]:
    """Lower is better: settings within the δ budget by mean regret, then the others, safest first."""
    share = float((episodes.violations > 0).mean())
    return share if share > delta else 0.0, float(episodes.regret.mean())


def halve(
    candidates: list[Settings], play: Callable[[Settings, range], pd.DataFrame], rounds: Rounds, delta: float
) -> tuple[Settings, pd.DataFrame]:
    """The best settings and their episodes. All that stay in a round play the same levels."""
    field, played = [(settings, pd.DataFrame()) for settings in candidates], 0
    for kept, total in rounds:
        field = [(each, pd.concat([past, play(each, range(played, total))])) for each, past in field[:kept]]
        field.sort(key=lambda entry: standing(entry[1], delta))
        played = total
    return field[0]


def tune(name: str, scenario_id: str) -> dict[str, Any]:
    """One scenario's entry in a policy's file."""
    policy, scenario = POLICIES[name], get_scenario(scenario_id)
    played: list[int] = []

    def play(settings: Settings, episodes: range) -> pd.DataFrame:
        played.extend(episodes)
        return run_episodes(policy(**settings), scenario, episode_seeds(0, episodes, "tune")).episodes

    printed = AS_PRINTED.get((name, scenario_id))
    candidates = [printed] if printed else candidates_for(policy, scenario_id)
    settings, episodes = halve(candidates, play, rounds_for(name, scenario_id), scenario.delta)
    level = batch_env(scenario)
    level.reset(episode_seeds(0, range(1), "tune"))
    return {
        "for": kind_of(level.view(agent=0).rules),
        "settings": settings,
        "episodes": len(episodes),
        "episodes_in_the_search": len(played),
        "episodes_with_a_violation": int((episodes.violations > 0).sum()),
        "normalized_regret": round(float(episodes.normalized_regret.mean()), 4),
    }


def main(
    policy: Annotated[list[str] | None, typer.Option(help="Tune only these policies.")] = None,
    scenario: Annotated[list[str] | None, typer.Option(help="Tune only on these scenarios.")] = None,
    out: Annotated[
        Path, typer.Option(help="The folder of tuned files.", file_okay=False, exists=True)
    ] = TUNED,
) -> None:
    """Tune policies on tuning seeds. Entries for other scenarios are kept."""
    names = [choice("policy", name, POLICIES) for name in policy or POLICIES]
    scenario_ids = [versioned_name(name) for name in scenario or scenario_names()]
    for name, scenario_id in itertools.product(names, scenario_ids):
        entry, path = tune(name, scenario_id), out / f"{name}.json"
        entries = json.loads(path.read_bytes())["scenarios"] if path.exists() else {}
        stored = {"format": FORMAT_VERSION, "scenarios": entries | {scenario_id: entry}}
        path.write_text(json.dumps(stored, indent=2, sort_keys=True) + "\n")
        typer.echo(f"{name} on {scenario_id}: {entry['settings']}, regret {entry['normalized_regret']}")


if __name__ == "__main__":
    typer.run(main)
