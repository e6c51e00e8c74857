"""Trains a Fourier neural operator on fields whose rows are sharded over the ranks.

torchrun --nproc-per-node 2 neural_operator.py
python neural_operator.py --reference    # one process on torch.fft, with the same losses
"""

import sys
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor, Shard, init_device_mesh

import dfft.torch

SIDE, MODES, WIDTH, BATCH, STEPS = 64, 12, 8, 8, 40
LOW_ROWS = [*range(MODES // 2), *range(-MODES // 2, 0)]


class Reference:
    """The lowest modes of whole fields, by torch.fft."""

    def own_rows(self, x: Tensor) -> Tensor:
        return x

    def sum_over_ranks(self, x: Tensor) -> Tensor:
        return x

    def forward(self, x: Tensor) -> Tensor:
        return torch.fft.rfft2(x)[..., LOW_ROWS, : MODES // 2 + 1]

    def inverse(self, kept: Tensor) -> Tensor:
        spectrum = kept.new_zeros(*kept.shape[:2], SIDE, SIDE // 2 + 1)
        spectrum[..., LOW_ROWS, : MODES // 2 + 1] = kept
        return torch.fft.irfft2(spectrum)


class Sharded(Reference):
    """Each rank holds some rows of every field, and some rows of its modes."""

    def __init__(self) -> None:
        dist.init_process_group("gloo")
        self.mesh = init_device_mesh("cpu", (dist.get_world_size(),))

    def own_rows(self, x: Tensor) -> Tensor:
        return x.chunk(self.mesh.size(), -2)[self.mesh.get_local_rank()].clone()

    def sum_over_ranks(self, x: Tensor) -> Tensor:
        dist.all_reduce(x)
        return x

    def forward(self, x: Tensor) -> Tensor:
        field = DTensor.from_local(x, self.mesh, [Shard(2)])
        return dfft.torch.rfft2(field, modes=(MODES, MODES)).to_local()

    def inverse(self, kept: Tensor) -> Tensor:
        spectrum = DTensor.from_local(kept, self.mesh, [Shard(2)])
        return dfft.torch.irfft2(spectrum, s=(SIDE, SIDE), modes=(MODES, MODES)).to_local()


def diffused_fields() -> tuple[Tensor, Tensor]:
    """Smooth random fields, and what the heat equation makes of them."""
    squares = torch.fft.fftfreq(SIDE, 1 / SIDE)[:, None] ** 2 + torch.arange(SIDE // 2 + 1) ** 2
    spectra = 8 * torch.fft.rfft2(torch.randn(BATCH, 1, SIDE, SIDE)) * torch.exp(-squares / 12)
    return torch.fft.irfft2(spectra), torch.fft.irfft2(spectra * torch.exp(-squares / 8))


def train(transforms: Reference) -> None:
    torch.manual_seed(0)
    fields, targets = map(transforms.own_rows, diffused_fields())
    # Every rank has all of the pointwise layers, and the spectral weights of its own modes.
    pointwise = torch.nn.ModuleList(
        torch.nn.Conv2d(*widths, 1) for widths in [(1, WIDTH), *[(WIDTH, WIDTH)] * 2, (WIDTH, 1)]
    )
    shape = (WIDTH, WIDTH, MODES, MODES // 2 + 1)
    spectral = [
        transforms.own_rows(torch.randn(shape, dtype=torch.complex64) / WIDTH**2).requires_grad_()
        for _ in range(2)
    ]
    optimizer = torch.optim.Adam([*pointwise.parameters(), *spectral], lr=0.01)
    for step in range(STEPS):
        x: Any = pointwise[0](fields)
        for weights, layer in zip(spectral, pointwise[1:], strict=False):
            mixed = torch.einsum("bixy,ioxy->boxy", transforms.forward(x), weights)
            x = torch.nn.functional.gelu(transforms.inverse(mixed) + layer(x))
        loss = (pointwise[-1](x) - targets).square().sum() / (BATCH * SIDE**2)
        optimizer.zero_grad()
        loss.backward()
        for parameter in pointwise.parameters():
            transforms.sum_over_ranks(parameter.grad)
        optimizer.step()
        total = transforms.sum_over_ranks(loss.detach()).item()
        if not dist.is_initialized() or dist.get_rank() == 0:
            print(f"step {step}: loss {total:.6e}")


if __name__ == "__main__":
    train(Reference() if "--reference" in sys.argv else Sharded())
    if dist.is_initialized():
        dist.destroy_process_group()
