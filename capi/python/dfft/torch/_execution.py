"""Runs the library's plans on tensors."""

from collections.abc import Callable, Hashable
from ctypes import c_void_p
from typing import Any

import torch
from torch import Tensor

from .. import abi
from .._context import Context
from .._errors import check, failure
from .._library import plan_cache_limit
from .._plans import Plan
from ..abi import library

_MOST_STEPS = 1024


class Step:
    """One direction of a plan, for inputs like `x`."""

    def __init__(self, plan: Plan, inverse: bool, x: Tensor):
        # Operators can be called by name, with arguments that do not fit their tensor.
        side = plan.spectrum if inverse else plan.signal
        if (side.extent, getattr(torch, side.type)) != (x.shape, x.dtype):
            raise TypeError(
                f"x is {x.dtype} {[*x.shape]}; the arguments need {side.type} {[*side.extent]}"
            )
        self.plan = plan
        self.handle = plan._handle.slot.value
        self.direction = abi.INVERSE if inverse else abi.FORWARD
        result = plan.signal if inverse else plan.spectrum
        self.shape, self.dtype = result.extent, getattr(torch, result.type)
        self.workspace_bytes = plan.workspace_bytes


# Of a context, the input and further arguments.
Planner = Callable[..., Step]


def strides_of(x: Tensor, inverse: bool) -> dict[str, Any]:
    """The option that tells a plan of them."""
    return (
        {}
        if x.is_contiguous()
        else {("spectrum" if inverse else "signal") + "_strides": x.stride()}
    )


class Executor:
    """A context on the CPU, and the steps that it has planned."""

    def __init__(self, context: Context):
        self.context = context
        self._steps: dict[Hashable, Step] = {}
        self._bytes = 0.0
        self._exec = library.exec

    def execute(
        self,
        planner: Planner,
        x: Tensor,
        arguments: tuple[Any, ...],
        response: Tensor | None = None,
    ) -> Tensor:
        """`response` is contiguous, and has the type that the plan takes."""
        key = planner, arguments, x.shape, x.stride(), x.dtype
        step = self._steps.get(key) or self._keep(key, planner(self.context, x, *arguments))
        out = self._empty(x, step.shape, step.dtype)
        self._run(step, x, out, response)
        return out

    def _keep(self, key: Hashable, step: Step) -> Step:
        """It forgets all at once, so that a hit has nothing to note and threads need no lock.

        Ranks must plan together, so they go by the count alone, on which they agree.
        """
        size = step.plan.query("table_bytes") if self.context.size == 1 else 0
        self._bytes += size
        if len(self._steps) >= _MOST_STEPS or self._bytes > plan_cache_limit():
            self._steps.clear()
            self._bytes = size
        self._steps[key] = step
        return step

    @staticmethod
    def _empty(like: Tensor, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        return like.new_empty(shape, dtype=dtype)

    def _run(self, step: Step, x: Tensor, out: Tensor, response: Tensor | None) -> None:
        if response is not None or step.plan._shared:
            self._run_with(step, x, out, {b"response": response})
        elif status := self._exec(
            step.handle, step.direction, x.data_ptr(), out.data_ptr(), None, None
        ):
            raise failure(status)

    def _run_with(
        self,
        step: Step,
        x: Tensor,
        out: Tensor,
        tensors: dict[bytes, Tensor | None],
        stream: int | None = None,
        completion: bytes = b"host",
    ) -> None:
        options = c_void_p()
        check(library.options_create(options))
        try:
            for key, tensor in tensors.items():
                if tensor is not None:
                    check(library.options_set_pointer(options, key, tensor.data_ptr()))
            if stream is not None:
                check(library.options_set_pointer(options, b"stream", stream))
                check(library.options_set(options, b"completion", completion))
            arguments = step.handle, step.direction, x.data_ptr(), out.data_ptr(), options, None
            self.context._handle.wait_in(self._exec, *arguments)
        finally:
            library.options_destroy(options)


class GpuExecutor(Executor):
    """Work goes into PyTorch's current stream, whose allocator lends the scratch."""

    def __init__(self, context: Context):
        super().__init__(context)
        # What goes through host memory cannot be left to a stream.
        direct = context.size == 1 or context.query_text("transport").startswith("nccl")
        self._completion = b"stream" if direct else b"host"
        self._captured: set[Step] = set()  # a CUDA graph may use their tables at any time

    @staticmethod
    def _stream(x: Tensor) -> tuple[int, bool]:
        """And whether it is being captured."""
        stream = torch.cuda.current_stream(x.device).cuda_stream
        return stream, torch.cuda.is_current_stream_capturing()

    def _run(self, step: Step, x: Tensor, out: Tensor, response: Tensor | None) -> None:
        stream, is_captured = self._stream(x)
        if is_captured:
            self._captured.add(step)
        size = step.workspace_bytes
        workspace = self._empty(x, (size,), torch.uint8) if size else None
        tensors = {b"response": response, b"workspace": workspace}
        self._run_with(step, x, out, tensors, stream, self._completion)


def context_options(x: Tensor) -> dict[str, Any]:
    return (
        {"devices": f"cuda:{x.get_device()}"} if x.is_cuda else {"threads": torch.get_num_threads()}
    )


def executor_of(context: Context) -> Executor:
    return GpuExecutor(context) if context.query("gpus") else Executor(context)


# By the GPU's number, or the negated number of threads.
_local: dict[int, Executor] = {}


def local_executor(x: Tensor) -> Executor:
    place = x.get_device() if x.is_cuda else -torch.get_num_threads()
    executor = _local.get(place)
    if executor is None or executor.context._handle.closed:  # as it is for the last exit handlers
        executor = _local[place] = executor_of(Context(rendezvous="none", **context_options(x)))
    return executor
