"""Transforms of whole NumPy arrays on this process's CPUs.

The first call with some arguments and some layout of the input records its steps, and later ones
replay them without a check. So each step's result must lie in a way that its input's layout fixes.
"""

import os
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from numpy.typing import NDArray

from . import abi
from ._context import Context
from ._dlpack import CUDA
from ._errors import UnsupportedError, failure
from ._library import plan_cache_limit
from ._plans import Plan
from ._views import AT_START_OF, Shape, is_plain, packed_strides, unmasked
from .abi import library

Array = NDArray[Any]
Step = Callable[[Array], Array]

_MOST_ROUTES = 1024

_TAKEN = {np.dtype(code) for code in "fdFD"}
_contexts: dict[int | None, Context] = {}


def _context(workers: int | None) -> Context:
    if workers is not None:
        cpus = os.cpu_count() or 1
        if workers == 0 or workers < -cpus:
            raise ValueError(f"workers is {workers}; it must be positive, or from {-cpus} to -1")
        workers = min(workers, cpus) if workers > 0 else cpus + 1 + workers
    context = _contexts.get(workers)
    if context is None or context._handle.closed:  # as it is for the last exit handlers
        context = _contexts[workers] = Context(threads=workers)
    return context


def _replaced(shape: Shape, lengths: Shape, axes: Shape) -> Shape:
    by_axis = dict(zip(axes, lengths, strict=True))
    return tuple(by_axis.get(axis, extent) for axis, extent in enumerate(shape))


class Route:
    """`x` is the array as the steps so far have left it."""

    def __init__(self, x: Array, workers: int | None):
        self.x = x
        self.steps: list[Step] = []
        self.context = _context(workers)

    def then(self, step: Step) -> None:
        self.x = step(self.x)
        self.steps.append(step)

    def to_floats(self, as_complex: bool = False) -> None:
        """In the precision that SciPy would use, and copied only if the library cannot read it."""
        x = self.x
        dtype: np.dtype[Any] = np.dtype(np.float64)
        if x.dtype.kind in "fc":
            dtype = np.promote_types(x.dtype, np.float32)
        elif x.dtype.kind not in "biu":
            self.then(lambda x: x.astype(np.float64))  # as SciPy does, complex objects refused
            x = self.x
        if as_complex:
            dtype = np.promote_types(dtype, np.complex64)
        if dtype not in _TAKEN:
            raise UnsupportedError(
                f"x has the type {x.dtype}; dfft has single and double precision"
            )
        if x.dtype != dtype or not x.flags.aligned or any(n % x.itemsize for n in x.strides):
            self.then(lambda x: x.astype(dtype, "C"))

    def fit(self, lengths: Shape, axes: Shape) -> None:
        """Cuts the array, or pads it with zeros."""
        shape = _replaced(self.x.shape, lengths, axes)
        common = tuple(slice(min(pair)) for pair in zip(shape, self.x.shape, strict=True))

        def pad(x: Array) -> Array:
            padded = np.zeros(shape, x.dtype)
            padded[common] = x[common]
            return padded

        if shape != self.x.shape:
            self.then((lambda x: x[common]) if self.x[common].shape == shape else pad)

    def forward(
        self, kind: str, lengths: Shape, axes: Shape, whole: bool = False, **options: Any
    ) -> None:
        """With `whole`, a half spectrum lands in an array that has room for the other half."""
        if self.x.size == 0:
            self.fit(lengths, axes)
        shape = _replaced(self.x.shape, lengths, axes)
        if shape != self.x.shape:
            options["length"] = lengths
        if whole:
            options["spectrum_strides"] = packed_strides(shape)
        make = getattr(self.context, "plan_" + kind)
        plan = make(self.x.shape, self.x.dtype, axes, signal_strides=self._strides(), **options)
        self._execute(
            plan, abi.FORWARD, shape if whole else plan.spectrum.shape, plan.spectrum.dtype
        )

    def inverse(self, real: bool, lengths: Shape, axes: Shape, norm: str) -> None:
        """`lengths` are the signal's."""
        self.fit((*lengths[:-1], lengths[-1] // 2 + 1) if real else lengths, axes)
        shape = _replaced(self.x.shape, lengths, axes)
        dtype = self.x.real.dtype if real else self.x.dtype
        options = {"norm": norm, "spectrum_strides": self._strides()}
        plan = self.context.plan_fft(shape, dtype, axes, **options)
        self._execute(plan, abi.INVERSE, shape, dtype)

    def _strides(self) -> list[int] | None:
        x = self.x
        return None if x.flags.c_contiguous else [stride // x.itemsize for stride in x.strides]

    def _execute(self, plan: Plan, direction: int, shape: Shape, dtype: np.dtype[Any]) -> None:
        execute, empty, plain = library.exec, np.empty, is_plain(self.x)
        handle = plan._handle.slot.value

        def step(x: Array, out: Array | None = None, _keeps_handle: object = plan) -> Array:
            if out is None or (out.shape, out.dtype) != (shape, dtype) or not _is_apart(out, x):
                out = empty(shape, dtype)
            source = AT_START_OF(x) if plain else x.ctypes.data
            if status := execute(handle, direction, source, AT_START_OF(out), None, None):
                raise failure(status)
            return out

        self.then(step)
        _fillers.add(step)


# The steps that can write their result into an array of the caller's.
_fillers: WeakSet[Any] = WeakSet()


def _is_apart(out: Array, x: Array) -> bool:
    return out.flags.aligned and is_plain(out) and not np.may_share_memory(out, x)


class _Cache:
    """It holds only plans that the library's caches hold too, so their limit is its own."""

    def __init__(self) -> None:
        self.steps: dict[Hashable, list[Step]] = {}
        # By context: the plans that its cache had evicted, and had not taken in, at the last look.
        self._losses: WeakKeyDictionary[Context, tuple[int, int]] = WeakKeyDictionary()

    def keep(self, key: Hashable, route: Route) -> None:
        """It forgets all at once, so that a hit has nothing to note and threads need no lock."""
        context = route.context
        misses, entries, evicted = (
            context.query("plan_cache_" + name) for name in ("misses", "entries", "evictions")
        )
        uncached = misses - entries - evicted
        evicted_before, uncached_before = self._losses.get(context, (0, 0))
        self._losses[context] = evicted, uncached
        dropped_others = len(_contexts) > 1 and _drop_other_contexts_if_full(context)
        if dropped_others or evicted != evicted_before or len(self.steps) >= _MOST_ROUTES:
            self.steps.clear()
        if uncached == uncached_before:
            self.steps[key] = route.steps


def _drop_other_contexts_if_full(kept: Context) -> bool:
    """Each value of `workers` has a context, and their caches share one limit."""
    contexts = {key: each for key, each in _contexts.copy().items() if not each._handle.closed}
    if sum(each.query("plan_cache_bytes") for each in contexts.values()) <= plan_cache_limit():
        return False
    for workers, context in contexts.items():
        if context is not kept:
            _contexts.pop(workers, None)
    return True


_cache = _Cache()


def _as_numpy(x: Any) -> Array:
    if hasattr(x, "__dlpack_device__"):
        on_gpu = x.__dlpack_device__()[0] == CUDA
    else:
        on_gpu = hasattr(x, "__cuda_array_interface__") and not hasattr(x, "__array_interface__")
    if on_gpu:
        raise TypeError("x is on a GPU; transform it with a plan of a Context(devices='cuda')")
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return np.from_dlpack(x)
    # These functions only read, so an array in which nothing is masked is a plain one.
    return np.asarray(unmasked(x, "x") if np.ma.is_masked(x) else x)


def _into(out: Array, result: Array) -> Array:
    if result is not out:
        if out.shape != result.shape:
            raise ValueError(f"out has the shape {out.shape}; the result has {result.shape}")
        np.copyto(out, result, casting="same_kind")
    return out


def follow(
    x: Any, workers: int | None, record: Callable[..., None], arguments: Any, out: Array | None
) -> Array:
    """The outcome of record(route, *arguments), which runs only if its steps are not known."""
    array: Array = x if type(x) is np.ndarray else _as_numpy(x)
    if out is not None and not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array")
    key = record, arguments, workers, array.dtype, array.shape, array.strides, array.flags.num
    steps: list[Any] | None = _cache.steps.get(key)
    if steps is None:
        route = Route(array, workers)
        record(route, *arguments)
        _cache.keep(key, route)
        return route.x if out is None else _into(out, route.x)
    for step in steps:
        fills = out is not None and step is steps[-1] and step in _fillers
        array = step(array, out) if fills else step(array)
    return array if out is None else _into(out, array)
