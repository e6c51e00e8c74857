"""Times dfft.torch beside PyTorch on the CPU, forward and backward together, in float32.

    python tools/bench/pytorch.py [--threads N] [NAME...]

Contenders alternate in one process. A ratio is PyTorch's time over dfft's: the median of the
rounds, with its quartiles. DFFT_LIBRARY names another library than build/release's.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from checkout import dfft
from torch import Tensor

ours: Any = importlib.import_module("dfft.torch")
Function = Callable[..., Tensor]
# dfft's function, PyTorch's, and the inputs that need gradients.
Case = tuple[Function, Function, list[Tensor]]

RESOLUTIONS = [(1024, 120, 600), (2048, 240, 1200), (512, 50, 240)]


def leaf(*shape: int) -> Tensor:
    return torch.randn(shape, requires_grad=True)


def stft_magnitudes(stft: Function, length: int, hop: int, count: int) -> Function:
    window = torch.hann_window(count)
    return lambda x: stft(x, length, hop, count, window, return_complex=True).abs()


def module_magnitudes(length: int, hop: int, count: int) -> Function:
    options = {"length": length, "hop": hop, "window_length": count, "order": "time_frequency"}
    return ours.Spectrogram("torchaudio", "magnitude", **options)  # type: ignore[no-any-return]


def stft_loss(magnitudes: Callable[..., Function]) -> Case:
    """Parallel WaveGAN's: spectral convergence, and the distance between log-magnitudes."""
    target = torch.randn(16, 48000)

    def loss(functions: list[Function], x: Tensor) -> Tensor:
        total = torch.zeros(())
        for function in functions:
            found, wanted = function(x), function(target)
            convergence = torch.linalg.vector_norm(wanted - found) / torch.linalg.vector_norm(
                wanted
            )
            total = (
                total + convergence + ((found + 1e-3).log() - (wanted + 1e-3).log()).abs().mean()
            )
        return total

    own, peer = (
        [make(*each) for each in RESOLUTIONS]
        for make in (magnitudes, partial(stft_magnitudes, torch.stft))
    )
    return partial(loss, own), partial(loss, peer), [leaf(16, 48000)]


def log_mel() -> Case:
    """As in openai-whisper."""
    weights = torch.from_numpy(
        dfft.Context().plan_stft(400, "f", preset="whisper").mel_weights()
    ).float()
    magnitudes = stft_magnitudes(torch.stft, 400, 160, 400)

    def peer(x: Tensor) -> Tensor:
        y = (weights @ magnitudes(x)[..., :-1] ** 2).clamp(min=1e-10).log10()
        return (torch.maximum(y, y.amax((1, 2), keepdim=True) - 8) + 4) / 4

    return ours.LogMel(preset="whisper"), peer, [leaf(8, 480000)]


def fftconv(taps: int) -> Case:
    def peer(u: Tensor, k: Tensor) -> Tensor:
        n = dfft.next_fast_len(u.shape[-1] + taps - 1)
        return torch.fft.irfft(torch.fft.rfft(u, n) * torch.fft.rfft(k, n), n)[..., : u.shape[-1]]

    return ours.fftconv, peer, [leaf(8, 256, 4096), leaf(256, taps)]


def fields(*shape: int) -> Case:
    def round_trip(module: Any, x: Tensor) -> Tensor:
        return module.irfft2(module.rfft2(x))

    return partial(round_trip, ours), partial(round_trip, torch.fft), [leaf(*shape)]


CASES: dict[str, Callable[[], Case]] = {
    "STFT loss of 16 x 48000, by Spectrogram": partial(stft_loss, module_magnitudes),
    "STFT loss of 16 x 48000, by stft": partial(stft_loss, partial(stft_magnitudes, ours.stft)),
    "LogMel of 8 x 480000": log_mel,
    "fftconv of 8 x 256 x 4096, 4096 taps": partial(fftconv, 4096),
    "fftconv of 8 x 256 x 4096, 256 taps": partial(fftconv, 256),
    "rfft2 and irfft2 of 16 x 32 x 128 x 128": partial(fields, 16, 32, 128, 128),
    "rfft2 and irfft2 of 16 x 32 x 64 x 64": partial(fields, 16, 32, 64, 64),
}


def seconds(work: Callable[[], object], calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def spread(values: list[float]) -> str:
    low, middle, high = statistics.quantiles(values, n=4)
    return f"{middle:.2f} ({low:.2f}-{high:.2f})"


def measure(name: str, rounds: int) -> str:
    own, peer, inputs = CASES[name]()
    weights = torch.rand(peer(*inputs).shape)

    def both_passes(function: Function) -> list[Tensor]:
        result = function(*inputs)
        return [result.detach(), *torch.autograd.grad(result, inputs, weights)]

    for found, expected in zip(both_passes(own), both_passes(peer), strict=True):
        if not (found - expected).norm() < 2e-3 * expected.norm():
            sys.exit(f"{name}: the results differ by {(found - expected).norm() / expected.norm()}")
    times = [[seconds(partial(both_passes, f)) for f in (own, peer)] for _ in range(rounds)]
    medians = " | ".join(
        f"{1e3 * statistics.median(each):.1f}" for each in zip(*times, strict=True)
    )
    return f"| {name} | {medians} | {spread([theirs / mine for mine, theirs in times])} |"


def small_call(rounds: int) -> str:
    def nothing(x: Tensor) -> Tensor:
        return x.new_empty(0)

    empty = torch.library.custom_op("bench::empty", nothing, mutates_args=())
    x = torch.randn(64)
    calls = [partial(function, x) for function in (ours.rfft, empty, torch.fft.rfft)]
    times = [[1e6 * seconds(call, 2000) for call in calls] for _ in range(rounds)]
    own, base, peer = (statistics.median(each) for each in zip(*times, strict=True))
    beyond = spread([each[0] - each[1] for each in times])
    return (
        f"rfft of 64 points takes {own:.1f} us, {beyond} beyond an "
        f"empty custom operator's {base:.1f}; torch.fft takes {peer:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the cases' names")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    print(f"PyTorch {torch.__version__}, {arguments.threads} threads, {arguments.rounds} rounds")
    print("| Case | dfft, ms | PyTorch, ms | Speed-up |\n|---|---|---|---|")
    for name in CASES:
        if any(part in name for part in arguments.names):
            print(measure(name, arguments.rounds), flush=True)
    print(small_call(arguments.rounds))


if __name__ == "__main__":
    main()
