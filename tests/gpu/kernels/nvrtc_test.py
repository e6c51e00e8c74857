"""dfft/device.cuh under NVRTC, which has no standard header and needs no GPU."""

import os
import re
import unittest

from nvrtc import compile_source
from project import SOURCE

# The GPUs of an older NVRTC can be given here.
GPUS = os.environ.get("DFFT_TEST_GPUS", "sm_75 sm_90").split()

PROLOGUE = '#include "kernels.cuh"\nusing namespace dfft::device;\nusing namespace dfft::test;\n'


def compile_for(gpu, source):
    """Whether it compiles, and the log."""
    folders = [f"-I{SOURCE / 'include'}", f"-I{SOURCE / 'tests/gpu/kernels'}"]
    cubin, log = compile_source(PROLOGUE + source, ["-std=c++17", f"-arch={gpu}", *folders])
    return cubin is not None, log


class Nvrtc(unittest.TestCase):
    def local_bytes(self, gpu, source):
        """Of each kernel. Spills count towards them."""
        compiled, log = compile_for(gpu, source)
        self.assertTrue(compiled, log)
        self.assertNotIn("warning", log)
        return [int(count) for count in re.findall(r"(\d+) bytes stack frame", log)]

    def test_kernels_need_no_local_memory(self):
        kernels = [
            "complex_rows<BlockFft<256, double>, double>",
            "complex_rows<BlockFft<4096, float>, float>",
            "complex_rows<BlockFft<64, float, 8, Exchange::kShuffles>, float>",
            "real_rows<RealBlockFft<420, double>, double>",
            "real_rows<Alone<RealThreadFft<32, float>, 32>, float>",
        ]
        source = "".join(
            f"template __global__ void dfft::test::{one}(Arrays);\n" for one in kernels
        )
        for gpu in GPUS:
            with self.subTest(gpu):
                self.assertEqual(self.local_bytes(gpu, source), [0] * len(kernels))

    def test_the_manuals_kernel_compiles(self):
        page = (SOURCE / "docs/kernels.md").read_text()
        source = re.search(r"^```cpp\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)[1]
        self.assertEqual(self.local_bytes(GPUS[0], source), [0])

    def test_local_memory_would_be_seen(self):
        source = """__global__ void pick(int* p) {
            int counts[256] = {};
            for (int i = 0; i < p[0]; ++i) ++counts[p[i]];
            p[0] = counts[p[1]];
        }"""
        self.assertEqual(self.local_bytes(GPUS[0], source), [1024])

    def test_bad_arguments_get_one_readable_error(self):
        length = "the length must be from 1 to 16384 complex floats or 8192 complex doubles, with"
        for fft, message in (
            ("BlockFft<11, float>", length),
            ("BlockFft<32768, float>", length),
            ("BlockFft<0, float>", length),
            ("RealBlockFft<-4, double>", length),
            ("RealBlockFft<32768, double>", length),
            ("BlockFft<256, int>", "the precision must be float or double"),
            ("BlockFft<256, float, 6>", "the elements per thread must divide the length"),
            ("RealBlockFft<256, float, 0>", "the elements per thread must divide the length"),
            ("BlockFft<256, float, 64>", "a transform takes at most 1024 threads, of 32"),
            ("BlockFft<4096, float, 2>", "a transform takes at most 1024 threads, of 32"),
            ("BlockFft<256, float, 8, Exchange::kShuffles>", "shuffles need a number of threads"),
            ("ThreadFft<64, float>", "one thread transforms at most 32 points"),
            ("RealThreadFft<36, float>", "one thread transforms at most 32 points"),
            ("BluesteinFft<130, float, BlockFft<256, float>>", "the padded transform must have"),
            ("ThreadFft<13, float>", length),
        ):
            with self.subTest(fft):
                compiled, log = compile_for(GPUS[0], f"constexpr int size = sizeof({fft});")
                self.assertFalse(compiled)
                errors = re.findall(r"error: (.*)", log)
                self.assertEqual(len(errors), 1, log)
                self.assertIn(f"dfft: {message}", errors[0])
