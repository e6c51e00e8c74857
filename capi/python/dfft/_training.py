"""Reducers and broadcasters."""

from typing import Any

import numpy as np

from ._call import Call
from ._handles import Member, Part, Resource
from ._values import OPS, choice, integer
from .abi import library


def point_to_mask(call: Call, count: int, is_root: bool) -> None:
    """Only the root's mask is read, so that of the others may be empty."""
    mask = call.point_to("mask", 0, written=False)
    if mask is not None and is_root and (mask.itemsize, mask.size) != (1, count):
        raise ValueError(
            f"option mask has {mask.size} elements of {mask.type}; it needs {count}, of a byte each"
        )


class _Round:
    """The arrays that a reducer has been given since its last finish."""

    holds_up_collectives = False

    def __init__(self, handle: Part):
        self.handle = handle
        self.keep: list[object] = []

    def poll(self) -> bool:
        return False

    def settle(self) -> None:
        self.handle.close()


class _ReducerHandle(Part):
    def __init__(self, owner: object, kind: str, member: Member):
        self.round = _Round(self)
        super().__init__(owner, kind, member)

    def _destroy(self, value: int) -> None:
        try:
            super()._destroy(value)
        finally:
            self.member.unfinished.pop(self.round, None)


class Reducer(Resource):
    """Allreduces arrays in place as they are added, in the background. See Context.reducer."""

    def __init__(self, member: Member, op: str, options: dict[str, Any]):
        self._member = member
        self._handle: _ReducerHandle = _ReducerHandle(self, "reducer", member)
        self._round = self._handle.round
        with Call(member, member, "reducer_create", options, shared=False) as call:
            call.create(self._handle, choice(op, "op", OPS))

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Finishes what has been added, unless the block has failed."""
        try:
            if kind is None and self._round in self._member.unfinished:
                self.finish()
        finally:
            self.close()

    def add(self, array: Any, **options: Any) -> None:
        """Leave the array alone until the finish, which must follow even if this fails."""
        with Call(self._member, self._handle, "reducer_add", options) as call:
            self._member.unfinished[self._round] = None
            self._round.keep.append(call.keep)
            call.make(*call.elements(array, "array", written=True))

    def finish(self, *, wait: bool = True, **options: Any) -> Any:
        """Reduces what is left. The reducer can then be used again."""
        with Call(self._member, self._handle, "reducer_finish", options, wait) as call:
            call.keep += [self, *self._round.keep]
            self._round.keep = []
            self._member.unfinished.pop(self._round, None)
            return call.work(None)


class Broadcaster(Resource):
    """Keeps an array up to date with the root's, by sending changes. See Context.broadcaster."""

    def __init__(self, member: Member, array: Any, root: int, options: dict[str, Any]):
        self._handle = Part(self, "broadcaster", member)
        with Call(member, member, "broadcaster_create", options, shared=False) as call:
            self._elements = call.elements(array, "array", written=True)
            call.create(self._handle, *self._elements, integer(root, "root", 32))
        self._handle.keep.append(call.keep)
        self._member = member
        self._array = array
        self._is_root = root == member.rank

    def update(self, *, wait: bool = True, **options: Any) -> Any:
        """Collective. Returns whether anything was sent."""
        with Call(self._member, self._handle, "broadcaster_update", options, wait) as call:
            call.keep.append(self)
            # Reading it again also puts this call after the work that is pending on it.
            if call.elements(self._array, "array", written=True) != self._elements:
                raise ValueError("the broadcaster's array has moved or changed; make a new one")
            if "sent" in options:
                raise TypeError("option sent is not for this call, which returns it")
            point_to_mask(call, self._elements[1], self._is_root)
            options["sent"] = sent = np.zeros(1, np.int32)
            call.point_to("sent", sent.nbytes, written=True)
            return call.work_for(lambda: bool(sent[0]))

    @property
    def version(self) -> int:
        """The number of the root's send that this rank holds; 0 for none."""
        return int(self._ask(library.broadcaster_version))

    def reset(self) -> None:
        """Makes the next update send everything."""
        with self._handle as value:
            self._member.wait_in(library.broadcaster_reset, value)
