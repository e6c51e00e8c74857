"""The methods of a Context that make plans."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._call import Call
from ._handles import Member, Resource
from ._plans import Plan, Stream
from ._values import Integers, int32s, int64s, integer, integers, type_code, type_name
from ._views import unmasked
from .abi import f64s


def _array(shape: Integers, dtype: Any) -> tuple[object, ...]:
    extents = integers(shape, "shape")
    return type_code(type_name(dtype), "dtype"), len(extents), int64s(extents)


def _axes(axes: Integers) -> tuple[int, object]:
    listed = integers(axes, "axes", 32)
    return len(listed), int32s(listed)


def _taps(taps: ArrayLike, dtype: Any) -> NDArray[Any]:
    values = np.asarray(unmasked(taps, "taps"))
    name = type_name(dtype)
    return values.astype(
        "float32" if name.endswith("float16") else name, order="C", casting="same_kind"
    )


class Planning(Resource):
    """`shape` and `dtype` are the global signal's. Collective, unless distribution="local"."""

    _handle: Member

    def _planning(self, kind: str, options: dict[str, Any]) -> Call:
        alone = str(options.get("distribution")).strip() == "local"
        shared = not alone or kind in ("redistribute", "halo")
        return Call(self._handle, self._handle, "plan_" + kind, options, shared=shared)

    def plan_fft(self, shape: Integers, dtype: Any, axes: Integers = -1, **options: Any) -> Plan:
        """A real type gives a half spectrum. Axes that are not listed are the batch."""
        with self._planning("fft", options) as call:
            return Plan(call, *_array(shape, dtype), *_axes(axes))

    def plan_dct(self, shape: Integers, dtype: Any, axes: Integers = -1, **options: Any) -> Plan:
        """Cosine transforms of the option `type`."""
        with self._planning("dct", options) as call:
            return Plan(call, *_array(shape, dtype), *_axes(axes))

    def plan_dst(self, shape: Integers, dtype: Any, axes: Integers = -1, **options: Any) -> Plan:
        """Sine transforms of the option `type`."""
        with self._planning("dst", options) as call:
            return Plan(call, *_array(shape, dtype), *_axes(axes))

    def plan_redistribute(self, shape: Integers, dtype: Any, **options: Any) -> Plan:
        """Moves an array from the signal's boxes to the spectrum's."""
        with self._planning("redistribute", options) as call:
            return Plan(call, *_array(shape, dtype), writes_all=False)

    def plan_halo(self, shape: Integers, dtype: Any, widths: Integers, **options: Any) -> Plan:
        """forward() fills a halo in place. `widths` has one number, or one for each axis."""
        with self._planning("halo", options) as call:
            extents, listed = integers(shape, "shape"), integers(widths, "widths")
            if len(listed) == 1:
                listed *= len(extents)
            if len(listed) != len(extents):
                raise ValueError(f"widths is {listed}; it needs one for each axis of {extents}")
            if options.get("in_place") is None:
                options["in_place"] = True
            return Plan(call, *_array(extents, dtype), int64s(listed), writes_all=False)

    def plan_stft(self, shape: Integers, dtype: Any, **options: Any) -> Plan:
        """(..., samples) to (..., bins, frames)."""
        with self._planning("stft", options) as call:
            return Plan(call, *_array(shape, dtype))

    def plan_welch(self, shape: Integers, dtype: Any, **options: Any) -> Plan:
        """(..., samples) to real (..., bins)."""
        with self._planning("welch", options) as call:
            return Plan(call, *_array(shape, dtype))

    def plan_bins(
        self, shape: Integers, dtype: Any, frequencies: ArrayLike, **options: Any
    ) -> Plan:
        """(..., samples) to (..., frequencies)."""
        with self._planning("bins", options) as call:
            chosen = np.ravel(unmasked(frequencies, "frequencies"))
            chosen = chosen.astype(np.float64, casting="same_kind")
            listed = chosen.size, chosen.ctypes.data_as(f64s)
            return Plan(call, *_array(shape, dtype), *listed)

    def plan_czt(
        self, shape: Integers, dtype: Any, count: int, first: float, step: float, **options: Any
    ) -> Plan:
        """(..., samples) to (..., count), at the frequencies first + k * step."""
        with self._planning("czt", options) as call:
            points = integer(count, "count"), float(first), float(step)
            return Plan(call, *_array(shape, dtype), *points)

    def plan_analytic(self, shape: Integers, dtype: Any, **options: Any) -> Plan:
        """Real (..., samples) to their analytic signal."""
        with self._planning("analytic", options) as call:
            return Plan(call, *_array(shape, dtype))

    def plan_filter(self, shape: Integers, dtype: Any, axes: Integers = -1, **options: Any) -> Plan:
        """forward(signal, response=...) transforms, multiplies and transforms back."""
        with self._planning("filter", options) as call:
            arguments = *_array(shape, dtype), *_axes(axes)
            by_vectors = str(options.get("response_form") or "array").strip() != "array"
            vector_axes = integers(axes, "axes") if by_vectors else None
            return Plan(call, *arguments, vector_axes=vector_axes)

    def plan_convolve(
        self,
        shape: Integers,
        dtype: Any,
        taps: ArrayLike | None = None,
        axes: Integers | None = None,
        *,
        taps_shape: Integers | None = None,
        **options: Any,
    ) -> Plan:
        """`taps` has an axis for each of `axes`, which by default are the last ones.

        With `taps_shape` in its place, forward(signal, response=...) takes the taps.
        """
        with self._planning("convolve", options) as call:
            array = _array(shape, dtype)
            if (taps is None) == (taps_shape is None):
                raise TypeError("pass either taps, or taps_shape for taps that come at execution")
            copy = None if taps is None else _taps(taps, dtype)
            extents = integers(taps_shape, "taps_shape") if copy is None else [*copy.shape]
            count, listed = _axes(range(-len(extents), 0) if axes is None else axes)
            if count != len(extents):
                raise ValueError(f"taps has {len(extents)} axes; it needs one for each of {count}")
            given = int64s(extents), None if copy is None else copy.ctypes.data
            return Plan(call, *array, count, listed, *given)

    def stream(self, dtype: Any, channels: int = 1, **options: Any) -> Stream:
        """An STFT of a signal that arrives in pieces, or its inverse, on this rank alone."""
        with Call(self._handle, self._handle, "stream_create", options, shared=False) as call:
            return Stream(call, type_name(dtype), integer(channels, "channels"))

    def filter_stream(
        self, dtype: Any, taps: ArrayLike, channels: int = 1, **options: Any
    ) -> Stream:
        """The full convolution of a signal that arrives in pieces, on this rank alone."""
        name = "stream_create_filter"
        with Call(self._handle, self._handle, name, options, shared=False) as call:
            copy = _taps(taps, dtype)
            if copy.ndim != 1:
                raise ValueError(f"taps has {copy.ndim} axes; a stream takes one")
            given = copy.size, copy.ctypes.data
            return Stream(call, type_name(dtype), integer(channels, "channels"), *given)
