"""dfft under mpirun: one file in, one file out, and one report of a failure."""

import unittest

import numpy as np
from case import RECORDINGS, CommandCase, dfft_run, noise
from project import DFFT, finish, mpirun, needs_mpi, output_of, run
from sounds import read_16_bit_mono, wav_bytes


@needs_mpi
class Ranks(CommandCase):
    def test_1001_rows_of_8192_give_the_same_bits_on_1_2_and_4_ranks(self):
        self.check_array(noise((1001, 8192)), launcher=mpirun(2))
        on_two = np.load(self.output)
        for launcher in ((), mpirun(4)):
            self.output.unlink()
            self.assertTrue(np.array_equal(self.fft(launcher=launcher), on_two))

    def test_fewer_rows_than_ranks(self):
        for shape in ((2, 100), (100,), (0, 16)):
            with self.subTest(shape=shape):
                self.check_array(noise(shape, np.complex128), launcher=mpirun(3))

    def test_fortran_order(self):
        self.check_array(np.asfortranarray(noise((5, 7, 64), np.int16)), launcher=mpirun(3))

    def test_csv_is_gathered(self):
        signal = noise((5, 64), np.float64)
        np.save(self.input, signal)
        command = [DFFT, "fft", self.input, "-o", "-"]
        self.assertEqual(output_of(*mpirun(3), *command), output_of(*command))

    def test_channels(self):
        samples = noise((3, 1000), np.int16) / np.float32(2**15)
        self.input.write_bytes(wav_bytes(samples))
        self.assert_spectrum(self.fft(launcher=mpirun(2)), samples)

    def test_many_files_are_dealt_out(self):
        signals = [noise((2, length)) for length in (8, 9, 10)]
        for number, signal in enumerate(signals):
            np.save(self.folder / f"{number}.npy", signal)
        output_of(
            *mpirun(2), DFFT, "fft", self.folder, "-o", self.folder / "out", "--transport", "mpi"
        )
        for number, signal in enumerate(signals):
            self.assert_spectrum(np.load(self.folder / f"out/{number}.npy"), signal)

    def test_demo_collects_the_peaks_of_all_ranks(self):
        np.save(self.input, np.cos(2 * np.pi * np.outer([3, 5, 7], np.arange(32)) / 32))
        lines = output_of(*mpirun(2), DFFT, "demo", self.input).splitlines()
        self.assertIn("ranks: 2", lines[0])
        self.assertEqual([line.split("bin ")[1] for line in lines[1:4]], ["3)", "5)", "7)"])

    def test_a_failure_of_all_ranks_is_reported_once(self):
        np.save(self.input, noise((8, 64)))
        missing = self.folder / "missing/out.npy"
        self.assert_fails([*mpirun(3), DFFT, "fft", self.input, "-o", missing], "no folder")
        self.input.write_bytes(self.input.read_bytes()[:-1])
        self.assert_refused("is truncated", launcher=mpirun(3))

    def assert_fails_with_rank_1_elsewhere(self, arguments, *causes):
        """As on two hosts that do not share their folders."""
        command = [DFFT, "fft", *arguments]
        first = [*mpirun(1), "--wdir", self.folder, *command]
        self.assert_fails([*first, ":", "-n", 1, "--wdir", self.folder / "far", *command], *causes)

    def test_ranks_that_see_different_files(self):
        np.save(self.input, noise((8, 64)))
        (self.folder / "far").mkdir()
        self.assert_fails_with_rank_1_elsewhere(
            ["in.npy", "-o", self.output], "rank 1: cannot read"
        )
        self.assert_fails_with_rank_1_elsewhere([self.input, "-o", "out.npy"], "rank 1", "shared")
        np.save(self.folder / "far/in.npy", noise((9, 64)))
        self.assert_fails_with_rank_1_elsewhere(["in.npy", "-o", self.output], "(8, 64)", "(9, 64)")
        np.save(self.folder / "far/in.npy", 2 * noise((8, 64)))
        self.assert_fails_with_rank_1_elsewhere(["in.npy", "-o", "-"], "checksum")

    def test_one_rank_fails_in_the_middle_of_its_work(self):
        process = self.start_long_run(mpirun(2))
        with self.input.open("r+b") as file:
            file.truncate(self.input.stat().st_size // 2)
        result = finish(process)
        self.assertEqual(result.returncode, 1)
        self.assertEqual(result.stderr.count("dfft: "), 1, result.stderr)
        self.assertIn(f"rank 1: {self.input} became shorter", result.stderr)
        self.assert_earlier_output_alone()

    def test_an_interrupted_launcher(self):
        process = self.start_long_run(mpirun(2))
        process.terminate()
        self.assertNotEqual(finish(process).returncode, 0)
        self.assert_earlier_output_alone()


class WithoutMpi(CommandCase):
    def test_under_dfft_run(self):
        launcher = dfft_run(3)
        self.check_array(noise((10, 64)), launcher=launcher)
        self.input.write_bytes(self.input.read_bytes()[:-1])
        result = run(*launcher, DFFT, "fft", self.input, "-o", self.output)
        self.assertEqual((result.returncode, result.stderr.count("is truncated")), (1, 1))

    def test_ranks_whose_commands_differ(self):
        np.save(self.input, noise((8, 64)))
        for words in ("-o $0/out$DFFT_RUN_RANK.npy", "-o $0/out.npy --length 6$DFFT_RUN_RANK"):
            script = f'"$1" fft "$2" {words}'
            result = run(*dfft_run(2), "sh", "-c", script, self.folder, DFFT, self.input)
            self.assertEqual((result.returncode, list(self.folder.iterdir())), (1, [self.input]))
            self.assertIn("--rendezvous none", result.stderr)


@needs_mpi
@unittest.skipUnless(RECORDINGS, "needs the recordings of alsa-utils")
class Recordings(CommandCase):
    def test_on_two_ranks(self):
        for self.input in RECORDINGS:
            with self.subTest(self.input.name):
                self.assert_spectrum(self.fft(launcher=mpirun(2)), read_16_bit_mono(self.input))
