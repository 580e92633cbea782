"""Policies for sweeps to load by name, most of them badly behaved."""

import ctypes
import errno
import os
import signal
import time
from pathlib import Path

import numpy as np


class Still:
    def __init__(self, trained_on=()):
        self.trained_on = trained_on

    def reset(self, view, rng):
        print("a policy may print")

    def act(self, view):
        return view.positions


class Leaky(Still):
    """Its randomness runs on from one episode to the next."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def act(self, view):
        return view.positions + self.rng.integers(-1, 2, view.positions.shape)


class Picky(Still):
    def reset(self, view, rng):
        if rng.random() < 0.3:
            raise KeyError("not this level")


class Nonsense(Still):
    def act(self, view):
        return view.positions + 0.5


class Unsuited(Still):
    def tuned_for(self, scenario_id):
        raise ValueError(f"no weights for {scenario_id}")


class Fatal(Still):
    def __init__(self, share):
        self.share = share

    def reset(self, view, rng):
        if rng.random() < self.share:
            os.kill(os.getpid(), signal.SIGKILL)


class KilledOnce(Leaky):
    """Dies if it finds the file `kill`, as if someone had killed its worker."""

    def reset(self, view, rng):
        try:
            Path(__file__).with_name("kill").unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)


class Stalling(Leaky):
    """While the file `stall` exists, it never finishes a chunk after its first."""

    first = None  # the instance that ran this process's first chunk

    def reset(self, view, rng):
        Stalling.first = Stalling.first or self
        if self is not Stalling.first and Path(__file__).with_name("stall").exists():
            Path(__file__).with_name("stalled").touch()
            hold_the_gil()


class Hanging(Still):
    def act(self, view):
        if view.rules.num_agents == 2:
            hold_the_gil()
        return view.positions


class HangingAtOnce(Still):
    def __init__(self):
        hold_the_gil()


class Slow(Still):
    def act(self, view):
        time.sleep(0.1)
        return view.positions


class ShortOfDisk(Still):
    """Fails while the file `full` exists. With `once`, it then makes room."""

    def __init__(self, once=False):
        self.once = once

    def reset(self, view, rng):
        if (full := Path(__file__).with_name("full")).exists():
            if self.once:
                full.unlink()
            raise OSError(errno.ENOSPC, "No space left on device")


def hold_the_gil():
    """As a compiled loop does."""
    ctypes.PyDLL(None).sleep(600)


def only_alone(observations, masks):
    return np.full(3, 4)
