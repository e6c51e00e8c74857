"""Spectrograms and mel features as modules."""

import bisect
import functools
import json
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._context import Context
from ._execution import Step, local_executor, strides_of
from ._operator import Operator, Point, all_mapped, is_transformed, register
from ._stft import framed_transform
from ._types import readable, real_type

_WHISPER_SAMPLES = 480000


class _Conventions:
    """What the library makes of some options, in JSON."""

    def __init__(self, settings: str):
        options = json.loads(settings)
        with Context(rendezvous="none", threads=1) as context:
            plan = context.plan_stft((1,), "float64", **options)
            keys = ["length", "hop", "mels", "frequencies", "frames_axis", "exponent", "logarithm"]
            self.facts = {key: int(plan.query(key)) for key in keys}
            keys = ["log_floor", "log_offset", "result_scale", "result_offset", "dynamic_range"]
            self.epilogue = tuple(plan.query(key) for key in keys)
            self.weights = plan.mel_weights() if self.facts["mels"] else None
            # A signal has max(least, (samples + offset) // hop) frames.
            hop, far = self.facts["hop"], 1 << 50
            step = bisect.bisect(range(far, far + hop + 1), plan.frames(far), key=plan.frames)
            self.frame_count = plan.frames(1), plan.frames(far + step) * hop - far - step
        if not self.facts["exponent"]:
            raise ValueError(
                f"output is {options['output']!r}; choose magnitudes or powers, or use stft"
            )
        finishing = ("log_floor", "log_offset", "output_scale", "output_offset")
        options = {key: value for key, value in options.items() if key not in finishing}
        self.complex = json.dumps(options | {"output": "complex", "mels": 0, "dynamic_range": 0})
        measure = "magnitude" if self.facts["exponent"] == 1 else "power"
        self.measures = json.dumps(
            options | {"output": measure, "mels": self.facts["mels"], "dynamic_range": 0}
        )


_conventions = functools.lru_cache(maxsize=64)(_Conventions)


class _Linearised:
    """The derivatives of y = M f(A x) at x, where A is an STFT, f a magnitude or power, and M the
    mel matrix. Only forward mode and second derivatives come here."""

    def __init__(self, x: Tensor, settings: str, shape: Sequence[Any]):
        self._conventions = _conventions(settings)
        facts = self._conventions.facts
        self._axis, self._is_power = facts["frames_axis"], facts["exponent"] == 2
        self._arguments = (
            self._conventions.complex,
            facts["length"],
            facts["hop"],
            x.shape[-1],
            shape[self._axis],
            x.dtype,
        )
        self._spectra = self._stft(x)

    def _stft(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return framed_transform(x, None, *self._arguments, adjoint)

    def _mix(self, rows: Tensor, transposed: bool) -> Tensor:
        if self._conventions.weights is None:
            return rows
        weights = torch.tensor(self._conventions.weights, dtype=rows.dtype, device=rows.device)
        with torch.autocast(rows.device.type, enabled=False):
            return rows @ (weights if transposed else weights.T)

    def first(self, direction: Tensor) -> Tensor:
        slopes = 2 * self._spectra if self._is_power else self._spectra.sgn()
        rows = self._mix((slopes.conj() * self._stft(direction)).real, False)
        return rows.movedim(-2, self._axis)

    def second(self, gradient: Tensor, direction: Tensor) -> Tensor:
        """The Hessian of the sum of gradient * y, times the direction."""
        change = self._stft(direction)
        if self._is_power:
            curved = 2 * change
        else:
            unit, size = self._spectra.sgn(), self._spectra.abs()
            curved = (change - unit * (unit.conj() * change).real) / torch.where(
                size == 0, math.inf, size
            )
        return self._stft(self._mix(gradient.movedim(self._axis, -2), True) * curved, True)


def _plan(context: Context, x: Tensor, settings: str, shape: tuple[int, ...]) -> Step:
    plan = context.plan_stft(x.shape, x.dtype, **json.loads(settings), **strides_of(x, False))
    if plan.spectrum.shape[-2:] != shape:
        raise TypeError(f"shape is {shape}, but the settings give {plan.spectrum.shape[-2:]}")
    return Step(plan, False, x)


def _plan_gradient(context: Context, gradient: Tensor, settings: str, *signal: Any) -> Step:
    options = json.loads(settings) | strides_of(gradient, True)
    return Step(context.plan_stft(*signal, adjoint=True, **options), True, gradient)


class Features(Operator):
    """The results end with `shape`. They have derivatives only if they are not logarithms."""

    schema = "features(Tensor x, str settings, SymInt[] shape)"

    def run(self, x: Tensor, settings: str, shape: list[int]) -> Tensor:
        if x.numel() == 0 or 0 in shape:
            return self.empty_result(x, settings, shape).zero_()
        return local_executor(x).execute(_plan, x, (settings, tuple(shape)))

    def empty_result(self, x: Tensor, _settings: str, shape: list[Any]) -> Tensor:
        return x.new_empty((*x.shape[:-1], *shape), dtype=real_type(x.dtype))

    def batched(self, _count: int, _mapped: list[bool], *inputs: Any) -> Tensor:
        return self.overload(*inputs)

    def saves(self, needs: Sequence[bool]) -> Sequence[bool]:
        return needs

    def backward(self, at: Point, needs: Sequence[bool], gradient: Tensor) -> Sequence[Any]:
        del needs
        return [_features_gradient(at.tensors[0], gradient, at.arguments[0])]

    def tangent(self, at: Point, tangents: Sequence[Any]) -> Tensor:
        return _Linearised(at.tensors[0], *at.arguments).first(tangents[0])


class FeaturesGradient(Operator):
    """It transforms the frames again, so that their spectra need not be saved."""

    schema = "features_gradient(Tensor x, Tensor gradient, str settings)"
    tensors = 2

    def run(self, x: Tensor, gradient: Tensor, settings: str) -> Tensor:
        if x.numel() == 0 or gradient.numel() == 0:
            return x.new_zeros(x.shape)
        return local_executor(x).execute(
            _plan_gradient, gradient, (settings, x.shape, x.dtype), x.contiguous()
        )

    def empty_result(self, x: Tensor, *_: Any) -> Tensor:
        return x.new_empty(x.shape)

    def batched(
        self, count: int, mapped: list[bool], x: Tensor, gradient: Tensor, settings: str
    ) -> Tensor:
        return self.overload(*all_mapped(count, mapped, x, gradient), settings)

    def saves(self, needs: Sequence[bool]) -> Sequence[bool]:
        return any(needs), needs[0]

    def backward(self, at: Point, needs: Sequence[bool], gradient: Tensor) -> Sequence[Any]:
        x, weights = at.tensors
        near = _Linearised(x, at.arguments[0], at.shapes[1])
        return (
            near.second(weights, gradient) if needs[0] else None,
            near.first(gradient) if needs[1] else None,
        )

    def tangent(self, at: Point, tangents: Sequence[Any]) -> Tensor:
        (x, weights), (settings,) = at.tensors, at.arguments
        return _Linearised(x, settings, weights.shape).second(weights, tangents[0]) + self.call(
            x, tangents[1], settings
        )


_features = register(Features())
_features_gradient = register(FeaturesGradient())


class Spectrogram(torch.nn.Module):
    """Takes (..., samples) to the magnitudes or powers of an STFT, or their mel bands, or the
    logarithms of those. The keywords are the options of Context.plan_stft."""

    def __init__(self, preset: str = "librosa", output: str = "power", **options: Any):
        super().__init__()
        if not options.keys().isdisjoint(["frames", "signal_lengths"]):
            raise TypeError(
                "the options frames and signal_lengths fit only one shape; leave them out"
            )
        given = {key: value for key, value in options.items() if value is not None}
        self.settings = json.dumps(
            {"preset": preset, "output": output, **given}, default=lambda x: x.tolist()
        )
        conventions = _conventions(self.settings)
        self._measures, self._facts = conventions.measures, dict(conventions.facts)
        self._epilogue, self._frame_count = conventions.epilogue, conventions.frame_count

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in json.loads(self.settings).items())

    def forward(self, signal: Tensor) -> Tensor:
        if signal.ndim == 0 or signal.shape[-1] == 0 or not signal.is_floating_point():
            raise RuntimeError(
                f"the signal is {signal.dtype} {[*signal.shape]}; it must be (..., samples) in "
                "floating point, with some samples. Divide integer samples by their full scale"
            )
        x, (least, offset) = readable(signal), self._frame_count
        frames = max(least, (x.shape[-1] + offset) // self._facts["hop"])
        results = self._facts["frequencies"]
        shape = [results, frames] if self._facts["frames_axis"] == -1 else [frames, results]
        if is_transformed() or (x.requires_grad and torch.is_grad_enabled()):
            y = self._finish(_features(x, self._measures, shape))
        else:
            y = _features(x, self.settings, shape)
        return y if torch.is_autocast_enabled(x.device.type) else y.to(x.dtype)

    def _finish(self, y: Tensor) -> Tensor:
        """The library's epilogue, in operations that have derivatives."""
        floor, offset, scale, shift, dynamic_range = self._epilogue
        if self._facts["logarithm"]:
            y = y.clamp(min=max(floor, torch.finfo(y.dtype).tiny))
            y = (y + offset if offset else y).log()
        if scale != 1 or shift != 0:
            y = y * scale + shift
        if dynamic_range and y.numel():
            y = y.clamp(min=y.amax((-2, -1), keepdim=True) - dynamic_range)
        return y


class LogMel(Spectrogram):
    """A preset's log-mel features. For "whisper", clips are filled with silence to 30 s."""

    def __init__(self, preset: str = "librosa", **options: Any):
        filling = {"pad_to": _WHISPER_SAMPLES} if preset == "whisper" else {}
        super().__init__(preset, "log_mel", **(filling | options))
