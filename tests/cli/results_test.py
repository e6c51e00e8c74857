"""CSV and pictures."""

import base64
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
from case import CommandCase, noise
from project import DFFT, output_of, uninstrumented
from sounds import RATE, wav_bytes

AWKWARD = 'time,"=1+2, ""x""",<b>&é\n0,1,2\n1,3,1\n2,2,5\n3,0,0\n'


def tone(hertz, seconds=1):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)


class Csv(CommandCase):
    def test_it_holds_the_bits_of_the_npy_file(self):
        for dtype in (np.complex64, np.complex128):
            with self.subTest(dtype=dtype):
                np.save(self.input, noise((2, 3, 7), dtype))
                header, numbers = self.csv("fft", "--sample-rate", 70)
                self.assertEqual(header[:3], ["frequency (Hz)", "signal 0 real", "signal 0 imag"])
                np.testing.assert_allclose(numbers[:, 0], np.fft.fftfreq(7, 1 / 70))
                spectra = numbers[:, 1:].copy().view(complex).T.astype(dtype)
                np.testing.assert_array_equal(spectra, self.fft().reshape(6, 7))

    def test_lines_run_along_the_transformed_axis(self):
        np.save(self.input, noise((2, 8, 3), float))
        _, numbers = self.csv("fft", "--axes", 1)
        expected = np.fft.rfft(np.load(self.input), axis=1).transpose(1, 0, 2).reshape(5, 6)
        self.assert_close(numbers[:, 1:].copy().view(complex), expected, complex)

    def test_a_saved_spectrum_can_be_inverted(self):
        signal = noise((2, 16), float)
        np.save(self.input, signal)
        output_of(DFFT, "fft", self.input, "-o", self.folder / "spectrum.CSV")
        self.input = self.folder / "spectrum.CSV"
        self.assert_close(self.fft("--inverse", "--real"), signal, float)

    def save_spectrum(self, signal, *flags):
        np.save(self.folder / "signal.npy", signal)
        self.input = self.folder / "spectrum.csv"
        output_of(DFFT, "fft", self.folder / "signal.npy", "-o", self.input, *flags)

    def test_a_spectrum_tells_its_signals_type_length_and_rate(self):
        for signal in (noise(16, float), noise(17, float), noise(16, complex), noise(17, complex)):
            with self.subTest(length=len(signal), dtype=signal.dtype):
                self.save_spectrum(signal, "--sample-rate", 250)
                self.assert_close(self.fft("--inverse"), signal, signal.dtype)
                np.testing.assert_allclose(
                    self.csv("fft", "--inverse")[1][:, 0], np.arange(len(signal)) / 250
                )

    def test_what_cannot_be_inverted_is_refused(self):
        for signal, forward, inverse, cause in (
            (noise(16), ["--kind", "db"], [], "phase"),
            (np.ones(17), ["--sample-rate", 250], [], "16 or of 17 samples; give --length"),
            (noise(16, complex), [], ["--real"], "leave out --real"),
            (noise((4, 6)), ["--axes", "all"], [], "several axes"),
        ):
            with self.subTest(cause):
                self.save_spectrum(signal, *forward)
                self.assert_refused(cause, command=["fft", "--inverse", *inverse])
        output_of(
            DFFT, "bins", self.folder / "signal.npy", "--frequencies", "0,.1,.4", "-o", self.input
        )
        self.assert_refused("its frequencies", command=["fft", "--inverse"])

    def test_names_stay_text(self):
        self.input.write_text(AWKWARD)
        header, _ = self.csv("fft")
        self.assertEqual(header[1::2], ['\'=1+2, "x" real', "<b>&é real"])


def filtered_lines(png):
    """Of an 8-bit RGB file. Each starts with the number of its filter."""
    width, height, depth, colour = struct.unpack(">IIBB", png[16:26])
    assert png.startswith(b"\x89PNG") and (depth, colour) == (8, 2)
    data, at = b"", 8
    while at < len(png):
        size, name = struct.unpack(">I4s", png[at : at + 8])
        data += png[at + 8 : at + 8 + size] if name == b"IDAT" else b""
        at += size + 12
    return np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, 1 + 3 * width)


def brightness_of(png):
    lines = filtered_lines(png)
    done = np.zeros((len(lines) + 1, lines.shape[1] + 2), int)
    for y, (kind, *line) in enumerate(lines.tolist()):
        for x, byte in enumerate(line):
            left, up, corner = done[y + 1, x], done[y, x + 3], done[y, x]
            paeth = min((left, up, corner), key=lambda near: abs(left + up - corner - near))
            done[y + 1, x + 3] = (byte + (0, left, up, (left + up) // 2, paeth)[kind]) % 256
    return done[1:, 3:].reshape(len(lines), -1, 3).sum(-1)


class Picture:
    """An SVG file, with its axes read from their labels."""

    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.labels = self.root.findall("{*}text")
        self.texts = [label.text for label in self.labels]

    def value_at(self, place, coordinate, anchor):
        ticks = [
            (float(label.get(coordinate)) - (4.5 if coordinate == "y" else 0), float(label.text))
            for label in self.labels
            if label.get("text-anchor") == anchor and label.text[-1].isdigit()
        ]
        return np.interp(place, *zip(*sorted(ticks), strict=True))

    def x_at(self, x):
        return self.value_at(x, "x", "middle")

    def y_at(self, y):
        return self.value_at(y, "y", "end")


class Svg(CommandCase):
    def plot(self, command, *flags):
        output_of(DFFT, command, self.input, "--plot", self.folder / "plot.svg", *flags)
        return Picture(self.folder / "plot.svg")

    def test_a_tone_stands_at_its_frequency_and_level(self):
        self.input.write_bytes(wav_bytes(tone(1234, 4) / 8.1))
        picture = self.plot("fft", "-o", self.output)
        self.assertLessEqual({"in.npy", "frequency (Hz)", "magnitude (dB)"}, set(picture.texts))
        curve = max((line.get("points") for line in picture.root.findall("{*}polyline")), key=len)
        x, y = min((tuple(map(float, p.split(","))) for p in curve.split()), key=lambda p: p[1])
        self.assertAlmostEqual(picture.x_at(x), 1234, delta=3)
        peak = 20 * np.log10(np.abs(np.load(self.output)).max())
        self.assertAlmostEqual(picture.y_at(y), peak, delta=0.1)

    def test_a_burst_stands_at_its_time_and_frequency(self):
        times = np.arange(1000) / 1000
        envelope = np.exp(-(((times - 0.7) / 0.03) ** 2))
        for wave, hertz, flags in (
            (np.cos(2 * np.pi * 125 * times), 125, ["stft"]),
            (np.exp(-2j * np.pi * 250 * times), -250, ["stft", "--order", "time_frequency"]),
            (np.cos(2 * np.pi * 125 * times), 125, ["features", "--mels", 24]),
        ):
            with self.subTest(flags):
                np.save(self.input, envelope * wave)
                picture = self.plot(*flags, "--sample-rate", 1000, "--length", 64, "--hop", 25)
                self.assertLessEqual({"time (s)", "frequency (Hz)"}, set(picture.texts))
                image = picture.root.find("{*}image")
                data = image.get("{http://www.w3.org/1999/xlink}href").partition(",")[2]
                cells = brightness_of(base64.b64decode(data))
                row, column = np.unravel_index(cells.argmax(), cells.shape)
                x, y, width, height = (
                    float(image.get(key)) for key in ("x", "y", "width", "height")
                )
                x += width * (column + 0.5) / cells.shape[1]
                y += height * (row + 0.5) / cells.shape[0]
                self.assertAlmostEqual(picture.x_at(x), 0.7, delta=0.005)
                self.assertAlmostEqual(picture.y_at(y), hertz, delta=7)

    def test_names_stay_text(self):
        self.input = self.folder / "<i>&\udcff.csv"
        self.input.write_text(AWKWARD)
        self.assertLessEqual({"<i>&\ufffd.csv", '=1+2, "x"', "<b>&é"}, set(self.plot("fft").texts))

    def test_values_without_a_range(self):
        for values in ([0, 0, 0, 0], [1], [np.nan, 1], [np.inf, 1], [1e308, -1e308, 1e-308]):
            for flags in ([], ["--inverse"]):
                with self.subTest(values=values, flags=flags):
                    np.save(self.input, np.array(values, float))
                    self.plot("fft", *flags)
                    self.assertNotRegex((self.folder / "plot.svg").read_text(), "nan|inf")

    def test_a_plot_that_cannot_be_written_stops_the_run(self):
        np.save(self.input, noise(8))
        self.assert_refused("no folder", command=["fft", "--plot", self.folder / "no/a.svg"])


@uninstrumented  # fontconfig keeps its caches to the end
class Png(CommandCase):
    def test_it_is_a_picture_of_the_data(self):
        pictures = []
        for hertz in (1000, 1000, 2000):
            self.input.write_bytes(wav_bytes(tone(hertz)))
            output_of(DFFT, "fft", self.input, "--plot", self.folder / "plot.png")
            pictures.append(filtered_lines((self.folder / "plot.png").read_bytes()))
        self.assertEqual(len(pictures[0]), 840)
        self.assertEqual([np.array_equal(pictures[0], other) for other in pictures[1:]], [1, 0])
