"""Values, shapes and types, against torch.fft, torch.stft and SciPy."""

import copy
import pickle
import random
import subprocess
import sys
import unittest
import warnings

import numpy as np
import scipy.fft
import scipy.signal
import torch
from case import CASES, DEVICE, SIMULATED, Case, dfft, noise, ours, wide

FAMILIES = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
DTYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]
NORMS = [None, "backward", "ortho", "forward"]
warnings.filterwarnings(
    "ignore", "(A window was not|ComplexHalf|stft with return_complex|The length of signal)"
)


def any_view(dice, shape, dtype):
    """Permuted, sliced, expanded, or lazily conjugated or negated."""
    order = dice.sample(range(len(shape)), len(shape))
    steps = [dice.choice([1, 1, 2]) for _ in shape]
    negated = not dtype.is_complex and dice.random() < 0.2
    x = noise(
        *(shape[axis] * steps[axis] for axis in order),
        dtype=dtype.to_complex() if negated else dtype,
    )
    x = x.permute([order.index(axis) for axis in range(len(shape))])
    x = x[tuple(slice(None, None, step) for step in steps)]
    if dice.random() < 0.1:
        x = x[:1].expand(shape)
    return x.conj().imag if negated else x.conj() if dice.random() < 0.3 else x


ERRORS = (RuntimeError, IndexError, TypeError)


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except ERRORS as error:
        return {kind for kind in ERRORS if isinstance(error, kind)}


class AsPeer(Case):
    def assert_as(self, peer, own, x, *arguments, roundings=16, **keywords):
        """It fails as the peer does, or gives its result. Returns whether there is one."""
        # PyTorch 2.6 fails on some expanded tensors.
        expected = outcome(peer, x.contiguous(), *arguments, **keywords)
        found = outcome(own, x, *arguments, **keywords)
        if isinstance(expected, set):
            self.assertIsInstance(found, set)
            self.assertLessEqual(expected, found)
            return False
        if isinstance(found, set):
            own(x, *arguments, **keywords)
        self.assert_close(found, expected, roundings=roundings)
        return True


class Transforms(AsPeer):
    def test_random_arguments(self):
        results = 0
        for seed in range(5 * CASES):
            dice = random.Random(seed)
            name, suffix = dice.choice(FAMILIES), dice.choice(["", "2", "n"])
            shape = [dice.randint(1, 9) for _ in range(dice.randint(1, 4))]
            real = name in ("rfft", "ihfft") and dice.random() < 0.95
            x = any_view(dice, shape, dice.choice(DTYPES[:2] if real else DTYPES))
            dims = dice.sample(range(len(shape)), dice.randint(1, len(shape)))
            dims = [dim - dice.choice([0, len(shape)]) + (dice.random() < 0.02) for dim in dims]
            sizes = [dice.choice([-1, *range(12), *range(1, 12)]) for _ in dims]
            keywords = {"s": sizes, "dim": dims} if suffix else {"n": sizes[0], "dim": dims[0]}
            keywords = {key: value for key, value in keywords.items() if dice.random() < 0.6}
            keywords["norm"] = dice.choice(NORMS)
            with self.subTest(
                seed=seed, name=name + suffix, shape=shape, dtype=x.dtype, **keywords
            ):
                both = getattr(torch.fft, name + suffix), getattr(ours, name + suffix)
                results += self.assert_as(*both, x, **keywords)
        self.assertGreater(results, 3 * CASES)

    def test_it_has_every_function_of_torch_fft(self):
        self.assertEqual(set(torch.fft.__all__) - set(ours.__all__), {"Tensor"})

    def test_integers_out_and_no_axes(self):
        x = torch.arange(12, device=DEVICE).view(3, 4)
        for name in FAMILIES:
            self.assertTrue(self.assert_as(getattr(torch.fft, name), getattr(ours, name), x))
        self.assertTrue(self.assert_as(torch.fft.fftn, ours.fftn, noise(3), dim=()))
        out = torch.empty(0, dtype=torch.complex64, device=DEVICE)
        self.assertIs(ours.rfft(x, out=out), out)
        self.assert_close(out, torch.fft.rfft(x))
        self.assertRaisesRegex(RuntimeError, "out has the type", ours.rfft, x, out=x.float())

    def test_empty_tensors(self):
        x = noise(0, 6, grad=True)
        self.assertEqual(
            [ours.rfft(x).shape, ours.irfft(x).shape, ours.dct(x).shape], [(0, 4), (0, 10), (0, 6)]
        )
        ours.rfft(x).abs().sum().backward()
        self.assertEqual(x.grad.shape, x.shape)
        self.assert_close(ours.fft(x, 3, dim=0), x.new_zeros(3, 6, dtype=torch.complex128))
        self.assertRaisesRegex(RuntimeError, "data points", ours.fft, x, dim=0)
        self.assertEqual(ours.stft(x, 4, return_complex=True).shape, (0, 3, 7))
        self.assertEqual(ours.fftconv(x[:, None], noise(1, 3)).shape, (0, 1, 6))
        self.assertEqual(ours.LogMel("whisper")(x).shape, (0, 80, 3000))

    def test_kept_modes(self):
        x = noise(2, 12, 10)
        rows = [0, 1, 2, -2, -1]
        kept = ours.rfft2(x, modes=(5, 4))
        self.assert_close(kept, torch.fft.rfft2(x)[:, rows, :3])
        full = kept.new_zeros(2, 12, 6)
        full[:, rows, :3] = kept
        self.assert_close(ours.irfft2(kept, s=(12, 10), modes=(5, 4)), torch.fft.irfft2(full))
        self.assert_close(ours.ifft(kept, 12, dim=1, modes=5), torch.fft.ifft(full[..., :3], dim=1))
        self.assert_close(ours.dct(x, modes=4), ours.dct(x)[..., :4])
        self.assertRaisesRegex(RuntimeError, "modes", ours.irfft2, full, modes=(5, 4))
        self.assertRaisesRegex(RuntimeError, "modes", ours.fft, x, modes=11)

    def test_cosine_and_sine_transforms_as_scipy(self):
        for seed in range(CASES):
            dice = random.Random(seed)
            name = dice.choice(["dct", "idct", "dst", "idst"])
            x = any_view(dice, [dice.randint(2, 9) for _ in range(3)], dice.choice(DTYPES))
            keywords = {"type": dice.randint(1, 4), "norm": dice.choice(NORMS)}
            if not x.is_complex():  # for which SciPy ignores it
                keywords["orthogonalize"] = dice.choice([None, False, True])
            n, dim = dice.choice([None, 2, 7, 12]), dice.randint(-3, 2)
            given = wide(x).numpy(force=True)
            with self.subTest(seed=seed, name=name, n=n, dim=dim, **keywords):
                expected = getattr(scipy.fft, name)(given, n=n, axis=dim, **keywords)
                found = getattr(ours, name)(x, n=n, dim=dim, **keywords)
                self.assert_close(found.cpu(), torch.from_numpy(expected), x.dtype)
                expected = getattr(scipy.fft, name + "n")(given, axes=(2, 0), **keywords)
                found = getattr(ours, name + "n")(x, dim=(2, 0), **keywords)
                self.assert_close(found.cpu(), torch.from_numpy(expected), x.dtype)


class Stfts(AsPeer):
    def test_random_arguments(self):
        results = 0
        for seed in range(CASES):
            dice = random.Random(seed)
            dtype, n = dice.choice(DTYPES[:2] * 2 + DTYPES), dice.choice([4, 9, 16, 50])
            x = any_view(
                dice, [dice.randint(1, 3), dice.randint(4, 200)][dice.randint(0, 1) :], dtype
            )
            count = dice.choice([n, n, dice.randint(2, n)])
            window = noise(count, dtype=dice.choice([dtype, dtype.to_real()])) * 0.1 + 1
            shared = {
                "hop_length": dice.choice([None, dice.randint(1, count)]),
                "win_length": count,
            }
            shared |= {"window": dice.choice([None, window, window]), "center": dice.random() < 0.7}
            shared |= {
                "normalized": dice.random() < 0.3,
                "onesided": dice.choice([None, None, False, True]),
            }
            mode = dice.choice(["reflect", "reflect", "constant", "replicate", "circular"])
            with self.subTest(seed=seed):
                keywords = {"pad_mode": mode, "return_complex": dice.random() < 0.9, **shared}
                if not self.assert_as(torch.stft, ours.stft, x, n, **keywords):
                    continue
                spectra = torch.stft(x, n, **keywords | {"return_complex": True})
                spectra = any_view(dice, spectra.shape, spectra.dtype)
                length = dice.choice([None, x.shape[-1], x.shape[-1] + 30, 3])
                if spectra.shape[-1] > 1:  # for one frame, the peer can be left with no samples
                    keywords = {"length": length, "return_complex": dtype.is_complex, **shared}
                    results += self.assert_as(torch.istft, ours.istft, spectra, n, **keywords)
        self.assertGreater(results, CASES // 3)

    def test_frames_that_are_aligned_to_the_window(self):
        x, window = noise(40), noise(6)
        expected = torch.fft.rfft(torch.nn.functional.pad(x.unfold(0, 6, 3) * window, [5, 5])).T
        found = ours.stft(
            x, 16, 3, 6, window, center=False, return_complex=True, align_to_window=True
        )
        self.assert_close(found, expected)


class Convolutions(Case):
    def test_as_scipy(self):
        for seed in range(CASES // 5):
            dice = random.Random(seed)
            length, taps = (dice.choice([1, 2, 7, 100, 3001]) for _ in range(2))
            u = any_view(dice, [2, 3, length], dice.choice(DTYPES))
            k = any_view(dice, [3, taps], u.dtype)
            arrays = wide(u).numpy(force=True), wide(k).numpy(force=True)[None]
            expected = scipy.signal.fftconvolve(*arrays, axes=2)[..., :length]
            with self.subTest(seed=seed):
                self.assert_close(ours.fftconv(u, k).cpu(), torch.from_numpy(expected), u.dtype)
        self.assertRaisesRegex(RuntimeError, "channels", ours.fftconv, u, k[:2])


class HalfPrecision(Case):
    def test_results_are_rounded_once_at_any_length(self):
        for dtype in (torch.float16, torch.bfloat16):
            x, k = noise(3, 5, 1009).to(dtype), noise(5, 30).float()
            spectrum = torch.complex32 if dtype == torch.float16 else torch.complex64
            roundings = 1 if dtype == torch.float16 else 16
            for name in ("fft", "ifft", "rfft", "ihfft", "rfft2"):
                expected = getattr(torch.fft, name)(wide(x))
                self.assert_close(getattr(ours, name)(x), expected, spectrum, roundings)
            found = ours.stft(x[0], 50, return_complex=True)
            self.assert_close(
                found, torch.stft(wide(x[0]), 50, return_complex=True), spectrum, roundings
            )
            self.assert_close(ours.irfft(x), torch.fft.irfft(wide(x)), dtype, 0.51)
            self.assert_close(ours.dct(x.mT, dim=1), ours.dct(wide(x)).mT, dtype, 0.51)
            self.assert_close(ours.fftconv(x, k), ours.fftconv(wide(x), wide(k)), dtype, 0.51)
            module = ours.LogMel("whisper", pad_to=0)
            self.assert_close(module(x), module(wide(x)), dtype, 0.51)
        self.assertEqual(ours.irfft(ours.rfft(x.half())).dtype, torch.float16)

    def test_gradients_have_the_type_of_the_input(self):
        k, module = noise(2, 9).float(), ours.Spectrogram(length=64, padding="reflect")
        functions = [ours.rfft, ours.dct, module, lambda x: ours.fftconv(x, k.to(x.device))]
        for function in [*functions, lambda x: ours.stft(x, 64, return_complex=True)]:
            x = noise(2, 301).bfloat16().requires_grad_()
            weights = torch.randn(function(x).shape).to(x).to(function(x).dtype)
            exact = wide(x).detach().requires_grad_()
            [found] = torch.autograd.grad(function(x), x, weights)
            [expected] = torch.autograd.grad(function(exact), exact, wide(weights))
            self.assert_close(found, expected, torch.bfloat16, 1)

    def test_autocast_keeps_spectra_and_features_in_single_precision(self):
        x = noise(2, 900).half()
        with torch.autocast(DEVICE, torch.float16):
            self.assert_close(ours.rfft(x * 1000), torch.fft.rfft(wide(x * 1000)), torch.complex64)
            self.assertEqual(ours.LogMel("whisper")(x).dtype, torch.float32)
            self.assertEqual(ours.fftconv(x, x.float()).dtype, torch.float16)


def power_of(x, n, hop, **keywords):
    window = torch.hann_window(n, dtype=x.dtype, device=x.device)
    return torch.stft(x, n, hop, window=window, return_complex=True, **keywords).abs() ** 2


class Modules(Case):
    def test_whisper_as_its_definition_with_and_without_gradients(self):
        x = noise(2, 5000) * torch.linspace(0, 1, 5000, device=DEVICE) ** 4
        weights = dfft.Context().plan_stft(400, "d", preset="whisper").mel_weights()
        weights = torch.from_numpy(weights).to(DEVICE)

        def peer(x):
            mel = weights @ power_of(torch.nn.functional.pad(x, [0, 475000]), 400, 160)[..., :-1]
            y = mel.clamp(min=1e-10).log10()
            return (torch.maximum(y, y.amax((1, 2), keepdim=True) - 8) + 4) / 4

        module = ours.LogMel(preset="whisper")
        self.assert_close(module(x), peer(x), roundings=1000)
        self.assert_close(module(x.requires_grad_()), peer(x), roundings=1000)
        gradient = noise(2, 80, 3000)
        found, expected = (torch.autograd.grad(f(x), x, gradient)[0] for f in (module, peer))
        self.assert_close(found, expected, roundings=10000)

    def test_every_preset_has_the_shape_and_values_of_its_plan(self):
        context = dfft.Context()
        for preset in ("librosa", "scipy", "torchaudio", "tensorflow", "whisper"):
            options = {"sample_rate": 16000, "pad_to": 0, "mels": 8}
            module = ours.LogMel(preset, **options)
            for samples in (1, 159, 160, 1023, 1024, 1025, 1279, 1280, 4000):
                x = noise(samples)
                plan = context.plan_stft(samples, "d", preset=preset, output="log_mel", **options)
                expected = torch.from_numpy(plan.forward(x.numpy(force=True)))
                for grad in (False, True):
                    with self.subTest(preset=preset, samples=samples, grad=grad):
                        self.assert_close(
                            module(x.requires_grad_(grad)).cpu(), expected, roundings=1000
                        )

    def test_a_model_can_be_pickled_and_copied(self):
        model = torch.nn.Sequential(
            ours.LogMel("torchaudio", mels=9, window_values=np.hamming(400))
        )
        x = noise(800)
        expected = model(x)
        for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
            self.assertTrue(torch.equal(other(x), expected))
        self.assertIs(pickle.loads(pickle.dumps(ours.rfft2)), ours.rfft2)

    def test_refusals(self):
        self.assertRaisesRegex(ValueError, "use stft", ours.Spectrogram, output="complex")
        self.assertRaisesRegex(ValueError, "16000", ours.LogMel, "whisper", sample_rate=8000)
        self.assertRaisesRegex(
            RuntimeError, "full scale", ours.LogMel(), torch.ones(9, dtype=torch.int16)
        )


class Spectra(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return ours.rfft(torch.full((64, 4096), float(index)))[0, 0]


@unittest.skipIf(SIMULATED, "these are about the CPU")
class Hosts(Case):
    def test_the_threads_are_pytorchs(self):
        execution = sys.modules["dfft.torch._execution"]
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        for count in (1, 2):
            torch.set_num_threads(count)
            self.assertEqual(
                execution.local_executor(torch.ones(1)).context.query("threads"), count
            )

    def test_the_workers_of_a_data_loader(self):
        Spectra()[0]  # so that they inherit threads and plans
        for method in ("fork", "spawn"):
            loader = torch.utils.data.DataLoader(
                Spectra(), 4, num_workers=1, multiprocessing_context=method
            )
            self.assertEqual(next(iter(loader)).tolist(), [0, 4096, 8192, 12288])

    def test_importing_dfft_does_not_import_pytorch(self):
        script = "import sys, dfft; dfft.fft([1.0]); sys.exit('torch' in sys.modules)"
        subprocess.run([sys.executable, "-c", script], check=True)

    def test_a_context_takes_tensors_and_gives_buffers_through_dlpack(self):
        context = dfft.Context()
        x = torch.randn(5).bfloat16()
        self.assertTrue(torch.equal(torch.from_dlpack(context.allreduce(x)), x))
        negated = torch.randn(1, dtype=torch.complex64).conj().imag
        self.assertEqual(context.allreduce(negated).tolist(), negated.tolist())
        self.assertRaisesRegex(ValueError, "negated", context.broadcast, negated)
        self.assertRaisesRegex(
            TypeError, "type float16", context.plan_fft(5, "f").forward, x.half()
        )


@unittest.skipUnless(DEVICE == "cuda", "needs a real GPU")
class Cuda(Case):
    def test_a_graph_replays_both_passes_and_nothing_synchronises(self):
        x, k, module = (
            noise(4, 3, 4000, grad=True),
            noise(3, 50),
            ours.LogMel("torchaudio", mels=20),
        )

        def work():
            loss = module(ours.irfft(ours.rfft(ours.fftconv(x, k)))).sum()
            return torch.autograd.grad(loss, x)[0]

        with torch.cuda.stream(torch.cuda.Stream()):
            work()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            found = work()
        x.detach().normal_()
        graph.replay()
        self.assertTrue(torch.equal(found, work()))
