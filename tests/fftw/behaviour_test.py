"""What programs rely on besides results, and the command that runs them."""

import ctypes
import os
import re
import signal
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from libraries import ESTIMATE, OURS, THEIRS, WISDOM_ONLY, both
from project import DFFT, cmake_setting, mpirun, needs_mpi, output_of, run, scratch_folder

needs_command = unittest.skipUnless(cmake_setting("DFFT_BUILD_TOOLS") == "ON", "needs the command")


def program(text, *libraries):
    """A process that finds FFTW's libraries by their names, as `f`, and has an array `a`."""
    opening = "from ctypes import *; import os; a = (c_double * 200000)();"
    loads = "".join(f"f = CDLL('{name}.so.3');" for name in libraries or ["libfftw3"])
    plan = "f.fftw_plan_dft_1d.restype = type('Plan', (c_void_p,), {})" * (not libraries)
    return [sys.executable, "-S", "-c", f"{opening}{loads}{plan}\n{text}"]


def on(folder, **variables):
    return {"env": {"LD_LIBRARY_PATH": str(folder), **variables}}


class Plans(unittest.TestCase):
    def setUp(self):
        _, self.fftw = both(np.float64)
        self.fftw("plan_with_nthreads", 1)
        self.signal = np.random.default_rng(0).standard_normal((60, 100)).view(complex)

    def kept(self, plan):
        self.assertIsNotNone(plan)
        self.addCleanup(self.fftw, "destroy_plan", plan)
        return plan

    def assert_transformed(self, found, signal):
        np.testing.assert_allclose(found, np.fft.fft2(signal), rtol=0, atol=1e-12)

    def test_a_plan_made_without_arrays_runs_in_place_or_not(self):
        plan = self.kept(self.fftw("plan_dft_2d", 60, 50, None, None, -1, WISDOM_ONLY))
        out = np.empty_like(self.signal)
        self.fftw("execute_dft", plan, self.signal, out)
        self.assert_transformed(out, self.signal)
        out[:] = self.signal
        self.fftw("execute_dft", plan, out, out)
        self.assert_transformed(out, self.signal)

    def test_split_arrays_may_lie_otherwise_than_at_planning(self):
        dims = [60, 50, 50, 50, 1, 1]
        plan = self.kept(self.fftw("plan_guru_split_dft", 2, dims, 0, None, *[None] * 4, ESTIMATE))
        parts = self.signal.real.copy(), self.signal.imag.copy()
        self.fftw("execute_split_dft", plan, *parts, *parts)
        self.assert_transformed(parts[0] + 1j * parts[1], self.signal)

    def test_a_transpose_in_place_keeps_every_bit(self):
        words = np.random.default_rng(0).integers(-(2**63), 2**63, (33, 70))
        words[0, :2] = np.array([np.inf, np.nan]).view(np.int64)
        data, batch = words.copy(), [33, 70, 1, 70, 1, 33]
        plan = self.kept(self.fftw("plan_guru_r2r", 0, None, 2, batch, data, data, None, ESTIMATE))
        self.fftw("execute", plan)
        np.testing.assert_array_equal(data.reshape(70, 33), words.T)

    def test_many_threads_run_one_plan(self):
        """ctypes releases the interpreter's lock. All but the first plan need scratch."""
        real = self.signal.real.copy()
        for threads in (1, 2):
            self.fftw("plan_with_nthreads", threads)
            for family, source, last in (
                ("dft", self.signal, [-1]),
                ("dft_c2r", self.signal, []),
                ("r2r", real, [2, 5]),
            ):
                out = np.zeros_like(source)
                plan = self.fftw(f"plan_{family}_2d", 60, 50, source, out, *last, ESTIMATE)

                def result(scale, family=family, source=source, plan=plan):
                    data, out = source * 2.0**scale, np.zeros_like(source)
                    for _ in range(10):
                        self.fftw(f"execute_{family}", plan, data, out)
                    return out / 2.0**scale

                self.fftw("execute", self.kept(plan))
                with ThreadPoolExecutor(4) as pool:
                    for found in pool.map(result, range(16)):
                        np.testing.assert_array_equal(found, out)

    def test_one_thread_unless_asked(self):
        text = (
            "f.fftw_plan_dft_2d.restype = type('Plan', (c_void_p,), {})\n"
            "for threads in (None, 2):\n"
            "  if threads: f.fftw_plan_with_nthreads(threads)\n"
            "  f.fftw_execute(f.fftw_plan_dft_2d(300, 300, a, a, -1, 0))\n"
            "  print(f.fftw_planner_nthreads(), len(os.listdir('/proc/self/task')))"
        )
        printed = output_of(*program(text, "libfftw3_omp"), **on(OURS, DFFT_THREADS="4"))
        self.assertEqual(printed, "1 1\n2 2\n")

    def test_an_impossible_plan_is_null_and_the_log_says_why(self):
        calls = {
            "dft_1d(0, a, a, -1, 0)": "length is 0",
            "dft(-1, None, a, a, -1, 0)": "rank is -1",
            "r2r_1d(1, a, a, 3, 0)": "dct1 takes from 2",
            "r2r_1d(8, a, a, 11, 0)": "kind is 11",
            "dft_3d(2**30, 2**30, 2**30, a, a, -1, 0)": "overflows",
            "many_dft(1, byref(c_int(8)), 2, a, None, 1, 8, byref(a, 800), None, 1, 0, 1, 0)": (
                "alias"
            ),
        }
        words = program("".join(f"print(f.fftw_plan_{call})\n" for call in calls), "libfftw3")
        silent = run(*words, **on(OURS))
        self.assertEqual((silent.stdout, silent.stderr), ("0\n" * len(calls), ""))
        logged = re.findall("returns NULL: (.*)", run(*words, **on(OURS, DFFT_LOG="error")).stderr)
        for line, reason in zip(logged, calls.values(), strict=True):
            self.assertIn(reason, line)

    def test_a_failed_execution_does_not_return(self):
        text = "f.fftw_execute(f.fftw_plan_dft_1d(8, None, None, -1, 0))"
        done = run(*program(text), **on(OURS))
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertIn("in is NULL", done.stderr)


class Wisdom(unittest.TestCase):
    def setUp(self):
        self.file = scratch_folder(self.addCleanup) / "wisdom"
        self.name = repr(os.fsencode(self.file))

    def test_fftw_plans_from_a_file_that_dfft_has_written_back(self):
        load = f"assert f.fftw_import_wisdom_from_filename({self.name});"
        save = f"assert f.fftw_export_wisdom_to_filename({self.name});"
        plan = "assert f.fftw_plan_dft_1d({}, a, a, -1, {}).value;".format
        output_of(*program(plan(16, 0) + save), **on(THEIRS))
        other = b"(fftw-3.3.4 fftw_wisdom #x1 (fftw_other 0 #x1))"
        foreign = f"assert f.fftw_import_wisdom_from_string({other});"
        output_of(*program(load + foreign + plan(100, 0) + save), **on(OURS))
        output_of(*program(load + plan(16, WISDOM_ONLY)), **on(THEIRS))

    @unittest.skipUnless(
        both(np.float64)[0].version == "fftw-3.3.10-sse2-avx", "needs Debian's FFTW for x86-64"
    )
    @needs_mpi
    def test_fftw_accepts_a_file_that_dfft_has_started(self):
        for prefix, stem in (("fftw_", "libfftw3"), ("fftwf_", "libfftw3f")):
            threads = f"CDLL('{stem}_threads.so.3').{prefix}init_threads();"
            mpi = f"CDLL('{stem}_mpi.so.3').{prefix}mpi_init();"
            for start in ("", threads, mpi, threads + mpi):
                for folder, verb in ((OURS, "export_wisdom_to"), (THEIRS, "import_wisdom_from")):
                    text = f"{start}assert f.{prefix}{verb}_filename({self.name})"
                    output_of(*program(text, stem), **on(folder))

    def test_what_fftw_refuses_changes_nothing(self):
        theirs, ours = both(np.float32)

        def exported(library):
            return library("export_wisdom_to_string", result=ctypes.c_char_p)

        data = np.zeros(32, np.float32)
        theirs("destroy_plan", theirs("plan_dft_1d", 16, data, data, -1, 0))
        good, before = exported(theirs), exported(ours)
        for bad in (
            b"",
            good[:-3],
            good[: len(good) // 2],
            good.replace(b"fftwf_wisdom", b"fftw_wisdom"),
            good.replace(b"#x", b"#y"),
            b"junk " + good,
        ):
            for library in (theirs, ours):
                self.assertEqual(library("import_wisdom_from_string", bad, result=ctypes.c_int), 0)
        self.assertEqual(exported(ours), before)
        self.assertEqual(ours("import_wisdom_from_string", good + b"junk", result=ctypes.c_int), 1)
        self.assertEqual(sorted(exported(ours).splitlines()), sorted(good.splitlines()))
        ours("forget_wisdom")
        self.assertEqual(exported(ours), good.splitlines()[0] + b"\n)\n")

    def test_legacy_fortran_passes_characters_by_address(self):
        _, ours = both(np.float64)
        text, written = b"(fftw-3.3.10 fftw_wisdom #x1\n  (fftw_a 0 #x2)\n)\n", []
        letters, success = iter(text), ctypes.c_int()

        @ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int), ctypes.c_void_p)
        def read(letter, _):
            letter[0] = next(letters, -1)

        @ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_char), ctypes.c_void_p)
        def write(letter, _):
            written.append(letter[0])

        ours.legacy("import_wisdom", ctypes.byref(success), read, None)
        ours.legacy("export_wisdom", write, None)
        self.assertEqual((success.value, b"".join(written)), (1, text))


@needs_command
class Command(unittest.TestCase):
    def test_the_status_and_signals_are_the_programs(self):
        for words, status in (
            (["sh", "-c", "exit 7"], 7),
            (["sh", "-c", "kill -USR1 $$"], -signal.SIGUSR1),
            (["/no/such/program"], 127),
            ([], 2),
        ):
            self.assertEqual(run(DFFT, "fftw", "--", *words).returncode, status)

    def test_the_library_path_is_kept(self):
        for before, after in (("", f"{OURS}\n"), ("/a", f"{OURS}:/a\n")):
            printed = output_of(DFFT, "fftw", "--", "printenv", "LD_LIBRARY_PATH", **on(before))
            self.assertEqual(printed, after)

    def test_each_process_reports_its_own_transforms(self):
        text = (
            "for _ in range(2): p = f.fftw_plan_dft_1d(100, a, a, 1, 0)\n"
            "for _ in range(3): f.fftw_execute(p)\n"
            "os.wait() if os.fork() else f.fftw_execute(p)"
        )
        self.assertEqual(run(DFFT, "fftw", "--", *program(text)).stderr, "")
        report = run(DFFT, "fftw", "--report", "--", *program(text)).stderr
        rows = re.findall(
            r"(\d+) +[\d.]+ +([\d.]+) +(\d+) +[\d.]+  complex128:100:inverse:in_place\n", report
        )
        self.assertEqual([(runs, plans) for runs, _, plans in rows], [("1", "0"), ("3", "2")])
        self.assertGreater(float(rows[1][1]), 0)

    @needs_mpi
    def test_a_binary_for_fftw_mpi(self):
        """Without single copies, a message advances only while its sender is in MPI."""
        client = scratch_folder(self.addCleanup) / "client"
        source = Path(__file__).with_name("mpi_client.c")
        output_of("mpicc", source, "-pthread", "-lfftw3_mpi", "-lfftw3", "-lm", "-o", client)
        launcher = [*mpirun(3), "--mca", "btl_vader_single_copy_mechanism", "none"]
        self.assertNotIn("dfft", output_of(*launcher, client))
        self.assertIn("dfft", output_of(*launcher, DFFT, "fftw", "--", client))
        self.assertIn("dfft", output_of(DFFT, "fftw", "--", *launcher, client, "threads"))

    @needs_mpi
    def test_plans_are_local_under_a_launcher(self):
        text = (
            "a[0] = n = 3 + int(os.environ['OMPI_COMM_WORLD_RANK'])\n"
            "f.fftw_execute(f.fftw_plan_dft_1d(n, a, a, -1, 0)); assert a[: 2 * n] == [n, 0] * n"
        )
        output_of(*mpirun(2), DFFT, "fftw", "--", *program(text))
