"""Averages the gradients of DistributedDataParallel with a reducer."""

import weakref
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .._context import Context
from .._training import Reducer
from ._sharding import shared_executor

# Of each context or group that has been given as a state.
_reducers: "weakref.WeakKeyDictionary[Any, Reducer]" = weakref.WeakKeyDictionary()
# The buckets that a reducer has been given since its last finish, and their futures.
_pending: "weakref.WeakKeyDictionary[Reducer, list[tuple[Tensor, Any]]]" = (
    weakref.WeakKeyDictionary()
)


def _reducer_of(state: Any, bucket: Tensor) -> Reducer:
    if isinstance(state, Reducer):
        return state
    state = dist.group.WORLD if state is None else state
    if state not in _reducers:
        context = state if isinstance(state, Context) else shared_executor([state], bucket).context
        # Its buckets are whole already: each is reduced where it lies, in the background.
        _reducers[state] = context.reducer("mean", bucket_bytes=1)
    return _reducers[state]


def allreduce_hook(state: Any, bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    """For register_comm_hook. The state is a Reducer, or else what gets one that averages: a
    Context, a process group, or None for the default group."""
    gradients = bucket.buffer()
    reducer = _reducer_of(state, gradients)
    on_gpu = gradients.is_cuda
    stream = torch.cuda.current_stream(gradients.device) if on_gpu else None
    future = torch.futures.Future(devices=[gradients.device] if on_gpu else None)
    _pending.setdefault(reducer, []).append((gradients, future))
    reducer.add(gradients, stream=stream)
    if bucket.is_last():
        finished = _pending.pop(reducer)
        reducer.finish(stream=stream)
        for result, promise in finished:
            promise.set_result(result)
    return future
