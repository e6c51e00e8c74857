"""A spread of plans. `python spread.py FOLDER NAME...` writes their generated kernels there.

It runs on the simulator, whose SIMULATED_ARCHITECTURE is the GPU that they are for.
"""

import os
import sys
from pathlib import Path

import numpy as np

CLIPS = (64, 480000)
LONG = (1 << 26,)


def rows(dtype, length, kind="fft", **options):
    return kind, (4096, length), dtype, options


def fir(taps, dtype="float32"):
    return "convolve", LONG, dtype, {"taps": np.ones(taps, dtype)}


# Those of the benchmark, and then one or more for each other part of a kernel.
PLANS = {
    "log-magnitude": rows("float32", 8192, output="log"),
    "whisper": ("stft", CLIPS, "float32", {"preset": "whisper"}),
    "mel": ("stft", CLIPS, "float32", {"preset": "torchaudio", "length": 1024, "output": "mel"}),
    "stft-512": ("stft", CLIPS, "float32", {"length": 512, "hop": 128}),
    "stft-2048": ("stft", CLIPS, "float32", {"length": 2048, "hop": 512}),
    "welch": ("welch", LONG, "float32", {"window_length": 4096}),
    **{f"fir-{taps}": fir(taps) for taps in (257, 1025, 4097)},
    "circular": rows("float32", 4096, "convolve", taps=np.ones(4096, "f"), mode="circular"),
    "dct": rows("float32", 4096, "dct"),
    "bins": rows("float32", 8192, "bins", frequencies=[0.1, 0.2, 0.3, 0.4]),
    "middle-axis": ("fft", (64, 1024, 512), "float32", {"axes": [1]}),
    **{
        f"complex-{length}": rows("complex64", length)
        for length in (64, 256, 1024, 4096, 8192, 16384, 400, 1000, 3000, 127, 1009, 4099)
    },
    **{f"real-{length}": rows("float32", length) for length in (400, 1024, 8192, 16000, 32768)},
    **{f"double-{length}": rows("complex128", length) for length in (256, 4096, 8192, 509)},
    **{
        f"plane-{dtype}-{side}": ("fft", (500, side, side), dtype, {"axes": [1, 2]})
        for dtype, side in [("complex64", 64), ("float32", 128), ("float64", 28), ("complex64", 8)]
    },
    "slabs": ("fft", (512, 512, 512), "complex64", {"axes": [0, 1, 2], "distribution": "slab"}),
    "pencils": ("fft", (384, 384, 384), "float64", {"axes": [0, 1, 2], "distribution": "pencil"}),
    "real-odd": rows("float32", 2205, output="phase"),
    "real-prime": rows("float64", 257, window="hann", detrend="mean"),
    "decibels": ("stft", CLIPS, "float32", {"output": "db"}),
    "frames": ("stft", CLIPS, "complex64", {"length": 300, "output": "frames"}),
    "stft-double": ("stft", CLIPS, "float64", {"preset": "scipy", "padding": "edge"}),
    "mel-double": ("stft", CLIPS, "float64", {"preset": "tensorflow", "output": "log_mel"}),
    "welch-short": ("welch", CLIPS, "float32", {}),
    "welch-double": ("welch", CLIPS, "complex128", {"window_length": 1000}),
    "fir-complex": fir(100, "complex64"),
    "fir-double": fir(100, "float64"),
    "dct-columns": ("dct", (512, 512), "float32", {"axes": [0]}),
    "dct-1": rows("float32", 513, "dct", type=1, norm="ortho"),
    "dst-4": rows("float64", 960, "dst", type=4),
    "dct-4-odd": rows("float32", 125, "dct", type=4),
    "one-sided": rows("float32", 1024, one_sided=True),
    "half": rows("float16", 1000),
    "half-dct": rows("bfloat16", 512, "dct"),
    "half-stft": ("stft", CLIPS, "bfloat16", {"length": 512, "padding": "reflect"}),
    "stft-adjoint": ("stft", CLIPS, "float32", {"length": 1024, "adjoint": True}),
    "mel-gradient": (
        "stft",
        CLIPS,
        "float32",
        {"preset": "whisper", "output": "mel", "adjoint": 1},
    ),
    "magnitude-gradient": ("stft", CLIPS, "float32", {"output": "magnitude", "adjoint": True}),
    "filter": rows("float32", 4096, "filter", channel_axes=[0]),
    "poisson": rows("float64", 256, "filter", kinds="dct2", response_form="reciprocal_sum"),
    "modes": rows("complex64", 384, modes=256),
    "zoom": rows("complex64", 1000, "czt", count=500, first=0.1, step=1e-4),
    "coherence": ("welch", (64, 2, 480000), "float32", {"pair": "coherence"}),
    "bins-double": rows("complex128", 999, "bins", frequencies=[0], window="hann", detrend="mean"),
}


def write_sources(folder, names):
    from package import dfft  # those who only import PLANS have no simulator

    os.environ["SIMULATOR_SOURCES"] = folder
    context = dfft.Context(devices="cuda", fuse=1, kernel_cache="none")
    rank = dfft.Context(
        devices="cuda", fuse=1, kernel_cache="none", rendezvous="dry_run", rank=1, size=4
    )
    for name in names:
        kind, shape, dtype, options = PLANS[name]
        planner = rank if "distribution" in options else context
        getattr(planner, "plan_" + kind)(shape, dtype, **options)
        for number, path in enumerate(
            sorted(Path(folder).glob("[0-9]*.cu"), key=lambda p: int(p.stem))
        ):
            path.rename(path.with_name(f"{name}.{number}.cu"))


if __name__ == "__main__":
    write_sources(sys.argv[1], sys.argv[2:])
