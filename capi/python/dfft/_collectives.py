"""The methods of a Context that move and reduce arrays."""

from collections.abc import Iterable
from ctypes import c_void_p
from itertools import accumulate
from typing import Any

from ._call import Call
from ._handles import Member, Resource
from ._training import point_to_mask
from ._values import OPS, Integers, Op, choice, int32s, int64s, integer, integers, type_code
from ._views import Shape, View


class _Parts:
    """The counts and offsets of a call that ends in v."""

    def __init__(self, counts: Integers, offsets: Integers | None, ranks: int, prefix: str = ""):
        self.counts = self._read(counts, prefix + "counts", ranks)
        if offsets is None:
            offsets = accumulate(self.counts[:-1], initial=0)
        self.offsets = self._read(offsets, prefix + "offsets", ranks)
        self.end = max(at + count for at, count in zip(self.offsets, self.counts, strict=True))
        self.arguments = int64s(self.counts), int64s(self.offsets)

    @staticmethod
    def _read(values: Integers, name: str, ranks: int) -> list[int]:
        listed = integers(values, name)
        if len(listed) != ranks or min(listed) < 0:
            raise ValueError(f"{name} is {listed}; it needs {ranks} numbers, none negative")
        return listed

    def require_within(self, view: View) -> None:
        if view.size < self.end:
            raise ValueError(f"array has {view.size} elements, but its parts end at {self.end}")


def _check_overlap(part: View, whole: View, offset: int) -> None:
    """The library reads equal pointers as "in place", and would then use other elements."""
    if part.pointer == whole.pointer and part.size and offset:
        raise ValueError("array and out overlap; in place, pass this rank's own part of the whole")


def _code(view: View) -> int:
    return type_code(view.type, "array")


class Collectives(Resource):
    """Arrays are contiguous. A call returns `out`, which by default is a new array beside its
    input, or with wait=False a Request for that. Parts are joined and cut along the first axis.
    """

    _handle: Member

    def _call(self, name: str, options: dict[str, Any], wait: bool) -> Call:
        return Call(self._handle, self._handle, name, options, wait)

    def _rank(self, value: int, name: str) -> int:
        rank = integer(value, name)
        if not 0 <= rank < self._handle.size:
            raise ValueError(f"{name} is {rank}; it must be from 0 to {self._handle.size - 1}")
        return rank

    def _cut(self, view: View) -> Shape:
        if not view.shape or view.shape[0] % self._handle.size:
            raise ValueError(
                f"array has the shape {view.shape}; its first axis must divide among "
                f"{self._handle.size} ranks"
            )
        return view.shape[0] // self._handle.size, *view.shape[1:]

    def _input(self, call: Call, array: Any) -> View:
        source = call.packed(array, "array")
        _code(source)
        return source

    def barrier(self, *, wait: bool = True, **options: Any) -> Any:
        with self._call("barrier", options, wait) as call:
            return call.work(None)

    def allreduce(
        self, array: Any, op: Op = "sum", *, out: Any = None, wait: bool = True, **options: Any
    ) -> Any:
        """Every rank gets the same bits. out=array works in place."""
        with self._call("allreduce", options, wait) as call:
            source = self._input(call, array)
            out, target = call.result(out, source.type, source.shape, source.on_gpu)
            how = source.size, _code(source), choice(op, "op", OPS)
            return call.work(out, source.pointer, target.pointer, *how)

    def reduce(
        self,
        array: Any,
        op: Op = "sum",
        root: int = 0,
        *,
        out: Any = None,
        wait: bool = True,
        **options: Any,
    ) -> Any:
        """The other ranks get None."""
        with self._call("reduce", options, wait) as call:
            source, root = self._input(call, array), self._rank(root, "root")
            result, target = None, None
            if root == self._handle.rank:
                result, view = call.result(out, source.type, source.shape, source.on_gpu)
                target = view.pointer
            how = source.size, _code(source), choice(op, "op", OPS), root
            return call.work(result, source.pointer, target, *how)

    def reduce_scatter(
        self, array: Any, op: Op = "sum", *, out: Any = None, wait: bool = True, **options: Any
    ) -> Any:
        """Rank r gets the reduction of part r."""
        with self._call("reduce_scatter", options, wait) as call:
            source = self._input(call, array)
            out, target = call.result(out, source.type, self._cut(source), source.on_gpu)
            how = target.size, _code(source), choice(op, "op", OPS)
            return call.work(out, source.pointer, target.pointer, *how)

    def broadcast(self, array: Any, root: int = 0, *, wait: bool = True, **options: Any) -> Any:
        """In place. The options `mask` and `sent` are arrays, of bytes and of one int32."""
        with self._call("broadcast", options, wait) as call:
            root = self._rank(root, "root")
            pointer, count, code = call.elements(array, "array", written=True)
            point_to_mask(call, count, root == self._handle.rank)
            sent = call.point_to("sent", 4, written=True)
            if sent is not None and (sent.type != "int32" or sent.on_gpu):
                raise TypeError("option sent must be an array of int32 on the host")
            return call.work(array, pointer, count, code, root)

    def _gather(
        self, call: Call, array: Any, out: Any, parts: _Parts | None, root: int | None
    ) -> Any:
        rank, ranks = self._handle.rank, self._handle.size
        source = self._input(call, array)
        if parts is None:
            first, *rest = source.shape or (1,)
            shape, offset = (first * ranks, *rest), rank * source.size
        elif source.size == parts.counts[rank]:
            shape, offset = (parts.end,), parts.offsets[rank]
        else:
            raise ValueError(
                f"array has {source.size} elements, but counts[{rank}] is {parts.counts[rank]}"
            )
        result, target = None, None
        if root in (None, rank):
            result, whole = call.result(out, source.type, shape, source.on_gpu, parts is not None)
            _check_overlap(source, whole, offset)
            target = whole.pointer
        sizes = [source.size] if parts is None else parts.arguments
        last = [] if root is None else [root]
        return call.work(result, source.pointer, target, *sizes, _code(source), *last)

    def allgather(self, array: Any, *, out: Any = None, wait: bool = True, **options: Any) -> Any:
        """In place, `array` is this rank's part of `out`."""
        with self._call("allgather", options, wait) as call:
            return self._gather(call, array, out, None, None)

    def allgatherv(
        self,
        array: Any,
        counts: Integers,
        offsets: Integers | None = None,
        *,
        out: Any = None,
        wait: bool = True,
        **options: Any,
    ) -> Any:
        """Counts and offsets are in elements, and a new result has one axis."""
        with self._call("allgatherv", options, wait) as call:
            return self._gather(call, array, out, _Parts(counts, offsets, self._handle.size), None)

    def gather(
        self, array: Any, root: int = 0, *, out: Any = None, wait: bool = True, **options: Any
    ) -> Any:
        """The other ranks get None."""
        with self._call("gather", options, wait) as call:
            return self._gather(call, array, out, None, self._rank(root, "root"))

    def gatherv(
        self,
        array: Any,
        counts: Integers,
        offsets: Integers | None = None,
        root: int = 0,
        *,
        out: Any = None,
        wait: bool = True,
        **options: Any,
    ) -> Any:
        with self._call("gatherv", options, wait) as call:
            parts = _Parts(counts, offsets, self._handle.size)
            return self._gather(call, array, out, parts, self._rank(root, "root"))

    def _scatter(self, call: Call, array: Any, out: Any, parts: _Parts | None, root: int) -> Any:
        rank, root = self._handle.rank, self._rank(root, "root")
        if array is None and (rank == root or out is None):
            raise TypeError("array is None; the root needs it, and the other ranks it or out")
        if array is None:
            model = call.packed(out, "out")
            shape = model.shape
        else:
            model = self._input(call, array)
            shape = self._cut(model) if parts is None else ()
        if parts is not None:
            shape = (parts.counts[rank],)
        code = _code(model)
        out, target = call.result(out, model.type, shape, model.on_gpu)
        if rank == root:
            _check_overlap(target, model, parts.offsets[rank] if parts else rank * target.size)
            if parts is not None:
                parts.require_within(model)
        sizes = [target.size] if parts is None else parts.arguments
        source = model.pointer if rank == root else None
        return call.work(out, source, target.pointer, *sizes, code, root)

    def scatter(
        self, array: Any, root: int = 0, *, out: Any = None, wait: bool = True, **options: Any
    ) -> Any:
        """Rank r gets part r of the root's array. The others may pass None, and `out`."""
        with self._call("scatter", options, wait) as call:
            return self._scatter(call, array, out, None, root)

    def scatterv(
        self,
        array: Any,
        counts: Integers,
        offsets: Integers | None = None,
        root: int = 0,
        *,
        out: Any = None,
        wait: bool = True,
        **options: Any,
    ) -> Any:
        with self._call("scatterv", options, wait) as call:
            return self._scatter(call, array, out, _Parts(counts, offsets, self._handle.size), root)

    def alltoall(self, array: Any, *, out: Any = None, wait: bool = True, **options: Any) -> Any:
        """Part r goes to rank r, and part r of the result comes from it."""
        with self._call("alltoall", options, wait) as call:
            source = self._input(call, array)
            self._cut(source)
            out, target = call.result(out, source.type, source.shape, source.on_gpu)
            count = source.size // self._handle.size
            return call.work(out, source.pointer, target.pointer, count, _code(source))

    def alltoallv(
        self,
        array: Any,
        send_counts: Integers,
        recv_counts: Integers,
        *,
        send_offsets: Integers | None = None,
        recv_offsets: Integers | None = None,
        out: Any = None,
        wait: bool = True,
        **options: Any,
    ) -> Any:
        with self._call("alltoallv", options, wait) as call:
            source = self._input(call, array)
            sent = _Parts(send_counts, send_offsets, self._handle.size, "send_")
            sent.require_within(source)
            received = _Parts(recv_counts, recv_offsets, self._handle.size, "recv_")
            out, target = call.result(out, source.type, (received.end,), source.on_gpu, parts=True)
            sides = source.pointer, *sent.arguments, target.pointer, *received.arguments
            return call.work(out, *sides, _code(source))

    def _transfer(self, name: str, array: Any, peer: int, wait: bool, options: Any) -> Any:
        peer = self._rank(peer, "peer")
        with self._call(name, options, wait) as call:
            call.peer = peer
            return call.work(array, *call.elements(array, "array", name == "recv"), peer)

    def send(self, array: Any, peer: int, *, wait: bool = True, **options: Any) -> Any:
        """It lasts until the receive has started, so ranks that swap data need wait=False."""
        return self._transfer("send", array, peer, wait, options)

    def recv(self, array: Any, peer: int, *, wait: bool = True, **options: Any) -> Any:
        """Fills `array` from the matching send."""
        return self._transfer("recv", array, peer, wait, options)

    def _many(self, call: Call, arrays: Iterable[Any], last: int) -> Any:
        listed = list(arrays)
        each = [call.elements(array, f"arrays[{i}]", True) for i, array in enumerate(listed)]
        pointers, counts, codes = ([entry[i] for entry in each] for i in range(3))
        lists = (c_void_p * len(each))(*pointers), int64s(counts), int32s(codes)
        return call.work(listed, *lists, len(each), last)

    def allreduce_many(
        self, arrays: Iterable[Any], op: Op = "sum", *, wait: bool = True, **options: Any
    ) -> Any:
        """In place, in buckets. The arrays may differ in type."""
        with self._call("allreduce_many", options, wait) as call:
            return self._many(call, arrays, choice(op, "op", OPS))

    def broadcast_many(
        self, arrays: Iterable[Any], root: int = 0, *, wait: bool = True, **options: Any
    ) -> Any:
        with self._call("broadcast_many", options, wait) as call:
            return self._many(call, arrays, self._rank(root, "root"))
