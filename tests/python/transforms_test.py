"""The functions that mirror scipy.fft, and the backend."""

import gc
import inspect
import itertools
import pickle
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.fft
from case import Case, Exported, dfft, noise
from project import SOURCE

FOURIER = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
TYPED = ["dct", "idct", "dst", "idst"]
ONE_AXIS = FOURIER + TYPED
SEVERAL = [name + "2" for name in FOURIER] + [name + "n" for name in ONE_AXIS]
NORMS = [None, "backward", "ortho", "forward"]


def misaligned(array):
    copy = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    copy[...] = array
    return copy


def field_of_records(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("other", array.real.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-2],
    "repeated": lambda a: np.broadcast_to(a[:1], a.shape),
    "constant": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "warns if written": lambda a: np.broadcast_arrays(a[0], a[:1])[0],
    "overlapping": lambda a: np.lib.stride_tricks.sliding_window_view(a[0], 3),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "misaligned": misaligned,
    "field": field_of_records,
    "list": lambda a: a.tolist(),
    "subclass": np.ma.masked_array,  # with nothing masked
    "no rows": lambda a: a[:0],
    "no columns": lambda a: a[:, :0],
}


class AsSciPy(Case):
    def check(self, name, x, *arguments, **keywords):
        """The same result or exception, also from the recorded steps, and the input intact."""
        with self.subTest(name=name, x=np.shape(x), arguments=arguments, **keywords):
            before = np.array(x)
            try:
                expected = getattr(scipy.fft, name)(x, *arguments, **keywords)
            except Exception as error:
                self.assertRaises(type(error), getattr(dfft, name), x, *arguments, **keywords)
                return
            first = getattr(dfft, name)(x, *arguments, **keywords)
            self.assertIs(type(first), np.ndarray)
            if expected.dtype.kind in "fc":
                self.assert_close(first, expected)
            self.assert_equal(getattr(dfft, name)(x, *arguments, **keywords), first)
            self.assert_equal(np.array(x), before)


class Functions(AsSciPy):
    def test_signatures(self):
        def parameters(function):
            listed = inspect.signature(function).parameters.values()
            return [(p.name, p.default) for p in listed if p.name != "out"]  # which is NumPy's

        for name in [*ONE_AXIS, *SEVERAL, "fftfreq", "rfftfreq"]:
            function = getattr(dfft, name)
            self.assertEqual(parameters(function), parameters(getattr(scipy.fft, name)), name)
            self.assertIs(pickle.loads(pickle.dumps(function)), function)

    def test_types(self):
        types = ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "c16", "O"]
        for name, dtype in itertools.product(ONE_AXIS + SEVERAL, types):
            self.check(name, (noise((3, 5)) + 9).astype(dtype))

    def test_one_axis(self):
        for name, dtype, n, axis in itertools.product(ONE_AXIS, "fD", [None, 1, 4, 7, 67], [0, -1]):
            self.check(name, noise((6, 5), dtype), n=n, axis=axis, norm=NORMS[(n or 0) % 4])
        for name, norm in itertools.product(ONE_AXIS + SEVERAL, NORMS):
            self.check(name, noise((4, 6)), norm=norm)

    def test_long_real_signals_have_whole_spectra(self):
        for name, n, norm in itertools.product(["fft", "ifft"], [None, 1025, 2000], NORMS[1:]):
            self.check(name, noise((3, 1026), "f"), n=n, norm=norm)
            self.check(name, noise((1026, 2), "i2"), n=n, axis=0, norm=norm)
        for name in ["fftn", "ifftn"]:
            self.check(name, noise((255, 2, 260), "f"), axes=[2, 0])
            self.check(name, noise((45, 40, 30)), s=[44, 41, 38], norm="forward")
            self.check(name, noise((1 << 16, 1), "f"))
        self.check("fft", np.empty((0, 1024)))
        self.check("fft", np.empty((2, 0)), n=1024)

    def test_several_axes(self):
        choices = [
            {"s": [3, 8]},
            {"s": [7, -1], "axes": [2, 0]},
            {"s": 9, "axes": 1},
            {"s": np.array([2, 3, 5]), "axes": range(3)},
            {"axes": [-1, 1]},
            {"axes": []},
            {"axes": None},
        ]
        for name, dtype, choice in itertools.product(SEVERAL, "dF", choices):
            self.check(name, noise((4, 5, 6), dtype), **choice)
            self.check(name, noise((3, 1, 1), dtype), **choice)

    def test_layouts(self):
        names = [*ONE_AXIS, "fftn", "irfftn", "hfftn", "ihfftn", "dctn"]
        for name, dtype, (layout, arrange) in itertools.product(names, "fD", LAYOUTS.items()):
            with self.subTest(layout=layout, dtype=dtype):
                x = arrange(noise((4, 6), dtype))
                self.check(name, x)
                self.check(name, x, **({"s": [3, 9]} if name.endswith("n") else {"n": 9}))

    def test_cosine_and_sine_types(self):
        for name, type, norm, orthogonalize in itertools.product(
            TYPED, [1, 2, 3, 4], NORMS[1:], [None, False, True]
        ):
            keywords = {"norm": norm, "orthogonalize": orthogonalize}
            self.check(name, noise((2, 7), "f"), type, 5, **keywords)
            self.check(name + "n", noise((4, 3, 5)), type, [6, 3], [0, 2], **keywords)

    def test_complex_input_is_orthogonalised_too(self):
        x = noise(8, "D")
        real, imaginary = (scipy.fft.dct(part, orthogonalize=True) for part in (x.real, x.imag))
        self.assert_close(dfft.dct(x, orthogonalize=True), real + 1j * imaginary)

    def test_exceptions(self):
        x = noise((4, 4))
        common = [{"norm": "none"}, {"workers": 0}, {"workers": -(10**6)}, {"workers": 1.0}]
        common += [{"plan": 1}, {"type": 5}, {"type": 1.0}]
        for name in ONE_AXIS:
            self.check(name, x, n=4, workers=1)  # so that the equal 4.0 and 1.0 would be known
            for keywords in [{"n": -4}, {"n": 4.0}, {"axis": 2}, {"axis": -3, "n": 2}, *common]:
                self.check(name, x, **keywords)
        for name in SEVERAL:
            for s, axes in [([0, 1], [0, 1]), ([2], [0, 1]), (None, [0, -2]), (None, [2])]:
                self.check(name, x, s=s, axes=axes)
            for keywords in [{"s": [2, 2, 2]}, {"s": [2.0, 2]}, {"axes": 0.0}, *common]:
                self.check(name, x, **keywords)
        for name, value in itertools.product(ONE_AXIS + SEVERAL, [[], 3.0, [1.0], ["a", "b"]]):
            self.check(name, value)
        self.check("dct", [1.0], 1)
        self.assertRaises(ValueError, dfft.fft, x, 0)
        self.assertRaises(ValueError, dfft.fft, x, 2**64 + 4)
        self.assertRaisesRegex(dfft.UnsupportedError, "double", dfft.fft, x.astype(np.longdouble))

    def test_the_input_is_not_copied(self):
        x = noise((64, 2048))
        for given in [x, x[::-1], Exported(x)]:
            tracemalloc.start()
            result = dfft.rfft(given, n=4096)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, result.nbytes + x.nbytes / 4)
        self.assert_close(result, scipy.fft.rfft(x, n=4096))

    def test_threads_outrun_the_cache(self):
        def work(first):
            for rows in range(first, 1300, 4):
                x = np.ones((rows, 2), np.float32)
                self.assertEqual(dfft.rfft(x, workers=1 + first % 2).sum(), 2 * rows)

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(work, range(4)))
        self.assertLessEqual(len(dfft._routes._cache.steps), 1024 + 4)

    def test_lengths_and_frequencies(self):
        for target in [0, 1, 7, 97, 4097, 10**6 + 1]:
            self.assertEqual(dfft.next_fast_len(target), scipy.fft.next_fast_len(target, True))
        self.assertRaises(ValueError, dfft.next_fast_len, -1)
        for name, n, d in itertools.product(["fftfreq", "rfftfreq"], [1, 8, 49], [1, 0.1, -3.0]):
            self.assert_equal(getattr(dfft, name)(n, d), getattr(scipy.fft, name)(n, d))
        self.assertRaises(ValueError, dfft.fftfreq, 2.5)


class Outputs(Case):
    def test_out_as_in_numpy(self):
        x = noise((4, 6), "D")
        for name in ["fft", "ifft2", "irfft", "hfft"]:
            expected = getattr(np.fft, name)(x)
            for out in [np.empty_like(expected), np.empty_like(expected, order="F")] * 2:
                self.assertIs(getattr(dfft, name)(x, out=out), out)
                self.assert_close(out, expected)
        for _ in range(2):
            own = x.copy()
            self.assert_close(dfft.fft(own, out=own), np.fft.fft(x))
            self.assertRaisesRegex(ValueError, "shape", dfft.fft, x, out=np.empty((2, 4, 6), "D"))
            self.assertRaisesRegex(TypeError, "cast", dfft.fft, x, out=np.empty((4, 6)))
        self.assert_close(dfft.dct(x, out=x.copy()), scipy.fft.dct(x))

    def test_shifts(self):
        self.assertEqual(dfft.fftshift(dfft.fftfreq(5, 0.2)).tolist(), [-2, -1, 0, 1, 2])
        self.assertEqual(dfft.ifftshift([-2, -1, 0, 1, 2]).tolist(), [0, 1, 2, -2, -1])

    def test_a_buffer_through_dlpack_outlives_its_name(self):
        context = dfft.Context()
        exported = np.from_dlpack(context.copy(np.arange(5.0), context.empty(5, "d")))
        gc.collect()
        self.assert_equal(exported, np.arange(5.0))


class Backend(Case):
    def test_as_the_global_backend_it_leaves_scipy_the_rest(self):
        x = noise(8)
        expected = scipy.fft.fht(x, 0.1, 0), scipy.fft.fft(x.astype(np.longdouble))
        self.addCleanup(scipy.fft.set_global_backend, "scipy", try_last=True)
        scipy.fft.set_global_backend(dfft.scipy_backend)
        self.assert_close(scipy.fft.fht(x, 0.1, 0), expected[0])
        self.assert_equal(scipy.fft.fft(x.astype(np.longdouble)), expected[1])

    def test_every_function_is_served(self):
        x = noise((6, 10))
        for name in ONE_AXIS + SEVERAL:
            with scipy.fft.set_backend(dfft.scipy_backend, only=True):
                result = getattr(scipy.fft, name)(x=x, norm="ortho")
            self.assert_equal(result, getattr(dfft, name)(x, norm="ortho"))
        with scipy.fft.set_backend(dfft.scipy_backend, only=True):
            result = scipy.fft.dct(x, 3, 8, 0, "ortho", False, None, False)
        self.assert_close(result, scipy.fft.dct(x, 3, 8, 0, "ortho", False, None, False))

    def test_scipy_signal(self):
        from scipy import signal

        x, taps = noise(3000), noise(100, seed=1)
        for work in [
            lambda: signal.fftconvolve(x, taps),
            lambda: signal.oaconvolve(x, taps),
            lambda: signal.welch(x)[1],
            lambda: signal.hilbert(x),
            lambda: signal.resample(x, 700),
        ]:
            with scipy.fft.set_backend(dfft.scipy_backend, only=True):
                result = work()
            self.assert_close(result, work())

    def test_what_is_declined_goes_to_scipy(self):
        for work in [
            lambda: scipy.fft.fft(noise(8, np.longdouble)),
            lambda: scipy.fft.fft(np.ones((2,) + (1,) * 33), axis=0),
            lambda: scipy.fft.dct(noise(8, "D"), orthogonalize=True),
            lambda: scipy.fft.fht(noise(8), 0.1, 0.0),
        ]:
            with scipy.fft.set_backend(dfft.scipy_backend, only=True):
                self.assertRaisesRegex(NotImplementedError, "No selected backends", work)
            with scipy.fft.set_backend(dfft.scipy_backend):
                result = work()
            self.assert_close(result, work())


class Manual(Case):
    """Here, since importing scipy.signal in another process would cost more than all else."""

    def test_the_examples_run_alone_and_on_two_ranks(self):
        page = (SOURCE / "docs/python.md").read_text()
        program = "".join(re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
        start = 'dfft.Context(rendezvous="auto")'
        self.assertIn(start, program)
        exec(program, {})
        self.on_ranks(2, lambda context: exec(program.replace(start, "given"), {"given": context}))
