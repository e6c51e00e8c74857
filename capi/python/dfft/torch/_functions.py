"""The functions of torch.fft, and SciPy's cosine and sine transforms."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._conventions import OPPOSITE_NORMS
from ._sharding import Shards, is_distributed
from ._transform import ORTHOGONAL, transform
from ._types import complex_type, computed_type, gives_complex32, readable, real_type

Function = Callable[..., Tensor]
Sizes = Sequence[int] | None


class ComplexInputError(TypeError, RuntimeError):
    """torch.fft raises one or the other, by its version, so a program may catch either."""


def _listed(values: Any) -> Any:
    return values if values is None or isinstance(values, (list, tuple)) else [values]


def _extents(x: Tensor, s: Any, dim: Any, is_half_spectrum: bool) -> tuple[list[int], list[Any]]:
    """The axes, counted from the end, and the transform's lengths."""
    shape = x.shape
    ndim = len(shape)
    if dim is None:
        dim = range(-(ndim if s is None else len(s)), 0)
    dims = [axis - ndim if axis >= 0 else axis for axis in dim]
    for axis in dims:
        if not -ndim <= axis < 0:
            raise IndexError(f"dim is {[*dim]}, but the tensor has {ndim} dimensions")
    if len(dims) > 1 and len(set(dims)) < len(dims):
        raise RuntimeError(f"dim is {[*dim]}; each must be unique")
    lengths = [shape[axis] for axis in dims]
    if is_half_spectrum and dims:
        lengths[-1] = 2 * lengths[-1] - 2
    if s is not None:
        if len(s) != len(dims):
            raise RuntimeError(f"s is {[*s]}; it needs the same length as dim, which is {[*dim]}")
        lengths = [own if n == -1 else n for n, own in zip(s, lengths, strict=True)]
    for n in lengths:
        if n < 1:
            raise RuntimeError(f"Invalid number of data points ({n}) specified")
    return dims, lengths


def _bins(lengths: list[Any], modes: Any, halved: bool) -> list[Any]:
    bins = list(lengths if modes is None else _listed(modes))
    if modes is not None and (
        len(bins) != len(lengths) or not all(0 < m <= n for m, n in zip(bins, lengths, strict=True))
    ):
        raise RuntimeError(
            f"modes is {modes}; it needs a count from 1 up to each of the lengths {lengths}"
        )
    if halved:
        bins[-1] = bins[-1] // 2 + 1
    return bins


def _norm(norm: Any, opposite: bool) -> str:
    name = "backward" if norm is None else norm
    if name not in OPPOSITE_NORMS:
        raise RuntimeError(
            f"Invalid normalization mode: {norm!r}; pass 'backward', 'ortho' or 'forward'"
        )
    return OPPOSITE_NORMS[name] if opposite else name


def _fitted(x: Tensor, dims: list[int], sizes: list[Any]) -> Tensor:
    """Cut, or padded with zeros."""
    for dim, size in zip(dims, sizes, strict=True):
        if x.shape[dim] > size:
            x = x.narrow(dim, 0, size)
        elif x.shape[dim] < size:
            x = torch.nn.functional.pad(x, [0, 0] * (-1 - dim) + [0, size - x.shape[dim]])
    return x


def _forward(
    x: Tensor,
    shards: Shards | None,
    whole: Any,
    dims: list[int],
    lengths: list[Any],
    bins: list[Any],
    kind: str,
    norm: str,
) -> Tensor:
    """`whole` is the global shape."""
    if shards is None or not shards.exchanges:
        return transform(x, dims, lengths, bins, kind, norm, x.dtype, False)
    # Only a plain transform splits one long line among ranks.
    wide = x.to(
        complex_type(x.dtype) if kind == "fft" and len(dims) == 1 else computed_type(x.dtype)
    )
    y = shards.transform(
        wide, [whole[dim] for dim in dims], lengths, bins, kind, norm, wide.dtype, False
    )
    return y if y.is_complex() else y.to(x.dtype)


def _inverse(
    x: Tensor,
    shards: Shards | None,
    dims: list[int],
    lengths: list[Any],
    bins: list[Any],
    norm: str,
    signal: torch.dtype,
) -> Tensor:
    kind = "fft" if signal.is_complex else "one_sided"
    x = x.to(complex_type(x.dtype))
    if shards is not None and shards.exchanges:
        x = _fitted(x, dims, shards.counts(bins))
        return shards.transform(
            x, bins, lengths, lengths, kind, norm, computed_type(signal), True
        ).to(signal)
    return transform(_fitted(x, dims, bins), dims, lengths, lengths, kind, norm, signal, True)


def _fourier(name: str, input: Tensor, s: Any, dim: Any, norm: Any, out: Any, modes: Any) -> Tensor:
    """hfft and ihfft are irfft and rfft with the other sign of the exponent, and the other norm."""
    to_real, from_real = name in ("irfft", "hfft"), name in ("rfft", "ihfft")
    goes_back = to_real or name == "ifft"
    if from_real and input.is_complex():
        raise ComplexInputError(f"{name} expects a real input tensor, but got {input.dtype}")
    dims, lengths = _extents(input, s, dim, to_real)
    norm = _norm(norm, name[0] == "i")
    if not dims and (to_real or from_real):
        raise RuntimeError(f"{name}n must transform at least one axis")
    bins = _bins(lengths, modes, to_real or from_real)
    if goes_back and modes is not None and [input.shape[axis] for axis in dims] != bins:
        raise RuntimeError(
            f"modes is {modes}, which needs the sizes {bins}, but the shape is {[*input.shape]}"
        )
    shards = Shards(input, dims) if is_distributed(input) else None
    x = readable(input if shards is None else shards.local)
    narrows = gives_complex32(input)
    if not dims:
        y = x.to(complex_type(x.dtype), copy=True)
    elif goes_back:
        real = (
            torch.float16
            if narrows
            else torch.bfloat16
            if x.dtype == torch.bfloat16
            else real_type(x.dtype)
        )
        signal = real if to_real else complex_type(x.dtype)
        y = _inverse(x.conj() if name == "hfft" else x, shards, dims, lengths, bins, norm, signal)
    else:
        y = _forward(
            x, shards, input.shape, dims, lengths, bins, "rfft" if from_real else "fft", norm
        )
    if name == "ihfft":
        y = y.conj().resolve_conj()
    if narrows and not to_real:
        y = y.to(torch.complex32)
    if shards is not None:
        y = shards.joined(y, lengths if goes_back else bins)
    if out is None:
        return y
    if not torch.can_cast(y.dtype, out.dtype) or y.is_complex() != out.is_complex():
        raise RuntimeError(f"out has the type {out.dtype}, but the result has {y.dtype}")
    return (out if out.shape == y.shape else out.resize_(y.shape)).copy_(y)


def _one(n: Any) -> Any:
    """As the `s` of one axis, where -1 has no meaning."""
    if n is not None and n < 1:
        raise RuntimeError(f"Invalid number of data points ({n}) specified")
    return None if n is None else [n]


def _named(function: Function, name: str, peer: str) -> Function:
    """Pickling finds a function by these names."""
    function.__module__, function.__name__, function.__qualname__ = "dfft.torch", name, name
    function.__doc__ = (
        f"As {peer}.{name}. With `modes`, the spectrum has only the lowest frequencies."
    )
    return function


def _fourier_family(name: str) -> tuple[Function, Function, Function]:
    def along_one(
        input: Tensor,
        n: int | None = None,
        dim: int = -1,
        norm: str | None = None,
        *,
        out: Tensor | None = None,
        modes: int | None = None,
    ) -> Tensor:
        return _fourier(name, input, _one(n), [dim], norm, out, modes)

    def along_several(suffix: str, default: Sizes) -> Function:
        def function(
            input: Tensor,
            s: Sizes = None,
            dim: Sizes = default,
            norm: str | None = None,
            *,
            out: Tensor | None = None,
            modes: Sizes = None,
        ) -> Tensor:
            return _fourier(name, input, _listed(s), _listed(dim), norm, out, modes)

        return _named(function, name + suffix, "torch.fft")

    return (
        _named(along_one, name, "torch.fft"),
        along_several("2", (-2, -1)),
        along_several("n", None),
    )


def _trigonometric(
    name: str, input: Tensor, type: int, s: Any, dim: Any, norm: Any, orthogonalize: Any, modes: Any
) -> Tensor:
    """The inverse of type 2 is type 3, and the other way round; types 1 and 4 are their own."""
    inverse = name[0] == "i"
    if type not in (1, 2, 3, 4):
        raise ValueError(f"type is {type}; it must be from 1 to 4")
    digits = "1324" if inverse else "1234"
    # The compiler may take `type` for a symbol, which can be compared but is no index.
    digit = (
        digits[0]
        if type == 1
        else digits[1]
        if type == 2
        else digits[2]
        if type == 3
        else digits[3]
    )
    is_orthogonal = norm == "ortho" if orthogonalize is None else orthogonalize
    kind = name[-3:] + digit + (ORTHOGONAL if is_orthogonal else "")
    dims, lengths = _extents(input, s, dim, False)
    bins = _bins(lengths, modes, False)
    if inverse and modes is not None:
        if [input.shape[axis] for axis in dims] != bins:
            raise RuntimeError(f"modes is {modes}, but the tensor has the shape {[*input.shape]}")
        bins = lengths
    shards = Shards(input, dims) if is_distributed(input) else None
    x = readable(input if shards is None else shards.local)
    y = (
        _forward(x, shards, input.shape, dims, lengths, bins, kind, _norm(norm, inverse))
        if dims
        else x.clone()
    )
    if input.dtype == torch.complex32:
        y = y.to(input.dtype)
    return y if shards is None else shards.joined(y, bins)


def _trigonometric_family(name: str) -> tuple[Function, Function]:
    """The input is never overwritten, and the threads are PyTorch's, whatever `workers` is."""

    def along_one(
        x: Tensor,
        type: int = 2,
        n: int | None = None,
        dim: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        modes: int | None = None,
    ) -> Tensor:
        return _trigonometric(name, x, type, _one(n), [dim], norm, orthogonalize, modes)

    def along_several(
        x: Tensor,
        type: int = 2,
        s: Sizes = None,
        dim: Sizes = None,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
        *,
        modes: Sizes = None,
    ) -> Tensor:
        return _trigonometric(name, x, type, _listed(s), _listed(dim), norm, orthogonalize, modes)

    return _named(along_one, name, "scipy.fft"), _named(along_several, name + "n", "scipy.fft")


fft, fft2, fftn = _fourier_family("fft")
ifft, ifft2, ifftn = _fourier_family("ifft")
rfft, rfft2, rfftn = _fourier_family("rfft")
irfft, irfft2, irfftn = _fourier_family("irfft")
hfft, hfft2, hfftn = _fourier_family("hfft")
ihfft, ihfft2, ihfftn = _fourier_family("ihfft")
dct, dctn = _trigonometric_family("dct")
idct, idctn = _trigonometric_family("idct")
dst, dstn = _trigonometric_family("dst")
idst, idstn = _trigonometric_family("idst")
