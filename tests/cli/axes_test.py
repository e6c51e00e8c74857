"""dfft fft along any axes, back again, and within little memory, against NumPy."""

import re

import numpy as np
from case import MIB, CommandCase, dfft_run, noise
from project import DFFT, run, uninstrumented

LITTLE = ("--memory", "1M", "--threads", 1)


def listed(numbers):
    return ",".join(map(str, numbers))


class Axes(CommandCase):
    def check(self, array, axes, lengths=None, norm="backward", *, flags=(), launcher=()):
        """Forward; or with --inverse and --real in `flags`, as those say."""
        np.save(self.input, array)
        single = array.dtype in (np.float32, np.complex64)
        dtype = np.complex64 if single else np.complex128
        if "--real" in flags:
            reference, dtype = np.fft.irfftn, np.float32 if single else np.float64
        elif "--inverse" in flags:
            reference = np.fft.ifftn
        else:
            reference = np.fft.fftn if array.dtype.kind == "c" else np.fft.rfftn
        words = ["--axes", listed(axes), "--norm", norm, *flags]
        words += ["--length", listed(lengths)] if lengths else []
        expected = reference(array.astype(np.result_type(array, float)), lengths, axes, norm)
        self.assert_close(self.fft(*words, launcher=launcher), expected, dtype)

    def test_random_problems(self):
        random = np.random.default_rng(4)
        for _ in range(40):
            shape = random.integers(2, 9, random.integers(1, 5))
            axes = list(random.permutation(len(shape))[: random.integers(1, len(shape) + 1)])
            axes[0] -= len(shape)
            lengths = list(random.integers(1, 12, len(axes))) if random.random() < 0.5 else None
            array = noise(shape, random.choice(list("fdFD"))).copy(random.choice(["C", "F"]))
            norm = random.choice(["backward", "ortho", "forward"])
            flags = ["--inverse", "--real"][: random.integers(3)]
            with self.subTest(shape=shape, axes=axes, lengths=lengths, flags=flags):
                self.check(array, axes, lengths, norm, flags=flags)

    def test_all_axes(self):
        np.save(self.input, noise((4, 5, 6), float))
        self.assert_close(self.fft("--axes", "all"), np.fft.rfftn(np.load(self.input)), complex)

    def test_axes_that_the_array_lacks(self):
        np.save(self.input, noise((4, 5)))
        self.assert_refused("no axis 2", "(4, 5)", command=["fft", "--axes", 2])
        self.assert_refused("axis 1 twice", command=["fft", "--axes", "1,-1"])
        self.assert_refused("each of the 2 axes", command=["fft", "--axes", "0,1", "--length", 8])

    def test_tiles_across_a_leading_axis(self):
        for order in "CF":
            with self.subTest(order):
                self.check(noise((7, 500, 130)).copy(order), [1], flags=LITTLE)

    def test_an_array_larger_than_memory_takes_a_pass_for_each_axis(self):
        self.check(noise((40, 50, 130)), [0, 1, 2], [45, 50, 121], flags=LITTLE)
        spectrum = noise((300, 401), np.complex64)
        self.check(spectrum, [1, 0], flags=[*LITTLE, "--inverse", "--real"])

    def test_a_signal_larger_than_memory(self):
        for dtype, length, flags in (
            (np.float32, None, []),
            (np.float64, [3**11], []),
            (np.complex64, [101 * 1009], []),
            (np.float32, [100_003], []),  # a prime
            (np.complex128, [130_003], ["--inverse", "--real"]),
            (np.complex128, None, ["--inverse"]),
            (np.complex64, [250_000], ["--inverse", "--real"]),
            (np.complex128, [3**11], ["--inverse", "--real"]),
        ):
            with self.subTest(dtype=dtype, length=length, flags=flags):
                self.check(
                    noise((2, 120_000), dtype), [1], length, "ortho", flags=[*LITTLE, *flags]
                )

    def test_long_lines_along_a_leading_axis(self):
        for order in "CF":
            with self.subTest(order):
                self.check(noise((200_000, 3)).copy(order), [0], flags=LITTLE)
        self.check(noise((2, 9000, 7), complex), [1], [8000], flags=[*LITTLE, "--inverse"])
        self.check(noise((150, 140, 3)), [1, 0], flags=LITTLE, launcher=dfft_run(2))

    def test_ranks_share_one_transform(self):
        for shape, dtype, axes, lengths, flags in (
            ((6000,), np.float32, [0], None, []),
            ((1009,), np.complex128, [0], [1200], []),
            ((3001,), np.complex64, [0], None, ["--inverse", "--real"]),
            ((2, 9, 10), np.float64, [0, 1, 2], None, []),
            ((7, 1, 10), np.complex64, [2, 0], [12, 6], ["--inverse"]),
            ((4, 120_000), np.float32, [1], None, LITTLE),
            ((40, 50, 130), np.float32, [0, 1, 2], None, LITTLE),
        ):
            with self.subTest(shape=shape, flags=flags):
                self.check(noise(shape, dtype), axes, lengths, flags=flags, launcher=dfft_run(3))


@uninstrumented
class Memory(CommandCase):
    def test_one_long_signal_stays_within_the_limit(self):
        self.save_zeros((2**23,))  # 32 MiB, and as much again for its spectrum
        self.assertLess(self.peak_memory("fft", "--memory", "40M", "--threads", 2), 40 * MIB)

    def test_the_other_commands_stay_within_the_limit(self):
        self.save_zeros((2**23,))
        for command in (
            ["stft"],
            ["features", "--sample-rate", 16000],
            ["psd"],
            ["bins", "--frequencies=0.1", "--window=hann"],
        ):
            with self.subTest(command):
                self.assertLess(
                    self.peak_memory(*command, "--memory", "32M", "--threads", 2), 32 * MIB
                )

    def test_the_memory_that_a_refusal_asks_for_is_enough(self):
        np.save(self.folder / "blur.npy", np.ones((9, 9), np.float32))
        for shape, command in (
            ((2**20,), ["psd", "--window-length", 500_000]),
            ((2**19,), ["stft", "--length", 250_007, "--hop", 250_000]),
            ((2**22,), ["fft", "--window", "hann"]),
            ((40, 50_000), ["convolve", "--filter", self.folder / "blur.npy", "--axes", "all"]),
        ):
            with self.subTest(command[0]):
                self.save_zeros(shape)
                words = [*command, "--threads", 2, "--memory"]
                refusal = run(DFFT, *words, "32M", self.input, "-o", self.output).stderr
                enough = int(re.search(r"raise --memory to (\d+)M", refusal)[1])
                self.assertLess(self.peak_memory(*words, f"{enough}M"), enough * MIB)

    def test_each_rank_holds_a_part_of_the_array(self):
        self.save_zeros((128, 256, 256))  # 32 MiB, and as much again for its spectrum
        flags = ["--axes", "all", "--threads", 1]
        saved = self.peak_memory("fft", *flags) - self.peak_memory(
            "fft", *flags, launcher=dfft_run(2)
        )
        self.assertGreater(saved, 16 * MIB)
