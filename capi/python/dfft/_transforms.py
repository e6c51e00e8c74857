"""The functions of scipy.fft, with its signatures."""

from collections.abc import Callable
from functools import partial
from operator import index
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._conventions import complex_to_complex, complex_to_real, real_to_complex, trigonometric
from ._errors import UnsupportedError
from ._routes import Array, follow
from ._values import Integers
from ._views import Shape

Norm = Literal["backward", "ortho", "forward"] | None
Function = TypeVar("Function", bound=Callable[..., Any])


def _indices(values: Any, name: str) -> Shape | None:
    if values is None:
        return None
    try:
        return tuple(index(each) for each in (values if np.iterable(values) else [values]))
    except TypeError:
        raise ValueError(f"{name} is {values!r}; it must be one or more integers") from None


def _refuse_plan() -> None:
    raise UnsupportedError("plan is set, but these functions take none; see Context.plan_fft")


class OneAxis(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Array | None = None,
    ) -> Array: ...


class SeveralAxes(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        s: Integers | None = None,
        axes: Integers | None = ...,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Array | None = None,
    ) -> Array: ...


class TypedOneAxis(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Array | None = None,
    ) -> Array: ...


class TypedSeveralAxes(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        type: int = 2,
        s: Integers | None = None,
        axes: Integers | None = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        out: Array | None = None,
    ) -> Array: ...


def _named(function: Function, name: str, what: str) -> Function:
    """Pickling, and so multiprocessing, finds a function by these names."""
    function.__module__, function.__name__, function.__qualname__ = "dfft", name, name
    function.__doc__ = f"The {what}, as scipy.fft.{name}. The input is never overwritten."
    return function


def _fourier(name: str, what: str, kind: Any) -> tuple[OneAxis, SeveralAxes, SeveralAxes]:
    record = partial(kind, name.startswith("i"))

    # Keys of the cache are made of true integers, since 4.0 would pass for 4.
    def along_one(
        x: Any,
        n: Any = None,
        axis: Any = -1,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        *,
        plan: None = None,
        out: Array | None = None,
    ) -> Array:
        if plan is not None:
            _refuse_plan()
        arguments = None if n is None else index(n), index(axis), True, norm
        return follow(x, None if workers is None else index(workers), record, arguments, out)

    def along_several(suffix: str, default_axes: Shape | None) -> SeveralAxes:
        def function(
            x: Any,
            s: Any = None,
            axes: Any = default_axes,
            norm: Any = None,
            overwrite_x: bool = False,
            workers: Any = None,
            *,
            plan: None = None,
            out: Array | None = None,
        ) -> Array:
            if plan is not None:
                _refuse_plan()
            arguments = _indices(s, "s"), _indices(axes, "axes"), False, norm
            return follow(x, None if workers is None else index(workers), record, arguments, out)

        return _named(function, name + suffix, f"{what} along several axes")

    return _named(along_one, name, what), along_several("2", (-2, -1)), along_several("n", None)


def _typed(name: str, what: str) -> tuple[TypedOneAxis, TypedSeveralAxes]:
    record = partial(trigonometric, name.removeprefix("i"), name.startswith("i"))

    def run(
        x: Any, extents: Any, norm: Any, workers: Any, type: Any, orthogonalize: Any, out: Any
    ) -> Array:
        wish = None if orthogonalize is None else bool(orthogonalize)
        arguments = *extents, norm, index(type), wish
        return follow(x, None if workers is None else index(workers), record, arguments, out)

    def along_one(
        x: Any,
        type: Any = 2,
        n: Any = None,
        axis: Any = -1,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: Any = None,
        *,
        out: Array | None = None,
    ) -> Array:
        extents = None if n is None else index(n), index(axis), True
        return run(x, extents, norm, workers, type, orthogonalize, out)

    def along_several(
        x: Any,
        type: Any = 2,
        s: Any = None,
        axes: Any = None,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        orthogonalize: Any = None,
        *,
        out: Array | None = None,
    ) -> Array:
        extents = _indices(s, "s"), _indices(axes, "axes"), False
        return run(x, extents, norm, workers, type, orthogonalize, out)

    several = _named(along_several, name + "n", f"{what} along several axes")
    return _named(along_one, name, what), several


fft, fft2, fftn = _fourier("fft", "Fourier transform", complex_to_complex)
ifft, ifft2, ifftn = _fourier("ifft", "inverse of fft", complex_to_complex)
rfft, rfft2, rfftn = _fourier("rfft", "half spectrum of real data", real_to_complex)
irfft, irfft2, irfftn = _fourier("irfft", "inverse of rfft", complex_to_real)
hfft, hfft2, hfftn = _fourier("hfft", "spectrum of Hermitian data", complex_to_real)
ihfft, ihfft2, ihfftn = _fourier("ihfft", "inverse of hfft", real_to_complex)
dct, dctn = _typed("dct", "cosine transform")
idct, idctn = _typed("idct", "inverse of dct")
dst, dstn = _typed("dst", "sine transform")
idst, idstn = _typed("idst", "inverse of dst")
