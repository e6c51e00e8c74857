"""The command's main jobs on 1, 2 and 4 simulated GPUs, against the same on the CPU."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from project import BUILD

SPEECH = Path("/usr/share/sounds/alsa/Front_Center.wav")


class Command(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_dfft(self, *words, **environment):
        """The result, and the log with the descriptions of its plans."""
        output = self.folder / "result.npy"
        command = [BUILD / "bin/dfft", *words, "-o", output]
        environment = os.environ | {"DFFT_LOG": "debug"} | environment
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        values = np.load(output)
        output.unlink()
        return values, result.stderr

    def check(self, words, limit, path):
        expected, _ = self.run_dfft(*words)
        for gpus in ["1", "2", "4"]:
            with self.subTest(gpus=gpus):
                devices = "cuda" if gpus == "1" else "cuda:all"
                simulator = {"SIMULATED_GPUS": gpus, "LD_LIBRARY_PATH": BUILD / "simulated"}
                result, log = self.run_dfft(*words, "--devices", devices, **simulator)
                self.assertIn(path, log)
                self.assertEqual(result.shape, expected.shape)
                self.assertLessEqual(np.max(np.abs(result - expected)), limit)

    @unittest.skipUnless(SPEECH.exists(), "needs the recordings of alsa-utils")
    def test_whispers_features_of_speech(self):
        """They lie within about 1 of 0, and span 8 decades of power."""
        words = ["features", SPEECH, "--preset", "whisper", "--resample"]
        self.check(words, 1e-4, "forward, frames: a generated kernel")

    def test_a_batch_of_transforms(self):
        """The spectra are about 128 in size."""
        random = np.random.default_rng(0)
        signal = random.standard_normal((1000, 16384), np.float32).view(np.complex64)
        np.save(self.folder / "batch.npy", signal)
        forced = os.environ.get("DFFT_FUSE") == "1"
        path = "forward: axis 1, a generated kernel" if forced else "one call of cuFFT is as fast"
        self.check(["fft", self.folder / "batch.npy"], 128 * 2e-6, path)

    @unittest.skipUnless(SPEECH.exists(), "needs the recordings of alsa-utils")
    def test_each_gpu_takes_files_of_a_folder(self):
        command = [
            BUILD / "bin/dfft",
            "features",
            SPEECH.parent,
            "--preset",
            "whisper",
            "--resample",
        ]
        subprocess.run([*command, "-o", self.folder / "cpu"], check=True)
        simulator = {"SIMULATED_GPUS": "3", "LD_LIBRARY_PATH": BUILD / "simulated"}
        result = subprocess.run(
            [*command, "-o", self.folder / "gpu", "--devices", "cuda:all", "--log", "info"],
            env=os.environ | simulator,
            capture_output=True,
            text=True,
            check=True,
        )
        for gpu in range(3):
            self.assertRegex(result.stderr, rf"started on cuda:{gpu} \([^)]*\), as one of 1")
        self.assertGreater(len(list((self.folder / "cpu").iterdir())), 3)
        for path in (self.folder / "cpu").iterdir():
            found = np.load(self.folder / "gpu" / path.name)
            np.testing.assert_allclose(found, np.load(path), rtol=0, atol=1e-4)

    def test_ranks_with_host_identities_of_their_own_may_share_a_gpu(self):
        """The simulator's NCCL joins no processes, so it is the one to refuse them."""
        simulator = {"SIMULATED_GPUS": "1", "LD_LIBRARY_PATH": BUILD / "simulated"}
        environment = os.environ | simulator | {"DFFT_TRANSPORT": "nccl"}
        ranks = [BUILD / "bin/dfft", "run", "-n", "2", "--", BUILD / "tests/bin/contract"]
        for words, cause in [([], "share one"), (["one_gpu"], "NCCL failed while starting")]:
            command = [*ranks, "processes", "2", "nccl+shm", "cuda", *words]
            result = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=False
            )
            self.assertIn(cause, result.stdout + result.stderr)
