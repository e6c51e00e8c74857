"""Times spectral plans on one thread beside SciPy and librosa, and checks that they agree.

    build/peers/bin/python tools/bench/spectral.py [CASE...]

Contenders alternate in one process, pinned to one CPU. A peer that can be called in several ways
counts with its fastest in each round. dfft is planned beforehand, and writes to an existing array.
DFFT_LIBRARY names another library than that of build/release.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import librosa
import numpy as np
import scipy.fft
import scipy.signal
from checkout import dfft
from numpy.typing import NDArray

Array = NDArray[Any]

BATCH, LONG = (4000, 8192), (1 << 24,)


@dataclass
class Case:
    signal: Array
    plan: dfft.Plan
    peers: list[Callable[[], Array]]  # the first is the one whose result is compared
    target: float | None = None
    inverse: bool = False


def noise(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32)


def in_chunks(
    signal: Array, out: Array, rows: int, work: Callable[[Array, Array], object]
) -> Array:
    for first in range(0, len(signal), rows):
        work(signal[first : first + rows], out[first : first + rows])
    return out


def log_magnitude(context: dfft.Context) -> Case:
    signal, out = noise(BATCH), np.zeros((BATCH[0], BATCH[1] // 2 + 1), np.float32)

    def work(rows: Array, into: Array) -> None:
        np.log(np.abs(scipy.fft.rfft(rows), out=into), out=into)

    plan = context.plan_fft(BATCH, np.float32, output="log")
    return Case(signal, plan, [lambda: in_chunks(signal, out, 16, work)], 4)


def log_mel(context: dfft.Context) -> Case:
    signal = noise(BATCH)

    def peer() -> Array:
        mel = librosa.feature.melspectrogram(
            y=signal, sr=16000, n_fft=400, hop_length=160, n_mels=80
        )
        return np.asarray(librosa.power_to_db(mel))

    plan = context.plan_stft(
        BATCH, np.float32, sample_rate=16000, length=400, hop=160, mels=80, output="log_mel"
    )
    return Case(signal, plan, [peer], 10)


def welch(context: dfft.Context) -> Case:
    signal = noise(LONG)
    plan = context.plan_welch(LONG, np.float32, window_length=8192)
    return Case(signal, plan, [lambda: scipy.signal.welch(signal, nperseg=8192)[1]], 10)


def coherence(context: dfft.Context) -> Case:
    pair = noise((2, 1 << 23))
    pair[1] += pair[0]
    plan = context.plan_welch(pair.shape, np.float32, window_length=4096, pair="coherence")
    return Case(pair, plan, [lambda: scipy.signal.coherence(*pair, nperseg=4096)[1]], 15)


def zoom(context: dfft.Context) -> Case:
    signal = noise((1000, 8192))
    plan = context.plan_czt(signal.shape, np.float32, 1024, 0.1, 0.01 / 1024)
    planned = scipy.signal.ZoomFFT(8192, [0.1, 0.11], 1024, fs=1)
    return Case(signal, plan, [lambda: planned(signal)], 2)


def fir(context: dfft.Context) -> Case:
    signal, taps = noise(LONG), scipy.signal.firwin(4097, 0.2).astype(np.float32)
    plan = context.plan_convolve(LONG, np.float32, taps=taps)
    return Case(signal, plan, [lambda: scipy.signal.oaconvolve(signal, taps)], 4)


def stft(context: dfft.Context) -> Case:
    signal = noise((1 << 22,))
    return Case(signal, context.plan_stft(signal.shape, np.float32), [lambda: librosa.stft(signal)])


def istft(context: dfft.Context) -> Case:
    plan = context.plan_stft((1 << 22,), np.float32)
    spectrogram = plan.forward(noise((1 << 22,)))
    by_frames = np.asfortranarray(spectrogram)
    return Case(spectrogram, plan, [lambda: librosa.istft(by_frames)], inverse=True)


def bins(context: dfft.Context) -> Case:
    signal, chosen = noise((1000, 8192)), [50, 100, 150, 1000]
    plan = context.plan_bins(signal.shape, np.float32, frequencies=chosen, sample_rate=8192)
    return Case(signal, plan, [lambda: scipy.fft.rfft(signal)[:, chosen]])


def convolve_2d(context: dfft.Context) -> Case:
    signal, taps = noise((2048, 2048)), noise((31, 31))
    plan = context.plan_convolve(signal.shape, np.float32, axes=[0, 1], taps=taps, mode="same")
    ways = [scipy.signal.fftconvolve, scipy.signal.oaconvolve]
    return Case(signal, plan, [partial(way, signal, taps, "same") for way in ways])


def dct(context: dfft.Context) -> Case:
    signal = noise((1000, 8192))
    return Case(signal, context.plan_dct(signal.shape, np.float32), [lambda: scipy.fft.dct(signal)])


def dct_2d(context: dfft.Context) -> Case:
    signal = noise((2048, 2048))
    plan = context.plan_dct(signal.shape, np.float32, axes=[0, 1])
    return Case(signal, plan, [lambda: scipy.fft.dctn(signal)])


CASES = {
    make.__name__: make
    for make in [
        log_magnitude,
        log_mel,
        welch,
        coherence,
        zoom,
        fir,
        stft,
        istft,
        bins,
        convolve_2d,
        dct,
        dct_2d,
    ]
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(name: str, case: Case, rounds: int) -> str:
    run = case.plan.inverse if case.inverse else case.plan.forward
    out = run(case.signal)
    expected = case.peers[0]()
    difference = np.linalg.norm((out - expected).ravel()) / np.linalg.norm(expected.ravel())
    if not difference < 1e-4:
        sys.exit(f"{name}: the results differ by {difference:.1e}")
    own, peer = [], []
    for _ in range(rounds):
        own.append(seconds(lambda: run(case.signal, out)))
        peer.append(min(seconds(way) for way in case.peers))
    ratios = [theirs / ours for ours, theirs in zip(own, peer, strict=True)]
    low, ratio, high = statistics.quantiles(ratios, n=4)
    extra_bytes = case.plan.workspace_bytes + case.plan.query("table_bytes")
    verdict = (
        ""
        if case.target is None
        else f"{case.target}x {'met' if ratio >= case.target else 'MISSED'}"
    )
    return (
        f"{name:14}{statistics.median(own) * 1e3:9.1f}{statistics.median(peer) * 1e3:9.1f}"
        f"{ratio:8.1f}x ({low:4.1f}-{high:4.1f}){extra_bytes / 2**20:10.2f}"
        f"{difference:12.1e}  {verdict}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    if arguments.rounds < 2:
        parser.error("--rounds must be at least 2")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    context = dfft.Context(threads=1)
    print(f"SciPy {scipy.__version__}, librosa {librosa.__version__}, {arguments.rounds} rounds")
    print("case            dfft ms  peer ms    ratio (quartiles) extra MiB  difference  target")
    for name in arguments.cases or CASES:
        print(measure(name, CASES[name](context), arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
