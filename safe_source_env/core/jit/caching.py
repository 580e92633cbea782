"""The disk cache of entries. Each file is named after all that its machine code was made from.

Numba's own cache misses edits to callees and constants, and keeps an index that processes can mix up.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import types
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from ...support.storage import replacing

NOTICE = "safe-source-env is compiling for this machine. That takes some seconds, and is needed only once."
_CLAIM = ".begun"
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names}  # their versions stand for their code
_TOOLCHAIN = repr(
    [
        sys.version,
        np.__version__,
        numba.__version__,
        [vars(numba.config)[name] for name in ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE")],
        [zlib.crc32(file.read_bytes()) for file in sorted(Path(__file__).parent.glob("*.py"))],
    ]
)


class DiskCache(NullCache):
    """It can only save time: where a file cannot be read or written, the entry is compiled."""

    def __init__(self, function: Any, *options: object) -> None:
        self._function, self._options, self._name = function, options, function.__name__

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(Exception):  # a damaged file fails in any way that unpickling can
            path = self._path(signature, context)
            return self._format.rebuild(context, pickle.loads(zlib.decompress(path.read_bytes())))
        _announce()
        # Variants made by one function must not share a symbol, whichever processes compile them.
        self._function.__qualname__ = f"{self._name}_{self._source_digest[:16]}"
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # no folder is writable, or the disk is full
            if self._format.check_cachable(compiled):
                with replacing(path := self._path(signature, compiled.target_context)) as file:
                    file.write(zlib.compress(dumps(self._format.reduce(compiled)), 1))
                path.with_suffix(_CLAIM).unlink(missing_ok=True)

    def is_in_hand(self, signature: Any, context: Any) -> bool:
        """Has another process begun to compile this? If not, they are told that this one will."""
        try:
            path = self._path(signature, context)
            if not path.exists():
                path.with_suffix(_CLAIM).touch(exist_ok=False)
        except (OSError, RuntimeError) as error:
            return isinstance(error, FileExistsError)
        return False

    @functools.cached_property
    def _format(self) -> Any:
        return CompileResultCacheImpl(self._function)

    @functools.cached_property
    def _source_digest(self) -> str:
        return _digest(_describe(self._function, (), set()))

    def _path(self, signature: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        digest = _digest(map(repr, (self._source_digest, self._options, signature, processor, _TOOLCHAIN)))
        return Path(self._format.locator.get_cache_path(), f"{self._name}-{digest[:24]}.kernel")


@functools.cache
def _announce() -> None:
    if sys.stderr and sys.stderr.isatty():
        print(NOTICE, file=sys.stderr, flush=True)


def _digest(texts: Iterator[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def _describe(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """All that Numba reads from a value. Of a module, that is the attributes with one of `names`."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        yield repr(sorted(value.targetoptions.items()))
        value = value.py_func
    if isinstance(value, types.ModuleType):
        if _is_ours(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            yield from _describe([vars(value)[name] for name in names if name in vars(value)], names, seen)
        yield value.__name__
    elif isinstance(value, types.FunctionType) and _is_ours(value.__module__):
        yield value.__code__.co_qualname
        if value not in seen:
            seen.add(value)
            yield from _describe_function(value, seen)
    elif isinstance(value, types.CodeType):
        yield repr((value.co_code, value.co_names))
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, tuple | list):
        yield repr((len(value), getattr(value, "_fields", None)))
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    elif callable(value):
        yield repr((getattr(value, "__name__", None), getattr(value, "_fields", None)))
    else:
        yield repr(value)


def _describe_function(function: Callable[..., Any], seen: set[object]) -> Iterator[str]:
    names, scope = tuple(_names_in(function.__code__)), function.__globals__
    closed = [cell.cell_contents for cell in function.__closure__ or ()]
    used = [scope[name] for name in names if name in scope]
    return _describe([function.__code__, function.__defaults__, closed, used], names, seen)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES
