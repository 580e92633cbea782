import os
import platform
import subprocess
import sys

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines.formation_gradient import FormationGradient
from safe_source_baselines.safe_lucb import SafeLUCB
from safe_source_baselines.safemac import SafeMaC
from safe_source_env.task.catalog import scenario_names

CERTIFYING = [SafeLUCB, FormationGradient]
RIVALS = [*CERTIFYING, SafeMaC]
SHARED_BELIEF = [name for name in scenario_names() if not sse.get_scenario(name).has_radio]
ROWS, COLS = np.indices((21, 41))


def hill(col, height=80):
    return height * np.exp(-((ROWS - 10) ** 2 + (COLS - col) ** 2) / 72)


def task(field, **changes):
    return {"field": field, "b": 1, "c": 5, "noise_variance": 1, "max_cycles": 200} | changes


def play(policy, scenario="peaks", **settings):
    """Each view, with the cells that the policy chose from it."""
    env = sse.parallel_env(scenario, **settings)
    env.reset(seed=1)
    policy.reset(env.unwrapped.view(), np.random.default_rng(0))
    while env.agents:
        view = env.unwrapped.view()
        cells = policy.act(view)
        yield view, cells
        env.step(env.unwrapped.actions_for(cells))


def path(policy, **settings):
    return np.array([cells for _, cells in play(policy, **settings)])


@pytest.mark.parametrize("scenario", SHARED_BELIEF)
@pytest.mark.parametrize("rival", RIVALS)
def test_moves_are_legal_and_certified_where_promised(rival, scenario):
    for view, cells in play(rival().tuned_for(scenario), scenario, max_cycles=60):
        assert not view.rules.walls[*cells.T].any()
        assert view.rules.moves == "jump" or np.abs(cells - view.positions).max() <= 1
        assert rival not in CERTIFYING or view.certified[np.arange(len(cells)), *cells.T].all()


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-8, 0), (1, 1e6)])
@pytest.mark.parametrize("moves", ["walk", "jump"])
@pytest.mark.parametrize("rival", RIVALS)
def test_one_agent_ends_on_the_summit_in_any_units(rival, moves, unit, offset):
    settings = task(
        (20 + hill(20)) * unit + offset,
        c=5 * unit + offset,
        noise_variance=unit**2,
        num_agents=1,
        starts=[(3, 12)],
        moves=moves,
        max_cycles=400,
    )
    assert np.abs(path(rival(), **settings)[-1] - (10, 20)).max() <= 1


@pytest.mark.parametrize("policy", [SafeLUCB(phase=80), FormationGradient(members=1), SafeMaC(optimism=2.5)])
def test_agents_that_start_together_end_on_distinct_sources(policy):
    settings = task(20 + hill(10) + hill(30), num_agents=2, starts=[(10, 4), (11, 4)], max_cycles=400)
    assert sorted(path(policy, **settings)[-1, :, 1]) == pytest.approx([10, 30], abs=1)


@pytest.mark.parametrize("rival", RIVALS)
def test_agents_end_on_distinct_cells_where_cells_count(rival):
    cells = path(rival(), **task(20 + hill(20), objective="cells", moves="jump"))[-1]
    assert len(np.unique(cells, axis=0)) == 3


@pytest.mark.parametrize("rival", RIVALS)
def test_runs_on_a_strip_one_cell_wide(rival):
    settings = task(
        np.linspace(20, 90, 12)[None], num_agents=2, sensor_radius=(1, 3), starts=[(0, 0), (0, 1)]
    )
    assert path(rival(), **settings)[-1, :, 1].max() == 11


def test_safe_lucb_roams_in_its_first_phase_and_then_settles():
    settings = task(20 + hill(20), num_agents=1, starts=[(10, 18)], moves="jump")
    cells = path(SafeLUCB(phase=100, focus=0, near=1), **settings)[:, 0]
    assert len(np.unique(cells[:100], axis=0)) > 60
    assert np.abs(cells[110:] - (10, 20)).max() <= 2


def test_a_formation_gathers_into_a_circle_round_the_summit():
    settings = task(20 + hill(20), num_agents=4, starts=[(3, 12), (5, 9), (12, 8), (15, 12)])
    offsets = path(FormationGradient(members=4, radius=3, gain=30, momentum=0.5), **settings)[-1] - (10, 20)
    assert np.hypot(*offsets.T) == pytest.approx(3, abs=1)
    assert np.abs(offsets.mean(axis=0)).max() < 1


def test_safemac_trusts_its_own_bounds():
    steps = play(SafeMaC(beta=3, length=5, roughness=0.01), max_cycles=100)
    assert any(not view.certified[np.arange(3), *cells.T].all() for view, cells in steps)


def test_safemac_goes_round_unsafe_ground():
    field = 30 + hill(32, 70) - 45 * np.exp(-((COLS - 18) ** 2) / 18 - (ROWS - 10) ** 2 / 50)
    cells = path(SafeMaC(4, 2.5, 3, 0.02), **task(field, c=15, num_agents=1, starts=[(10, 5)]))[:, 0]
    assert field[*cells.T].min() >= 15
    assert np.abs(cells[-1] - (10, 32)).max() <= 1


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it names x86 kernels of OpenBLAS")
def test_safemacs_scores_do_not_depend_on_the_blas_kernel():
    code = (
        "import safe_source_env as sse\n"
        "for name in ('ceiling', 'mixed-team'):\n"
        "    print(sse.evaluate('safemac', name, 12, split='tune').episodes.regret.tolist())"
    )
    native, *others = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | kernel)
        for kernel in ({}, {"OPENBLAS_CORETYPE": "Prescott"}, {"OPENBLAS_CORETYPE": "Nehalem"})
    )
    assert others == [native, native]


@pytest.mark.parametrize(
    ("rival", "name", "value"),
    [
        (SafeLUCB, "phase", -1),
        (SafeMaC, "beta", 0),
        (SafeMaC, "length", np.nan),
        (FormationGradient, "momentum", 1),
    ],
)
def test_bad_parameters_are_named(rival, name, value):
    with pytest.raises(ValueError, match=name):
        rival(**{name: value})
