"""dfft.h for ctypes: its constants without their prefix, and its functions as `library.NAME`.

The library is opened when the first function is used. Calls release the GIL, and check nothing.
"""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

MAX_DIMS = 32

OK = 0
ERROR_ARGUMENT, ERROR_UNSUPPORTED, ERROR_MEMORY, ERROR_UNAVAILABLE, ERROR_MISMATCH = 1, 2, 3, 4, 5
ERROR_TIMEOUT, ERROR_PEER, ERROR_DEVICE, ERROR_STATE, ERROR_INTERNAL = 6, 7, 8, 9, 10

FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, FLOAT16, BFLOAT16 = 1, 2, 3, 4, 5, 6
INT8, UINT8, INT32, UINT32, INT64, UINT64 = 7, 8, 9, 10, 11, 12

FORWARD, INVERSE = -1, 1
SIGNAL, SPECTRUM, RESPONSE = 0, 1, 2
SUM, PROD, MIN, MAX, MEAN = 1, 2, 3, 4, 5
MEMORY_HOST, MEMORY_PINNED, MEMORY_DEVICE, MEMORY_MANAGED = 0, 1, 2, 3
LOG_ERROR, LOG_WARN, LOG_INFO, LOG_DEBUG = 1, 2, 3, 4

LogCallback = ctypes.CFUNCTYPE(None, c_int32, c_char_p, c_void_p)
AllgatherCallback = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64, c_void_p)

# Handles and buffers are both `ptr`. A plural is a pointer to that type.
i32, i64, f64, ptr, text = c_int32, c_int64, c_double, c_void_p, c_char_p
i32s, i64s, f64s = POINTER(i32), POINTER(i64), POINTER(f64)
ptrs, texts = POINTER(ptr), POINTER(text)

_ARRAY = (ptr, i32, i32, i64s)  # context, dtype, ndim, shape
_PAIR = (ptr, ptr, ptr)  # context, send, recv
_END = (ptr, ptrs)  # options, and the handle or request that the call writes

ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "version": (),
    "last_error": (),
    "status_name": (i32,),
    "dtype_bytes": (i32, i64s),
    "set_log_callback": (LogCallback, ptr),
    "module_load": (text,),
    "options_create": (ptrs,),
    "options_set": (ptr, text, text),
    "options_set_ints": (ptr, text, i64s, i64),
    "options_set_doubles": (ptr, text, f64s, i64),
    "options_set_pointer": (ptr, text, ptr),
    "options_destroy": (ptr,),
    "option_count": (),
    "option_info": (i32, text, texts),
    "init": _END,
    "init_allgather": (i32, i32, AllgatherCallback, ptr, *_END),
    "init_threads": (ptr, i32, ptrs),
    "split": (ptr, i32, i32, *_END),
    "rank": (ptr, i32s),
    "size": (ptr, i32s),
    "query": (ptr, text, i64s),
    "query_text": (ptr, text, texts),
    "abort": (ptr,),
    "finalize": (ptr,),
    "buffer_create": (ptr, i32, i64, *_END),
    "buffer_pointer": (ptr, ptrs),
    "buffer_destroy": (ptr,),
    "copy": (*_PAIR, i64, *_END),
    "plan_fft": (*_ARRAY, i32, i32s, *_END),
    "plan_redistribute": (*_ARRAY, *_END),
    "plan_halo": (*_ARRAY, i64s, *_END),
    "plan_shape": (ptr, i32, i32s, i32s, i64s),
    "plan_layout": (ptr, i32, i32s, i64s, i64s, i64s),
    "plan_bytes": (ptr, i32, i64s),
    "plan_workspace_bytes": (ptr, i64s),
    "plan_query": (ptr, text, f64s),
    "plan_describe": (ptr, texts),
    "exec": (ptr, i32, ptr, ptr, *_END),
    "plan_destroy": (ptr,),
    "plan_stft": (*_ARRAY, *_END),
    "plan_welch": (*_ARRAY, *_END),
    "plan_bins": (*_ARRAY, i64, f64s, *_END),
    "plan_convolve": (*_ARRAY, i32, i32s, i64s, ptr, *_END),
    "plan_dct": (*_ARRAY, i32, i32s, *_END),
    "plan_dst": (*_ARRAY, i32, i32s, *_END),
    "plan_filter": (*_ARRAY, i32, i32s, *_END),
    "plan_analytic": (*_ARRAY, *_END),
    "plan_czt": (*_ARRAY, i64, f64, f64, *_END),
    "plan_wavenumbers": (ptr, i32, f64, f64s),
    "plan_frames": (ptr, i64, i64s),
    "plan_frequencies": (ptr, f64s),
    "plan_mel_weights": (ptr, f64s),
    "frequencies": (i32, i64, f64, f64s),
    "next_fast_length": (i64, i64s),
    "stream_create": (ptr, i32, i64, *_END),
    "stream_input": (ptr, i32s, i64s),
    "stream_create_filter": (ptr, i32, i64, i64, ptr, *_END),
    "stream_shape": (ptr, i64, i32, i32s, i64s),
    "stream_push": (ptr, ptr, i64, i32, ptr, *_END),
    "stream_destroy": (ptr,),
    "barrier": (ptr, *_END),
    "allreduce": (*_PAIR, i64, i32, i32, *_END),
    "reduce": (*_PAIR, i64, i32, i32, i32, *_END),
    "reduce_scatter": (*_PAIR, i64, i32, i32, *_END),
    "broadcast": (ptr, ptr, i64, i32, i32, *_END),
    "allgather": (*_PAIR, i64, i32, *_END),
    "allgatherv": (*_PAIR, i64s, i64s, i32, *_END),
    "gather": (*_PAIR, i64, i32, i32, *_END),
    "gatherv": (*_PAIR, i64s, i64s, i32, i32, *_END),
    "scatter": (*_PAIR, i64, i32, i32, *_END),
    "scatterv": (*_PAIR, i64s, i64s, i32, i32, *_END),
    "alltoall": (*_PAIR, i64, i32, *_END),
    "alltoallv": (ptr, ptr, i64s, i64s, ptr, i64s, i64s, i32, *_END),
    "send": (ptr, ptr, i64, i32, i32, *_END),
    "recv": (ptr, ptr, i64, i32, i32, *_END),
    "allreduce_many": (ptr, ptrs, i64s, i32s, i64, i32, *_END),
    "broadcast_many": (ptr, ptrs, i64s, i32s, i64, i32, *_END),
    "reducer_create": (ptr, i32, *_END),
    "reducer_add": (ptr, ptr, i64, i32, ptr),
    "reducer_finish": (ptr, *_END),
    "reducer_destroy": (ptr,),
    "broadcaster_create": (ptr, ptr, i64, i32, i32, *_END),
    "broadcaster_update": (ptr, *_END),
    "broadcaster_version": (ptr, i64s),
    "broadcaster_reset": (ptr,),
    "broadcaster_destroy": (ptr,),
    "tune": (ptr, i64, text),
    "predict": (ptr, text, i64, i32, ptr, f64s, texts, i64s),
    "refuse": (ptr, text),
    "refuse_exec": (ptr, text),
    "wait": (ptr,),
    "test": (ptr, i32s),
    "wait_all": (ptrs, i64),
    "request_detach": (ptr,),
    "request_destroy": (ptr,),
    "request_cancel": (ptr,),
}


def _result_type(name: str) -> Any:
    if name in ("last_error", "status_name"):
        return text
    return None if name.endswith(("_destroy", "_detach")) else i32


def library_path() -> str:
    """The package's own library, else that in DFFT_LIBRARY, else the name that the loader seeks."""
    carried = Path(__file__).with_name("lib") / "libdfft.so.1"
    return str(carried) if carried.exists() else os.environ.get("DFFT_LIBRARY") or carried.name


class Library:
    def __getattr__(self, name: str) -> Any:
        if name not in ARGUMENTS:
            raise AttributeError(f"dfft.h has no function dfft_{name}")
        try:
            opened = ctypes.CDLL(library_path())
            functions = {each: opened["dfft_" + each] for each in ARGUMENTS}
        except (OSError, AttributeError) as error:
            raise ImportError(
                f"dfft's library cannot be loaded: {error}; install the wheel or this version of "
                "libdfft, or set DFFT_LIBRARY to its path"
            ) from None
        for each, function in functions.items():
            function.argtypes, function.restype = ARGUMENTS[each], _result_type(each)
        vars(self).update(functions)
        return functions[name]


library = Library()
