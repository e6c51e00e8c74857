"""Arrays in memory that the library allocates."""

from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np

from ._dlpack import CPU, CUDA, capsule_of
from ._errors import ask, check
from ._handles import Member, Part
from ._options import Options, stream_address
from ._values import MEMORIES, TYPE_CODES, choice, integer
from ._views import Shape, View
from .abi import library


class Buffer:
    """An array in a context's memory. It is freed once neither it nor a view of it is left.

    numpy.asarray views it if the host can reach it, and from_dlpack wherever it is. Context.copy
    moves it.
    """

    def __init__(self, view: View, memory: "Allocation"):
        self._view = view
        self._memory = memory

    @property
    def shape(self) -> Shape:
        return self._view.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._view.type)

    @property
    def pointer(self) -> int:
        """The address of the first element."""
        return self._view.pointer

    def _interface(self, offered: bool) -> dict[str, Any]:
        if not offered:
            raise AttributeError("the buffer is in another kind of memory; use Context.copy")
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": self._view.strides,
            "data": (self.pointer, False),
        }

    @property
    def __array_interface__(self) -> dict[str, Any]:
        interface = self._interface(self._memory.on_host)
        self._memory.finish()
        return interface

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        pending = self._memory.stream
        stream = None if pending is None else stream_address(pending) or 1
        return self._interface(self._view.on_gpu) | {"stream": stream}

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CUDA, self._memory.gpu) if self._view.on_gpu else (CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> object:
        """Work that is pending in another stream than the consumer's is waited for."""
        del max_version
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a buffer is exported only where it lies; use Context.copy")
        if stream != -1:
            self._memory.finish(unless_in=(stream or 0) if self._view.on_gpu else None)
        return capsule_of(self._view, self.__dlpack_device__())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """NumPy comes here only if there is no __array_interface__."""
        raise TypeError("the buffer is on the GPU; bring it to the host with Context.copy")

    def __reduce__(self) -> Any:
        raise TypeError("a buffer cannot be copied or pickled; use Context.copy")

    def __repr__(self) -> str:
        place = "GPU" if self._view.on_gpu else "host"
        return f"<dfft.Buffer of {self._view.type} {self.shape} on the {place}>"


class Allocation:
    def __init__(self, member: Member, nbytes: int, memory: str, options: dict[str, Any]):
        kind, self._nbytes = (
            choice(memory, "memory", MEMORIES),
            integer(nbytes, "the size in bytes"),
        )
        self._member, created = member, Part(self, "buffer", member).slot
        with member as context, Options("buffer_create", options) as given:
            check(library.buffer_create(context, kind, self._nbytes, given, created))
        self._pointer: int = ask(library.buffer_pointer, created) or 0
        self._on_gpu = member.has_gpu and memory in ("device", "managed")
        self.on_host = not self._on_gpu or memory == "managed"
        self.gpu: int = member.gpu if options.get("gpu") is None else int(options["gpu"])
        self.stream: Any = None  # in which a call of the library's may still be at work on it

    def finish(self, unless_in: int | None = None) -> None:
        """Waits for that work."""
        pending = self.stream
        if pending is None or (
            unless_in is not None and stream_address(unless_in) == stream_address(pending)
        ):
            return
        if not self._member.closed:  # or else it has waited
            await_stream(self._member, self._pointer, pending)
        self.stream = None

    def clear(self) -> None:
        """Fills it with zeros, a piece at a time, since a GPU's may exceed the host's memory."""
        zeros = np.zeros(min(self._nbytes, 16 << 20), np.uint8)
        with self._member as context:
            for at in range(0, self._nbytes, max(zeros.size, 1)):
                size = min(zeros.size, self._nbytes - at)
                check(
                    library.copy(context, zeros.ctypes.data, self._pointer + at, size, None, None)
                )

    def array(
        self, type_: str, shape: Shape, strides: Sequence[int] | None = None, offset: int = 0
    ) -> Buffer:
        """`strides` count elements, and `offset` bytes."""
        itemsize = bytes_of(type_)
        steps = None if strides is None else tuple(stride * itemsize for stride in strides)
        view = View(self, self._pointer + offset, type_, itemsize, shape, steps, True, self._on_gpu)
        return Buffer(view, self)


def bytes_of(type_: str) -> int:
    return int(ask(library.dtype_bytes, TYPE_CODES[type_]))


def await_stream(member: Member, pointer: int, stream: Any) -> None:
    """A copy of nothing ends after what is in its stream."""
    given = {"stream": c_void_p(stream_address(stream))}
    with member as context, Options("copy", given) as options:
        check(library.copy(context, pointer, pointer, 0, options, None))
