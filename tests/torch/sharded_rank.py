"""One of the ranks of sharded_test.py, under torchrun."""

import copy
import random
import sys
import unittest

import torch
import torch.distributed as dist
from case import CASES, Case, dfft, ours
from derivatives_test import Recorder
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Replicate,
    Shard,
    init_device_mesh,
)
from torch.distributed.tensor.debug import CommDebugMode

NAMES = ["fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn", "dctn", "idstn"]


def mesh_of(*shape):
    return init_device_mesh("cpu", shape)


def sharded(x, mesh, placements):
    """Of a tensor that every rank has. Gloo scatters no complex numbers in PyTorch 2.6."""
    return DTensor.from_local(x, mesh).redistribute(mesh, placements)


def whole(x):
    """Nor does it gather any."""
    if not x.is_complex():
        return x.full_tensor()
    layout = {"shape": x.shape, "stride": x.stride()}
    local = x.to_local().detach()
    parts = (
        DTensor.from_local(part.contiguous(), x.device_mesh, x.placements, **layout)
        for part in (local.real, local.imag)
    )
    return torch.complex(*map(whole, parts))


class Sharded(Case):
    def compare(self, function, peer, x, mesh, placements):
        """Values and gradients, with no collective of PyTorch's in between."""
        x = x.requires_grad_()
        shards = sharded(x.detach(), mesh, placements).requires_grad_()
        expected = peer(x)
        weights = torch.randn_like(expected).contiguous()
        shared_weights = sharded(weights, mesh, placements)
        function(shards)  # the first call with a group makes its context
        with CommDebugMode() as collectives:
            found = function(shards)
            found.backward(shared_weights)
        self.assertEqual(collectives.get_total_counts(), 0)
        self.assertEqual(found.placements, shards.placements)
        self.assertEqual(found.to_local().shape, shared_weights.to_local().shape)
        self.assert_close(whole(found), expected)
        self.assert_close(
            whole(shards.grad), torch.autograd.grad(expected, x, weights)[0], roundings=64
        )

    def test_random_transforms(self):
        size = dist.get_world_size()
        meshes = [mesh_of(size), *([mesh_of(2, 2)] if size == 4 else [])]
        for seed in range(CASES // 5):
            dice = random.Random(seed)
            name, mesh = dice.choice(NAMES), dice.choice(meshes)
            shape = [dice.randint(2, 9) for _ in range(dice.randint(1, 3))]
            real = name in ("rfftn", "ihfftn") or dice.random() < 0.3
            x = torch.randn(shape, dtype=torch.float64 if real else torch.complex128)
            dims = dice.sample(range(len(shape)), dice.randint(1, len(shape)))
            keywords = {
                "dim": dims,
                "s": dice.choice([None, [dice.randint(2, 9) for _ in dims]]),
                "norm": "ortho",
            }
            placements = [
                dice.choice([Replicate(), *map(Shard, [*range(len(shape)), *dims])])
                for _ in range(mesh.ndim)
            ]
            own = getattr(ours, name)
            peer = getattr(torch.fft, name, own)
            with self.subTest(seed=seed, name=name, shape=shape, placements=placements, **keywords):
                self.compare(
                    lambda x, f=own, k=keywords: f(x, **k),
                    lambda x, f=peer, k=keywords: f(x, **k),
                    x,
                    mesh,
                    placements,
                )

    def test_a_long_line_stays_split(self):
        mesh = mesh_of(dist.get_world_size())
        x = torch.randn(1 << 18, dtype=torch.float64)
        self.compare(lambda x: ours.irfft(ours.rfft(x) * 2), lambda x: 2 * x, x, mesh, [Shard(0)])
        executor = sys.modules["dfft.torch._sharding"].shared_executor([mesh.get_group()], x)
        long = [step for step in executor._steps.values() if step.plan.signal.shape == x.shape]
        for step in long:
            self.assertGreater(step.plan.query("flops"), 0)
        self.assertEqual(len(long), 4)

    def test_partial_sums_and_half_precision(self):
        mesh = mesh_of(dist.get_world_size())
        x = torch.randn(6, 10)
        found = whole(ours.rfft2(DTensor.from_local(x, mesh, [Partial()])))
        self.assert_close(found, torch.fft.rfft2(x) * mesh.size())
        found = ours.dctn(sharded(x.bfloat16(), mesh, [Shard(0)])).full_tensor()
        self.assert_close(found, ours.dctn(x.bfloat16().double()), torch.bfloat16, 0.51)

    def test_opcheck_and_the_compiler(self):
        mesh = mesh_of(dist.get_world_size())
        x = sharded(torch.randn(8, 6, dtype=torch.float64), mesh, [Shard(0)]).requires_grad_()

        def function(x):
            return ours.irfft2(ours.rfft2(x, modes=(4, 4)), (8, 6), modes=(4, 4))

        with Recorder() as recorder:
            expected = function(x)
        self.assertEqual(len(recorder.calls), 2)
        for operator, (local, *arguments) in recorder.calls:
            torch.library.opcheck(operator, (local.detach().requires_grad_(), *arguments))
        found = torch.compile(function, fullgraph=True, backend="aot_eager")(x)
        self.assert_close(found.full_tensor(), expected.full_tensor())

    def test_first_and_second_derivatives(self):
        """Every rank perturbs the same whole tensor, so that all make the same calls."""
        mesh = mesh_of(dist.get_world_size())

        class Whole(torch.autograd.Function):
            """The sum over ranks, or with `sums` false its adjoint on equal values."""

            @staticmethod
            def forward(ctx, x, sums):
                ctx.sums, x = sums, x.contiguous().clone()
                if sums:
                    dist.all_reduce(x)
                return x

            @staticmethod
            def backward(ctx, gradient):
                return Whole.apply(gradient, not ctx.sums), None

        def function(x):
            first, count = 2 * mesh.get_local_rank(), 2
            own = DTensor.from_local(Whole.apply(x, False)[first : first + count], mesh, [Shard(0)])
            with Recorder() as recorder, torch.no_grad():
                ours.rfft2(own)
            [(operator, (_, *arguments))] = recorder.calls
            local = torch.view_as_real(
                operator(Whole.apply(x, False)[first : first + count], *arguments)
            )
            return Whole.apply(
                torch.nn.functional.pad(local, [0, 0, 0, 0, first, len(x) - first - count]), True
            )

        x = torch.randn(2 * mesh.size(), 3, dtype=torch.float64, requires_grad=True)
        torch.autograd.gradcheck(function, [x])
        torch.autograd.gradgradcheck(function, [x], fast_mode=True)

    def test_a_plain_tensor_is_local(self):
        x = torch.randn(4 + dist.get_rank(), 6)
        self.assert_close(ours.fft2(x), torch.fft.fft2(x))

    def test_the_hook_averages_as_pytorch_does(self):
        model = torch.nn.Sequential(*(torch.nn.Linear(200, 200) for _ in range(4)))
        context = dfft.Context(group=dist.group.WORLD)
        exact = context.reducer("mean", reproducible=True)
        x = torch.randn(dist.get_world_size(), 3, 200)
        parts = [torch.autograd.grad(model(each).sum(), list(model.parameters())) for each in x]
        for state in (None, dist.group.WORLD, context, exact):
            parallel = torch.nn.parallel.DistributedDataParallel(
                copy.deepcopy(model), bucket_cap_mb=0.2
            )
            parallel.register_comm_hook(state, ours.allreduce_hook)
            for _ in range(3):  # its buckets change after the first
                parallel.zero_grad()
                parallel(x[dist.get_rank()]).sum().backward()
                for parameter, gradients in zip(
                    parallel.parameters(), zip(*parts, strict=True), strict=True
                ):
                    in_order = sum(gradients) / len(x)
                    self.assert_close(
                        parameter.grad, in_order, roundings=0 if state is exact else 4
                    )


if __name__ == "__main__":
    dist.init_process_group("gloo")
    passed = unittest.main(exit=False, failfast=True).result.wasSuccessful()
    dist.destroy_process_group()
    sys.exit(not passed)
