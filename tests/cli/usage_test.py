"""The command line itself, dfft info and dfft demo."""

import json
import os
import re
import shutil

import numpy as np
from case import CommandCase
from project import BUILD, DFFT, cmake_setting, output_of, run
from sounds import RATE, wav_bytes


def fields(text):
    return {name: value.strip() for name, value in re.findall(r"^(.*?):(.*)$", text, re.MULTILINE)}


class Usage(CommandCase):
    def test_wrong_usage_exits_with_2(self):
        fft = ["fft", self.input, "-o", self.output]
        for words, cause in (
            ([], "name a subcommand"),
            (["ftt"], "no subcommand 'ftt'"),
            (["fft", self.input], "--output is required"),
            (["fft", "-o", self.output], "input is required"),
            (["fft", self.input, "-o", self.folder / "out.mat"], "name a .npy or .csv file"),
            ([*fft, "--plot", self.folder / "a.jpg"], "name a .png or .svg file"),
            ([*fft, "--memory", "lots"], "give a size"),
            ([*fft, "--memory", 512], "at least 1M"),
            ([*fft, "--axes", "0;1"], "--axes"),
            ([*fft, "--resample"], "--sample-rate"),
            (["info", "--json"], "needs a file"),
            ([*fft, "--real"], "--inverse"),
            ([*fft, "--iq", "cs12"], "cf32"),
            ([*fft, "--sample-rate", "nan"], "--sample-rate"),
            (["fft", self.input, self.input, "-o", self.output], "name a folder"),
            ([*fft, "--colour"], "--colour"),
            ([*fft, "--norm", "orto"], "did you mean 'ortho'"),
            ([*fft, "--threads", 0], "threads"),
            ([*fft, "--length", 0], "length"),
        ):
            with self.subTest(cause):
                self.assert_fails([DFFT, *words], cause, status=2)

    def test_help_takes_its_flags_from_the_library(self):
        text = output_of(DFFT, "fft", "--help")
        self.assertRegex(text, r"--norm VALUE +Which direction divides")
        self.assertNotIn("--signal-strides", text)

    def test_version(self):
        version = cmake_setting("CMAKE_PROJECT_VERSION")
        self.assertEqual(output_of(DFFT, "--version"), f"dfft {version}\n")

    def test_output_that_cannot_be_written_is_a_failure(self):
        self.assert_fails(["sh", "-c", '"$0" info > /dev/full', DFFT], "standard output")


class Info(CommandCase):
    def test_flags_win_over_the_environment(self):
        environment = {"DFFT_THREADS": "5", "DFFT_ISA": "portable"}
        info = fields(output_of(DFFT, "info", "--threads", 3, env=environment))
        self.assertEqual(info["threads"], "3")
        self.assertRegex(info["instruction set"], r"^portable \(of portable")

    def test_a_table(self):
        self.input.write_text("Run 4\nt (ms),volts,site\n0,1.5,A\n4,2,B\n8,1,C\n")
        info = json.loads(output_of(DFFT, "info", self.input, "--json"))
        self.assertEqual(
            [info[key] for key in ("shape", "dtype", "names", "sample_rate", "sample_rate_source")],
            [[3], "float64", ["volts"], 250, "column 't (ms)'"],
        )
        self.assertIn("the header, to line 2", info["skipped"])
        self.assertIn("'site'", info["notes"][0])

    def test_a_sound_as_the_flags_have_it_read(self):
        self.input.write_bytes(wav_bytes(np.zeros((3, 800))))
        info = fields(output_of(DFFT, "info", self.input, "--channels", "1,3", "--start", 0.05))
        self.assertRegex(info["format"], "WAV.*16 bit")
        self.assertEqual(
            (info["shape"], info["sample rate"]), ("(2, 400)", "8000 Hz, from the header")
        )

    def test_threads_that_are_bound_to_one_cpu(self):
        if os.cpu_count() < 2:
            self.skipTest("needs two CPUs")
        bound = ["taskset", "-c", min(os.sched_getaffinity(0)), DFFT, "info", "--threads"]
        self.assertIn("bound", run(*bound, 2).stderr)
        self.assertEqual(run(*bound, 1).stderr, "")

    def test_a_missing_module_comes_with_its_remedy(self):
        shutil.copy(BUILD / "lib/libdfft.so.1", self.folder)
        info = fields(output_of(DFFT, "info", env={"LD_LIBRARY_PATH": str(self.folder)}))
        self.assertRegex(info["module mpi"], r"^missing: the mpi module.*install")


class Demo(CommandCase):
    def test_tones(self):
        report = fields(output_of(DFFT, "demo"))
        for row in range(5):
            self.assertEqual(report[f"row {row}"], f"peak at {440 + row} Hz (bin {440 + row})")
        self.assertTrue(0 < float(report["round-trip error"].split()[0]) < 8e-7)

    def test_a_sound_has_peaks_in_hertz_and_an_offset_is_no_peak(self):
        tone = 0.6 + 0.2 * np.sin(2 * np.pi * 1000 * np.arange(800) / RATE)
        self.input.write_bytes(wav_bytes(np.array([tone, np.zeros(800)])))
        report = fields(output_of(DFFT, "demo", self.input))
        self.assertEqual(report["row 0"], "peak at 1000 Hz (bin 100)")
        self.assertEqual(report["row 1"], "no peak")

    def test_a_complex_signal_has_negative_frequencies(self):
        np.save(self.input, np.exp(-2j * np.pi * 0.25 * np.arange(16)))
        report = fields(output_of(DFFT, "demo", self.input))
        self.assertEqual(report["row 0"], "peak at -0.25 cycles a sample (bin 12)")
