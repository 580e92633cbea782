"""Numba's compiler, less the work that it repeats. That work was more than half of a first run's wait.

This file and caching.py lean on Numba's internals, which is why pyproject.toml bounds its version.
"""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.functions import BaseFunction

# They serve `with` blocks and `literal_unroll`, and fuse array expressions, which still run without.
_SKIPPED = (
    untyped_passes.WithLifting,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
)
_call_types: dict[object, Any] = {}
_FUNCTION: Any = BaseFunction
_find_call_type = _FUNCTION.get_call_type


def _remembered_call_type(function: Any, context: Any, args: Any, keywords: Any) -> Any:
    """Numba tries dozens of templates for every `+` and `[]` that it meets."""
    key = (function, context, tuple(args), tuple(dict(keywords).items()))
    if _call_types.get(key) is None:
        _call_types[key] = _find_call_type(function, context, args, keywords)
    return _call_types[key]


@contextlib.contextmanager
def _hurrying() -> Iterator[None]:
    """Numba holds its compiler's lock meanwhile, so nobody else's function is affected."""
    collecting = gc.isenabled()
    gc.disable()
    _FUNCTION.get_call_type = _remembered_call_type
    try:
        yield
    finally:
        _FUNCTION.get_call_type = _find_call_type
        if collecting:
            gc.enable()


class _Library(JITCodeLibrary):
    """Numba would optimise each function alone, then twice with its callees, and again in every caller."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _PartLibrary(_Library):
    """It stays as it is until an entry links it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    # Numba asks for these to let Python call the function, which it never does.

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: object) -> None:
        pass


class PartCompiler(Compiler):
    library_class: type[_Library] = _PartLibrary

    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        pipeline.passes[:] = [step for step in pipeline.passes if step[0] not in _SKIPPED]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class EntryCompiler(PartCompiler):
    library_class = _Library

    def compile_extra(self, function: Any) -> Any:
        with _hurrying():
            return super().compile_extra(function)
