"""Where the elements of an array lie, whichever library it belongs to."""

import ctypes
import functools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]

# Passes as a pointer to a packed, writable array. ndarray.ctypes takes any, but is slower.
AT_START_OF: Any = (ctypes.c_char * 0).from_buffer


@dataclass(slots=True)
class View:
    owner: object  # holds the memory
    pointer: int
    type: str
    itemsize: int
    shape: Shape
    strides: Shape | None  # in bytes; None if packed
    writable: bool
    on_gpu: bool = False
    stream: int | None = None  # in which work on it may be pending

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def has_strides(self, strides: Sequence[int]) -> bool:
        """In elements. Those of axes with nothing to step over do not count."""
        own = self.strides or [self.itemsize * each for each in packed_strides(self.shape)]
        return self.size == 0 or all(
            extent == 1 or actual == wanted * self.itemsize
            for extent, actual, wanted in zip(self.shape, own, strides, strict=True)
        )

    def is_packed(self) -> bool:
        return self.strides is None or self.has_strides(packed_strides(self.shape))


def packed_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


# str() of a dtype takes microseconds.
name_of = functools.lru_cache(maxsize=64)(np.dtype.__str__)


def is_plain(array: NDArray[Any]) -> bool:
    """Whether AT_START_OF takes it."""
    try:
        AT_START_OF(array)
    except (TypeError, ValueError):
        return False
    return True


def unmasked(array: Any, name: str) -> Any:
    """Refuses NumPy's masked arrays, whose hidden values would count like any others."""
    # There are none before numpy.ma is imported, which takes milliseconds.
    if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"{name} is a masked array; pass a plain one, such as its filled(0)")
    return array


def view_of_numpy(array: NDArray[Any]) -> View:
    try:
        pointer, packed, writable = ctypes.addressof(AT_START_OF(array)), True, True
    except (TypeError, ValueError):
        pointer, read_only = array.__array_interface__["data"]
        packed, writable = array.flags.c_contiguous, not read_only
    strides = None if packed else array.strides
    return View(
        array, pointer, name_of(array.dtype), array.itemsize, array.shape, strides, writable
    )


def view_of_cuda_array(array: Any, name: str) -> View:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask; pass a plain array")
    dtype, strides = np.dtype(interface["typestr"]), interface.get("strides")
    pointer, read_only = interface["data"]
    return View(
        array,
        pointer or 0,
        name_of(dtype),
        dtype.itemsize,
        tuple(interface["shape"]),
        None if strides is None else tuple(strides),
        not read_only,
        on_gpu=True,
        stream=interface.get("stream"),
    )
