"""dfft_plan_fft with a window, mean removal and real outputs."""

import itertools
from ctypes import c_int64

import numpy as np
import scipy.fft
from case import (
    ARGUMENT,
    DTYPES,
    INVERSE,
    REALS,
    UNSUPPORTED,
    Case,
    dfft,
    every_isa,
    noise,
    wide,
)
from scipy.signal import get_window

OUTPUTS = {
    "magnitude": np.abs,
    "power": lambda z: np.abs(z) ** 2,
    "phase": np.angle,
    "log": lambda z: np.log(np.abs(z)),
    "log_power": lambda z: 2 * np.log(np.abs(z)),
    "db": lambda z: 20 * np.log10(np.abs(z)),
}
WINDOWS = ["hann", "hamming", "blackman", "blackmanharris", "nuttall", "flattop", "bartlett"]
WINDOWS += ["cosine", ("kaiser", 8.6), ("tukey", 0.25), ("tukey", 0), ("gaussian", 7.5)]


def spectrum_of(signal, **arguments):
    transform = scipy.fft.fftn if np.iscomplexobj(signal) else scipy.fft.rfftn
    return transform(wide(signal), **{"axes": [-1], **arguments})


class Stages(Case):
    def test_windows_are_scipys(self):
        for window, length, symmetric in itertools.product(WINDOWS, [1, 2, 31, 64], [0, 1]):
            name = window if isinstance(window, str) else "{}:{}".format(*window)
            with self.subTest(window=name, length=length, symmetric=symmetric):
                ones = np.ones(length, np.complex128)
                result = self.forward("fft", ones, window=name, window_symmetric=symmetric)
                expected = get_window(window, length, fftbins=not symmetric)
                self.assert_within(scipy.fft.ifft(result), expected, 2e-15)

    def test_every_output_on_every_instruction_set(self):
        for context, dtype, length in itertools.product(every_isa(), DTYPES, [3, 50, 301]):
            signal = noise((19, length), dtype) + dtype(3)
            mean = signal.mean(axis=-1, keepdims=True, dtype=np.result_type(dtype, np.longdouble))
            exact = (signal - mean).astype(wide(signal).dtype)
            stages = {"window": "hamming", "detrend": "mean"}
            spectrum = context.plan("fft", signal.shape, dtype, **stages).run(signal)
            self.assert_close(spectrum, spectrum_of(exact * get_window("hamming", length)))
            for output, measure in OUTPUTS.items():
                with self.subTest(dtype=dtype, length=length, output=output):
                    plan = context.plan("fft", signal.shape, dtype, output=output, **stages)
                    self.assert_close(plan.run(signal), measure(wide(spectrum)), ulps=4)

    def test_measures_over_the_whole_range_of_numbers(self):
        """A transform of one point passes its input on."""
        for context, dtype in itertools.product(every_isa(), [np.complex64, np.complex128]):
            info = np.finfo(dtype)
            sizes = 2.0 ** np.linspace(info.minexp - 10, info.maxexp - 1, 2001)
            values = (sizes * np.exp(1j * np.arange(sizes.size))).astype(dtype)
            values[::7] = 0
            values[1:4] = [-1, 1j, 1.0001]
            exact = values.astype(np.clongdouble)
            for output, slack in [("magnitude", info.smallest_subnormal), ("phase", 0), ("log", 1)]:
                with self.subTest(dtype=dtype, output=output), np.errstate(divide="ignore"):
                    plan = context.plan("fft", (values.size, 1), dtype, output=output, log_floor=0)
                    np.testing.assert_allclose(
                        plan.run(values[:, None])[:, 0],
                        OUTPUTS[output](exact),
                        rtol=3 * info.eps,
                        atol=info.eps if slack == 1 else slack,
                    )

    def test_silence_is_finite_and_nan_stays_in_its_row(self):
        for dtype, output in itertools.product(REALS, ["log", "log_power", "db"]):
            signal = np.zeros((3, 64), dtype)
            signal[1, 5] = np.nan
            result = self.forward("fft", signal, output=output)
            least = np.log(np.finfo(dtype).tiny) * (10 / np.log(10) if output == "db" else 1)
            self.assert_close(result[::2], np.full((2, 33), least))
            self.assertTrue(np.isnan(result[1]).all())

    def test_floor_offset_and_scale(self):
        signal = noise((5, 100), np.float64)
        limits = {"log_floor": 5, "log_offset": 2, "output_scale": -3, "output_offset": 7}
        magnitude = np.abs(spectrum_of(signal))
        result = self.forward("fft", signal, output="log", **limits)
        self.assert_close(result, 7 - 3 * np.log(np.maximum(magnitude, 5) + 2))
        result = self.forward("fft", signal, output="log", log_floor=5)
        self.assert_close(result, np.log(np.maximum(magnitude, 5)))

    def test_any_axes_lengths_and_strides(self):
        random = np.random.default_rng(1)
        for seed in range(120):
            shape = random.integers(2, 9, random.integers(1, 5))
            axes = list(random.permutation(len(shape))[: random.integers(1, len(shape) + 1)])
            lengths = list(random.integers(2, 11, len(axes)))
            signal = noise(2 * shape, DTYPES[seed % 4], seed)
            signal = signal[tuple(slice(None, None, random.choice([2, -2])) for _ in shape)]
            signal = np.asfortranarray(signal) if seed % 3 == 0 else signal
            window, detrend = random.choice(["rectangular", "hamming"]), random.choice([0, 1])
            kept = wide(signal)
            for axis, length in zip(axes, lengths, strict=True):
                kept = kept.take(range(min(length, kept.shape[axis])), axis)
            kept = kept - detrend * kept.mean(axis=tuple(axes), keepdims=True)
            for axis in axes:
                weights = get_window(window.replace("rectangular", "boxcar"), kept.shape[axis])
                kept = np.moveaxis(np.moveaxis(kept, axis, -1) * weights, -1, axis)
            expected = spectrum_of(kept, axes=axes, s=lengths, norm="ortho")
            output = "magnitude" if seed % 5 else "complex"
            with self.subTest(seed=seed):
                options = {"window": window, "detrend": ["none", "mean"][detrend], "output": output}
                result = self.forward(
                    "fft", signal, axes=axes, length=lengths, norm="ortho", **options
                )
                self.assert_close(result, np.abs(expected) if seed % 5 else expected)

    def test_many_tiles_and_the_callers_window(self):
        signal, window = noise((203, 2048)), noise(2048, np.float64, 1) + 2
        result = self.forward(
            "fft", signal, window_values=window, scaling="spectrum", output="power"
        )
        self.assert_close(result, np.abs(spectrum_of(signal * window) / window.sum()) ** 2)
        alone = self.forward(
            "fft", signal[77], window_values=window, scaling="spectrum", output="power"
        )
        self.assert_same(result[77], alone)

    def test_an_empty_batch(self):
        self.assertEqual(self.forward("fft", noise((0, 2, 16)), output="db").shape, (0, 2, 9))

    def test_refusals(self):
        signal = noise((2, 16))
        for words, options in [
            ("window_values has 3 values", {"window_values": np.ones(3)}),
            ("after the colon", {"window": "kaiser:much"}),
            ("did you mean 'hann'", {"window": "han"}),
            ("option hop is set, but fft does not use it", {"hop": 4}),
            ("only an STFT", {"output": "log_mel"}),
            ("output_scale is set, but output is complex", {"output_scale": 2}),
            ("sums to 0", {"window_values": np.zeros(16), "scaling": "density"}),
        ]:
            self.assert_refused(words, self.plan, "fft", signal, **options)
        self.assert_refused(
            "in_place", self.plan, "fft", signal, output="db", in_place=1, status=UNSUPPORTED
        )
        plan = self.plan("fft", signal, output="db")
        self.assert_refused("forward only", plan.run, plan.run(signal), direction=INVERSE)

    def test_stages_that_do_nothing_leave_an_inverse(self):
        signal = noise((2, 16))
        plan = self.plan("fft", signal, window="rectangular", output="complex", sample_rate=8000)
        self.assert_close(plan.run(plan.run(signal), direction=INVERSE), signal)

    def test_next_fast_length_and_frequencies(self):
        library, fast = dfft.abi.library, c_int64()
        for length in [*range(1, 300), 4097, 10**6 + 1, 2**40]:
            self.assertEqual(library.next_fast_length(length, fast), 0)
            self.assertEqual(fast.value, scipy.fft.next_fast_len(length, real=True))
        self.assertEqual(library.next_fast_length(0, fast), ARGUMENT)
        self.assertIn(b"length is 0", library.last_error())
        for length, (code, reference) in itertools.product(
            [1, 8, 9], {1: np.fft.rfftfreq, 4: np.fft.fftfreq}.items()
        ):
            expected = reference(length, 1 / 44100)
            result = np.empty_like(expected)
            pointer = result.ctypes.data_as(dfft.abi.f64s)
            self.assertEqual(library.frequencies(code, length, 44100, pointer), 0)
            self.assert_close(result, expected, ulps=2)
