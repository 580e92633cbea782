"""Small environments for tests."""

import dataclasses

import numpy as np

import safe_source_env as sse

NORTH, WEST, STAY, EAST, SOUTH = 1, 3, 4, 5, 7
SCENARIO_IDS = list(sse.scenario_names())


def board(field, starts, **settings):
    """A reset environment on a field drawn in the test, with nearly no noise and a floor of 1."""
    defaults = {"b": 1, "c": 1, "noise_variance": 1e-6, "sensor_radius": 1, "scale": 100, "background": 0}
    env = sse.parallel_env(field=field, starts=starts, num_agents=len(starts), **defaults | settings)
    env.reset(seed=0)
    return env


def step(env, *actions):
    """Step a parallel environment. Returns its rewards and infos as lists."""
    _, rewards, _, _, infos = env.step(dict(zip(env.possible_agents, actions, strict=True)))
    return list(rewards.values()), list(infos.values())


def as_cells(windows, positions):
    """A view's readings as robots would report them."""
    return [
        (np.argwhere(~np.isnan(window)) + position - len(window) // 2, window[~np.isnan(window)])
        for window, position in zip(windows, positions, strict=True)
    ]


def masked_random(masks, rng):
    return (masks * rng.random(masks.shape)).argmax(axis=-1)


def moving_scenario(rng):
    """A random scenario whose field, hazard or both are stacks. Some end before the episode does."""
    still = random_scenario(rng)

    def stack(layer):
        changes = rng.uniform(-1, 1, (rng.integers(2, 9), *layer.shape)) * rng.choice([0.5, 8])
        return np.concatenate([[layer], layer + changes.cumsum(axis=0)])

    hazard, which = still.hazard, rng.integers(3) if still.hazard else 0
    if which:
        hazard = sse.Hazard(stack(hazard.field), hazard.noise_variance)
    field = still.field if which == 1 else stack(still.field)
    return dataclasses.replace(still, field=field, hazard=hazard, drift=None, frame_steps=rng.integers(1, 5))


def random_scenario(rng, largest=7):
    """A small scenario that mixes every kind of setting."""
    shape, agents = rng.integers(1, largest + 1, 2), int(rng.integers(1, 4))
    field, hazard = rng.uniform(-20, 100, (2, *shape))
    field[rng.random(shape) < 0.15] = np.nan
    field[0, 0] = hazard[0, 0] = 50  # safe for all, so that there is always a start
    ceiling = rng.random() < 0.5
    return sse.Scenario(
        field=field,
        hazard={"field": hazard, "noise_variance": rng.uniform(1, 30, agents)}
        if rng.random() < 0.3
        else None,
        num_agents=agents,
        b=rng.uniform(-1.2, -0.7, agents) if ceiling else {"uniform": [1, 4]},
        c=-70 if ceiling else 40,
        background=0,
        sensor_radius=rng.integers(1, rng.choice([3, 6]), agents),
        noise_variance={"uniform": [1, 30]} if rng.random() < 0.5 else 9,
        noise_correlation=rng.choice([0, 0.5]),
        min_prominence=rng.choice([0, 10, 40]),
        moves=rng.choice(["walk", "jump"]).item(),
        objective=rng.choice(["sources", "cells"]).item(),
        reward=rng.choice(["team", "own", "marginal"]).item(),
        observation=rng.choice(["local", "window", "map"]).item(),
        shield=rng.random() < 0.3,
        max_cycles=15,
    )
