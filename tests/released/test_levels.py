"""Every seed gives the level that it gave in release 0.1.0."""

import zlib

import numpy as np
import pytest

import safe_source_env as sse

# From `checksum`, run on that release. A version's levels never change: add a new version, and keep these.
RELEASED = {
    "paper-v0": 3588888451,
    "peaks-v0": 3803723083,
    "peaks-jump-v0": 1972890217,
    "passes-v0": 754585015,
    "ceiling-v0": 786342807,
    "hazard-v0": 2786298555,
    "mixed-team-v0": 870842527,
    "swarm-v0": 3834553379,
    "seabed-v0": 4052251440,
    "terrain-v0": 1114479225,
}


def checksum(name):
    """Of 40 levels: some from each split, and those that follow from them."""
    batch, total = sse.batch_env(name, 20), 0
    for seeds in ([split * 2**51 + seed for split in (0, 2) for seed in range(10)], None):
        batch.reset(seed=seeds)
        for truth, view in zip(map(batch.truth, range(20)), map(batch.view, range(20)), strict=True):
            # The last digits of a field are the system's exp's.
            reals = [truth.field, truth.b, truth.best_value, 0 if truth.hazard is None else truth.hazard]
            for part in (*map(np.float32, reals), truth.labels, truth.best_cells, view.positions):
                total = zlib.crc32(part.tobytes(), total)
    return total


@pytest.mark.parametrize("name", RELEASED)
def test_levels(name):
    assert checksum(name) == RELEASED[name]
