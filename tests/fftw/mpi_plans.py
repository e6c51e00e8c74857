"""Random plans through FFTW-MPI's interfaces. Every rank draws the same ones."""

import ctypes
import math
from ctypes import byref, c_ssize_t, c_uint, c_void_p
from dataclasses import dataclass

import numpy as np
from libraries import ESTIMATE, both, offsets, require_close, sizes
from local_plans import FAMILIES, MARGIN, Transform

SCRAMBLED = 1 << 27, 1 << 28
TRANSPOSED = 1 << 29, 1 << 30


class World:
    def __init__(self):
        self.mpi = ctypes.CDLL("libmpi.so", ctypes.RTLD_GLOBAL)
        self.mpi.MPI_Init(None, None)
        self.mpi.MPI_Comm_f2c.restype = c_void_p
        self.handle = 0  # Open MPI's
        self.comm = c_void_p(self.mpi.MPI_Comm_f2c(self.handle))
        size = ctypes.c_int()
        self.mpi.MPI_Comm_size(self.comm, byref(size))
        self.size = size.value
        for real in (np.float32, np.float64):
            for library in both(real, mpi=True):
                library("mpi_init")


@dataclass
class Case:
    transform: Transform  # of rank 2 for a transpose
    transposes: bool
    interface: str
    fortran: bool
    howmany: int
    flags: int
    in_place: bool
    new_arrays: bool
    blocks: tuple = (0, 0)

    @classmethod
    def random(cls, rng, ranks):
        transposes = rng.random() < 0.2
        family = "r2r" if transposes else rng.choice(FAMILIES)
        interface = rng.choice(["fixed", "basic", "many", "many"])
        ranks_of_array = [2, 2, 3] + [1] * (family == "dft") + [4] * (interface != "fixed")
        transform = Transform.random(rng, 2 if transposes else rng.choice(ranks_of_array), family)
        choices = SCRAMBLED if len(transform.n) == 1 else TRANSPOSED
        # A real array cannot be transposed: its last axis must be whole.
        sides = [side for side in (0, 1) if transform.is_complex(side) or family == "r2r"]
        case = cls(
            transform,
            transposes,
            interface,
            fortran=rng.random() < 0.3,
            howmany=rng.choice([1, 2, 3, 8]) if interface == "many" else 1,
            flags=sum(choices[side] for side in sides if rng.random() < 0.4),
            in_place=rng.random() < 0.5,
            new_arrays=rng.random() < 0.5,
        )
        if interface == "many" and len(transform.n) > 1:
            least = [-(-transform.shape(side)[case.cut_axis(side)] // ranks) for side in (0, 1)]
            case.blocks = tuple(rng.choice([0, 0, block, block + 1, 2 * block]) for block in least)
        return case

    def is_flagged(self, side):
        return int(self.flags & TRANSPOSED[side] != 0)

    def cut_axis(self, side):
        return side if self.transposes else self.is_flagged(side)

    def is_defined_by_fftw(self):
        """FFTW documents neither its scrambled order, nor the further cuts that it makes if an axis
        has one element or one block. Its c2r transform between two block sizes is wrong."""
        two_blocks = not self.flags and self.blocks[0] != self.blocks[1]
        one_block = any(
            self.blocks[side] >= self.transform.shape(side)[self.cut_axis(side)] for side in (0, 1)
        )
        return not one_block and (
            self.transposes
            or not (
                self.flags & sum(SCRAMBLED)
                or 1 in self.transform.n[:2]
                or (self.transform.family == "dft_c2r" and two_blocks)
            )
        )

    def call(self, library, world, name, before, after, **result):
        comm = world.handle if self.fortran else world.comm
        return library(f"mpi_{name}{'_f03' * self.fortran}", *before, comm, *after, **result)

    def extents(self, name, n, blocks):
        """The name and the first arguments of a function, in this case's interface."""
        if self.interface == "fixed":
            return name.format("", f"_{len(n)}d"), list(map(c_ssize_t, n))
        if self.interface == "basic":
            return name.format("", ""), [len(n), sizes(n)]
        return name.format("_many", ""), [
            len(n),
            sizes(n),
            *map(c_ssize_t, (self.howmany, *blocks)),
        ]

    def local_size(self, library, world, side):
        """The elements to allocate, and this rank's count and first index."""
        n = self.transform.shape(int(self.transform.family != "dft_c2r"))
        results = [c_ssize_t() for _ in range(4)]
        block, after = self.blocks[side], list(map(byref, results))
        if len(n) == 1:
            name, before = "local_size_1d", [c_ssize_t(n[0])]
            if self.interface == "many":
                name, before = "local_size_many_1d", [*before, c_ssize_t(self.howmany)]
            after, second = [self.transform.sign, c_uint(self.flags), *after], side
        elif second := self.cut_axis(side):
            name, before = self.extents("local_size{}{}_transposed", n, [0, block])
        else:
            name, before = self.extents("local_size{}{}", n, [block])
        room = self.call(library, world, name, before, after, result=c_ssize_t)
        return room, results[2 * second].value, results[2 * second + 1].value

    def layout(self, side, count):
        """Where the reals of this rank's block lie."""
        transform = self.transform
        shape = [*transform.shape(side), self.howmany] + [2] * transform.is_complex(side)
        shape[self.cut_axis(side)] = count
        padded = list(shape)
        if transform.is_halved(1 - side):
            padded[-2] = padded[-2] // 2 * 2 + 2
        order = list(range(len(shape)))
        if self.is_flagged(side) != (self.transposes and side == 1):
            order[:2] = 1, 0
        steps = [
            math.prod(padded[a] for a in order[order.index(axis) + 1 :])
            for axis in range(len(shape))
        ]
        return offsets(shape, steps)

    def plan(self, library, world, arrays):
        transform, last = self.transform, []
        if self.transposes:
            tuples = [self.howmany, *self.blocks] * (self.interface == "many")
            name = f"plan_{'many_' * bool(tuples)}transpose"
            before = list(map(c_ssize_t, transform.n + tuples))
        else:
            name, before = self.extents(
                f"plan{{}}_{transform.family}{{}}", transform.n, self.blocks
            )
            last = transform.sign_or_kinds(one_by_one=self.interface == "fixed")
        return self.call(library, world, name, before + arrays, [*last, self.flags | ESTIMATE])

    def check(self, library, world, wholes, is_ours):
        """Returns the two blocks, or None without a plan."""
        rooms, *blocks = zip(
            *(self.local_size(library, world, side) for side in (0, 1)), strict=True
        )
        room = max(rooms) * (1 if self.transform.family == "r2r" else 2) + MARGIN
        room += 0 if is_ours else 4 * max(whole.size for whole in wholes)  # for its own workspace
        room += -room % 16
        starts = MARGIN, MARGIN + (0 if self.in_place else room)
        places, parts = [], []
        for side, (count, first) in enumerate(zip(*blocks, strict=True)):
            places.append(starts[side] + self.layout(side, count))
            parts.append(wholes[side].take(range(first, first + count), self.cut_axis(side)))
        before = np.full(MARGIN + 2 * room, np.nan, self.transform.real)
        before[places[0]] = parts[0]
        planned = before.copy()
        used = before.copy() if self.new_arrays else planned
        plan = self.plan(library, world, [planned[at:] for at in starts])
        if plan is None:
            return None
        if self.new_arrays:
            library(f"mpi_execute_{self.transform.family}", plan, *(used[at:] for at in starts))
        else:
            library("execute", plan)
        library("destroy_plan", plan)
        least_norm = self.transform.typical_norm(parts[1].size)
        require_close(used[places[1]], parts[1], least_norm, (library.version, self))
        if self.transposes and not np.array_equal(used[places[1]], parts[1]):
            raise AssertionError(f"a transpose changes bits in {self}")
        for side in (0, 1) if self.in_place else (1,):
            used[places[side]] = before[places[side]]
        if is_ours and not np.array_equal(used, before, equal_nan=True):
            raise AssertionError(f"a write outside the output of {self}")
        return blocks


def check_mpi_plan(rng, world):
    """Both libraries must give each rank its part of FFTW's transform of the whole array. Returns
    whether FFTW could make the very same plan."""
    case = Case.random(rng, world.size)
    transform = case.transform
    theirs, ours = both(transform.real, mpi=True)
    shape = [*transform.shape(0), case.howmany] + [2] * transform.is_complex(0)
    data = np.random.default_rng(rng.getrandbits(32)).standard_normal(shape, transform.real)
    wholes = data, data if case.transposes else transform.reference(data)
    our_blocks = case.check(ours, world, wholes, is_ours=True)
    if our_blocks is None:
        raise AssertionError(f"no plan for {case}")
    if not case.is_defined_by_fftw():
        return False
    their_blocks = case.check(theirs, world, wholes, is_ours=False)
    # Of one signal, FFTW's manual promises even blocks only for such a length.
    is_promised = len(transform.n) > 1 or transform.n[0] % world.size**2 == 0
    if their_blocks not in (None, our_blocks) and is_promised:
        raise AssertionError(f"the blocks are {our_blocks}, not {their_blocks}, for {case}")
    return their_blocks is not None
