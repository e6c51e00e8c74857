"""Convolution, correlation, and cosine and sine transforms."""

import itertools

import numpy as np
import scipy.fft
import scipy.signal
from case import DTYPES, INVERSE, Case, every_isa, noise, wide

MODES = ["full", "same", "valid", "circular"]


def filtered(signal, taps, axes, mode, correlate):
    signal, taps = wide(signal), wide(taps)
    if mode == "circular":
        sign, taps = (-1, taps.conj()) if correlate else (1, taps)
        return sum(
            taps[k] * np.roll(signal, sign * np.array(k), axes) for k in np.ndindex(taps.shape)
        )
    last = range(-len(axes), 0)
    moved = np.moveaxis(signal, axes, last)
    units = moved.reshape(-1, *moved.shape[-len(axes) :])
    operation = scipy.signal.correlate if correlate else scipy.signal.convolve
    results = np.array([operation(unit, taps, mode) for unit in units])
    return np.moveaxis(results.reshape(moved.shape[: -len(axes)] + results.shape[1:]), last, axes)


class Convolution(Case):
    def check(self, signal, taps, axes, modes=MODES):
        for mode, correlate in itertools.product(modes, [0, 1]):
            with self.subTest(
                shape=signal.shape,
                taps=taps.shape,
                dtype=taps.dtype,
                mode=mode,
                correlate=correlate,
            ):
                result = self.forward(
                    "convolve", signal, taps=taps, axes=axes, mode=mode, correlate=correlate
                )
                self.assert_close(result, filtered(signal, taps, axes, mode, correlate))

    def test_along_one_axis(self):
        sizes = [(1, 1), (5, 1), (7, 4), (4, 9), (100, 31), (1500, 200), (20000, 8)]
        for (samples, taps), dtype in itertools.product(sizes, DTYPES):
            self.check(noise((3, samples), dtype), noise(taps, dtype, 1), [-1])
        self.check(noise((2, 3000, 5))[::-1], noise(33), [1])
        self.check(noise(300000), noise(4097), [0], MODES[:3])

    def test_along_several_axes(self):
        for dtype in DTYPES:
            self.check(noise((20, 31), dtype), noise((4, 5), dtype, 1), [0, 1])
            self.check(noise((9, 70, 11), dtype), noise((3, 2), dtype, 1), [2, 0])
            self.check(noise((2, 6, 3, 7, 8), dtype), noise((2, 1, 3), dtype, 1), [1, 3, 4])
            self.check(noise((3, 4), dtype), noise((5, 7), dtype, 1), [0, 1])

    def test_a_part_of_the_results(self):
        signal, taps = noise((2, 5000)), noise(64, seed=1)
        for mode, (first, count) in itertools.product(MODES, [(0, 10), (2000, 1500), (4900, 37)]):
            box = {"spectrum_lower": [1, first], "spectrum_extent": [1, count]}
            plan = self.plan("convolve", signal, taps=taps, mode=mode, **box)
            expected = filtered(signal, taps, [1], mode, False)[plan.spectrum.box]
            self.assert_close(plan.run(signal[plan.signal.box].copy()), expected)

    def test_the_cache_tells_filters_apart(self):
        signal = noise(50)
        for tap in [2, 3, 2]:
            self.assert_close(self.forward("convolve", signal, taps=np.array([tap])), tap * signal)

    def test_refusals(self):
        signal = noise(50)
        self.assert_refused(r"filter_shape\[0\] is 0", self.plan, "convolve", signal, taps=noise(0))
        self.assert_refused(
            "convolve does not use it", self.plan, "convolve", signal, taps=noise(3), window="hann"
        )


class Trigonometric(Case):
    def check(self, kind, signal, axes, type, norm, lengths=None):
        with self.subTest(kind=kind, shape=signal.shape, dtype=signal.dtype, type=type, norm=norm):
            forward, inverse = getattr(scipy.fft, kind + "n"), getattr(scipy.fft, f"i{kind}n")
            options = {"length": lengths} if lengths else {}
            plan = self.plan(kind, signal, axes=axes, type=type, norm=norm, **options)
            spectrum = plan.run(signal)
            self.assert_close(spectrum, forward(wide(signal), type, lengths, axes, norm))
            back = inverse(wide(spectrum), type, None, axes, norm)
            expected = np.zeros(signal.shape, back.dtype)
            common = tuple(slice(min(pair)) for pair in zip(signal.shape, back.shape, strict=True))
            expected[common] = back[common]
            self.assert_close(plan.run(spectrum, direction=INVERSE), expected)

    def test_every_type_and_norm(self):
        norms = ["backward", "ortho", "forward"]
        for kind, type, norm in itertools.product(["dct", "dst"], [1, 2, 3, 4], norms):
            for length in [1, 2, 3, 4, 5, 8, 30, 67, 1000][(kind, type) == ("dct", 1) :]:
                self.check(kind, noise((5, length), DTYPES[length % 2]), [-1], type, norm)

    def test_any_axes_and_lengths(self):
        for kind, type, dtype in itertools.product(["dct", "dst"], [1, 2, 3, 4], DTYPES):
            self.check(kind, noise((6, 37, 9), dtype), [2, 0], type, "ortho")
            self.check(kind, noise((6, 7, 9), dtype), [0, 1, 2], type, "backward", [9, 4, 9])
        self.check("dct", noise((300, 500)), [0, 1], 2, "ortho")

    def test_rows_and_columns_that_fill_vectors_and_leave_a_rest(self):
        cases = itertools.product(every_isa(), ["dct", "dst"], [1, 2, 3, 4], DTYPES[:2])
        for context, kind, type, dtype in cases:
            signal = noise((70, 37), dtype)
            plan = context.plan(kind, signal.shape, dtype, axes=[0, 1], type=type)
            self.assert_close(plan.run(signal), getattr(scipy.fft, kind + "n")(wide(signal), type))

    def test_in_place_with_a_type_for_each_axis(self):
        signal = noise((33, 40), np.float64)
        expected = scipy.fft.dst(scipy.fft.dst(signal, 1, axis=0), 4, axis=1)
        self.plan("dst", signal, axes=[0, 1], type=[1, 4], in_place=1).run(signal, signal)
        self.assert_close(signal, expected)

    def test_refusals(self):
        self.assert_refused("dct1 takes from 2", self.plan, "dct", noise((3, 1)), type=1)
        self.assert_refused("type has 2 values", self.plan, "dct", noise(8), type=[2, 2])
        self.assert_refused("from 1 to 4", self.plan, "dst", noise(8), type=5)
