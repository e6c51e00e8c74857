"""A rank is killed, stopped, delayed or in another call, or a link is cut, on every engine."""

import os
import shutil
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from project import BUILD, SOURCE, cmake_setting, run

SKIPPED = 77
LONG_RUNS = 2000
QUICK = [
    ("shm", "kill"),
    ("shm", "stop"),
    ("gloo", "kill"),
    ("mpi", "delay"),
    ("auto/hosts", "mismatch"),
    ("mpirun", "stop"),
    ("auto/hosts", "delay"),
    ("auto/hosts", "cut"),
]


def can_run(engine):
    sanitizers = cmake_setting("DFFT_SANITIZE")
    if engine.startswith("mpi"):
        return (BUILD / "lib/dfft/mpi.so").exists() and shutil.which("mpirun") and not sanitizers
    return engine == "shm" or ((BUILD / "lib/dfft/gloo.so").exists() and "thread" not in sanitizers)


def trials():
    if "DFFT_TEST_LONG" not in os.environ:
        return QUICK
    kinds = [
        (engine, fault)
        for engine in ["shm", "gloo", "mpirun", "mpi", "auto/hosts", "gloo/hosts", "mpi/hosts"]
        for fault in ["kill", "stop", "delay", "mismatch", "cut"]
        if fault != "cut" or engine.endswith("/hosts")
    ]
    return [kinds[number % len(kinds)] for number in range(LONG_RUNS)]


def run_one(trial):
    seed, (engine, fault) = trial
    hosts = [SOURCE / "tests/support/two_hosts.sh"] if engine.endswith("/hosts") else []
    return run(
        *hosts, sys.executable, Path(__file__).with_name("fault_run.py"), engine, fault, seed
    )


class Faults(unittest.TestCase):
    def test_no_hang_no_wrong_result_and_nothing_left(self):
        chosen = [trial for trial in enumerate(trials()) if can_run(trial[1][0])]
        seconds = {}
        with ThreadPoolExecutor(5) as pool:  # a run mostly waits for its timeout
            for (seed, (engine, fault)), result in zip(
                chosen, pool.map(run_one, chosen), strict=True
            ):
                with self.subTest(engine=engine, fault=fault, seed=seed):
                    if result.returncode == SKIPPED:
                        self.skipTest(result.stdout)
                    self.assertEqual(result.returncode, 0, result.stderr)
                    seconds.setdefault(fault, []).append(float(result.stdout))
        for fault, times in seconds.items():
            median = sorted(times)[len(times) // 2]
            print(f"{fault}: {len(times)} runs, over in {median:.2f} s, at most {max(times):.2f} s")
