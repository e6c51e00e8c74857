"""A caller who sets nothing gets the right result, or an error."""

import os
import resource
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import scipy.fft
from case import Case, dfft, noise


def soil_the_heap(*counts):
    for _ in [np.full(count, 777.0) for count in counts * 20]:
        pass


class Arrays(Case):
    def test_masked_ones_are_refused(self):
        context, masked = dfft.Context(), np.ma.masked_equal([1.0, 0.25], 0.25)
        for call in [
            context.allreduce,
            context.broadcaster,
            context.plan_fft(2, "d").forward,
            context.stream("d").push,
            dfft.fft,
            dfft.dctn,
            lambda x: context.allreduce(np.ones(2), out=x),
            lambda x: context.plan_convolve(8, "d", x),
            lambda x: context.plan_bins(8, "d", x),
            lambda x: context.plan_fft(2, "d", window_values=x),
        ]:
            self.assertRaisesRegex(TypeError, "masked array", call, masked)
        expected = scipy.fft.fft(masked)
        with scipy.fft.set_backend(dfft.scipy_backend):
            self.assert_equal(scipy.fft.fft(masked), expected)

    def test_a_new_result_has_zeros_where_nothing_is_written(self):
        def work(context):
            rank = context.rank
            plan = context.plan_redistribute(8, "d", spectrum_lower=4 * rank - 2, spectrum_extent=8)
            halo = context.plan_halo(8, "d", 2)
            padded = context.plan_dct((2, 2), "d", distribution="local", spectrum_strides=(6, 1))
            expected = np.pad(np.ones(8), 2)[4 * rank :][:8]
            own, one, pair = np.ones(4), np.ones(1), np.ones(2)
            soil_the_heap(8)
            self.assert_equal(plan.forward(own), expected)
            for memory in [None, "host"]:
                soil_the_heap(8, 24)
                self.assert_equal(np.asarray(halo.arrays(memory)[0]), np.zeros(8))
            soil_the_heap(8)
            self.assert_equal(padded.forward(np.ones((2, 2))).base.view("d")[2:6], np.zeros(4))
            ends = np.r_[1.0, np.zeros(6), 1]
            soil_the_heap(8)
            self.assert_equal(context.allgatherv(one, [1, 1], [0, 7]), ends)
            soil_the_heap(8)
            self.assert_equal(context.alltoallv(pair, [1, 1], [1, 1], recv_offsets=[0, 7]), ends)

        self.on_ranks(2, work)

    def test_an_empty_ranks_box_lies_within_its_array(self):
        def work(context):
            box = {
                "signal_lower": (9 * context.rank, 0),
                "signal_extent": (3 - 3 * context.rank, 64),
            }
            for plan in [
                context.plan_fft((3, 64), "f", **box),
                context.plan_fft((3, 64), "f", (0, 1), spectrum_layout="transposed", **box),
                context.plan_fft((3, 64), "f", output="db", **box),
                context.plan_dct((3, 64), "f", length=4, **box),
                context.plan_welch((3, 64), "f", window_length=8, **box),
                context.plan_stft((3, 64), "f", length=32, **box),
                context.plan_convolve((3, 64), "f", np.ones(9), mode="valid", **box),
            ]:
                for side in (plan.signal, plan.spectrum):
                    self.assertEqual(np.empty(side.shape)[side.box].shape, side.extent)
                result = plan.forward(np.ones((3, 64), "f")[plan.signal.box])
                self.assertEqual(result.shape, plan.spectrum.extent)

        self.on_ranks(2, work)


class Options(Case):
    def test_a_keyword_that_the_call_does_not_read_is_refused(self):
        context, x = dfft.Context(), np.ones(4)
        plan, reducer = context.plan_fft(4, "d"), context.reducer()
        for call, key, value in [
            (lambda **k: plan.forward(x, **k), "norm", "ortho"),
            (lambda **k: plan.inverse(np.ones(3, "D"), **k), "window", "hann"),
            (dfft.Context, "norm", "ortho"),
            (lambda **k: context.split(0, **k), "scale", 2),
            (lambda **k: context.plan_fft(4, "d", **k), "threads", 2),
            (lambda **k: context.plan_dct(4, "d", **k), "sample_rate", 2),
            (lambda **k: context.plan_halo(4, "d", 1, **k), "window", "hann"),
            (lambda **k: context.allreduce(x, **k), "condition", False),
            (lambda **k: context.allreduce(x, **k), "timeout", 1),
            (lambda **k: context.allgather(x, **k), "coalesce", False),
            (lambda **k: context.send(x, 0, wait=False, **k), "compression", "fp16"),
            (lambda **k: context.empty(4, "d", **k), "in_place", True),
            (lambda **k: context.broadcaster(x).update(**k), "threshold", 1),
            (lambda **k: reducer.add(x, **k), "scale", 2),
        ]:
            with self.assertRaisesRegex(TypeError, f"option {key} is not for this call"):
                call(**{key: value})
        self.assertRaises(dfft.ArgumentError, reducer.finish)
        self.assert_equal(plan.forward(x, norm=None), np.fft.rfft(x))
        self.assertEqual(dfft.Context(algorithm="ring").predict("allreduce", 9, "f")[1], "ring")

    def test_the_table_has_types_and_axes(self):
        table = dfft.options()
        self.assertEqual(table["detrend"][-3:], ("choice", ("none", "mean"), False))
        self.assertEqual(table["length"][-3:], ("integers", (), True))

    def test_under_a_launcher_the_functions_work_and_an_unasked_collective_fails(self):
        with (
            mock.patch.dict(os.environ, DFFT_RUN_SIZE="2"),
            mock.patch.dict(dfft._routes._contexts, clear=True),
        ):
            x, context = noise(31), dfft.Context()
            self.assert_close(dfft.dst(x, 3), scipy.fft.dst(x, 3))
            self.assertRaisesRegex(dfft.StateError, "rendezvous=auto", context.allreduce, x)
            self.assertRaisesRegex(TypeError, "must be an array", context.allreduce, None)
            plan = context.plan_convolve(31, "d", [0, 1.0], mode="circular")
            self.assert_close(plan.forward(x), np.roll(x, 1))


class Results(Case):
    def test_mel_bands_in_decibels_hold_over_the_range_of_float32(self):
        settings = {"length": 256, "hop": 256, "center": False, "window": "rectangular"}
        settings |= {"mels": 10, "mel_scale": "htk", "mel_norm": "none", "sample_rate": 8000}
        corners = 700 * (np.geomspace(1, 1 + 4000 / 700, 12) - 1)
        hertz = np.fft.rfftfreq(256, 1 / 8000)
        triangles = np.array([np.interp(hertz, corners[i : i + 3], [0, 1, 0]) for i in range(10)])
        for size, preset in [(1e20, "librosa"), (1e20, "scipy"), (1e-25, "scipy")]:
            x = (noise(20 * 256) * size).astype("f")
            plan = dfft.Context().plan_stft(
                x.shape, "f", preset=preset, output="log_mel", scaling="none", **settings
            )
            bands = triangles @ np.abs(np.fft.rfft(x.astype("d").reshape(20, 256)).T) ** 2
            self.assert_close(plan.forward(x), (10 * np.log10(bands)).astype("f"))

    def test_each_distinct_warning_is_issued_once(self):
        def work(context):
            for _ in range(2):
                context.plan_fft((256, 256), "D", (0, 1), tile_bytes=1 << 16)
            return context.query_text("warnings").splitlines()

        ranks = dfft.Context.for_threads(2, timeout=30, plan_cache_entries=0)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))  # also of shared memory
        with warnings.catch_warnings(record=True) as issued, ThreadPoolExecutor(2) as threads:
            warnings.simplefilter("always")
            [first], [second] = threads.map(work, ranks)
        self.assertRegex(first, "slower than shared memory.*ulimit -f")
        self.assertCountEqual(
            [(each.category, str(each.message), each.filename) for each in issued],
            [(dfft.LibraryWarning, line, __file__) for line in (first, second)],
        )
