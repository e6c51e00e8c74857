"""Which CUDA module a process takes, and where it finds NVIDIA's libraries.

The simulated module stands under the names of both versions, and the memory map shows the choice.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from project import BUILD

SIMULATED = BUILD / "simulated"
LOAD = """
import ctypes, sys
*first, library = [ctypes.CDLL(path) for path in sys.argv[1:]]
library.dfft_last_error.restype = ctypes.c_char_p
if library.dfft_module_load(b"cuda") != 0:
    print(library.dfft_last_error().decode())
print(open("/proc/self/maps").read())
"""


class Choice(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "dfft").mkdir()
        shutil.copy(SIMULATED / "libdfft.so.1", self.folder)
        (self.folder / "libcuda.so.1").symlink_to(SIMULATED / "libgpu_simulator.so")

    def install(self, *versions):
        for version in versions:
            shutil.copy(next(SIMULATED.glob("dfft/cuda*.so")), self.module(version))

    def module(self, version):
        return self.folder / f"dfft/cuda{version}.so"

    def library(self, path, *needs):
        """An empty one, or one that needs others."""
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-shared", f"-Wl,-soname,{path.name}", "-Wl,--no-as-needed", "-o", path]
        subprocess.run(["cc", *flags, *needs, "-xc", "/dev/null"], check=True)
        return path

    def load(self, driver, *first, **environment):
        """The message if it failed, and the files that were loaded."""
        environment = {
            "LD_LIBRARY_PATH": self.folder,
            "SIMULATED_GPUS": "1",
            "SIMULATOR_DRIVER_VERSION": str(driver),
        } | environment
        command = [sys.executable, "-c", LOAD, *first, self.folder / "libdfft.so.1"]
        return subprocess.check_output(command, env=environment, text=True)

    def chosen(self, *arguments, **environment):
        return set(re.findall(r"/dfft/cuda(\d+)\.so$", self.load(*arguments, **environment), re.M))

    def test_the_newest_that_the_driver_runs(self):
        self.install(12, 13)
        self.assertEqual(self.chosen(13010), {"13"})
        self.assertEqual(self.chosen(12020), {"12"})
        self.module(13).unlink()
        self.assertEqual(self.chosen(13010), {"12"})

    def test_the_one_that_the_process_has_loaded(self):
        self.install(12, 13)
        for name in ["libcudart.so.12", "libcufft.so.11"]:
            self.assertEqual(self.chosen(13010, self.library(self.folder / "own" / name)), {"12"})

    def test_each_says_why_it_will_not_do(self):
        self.assertIn("is not installed; install the package libdfft1-cuda", self.load(13000))
        self.install(13)
        self.assertIn(
            "CUDA 13: the NVIDIA driver runs CUDA up to 12.2. CUDA 12: its module is not installed",
            self.load(12020),
        )

    def test_cufft_is_found_where_pip_and_conda_put_it(self):
        """Here the module is an empty library, which needs that cuFFT and the simulated module."""
        nvidia = self.folder / "env/lib/python3.12/site-packages/nvidia"
        runtime = self.library(nvidia / "cuda_runtime/lib/libcudart.so.12")
        conda = self.folder / "conda"
        self.install(12)
        module = self.module(12).rename(self.folder / "simulated_module.so")
        for cufft, first, environment in [
            (nvidia / "cufft/lib", [], {"VIRTUAL_ENV": self.folder / "env"}),
            (nvidia / "cufft/lib", [runtime], {}),
            (conda / "lib", [], {"CONDA_PREFIX": conda}),
        ]:
            with self.subTest(cufft=cufft, environment=environment):
                self.library(self.module(12), module, self.library(cufft / "libcufft.so.11"))
                if "libcufft.so.11: cannot open" not in self.load(12040):
                    self.skipTest("this machine has that cuFFT in a folder of the loader's")
                self.assertIn(f"{cufft}/libcufft.so.11", self.load(12040, *first, **environment))
                self.assertEqual(self.chosen(12040, *first, **environment), {"12"})
