"""What the tests of spectral plans share. DFFT_TEST_DEVICES and DFFT_TEST_LIBRARY move them."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from guarded import guarded
from package import dfft
from scipy.io import wavfile

ARGUMENT, UNSUPPORTED, MISMATCH, PEER = 1, 2, 5, 7
FORWARD, INVERSE = dfft.abi.FORWARD, dfft.abi.INVERSE
DEVICES = os.environ.get("DFFT_TEST_DEVICES", "cpu")
RECORDINGS = sorted(Path("/usr/share/sounds/alsa").glob("*.wav"))
REALS = [np.float32, np.float64]
DTYPES = [*REALS, np.complex64, np.complex128]


class Plan:
    """A dfft.Plan whose new outputs start as NaN, so that an element that is left out shows."""

    def __init__(self, plan):
        self.plan = plan

    def __getattr__(self, name):
        return getattr(self.plan, name)

    def run(self, data, out=None, direction=FORWARD):
        side = self.spectrum if direction == FORWARD else self.signal
        if out is None:
            out = guarded(np.full(side.extent, np.nan, side.dtype))
        return (self.forward if direction == FORWARD else self.inverse)(data, out)


class Context(dfft.Context):
    def plan(self, kind, shape, dtype, **arguments):
        return Plan(getattr(self, "plan_" + kind)(shape, dtype, **arguments))


def every_isa():
    if DEVICES != "cpu":
        return contexts()
    return [contexts(isa=name)[0] for name in contexts()[0].query_text("isas").split(",")]


def noise(shape, dtype=np.float32, seed=0):
    random = np.random.default_rng(seed)
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return guarded(values.astype(dtype))


def recordings():
    for path in RECORDINGS:
        rate, samples = wavfile.read(path)
        yield rate, (samples / 32768).astype(np.float32)


def wide(values):
    """In double precision, for a reference."""
    return values.astype(np.result_type(values, np.float64))


def strides_of(array):
    return [stride // array.itemsize for stride in array.strides]


def contexts(count=1, **options):
    return Context.for_threads(count, **{"devices": DEVICES, "threads": 1, "timeout": 60} | options)


def on_ranks(ranks, work):
    """work(context, rank) on a thread for each context; what they return."""
    with ThreadPoolExecutor(len(ranks)) as threads:
        return list(threads.map(work, ranks, range(len(ranks))))


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        [cls.context] = contexts(threads=2)

    def plan(self, kind, signal, **arguments):
        return self.context.plan(kind, signal.shape, signal.dtype, **arguments)

    def forward(self, kind, signal, **arguments):
        before = signal.copy()
        result = self.plan(kind, signal, signal_strides=strides_of(signal), **arguments).run(signal)
        np.testing.assert_array_equal(signal, before)
        return result

    def assert_close(self, actual, expected, ulps=16):
        """To some roundings of the result's precision, relative to the largest value."""
        self.assertEqual(actual.shape, np.shape(expected))
        limit = ulps * np.finfo(actual.dtype).eps * np.max(np.abs(expected), initial=0)
        self.assertLessEqual(np.max(np.abs(actual - expected), initial=0), limit)

    def assert_within(self, actual, expected, limit):
        self.assertEqual(actual.shape, expected.shape)
        self.assertLessEqual(np.max(np.abs(actual - expected)), limit)

    def assert_same(self, actual, expected):
        """Bit for bit on the CPU; cuFFT chooses its arithmetic by the batch."""
        if DEVICES == "cpu":
            self.assertEqual(actual.shape, expected.shape)
            np.testing.assert_array_equal(actual, expected)
        else:
            self.assert_close(actual, expected, ulps=1024)

    def assert_refused(self, words, call, *arguments, status=ARGUMENT, **options):
        with self.assertRaisesRegex(dfft.Error, words) as caught:
            call(*arguments, **options)
        self.assertEqual(caught.exception.status, status)
