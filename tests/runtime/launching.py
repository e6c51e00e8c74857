"""What the tests of launchers share."""

import os
import unittest

from project import BUILD, SOURCE, finish, run, start

RANK = BUILD / "tests/bin/launched_rank"
SIMULATOR = {"SIMULATED_GPUS": "4", "LD_LIBRARY_PATH": str(BUILD / "simulated")}
ON_GPUS = ["devices=cuda", "transport=shm"]  # the simulator's NCCL joins no processes
SKIPPED = 77

needs_gloo = unittest.skipUnless((BUILD / "lib/dfft/gloo.so").exists(), "needs the Gloo module")
needs_simulator = unittest.skipUnless((BUILD / "simulated").exists(), "needs the GPU simulator")
os.environ["DFFT_TIMEOUT"] = "60"


def start_ranks(size, *words, **variables):
    """With nothing but RANK and WORLD_SIZE."""
    place = {"WORLD_SIZE": str(size), **variables}
    return [start(RANK, *words, env={"RANK": str(rank), **place}) for rank in range(size)]


def lines_of(*processes):
    """Without what PyTorch's own Gloo prints."""
    lines = [line for process in processes for line in finish(process).stdout.splitlines()]
    return sorted(line for line in lines if line and not line.startswith("[Gloo]"))


class LaunchCase(unittest.TestCase):
    def assert_met(self, lines, size, total=None, transport="shm", times=1):
        ranks = [
            f"rank={rank}/{size} sum={total or size} transport={transport}" for rank in range(size)
        ]
        self.assertEqual([line.partition(" gpu")[0] for line in lines], sorted(ranks * times))

    def assert_refused(self, lines, count, *causes):
        self.assertEqual(len(lines), count, lines)
        for line in lines:
            for cause in ["DFFT_ERROR_", "rendezvous=none", *causes]:
                self.assertIn(cause, line)

    def assert_gpus(self, lines, *gpus):
        self.assertEqual([line.split()[3] for line in lines], [f"gpu={gpu}" for gpu in gpus], lines)

    def on_two_hosts(self, script, **environment):
        """The lines that a Bash script prints under support/two_hosts.sh."""
        result = run(SOURCE / "tests/support/two_hosts.sh", "bash", "-ec", script, env=environment)
        if result.returncode == SKIPPED:
            self.skipTest(result.stdout)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return sorted(result.stdout.splitlines())
