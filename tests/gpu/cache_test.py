"""The disk cache of generated kernels, and a machine without NVRTC, on the simulator."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from project import BUILD

SIMULATED = BUILD / "simulated"
PLAN = """
import numpy as np
from package import dfft
x = np.cos(np.arange({length}.0))
plan = dfft.Context(devices="cuda").plan_fft(x.shape, x.dtype, output="magnitude")
np.testing.assert_allclose(plan.forward(x), np.abs(np.fft.rfft(x)), atol=1e-13)
print(plan.describe())
"""


class Cache(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.home / ".cache/dfft/kernels"

    def start(self, length=4, **changes):
        unset = ("DFFT_KERNEL_CACHE", "DFFT_FUSE", "XDG_CACHE_HOME")
        environment = {key: value for key, value in os.environ.items() if key not in unset} | {
            "HOME": self.home,
            "LD_LIBRARY_PATH": SIMULATED,
            "DFFT_TEST_LIBRARY": SIMULATED / "libdfft.so.1",
        }
        command = [sys.executable, "-c", PLAN.format(length=length)]
        return subprocess.Popen(
            command, env=environment | changes, stdout=subprocess.PIPE, text=True
        )

    def description(self, process):
        text = process.communicate()[0]
        self.assertEqual(process.returncode, 0)
        return text

    def assert_kernel(self, story, **changes):
        self.assertIn(f"a generated kernel, {story}", self.description(self.start(**changes)))

    def test_many_processes_fill_it_and_later_ones_read_it(self):
        for process in [self.start() for _ in range(3)]:
            self.assertIn("a generated kernel", self.description(process))
        [entry] = self.folder.iterdir()
        self.assertEqual(entry.stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.folder.stat().st_mode & 0o777, 0o700)
        self.assert_kernel("from the disk cache")
        self.assert_kernel("compiled", length=6)
        self.assert_kernel("compiled", SIMULATED_ARCHITECTURE="80")

    def test_an_entry_that_cannot_be_trusted_is_replaced(self):
        self.assert_kernel("compiled")
        [entry] = self.folder.iterdir()
        whole = entry.read_bytes()
        for damaged in [b"", whole[:-1], whole[:-9] + b"\xa5" + whole[-8:]]:
            entry.write_bytes(damaged)
            self.assert_kernel("compiled")
        entry.chmod(0o666)
        self.assert_kernel("compiled")
        self.assert_kernel("from the disk cache")

    def test_it_can_be_moved_or_turned_off_and_needs_no_home(self):
        self.assert_kernel("compiled", DFFT_KERNEL_CACHE="none")
        self.assert_kernel("compiled", HOME="/proc")  # where not even root can write
        self.assertEqual(list(self.home.iterdir()), [])
        self.assert_kernel("compiled", XDG_CACHE_HOME=self.home / "other")
        self.assert_kernel(
            "from the disk cache", DFFT_KERNEL_CACHE=self.home / "other/dfft/kernels"
        )

    def test_the_oldest_entries_go_and_other_files_stay(self):
        self.folder.mkdir(parents=True)
        for age, name in enumerate(["dfft-kernel-1", "dfft-kernel-2", "dfft-kernel-3", "notes"], 1):
            with (self.folder / name).open("wb") as file:
                file.truncate(100 << 20)
            os.utime(self.folder / name, (1e9 - age, 1e9 - age))
        self.assert_kernel("compiled")
        left = {path.name for path in self.folder.iterdir()}
        self.assertEqual(len(left), 4)
        self.assertLess({"dfft-kernel-1", "dfft-kernel-2", "notes"}, left)
        self.assertNotIn("dfft-kernel-3", left)

    def test_a_library_that_does_not_load_leaves_cufft(self):
        [library] = SIMULATED.glob("libnvrtc.so.*")
        (self.home / library.name).write_text("no library")
        text = self.description(self.start(LD_LIBRARY_PATH=f"{self.home}:{SIMULATED}"))
        self.assertIn("not fused, because NVRTC cannot be loaded", text)
