"""Generated kernels under the real NVRTC: they compile without a warning, and keep to registers.

Each GPU takes a few plans of the spread, or with DFFT_TEST_LONG all of them.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from nvrtc import compile_source, known_architectures
from project import BUILD
from spread import PLANS

FEW = {
    75: ["whisper", "real-8192", "fir-257", "bins"],
    80: ["welch", "complex-1009", "plane-complex64-64"],
    86: ["dct-columns", "real-prime"],
    90: ["log-magnitude", "stft-512", "complex-16384"],
    100: ["mel-double", "dst-4", "slabs"],
    120: ["circular", "decibels", "frames"],
}


def sources_for(architecture, names):
    """By name: the options that the library gives NVRTC, and the source."""
    simulated = BUILD / "simulated"
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(simulated),
        "DFFT_TEST_LIBRARY": str(simulated / "libdfft.so.1"),
        "SIMULATED_ARCHITECTURE": str(architecture),
    }
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("spread.py")
        subprocess.run([sys.executable, script, folder, *names], env=environment, check=True)
        texts = {path.stem: path.read_text() for path in sorted(Path(folder).iterdir())}
    return {name: (text.partition("\n")[0].split()[1:], text) for name, text in texts.items()}


class Nvrtc(unittest.TestCase):
    def test_no_kernel_spills(self):
        for architecture, few in FEW.items():
            if architecture > max(known_architectures()):  # CUDA before 12.8 ends at 90
                continue
            names = list(PLANS) if os.environ.get("DFFT_TEST_LONG") else few
            sources = sources_for(architecture, names)
            self.assertLessEqual(set(few), {name.partition(".")[0] for name in sources})
            for name, (options, source) in sources.items():
                with self.subTest(architecture=architecture, kernel=name):
                    self.assertIn(f"-arch=sm_{architecture}", options)
                    cubin, log = compile_source(source, options)
                    self.assertIsNotNone(cubin, log)
                    self.assertNotIn("warning", log)
                    local = re.findall(r"(\d+) bytes (?:stack frame|spill)", log)
                    self.assertEqual(set(local), {"0"}, log)
