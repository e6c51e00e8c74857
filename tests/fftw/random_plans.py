"""random_plans.py local|mpi FIRST_SEED COUNT: compares so many random plans with FFTW's."""

import os
import random
import sys
import traceback

from local_plans import check_local_plan
from mpi_plans import World, check_mpi_plan


def main(where, first, count):
    world = World() if where == "mpi" else None
    same_calls = 0
    for seed in range(int(first), int(first) + int(count)):
        rng = random.Random(seed)
        try:
            same_calls += check_mpi_plan(rng, world) if world else check_local_plan(rng)
        except AssertionError:
            print(f"With seed {seed}:", traceback.format_exc(), file=sys.stderr, flush=True)
            os._exit(1)
    if world:
        world.mpi.MPI_Finalize()
    if os.environ.get("OMPI_COMM_WORLD_RANK", "0") == "0":
        print(f"{count} plans agree, of which FFTW could make {same_calls} by the same call")


if __name__ == "__main__":
    main(*sys.argv[1:])
