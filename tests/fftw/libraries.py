"""The installed FFTW and dfft's libraries of the same names, side by side in one process."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np
from project import BUILD, cmake_setting

OURS = BUILD / "lib/dfft/fftw"
THEIRS = Path(cmake_setting("FFTW_fftw3")).parent
THEIR_HEADERS = Path(cmake_setting("FFTW_INCLUDE_DIR"))

ESTIMATE = 1 << 6
WISDOM_ONLY = 1 << 21
REDFT00 = 3


class Library:
    """One precision's functions, by their names without the prefix."""

    def __init__(self, folder, real, companions):
        self.real = np.dtype(real)
        single = self.real == np.float32
        self.prefix, self.legacy_prefix = ("fftwf_", "sfftw_") if single else ("fftw_", "dfftw_")
        stem = "libfftw3f" if single else "libfftw3"
        self.files = [ctypes.CDLL(folder / f"{stem}{end}.so.3") for end in ("", *companions)]
        version = ctypes.c_char.in_dll(self.files[0], self.prefix + "version")
        self.version = ctypes.string_at(ctypes.addressof(version)).decode()

    def function(self, symbol, result=None):
        found = next(file[symbol] for file in self.files if hasattr(file, symbol))
        found.restype = result
        return found

    def __call__(self, name, *arguments, result=None):
        """Lists become arrays of int. Planners return a plan, or None."""
        is_planner = "plan_" in name and name != "plan_with_nthreads"
        function = self.function(self.prefix + name, ctypes.c_void_p if is_planner else result)
        value = function(*map(as_argument, arguments))
        return ctypes.c_void_p(value) if is_planner and value else value

    def legacy(self, name, *arguments):
        """As Fortran calls it."""
        plan = ctypes.c_void_p()
        words = [as_argument([word] if isinstance(word, int) else word) for word in arguments]
        function = self.function(f"{self.legacy_prefix}{name}_")
        function(*[ctypes.byref(plan)] * name.startswith("plan_"), *words)
        return plan if plan else None


def as_argument(value):
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return (ctypes.c_int * len(value))(*value) if isinstance(value, list) else value


def sizes(values):
    return (ctypes.c_ssize_t * len(values))(*values)


@cache
def both(real, mpi=False):
    """FFTW is loaded first, so that its companions find their own main library by its name."""
    companions = ["_threads", "_mpi"] if mpi else ["_threads"]
    theirs, ours = (Library(folder, real, companions) for folder in (THEIRS, OURS))
    if "dfft" in theirs.version or "dfft" not in ours.version:
        raise AssertionError(f"the peer is {theirs.version}, and dfft {ours.version}")
    for library in (theirs, ours):
        library("init_threads")
    return theirs, ours


def offsets(shape, strides):
    """Of every element of a strided array."""
    result = np.zeros((), np.int64)
    for extent, stride in zip(shape, strides, strict=True):
        result = result[..., None] + stride * np.arange(extent)
    return result


def require_close(found, expected, least_norm, case):
    """Each library may be off by the manual's bound. An output that happens to be small has the
    error of a typical one, whose norm is `least_norm`."""
    bound = 2 * (8e-7 if found.dtype == np.float32 else 1.6e-15)
    error, norm = (np.linalg.norm(v.astype(float).ravel()) for v in (found - expected, expected))
    if not error <= bound * max(norm, least_norm):
        raise AssertionError(f"the error is {error:.1e} in a norm of {norm:.1e} for {case}")
