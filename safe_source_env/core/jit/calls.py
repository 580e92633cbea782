"""Calling an entry by its address, from another kernel.

Each variant of a phase is compiled and cached apart, so a new mix of variants compiles only what is new.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types

from ...support.arrays import Array
from .compiling import COMPILED, compiled_for
from .primitives import Call, emits

ADDRESS = np.dtype(np.int64 if COMPILED else object)  # uncompiled, a thing stands for its address


def address_of(entry: Callable[..., int | None], *args: Any) -> Any:
    """Of an entry's code for arguments of exactly these types; `call` checks nothing."""
    if not COMPILED:
        return entry
    compiled = compiled_for(entry, *args)
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def pointer_to(records: Array) -> Any:
    """What `call` passes as the first of these records, whatever their dtype. Keep the array alive."""
    return records.ctypes.data if COMPILED else records[0]


def call(address: Any, *args: Any) -> int:
    """Run the entry at an address, unless that is 0. It may return an integer; nothing counts as 0."""
    return int(address and (address(*args) or 0))


@emits(call, types.int64)
def _(use: Call) -> Any:
    builder, convention, (address, *values), kinds = (
        use.builder,
        use.context.call_conv,
        use.values,
        use.types[1:],
    )
    result = cgutils.alloca_once_value(builder, use.context.get_constant(types.int64, 0))
    with builder.if_then(cgutils.is_not_null(builder, address)):
        function = builder.inttoptr(address, convention.get_function_type(types.int64, kinds).as_pointer())
        status, returned = convention.call_function(builder, function, types.int64, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        builder.store(returned, result)
    return builder.load(result)
