"""torch_rank.py auto|groups|restart: a rank under torchrun, which prints a line if all is right."""

import os
import sys

import numpy as np
from package import dfft


def check(context, size):
    assert context.size == size, context
    assert context.allreduce(np.array([context.rank + 1.0]))[0] == size * (size + 1) / 2
    signal = np.random.default_rng(0).standard_normal((12, 10, 8))
    plan = context.plan_fft(signal.shape, signal.dtype, (0, 1, 2))
    expected = np.fft.rfftn(signal)[plan.spectrum.box]
    np.testing.assert_allclose(plan.forward(signal[plan.signal.box]), expected, atol=1e-12)
    return context.query_text("transport")


def by_groups(rank, size):
    import torch.distributed as distributed

    distributed.init_process_group("gloo")
    halves = [distributed.new_group(list(range(first, size, 2))) for first in (0, 1)]
    half = dfft.Context(group=halves[rank % 2])
    assert half.rank == rank // 2
    check(half, size // 2)
    try:
        dfft.Context(group=halves[1 - rank % 2])
    except TypeError:
        world = dfft.Context(group=distributed.group.WORLD)
    distributed.destroy_process_group()
    return world


def main(way):
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if way == "restart" and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0" and rank == 1:
        dfft.Context(rendezvous="auto")
        os._exit(1)  # the others are left in their next rendezvous
    if way == "groups":
        context = by_groups(rank, size)
    else:
        dfft.Context(rendezvous="auto")
        context = dfft.Context(rendezvous="auto")
    assert context.rank == rank
    os.write(1, f"rank={rank}/{size} sum={size} transport={check(context, size)}\n".encode())


main(sys.argv[1])
