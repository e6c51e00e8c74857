"""Contexts."""

import importlib.util
import math
import os
from ctypes import c_char_p, c_double, c_int64, c_void_p
from typing import Any, NamedTuple, Protocol, Self

from ._bootstrap import Allgather, HostGroup, StoreAllgather, of_torch_group
from ._call import Call
from ._collectives import Collectives
from ._errors import check
from ._handles import Member
from ._interrupts import aside, on_main_thread
from ._library import options as option_table
from ._memory import Allocation, Buffer, bytes_of
from ._options import Options
from ._planning import Planning
from ._training import Broadcaster, Reducer
from ._values import Integers, Memory, Op, integer, integers, text, type_code, type_name
from .abi import library


class Communicator(Protocol):
    """An intracommunicator of mpi4py."""

    def py2f(self) -> int: ...


class Prediction(NamedTuple):
    seconds: float
    algorithm: str
    segment_bytes: int


def _waits_without_mpi(options: dict[str, Any]) -> bool:
    way = str(options.get("rendezvous"))
    without_mpi = os.environ.keys().isdisjoint(["PMIX_RANK", "PMI_RANK", "SLURM_PROCID"])
    by_launcher = "DFFT_RUN_RENDEZVOUS" in os.environ or ("RANK" in os.environ and without_mpi)
    through_files = way.startswith("file:") or (way == "auto" and by_launcher)
    return options["mpi_comm"] is None and through_files


def _place_in_store(options: dict[str, Any]) -> tuple[int, int] | None:
    """This rank and the size, if rendezvous=auto is to go through PyTorch's store."""
    if options.get("rendezvous") != "auto" or options["mpi_comm"] is not None:
        return None
    if "MASTER_ADDR" not in os.environ or importlib.util.find_spec("torch") is None:
        return None
    folder = options.get("rendezvous_folder")
    with Context(rendezvous="none", threads=1, rendezvous_folder=folder) as alone:
        place = alone.query("launcher_rank"), alone.query("launcher_size")
        return place if alone.query("launcher_store") else None


def _timeout_in(options: dict[str, Any]) -> float:
    option = option_table()["timeout"]
    given = options.get("timeout")
    return float(os.environ.get(option.environment) or option.default if given is None else given)


class Context(Planning, Collectives):
    """One rank of a group: alone by default, or one of the ranks of `mpi_comm` or `rendezvous`.

    `group` takes the ranks of a process group of torch.distributed. Here and in all methods,
    further keyword arguments are the library's options.
    """

    def __init__(
        self, mpi_comm: Communicator | int | None = None, *, group: Any = None, **options: Any
    ):
        options["mpi_comm"] = getattr(mpi_comm, "py2f", lambda: mpi_comm)()
        self._handle = Member(self)
        if group is not None:
            self._start(options, of_torch_group(group))
        elif place := _place_in_store(options):
            allgather = StoreAllgather(*place, _timeout_in(options))
            self._start(options | {"rendezvous": None}, HostGroup(*place, allgather))
            allgather.finish()
        elif _waits_without_mpi(options) and on_main_thread():
            aside(lambda: self._start(options))
        else:  # MPI must be called from the caller's thread, and its launcher answers Ctrl-C
            self._start(options)
        self._handle.issue_warnings()

    def _start(self, options: dict[str, Any], group: HostGroup | None = None) -> None:
        with Options("init", options) as given:
            if group is None:
                check(library.init(given, self._handle.slot))
            else:
                group.start(given, self._handle.slot)
        self._handle.read_facts()

    @classmethod
    def from_allgather(cls, rank: int, size: int, allgather: Allgather, **options: Any) -> Self:
        """Collective. One rank of a group whose `allgather` gives every rank's bytes, in order."""
        context = cls._empty()
        context._start(options, HostGroup(rank, size, allgather))
        context._handle.issue_warnings()
        return context

    @classmethod
    def _empty(cls) -> Self:
        context = cls.__new__(cls)
        context._handle = Member(context)
        return context

    def _filled(self) -> Self:
        self._handle.read_facts()
        self._handle.issue_warnings()
        return self

    @classmethod
    def for_threads(cls, count: int, **options: Any) -> list[Self]:
        """All the ranks of a group within this process. Use each from a thread of its own."""
        count = integer(count, "count", 32)
        values = (c_void_p * min(max(count, 1), 1 << 16))()  # the library refuses so many
        with Options("init", options) as given:
            check(library.init_threads(given, count, values))
        contexts = [cls._empty() for _ in values]
        for context, value in zip(contexts, values, strict=True):
            context._handle.slot.value = value
        return [context._filled() for context in contexts]

    def split(self, color: int | None, key: int = 0, **options: Any) -> Self | None:
        """Collective. The group of the ranks that pass this color, ordered by `key`, or None."""
        with self._call("split", options, True) as call:
            wish = -1 if color is None else integer(color, "color", 32), integer(key, "key", 32)
            part = self._empty()
            call.create(part._handle, *wish)
            return part._filled() if part._handle.slot else None

    @property
    def rank(self) -> int:
        return self._handle.rank

    @property
    def size(self) -> int:
        return self._handle.size

    def query(self, key: str) -> int:
        """A number by name, such as "threads", "gpus" or "bytes_sent"."""
        return int(self._ask(library.query, text(key, "key")))

    def query_text(self, key: str) -> str:
        """A text by name, such as "isa" or "transport"."""
        return str(self._ask(library.query_text, text(key, "key")))

    def abort(self) -> None:
        """From any thread: ends this rank's waits, and those of the others for it."""
        self._handle.abort()

    def close(self) -> None:
        """Waits for the work in the background, and raises a failure that nobody has heard of."""
        try:
            self._handle.issue_warnings()
        finally:
            self._handle.close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._handle.close(failed=True)

    def __repr__(self) -> str:
        return f"<dfft.Context: rank {self.rank} of {self.size}>"

    def empty(
        self, shape: Integers, dtype: Any, memory: Memory = "device", **options: Any
    ) -> Buffer:
        """An uninitialised array. A context on the CPU gives host memory for every kind."""
        extents, type_ = tuple(integers(shape, "shape")), type_name(dtype)
        type_code(type_, "dtype")
        if min(extents, default=0) < 0:
            raise ValueError(f"shape is {extents}; it cannot be negative")
        nbytes = math.prod(extents) * bytes_of(type_)
        return Allocation(self._handle, nbytes, memory, options).array(type_, extents)

    def copy(self, array: Any, out: Any = None, *, wait: bool = True, **options: Any) -> Any:
        """Copies between any kinds of memory. By default, into a new array on the host."""
        with Call(self._handle, self._handle, "copy", options, wait, shared=False) as call:
            source = self._input(call, array)
            out, target = call.result(out, source.type, source.shape, on_gpu=False)
            return call.work(out, source.pointer, target.pointer, source.size * source.itemsize)

    def reducer(self, op: Op = "sum", **options: Any) -> Reducer:
        return Reducer(self._handle, op, options)

    def broadcaster(self, array: Any, root: int = 0, **options: Any) -> Broadcaster:
        return Broadcaster(self._handle, array, root, options)

    def tune(self, max_bytes: int = 64 << 20, path: str | os.PathLike[str] | None = None) -> None:
        """Collective. Times the algorithms, and has rank 0 save the outcome if there is a path."""
        with self._call("tune", {}, True) as call:
            file = None if path is None else text(path, "path")
            call.invoke(integer(max_bytes, "max_bytes"), file)

    def predict(self, collective: str, count: int, dtype: Any, **options: Any) -> Prediction:
        """What the cost model expects of a call such as "allreduce"."""
        seconds, algorithm, segment = c_double(), c_char_p(), c_int64()
        with Call(self._handle, self._handle, "predict", options, shared=False) as call:
            what = text(collective, "collective"), integer(count, "count")
            code = type_code(type_name(dtype), "dtype")
            call.make(*what, code, last=(seconds, algorithm, segment))
        return Prediction(seconds.value, (algorithm.value or b"").decode(), segment.value)
