"""Reads and writes sound files for the tests."""

import ctypes
import struct
import wave

import numpy as np

PCM, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")
RATE = 8000


def chunk(name, body, length=None):
    length = len(body) if length is None else length
    return name + struct.pack("<I", length) + body + bytes(len(body) % 2)


def encode(samples, bits, code):
    """Interleaved little-endian samples, from (channels, frames) in [-1, 1)."""
    frames = np.atleast_2d(samples).T.ravel()
    if code == FLOAT:
        return frames.astype(f"<f{bits // 8}").tobytes()
    integers = (frames.astype(np.float64) * 2 ** (bits - 1) + (128 if bits == 8 else 0)).astype(
        "<i4"
    )
    return integers.view(np.uint8).reshape(-1, 4)[:, : bits // 8].tobytes()


def wav_bytes(
    samples, bits=16, code=PCM, *, rate=RATE, form="plain", length=None, before=b"", after=b""
):
    """`form` is plain, extensible or rf64; `length` replaces the data's true length."""
    channels = len(np.atleast_2d(samples))
    frame = channels * bits // 8
    tag = EXTENSIBLE if form == "extensible" else code
    fmt = struct.pack("<HHIIHH", tag, channels, rate, rate * frame, frame, bits)
    if form == "extensible":
        fmt += struct.pack("<HHIH", 22, bits, 0, code) + GUID_TAIL
    data = encode(samples, bits, code)
    length = len(data) if length is None else length
    head = chunk(b"fmt ", fmt) + before
    if form != "rf64":
        riff_length = min(4 + len(head) + 8 + length + len(after), 2**32 - 1)
        return chunk(b"RIFF", b"WAVE" + head + chunk(b"data", data, length) + after, riff_length)
    body = head + chunk(b"data", data, 2**32 - 1) + after
    ds64 = chunk(b"ds64", struct.pack("<QQQI", 40 + len(body), length, length // frame, 0))
    return chunk(b"RF64", b"WAVE" + ds64 + body, 2**32 - 1)


def read_16_bit_mono(path):
    with wave.open(str(path)) as file:
        assert (file.getnchannels(), file.getsampwidth()) == (1, 2)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(2**15)


# libsndfile's codes for a container and an encoding.
LOSSLESS = {
    "aiff": 0x020002,
    "au": 0x030002,
    "w64": 0x0B0002,
    "flac": 0x170002,
    "caf": 0x180002,
    "nist": 0x070002,
    "rifx": 0x20010002,
    "voc": 0x080002,
    "mat5": 0x0D0002,
    "avr": 0x120002,
    "mpc2k": 0x210002,
}
LOSSY = {"ogg": 0x200060, "mp3": 0x230082}


def write_with_libsndfile(path, samples, format_code):
    library = ctypes.CDLL("libsndfile.so.1")
    library.sf_open.restype = ctypes.c_void_p
    channels, frames = samples.shape
    info = ctypes.create_string_buffer(
        struct.pack("qiiiiii", 0, RATE, channels, format_code, 0, 0, 0)
    )
    file = ctypes.c_void_p(library.sf_open(bytes(path), 0x20, info))
    assert file, f"libsndfile cannot write format {format_code:#x}"
    library.sf_writef_short(file, encode(samples, 16, PCM), ctypes.c_int64(frames))
    library.sf_close(file)
