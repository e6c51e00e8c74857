"""The operator of Fourier, cosine and sine transforms.

It runs a forward transform or its adjoint, so each is the other's gradient. An inverse is an
adjoint with the opposite norm: of `fft` for complex signals, and of `one_sided` for real ones.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._context import Context
from .._conventions import OPPOSITE_NORMS
from ._execution import Step, local_executor, strides_of
from ._operator import Operator, Point, register
from ._types import complex_type

FOURIER_KINDS = ("fft", "rfft", "one_sided")
# The others are the library's, such as "dct2", and may end with this.
ORTHOGONAL = " orthogonal"


def replaced(shape: Sequence[Any], dims: Sequence[int], sizes: Sequence[Any]) -> list[Any]:
    result = list(shape)
    for dim, size in zip(dims, sizes, strict=True):
        result[dim] = size
    return result


def plan_transform(
    context: Context,
    x: Tensor,
    shape: Sequence[int],
    dims: Sequence[int],
    lengths: Sequence[int],
    bins: Sequence[int],
    kind: str,
    norm: str,
    signal: torch.dtype,
    adjoint: bool,
    **options: Any,
) -> Step:
    """Between a signal of `shape`, and a spectrum with so many `bins` along `dims`."""
    modes = list(bins)
    if kind in ("rfft", "one_sided"):
        modes[-1] = min(2 * bins[-1] - 1, lengths[-1])
    if adjoint and kind in ("fft", "one_sided"):
        options["norm"] = OPPOSITE_NORMS[norm]
    else:
        options |= {"norm": norm, "adjoint": adjoint, "one_sided": kind == "one_sided"}
    if kind not in FOURIER_KINDS:
        options["kinds"] = [kind.removesuffix(ORTHOGONAL)] * len(dims)
        options["orthogonalize"] = kind.endswith(ORTHOGONAL)
    plan = context.plan_fft(
        shape, signal, dims, length=lengths, modes=modes, full_spectrum=kind == "fft", **options
    )
    return Step(plan, adjoint, x)


def _plan(
    context: Context,
    x: Tensor,
    kind: str,
    norm: str,
    signal: torch.dtype,
    adjoint: bool,
    *lists: int,
) -> Step:
    count = len(lists) // 3
    dims, lengths, sizes = lists[:count], lists[count:-count], lists[-count:]
    shape = replaced(x.shape, dims, sizes) if adjoint else x.shape
    bins = [x.shape[dim] for dim in dims] if adjoint else sizes
    return plan_transform(
        context,
        x,
        shape,
        dims,
        lengths,
        bins,
        kind,
        norm,
        signal,
        adjoint,
        **strides_of(x, adjoint),
    )


def _spectrum_type(kind: str, signal: torch.dtype) -> torch.dtype:
    return complex_type(signal) if kind in FOURIER_KINDS else signal


class Transform(Operator):
    """`dims` count from the end, and the result has `sizes` along them."""

    schema = (
        "transform(Tensor x, int[] dims, SymInt[] lengths, SymInt[] sizes, str kind, str norm, "
        "ScalarType signal, bool adjoint)"
    )

    def run(
        self,
        x: Tensor,
        dims: list[int],
        lengths: list[int],
        sizes: list[int],
        kind: str,
        norm: str,
        signal: torch.dtype,
        adjoint: bool,
    ) -> Tensor:
        if x.numel() == 0 or 0 in sizes:
            return self.empty_result(x, dims, lengths, sizes, kind, norm, signal, adjoint).zero_()
        return local_executor(x).execute(
            _plan, x, (kind, norm, signal, adjoint, *dims, *lengths, *sizes)
        )

    def empty_result(self, x: Tensor, *arguments: Any) -> Tensor:
        dims, _, sizes, kind, _, signal, adjoint = arguments[:7]
        dtype = signal if adjoint else _spectrum_type(kind, signal)
        return x.new_empty(replaced(x.shape, dims, sizes), dtype=dtype)

    def batched(self, _count: int, _mapped: list[bool], *inputs: Any) -> Tensor:
        return self.overload(*inputs)

    def backward(self, at: Point, needs: Sequence[bool], gradient: Tensor) -> Sequence[Any]:
        del needs
        dims, lengths, _, kind, norm, signal, adjoint, *rest = at.arguments
        sizes = [at.shapes[0][dim] for dim in dims]
        return [
            self.call(
                gradient,
                dims,
                lengths,
                sizes,
                kind,
                norm,
                signal,
                not adjoint,
                *self.reversed(*rest),
            )
        ]

    def reversed(self, *rest: Any) -> Sequence[Any]:
        """A subclass's further arguments, for the other direction."""
        return rest


transform = register(Transform())
