"""Adjoints, one-sided spectra, windows at execution, and signals in half precision."""

import os

import numpy as np
import scipy.fft
import scipy.signal
from case import DTYPES, UNSUPPORTED, Case, contexts, noise, on_ranks, wide

CASES = int(os.environ.get("DFFT_TEST_CASES", "40"))
KINDS = ["fft"] * 6 + [family + digit for family in ("dct", "dst") for digit in "1234"]
NORMS = ["backward", "ortho", "forward"]


def dot(a, b):
    return np.vdot(wide(a), wide(b)).real


def doubled(spectrum, length, axis=-1):
    bins = np.arange(spectrum.shape[axis])
    weights = np.where((bins == 0) | (2 * bins == length), 1, 2)
    return np.moveaxis(np.moveaxis(spectrum, axis, -1) * weights, -1, axis)


def frames_of(x, length, hop, padding):
    padded = np.pad(wide(x), [(0, 0), (length // 2,) * 2], padding.replace("zeros", "constant"))
    return np.lib.stride_tricks.sliding_window_view(padded, length, -1)[:, ::hop]


def pick(dice, values):
    return values[dice.integers(len(values))]


class AdjointCase(Case):
    def assert_adjoint(self, x, ax, y, aty):
        """<A x, y> = <x, A* y>"""
        size = np.linalg.norm(wide(ax)) * np.linalg.norm(wide(y))
        size += np.linalg.norm(wide(x)) * np.linalg.norm(wide(aty))
        self.assertLessEqual(abs(dot(ax, y) - dot(x, aty)), 8 * np.finfo(x.dtype).eps * size)


class Transforms(AdjointCase):
    def test_random_plans_on_one_to_three_ranks(self):
        groups = [contexts(count) for count in (1, 2, 3)]
        for seed in range(CASES):
            dice = np.random.default_rng(seed)
            shape, dtype = dice.integers(2, 9, dice.integers(1, 4)), pick(dice, DTYPES)
            axes = dice.permutation(len(shape))[: dice.integers(1, len(shape) + 1)]
            kinds = [pick(dice, KINDS) for _ in axes]
            lengths = np.maximum(shape[axes] + dice.integers(-1, 2, len(axes)), 2)
            options = {"axes": axes, "kinds": kinds, "length": lengths, "adjoint": True}
            options |= {"norm": pick(dice, NORMS), "orthogonalize": pick(dice, [None, 0, 1])}
            options["modes"] = pick(dice, [None, dice.integers(1, lengths + 1)])
            if np.dtype(dtype).kind == "f" and "fft" in kinds:
                options[pick(dice, ["one_sided", "full_spectrum"])] = pick(dice, [0, 1])
            x = noise(shape, dtype, seed)

            def work(context, _, x=x, options=options):
                plan = context.plan("fft", x.shape, x.dtype, **options)
                y = noise(plan.spectrum.shape, plan.spectrum.dtype, 99)[plan.spectrum.box].copy()
                own = x[plan.signal.box].copy()
                return [part.ravel() for part in (own, plan.run(own), y, plan.run(y, direction=1))]

            with self.subTest(seed=seed, **options):
                parts = on_ranks(groups[seed % 3], work)
                self.assert_adjoint(*map(np.concatenate, zip(*parts, strict=True)))

    def test_one_sided_spectra_and_their_inverse(self):
        for shape, axes in [
            ((3, 8), [1]),
            ((3, 7), [1]),
            ((6, 5), [1, 0]),
            ((4, 2), [0, 1]),
            ((2, 1), [1]),
        ]:
            x = noise(shape, np.float64)
            plan = self.plan("fft", x, axes=axes, one_sided=True)
            expected = doubled(scipy.fft.rfftn(x, axes=axes), shape[axes[-1]], axes[-1])
            self.assert_close(plan.run(x), expected)
            self.assert_close(plan.run(expected.copy(), direction=1), x)

    def test_orthogonalize_as_scipy(self):
        x = noise((3, 6), np.float64)
        for name, number in [("dct", 1), ("dct", 2), ("dct", 3), ("dst", 2), ("dst", 3)]:
            for norm, wish in [("ortho", False), ("backward", True)]:
                plan = self.plan(name, x, type=number, norm=norm, orthogonalize=wish)
                expected = getattr(scipy.fft, name)(x, number, norm=norm, orthogonalize=wish)
                self.assert_close(plan.run(x), expected)
                self.assert_close(plan.run(expected, direction=1), x)

    def test_refusals(self):
        self.assert_refused("one_sided", self.plan, "fft", noise(8, np.complex64), one_sided=1)
        self.assert_refused("adjoint", self.plan, "welch", noise(800), adjoint=1)
        self.assert_refused(
            "dht", self.plan, "fft", noise(8), kinds="dht", adjoint=1, status=UNSUPPORTED
        )


class Stfts(AdjointCase):
    def test_random_plans_with_a_window_at_execution(self):
        for seed in range(CASES // 2):
            dice = np.random.default_rng(seed)
            dtype, length = pick(dice, DTYPES), pick(dice, [8, 15, 64])
            x, hop = noise((2, dice.integers(length, 300)), dtype, seed), pick(dice, [3, 8, 70])
            window = noise(length, x.real.dtype, 1)
            padding, real = pick(dice, ["zeros", "reflect"]), x.dtype.kind == "f"
            options = {"length": length, "hop": hop, "padding": padding, "norm": "ortho"}
            options |= {"one_sided": real and seed % 2, "order": "time_frequency"}
            with self.subTest(seed=seed, **options):
                plan = self.plan("stft", x, window="response", adjoint=True, **options)
                transform = np.fft.rfft if real else np.fft.fft
                expected = transform(frames_of(x, length, hop, padding) * window, norm="ortho")
                found = plan.forward(x, response=window)
                self.assert_close(
                    found, doubled(expected, length) if options["one_sided"] else expected
                )
                y = noise(found.shape, found.dtype, 2)
                self.assert_adjoint(x, found, y, plan.inverse(y, response=window))

    def test_every_preset_and_a_filled_signal(self):
        x = noise((2, 3000), np.float64)
        cases = [{"preset": name} for name in ("librosa", "scipy", "torchaudio", "tensorflow")]
        cases += [{"preset": "whisper", "output": "frames", "pad_to": end} for end in (3100, 4000)]
        for options in cases:
            with self.subTest(**options):
                plan = self.plan("stft", x, adjoint=True, **options)
                y = noise(plan.spectrum.shape, plan.spectrum.dtype, 1)
                self.assert_adjoint(x, plan.run(x), y, plan.run(y, direction=1))

    def test_a_one_sided_stft_has_its_inverse(self):
        x = noise((2, 200))
        plan = self.plan("stft", x, length=16, one_sided=True)
        self.assert_close(plan.run(plan.run(x), direction=1), x)

    def test_the_gradients_of_magnitudes_powers_and_bands(self):
        """Against the derivative of their definition, along a random direction."""
        for seed in range(CASES // 4):
            dice = np.random.default_rng(seed)
            dtype, length, hop = pick(dice, DTYPES), pick(dice, [15, 64]), pick(dice, [5, 16])
            x, direction = (noise((3, 333), dtype, number) for number in (0, 1))
            real, power, padding = x.dtype.kind == "f", seed % 2, pick(dice, ["zeros", "reflect"])
            options = {"output": "power" if power else "magnitude", "output_scale": 0.5}
            options |= {"mels": pick(dice, [0, 3]) * real, "length": length, "hop": hop}
            options |= {
                "order": pick(dice, ["frequency_time", "time_frequency"]),
                "padding": padding,
            }
            with self.subTest(seed=seed, **options):
                plan = self.plan("stft", x, adjoint=True, **options)
                window = scipy.signal.get_window("hann", length)
                transform = np.fft.rfft if real else np.fft.fft
                at, along = (
                    transform(frames_of(v, length, hop, padding) * window) for v in (x, direction)
                )
                change = (at.conj() * along).real * (1 if power else 0.5 / abs(at))
                if options["mels"]:
                    change = change @ plan.mel_weights().T
                if options["order"] == "frequency_time":
                    change = change.swapaxes(1, 2)
                y = noise(plan.run(x).shape, x.real.dtype, 2)
                self.assert_adjoint(direction, change, y, plan.inverse(y, response=x))

    def test_silence_has_a_gradient_of_zero(self):
        x = np.zeros((1, 100), np.float32)
        plan = self.plan("stft", x, length=64, hop=16, output="magnitude", adjoint=True)
        np.testing.assert_array_equal(plan.inverse(noise(plan.spectrum.shape), response=x), x)

    def test_refusals(self):
        x = noise((2, 4000))
        for words, options in [
            ("logarithm", {"output": "db"}),
            ("padding", {"padding": "edge"}),
            ("detrend", {"detrend": "mean"}),
        ]:
            self.assert_refused(
                words, self.plan, "stft", x, adjoint=1, status=UNSUPPORTED, **options
            )
        self.assert_refused("scaling", self.plan, "stft", x, window="response", preset="scipy")
        self.assert_refused("only dfft_plan_stft", self.plan, "welch", x, window="response")
        plan = self.plan("stft", x, output="power", adjoint=True)
        self.assert_refused("response is not set", plan.inverse, plan.run(x))
        self.assert_refused("going forward", plan.forward, x, response=x)


class HalfPrecision(Case):
    """A result in float16 is the one in float32, rounded once. dfft.torch's tests have bfloat16."""

    def assert_rounded(self, found, exact):
        self.assertEqual(found.dtype, np.float16)
        self.assertLessEqual(
            np.max(abs(found - exact) - abs(exact) * 2**-11), 1e-5 * np.max(abs(exact))
        )

    def test_transforms_on_one_rank_and_two(self):
        for count, shape, axes in [
            (1, (3, 50), [1]),
            (1, (7, 33), [0]),
            (1, (5, 6, 7), [0, 2]),
            (1, (6, 7), [0, 1]),
            (2, (6, 9), [0, 1]),
        ]:
            x = noise(shape, np.float16)

            def work(context, _, x=x, axes=axes):
                own = context.plan("fft", x.shape, x.dtype, axes=axes)
                spectrum = scipy.fft.rfftn(wide(x), axes=axes)[own.spectrum.box]
                self.assert_close(own.run(x[own.signal.box].copy()), spectrum)
                back = own.run(np.ascontiguousarray(spectrum, np.complex64), direction=1)
                self.assert_rounded(back, wide(x)[own.signal.box])
                own = context.plan("dct", x.shape, x.dtype, axes=axes)
                expected = scipy.fft.dctn(wide(x), axes=axes)[own.spectrum.box]
                self.assert_rounded(own.run(x[own.signal.box].copy()), expected)

            on_ranks(contexts(count), work)

    def test_an_stft_and_its_inverse(self):
        x = noise((2, 602), np.float16)[:, 1::2]
        plan = self.plan("stft", x, length=64, padding="reflect", order="time_frequency")
        expected = np.fft.rfft(
            frames_of(x, 64, 16, "reflect") * scipy.signal.get_window("hann", 64)
        )
        found = self.forward("stft", x, length=64, padding="reflect", order="time_frequency")
        self.assert_close(found, expected)
        self.assert_rounded(plan.run(found, direction=1), wide(x))

    def test_convolutions(self):
        for shape, taps in [((3, 2001), noise(17)), ((9, 12), noise((3, 4)))]:
            x = noise(shape, np.float16)
            expected = scipy.signal.convolve(wide(x), np.atleast_2d(wide(taps)))
            self.assert_rounded(self.forward("convolve", x, taps=taps), expected)

    def test_refusals(self):
        x = noise(800, np.float16)
        self.assert_refused("float16", self.plan, "welch", x, status=UNSUPPORTED)
        self.assert_refused("float16", self.plan, "fft", x, window="hann", status=UNSUPPORTED)
        self.assert_refused("float16", self.context.stream, x.dtype, status=UNSUPPORTED)
        self.assert_refused("in_place", self.plan, "dct", x, in_place=1)
