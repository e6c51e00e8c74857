"""torch.stft and torch.istft, on an operator that runs an STFT or its adjoint."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from .._context import Context
from ._execution import Step, local_executor, strides_of
from ._operator import Operator, Point, is_transformed, register
from ._transform import transform
from ._types import complex_type, gives_complex32, readable, real_type


def _plan(context: Context, x: Tensor, window_length: int | None, *arguments: Any) -> Step:
    settings, length, hop, samples, frames, signal, adjoint = arguments
    options = json.loads(settings) | strides_of(x, adjoint)
    if window_length is not None:
        options |= {"window": "response", "window_length": window_length}
    options |= {"length": length, "hop": hop, "frames": frames, "order": "time_frequency"}
    batch = x.shape[: -2 if adjoint else -1]
    plan = context.plan_stft((*batch, samples), signal, adjoint=adjoint, **options)
    return Step(plan, adjoint, x)


class Stft(Operator):
    """(..., samples) to (..., frames, bins), with the library's options in JSON as `settings`."""

    schema = (
        "stft(Tensor x, Tensor? window, str settings, int length, int hop, SymInt samples, "
        "SymInt frames, ScalarType signal, bool adjoint)"
    )
    tensors = 2

    def run(self, x: Tensor, window: Tensor | None, *arguments: Any) -> Tensor:
        if x.numel() == 0 or arguments[3] == 0:
            return self.empty_result(x, window, *arguments).zero_()
        if window is None:
            return local_executor(x).execute(_plan, x, (None, *arguments))
        response = window.to(real_type(x.dtype)).contiguous()
        return local_executor(x).execute(_plan, x, (window.numel(), *arguments), response)

    def empty_result(self, x: Tensor, _window: Tensor | None, *arguments: Any) -> Tensor:
        _, length, _, samples, frames, signal, adjoint = arguments
        if adjoint:
            return x.new_empty((*x.shape[:-2], samples), dtype=signal)
        bins = length if signal.is_complex else length // 2 + 1
        return x.new_empty((*x.shape[:-1], frames, bins), dtype=complex_type(signal))

    def batched(
        self, count: int, mapped: list[bool], x: Tensor, window: Any, *arguments: Any
    ) -> Tensor:
        if not mapped[1]:
            return self.overload(x, window, *arguments)
        return torch.stack(
            [self.overload(x[i] if mapped[0] else x, window[i], *arguments) for i in range(count)]
        )

    def saves(self, needs: Sequence[bool]) -> Sequence[bool]:
        return needs[1], needs[0]

    def backward(self, at: Point, needs: Sequence[bool], gradient: Tensor) -> Sequence[Any]:
        (x, window), (*arguments, adjoint) = at.tensors, at.arguments
        sides = (gradient, x) if adjoint else (x, gradient)
        return (
            self.call(gradient, window, *arguments, not adjoint) if needs[0] else None,
            _window_gradient(*sides, at.shapes[1][0], *arguments) if needs[1] else None,
        )


framed_transform = register(Stft())


def _window_gradient(x: Tensor, spectra: Tensor, count: int, *arguments: Any) -> Tensor:
    """The sum over all frames of their samples times the adjoint transform of their spectra."""
    settings, length, hop, _, frames, signal = arguments
    options = json.loads(settings)
    kind = "fft" if signal.is_complex else "one_sided" if options["one_sided"] else "rfft"
    wide = complex_type(signal) if signal.is_complex else real_type(signal)
    x = x.to(wide).reshape(-1, x.shape[-1])
    if options["center"]:
        x = pad(x, [length // 2] * 2, "reflect" if options["padding"] == "reflect" else "constant")
    x = pad(x, [0, length + (frames - 1) * hop - x.shape[-1]])
    back = transform(spectra, [-1], [length], [length], kind, options["norm"], wide, True)
    products = x.unfold(-1, length, hop).conj() * back.reshape(-1, frames, length)
    return products.real.sum((0, 1)).narrow(0, (length - count) // 2, count)


def _settings(center: bool, padding: str, norm: str, one_sided: bool) -> str:
    flags = (
        '"center": ' + ("1" if center else "0") + ', "one_sided": ' + ("1" if one_sided else "0")
    )
    return "{" + flags + ', "padding": "' + padding + '", "norm": "' + norm + '"}'


def _with_window(x: Tensor, window: Tensor, *arguments: Any) -> Tensor:
    """The operator takes a real window, and is linear in it."""
    if not window.is_complex():
        return framed_transform(x, window.to(real_type(x.dtype)), *arguments)
    return _with_window(x, window.real, *arguments) + 1j * _with_window(x, window.imag, *arguments)


def _framing(
    x: Tensor, n_fft: int, hop: int | None, count: int | None, window: Tensor | None
) -> tuple[int, Tensor]:
    hop, count = n_fft // 4 if hop is None else hop, n_fft if count is None else count
    if hop < 1 or not 0 < count <= n_fft:
        raise RuntimeError(
            f"hop_length is {hop} and win_length {count}; expected hop_length > 0 and "
            f"0 < win_length <= n_fft={n_fft}"
        )
    if window is None:
        window = torch.ones(count, dtype=real_type(x.dtype), device=x.device)
    if window.shape != (count,) or window.device != x.device:
        raise RuntimeError(
            f"window has the shape {[*window.shape]} on {window.device}; expected "
            f"win_length={count} numbers on {x.device}"
        )
    return hop, window


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """As torch.stft, for any number of batch axes."""
    x = readable(input)
    if x.ndim == 0:
        raise RuntimeError("stft expects a tensor of (..., samples), but got a scalar")
    hop, window = _framing(x, n_fft, hop_length, win_length, window)
    is_complex = x.is_complex() or window.is_complex()
    if return_complex is None and not is_complex:
        raise RuntimeError("stft requires the return_complex parameter be given for real inputs")
    if onesided and is_complex:
        raise RuntimeError("Cannot have onesided output if window or input is complex")
    if align_to_window is not None and center:
        raise RuntimeError("stft align_to_window should only be set when center = false")
    if is_complex or onesided is False:
        x = x.to(complex_type(x.dtype))
    margin = n_fft // 2 if center else 0
    if pad_mode == "reflect" and margin >= x.shape[-1] and center:
        raise RuntimeError(
            f"a signal of {x.shape[-1]} samples cannot be reflected by n_fft // 2 = {margin}"
        )
    span = window.shape[0] if align_to_window else n_fft
    if x.shape[-1] + 2 * margin < span:
        raise RuntimeError(
            f"n_fft is {n_fft}, but the signal has only {x.shape[-1] + 2 * margin} samples"
        )
    frames = 1 + (x.shape[-1] + 2 * margin - span) // hop
    if align_to_window:
        x = pad(x, [(n_fft - span) // 2, 0])
    if center and pad_mode not in ("reflect", "constant"):
        x = pad(x.reshape(1, -1, x.shape[-1]), [margin, margin], pad_mode).view(*x.shape[:-1], -1)
        center = False
    settings = _settings(
        center,
        "reflect" if pad_mode == "reflect" else "zeros",
        "ortho" if normalized else "backward",
        False,
    )
    y = _with_window(
        x, window, settings, n_fft, hop, x.shape[-1], frames, x.dtype, False
    ).transpose(-1, -2)
    if gives_complex32(input):
        y = y.to(torch.complex32)
    return torch.view_as_real(y) if return_complex is False else y


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """As torch.istft, for any number of batch axes."""
    if not input.is_complex() or input.ndim < 2 or input.shape[-1] == 0:
        raise RuntimeError(
            "istft requires a complex tensor of (..., bins, frames) with some frames, as stft gives"
        )
    spectra = readable(input).transpose(-1, -2)
    frames, bins = spectra.shape[-2:]
    hop, window = _framing(spectra, n_fft, hop_length, win_length, window)
    onesided = bins != n_fft if onesided is None else onesided
    if bins != (n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(
            f"the tensor has {bins} bins, which does not fit n_fft={n_fft} and onesided={onesided}"
        )
    if (onesided and return_complex) or (window.is_complex() and not return_complex):
        raise RuntimeError(
            "return_complex=True needs onesided=False, and a complex window needs both"
        )
    if hop > window.shape[0]:
        raise RuntimeError(f"hop_length is {hop}; expected at most win_length={window.shape[0]}")
    signal = spectra.dtype if return_complex else real_type(spectra.dtype)
    if not return_complex:
        spectra = spectra[..., : n_fft // 2 + 1]

    margin, covered = n_fft // 2 if center else 0, n_fft + (frames - 1) * hop
    samples = covered - 2 * margin if length is None else length
    lead = (n_fft - window.shape[0]) // 2
    squares = pad(
        window.to(signal if window.is_complex() else real_type(signal)) ** 2,
        [lead, n_fft - window.shape[0] - lead],
    )
    envelope = torch.ops.aten.unfold_backward(
        squares.expand(frames, n_fft), [covered], 0, n_fft, hop
    )
    envelope = envelope[margin : margin + samples]
    has_weight = envelope.abs() >= 1e-11
    if not is_transformed():  # vmap takes no assertion, and gets NaN
        torch._assert_async(
            has_weight.all(), "istft: the window overlap add min is below 1e-11; shorten the hop"
        )
    settings = _settings(center, "zeros", "ortho" if normalized else "forward", not return_complex)
    y = _with_window(spectra, window, settings, n_fft, hop, samples, frames, signal, True)
    y = y * pad(1 / torch.where(has_weight, envelope, torch.nan), [0, samples - envelope.shape[0]])
    if gives_complex32(input):
        return y.to(torch.complex32 if return_complex else torch.float16)
    return y
