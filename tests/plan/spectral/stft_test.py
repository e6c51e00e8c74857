"""STFTs, their inverses, mel features and streams, beside SciPy and librosa."""

import itertools
import unittest
import warnings

import librosa
import numpy as np
import scipy.signal
from case import DTYPES, INVERSE, REALS, RECORDINGS, Case, dfft, noise, recordings, wide

PRESETS = ["librosa", "scipy", "torchaudio", "tensorflow", "whisper"]
# The transform's length, the window's, and the hop.
SIZES = [(64, 64, 16), (64, 41, 10), (51, 51, 17), (51, 30, 7), (400, 400, 160), (2048, 1500, 512)]


def sized(length, window_length, hop, **options):
    return {"length": length, "window_length": window_length, "hop": hop, **options}


def librosa_bank(**sizes):
    with warnings.catch_warnings(action="ignore"):
        return librosa.filters.mel(sr=22050, **sizes)


def whisper_features(audio):
    """Whisper's recipe, from librosa's parts."""
    power = np.abs(librosa.stft(wide(audio), n_fft=400, hop_length=160, pad_mode="reflect")) ** 2
    mel = librosa.filters.mel(sr=16000, n_fft=400, n_mels=80) @ power[..., :-1]
    logarithm = np.log10(np.maximum(mel, 1e-10))
    return (np.maximum(logarithm, logarithm.max() - 8) + 4) / 4


class Warnings(Case):
    def test_mel_bands_without_a_bin(self):
        empty = np.count_nonzero(~librosa_bank(n_fft=64, n_mels=40).any(axis=1))
        with warnings.catch_warnings(action="ignore"):
            self.plan("stft", noise(500), length=512, mels=40, output="mel")
            self.assertEqual(self.context.query_text("warnings"), "")
            self.plan("stft", noise(500), length=64, mels=40, output="mel")
        self.assertIn(f"{empty} of 40 mel bands hold no bin", self.context.query_text("warnings"))


class Filling(Case):
    def test_pad_to_is_silence_after_each_signal(self):
        """The ends' padding mirrors the filled signal, which may reach back into its samples."""
        for samples in [0, 1, 150, 1000, 3900, 4000, 4500]:
            with self.subTest(samples=samples):
                signal = noise((2, samples))
                filled = np.pad(signal, [(0, 0), (0, max(0, 4000 - samples))])
                options = {"length": 400, "hop": 160, "padding": "reflect"}
                plan = self.plan("stft", signal, pad_to=4000, **options)
                expected = librosa.stft(wide(filled), n_fft=400, hop_length=160, pad_mode="reflect")
                spectrogram = plan.run(signal)
                self.assert_close(spectrogram, expected)
                self.assert_close(plan.run(spectrogram, direction=INVERSE), signal)

    def test_pad_to_with_signal_lengths(self):
        signal = noise((2, 3000))
        filled = np.pad(signal, [(0, 0), (0, 200)])
        filled[1, 700:] = 0
        result = self.forward(
            "stft", signal, preset="whisper", pad_to=3200, signal_lengths=[3000, 700]
        )
        self.assert_same(result, self.forward("stft", filled, preset="whisper"))


class Stft(Case):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=UserWarning))

    def test_scipy(self):
        boundaries = {"zeros": "zeros", "reflect": "even", "edge": "constant"}
        for (length, window, hop), dtype in itertools.product(SIZES, DTYPES):
            signal = noise((2, 3, 3 * length + 5), dtype)
            for padding, detrend in zip(boundaries, [False, "constant", False], strict=True):
                with self.subTest(length=length, window=window, dtype=dtype, padding=padding):
                    expected = scipy.signal.stft(
                        wide(signal),
                        nperseg=window,
                        noverlap=window - hop,
                        nfft=length,
                        boundary=boundaries[padding],
                        detrend=detrend,
                    )[2]
                    options = sized(length, window, hop, preset="scipy", padding=padding)
                    result = self.forward(
                        "stft", signal, detrend="mean" if detrend else "none", **options
                    )
                    self.assert_close(result, expected)
        signal = noise(3000)
        self.assert_close(
            self.forward("stft", signal, preset="scipy"), scipy.signal.stft(signal)[2]
        )

    def test_librosa(self):
        for (length, window, hop), dtype in itertools.product(SIZES, REALS):
            for samples, center, padding in [
                (5 * length + 3, 1, "zeros"),
                (5 * length, 0, "zeros"),
                (2 * length, 1, "reflect"),
                (length // 5, 1, "reflect"),
                (1, 1, "reflect"),
                (length, 1, "edge"),
            ]:
                with self.subTest(length=length, window=window, samples=samples, padding=padding):
                    signal = noise((3, samples), dtype)
                    expected = librosa.stft(
                        wide(signal),
                        n_fft=length,
                        win_length=window,
                        hop_length=hop,
                        center=center,
                        pad_mode=padding.replace("zeros", "constant"),
                    )
                    options = sized(length, window, hop, center=center, padding=padding)
                    self.assert_close(self.forward("stft", signal, **options), expected)
                    result = self.forward("stft", signal, order="time_frequency", **options)
                    self.assert_close(result, expected.swapaxes(-1, -2))
        signal = noise(30000)
        self.assert_close(self.forward("stft", signal), librosa.stft(wide(signal)))

    def test_frame_counts_of_the_presets(self):
        signal = noise(8192)
        for preset, expected in zip(PRESETS, [52, 53, 52, 49, 51], strict=True):
            plan = self.plan("stft", signal, preset=preset, window_length=400, hop=160)
            self.assertEqual((plan.query("frames"), plan.frames(8192)), (expected, expected))
        plan = self.plan(
            "stft", signal, preset="tensorflow", window_length=400, hop=160, tail="pad_all"
        )
        self.assertEqual(plan.spectrum.shape, (52, 257))
        self.assertEqual(self.forward("stft", noise(99), preset="tensorflow").shape, (0, 513))
        self.assertEqual(self.forward("stft", noise((0, 999)), preset="whisper").shape, (0, 80, 6))

    def test_reflection_leaves_out_the_end_sample(self):
        options = sized(4, 4, 2, window="rectangular", padding="reflect")
        self.assert_close(
            self.forward("stft", np.arange(1.0, 9), **options)[0], [8, 10, 18, 26, 28]
        )

    def test_frames_and_their_inverse(self):
        for dtype in [np.float32, np.complex128]:
            signal = noise((2, 1000), dtype)
            plan = self.plan(
                "stft", signal, **sized(100, 100, 30, center=0, window="hamming", output="frames")
            )
            window = scipy.signal.get_window("hamming", 100)[:, None]
            frames = plan.run(signal)
            self.assert_close(
                frames, librosa.util.frame(signal, frame_length=100, hop_length=30) * window
            )
            self.assert_close(plan.run(frames, direction=INVERSE), signal)

    def test_there_and_back(self):
        for (length, window, hop), dtype, preset in itertools.product(SIZES, DTYPES, PRESETS[:3]):
            with self.subTest(length=length, window=window, dtype=dtype, preset=preset):
                signal = noise((3, 41 * hop), dtype)
                plan = self.plan("stft", signal, **sized(length, window, hop, preset=preset))
                self.assert_close(plan.run(plan.run(signal), direction=INVERSE), signal)
        ones = np.ones(50000, np.float32)
        plan = self.plan("stft", ones, **sized(512, 512, 128, window="rectangular"))
        self.assert_close(plan.run(plan.run(ones), direction=INVERSE), ones)

    def test_the_inverse_of_any_spectrogram_has_the_length_asked_for(self):
        for (length, window, hop), extra in itertools.product(SIZES[:2] + SIZES[4:], [0, 7]):
            spectrogram = noise((2, length // 2 + 1, 30), np.complex128)
            samples = 29 * hop + extra
            expected = librosa.istft(
                spectrogram, n_fft=length, win_length=window, hop_length=hop, length=samples
            )
            plan = self.context.plan(
                "stft", (2, samples), np.float64, frames=30, **sized(length, window, hop)
            )
            self.assert_close(plan.run(spectrogram, direction=INVERSE), expected)
        spectrogram = noise((129, 20), np.complex128)
        expected = scipy.signal.istft(spectrogram)[1]
        plan = self.context.plan(
            "stft", (expected.size + 999,), np.float64, preset="scipy", frames=20
        )
        result = plan.run(spectrogram, direction=INVERSE)
        self.assert_close(result[: expected.size], expected)
        self.assertFalse(result[expected.size + 128 :].any())

    def test_a_window_that_cannot_be_inverted(self):
        signal = noise(1000)
        for options in [sized(64, 64, 64), sized(64, 64, 65, window="rectangular")]:
            plan = self.plan("stft", signal, **options)
            self.assert_refused("cannot be inverted", plan.run, plan.run(signal), direction=INVERSE)

    def test_mel_bands(self):
        for dtype, htk, norm, order in itertools.product(REALS, [0, 1], ["slaney", None], [0, 1]):
            signal = noise((3, 9000), dtype)
            expected = librosa.feature.melspectrogram(
                y=wide(signal),
                sr=11025,
                n_fft=511,
                hop_length=100,
                n_mels=40,
                fmin=30,
                fmax=5000,
                htk=htk,
                norm=norm,
                power=1 + order,
                dtype=np.float64,
            )
            plan = self.plan(
                "stft",
                signal,
                sample_rate=11025,
                length=511,
                hop=100,
                mels=40,
                mel_min=30,
                mel_max=5000,
                mel_scale=["slaney", "htk"][htk],
                mel_norm=str(norm).lower(),
                output=["magnitude", "mel"][order],
                order=["frequency_time", "time_frequency"][order],
            )
            self.assert_close(plan.run(signal), expected.swapaxes(1, 1 + order), ulps=128)
            peaks = plan.frequencies()
            self.assert_close(peaks, librosa.mel_frequencies(42, fmin=30, fmax=5000, htk=htk)[1:-1])

    def test_mel_bands_of_very_long_frames(self):
        signal = noise(1 << 19)
        expected = librosa.feature.melspectrogram(
            y=wide(signal), n_fft=1 << 19, hop_length=1 << 18, n_mels=8
        )
        result = self.forward("stft", signal, length=1 << 19, hop=1 << 18, mels=8, output="mel")
        self.assert_close(result, expected, ulps=512)

    @unittest.skipUnless(RECORDINGS, "needs the recordings of alsa-utils")
    def test_recordings(self):
        for rate, audio in recordings():
            mel = librosa.feature.melspectrogram(y=wide(audio), sr=rate)
            result = self.forward("stft", audio, sample_rate=rate, output="log_mel")
            self.assert_within(result, librosa.power_to_db(mel), 4e-3)
            audio = scipy.signal.resample_poly(audio, 16000, rate).astype(np.float32)
            self.assert_within(
                self.forward("stft", audio, preset="whisper"), whisper_features(audio), 1e-4
            )

    def test_the_clamp_is_for_each_signal(self):
        for samples in [4000, 300000]:
            quiet = noise(samples) * np.logspace(0, -6, samples, dtype=np.float32)
            both = self.forward("stft", np.stack([quiet, 1000 * quiet]), preset="whisper")
            self.assert_same(both[0], self.forward("stft", quiet, preset="whisper"))
            self.assert_within(both[1], whisper_features(1000 * quiet), 1e-4)

    def test_signals_of_different_lengths(self):
        lengths = [5000, 0, 1, 159, 201, 4999, 1234, 3000]
        batch = noise((2, 4, 5000))
        for row, length in zip(batch.reshape(8, -1), lengths, strict=True):
            row[length:] = np.nan
        for preset in PRESETS:
            options = {"preset": preset, "order": "frequency_time", **sized(400, 400, 160)}
            result = self.forward("stft", batch, signal_lengths=lengths, **options)
            for i, length in enumerate(lengths):
                own = batch[i // 4, i % 4, :length]
                alone = self.forward("stft", own, **options) if length else result[0, 0, :, :0]
                self.assert_same(result[i // 4, i % 4, :, : alone.shape[1]], alone)
                self.assertFalse(result[i // 4, i % 4, :, alone.shape[1] :].any())
        plan = self.plan("stft", batch, signal_lengths=lengths, **sized(400, 400, 100))
        self.assert_close(plan.run(plan.run(batch), direction=INVERSE), np.nan_to_num(batch))

    def test_a_part_of_the_frames(self):
        signal = noise((3, 4000))
        for preset in PRESETS:
            options = {
                "preset": preset,
                "order": "frequency_time",
                "dynamic_range": 0,
                **sized(400, 400, 160),
            }
            whole = self.forward("stft", signal, **options)
            frames = whole.shape[-1]
            for first, count in [(0, 1), (1, 9), (frames - 1, 1), (5, frames - 5)]:
                box = {
                    "spectrum_lower": [1, 0, first],
                    "spectrum_extent": [2, whole.shape[1], count],
                }
                plan = self.plan("stft", signal, **box, **options)
                self.assertLessEqual(plan.signal.extent[1], 160 * count + 241)
                self.assert_same(plan.run(signal[plan.signal.box].copy()), whole[plan.spectrum.box])

    def test_refusals(self):
        signal = noise((2, 4000))
        part = {"spectrum_lower": [0, 0, 0], "spectrum_extent": [2, 80, 3]}
        for words, options in [
            ("48000 Hz.*16000 Hz", {"preset": "whisper", "sample_rate": 48000}),
            ("length is 64; it must be from window_length", sized(64, 65, 1)),
            ("signal_lengths has 1 values", {"signal_lengths": [1]}),
            ("signal 1 4001 samples", {"signal_lengths": [1, 4001]}),
            ("mel bands need a real signal, and an output", {"mels": 40}),
            ("mel_min below mel_max", {"output": "mel", "mel_min": 20000}),
            ("need the option sample_rate", {"output": "mel", "preset": "scipy"}),
            ("does not tell a signal's peak", {"preset": "whisper", **part}),
            ("overflows", {"frames": 2**62}),
        ]:
            self.assert_refused(words, self.plan, "stft", signal, **options)

    def streamed(self, stream, signal, cuts, blocking):
        pieces = np.split(signal.T.copy(), cuts)
        dtype, results = stream.result_dtype, []
        for i, piece in enumerate(pieces):
            last = i + 1 == len(pieces)
            out = np.full(stream.shape(len(piece), last), np.nan, dtype)
            results.append(stream.push(piece, out, last=last, wait=blocking))
        if not blocking:
            results = dfft.wait_all(results)
        return np.concatenate(results).transpose(1, 2, 0)

    def test_a_stream_gives_the_same_frames(self):
        random = np.random.default_rng(2)
        framings = [
            sized(64, 64, 16),
            sized(51, 30, 7),
            sized(16, 16, 45),
            sized(8, 8, 8, tail="pad_all"),
        ]
        for preset, framing in itertools.product(PRESETS, framings):
            options = {"preset": preset, "order": "frequency_time", "dynamic_range": 0, **framing}
            stream = self.context.stream(np.float32, 2, **options)
            for samples, pieces in [(1, 1), (20, 40), (90, 200), (1000, 9)]:
                with self.subTest(samples=samples, **options):
                    signal = noise((2, samples))
                    cuts = np.sort(random.integers(0, samples + 1, pieces))
                    result = self.streamed(stream, signal, cuts, blocking=pieces != 9)
                    self.assert_same(result, self.forward("stft", signal, **options))

    def test_a_stream_longer_than_its_buffer(self):
        for channels, dtype, options in [
            (1, np.float32, {"preset": "whisper", "dynamic_range": 0}),
            (5, np.complex128, sized(32, 32, 500, padding="reflect")),
        ]:
            signal = noise((channels, 300001 // channels), dtype)
            result = self.streamed(
                self.context.stream(dtype, channels, **options), signal, [7, 20000], True
            )
            self.assert_same(result, self.forward("stft", signal, **options))
        self.assert_refused(
            "cannot know the signal's peak", self.context.stream, np.float32, 1, preset="whisper"
        )
