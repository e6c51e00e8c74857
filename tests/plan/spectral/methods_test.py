"""Seeded random plans over kinds, modes, norms and layouts, and filters on them, against SciPy."""

import os
import unittest

import numpy as np
from case import (
    DEVICES,
    DTYPES,
    INVERSE,
    UNSUPPORTED,
    Case,
    contexts,
    noise,
    on_ranks,
    wide,
)
from scipy import fft as sf

KINDS = ["fft"] * 6 + [name + type for name in ("dct", "dst") for type in "1234"]
# A simulated GPU compiles a kernel for nearly every axis of every case.
FEW = DEVICES != "cpu"
CASES = int(os.environ.get("DFFT_TEST_CASES", "10" if FEW else "150"))


def kept(n, m, kind, halved):
    """The indices of an axis's whole spectrum that `modes` keeps."""
    if kind != "fft":
        return np.arange(m)
    return np.arange(m // 2 + 1) if halved else np.rint(sf.fftfreq(m) * m).astype(int) % n


class Problem:
    def __init__(self, random, filter=False):
        ndim = random.integers(1, 5)
        sizes = [1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 17, 20] + ([40, 64, 100] if ndim < 3 else [])
        self.shape = tuple(int(n) for n in random.choice(sizes, ndim))
        self.axes = [int(a) for a in random.permutation(ndim)[: random.integers(1, ndim + 1)]]
        self.dtype = np.dtype(DTYPES[random.integers(4)])
        self.lengths = [self.shape[axis] for axis in self.axes]
        if random.random() < 0.25:
            self.lengths = [max(1, n + int(random.integers(-2, 6))) for n in self.lengths]
        self.kinds = [str(random.choice(KINDS)) for _ in self.axes]
        self.kinds = [
            "dct2" if (kind, n) == ("dct1", 1) else kind
            for kind, n in zip(self.kinds, self.lengths, strict=True)
        ]
        prunes = random.random() < 0.6
        self.modes = [int(random.integers(1, n + 1)) if prunes else n for n in self.lengths]
        self.options = {"kinds": self.kinds, "modes": self.modes, "length": self.lengths}
        self.norm, full = "backward", False
        if not filter:
            self.norm = str(random.choice(["backward", "ortho", "forward"]))
            full = random.random() < 0.25
            layout = str(random.choice(["natural", "transposed"]))
            self.options |= {"norm": self.norm, "full_spectrum": full, "spectrum_layout": layout}
        ffts = [i for i, kind in enumerate(self.kinds) if kind == "fft"]
        self.halved = ffts[-1] if ffts and self.dtype.kind == "f" and not full else None
        self.order = sorted(range(len(self.axes)), key=lambda i: (i in ffts, i != self.halved))

    def __repr__(self):
        return f"{self.shape} {self.dtype} axes={self.axes} {self.options}"

    def kept(self, i):
        return kept(self.lengths[i], self.modes[i], self.kinds[i], i == self.halved)

    def along(self, i, values, prefix):
        kind, arguments = self.kinds[i], {"axis": self.axes[i], "norm": self.norm}
        if kind != "fft":
            return getattr(sf, prefix + kind[:3])(
                values, int(kind[3]), self.lengths[i], **arguments
            )
        name = prefix + ("rfft" if i == self.halved else "fft")
        return getattr(sf, name)(values, self.lengths[i], **arguments)

    def forward(self, values):
        for i in self.order:
            values = self.along(i, values, "").take(self.kept(i), self.axes[i])
        return values

    def inverse(self, values):
        for i in reversed(self.order):
            axis, n = self.axes[i], self.lengths[i]
            values = np.moveaxis(values, axis, 0)
            whole = np.zeros(
                (n // 2 + 1 if i == self.halved else n, *values.shape[1:]), values.dtype
            )
            whole[self.kept(i)] = values
            values = self.along(i, np.moveaxis(whole, 0, axis), "i")
        result = np.zeros(self.shape, values.dtype)
        common = tuple(slice(min(sizes)) for sizes in zip(self.shape, values.shape, strict=True))
        result[common] = values[common]
        return result.real if self.dtype.kind == "f" else result


def random_boxes(random, shape, count):
    """Cuts the array at random places, so that some boxes are uneven and some empty."""
    boxes = [([0] * len(shape), list(shape))]
    while len(boxes) < count:
        lower, extent = boxes[random.integers(len(boxes))]
        axis = random.integers(len(shape))
        cut = int(random.integers(extent[axis] + 1))
        boxes.append((lower.copy(), extent.copy()))
        boxes[-1][0][axis] += cut
        boxes[-1][1][axis] -= cut
        extent[axis] = cut
    return boxes


def distributions(random, shape, count):
    """The options of each rank."""
    common = {
        "exchange": str(random.choice(["auto", "messages"])),
        "tile_bytes": None if FEW else int(random.choice([64, 1024, 1 << 20])),
    }
    choice = random.integers(4)
    if choice == 3:
        boxes = random_boxes(random, shape, count)
        return [
            common | {"signal_lower": lower, "signal_extent": extent} for lower, extent in boxes
        ]
    name = ["auto", "slab", "pencil" if len(shape) > 1 else "slab"][choice]
    return [common | {"distribution": name}] * count


class Spread(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.groups = {count: contexts(count) for count in range(1, 6)}

    def assert_parts(self, parts, expected, scale=0):
        whole = np.full(expected.shape, np.nan, parts[0][1].dtype)
        for box, values in parts:
            whole[box] = values
        limit = 64 * np.finfo(whole.dtype).eps * max(np.abs(expected).max(), scale)
        self.assert_within(whole, expected, limit)


class Transforms(Spread):
    def test_random_plans(self):
        for seed in range(CASES):
            random = np.random.default_rng(seed)
            problem, ranks = Problem(random), self.groups[seed % 5 + 1]
            layouts = distributions(random, problem.shape, len(ranks))
            with self.subTest(seed=seed, problem=problem, layouts=layouts):
                self.check(problem, ranks, layouts)

    def check(self, problem, ranks, layouts):
        signal = noise(problem.shape, problem.dtype)
        expected = problem.forward(wide(signal))
        # Any spectrum, and not only one of a real signal.
        other = noise(expected.shape, expected.dtype, 1)

        def work(context, rank):
            options = problem.options | layouts[rank]
            plan = context.plan("fft", problem.shape, problem.dtype, axes=problem.axes, **options)
            spectrum = plan.run(signal[plan.signal.box].copy())
            given = other[plan.spectrum.box].astype(plan.spectrum.dtype)
            back = plan.run(given, direction=INVERSE)
            return (plan.spectrum.box, spectrum), (plan.signal.box, back)

        spectra, signals = zip(*on_ranks(ranks, work), strict=True)
        # What is kept may be small beside what is dropped, whose rounding it has.
        points = np.prod([2 * n + 2 for n in problem.lengths])
        gains = {"backward": (points**0.5, 0), "ortho": (1, 1), "forward": (points**-0.5, 1)}
        self.assert_parts(spectra, expected, gains[problem.norm][0])
        self.assert_parts(signals, problem.inverse(other), gains[problem.norm][1])

    def test_in_place_between_sides_that_differ(self):
        signal = noise((6, 8), np.float64)
        expected = sf.rfft(sf.dct(signal, axis=0)[:4])[:, :3]

        def work(context, _):
            options = {"kinds": "dct2,fft", "modes": [4, 5], "in_place": True}
            plan = context.plan_fft(signal.shape, signal.dtype, [0, 1], **options)
            before, after = plan.arrays()
            before[...] = signal[plan.signal.box]
            return plan.spectrum.box, plan.forward(before, out=after)

        for count in (1, 3):
            self.assert_parts(on_ranks(self.groups[count], work), expected)

    def test_split_sides(self):
        signal = noise((6, 10), np.complex128)
        expected = sf.fft2(signal)

        def work(context, _):
            plan = context.plan_fft(signal.shape, signal.dtype, [0, 1], split_complex="both")
            parts = np.moveaxis(
                np.array([signal.real, signal.imag])[:, *plan.signal.box[:2]].copy(), 0, 2
            )
            spectrum = plan.forward(parts)
            self.assert_close(plan.inverse(spectrum), parts)
            return plan.spectrum.box[:2], spectrum @ [1, 1j]

        for count in (1, 3):
            self.assert_parts(on_ranks(self.groups[count], work), expected)

    def test_halfcomplex_and_hartley(self):
        signal = noise((3, 7), np.float64)
        bins = sf.fft(signal)
        halfcomplex = np.hstack([bins.real[:, :4], bins.imag[:, 3:0:-1]])
        for kind, expected in [("r2hc", halfcomplex), ("dht", bins.real - bins.imag)]:
            plan = self.plan("fft", signal, kinds=kind)
            self.assert_close(plan.forward(signal), expected)
            self.assert_close(plan.inverse(expected), signal)

    def test_mixed_kinds_take_no_more_exchanges_than_ffts(self):
        def exchanges(context, _):
            return [
                [
                    context.plan_fft(
                        (16, 16, 16),
                        "float64",
                        [0, 1, 2],
                        kinds=kinds,
                        distribution=name,
                        spectrum_layout=layout,
                    ).query("exchanges")
                    for name in ("slab", "pencil")
                    for layout in ("natural", "transposed")
                ]
                for kinds in (
                    None,
                    "fft,fft,dct2",
                    "fft,dct2,dst1",
                    "dct2,fft,fft",
                    "dct2,dct2,dct2",
                )
            ]

        plain, *mixed = on_ranks(contexts(4, devices="cpu"), exchanges)[0]
        self.assertEqual(plain, [2, 1, 3, 2])
        self.assertEqual(mixed, [plain] * 4)

    def test_cosine_plans_heed_the_layout(self):
        def exchanges(context, _):
            return [
                context.plan_dct((8, 8), "float32", [0, 1], spectrum_layout=layout, fuse=0).query(
                    "exchanges"
                )
                for layout in ("natural", "transposed")
            ]

        self.assertEqual(on_ranks(self.groups[2], exchanges)[0], [2, 1])

    def test_dropped_modes_are_not_sent(self):
        def sent(context, _):
            return [
                context.plan_fft((48,) * 3, "float64", [0, 1, 2], modes=modes, fuse=0).query(
                    "sent_bytes"
                )
                for modes in (None, [32] * 3)
            ]

        whole, pruned = np.sum(on_ranks(self.groups[2], sent), axis=0)
        self.assertLess(pruned, whole / 2)

    def test_wavenumbers_are_those_of_the_basis(self):
        n, spacing = 12, 0.25
        # Where sample j lies, as the symmetries of each type have it.
        shifts = {"dct1": 0, "dct2": 0.5, "dct3": 0, "dct4": 0.5, "fft": 0}
        shifts |= {"dst1": 1, "dst2": 0.5, "dst3": 1, "dst4": 0.5}
        for kind, shift in shifts.items():
            for dtype in (np.float64, np.complex128):
                options = {"kinds": [kind, "dct2"], "modes": [7, 1], "fuse": 0}

                def work(context, _, options=options, dtype=dtype):
                    plan = context.plan_fft((n, 1), dtype, [0, 1], **options)
                    return plan.wavenumbers(0, spacing)

                wavenumbers = np.concatenate(on_ranks(self.groups[3], work))
                x = (np.arange(n) + shift) * spacing
                wave = {"dct": np.cos, "dst": np.sin, "fft": lambda angle: np.exp(1j * angle)}
                for index, k in enumerate(wavenumbers):
                    values = wave[kind[:3]](k * x)
                    spectrum = (
                        sf.fft(values)[kept(n, 7, kind, dtype is np.float64)]
                        if kind == "fft"
                        else getattr(sf, kind[:3])(values, int(kind[3]))[:7]
                    )
                    self.assertEqual(len(spectrum), len(wavenumbers))
                    self.assertEqual(np.flatnonzero(abs(spectrum) > 1e-9).tolist(), [index], kind)

    def test_bad_combinations_are_named(self):
        plan = self.context.plan_fft
        self.assert_refused(
            "option kinds has 1 words", plan, (4, 4), "float32", [0, 1], kinds="fft"
        )
        self.assert_refused("option kinds .*dct5", plan, 4, "float32", kinds="dct5")
        self.assert_refused("option modes is .* has only 4", plan, 4, "float32", modes=5)
        self.assert_refused("dct1 takes from 2", plan, 1, "float32", kinds="dct1")
        self.assert_refused(
            "window", plan, 8, "float32", modes=4, window="hann", status=UNSUPPORTED
        )
        self.assert_refused(
            "all of its", plan, 8, "float32", modes=4, kinds="dht", status=UNSUPPORTED
        )
        self.assert_refused("which is real", plan, 8, "float32", split_complex="both")
        self.assert_refused("option modes is set", self.context.plan_stft, 4096, "float32", modes=4)
        self.assert_refused("no spectrum along", plan((4, 4), "float32").wavenumbers, 0)


class Filters(Spread):
    def test_random_plans(self):
        for seed in range(CASES):
            random = np.random.default_rng(1000 + seed)
            problem, ranks = Problem(random, filter=True), self.groups[seed % 5 + 1]
            layouts = distributions(random, problem.shape, len(ranks))
            form = ["array", "product", "reciprocal_sum"][seed % 3]
            batch = [axis for axis in range(len(problem.shape)) if axis not in problem.axes]
            channels = [axis for axis in batch if form == "array" and random.random() < 0.5]
            problem.options |= {
                "response_form": form,
                "real_response": random.random() < 0.5,
                "channel_axes": channels or None,
                "response_at_zero": 0.75 if form == "reciprocal_sum" else None,
                "in_place": random.random() < 0.3,
            }
            with self.subTest(seed=seed, problem=problem, layouts=layouts):
                self.check(problem, ranks, layouts)

    def check(self, problem, ranks, layouts):
        signal = noise(problem.shape, problem.dtype)
        spectrum = problem.forward(wide(signal))
        options, form = problem.options, problem.options["response_form"]
        dtype = (
            np.float32 if options["real_response"] or spectrum.dtype.kind == "f" else np.complex64
        )
        varying = problem.axes + (options["channel_axes"] or [])

        def values(axes, seed):
            shape = [n if axis in axes else 1 for axis, n in enumerate(spectrum.shape)]
            return wide(noise(shape, dtype, seed))

        if form == "array":
            response = values(varying, 2)
        else:
            vectors = [values([axis], axis + 2) for axis in problem.axes]
            if form == "product":
                response = np.prod(np.broadcast_arrays(*vectors), axis=0)
            else:
                vectors = [np.rint(4 * abs(v.real) + 1) + (v - v.real) for v in vectors]
                for vector in vectors:
                    vector.flat[0] = 0
                total = sum(vectors)
                response = np.where(total == 0, 0.75, 1 / np.where(total == 0, 1, total))

        def work(context, rank):
            plan = context.plan(
                "filter", problem.shape, problem.dtype, axes=problem.axes, **options | layouts[rank]
            )
            box = plan.response.box
            own = (
                response[box]
                if form == "array"
                else [v.ravel()[box[axis]] for v, axis in zip(vectors, problem.axes, strict=True)]
            )
            return plan.spectrum.box, plan.forward(signal[plan.signal.box].copy(), response=own)

        expected = problem.inverse(spectrum * response)
        self.assert_parts(on_ranks(ranks, work), expected, abs(response).max())

    def test_measuring_brings_a_response_of_its_own(self):
        signal, response = noise((8, 12)), noise((8, 7), np.complex64, 1)

        def work(context, _):
            plan = context.plan_filter(signal.shape, signal.dtype, [0, 1], measure=True)
            own = response[plan.response.box]
            return plan.spectrum.box, plan.forward(signal[plan.signal.box].copy(), response=own)

        expected = sf.irfft2(sf.rfft2(wide(signal)) * response)
        for count in (1, 2):
            self.assert_parts(on_ranks(self.groups[count], work), expected)

    def test_a_round_trip_exchanges_twice(self):
        def exchanges(context, _):
            plan = context.plan_filter(
                (16,) * 3, "float64", [0, 1, 2], kinds="fft,fft,dct2", fuse=0
            )
            return plan.query("exchanges")

        self.assertEqual(on_ranks(self.groups[3], exchanges), [2] * 3)

    def test_bad_combinations_are_named(self):
        make = self.context.plan_filter
        plan, signal = make((3, 8), "float32", fuse=0), noise((3, 8))
        self.assert_refused("option response is not set", plan.forward, signal)
        self.assert_refused("forward only", plan.inverse, signal, response=np.ones(5))
        with self.assertRaisesRegex(ValueError, r"needs \(1, 5\)"):
            plan.forward(signal, response=np.ones((3, 5)))
        self.assert_refused("option channel_axes has 1", make, (3, 8), "float32", channel_axes=1)
        self.assert_refused("option norm is set", make, 8, "float32", norm="ortho")
        self.assert_refused("option response_at_zero", make, 8, "float32", response_at_zero=1)
        vectors = {"response_form": "product"}
        self.assert_refused("channel_axes", make, (3, 8), "float32", channel_axes=0, **vectors)
        self.assert_refused(
            "at most 4 axes", make, (2,) * 5, "float32", range(5), status=UNSUPPORTED, **vectors
        )


if __name__ == "__main__":
    unittest.main()
