"""Arrays on the simulated GPU, whose memory the host cannot touch."""

import ctypes
from types import SimpleNamespace

import numpy as np
from case import Case, Exported, dfft, noise

CUDA, NON_BLOCKING = 2, 1
runtime = ctypes.CDLL("libgpu_simulator.so")


class Interfaced:
    """An array that offers __cuda_array_interface__ alone."""

    def __init__(self, buffer, **changes):
        self.buffer = buffer
        self.__cuda_array_interface__ = buffer.__cuda_array_interface__ | changes


def exported(buffer):
    return Exported(np.empty(buffer.shape, buffer.dtype), data=buffer.pointer, device=CUDA)


class Gpu(Case):
    def setUp(self):
        self.context = self.enterContext(dfft.Context(devices="cuda"))
        self.x = noise((4, 6))
        self.plan = self.context.plan_fft((4, 6), "d")
        self.signal, self.spectrum = self.plan.arrays("device")
        self.context.copy(self.x, self.signal)

    def new_stream(self):
        stream = ctypes.c_void_p()
        self.assertEqual(runtime.cudaStreamCreateWithFlags(ctypes.byref(stream), NON_BLOCKING), 0)
        return stream.value

    def test_each_protocol(self):
        for wrap in [lambda buffer: buffer, Interfaced, exported]:
            self.context.copy(np.zeros((4, 4), "D"), self.spectrum)
            self.plan.forward(wrap(self.signal), wrap(self.spectrum))
            self.assert_close(self.context.copy(self.spectrum), np.fft.rfft(self.x))
            result = self.plan.inverse(wrap(self.spectrum))
            self.assertRaisesRegex(TypeError, "on the GPU", np.asarray, result)
            self.assert_close(self.context.copy(result), self.x)
        self.assert_close(self.plan.forward(self.x), np.fft.rfft(self.x))

    def test_memory_that_both_can_reach(self):
        for memory in ["pinned", "managed"]:
            signal, spectrum = self.plan.arrays(memory)
            self.assertEqual(hasattr(signal, "__cuda_array_interface__"), memory == "managed")
            np.asarray(signal)[...] = self.x
            self.plan.forward(signal, spectrum)
            self.assert_close(np.asarray(spectrum), np.fft.rfft(self.x))

    def test_work_that_is_pending_on_an_array_comes_first(self):
        """The simulator runs a stream only when something waits for it."""
        theirs = self.new_stream()
        for ours in [None, self.new_stream(), theirs]:
            self.context.copy(np.zeros((4, 4), "D"), self.spectrum)
            self.plan.forward(self.signal, self.spectrum, stream=theirs, completion="stream")
            result = self.context.copy(Interfaced(self.spectrum, stream=theirs), stream=ours)
            self.assert_close(result, np.fft.rfft(self.x))

    def test_dlpack_is_told_the_stream(self):
        signal, stream = exported(self.signal), self.new_stream()
        self.plan.forward(signal)
        self.plan.forward(signal, stream=type("Stream", (), {"cuda_stream": stream}))
        self.assertEqual(signal.streams, [1, stream])

    def test_a_result_names_the_stream_that_works_on_it(self):
        stream = self.new_stream()
        result = self.plan.forward(self.signal, stream=stream, completion="stream")
        self.assertEqual(result.__cuda_array_interface__["stream"], stream)
        self.assert_close(self.context.copy(result), np.fft.rfft(self.x))
        self.assertIsNone(result.__cuda_array_interface__["stream"])

    def test_a_producers_stream_cannot_overtake_the_call(self):
        theirs, (signal, spectrum) = self.new_stream(), self.plan.arrays("managed")
        np.asarray(signal)[...] = self.x
        result = np.asarray(spectrum)
        given = Interfaced(signal, stream=theirs)
        self.plan.forward(
            given, Interfaced(spectrum), stream=self.new_stream(), completion="stream"
        )
        self.assert_close(result, np.fft.rfft(self.x))

    def test_a_buffer_is_exported_through_dlpack_after_its_work(self):
        self.plan.forward(self.signal, self.spectrum, stream=self.new_stream(), completion="stream")
        names = ["__dlpack__", "__dlpack_device__"]
        plain = SimpleNamespace(**{name: getattr(self.spectrum, name) for name in names})
        self.assertEqual(plain.__dlpack_device__(), (CUDA, 0))
        self.assert_close(self.context.copy(plain), np.fft.rfft(self.x))

    def test_refusals(self):
        on_cpu = dfft.Context().plan_fft((4, 6), "d")
        for given in [self.signal, Interfaced(self.signal), exported(self.signal)]:
            self.assertRaisesRegex(TypeError, "on a GPU", on_cpu.forward, given)
            self.assertRaisesRegex(TypeError, "on a GPU", dfft.fft, given)
        with self.assertRaisesRegex(ValueError, "strides"):
            self.plan.forward(Interfaced(self.signal, strides=(8, 32)))
        with self.assertRaisesRegex(ValueError, "read-only"):
            self.plan.inverse(self.spectrum, Interfaced(self.signal, data=(self.signal.pointer, 1)))
        self.assertRaises(MemoryError, self.context.empty, 2**40, "f")

    def test_collectives(self):
        def work(context):
            own = context.copy(self.x * context.rank, context.empty((4, 6), "d"))
            gathered = context.allgather(Interfaced(own))
            self.assert_equal(context.copy(gathered), np.r_[self.x * 0, self.x])
            reducer = context.reducer("mean")
            reducer.add(exported(own))
            reducer.finish()
            self.assert_equal(context.copy(own), self.x / 2)

        self.on_ranks(2, work, devices="cuda")
