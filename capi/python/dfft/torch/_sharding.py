"""Transforms of a DTensor along axes that ranks share."""

import math
import weakref
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .._bootstrap import of_torch_group
from .._context import Context
from ._execution import Executor, Step, context_options, executor_of
from ._operator import register
from ._transform import Transform, plan_transform, replaced

# A rank and the number of ranks, for each axis of the mesh that splits one of the tensor's.
Places = Sequence[tuple[int, int]]


def _own_range(places: Places, chunked: Any, whole: Any) -> tuple[Any, Any]:
    """The first index and the count of a rank's part of an axis, which was split as torch.chunk
    does when it had `chunked` elements, and has since been cut or padded to `whole`."""
    first, count = 0, chunked
    for rank, size in places:
        chunk = (count + size - 1) // size
        skipped = min(rank * chunk, count)
        first, count = first + skipped, min(chunk, count - skipped)
    is_last = all(rank == size - 1 for rank, size in places)
    end = whole if is_last else min(first + count, whole)
    first = min(first, whole)
    return first, end - first


def _joined(groups: Sequence[Any], x: Tensor) -> Context:
    """The ranks of a part of a mesh, in row-major order, from the group along each of its axes."""
    axes = [of_torch_group(group) for group in groups]
    rank, size = 0, math.prod(axis.size for axis in axes)
    for axis in axes:
        rank = rank * axis.size + axis.rank

    def allgather(own: bytes) -> list[bytes]:
        joined = own
        for axis in reversed(axes):
            joined = b"".join(axis.allgather(joined))
        return [joined[i * len(own) : (i + 1) * len(own)] for i in range(size)]

    return Context.from_allgather(rank, size, allgather, **context_options(x))


# By the first group, and then by the names of all and the device.
_executors: "weakref.WeakKeyDictionary[Any, dict[Any, Executor]]" = weakref.WeakKeyDictionary()


def shared_executor(groups: Sequence[Any], x: Tensor) -> Executor:
    """Collective, the first time."""
    known = _executors.setdefault(groups[0], {})
    key = *(group.group_name for group in groups), x.device
    if key not in known:
        known[key] = executor_of(_joined(groups, x))
    return known[key]


def _plan(
    context: Context, x: Tensor, dims: Any, lengths: Any, sides: Any, _layout: Any, *rest: Any
) -> Step:
    """Each side has the global sizes, and this rank's first indices and counts, along `dims`."""
    signal, spectrum = reversed(sides) if rest[-1] else sides
    boxes: dict[str, Any] = {}
    for name, (_, firsts, counts) in {"signal": signal, "spectrum": spectrum}.items():
        boxes[name + "_lower"] = replaced([0] * x.ndim, dims, firsts)
        boxes[name + "_extent"] = replaced(x.shape, dims, counts)
    return plan_transform(
        context, x, replaced(x.shape, dims, signal[0]), dims, lengths, spectrum[0], *rest, **boxes
    )


class ShardedTransform(Transform):
    """On a rank's part. `wholes` and `chunked` are as in _own_range, along `dims` of the input and
    then of the result. The process groups that `groups` names split the axes `split`."""

    schema = "sharded_" + Transform.schema.replace(
        ")", ", SymInt[] wholes, SymInt[] chunked, str groups, int[] split)"
    )

    def run(self, x: Tensor, *arguments: Any) -> Tensor:
        dims, lengths, _, kind, norm, signal, adjoint, wholes, chunked, names, split = arguments
        count = len(dims)
        if 0 in replaced(x.shape, dims, wholes[:count]) or 0 in wholes:
            return self.empty_result(x, *arguments).zero_()
        groups = [dist.distributed_c10d._resolve_process_group(name) for name in names.split(",")]
        places = _places(dims, split, [(group.rank(), group.size()) for group in groups]) * 2
        firsts, counts = zip(*map(_own_range, places, chunked, wholes), strict=True)
        sides = tuple(
            (tuple(wholes[part]), firsts[part], counts[part])
            for part in (slice(count), slice(count, None))
        )
        # Ranks must find a plan in their caches together, so its key tells of all their boxes.
        layout = *chunked, *split

        def execute(x: Tensor, kind: str) -> Tensor:
            key = tuple(dims), tuple(lengths), sides, layout, kind, norm, signal, adjoint
            return shared_executor(groups, x).execute(
                _plan, x.reshape(-1).contiguous().view(x.shape), key
            )

        if count > 1 or kind != ("rfft" if adjoint else "one_sided"):
            return execute(x, kind)
        # Only a plain transform splits one long line among ranks, so the doubling is done here.
        _, (first,), (size,) = sides[0 if adjoint else 1]
        bins = torch.arange(first, first + size, device=x.device).view(-1, *[1] * (-1 - dims[0]))
        weights = torch.where((bins == 0) | (2 * bins == lengths[0]), 1.0, 2.0)
        return execute(x / weights, "one_sided") if adjoint else execute(x, "rfft").mul_(weights)

    def reversed(self, *rest: Any) -> Sequence[Any]:
        wholes, chunked, *groups = rest
        count = len(wholes) // 2
        return [*wholes[count:], *wholes[:count]], [*chunked[count:], *chunked[:count]], *groups


_sharded_transform = register(ShardedTransform())


def _places(dims: Sequence[int], split: Sequence[int], places: Places) -> list[Places]:
    return [[place for place, at in zip(places, split, strict=True) if at == dim] for dim in dims]


def is_distributed(x: Tensor) -> bool:
    return type(x) is not Tensor and hasattr(x, "device_mesh")


def _from_local(
    kind: Any, local: Tensor, mesh: Any, placements: Any, shape: Sequence[Any]
) -> Tensor:
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return kind.from_local(local, mesh, placements, shape=torch.Size(shape), stride=strides)


class _ToLocal(torch.autograd.Function):
    """DTensor.to_local gives the gradient of uneven shards wrong strides, so a leaf gathers it."""

    @staticmethod
    def forward(ctx: Any, x: Any) -> Tensor:
        ctx.kind, ctx.layout = type(x), (x.device_mesh, x.placements, x.shape)
        return x.to_local().detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _from_local(ctx.kind, gradient.contiguous(), *ctx.layout)


class Shards:
    """A DTensor's part on this rank. Results are split as the tensor is."""

    def __init__(self, x: Any, dims: Sequence[int]):
        # Importing it takes a second, which whoever has a DTensor has spent.
        from torch.distributed.tensor.placement_types import Replicate, _StridedShard

        self._mesh, self._shape, self._dims = x.device_mesh, x.shape, dims
        self._placements = [Replicate() if each.is_partial() else each for each in x.placements]
        groups, self._split = [], []
        for axis, placement in enumerate(self._placements):
            if (
                placement.is_replicate()
                or self._mesh.size(axis) == 1
                or placement.dim % x.ndim - x.ndim not in dims
            ):
                continue
            if not placement.is_shard() or isinstance(placement, _StridedShard):
                raise NotImplementedError(
                    f"a transformed axis has the placement {placement}; redistribute it to Shard"
                )
            groups.append(self._mesh.get_group(axis))
            self._split.append(placement.dim % x.ndim - x.ndim)
        self.exchanges = bool(groups)
        self._names = ",".join([group.group_name for group in groups])
        self._places = _places(
            dims, self._split, [(group.rank(), group.size()) for group in groups]
        )
        self._kind: Any = type(x)
        if any(each.is_partial() for each in x.placements):
            x = x.redistribute(self._mesh, self._placements)
        self.local: Tensor = x.to_local() if torch.compiler.is_compiling() else _ToLocal.apply(x)

    def counts(self, wholes: Sequence[Any]) -> list[Any]:
        """Of this rank's part along `dims`, once the tensor has been cut or padded to `wholes`."""
        sides = zip(self._places, self._dims, wholes, strict=True)
        return [_own_range(places, self._shape[dim], whole)[1] for places, dim, whole in sides]

    def transform(
        self,
        x: Tensor,
        wholes: Sequence[Any],
        lengths: Sequence[Any],
        sizes: Sequence[Any],
        *rest: Any,
    ) -> Tensor:
        counts = [
            _own_range(places, size, size)[1]
            for places, size in zip(self._places, sizes, strict=True)
        ]
        chunked = [self._shape[dim] for dim in self._dims]
        return _sharded_transform(
            x,
            self._dims,
            lengths,
            counts,
            *rest,
            [*wholes, *sizes],
            [*chunked, *sizes],
            self._names,
            self._split,
        )

    def joined(self, local: Tensor, sizes: Sequence[Any]) -> Tensor:
        shape = replaced(self._shape, self._dims, sizes)
        return _from_local(self._kind, local, self._mesh, self._placements, shape)
