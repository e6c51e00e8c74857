"""Registers an operator with its derivatives, for eager code and for the compiler."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

_library = torch.library.Library("dfft", "DEF")


class Point(NamedTuple):
    """Where a derivative is taken. Going backward, it has only the tensors that were saved."""

    tensors: Sequence[Any]
    shapes: Sequence[Any]
    arguments: Sequence[Any]


class Operator:
    """An operator of one result. Its inputs are `tensors` tensors, and then other arguments."""

    schema: ClassVar[str]
    tensors: ClassVar[int] = 1
    # These three take the inputs. Before them, `batched` gets the length of vmap's axis and which
    # tensors have it. It is their first, and the result's.
    run: Callable[..., Tensor]
    empty_result: Callable[..., Tensor]
    batched: Callable[..., Tensor]

    def saves(self, needs: Sequence[bool]) -> Sequence[bool]:
        """Which tensors the gradients of those that need one are computed from."""
        return [False] * len(needs)

    def backward(self, at: Point, needs: Sequence[bool], gradient: Tensor) -> Sequence[Any]:
        raise NotImplementedError

    def tangent(self, at: Point, tangents: Sequence[Any]) -> Tensor:
        """That of a multilinear operator."""
        terms = [
            self.call(*at.tensors[:i], tangent, *at.tensors[i + 1 :], *at.arguments)
            for i, tangent in enumerate(tangents)
            if tangent is not None
        ]
        return sum(terms[1:], terms[0])

    # register() sets these: the operator itself, and the function that differentiates it.
    overload: Callable[..., Tensor]
    call: Callable[..., Tensor]


def all_mapped(count: int, mapped: Sequence[bool], *tensors: Tensor) -> list[Tensor]:
    """For Operator.batched: those that lack vmap's axis are repeated along it."""
    return [t if has else t.expand(count, *t.shape) for t, has in zip(tensors, mapped, strict=True)]


def is_transformed() -> bool:
    """Whether eager code runs in forward mode, or within a function of torch.func."""
    return not torch.compiler.is_compiling() and (
        forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()
    )


class _Arguments:
    """torch.func would take a tuple apart."""

    def __init__(self, values: Sequence[Any]):
        self.values = values


def register(operator: Operator) -> Callable[..., Tensor]:
    """Gives the function that calls it."""
    name, count = operator.schema.partition("(")[0], operator.tensors
    _library.define(operator.schema + " -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
    for device in ("CPU", "CUDA"):
        _library.impl(name, operator.run, device)
    overload = getattr(torch.ops.dfft, name).default

    def save(ctx: Any, tensors: Sequence[Any], arguments: Sequence[Any]) -> None:
        saves = operator.saves([t is not None and t.requires_grad for t in tensors])
        ctx.save_for_backward(
            *(t if kept else None for t, kept in zip(tensors, saves, strict=True))
        )
        ctx.shapes = [None if t is None else t.shape for t in tensors]
        ctx.arguments = arguments

    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        at = Point(ctx.saved_tensors, ctx.shapes, ctx.arguments)
        gradients = operator.backward(at, ctx.needs_input_grad[:count], gradient)
        return *gradients, *[None] * (len(ctx.needs_input_grad) - count)

    def batched(info: Any, axes: Sequence[Any], *inputs: Any) -> tuple[Tensor, int]:
        mapped = [axis is not None for axis in axes[:count]]
        tensors = [
            t if axis is None else t.movedim(axis, 0)
            for t, axis in zip(inputs[:count], axes, strict=False)
        ]
        return operator.batched(info.batch_size, mapped, *tensors, *inputs[count:]), 0

    torch.library.register_fake(overload, operator.empty_result, lib=_library)
    torch.library.register_vmap(overload, batched, lib=_library)
    torch.library.register_autograd(
        overload,
        backward,
        lib=_library,
        setup_context=lambda ctx, inputs, output: save(ctx, inputs[:count], inputs[count:]),
    )

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        del output
        save(ctx, inputs[:count], inputs[count].values)
        ctx.save_for_forward(*inputs[:count])

    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        return operator.tangent(
            Point(ctx.saved_tensors, ctx.shapes, ctx.arguments), tangents[:count]
        )

    # torch.library has no forward mode, and torch.func does not take its formulas.
    methods: dict[str, Any] = {
        "forward": lambda *inputs: overload(*inputs[:count], *inputs[count].values),
        "setup_context": setup_context,
        "backward": backward,
        "jvp": jvp,
    }
    members = {key: staticmethod(method) for key, method in methods.items()}
    eager: Any = type(
        type(operator).__name__, (torch.autograd.Function,), members | {"generate_vmap_rule": True}
    )

    def call(*inputs: Any) -> Tensor:
        if torch.compiler.is_compiling():
            return overload(*inputs)
        if is_transformed():
            return eager.apply(*inputs[:count], _Arguments(inputs[count:]))
        for tensor in inputs[:count]:
            if tensor is not None and tensor.requires_grad:
                return overload(*inputs)
        # This spares a small call the trip through Python that finds nothing to record.
        with torch._C._AutoDispatchBelowAutograd():
            return overload(*inputs)

    operator.overload, operator.call = overload, call
    return call
