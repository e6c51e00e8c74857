"""Every operator under opcheck, gradcheck and gradgradcheck, torch.func and the compiler."""

import unittest
from functools import partial
from itertools import product

import torch
from case import DEVICE, SIMULATED, Case, noise, ours
from torch.utils._python_dispatch import TorchDispatchMode

REAL, COMPLEX = torch.float64, torch.complex128
SMALL = {"length": 8, "hop": 3, "sample_rate": 8000}
stft = partial(ours.stft, return_complex=True)

# A function, and the shape and type of each of its inputs.
FUNCTIONS = {
    "fft": (partial(ours.fft, n=6), [((2, 5), COMPLEX)]),
    "fft of reals": (partial(ours.fft2, norm="forward"), [((3, 4), REAL)]),
    "ifft2": (partial(ours.ifft2, s=(2, 5), norm="ortho"), [((3, 4), COMPLEX)]),
    "rfft": (partial(ours.rfft, n=4, dim=0), [((5, 2), REAL)]),
    "rfft2": (ours.rfft2, [((3, 5), REAL)]),
    "irfft": (partial(ours.irfft, n=7), [((2, 3), COMPLEX)]),
    "irfft2": (ours.irfft2, [((3, 3), COMPLEX)]),
    "hfft": (ours.hfft, [((2, 4), COMPLEX)]),
    "ihfft": (ours.ihfft, [((2, 4), REAL)]),
    "modes": (
        lambda x: ours.irfft2(ours.rfft2(x, modes=(3, 4)), (5, 6), modes=(3, 4)),
        [((4, 6), REAL)],
    ),
    "dct1": (partial(ours.dct, type=1), [((2, 5), REAL)]),
    "dctn": (partial(ours.dctn, modes=(2, 3)), [((3, 4), REAL)]),
    "idct": (partial(ours.idct, n=6, norm="ortho"), [((4,), COMPLEX)]),
    "dst": (partial(ours.dst, type=2, norm="forward"), [((2, 5), REAL)]),
    "idst4": (partial(ours.idst, type=4), [((2, 4), REAL)]),
    "stft": (lambda x, w: stft(x, 8, 3, 6, w), [((2, 13), REAL), ((6,), REAL)]),
    "complex stft": (
        lambda x, w: stft(x, 5, 2, 5, w, False, normalized=True),
        [((10,), COMPLEX), ((5,), REAL)],
    ),
    "istft": (
        lambda s, w: ours.istft(s, 6, 2, 6, w + 4, length=7),
        [((2, 4, 3), COMPLEX), ((6,), REAL)],
    ),
    "fftconv": (ours.fftconv, [((2, 2, 6), REAL), ((2, 3), REAL)]),
    "complex fftconv": (ours.fftconv, [((1, 2, 4), COMPLEX), ((2, 5), COMPLEX)]),
    "magnitudes": (ours.Spectrogram(output="magnitude", **SMALL), [((2, 12), REAL)]),
    "log-mel": (
        ours.LogMel(mels=2, padding="reflect", dynamic_range=9, **SMALL),
        [((2, 12), REAL)],
    ),
    "bands of magnitudes": (ours.LogMel("tensorflow", mels=2, **SMALL), [((15,), REAL)]),
}


def inputs_for(specs, grad=True):
    return [noise(*shape, dtype=dtype, grad=grad) for shape, dtype in specs]


def loss_of(function):
    return lambda *inputs: (function(*inputs).abs() ** 3).sum()


class Recorder(TorchDispatchMode):
    """Notes the calls of dfft's operators, with a leaf in the place of each tensor."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "dfft":
            self.calls.append((operator, [a.clone() if torch.is_tensor(a) else a for a in args]))
        return operator(*args, **kwargs or {})


class Derivatives(Case):
    def each(self):
        for name, (function, specs) in FUNCTIONS.items():
            yield self.subTest(name), function, inputs_for(specs)

    def test_first_and_second_order_forward_mode_and_batches(self):
        for case, function, inputs in self.each():
            with case:
                torch.autograd.gradcheck(function, inputs, check_forward_ad=True)
                torch.autograd.gradgradcheck(
                    function, inputs, check_fwd_over_rev=True, fast_mode=True
                )

    def test_vmap_along_any_input_with_gradients_for_each_sample(self):
        for case, function, inputs in self.each():
            gradient = torch.func.grad(loss_of(function), tuple(range(len(inputs))))
            for which, x in enumerate(inputs):
                batch = noise(*x.shape, 3, dtype=x.dtype)
                given = [batch if i == which else other.detach() for i, other in enumerate(inputs)]
                axes = tuple(x.ndim if i == which else None for i in range(len(inputs)))
                samples = [[*given[:which], one, *given[which + 1 :]] for one in batch.unbind(-1)]
                with case:
                    expected = torch.stack([function(*sample) for sample in samples])
                    self.assert_close(torch.vmap(function, axes)(*given), expected)
                    leaves = [[t.clone().requires_grad_() for t in sample] for sample in samples]
                    parts = zip(
                        *(torch.autograd.grad(loss_of(function)(*s), s) for s in leaves),
                        strict=True,
                    )
                    for found, part in zip(torch.vmap(gradient, axes)(*given), parts, strict=True):
                        self.assert_close(found, torch.stack(part), roundings=256)
                case = self.subTest("its next input")

    def test_a_hessian_by_torch_func(self):
        x = noise(6)
        found, expected = (torch.func.hessian(loss_of(f))(x) for f in (ours.rfft, torch.fft.rfft))
        self.assert_close(found, expected, roundings=256)

    def test_only_what_a_gradient_needs_is_saved(self):
        def saved_by(function, *inputs):
            sizes = []
            with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
                function(*inputs)
            return sizes

        x, window, k = noise(3, 100, grad=True), noise(16), noise(3, 7)
        self.assertEqual(saved_by(lambda x: ours.dct(ours.irfft(ours.rfft(x))), x), [])
        self.assertEqual(saved_by(lambda x: stft(x, 16, window=window), x), [16])
        self.assertEqual(saved_by(ours.fftconv, x, k), [21])
        self.assertEqual(saved_by(ours.Spectrogram(length=16), x), [300])

    def test_opcheck(self):
        checked = set()
        for case, function, inputs in self.each():
            with Recorder() as recorder:
                loss_of(function)(*inputs).backward()
            for operator, arguments in recorder.calls:
                leaves = [
                    a.detach().requires_grad_() if torch.is_tensor(a) else a for a in arguments
                ]
                checked.add(operator.name())
                with self.subTest(operator.name(), case=case):
                    torch.library.opcheck(operator, leaves)
                    torch.autograd.gradcheck(operator, leaves, fast_mode=True)
                    torch.autograd.gradgradcheck(operator, leaves, fast_mode=True)
        registered = {
            name for name in torch._C._dispatch_get_all_op_names() if name.startswith("dfft::")
        }
        self.assertEqual(registered - checked, {"dfft::sharded_transform"})  # see sharded_rank.py


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.kernels = torch.nn.Parameter(noise(3, 5))
        self.register_buffer("window", torch.hann_window(16, dtype=REAL, device=DEVICE))
        self.features = ours.LogMel("torchaudio", length=16, mels=3)

    def forward(self, x):
        x = ours.idct(ours.dct(ours.fftconv(x, self.kernels)) * 0.5)
        x = ours.irfft2(ours.rfft2(x) * 2, s=x.shape[-2:])
        x = ours.istft(stft(x, 16, window=self.window), 16, window=self.window, length=x.shape[-1])
        return self.features(x + ours.ifft(ours.fft(x)).real)


@unittest.skipIf(SIMULATED, "the compiler sees no difference")
class Compilation(Case):
    def test_each_function_in_one_graph(self):
        for (name, (function, specs)), dynamic in product(FUNCTIONS.items(), [False, True]):
            torch.compiler.reset()
            inputs = inputs_for(specs)
            compiled = torch.compile(function, fullgraph=True, dynamic=dynamic, backend="aot_eager")
            with self.subTest(name, dynamic=dynamic):
                self.assert_close(compiled(*inputs), function(*inputs), roundings=256)
                found, expected = (
                    torch.autograd.grad(loss_of(f)(*inputs), inputs) for f in (compiled, function)
                )
                for pair in zip(found, expected, strict=True):
                    self.assert_close(*pair, roundings=256)

    def test_one_compilation_serves_all_shapes(self):
        model = Model()
        compiled = torch.compile(model, fullgraph=True, dynamic=True)
        with torch._dynamo.config.patch(error_on_recompile=True):
            for shape in [(2, 3, 100), (5, 3, 131), (4, 3, 64)]:
                x = noise(*shape, grad=True)
                self.assert_close(compiled(x), model(x), roundings=1000)
                found, expected = (torch.autograd.grad(f(x).sum(), x)[0] for f in (compiled, model))
                self.assert_close(found, expected, roundings=100000)

    def test_export(self):
        model, free = Model(), torch.export.Dim.DYNAMIC
        for strict in (False, True):
            program = torch.export.export(
                model, (noise(2, 3, 100),), dynamic_shapes=[{0: free, 2: free}], strict=strict
            )
            x = noise(4, 3, 77)
            self.assert_close(program.module()(x), model(x), roundings=1000)
