"""Radio recordings, parts of an input, pipes, lists and folders."""

import json
import os
import pty
import subprocess

import numpy as np
from case import CommandCase, dfft_run, noise
from project import DFFT, finish, output_of, run, start
from sounds import RATE, wav_bytes

TWO_RANKS = dfft_run(2)


class RawIq(CommandCase):
    def test_types_by_extension_and_by_flag(self):
        for name, dtype, zero, scale, flags in (
            ("a.cf32", "<f4", 0, 1, []),
            ("a.CS16", "<i2", 0, 32768, []),
            ("a.ci8", "i1", 0, 128, []),
            ("a.cu8", "u1", 127.5, 128, []),
            ("a.bin", "u1", 127.4, 128, ["--iq", "cu8", "--iq-zero", 127.4]),
        ):
            with self.subTest(name):
                self.input = self.folder / name
                noise(200, dtype).tofile(self.input)
                parts = (np.fromfile(self.input, dtype).astype(float) - zero) / scale
                self.assert_close(self.fft(*flags), np.fft.fft(parts.view(complex)), np.complex64)

    def test_half_a_sample(self):
        self.input = self.folder / "a.ci16"
        self.input.write_bytes(bytes(10))
        self.assert_refused("a.ci16 is truncated", "10 bytes")

    def test_a_wav_of_i_and_q(self):
        parts = noise((2, 64), np.int16) / 2**15
        self.input.write_bytes(wav_bytes(parts))
        for form in ("ci16", "channels"):
            _, numbers = self.csv("fft", "--iq", form, "--center-frequency", 7e6)
            np.testing.assert_allclose(numbers[:, 0] - 7e6, np.fft.fftfreq(64, 1 / RATE))
            self.assert_close(
                self.fft("--iq", form), np.fft.fft(parts[0] + 1j * parts[1]), np.complex64
            )
        self.assert_refused("--iq cu8", "16 bit", command=["fft", "--iq", "cu8"])


class Sigmf(CommandCase):
    def write(self, samples, datatype, captures=(), **more):
        self.input = self.folder / "a.sigmf-meta"
        samples.tofile(self.folder / "a.sigmf-data")
        fields = {"datatype": datatype, "sample_rate": 1e6, **more}
        captures = [{f"core:{key}": value for key, value in one.items()} for one in captures]
        fields = {f"core:{key}": value for key, value in fields.items()}
        self.input.write_text(json.dumps({"global": fields, "captures": captures}))

    def test_types_and_channels(self):
        for datatype, dtype, zero, scale, result in (
            ("cf64_be", ">f8", 0, 1, complex),
            ("ci32_le", "<i4", 0, 2**31, complex),
            ("cu16_be", ">u2", 32767.5, 2**15, np.complex64),
            ("ri16_le", "<i2", 0, 2**15, np.complex64),
            ("rf32_le", "<f4", 0, 1, np.complex64),
        ):
            with self.subTest(datatype):
                stored = noise((50, 6), dtype)
                values = (stored.astype(float) - zero) / scale
                is_complex = datatype[0] == "c"
                self.write(stored, datatype, num_channels=3 if is_complex else 6)
                expected = (
                    np.fft.fft(values.view(complex).T) if is_complex else np.fft.rfft(values.T)
                )
                self.assert_close(self.fft(), expected, result)

    def test_frequencies_are_those_on_the_air(self):
        tone = np.exp(2j * np.pi * np.arange(100) / 10).astype(np.complex64)
        self.write(tone, "cf32_le", [{"sample_start": 0, "frequency": 433e6}])
        for command in (["fft", "--kind", "power"], ["psd", "--window-length", 50]):
            _, numbers = self.csv(*command)
            self.assertEqual(numbers[numbers[:, 1].argmax(), 0], 433.1e6)
        _, numbers = self.csv("bins", "--frequencies", 433.1e6, "--kind", "magnitude")
        np.testing.assert_allclose(numbers, [[433.1e6, 100]], 1e-6)
        output_of(DFFT, "fft", self.folder, "-o", self.folder / "out")
        self.assertEqual(os.listdir(self.folder / "out"), ["a.npy"])

    def test_what_is_refused(self):
        samples = noise(10, np.complex64)
        for datatype, captures, cause in (
            ("cf16_le", [], "'cf16_le'"),
            (
                "cf32_le",
                [{"frequency": 1}, {"frequency": 2, "sample_start": 5}],
                "--center-frequency",
            ),
            ("cf32_le", [{"sample_start": 10}], "truncated"),
            (7, [], "not valid SigMF"),
        ):
            with self.subTest(cause):
                self.write(samples, datatype, captures)
                self.assert_refused(cause)


class Selection(CommandCase):
    def setUp(self):
        super().setUp()
        self.samples = noise((3, 8000), np.int16) / np.float32(2**15)
        self.input.write_bytes(wav_bytes(self.samples))

    def test_channels_and_their_mean(self):
        self.assert_spectrum(self.fft("--channels", "3,1"), self.samples[[2, 0]])
        self.assert_spectrum(self.fft("--channels", 2), self.samples[1])
        self.assert_spectrum(self.fft("--mono"), self.samples.mean(0))
        self.assert_spectrum(self.fft("--mono", "--channels", "1,2"), self.samples[:2].mean(0))
        self.assert_refused("no channel 4", command=["fft", "--channels", 4])

    def test_a_stretch_of_time(self):
        self.assert_spectrum(
            self.fft("--start", 0.25, "--duration", 0.5), self.samples[:, 2000:6000]
        )
        _, numbers = self.csv("stft", "--start", 0.5, "--mono", "--length", 400, "--kind", "db")
        np.testing.assert_allclose(numbers[:, 0], 0.5 + np.arange(41) / 80)
        self.assert_refused("last axis", command=["fft", "--start", 0.5, "--axes", 0])
        self.assert_refused("has 1 s", command=["fft", "--start", 0.75, "--duration", 0.5])

    def test_flags_that_do_not_apply(self):
        for flags in (
            ["--columns", 1],
            ["--even"],
            ["--encoding", "cp1252"],
            ["--iq-zero", 128],
            ["--full-scale", 2],
            ["--center-frequency", 1e6],
        ):
            with self.subTest(flags[0]):
                self.assert_refused(flags[0], "in.npy", command=["fft", *flags])


class Pipes(CommandCase):
    def piped(self, *words):
        output_of("sh", "-c", 'cat "$0" | "$@"', self.input, *words, "-o", self.output)
        return np.load(self.output)

    def test_each_kind_of_file(self):
        signal = noise((2, 300_000))  # more than one piece of the pipe
        np.save(self.input, signal)
        self.assert_spectrum(self.piped(DFFT, "fft", "-"), signal)
        self.assert_spectrum(self.piped(*TWO_RANKS, DFFT, "fft", "-"), signal)
        samples = noise(1000, np.int16) / np.float32(2**15)
        self.input.write_bytes(wav_bytes(samples, length=0x7FFFF000))
        self.assert_spectrum(self.piped(DFFT, "fft", "/dev/stdin"), samples)
        self.input.write_text("1\n2\n4\n3\n")
        np.testing.assert_array_equal(self.piped(DFFT, "fft", "-"), [10, -3 + 1j, 0])

    def test_nothing_arrives(self):
        self.assert_fails([DFFT, "fft", "-", "-o", self.output], "standard input is empty")


class Many(CommandCase):
    def setUp(self):
        super().setUp()
        self.clips = self.folder / "clips"
        (self.clips / "more").mkdir(parents=True)
        self.out = self.folder / "out"
        self.signals = {"a": noise(8), "more/a": noise(9), "z é": noise(10)}
        for name, signal in self.signals.items():
            np.save(self.clips / f"{name}.npy", signal)

    def assert_results(self, folder, *others):
        found = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
        self.assertEqual(found, {f"{name}.npy" for name in [*self.signals, *others]})
        for name, signal in self.signals.items():
            self.assert_spectrum(np.load(folder / f"{name}.npy"), signal)

    def test_a_folder_keeps_its_tree_and_passes_over_other_files(self):
        for name in ("README.md", ".hidden.npy", "._a.wav"):
            (self.clips / name).write_text("not a signal")
        for _ in range(2):  # the second run must not take the results for inputs
            output_of(DFFT, "fft", self.clips, "-o", self.clips / "spectra", "--overwrite")
            self.assert_results(self.clips / "spectra")

    def test_a_bad_file_is_listed_and_stops_no_other(self):
        (self.clips / "b.wav").write_bytes(wav_bytes(np.zeros(100))[:-10])
        (self.clips / "c.csv").write_text("v\n1\nx\n2\n")
        for launcher in ([], TWO_RANKS):
            with self.subTest(launcher=launcher):
                out = self.folder / f"out{len(launcher)}"
                result = run(*launcher, DFFT, "fft", self.clips, "-o", out)
                self.assertEqual(result.returncode, 1)
                causes, listing = result.stderr.split("2 of 5 files failed:")
                self.assertIn("b.wav is truncated", causes)
                self.assertIn("c.csv, line 3", causes)
                self.assertEqual([listing.count(name) for name in ("b.wav", "c.csv")], [1, 1])
                self.assert_results(out)

    def test_a_list_with_windows_line_ends(self):
        names = "".join(f"clips/{name}.npy\r\n" for name in self.signals)
        (self.folder / "list.txt").write_bytes(f"\ufeff{names}\r\n".encode())
        output_of(DFFT, "fft", "--list", "list.txt", "-o", "out", cwd=self.folder)
        self.assert_results(self.out)

    def test_inputs_of_one_stem_keep_their_extensions(self):
        for name in ("b.csv", "b.txt"):
            (self.clips / name).write_text("1\n2\n")
        output_of(DFFT, "fft", *self.clips.iterdir(), "-o", self.out)
        self.assert_results(self.out, "b.csv", "b.txt")

    def test_patterns(self):
        output_of(DFFT, "fft", self.clips, "-o", "{}.csv", "--plot", "p/{}.svg", cwd=self.folder)
        for name in self.signals:
            self.assertTrue((self.folder / f"{name}.csv").read_text().startswith("frequency"))
            self.assertIn("<svg", (self.folder / f"p/{name}.svg").read_text())

    def test_no_input_is_replaced(self):
        before = self.files()
        result = run(DFFT, "fft", self.clips, "-o", self.clips)
        self.assertEqual((result.returncode, result.stderr.count("is an input")), (1, 3))
        self.assertEqual(self.files(), before)

    def test_a_derived_name_replaces_nothing_unasked(self):
        self.out.mkdir()
        (self.out / "a.npy").write_text("labels")
        result = run(DFFT, "fft", self.clips, "-o", self.out)
        self.assertEqual((result.returncode, result.stderr.count("give --overwrite")), (1, 1))
        self.assertEqual((self.out / "a.npy").read_text(), "labels")
        output_of(DFFT, "fft", self.clips, "-o", self.out, "--overwrite")
        self.assert_results(self.out)

    def test_results_beside_their_inputs_are_no_inputs(self):
        for pattern in ("{}.csv", "{}-spectrum.npy"):
            command = [DFFT, "fft", self.clips, "-o", self.clips / pattern, "--overwrite"]
            before = self.files()
            output_of(*command)
            first = self.files()
            output_of(*command)
            self.assertEqual(self.files(), first)
            for path in first.keys() - before.keys():
                path.unlink()

    def test_linked_folders_are_followed_but_not_in_circles(self):
        (self.clips / "more").rename(self.folder / "elsewhere")
        (self.clips / "more").symlink_to("../elsewhere")
        (self.clips / "more/back").symlink_to(self.clips)
        output_of(DFFT, "fft", self.clips, "-o", self.out)
        self.assert_results(self.out)

    def test_a_recording_of_any_name_is_transformed_or_listed(self):
        (self.clips / "b.bwf").write_bytes(wav_bytes(np.zeros(100)))
        for name in ("c.m4a", "d.xyz", "cover.jpg"):
            (self.clips / name).write_bytes(b"\0\0\0\x18ftypM4A " + bytes(100))
        result = run(DFFT, "fft", self.clips, "-o", self.out)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"2 of 6 files failed:\n.*c.m4a\n.*d.xyz\n")
        self.assert_results(self.out, "b")

    def test_the_features_of_one_run_have_one_rate(self):
        sounds = [self.folder / f"{rate}.wav" for rate in (8000, 16000)]
        for sound in sounds:
            sound.write_bytes(wav_bytes(np.zeros(int(sound.stem)), rate=int(sound.stem)))
        command = [DFFT, "features", *sounds, "-o", self.out, "--overwrite"]
        for launcher in ([], TWO_RANKS):
            result = run(*launcher, *command)
            self.assertRegex(
                result.stderr, r"16000.wav is at 16000 Hz, but .*8000.wav .* --resample"
            )
            self.assertEqual((result.returncode, os.listdir(self.out)), (1, ["8000.npy"]))
        output_of(*command, "--resample")
        self.assertEqual({np.load(path).shape for path in self.out.iterdir()}, {(128, 44)})

    def test_a_slow_file_times_out_no_other_rank(self):
        slow = self.folder / "slow"
        os.mkfifo(slow)
        command = [DFFT, "fft", slow, self.clips / "a.npy", "-o", self.out, "--timeout", 1]
        process = start(*TWO_RANKS, *command)
        self.addCleanup(process.terminate)
        output_of("sh", "-c", 'exec > "$0"; sleep 1.5; echo 1; echo 3', slow)
        self.assertEqual(finish(process).returncode, 0)
        np.testing.assert_array_equal(np.load(self.out / "slow.npy"), [4, -2])

    def test_a_folder_without_inputs(self):
        self.out.mkdir()
        self.assert_fails([DFFT, "fft", self.out, "-o", self.folder / "new"], "has no .npy")

    def test_progress_is_for_a_terminal_only(self):
        command = [DFFT, "fft", self.clips, "-o", self.out, "--overwrite"]
        self.assertEqual(run(*command).stderr, "")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        subprocess.run(command, stderr=terminal, check=True, timeout=60)
        os.close(terminal)
        shown = b""
        while b"3 of 3 files" not in shown:
            shown += os.read(screen, 1000)  # which fails once all has been read
