"""Sends the operators' work to the simulated GPU, in managed memory and a stream of its own.

PyTorch cannot allocate there, so its allocator and its current stream are all that is replaced.
"""

import ctypes
import importlib

import numpy as np
import torch
from package import dfft

execution = importlib.import_module("dfft.torch._execution")
runtime = ctypes.CDLL("libgpu_simulator.so")
NON_BLOCKING = 1


class SimulatedExecutor(execution.GpuExecutor):
    def __init__(self, _):
        super().__init__(dfft.Context(devices="cuda", rendezvous="none"))
        self.stream = ctypes.c_void_p()
        assert runtime.cudaStreamCreateWithFlags(ctypes.byref(self.stream), NON_BLOCKING) == 0
        self.lent = []

    def _stream(self, _):
        return self.stream.value, False

    def _empty(self, _, shape, dtype):
        count = int(np.prod(shape)) * dtype.itemsize
        block = torch.from_numpy(np.asarray(self.context.empty(count, "uint8", "managed")))
        self.lent.append(block)
        return block.view(dtype).view(shape)

    def moved(self, x):
        if x is None:
            return None
        span = 1 + sum(
            (size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True)
        )
        block = self._empty(x, (span,), x.dtype).copy_(x.as_strided((span,), (1,)))
        return block.as_strided(x.shape, x.stride())

    def execute(self, planner, x, arguments, response=None):
        result = super().execute(planner, self.moved(x), arguments, self.moved(response))
        assert runtime.cudaStreamSynchronize(self.stream) == 0
        self.lent.clear()
        return result.clone()


def install():
    execution.executor_of = SimulatedExecutor
