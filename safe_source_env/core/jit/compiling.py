"""How kernels are compiled.

Python calls an `Entry`. A `kernel`, `inline` or `slicer` function is compiled into the entries that reach it;
called from Python, it runs uncompiled.
"""

from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import types
from numba.core.registry import CPUDispatcher

from .caching import DiskCache
from .pipeline import EntryCompiler, PartCompiler

P = ParamSpec("P")
R = TypeVar("R")

COMPILED = not vars(numba.config)["DISABLE_JIT"]
_ANY = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Part(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options |= _ANY | {"no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=PartCompiler)

    def __call__(self, *args: Any) -> Any:
        return self.py_func(*args)

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        # Numba would compile it anew for each constant argument, and LLVM folds those anyway.
        return super().get_call_template(tuple(map(types.unliteral, args)), keywords)


def _as_part(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    return cast(Callable[P, R], _Part(function, **options)) if COMPILED else function


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that may allocate arrays."""
    return _as_part(function, _nrt=True)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Compile into the callers. It counts no references, so it may not make or return an array."""
    return _as_part(function, _nrt=False, forceinline=True)


def slicer(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that returns parts of arrays. It counts references if its caller does."""
    return _as_part(function, inline="always")


def Entry(function: Callable[P, R], *, allocates: bool = True, holds_gil: bool = False) -> Callable[P, R]:
    """A kernel that Python can call. Unless it `holds_gil`, other threads run meanwhile.

    It is compiled at the first call with each set of argument types, and cached on disk.
    """
    if not COMPILED:
        return function
    source = getattr(function, "py_func", function)
    entry: Any = CPUDispatcher(
        source, targetoptions=_ANY | {"nogil": not holds_gil, "_nrt": allocates}, pipeline_class=EntryCompiler
    )
    entry._cache = DiskCache(source, entry.targetoptions)
    return cast(Callable[P, R], entry)


def phase(function: Callable[P, R]) -> Callable[P, R]:
    """An entry that makes no array, and so counts no references."""
    return Entry(function, allocates=False)


def compiled_for(entry: Callable[..., Any], *args: Any) -> Any:
    """Numba's record of an entry's machine code for arguments like these."""
    signature = tuple(map(numba.typeof, args))
    cast(Any, entry).compile(signature)
    return cast(Any, entry).overloads[signature]


def compile_together(calls: Iterable[tuple[Any, ...]]) -> None:
    """Compile each (entry, *arguments). Processes that start at once share the work; longest go first."""
    left_to_others = []
    for entry, *args in calls if COMPILED else ():
        signature = tuple(map(numba.typeof, args))
        if signature not in entry.overloads and entry._cache.is_in_hand(signature, entry.targetctx):
            left_to_others.append((entry, signature))
        else:
            entry.compile(signature)
    for entry, signature in reversed(left_to_others):
        entry.compile(signature)


def unchecked(entry: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> Callable[P, R]:
    """The entry for arguments of exactly these types. It saves a microsecond by trusting them."""
    return cast(Callable[P, R], compiled_for(entry, *args).entry_point) if COMPILED else entry
