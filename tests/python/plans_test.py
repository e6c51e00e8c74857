"""Plans, the arrays that they take, and their handles. tests/plan/spectral has the numbers."""

import array
import copy
import gc
import weakref

import numpy as np
from case import Case, Exported, dfft, noise


class Alone(Case):
    def setUp(self):
        self.context = self.enterContext(dfft.Context(threads=1, timeout=30))
        self.plan = self.context.plan_fft((4, 6), np.float64)
        self.x = noise((4, 6))
        self.spectrum = np.fft.rfft(self.x)

    def test_both_directions(self):
        self.assert_close(self.plan.forward(self.x), self.spectrum)
        out = np.empty_like(self.x)
        self.assertIs(self.plan.inverse(self.spectrum, out), out)
        self.assert_close(out, self.x)
        self.assertEqual(
            self.plan.spectrum,
            dfft.Side("spectrum", "complex128", *[(4, 4), (0, 0), (4, 4)], (4, 1), 256),
        )
        self.assertIn("shape=4x6", self.plan.describe())

    def test_strides_in_place_and_workspace(self):
        for options in [
            {"signal_strides": [-20, 2], "spectrum_strides": [1, -4]},
            {"in_place": True},
        ]:
            plan = self.context.plan_fft((4, 6), "f8", (0, 1), **options)
            for memory in [None, "host"]:
                signal, spectrum = map(np.asarray, plan.arrays(memory))
                self.assertEqual(np.shares_memory(signal, spectrum), "in_place" in options)
                signal[...] = self.x
                plan.forward(signal, spectrum, workspace=bytearray(plan.workspace_bytes))
                self.assert_close(spectrum, np.fft.rfft2(self.x))
        self.assertRaisesRegex(ValueError, "pass as out a view", plan.forward, signal)
        x = noise(8, "D")
        expected = np.fft.fft(x)
        self.assertIs(self.context.plan_fft(8, "D", in_place=1).forward(x), x)
        self.assert_close(x, expected)

    def test_wrong_arrays_are_explained(self):
        read_only = np.broadcast_to(self.spectrum, (4, 4))
        misaligned = np.ndarray((4, 6), "f8", bytearray(200), offset=4)
        for error, words, signal, out in [
            (TypeError, "type float32; the plan's signal has float64", self.x.astype("f"), None),
            (TypeError, "type >f8", self.x.astype(">f8"), None),
            (TypeError, "type object", self.x.astype(object), None),
            (TypeError, "is a list", self.x.tolist(), None),
            (ValueError, r"shape \(3, 6\); this rank's signal has \(4, 6\)", self.x[1:], None),
            (ValueError, r"strides \(8, 32\).*signal_strides", np.asfortranarray(self.x), None),
            (ValueError, "misaligned", misaligned, None),
            (ValueError, "out has the shape", self.x, self.spectrum[1:]),
            (ValueError, "out is read-only", self.x, read_only),
            (ValueError, "out is read-only", self.x, Exported(read_only)),
            (ValueError, "strides", Exported(self.x[::-1]), None),
            (TypeError, "on a GPU", Exported(self.x, device=2), None),
            (TypeError, "device type 10", Exported(self.x, device=10), None),
            (
                dfft.ArgumentError,
                "same buffer",
                self.spectrum.view("f8").ravel()[:24].reshape(4, 6),
                self.spectrum,
            ),
        ]:
            self.assertRaisesRegex(error, words, self.plan.forward, signal, out)
        plan = self.context.plan_fft(1009, "D")
        with self.assertRaisesRegex(ValueError, "workspace has 8 bytes"):
            plan.forward(noise(1009, "D"), workspace=np.empty(1))
        with self.assertRaisesRegex(TypeError, "workspace has the type object"):
            plan.forward(noise(1009, "D"), workspace=np.empty(plan.workspace_bytes, object))

    def test_wrong_arguments_are_explained(self):
        plan_fft = self.context.plan_fft
        for error, words, call in [
            (dfft.ArgumentError, "did you mean 'norm'", lambda: plan_fft(8, "f", nrom="ortho")),
            (dfft.ArgumentError, "takes integers", lambda: plan_fft(8, "f", length=8.5)),
            (dfft.UnsupportedError, "dtype is int32", lambda: plan_fft(8, np.int32)),
            (TypeError, "type int16", lambda: plan_fft(8, np.int16)),
            (ValueError, "fit in 64 bits", lambda: plan_fft(2**64 + 8, "f")),
            (ValueError, "fit in 32 bits", lambda: plan_fft(8, "f", 2**32)),
            (ValueError, "null character", lambda: plan_fft(8, "f", norm="ortho\0")),
            (TypeError, "not for this call", lambda: self.context.barrier(mask=1234)),
            (
                ValueError,
                "taps has 1 axes",
                lambda: self.context.plan_convolve((8, 8), "f", [1], (0, 1)),
            ),
            (TypeError, "complex", lambda: self.context.plan_convolve(8, "f", [1j])),
            (ValueError, "widths", lambda: self.context.plan_halo((4, 4, 4), "f", (1, 1))),
            (dfft.ArgumentError, "frequencies", self.plan.frequencies),
            (dfft.ArgumentError, "count is 5000", lambda: dfft.Context.for_threads(5000)),
            (ValueError, r"be \(count, 2\)", lambda: self.context.stream("d", 2).push(noise(8))),
            (TypeError, "stream has float32", lambda: self.context.stream("f").push(noise(8))),
        ]:
            self.assertRaisesRegex(error, words, call)

    def test_other_libraries_arrays_are_used_where_they_lie(self):
        for versioned in [True, False]:
            out = np.zeros((4, 4), "D")
            self.plan.forward(Exported(self.x, versioned), Exported(out, versioned))
            self.assert_close(out, self.spectrum)
        moved = Exported(self.x, data=self.x.ctypes.data - 64, byte_offset=64)
        self.assert_close(self.plan.forward(moved), self.spectrum)
        plan = self.context.plan_fft((6, 4), "d", signal_strides=(1, 6))
        self.assert_close(plan.forward(Exported(self.x.T)), np.fft.rfft(self.x.T))
        numbers = array.array("d", [0, 0])
        self.context.copy(np.array([1.0, 2.0]), numbers)
        self.assertEqual(numbers.tolist(), [1, 2])

    def test_a_request_holds_its_arrays_and_then_lets_go(self):
        for wrap in [lambda a: a, Exported]:
            target = np.zeros(3)
            alive = weakref.ref(target)
            self.context.recv(wrap(target), 0, wait=False)
            del target
            gc.collect()
            self.assertIsNotNone(alive())
            sent = self.context.send(np.arange(3.0), 0, wait=False)
            self.assert_equal(sent.wait(), np.arange(3.0))
            self.assertTrue(sent.done())
            self.assert_equal(alive(), np.arange(3.0))
            while alive() is not None:  # the next request finds that it is over
                self.context.barrier(wait=False).wait()

    def test_handles_go_in_any_order(self):
        context = dfft.Context()
        alive = weakref.ref(context)
        plan, buffer = context.plan_fft((4, 6), "d"), np.asarray(context.empty((4, 6), "d"))
        del context
        buffer[...] = self.x
        request = plan.forward(buffer, wait=False)
        del plan, buffer
        self.assert_close(request.wait(), self.spectrum)
        self.assertIsNone(alive())

        request = self.plan.forward(self.x, wait=False)
        self.context.close()
        self.assert_close(request.wait(), self.spectrum)
        self.assert_close(self.plan.forward(self.x), self.spectrum)
        self.assertRaisesRegex(dfft.StateError, "context has been closed", self.context.barrier)
        self.assertRaises(TypeError, copy.copy, self.plan)
        self.plan.close()
        self.assertRaisesRegex(dfft.StateError, "plan has been closed", self.plan.forward, self.x)

    def test_frequencies(self):
        plan = self.context.plan_bins(100, "f", [3, 1.5], sample_rate=10)
        self.assert_equal(plan.frequencies(), np.array([3, 1.5]))
        plan = self.context.plan_stft(100, "F", length=8, sample_rate=8)
        self.assert_equal(plan.frequencies(), np.fft.fftfreq(8, 1 / 8))


class AcrossRanks(Case):
    def test_transforms(self):
        x = noise((7, 10, 6))

        def work(context):
            for axes, options in [((2,), {}), ((0, 1, 2), {"spectrum_layout": "transposed"})]:
                plan = context.plan_fft(x.shape, x.dtype, axes, **options)
                spectrum = plan.forward(x[plan.signal.box].copy(), wait=False).wait()
                self.assert_close(spectrum, np.fft.rfftn(x, axes=axes)[plan.spectrum.box])
                self.assert_close(plan.inverse(spectrum), x[plan.signal.box])

        self.on_ranks(3, work)

    def test_redistribution_and_halos(self):
        x = noise((6, 4), np.int32)

        def work(context):
            columns = {"spectrum_lower": (0, 2 * context.rank), "spectrum_extent": (6, 2)}
            plan = context.plan_redistribute(x.shape, x.dtype, **columns)
            self.assert_equal(plan.forward(x[plan.signal.box]), x[plan.spectrum.box])

            plan = context.plan_halo(x.shape, x.dtype, 1, periodic=True)
            field, rows = np.zeros(plan.signal.extent, x.dtype), 3 * context.rank
            field[1:-1, 1:-1] = x[rows : rows + 3]
            plan.forward(field)
            self.assert_equal(field, np.pad(x, 1, "wrap")[rows : rows + 5])

        self.on_ranks(2, work)
