"""The course of a call: check the arrays, and then either make it or refuse it on all ranks."""

import contextlib
import math
from collections.abc import Callable
from ctypes import c_void_p
from functools import partial
from typing import Any, Self

import numpy as np

from . import abi
from ._dlpack import view_of_dlpack
from ._errors import Error, check
from ._handles import Handle, Member
from ._memory import Allocation, Buffer, await_stream, bytes_of
from ._options import Options, stream_address
from ._requests import Request, Work
from ._values import type_code
from ._views import Shape, View, unmasked, view_of_cuda_array, view_of_numpy
from .abi import library


class Call:
    """A call of dfft_NAME on a handle. If `shared`, other ranks wait for it.

    An exception within `with`, before the library has been reached, fails the call there too.
    """

    def __init__(
        self,
        member: Member,
        handle: Handle,
        name: str,
        options: dict[str, Any],
        wait: bool = True,
        shared: bool = True,
    ):
        self.member = member
        self.options = options
        self.keep: list[object] = []
        self.peer: int | None = None  # of a send or a receive
        self._handle = handle
        self._name = name
        self._wait = wait
        self.shared = shared
        self._made = False
        self._buffers: list[Allocation] = []

    def __enter__(self) -> Self:
        self._value = self._handle.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        try:
            if isinstance(error, Exception) and self.shared and not self._made:
                with contextlib.suppress(Error):
                    self._refuse(error)
            # Work on the CPU has nothing to warn of, and may take less time than asking.
            if error is None and (self._name.startswith("plan_") or self.member.has_gpu):
                self.member.issue_warnings()
        finally:
            self._handle.__exit__()

    def _refuse(self, error: Exception) -> None:
        if not self._wait or self.peer is not None or self._handle.kind == "reducer":
            return self._make_badly()
        reason = str(error).encode(errors="replace")
        if self._name == "exec":
            return self.member.wait_in(library.refuse_exec, self._value, reason)
        with self.member as context:
            return self.member.wait_in(library.refuse, context, reason)

    def _make_badly(self) -> None:
        """Where dfft_refuse cannot stand in: the call itself, with a wrong handle for options."""
        function = getattr(library, self._name)
        types = function.argtypes[1:]
        ends_with_handle = types[-1] is abi.ptrs
        blanks = [each() for each in types[: -2 if ends_with_handle else -1]]
        if self.peer is not None:
            blanks[-1] = self.peer
        call = partial(self.member.wait_in, function, self._value, *blanks, self._value)
        if not ends_with_handle:
            call()
        elif self._wait:
            call(None)
        else:
            Work(self.member, self.keep).start(call)

    def _stream(self) -> int:
        stream = self.options.get("stream")
        return 0 if stream is None else stream_address(stream)

    def _view_of(self, array: Any, name: str, written: bool) -> View:
        if type(array) is np.ndarray or isinstance(unmasked(array, name), np.ndarray):
            return view_of_numpy(array)
        if isinstance(array, Buffer):
            array._memory.finish(unless_in=self._stream())
            self._buffers.append(array._memory)
            return array._view
        if hasattr(array, "__dlpack__"):
            return view_of_dlpack(array, name, self._stream(), written)
        if hasattr(array, "__cuda_array_interface__"):
            return view_of_cuda_array(array, name)
        if hasattr(array, "__array_interface__"):
            if array.__array_interface__.get("mask") is not None:
                raise TypeError(f"{name} has a mask; pass a plain array")
            return view_of_numpy(np.asarray(array))
        try:
            return view_of_numpy(np.asarray(memoryview(array)))
        except TypeError:
            raise TypeError(f"{name} is a {type(array).__name__}; it must be an array") from None

    def view(self, array: Any, name: str, written: bool = False) -> View:
        view = self._view_of(array, name, written)
        if view.on_gpu and not self.member.has_gpu:
            raise TypeError(f"{name} is on a GPU, but the context is not; give it devices='cuda'")
        if written and not view.writable:
            raise ValueError(f"{name} is read-only, but the call writes to it")
        alignment = view.itemsize // 2 if view.type.startswith("complex") else view.itemsize
        if alignment and view.pointer % alignment and view.size:
            raise ValueError(f"{name} is misaligned; its address must be a multiple of {alignment}")
        if view.stream is not None and stream_address(view.stream) != self._stream():
            await_stream(self.member, view.pointer, view.stream)
            # That stream must not go on before this call is done with the array.
            if self.options.get("completion") is not None:
                self.options["completion"] = "host"
        self.keep.append(view)
        return view

    def packed(self, array: Any, name: str, written: bool = False) -> View:
        view = self.view(array, name, written)
        if not view.is_packed():
            raise ValueError(
                f"{name} has the shape {view.shape} and the strides {view.strides} in bytes; "
                "it must be contiguous and row-major"
            )
        return view

    def elements(self, array: Any, name: str, written: bool = False) -> tuple[int, int, int]:
        """The pointer, count and type of a packed array."""
        view = self.packed(array, name, written)
        return view.pointer, view.size, type_code(view.type, name)

    def result(
        self, out: Any, type_: str, shape: Shape, on_gpu: bool, parts: bool = False
    ) -> tuple[Any, View]:
        """`out` or else a new array. Only its number of elements counts.

        A result in `parts` may leave gaps, which are zeros in a new array, and `out` may be larger.
        """
        count = math.prod(shape)
        if out is None and (on_gpu or type_ == "bfloat16"):
            memory = Allocation(
                self.member, count * bytes_of(type_), "device" if on_gpu else "host", {}
            )
            if parts:
                memory.clear()
            out = memory.array(type_, shape)
        elif out is None:
            out = (np.zeros if parts else np.empty)(shape, type_)
        view = self.packed(out, "out", written=True)
        if view.type != type_:
            raise TypeError(f"out has the type {view.type}; it must have {type_}")
        if view.size < count or (view.size > count and not parts):
            raise ValueError(f"out has {view.size} elements; the result has {count}")
        return out, view

    def point_to(self, key: str, nbytes: int, written: bool) -> View | None:
        """Turns an option that is an array of at least `nbytes` into its address."""
        if self.options.get(key) is None:
            return None
        view = self.packed(self.options[key], f"option {key}", written)
        if view.size * view.itemsize < nbytes:
            raise ValueError(
                f"option {key} has {view.size * view.itemsize} bytes; it needs {nbytes}"
            )
        if written:
            type_code(view.type, f"option {key}")  # or Python objects could be overwritten
        self.options[key] = c_void_p(view.pointer)
        return view

    def make(self, *arguments: object, last: tuple[object, ...] = ()) -> None:
        """Passes the handle, `arguments`, the options and `last`."""
        if self.member.has_gpu and str(self.options.get("completion")).strip() == "stream":
            for memory in self._buffers:
                memory.stream = self.options.get("stream") or 0
        if self.options.get("stream") is not None:
            self.keep.append(self.options["stream"])
            self.options["stream"] = c_void_p(self._stream())
        with Options(self._name, self.options) as options:
            self.invoke(*arguments, options, *last)

    def invoke(self, *arguments: object) -> None:
        function = getattr(library, self._name)
        self._made = True
        if self.shared:
            self.member.wait_in(function, self._value, *arguments)
        else:
            check(function(self._value, *arguments))

    def create(self, handle: Handle, *arguments: object) -> None:
        """For a call that writes a handle."""
        self.make(*arguments, last=(handle.slot,))

    def work(self, result: Any, *arguments: object) -> Any:
        """`result` when the work is over, or a Request for it."""
        return self.work_for(lambda: result, *arguments)

    def _catch_up(self) -> None:
        """Hands the library the dropped requests that this call should report on."""
        if self.shared and self.peer is None and self._name != "exec":
            self.member.settle_dropped()
        if self.member.may_poll():
            self.member.sweep()

    def work_for(self, result: Callable[[], Any], *arguments: object) -> Any:
        if self._wait:
            if self.member.unfinished:
                self._catch_up()
            self.make(*arguments, last=(None,))
            return result()
        with self.member:
            self.member.sweep()
            work = Work(self.member, self.keep, is_transfer=self.peer is not None)
            work.start(lambda request: self.make(*arguments, last=(request,)))
        return Request(work, result)
