"""Welch's method and chosen frequencies."""

import itertools
import unittest
import warnings

import numpy as np
import scipy.signal
from case import (
    DTYPES,
    REALS,
    RECORDINGS,
    UNSUPPORTED,
    Case,
    contexts,
    noise,
    recordings,
    wide,
)


def welch(signal, **arguments):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return scipy.signal.welch(wide(signal), **arguments)[1]


def sums_at(signal, frequencies, rate):
    turns = np.outer(np.arange(signal.shape[-1], dtype=np.longdouble), frequencies) / rate % 1
    return wide(signal) @ np.exp(-2j * np.pi * turns.astype(float))


class Welch(Case):
    def test_defaults(self):
        for dtype, shape in itertools.product(
            DTYPES, [(100,), (3, 2, 1000), (300, 700), (2, 90000)]
        ):
            with self.subTest(dtype=dtype, shape=shape):
                signal = noise(shape, dtype) + dtype(2)
                self.assert_close(self.forward("welch", signal), welch(signal))

    def test_choices(self):
        signal = noise((2, 5000), np.float64) + 1
        for length, scaling, detrend in itertools.product(
            [101, 128], ["density", "spectrum"], [False, True]
        ):
            frequencies, expected = scipy.signal.welch(
                signal, 48000, "blackman", 101, 70, length, detrend and "constant", scaling=scaling
            )
            options = {"sample_rate": 48000, "window": "blackman", "window_length": 101, "hop": 31}
            options |= {"length": length, "scaling": scaling, "detrend": ["none", "mean"][detrend]}
            plan = self.plan("welch", signal, **options)
            self.assert_close(plan.run(signal), expected)
            self.assert_close(plan.frequencies(), frequencies)
            for output, measure in [("db", 10 * np.log10(expected)), ("magnitude", expected**0.5)]:
                self.assert_close(self.forward("welch", signal, output=output, **options), measure)

    @unittest.skipUnless(RECORDINGS, "needs the recordings of alsa-utils")
    def test_recordings_of_different_lengths(self):
        clips = [audio for _, audio in recordings()]
        lengths = [clip.size for clip in clips]
        batch = np.stack(
            [np.pad(c, (0, max(lengths) - c.size), constant_values=np.nan) for c in clips]
        )
        result = self.forward(
            "welch", batch, signal_lengths=lengths, window_length=2048, sample_rate=48000
        )
        for clip, row in zip(clips, result, strict=True):
            self.assert_close(row, welch(clip, fs=48000, nperseg=2048))

    def test_a_long_sum_keeps_its_precision_and_its_bits_on_any_threads(self):
        signal = np.tile(noise(8), 1 << 17)
        [single] = contexts(threads=1)
        result = self.forward("welch", signal, window_length=16)
        self.assert_close(result, welch(signal[:16]), ulps=64)
        self.assert_same(
            single.plan("welch", signal.shape, np.float32, window_length=16).run(signal), result
        )

    def test_results_whose_squares_the_type_cannot_hold(self):
        signal = noise((2, 5000))
        root = np.sqrt(welch(signal, fs=4096))
        for dtype, exponent in [(np.float32, e) for e in (-100, -70, -30, 50, 62, 110)] + [
            (np.float64, e) for e in (-900, -280, 390, 900)
        ]:
            logarithm = np.log(root) + exponent * np.log(2)
            for output, expected in [
                ("magnitude", np.ldexp(root, exponent)),
                ("log", logarithm),
                ("db", 20 / np.log(10) * logarithm),
            ]:
                with self.subTest(dtype=dtype, exponent=exponent, output=output):
                    scaled = np.ldexp(signal.astype(dtype), exponent)
                    result = self.forward("welch", scaled, sample_rate=4096, output=output)
                    self.assert_close(result, expected)

    def test_silence_and_then_a_loud_part(self):
        signal = np.concatenate([np.zeros(20000), noise(20000) * 1e-25, noise(20000) * 1e25])
        for end in [20000, 40000, 60000]:
            part = signal[:end].astype(np.float32)
            self.assert_close(self.forward("welch", part, output="magnitude"), welch(part) ** 0.5)

    def test_refusals(self):
        signal = noise(100)
        self.assert_refused(
            "100 samples, but window_length is 128", self.plan, "welch", signal, window_length=128
        )
        self.assert_refused("averages power", self.plan, "welch", signal, output="phase")
        self.assert_refused("welch does not use it", self.plan, "welch", signal, center=1)


class Bins(Case):
    def test_on_and_between_bins(self):
        below_nyquist = [0, 50, 375, -1234.5, 24000, 23999.99]
        for dtype, shape in itertools.product(DTYPES, [(1,), (70, 128), (2, 3, 300), (2, 30001)]):
            with self.subTest(dtype=dtype, shape=shape):
                signal = noise(shape, dtype)
                frequencies = [*below_nyquist, 40000.25 if np.iscomplexobj(signal) else -24000]
                result = self.forward("bins", signal, frequencies=frequencies, sample_rate=48000)
                slack = 1 if result.dtype == np.complex64 else shape[-1]  # f / rate is rounded
                self.assert_close(result, sums_at(signal, frequencies, 48000), ulps=16 + slack)

    def test_stages(self):
        for dtype in REALS:
            signal = noise((3, 9000), dtype) + dtype(1)
            window = scipy.signal.get_window("hann", 9000)
            for detrend in [0, 1]:
                weighted = (signal - detrend * wide(signal).mean(-1, keepdims=True)) * window
                options = {
                    "window": "hann",
                    "scaling": "spectrum",
                    "detrend": ["none", "mean"][detrend],
                }
                result = self.forward(
                    "bins", signal, frequencies=[0, 0.125], output="magnitude", **options
                )
                expected = np.abs(sums_at(weighted, [0, 0.125], 1)) / window.sum()
                self.assert_within(result, expected, 4 * np.finfo(dtype).eps)

    def test_a_tone_between_bins_after_a_million_samples(self):
        tone = np.exp(2j * np.pi * 50 / 48000 * np.arange(10**6)).astype(np.complex64)
        result = self.forward("bins", tone, frequencies=[50], sample_rate=48000, norm="forward")
        self.assert_close(result, [1], ulps=4)

    def test_parts_add_up(self):
        signal, options = (
            noise((2, 10000), np.float64),
            {"frequencies": [0.1, 0.3], "window": "hann"},
        )
        total = 0
        for first, count in [(0, 1), (1, 6000), (6001, 3999)]:
            part = {"signal_lower": [0, first], "signal_extent": [2, count]}
            plan = self.plan("bins", signal, **part, **options)
            total = total + plan.run(signal[plan.signal.box].copy())
        self.assert_close(total, self.forward("bins", signal, **options))
        self.assert_refused(
            "needs all",
            self.plan,
            "bins",
            signal,
            output="db",
            status=UNSUPPORTED,
            **part,
            **options,
        )

    def test_no_frequencies_and_bad_ones(self):
        self.assertEqual(self.forward("bins", noise((2, 9)), frequencies=[]).shape, (2, 0))
        self.assert_refused(
            r"frequencies\[1\] is", self.plan, "bins", noise(9), frequencies=[1, np.nan]
        )

    def test_frequencies_beyond_the_sample_rate_are_refused(self):
        for dtype, frequency, options, highest in [
            (np.float64, 50, {}, "0.5"),
            (np.float32, -24001, {"sample_rate": 48000}, "24000"),
            (np.complex64, 48001, {"sample_rate": 48000}, "48000"),
        ]:
            words = rf"frequencies\[1\] is {frequency}, .* reaches {highest}; set sample_rate"
            signal = noise(9, dtype)
            self.assert_refused(
                words, self.plan, "bins", signal, frequencies=[0, frequency], **options
            )
