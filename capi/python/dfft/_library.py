"""What concerns the library as a whole."""

import atexit
import functools
import os
from collections.abc import Callable
from typing import NamedTuple

from . import abi
from ._errors import ask, check
from ._values import text
from .abi import library


class Option(NamedTuple):
    key: str
    scope: str
    values: str
    default: str
    help: str
    environment: str
    type: str
    choices: tuple[str, ...]
    per_axis: bool


def library_version() -> tuple[int, int, int]:
    number: int = library.version()
    return number // 10000, number // 100 % 100, number % 100


def _option(index: int) -> Option:
    fields = {name: ask(library.option_info, index, name.encode()) for name in Option._fields}
    fields["choices"] = tuple(filter(None, fields["choices"].split(",")))
    fields["per_axis"] = fields["per_axis"] == "1"
    return Option(**fields)


def options() -> dict[str, Option]:
    """Every option, by its key."""
    return {row.key: row for row in map(_option, range(library.option_count()))}


def load_module(name: str) -> None:
    """Loads "mpi", "gloo", "cuda" or "nccl", or raises an UnavailableError that says why not."""
    check(library.module_load(text(name, "name")))


_callbacks: list[object] = []  # all stay, since threads may set them in one order and note another


def set_log_callback(callback: Callable[[int, str], object] | None) -> None:
    """Sends what the option `log` asks for to callback(level, message); None undoes that.

    It runs on the thread that does the work, and must not call dfft or fork. Levels are dfft.abi's
    LOG_ constants.
    """
    atexit.unregister(set_log_callback)
    if callback is None:
        check(library.set_log_callback(abi.LogCallback(), None))
        return
    entry = abi.LogCallback(
        lambda level, message, _: callback(level, message.decode(errors="replace"))
    )
    _callbacks.append(entry)
    check(library.set_log_callback(entry, None))
    atexit.register(set_log_callback, None)


@functools.cache
def plan_cache_limit() -> int:
    option = options()["plan_cache_bytes"]
    return int(os.environ.get(option.environment) or option.default)
