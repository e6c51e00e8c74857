"""Compares the presets torchaudio, tensorflow and whisper with those libraries themselves.

They are too large for CI, so this runs on demand, in an environment that has SciPy and any of
torchaudio, tensorflow and openai-whisper. Those that are missing are reported as skipped.

    PYTHONPATH=tests/support python tests/plan/spectral/heavy_presets.py -v
"""

import importlib
import itertools
import unittest

import numpy as np
import scipy.signal
from case import INVERSE, Case, noise, recordings, wide

# The transform's length, the window's, and the hop.
SIZES = [(400, 400, 160), (512, 401, 100), (255, 200, 64)]


def signals():
    """At 16 kHz."""
    yield noise(8192)
    for rate, audio in recordings():
        yield scipy.signal.resample_poly(audio, 16000, rate).astype(np.float32)


class HeavyPresets(Case):
    def peer(self, name):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError:
            self.skipTest(f"needs {name}")

    def stft(self, signal, preset, sizes=(), **options):
        options |= dict(zip(["length", "window_length", "hop"], sizes, strict=False))
        return self.forward("stft", signal, preset=preset, **options)

    def test_whisper(self):
        whisper = self.peer("whisper")
        for audio, mels in itertools.product(signals(), [80, 128]):
            expected = whisper.log_mel_spectrogram(audio, mels).numpy()
            self.assert_within(self.stft(audio, "whisper", mels=mels), expected, 1e-4)

    def test_torchaudio(self):
        torch, transforms = self.peer("torch"), self.peer("torchaudio.transforms")
        torch.set_default_dtype(torch.float64)
        self.addCleanup(torch.set_default_dtype, torch.float32)
        for audio, sizes in itertools.product(map(wide, signals()), [(), *SIZES]):
            framing = dict(zip(["n_fft", "win_length", "hop_length"], sizes, strict=False))
            tensor = torch.from_numpy(audio)
            spectrogram = transforms.Spectrogram(power=None, **framing)(tensor)
            self.assert_close(self.stft(audio, "torchaudio", sizes), spectrogram.numpy())
            for rate in [16000, 11025]:
                mel = transforms.MelSpectrogram(rate, **framing)(tensor)
                result = self.stft(audio, "torchaudio", sizes, sample_rate=rate, output="log_mel")
                self.assert_within(result, transforms.AmplitudeToDB()(mel).numpy(), 1e-6)
        plan = self.plan("stft", audio, preset="torchaudio")
        spectrogram = noise(plan.spectrum.shape, np.complex128)
        expected = transforms.InverseSpectrogram()(torch.from_numpy(spectrogram), audio.size)
        self.assert_close(plan.run(spectrogram, direction=INVERSE), expected.numpy(), 256)

    def test_tensorflow(self):
        tf = self.peer("tensorflow")
        for audio, (length, window, hop) in itertools.product(map(wide, signals()), SIZES):
            expected = tf.signal.stft(audio, window, hop, length, pad_end=True).numpy()
            result = self.stft(audio, "tensorflow", (length, window, hop), tail="pad_all")
            self.assert_close(result, expected)
            magnitude = np.abs(tf.signal.stft(audio, window, hop))
            bins = magnitude.shape[-1]
            bands = tf.signal.linear_to_mel_weight_matrix(
                num_spectrogram_bins=bins, dtype=tf.float64
            )
            result = self.stft(audio, "tensorflow", window_length=window, hop=hop, output="log_mel")
            self.assert_within(result, np.log(magnitude @ bands.numpy() + 1e-6), 1e-6)


if __name__ == "__main__":
    unittest.main()
