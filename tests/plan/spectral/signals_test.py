"""Pairs of signals, the analytic signal, zooms, operands given at execution, and more streams."""

import itertools
import unittest

import numpy as np
from case import (
    DEVICES,
    DTYPES,
    INVERSE,
    MISMATCH,
    REALS,
    Case,
    contexts,
    noise,
    on_ranks,
    wide,
)
from package import dfft
from scipy import signal as ss

TYPES = DTYPES if DEVICES == "cpu" else [np.float32, np.complex128]
RANKS = [1, 2, 3, 5] if DEVICES == "cpu" else [1, 3]


class OnRanks(Case):
    def results(self, kind, signal, operand=lambda plan: {}, **arguments):
        """The whole result, for each number of ranks and way of sharing the signal."""
        for count, distribution in itertools.product(RANKS, ["auto", "slab"]):

            def work(context, _, distribution=distribution):
                plan = context.plan(
                    kind, signal.shape, signal.dtype, distribution=distribution, **arguments
                )
                return plan.spectrum, plan.forward(signal[plan.signal.box].copy(), **operand(plan))

            parts = on_ranks(contexts(count), work)
            whole = np.full(parts[0][0].shape, np.nan, parts[0][0].dtype)
            for side, values in parts:
                whole[side.box] = values
            with self.subTest(
                kind=kind, dtype=signal.dtype, ranks=count, distribution=distribution
            ):
                yield whole


class Pairs(OnRanks):
    def test_as_scipy(self):
        for dtype, batch in zip(TYPES, itertools.cycle([(3,), ()]), strict=False):
            pair = noise((*batch, 2, 3000), dtype)
            pair[..., 1, :] = 0.3 * np.roll(pair[..., 0, :], 3) + 0.2 * pair[..., 1, :]
            x, y = wide(pair[..., :1, :]), wide(pair[..., 1:, :])
            ours = {"window_length": 64, "hop": 24, "sample_rate": 50}
            theirs = {"fs": 50, "nperseg": 64, "noverlap": 40}
            cross = ss.csd(x, y, return_onesided=dtype in REALS, **theirs)[1]
            for result in self.results("welch", pair, pair="cross", **ours):
                self.assert_close(result, cross)
            powers = [ss.welch(z, return_onesided=dtype in REALS, **theirs)[1] for z in (x, y)]
            for result in self.results("welch", pair, pair="coherence", **ours):
                self.assert_close(result, abs(cross) ** 2 / powers[0] / powers[1], ulps=64)

    def test_a_weak_signal_keeps_its_precision_beside_a_strong_one(self):
        pair = noise((2, 200_000)) * np.float32([[1e15], [1e-25]])
        result = self.forward("welch", pair, pair="coherence")
        self.assert_within(result[0], ss.coherence(*wide(pair))[1], 1e-6)

    def test_interleaved_channels(self):
        pair = noise((4000, 2)).T
        self.assert_close(self.forward("welch", pair, pair="cross")[0], ss.csd(*wide(pair))[1])

    def test_bad_combinations_are_named(self):
        plan = self.context.plan_welch
        self.assert_refused("no extent of 2", plan, (3, 999), "float32", pair="cross")
        self.assert_refused("option output", plan, (2, 999), "float32", pair="cross", output="db")


class Analytic(OnRanks):
    def test_as_scipy(self):
        for dtype, (n, length) in zip(
            itertools.cycle(REALS), [(64, 64), (45, 45), (50, 72), (50, 31)]
        ):
            signal = noise((3, n), dtype)
            for result in self.results("analytic", signal, length=length):
                self.assert_close(result, ss.hilbert(wide(signal), length))
        self.assert_refused("only a real signal", self.context.plan_analytic, 8, "complex64")


class ChirpZ(OnRanks):
    def test_zoom_as_scipy(self):
        for dtype, (n, m) in zip(TYPES, [(300, 41), (17, 100), (64, 64), (1, 1)], strict=False):
            signal = noise((2, n), dtype)
            expected = ss.zoom_fft(wide(signal), [3, 5], m, fs=40)
            for result in self.results("czt", signal, count=m, first=3, step=2 / m, sample_rate=40):
                self.assert_close(result, expected, ulps=256)

    def test_a_spiral_as_its_definition(self):
        signal = noise(40, np.complex128)
        plan = self.plan(
            "czt", signal, count=30, first=0.1, step=-0.02, start_radius=0.98, radius_ratio=1.001
        )
        points = 0.98 * 1.001 ** np.arange(30) * np.exp(2j * np.pi * plan.frequencies())
        self.assert_close(plan.run(signal), np.polyval(signal[::-1], 1 / points), ulps=256)
        w, a = points[0] / points[1], points[0]
        self.assert_close(plan.run(signal), ss.czt(signal, 30, w, a), ulps=4096)

    def test_a_spiral_that_would_lose_the_result_is_refused(self):
        plan = self.context.plan_czt
        self.assert_refused("radius_ratio", plan, 1000, "float32", 1000, 0, 1e-3, radius_ratio=1.01)


class KernelsAtExecution(OnRanks):
    def test_as_scipy(self):
        modes = itertools.cycle(["full", "same", "valid"])
        cases = [((2, 3, 1500), (33,)), ((3, 20, 30), (4, 7)), ((2, 3, 9), (20,)), ((3, 50), (1,))]
        for dtype, (shape, taps), correlate in zip(TYPES, cases, itertools.cycle([False, True])):
            signal, mode = noise(shape, dtype), next(modes)
            channel = len(shape) - len(taps) - 1
            kernels = noise((1,) * channel + (3, *taps), dtype, 1)
            applied = np.flip(kernels, range(-len(taps), 0)).conj() if correlate else kernels
            full = ss.fftconvolve(wide(signal), wide(applied), axes=range(-len(taps), 0))
            cuts = [
                {
                    "full": slice(None),
                    "same": slice((k - 1) // 2, (k - 1) // 2 + n),
                    "valid": slice(min(n, k) - 1, max(n, k)),
                }[mode]
                for n, k in zip(shape[-len(taps) :], taps, strict=True)
            ]
            options = {
                "taps_shape": taps,
                "channel_axes": channel,
                "mode": mode,
                "correlate": correlate,
            }

            def operand(plan, kernels=kernels):
                return {"response": kernels[plan.response.box]}

            for result in self.results("convolve", signal, operand, **options):
                self.assert_close(result, full[(..., *cuts)])

    def test_each_execution_has_its_own(self):
        signal = noise((2, 64), np.float64)
        plan = self.plan("convolve", signal, taps_shape=5, mode="circular", correlate=True)
        for seed in range(2):
            taps = noise(5, np.float64, seed)
            expected = sum(tap * np.roll(signal, -k, -1) for k, tap in enumerate(taps))
            self.assert_close(plan.forward(signal, response=taps), expected)


class LengthsAtExecution(OnRanks):
    def test_as_at_planning(self):
        signal, lengths = noise((3, 2000)), [2000, 300, 1234]
        for kind, options in [
            ("stft", {"length": 64, "output": "db"}),
            ("welch", {"window_length": 64}),
        ]:
            expected = self.forward(kind, signal, signal_lengths=lengths, **options)
            planned = {"signal_lengths": [2000] * 3, **options}
            for result in self.results(
                kind, signal, lambda _: {"signal_lengths": lengths}, **planned
            ):
                self.assert_close(result, expected, ulps=1024)

    def test_the_inverse_and_the_default(self):
        signal = noise((2, 500))
        plan = self.plan("stft", signal, length=64, signal_lengths=[500, 100])
        back = plan.inverse(
            plan.forward(signal, signal_lengths=[200, 500]), signal_lengths=[200, 500]
        )
        self.assert_close(back, signal * (np.arange(500) < [[200], [500]]))
        self.assert_close(
            plan.run(plan.run(signal), direction=INVERSE),
            signal * (np.arange(500) < [[500], [100]]),
        )

    def test_bad_lengths_are_named(self):
        signal = noise((2, 500))
        plan = self.plan("welch", signal, window_length=64, signal_lengths=[500, 500])
        for words, lengths in [
            ("has 1 values", [5]),
            ("room for 500", [9, 501]),
            ("whole window", [9, 500]),
        ]:
            self.assert_refused(words, plan.forward, signal, signal_lengths=lengths)
        plain = self.plan("welch", signal, window_length=64)
        self.assert_refused("made without it", plain.forward, signal, signal_lengths=[500, 500])

    def test_ranks_that_share_signals_must_agree(self):
        def work(context, rank):
            plan = context.plan_welch(4000, "float32", window_length=64, signal_lengths=4000)
            with self.assertRaisesRegex(dfft.Error, "signal_lengths") as caught:
                plan.forward(noise(plan.signal.extent), signal_lengths=3000 + rank)
            return caught.exception.status

        self.assertEqual(on_ranks(contexts(2), work), [MISMATCH] * 2)


class Streams(Case):
    def pushed(self, stream, values, seed):
        """In pieces of random sizes, some of them empty; or whole, without a seed."""
        random = np.random.default_rng(seed)
        cuts = np.sort(random.integers(0, len(values) + 1, 0 if seed is None else 12))
        pieces = np.split(values, cuts)
        return np.concatenate(
            [stream.push(piece, last=i == len(cuts)) for i, piece in enumerate(pieces)]
        )

    def test_a_filter_gives_the_full_convolution_however_it_is_cut(self):
        long = 300_000 if DEVICES == "cpu" else 3000
        cases = [(long, 65, None), (700, 30, 32), (5, 40, 64), (1000, 1, 16)]
        for dtype, (samples, count, length) in zip(TYPES, cases, strict=False):
            signal, taps = noise((samples, 2), dtype), noise(count, dtype, 1)
            stream = self.context.filter_stream(dtype, taps, 2, length=length)
            whole = self.pushed(stream, signal, None)
            self.assert_close(whole, ss.fftconvolve(wide(signal), wide(taps)[:, None], axes=0))
            for seed in range(3):
                self.assert_same(self.pushed(stream, signal, seed), whole)

    def test_an_inverse_stft_gives_the_signal_however_it_is_cut(self):
        cases = [
            ({"length": 64, "hop": 16}, 160_000 if DEVICES == "cpu" else 1600),
            ({"length": 64, "window_length": 40, "hop": 10, "window": "hamming"}, 1000),
            ({"length": 32, "hop": 24, "window": "hamming"}, 960),
            ({"length": 32, "hop": 8, "center": 0, "window": "hamming"}, 32 + 800),
        ]
        for dtype, (options, samples) in zip(TYPES, cases, strict=False):
            signal = noise((samples, 2), dtype)
            frames = self.context.stream(dtype, 2, **options).push(signal, last=True)
            stream = self.context.stream(dtype, 2, inverse=True, **options)
            whole = self.pushed(stream, frames, None)
            self.assert_close(whole, signal, ulps=256)
            for seed in range(3):
                self.assert_same(self.pushed(stream, frames, seed), whole)
            self.assertEqual(stream.push(frames[:0], last=True).shape, (0, 2))

    def test_bad_combinations_are_named(self):
        self.assert_refused("has none", self.context.stream, "float32", inverse=True, output="db")
        self.assert_refused(
            "its 9 taps", self.context.filter_stream, "float32", np.ones(9), length=8
        )


if __name__ == "__main__":
    unittest.main()
