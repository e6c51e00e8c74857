"""An exception for each status, and the library's warnings."""

import inspect
import re
import warnings
from ctypes import c_char_p
from typing import Any

from . import abi
from .abi import library


class Error(RuntimeError):
    """A failure that the library reports. `status` is one of dfft.abi's ERROR_ constants."""

    status = abi.ERROR_INTERNAL


class ArgumentError(Error, ValueError):
    status = abi.ERROR_ARGUMENT


class UnsupportedError(Error, NotImplementedError):
    status = abi.ERROR_UNSUPPORTED


class OutOfMemoryError(Error, MemoryError):
    status = abi.ERROR_MEMORY


class UnavailableError(Error):
    """A module, driver or device is missing."""

    status = abi.ERROR_UNAVAILABLE


class MismatchError(Error):
    """Ranks disagree."""

    status = abi.ERROR_MISMATCH


class TimedOutError(Error, TimeoutError):
    status = abi.ERROR_TIMEOUT


class PeerError(Error):
    """Another rank failed or is gone."""

    status = abi.ERROR_PEER


class DeviceError(Error):
    status = abi.ERROR_DEVICE


class StateError(Error):
    status = abi.ERROR_STATE


class InternalError(Error):
    status = abi.ERROR_INTERNAL


class LibraryWarning(RuntimeWarning):
    """Something is right, but slow or odd."""


def warn(message: str) -> None:
    """Attributes it to the nearest caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, LibraryWarning, stacklevel=level)


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}

# What the other ranks hear of Call._make_badly().
_REFUSAL = re.compile(r"options is a dfft_\w+ handle; pass .*? not destroyed")


def failure(status: int) -> Error:
    """The exception for a status that this thread has just been given."""
    message = library.last_error().decode(errors="replace")
    message = _REFUSAL.sub("its arguments are wrong, and the exception there says how", message)
    return _BY_STATUS.get(status, Error)(message)


def check(status: int) -> None:
    if status != abi.OK:
        raise failure(status)


def ask(function: Any, *arguments: object) -> Any:
    """What a function writes to its last argument."""
    answer = function.argtypes[-1]._type_()
    check(function(*arguments, answer))
    if isinstance(answer, c_char_p):
        return (answer.value or b"").decode(errors="replace")
    return answer.value
