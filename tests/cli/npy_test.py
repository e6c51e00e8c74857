"""dfft fft on .npy files, against NumPy."""

import struct

import numpy as np
from case import MIB, CommandCase, noise
from project import DFFT, run, uninstrumented


def npy_bytes(dictionary, data=b""):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(dictionary)) + dictionary.encode() + data


def header_for(shape, descr="<f4"):
    return npy_bytes(f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n")


class Forms(CommandCase):
    def test_every_type_in_both_byte_orders_and_both_layouts(self):
        for code in ("?", "b", "B", "h", "H", "i", "I", "q", "Q", "e", "f", "d", "F", "D"):
            for order, layout in (("<", "C"), (">", "C"), ("<", "F"), (">", "F")):
                with self.subTest(dtype=order + code, layout=layout):
                    self.check_array(noise((5, 24), order + code).copy(layout))

    def test_every_float16_is_read_exactly(self):
        halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 1)
        np.save(self.input, halves)
        np.testing.assert_array_equal(self.fft().real, halves.astype(np.float32))

    def test_versions(self):
        signal = noise((3, 16))
        for version in ((1, 0), (2, 0), (3, 0)):
            with self.subTest(version=version):
                with self.input.open("wb") as file:
                    np.lib.format.write_array(file, signal, version)
                self.assert_spectrum(self.fft(), signal)

    def test_headers_of_other_writers(self):
        signal = noise((2, 8), "<f8")
        for dictionary in (
            '{"shape":(2,8),"fortran_order":False,"descr":"<f8"}',
            "{'descr': '<f8', 'fortran_order': False, 'shape': (2L, 8L, ), }   \n",
        ):
            with self.subTest(dictionary):
                self.input.write_bytes(npy_bytes(dictionary, signal.tobytes()))
                self.assert_spectrum(self.fft(), signal)

    def test_shapes(self):
        for shape in ((97,), (1,), (4, 1), (1, 30), (2, 3, 4, 10), (0, 2, 16), (1,) * 31 + (6,)):
            for dtype in (np.float32, np.complex128):
                with self.subTest(shape=shape, dtype=dtype):
                    self.check_array(noise(shape, dtype))

    def test_many_blocks_with_a_short_last_one(self):
        for dtype in (np.float32, np.int16):
            with self.subTest(dtype=dtype):
                self.check_array(noise((1001, 1000), dtype), "--threads", 1)

    def test_fortran_order_gives_the_bits_of_c_order(self):
        for shape in ((2, 100_000), (5000, 300), (2300, 64), (7, 11, 13, 20), (300, 40, 50)):
            with self.subTest(shape=shape):
                signal = noise(shape)
                np.save(self.input, signal)
                expected = self.fft()
                np.save(self.input, np.asfortranarray(signal))
                np.testing.assert_array_equal(self.fft(), expected)

    def test_length_and_norm(self):
        for n in (20, 45, 64):
            for norm in ("backward", "ortho", "forward"):
                with self.subTest(n=n, norm=norm):
                    self.check_array(noise((3, 45)), "--length", n, "--norm", norm, n=n, norm=norm)

    def test_empty_rows_are_padded_to_a_length(self):
        np.save(self.input, np.empty((2, 0)))
        np.testing.assert_array_equal(self.fft("--length", 4), np.zeros((2, 3)))


class BadFiles(CommandCase):
    def test_a_file_cut_anywhere(self):
        np.save(self.input, noise((2, 4)))
        whole = self.input.read_bytes()
        for size in (1, 5, 6, 7, 9, 10, 60, 127, 128, len(whole) - 1):
            with self.subTest(size=size):
                self.input.write_bytes(whole[:size])
                self.assert_refused("in.npy is truncated")

    def test_bad_headers(self):
        for contents, cause in (
            (b"", "is empty"),
            (bytes(range(200)), "neither a .npy file, a table nor a sound file"),
            (b"\x1f\x8b\x08", "zcat"),
            (b"\x93NUMPY\4\0" + bytes(100), "version 4.0"),
            (b"\x93NUMPY\2\0\xff\xff\xff\xff", "header of 4294967295 bytes"),
            (header_for((1,) * 33), "more than 32 axes"),
            (header_for((2**40, 2**40)), "overflows"),
            (header_for((0, 2**62, 4)), "overflows"),
            (header_for((2**20, 2**30)), "truncated"),
            (header_for((2**64,)), "an extent"),
            (header_for((-1, 4)), "an extent"),
            (header_for((4,), "<f16"), "type '<f16'"),
            (header_for((4,), "\x1b[2J"), "type '?[2J'"),
            (npy_bytes("{'descr': '<f4', 'shape': (4,)}"), "needs descr, fortran_order and shape"),
            (npy_bytes("{'descr': '<f4', 'fortran_order': 1}"), "neither True nor False"),
            (npy_bytes("{'descr': '<f4"), "a name in quotes"),
            (npy_bytes("{'units': 'V'}"), "unknown key 'units'"),
        ):
            with self.subTest(cause):
                self.input.write_bytes(contents)
                self.assert_refused("in.npy", cause)

    def test_arrays_that_have_no_spectrum(self):
        for array, cause in (
            (np.float32(1), "a single number"),
            (np.empty((3, 0)), "no samples"),
            (np.array(["a", "b"]), "type '<U1'"),
            (np.array([None, 1]), "type '|O'"),
            (np.zeros(4, [("t", "f4"), ("x", "f4")]), "structured"),
        ):
            with self.subTest(cause):
                np.save(self.input, array)
                self.assert_refused(cause)

    def test_inputs_that_are_not_npy_files(self):
        self.assert_refused("cannot read", "in.npy", "No such file")
        self.input.symlink_to("/dev/null")
        self.assert_refused("is not a regular file")
        self.input = self.folder / "in.npz"
        np.savez(self.input, noise(4))
        self.assert_refused("unzip it")

    def test_a_damaged_header_is_read_as_numpy_does_or_refused(self):
        np.save(self.input, noise((4, 6)))
        whole = self.input.read_bytes()
        random = np.random.default_rng(2)
        for _ in range(100):
            damaged = bytearray(whole)
            damaged[random.integers(6, 72)] = random.choice(list(b"\0\xff 0129'(),:{}<>"))
            self.input.write_bytes(damaged)
            result = run(DFFT, "fft", self.input, "-o", self.output)
            with self.subTest(header=bytes(damaged[:72])):
                self.assertIn(result.returncode, (0, 1))
                if result.returncode == 0:
                    self.assert_spectrum(np.load(self.output), np.load(self.input))
                else:
                    self.assertIn("in.npy", result.stderr)


@uninstrumented
class Memory(CommandCase):
    def test_a_file_of_several_rounds_takes_little_memory(self):
        self.save_zeros((5000, 8192))  # 156 MiB
        signal = np.load(self.input, mmap_mode="r+")
        signal[:, 0] = np.arange(5000)
        signal.flush()
        self.assertLess(self.peak_memory("fft", "--threads", 2), 96 * MIB)
        np.testing.assert_allclose(np.load(self.output, mmap_mode="r")[:, 0], signal[:, 0])

    def test_a_row_too_large_for_memory(self):
        self.save_zeros((1, 2**27))
        limited = ["prlimit", f"--as={2**28}"]
        result = run(*limited, DFFT, "fft", self.input, "-o", self.output, "--threads", 1)
        self.assertEqual(result.returncode, 1)
        self.assertIn("memory", result.stderr)
        self.assertEqual(list(self.folder.iterdir()), [self.input])
