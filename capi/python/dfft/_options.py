"""Keyword arguments as an options handle."""

from collections.abc import Mapping
from ctypes import c_void_p
from os import PathLike
from typing import Any

import numpy as np

from ._errors import check
from ._keywords import refuse_unread
from ._values import int64s, integer, integers, text
from ._views import unmasked
from .abi import f64s, library

# The library would take any number or text for these, as an address.
_POINTERS = ("stream", "workspace", "response", "mask", "sent")


def stream_address(stream: Any) -> int:
    """Of an integer, or of a stream of PyTorch, CuPy or cuda.core. 0 is the legacy stream."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    address = integer(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)), "stream")
    return 0 if address == 1 else address


def _set(handle: c_void_p, key: str, value: Any) -> int:
    name, encoded = f"option {key}", text(key, "an option's key")
    if key in _POINTERS:
        if not isinstance(value, c_void_p):
            raise TypeError(f"{name} is not for this call")
        return int(library.options_set_pointer(handle, encoded, value))
    if key == "kinds" and isinstance(value, list | tuple):
        value = ",".join(value)
    if isinstance(value, str | bytes | PathLike):
        return int(library.options_set(handle, encoded, text(value, name)))
    numbers = np.ravel(unmasked(value, name))
    if numbers.dtype.kind in "biuO" or numbers.size == 0:
        whole = integers(numbers.tolist(), name)
        return int(library.options_set_ints(handle, encoded, int64s(whole), len(whole)))
    if numbers.dtype.kind != "f":
        raise TypeError(f"{name} is {value!r}; it must be a string, or real numbers")
    reals = numbers.astype(np.float64)
    return int(library.options_set_doubles(handle, encoded, reals.ctypes.data_as(f64s), reals.size))


class Options:
    """Gives the handle for the call dfft_NAME within `with`. None leaves an option unset."""

    __slots__ = ("_handle", "_values")

    def __init__(self, name: str, values: Mapping[str, Any]):
        refuse_unread(name, values)
        self._values = values
        self._handle = c_void_p()

    def __enter__(self) -> int | None:
        if not self._values:
            return None
        try:
            check(library.options_create(self._handle))
            for key, value in self._values.items():
                if value is not None:
                    check(_set(self._handle, key, value))
        except BaseException:
            self.__exit__()
            raise
        return self._handle.value

    def __exit__(self, *_: object) -> None:
        if self._handle:
            library.options_destroy(self._handle)
