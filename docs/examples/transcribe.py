"""Transcribes WAV files of up to 30 s with Whisper, from dfft's features.

python transcribe.py speech.wav...
python transcribe.py --reference speech.wav...    # from the model's own extractor
"""

import argparse

import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import dfft.torch

MODEL, RATE = "openai/whisper-tiny", 16000


def read(path: str) -> torch.Tensor:
    """One channel of 16-bit samples, at the model's rate and with a full scale of 1."""
    rate, samples = wavfile.read(path)
    if samples.dtype != np.int16 or samples.ndim != 1 or len(samples) > 30 * rate:
        raise SystemExit(f"{path}: this example takes one channel of 16 bits, for at most 30 s")
    return torch.tensor(resample_poly(samples / 32768, RATE, rate), dtype=torch.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", action="store_true")
    parser.add_argument("files", nargs="+")
    arguments = parser.parse_args()
    processor = WhisperProcessor.from_pretrained(MODEL)
    model = WhisperForConditionalGeneration.from_pretrained(MODEL)
    log_mel = dfft.torch.LogMel(preset="whisper")
    for path in arguments.files:
        clip = read(path)
        if arguments.reference:
            features = processor(
                clip.numpy(), sampling_rate=RATE, return_tensors="pt"
            ).input_features
        else:
            features = log_mel(clip[None])  # (1, 80, 3000)
        tokens = model.generate(features, language="en")
        print(f"{path}:{processor.batch_decode(tokens, skip_special_tokens=True)[0]}")


if __name__ == "__main__":
    main()
