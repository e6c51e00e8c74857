"""Work in the background."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from ctypes import c_void_p
from typing import Any

from ._errors import Error, StateError, ask, check
from ._handles import Member
from .abi import library


class Work:
    """A request's handle and arrays. Its context holds it until it is over."""

    def __init__(self, member: Member, keep: list[object], is_transfer: bool = False):
        self.handle = c_void_p()
        self.error: Error | None = None
        self.member = member
        self.holds_up_collectives = False
        self._keep = [keep, member.context()]
        self._is_transfer = is_transfer
        self._dropped = self._polling = False
        self._lock, self._process = threading.RLock(), os.getpid()

    def start(self, call: Callable[[c_void_p], None]) -> None:
        try:
            call(self.handle)
        finally:
            if self.handle:
                self.member.unfinished[self] = None

    def _own_lock(self) -> "threading.RLock":
        """In a forked child, the thread that holds the parent's lock is gone."""
        if self._process != os.getpid():
            if not self._lock.acquire(blocking=False):
                self.handle.value = None  # that thread may have freed it
                self.error = StateError("the parent process was waiting for this request at fork")
            self._lock, self._process, self._polling = threading.RLock(), os.getpid(), False
        return self._lock

    def _let_go(self) -> None:
        if self._dropped and self.handle:
            value, self.handle.value = self.handle.value, None
            library.request_detach(value)
        self.member.unfinished.pop(self, None)
        self._keep = []

    def poll(self) -> bool:
        lock = self._own_lock()
        if self._polling or not lock.acquire(blocking=False):
            return False
        try:
            self._polling = True  # for a finaliser that runs in between
            if self.handle and not ask(library.test, self.handle):
                return False
            self._let_go()
            return True
        finally:
            self._polling = False
            lock.release()

    def _poll_until_over(self) -> None:
        start = time.monotonic()
        while not self.poll():
            time.sleep(min((time.monotonic() - start) / 8, 1e-3))

    def settle(self) -> None:
        if not self.poll():
            self.member.wait_in(self._poll_until_over)

    def drop(self) -> None:
        """Nobody will wait for it. This never does either."""
        if self.member.closed and self not in self.member.unfinished:
            # The context has no call left to report a failure with, so the finaliser does.
            self.take_outcome()
            if self.error is not None and not isinstance(self.error, StateError):
                raise self.error
            return
        self._dropped, self.holds_up_collectives = True, not self._is_transfer
        may_poll = self.member.may_poll() or self not in self.member.unfinished
        if not (may_poll and self.poll()):
            _DropAgain(self)

    def cancel(self) -> None:
        # While another thread waits for the request, it may be freed at any time.
        lock = self._own_lock()
        if not lock.acquire(timeout=0.1):
            raise StateError("another thread is waiting for this request; use Context.abort")
        try:
            if self.handle:
                check(library.request_cancel(self.handle))
        finally:
            lock.release()

    def take_outcome(self) -> None:
        """Waits, and leaves a failure in `error`."""
        with self._own_lock():
            try:
                if self.handle:
                    self._wait()
            finally:
                if not self.handle:
                    self._let_go()

    def _wait(self) -> None:
        self.error = StateError("the wait for this request was interrupted")
        try:
            # Unlike dfft_wait it clears the handle itself, so no interrupt can come in between.
            if self.member.closed:
                check(library.wait_all(self.handle, 1))
            else:
                self.member.wait_in(library.wait_all, self.handle, 1)
            self.error = None
        except Error as error:
            self.error = error.with_traceback(None)


class _DropAgain:
    """Garbage in a cycle, so that the collector's next run looks at dropped work again."""

    def __init__(self, work: Work):
        self._work, self._cycle = work, self

    def __del__(self) -> None:
        if hasattr(self, "_work") and not self._work.member.closed:
            self._work.drop()


class Request:
    """What a call with wait=False returns.

    If it is dropped, the work goes on and its arrays stay alive. The context's next call, or else
    its closing, then raises a failure.
    """

    def __init__(self, work: Work, result: Callable[[], Any]):
        self._result = result
        self._context = work.member.context()  # until the outcome has been heard
        self._work = work

    def __del__(self) -> None:
        if hasattr(self, "_work") and self._work.handle:
            self._work.drop()

    def done(self) -> bool:
        """Whether wait() would return at once."""
        return self._work.poll()

    def cancel(self) -> None:
        """Returns at once. If it stops the work, wait() raises a StateError.

        A send or a receive stops unless it has met its match. A collective call that is not over
        aborts the context.
        """
        self._work.cancel()

    def wait(self) -> Any:
        """Returns or raises what the call would have. It may be repeated."""
        self._work.take_outcome()
        self._context = None
        if self._work.error is not None:
            raise self._work.error
        return self._result()


def wait_all(requests: Iterable[Request]) -> list[Any]:
    """Waits for all, and then returns their results or raises the first failure."""
    listed = list(requests)
    for request in listed:
        request._work.take_outcome()
    return [request.wait() for request in listed]
