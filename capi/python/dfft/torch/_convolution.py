"""Causal convolution with a kernel for each channel.

The sum of g[t] k[j] u[t - j] is linear in each of its three factors, and its gradients are the
three forms of one operator. So the derivatives of each form are the other two.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._context import Context
from ._execution import Step, local_executor, strides_of
from ._operator import Operator, Point, all_mapped, register
from ._types import HALVES, computed_type, readable


def _plan(
    context: Context, x: Tensor, correlates: bool, kernels: tuple[int, ...], count: int
) -> Step:
    """Gives `count` results from lag 0 on. The kernels differ along the axes that they have."""
    if kernels[:-1] != x.shape[x.ndim - len(kernels) : -1]:
        raise TypeError(
            f"tensors of the shapes {[*x.shape]} and {[*kernels]} do not fit each other"
        )
    plan = context.plan_convolve(
        x.shape,
        x.dtype,
        taps_shape=kernels[-1],
        channel_axes=range(-len(kernels), -1),
        correlate=correlates,
        spectrum_lower=[0] * (x.ndim - 1) + [kernels[-1] - 1 if correlates else 0],
        spectrum_extent=[*x.shape[:-1], count],
        **strides_of(x, False),
    )
    return Step(plan, False, x)


class Convolution(Operator):
    """ "convolve" takes u and k, "correlate" g and k, and "lags" g and u, to give `taps` of k."""

    schema = "convolution(Tensor x, Tensor y, str form, SymInt taps)"
    tensors = 2

    def run(self, x: Tensor, y: Tensor, form: str, taps: int) -> Tensor:
        if x.numel() == 0 or taps == 0:
            return self.empty_result(x, y, form, taps).zero_()
        wide = computed_type(x.dtype)
        kernels = y.to(wide).contiguous()
        if form != "lags":
            return local_executor(x).execute(
                _plan, x, (form == "correlate", y.shape, x.shape[-1]), kernels
            )
        lags = local_executor(x).execute(_plan, x.to(wide), (True, y.shape, taps), kernels)
        return lags.view(-1, *lags.shape[-2:]).sum(0)

    def empty_result(self, x: Tensor, _y: Tensor, form: str, taps: Any) -> Tensor:
        if form == "lags":
            return x.new_empty((x.shape[-2], taps), dtype=computed_type(x.dtype))
        return x.new_empty(x.shape)

    def batched(
        self, count: int, mapped: list[bool], x: Tensor, y: Tensor, form: str, taps: Any
    ) -> Tensor:
        """The mapped axis joins the channels."""
        if form != "lags" and not mapped[1]:
            return self.overload(x, y, form, taps)
        both = all_mapped(count, mapped, x, y)
        result = self.overload(*(t.movedim(0, -3).flatten(-3, -2) for t in both), form, taps)
        return result.unflatten(-2, (count, x.shape[-2])).movedim(-3, 0)

    def saves(self, needs: Sequence[bool]) -> Sequence[bool]:
        return needs[1], needs[0]

    def backward(self, at: Point, needs: Sequence[bool], gradient: Tensor) -> Sequence[Any]:
        (x, y), (form, taps) = at.tensors, at.arguments
        both = {
            "convolve": [(gradient, y, "correlate"), (gradient, x, "lags")],
            "correlate": [(gradient, y, "convolve"), (x, gradient, "lags")],
            "lags": [(y, gradient, "convolve"), (x, gradient, "correlate")],
        }[form]
        return [
            self.call(*inputs, taps) if need else None
            for inputs, need in zip(both, needs, strict=True)
        ]


_convolution = register(Convolution())


def fftconv(u: Tensor, k: Tensor) -> Tensor:
    """y[..., c, t] is the sum over j of k[c, j] u[..., c, t - j], for each t of u.

    A `u` in half precision keeps its type, also with a `k` in single precision.
    """
    if u.ndim < 2 or k.ndim != 2 or k.shape[0] != u.shape[-2] or k.device != u.device:
        raise RuntimeError(
            f"u is {[*u.shape]} on {u.device} and k is {[*k.shape]} on {k.device}; they must be "
            "(batch, channels, length) and (channels, taps), on one device"
        )
    u, k = readable(u), readable(k)
    wide = computed_type(torch.promote_types(u.dtype, k.dtype))
    if not (u.dtype in HALVES and wide == torch.float32):
        u = u.to(wide)
    k = k[:, : u.shape[-1]].to(wide)
    return _convolution(u, k, "convolve", k.shape[1])
