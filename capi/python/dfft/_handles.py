"""Who owns a handle, and when it is destroyed."""

import atexit
import contextlib
import sys
import threading
import weakref
from ctypes import c_void_p
from typing import Any, Protocol, Self

from ._errors import Error, StateError, ask, check, warn
from ._interrupts import on_main_thread, watcher
from .abi import library


class Handle:
    """Gives the handle within `with`. Closing it meanwhile destroys it once all have left.

    It is made empty, and the library then writes to `slot`. So wherever Ctrl-C strikes, the
    finaliser finds a whole object, and no handle is without an owner.
    """

    _finalizer: "weakref.finalize[[], object] | None" = None

    def __init__(self, owner: object, kind: str):
        self.kind = kind
        self.closed = False
        self.slot = c_void_p()
        self.keep: list[object] = []  # what the library may use until the handle is destroyed
        # Lists, since append and pop are atomic, and a lock could be left held by a fork.
        self._undestroyed = [self.slot]
        self._users: list[None] = []
        self._finalizer = weakref.finalize(owner, self.close)
        self._finalizer.atexit = False

    def __enter__(self) -> int:
        self._users.append(None)
        if self.closed:
            self.__exit__()
            raise StateError(f"the {self.kind} has been closed")
        return self.slot.value or 0

    def __exit__(self, *_: object) -> None:
        self._users.pop()
        if self.closed:
            self._release()

    def close(self) -> None:
        self.closed = True
        self._release()

    def _release(self) -> None:
        if self._users:
            return
        try:
            slot = self._undestroyed.pop()
        except IndexError:
            return
        if self._finalizer is not None:
            self._finalizer.detach()
        if slot.value:
            self._destroy(slot.value)
        self.keep.clear()

    def _destroy(self, value: int) -> None:
        raise NotImplementedError


class Unfinished(Protocol):
    holds_up_collectives: bool  # nobody will wait for it, but the next collective call would

    def poll(self) -> bool:
        """Lets go of the work if it is over, and says whether it is."""

    def settle(self) -> None:
        """Waits until it is. A failure stays with the library, which reports it."""


class Member(Handle):
    """A context's handle: one rank of a group."""

    def __init__(self, context: object):
        self.context = weakref.ref(context)
        self.rank, self.size, self.has_gpu, self.gpu = 0, 1, False, -1
        self._mpi_thread: int | None = None
        self._warnings_issued = 0
        # Work in the background, oldest first. It holds its arrays, whatever its caller drops.
        self.unfinished: dict[Unfinished, None] = {}
        super().__init__(context, "context")

    def read_facts(self) -> None:
        """Once the library has filled the slot."""
        _members[self] = None
        self.rank = ask(library.rank, self.slot)
        self.size = ask(library.size, self.slot)
        self.gpu = ask(library.query, self.slot, b"gpu")
        self.has_gpu = self.gpu >= 0
        if "mpi" in ask(library.query_text, self.slot, b"transport"):
            self._mpi_thread = threading.get_ident()
        if self.size > 1:
            watcher()  # no thread can be started at exit

    def issue_warnings(self) -> None:
        """Those of the context that are new."""
        with contextlib.suppress(StateError), self as value:
            lines = ask(library.query_text, value, b"warnings").splitlines()
            for line in lines[self._warnings_issued :]:
                self._warnings_issued += 1
                warn(line)

    def abort(self) -> None:
        with contextlib.suppress(StateError), self as value:
            check(library.abort(value))

    def wait_in(self, function: Any, *arguments: object) -> None:
        """Calls a function that may wait for other ranks."""
        with self:
            if self.size > 1 and on_main_thread():
                check(watcher().run(self.abort, function, arguments) or 0)
            else:
                check(function(*arguments) or 0)

    def may_poll(self) -> bool:
        """Testing a request may call MPI, which need not let every thread in."""
        return self._mpi_thread in (None, threading.get_ident())

    def sweep(self) -> None:
        """Lets go of the oldest work, as far as it is over."""
        while self.unfinished:
            try:
                oldest = next(iter(self.unfinished))
            except (RuntimeError, StopIteration):  # another thread is at it
                return
            if not oldest.poll():
                return

    def settle_dropped(self) -> None:
        """Before a collective call that blocks, so that it can report on that work."""
        for work in [*self.unfinished]:
            if work.holds_up_collectives:
                work.settle()

    def close(self, failed: bool = False) -> None:
        """After a failure, the calls that unfinished work waits for may never come."""
        try:
            if failed and self.size > 1 and not all(work.poll() for work in [*self.unfinished]):
                self.abort()
            # dfft_finalize would wait as well, but cannot be aborted.
            for work in [] if self.closed else [*self.unfinished]:
                work.settle()
        except BaseException:
            failed = True
            raise
        finally:
            # One failure is enough to hear of.
            with contextlib.suppress(Error) if failed else contextlib.nullcontext():
                super().close()

    def _destroy(self, value: int) -> None:
        _members.pop(self, None)
        check(library.finalize(value))


class Part(Handle):
    """The handle of what a context has made. It keeps the context from being collected."""

    def __init__(self, owner: object, kind: str, member: Member):
        self.member = member
        super().__init__(owner, kind)
        self.keep.append(member.context())

    def _destroy(self, value: int) -> None:
        destroy = getattr(library, self.kind + "_destroy")
        if self.member.unfinished and not self.member.closed:
            self.member.wait_in(destroy, value)
        else:
            destroy(value)


class Resource:
    """What has a handle. It is destroyed by close(), after `with`, or by the garbage collector."""

    _handle: Handle

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a {self._handle.kind} cannot be copied or pickled; make another")

    def _ask(self, function: Any, *arguments: object) -> Any:
        with self._handle as value:
            return ask(function, value, *arguments)


_members: dict[Member, None] = {}


@atexit.register
def _close_contexts() -> None:
    """Before the interpreter frees the arrays of unfinished work, and mpi4py finalises MPI."""
    failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    for member in reversed([*_members]):
        try:
            member.close(failed)
        except KeyboardInterrupt:
            failed = True
        except Error as error:
            sys.excepthook(type(error), error, None)
