"""A few of the random plans of tools/fftw-clients."""

import random
import sys
import unittest
from pathlib import Path

from local_plans import check_local_plan
from project import mpirun, needs_mpi, output_of

SCRIPT = Path(__file__).with_name("random_plans.py")


class RandomPlans(unittest.TestCase):
    def test_in_one_process(self):
        same_calls = sum(check_local_plan(random.Random(seed)) for seed in range(1500))
        self.assertGreater(same_calls, 1000)

    @needs_mpi
    def test_on_three_ranks(self):
        printed = output_of(*mpirun(3), sys.executable, SCRIPT, "mpi", 0, 250)
        self.assertRegex(printed, r"^250 plans agree, of which FFTW could make 1\d\d ")
