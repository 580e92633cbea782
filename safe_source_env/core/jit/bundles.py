"""Named arrays that a kernel receives as one pointer.

A tuple of arrays costs some fifty arguments in every call, which is slow to compile and to pass. A bundle's
arrays are described in a table, and a kernel reads only the entries that it uses.
"""

import functools
import hashlib
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Self

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox
from numba.np.arrayobj import populate_array

from ...support.arrays import Array, read_only
from .primitives import INT64, Call, emits

_LINE = 64  # bytes: arrays start on a cache line, and a load may run this far past their end


class Bundle:
    """One member of a batch. `bundle[i]` is member i, in Python and in kernels.

    Each array of `batch` has a leading axis of members, or of length 1 if they all share it. A subclass
    annotates the names, which read as attributes: the member's part of an array, or its record.
    """

    def __init__(self, batch: Mapping[str, Array], index: int = 0) -> None:
        self.batch, self.index = batch, index
        vars(self).update({name: array[min(index, len(array) - 1)] for name, array in batch.items()})

    @classmethod
    def of(cls, **batch: Array) -> Self:
        """A bundle of copies of these arrays."""
        return cls({name: _copy(array) for name, array in batch.items()})

    def __getitem__(self, index: int) -> Self:
        return type(self)(self.batch, index)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.batch, self.index)

    def alone(self) -> Self:
        """This member as a batch of one, on the same memory."""
        return self._with(lambda array: array[min(self.index, len(array) - 1) :][:1])

    def copy(self) -> Self:
        """This member as a batch of one, with its own memory."""
        return self.of(**self.alone().batch)

    def frozen(self) -> Self:
        """This member as a batch of one, which Python cannot write through."""
        return self.alone()._with(read_only)

    def _with(self, change: Callable[[Array], Array]) -> Self:
        return type(self)({name: change(array) for name, array in self.batch.items()})

    def sized(self) -> Self:
        """The same, with its sizes in its type. Kernels for it are faster, and fit no other sizes."""
        same = self[self.index]
        vars(same)["_numba_type_"] = _type_of(type(self).__name__, self._layout(), self._sizes())
        return same

    def _layout(self) -> tuple[tuple[str, Any, int], ...]:
        return tuple((name, array.dtype, array.ndim - 1) for name, array in self.batch.items())

    def _sizes(self) -> tuple[tuple[int, ...], ...]:
        """Of each array: the bytes from one member to the next, and then a member's shape."""
        return tuple((array.strides[0] * (len(array) > 1), *array.shape[1:]) for array in self.batch.values())

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return _type_of(type(self).__name__, self._layout(), ())

    @functools.cached_property
    def handle(self) -> int:
        """The address of the table: the index, then each array's address and sizes."""
        entries = [self.index]
        for array, sizes in zip(self.batch.values(), self._sizes(), strict=True):
            entries += [array.ctypes.data, *sizes]
        table: Array = vars(self).setdefault("_table", np.array(entries, np.int64))  # one for all threads
        return table.ctypes.data


def zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array for a bundle."""
    if np.dtype(dtype).hasobject:  # only uncompiled
        return np.zeros(shape, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _LINE)


def _copy(array: Array) -> Array:
    copy = zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def _rebuild(cls: type[Bundle], batch: Mapping[str, Array], index: int) -> Bundle:
    return cls.of(**batch)[index]


class _BundleType(types.Type):
    def __init__(self, name: str, fields: dict[str, Any], sizes: tuple[tuple[int, ...], ...]) -> None:
        self.fields, self.sizes, self.places, place = fields, dict(zip(fields, sizes, strict=False)), {}, 1
        for field, kind in fields.items():
            self.places[field], place = place, place + 2 + getattr(kind, "ndim", 0)
        super().__init__(f"{name}_{hashlib.sha256(repr((fields, sizes)).encode()).hexdigest()[:12]}")


@functools.cache
def _type_of(name: str, layout: tuple[tuple[str, Any, int], ...], sizes: Any) -> _BundleType:
    items = [(field, numba.from_dtype(dtype), ndim) for field, dtype, ndim in layout]
    fields = {field: types.Array(item, ndim, "C") if ndim else item for field, item, ndim in items}
    return _BundleType(name, fields, sizes)


@register_model(_BundleType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("table", types.CPointer(types.int64)), ("index", types.int64)])


@unbox(_BundleType)
def _(kind: Any, bundle: Any, unboxing: Any) -> Any:
    python, builder = unboxing.pyapi, unboxing.builder
    value = cgutils.create_struct_proxy(kind)(unboxing.context, builder)
    handle = python.object_getattr_string(bundle, "handle")
    with builder.if_then(cgutils.is_not_null(builder, handle)):
        value.table = builder.bitcast(python.long_as_voidptr(handle), INT64.as_pointer())
        value.index = builder.load(value.table)
        python.decref(handle)
    return NativeValue(value._getvalue(), is_error=cgutils.is_null(builder, handle))


@emits(
    operator.getitem,
    lambda kind, _: kind if isinstance(kind, _BundleType) else None,
    (_BundleType, types.Integer),
)
def _(call: Call) -> Any:
    return call.builder.insert_value(call.values[0], call.scalar(1), 1)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _BundleType

    def generic_resolve(self, kind: _BundleType, name: str) -> Any:  # type: ignore[override]
        return types.int64 if name == "index" else kind.fields.get(name)


@lower_getattr_generic(_BundleType)
def _(context: Any, builder: Any, kind: _BundleType, bundle: Any, name: str) -> Any:
    table, index = builder.extract_value(bundle, 0), builder.extract_value(bundle, 1)
    if name == "index":
        return index

    def entry(offset: int) -> Any:
        if offset and kind.sizes:
            return INT64(kind.sizes[name][offset - 1])
        value = builder.load(builder.gep(table, [INT64(kind.places[name] + offset)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so it is read once
        if offset > 1:
            value.set_metadata("range", builder.module.add_metadata([INT64(0), INT64(2**31)]))
        return value

    field = kind.fields[name]
    start = builder.gep(builder.inttoptr(entry(0), cgutils.voidptr_t), [builder.mul(entry(1), index)])
    if not isinstance(field, types.Array):
        return context.unpack_value(
            builder, field, builder.bitcast(start, context.get_data_type(field).as_pointer())
        )
    shape, item = [entry(2 + axis) for axis in range(field.ndim)], context.get_data_type(field.dtype)
    strides = [INT64(context.get_abi_sizeof(item))]
    for size in reversed(shape):
        strides.insert(0, builder.mul(strides[0], size))
    array, data = context.make_array(field)(context, builder), builder.bitcast(start, ir.PointerType(item))
    return populate_array(array, data, shape, strides[1:], strides[-1], None)._getvalue()
