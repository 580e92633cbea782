import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from safe_source_env import load_field
from safe_source_env.fields.files import shrinking


@pytest.mark.parametrize("keep", ["min", "max"])
@pytest.mark.parametrize("seed", range(10))
def test_shrinking_equals_a_plain_loop(tmp_path, monkeypatch, keep, seed):
    monkeypatch.setattr(shrinking, "PIECE_CELLS", 7 + 9 * seed)
    rng = np.random.default_rng(seed)
    stored = rng.normal(size=rng.integers(10, 30, 2))
    stored[tuple(rng.integers(10, size=2))] = np.nan
    shape = rng.integers(2, 10, 2)
    parts = {}
    for cell, reading in np.ndenumerate(stored):
        parts.setdefault(tuple(np.add(cell, 0.5) * shape // stored.shape), []).append(reading)
    np.save(tmp_path / "field.npy", stored)
    expected = np.reshape([getattr(np, keep)(parts[cell]) for cell in np.ndindex(*shape)], shape)
    assert_array_equal(load_field(tmp_path / "field.npy", shape=tuple(shape), keep=keep), expected)


def test_a_large_grid_shrinks_in_little_memory_and_keeps_its_hazard(tmp_path):
    stored = np.zeros((6000, 6000), dtype=np.int8)
    stored[4321, 1234] = -1
    np.savez_compressed(tmp_path / "field.npz", stored)
    tracemalloc.start()
    field = load_field(tmp_path / "field.npz", shape=(60, 60), keep="min")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.argwhere(field).tolist() == [[43, 12]]
    assert peak < stored.size * 8 / 4
