"""The real NVRTC, which needs no GPU. DFFT_TEST_NVRTC names another than the build's."""

import ctypes
import os

from project import cmake_setting

NVRTC = ctypes.CDLL(os.environ.get("DFFT_TEST_NVRTC") or cmake_setting("CUDA_nvrtc_LIBRARY"))
# Code from the driver's cache comes without the assembler's report.
os.environ["CUDA_CACHE_DISABLE"] = "1"


def known_architectures():
    count = ctypes.c_int()
    NVRTC.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    NVRTC.nvrtcGetSupportedArchs(known)
    return set(known)


def fetch(program, what):
    size = ctypes.c_size_t()
    getattr(NVRTC, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    data = ctypes.create_string_buffer(size.value)
    getattr(NVRTC, f"nvrtcGet{what}")(program, data)
    return data.raw


def compile_source(source, options):
    """The cubin or None, and the log with the assembler's report."""
    program = ctypes.c_void_p()
    NVRTC.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"test.cu", 0, None, None)
    words = [option.encode() for option in [*options, "--ptxas-options=-v"]]
    failed = NVRTC.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words))
    cubin = None if failed else fetch(program, "CUBIN")
    log = fetch(program, "ProgramLog").rstrip(b"\0").decode()
    NVRTC.nvrtcDestroyProgram(ctypes.byref(program))
    return cubin, log
