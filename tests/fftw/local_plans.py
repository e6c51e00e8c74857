"""Random plans through each of FFTW's interfaces for one process."""

import ctypes
import math
from dataclasses import dataclass, field

import numpy as np
from libraries import ESTIMATE, REDFT00, both, offsets, require_close, sizes

FAMILIES = ["dft", "dft_r2c", "dft_c2r", "r2r"]
MARGIN = 40  # reals around each array


@dataclass
class Transform:
    real: type
    family: str
    n: list
    sign: int
    kinds: list

    @classmethod
    def random(cls, rng, rank, family):
        longest = [1, 3000, 70, 20, 8][rank]
        n = [int(longest ** rng.random() + rng.random()) for _ in range(rank)]
        kinds = [rng.randrange(11) for _ in n]
        if family == "r2r":
            n = [max(length, 1 + (k == REDFT00)) for length, k in zip(n, kinds, strict=True)]
        return cls(rng.choice([np.float32, np.float64]), family, n, rng.choice([-1, 1]), kinds)

    def is_complex(self, side):
        return self.family in ("dft", ["dft_c2r", "dft_r2c"][side])

    def is_halved(self, side):
        return self.family != "dft" and self.is_complex(side) and len(self.n) > 0

    def shape(self, side):
        return [*self.n[:-1], self.n[-1] // 2 + 1] if self.is_halved(side) else self.n

    def sign_or_kinds(self, one_by_one=False):
        kinds = self.kinds if one_by_one else [self.kinds]
        return {"dft": [self.sign], "r2r": kinds}.get(self.family, [])

    def reference(self, data):
        """FFTW's result for packed reals of the shape (*n, batch), or (*n, batch, 2) if complex."""
        theirs, _ = both(self.real)
        batch = data.shape[len(self.n)]
        out = np.empty([*self.shape(1), batch] + [2] * self.is_complex(1), self.real)
        arrays = np.array(data, order="C"), out
        steps = [
            [math.prod([*self.shape(side), batch][axis + 1 :]) for axis in range(len(self.n))]
            for side in (0, 1)
        ]
        dims = sizes([value for dim in zip(self.n, *steps, strict=True) for value in dim])
        theirs("plan_with_nthreads", 1)
        words = len(self.n), dims, 1, sizes([batch, 1, 1]), *arrays, *self.sign_or_kinds()
        plan = theirs(f"plan_guru64_{self.family}", *words, ESTIMATE)
        theirs("execute", plan)
        theirs("destroy_plan", plan)
        return out

    def typical_norm(self, outputs):
        return math.sqrt(outputs * math.prod(self.n))


@dataclass
class Case:
    transform: Transform
    interface: str
    legacy: bool
    split: bool
    in_place: bool
    new_arrays: bool
    threads: int
    batch: list = field(default_factory=list)
    strides: list = field(default_factory=list)  # of each side, for n and then the batch
    embeddings: list = field(default_factory=list)

    @classmethod
    def random(cls, rng):
        interface = rng.choice(["fixed", "basic", "many", "many", "guru", "guru", "guru64"])
        rank = rng.choice([1, 1, 2, 2, 3] + [0, 4] * (interface != "fixed"))
        transform = Transform.random(rng, rank, rng.choice(FAMILIES))
        is_guru = interface.startswith("guru")
        case = cls(
            transform,
            interface,
            legacy=interface != "guru64" and rng.random() < 0.3,
            split=is_guru and transform.family != "r2r" and rng.random() < 0.4,
            in_place=rng.random() < 0.4,
            new_arrays=rng.random() < 0.5,
            threads=rng.choice([1, 1, 2, 3]),
        )
        counts = [0, 1, 2, 3, 4, 5, 9, 17, 33]
        axes = rng.randrange(4) if is_guru else int(interface == "many")
        case.batch = [rng.choice(counts if i == 0 else counts[1:5]) for i in range(axes)]
        state = rng.getstate()
        alike = case.in_place and rng.random() < 0.7
        for side in (0, 1):
            if alike:
                rng.setstate(state)
            case.lay_out_freely(rng, side) if is_guru else case.embed(rng, side)
        return case

    def padded_shape(self, side):
        shape = list(self.transform.shape(side))
        if self.in_place and self.transform.is_halved(1 - side):
            shape[-1] = shape[-1] // 2 * 2 + 2
        return shape

    def lay_out_freely(self, rng, side):
        shape = self.padded_shape(side) + self.batch
        order = list(range(len(shape)))
        if rng.random() < 0.6:
            rng.shuffle(order)
        strides, step = [0] * len(shape), rng.choice([1, 1, 1, 2, 3])
        for axis in reversed(order):
            strides[axis] = step * rng.choice([1] * 15 + [-1])
            step = step * max(shape[axis], 1) + rng.choice([0, 0, 0, 1, 5])
        self.strides.append(strides)

    def embed(self, rng, side):
        shape, embed, stride, distance = self.padded_shape(side), None, 1, 0
        if self.interface == "many":
            if self.legacy or rng.random() < 0.6:
                shape = embed = [extent + rng.choice([0, 0, 1, 3]) for extent in shape]
            gap = rng.choice([0, 0, 1, 2])
            interleaved = self.batch[0] + gap or 1, 1
            stride, distance = rng.choice([interleaved, (1 + gap, (1 + gap) * math.prod(shape))])
        self.embeddings.append((embed, stride, distance))
        steps = [stride * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self.strides.append(steps + [distance] * len(self.batch))

    def is_safe_for_fftw(self):
        """Its planner may recurse for ever on negative strides, and in place it may get a transform
        wrong unless each line overwrites only itself."""
        transform, strides = self.transform, np.array(self.strides)
        if (strides < 0).any():
            return False
        if transform.family in ("dft", "r2r"):
            return not self.in_place or not transform.n or (strides[0] == strides[1]).all()
        real, halved = strides if transform.family == "dft_r2c" else strides[::-1]
        last = np.arange(len(real)) == len(transform.n) - 1
        coincide = np.where(last, (real == 1) & (halved == 1), real == 2 * halved).all()
        return not self.in_place or (coincide and not self.split)

    def place(self):
        """The size of one buffer for all arrays; and for each side, where the pointers to its parts
        go, and the index of each of its reals."""
        elements, parts = [], []
        for side in (0, 1):
            is_complex = self.transform.is_complex(side)
            found = offsets(self.transform.shape(side) + self.batch, self.strides[side])
            elements.append(found * (2 if is_complex and not self.split else 1))
            parts.append(1 + is_complex)
        low = min(found.min(initial=0) for found in elements) - MARGIN
        room = max(found.max(initial=0) for found in elements) + MARGIN - low
        room += -room % 16  # FFTW wants new arrays aligned alike
        pointers, indices = [], []
        for side in (0, 1):
            first = (0 if self.in_place else 2 * side * room) - low
            starts = [first, first + (room if self.split else 1)][: parts[side]]
            pointers.append(starts if self.split else starts[:1])
            shape = [*self.transform.shape(side), math.prod(self.batch)]
            index = elements[side].reshape(*shape, 1) + starts
            indices.append(index if parts[side] == 2 else index[..., 0])
        return 4 * room, pointers, indices

    def plan(self, library, ins, outs):
        transform, rank = self.transform, len(self.transform.n)
        flip = (lambda values: values and values[::-1]) if self.legacy else (lambda values: values)
        last = [
            flip(word) if isinstance(word, list) else word for word in transform.sign_or_kinds()
        ]
        name, words = transform.family, [rank, flip(transform.n), *ins, *outs]
        if self.interface == "fixed":
            name, words = f"{name}_{rank}d", [*flip(transform.n), *ins, *outs]
            last = flip(transform.sign_or_kinds(one_by_one=True))
        elif self.interface == "many":
            name, words = f"many_{name}", [*words[:2], *self.batch]
            for arrays, (embed, *steps) in zip((ins, outs), self.embeddings, strict=True):
                words += [*arrays, flip(embed), *steps]
        elif self.interface != "basic":
            name, words = f"{self.interface}_{'split_' * self.split}{name}", []
            last = [] if self.split else last
            table = np.array([transform.n + self.batch, *self.strides], np.int64)
            for axes in (table[:, :rank], table[:, rank:]):
                dims = axes.T.ravel().tolist()
                lists = [sizes(dims) if self.interface == "guru64" else dims]
                words += [axes.shape[1], *(axes.tolist() if self.legacy else lists)]
            words += [*ins, *outs]
        library("plan_with_nthreads", self.threads)
        return (library.legacy if self.legacy else library)(f"plan_{name}", *words, *last, ESTIMATE)

    def run(self, library, data, pointers):
        """The buffer afterwards, or None without a plan."""
        planned = data.copy()
        used = data.copy() if self.new_arrays else planned
        plan = self.plan(library, *([planned[at:] for at in starts] for starts in pointers))
        if plan is None:
            return None
        call, handle = (library.legacy, ctypes.byref(plan)) if self.legacy else (library, plan)
        if self.new_arrays:
            arrays = [used[at:] for starts in pointers for at in starts]
            call(f"execute_{'split_' * self.split}{self.transform.family}", handle, *arrays)
        else:
            call("execute", handle)
        call("destroy_plan", handle)
        return used


def check_local_plan(rng):
    """Returns whether FFTW could make the very same plan. If not, it transforms a packed copy."""
    case = Case.random(rng)
    transform = case.transform
    if case.split:
        transform.sign = -1
    theirs, ours = both(transform.real)
    size, pointers, (read, written) = case.place()
    data = np.random.default_rng(rng.getrandbits(32)).standard_normal(size, transform.real)
    found = case.run(ours, data, pointers)
    if found is None:
        raise AssertionError(f"no plan for {case}")
    same_call = case.run(theirs, data, pointers) if case.is_safe_for_fftw() else None
    expected = transform.reference(data[read]) if same_call is None else same_call[written]
    require_close(found[written], expected, transform.typical_norm(written.size), case)
    for changed in (read, written) if case.in_place else (written,):
        found[changed] = data[changed]
    if not np.array_equal(found, data):
        raise AssertionError(f"a write outside the output of {case}")
    return same_call is not None
