"""Each primitive, compiled, against its own body in NumPy."""

import functools
import operator
import os
import re
import subprocess
import sys

import numba
import numpy as np
import pytest

import safe_source_env as sse
from safe_source_env.core.jit import lanes, scalars
from safe_source_env.core.jit.compiling import Entry, compiled_for
from safe_source_env.core.jit.lanes import (
    LANES,
    as_floats,
    between,
    bits_of,
    clip,
    lane_numbers,
    load,
    multiply_add,
    packed,
    reinterpret,
    repeat,
    rough_log2,
    sqrt,
    store,
    store_in_turn,
    where,
)
from safe_source_env.core.jit.scalars import (
    copy_items,
    count_bits,
    item,
    lowest_bit,
    prefetch,
    scratch,
    set_item,
    signed,
)
from safe_source_env.team.parts import parts_of

FLOATS = [0.0, -0.0, 1.0, -1.5, 1e-30, 3e30, np.inf, -np.inf, np.nan]


def on_floats(x, y, out):
    a, b = load(x, 1), load(y, 0)
    store(out, 0, a + b)
    store(out, 8, 2.0 - a)
    store(out, 16, a * b)
    store(out, 24, a / b)
    store(out, 32, abs(a))
    store(out, 40, sqrt(a))
    store(out, 48, where(a < b, a, b))
    store(out, 56, where(a >= b, 1.0, where(a == b, b, -2.0)))
    store(out, 64, where((a > 0.5) & ~(b <= a) | (a == a) ^ (b == b), repeat(x[0], x), 0.25))
    out[72], out[73], out[74] = a[3], bits_of(a > b), clip(item(y, 5), -1.0, 0.5)
    store(out, 75, clip(a, -1.0, 0.5))
    store(out, 83, packed((x[0], 3, y[1])))
    store_in_turn(out, 91, 3, (a, b, a + b))


def inexactly(x, y, out):
    store(out, 0, multiply_add(load(x, 0), load(y, 0), 3.0))
    store(out, 8, rough_log2(load(x, 0)))


def on_words(x, y, out):
    a, b = load(x, 1), load(y, 0)
    store(out, 0, a + b)
    store(out, 8, a - b)
    store(out, 16, a * b)
    store(out, 24, (a ^ b) & (a | lane_numbers()))
    store(out, 32, a >> np.uint32(13))
    store(out, 40, where(a < b, a, b))
    store(out, 48, reinterpret(as_floats(a)))
    store(out, 56, reinterpret(reinterpret(a >> np.uint32(2))))
    out[72], out[73] = bits_of(a == b), bits_of(a >= b)


def on_scalars(start, stop, bits, flags, out):
    store(flags, 1, between(start, stop))
    spare = scratch()
    spare[63], spare[0] = lowest_bit(bits), count_bits(bits)
    prefetch(out, 10**9)
    copy_items(spare, 63, out, 1, 1)
    set_item(out, 0, signed(np.uint32(spare[0])) - 70)


@functools.cache
def compiled(function):
    return Entry(function)


def both_ways(function, *inputs, outputs):
    results = []
    for run in (compiled(function), function):
        results.append([output.copy() for output in outputs])
        with np.errstate(all="ignore"):
            run(*inputs, *results[-1])
    return results


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_floats(real):
    rng = np.random.default_rng(0)
    for _ in range(200):
        x, y = np.where(rng.random((2, 9)) < 0.3, rng.choice(FLOATS, (2, 9)), rng.normal(size=(2, 9))).astype(
            real
        )
        np.testing.assert_equal(*both_ways(on_floats, x, y, outputs=[np.zeros(101, real)]))
        x = np.exp(rng.uniform(-60, 60, LANES)).astype(real)
        [ours], [meant] = both_ways(inexactly, x, 1 / x, outputs=[np.zeros(16, real)])
        np.testing.assert_allclose(ours, meant, rtol=2e-7, atol=1e-5)
        shortfall = np.log2(x.astype(float)) - ours[LANES:]
        assert -1e-5 < shortfall.min() <= shortfall.max() < 0.0861


def test_words():
    rng = np.random.default_rng(0)
    for most in (3, 2**32) * 100:
        x, y = rng.integers(most, size=(2, 9), dtype=np.uint32)
        np.testing.assert_equal(*both_ways(on_words, x, y, outputs=[np.zeros(75, np.uint32)]))


def test_masks_bits_and_copies():
    rng = np.random.default_rng(0)
    for bits in [0, -1, *(rng.integers(2**20, size=200) << rng.integers(43, size=200)).tolist()]:
        ends, outputs = rng.integers(-3, 12, 2).tolist(), [np.full(10, 7, np.int8), np.full(3, 7)]
        np.testing.assert_equal(*both_ways(on_scalars, *ends, bits, outputs=outputs))


def test_every_primitive_is_tried_above():
    tried = {
        name for kernel in (on_floats, inexactly, on_words, on_scalars) for name in kernel.__code__.co_names
    }
    for module in (lanes, scalars):
        own = {
            name
            for name, value in vars(module).items()
            if getattr(value, "__module__", "") == module.__name__
        }
        assert {name for name in own if not name.startswith("_")} <= tried


@pytest.mark.parametrize(
    "spoil", [operator.itemgetter(slice(None, None, 2)), lambda array: np.broadcast_to(array, 200)]
)
def test_an_array_that_would_be_misread_or_must_not_be_written_is_refused(spoil):
    with pytest.raises(numba.TypingError):
        compiled(on_floats)(np.zeros(9), np.zeros(9), spoil(np.zeros(200)))


ROLLOUT = """
import numpy as np, zlib, safe_source_env as sse
from safe_source_env.core.jit.compiling import Entry
from safe_source_env.core.randomness import fill_normals
normals = np.zeros(2**16, np.float32)
Entry(fill_normals)(normals, 0, len(normals), np.uint64(5))
rules = sse.Rules(shape=(9, 9), num_agents=1, b=1, c=-3, radii=2, variances=1, scale=1, precision="single")
belief = sse.Belief(rules, [(4, 4)])
for window in normals[:2500].reshape(-1, 1, 5, 5):
    belief.update([(4, 4)], window)
print(zlib.crc32(normals), zlib.crc32(belief.view().lower))
"""


def test_a_build_for_a_processor_with_no_extensions_gives_the_same_bits():
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "floats or words or masks",
    ]
    done = subprocess.run(tests, env=generic, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout
    outputs = {subprocess.check_output([sys.executable, "-c", ROLLOUT], env=env) for env in (generic, None)}
    assert len(outputs) == 1


def test_no_phase_has_a_masked_load_or_store():
    env = sse.parallel_env("peaks")
    env.reset(seed=0)
    known, world, parts = env.engine.knowledge, env.engine.worlds, parts_of(env.engine.rules)
    for entry, arguments in ((parts.sensor.read, (known, world)), (parts.belief.learner.windows, (known,))):
        code = str(compiled_for(entry, *arguments).library._get_module_for_linking())
        assert re.search(r"load <8 x float>", code)
        assert "llvm.masked" not in code
