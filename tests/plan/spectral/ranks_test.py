"""Every kind of spectral plan gives on several ranks what it gives on one."""

import itertools

import numpy as np
from case import ARGUMENT, FORWARD, INVERSE, MISMATCH, PEER, Case, contexts, dfft, noise, on_ranks

FRAMING = {"length": 64, "window_length": 50, "hop": 12}


def shared_run(plan, data, direction):
    sides = (plan.signal, plan.spectrum)
    source, target = sides if direction == FORWARD else sides[::-1]
    return target.box, plan.run(data[source.box].copy(), direction=direction)


class Ranks(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.groups = [contexts(count) for count in [2, 3, 5]]

    def check(self, kind, signal, inverse=False, exact=False, own=None, **options):
        """own(rank, size) gives the options that differ by rank. Returns the last group's plans."""
        alone = self.plan(kind, signal, **options)
        cases = [(FORWARD, signal, alone.run(signal))]
        if inverse:
            cases += [(INVERSE, cases[0][2], alone.run(cases[0][2], direction=INVERSE))]
        for ranks in self.groups:

            def work(context, rank, ranks=ranks):
                mine = own(rank, len(ranks)) if own else {}
                plan = context.plan(kind, signal.shape, signal.dtype, **options, **mine)
                return plan, [shared_run(plan, data, direction) for direction, data, _ in cases]

            with self.subTest(kind=kind, shape=signal.shape, ranks=len(ranks), **options):
                plans, parts = zip(*on_ranks(ranks, work), strict=True)
                for i, (_, _, expected) in enumerate(cases):
                    for order in [parts, parts[::-1]]:  # where boxes overlap, both must be right
                        whole = np.full_like(expected, np.nan)
                        for box, part in (results[i] for results in order):
                            whole[box] = part
                        (self.assert_same if exact else self.assert_close)(whole, expected)
        return plans

    def test_a_batch_is_split_without_exchange(self):
        signal = noise((4, 900))
        for kind, options in [
            ("fft", {"window": "hann", "output": "db"}),
            ("stft", {"preset": "whisper", "signal_lengths": [900, 300, 0, 555]}),
            ("welch", {}),
            ("bins", {"frequencies": [0.1, 0.2]}),
            ("convolve", {"taps": noise(9), "mode": "circular"}),
            ("dct", {}),
        ]:
            plans = self.check(kind, signal, **options)
            self.assertEqual([plan.query("exchanges") for plan in plans], [0] * 5)
            self.assertEqual([plan.spectrum.extent[0] for plan in plans], [1, 1, 1, 1, 0])

    def test_frames_of_one_signal(self):
        presets = ["librosa", "scipy", "torchaudio", "tensorflow"]
        for preset, samples in itertools.product(presets, [3, 70, 333, 20000]):
            self.check("stft", noise(samples), inverse=True, exact=True, preset=preset, **FRAMING)
        plans = self.check(
            "stft", noise((2, 5000), np.complex128), inverse=True, distribution="slab", **FRAMING
        )
        self.assertEqual([plan.signal.extent for plan in plans], [(2, 1000)] * 5)
        self.check(
            "stft",
            noise((2, 900)),
            exact=True,
            distribution="slab",
            padding="reflect",
            signal_lengths=[550, 725],
            **FRAMING,
        )

    def test_the_clamp_takes_the_peak_of_all_ranks(self):
        for samples in [400, 200000]:
            fading = noise(samples) * np.logspace(0, -7, samples, dtype=np.float32)
            self.check("stft", fading, exact=True, preset="whisper")

    def test_the_callers_shares(self):
        def uneven(rank, size):
            begin, end = (3000 * r * r // size**2 for r in (rank, rank + 1))
            return {"signal_lower": [begin], "signal_extent": [end - begin]}

        def frames(rank, size):
            begin, end = (251 * r // size for r in (rank, rank + 1))
            return {"spectrum_lower": [0, begin], "spectrum_extent": [33, end - begin]}

        signal = noise(3000)
        self.check("stft", signal, inverse=True, exact=True, own=uneven, **FRAMING)
        self.check("welch", signal, own=uneven)
        self.check("bins", signal, own=uneven, frequencies=[0.3])
        self.check("convolve", signal, own=uneven, taps=noise(300))
        self.check("dst", signal, inverse=True, own=uneven)
        plans = self.check("stft", signal, exact=True, own=frames, **FRAMING)
        self.assertEqual(plans[0].query("exchanges"), 0)

    def test_welch(self):
        for shape in [(256,), (1000,), (2, 100000)]:
            plans = self.check("welch", noise(shape), distribution="slab")
            self.assertEqual([plan.spectrum.extent[-1] for plan in plans], [129] * 5)

    def test_chosen_frequencies(self):
        options = {"frequencies": [0.01, 0.2, 0.33], "window": "hamming", "output": "power"}
        for samples in [2, 20000]:
            self.check("bins", noise(samples), **options)
            plans = self.check("bins", noise((2, samples)), split_frequencies=1, **options)
            self.assertEqual([plan.spectrum.extent for plan in plans], [(2, 1)] * 3 + [(2, 0)] * 2)

    def test_convolution(self):
        for mode, correlate in itertools.product(["full", "same", "valid", "circular"], [0, 1]):
            options = {"mode": mode, "correlate": correlate}
            for samples, taps in [(3, 2), (40, 25), (9000, 101)]:
                self.check("convolve", noise(samples), taps=noise(taps), **options)
            for distribution in ["slab", "pencil"]:
                self.check(
                    "convolve",
                    noise((61, 20)),
                    taps=noise((4, 5)),
                    axes=[0, 1],
                    distribution=distribution,
                    **options,
                )

    def test_cosine_and_sine_transforms(self):
        for kind, type in itertools.product(["dct", "dst"], [1, 2, 3, 4]):
            self.check(kind, noise((9, 4, 7), np.float64), inverse=True, axes=[0, 1, 2], type=type)
        self.check("dct", noise(50), inverse=True)
        self.check(
            "dct", noise((2, 2, 3), np.complex64), inverse=True, axes=[0, 2], distribution="slab"
        )
        self.check(
            "dct",
            noise((9, 8, 7)),
            inverse=True,
            axes=[0, 1, 2],
            distribution="pencil",
            length=[12, 5, 7],
        )

    def test_stages_around_a_transform_that_ranks_share(self):
        self.check(
            "fft", noise((12, 10)), axes=[0, 1], window="hann", output="magnitude", length=[8, 16]
        )
        self.check("fft", noise(4096, np.complex128), window="hamming", scaling="spectrum")

    def failures(self, work):
        def attempt(context, rank):
            with self.assertRaises(dfft.Error) as caught:
                work(context, rank)
            return caught.exception

        return on_ranks(self.groups[0], attempt)

    def test_disagreement_fails_on_every_rank(self):
        signal = noise(3000)
        for words, work in [
            ("hop", lambda c, rank: c.plan("stft", [3000], "f", hop=100 + rank)),
            ("filter", lambda c, rank: c.plan("convolve", [3000], "f", taps=noise(5, seed=rank))),
            (
                "dfft_plan_fft",
                lambda c, rank: c.plan("fft", [4, 8], "f", output=["complex", "db"][rank]),
            ),
            (
                "direction",
                lambda c, rank: c.plan("dct", [50], "f").run(signal[:25], direction=2 * rank - 1),
            ),
        ]:
            for error in self.failures(work):
                self.assertEqual(error.status, MISMATCH)
                self.assertRegex(
                    str(error), words + ("|output" if words == "dfft_plan_fft" else "")
                )
        errors = self.failures(
            lambda c, rank: c.plan("welch", [3000], "f", window_length=64 + 3000 * rank)
        )
        self.assertLessEqual({error.status for error in errors}, {ARGUMENT, MISMATCH, PEER})
        self.check("welch", signal)
