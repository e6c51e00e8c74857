"""Starting a context from a group that the program already has, or from PyTorch's store."""

import ctypes
import datetime
import functools
import hashlib
import importlib
import os
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import abi
from ._errors import PeerError, TimedOutError, check
from ._values import integer
from .abi import library

Allgather = Callable[[bytes], Sequence[bytes]]


class HostGroup(NamedTuple):
    rank: int
    size: int
    allgather: Allgather

    def start(self, options: int | None, slot: ctypes.c_void_p) -> None:
        """What the all-gather raises is raised here."""
        failures: list[BaseException] = []

        def gather(send: int, recv: int, count: int, _: int) -> int:
            try:
                parts = list(self.allgather(ctypes.string_at(send, count)))
                if [len(part) for part in parts] != [count] * self.size:
                    raise ValueError(f"allgather must give the bytes of each of {self.size} ranks")
                ctypes.memmove(recv, b"".join(parts), count * self.size)
            except BaseException as error:
                failures.append(error)
            return len(failures)

        place = integer(self.rank, "rank", 32), integer(self.size, "size", 32)
        status = library.init_allgather(*place, abi.AllgatherCallback(gather), None, options, slot)
        if failures:
            raise failures.pop()
        check(status)


def of_torch_group(group: Any) -> HostGroup:
    distributed = importlib.import_module("torch.distributed")
    if not isinstance(group, distributed.ProcessGroup):
        raise TypeError(
            f"group is {group!r}; pass a process group of torch.distributed that holds this rank"
        )
    size = distributed.get_world_size(group)

    def allgather(own: bytes) -> list[bytes]:
        parts = [b""] * size
        distributed.all_gather_object(parts, own, group=group)
        return parts

    return HostGroup(distributed.get_rank(group), size, allgather)


@functools.cache
def _launchers_store(process: int, rank: int, size: int, timeout: float) -> Any:
    """torchrun's own, or else one that rank 0 serves, and keeps for as long as it lives."""
    del process  # a forked child needs another connection
    limit = datetime.timedelta(seconds=timeout or 1e6)
    rendezvous = importlib.import_module("torch.distributed").rendezvous
    return next(rendezvous("env://", rank, size, timeout=limit))[0]


class StoreAllgather:
    """An all-gather in the key-value store at MASTER_ADDR.

    The store outlives restarts and earlier commands of the job, so keys need a prefix that is new.
    Each rank posts a random token, and rank 0 proposes the list of those that it sees. A rank
    accepts a list that has its own. One that all accept holds no stale token, and names the prefix.
    """

    def __init__(self, rank: int, size: int, timeout: float):
        self._rank, self._size, self._timeout = rank, size, timeout
        self._prefix = ""
        self._rounds = 0

    def __call__(self, own: bytes) -> list[bytes]:
        try:
            self._store = _launchers_store(os.getpid(), self._rank, self._size, self._timeout)
            self._prefix = self._prefix or self._agree_on_prefix()
            self._rounds += 1
            return self._gather(f"{self._prefix}/{self._rounds}", own)
        except RuntimeError as error:
            if isinstance(error, TimedOutError):
                raise
            raise PeerError(
                f"the ranks could not meet in PyTorch's store at MASTER_ADDR: {error}"
            ) from error

    def finish(self) -> None:
        """Rank 0 may serve the store, so it is the last to leave, and clears its keys away."""
        self._store.set(self._keys(f"{self._prefix}/done")[self._rank], b"")
        if self._rank == 0:
            self._await_all(f"{self._prefix}/done")
            for name in ["accepted", "done", *range(1, self._rounds + 1)]:
                for key in self._keys(f"{self._prefix}/{name}"):
                    self._store.delete_key(key)
            self._store.delete_key(self._prefix)

    def _keys(self, name: str) -> list[str]:
        return [f"{name}/{rank}" for rank in range(self._size)]

    def _gather(self, name: str, own: bytes) -> list[bytes]:
        self._store.set(self._keys(name)[self._rank], own)
        self._await_all(name)
        return list(self._store.multi_get(self._keys(name)))

    def _await_all(self, name: str) -> None:
        self._poll(lambda: self._store.check(self._keys(name)))

    def _poll(self, is_done: Callable[[], bool]) -> None:
        start = time.monotonic()
        while not is_done():
            waited = time.monotonic() - start
            if 0 < self._timeout < waited:
                raise TimedOutError(
                    f"not all {self._size} ranks came to PyTorch's store within {self._timeout:g} "
                    "s; make the context on every rank, raise the option timeout, or use "
                    "rendezvous=none to work alone"
                )
            time.sleep(min(0.001 + waited / 8, 0.1))

    def _agree_on_prefix(self) -> str:
        store, token, keys = self._store, secrets.token_hex(16).encode(), self._keys("dfft/token")
        store.set(keys[self._rank], token)
        prefix = ""

        def is_agreed() -> bool:
            nonlocal prefix
            if self._rank == 0 and store.check(keys):
                store.set("dfft/proposal", b" ".join(store.multi_get(keys)))
            proposal = store.get("dfft/proposal") if store.check(["dfft/proposal"]) else b""
            if token not in proposal:
                return False
            prefix = "dfft/" + hashlib.sha256(proposal).hexdigest()
            store.set(self._keys(f"{prefix}/accepted")[self._rank], b"")
            if self._rank == 0 and store.check(self._keys(f"{prefix}/accepted")):
                store.set(prefix, b"")
            return bool(store.check([prefix]))

        self._poll(is_agreed)
        return prefix
