#!/usr/bin/env python3
"""Each command on an input and on ten times as much. Fails at a cliff, or beyond --memory."""

import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np

MEMORY_MIB = 64  # most of the smaller inputs fit into it, and none of the larger ones
MOST_GROWTH = 30  # work that grows with the square would take 100 times as long
SAMPLES = 2_000_000
REPEATS = 3

# A child's peak includes its parent's size at the fork, so a small process measures it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def noise(shape):
    return np.random.default_rng(1).random(shape, np.float32)


def array(shape_of, order="C"):
    def write(path, size):
        with path.open("wb") as file:
            np.save(file, np.asarray(noise(shape_of(size)), order=order))

    return write


def table(shape_of):
    return lambda path, size: np.savetxt(path, noise(shape_of(size // 10)), "%.4f", ",", header="")


def sound(channels):
    def write(path, size):
        with wave.open(str(path), "wb") as file:
            file.setparams((channels, 2, 48000, 0, "NONE", ""))
            file.writeframes(np.random.default_rng(1).bytes(2 * size))

    return write


def folder(path, size):
    path.mkdir()
    for number in range(size // 20_000):
        np.save(path / f"{number}.npy", noise(1000))


FRAMED = ["stft --length 256", "features --sample-rate 16000", "psd"]
ALL = ["fft", *FRAMED, "bins --frequencies 0.1", "convolve --filter taps.npy"]
COLUMNS = ["fft --axes 0", "fft --axes all", "convolve --filter taps.npy --axes 0"]
CASES = {
    "one signal": (array(lambda size: size), [*ALL, "fft --plot out.svg"]),
    "8 long rows": (array(lambda size: (8, size // 8)), [*ALL, *COLUMNS[:2]]),
    "rows of 4000": (array(lambda size: (size // 4000, 4000)), [*ALL, *COLUMNS, "fft -o out.csv"]),
    "8 long columns": (array(lambda size: (size // 8, 8)), ["fft", *COLUMNS]),
    "8 long rows, Fortran order": (array(lambda size: (8, size // 8), "F"), ALL),
    "rows of 4000, Fortran order": (array(lambda size: (size // 4000, 4000), "F"), ALL),
    "a tall table": (table(lambda size: (size // 4, 4)), ["fft --time none"]),
    "a wide table": (table(lambda size: (100, size // 100)), ["fft --time none"]),
    "a sound of 2 channels": (sound(2), ["fft", "features --preset whisper --resample"]),
    "a sound of 64 channels": (sound(64), ["fft", "psd --resample --sample-rate 16000"]),
    "a folder": (folder, ["fft -o out/ --overwrite"]),
}


def measure(dfft, command, path):
    """The least processor time of a few runs, and the highest peak in MiB."""
    words = [dfft, *command.split(), path, "--memory", f"{MEMORY_MIB}M", "--threads", "1"]
    words += [] if "-o" in words else ["-o", "out.npy"]
    lines = [
        subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *words], cwd=path.parent)
        for _ in range(REPEATS)
    ]
    seconds, peaks = zip(*(map(float, line.split()) for line in lines), strict=True)
    return min(seconds), max(peaks)


def main(dfft, *names):
    faults = 0
    print("| Input | Command | Seconds | At ten times | Growth | Peak MiB |\n|" + "---|" * 6)
    for name in names or CASES:
        write, commands = CASES[name]
        with tempfile.TemporaryDirectory(dir="/var/tmp") as place:
            paths = [Path(place, "small"), Path(place, "large")]
            np.save(Path(place, "taps.npy"), noise(31))
            write(paths[0], SAMPLES)
            write(paths[1], 10 * SAMPLES)
            for command in commands:
                (small, first), (large, second) = (measure(dfft, command, path) for path in paths)
                growth, peak = large / small, max(first, second)
                faults += growth > MOST_GROWTH or peak > MEMORY_MIB
                figures = f"{small:.3f} | {large:.3f} | {growth:.1f} | {peak:.0f}"
                print(f"| {name} | `{command}` | {figures} |", flush=True)
    sys.exit(f"{faults} cases grow too fast, or exceed their memory" if faults else 0)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"usage: growth.py DFFT [INPUT...], where an INPUT is one of {list(CASES)}")
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
