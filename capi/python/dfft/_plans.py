"""Plans, and streams of spectra."""

import os
import threading
from ctypes import c_int32, c_int64, c_void_p
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import abi
from ._call import Call
from ._errors import check
from ._handles import Part, Resource
from ._memory import Allocation, bytes_of
from ._values import TYPE_NAMES, Memory, integer, text, type_code
from ._views import Shape, View, packed_strides, unmasked
from .abi import library


@dataclass(frozen=True)
class Side:
    """A plan's signal or spectrum: the global array, and the part of it that this rank holds."""

    name: str
    type: str
    shape: Shape
    lower: Shape
    extent: Shape
    strides: Shape
    """In elements."""
    nbytes: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type)

    @cached_property
    def packed(self) -> bool:
        return self.strides == packed_strides(self.extent)

    @property
    def box(self) -> tuple[slice, ...]:
        """This rank's part, as an index into the global array."""
        return tuple(slice(at, at + n) for at, n in zip(self.lower, self.extent, strict=True))


def _read_side(plan: c_void_p, side: int, name: str) -> Side:
    code, ndim, nbytes = c_int32(), c_int32(), c_int64()
    lists = [(c_int64 * abi.MAX_DIMS)() for _ in range(4)]
    check(library.plan_shape(plan, side, code, ndim, lists[0]))
    check(library.plan_layout(plan, side, None, *lists[1:]))
    check(library.plan_bytes(plan, side, nbytes))
    whole, lower, extent, strides = (tuple(each[: ndim.value]) for each in lists)
    return Side(name, TYPE_NAMES[code.value], whole, lower, extent, strides, nbytes.value)


def _lead(side: Side) -> int:
    """The bytes before the first element, which negative strides reach."""
    if 0 in side.extent:
        return 0
    steps = zip(side.extent, side.strides, strict=True)
    return bytes_of(side.type) * sum((n - 1) * max(-stride, 0) for n, stride in steps)


def _is_set(call: Call, flag: str) -> bool:
    return str(np.ravel(call.options.get(flag, 0))[0]).strip() in ("1", "true", "True")


def _squeezed(shape: Shape) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _require(view: View, name: str, side: Side) -> None:
    if view.type != side.type:
        raise TypeError(f"{name} has the type {view.type}; the plan's {side.name} has {side.type}")
    if view.shape != side.extent:
        if view.size == 0 and 0 in side.extent:
            return
        raise ValueError(
            f"{name} has the shape {view.shape}; this rank's {side.name} has {side.extent}"
        )
    if not (view.strides is None and side.packed) and not view.has_strides(side.strides):
        own = view.strides or tuple(view.itemsize * each for each in packed_strides(view.shape))
        wanted = tuple(view.itemsize * each for each in side.strides)
        raise ValueError(
            f"{name} has the strides {own} in bytes, but the plan's {side.name} has {wanted}; "
            f"copy the array, or plan with {side.name}_strides, in elements"
        )


class Plan(Resource):
    """A transform, redistribution or spectral pipeline. A Context's plan_ methods make them."""

    def __init__(
        self,
        call: Call,
        *arguments: object,
        writes_all: bool = True,
        vector_axes: list[int] | None = None,
    ):
        self._member = call.member
        self._handle = Part(self, "plan", call.member)
        call.create(self._handle, *arguments)
        self._in_place = _is_set(call, "in_place")
        self._writes_all = writes_all  # the elements of its output
        # Only the library knows whether a run then waits for others.
        self._shared = call.shared and call.member.size > 1
        self.signal = _read_side(self._handle.slot, abi.SIGNAL, "signal")
        self.spectrum = _read_side(self._handle.slot, abi.SPECTRUM, "spectrum")
        self.response: Side | None = None
        if self.query("takes_response"):
            self.response = _read_side(self._handle.slot, abi.RESPONSE, "response")
        self._vector_axes = vector_axes  # if the response is one vector for each of them

    def forward(self, signal: Any, out: Any = None, *, wait: bool = True, **options: Any) -> Any:
        """Returns this rank's part of the spectrum: `out`, or a new array beside the input."""
        return self._run(abi.FORWARD, signal, out, wait, options)

    def inverse(self, spectrum: Any, out: Any = None, *, wait: bool = True, **options: Any) -> Any:
        """Returns this rank's part of the signal."""
        return self._run(abi.INVERSE, spectrum, out, wait, options)

    def _run(self, direction: int, array: Any, out: Any, wait: bool, options: Any) -> Any:
        read, written = self.signal, self.spectrum
        if direction == abi.INVERSE:
            read, written = written, read
        shared = self._shared and not self._member.closed
        with Call(self._member, self._handle, "exec", options, wait, shared) as call:
            call.keep.append(self)
            source = call.view(array, read.name, self._in_place)
            _require(source, read.name, read)
            if out is None and self._in_place:
                out = self._same(array)
            elif out is None:
                [out] = self._allocate([written], "device" if source.on_gpu else None)
            target = call.view(out, "out", written=True)
            _require(target, "out", written)
            if options.get("workspace") is not None:
                call.point_to("workspace", self.workspace_bytes, written=True)
            if options.get("response") is not None:
                self._point_to_response(call)
            return call.work(out, direction, source.pointer, target.pointer)

    def _point_to_response(self, call: Call) -> None:
        side, given = self.response, call.options["response"]
        if side is None:
            raise TypeError("option response is set, but this plan takes none; leave it out")
        shape = side.extent
        if self._vector_axes is not None:
            counts = [side.extent[axis] for axis in self._vector_axes]
            shape = (sum(counts),)
            if isinstance(given, list | tuple):
                if [np.shape(vector) for vector in given] != [(count,) for count in counts]:
                    raise ValueError(f"option response needs vectors of the lengths {counts}")
                given = np.concatenate(given)
        if isinstance(given, np.ndarray | list | tuple):
            given = np.asarray(unmasked(given, "option response"))
            call.options["response"] = given.astype(side.type, "C", "same_kind", copy=False)
        view = call.point_to("response", 0, written=False)
        assert view is not None
        if view.type != side.type:
            raise TypeError(f"option response has the type {view.type}; the plan takes {side.type}")
        # Axes of one element may be left out, as those that the whole batch shares are.
        if 0 not in side.extent and _squeezed(view.shape) != _squeezed(shape):
            raise ValueError(f"option response has the shape {view.shape}; it needs {shape}")

    def _same(self, array: Any) -> Any:
        sides = {(side.type, side.extent, side.strides) for side in (self.signal, self.spectrum)}
        if len(sides) > 1:
            raise ValueError(
                "the plan works in place, and its sides differ; pass as out a view of the same "
                "memory, as Plan.arrays() makes"
            )
        return array

    def _allocate(self, sides: list[Side], memory: Memory | None) -> list[Any]:
        """Arrays for the sides, with one first element. What a run would not write is zeros."""
        first = sides[0]
        gets_filled = self._writes_all and len(sides) == 1 and first.packed
        if memory is None and first.type != "bfloat16":
            if gets_filled:
                return [np.empty(first.extent, first.type)]
            if len(sides) == 1 and first.packed:
                return [np.zeros(first.extent, first.type)]
            lead, block = max(map(_lead, sides)), np.zeros(first.nbytes, np.uint8)
            steps = [[each * side.dtype.itemsize for each in side.strides] for side in sides]
            return [
                np.ndarray(side.extent, side.type, block, lead, strides)
                for side, strides in zip(sides, steps, strict=True)
            ]
        lead = max(map(_lead, sides))
        allocation = Allocation(self._member, first.nbytes, memory or "host", {})
        if not gets_filled:
            allocation.clear()
        return [allocation.array(side.type, side.extent, side.strides, lead) for side in sides]

    def arrays(self, memory: Memory | None = None) -> tuple[Any, Any]:
        """A signal to fill and a spectrum, which share memory if the plan works in place.

        They are NumPy's, or Buffers if a kind of `memory` is given.
        """
        sides = [self.signal, self.spectrum]
        groups = [sides] if self._in_place else [sides[:1], sides[1:]]
        signal, spectrum = (array for group in groups for array in self._allocate(group, memory))
        return signal, spectrum

    @property
    def workspace_bytes(self) -> int:
        """The size of an array for the option workspace."""
        return int(self._ask(library.plan_workspace_bytes))

    def query(self, key: str) -> float:
        """A number by name, such as "exchanges", "flops" or "hop"."""
        return float(self._ask(library.plan_query, text(key, "key")))

    def describe(self) -> str:
        return str(self._ask(library.plan_describe))

    def frames(self, samples: int) -> int:
        """The frames that an STFT or Welch plan finds in so many samples."""
        return int(self._ask(library.plan_frames, integer(samples, "samples")))

    def wavenumbers(self, axis: int, spacing: float = 1.0) -> NDArray[np.float64]:
        """Along an axis of this rank's response, or else of its spectrum, in radians a unit."""
        extent, axis = (self.response or self.spectrum).extent, integer(axis, "axis", 32)
        values = np.empty(extent[axis] if -len(extent) <= axis < len(extent) else 0)
        with self._handle as plan:
            check(library.plan_wavenumbers(plan, axis, spacing, values.ctypes.data_as(abi.f64s)))
        return values

    def mel_weights(self) -> NDArray[np.float64]:
        """The matrix of (bands, bins) of an STFT with mel bands."""
        values = np.empty((int(self.query("mels")), int(self.query("length")) // 2 + 1))
        with self._handle as plan:
            check(library.plan_mel_weights(plan, values.ctypes.data_as(abi.f64s)))
        return values

    def frequencies(self) -> NDArray[np.float64]:
        """Of every bin or mel band of an STFT, Welch, bins or chirp-z plan."""
        values = np.empty(int(self.query("frequencies")))
        with self._handle as plan:
            check(library.plan_frequencies(plan, values.ctypes.data_as(abi.f64s)))
        return values


class Stream(Resource):
    """A signal that arrives in pieces. Context.stream and Context.filter_stream make one."""

    def __init__(self, call: Call, type_: str, channels: int, *taps: object):
        self._member = call.member
        self._handle = Part(self, "stream", call.member)
        call.create(self._handle, type_code(type_, "dtype"), channels, *taps)
        code, shape = c_int32(), (c_int64 * 2)()
        check(library.stream_input(self._handle.slot, code, shape))
        self._type = TYPE_NAMES[code.value]
        takes_frames = _is_set(call, "inverse")
        self._input: Shape = tuple(shape) if takes_frames else (channels,)  # one frame or sample
        self._gives_samples = takes_frames or bool(taps)
        # A result's size holds only until the next push. A forked child needs a lock of its own.
        self._locks: dict[int, threading.Lock] = {}

    def _next(self, count: int, last: bool) -> tuple[str, Shape]:
        code, shape = c_int32(), (c_int64 * 3)()
        with self._handle as stream:
            check(library.stream_shape(stream, integer(count, "count"), bool(last), code, shape))
        return TYPE_NAMES[code.value], tuple(shape[: 2 if self._gives_samples else 3])

    @property
    def result_dtype(self) -> np.dtype[Any]:
        return np.dtype(self._next(0, False)[0])

    def shape(self, count: int, last: bool = False) -> Shape:
        """The (frames, channels, bins) or (samples, channels) that a push of `count` would give."""
        return self._next(count, last)[1]

    def push(
        self,
        samples: Any,
        out: Any = None,
        *,
        last: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> Any:
        """Takes (count, channels), or (count,) for one, and returns the results that are complete.

        An inverse STFT takes (count, channels, bins).
        `last` ends the signal, and the next push starts another.
        """
        with (
            self._locks.setdefault(os.getpid(), threading.Lock()),
            Call(self._member, self._handle, "stream_push", options, wait, shared=False) as call,
        ):
            call.keep.append(self)
            source = call.packed(samples, "samples")
            if source.type != self._type:
                raise TypeError(f"samples has the type {source.type}; the stream has {self._type}")
            if not source.shape or (source.shape[1:] or (1,)) != self._input:
                wanted = ", ".join(map(str, self._input))
                raise ValueError(
                    f"samples has the shape {source.shape}; it must be (count, {wanted})"
                )
            count = source.shape[0]
            out, target = call.result(out, *self._next(count, last), source.on_gpu)
            return call.work(out, source.pointer, count, bool(last), target.pointer)
