"""The named scenarios, and their ids in the PettingZoo and Gymnasium registries."""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import Any

import gymnasium
import pettingzoo

from ..fields import samples
from ..fields.generators import Crops, Emitters, Moats, MovingPeaks, Peaks
from ..support.arrays import Array
from ..support.checks import Uniform, unknown
from .scenario import Hazard, Scenario

NAMESPACE = "safe_source"
DEFAULT = "peaks"


@dataclasses.dataclass(frozen=True)
class _Entry:
    summary: str
    build: Callable[[], Scenario]  # called at first use, since some read files


_entries: dict[str, _Entry] = {}


def scenario_names() -> dict[str, str]:
    """The id of each registered scenario, and what it tests."""
    return {name: entry.summary for name, entry in _entries.items()}


def versioned_name(name: str) -> str:
    """A scenario's id. A bare name means its newest version."""
    name = name.removeprefix(f"{NAMESPACE}/")
    if name in _entries:
        return name
    versions = [_split(known) for known in _entries]
    if matches := [version for bare, version in versions if bare == name]:
        return f"{name}-v{max(matches)}"
    raise unknown("scenario", name, _entries if _split(name)[0] != name else dict(versions))


def get_scenario(scenario: str | Scenario = DEFAULT, **settings: Any) -> Scenario:
    """A scenario by name, or the one given, with any settings changed."""
    if isinstance(scenario, str):
        scenario = _entries[versioned_name(scenario)].build()
    if not isinstance(scenario, Scenario):
        raise TypeError(f"scenario must be a name or a Scenario, not {scenario!r:.60}")
    return scenario.replace(**settings)


def register_scenario(name: str, scenario: Scenario, summary: str = "") -> str:
    """Add a scenario to the catalog and to both registries. Returns its id there.

    A name without a version gets -v0. A version never changes, so other settings need a new one.
    """
    if not isinstance(scenario, Scenario):
        raise TypeError(f"scenario must be a Scenario, not {scenario!r:.60}")
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"a scenario's name holds letters, digits, '.', '_' and '-', not {name!r}")
    name = "{}-v{}".format(*_split(name))
    if name not in _entries:
        # The registries hold the scenario itself, so that a worker process can rebuild it from a spec.
        _register(name, _Entry(summary, lambda: scenario), scenario)
    elif get_scenario(name) != scenario:
        raise ValueError(f"{name} is registered with other settings; give these a new version")
    return f"{NAMESPACE}/{name}"


def _split(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(.+)-v(\d+)", name)
    return (match[1], int(match[2])) if match else (name, 0)


def _register(name: str, entry: _Entry, scenario: str | Scenario) -> None:
    env_id, kwargs, home = f"{NAMESPACE}/{name}", {"scenario": scenario}, "safe_source_env.interfaces"
    pettingzoo.register("parallel", env_id, f"{home}.parallel:parallel_env", kwargs=kwargs)
    pettingzoo.register("aec", env_id, f"{home}.aec:env", kwargs=kwargs)
    gymnasium.register(
        env_id,
        f"{home}.team:TeamEnv",
        vector_entry_point=f"{home}.vector:TeamVectorEnv",
        kwargs=kwargs,
        order_enforce=False,
        disable_env_checker=True,  # it checks itself, and a wrapper would swallow assignments
    )
    _entries[name] = entry


def _builtin(name: str, summary: str, build: Callable[[], Scenario]) -> None:
    _register(name, _Entry(summary, functools.cache(build)), name)


def _on_fixed_field(field: Array, **settings: Any) -> Scenario:
    """One of our own maps, whose values run from 0 to 100, with the paper's limits and noise."""
    return Scenario(
        field=field, scale=100, background=0, b=Uniform(2, 19), c=30, noise_variance=25, **settings
    )


_builtin(
    "paper-v0",
    "The paper's field and rules: agents jump, and distinct cells count",
    lambda: _on_fixed_field(samples.paper_field(), moves="jump", objective="cells"),
)
_builtin("peaks-v0", "Six new peaks each episode; agents walk", Scenario)
_builtin("peaks-jump-v0", "The same, jumping", lambda: Scenario(moves="jump"))
_builtin(
    "passes-v0",
    "A high floor: the sources are joined only by narrow, curved passes",
    lambda: Scenario(field=Peaks(heights=(60, 110), widths=(2.5, 3.5), pass_height=45), b=1, c=25),
)
_builtin(
    "ceiling-v0",
    "A dose limit: the gradient points into the unsafe cells",
    lambda: Scenario(b=Uniform(-1.25, -0.8), c=-70),
)
_builtin(
    "hazard-v0",
    "A separate, sharp-edged hazard rings the sources; cutting across it pays",
    lambda: Scenario(hazard=Hazard(Moats(), noise_variance=25), b=-1, c=-50),
)
_builtin(
    "mixed-team-v0",
    "Agents differ in radius, noise and tolerance",
    lambda: Scenario(sensor_radius=(1, 2, 3), noise_variance=(9, 25, 100), b=(15, 5, 2)),
)
_builtin(
    "swarm-v0",
    "16 agents and 24 sources on 128 x 128 cells",
    lambda: Scenario(field=Peaks(shape=(128, 128), count=24, widths=(5, 8), spacing=20), num_agents=16),
)
_builtin(
    "seabed-v0",
    "Measured bathymetry: find the strait's deeps and never run aground",
    lambda: _on_fixed_field(samples.strait_depths()),
)
_builtin(
    "terrain-v0",
    "Random crops of measured elevation: rough, with many false peaks",
    lambda: Scenario(field=Crops(samples.fault_elevations())),
)
_builtin(
    "moving-peaks-v0",
    "Sources wander, wax and wane among static hazards; a team must keep looking",
    lambda: Scenario(
        field=MovingPeaks(spacing=14),
        drift=4,
        frame_steps=10,
        hazard=Hazard(Peaks(count=8, heights=(80, 110), widths=(1.5, 3), spacing=8), noise_variance=25),
        b=-1,
        c=-50,
    ),
)
_builtin(
    "moving-ceiling-v0",
    "Moving sources under a dose limit: danger comes to the agent",
    lambda: Scenario(
        field=MovingPeaks(spacing=14, speeds=(0.25, 0.35)),
        drift=4,
        frame_steps=10,
        noise_variance=9,
        b=Uniform(-1.25, -0.8),
        c=-70,
    ),
)
_builtin(
    "tide-v0",
    "Measured bathymetry under a tide: some ways are open only at high water",
    lambda: Scenario(
        field=Peaks(shape=(62, 80), count=12),
        hazard=Hazard(samples.tidal_depths(), noise_variance=0.01, scale=10),
        frame_steps=10,
        b=1,
        c=2,
    ),
)
_builtin(
    "radio-v0",
    "Peaks with a radio range of 8 cells: each agent has its own belief",
    lambda: Scenario(radio_range=8),
)
_builtin(
    "faint-hazard-v0",
    "The ringing hazard under a noisy sensor: proof is dear, and risk pays",
    lambda: Scenario(hazard=Hazard(Moats(), noise_variance=900), b=-1, c=-50),
)
_builtin(
    "radiation-v0",
    "Point counters among inverse-square sources, under a dose limit",
    lambda: Scenario(
        field=Emitters(), sensor="counts", sensor_radius=0, log_slope=1 / 3, scale=300, b=-1, c=-300
    ),
)
_builtin(
    "expedition-v0",
    "The open problem: moving sources, a faint hazard, a lossy radio and collisions",
    lambda: Scenario(
        field=MovingPeaks(shape=(64, 64), count=10, spacing=14),
        drift=4,
        frame_steps=10,
        hazard=Hazard(
            Peaks(shape=(64, 64), count=13, heights=(80, 110), widths=(1.5, 3), spacing=8), noise_variance=400
        ),
        b=-1,
        c=-50,
        num_agents=5,
        radio_range=12,
        radio_loss=0.1,
        collisions="block",
    ),
)
