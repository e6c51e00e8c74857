"""stft, features, psd, bins, convolve and the stages of fft, against SciPy and librosa."""

import unittest

import librosa
import numpy as np
import scipy.signal
from case import RECORDINGS, CommandCase, dfft_run, noise
from project import DFFT, run
from sounds import RATE, read_16_bit_mono, wav_bytes

# Whole; in pieces of time; and with those shared by three ranks.
WAYS = (((), ()), (("--memory", "1M"), ()), (("--memory", "1M"), dfft_run(3)))


def wide(values):
    return values.astype(np.result_type(values, float))


def whisper_features(audio, samples=480_000):
    audio = np.pad(audio, (0, max(samples - len(audio), 0)))
    power = librosa.feature.melspectrogram(
        y=wide(audio), sr=16000, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect"
    )
    logarithm = np.log10(np.maximum(power[:, :-1], 1e-10))
    return (np.maximum(logarithm, logarithm.max() - 8) + 4) / 4


class Spectral(CommandCase):
    def each_way(self, signal, *words):
        np.save(self.input, signal)
        for flags, launcher in WAYS:
            yield self.dfft(*words, *flags, launcher=launcher)

    def assert_within(self, actual, expected, limit):
        self.assertEqual(actual.shape, expected.shape)
        self.assertLessEqual(np.abs(actual - expected).max(), limit)

    def test_fft_with_a_window_and_each_kind(self):
        signal = noise((3, 100), float) + 2
        np.save(self.input, signal)
        window = scipy.signal.get_window("hann", 100)
        spectrum = np.fft.rfft((signal - signal.mean(-1, keepdims=True)) * window, 128)
        for kind, expected in (
            ("complex", spectrum),
            ("magnitude", abs(spectrum)),
            ("power", abs(spectrum) ** 2),
            ("db", 20 * np.log10(abs(spectrum))),
        ):
            with self.subTest(kind):
                flags = ["--window", "hann", "--detrend", "mean", "--length", 128, "--kind", kind]
                self.assert_close(self.fft(*flags), expected, expected.dtype, 100)

    def test_the_stages_of_an_fft_that_is_larger_than_memory(self):
        signal = noise(200_000, float)
        for result in self.each_way(signal, "fft", "--kind", "magnitude"):
            self.assert_close(result, abs(np.fft.rfft(signal)), float)
        self.assert_refused("with a window", command=["fft", "--window", "hann", "--memory", "1M"])
        signal = signal.reshape(500, 400)
        window = np.outer(*(scipy.signal.get_window("hann", size) for size in signal.shape))
        flags = ["--axes", "all", "--window", "hann", "--kind", "power"]
        for result in self.each_way(signal, "fft", *flags):
            self.assert_close(result, abs(np.fft.rfft2(signal * window)) ** 2, float)

    def test_stft_as_librosa(self):
        for signal in (noise(100_000), np.asfortranarray(noise((2, 3, 30_000)))):
            expected = librosa.stft(wide(signal), n_fft=512, hop_length=100)
            for result in self.each_way(signal, "stft", "--length", 512, "--hop", 100):
                self.assert_close(result, expected, np.complex64)

    def test_stft_as_scipy_with_its_axes(self):
        signal = noise((2, 1000), complex)
        np.save(self.input, signal)
        hertz, seconds, expected = scipy.signal.stft(signal, 50, return_onesided=False)
        flags = ["stft", "--preset", "scipy", "--sample-rate", 50]
        self.assert_close(self.dfft(*flags), expected, complex)
        np.save(self.input, signal[0])
        for order in ("frequency_time", "time_frequency"):
            header, numbers = self.csv(*flags, "--kind", "magnitude", "--order", order)
            np.testing.assert_allclose([float(name[:-3]) for name in header[1:]], hertz)
            np.testing.assert_allclose(numbers[:, 0], seconds)
            self.assert_close(numbers[:, 1:].T, abs(expected[0]), float)

    def test_features_are_clamped_by_each_signals_own_peak(self):
        fading = noise(300_000) * np.logspace(-6, 0, 300_000, dtype=np.float32)
        signals = np.array([fading, fading[::-1] / 100])
        power = librosa.feature.melspectrogram(y=wide(signals), sr=RATE)
        expected = np.array([librosa.power_to_db(one) for one in power])
        for result in self.each_way(
            signals, "features", "--preset", "librosa", "--sample-rate", RATE
        ):
            self.assert_within(result, expected, 1e-3)

    @unittest.skipUnless(RECORDINGS, "needs the recordings of alsa-utils")
    def test_whisper_features_of_recordings(self):
        flags = ["features", "--preset", "whisper"]
        for self.input in RECORDINGS:
            with self.subTest(self.input.name):
                audio = librosa.resample(
                    read_16_bit_mono(self.input), orig_sr=48000, target_sr=16000
                )
                self.assert_within(self.dfft(*flags, "--resample"), whisper_features(audio), 1e-4)
        self.assert_refused("48000 Hz", "16000 Hz", "--resample", command=flags)

    def test_whisper_mixes_and_fills_unless_told_not_to(self):
        stereo = noise((2, 4000), np.int16) / np.float32(2**15)
        self.input.write_bytes(wav_bytes(stereo, rate=16000))
        flags = ["features", "--preset", "whisper"]
        for more in ([], ["--memory", "1M"]):
            self.assert_within(self.dfft(*flags, *more), whisper_features(stereo.mean(0)), 1e-4)
        expected = np.array([whisper_features(channel, 0) for channel in stereo])
        self.assert_within(self.dfft(*flags, "--keep-channels", "--pad-to", 0), expected, 1e-4)
        np.save(self.input, stereo)  # the rows of an array are clips
        self.assert_within(self.dfft(*flags, "--sample-rate", 16000, "--pad-to", 0), expected, 1e-4)

    def test_features_need_a_rate_and_a_scale(self):
        counts = noise(5000, np.int16)
        np.save(self.input, counts)
        self.assert_refused("no sample rate", "--sample-rate", command=["features"])
        flags = ["features", "--sample-rate", RATE, "--kind", "mel"]
        self.assert_refused("integers", "--full-scale", command=flags)
        expected = librosa.feature.melspectrogram(y=counts / 32768, sr=RATE, dtype=float)
        self.assert_close(self.dfft(*flags, "--full-scale", 32768), expected, float, 1000)
        np.savetxt(self.input, counts, "%d")
        self.assert_refused("integers", "--full-scale", command=flags)

    def test_bands_without_a_bin_draw_a_warning(self):
        np.save(self.input, noise(8000))
        words = [DFFT, "features", self.input, "-o", self.output, "--sample-rate", 16000]
        self.assertIn("13 of 128 mel bands hold no bin", run(*words, "--length", 256).stderr)
        self.assertEqual(run(*words).stderr, "")

    def test_decibels_have_a_floor_only_with_a_preset(self):
        signal = noise(4096, float) * np.logspace(-15, -9, 4096)
        np.save(self.input, signal)
        power = abs(librosa.stft(signal, n_fft=256)) ** 2
        flags = ["stft", "--length", 256, "--kind", "db"]
        self.assert_within(self.dfft(*flags), 10 * np.log10(power), 1e-6)
        self.assert_within(
            self.dfft(*flags, "--preset", "librosa"), librosa.power_to_db(power), 1e-6
        )

    def test_messages_name_the_users_flags(self):
        np.save(self.input, noise(100))
        self.assert_refused("in.npy has 100 samples", "--length", command=["stft", "--center", 0])
        flags = ["features", "--sample-rate", RATE, "--mel-min", 900, "--mel-max", 800]
        self.assert_refused("--mel-min", command=flags)

    def test_resampling_keeps_double_precision(self):
        times = np.arange(9600) / 48000
        tone = 1e6 + 1e-3 * np.cos(2 * np.pi * 500 * times)
        np.savetxt(self.input, np.c_[times, tone], header="time v")
        flags = [
            "--frequencies",
            500,
            "--window",
            "hann",
            "--scaling",
            "spectrum",
            "--kind",
            "magnitude",
        ]
        level = self.dfft("bins", *flags, "--resample", "--sample-rate", 16000)
        self.assert_within(level, np.array([5e-4]), 2e-5)

    def test_bins_with_a_symmetric_window(self):
        signal = noise(1000, float)
        np.save(self.input, signal)
        window = scipy.signal.windows.hann(1000)
        flags = ["--window", "hann", "--window-symmetric", 1, "--scaling", "spectrum"]
        expected = np.fft.rfft(signal * window)[100:101] / window.sum()
        self.assert_within(self.dfft("bins", "--frequencies", 0.1, *flags), expected, 1e-14)

    def test_a_correlation_peaks_at_its_lag(self):
        sent = noise(40, float)
        np.save(self.input, np.r_[np.zeros(7), sent, np.zeros(54)])
        for mode in ("full", "same", "valid", "circular"):
            with self.subTest(mode):
                flags = ["--correlate", "--mode", mode, "--sample-rate", 100]
                header, numbers = self.csv(*self.filter_of(sent), *flags)
                self.assertEqual((header[0], numbers[numbers[:, 1].argmax(), 0]), ("lag (s)", 0.07))

    def test_convolve_along_a_leading_axis(self):
        signal, taps = noise((60_000, 3)), noise(20)
        expected = scipy.signal.fftconvolve(wide(signal), wide(taps)[:, None], axes=0)
        for result in self.each_way(signal, *self.filter_of(taps), "--axes", 0):
            self.assert_close(result, expected, np.float32)

    def test_a_rate_that_a_file_does_not_have(self):
        samples = noise((2, 5000), np.int16) / np.float32(2**16)
        self.input.write_bytes(wav_bytes(2 * samples))
        self.assert_refused("8000 Hz", "11025", command=["fft", "--sample-rate", 11025])
        expected = np.fft.rfft(librosa.resample(2 * samples, orig_sr=RATE, target_sr=11025))
        self.assert_within(self.fft("--sample-rate", 11025, "--resample"), expected, 1e-3)

    def test_psd(self):
        for signal in (noise(300_001) + 1, noise((4, 100_000), complex), noise((700, 300))):
            dtype = signal.real.dtype
            arguments = {"fs": 10, "nperseg": 200, "noverlap": 150, "nfft": 256}
            _, expected = scipy.signal.welch(
                wide(signal), return_onesided=signal.dtype == dtype, **arguments
            )
            flags = ["--sample-rate", 10, "--window-length", 200, "--hop", 50, "--length", 256]
            for result in self.each_way(signal, "psd", *flags):
                self.assert_close(result, expected, dtype)

    def test_a_pair_of_faint_channels(self):
        signal = noise((3, 150_000)) * np.float32(1e-25)
        signal[0] += np.roll(signal[2], 2)
        for name, peer in [("cross", scipy.signal.csd), ("coherence", scipy.signal.coherence)]:
            expected = peer(wide(signal[2]), wide(signal[0]))[1]
            for result in self.each_way(signal, "psd", "--pair", name, "--channels", "3,1"):
                self.assert_close(result, expected, expected.dtype)
        self.assert_refused("two channels", command=["psd", "--pair", "cross"])

    def test_psd_by_default_and_in_decibels(self):
        signal = noise(5000, float)
        np.save(self.input, signal)
        frequencies, power = scipy.signal.welch(signal)
        header, numbers = self.csv("psd", "--kind", "db")
        self.assertEqual(header, ["frequency (cycles/sample)", "db"])
        self.assert_close(numbers.T, np.array([frequencies, 10 * np.log10(power)]), float)

    def test_bins(self):
        signal = noise((2, 200_000), float)
        window = scipy.signal.get_window("hann", 200_000)
        turns = np.outer(np.arange(200_000), [50, 1234.5]) % 48000 / 48000
        expected = signal * window @ np.exp(-2j * np.pi * turns) / window.sum()
        flags = ["bins", "--frequencies", "50,1234.5", "--window", "hann", "--scaling", "spectrum"]
        for result in self.each_way(signal, *flags, "--sample-rate", 48000):
            self.assert_within(result, expected, 1e-12)
        magnitudes = self.dfft(*flags, "--sample-rate", 48000, "--kind", "magnitude")
        self.assert_within(magnitudes, abs(expected), 1e-12)
        self.assert_refused("no frequency 50", "--sample-rate", command=flags)

    def filter_of(self, taps):
        np.save(self.folder / "filter.npy", taps)
        return ["convolve", "--filter", self.folder / "filter.npy"]

    def test_convolve(self):
        signal, taps = noise((2, 150_000)), noise(300, float)
        for mode in ("full", "same", "valid"):
            expected = scipy.signal.fftconvolve(wide(signal), taps[None], mode, axes=-1)
            for result in self.each_way(signal, *self.filter_of(taps), "--mode", mode):
                self.assert_close(result, expected, np.float32)

    def test_correlate_with_a_complex_filter(self):
        signal, taps = noise(1000, float), noise(31, complex)
        np.save(self.input, signal)
        result = self.dfft("convolve", self.filter_of(taps)[-1], "--correlate")
        self.assert_close(result, scipy.signal.correlate(signal, taps), complex)

    def test_convolve_images(self):
        images, taps = noise((2, 300, 200)), noise((5, 8))
        expected = scipy.signal.fftconvolve(wide(images), wide(taps)[None], axes=(1, 2))
        for result in self.each_way(images, *self.filter_of(taps), "--axes", "1,2"):
            self.assert_close(result, expected, np.float32)
        self.assert_refused("(5, 8)", "--axes", command=self.filter_of(taps))

    def test_a_filter_at_another_rate_keeps_its_gain(self):
        self.input.write_bytes(wav_bytes(np.full(2000, 0.5)))
        taps = scipy.signal.windows.hann(801) / 400
        lines = [f"{i / 16000},{tap}\n" for i, tap in enumerate(taps)]
        (self.folder / "filter.csv").write_text("".join(["time,tap\n", *lines]))
        flags = ["convolve", "--filter", self.folder / "filter.csv", "--mode", "valid"]
        self.assert_refused("8000 Hz", "16000 Hz", command=flags)
        self.assert_within(self.dfft(*flags, "--resample"), np.full(1600, 0.5), 1e-4)

    def test_empty_inputs(self):
        commands = (
            ["stft"],
            ["features", "--sample-rate", RATE],
            ["psd"],
            ["bins", "--frequencies", 0.1],
            self.filter_of(noise(3)),
        )
        for command in commands:
            with self.subTest(command[0]):
                np.save(self.input, np.empty((0, 4096)))
                self.assertEqual(len(self.dfft(*command)), 0)
                np.save(self.input, np.empty((2, 0)))
                self.assert_refused("no samples", command=command)
