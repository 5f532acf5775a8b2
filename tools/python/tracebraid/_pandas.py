"""Wraps whole columns in a dataframe. Large ones are not copied, and Arrow is not needed."""

import sys
from typing import Any

import numpy
import pandas

from . import _native


def to_pandas(source: _native.Source) -> pandas.DataFrame:
    whole, columns = source.whole_columns(), {}
    while whole:
        # One at a time, so that the next column of strings can have the memory of this one's codes.
        name, kind, values, nulls, strings = whole.pop(0)
        columns[name] = _column(kind, values, nulls, strings)
    return pandas.DataFrame(columns, copy=False)


def _array(buffer: _native.Buffer, dtype: Any) -> Any:
    array = numpy.asarray(buffer).view(dtype)
    # Each buffer is a memory mapping, and Linux allows a process only so many.
    return array.copy() if array.nbytes < 1 << 20 else array


def _column(kind: str, values: _native.Buffer, nulls: _native.Buffer, strings: list[str | bytes]) -> Any:
    if kind == "label":
        return pandas.Categorical.from_codes(_array(values, numpy.int32), strings)
    if kind in ("text", "bytes"):
        # A null is -1, which picks the last.
        objects = numpy.array([*strings, None], dtype=object)[_array(values, numpy.int32)]
        return pandas.Series(objects, dtype=object, copy=False)

    is_null = _array(nulls, numpy.bool_)
    if kind == "real":
        reals = _array(values, numpy.float64)
        reals[is_null.nonzero()] = numpy.nan
        return reals
    if kind == "boolean":
        flags = _array(values, numpy.uint64) != 0
        return pandas.arrays.BooleanArray(flags, is_null) if is_null.size else flags

    integers = _narrowed(_array(values, numpy.uint64)) if kind == "int128" else _array(values, kind)
    if integers.dtype == object:
        integers[is_null.nonzero()] = None
        return pandas.Series(integers, dtype=object, copy=False)
    # A plain column could show a null only as NaN, and reals would round times and addresses.
    return pandas.arrays.IntegerArray(integers, is_null) if is_null.size else integers


def _narrowed(words: Any) -> Any:
    """128-bit integers as signed or unsigned 64-bit ones if they all fit, and otherwise as Python's own."""
    low, high = (words[0::2], words[1::2]) if sys.byteorder == "little" else (words[1::2], words[0::2])
    signed, is_negative = low.view(numpy.int64), high != 0
    if numpy.array_equal(signed < 0, is_negative):
        return signed.copy()
    if not is_negative.any():
        return low.copy()
    return numpy.where(is_negative, signed.astype(object), low.astype(object))
