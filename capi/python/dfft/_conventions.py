"""SciPy's conventions for each kind of transform, as the steps of a Route."""

import itertools
import math
from typing import Any

import numpy as np

from ._routes import Array, Route
from ._views import Shape

# By the number of axes: the points below which a complex transform is as quick as a real one and
# its mirror image.
_LEAST_MIRRORED = {1: 1024, 2: 1 << 16, 3: 1 << 16}
OPPOSITE_NORMS = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _extents(
    route: Route, lengths: Any, axes: Any, one_axis: bool, halved: bool = False
) -> tuple[Shape, Shape]:
    """The transform's lengths and axes. A `halved` input is a real signal's spectrum."""
    shape, ndim = route.x.shape, route.x.ndim
    given = lengths
    if one_axis:
        given, axes = None if lengths is None else (lengths,), (axes,)
    elif axes is None:
        axes = range(-(ndim if given is None else len(given)), 0)
    if not all(-ndim <= axis < ndim for axis in axes):
        raise (IndexError if one_axis else ValueError)(f"x has {ndim} axes, and so not {[*axes]}")
    axes = tuple(axis % ndim for axis in axes)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axes is {axes}; list each axis once")
    own = tuple(shape[axis] for axis in axes)
    if given is None or not axes:
        lengths = own
        if halved and axes and own[-1] > 0:
            lengths = (*own[:-1], max(2 * own[-1] - 2, 0 if one_axis else 1))
    elif len(given) == len(axes):
        lengths = tuple(
            extent if n == -1 and not one_axis else n for n, extent in zip(given, own, strict=True)
        )
    else:
        raise ValueError(f"s is {given}; it needs a length for each of the axes {axes}")
    if min(lengths, default=1) < 1:
        raise ValueError(f"invalid number of data points, {lengths}; each must be at least 1")
    return lengths, axes


def _norm(norm: Any, opposite: bool) -> str:
    name = "backward" if norm is None else norm
    if name not in OPPOSITE_NORMS:
        raise ValueError(f"norm is {norm!r}; it must be 'backward', 'ortho' or 'forward'")
    return OPPOSITE_NORMS[name] if opposite else name


def _by_symmetry(inverse: bool, route: Route, lengths: Shape, axes: Shape, norm: Any) -> None:
    """The whole spectrum of a real signal: one half, and y[-k] = conj(y[k]) for the other."""
    n = lengths[-1]
    blocks = [[(slice(None), slice(None))] for _ in route.x.shape]  # pairs of k and -k
    for axis in axes[:-1]:
        blocks[axis] = [(slice(1), slice(1)), (slice(None, 0, -1), slice(1, None))]
    blocks[axes[-1]] = [(slice((n - 1) // 2, 0, -1), slice(n // 2 + 1, None))]
    pairs = [tuple(zip(*block, strict=True)) for block in itertools.product(*blocks)]

    def mirror(y: Array) -> Array:
        for known, missing in pairs:
            np.conjugate(y[known], out=y[missing])
        return np.conjugate(y, out=y) if inverse else y

    route.to_floats()
    route.forward("fft", lengths, axes, whole=True, norm=_norm(norm, inverse))
    route.then(mirror)


def complex_to_complex(
    inverse: bool, route: Route, s: Any, axes: Any, one_axis: bool, norm: Any
) -> None:
    lengths, axes = _extents(route, s, axes, one_axis)
    if not axes:
        return
    if route.x.dtype.kind != "c" and math.prod(lengths) >= _LEAST_MIRRORED.get(len(axes), math.inf):
        return _by_symmetry(inverse, route, lengths, axes, norm)
    route.to_floats(as_complex=True)
    if inverse:
        route.inverse(False, lengths, axes, _norm(norm, False))
    else:
        route.forward("fft", lengths, axes, norm=_norm(norm, False))


def _require_axes(axes: Shape) -> None:
    if not axes:
        raise ValueError("axes is empty; at least one must be transformed")


def real_to_complex(
    inverse: bool, route: Route, s: Any, axes: Any, one_axis: bool, norm: Any
) -> None:
    """The other sign of the exponent conjugates a real signal's spectrum."""
    if route.x.dtype.kind == "c":
        raise TypeError(f"x has the type {route.x.dtype}; it must be real")
    lengths, axes = _extents(route, s, axes, one_axis)
    _require_axes(axes)
    route.to_floats()
    route.forward("fft", lengths, axes, norm=_norm(norm, inverse))
    if inverse:
        route.then(lambda y: np.conjugate(y, out=y))


def complex_to_real(
    inverse: bool, route: Route, s: Any, axes: Any, one_axis: bool, norm: Any
) -> None:
    lengths, axes = _extents(route, s, axes, one_axis, halved=True)
    _require_axes(axes)
    route.to_floats(as_complex=True)
    if not inverse:
        route.then(np.conjugate)
    route.inverse(True, lengths, axes, _norm(norm, not inverse))


def trigonometric(
    kind: str,
    inverse: bool,
    route: Route,
    s: Any,
    axes: Any,
    one_axis: bool,
    norm: Any,
    type: int,
    orthogonalize: bool | None,
) -> None:
    lengths, axes = _extents(route, s, axes, one_axis)
    if not axes:
        return
    if type not in (1, 2, 3, 4):
        raise ValueError(f"type is {type}; it must be from 1 to 4")
    if inverse and type in (2, 3):
        type = 5 - type
    route.to_floats()
    norm = _norm(norm, inverse)
    route.forward(kind, lengths, axes, norm=norm, type=type, orthogonalize=orthogonalize)
