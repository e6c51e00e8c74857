"""Which folder may include which, and where the headers of other libraries may appear."""

import os
import re
import unittest
from pathlib import Path

from project import SOURCE

CORE = ["include/dfft/dfft.h", "src/core"]
DEVICE = [*CORE, "src/device"]
COMM = [*DEVICE, "src/comm"]

# Besides itself. A folder that is not here may hold no source.
MAY_INCLUDE = {
    "include/dfft": [],
    "src/core": CORE,
    "src/device": CORE,
    "src/cpu": DEVICE,
    "src/gpu": DEVICE,
    "src/cuda": [*DEVICE, "include/dfft/device", "include/dfft/device.cuh"],
    "src/comm": DEVICE,
    "src/transport/shm": COMM,
    "src/transport/mpi": COMM,
    "src/transport/gloo": COMM,
    "src/transport/nccl": COMM,
    "src/program": COMM,
    "src/plan": [*COMM, "src/program"],
    "src/runtime": [*COMM, "src/cpu", "src/transport/shm", "src/gpu", "src/program", "src/plan"],
    "capi/fftw": ["include"],
    "capi": ["include", "src"],
    "tools/bench/scale.cpp": ["include", "src", "tools/bench"],  # it is one rank without the rest
    "tools": ["include"],
    "docs": ["include"],
}

# By the start of the header's name. FFTW is GPL, so nothing that is installed may use it.
VENDOR_HEADERS = {
    "mpi.h": ["src/transport/mpi", "capi/fftw", "include/dfft/dfft_mpi.h", "tools/bench", "docs"],
    "gloo/": ["src/transport/gloo", "tools/bench"],
    "cuda": ["src/cuda", "tools/bench", "docs"],
    "cufft": ["src/cuda", "tools/bench"],
    "nvrtc": ["src/cuda/jit/nvrtc.cpp"],
    "nvtx3/": ["src/cuda"],
    "nccl": ["src/transport/nccl", "tools/bench"],
    "spdlog/": ["src/core/os/log.cpp"],
    "fftw3": ["tools/bench"],
    "CLI/": ["tools/cli/main.cpp", "tools/bench"],
    "sndfile": ["tools/cli"],
    "soxr.h": ["tools/cli/input/resample.cpp"],
    "cairo.h": ["tools/cli/output/drawing.cpp"],
}

SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"](.+?)[>"]', re.MULTILINE)


def within(path, places):
    return any(path.is_relative_to(place) for place in places)


def resolve(header, source):
    """The project's own file of that name, if there is one."""
    command = ["tools/cli"] if source.is_relative_to("tools/cli") else []
    fftw = ["capi/fftw/include"] if source.is_relative_to("capi/fftw") else []
    for root in (source.parent, *command, *fftw, "src", "include", "capi", "tests", "."):
        path = Path(os.path.normpath(Path(root, header)))
        if (SOURCE / path).is_file():
            return path
    return None


def faults(source, text):
    folder = next((folder for folder in MAY_INCLUDE if source.is_relative_to(folder)), None)
    if folder is None:
        yield f"{source} is in a folder that has no rule"
        return
    for header in INCLUDE.findall(text):
        if own := resolve(header, source):
            allowed = within(own, [folder, *MAY_INCLUDE[folder]])
        elif vendor := next((name for name in VENDOR_HEADERS if header.startswith(name)), None):
            allowed = within(source, VENDOR_HEADERS[vendor])
        else:  # a public header takes only standard ones, which have no folder
            allowed = folder != "include/dfft" or "/" not in header
        if not allowed:
            yield f"{source} may not include {header}"


class Includes(unittest.TestCase):
    maxDiff = None

    def test_every_source_keeps_to_its_rule(self):
        sources = [
            path
            for top in ("include", "src", "capi", "tools", "docs")
            for path in sorted((SOURCE / top).rglob("*"))
            if path.suffix in SUFFIXES
        ]
        self.assertTrue(sources)
        found = [
            fault
            for path in sources
            for fault in faults(path.relative_to(SOURCE), path.read_text())
        ]
        self.assertEqual(found, [])

    def test_each_kind_of_fault_is_found(self):
        for source, header in (
            ("src/core/a.cpp", '"device/device.hpp"'),
            ("src/plan/a.cpp", '"../cpu/isa.hpp"'),
            ("tools/cli/a.cpp", "<core/error.hpp>"),
            ("src/cpu/a.cpp", "<fftw3.h>"),
            ("include/dfft/dfft.h", "<mpi.h>"),
            ("src/misc/a.cpp", "<vector>"),
        ):
            with self.subTest(source=source, header=header):
                self.assertEqual(len(list(faults(Path(source), f"#include {header}\n"))), 1)
