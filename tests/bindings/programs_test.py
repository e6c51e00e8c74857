"""Programs in other languages, on real MPI ranks."""

import unittest

from project import BUILD, LIBRARY, mpirun, needs_mpi, output_of

BIN = BUILD / "tests/bin"


@needs_mpi
class Dlopen(unittest.TestCase):
    def test_a_host_opens_closes_and_reopens_the_library(self):
        self.assertNotRegex(output_of("ldd", BIN / "dlopen_host"), "dfft|mpi|stdc")
        lines = output_of(*mpirun(2), BIN / "dlopen_host", LIBRARY).splitlines()
        self.assertEqual(lines, ["transport mpi, sum 3, bin -2+2i"] * 4)


@needs_mpi
class Fortran(unittest.TestCase):
    def test_every_procedure(self):
        self.assertEqual(output_of(*mpirun(2), BIN / "test_fortran").split(), ["passed"] * 2)

    def test_the_poisson_example_converges_at_second_order(self):
        for ranks in (1, 3):
            with self.subTest(ranks=ranks):
                text = output_of(*mpirun(ranks), BIN / "example_poisson")
                coarse, middle, fine = (float(line.split()[-1]) for line in text.splitlines())
                self.assertAlmostEqual(coarse / middle, 4, delta=0.3)
                self.assertAlmostEqual(middle / fine, 4, delta=0.1)
                self.assertLess(fine, 0.01)
