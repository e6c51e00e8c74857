"""Which options each call reads. The library lets a handle hold those of other calls as well."""

import functools
from collections.abc import Mapping
from typing import Any

from ._library import Option, options

_SPECTRAL = {"plan", "stage", "framing", "mel", "spectral"}
_ONE_BUFFER = {"algorithm", "torus_grid", "segment_bytes", "reproducible", "scale", "compression"}
_WITHOUT_RATE = (
    *("plan_" + kind for kind in ("convolve", "dct", "dst", "filter", "analytic")),
    "stream_create_filter",
)
_REDUCTIONS = ("allreduce", "reduce", "reduce_scatter")
_MOVEMENTS = ("allgather", "gather", "scatter", "alltoall")

# By the call's name in dfft.h: scopes, and keys of other scopes. The library refuses what a call
# cannot obey among these.
_READS: dict[str, set[str]] = {
    **{"plan_" + kind: _SPECTRAL for kind in ("fft", "stft", "welch", "bins", "czt")},
    **dict.fromkeys(_WITHOUT_RATE, _SPECTRAL),
    **{"plan_" + kind: {"plan"} for kind in ("redistribute", "halo")},
    **{name: {"work", *_ONE_BUFFER} for name in _REDUCTIONS},
    **{name + v: {"work", *_ONE_BUFFER} for name in _MOVEMENTS for v in ("", "v")},
    **{name: {"work"} for name in ("copy", "send", "recv", "stream_push", "reducer_finish")},
    "barrier": {"work", "algorithm"},
    "broadcast": {"work", "broadcast", *_ONE_BUFFER},
    "broadcast_many": {"work", "broadcast", "collective"},
    "allreduce_many": {"work", "collective"},
    "broadcaster_create": {"broadcast", *_ONE_BUFFER},
    "broadcaster_update": {"work", "condition", "mask", "sent"},
    "reducer_create": {"collective"},
    "reducer_add": {"stream"},
    "predict": {"roots", "paths", *_ONE_BUFFER},
    "stream_create": _SPECTRAL,
    "buffer_create": {"buffer"},
    "exec": {"work", "exec", "signal_lengths"},
}


def _reads(call: str, option: Option) -> bool:
    if call in ("init", "split"):
        # What the environment can set, a context takes as the default for its calls.
        return option.scope == "context" or bool(option.environment)
    if option.key == "sample_rate" and call in _WITHOUT_RATE:
        return False  # which the library lets every plan pass over
    return not _READS[call].isdisjoint((option.scope, option.key))


@functools.cache
def _unread_by(call: str) -> dict[str, Option]:
    return {key: option for key, option in options().items() if not _reads(call, option)}


def refuse_unread(call: str, keywords: Mapping[str, Any]) -> None:
    """An unknown key is left to the library, which suggests the nearest."""
    for key, value in keywords.items():
        if value is not None and (option := _unread_by(call).get(key)):
            raise TypeError(
                f"option {key} is not for this call; leave it out, or give it to a call that reads "
                f"it, of the scope {option.scope}"
            )
